//! What the linker placed, from an ELF file, with a capture's maps among it.
//!
//! A byte is in one part only: a section's figure leaves out the maps and the stack that lie in it.

mod banks;
mod image;
mod prose;
mod stack;

use std::cmp::Reverse;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use self::banks::{Bank, Declared};
use self::image::{Image, Section};
use self::stack::Stack;
use crate::capture::Capture;

/// The options that `report` and `check` share.
#[derive(clap::Args)]
#[group(id = "linked")]
pub struct Args {
    /// The program as it was linked, for its flash, statics and stack
    #[arg(long, value_name = "FILE")]
    pub elf: Option<PathBuf>,
    /// A bank of the chip's memory, such as DTCM=0x20000000:128k; repeatable
    #[arg(long, value_name = "NAME=START:SIZE", requires = "elf")]
    bank: Vec<Declared>,
}

#[derive(Serialize)]
pub struct Linked {
    /// Every section that has contents, without the gaps between them.
    pub flash: u64,
    pub data: u64,
    pub bss: u64,
    pub stack: Option<Stack>,
    pub banks: Vec<Bank>,
    /// The maps that the capture has no address for, so that they count as statics.
    pub unlocated_maps: Vec<String>,
    #[serde(skip)]
    has_symbols: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Code,
    Constants,
    /// What the start-up code copies to a section elsewhere.
    Image,
    Data,
    /// Any section with no contents, whether or not it is zeroed.
    Bss,
    /// One of those that is named for a heap or a stack.
    Reserved,
    Stack,
    Map,
}

#[derive(Serialize)]
pub struct Part {
    name: String,
    kind: Kind,
    #[serde(flatten)]
    range: Range<u64>,
    /// The bytes of the range that are in no other part.
    size: u64,
    /// What it adds to its bank's figure.
    #[serde(skip)]
    placed: u64,
}

#[derive(Serialize)]
pub struct Static {
    pub name: String,
    section: String,
    #[serde(skip)]
    pub kind: Kind,
    address: u64,
    pub size: u64,
}

impl Args {
    /// `None` without `--elf`.
    pub fn read(&self, capture: &Capture) -> Result<Option<Linked>> {
        let read = |path| self.read_from(path, Some(capture));
        self.elf.as_deref().map(read).transpose()
    }

    /// Two builds, each with its capture, counted alike: if the address of any map is not recorded,
    /// all of them count as statics.
    pub fn read_both(&self, builds: [(&Path, &Capture); 2]) -> Result<[Linked; 2]> {
        let mut maps = builds.iter().flat_map(|it| it.1.maps());
        let are_located = maps.all(|it| it.storage.is_some());
        let [old, new] = builds.map(|(path, it)| self.read_from(path, are_located.then_some(it)));
        Ok([old?, new?])
    }

    fn read_from(&self, path: &Path, capture: Option<&Capture>) -> Result<Linked> {
        let image = Image::read(path)?;
        let (mut maps, mut unlocated) = (Vec::new(), Vec::new());
        for map in capture.iter().flat_map(|it| it.maps()) {
            match map.storage {
                Some(it) => maps.push((
                    map.name.as_str(),
                    it.address..it.address.saturating_add(it.size),
                )),
                None => unlocated.push(map.name.clone()),
            }
        }
        ensure_same_build(&image, &maps).with_context(|| path.display().to_string())?;
        Linked::of(&image, &maps, unlocated, &self.bank)
    }
}

/// A map's name and the addresses of its storage.
type Located<'a> = (&'a str, Range<u64>);

