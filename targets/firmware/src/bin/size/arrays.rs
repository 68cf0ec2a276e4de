//! The game's memory without memplan.

use crate::{SPARKS, Spark};

pub struct Memory {
    frame: [u32; 256],
    sparks: [Option<Spark>; SPARKS],
}

impl Memory {
    pub fn take() -> Option<Self> {
        Some(Self {
            frame: [0; 256],
            sparks: [None; SPARKS],
        })
    }

    pub fn light(&mut self, spark: Spark) {
        let free = self.sparks.iter_mut().find(|slot| slot.is_none());
        *free.expect("too many sparks") = Some(spark);
    }

    pub fn keep_sparks(&mut self, mut keep: impl FnMut(&mut Spark) -> bool) {
        for slot in &mut self.sparks {
            slot.take_if(|spark| !keep(spark));
        }
    }

    pub fn sparks_and_scratch(&mut self, len: usize) -> (impl Iterator<Item = &Spark>, &mut [u32]) {
        let scratch = &mut self.frame[..len];
        scratch.fill(0);
        (self.sparks.iter().flatten(), scratch)
    }
}
