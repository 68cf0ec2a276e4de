//! Charges what a program allocates to the [`tracing`](https://docs.rs/tracing) span that it is in.
//!
//! ```standalone_crate
//! use std::alloc::System;
//!
//! use memplan::{RuntimeTag, Tagged};
//! use memplan_tracing::TagLayer;
//! use tracing_subscriber::prelude::*;
//!
//! #[global_allocator]
//! static ALLOCATOR: Tagged<System> = Tagged::new(System);
//!
//! fn main() {
//!     tracing_subscriber::registry().with(TagLayer::default()).init();
//!     let map = tracing::info_span!(target: "game", "load").in_scope(|| vec![0u8; 4096]);
//!     assert_eq!(RuntimeTag::named("game::load").usage().used, map.len() as u64);
//! }
//! ```
//!
//! An instrumented future enters its span each time that it is polled, so it is charged on whichever
//! thread runs it. A filter that is a layer of its own hides spans from every layer: give it to the
//! logging layer instead, with `with_filter`.

#![forbid(unsafe_code)]

mod entered;
mod span_tag;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::fast::FixedState;
use memplan::{RuntimeTag, with_system_allocator};
use tracing_core::Subscriber;
use tracing_core::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer};

use self::entered::TaggedSpan;
pub use self::span_tag::SpanTag;

type Choose = dyn Fn(&Attributes<'_>) -> Option<SpanTag> + Send + Sync;

/// Makes a span's [`RuntimeTag`] current while the span is entered. Spans may be entered and left
/// in any order and on any thread: the last that a thread entered and has not left pays.
///
/// By default a span's tag is called `target::name`, so all the spans of one callsite share one.
pub struct TagLayer {
    choose: Box<Choose>,
    spans: RwLock<HashMap<Id, Arc<TaggedSpan>, FixedState>>,
}

impl TagLayer {
    /// A layer that asks `choose` for each new span's tag. A span with none leaves the current tag
    /// as it is. A tag lasts as long as the program, so do not name one after each request or entity.
    ///
    /// ```
    /// use memplan::RuntimeTag;
    /// use memplan_tracing::{SpanTag, TagLayer};
    ///
    /// let loading = RuntimeTag::builder("loading").with_budget(64 * memplan::MIB).build();
    /// let layer = TagLayer::new(move |span| {
    ///     span.metadata().name().starts_with("load").then(|| SpanTag::new(loading))
    /// });
    /// ```
    pub fn new(
        choose: impl Fn(&Attributes<'_>) -> Option<SpanTag> + Send + Sync + 'static,
    ) -> Self {
        Self {
            choose: Box::new(choose),
            spans: RwLock::default(),
        }
    }

    fn find(&self, id: &Id) -> Option<Arc<TaggedSpan>> {
        let spans = self.spans.read().unwrap_or_else(PoisonError::into_inner);
        spans.get(id).filter(|span| !span.has_no_tag()).cloned()
    }

    fn set(&self, id: &Id, span: Option<Arc<TaggedSpan>>) {
        let mut spans = self.spans.write().unwrap_or_else(PoisonError::into_inner);
        let old = match span {
            Some(span) => spans.insert(id.clone(), span),
            None => spans.remove(id),
        };
        // It may hold a closure of the user's, whose drop may close a span.
        drop((spans, old));
    }
}

impl Default for TagLayer {
    fn default() -> Self {
        Self::new(|span| {
            let name = format!("{}::{}", span.metadata().target(), span.metadata().name());
            Some(SpanTag::new(RuntimeTag::named(&name)))
        })
    }
}

impl fmt::Debug for TagLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TagLayer").finish_non_exhaustive()
    }
}

// What the layer itself allocates is the system's, so that no tag pays for it.
impl<S: Subscriber> Layer<S> for TagLayer {
    fn on_new_span(&self, span: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        with_system_allocator(|| {
            if let Some(tag) = (self.choose)(span) {
                self.set(id, Some(Arc::new(TaggedSpan::new(tag))));
            }
        });
    }

    fn on_enter(&self, id: &Id, _: Context<'_, S>) {
        if let Some(span) = self.find(id) {
            with_system_allocator(|| entered::enter(span));
        }
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        if let Some(span) = self.find(id) {
            entered::leave(&span);
        }
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        self.set(&id, None);
    }
}
