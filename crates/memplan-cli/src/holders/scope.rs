//! The part of the memory that a question is about: a region, or one tag of it.

use std::collections::BTreeSet;

use crate::capture::holders::{Census, Holders, OwnedRegion, Owner};

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    holders: &'a Holders,
    pub region: &'a OwnedRegion,
    pub tag: Option<&'a str>,
}

impl<'a> Scope<'a> {
    /// Each region that has owners.
    pub fn regions(holders: &'a Holders) -> impl Iterator<Item = Self> {
        holders.regions.iter().map(move |region| Self {
            holders,
            region,
            tag: None,
        })
    }

    /// The whole global allocator, or `malloc`.
    pub fn global(holders: &'a Holders) -> Option<Self> {
        (Self::regions(holders).filter(|it| it.region.global))
            .min_by_key(|it| it.region.kind != "global")
    }

    /// The regions, with the global one first. Those under it, which have the same blocks, are left out.
    pub fn distinct(holders: &'a Holders) -> impl Iterator<Item = Self> {
        let others = Self::regions(holders).filter(|it| !it.region.global);
        Self::global(holders).into_iter().chain(others)
    }

    /// The regions, and then the tags of the global one.
    pub fn all(holders: &'a Holders) -> Vec<Self> {
        let tags = Self::global(holders).into_iter().flat_map(|global| {
            let owners = global.region.owners.iter();
            let mut tags: BTreeSet<_> = owners.filter_map(|it| holders.name(it.tag)).collect();
            tags.extend(global.region.tags().iter().map(|it| it.name.as_str()));
            (tags.into_iter().map(Some)).map(move |tag| Self { tag, ..global })
        });
        Self::regions(holders).chain(tags).collect()
    }

    /// Its name and kind, as in the capture's table.
    pub fn id(&self) -> (&'a str, &'a str) {
        match self.tag {
            Some(tag) => (tag, "tag"),
            None => (&self.region.name, &self.region.kind),
        }
    }

    pub fn owner(&self, index: u32) -> &'a Owner {
        &self.region.owners[index as usize]
    }

    pub fn includes(&self, owner: &Owner) -> bool {
        self.tag.is_none() || self.holders.name(owner.tag) == self.tag
    }

    /// The census at its own peak, which a tag may lack.
    pub fn own_peak(&self) -> Option<&'a Census> {
        let Some(tag) = self.tag else {
            return Some(&self.region.peak);
        };
        let mut tags = self.region.tags().iter();
        tags.find(|it| it.name == tag).map(|it| &it.peak)
    }
}
