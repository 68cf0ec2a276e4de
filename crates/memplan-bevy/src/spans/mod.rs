//! Tags for what only a span tells of: observers, one-shot systems, run conditions, and the parts of
//! a parallel query that run on other threads.
//!
//! The global subscriber is `LogPlugin`'s, and takes no layer once it is set. But a span stays with
//! the subscriber that was its thread's default when it was made. So ours is the default only where
//! Bevy makes such spans, and passes everything on.

mod relay;

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use memplan::RuntimeTag;
use memplan_tracing::{SpanTag, TagLayer};
use tracing::Metadata;
use tracing::dispatcher::{self, DefaultGuard, Dispatch};
use tracing::field::{Field, Visit};
use tracing::span::Attributes;
use tracing_subscriber::Layer;

use self::relay::Relay;
use crate::budgets::{Budgets, is_in_word};
use crate::schedules::OWN_SYSTEMS;

thread_local! {
    static WHILE_BUILDING: RefCell<Option<DefaultGuard>> = const { RefCell::new(None) };
}

/// Makes the subscriber, which is this thread's default until [`end_building`].
pub(crate) fn begin_building(budgets: Arc<Budgets>) -> Dispatch {
    end_building();
    let layer = TagLayer::new(move |span| choose_tag(span, &budgets));
    let spans = Dispatch::new(layer.with_subscriber(Relay::new()));
    WHILE_BUILDING.set(Some(dispatcher::set_default(&spans)));
    spans
}

pub(crate) fn end_building() {
    WHILE_BUILDING.take();
}

fn is_wanted(span: &Metadata<'_>) -> bool {
    span.is_span()
        && matches!(span.name(), "system" | "system_commands" | "par_for_each")
        && span.target().starts_with("bevy_ecs::")
}

fn choose_tag(span: &Attributes<'_>, budgets: &Arc<Budgets>) -> Option<SpanTag> {
    let kind = is_wanted(span.metadata()).then(|| span.metadata().name())?;
    if kind == "par_for_each" {
        // It is made with its query, as the system is initialised.
        return RuntimeTag::current().map(SpanTag::new);
    }
    let (mut name, budgets) = (NameField(None), Arc::clone(budgets));
    span.record(&mut name);
    let name = name.0.filter(|name| !name.starts_with(OWN_SYSTEMS))?;
    Some(SpanTag::on_first_entry(move || {
        let is_wrapped = RuntimeTag::current().is_some_and(|tag| has_path(tag.name(), &name));
        // A `SystemState` has a span for its commands too, and is no system.
        (!is_wrapped).then(|| budgets.tag_span(&name, kind == "system"))?
    }))
}

/// Whether all of `path` is in a system's `name`, as each half of a pipe is.
fn has_path(name: &str, path: &str) -> bool {
    let is_in_path = |it| is_in_word(it) || it == ':';
    name.match_indices(path).any(|(start, _)| {
        !name[..start].ends_with(is_in_path) && !name[start + path.len()..].starts_with(is_in_path)
    })
}

struct NameField(Option<String>);

impl Visit for NameField {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "name" {
            self.0 = Some(value.to_owned());
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
}
