// Traces a true-sized eye, two spheres with refraction at the cornea, from a larger proxy sphere.
uniform vec4 placement;
uniform vec3 eye_centre, iris, sclera;
uniform mat3 eye_from_head;
uniform vec4 upper_margin, lower_margin;  // cubics in x from the eye's centre
uniform vec2 noise_offset, pupil_offset;
uniform float eyeball_radius, cornea_radius, iris_radius, pupil_radius;
uniform float inner_shade, redness, limbal_ring, limbus_softness;
uniform float lid_shade, lid_shade_depth, lower_lid_shade, canthus_shade, glint, room_in_eye;
in vec3 point;

const float AQUEOUS_INDEX = 1.376;
const vec2 LIMBUS_SHAPE = vec2(1, 1.05);  // the visible iris is a little wider than tall

// The distance along a ray to a sphere round the origin; negative for a miss.
float meet(vec3 start, vec3 ray, float radius) {
    float b = dot(start, ray), root = b * b - dot(start, start) + radius * radius;
    return root < 0.0 ? -1.0 : -b - sqrt(root);
}

vec3 iris_albedo(vec2 at) {
    vec2 from_pupil = at - pupil_offset;
    float r = length(from_pupil);
    vec4 fibres = grain(normalize(from_pupil) * (0.06 + r * 0.003) + noise_offset);
    vec3 collar = mix(vec3(1.1, 0.8, 0.55), vec3(1), smoothstep(0.0, 1.9 + fibres.y, r - pupil_radius));
    float ring = 1.0 - limbal_ring * smoothstep(iris_radius - 1.6, iris_radius - 0.3, length(at));
    vec3 albedo = iris * (1.0 + 1.7 * fibres.x) * collar * ring;
    return mix(vec3(0.004), albedo, smoothstep(-0.15, 0.15, r - pupil_radius));
}

vec3 sclera_albedo(vec3 at) {
    vec4 blotch = grain(at.xy * 0.008 + noise_offset);
    float vein = bump(grain(at.xy * vec2(0.004, 0.012) + noise_offset.yx).z / 0.025);
    float red = smoothstep(6.0, 14.0, length(at.xy)) * redness * (0.7 + blotch.y + 0.5 * vein);
    return sclera * (1.0 + 0.25 * blotch.x) * mix(vec3(1), vec3(0.88, 0.64, 0.6), red);
}

void main() {
    vec3 sight = normalize(point - viewer), ray = eye_from_head * sight;
    vec3 start = eye_from_head * (point - sight * 30.0 - eye_centre);
    float limbus_z = sqrt(eyeball_radius * eyeball_radius - iris_radius * iris_radius);
    vec3 cornea = vec3(0, 0, limbus_z - sqrt(cornea_radius * cornea_radius - iris_radius * iris_radius));
    float to_ball = meet(start, ray, eyeball_radius), to_cornea = meet(start - cornea, ray, cornea_radius);

    vec3 on_ball = to_ball > 0.0 ? start + ray * to_ball : eye_from_head * (point - eye_centre);
    vec3 outward = normalize(point - placement.xyz);
    vec3 normal = normalize(outward + normalize(on_ball) * eye_from_head), mirror = normal;
    vec3 white = sclera_albedo(on_ball), coloured = iris * (1.0 - limbal_ring);
    float from_axis = on_ball.z > 0.0 ? length(on_ball.xy * LIMBUS_SHAPE) : 20.0;

    vec3 on_cornea = start + ray * to_cornea;
    bool clear = to_cornea > 0.0 && on_cornea.z > limbus_z;
    vec3 surface = normalize(on_cornea - cornea), bent = refract(ray, surface, 1.0 / AQUEOUS_INDEX);
    vec2 on_iris = (on_cornea + bent * (limbus_z - 0.7 - on_cornea.z) / bent.z).xy;
    vec3 through_cornea = iris_albedo(on_iris);
    if (clear) {
        coloured = through_cornea;
        from_axis = length(on_cornea.xy * LIMBUS_SHAPE);
        mirror = surface * eye_from_head;
        // The cornea gathers light on the side of the iris that is away from its source.
        normal = normalize(vec3(-on_iris * 0.09, 1)) * eye_from_head;
    }
    vec3 albedo = mix(coloured, white, smoothstep(-limbus_softness, limbus_softness, from_axis - iris_radius));

    float x = point.x - eye_centre.x;
    vec4 powers = vec4(1, x, x * x, x * x * x);
    float below_upper = dot(upper_margin, powers) - point.y, above_lower = point.y - dot(lower_margin, powers);
    float shade = mix(1.0 - lid_shade, 1.0, smoothstep(0.0, lid_shade_depth, below_upper))
                * mix(1.0 - lower_lid_shade, 1.0, smoothstep(0.0, 1.8, above_lower))
                * (1.0 - canthus_shade * smoothstep(5.0, 13.0, abs(x)))
                * (1.0 - inner_shade * smoothstep(3.0, 10.0, -x * sign(eye_centre.x)));

    vec3 bounced = reflect(sight, mirror), diffuse = vec3(ambient * 0.85);
    vec3 specular = reflected_room(bounced) * room_in_eye * smoothstep(0.7, 0.2, bounced.y);
    float tears = bump((above_lower - 0.55) / 0.25) * max(grain(vec2(x * 0.01, 0) + noise_offset).w, 0.0);
    for (int i = 0; i < LIGHTS; i++) {
        float reached = lit(i, point + outward * shadow_bias * 1.3);
        diffuse += light_colours[i] * (0.12 + 0.88 * reached)
                 * max((dot(normal, light_directions[i]) + 0.35) / 1.35, 0.0);
        specular += light_colours[i] * reached * glint * (0.035 * reflected_light(i, bounced) + 2.0 * tears);
    }
    vec3 seen = albedo * diffuse + specular * (clear ? 1.0 : 0.5) + ambient * 0.01;
    light = vec4(seen * shade * socket(point), 1);
    masks = vec4(1, from_axis < iris_radius ? 1 : 0, 1, 1);
}
