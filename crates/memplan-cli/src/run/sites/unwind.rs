//! Reduces a file's `.eh_frame` to the one rule that the library needs at a return address.

use addr2line::gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, RegisterRule, UnwindContext,
    UnwindSection, UnwindTableRow, X86_64,
};
use object::{Object, ObjectSection};

use crate::run::ledger::Frame;

const WORD: i64 = 8;

pub struct UnwindTables {
    bases: BaseAddresses,
    index: Vec<u8>,
    entries: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Rule {
    /// Of the whole function.
    pub code_size: u64,
    /// `None` in the outermost frame, and in one that a [`Frame`] cannot describe.
    pub frame: Option<Frame>,
}

impl UnwindTables {
    pub fn of<'data>(elf: &impl Object<'data>) -> Option<Self> {
        let index = elf.section_by_name(".eh_frame_hdr")?;
        let entries = elf.section_by_name(".eh_frame")?;
        Some(Self {
            bases: BaseAddresses::default()
                .set_eh_frame_hdr(index.address())
                .set_eh_frame(entries.address()),
            index: index.data().ok()?.to_vec(),
            entries: entries.data().ok()?.to_vec(),
        })
    }

    pub fn rule_at(&self, return_address: u64) -> Option<Rule> {
        let call = return_address.checked_sub(1)?;
        let entries = EhFrame::new(&self.entries, LittleEndian);
        let index = EhFrameHdr::new(&self.index, LittleEndian)
            .parse(&self.bases, WORD as u8)
            .ok()?;
        let function = (index.table()?)
            .fde_for_address(&entries, &self.bases, call, EhFrame::cie_from_offset)
            .ok()?;
        let mut context = UnwindContext::new();
        let row = function
            .unwind_info_for_address(&entries, &self.bases, &mut context, call)
            .ok()?;
        Some(Rule {
            code_size: function.len(),
            // A coroutine's stack ends in the address of a function's start, which follows no call.
            frame: frame_of(row).filter(|_| function.contains(return_address)),
        })
    }
}

fn frame_of(row: &UnwindTableRow<usize>) -> Option<Frame> {
    let words = |bytes: i64| {
        u16::try_from(bytes / WORD)
            .ok()
            .filter(|_| bytes % WORD == 0)
    };
    let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else {
        return None;
    };
    let saved_bp = match row.register(X86_64::RBP) {
        None | Some(RegisterRule::SameValue) => 0,
        Some(RegisterRule::Offset(offset)) => words(offset.checked_neg()?)?,
        Some(_) => return None,
    };
    let is_ordinary = [X86_64::RSP, X86_64::RBP].contains(&register)
        && row.register(X86_64::RA) == Some(RegisterRule::Offset(-WORD));
    is_ordinary.then_some(Frame {
        from_bp: register == X86_64::RBP,
        size: words(offset)?,
        saved_bp,
        ..Frame::default()
    })
}
