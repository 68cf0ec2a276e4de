// Draws the instances of `quads.rs`.

const FROM_TILES = 1u;
const FROM_PICTURES = 2u;
const HAS_KEY_COLOUR = 4u;
const IN_GAME = 8u;
const LIT = 16u;

struct Stage {
    edges: vec4f,
    lamp: vec2i,
    zoom: f32,
    ring_width: u32,
}

struct View {
    stage: Stage,
    rings: array<vec4f, 5>,
    window: vec2f,
    // The page's first pixel in the window.
    corner: vec2f,
    scale: f32,
}

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var tiles: texture_2d<u32>;
@group(0) @binding(2) var pictures: texture_2d<f32>;

struct Quad {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) rectangle: vec4f,
    // The first texel, the zoom and the key colour.
    @location(1) @interpolate(flat) source: vec4u,
    @location(2) @interpolate(flat) tint: vec3f,
    @location(3) @interpolate(flat) flags: u32,
}

@vertex
fn place(
    @builtin(vertex_index) corner: u32,
    @location(0) rectangle: vec4i,
    @location(1) source: vec4u,
    @location(2) look: vec4u,
) -> Quad {
    var at = vec2f(rectangle.xy + rectangle.zw * vec2i(vec2u(corner & 1, corner >> 1)));
    if (look.a & IN_GAME) != 0 {
        at = clamp(at, view.stage.edges.xy, view.stage.edges.zw);
    }
    let clip = (view.corner + at * view.scale) / view.window * 2 - 1;
    return Quad(vec4f(clip.x, -clip.y, 0, 1), vec4f(rectangle), source, vec3f(look.rgb) / 255, look.a);
}

// With the colour multiplied by its alpha.
fn texel_at(quad: Quad, at: vec2f) -> vec4f {
    let inside = clamp(at - quad.rectangle.xy, vec2f(0), quad.rectangle.zw - 0.5);
    let texel = quad.source.xy + vec2u(inside / f32(quad.source.z));
    if (quad.flags & FROM_PICTURES) != 0 {
        return textureLoad(pictures, texel, 0);
    }
    if (quad.flags & FROM_TILES) == 0 {
        return vec4f(1);
    }
    let rgb565 = textureLoad(tiles, texel, 0).r;
    if (quad.flags & HAS_KEY_COLOUR) != 0 && rgb565 == quad.source.w {
        return vec4f(0);
    }
    let most = vec3u(31, 63, 31);
    return vec4f(vec3f((vec3u(rgb565) >> vec3u(11, 5, 0)) & most) / vec3f(most), 1);
}

fn light_at(at: vec2f) -> vec3f {
    let away = vec2i((at - view.stage.edges.xy) / view.stage.zoom) - view.stage.lamp;
    // The half keeps the root of a square from falling just short of its ring.
    let distance = u32(sqrt(f32(dot(away, away)) + 0.5));
    return view.rings[min(distance / view.stage.ring_width, 4)].rgb;
}

@fragment
fn paint(quad: Quad) -> @location(0) vec4f {
    let at = (quad.position.xy - view.corner) / view.scale;
    var colour: vec4f;
    if fract(view.scale) == 0 {
        colour = texel_at(quad, at);
    } else {
        // Texels straddle pixels, so four samples keep the letters even.
        let step = vec2f(0.25, -0.25) / view.scale;
        colour = (texel_at(quad, at + step.xx) + texel_at(quad, at + step.xy)
            + texel_at(quad, at + step.yx) + texel_at(quad, at + step.yy)) / 4;
    }
    var tint = quad.tint;
    if (quad.flags & LIT) != 0 {
        tint *= light_at(at);
    }
    return colour * vec4f(tint, 1);
}
