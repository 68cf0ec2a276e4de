//! Packs, slots and the loader. Each object is made in an arena, along with all that it needs.

// The header declares its functions in this order.
mod pack;

mod directory;
mod draw;
mod tiles;

mod devices;
mod loader;

mod error;
mod store;

use core::ptr::NonNull;

use memplan::{Arena, Shortage, foreign};
use memplan_assets::pack::PackError;
use memplan_assets::slots::SlotError;

use crate::cause::Wanted;
use crate::origin::Origin;
use crate::plan::{Kind, MEMPLAN_DEFAULT_ALIGN};
use crate::region::{Form, Region};
use crate::status::{self, Outcome, Status, required};

/// An arena, and the call that is making something in it.
#[derive(Clone, Copy)]
struct Home {
    region: &'static Region,
    arena: &'static Arena<'static>,
    origin: Origin,
}

impl Home {
    fn new(region: Option<&'static Region>, origin: Origin) -> Outcome<Self> {
        let region = required(region, "arena")?;
        let Form::Arena(arena) = region.form else {
            return Err(region.is_not(Wanted::Only(Kind::Arena)));
        };
        Ok(Self {
            region,
            arena,
            origin,
        })
    }

    /// Room for `count` values, which lasts until the arena is reset.
    fn room_for<T>(self, count: usize) -> Outcome<NonNull<T>> {
        let size = count.saturating_mul(size_of::<T>());
        let block = crate::blocks::allocate(self.arena, size, align_of::<T>(), self.origin)?;
        self.region.count_block(0, size);
        Ok(block.cast())
    }

    fn keep<T>(self, value: T) -> Outcome<&'static T> {
        let place = self.room_for::<T>(1)?;
        // SAFETY: the block is new and fits. By the crate's contract it is not used after a reset.
        unsafe {
            place.write(value);
            Ok(place.as_ref())
        }
    }

    /// Runs `make`, whose requests and refusals then count as this call's.
    fn lend<T, E: Into<SlotError>>(
        self,
        make: impl FnOnce(&'static Arena<'static>) -> Result<T, E>,
    ) -> Outcome<T> {
        let before = self.arena.used();
        let made = make(self.arena).map_err(Into::into);
        // A store's callback may have freed a block of the arena.
        let taken = self.arena.used().saturating_sub(before);
        self.region.count_block(0, taken);
        made.map_err(|error| match error {
            SlotError::Full {
                requested, free, ..
            }
            | SlotError::Pack(PackError::Full {
                requested, free, ..
            }) => self.refuse(requested, free),
            other => other.into(),
        })
    }

    #[cold]
    fn refuse(self, requested: u64, free: u64) -> Status {
        // If it would fit with any padding, what ran out was the room for the checks' records.
        let shortage = match free.saturating_sub(requested) >= MEMPLAN_DEFAULT_ALIGN as u64 {
            true => Shortage::Allowance,
            false => Shortage::Budget,
        };
        status::full(self.origin, |site| {
            foreign::report_refused(self.arena, (requested as usize, shortage), site)
        })
    }
}
