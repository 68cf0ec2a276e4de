//! The directory by numbers, as C uses it. It can change in any release. Not for direct use.

#![allow(missing_docs, reason = "it is hidden")]

use super::{NAME_FIELD, Pack, Table};
use crate::pack::{Name, PackError, Storage};

#[derive(Clone, Copy, Debug)]
pub enum Listing {
    Groups,
    Images,
    Blobs,
    Animations,
}

impl Listing {
    pub const ALL: [Self; 4] = [Self::Groups, Self::Images, Self::Blobs, Self::Animations];
}

/// A checksum of a pack's names in their order. Packs that share one give each number one meaning.
#[derive(Default)]
pub struct Fingerprint(crc32fast::Hasher);

impl Fingerprint {
    pub fn add(&mut self, listing: Listing, name: &str) {
        self.0.update(&[listing as u8, name.len() as u8]);
        self.0.update(name.as_bytes());
    }

    /// Never 0, which stands for any pack.
    pub fn finish(self) -> u32 {
        self.0.finalize().max(1)
    }
}

#[doc(hidden)]
impl<S: Storage> Pack<'_, S> {
    pub fn count_in(&self, listing: Listing) -> u32 {
        self.table(listing).count
    }

    pub fn number_in(&mut self, listing: Listing, name: &str) -> Result<u32, PackError> {
        self.find(self.table(listing), name)
    }

    pub fn name_in(&mut self, listing: Listing, number: u32) -> Result<Name, PackError> {
        self.name(self.table(listing), number)
    }

    /// The number of an image's or a blob's group, or of an animation's image.
    pub fn owner_in(&mut self, listing: Listing, number: u32) -> Result<u32, PackError> {
        let field = self.table(listing).offset(number)? + NAME_FIELD as u64;
        Ok(u16::from_le_bytes(self.cache.array(field)?).into())
    }

    pub fn fingerprint(&mut self) -> Result<u32, PackError> {
        let mut fingerprint = Fingerprint::default();
        for listing in Listing::ALL {
            for number in 0..self.count_in(listing) {
                fingerprint.add(listing, &self.name_in(listing, number)?);
            }
        }
        Ok(fingerprint.finish())
    }

    pub fn storage(&self) -> &S {
        &self.cache.storage
    }

    /// Checks the blocks that `len` bytes from `offset` lie in.
    pub fn verify_span(&mut self, offset: u32, len: u32) -> Result<(), PackError> {
        self.cache.scan(offset.into(), len as usize, |_| ())
    }

    fn table(&self, listing: Listing) -> Table {
        [self.groups, self.images, self.blobs, self.animations][listing as usize]
    }
}
