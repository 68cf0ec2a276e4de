//! Reduces `.eh_frame` to the one rule that a walk needs at a return address, on x86-64.

use addr2line::gimli::{
    BaseAddresses, CfaRule, DW_OP_breg7, DW_OP_deref, EhFrame, EhFrameHdr, Encoding, EndianSlice,
    LittleEndian, Operation, Pointer, Register, RegisterRule, UnwindContext, UnwindContextStorage,
    UnwindExpression, UnwindSection, UnwindTableRow, X86_64,
};
use memplan_engine::owners::Rule;

const WORD: i64 = 8;

type Entries<'a> = EhFrame<EndianSlice<'a, LittleEndian>>;

/// A module's `.eh_frame_hdr` and `.eh_frame`, each with its address. Reading them allocates nothing.
#[derive(Clone, Copy)]
pub struct UnwindTables<'a> {
    /// `.eh_frame_hdr`.
    pub index: (u64, &'a [u8]),
    /// `.eh_frame`, and perhaps what follows it.
    pub entries: (u64, &'a [u8]),
}

/// What the tables say of a return address.
#[derive(Clone, Copy)]
pub struct Unwinding {
    /// How to find the caller.
    pub rule: Rule,
    /// The length of the whole function.
    pub code_size: u64,
}

struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    /// The integer registers and the return address. More would strain a small stack in a debug build.
    type Rules = [(Register, RegisterRule<usize>); 18];
    type Stack = [UnwindTableRow<usize, Self>; 3];
}

impl UnwindTables<'_> {
    /// The address of `.eh_frame`, by the `.eh_frame_hdr` at `address`.
    pub fn entries_address((address, index): (u64, &[u8])) -> Option<u64> {
        let bases = BaseAddresses::default().set_eh_frame_hdr(address);
        let index = EhFrameHdr::new(index, LittleEndian).parse(&bases, WORD as u8);
        match index.ok()?.eh_frame_ptr() {
            Pointer::Direct(address) => Some(address),
            Pointer::Indirect(_) => None,
        }
    }

    /// `None` if they do not cover the call that returns to this address.
    pub fn at(&self, return_address: u64) -> Option<Unwinding> {
        let call = return_address.checked_sub(1)?;
        let bases =
            (BaseAddresses::default().set_eh_frame_hdr(self.index.0)).set_eh_frame(self.entries.0);
        let mut entries = EhFrame::new(self.entries.1, LittleEndian);
        entries.set_address_size(WORD as u8);
        let index = EhFrameHdr::new(self.index.1, LittleEndian)
            .parse(&bases, WORD as u8)
            .ok()?;
        let function = (index.table()?)
            .fde_for_address(&entries, &bases, call, EhFrame::cie_from_offset)
            .ok()?;
        let mut context = UnwindContext::<usize, OnStack>::new_in();
        let row = function
            .unwind_info_for_address(&entries, &bases, &mut context, call)
            .ok()?;
        let rule = match row.register(X86_64::RA) {
            _ if function.is_signal_trampoline() && is_kernels(row, &entries) => Some(Rule::Signal),
            Some(RegisterRule::Undefined) => Some(Rule::Outermost),
            Some(RegisterRule::Offset(offset)) if offset == -WORD => {
                rule_of(row, &entries, function.cie().encoding())
            }
            _ => None,
        };
        Some(Unwinding {
            rule: rule.unwrap_or_default(),
            code_size: function.len(),
        })
    }
}

fn words<T: TryFrom<i64>>(bytes: i64) -> Option<T> {
    T::try_from(bytes / WORD).ok().filter(|_| bytes % WORD == 0)
}

fn rule_of(
    row: &UnwindTableRow<usize, OnStack>,
    entries: &Entries<'_>,
    encoding: Encoding,
) -> Option<Rule> {
    // The distance from `rbp` that an expression starts with, and whether it goes on to load from there.
    let from_bp = |expression: &UnwindExpression<usize>| {
        let mut steps = expression.get(entries).ok()?.operations(encoding);
        let Some(Operation::RegisterOffset {
            register: X86_64::RBP,
            offset,
            ..
        }) = steps.next().ok()?
        else {
            return None;
        };
        let loads = steps
            .next()
            .ok()?
            .map(|it| matches!(it, Operation::Deref { .. }));
        (loads != Some(false) && steps.next().ok()?.is_none()).then_some((offset, loads.is_some()))
    };
    match (row.cfa(), row.register(X86_64::RBP)) {
        (&CfaRule::RegisterAndOffset { register, offset }, bp) => {
            let saved_bp = match bp {
                None | Some(RegisterRule::SameValue) => 0,
                Some(RegisterRule::Offset(offset)) => words(offset.checked_neg()?)?,
                Some(_) => return None,
            };
            let words = words(offset)?;
            match register {
                X86_64::RSP => Some(Rule::FromSp { words, saved_bp }),
                X86_64::RBP => Some(Rule::FromBp { words, saved_bp }),
                _ => None,
            }
        }
        (CfaRule::Expression(end), Some(RegisterRule::Expression(bp))) => {
            let (offset, loads) = from_bp(end)?;
            let words = words(offset.checked_neg()?)?;
            (loads && from_bp(&bp)? == (0, false)).then_some(Rule::Realigned { words })
        }
        _ => None,
    }
}

/// Stack switchers mark their frames as signal frames too. The kernel's ends at `*(rsp + 160)`.
fn is_kernels(row: &UnwindTableRow<usize, OnStack>, entries: &Entries<'_>) -> bool {
    const END: [u8; 4] = [DW_OP_breg7.0, 0xA0, 0x01, DW_OP_deref.0];
    let bytes = |end: &UnwindExpression<usize>| end.get(entries).ok().map(|it| it.0.slice());
    matches!(row.cfa(), CfaRule::Expression(end) if bytes(end) == Some(&END))
}
