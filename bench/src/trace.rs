//! Reads allocation traces. `traces/README.md` describes the format.

use std::alloc::Layout;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// A checked trace: every free and resize names a live block, and every layout is valid.
pub struct Trace {
    name: String,
    events: Vec<Event>,
    /// Frees for the blocks that the program left live.
    leftovers: Vec<Event>,
    slots: usize,
    peak_bytes: usize,
}

/// One call. It is kept to 16 bytes, so that reading the trace adds little to a replay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    pub call: Call,
    align_log2: u8,
    /// Stands for the block's ID. Slots are reused, so they stay few and dense.
    slot: u32,
    size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Alloc,
    Resize,
    Free,
}

impl Event {
    fn new(call: Call, slot: u32, layout: Layout) -> Self {
        Self {
            call,
            align_log2: layout.align().ilog2() as u8,
            slot,
            size: layout.size(),
        }
    }

    #[inline]
    pub fn slot(self) -> usize {
        self.slot as usize
    }

    /// The block's layout; for a resize, its new one. The size is never zero.
    #[inline]
    pub fn layout(self) -> Layout {
        // SAFETY: `new` took both fields from a valid layout.
        unsafe { Layout::from_size_align_unchecked(self.size, 1 << self.align_log2) }
    }
}

impl Trace {
    /// Reads every `.trace` and `.trace.xz` file in `folder`, in order of name.
    pub fn read_folder(folder: &Path) -> Result<Vec<Self>> {
        let mut paths: Vec<PathBuf> = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .with_context(|| format!("cannot read the folder {}", folder.display()))?;
        paths.sort();
        let mut traces = Vec::new();
        for path in paths {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            let plain_name = file_name.strip_suffix(".xz").unwrap_or(&file_name);
            if let Some(name) = plain_name.strip_suffix(".trace") {
                let text =
                    read_text(&path).with_context(|| format!("cannot read {}", path.display()))?;
                traces.push(Self::parse(name, &path, &text)?);
            }
        }
        let folder = folder.display();
        ensure!(
            !traces.is_empty(),
            "{folder} has no .trace or .trace.xz files"
        );
        Ok(traces)
    }

    /// `path` is only for messages.
    pub fn parse(name: &str, path: &Path, text: &[u8]) -> Result<Self> {
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let mut parser = Parser::default();
        for (index, line) in String::from_utf8_lossy(text).lines().enumerate() {
            parser
                .line(line)
                .with_context(|| format!("{}:{}", path.display(), index + 1))?;
        }
        let path = path.display();
        ensure!(!parser.events.is_empty(), "{path} has no events");
        Ok(parser.finish(name))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Frees for the blocks that are still live after [`events`](Self::events).
    pub fn leftovers(&self) -> &[Event] {
        &self.leftovers
    }

    /// Every event's slot is below this.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// The most bytes that are live at once.
    pub fn peak_bytes(&self) -> usize {
        self.peak_bytes
    }
}

fn read_text(path: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    if path.extension().is_none_or(|extension| extension != "xz") {
        return Ok(bytes);
    }
    let mut text = Vec::new();
    lzma_rs::xz_decompress(&mut bytes.as_slice(), &mut text)
        .map_err(|error| anyhow!("not valid xz data ({error})"))?;
    Ok(text)
}

#[derive(Default)]
struct Parser {
    events: Vec<Event>,
    /// The slot and layout of each live ID.
    live: HashMap<u64, (u32, Layout)>,
    free_slots: Vec<u32>,
    live_bytes: usize,
    peak_bytes: usize,
}

impl Parser {
    fn line(&mut self, line: &str) -> Result<()> {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => Ok(()),
            ["a", id, size, align] => self.alloc(number(id)?, number(size)?, number(align)?),
            ["r", id, size] => self.resize(number(id)?, number(size)?),
            ["f", id] => self.free(number(id)?),
            _ => bail!("expected `a ID SIZE ALIGN`, `r ID SIZE` or `f ID`, found `{line:.60}`"),
        }
    }

    fn alloc(&mut self, id: u64, size: u64, align: u64) -> Result<()> {
        ensure!(!self.live.contains_key(&id), "block {id} is already live");
        let slot = match self.free_slots.pop() {
            Some(slot) => slot,
            None => u32::try_from(self.live.len()).context("too many live blocks")?,
        };
        self.add(Call::Alloc, id, slot, layout(size, align)?)
    }

    fn resize(&mut self, id: u64, size: u64) -> Result<()> {
        let (slot, old) = self.remove(id)?;
        self.add(Call::Resize, id, slot, layout(size, old.align() as u64)?)
    }

    fn free(&mut self, id: u64) -> Result<()> {
        let (slot, layout) = self.remove(id)?;
        self.free_slots.push(slot);
        self.events.push(Event::new(Call::Free, slot, layout));
        Ok(())
    }

