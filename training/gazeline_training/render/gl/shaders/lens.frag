// A thin lens: what lies behind it is scaled about the eye, so the eye's centre does not move.
uniform sampler2D behind, masks_behind;
uniform vec2 eye_uv;
uniform float magnification, transmission, room_in_lens, lens_haze, glint, mirroring;
uniform mat4 camera_from_head;
uniform vec2 display_size;
uniform float display_glow;
in vec3 point, facing, colour;

// The screen, which hangs below the camera in its plane, with windows on it.
float reflected_display(vec3 ray) {
    vec3 start = (camera_from_head * vec4(point, 1)).xyz, heading = mat3(camera_from_head) * ray;
    if (heading.z > -0.05) return 0.0;
    vec2 at = (start.xy - heading.xy * start.z / heading.z) / display_size + vec2(0.5, 0);
    vec2 inside = smoothstep(0.0, 0.04, min(at, 1.0 - at));
    return inside.x * inside.y * (0.5 + 1.5 * textureLod(room, at * 0.08 + room_offset, 1.0).g);
}

void main() {
    vec2 uv = eye_uv + (gl_FragCoord.xy / textureSize(behind, 0) - eye_uv) / magnification;
    vec3 sight = normalize(point - viewer), normal = normalize(facing);
    vec3 bounced = reflect(sight, normal);
    vec3 mirrored = reflected_room(bounced) * (room_in_lens + mirroring);
    mirrored += display_glow * reflected_display(bounced);
    for (int i = 0; i < LIGHTS; i++)
        mirrored += light_colours[i] * reflected_light(i, bounced) * room_in_lens * glint * 0.3;
    mirrored *= 1.0 + 8.0 * pow(1.0 - abs(dot(sight, normal)), 3.0);

    vec4 seen = textureLod(behind, uv, 0.0);
    light = vec4(seen.rgb * transmission + mirrored * colour + lens_haze, seen.a);
    masks = textureLod(masks_behind, uv, 0.0);
}
