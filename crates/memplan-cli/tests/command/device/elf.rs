//! Writes a 32-bit ELF file with the headers and symbols of a firmware, and no code.

pub const CODE: [u64; 2] = [PROGBITS, ALLOC | EXECUTE];
pub const CONSTANTS: [u64; 2] = [PROGBITS, ALLOC];
pub const INIT_ARRAY: [u64; 2] = [14, ALLOC | WRITE];
pub const DATA: [u64; 2] = [PROGBITS, ALLOC | WRITE];
pub const BSS: [u64; 2] = [NOBITS, ALLOC | WRITE];
pub const DEBUG: [u64; 2] = [PROGBITS, 0];

const PROGBITS: u64 = 1;
const NOBITS: u64 = 8;
const WRITE: u64 = 1;
const ALLOC: u64 = 2;
const EXECUTE: u64 = 4;
const HEADER_BYTES: usize = 52;

#[derive(Clone)]
pub struct Section {
    pub name: &'static str,
    /// Its type and flags.
    pub kind: [u64; 2],
    pub address: u64,
    pub size: u64,
    pub loaded_at: u64,
}

#[derive(Clone, Default)]
pub struct Elf {
    pub sections: Vec<Section>,
    /// Each has a name, an address and a size. One of no size is a linker script's.
    pub symbols: Vec<(&'static str, u64, u64)>,
    pub is_big_endian: bool,
}

pub fn section(name: &'static str, kind: [u64; 2], address: u64, size: u64) -> Section {
    let loaded_at = address;
    Section {
        name,
        kind,
        address,
        size,
        loaded_at,
    }
}

impl Elf {
    pub fn bytes(&self) -> Vec<u8> {
        let words = |words: &[u64]| self.encode(words, 4);
        let mut names = vec![0];
        let mut name = |text: &str| {
            names.extend(text.bytes().chain([0]));
            (names.len() - text.len() - 1) as u64
        };
        let mut file = vec![0; HEADER_BYTES];
        let mut append = |bytes: &[u8]| {
            let offset = file.len().next_multiple_of(4);
            file.resize(offset, 0);
            file.extend(bytes);
            offset as u64
        };

        let (mut sections, mut segments) = (vec![0; 40], Vec::new());
        for it in &self.sections {
            let [format, flags] = it.kind;
            let stored = if format == NOBITS { 0 } else { it.size };
            let offset = append(&vec![0; stored as usize]);
            sections.extend(words(&[
                name(it.name),
                format,
                flags,
                it.address,
                offset,
                it.size,
                0,
                0,
                1,
                0,
            ]));
            segments.extend(words(&[
                1,
                offset,
                it.address,
                it.loaded_at,
                stored,
                it.size,
                6,
                1,
            ]));
        }
        let mut symbols = vec![0; 16];
        for &(text, address, size) in &self.symbols {
            let holds = |it: &Section| (it.address..it.address + it.size).contains(&address);
            let section = self.sections.iter().position(holds).filter(|_| size > 0);
            let (kind, index) = section.map_or((0x10, 0xfff1), |it| (0x11, it as u64 + 1));
            symbols.extend(words(&[name(text), address, size]));
            symbols.extend([kind, 0]);
            symbols.extend(self.encode(&[index], 2));
        }
        let count = self.sections.len() as u64;
        let (offset, size) = (append(&symbols), symbols.len() as u64);
        sections.extend(words(&[
            name(".symtab"),
            2,
            0,
            0,
            offset,
            size,
            count + 2,
            1,
            4,
            16,
        ]));
        let strings = name(".strtab");
        sections.extend(words(&[
            strings,
            3,
            0,
            0,
            append(&names),
            names.len() as u64,
            0,
            0,
            1,
            0,
        ]));

        let header = [
            [
                &b"\x7fELF\x01"[..],
                &[1 + u8::from(self.is_big_endian), 1],
                &[0; 9],
            ]
            .concat(),
            self.encode(&[2, 40], 2),
            words(&[1, 0, append(&segments), append(&sections), 0]),
            self.encode(
                &[HEADER_BYTES as u64, 32, count, 40, count + 3, count + 2],
                2,
            ),
        ];
        file[..HEADER_BYTES].copy_from_slice(&header.concat());
        file
    }

    fn encode(&self, numbers: &[u64], width: usize) -> Vec<u8> {
        let bytes = numbers.iter().flat_map(|it| match self.is_big_endian {
            true => it.to_be_bytes()[8 - width..].to_vec(),
            false => it.to_le_bytes()[..width].to_vec(),
        });
        bytes.collect()
    }
}
