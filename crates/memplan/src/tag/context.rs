//! What a thread is in the middle of. Without std, the whole program is one thread.

use core::panic::Location;
use core::ptr;

use super::{Tag, lane, roll, steps};
use crate::site::Site;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicBool, AtomicPtr, AtomicUsize};

/// The fields are atomic so that it can be a `static` without std. They are only loaded and stored.
pub(super) struct Context {
    tag: Link<Tag>,
    entered_at: Link<Location<'static>>,
    depth: AtomicUsize,
    #[cfg_attr(not(feature = "std"), expect(dead_code))]
    pub(super) lane: AtomicUsize,
    /// The line of the innermost `assert_no_allocation`.
    pub(super) forbidden_at: Link<Location<'static>>,
    /// Whether that began in code that is otherwise excused, such as a fault handler.
    pub(super) forbids_excused: AtomicBool,
    /// The size of the first request since it began, or 0.
    pub(super) caught: AtomicUsize,
}

/// A place in the nesting of tags.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub(super) entry: Option<(&'static Tag, Site)>,
    pub(super) depth: usize,
}

impl Context {
    const fn new() -> Self {
        Self {
            tag: Link::empty(),
            entered_at: Link::empty(),
            depth: AtomicUsize::new(0),
            lane: AtomicUsize::new(lane::UNCLAIMED),
            forbidden_at: Link::empty(),
            forbids_excused: AtomicBool::new(false),
            caught: AtomicUsize::new(0),
        }
    }

    /// The tag that pays for a new block.
    #[inline]
    pub(super) fn payer(&self) -> &'static Tag {
        self.tag.get().unwrap_or(&roll::UNTAGGED)
    }

    #[inline]
    pub(super) fn position(&self) -> Position {
        Position {
            entry: self.tag.get().zip(self.entered_at.get().map(Site)),
            depth: self.depth.load(Relaxed),
        }
    }

    #[inline]
    pub(super) fn move_to(&self, position: Position) {
        self.tag.set(position.entry.map(|(tag, _)| tag));
        self.entered_at.set(position.entry.map(|(_, site)| site.0));
        self.depth.store(position.depth, Relaxed);
    }
}

/// The context has no destructor, so this works before `main` and until the thread is gone.
#[inline(always)]
pub(super) fn with<R>(body: impl FnOnce(&Context) -> R) -> R {
    #[cfg(feature = "std")]
    {
        std::thread_local! {
            static CONTEXT: Context = const { Context::new() };
        }
        CONTEXT.with(body)
    }
    #[cfg(not(feature = "std"))]
    {
        static CONTEXT: Context = Context::new();
        body(&CONTEXT)
    }
}

/// An atomic `Option<&'static T>`.
pub(super) struct Link<T>(AtomicPtr<T>);

impl<T: Sync> Link<T> {
    pub(super) const fn empty() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline]
    pub(super) fn get(&self) -> Option<&'static T> {
        // SAFETY: it holds null or a `&'static T`, which was stored with release ordering.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    #[inline]
    pub(super) fn set(&self, target: Option<&'static T>) {
        let target = target.map_or(ptr::null(), ptr::from_ref);
        self.0.store(target.cast_mut(), Release);
    }

    /// Sets it if it is empty, and returns whether it was.
    pub(super) fn fill(&self, target: &'static T) -> bool {
        steps::fill(&self.0, ptr::from_ref(target).cast_mut())
    }
}
