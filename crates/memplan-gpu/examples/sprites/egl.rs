//! An OpenGL context with no window, from Mesa's surfaceless EGL platform.

use std::ptr;
use std::rc::Rc;

use khronos_egl as egl;

use super::game::Outcome;

const PLATFORM_SURFACELESS_MESA: egl::Enum = 0x31DD;

/// Makes a context of `api` current on this thread, and never destroys it.
pub fn open(api: egl::Enum) -> Outcome<Rc<glow::Context>> {
    // SAFETY: the system's EGL library is what its name says. It is never unloaded.
    let library = unsafe { egl::DynamicInstance::<egl::EGL1_5>::load_required() }?;
    let library = Box::leak(Box::new(library));
    // SAFETY: this platform takes no native display.
    let display = unsafe {
        library.get_platform_display(
            PLATFORM_SURFACELESS_MESA,
            ptr::null_mut(),
            &[egl::ATTRIB_NONE],
        )
    }?;
    library.initialize(display)?;
    library.bind_api(api)?;
    let wanted = [
        egl::SURFACE_TYPE,
        egl::PBUFFER_BIT,
        egl::RENDERABLE_TYPE,
        egl::OPENGL_BIT,
        egl::NONE,
    ];
    let config = library
        .choose_first_config(display, &wanted)?
        .ok_or("EGL offers no OpenGL")?;
    let minor = if api == egl::OPENGL_API { 3 } else { 2 };
    let version = [
        egl::CONTEXT_MAJOR_VERSION,
        3,
        egl::CONTEXT_MINOR_VERSION,
        minor,
        egl::NONE,
    ];
    let context = library.create_context(display, config, None, &version)?;
    library.make_current(display, None, None, Some(context))?;
    let find = |name: &str| {
        library
            .get_proc_address(name)
            .map_or(ptr::null(), |at| at as _)
    };
    // SAFETY: the context is current, and these are its functions.
    Ok(Rc::new(unsafe {
        glow::Context::from_loader_function(find)
    }))
}
