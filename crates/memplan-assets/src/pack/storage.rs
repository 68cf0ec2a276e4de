//! The places that a pack can be read from.

use embedded_storage::nor_flash::ReadNorFlash;

use super::PackError;

/// Where a pack lies: a byte slice, a `File`, a [`Flash`], or anything else that reads at an offset.
///
/// ```
/// use memplan_assets::pack::Storage;
///
/// let mut two = [0; 2];
/// Storage::read_at(&mut &b"memory"[..], 3, &mut two)?;
/// assert_eq!(&two, b"or");
/// # Ok::<(), memplan_assets::pack::PackError>(())
/// ```
pub trait Storage {
    /// How many bytes can be read. The pack may end sooner.
    fn size(&mut self) -> Result<u64, PackError>;

    /// Fills all of `out` from `offset` on, or gives [`PackError::Storage`].
    fn read_at(&mut self, offset: u32, out: &mut [u8]) -> Result<(), PackError>;
}

impl Storage for &[u8] {
    fn size(&mut self) -> Result<u64, PackError> {
        Ok(self.len() as u64)
    }

    fn read_at(&mut self, offset: u32, out: &mut [u8]) -> Result<(), PackError> {
        let bytes = (self.get(offset as usize..)).and_then(|rest| rest.get(..out.len()));
        out.copy_from_slice(bytes.ok_or(PackError::Storage { offset })?);
        Ok(())
    }
}

#[cfg(feature = "std")]
impl Storage for std::fs::File {
    fn size(&mut self) -> Result<u64, PackError> {
        use std::io::{Seek, SeekFrom};

        (self.seek(SeekFrom::End(0))).map_err(|_| PackError::Storage { offset: 0 })
    }

    fn read_at(&mut self, offset: u32, out: &mut [u8]) -> Result<(), PackError> {
        use std::io::{Read, Seek, SeekFrom};

        (self.seek(SeekFrom::Start(offset.into())))
            .and_then(|_| self.read_exact(out))
            .map_err(|_| PackError::Storage { offset })
    }
}

/// The largest `READ_SIZE` of a flash.
const MAX_READ_SIZE: usize = 256;

/// A pack in `embedded-storage` NOR flash, read in whole units of the flash's `READ_SIZE`.
///
/// ```
/// use embedded_storage::nor_flash::ReadNorFlash;
/// use memplan_assets::pack::{Flash, Pack, PackError};
///
/// fn count_images(chip: impl ReadNorFlash, arena: &memplan::Arena) -> Result<u32, PackError> {
///     Ok(Pack::open(Flash::new(chip, 0x4_0000), arena, 8)?.image_count())
/// }
/// ```
#[derive(Debug)]
pub struct Flash<F> {
    flash: F,
    start: u32,
}

impl<F: ReadNorFlash> Flash<F> {
    /// The pack that begins `start` bytes into `flash`, whose `READ_SIZE` is at most 256.
    pub fn new(flash: F, start: u32) -> Self {
        const { assert!(F::READ_SIZE >= 1 && F::READ_SIZE <= MAX_READ_SIZE) };
        Self { flash, start }
    }

    /// Reads a leading part of `out`, and gives its length.
    fn read_some(&mut self, address: u32, out: &mut [u8]) -> Result<usize, F::Error> {
        let skipped = address as usize % F::READ_SIZE;
        let whole = out.len() - out.len() % F::READ_SIZE;
        if skipped == 0 && whole > 0 {
            return self.flash.read(address, &mut out[..whole]).map(|()| whole);
        }
        let unit = &mut [0; MAX_READ_SIZE][..F::READ_SIZE];
        self.flash.read(address - skipped as u32, unit)?;
        let len = out.len().min(F::READ_SIZE - skipped);
        out[..len].copy_from_slice(&unit[skipped..][..len]);
        Ok(len)
    }
}

impl<F: ReadNorFlash> Storage for Flash<F> {
    fn size(&mut self) -> Result<u64, PackError> {
        Ok((self.flash.capacity() as u64).saturating_sub(self.start.into()))
    }

    fn read_at(&mut self, offset: u32, out: &mut [u8]) -> Result<(), PackError> {
        let failed = PackError::Storage { offset };
        let mut done = 0;
        while done < out.len() {
            let address = u64::from(self.start) + u64::from(offset) + done as u64;
            let address = address.try_into().map_err(|_| failed)?;
            done += (self.read_some(address, &mut out[done..])).map_err(|_| failed)?;
        }
        Ok(())
    }
}

/// Embeds a pack as a `&'static [u8]` at an address that suits its blobs: a multiple of the second
/// argument, or else of 16.
///
/// ```
/// static ART: &[u8] = memplan_assets::include_pack!(
///     concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pack/version-1.pack"),
///     256
/// );
/// assert_eq!(ART.as_ptr().addr() % 256, 0);
/// ```
#[macro_export]
macro_rules! include_pack {
    ($path:expr $(,)?) => {
        $crate::include_pack!($path, 16)
    };
    ($path:expr, $align:literal $(,)?) => {{
        #[repr(C, align($align))]
        struct Aligned<Bytes: ?Sized>(Bytes);
        static PACK: &Aligned<[u8]> = &Aligned(*::core::include_bytes!($path));
        &PACK.0
    }};
}
