uniform mat4 clip_from_head;
in vec3 position, normal, albedo;
in float gloss;
in vec2 strand;
out vec3 point, facing, colour;
out float shine;
out vec2 lock;

void main() {
    point = position;
    facing = normal;
    colour = albedo;
    shine = gloss;
    lock = strand;
    gl_Position = clip_from_head * vec4(position, 1);
}
