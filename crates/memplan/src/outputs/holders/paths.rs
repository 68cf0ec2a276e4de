//! The backtraces of a capture, in an order in which each shares the most with the one before.

use core::fmt::{self, Write};
use std::vec;
use std::vec::Vec;

use memplan_engine::owners::{NodeId, PlaceId, ROOT, Store};

use super::numbers::Numbers;

pub(super) struct Paths<'a> {
    store: Store<'a>,
    /// For each node on a path, its place in a walk that takes parents first, from 1. Otherwise 0.
    order: Vec<u32>,
    /// The paths' innermost nodes, in that order.
    ends: Vec<NodeId>,
    /// For each node that is one of those, its index there.
    indices: Vec<u32>,
}

impl<'a> Paths<'a> {
    /// Every one of `ends` must be below `node_count`.
    pub(super) fn new(store: Store<'a>, node_count: usize, ends: Vec<NodeId>) -> Self {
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
        let mut ranked: Vec<_> = ends
            .into_iter()
            .map(|end| (order[end as usize], end))
            .collect();
        ranked.sort_unstable();
        ranked.dedup();
        let (ends, mut indices): (Vec<_>, _) =
            (ranked.into_iter().map(|(_, end)| end).collect(), next);
        (0..)
            .zip(&ends)
            .for_each(|(index, &end)| indices[end as usize] = index);
        Self {
            store,
            order,
            ends,
            indices,
        }
    }

    /// The index of the path that ends in `end`.
    pub(super) fn index_of(&self, end: NodeId) -> u32 {
        self.indices[end as usize]
    }

    /// The place of each node that is on a path.
    pub(super) fn places(&self) -> impl Iterator<Item = PlaceId> {
        let used = (0..).zip(&self.order).filter(|&(_, &order)| order > 0);
        used.filter_map(|(node, _)| Some(self.store.split(node)?.1))
    }

    pub(super) fn count(&self) -> u32 {
        self.ends.len() as u32
    }

    /// Writes one list, with the paths of each in turn.
    pub(super) fn write(
        all: &[Self],
        out: &mut dyn Write,
        index_of: impl Fn(PlaceId) -> usize,
    ) -> fmt::Result {
        let (mut out, mut is_first) = (Numbers::new(out), true);
        out.punctuate('[');
        for paths in all {
            paths.write_own(&mut out, &mut is_first, &index_of)?;
        }
        out.punctuate(']');
        out.flush()
    }

    fn write_own(
        &self,
        out: &mut Numbers<'_>,
        is_first: &mut bool,
        index_of: impl Fn(PlaceId) -> usize,
    ) -> fmt::Result {
        let (mut last, mut fresh) = (vec![ROOT], Vec::new());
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
            if !core::mem::take(is_first) {
                out.punctuate(',');
            }
            out.array([kept].into_iter().chain(places).map(|it| it as u64))?;
        }
        Ok(())
    }
}
