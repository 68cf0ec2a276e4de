//! What a thread is in the middle of. Without std, the whole program is one thread.

use core::{fmt, ptr};

use memplan_engine::threads;

use super::counts::ThreadCounts;
use super::{Tag, entered};
use crate::base::region::Region;
use crate::base::site::Site;
use crate::base::sync::Ordering::{Acquire, Relaxed, Release};
use crate::base::sync::{AtomicBool, AtomicPtr, AtomicUsize, Link};

#[cfg(feature = "std")]
pub(super) type Runtime = super::runtime::Counter;
/// Without std there are no run-time tags.
#[cfg(not(feature = "std"))]
pub(super) type Runtime = core::convert::Infallible;

/// The fields are atomic so that it can be a `static` without std. They are only loaded and stored.
pub(super) struct Context {
    /// The current tag, or `UNTAGGED`. Never empty.
    payer: Link<Tag>,
    /// The current tag if it is a run-time one, which then pays in place of `UNTAGGED`.
    #[cfg(feature = "std")]
    runtime: Link<Runtime>,
    /// This thread's counts with the payer. Empty if it has none, is watched or is under a run-time tag.
    shortcut: Link<ThreadCounts>,
    entered_at: SiteLink,
    depth: AtomicUsize,
    /// The line of the innermost `assert_no_allocation`.
    forbidden_at: SiteLink,
    /// Whether that began in code that is otherwise excused, such as a fault handler.
    pub(super) forbids_excused: AtomicBool,
    /// The size of the first request since it began, or 0.
    pub(super) caught: AtomicUsize,
    /// The number of the innermost measurement that the thread is in, or 0.
    #[cfg(feature = "std")]
    measurement: AtomicUsize,
    /// Whether it is measured or must not allocate, so that no request may take a shortcut.
    is_watched: AtomicBool,
}

/// A place in the nesting of tags.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub(super) entry: Option<(&'static Tag, Site)>,
    #[cfg_attr(not(feature = "std"), allow(dead_code, reason = "it is always `None`"))]
    pub(super) runtime: Option<&'static Runtime>,
    pub(super) depth: usize,
}

impl fmt::Debug for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.entry.map(|(_, site)| site), self.depth).fmt(f)
    }
}

impl Context {
    const fn new() -> Self {
        Self {
            payer: Link::to(&entered::UNTAGGED),
            #[cfg(feature = "std")]
            runtime: Link::empty(),
            shortcut: Link::empty(),
            entered_at: SiteLink::empty(),
            depth: AtomicUsize::new(0),
            forbidden_at: SiteLink::empty(),
            forbids_excused: AtomicBool::new(false),
            caught: AtomicUsize::new(0),
            #[cfg(feature = "std")]
            measurement: AtomicUsize::new(0),
            is_watched: AtomicBool::new(false),
        }
    }

    /// The tag that pays for a new block.
    #[inline]
    pub(super) fn payer(&self) -> &'static Tag {
        // SAFETY: it starts as a tag, and `move_to` only ever sets another.
        unsafe { self.payer.get().unwrap_unchecked() }
    }

    #[inline]
    pub(super) fn runtime_tag(&self) -> Option<&'static Runtime> {
        #[cfg(feature = "std")]
        return self.runtime.get();
        #[cfg(not(feature = "std"))]
        None
    }

    /// The row that pays for a new block.
    pub(super) fn paying_row(&self) -> &'static dyn Region {
        #[cfg(feature = "std")]
        if let Some(tag) = self.runtime_tag() {
            return tag;
        }
        self.payer()
    }

    #[inline]
    pub(super) fn shortcut(&self) -> Option<&'static ThreadCounts> {
        self.shortcut.get()
    }

    #[inline]
    pub(super) fn position(&self) -> Position {
        Position {
            entry: self.entered_at.get().map(|site| (self.payer(), site)),
            runtime: self.runtime_tag(),
            depth: self.depth.load(Relaxed),
        }
    }

    #[inline]
    pub(super) fn move_to(&self, position: Position) {
        let payer = position.entry.map_or(&entered::UNTAGGED, |(tag, _)| tag);
        self.payer.set(Some(payer));
        #[cfg(feature = "std")]
        self.runtime.set(position.runtime);
        self.entered_at.set(position.entry.map(|(_, site)| site));
        self.depth.store(position.depth, Relaxed);
        self.renew_shortcut();
    }

    #[inline]
    pub(super) fn forbidden_at(&self) -> Option<Site> {
        self.forbidden_at.get()
    }

    pub(super) fn set_forbidden_at(&self, site: Option<Site>) {
        self.forbidden_at.set(site);
        self.renew_watch();
    }

    #[cfg(feature = "std")]
    #[inline]
    pub(super) fn measurement(&self) -> usize {
        self.measurement.load(Relaxed)
    }

    /// Returns the number that it had.
    #[cfg(feature = "std")]
    pub(super) fn replace_measurement(&self, number: usize) -> usize {
        let outer = self.measurement();
        self.measurement.store(number, Relaxed);
        self.renew_watch();
        // The optimiser takes it that allocating reads none of the program's memory.
        core::hint::black_box(self);
        outer
    }

    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.is_watched.load(Relaxed)
    }

    fn renew_watch(&self) {
        let is_watched = self.forbidden_at().is_some();
        #[cfg(feature = "std")]
        let is_watched = is_watched || self.measurement() != 0;
        self.is_watched.store(is_watched, Relaxed);
        self.renew_shortcut();
    }

    #[inline]
    pub(super) fn renew_shortcut(&self) {
        let own = self.payer().counts.of_thread(threads::slot());
        self.shortcut
            .set(own.filter(|_| !self.is_watched() && self.runtime_tag().is_none()));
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

/// An atomic `Option<Site>`.
struct SiteLink(AtomicPtr<()>);

impl SiteLink {
    const fn empty() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline]
    fn get(&self) -> Option<Site> {
        // SAFETY: it holds null or the word of a site, which was stored with release ordering.
        unsafe { Site::from_word(self.0.load(Acquire)) }
    }

    #[inline]
    fn set(&self, site: Option<Site>) {
        self.0.store(Site::to_word(site), Release);
    }
}
