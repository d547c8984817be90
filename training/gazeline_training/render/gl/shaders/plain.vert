uniform mat4 clip_from_head;
uniform vec4 placement;  // an offset and a scale
in vec3 position;
out vec3 point;

void main() {
    point = placement.xyz + position * placement.w;
    gl_Position = clip_from_head * vec4(point, 1);
}
