//! Narrows a crate to some of its public paths.

use std::collections::BTreeSet;

use rustdoc_types::{Crate, Id, ItemEnum};

/// Takes out of the modules what `keep` refuses, and returns the paths that remain.
pub fn retain(api: &mut Crate, keep: impl Fn(&[String]) -> bool) -> BTreeSet<Vec<String>> {
    let mut kept = BTreeSet::new();
    let mut modules = vec![(Vec::new(), api.root)];
    let mut seen = BTreeSet::new();
    while let Some((parent, module)) = modules.pop() {
        if !seen.insert(module) {
            continue;
        }
        let mut exports = exports(api, module);
        // Of two paths to a type, public-api chooses by their order.
        exports.sort();
        let mut items = Vec::new();
        for Export {
            name,
            entry,
            target,
        } in exports
        {
            let path = [&parent[..], &[name]].concat();
            if keep(&path) {
                items.push(entry);
                modules.push((path.clone(), target));
                kept.insert(path);
            }
        }
        if let Some(ItemEnum::Module(module)) = api.index.get_mut(&module).map(|it| &mut it.inner) {
            module.items = items;
        }
    }
    kept
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Export {
    name: String,
    /// The definition or the `use` that stands in the module.
    entry: Id,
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
            let entry = item.id;
            found.push(Export {
                name,
                entry,
                target,
            });
        }
    }
    found
}
