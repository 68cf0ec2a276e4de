//! Without std there is no system to borrow from.

use crate::checks::grant::Grant;

pub(super) enum Loan {}

impl Loan {
    pub(super) fn for_region(_grant: &mut Grant<'_>) -> Option<Self> {
        None
    }

    pub(super) fn len(&self) -> usize {
        match *self {}
    }
}
