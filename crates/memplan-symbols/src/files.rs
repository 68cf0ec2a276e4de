//! Opens files whose paths came from a capture or from debug information, and so may be anything.

use std::fs::{self, File, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use memmap2::Mmap;
use object::{Object, ObjectSection};

/// A regular file, mapped into memory.
pub struct MappedFile {
    pub path: PathBuf,
    pub bytes: Mmap,
    file: Arc<File>,
    stamp: Stamp,
}

/// A file's length, and when it was last written.
type Stamp = (u64, Option<SystemTime>);

fn stamp(file: &File) -> Option<Stamp> {
    let metadata = file.metadata().ok().filter(|it| it.is_file())?;
    Some((metadata.len(), metadata.modified().ok()))
}

impl MappedFile {
    pub fn open(path: &Path) -> Option<Self> {
        // Merely opening a device can have an effect.
        fs::metadata(path).ok().filter(|it| it.is_file())?;
        let mut options = OpenOptions::new();
        // A FIFO may have taken the file's place since that check.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            libc::O_NONBLOCK | libc::O_NOCTTY,
        );
        Self::new(Arc::new(options.read(true).open(path).ok()?), path)
    }

    pub fn new(file: Arc<File>, path: &Path) -> Option<Self> {
        let stamp = stamp(&file)?;
        // SAFETY: the bytes must not change while they are read. Linkers replace their output and
        // leave the old file alone. A file that is overwritten in place is noticed by `has_changed`
        // before the next lookup. Only a write during a lookup remains, as in any debugger.
        let bytes = unsafe { Mmap::map(&*file) }.ok()?;
        Some(Self {
            path: path.to_owned(),
            bytes,
            file,
            stamp,
        })
    }

    pub fn has_changed(&self) -> bool {
        stamp(&self.file) != Some(self.stamp)
    }

    pub fn elf(&self) -> Option<object::File<'_>> {
        object::File::parse(&*self.bytes).ok()
    }

    /// Empty if the file has none, and `None` if it is not ELF.
    pub fn build_id(&self) -> Option<&[u8]> {
        Some(self.elf()?.build_id().ok()?.unwrap_or_default())
    }

    pub fn has_dwarf(&self) -> bool {
        let has_units = |elf: object::File| {
            elf.section_by_name(".debug_info")
                .is_some_and(|it| it.file_range().is_some())
        };
        self.elf().is_some_and(has_units)
    }
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// The folder that a file is really in, since links to other files are relative to that.
pub fn real_folder(path: &Path) -> PathBuf {
    let mut path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    path.pop();
    path
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}
