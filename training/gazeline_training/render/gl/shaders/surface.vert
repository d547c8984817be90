uniform mat4 clip_from_head;
in vec3 position, normal, rest_position;
in float exposure;
in vec2 lid_place;  // mm from the margin (negative on its wet side), and 1 for the upper lid
in vec3 tissue;     // caruncle, inside of the mouth, teeth
out vec3 point, facing, rest, kind;
out vec2 lid;
out float openness;

void main() {
    point = position;
    facing = normal;
    rest = rest_position;
    kind = tissue;
    lid = lid_place;
    openness = mix(exposure, 0.95, (1.0 - lid.y) * smoothstep(1.0, 0.0, lid.x));
    gl_Position = clip_from_head * vec4(position, 1);
}
