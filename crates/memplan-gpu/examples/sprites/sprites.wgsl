@group(0) @binding(0) var<uniform> screen: vec2f;
@group(0) @binding(1) var atlas: texture_2d<f32>;
@group(0) @binding(2) var nearest: sampler;

struct Point {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn place(@location(0) corner: vec2f, @location(1) rectangle: vec4i, @location(2) edges: vec4f) -> Point {
    let at = (vec2f(rectangle.xy) + corner * vec2f(rectangle.zw)) / screen * 2.0 - 1.0;
    return Point(vec4f(at.x, -at.y, 0.0, 1.0), mix(edges.xy, edges.zw, corner));
}

@fragment
fn paint(point: Point) -> @location(0) vec4f {
    let colour = textureSample(atlas, nearest, point.uv);
    if colour.a == 0.0 {
        discard;
    }
    return colour;
}
