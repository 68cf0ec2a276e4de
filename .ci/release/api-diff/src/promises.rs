//! Describes an API as lines, each of which a program may rely on.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::Result;
use public_api::Builder;
use rustdoc_types::{
    Attribute, Crate, GenericParamDefKind, Generics, Id, Impl, Item, ItemEnum, StructKind, Type,
    VariantKind,
};
use tempfile::NamedTempFile;

use crate::join::PRIVATE;

/// Rustdoc lists these traits, but stable Rust cannot name them.
const UNSTABLE: [&str; 3] = [
    "core::Freeze",
    "core::UnsafeUnpin",
    "core::StructuralPartialEq",
];

pub fn of(api: &Crate) -> Result<BTreeSet<String>> {
    let file = NamedTempFile::new()?;
    fs::write(&file, serde_json::to_vec(api)?)?;
    let listing = Builder::from_rustdoc_json(file.path())
        .omit_blanket_impls(true)
        .build()?;
    let lines: HashMap<_, _> = listing
        .items()
        .map(|it| (it.id(), it.to_string()))
        .collect();

    let mut promises = BTreeSet::new();
    for listed in listing.items() {
        let item = &api.index[&listed.id()];
        let mut line = listed.to_string();
        let parent = listed.parent_id().map(|id| &api.index[&id]);
        if let Some(parent) = parent
            && let ItemEnum::Impl(block) = &parent.inner
        {
            let header = &lines[&parent.id];
            // A trait already says what its functions are.
            let is_implied = block.trait_.is_some() && matches!(item.inner, ItemEnum::Function(_));
            if is_implied || !is_promised(block, header) {
                continue;
            }
            line = format!("{line}, in {header}");
        }
        if matches!(&item.inner, ItemEnum::Impl(block) if !is_promised(block, &line)) {
            continue;
        }
        let details = details(api, item, &line).into_iter();
        promises.extend(details.map(|detail| format!("{line} ({detail})")));
        // A function may become `const`.
        promises.insert(line.replacen("const fn ", "fn ", 1));
        promises.insert(line);
    }
    Ok(promises)
}

fn is_promised(block: &Impl, header: &str) -> bool {
    let is_for_private_type = header.contains(&format!(" for {PRIVATE}"));
    let names_trait = |name| header.contains(&format!(" {name} for "));
    let is_unnameable = names_trait(PRIVATE) || UNSTABLE.into_iter().any(names_trait);
    !(block.is_negative || is_for_private_type || is_unnameable)
}

/// What a program may rely on that the item's line does not show.
fn details(api: &Crate, item: &Item, line: &str) -> Vec<String> {
    let mut details = Vec::new();
    if let Some(members) = exhaustive_members(item) {
        details.push(format!("has only {:?}", names(api, members, |_| true)));
    }
    match &item.inner {
        ItemEnum::Struct(it) => details.extend(defaults(api, &it.generics)),
        ItemEnum::Enum(it) => details.extend(defaults(api, &it.generics)),
        ItemEnum::TypeAlias(it) => details.extend(defaults(api, &it.generics)),
        ItemEnum::Trait(it) => {
            details.extend(it.is_dyn_compatible.then(|| "can be `dyn`".to_owned()));
            let is_sealed = line.contains(PRIVATE);
            if !is_sealed {
                details.push(format!(
                    "requires only {:?}",
                    names(api, &it.items, is_required)
                ));
            }
        }
        _ => {}
    }
    details
}

/// The variants or fields, if a program may list them all in a pattern.
fn exhaustive_members(item: &Item) -> Option<&[Id]> {
    let (members, some_are_private) = match &item.inner {
        ItemEnum::Enum(it) => (&it.variants, it.has_stripped_variants),
        ItemEnum::Struct(it) => match &it.kind {
            StructKind::Plain {
                fields,
                has_stripped_fields,
            } => (fields, *has_stripped_fields),
            StructKind::Unit => return Some(&[]),
            StructKind::Tuple(_) => return None,
        },
        ItemEnum::Variant(it) => match &it.kind {
            VariantKind::Struct {
                fields,
                has_stripped_fields,
            } => (fields, *has_stripped_fields),
            _ => return None,
        },
        _ => return None,
    };
    (!some_are_private && !item.attrs.contains(&Attribute::NonExhaustive)).then_some(members)
}

fn is_required(member: &Item) -> bool {
    match &member.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        _ => true,
    }
}

fn names<'a>(api: &'a Crate, ids: &[Id], wanted: fn(&Item) -> bool) -> BTreeSet<&'a String> {
    let items = ids.iter().map(|id| &api.index[id]).filter(|it| wanted(it));
    items.filter_map(|it| it.name.as_ref()).collect()
}

fn defaults(api: &Crate, generics: &Generics) -> Vec<String> {
    let defaults = generics.params.iter().filter_map(|parameter| {
        let default = match &parameter.kind {
            GenericParamDefKind::Type { default, .. } => match default.as_ref()? {
                Type::ResolvedPath(path) => api.index.get(&path.id).and_then(|it| it.name.clone()),
                Type::Primitive(name) => Some(name.clone()),
                _ => None,
            },
            GenericParamDefKind::Const { default, .. } => Some(default.clone()?),
            GenericParamDefKind::Lifetime { .. } => return None,
        };
        Some(format!(
            "{} = {}",
            parameter.name,
            default.as_deref().unwrap_or("_")
        ))
    });
    defaults.collect()
}
