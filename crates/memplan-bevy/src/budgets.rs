//! What the game has asked of its systems, and the tags that come of it.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use bevy_ecs::schedule::InternedSystemSet;
use memplan::{RuntimeTag, TagBuilder, TagGroup};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Subject {
    /// To Bevy, a system's function is a set too.
    Set(InternedSystemSet),
    Crate(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub(crate) subject: Subject,
    pub(crate) hard: Option<usize>,
    pub(crate) soft: Option<usize>,
    pub(crate) forbids_allocation: bool,
}

/// The rules of one `App`.
pub(crate) struct Budgets {
    rules: Vec<Applied>,
    /// The tags of the systems that are known only by their spans, by name.
    of_spans: Mutex<HashMap<String, RuntimeTag>>,
}

struct Applied {
    rule: Rule,
    /// `None` if it has no budget, or each system has that to itself.
    group: Option<TagGroup>,
    has_matched: AtomicBool,
}

impl Rule {
    fn limit(&self, tag: TagBuilder) -> TagBuilder {
        let tag = self.hard.into_iter().fold(tag, TagBuilder::with_budget);
        self.soft
            .into_iter()
            .fold(tag, TagBuilder::with_soft_budget)
    }

    fn group(&self) -> Option<TagGroup> {
        let is_system = matches!(self.subject, Subject::Set(set) if set.system_type().is_some());
        self.hard.or(self.soft).filter(|_| !is_system)?;
        let group = RuntimeTag::builder(&self.subject.to_string());
        Some(self.limit(group).build_group())
    }
}

impl Budgets {
    pub(crate) fn new(rules: &[Rule]) -> Self {
        let rules = rules.iter().map(|rule| Applied {
            rule: rule.clone(),
            group: rule.group(),
            has_matched: AtomicBool::new(false),
        });
        Self {
            rules: rules.collect(),
            of_spans: Mutex::default(),
        }
    }

    /// The sets that the rules name.
    pub(crate) fn sets(&self) -> impl Iterator<Item = InternedSystemSet> {
        self.rules.iter().filter_map(|it| match it.rule.subject {
            Subject::Set(set) => Some(set),
            Subject::Crate(_) => None,
        })
    }

    /// A new tag for a system, and whether the system must not allocate.
    pub(crate) fn tag_system(
        &self,
        name: &str,
        is_in: impl Fn(InternedSystemSet) -> bool,
    ) -> (RuntimeTag, bool) {
        let matching = self.rules.iter().filter(|it| match &it.rule.subject {
            Subject::Set(set) => is_in(*set),
            Subject::Crate(own) => crate_of(name) == Some(own),
        });
        let (mut tag, mut forbids_allocation) = (RuntimeTag::builder(name), false);
        for applied in matching {
            applied.has_matched.store(true, Relaxed);
            forbids_allocation |= applied.rule.forbids_allocation;
            tag = match applied.group {
                Some(group) => tag.within(group),
                None => applied.rule.limit(tag),
            };
        }
        (tag.build(), forbids_allocation)
    }

    /// The tag of the spans called `name`, which is made only if `may_add`. A game may give every
    /// entity an observer, so those of one function share it.
    pub(crate) fn tag_span(&self, name: &str, may_add: bool) -> Option<RuntimeTag> {
        let mut tags = self.of_spans.lock().unwrap_or_else(PoisonError::into_inner);
        if may_add && !tags.contains_key(name) {
            tags.insert(name.to_owned(), self.tag_system(name, |_| false).0);
        }
        tags.get(name).copied()
    }

    /// The subjects of the rules that no system has come under.
    pub(crate) fn unmatched(&self) -> impl Iterator<Item = &Subject> {
        let rules = self.rules.iter().filter(|it| !it.has_matched.load(Relaxed));
        rules.map(|it| &it.rule.subject)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set(set) => write!(f, "set {set:?}"),
            Self::Crate(name) => write!(f, "crate {name}"),
        }
    }
}

/// The word before the first `::`, which the table also takes for the crate.
fn crate_of(name: &str) -> Option<&str> {
    let (before, _) = name.split_once("::")?;
    before.rsplit(|it| !is_in_word(it)).next()
}

pub(crate) fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
