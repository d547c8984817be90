// Shared by every fragment shader. Positions are in head space, in mm.
#define LIGHTS 5

uniform mat4 shadow_from_head[LIGHTS];
uniform vec3 light_directions[LIGHTS], light_colours[LIGHTS], viewer;
uniform float light_sizes[LIGHTS];
uniform float ambient, shadow_softness, shadow_bias;
uniform float socket_shade, socket_height, corner_shade, room_zoom;
uniform vec2 socket_centre, room_offset;
uniform sampler2DShadow shadows;
uniform sampler2D noise, room;

layout(location = 0) out vec4 light;  // linear RGB, and coverage
layout(location = 1) out vec4 masks;  // visible eyeball, iris, and the eye with its lids

float bump(float x) { return exp(-x * x); }

vec4 grain(vec2 at) { return texture(noise, at) - 0.5; }

// How much of light i reaches the point. The shadow maps stand side by side in one texture.
float lit(int i, vec3 point) {
    vec3 at = (shadow_from_head[i] * vec4(point, 1)).xyz * 0.5 + 0.5;
    at.xy = clamp(at.xy, 0.04, 0.96);
    float turn = dot(gl_FragCoord.xy, vec2(1.57, 2.4)) + i;
    vec2 offset = vec2(cos(turn), sin(turn)) * shadow_softness * (i == 0 ? 1.0 : 1.5);
    vec2 tile = vec2(1.0 / LIGHTS, 1), start = vec2(i, 0);
    return 0.5 * (texture(shadows, vec3((at.xy + offset + start) * tile, at.z))
                + texture(shadows, vec3((at.xy - offset + start) * tile, at.z)));
}

// The soft shade under the brow and beside the nose, which five lights alone do not give.
float socket(vec3 point) {
    vec2 at = vec2(abs(point.x), point.y) - socket_centre;
    return (1.0 - socket_shade * bump(length((at - vec2(-2, socket_height)) / vec2(20, 12))))
         * (1.0 - corner_shade * bump(length((at - vec2(-14, 3)) / vec2(7, 10))));
}

// The room, with its windows and screens, as a mirror facing this way shows it.
vec3 reflected_room(vec3 ray) {
    vec3 seen = texture(room, ray.xy * room_zoom + room_offset).rgb;
    return 0.5 * seen + 7.0 * pow(seen, vec3(6));
}

// Light i as a mirror shows it: a rounded box whose brightness falls as its size grows.
float reflected_light(int i, vec3 ray) {
    vec3 off = abs(ray - light_directions[i]);
    float reach = sqrt(light_sizes[i]), distance = max(length(off) * 0.8, max(off.x, off.y));
    return smoothstep(reach * 1.15, reach * 0.7, distance) / light_sizes[i];
}
