//! The locks that a `fork` cannot leave held by a thread that the child does not have.
//!
//! They are all statics, so that the handlers never meet one that has been moved or freed. A thread
//! may take them only in the order in which they stand here.

use core::ops::Deref;

use crate::sync::steps::{self, FREE};
use crate::sync::{AtomicU8, Mutex};

/// For printing a fault or writing a capture, which may wait for a file or for the user's code. A
/// fork does not wait for it, so the child may find what it guards half changed.
#[cfg(all(hosted, not(preload)))]
static OUTPUT: Mutex = Mutex::new();

/// Holds the lock for printing a fault or writing a capture. In a forked child the lock is free,
/// unless the thread that forked holds it.
#[cfg(all(hosted, not(preload)))]
pub struct Output(Option<crate::sync::MutexGuard<'static>>);

#[cfg(all(hosted, not(preload)))]
std::thread_local! {
    static HOLDS_OUTPUT: core::cell::Cell<bool> = const { core::cell::Cell::new(false) };
}

#[cfg(all(hosted, not(preload)))]
impl Output {
    /// Waits for the lock. `None` if this thread holds it already.
    pub fn lock() -> Option<Self> {
        prepare();
        (!HOLDS_OUTPUT.replace(true)).then(|| Self(Some(OUTPUT.lock())))
    }

    /// Whether this thread holds the lock, or is waiting for it.
    pub fn is_held_here() -> bool {
        HOLDS_OUTPUT.get()
    }
}

#[cfg(all(hosted, not(preload)))]
impl Drop for Output {
    fn drop(&mut self) {
        // The lock first, or a signal handler's fault could wait for it.
        self.0 = None;
        HOLDS_OUTPUT.set(false);
    }
}

/// For the recording. A fork waits for it, so its holder runs none of the user's code.
pub static RECORDING: Mutex = Mutex::new();

/// For the front doors' small tables. A fork waits for it.
pub static TABLES: Mutex = Mutex::new();

/// How many shared heaps can have a lock that a fork waits for, at once.
pub const HEAP_LOCKS: usize = if cfg!(hosted) { 64 } else { 0 };

/// One to a cache line, as different threads may use different heaps.
#[repr(align(64))]
struct Leasable {
    mutex: Mutex,
    lease: AtomicU8,
}

static HEAPS: [Leasable; HEAP_LOCKS] = [const {
    Leasable {
        mutex: Mutex::new(),
        lease: AtomicU8::new(FREE),
    }
}; HEAP_LOCKS];

/// One heap's lock.
#[derive(Default)]
pub struct HeapLock {
    /// It takes no room without an operating system.
    leased: [Option<&'static Leasable>; cfg!(hosted) as usize],
    /// For when there is no other.
    own: Mutex,
}

impl HeapLock {
    /// One that a fork waits for, unless all of those are in use.
    pub fn lease() -> Self {
        prepare();
        Self {
            leased: core::array::from_fn(|_| HEAPS.iter().find(|it| steps::try_lock(&it.lease))),
            own: Mutex::new(),
        }
    }

    pub(crate) fn is_leased(&self) -> bool {
        self.leased().is_some()
    }

    #[inline(always)]
    fn leased(&self) -> Option<&'static Leasable> {
        *self.leased.first()?
    }
}

impl Deref for HeapLock {
    type Target = Mutex;

    #[inline(always)]
    fn deref(&self) -> &Mutex {
        self.leased().map_or(&self.own, |leased| &leased.mutex)
    }
}

impl Drop for HeapLock {
    fn drop(&mut self) {
        if let Some(leased) = self.leased() {
            steps::unlock(&leased.lease, FREE);
        }
    }
}

/// Registers the handlers, the first time. Call it before first taking one of these locks.
pub fn prepare() {
    #[cfg(forks)]
    handlers::register();
}

/// Like `pthread_atfork`, whose handlers `exit` would remove, perhaps in the middle of another thread's
/// fork. The preloaded library is never unloaded.
#[cfg(preload)]
pub fn register_for_good(
    [before, parent, child]: [Option<unsafe extern "C" fn()>; 3],
) -> core::ffi::c_int {
    type Handler = Option<unsafe extern "C" fn()>;
    unsafe extern "C" {
        safe fn __register_atfork(
            before: Handler,
            parent: Handler,
            child: Handler,
            library: usize,
        ) -> core::ffi::c_int;
    }
    __register_atfork(before, parent, child, 0)
}

/// Whether this thread holds the locks for a fork.
#[cfg(hosted)]
pub(crate) fn is_under_way_here() -> bool {
    #[cfg(forks)]
    return handlers::is_forker();
    #[allow(unreachable_code, reason = "some systems have no fork")]
    false
}

#[cfg(forks)]
mod handlers {
    use core::ffi::c_int;

    use super::{HEAPS, RECORDING, TABLES};
    use crate::sync::Ordering::Relaxed;
    use crate::sync::{AtomicBool, AtomicUsize, Mutex, claim_once};
    use crate::{caches, os, threads};

    type Handler = unsafe extern "C" fn();

    unsafe extern "C" {
        #[cfg(not(preload))]
        fn pthread_atfork(before: Handler, parent: Handler, child: Handler) -> c_int;
        safe fn pthread_self() -> usize;
    }

    #[cfg(preload)]
    unsafe fn pthread_atfork(before: Handler, parent: Handler, child: Handler) -> c_int {
        super::register_for_good([Some(before), Some(parent), Some(child)])
    }

    /// The thread that holds the locks, or 0. The child's thread has the same number.
    static FORKER: AtomicUsize = AtomicUsize::new(0);

    pub(super) fn register() {
        static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
        if !IS_REGISTERED.load(Relaxed) && claim_once(&IS_REGISTERED) {
            // SAFETY: the C library calls the first handler, and then one of the other two.
            os::unnoticed(|| unsafe { pthread_atfork(before, in_parent, in_child) });
        }
    }

    pub(super) fn is_forker() -> bool {
        FORKER.load(Relaxed) == pthread_self()
    }

    fn held() -> impl Iterator<Item = &'static Mutex> {
        let heaps = HEAPS.iter().map(|it| &it.mutex);
        [&RECORDING, &TABLES].into_iter().chain(heaps)
    }

    unsafe extern "C" fn before() {
        // SAFETY: one of the other two handlers undoes this.
        unsafe { streams::lock() };
        held().for_each(Mutex::hold_for_fork);
        caches::close_for_fork();
        FORKER.store(pthread_self(), Relaxed);
    }

    unsafe extern "C" fn in_parent() {
        // SAFETY: `before` took them all on this thread.
        unsafe {
            release();
            streams::unlock();
        }
    }

    unsafe extern "C" fn in_child() {
        threads::vacate_others();
        // SAFETY: `before` ran on this thread, which is now the only one.
        unsafe {
            release();
            #[cfg(not(preload))]
            if !super::HOLDS_OUTPUT.get() {
                super::OUTPUT.release_after_fork();
            }
            streams::reset();
        }
    }

    /// # Safety
    ///
    /// This thread must have run `before`.
    unsafe fn release() {
        FORKER.store(0, Relaxed);
        // SAFETY: the caller's promise.
        held().for_each(|mutex| unsafe { mutex.release_after_fork() });
    }

    /// glibc's `fork` goes on to lock its list of streams, whose holder may be waiting to allocate.
    /// Taking that recursive lock first keeps the order that glibc uses for its own malloc.
    #[cfg(target_env = "gnu")]
    mod streams {
        unsafe extern "C" {
            #[link_name = "_IO_list_lock"]
            pub(super) fn lock();
            #[link_name = "_IO_list_unlock"]
            pub(super) fn unlock();
            #[link_name = "_IO_list_resetlock"]
            pub(super) fn reset();
        }
    }

    #[cfg(not(target_env = "gnu"))]
    mod streams {
        pub(super) use self::{lock as reset, lock as unlock};

        pub(super) unsafe fn lock() {}
    }
}