    fn add(&mut self, call: Call, id: u64, slot: u32, layout: Layout) -> Result<()> {
        let live_bytes = self.live_bytes.checked_add(layout.size());
        self.live_bytes = live_bytes.context("the live blocks exceed the address space")?;
        self.peak_bytes = self.peak_bytes.max(self.live_bytes);
        self.live.insert(id, (slot, layout));
        self.events.push(Event::new(call, slot, layout));
        Ok(())
    }

    fn remove(&mut self, id: u64) -> Result<(u32, Layout)> {
        let block = self.live.remove(&id);
        let (slot, layout) = block.with_context(|| format!("block {id} is not live"))?;
        self.live_bytes -= layout.size();
        Ok((slot, layout))
    }

    fn finish(self, name: &str) -> Trace {
        let free = |(slot, layout)| Event::new(Call::Free, slot, layout);
        let mut leftovers: Vec<_> = self.live.into_values().map(free).collect();
        leftovers.sort_by_key(|event| event.slot);
        Trace {
            name: name.to_owned(),
            events: self.events,
            slots: leftovers.len() + self.free_slots.len(),
            leftovers,
            peak_bytes: self.peak_bytes,
        }
    }
}

fn number(field: &str) -> Result<u64> {
    let number = field.parse().ok();
    number.with_context(|| format!("`{field:.60}` is not a whole number of at most 64 bits"))
}

/// A size of 0 counts as 1, since not every heap takes empty blocks.
fn layout(size: u64, align: u64) -> Result<Layout> {
    ensure!(
        align.is_power_of_two(),
        "alignment {align} is not a power of two"
    );
    let layout =
        || Layout::from_size_align(size.max(1).try_into().ok()?, align.try_into().ok()?).ok();
    layout().with_context(|| format!("size {size} with alignment {align} is too large"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Trace> {
        Trace::parse("game", Path::new("game.trace"), text.as_bytes())
    }

    fn message<T>(result: Result<T>) -> String {
        format!("{:#}", result.err().expect("an error"))
    }

    #[test]
    fn events_get_dense_slots_and_full_layouts() {
        let trace = parse("a 900 10 64\na 7 0 16\nr 900 30\nf 900\na 900 5 8\nf 7\n").unwrap();
        let summary = |event: &Event| {
            let layout = event.layout();
            (event.call, event.slot(), layout.size(), layout.align())
        };
        let events: Vec<_> = trace.events().iter().map(summary).collect();
        let expected = [
            (Call::Alloc, 0, 10, 64),
            (Call::Alloc, 1, 1, 16),
            (Call::Resize, 0, 30, 64),
            (Call::Free, 0, 30, 64),
            (Call::Alloc, 0, 5, 8),
            (Call::Free, 1, 1, 16),
        ];
        assert_eq!(events, expected);
        let leftovers: Vec<_> = trace.leftovers().iter().map(summary).collect();
        assert_eq!(leftovers, [(Call::Free, 0, 5, 8)]);
        assert_eq!((trace.slots(), trace.peak_bytes()), (2, 31));
    }

    #[test]
    fn a_byte_order_mark_crlf_and_blank_lines_change_nothing() {
        let windows = parse("\u{FEFF}a 1 8 16\r\n\r\n  \r\nf\t1").unwrap();
        assert_eq!(windows.events(), parse("a 1 8 16\nf 1\n").unwrap().events());
    }

    #[test]
    fn errors_name_the_file_and_line() {
        for (line, reason) in [
            ("x 1", "expected `a ID SIZE ALIGN`"),
            ("a 2 8", "expected `a ID SIZE ALIGN`"),
            ("f 1 1", "expected `a ID SIZE ALIGN`"),
            ("a 2 -8 16", "`-8` is not a whole number"),
            ("a 2 8 12", "alignment 12 is not a power of two"),
            ("a 2 8 0", "alignment 0 is not a power of two"),
            ("a 1 8 16", "block 1 is already live"),
            ("f 2", "block 2 is not live"),
            ("r 2 8", "block 2 is not live"),
            ("r 1 18446744073709551615", "size 18446744073709551615"),
        ] {
            let message = message(parse(&format!("a 1 8 16\n\n{line}\n")));
            let expected = format!("game.trace:3: {reason}");
            assert!(message.starts_with(&expected), "{message}");
        }
        assert_eq!(message(parse("\n")), "game.trace has no events");
    }

    #[test]
    fn a_folder_gives_its_plain_and_compressed_traces() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
        let read = || Trace::read_folder(folder.path());

        write("README.md", b"not a trace");
        assert!(message(read()).ends_with("has no .trace or .trace.xz files"));

        let mut packed = Vec::new();
        lzma_rs::xz_compress(&mut &b"a 1 20 16\n"[..], &mut packed).unwrap();
        write("a.trace.xz", &packed);
        write("b.trace", b"a 1 10 16\n");
        let traces = read().unwrap();
        let found: Vec<_> = traces.iter().map(|t| (t.name(), t.peak_bytes())).collect();
        assert_eq!(found, [("a", 20), ("b", 10)]);

        write("c.trace.xz", &packed[..20]);
        assert!(message(read()).contains("c.trace.xz: not valid xz data"));
    }
}
