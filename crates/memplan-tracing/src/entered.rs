//! The tagged spans that a thread is in. Tags must be left innermost first, and spans need not be.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memplan::{RuntimeTag, TagGuard};

use crate::SpanTag;

pub(crate) struct TaggedSpan {
    tag: SpanTag,
    /// How often it has been left on a thread that did not enter it, as happens when a guard is held
    /// across an `await`. The thread that did enter it finds out at its next span.
    left_elsewhere: AtomicUsize,
}

struct Entry {
    span: Arc<TaggedSpan>,
    tag: RuntimeTag,
    guard: Option<TagGuard>,
}

thread_local! {
    /// Outermost first.
    static ENTRIES: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
}

impl TaggedSpan {
    pub(crate) fn new(tag: SpanTag) -> Self {
        Self {
            tag,
            left_elsewhere: AtomicUsize::new(0),
        }
    }

    pub(crate) fn has_no_tag(&self) -> bool {
        self.tag.is_known_to_be_none()
    }

    fn take_foreign_exit(&self) -> bool {
        let taken = (self.left_elsewhere).fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1));
        taken.is_ok()
    }
}

pub(crate) fn enter(span: Arc<TaggedSpan>) {
    if let Some(tag) = span.tag.get() {
        with_entries(|entries| {
            remove_those_left_elsewhere(entries);
            let guard = Some(tag.enter());
            entries.push(Entry { span, tag, guard });
        });
    }
}

pub(crate) fn leave(span: &Arc<TaggedSpan>) {
    with_entries(|entries| {
        match entries.iter().rposition(|it| Arc::ptr_eq(&it.span, span)) {
            Some(index) => remove(entries, index),
            None => _ = span.left_elsewhere.fetch_add(1, Relaxed),
        }
        remove_those_left_elsewhere(entries);
    });
}

fn remove_those_left_elsewhere(entries: &mut Vec<Entry>) {
    while let Some(index) = entries.iter().position(|it| it.span.take_foreign_exit()) {
        remove(entries, index);
    }
}

/// Leaves the tags from `index` on, and enters again those after it.
fn remove(entries: &mut Vec<Entry>, index: usize) {
    (entries[index..].iter_mut().rev()).for_each(|entry| entry.guard = None);
    entries.remove(index);
    (entries[index..].iter_mut()).for_each(|entry| entry.guard = Some(entry.tag.enter()));
}

/// It does nothing on a thread that is ending, or from inside itself.
fn with_entries(body: impl FnOnce(&mut Vec<Entry>)) {
    _ = ENTRIES.try_with(|entries| entries.try_borrow_mut().map(|mut it| body(&mut it)));
}
