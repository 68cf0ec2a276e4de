//! Keeps the run-time tags and groups, under names that differ, since captures are compared by name.

use std::boxed::Box;
use std::collections::BTreeMap;
use std::format;
use std::string::String;
use std::sync::{Mutex, PoisonError};

use super::Counter;
use crate::base::system::with_system_allocator;

struct Named {
    counter: &'static Counter,
    /// The last number that was put after its name for another.
    namesakes: usize,
}

type Names = BTreeMap<&'static str, Named>;

static NAMES: Mutex<Names> = Mutex::new(BTreeMap::new());

pub(super) fn find_or_add(
    name: &str,
    make: impl FnOnce(&'static str) -> Counter,
) -> &'static Counter {
    with_names(|names| match names.get(name) {
        Some(found) => found.counter,
        None => insert(names, name.into(), make),
    })
}

pub(super) fn add(name: &str, make: impl FnOnce(&'static str) -> Counter) -> &'static Counter {
    with_names(|names| {
        let mut own = String::from(name);
        while names.contains_key(own.as_str())
            && let Some(first) = names.get_mut(name)
        {
            first.namesakes += 1;
            own = format!("{name} #{}", first.namesakes);
        }
        insert(names, own, make)
    })
}

fn insert(
    names: &mut Names,
    name: String,
    make: impl FnOnce(&'static str) -> Counter,
) -> &'static Counter {
    let name = Box::leak(name.into_boxed_str());
    let (counter, namesakes) = (&*Box::leak(Box::new(make(name))), 1);
    names.insert(name, Named { counter, namesakes });
    counter
}

fn with_names<R>(body: impl FnOnce(&mut Names) -> R) -> R {
    with_system_allocator(|| body(&mut NAMES.lock().unwrap_or_else(PoisonError::into_inner)))
}
