//! Narrows a crate to some of its public paths.

use std::collections::{BTreeMap, BTreeSet};

use rustdoc_types::{Crate, Id, ItemEnum, Use};

/// Takes out of the modules what `keep` refuses, and returns the paths that remain.
///
/// Of two paths to a type, public-api prefers a definition to a `use`, and then goes by length and
/// order. So each module is rewritten as a sorted list of `use`s, and only the paths count.
pub fn retain(api: &mut Crate, keep: impl Fn(&[String]) -> bool) -> BTreeSet<Vec<String>> {
    let mut kept = BTreeSet::new();
    let mut rewritten = BTreeMap::<Id, BTreeSet<Export>>::new();
    let mut pending = vec![(Vec::new(), api.root)];
    while let Some((parent, module)) = pending.pop() {
        let remaining = rewritten.entry(module).or_default();
        for export in exports(api, module) {
            let path = [parent.clone(), vec![export.name.clone()]].concat();
            // A prelude with `pub use crate::*` exports itself.
            if export.target != module && keep(&path) {
                pending.push((path.clone(), export.target));
                kept.insert(path);
                remaining.insert(export);
            }
        }
    }
    for (module, exports) in rewritten {
        let items = exports.into_iter().map(|it| add_use(api, it)).collect();
        if let Some(ItemEnum::Module(module)) = api.index.get_mut(&module).map(|it| &mut it.inner) {
            module.items = items;
        }
    }
    kept
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Export {
    name: String,
    target: Id,
}

/// What `module` exports, with its globs expanded. Any other kind of item exports nothing.
fn exports(api: &Crate, module: Id) -> Vec<Export> {
    let Some(ItemEnum::Module(module)) = api.index.get(&module).map(|it| &it.inner) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for item in module.items.iter().filter_map(|id| api.index.get(id)) {
        let (name, target) = match &item.inner {
            ItemEnum::Use(import) => (import.name.clone(), import.id.unwrap_or(item.id)),
            _ => (item.name.clone().unwrap_or_default(), item.id),
        };
        if matches!(&item.inner, ItemEnum::Use(import) if import.is_glob) {
            found.extend(exports(api, target));
        } else {
            found.push(Export { name, target });
        }
    }
    found
}

fn add_use(api: &mut Crate, export: Export) -> Id {
    // The joined crate's ids count up from 1, so these count down.
    let id = Id(u32::MAX - api.index.len() as u32);
    let mut item = api.index[&api.root].clone();
    item.id = id;
    item.inner = ItemEnum::Use(Use {
        source: String::new(),
        name: export.name,
        id: Some(export.target),
        is_glob: false,
    });
    api.index.insert(id, item);
    id
}
