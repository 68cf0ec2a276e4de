//! A failed request on its way up, before it is counted or described.

use super::{Corruption, Shortage};

/// Why a region handed out no block.
pub enum Trouble {
    Short(Shortage),
    Corrupt(Corruption),
}

impl Trouble {
    pub(crate) const FULL: Self = Self::Short(Shortage::Budget);
}

impl From<Corruption> for Trouble {
    fn from(corruption: Corruption) -> Self {
        Self::Corrupt(corruption)
    }
}

/// A request that was not met. It is neither counted nor reported yet, so a caller may try again.
#[derive(Clone, Copy)]
pub struct Unmet {
    pub(crate) size: usize,
    pub(crate) shortage: Shortage,
}

impl Unmet {
    /// A failure that a test asked for must not be worked round.
    pub(crate) fn is_planned(self) -> bool {
        self.shortage == Shortage::Planned
    }

    /// More bytes than a `Layout` can describe.
    pub(crate) fn oversized(size: usize) -> Self {
        Self {
            size,
            shortage: Shortage::Budget,
        }
    }
}
