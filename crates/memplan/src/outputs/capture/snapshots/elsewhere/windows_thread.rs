//! A thread that the program's figures do not show. One of std's would allocate before its closure
//! ran, and so would also give the heap of a program with one thread its caches.

use core::ffi::c_void;
use core::panic::AssertUnwindSafe;
use core::ptr;
use std::boxed::Box;
use std::os::windows::io::{AsHandle, BorrowedHandle, HandleOrNull, OwnedHandle};

use crate::base::MIB;
use crate::base::system::uncounted;

const STACK_BYTES: usize = 8 * MIB;
const STACK_SIZE_PARAM_IS_A_RESERVATION: u32 = 0x10000;
const INFINITE: u32 = u32::MAX;

type Work = Box<dyn FnOnce() + Send>;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CreateThread(
        attributes: *const u8,
        stack_bytes: usize,
        start: unsafe extern "system" fn(*mut c_void) -> u32,
        argument: *mut c_void,
        flags: u32,
        id: Option<&mut u32>,
    ) -> HandleOrNull;
    safe fn WaitForSingleObject(handle: BorrowedHandle<'_>, milliseconds: u32) -> u32;
}

pub struct Thread(OwnedHandle);

impl Thread {
    pub fn spawn(work: Work) -> Option<Self> {
        unsafe extern "system" fn run(work: *mut c_void) -> u32 {
            // SAFETY: the box was given to this thread alone.
            let work = move || unsafe { Box::from_raw(work.cast::<Work>()) }();
            // A panic has been printed, and is no reason to end the program.
            uncounted(|| drop(std::panic::catch_unwind(AssertUnwindSafe(work))));
            0
        }

        let (work, flags) = (
            Box::into_raw(Box::new(work)),
            STACK_SIZE_PARAM_IS_A_RESERVATION,
        );
        // SAFETY: the box goes to the new thread, and is taken back only if there is none.
        unsafe {
            let handle = CreateThread(ptr::null(), STACK_BYTES, run, work.cast(), flags, None);
            let thread = OwnedHandle::try_from(handle).map(Self);
            thread.map_err(|_| drop(Box::from_raw(work))).ok()
        }
    }

    pub fn join(self) {
        WaitForSingleObject(self.0.as_handle(), INFINITE);
    }
}
