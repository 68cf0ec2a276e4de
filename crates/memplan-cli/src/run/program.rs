//! Finds the program, and tells beforehand why a preloaded malloc would not reach it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Architecture, Endianness, Object, ObjectSymbol, ReadCache};
use rustix::fs::{Access, access};
use rustix::process::{getgid, getuid};

/// How many scripts the kernel lets stand between a command and an executable.
const MOST_SCRIPTS: usize = 4;

/// The start-up functions of the sanitizers that replace malloc.
const SANITIZERS: [&str; 4] = ["__asan_init", "__lsan_init", "__msan_init", "__tsan_init"];

#[derive(Debug)]
pub enum Unfit {
    Missing,
    NotExecutable,
    Static,
    SetId,
    Foreign,
    OtherLibc,
    OwnMalloc,
    Interpreter(PathBuf, Box<Unfit>),
    Unstartable(io::Error),
}

impl Unfit {
    /// As a shell would give.
    pub fn exit_status(&self) -> u8 {
        if matches!(self, Self::Missing) {
            127
        } else {
            126
        }
    }
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missing => "no such program",
            Self::NotExecutable => "it is not an executable file",
            Self::Static => "it is statically linked, so its malloc cannot be replaced; link it dynamically",
            Self::SetId => "it is setuid or setgid, so the loader would not preload a malloc; run a plain copy",
            Self::Foreign => "it is built for another architecture than x86-64",
            Self::OtherLibc => "it is linked to another C library than glibc",
            Self::OwnMalloc => {
                "it brings its own malloc, which cannot be replaced; build it without its allocator or sanitizer"
            }
            Self::Interpreter(path, unfit) => return write!(f, "its interpreter {}: {unfit}", path.display()),
            Self::Unstartable(error) => return write!(f, "it cannot be started: {error}"),
        })
    }
}

/// Looks `name` up as a shell does. If no match is executable, gives the first, for [`vet`] to explain.
pub fn find(name: &Path) -> Result<PathBuf, Unfit> {
    if name.as_os_str().as_bytes().contains(&b'/') {
        return Ok(name.to_owned());
    }
    let folders = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let paths = env::split_paths(&folders).map(|folder| Path::new(".").join(folder).join(name));
    let matches = paths.filter(|path| path.is_file());
    matches
        .min_by_key(|path| !is_executable(path))
        .ok_or(Unfit::Missing)
}

pub fn vet(path: &Path) -> Result<(), Unfit> {
    vet_through(path, MOST_SCRIPTS)
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

fn vet_through(path: &Path, scripts: usize) -> Result<(), Unfit> {
    let metadata = fs::metadata(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Unfit::Missing,
        _ => Unfit::Unstartable(error),
    })?;
    if !is_executable(path) {
        return Err(Unfit::NotExecutable);
    }
    // A program may be executable and yet unreadable. Then only running it can tell.
    let mut head = Vec::new();
    let Ok(file) = File::open(path) else {
        return Ok(());
    };
    (&file)
        .take(256)
        .read_to_end(&mut head)
        .map_err(Unfit::Unstartable)?;
    if let Some(interpreter) = interpreter_of(&head).filter(|_| scripts > 0) {
        return vet_through(interpreter, scripts - 1)
            .map_err(|unfit| Unfit::Interpreter(interpreter.to_owned(), Box::new(unfit)));
    }
    let changes_user = metadata.mode() & libc::S_ISUID != 0 && metadata.uid() != getuid().as_raw();
    let changes_group = metadata.mode() & libc::S_ISGID != 0 && metadata.gid() != getgid().as_raw();
    if changes_user || changes_group {
        return Err(Unfit::SetId);
    }
    if head.starts_with(b"\x7fELF") {
        vet_elf(file)
    } else {
        Ok(())
    }
}

fn interpreter_of(head: &[u8]) -> Option<&Path> {
    let line = head
        .strip_prefix(b"#!")?
        .split(|&byte| byte == b'\n')
        .next()?;
    let word = line
        .split(|byte| b" \t".contains(byte))
        .find(|word| !word.is_empty())?;
    Some(Path::new(OsStr::from_bytes(word)))
}

fn vet_elf(file: File) -> Result<(), Unfit> {
    let data = &ReadCache::new(file);
    if !matches!(object::FileKind::parse(data), Ok(object::FileKind::Elf64)) {
        return Err(Unfit::Foreign);
    }
    let Ok(elf) = ElfFile64::<Endianness, _>::parse(data) else {
        return Ok(());
    };
    if elf.architecture() != Architecture::X86_64 {
        return Err(Unfit::Foreign);
    }
    let mut headers = elf.elf_program_headers().iter();
    let loader = headers.find_map(|header| header.interpreter(elf.endian(), data).ok()?);
    if !String::from_utf8_lossy(loader.ok_or(Unfit::Static)?).contains("ld-linux") {
        return Err(Unfit::OtherLibc);
    }
    let has_malloc = elf.dynamic_symbols().any(|symbol| match symbol.name() {
        Ok("malloc") => symbol.is_definition(),
        name => name.is_ok_and(|name| SANITIZERS.contains(&name)),
    });
    if has_malloc {
        Err(Unfit::OwnMalloc)
    } else {
        Ok(())
    }
}
