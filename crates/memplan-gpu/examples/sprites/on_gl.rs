//! Draws a scene with OpenGL 3.3 or OpenGL ES 3.2.

use std::rc::Rc;

use glow::{ARRAY_BUFFER, FRAMEBUFFER, HasContext, RENDERBUFFER};
use memplan_gpu::{Gl, Gpu};

use super::art::{BACKGROUND, SCREEN};
use super::game::{Instance, Outcome, Renderer, Scene};

// The first row of the framebuffer is the picture's top, so that it reads back upright.
const VERTEX: &str = "
    layout(std140) uniform View { vec2 screen; };
    layout(location = 0) in vec2 corner;
    layout(location = 1) in vec4 rectangle;
    layout(location = 2) in vec4 edges;
    out vec2 uv;
    void main() {
        uv = mix(edges.xy, edges.zw, corner);
        gl_Position = vec4((rectangle.xy + corner * rectangle.zw) / screen * 2.0 - 1.0, 0.0, 1.0);
    }";
const FRAGMENT: &str = "
    uniform highp sampler2D atlas;
    in vec2 uv;
    out vec4 colour;
    void main() {
        colour = texture(atlas, uv);
        if (colour.a == 0.0) discard;
    }";

const SIZE: [i32; 2] = [SCREEN[0] as i32, SCREEN[1] as i32];

/// Its context is current whenever it is used, and has its program and vertex array bound.
pub struct Sprites(Rc<glow::Context>);

impl Sprites {
    /// # Safety
    ///
    /// The context must stay current on this thread.
    pub unsafe fn new(gl: Rc<glow::Context>) -> Outcome<Self> {
        let version = match gl.version().is_embedded {
            true => "#version 320 es\nprecision highp float;",
            false => "#version 330 core\n",
        };
        // SAFETY: the context is current.
        unsafe {
            let program = gl.create_program()?;
            for (stage, source) in [
                (glow::VERTEX_SHADER, VERTEX),
                (glow::FRAGMENT_SHADER, FRAGMENT),
            ] {
                let shader = gl.create_shader(stage)?;
                gl.shader_source(shader, &format!("{version}{source}"));
                gl.compile_shader(shader);
                gl.attach_shader(program, shader);
            }
            gl.link_program(program);
            if !gl.get_program_link_status(program) {
                return Err(gl.get_program_info_log(program).into());
            }
            gl.use_program(Some(program));
            gl.bind_vertex_array(Some(gl.create_vertex_array()?));
            for (attribute, divisor) in [(0, 0), (1, 1), (2, 1)] {
                gl.enable_vertex_attrib_array(attribute);
                gl.vertex_attrib_divisor(attribute, divisor);
            }
        }
        Ok(Self(gl))
    }
}

impl Renderer<Gl> for Sprites {
    type Picture = glow::Framebuffer;

    fn new_picture(&self) -> Outcome<Self::Picture> {
        let gl = &self.0;
        // SAFETY: the context is current.
        unsafe {
            let (picture, pixels) = (gl.create_framebuffer()?, Some(gl.create_renderbuffer()?));
            gl.bind_renderbuffer(RENDERBUFFER, pixels);
            gl.renderbuffer_storage(RENDERBUFFER, glow::RGBA8, SIZE[0], SIZE[1]);
            gl.bind_framebuffer(FRAMEBUFFER, Some(picture));
            gl.framebuffer_renderbuffer(FRAMEBUFFER, glow::COLOR_ATTACHMENT0, RENDERBUFFER, pixels);
            Ok(picture)
        }
    }

    fn draw(&self, gpu: &Gpu<Gl>, scene: &Scene<'_, Gl>, picture: &Self::Picture) -> Outcome<()> {
        let (gl, (uniforms, view), quad) = (&self.0, scene.uniform, scene.quad);
        let [red, green, blue, alpha] = BACKGROUND.map(|channel| f32::from(channel) / 255.0);
        let stride = size_of::<Instance>() as i32;
        gpu.flush()?;
        // SAFETY: the context is current, and every offset is into a bound buffer that holds it.
        unsafe {
            gl.bind_framebuffer(FRAMEBUFFER, Some(*picture));
            gl.viewport(0, 0, SIZE[0], SIZE[1]);
            gl.clear_color(red, green, blue, alpha);
            gl.clear(glow::COLOR_BUFFER_BIT);
            gl.bind_texture(glow::TEXTURE_2D, Some(*scene.atlas));
            gl.bind_buffer_range(
                glow::UNIFORM_BUFFER,
                0,
                Some(*uniforms),
                view.gl_offset(),
                view.gl_size(),
            );
            gl.bind_buffer(glow::ELEMENT_ARRAY_BUFFER, Some(*scene.meshes));
            gl.bind_buffer(ARRAY_BUFFER, Some(*scene.meshes));
            gl.vertex_attrib_pointer_f32(0, 2, glow::FLOAT, false, 8, 0);
            for (buffer, instances) in scene.batches {
                let first = instances.gl_offset();
                gl.bind_buffer(ARRAY_BUFFER, Some(*buffer));
                gl.vertex_attrib_pointer_f32(1, 4, glow::SHORT, false, stride, first);
                gl.vertex_attrib_pointer_f32(2, 4, glow::FLOAT, false, stride, first + 8);
                gl.draw_elements_instanced_base_vertex(
                    glow::TRIANGLES,
                    quad.count(),
                    quad.gl_type(),
                    quad.gl_offset(),
                    instances.count(),
                    scene.corners.base_vertex(),
                );
            }
        }
        Ok(gpu.end_frame()?)
    }

    fn read(&self, picture: &Self::Picture) -> Outcome<Vec<u8>> {
        let (gl, mut rgba) = (&self.0, vec![0; (SIZE[0] * SIZE[1] * 4) as usize]);
        // SAFETY: the context is current, with its default packing, so the pixels just fill `rgba`.
        let error = unsafe {
            gl.bind_framebuffer(FRAMEBUFFER, Some(*picture));
            let out = glow::PixelPackData::Slice(Some(&mut rgba));
            gl.read_pixels(0, 0, SIZE[0], SIZE[1], glow::RGBA, glow::UNSIGNED_BYTE, out);
            gl.get_error()
        };
        match error {
            glow::NO_ERROR => Ok(rgba),
            error => Err(format!("OpenGL error {error:#x}").into()),
        }
    }
}
