//! A block of a layout, which is written as an array of two or four numbers.

use serde::{Deserialize, Serialize, Serializer};

/// `[offset, size, owner, frame]`.
#[derive(Debug, Deserialize)]
#[serde(expecting = "a block, as [offset, size] or [offset, size, owner, frame]")]
pub struct Block(
    u64,
    u64,
    #[serde(default)] Option<usize>,
    #[serde(default)] Option<u64>,
);

impl Block {
    /// Its index into the layout's owners.
    pub fn owner(&self) -> Option<usize> {
        self.2
    }
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self(offset, size, None, _) => (offset, size).serialize(serializer),
            Self(offset, size, owner, frame) => (offset, size, owner, frame).serialize(serializer),
        }
    }
}
