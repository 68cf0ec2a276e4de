//! Times the same jobs on several memories, and checks that their answers agree.

use std::error::Error;
use std::fmt;
use std::time::{Duration, Instant};

use crate::memory::Memory;
use crate::position::Position;
use crate::search::{Answer, best_move, perft};

/// A position, and how deep to walk from it.
#[derive(Clone, Copy, Debug)]
pub enum Job {
    /// For [`perft`].
    Perft(Position, u8),
    /// For [`best_move`].
    Search(Position, u8),
}

/// The search, compiled for one [`Memory`].
pub trait Engine {
    /// Does `job` once.
    fn run(&self, job: &Job) -> Answer;
}

impl<M: Memory> Engine for M {
    fn run(&self, job: &Job) -> Answer {
        match job {
            Job::Perft(root, depth) => perft(self, root, *depth),
            Job::Search(root, depth) => best_move(self, root, *depth),
        }
    }
}

/// The result of a race. It displays as a table, which compares the first engine with each other.
#[derive(Debug)]
pub struct Race {
    /// What every engine answered to each job.
    pub answers: Vec<Answer>,
    /// Each engine's name, and its best time for each job.
    times: Vec<(&'static str, Vec<Duration>)>,
    rounds: usize,
}

impl Race {
    /// Runs whole rounds until `duration` has passed.
    ///
    /// The engines take turns at each job, starting with a different one every round. Only the best
    /// time for a job counts, since other programs can only add to it.
    pub fn run(
        engines: &[(&'static str, &dyn Engine)],
        jobs: &[Job],
        duration: Duration,
    ) -> Result<Self, Disagreement> {
        let untimed = |&(name, _)| (name, vec![Duration::MAX; jobs.len()]);
        let mut race = Self {
            answers: Vec::new(),
            times: engines.iter().map(untimed).collect(),
            rounds: 0,
        };
        let start = Instant::now();
        while race.rounds == 0 || start.elapsed() < duration {
            for (number, job) in jobs.iter().enumerate() {
                for lane in (0..engines.len()).map(|turn| (turn + race.rounds) % engines.len()) {
                    let (name, engine) = engines[lane];
                    let started = Instant::now();
                    let answer = engine.run(job);
                    let best = &mut race.times[lane].1[number];
                    *best = started.elapsed().min(*best);
                    match race.answers.get(number) {
                        None => race.answers.push(answer),
                        Some(&first) if first == answer => {}
                        Some(&first) => {
                            return Err(Disagreement {
                                name,
                                answer,
                                first,
                            });
                        }
                    }
                }
            }
            race.rounds += 1;
        }
        Ok(race)
    }
}

impl fmt::Display for Race {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes: u64 = self.answers.iter().map(|answer| answer.nodes).sum();
        let seconds = |times: &[Duration]| times.iter().sum::<Duration>().as_secs_f64();
        let Some((first, first_times)) = self.times.first() else {
            return Ok(());
        };
        let rounds = self.rounds;
        writeln!(
            f,
            "{nodes} nodes, the same answers on all, best of {rounds}"
        )?;
        writeln!(f, "{:24}  million nodes/s  {first} against it", "")?;
        for (name, times) in &self.times {
            let speed = nodes as f64 / seconds(times) / 1e6;
            let ratio = seconds(times) / seconds(first_times);
            writeln!(f, "{name:24}  {speed:15.1}  {ratio:17.2}x")?;
        }
        Ok(())
    }
}

/// An engine's answer to a job differed from the first that was given.
#[derive(Debug)]
pub struct Disagreement {
    name: &'static str,
    answer: Answer,
    first: Answer,
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            name,
            answer,
            first,
        } = self;
        write!(
            f,
            "`{name}` gave {answer:?}, and the first answer was {first:?}"
        )
    }
}

impl Error for Disagreement {}
