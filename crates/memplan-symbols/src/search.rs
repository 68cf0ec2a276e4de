//! Finds the files that belong to one build of a module, in the places where gdb looks.

use std::cell::OnceCell;
use std::env;
use std::path::{Path, PathBuf};

use object::Object;
use walkdir::WalkDir;

use crate::Module;
use crate::files::{MappedFile, path_from_bytes, real_folder, with_suffix};

const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// Enough for an unpacked package's `NAME/usr/lib/debug/.build-id/ab/cdef.debug`.
const EXTRA_FOLDER_DEPTH: usize = 8;

pub struct Search {
    extra_folders: Vec<PathBuf>,
    /// Each ELF file in the extra folders, with its build ID.
    extra_files: OnceCell<Vec<(PathBuf, Vec<u8>)>>,
}

impl Search {
    pub fn new(extra_folders: Vec<PathBuf>) -> Self {
        Self {
            extra_folders,
            extra_files: OnceCell::new(),
        }
    }

    /// The module's files. The search stops at one that has DWARF, which is then the last.
    pub fn files_of(&self, module: &Module) -> Vec<MappedFile> {
        let id = &module.build_id[..];
        let held = module
            .file
            .clone()
            .and_then(|it| MappedFile::new(it, &module.path));
        let held = held.filter(|it| id.is_empty() || it.build_id() == Some(id));
        let at_path = held.is_none().then(|| module.path.clone());
        // With no ID to tell builds apart, the copy that the user points to is the safer guess.
        let (first, last) = if id.is_empty() {
            (None, at_path)
        } else {
            (at_path, None)
        };
        let paths = first
            .into_iter()
            .chain(self.paths_by_id(id))
            .chain(
                id.is_empty()
                    .then(|| self.paths_by_name(&module.path))
                    .into_iter()
                    .flatten(),
            )
            .chain(last);

        let mut found = Vec::new();
        for file in held
            .into_iter()
            .chain(paths.filter_map(|it| open_build(&it, id)))
        {
            let linked = (!file.has_dwarf())
                .then(|| self.follow_debug_link(&file))
                .flatten();
            found.push(file);
            found.extend(linked);
            if id.is_empty() || found.last().is_some_and(MappedFile::has_dwarf) {
                break;
            }
        }
        found
    }

    /// The file into which `dwz` moved what several modules share.
    pub fn supplement_of(&self, file: &MappedFile) -> Option<MappedFile> {
        let (path, id) = file.elf()?.gnu_debugaltlink().ok()??;
        let linked = real_folder(&file.path).join(path_from_bytes(path));
        [linked]
            .into_iter()
            .chain(self.paths_by_id(id))
            .find_map(|it| open_build(&it, id))
    }

    pub fn extra_paths(&self) -> impl Iterator<Item = &Path> {
        self.extra_files().iter().map(|(path, _)| path.as_path())
    }

    fn follow_debug_link(&self, file: &MappedFile) -> Option<MappedFile> {
        let (name, checksum) = file.elf()?.gnu_debuglink().ok()??;
        let (name, id) = (path_from_bytes(name), file.build_id()?);
        let folder = real_folder(&file.path);
        let mirrored = Path::new(SYSTEM_FOLDER).join(folder.strip_prefix("/").unwrap_or(&folder));
        let nearby = [
            folder.join(&name),
            folder.join(".debug").join(&name),
            mirrored.join(&name),
        ];
        let extra = self
            .extra_paths()
            .filter(|it| it.ends_with(&name))
            .map(Path::to_owned);
        nearby
            .into_iter()
            .chain(extra)
            .filter_map(|it| open_build(&it, id))
            .find(|it| it.has_dwarf() && (!id.is_empty() || crc32fast::hash(&it.bytes) == checksum))
    }

    fn paths_by_id<'a>(&'a self, id: &'a [u8]) -> impl Iterator<Item = PathBuf> + 'a {
        let hex: String = id.iter().map(|it| format!("{it:02x}")).collect();
        let mut paths = Vec::new();
        if let Some((head, tail)) = hex.split_at_checked(2) {
            paths.push(format!("{SYSTEM_FOLDER}/.build-id/{head}/{tail}.debug").into());
            for cache in debuginfod_caches() {
                paths.extend(["debuginfo", "executable"].map(|it| cache.join(&hex).join(it)));
            }
        }
        // The extra folders are not walked until the search gets that far.
        let extra = std::iter::once_with(|| self.extra_files()).flatten();
        let extra = extra.filter(move |(_, it)| !id.is_empty() && it == id);
        paths.into_iter().chain(extra.map(|(path, _)| path.clone()))
    }

    /// Those with DWARF come first.
    fn paths_by_name(&self, path: &Path) -> Vec<PathBuf> {
        let debug = with_suffix(path, ".debug");
        let names = [path.file_name(), debug.file_name()];
        let named = self
            .extra_paths()
            .filter(|it| names.contains(&it.file_name()));
        let mut paths: Vec<_> = named.map(Path::to_owned).collect();
        paths.sort_by_cached_key(|it| !MappedFile::open(it).is_some_and(|it| it.has_dwarf()));
        paths
    }

    fn extra_files(&self) -> &[(PathBuf, Vec<u8>)] {
        let walk = |folder| {
            WalkDir::new(folder)
                .max_depth(EXTRA_FOLDER_DEPTH)
                .follow_links(true)
                .sort_by_file_name()
        };
        let identify = |entry: walkdir::DirEntry| {
            let id = MappedFile::open(entry.path())?.build_id()?.to_vec();
            Some((entry.into_path(), id))
        };
        self.extra_files.get_or_init(|| {
            self.extra_folders
                .iter()
                .flat_map(walk)
                .flatten()
                .filter_map(identify)
                .collect()
        })
    }
}

fn open_build(path: &Path, id: &[u8]) -> Option<MappedFile> {
    MappedFile::open(path).filter(|it| it.build_id() == Some(id))
}

fn debuginfod_caches() -> impl Iterator<Item = PathBuf> {
    [
        ("DEBUGINFOD_CACHE_PATH", ""),
        ("XDG_CACHE_HOME", "debuginfod_client"),
        ("HOME", ".cache/debuginfod_client"),
        ("HOME", ".debuginfod_client_cache"),
    ]
    .into_iter()
    .filter_map(|(variable, below)| Some(Path::new(&env::var_os(variable)?).join(below)))
}
