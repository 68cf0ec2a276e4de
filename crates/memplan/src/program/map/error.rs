//! Mistakes in a map, worded once for both the compiler and run time.

use core::error::Error;
use core::fmt::{self, Write};

use memplan_engine::optimiser::FOR_C_FIRMWARE;

use crate::base::report::Commas;

/// A map that cannot be laid out, or a region that cannot be taken from it.
///
/// ```
/// use memplan::{Arena, KIB, Plan, Spec};
///
/// let frame = Spec::of::<Arena>("frame", KIB);
/// let error = Plan::new("game", 64 * KIB).with(frame).with(frame).check().unwrap_err();
/// assert_eq!(error.name(), "frame");
/// assert_eq!(error.to_string(), "two regions are called `frame`");
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct MapError {
    name: &'static str,
    kind: MapErrorKind,
    /// That of `kind`. It is chosen where the error is made, so a program links only those it can meet.
    /// A firmware in C can meet most, and chooses when it displays one, which it may never do.
    template: [&'static str; !FOR_C_FIRMWARE as usize],
    other: &'static str,
    numbers: [usize; 2],
}

/// The kinds of [`MapError`].
///
/// ```
/// use memplan::{KIB, Map, MapErrorKind, Plan};
///
/// let error = Map::over(&Plan::new("game", 64 * KIB), &mut []).unwrap_err();
/// assert_eq!(error.kind(), MapErrorKind::BufferTooSmall);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapErrorKind {
    /// A region ends past the map's total.
    DoesNotFit,
    /// A region is pinned below the end of the one before it.
    Overlap,
    /// A region is pinned below the map's origin.
    BeforeOrigin,
    /// A region is pinned at an offset that its alignment forbids.
    MisalignedPin,
    /// An alignment is not a power of two.
    BadAlignment,
    /// A heap has more than 16 GiB, or a pool more than 4,294,967,294 slots.
    TooLarge,
    /// An offset does not fit in a `usize`.
    PastAddressSpace,
    /// Two regions have one name.
    DuplicateName,
    /// The plan has more regions than it has room for.
    TooManyRegions,
    /// The caller's buffer is too small for the map.
    BufferTooSmall,
    /// The operating system refused the address space.
    OsRefused,
    /// The map has no region of this name.
    NoSuchRegion,
    /// The region was planned as another [`Kind`](crate::Kind), or as a pool of other slots.
    WrongKind,
    /// The region has been taken before.
    AlreadyTaken,
}

impl MapError {
    /// What is wrong.
    pub const fn kind(&self) -> MapErrorKind {
        self.kind
    }

    /// The name of the region at fault, or of the map.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    #[inline(always)]
    pub(super) const fn about(name: &'static str, kind: MapErrorKind) -> Self {
        Self::with_number(name, kind, 0)
    }

    #[inline(always)]
    pub(super) const fn with_number(name: &'static str, kind: MapErrorKind, number: usize) -> Self {
        Self {
            name,
            kind,
            template: [Self::template(kind); !FOR_C_FIRMWARE as usize],
            other: "",
            numbers: [number, 0],
        }
    }

    pub(super) const fn overlap(name: &'static str, other: &'static str, bytes: usize) -> Self {
        Self {
            other,
            ..Self::with_number(name, MapErrorKind::Overlap, bytes)
        }
    }

    pub(super) const fn buffer_too_small(name: &'static str, needed: usize, len: usize) -> Self {
        Self {
            numbers: [needed, len],
            ..Self::about(name, MapErrorKind::BufferTooSmall)
        }
    }

    /// Stops the compiler, when a constant is evaluated.
    pub(super) const fn panic(&self) -> ! {
        panic!("{}", self.message().as_str())
    }

