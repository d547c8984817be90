uniform sampler2D marks;
uniform vec3 skin, hair, facial_hair, cloth, eye_shadow, lip_tint;
uniform vec2 noise_offset;
uniform float mottle, bumpiness, oiliness, sheen_power, ring_darkness, ring_width;
uniform float crease_height, crease_darkness, wrinkles, bag_height;
uniform float upper_liner, upper_liner_width, lower_liner, waterline, caruncle_showing;
uniform float lower_liner_drop, outer_shade, outer_shade_width;
uniform float beard, moustache, hairline, neckline;
uniform sampler2D surface_0, surface_1, surface_2, surface_3;  // as surface.frag wrote them
vec3 rest = vec3(0), kind = vec3(0);
vec2 lid = vec2(0);

vec3 round_the_eye(vec3 albedo, vec4 coarse, vec4 fine) {
    float d = lid.x, upper = lid.y, lower = 1.0 - upper, x = abs(rest.x);
    float span = bump((x - 32.0) / 17.0);
    albedo *= mix(vec3(1), vec3(0.58, 0.48, 0.5), ring_darkness * bump(d / ring_width));
    albedo *= mix(vec3(1), eye_shadow, upper * bump(d / 7.0) * smoothstep(15.0, 28.0, x));

    float crease = d - crease_height * (0.7 + 0.4 * span) - coarse.z * 1.5;
    albedo *= 1.0 - upper * span * crease_darkness * bump(crease / 0.6);
    albedo *= 1.0 - upper * span * wrinkles * bump((crease - 2.2 + coarse.w * 3.0) / 0.55);
    float bag = d - bag_height - coarse.w * 2.5;
    albedo *= 1.0 - lower * span * wrinkles
        * (bump(bag / 0.7) + 0.8 * bump((bag - bag_height * 1.2) / 1.7) + fine.y * bump(d / 9.0));

    float lashes = smoothstep(17.5, 19.0 + 5.0 * caruncle_showing, x) * (1.0 + 0.3 * fine.x);
    albedo *= 1.0 - min(upper * upper_liner * lashes * bump(max(d, 0.0) / upper_liner_width), 0.98);
    albedo *= 1.0 - lower * lower_liner * lashes * bump((d - lower_liner_drop) / 0.85);
    // The lashes and the fold above them shade the outer corner, well beyond the eye's white.
    vec2 from_corner = (vec2(x, rest.y) - vec2(44.5, 35.0 + coarse.x * 4.0)) / vec2(1, 0.8);
    albedo *= 1.0 - outer_shade * bump(length(from_corner) / outer_shade_width);
    float wet = smoothstep(0.0, -0.7, d - 0.5 * lower_liner_drop);
    albedo *= mix(vec3(1), vec3(1, 0.82, 0.8) * (1.0 + waterline), lower * wet);
    vec3 flesh = mix(skin, vec3(0.5, 0.27, 0.24), 0.5) * vec3(0.95, 0.65, 0.65);
    return mix(albedo, flesh, max(kind.x * caruncle_showing, smoothstep(-1.6, -3.0, d) * 0.6));
}

float whiskers(vec4 coarse, vec4 fine) {
    float x = abs(rest.x);
    float cheek_line = mix(-42.0, 12.0, smoothstep(18.0, 72.0, x)) + coarse.y * 14.0;
    float jaw = smoothstep(6.0, -10.0, rest.y - cheek_line) * smoothstep(-105.0, -85.0, rest.y);
    float lip = smoothstep(-11.0, -16.0, rest.y + x * 0.2) * smoothstep(-38.0, -30.0, rest.y)
              * smoothstep(33.0, 24.0, x);
    return max(beard * jaw * smoothstep(15.0, 35.0, rest.z), moustache * lip) * (1.0 + 1.5 * fine.y);
}

