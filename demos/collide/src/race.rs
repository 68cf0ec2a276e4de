//! Timing several simulations in turn.

use std::time::{Duration, Instant};

use collide::World;
use collide::memory::{Arenas, Bodies};
use memplan::Unmapped;
use rayon::ThreadPool;

/// How many frames a runner has before it is the next one's turn. A busy spell of the machine then
/// falls on all of them alike.
const ROUND: usize = 8;

/// The frames in which arenas may still grow to their size.
pub const WARM_UP: usize = 4;

/// What a race needs of a [`World`], whatever its memory.
trait Simulation: Send {
    fn count_contacts_of_next_frame(&mut self) -> usize;
    fn fingerprint(&self) -> u64;
}

impl<B: Bodies, A: Arenas> Simulation for World<B, A> {
    fn count_contacts_of_next_frame(&mut self) -> usize {
        let mut count = 0;
        self.step(|contacts| count += contacts.len());
        count
    }

    fn fingerprint(&self) -> u64 {
        World::fingerprint(self)
    }
}

/// A simulation, its threads, and how it has done.
pub struct Runner<'a> {
    world: Box<dyn Simulation + 'a>,
    threads: &'a ThreadPool,
    frames: usize,
    /// Its fastest frame after the warm-up.
    pub best: Duration,
    /// The most heap allocations in such a frame, on all threads together.
    pub allocations: u64,
    /// How many contacts its last frame had.
    pub contacts: usize,
}

impl<'a> Runner<'a> {
    pub fn new(world: World<impl Bodies + 'a, impl Arenas + 'a>, threads: &'a ThreadPool) -> Self {
        Self {
            world: Box::new(world),
            threads,
            frames: 0,
            best: Duration::MAX,
            allocations: 0,
            contacts: 0,
        }
    }

    pub fn fingerprint(&self) -> u64 {
        self.world.fingerprint()
    }

    fn run_frame(&mut self) {
        // The count begins here, so that it leaves out whatever came between the frames.
        memplan::end_frame();
        let start = Instant::now();
        self.contacts = self.world.count_contacts_of_next_frame();
        let time = start.elapsed();
        memplan::end_frame();

        self.frames += 1;
        if self.frames > WARM_UP {
            let counts = (Unmapped.rows()).filter_map(|row| row.usage.last_frame_allocations);
            self.allocations = self.allocations.max(counts.sum());
            self.best = self.best.min(time);
        }
    }
}

/// Runs the warm-up and then `frames` frames of each runner, in short rounds of a changing order.
pub fn race(runners: &mut [&mut Runner], frames: usize) {
    let mut rng = fastrand::Rng::with_seed(0);
    let total = WARM_UP + frames;
    for done in (0..total).step_by(ROUND) {
        rng.shuffle(runners);
        for runner in &mut *runners {
            let (threads, round) = (runner.threads, ROUND.min(total - done));
            threads.install(|| (0..round).for_each(|_| runner.run_frame()));
        }
    }
}
