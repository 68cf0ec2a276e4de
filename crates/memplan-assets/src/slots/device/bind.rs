//! Choosing the physical slots for a game's virtual ones.

use core::ops::Range;

use super::{Device, emptied, unless_absent};
use crate::slots::geometry::at_most;
use crate::slots::index::SlotState;
use crate::slots::{Label, SlotError, Store, StoreError};

/// A slot erased this many times more than the freshest is evicted last, however old its game.
const WEAR_GAP: u32 = 64;

/// The price of taking a slot. The first field that differs decides.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    evictions: u32,
    worn: u32,
    launch: u32,
    erasures: u64,
}

impl Cost {
    fn and(self, other: Self) -> Self {
        Self {
            evictions: self.evictions + other.evictions,
            worn: self.worn + other.worn,
            launch: self.launch.max(other.launch),
            erasures: self.erasures + other.erasures,
        }
    }
}

impl<T: Store, I: Store> Device<'_, T, I> {
    /// Launches `game` with the virtual slots `0..slots`. Those it had before keep their groups.
    /// The others take free slots, and then evict. An absent device is bound when it returns.
    pub fn bind(&mut self, game: &str, slots: usize) -> Result<(), SlotError> {
        at_most(
            "bytes of a game's name",
            game.len() as u64,
            Label::MAX as u64,
        )?;
        at_most(
            "slots for one game",
            slots as u64,
            self.geometry().slots_per_game.into(),
        )?;
        (self.game, self.append) = (Some((Label::new(game), slots)), None);
        unless_absent(match self.connected {
            true => self.guarded(|device| Ok(device.claim_slots()?)),
            false => self.reconnect(),
        })
    }

    pub(in crate::slots) fn game(&self) -> Option<(Label, usize)> {
        self.game
    }

    /// The physical slot behind one of the running game's.
    pub(super) fn physical(&self, slot: usize) -> Result<usize, SlotError> {
        match self.game {
            Some((game, bound)) if slot < bound => {
                self.owned(game, slot).ok_or(StoreError::Absent.into())
            }
            game => Err(SlotError::Unbound {
                slot,
                bound: game.map_or(0, |(_, bound)| bound),
            }),
        }
    }

    pub(super) fn claim_slots(&mut self) -> Result<(), StoreError> {
        let Some((game, count)) = self.game else {
            return Ok(());
        };
        let bank = self.choose_bank(game, count);
        let launch = self.launch_number(game);
        for number in 0..count {
            let (slot, state) = match self.owned(game, number) {
                Some(slot) => (slot, self.index.table.slots[slot]),
                None => {
                    let cheapest = self.candidates(bank.clone(), game, count).next();
                    let (_, slot) =
                        cheapest.ok_or(StoreError::Other("the index binds a slot twice"))?;
                    (slot, emptied(self.index.table.slots[slot]))
                }
            };
            self.update(
                slot,
                SlotState {
                    owner: Some((game, number as u8)),
                    launch,
                    ..state
                },
            )?;
        }
        Ok(())
    }

    fn owned(&self, game: Label, number: usize) -> Option<usize> {
        self.index
            .table
            .slots
            .iter()
            .position(|state| state.owner == Some((game, number as u8)))
    }

    /// The latest game keeps its number, so that launching it again writes nothing.
    fn launch_number(&self, game: Label) -> u32 {
        let launches = self
            .index
            .table
            .slots
            .iter()
            .map(|state| state.launch.saturating_add((!state.is_of(game)).into()));
        launches.max().unwrap_or(1)
    }

    /// The bank where the game has a slot already, or else where its slots cost least.
    fn choose_bank(&self, game: Label, count: usize) -> Range<usize> {
        let (slots, size) = (&*self.index.table.slots, self.geometry().slots_per_bank());
        let banks = (0..slots.len())
            .step_by(size)
            .map(|first| first..first + size);
        let best = banks.min_by_key(|bank| {
            let foreign = !slots[bank.clone()].iter().any(|state| state.is_of(game));
            let costs = self.candidates(bank.clone(), game, count).take(count);
            (
                foreign,
                costs.fold(Cost::default(), |sum, (cost, _)| sum.and(cost)),
            )
        });
        best.unwrap_or_default()
    }

    /// The slots of `bank` that this launch could take, cheapest first.
    fn candidates(
        &self,
        bank: Range<usize>,
        game: Label,
        count: usize,
    ) -> impl Iterator<Item = (Cost, usize)> {
        let slots = &*self.index.table.slots;
        let freshest = slots.iter().map(|state| state.erasures).min().unwrap_or(0);
        let priced = bank.filter_map(move |slot| {
            let SlotState {
                owner,
                erasures,
                launch,
                ..
            } = slots[slot];
            let cost = Cost {
                evictions: owner.is_some().into(),
                worn: (erasures - freshest >= WEAR_GAP).into(),
                launch,
                erasures: erasures.into(),
            };
            owner
                .is_none_or(|(owner, number)| owner != game || usize::from(number) >= count)
                .then_some((cost, slot))
        });
        core::iter::successors(priced.clone().min(), move |last| {
            priced.clone().filter(|next| next > last).min()
        })
    }
}

impl SlotState {
    fn is_of(&self, game: Label) -> bool {
        self.owner.is_some_and(|(owner, _)| owner == game)
    }
}
