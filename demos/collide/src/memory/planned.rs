//! memplan: a pool, and arenas that are split among the workers, all in one map.

use memplan::{Arena, Handle, KIB, Map, MapError, Plan, Pool, Spec};

use super::{Arenas, Bodies, Item, Memory, Scratch};
use crate::body::Body;
use crate::contact::Contact;
use crate::grid::{Grid, Place};
use crate::scene::Scene;
use crate::workers::shares;

/// The budgets for a [random scene](Scene::random) of `bodies`, on up to `threads` threads.
pub fn plan(bodies: usize, threads: usize) -> Plan {
    const PLACE: usize = size_of::<Place<Handle<Body>>>();
    const CONTACT: usize = size_of::<Contact<Handle<Body>>>();
    const START: usize = size_of::<u32>();
    let width = Grid::covering(Scene::side_for(bodies)).rows + 2;

    // Each place is there as it was moved, and again sorted. Each worker counts every row.
    let rows = bodies * 2 * PLACE + threads * (width * START + KIB);
    // A cell averages one body and under half a contact. A strip takes up to two rows more than its
    // share, and small ones stray furthest from the average.
    let cells = width * (width + 2 * threads) * (START + PLACE + CONTACT * 3 / 4) + threads * KIB;

    let pool = bodies * (size_of::<Body>() + 8) + KIB;
    Plan::new("collide", (pool + rows + cells).next_multiple_of(64 * KIB))
        .with(Spec::of::<Pool<Body>>("bodies", bodies))
        .with(Spec::of::<Arena>("rows", rows))
        .with(Spec::of::<Arena>("cells", cells))
}

impl<'m> Memory<Pool<'m, Body>, Arena<'m>> {
    /// The regions of a map that was made from a [`plan`].
    pub fn from_map(map: &'m Map<'_>) -> Result<Self, MapError> {
        Ok(Self {
            bodies: map.take("bodies")?,
            rows: map.take("rows")?,
            cells: map.take("cells")?,
        })
    }
}

impl Bodies for Pool<'_, Body> {
    type Id = Handle<Body>;

    fn add(&mut self, body: Body) {
        self.insert(body);
    }

    fn body(&self, id: Self::Id) -> &Body {
        &self[id]
    }

    fn all(&self) -> impl Iterator<Item = (Self::Id, &Body)> {
        self.iter()
    }

    fn shares_mut(
        &mut self,
        parts: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = (Self::Id, &mut Body)> + Send> {
        let shares = shares(self.len(), parts);
        shares.scan(Some(self.iter_mut()), |left, share| {
            let (first, rest) = left.take()?.split_at(share.len());
            *left = Some(rest);
            Some(first)
        })
    }
}

impl Arenas for Arena<'_> {
    type Part<'a>
        = Arena<'a>
    where
        Self: 'a;

    fn for_workers(&mut self, count: usize) -> impl Iterator<Item = Arena<'_>> {
        self.split(count)
    }
}

impl Scratch for Arena<'_> {
    type Slice<'a, T: Item>
        = &'a mut [T]
    where
        Self: 'a;

    fn filled<T: Item>(&self, len: usize, item: T) -> &mut [T] {
        self.alloc_slice(len, item)
    }

    fn collect<T: Item>(&self, items: impl Iterator<Item = T>) -> &mut [T] {
        self.alloc_iter(items)
    }
}
