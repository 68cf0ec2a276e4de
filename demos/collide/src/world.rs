//! The simulation, for any kind of memory.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::body::Body;
use crate::contact::Contact;
use crate::grid::{Grid, Place};
use crate::memory::{Arenas, Bodies, Memory, Scratch};
use crate::scene::Scene;
use crate::workers::{MAX_THREADS, PerWorker, in_parallel, shares};

/// A scene in motion.
pub struct World<B, A> {
    side: f32,
    memory: Memory<B, A>,
}

impl<B: Bodies, A: Arenas> World<B, A> {
    /// Moves the bodies of `scene` into `memory`.
    pub fn new(scene: Scene, mut memory: Memory<B, A>) -> Self {
        for body in scene.bodies {
            memory.bodies.add(body);
        }
        Self {
            side: scene.side,
            memory,
        }
    }

    /// Runs a frame on the current rayon pool, and shows `watch` its contacts, a strip at a time.
    pub fn step(&mut self, mut watch: impl FnMut(&[Contact<B::Id>])) {
        let Memory {
            bodies,
            rows,
            cells,
        } = &mut self.memory;
        let (side, grid) = (self.side, Grid::covering(self.side));
        let workers = rayon::current_num_threads().min(MAX_THREADS);

        // The workers only borrow their arenas, so that what they make outlives their jobs.
        let mut arenas: PerWorker<_> = rows.for_workers(workers).collect();
        let jobs = bodies.shares_mut(workers).zip(&mut arenas);
        let by_row = in_parallel(jobs, |(share, arena)| {
            let places = arena.collect(share.map(|(id, body)| {
                body.advance(side);
                Place {
                    position: body.position,
                    body: id,
                }
            }));
            grid.sort_by_row(arena, &places)
        });

        let mut arenas: PerWorker<_> = cells.for_workers(workers).collect();
        let jobs = shares(grid.rows, workers).zip(&mut arenas);
        let by_strip = in_parallel(jobs, |(strip, arena)| {
            let contacts = grid.contacts(arena, strip, &by_row);
            for contact in contacts.iter() {
                let [first, second] = contact.bodies.map(|id| bodies.body(id));
                first.push(contact.push.map(|part| -part));
                second.push(contact.push);
            }
            contacts
        });
        by_strip.iter().for_each(|contacts| watch(contacts));
    }

    /// The bodies, in the order of the scene.
    pub fn bodies(&self) -> impl Iterator<Item = (B::Id, &Body)> {
        self.memory.bodies.all()
    }

    /// A hash of every bit of every body.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.bodies().for_each(|(_, body)| body.hash(&mut hasher));
        hasher.finish()
    }
}
