//! A store in a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::{ERASED, Shape, Store, StoreError};

/// A store in a file, which one program at a time may use.
///
/// ```
/// # let temporary = tempfile::tempdir()?;
/// # let folder = temporary.path();
/// # let mut memory = [core::mem::MaybeUninit::uninit(); 32 * 1024];
/// # let arena = memplan::Arena::new("slots", &mut memory);
/// use memplan_assets::slots::{Device, FileStore, Geometry};
///
/// let geometry = Geometry::SIFTEO;
/// let open = || -> Result<_, Box<dyn std::error::Error>> {
///     let tiles = FileStore::open(folder.join("tiles"), geometry.store_bytes())?;
///     let index = FileStore::open(folder.join("index"), geometry.index_bytes())?;
///     Ok(Device::open(&arena, geometry, tiles, index)?)
/// };
/// open()?.bind("dungeon", 2)?;
///
/// // The files remember the binding.
/// assert_eq!(open()?.slots().filter(|slot| slot.game.is_some()).count(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct FileStore {
    file: File,
    capacity: u32,
}

impl FileStore {
    /// Opens or creates the file, and grows it to `capacity` bytes if it is shorter.
    pub fn open(path: impl AsRef<Path>, capacity: u32) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        if file.metadata()?.len() < capacity.into() {
            file.set_len(capacity.into())?;
        }
        Ok(Self { file, capacity })
    }

    fn seek(&mut self, offset: u32, len: usize) -> Result<&mut File, StoreError> {
        self.shape().range(offset, len)?;
        self.file
            .seek(SeekFrom::Start(offset.into()))
            .map_err(failed)?;
        Ok(&mut self.file)
    }
}

impl Store for FileStore {
    fn shape(&self) -> Shape {
        Shape::bytewise(self.capacity)
    }

    fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), StoreError> {
        self.seek(offset, out.len())?
            .read_exact(out)
            .map_err(failed)
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), StoreError> {
        self.seek(offset, bytes.len())?
            .write_all(bytes)
            .map_err(failed)
    }

    fn erase(&mut self, offset: u32, len: u32) -> Result<(), StoreError> {
        let file = self.seek(offset, len as usize)?;
        io::copy(&mut io::repeat(ERASED).take(len.into()), file)
            .map(drop)
            .map_err(failed)
    }

    fn sync(&mut self) -> Result<(), StoreError> {
        self.file.sync_data().map_err(failed)
    }
}

fn failed(error: io::Error) -> StoreError {
    StoreError::File(error.kind())
}
