//! Keeps the run-time tags and groups, under names that differ, since captures are compared by name.

use std::boxed::Box;
use std::collections::BTreeMap;
use std::format;
use std::string::String;
use std::sync::{Mutex, PoisonError};

use super::Counter;
use crate::base::system::with_system_allocator;

struct Named {
    /// The tag that the name finds. A group's name has none until it is asked for one.
    tag: Option<&'static Counter>,
    /// The last number that was put after its name for another.
    namesakes: usize,
}

type Names = BTreeMap<&'static str, Named>;

static NAMES: Mutex<Names> = Mutex::new(BTreeMap::new());

pub(super) fn find_or_add(
    name: &str,
    make: impl FnOnce(&'static str) -> Counter,
) -> &'static Counter {
    with_names(|names| {
        names.get(name).and_then(|it| it.tag).unwrap_or_else(|| {
            let tag = insert(names, name, make);
            if let Some(first) = names.get_mut(name) {
                first.tag = Some(tag);
            }
            tag
        })
    })
}

pub(super) fn add(name: &str, make: impl FnOnce(&'static str) -> Counter) -> &'static Counter {
    with_names(|names| insert(names, name, make))
}

fn insert(
    names: &mut Names,
    name: &str,
    make: impl FnOnce(&'static str) -> Counter,
) -> &'static Counter {
    let mut own = String::from(name);
    while names.contains_key(own.as_str())
        && let Some(first) = names.get_mut(name)
    {
        first.namesakes += 1;
        own = format!("{name} #{}", first.namesakes);
    }
    let own = Box::leak(own.into_boxed_str());
    let counter = &*Box::leak(Box::new(make(own)));
    let (tag, namesakes) = ((!counter.is_group).then_some(counter), 1);
    names.insert(own, Named { tag, namesakes });
    counter
}

fn with_names<R>(body: impl FnOnce(&mut Names) -> R) -> R {
    with_system_allocator(|| body(&mut NAMES.lock().unwrap_or_else(PoisonError::into_inner)))
}
