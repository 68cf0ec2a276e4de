//! The backtraces of a capture, in an order in which each shares the most with the one before.

use core::fmt::{self, Write};
use std::vec;
use std::vec::Vec;

use memplan_engine::owners::{NodeId, PlaceId, ROOT, Store};

use crate::base::report::json::{array, numbers};

pub(super) struct Paths<'a> {
    store: Store<'a>,
    /// For each node on a path, its place in a walk that takes parents first, from 1. Otherwise 0.
    order: Vec<u32>,
    /// The paths' innermost nodes, in that order.
    ends: Vec<NodeId>,
}

impl<'a> Paths<'a> {
    /// Every one of `ends` must be below `node_count`.
    pub(super) fn new(store: Store<'a>, node_count: usize, mut ends: Vec<NodeId>) -> Self {
        let parent = |node: usize| {
            store
                .split(node as NodeId)
                .map_or(0, |(parent, _)| parent as usize)
        };
        // A parent comes before its children, so two passes do the work of a walk.
        let mut sizes = vec![0_u32; node_count];
        ends.iter().for_each(|&end| sizes[end as usize] = 1);
        for node in (1..node_count).rev() {
            if sizes[node] > 0 {
                let parent = parent(node);
                sizes[parent] = sizes[parent].max(1).saturating_add(sizes[node]);
            }
        }
        let (mut order, mut next) = (vec![0_u32; node_count], sizes);
        (order[0], next[0]) = (1, 2);
        for node in 1..node_count {
            if let size @ 1.. = next[node] {
                let parent = parent(node);
                order[node] = next[parent];
                next[parent] = next[parent].saturating_add(size);
                next[node] = order[node].saturating_add(1);
            }
        }
        ends.sort_unstable_by_key(|&end| (order[end as usize], end));
        ends.dedup();
        Self { store, order, ends }
    }

    /// The index of the path that ends in `end`.
    pub(super) fn index_of(&self, end: NodeId) -> u32 {
        let rank = |end: NodeId| (self.order[end as usize], end);
        self.ends.partition_point(|&other| rank(other) < rank(end)) as u32
    }

    /// The place of each node that is on a path.
    pub(super) fn places(&self) -> impl Iterator<Item = PlaceId> {
        let used = (0..).zip(&self.order).filter(|&(_, &order)| order > 0);
        used.filter_map(|(node, _)| Some(self.store.split(node)?.1))
    }

    pub(super) fn write(
        &self,
        out: &mut dyn Write,
        index_of: impl Fn(PlaceId) -> usize,
    ) -> fmt::Result {
        let (mut last, mut fresh) = (vec![ROOT], Vec::new());
        array(out, |items| {
            for &end in &self.ends {
                let (last_end, mut node) = (last[last.len() - 1], end);
                while self.order[node as usize] > self.order[last_end as usize]
                    && let Some((parent, place)) = self.store.split(node)
                {
                    fresh.push((node, place));
                    node = parent;
                }
                let kept = last.iter().rposition(|&it| it == node).unwrap_or(0);
                last.truncate(kept + 1);
                last.extend(fresh.iter().rev().map(|&(node, _)| node));
                let places = fresh.drain(..).rev().map(|(_, place)| index_of(place));
                numbers(items.item()?, [kept].into_iter().chain(places))?;
            }
            Ok(())
        })
    }
}
