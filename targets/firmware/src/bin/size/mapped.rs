//! The game's memory as a map.

use memplan::{Arena, KIB, Pool, memory_map};

use crate::{SPARKS, Spark};

#[cfg(not(feature = "heap"))]
memory_map! {
    pub(crate) struct Memory: 8 * KIB {
        frame: Arena = KIB,
        sparks: Pool<Spark> = SPARKS,
    }
}

#[cfg(feature = "heap")]
memory_map! {
    pub(crate) struct Memory: 8 * KIB {
        frame: Arena = KIB,
        sparks: Pool<Spark> = SPARKS,
        #[global_allocator]
        heap: memplan::Heap = 4 * KIB,
    }
}

impl Memory {
    pub fn light(&mut self, spark: Spark) {
        self.sparks.insert(spark);
    }

    pub fn keep_sparks(&mut self, mut keep: impl FnMut(&mut Spark) -> bool) {
        self.sparks.retain(|_, spark| keep(spark));
    }

    pub fn sparks_and_scratch(&mut self, len: usize) -> (impl Iterator<Item = &Spark>, &mut [u32]) {
        self.frame.reset();
        (self.sparks.values(), self.frame.alloc_slice(len, 0))
    }
}
