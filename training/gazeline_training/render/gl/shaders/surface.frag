// Only notes the skin that each pixel shows. skin.frag then shades every pixel once, where shading
// triangles as small as these would do most pixels several times.
in vec3 point, facing, rest, kind;
in vec2 lid;
in float openness;
layout(location = 0) out vec4 surface[4];

void main() {
    surface[0] = vec4(point, 1);
    surface[1] = vec4(facing, openness);
    surface[2] = vec4(rest, lid.x);
    surface[3] = vec4(kind, lid.y);
}
