//! The options that decide what a site is called: `--skip` and `--symbols`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use memplan_symbols::Namer;

use super::backtraces::Backtraces;
use crate::capture::Capture;
use crate::capture::holders::{Holders, Module, StoredFrame};
use crate::text::count;

#[derive(Clone, Default, clap::Args)]
pub struct Naming {
    /// Blame the caller of any frame that has this in its function, file or crate; * stands for any text
    #[arg(long, value_name = "PATTERN", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    skip: Vec<String>,
    /// Look in this folder, by build ID, for the names and lines that a capture lacks
    #[arg(long, value_name = "DIR")]
    symbols: Vec<PathBuf>,
}

impl Naming {
    /// The first option that was given.
    pub fn first_option(&self) -> Option<&'static str> {
        let skip = self.skip.first().map(|_| "--skip");
        skip.or(self.symbols.first().map(|_| "--symbols"))
    }

    pub fn backtraces<'a>(&self, holders: &'a Holders) -> Backtraces<'a> {
        Backtraces::new(holders, &self.skip)
    }

    /// Applies `--symbols`, if it was given, and says what came of it. An unfinished capture has
    /// no names, so those are looked for in any case.
    pub fn add_symbols(&self, capture: &mut Capture) -> Result<Option<String>> {
        Ok(self.add_symbols_with(&mut self.namer()?, capture))
    }

    pub fn namer(&self) -> Result<Namer> {
        for folder in &self.symbols {
            ensure!(folder.is_dir(), "{}: not a folder", folder.display());
        }
        Ok(Namer::new(self.symbols.clone()))
    }

    pub fn add_symbols_with(&self, namer: &mut Namer, capture: &mut Capture) -> Option<String> {
        let is_asked = !self.symbols.is_empty();
        let holders =
            (capture.holders.as_mut()).filter(|_| is_asked || capture.unfinished.is_some());
        let note = holders.map(|it| name_places(it, namer));
        note.filter(|_| is_asked)
    }
}

fn name_places(holders: &mut Holders, namer: &mut Namer) -> String {
    let modules: Vec<_> = holders.modules.iter().map(identified).collect();
    let mut indices = HashMap::default();
    let mut index_of = |name: Option<String>| {
        Some(*indices.entry(name?).or_insert_with_key(|name| {
            holders.names.push(name.clone());
            (holders.names.len() - 1) as u32
        }))
    };
    let (mut lacking, mut named) = (0, 0);
    for place in &mut holders.places {
        let Some((module, offset)) = place.module.zip(place.offset) else {
            continue;
        };
        if place.frames.iter().any(|it| it.line.is_some()) {
            continue;
        }
        lacking += 1;
        let frames = (modules[module].as_ref()).map_or(Vec::new(), |it| namer.name(it, offset));
        let says_more = |it: &memplan_symbols::Frame| place.frames.is_empty() || it.line.is_some();
        if frames.iter().any(says_more) {
            named += 1;
            let stored = frames.into_iter().map(|frame| StoredFrame {
                function: index_of(frame.function),
                file: index_of(frame.file),
                line: frame.line,
                package: index_of(frame.package),
                role: frame.role.into(),
            });
            place.frames = stored.collect();
        }
    }
    let places = count(lacking, "place");
    let program = holders.modules.iter().find(|it| it.is_program);
    match (named, program.map(|it| it.build_id.as_deref())) {
        _ if lacking == 0 => "--symbols had nothing to add: every place has its line".to_owned(),
        (0, Some(Some(id))) => format!("--symbols matched nothing; the program's build ID is {id}"),
        (0, Some(None)) => "--symbols matched nothing; the program has no build ID".to_owned(),
        (0, None) => "--symbols matched nothing".to_owned(),
        _ => format!("--symbols named {named} of the {places} that had no line"),
    }
}

/// `None` without a build ID, since any file of that name might be another build.
fn identified(module: &Module) -> Option<memplan_symbols::Module> {
    let digits = module.build_id.as_deref().filter(|it| !it.is_empty())?;
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    Some(memplan_symbols::Module {
        path: module.path.clone().into(),
        build_id: (0..digits.len())
            .step_by(2)
            .map(byte)
            .collect::<Option<_>>()?,
        is_program: module.is_program,
        file: None,
    })
}
