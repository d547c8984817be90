uniform float is_rim;  // an eye behind the rim of its spectacles does not count as hidden
in vec3 point, facing, colour;
in float shine;
in vec2 lock;

void main() {
    vec4 hairs = grain(vec2(lock.x * 0.02, lock.y * 0.02));
    vec4 weave = grain(point.xy * 0.002);
    bool is_hair = lock.x > 0.0;
    if (is_hair && hairs.x < 0.36 * lock.y * lock.y - 0.17) discard;
    vec3 albedo = colour * max(1.0 + (is_hair ? 2.5 * hairs.y : 1.2 * weave.x), 0.1);

    vec3 normal = normalize(facing), to_viewer = normalize(viewer - point);
    vec3 total = albedo * ambient;
    for (int i = 0; i < LIGHTS; i++) {
        float slope = max((dot(normal, light_directions[i]) + 0.2) / 1.2, 0.0);
        float highlight = max(dot(normal, normalize(light_directions[i] + to_viewer)), 0.0);
        float reached = 0.2 + 0.8 * lit(i, point + normal * (shadow_bias + 2.0));
        total += light_colours[i] * reached * slope * (albedo + shine * pow(highlight, 30.0));
    }
    light = vec4(total, 1);
    masks = vec4(0, 0, is_rim, 1);
}
