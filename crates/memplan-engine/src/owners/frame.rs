//! What is known of a return address, and how to get from it to the next.

/// The number of a return address in its file, or of a plain site. The front door gives them out.
pub type PlaceId = u32;

/// Heads a backtrace whose outer frames are missing.
pub const CUT: PlaceId = 1;
/// The whole backtrace of the owners that there was no room to keep apart.
pub const FOLDED: PlaceId = 2;
/// The first that a front door may give out. Place 0 is code that lies in no file.
pub const FIRST_PLACE: PlaceId = 3;
/// How many return addresses can be told apart.
pub const MOST_PLACES: usize = 1 << 18;

const WORD: usize = size_of::<usize>();
/// A frame that seems larger than this comes from a wrong unwind table.
const LARGEST_FRAME: usize = 64 << 20;

/// The state of a function that is waiting for a call to return, on x86-64.
#[derive(Clone, Copy)]
pub struct Registers {
    /// Where it will go on.
    pub address: usize,
    /// Its stack pointer then.
    pub sp: usize,
    /// Its `rbp`.
    pub bp: usize,
}

/// Where a frame ends. The last word before the end is the next return address. `saved_bp` is how
/// many words below the end the caller's `rbp` is, or 0 if that is still in its register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Rule {
    /// The caller cannot be found.
    #[default]
    Unknown,
    /// There is no caller.
    Outermost,
    /// It ends `words` above the stack pointer.
    FromSp { words: u32, saved_bp: u16 },
    /// It ends `words` above `rbp`.
    FromBp { words: u32, saved_bp: u16 },
    /// It has aligned its stack, and keeps its end `words` below `rbp`, which points at the caller's.
    Realigned { words: u32 },
    /// It is the kernel's frame under a signal handler.
    Signal,
}

/// What a function is to the one call site that a capture's `sites` give a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Worth reporting.
    #[default]
    Site,
    /// It allocates for its caller, like `xmalloc`.
    Wrapper,
    /// It is in the C or C++ runtime.
    Runtime,
}

/// A place, a rule, a role and whether the code can be unloaded, in one word. Any bits are valid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame(pub u64);

impl Frame {
    /// Code in no file, which other code may replace.
    pub const UNKNOWN: Self = Self(Self::UNLOADABLE);

    const UNLOADABLE: u64 = 1 << 25;
    const MOST_WORDS: u32 = (1 << 22) - 1;

    /// `place` must be below 2²⁰.
    pub fn new(place: PlaceId, rule: Rule, role: Role, is_unloadable: bool) -> Self {
        let (kind, words, saved_bp) = match rule {
            Rule::Outermost => (1, 0, 0),
            Rule::FromSp { words, saved_bp } => (2, words, saved_bp),
            Rule::FromBp { words, saved_bp } => (3, words, saved_bp),
            Rule::Realigned { words } => (4, words, 0),
            Rule::Signal => (5, 0, 0),
            Rule::Unknown => (0, 0, 0),
        };
        let rule = match words <= Self::MOST_WORDS {
            true => kind << 20 | u64::from(words) << 26 | u64::from(saved_bp) << 48,
            false => 0,
        };
        let flags = (role as u64) << 23 | if is_unloadable { Self::UNLOADABLE } else { 0 };
        Self(u64::from(place) | rule | flags)
    }

    /// Its place.
    #[inline(always)]
    pub fn place(self) -> PlaceId {
        self.0 as PlaceId & ((1 << 20) - 1)
    }

    /// Its role.
    pub fn role(self) -> Role {
        [Role::Site, Role::Wrapper, Role::Runtime, Role::Runtime][(self.0 >> 23) as usize & 3]
    }

    #[inline(always)]
    pub(super) fn is_unloadable(self) -> bool {
        self.0 & Self::UNLOADABLE != 0
    }

    /// Its rule.
    #[inline(always)]
    pub fn rule(self) -> Rule {
        let words = (self.0 >> 26) as u32 & Self::MOST_WORDS;
        let saved_bp = (self.0 >> 48) as u16;
        match self.0 >> 20 & 7 {
            2 => Rule::FromSp { words, saved_bp },
            3 => Rule::FromBp { words, saved_bp },
            1 => Rule::Outermost,
            4 => Rule::Realigned { words },
            5 => Rule::Signal,
            _ => Rule::Unknown,
        }
    }
}

/// One step outwards, and what must stay the same for it to lead to the same frame again.
pub(super) struct Step {
    pub(super) caller: Registers,
    /// The `rbp` that it relied on, 0 for none, or [`Step::UNREPEATABLE`].
    pub(super) needs_bp: usize,
    /// The address that it loaded the caller's `rbp` from, or 0.
    pub(super) bp_at: usize,
}

impl Step {
    /// No step succeeds with this `rbp`.
    pub(super) const UNREPEATABLE: usize = usize::MAX;

    /// `read` gives the word at an address, if that can be read.
    #[inline(always)]
    pub(super) fn take(
        rule: Rule,
        at: Registers,
        mut read: impl FnMut(usize) -> Option<usize>,
    ) -> Option<Self> {
        let above = |base: usize, words: u32| base.wrapping_add(words as usize * WORD);
        let below = |base: usize, words: u32| base.wrapping_sub(words as usize * WORD);
        let saved = |end, words: u16| {
            if words == 0 {
                0
            } else {
                below(end, words.into())
            }
        };
        let (end, needs_bp, bp_at) = match rule {
            Rule::FromSp { words, saved_bp } => {
                let end = above(at.sp, words);
                (end, 0, saved(end, saved_bp))
            }
            Rule::FromBp { words, saved_bp } => {
                let end = above(at.bp, words);
                (end, at.bp, saved(end, saved_bp))
            }
            Rule::Realigned { words } => (read(below(at.bp, words))?, Self::UNREPEATABLE, at.bp),
            Rule::Signal => {
                // These are the words of a `ucontext_t`. The address follows no call, so it is
                // moved to look as if it did.
                let caller = Registers {
                    bp: read(above(at.sp, 15))?,
                    sp: read(above(at.sp, 20))?,
                    address: read(above(at.sp, 21))?.wrapping_add(1),
                };
                return Some(Self {
                    caller,
                    needs_bp: Self::UNREPEATABLE,
                    bp_at: 0,
                });
            }
            Rule::Unknown | Rule::Outermost => return None,
        };
        (1..LARGEST_FRAME)
            .contains(&end.wrapping_sub(at.sp))
            .then_some(())?;
        let caller = Registers {
            address: read(below(end, 1))?,
            sp: end,
            bp: if bp_at == 0 { at.bp } else { read(bp_at)? },
        };
        Some(Self {
            caller,
            needs_bp,
            bp_at,
        })
    }
}