    /// A template is ASCII. In it, `$` is the name, `@` the other name, and each `#` the next number.
    #[inline(always)]
    const fn template(kind: MapErrorKind) -> &'static str {
        match kind {
            MapErrorKind::DoesNotFit => {
                "region `$` does not fit: it ends # B past the end of the map"
            }
            MapErrorKind::Overlap => {
                "region `$` overlaps: it is pinned # B before the end of `@`, which is declared above it"
            }
            MapErrorKind::BeforeOrigin => {
                "region `$` is pinned # B before the map's origin; a pinned offset counts the origin"
            }
            MapErrorKind::MisalignedPin => {
                "region `$` is pinned at an offset that is no multiple of #"
            }
            MapErrorKind::BadAlignment => {
                "region `$` asks for alignment #, which is no power of two"
            }
            MapErrorKind::TooLarge => {
                "region `$` is too large: a heap has at most 16 GiB, and a pool 4,294,967,294 slots"
            }
            MapErrorKind::PastAddressSpace => "`$` ends past the end of the address space",
            MapErrorKind::DuplicateName => "two regions are called `$`",
            MapErrorKind::TooManyRegions => {
                "region `$` is one too many: the plan has room for #; use `Plan::with_capacity`"
            }
            MapErrorKind::BufferTooSmall => {
                "map `$` needs # B, alignment included, and the buffer has # B"
            }
            MapErrorKind::OsRefused => {
                "the operating system refused # B of address space for map `$`"
            }
            MapErrorKind::NoSuchRegion => "the map has no region called `$`",
            MapErrorKind::WrongKind => {
                "region `$` was planned as another kind, or with other slots"
            }
            MapErrorKind::AlreadyTaken => "region `$` has been taken already",
        }
    }

    const fn message(&self) -> Message {
        let mut message = Message {
            bytes: [0; 512],
            len: 0,
        };
        let (mut rest, mut numbers) = (Self::template(self.kind).as_bytes(), 0);
        while let [next, after @ ..] = rest {
            match *next {
                b'$' => message.push_name(self.name),
                b'@' => message.push_name(self.other),
                b'#' => {
                    message.push_number(self.numbers[numbers]);
                    numbers += 1;
                }
                byte => message.push(byte),
            }
            rest = after;
        }
        message
    }
}

/// Text that can be built where `format_args!` cannot run.
struct Message {
    bytes: [u8; 512],
    len: usize,
}

impl Message {
    /// Two names of this length fit beside any template.
    const LONGEST_NAME: usize = 160;

    const fn push(&mut self, byte: u8) {
        self.bytes[self.len] = byte;
        self.len += 1;
    }

    const fn push_name(&mut self, name: &str) {
        let mut index = 0;
        while index < name.len() && (index < Self::LONGEST_NAME || !name.is_char_boundary(index)) {
            self.push(name.as_bytes()[index]);
            index += 1;
        }
    }

    const fn push_number(&mut self, number: usize) {
        let mut buffer = [0; Commas::LONGEST];
        let mut rest = Commas(number as u64).ascii(&mut buffer);
        while let [next, after @ ..] = rest {
            self.push(*next);
            rest = after;
        }
    }

    const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}

impl fmt::Display for MapError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut numbers = self.numbers.iter();
        let template = self.template.first().copied();
        template
            .unwrap_or_else(|| Self::template(self.kind))
            .bytes()
            .try_for_each(|next| match next {
                b'$' => f.write_str(self.name),
                b'@' => f.write_str(self.other),
                b'#' => write!(f, "{}", Commas(numbers.next().map_or(0, |&it| it as u64))),
                ascii => f.write_char(ascii.into()),
            })
    }
}

/// The message, since that is what `unwrap` and an error out of `main` should show.
impl fmt::Debug for MapError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for MapError {}

#[cfg(test)]
mod tests {
    use std::string::ToString;

    use super::*;

    #[test]
    fn the_compiler_and_a_running_program_say_the_same() {
        for error in [
            MapError::overlap("müsic", "frame", 1024),
            MapError::buffer_too_small("game", usize::MAX, 0),
            MapError::about("frame", MapErrorKind::TooLarge),
        ] {
            assert_eq!(error.message().as_str(), error.to_string());
        }
    }

    #[test]
    fn the_compiler_cuts_a_very_long_name_between_characters() {
        static NAME: std::sync::LazyLock<std::string::String> =
            std::sync::LazyLock::new(|| "€".repeat(400));
        let message = MapError::overlap(&NAME, &NAME, usize::MAX).message();
        assert!(message.as_str().ends_with("€`, which is declared above it"));
    }
}
