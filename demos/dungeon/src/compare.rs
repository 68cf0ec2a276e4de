//! Plays one game with its frame memory in an `Arena` and in bumpalo, and prints the ratio.
//!
//! That memory holds the searches, the monsters' order, the draft of each room, the draw list, the
//! labels and the screen. The other regions are memplan's on both sides, and no art is loaded.

use std::fmt::{self, Write as _};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

use bumpalo::{Bump, collections};
use dungeon::{Game, Moment, Regions, Scratch, Screen, autopilot, draw};
use memplan::report::Commas;
use memplan::{Arena, with_system_allocator};

use crate::memory::Memory;
use crate::{Options, Outcome};

/// The two take turns, and each one's best time counts. A checked build is not worth timing.
const ROUNDS: usize = if memplan::CHECKED { 1 } else { 25 };

trait Contender: Scratch {
    fn used(&self) -> usize;
    fn reset(&mut self);
}

impl Contender for Arena<'_> {
    fn used(&self) -> usize {
        Arena::used(self)
    }

    fn reset(&mut self) {
        Arena::reset(self);
    }
}

struct Bumpalo(Bump);

impl Scratch for Bumpalo {
    fn alloc_slice<T: Copy>(&self, len: usize, value: T) -> &mut [T] {
        self.0.alloc_slice_fill_copy(len, value)
    }

    fn alloc_iter<T: Copy>(&self, items: impl Iterator<Item = T>) -> &mut [T] {
        collections::Vec::from_iter_in(items, &self.0).into_bump_slice_mut()
    }

    fn alloc_fmt(&self, text: fmt::Arguments) -> &str {
        let mut string = collections::String::new_in(&self.0);
        string
            .write_fmt(text)
            .expect("the game's labels can be formatted");
        string.into_bump_str()
    }
}

impl Contender for Bumpalo {
    fn used(&self) -> usize {
        self.0.allocated_bytes() - self.0.chunk_capacity()
    }

    fn reset(&mut self) {
        self.0.reset();
    }
}

/// All that a player would see of a game.
#[derive(Debug, PartialEq)]
struct Story {
    frames: u32,
    hash_of_screens: u64,
    ending: Option<Moment>,
}

struct Course<'a> {
    options: &'a Options,
    regions: Regions<'a>,
}

impl Course<'_> {
    /// Plays a whole game, and gives the time of its frames and its last moment.
    fn play<C: Contender>(
        &mut self,
        frame: &mut C,
        mut watch: impl FnMut(&Screen, &C),
    ) -> (Duration, Option<Moment>) {
        let Options { seed, rooms, .. } = *self.options;
        let mut game = Game::new(seed, rooms, self.regions.reborrow(), frame);
        let (started, mut last) = (Instant::now(), None);
        while !game.is_over() {
            game.update(autopilot::choose(&game, frame), frame);
            watch(&draw(&game, frame), frame);
            last = game.take_moments().last();
            frame.reset();
        }
        (started.elapsed(), last)
    }

    /// The story, and the most bytes that a frame used. Watching takes time, so this is not timed.
    fn observe(&mut self, frame: &mut impl Contender) -> (Story, usize) {
        let (mut frames, mut hasher, mut peak) = (0, DefaultHasher::new(), 0);
        let (_, ending) = self.play(frame, |screen, frame| {
            frames += 1;
            screen.hash(&mut hasher);
            peak = frame.used().max(peak);
        });
        let story = Story {
            frames,
            hash_of_screens: hasher.finish(),
            ending,
        };
        (story, peak)
    }

    fn time(&mut self, frame: &mut impl Contender) -> Duration {
        self.play(frame, |screen, _| _ = black_box(screen)).0
    }
}

pub fn run(options: &Options, memory: &mut Memory, out: &mut impl Write) -> Outcome {
    let regions = Regions {
        room: &mut memory.room,
        ui: &mut memory.ui,
        actors: &mut memory.actors,
        sprites: &mut memory.sprites,
        music: &mut memory.music,
    };
    let mut course = Course { options, regions };
    let arena = &mut memory.frame;
    // bumpalo at its best: one chunk, as large as the arena, which it keeps.
    let budget = arena.budget();
    let bump = &mut Bumpalo(with_system_allocator(|| Bump::with_capacity(budget)));

    let ((story, our_peak), (theirs, their_peak)) = (course.observe(arena), course.observe(bump));
    if story != theirs {
        return Err(format!("the games differ: {story:?} and {theirs:?}").into());
    }
    let (mut our_time, mut their_time) = (Duration::MAX, Duration::MAX);
    for _ in 0..ROUNDS {
        our_time = course.time(arena).min(our_time);
        their_time = course.time(bump).min(their_time);
    }

    if let Some(ending) = &story.ending {
        writeln!(out, "{ending}")?;
    }
    writeln!(
        out,
        "Both drew the same {} frames. They differ only in the frame's memory, which holds the\n\
         searches, the lists, the labels and the screen. The best of {ROUNDS} counts.\n\n\
         {:7}  frames/s  peak bytes",
        story.frames, ""
    )?;
    for (name, time, peak) in [
        ("memplan", our_time, our_peak),
        ("bumpalo", their_time, their_peak),
    ] {
        let speed = f64::from(story.frames) / time.as_secs_f64();
        let [speed, peak] = [speed as u64, peak as u64].map(|figure| Commas(figure).to_string());
        writeln!(out, "{name:7}  {speed:>8}  {peak:>10}")?;
    }
    let speed = their_time.div_duration_f64(our_time);
    let peak = our_peak as f64 / their_peak as f64;
    Ok(writeln!(out, "{:7}  {speed:7.2}x  {peak:9.2}x", "ratio")?)
}
