//! A device that can draw in the window, and the window's images.

use std::sync::{Arc, OnceLock};

use pollster::block_on;
use wgpu::{CurrentSurfaceTexture, TextureFormat};
use winit::window::Window;

use super::Result;

/// The art's colours are sRGB already, so the window must take them as they are.
const FORMATS: [TextureFormat; 2] = [TextureFormat::Bgra8Unorm, TextureFormat::Rgba8Unorm];

pub struct Swapchain {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub config: wgpu::SurfaceConfiguration,
    /// `None` once it has been lost.
    surface: Option<wgpu::Surface<'static>>,
    is_stale: bool,
    first_error: Arc<OnceLock<String>>,
    instance: wgpu::Instance,
    window: Arc<Window>,
}

impl Swapchain {
    pub fn new(window: Arc<Window>) -> Result<Self> {
        let cannot = |cause: &dyn std::fmt::Display| {
            format!("no Vulkan, Metal or Direct3D 12 adapter can draw in the window: {cause}")
        };
        let instance = wgpu::Instance::default();
        let surface = (instance.create_surface(window.clone())).map_err(|error| cannot(&error))?;
        let adapter = block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            compatible_surface: Some(&surface),
            ..Default::default()
        }))
        .map_err(|error| cannot(&error))?;
        let (device, queue) = block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_limits: wgpu::Limits::downlevel_defaults().using_resolution(adapter.limits()),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        }))
        .map_err(|error| cannot(&error))?;

        // wgpu's own handler would panic.
        let first_error = Arc::new(OnceLock::new());
        let errors = first_error.clone();
        device.on_uncaptured_error(Arc::new(move |error| _ = errors.set(error.to_string())));

        let offered = surface.get_capabilities(&adapter).formats;
        let format = FORMATS.into_iter().find(|format| offered.contains(format));
        let (format, config) = format
            .zip(surface.get_default_config(&adapter, 1, 1))
            .ok_or_else(|| cannot(&"it offers no 8-bit format"))?;
        Ok(Self {
            device,
            queue,
            config: wgpu::SurfaceConfiguration {
                format,
                present_mode: wgpu::PresentMode::AutoVsync,
                ..config
            },
            surface: Some(surface),
            is_stale: true,
            first_error,
            instance,
            window,
        })
    }

    /// The image to draw next, or `None` if this frame has to be skipped.
    pub fn next_image(&mut self, size: [u32; 2]) -> Result<Option<wgpu::SurfaceTexture>> {
        if let Some(error) = self.first_error.get() {
            return Err(format!("the GPU cannot go on: {error}").into());
        }
        if size.contains(&0) {
            return Ok(None);
        }
        let surface = match &mut self.surface {
            Some(surface) => surface,
            lost => lost.insert(self.instance.create_surface(self.window.clone())?),
        };
        let size = size.map(|side| side.min(self.device.limits().max_texture_dimension_2d));
        if self.is_stale || size != [self.config.width, self.config.height] {
            [self.config.width, self.config.height] = size;
            surface.configure(&self.device, &self.config);
            self.is_stale = false;
        }
        match surface.get_current_texture() {
            CurrentSurfaceTexture::Success(image) => return Ok(Some(image)),
            CurrentSurfaceTexture::Suboptimal(image) => {
                self.is_stale = true;
                return Ok(Some(image));
            }
            CurrentSurfaceTexture::Occluded => return Ok(None),
            CurrentSurfaceTexture::Outdated => self.is_stale = true,
            CurrentSurfaceTexture::Lost => (self.surface, self.is_stale) = (None, true),
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Validation => {}
        }
        // By the next try, the loop will have heard if the window is gone.
        self.window.request_redraw();
        Ok(None)
    }
}
