//! Joins the JSON of several crates into that of one, which has each as a module.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustdoc_types::{Crate, FORMAT_VERSION, Id, ItemEnum, ItemKind, Module};
use serde_json::Value;

/// What stands for a type or trait of ours that has no public path, and so may have any name.
pub const PRIVATE: &str = "{private}";

/// Where an item is defined, which every crate that mentions it agrees on.
type Definition = (Vec<String>, ItemKind);

/// Gives out the ids of the joined crate.
#[derive(Default)]
struct Ids {
    by_definition: HashMap<Definition, Id>,
    last: u32,
}

impl Ids {
    fn fresh(&mut self) -> Id {
        self.last += 1;
        Id(self.last)
    }

    /// The new id for each item of `part` that other crates can mention.
    fn shared(&mut self, part: &Crate) -> HashMap<Id, Id> {
        let mut renamed = HashMap::new();
        for (&id, summary) in &part.paths {
            let fresh = self.fresh();
            let definition = (summary.path.clone(), summary.kind);
            renamed.insert(id, *self.by_definition.entry(definition).or_insert(fresh));
        }
        renamed
    }
}

pub fn folder(folder: &Path) -> Result<Crate> {
    let files = fs::read_dir(folder)?.map(|entry| read(&entry?.path()));
    let parts = files.collect::<Result<Vec<_>>>()?;
    let names = parts.iter().map(|part| &part.paths[&part.root].path[0]);
    let ours: Vec<_> = names.collect();

    let mut joined = parts.first().context("the folder is empty")?.clone();
    let mut root = joined.index[&joined.root].clone();
    joined.index.clear();
    joined.paths.clear();

    let mut ids = Ids::default();
    let mut modules = Vec::new();
    for part in &parts {
        let mut renamed = ids.shared(part);
        let mut rename = |id| *renamed.entry(id).or_insert_with(|| ids.fresh());
        modules.push(rename(part.root));
        for item in part.index.values().filter(|item| item.crate_id == 0) {
            let mut inner = serde_json::to_value(&item.inner)?;
            renumber(&mut inner, &mut rename)?;
            let mut item = item.clone();
            (item.id, item.inner) = (rename(item.id), serde_json::from_value(inner)?);
            joined.index.insert(item.id, item);
        }
        for (&id, summary) in &part.paths {
            let mut summary = summary.clone();
            summary.path = fallback_path(&summary.path, &ours);
            joined.paths.insert(rename(id), summary);
        }
    }

    (root.id, root.name) = (ids.fresh(), None);
    root.inner = ItemEnum::Module(Module {
        is_crate: true,
        items: modules,
        is_stripped: false,
    });
    joined.root = root.id;
    joined.index.insert(root.id, root);
    Ok(joined)
}

fn read(file: &Path) -> Result<Crate> {
    let json: Value = serde_json::from_slice(&fs::read(file)?)?;
    let version = &json["format_version"];
    ensure!(
        *version == FORMAT_VERSION,
        "rustdoc wrote format {version}, and this reads {FORMAT_VERSION}: update public-api and rustdoc-types"
    );
    Ok(serde_json::from_value(json)?)
}

/// Every number inside an item is an id: rustdoc writes constants as text.
fn renumber(value: &mut Value, rename: &mut impl FnMut(Id) -> Id) -> Result<()> {
    match value {
        Value::Number(_) => *value = rename(serde_json::from_value(value.take())?).0.into(),
        Value::Array(list) => list.iter_mut().try_for_each(|it| renumber(it, rename))?,
        Value::Object(map) => map.values_mut().try_for_each(|it| renumber(it, rename))?,
        _ => {}
    }
    Ok(())
}

/// How to spell an item that we do not export, without the private modules of its definition.
fn fallback_path(definition: &[String], ours: &[&String]) -> Vec<String> {
    match definition {
        [home, ..] if ours.contains(&home) => vec![PRIVATE.to_owned()],
        [home, .., name] => vec![home.clone(), name.clone()],
        _ => definition.to_vec(),
    }
}
