//! Several entrants at several kinds of work, measured in time and in instructions.

use std::cell::RefCell;
use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::callgrind;
use crate::harness::{Round, nanos_each, race, time};
use crate::table::Table;

const RACE_BUDGET: Duration = Duration::from_millis(1500);

/// Two times that are closer than this are equal, as far as a shared machine can tell.
pub const TIE: f64 = 1.15;

/// A kind of work, which is a column of the table.
pub trait Work: Copy + PartialEq {
    fn name(self) -> &'static str;

    /// How many operations one round has.
    fn operations(self) -> usize;
}

/// A row of the table.
pub struct Entrant<'a, W> {
    name: &'static str,
    play: RefCell<Box<dyn FnMut(W) + 'a>>,
}

impl<'a, W> Entrant<'a, W> {
    /// `play` does one round of the work that it is given.
    pub fn new(name: &'static str, play: impl FnMut(W) + 'a) -> Self {
        let play = RefCell::new(Box::new(play) as Box<dyn FnMut(W)>);
        Self { name, play }
    }

    fn play(&self, work: W) {
        self.play.borrow_mut()(work);
    }
}

/// What one operation costs, with its share of the loop around it.
#[derive(Clone, Copy)]
pub struct Cost {
    pub nanos: f64,
    /// `None` without valgrind.
    pub instructions: Option<f64>,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}", self.nanos)?;
        match self.instructions {
            Some(instructions) => write!(f, " [{instructions:5.1}]"),
            None => Ok(()),
        }
    }
}

pub struct Contest<'a, W: 'static> {
    pub title: &'static str,
    pub works: &'static [W],
    pub entrants: Vec<Entrant<'a, W>>,
}

impl<W: Work> Contest<'_, W> {
    /// Plays one round of each cell of the table, for callgrind to count.
    pub fn count(&self) {
        for &work in self.works {
            for entrant in &self.entrants {
                entrant.play(work);
                callgrind::count(&mut || entrant.play(work));
            }
        }
    }

    /// Times every cell and prints the table, with the next of the `counts` that [`count`] caused.
    ///
    /// [`count`]: Self::count
    pub fn run(&self, counts: &mut Counts) -> Result<Results<W>> {
        let mut cells = Vec::new();
        for &work in self.works {
            for (entrant, fastest) in self.entrants.iter().zip(self.race(work)) {
                let cost = Cost {
                    nanos: nanos_each(fastest, work.operations()),
                    instructions: counts.next_over(work.operations())?,
                };
                cells.push((entrant.name, work, cost));
            }
        }
        let results = Results(cells);
        println!("{}", self.table(&results, counts));
        Ok(results)
    }

    fn race(&self, work: W) -> Vec<Duration> {
        let rounds = self.entrants.iter().map(|entrant| -> Round<'_> {
            Box::new(move || {
                // Its rivals have pushed its memory out of the caches.
                entrant.play(work);
                time(|| entrant.play(work))
            })
        });
        race(RACE_BUDGET, rounds.collect())
    }

    fn table(&self, results: &Results<W>, counts: &Counts) -> Table {
        let title = match counts.0 {
            Some(_) => format!("{}, in nanoseconds [and instructions]", self.title),
            None => format!(
                "{}, in nanoseconds (valgrind is not installed, so instructions are not counted)",
                self.title
            ),
        };
        let works = self.works.iter();
        let header = [""]
            .into_iter()
            .chain(works.clone().map(|work| work.name()));
        let mut table = Table::new(&title, header);
        for Entrant { name, .. } in &self.entrants {
            let costs = works.clone().map(|&work| results.of(name, work));
            table.row(name, costs.map(|cost| cost.to_string()));
        }
        table
    }
}

/// The instructions of a section's rounds, in the order of its contests. `None` without valgrind.
pub struct Counts(Option<std::vec::IntoIter<u64>>);

impl Counts {
    pub fn of(section: &str) -> Result<Self> {
        Ok(Self(callgrind::counts(section)?.map(Vec::into_iter)))
    }

    fn next_over(&mut self, operations: usize) -> Result<Option<f64>> {
        let Some(counts) = &mut self.0 else {
            return Ok(None);
        };
        ensure!(counts.len() > 0, "callgrind counted too few rounds");
        Ok(counts.next().map(|count| count as f64 / operations as f64))
    }
}

pub struct Results<W>(Vec<(&'static str, W, Cost)>);

impl<W: Work> Results<W> {
    /// The costs of the entrants whose names start with `family`.
    pub fn family(&self, family: &str, work: W) -> impl Iterator<Item = Cost> {
        let cells = self.0.iter();
        cells
            .filter(move |cell| cell.0.starts_with(family) && cell.1 == work)
            .map(|cell| cell.2)
    }

    pub fn of(&self, name: &str, work: W) -> Cost {
        let cell = self.0.iter().find(|cell| (cell.0, cell.1) == (name, work));
        cell.expect("the entrant is in the contest").2
    }
}
