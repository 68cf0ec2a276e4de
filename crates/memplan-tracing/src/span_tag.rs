//! Which tag a span has.

use std::fmt;
use std::sync::OnceLock;

use memplan::RuntimeTag;

type Decide = dyn Fn() -> Option<RuntimeTag> + Send + Sync;

/// The tag of a span, or a way to find it.
pub struct SpanTag {
    tag: OnceLock<Option<RuntimeTag>>,
    decide: Option<Box<Decide>>,
}

impl SpanTag {
    /// This tag.
    pub fn new(tag: RuntimeTag) -> Self {
        Self {
            tag: Some(tag).into(),
            decide: None,
        }
    }

    /// Whatever `decide` gives when the span is first entered, for a span that is made long before
    /// its tag is known. With `None` it has no tag.
    pub fn on_first_entry(decide: impl Fn() -> Option<RuntimeTag> + Send + Sync + 'static) -> Self {
        Self {
            tag: OnceLock::new(),
            decide: Some(Box::new(decide)),
        }
    }

    pub(crate) fn get(&self) -> Option<RuntimeTag> {
        *self.tag.get_or_init(|| self.decide.as_ref()?())
    }

    pub(crate) fn is_known_to_be_none(&self) -> bool {
        self.tag.get() == Some(&None)
    }
}

impl fmt::Debug for SpanTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SpanTag").field(&self.tag).finish()
    }
}
