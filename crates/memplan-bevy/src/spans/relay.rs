//! A subscriber that passes everything on to the game's own, and keeps the spans that the plugin
//! wants even if that one filters them out.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use memplan::with_system_allocator;
use tracing::dispatcher::{self, Dispatch};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::{Interest, NoSubscriber};
use tracing::{Event, Metadata, Subscriber};
use tracing_core::span::Current;

use super::is_wanted;

/// The spans that only the relay knows have the highest numbers, which no registry reaches.
const FIRST_OWN_ID: u64 = u64::MAX - u32::MAX as u64;

#[derive(Default)]
pub(super) struct Relay {
    /// Empty while the game has no subscriber.
    target: OnceLock<Dispatch>,
    /// Whether a subscriber has been made since the relay last looked for one.
    may_have_target: AtomicBool,
    own_count: AtomicU32,
    /// How many handles each of its own spans has.
    handles: Mutex<HashMap<Id, usize>>,
}

impl Relay {
    /// One for this thread's subscriber, or else for the global one once that is set.
    pub(super) fn new() -> Self {
        // While there is only one subscriber, `tracing` asks the thread that first reaches a span
        // whether that is wanted, and keeps the answer for all threads.
        static SECOND: OnceLock<Dispatch> = OnceLock::new();
        SECOND.get_or_init(|| Dispatch::new(Self::default()));
        Self {
            target: default_subscriber().map_or_else(OnceLock::new, OnceLock::from),
            ..Self::default()
        }
    }

    fn target(&self) -> Option<&Dispatch> {
        if self.target.get().is_none() && self.may_have_target.load(Relaxed) {
            // Only a thread with no default of its own can see the global subscriber.
            let look = || {
                thread::Builder::new()
                    .spawn(default_subscriber)
                    .ok()?
                    .join()
                    .ok()?
            };
            if let Some(global) = with_system_allocator(look) {
                _ = self.target.set(global);
            }
            self.may_have_target.store(false, Relaxed);
        }
        self.target.get()
    }

    fn target_of(&self, span: &Id) -> Option<&Dispatch> {
        self.target().filter(|_| !is_own(span))
    }

    fn handles(&self) -> MutexGuard<'_, HashMap<Id, usize>> {
        self.handles.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_own(span: &Id) -> bool {
    span.into_u64() >= FIRST_OWN_ID
}

fn default_subscriber() -> Option<Dispatch> {
    dispatcher::get_default(|it| (!it.is::<NoSubscriber>()).then(|| it.clone()))
}

impl Subscriber for Relay {
    /// `tracing` asks the target too, and where the answers differ, calls `enabled` each time.
    fn register_callsite(&self, site: &'static Metadata<'static>) -> Interest {
        if is_wanted(site) {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    }

    /// `tracing` calls this whenever a subscriber is made.
    fn max_level_hint(&self) -> Option<LevelFilter> {
        self.may_have_target.store(true, Relaxed);
        Some(LevelFilter::INFO)
    }

    fn enabled(&self, site: &Metadata<'_>) -> bool {
        is_wanted(site) || self.target().is_some_and(|it| it.enabled(site))
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let site = span.metadata();
        match self
            .target()
            .filter(|it| !is_wanted(site) || it.enabled(site))
        {
            Some(target) => target.new_span(span),
            None => {
                let number = self.own_count.fetch_add(1, Relaxed);
                let id = Id::from_u64(FIRST_OWN_ID + u64::from(number));
                with_system_allocator(|| self.handles().insert(id.clone(), 1));
                id
            }
        }
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        self.target_of(span).inspect(|it| it.record(span, values));
    }

    fn record_follows_from(&self, span: &Id, follows: &Id) {
        let target = self.target_of(span).filter(|_| !is_own(follows));
        target.inspect(|it| it.record_follows_from(span, follows));
    }

    fn event(&self, event: &Event<'_>) {
        self.target().inspect(|it| it.event(event));
    }

    fn enter(&self, span: &Id) {
        // What the logger keeps for this thread is no concern of the system that happens to run.
        (self.target_of(span)).inspect(|it| with_system_allocator(|| it.enter(span)));
    }

    fn exit(&self, span: &Id) {
        self.target_of(span).inspect(|it| it.exit(span));
    }

    fn clone_span(&self, span: &Id) -> Id {
        if let Some(target) = self.target_of(span) {
            return target.clone_span(span);
        }
        if let Some(handles) = self.handles().get_mut(span) {
            *handles += 1;
        }
        span.clone()
    }

    fn try_close(&self, span: Id) -> bool {
        if let Some(target) = self.target_of(&span) {
            return target.try_close(span);
        }
        let mut all = self.handles();
        let is_last = all.get_mut(&span).is_some_and(|handles| {
            *handles -= 1;
            *handles == 0
        });
        is_last && all.remove(&span).is_some()
    }

    fn current_span(&self) -> Current {
        (self.target()).map_or_else(Current::none, Dispatch::current_span)
    }
}
