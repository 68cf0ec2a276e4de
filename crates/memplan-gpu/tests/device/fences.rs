//! A software driver reads a staging page at once, so only a wait that fails shows that there is one.

use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use khronos_egl::{DynamicInstance, EGL1_5, OPENGL_API};
use memplan_gpu::{Gpu, GpuError, StackBuffer};

use crate::egl;
use crate::rig::LEAST_STAGING;

extern "system" fn fail_to_wait(_fence: *const c_void, _flags: u32, _timeout: u64) -> u32 {
    glow::WAIT_FAILED
}

#[test]
#[ignore = "needs a graphics driver"]
fn opengl_fills_no_page_again_until_it_has_waited_for_it() {
    egl::open(OPENGL_API).unwrap();
    // SAFETY: it is the library that made the context, which stays loaded.
    let library = unsafe { DynamicInstance::<EGL1_5>::load_required() }.unwrap();
    let find = |name: &str| match name {
        "glClientWaitSync" => fail_to_wait as *const c_void,
        _ => (library.get_proc_address(name)).map_or(ptr::null(), |at| at as _),
    };
    // SAFETY: the context stays current. These are its functions, but for one of the same type.
    let gpu = unsafe {
        let context = Rc::new(glow::Context::from_loader_function(find));
        Gpu::gl(context, "staging", LEAST_STAGING).unwrap()
    };
    let mut stack = StackBuffer::new(&gpu, "unread", 2 * LEAST_STAGING).unwrap();
    stack.upload_vertices(&[0u8; LEAST_STAGING as usize]);
    for _ in 0..2 {
        let outcome = stack.try_upload_vertices(&[0u8]);
        assert!(matches!(outcome, Err(GpuError::Device(_))), "{outcome:?}");
    }
}
