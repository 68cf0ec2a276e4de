//! The status and the words for each error of a pack or a device.

use memplan_assets::pack::PackError;
use memplan_assets::slots::{SlotError, StoreError};

use crate::status::Status;

impl From<PackError> for Status {
    #[cold]
    fn from(error: PackError) -> Self {
        let status = match error {
            PackError::Storage { .. } => Self::StoreFailed,
            PackError::NotFound(_) => Self::NotFound,
            PackError::OutOfRange(_) => Self::BadArgument,
            _ => Self::BadPack,
        };
        status.because(error)
    }
}

impl From<SlotError> for Status {
    #[cold]
    fn from(error: SlotError) -> Self {
        let status = match error {
            SlotError::Pack(error) => return error.into(),
            SlotError::Store(StoreError::Absent) => Self::Absent,
            SlotError::Store(_) | SlotError::Unverified { .. } => Self::StoreFailed,
            SlotError::NewerIndex { .. } => Self::Unsupported,
            SlotError::Unbound { .. } => Self::BadArgument,
            SlotError::NotInstalled { .. } => Self::NotFound,
            SlotError::Rebound { .. } => Self::Stale,
            _ => Self::BadPlan,
        };
        status.because(error)
    }
}