float scalp(vec4 coarse, vec4 fine) {
    float edge = mix(-40.0, 42.0, smoothstep(-30.0, 0.0, rest.z))
               + (hairline - 42.0) * smoothstep(45.0, 90.0, rest.z) + max(hairline - 130.0, 0.0);
    float ear = 60.0 * smoothstep(74.0, 80.0, abs(rest.x)) * step(rest.y, 62.0);
    return smoothstep(-4.0, 4.0, rest.y - edge - ear + coarse.z * 14.0 + fine.z * 10.0);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 a = texelFetch(surface_0, pixel, 0);
    if (a.w == 0.0) discard;
    vec4 b = texelFetch(surface_1, pixel, 0), c = texelFetch(surface_2, pixel, 0);
    vec4 d = texelFetch(surface_3, pixel, 0);
    vec3 point = a.xyz, facing = b.xyz;
    float openness = b.w;
    rest = c.xyz;
    kind = d.xyz;
    lid = vec2(c.w, d.w);

    vec2 flat_map = rest.xy + vec2(sign(rest.x) * 0.5 * (100.0 - rest.z), 0);
    vec4 coarse = grain(flat_map * 0.0016 + noise_offset);
    vec4 fine = grain(flat_map * 0.009 + noise_offset.yx);
    vec3 painted = texture(marks, rest.xy / 200.0 + 0.5).rgb * smoothstep(20.0, 50.0, rest.z);

    vec3 albedo = skin * (1.0 + mottle * (1.2 * coarse.x + 0.8 * fine.x));
    albedo.r *= 1.0 + 0.15 * coarse.y;
    albedo = round_the_eye(albedo, coarse, fine) * (1.0 - painted.b);
    albedo *= mix(vec3(1), lip_tint, painted.g);
    float furred = clamp(painted.r + whiskers(coarse, fine) * (1.0 - painted.g), 0.0, 1.0);
    albedo = mix(albedo, facial_hair, furred);
    float haired = scalp(coarse, fine);
    albedo = mix(albedo, hair * (1.0 + 2.5 * grain(rest.xy * vec2(0.012, 0.001)).x), haired);
    float dressed = smoothstep(1.0, -1.0, rest.y - neckline - 0.012 * rest.x * rest.x + 0.3 * rest.z);
    dressed *= step(rest.y, -85.0);
    albedo = mix(albedo, cloth * (1.0 + coarse.x), dressed);
    albedo = mix(albedo, vec3(0.2, 0.05, 0.05) * smoothstep(75.0, 115.0, rest.z), kind.y);
    albedo = mix(albedo, vec3(0.62, 0.57, 0.46), kind.z);

    vec3 normal = normalize(normalize(facing) + vec3(fine.zw + 0.4 * coarse.zw, 0) * bumpiness);
    vec3 to_viewer = normalize(viewer - point);
    vec3 diffuse = vec3(ambient * openness * (0.75 + 0.25 * normal.z)), specular = vec3(0);
    for (int i = 0; i < LIGHTS; i++) {
        float slope = dot(normal, light_directions[i]);
        vec3 arriving = light_colours[i] * lit(i, point + facing * shadow_bias);
        // Red light wraps furthest, as it does under real skin.
        diffuse += arriving * max((slope + vec3(0.3, 0.18, 0.14)) / 1.2, 0.0) * (0.5 + 0.5 * openness);
        float highlight = max(dot(normal, normalize(light_directions[i] + to_viewer)), 0.0);
        specular += arriving * max(slope, 0.0) * pow(highlight, sheen_power);
    }
    float gloss = oiliness * (1.0 + 2.0 * smoothstep(0.0, -0.5, lid.x) + painted.g);
    gloss *= (1.0 - 0.8 * haired) * (1.0 - furred) * (1.0 - dressed) * (1.0 - kind.y);
    gloss *= 1.0 - 0.9 * lid.y * bump(lid.x / upper_liner_width);  // lashes hide the shine
    light = vec4(max(albedo, 0.0) * diffuse * socket(point) + specular * gloss, 1);
    masks = vec4(0, 0, lid.x < 6.0 ? 1 : 0, 1);
}