/// A map lies inside one static or clear of them all, and never in code.
fn ensure_same_build(image: &Image, maps: &[Located<'_>]) -> Result<()> {
    for (map, storage) in maps {
        let fixed = image.sections.iter().filter(|it| !it.kind.is_writable());
        let fixed = fixed.map(|it| (&it.name, &it.range));
        let statics = (image.statics.iter().flatten())
            .filter(|it| overlap(&it.range, storage) < len(storage))
            .map(|it| (&it.name, &it.range));
        if let Some((name, _)) = fixed.chain(statics).find(|it| overlap(it.1, storage) > 0) {
            let name = memplan_symbols::demangle(name);
            bail!("not the build that made the capture: map `{map}` would lie across `{name}`");
        }
    }
    Ok(())
}

impl Linked {
    fn of(
        image: &Image,
        maps: &[Located<'_>],
        unlocated_maps: Vec<String>,
        declared: &[Declared],
    ) -> Result<Self> {
        let stack = image.stack.as_ref().map(|it| ("stack", it.range()));
        let apart = || maps.iter().chain(&stack).map(|it| &it.1);
        let own = |range: &Range<u64>| len(range).saturating_sub(shared(range, apart()));
        let in_sections = |range| shared(range, image.sections.iter().map(|it| &it.range));

        let mut parts = Vec::new();
        for Section {
            name,
            kind,
            range,
            copied_from,
            ..
        } in &image.sections
        {
            let size = len(range);
            parts.push(Part::new(name, *kind, range.clone(), [own(range), size]));
            let copy = copied_from.map(|start| start..start.saturating_add(size));
            parts.extend(copy.map(|it| Part::new(name, Kind::Image, it, [size; 2])));
        }
        for (name, range) in maps {
            let sizes = [len(range), len(range).saturating_sub(in_sections(range))];
            parts.push(Part::new(name, Kind::Map, range.clone(), sizes));
        }
        if let Some((name, range)) = &stack {
            let size = len(range).saturating_sub(shared(range, maps.iter().map(|it| &it.1)));
            parts.push(Part::new(name, Kind::Stack, range.clone(), [size, 0]));
        }

        let statics = image.statics.as_ref().map(|symbols| {
            let statics = symbols.iter().map(|it| Static {
                name: memplan_symbols::demangle(&it.name),
                section: image.sections[it.section].name.clone(),
                kind: image.sections[it.section].kind,
                address: it.range.start,
                size: own(&it.range),
            });
            let mut statics: Vec<_> = statics.filter(|it| it.size > 0).collect();
            statics.sort_by_key(|it| Reverse(it.size));
            statics
        });
        let size_of = |kind| sum(parts.iter().filter(|it| it.kind == kind).map(|it| it.size));
        let stored = image.sections.iter().filter(|it| it.kind.has_contents());
        Ok(Self {
            flash: sum(stored.map(|it| len(&it.range))),
            data: size_of(Kind::Data),
            bss: size_of(Kind::Bss),
            stack: image.stack.clone(),
            has_symbols: statics.is_some(),
            banks: banks::sort(parts, statics, declared)?,
            unlocated_maps,
        })
    }

    /// Those of all banks. `None` if the file has no symbols.
    pub fn statics(&self) -> Option<impl Iterator<Item = &Static>> {
        let all = self.banks.iter().flat_map(|it| it.statics.iter().flatten());
        self.has_symbols.then_some(all)
    }

    /// Keeps only the largest `count` statics of each bank.
    pub fn shorten(&mut self, count: usize) {
        let lists = self.banks.iter_mut().filter_map(|it| it.statics.as_mut());
        lists.for_each(|it| it.truncate(count));
    }
}

impl Part {
    fn new(name: &str, kind: Kind, range: Range<u64>, [size, placed]: [u64; 2]) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            range,
            size,
            placed,
        }
    }
}

impl Kind {
    fn is_writable(self) -> bool {
        matches!(self, Self::Data | Self::Bss | Self::Reserved)
    }

    fn has_contents(self) -> bool {
        matches!(self, Self::Code | Self::Constants | Self::Data)
    }
}

fn len(range: &Range<u64>) -> u64 {
    range.end - range.start
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> u64 {
    (one.end.min(other.end)).saturating_sub(one.start.max(other.start))
}

/// How many bytes of `range` lie in `others`.
fn shared<'a>(range: &Range<u64>, others: impl Iterator<Item = &'a Range<u64>>) -> u64 {
    sum(others.map(|other| overlap(range, other)))
}

fn sum(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}
