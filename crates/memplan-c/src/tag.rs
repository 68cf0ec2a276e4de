//! Tags, which count the blocks of the malloc family. A block's header holds its tag's number.

use core::ffi::{c_int, c_void};
use core::mem::{self, MaybeUninit};
use core::ptr::NonNull;

use memplan::TagGuard;
use memplan::foreign::{ForeignLine, tags};
use memplan::report::Commas;
use memplan_engine::malloc::Block;
use memplan_engine::sync::Link;

use crate::figures::Figures;
use crate::malloc::counted::{ACCOUNTS, Accounts};
use crate::origin::Origin;
use crate::platform::{self, Shared};
use crate::status::{self, Outcome, Status, expect_no_spare, give, required, span_at, status_of};
use crate::text::Text;

/// The most tags in a program.
pub const MEMPLAN_MAX_TAGS: usize = 64;

/// The number of `untagged`. A block that is not counted has 0, and the program's tags count from 1.
const UNTAGGED: u32 = u32::MAX;

static TAGS: [Link<Tag>; MEMPLAN_MAX_TAGS] = [const { Link::empty() }; MEMPLAN_MAX_TAGS];

/// A name for what is allocated under it. It lasts as long as the program.
pub struct Tag(memplan::Tag);

/// What a tag is made from. Only the name is needed; leave the rest zero.
#[derive(Debug)]
#[repr(C)]
pub struct TagSpec {
    /// Its name in errors and reports, which is copied.
    pub name: Text,
    /// A request that would take it past this many bytes is refused. 0 is no budget.
    pub budget: usize,
    /// The first request that takes it past this many bytes tells the fault handler. 0 is no budget.
    pub soft_budget: usize,
    /// Room for later versions. It must be zero.
    pub spare: [usize; 4],
}

/// A stay under a tag, and the way back from it.
#[repr(C)]
pub struct TagScope {
    /// For the library alone.
    pub opaque: [*mut c_void; 8],
}

/// What a `TagScope` holds, which is all zeros unless it is open.
#[repr(C)]
struct Stay {
    is_open: usize,
    guard: MaybeUninit<TagGuard>,
}

const _: () = assert!(
    size_of::<Stay>() <= size_of::<TagScope>() && align_of::<Stay>() <= align_of::<TagScope>()
);

fn numbered(number: u32) -> &'static memplan::Tag {
    let tag = TAGS.get((number as usize).wrapping_sub(1));
    tag.and_then(Link::get)
        .map_or(tags::untagged(), |tag| &tag.0)
}

fn charge(
    old: Option<Block>,
    size: usize,
    origin: Origin,
    get: &mut dyn FnMut(u32) -> Outcome<Block>,
) -> Outcome<Block> {
    let number = match (old, tags::current_number()) {
        (Some(old), _) => old.owner,
        (None, 0) => UNTAGGED,
        (None, current) => current.into(),
    };
    let (tag, old_size) = (numbered(number), old.map_or(0, |old| old.size));
    tags::charge(tag, (old_size, size), || get(number))
        .unwrap_or_else(|| Err(status::full(origin, |site| tags::refuse(tag, size, site))))
}

fn credit(block: Block) {
    tags::credit(numbered(block.owner), block.size);
}

/// The size of a buffer, at any address, that holds a tag.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_tag_bytes_needed() -> usize {
    size_of::<Tag>() + align_of::<Tag>() - 1
}

/// Makes a tag in the `size` bytes at `buffer`, which must last for the rest of the program. From the
/// first tag on, each new block of the malloc family in a heap is charged to its thread's innermost
/// tag, or to `untagged`. Returns null on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_tag_create(
    spec: Option<&TagSpec>,
    buffer: *mut c_void,
    size: usize,
) -> Option<&'static Tag> {
    let create = || {
        let spec = required(spec, "spec")?;
        expect_no_spare(&spec.spare, "spec")?;
        let mut bytes = span_at(buffer.cast::<MaybeUninit<u8>>(), size, "buffer")?;
        if size < memplan_tag_bytes_needed() {
            let [size, needed] = [size, memplan_tag_bytes_needed()].map(|it| Commas(it as u64));
            return Err(Status::BadPlan.because(format_args!(
                "the buffer has {size} B, and `memplan_tag_bytes_needed` asks for {needed} B"
            )));
        }
        // SAFETY: by the crate's contract the buffer is the tag's for good, and any bytes are a valid
        // `MaybeUninit`.
        let (_, places, _) = unsafe { bytes.as_mut().align_to_mut() };
        add(spec, required(places.first_mut(), "buffer")?)
    };
    let tag = create().ok()?;
    tags::list(&tag.0);
    ACCOUNTS.set(Some(&Accounts { charge, credit }));
    Some(tag)
}

fn add(spec: &TagSpec, place: &'static mut MaybeUninit<Tag>) -> Outcome<&'static Tag> {
    let name = platform::keep_name(spec.name.required("name")?)?;
    let or_none = |budget| if budget == 0 { usize::MAX } else { budget };
    let tag = memplan::Tag::new(name)
        .with_budget(or_none(spec.budget))
        .with_soft_budget(or_none(spec.soft_budget));
    static NUMBERING: Shared<()> = Shared::new(());
    NUMBERING.with(|()| give_number(tag, place))
}

fn give_number(tag: memplan::Tag, place: &'static mut MaybeUninit<Tag>) -> Outcome<&'static Tag> {
    let name = tag.name();
    let earlier = TAGS.iter().map_while(Link::get).map(|tag| &tag.0);
    if (earlier.clone().chain([tags::untagged()])).any(|other| other.name() == name) {
        return Err(Status::InUse.because(format_args!("there is a tag called `{name}` already")));
    }
    let index = earlier.count();
    let link = TAGS.get(index).ok_or_else(|| {
        Status::Unsupported.because(format_args!(
            "a program has at most {MEMPLAN_MAX_TAGS} tags"
        ))
    })?;
    let tag: &'static Tag = place.write(Tag(tags::numbered(tag, index as u8 + 1)));
    link.set(Some(tag));
    Ok(tag)
}

/// Makes `tag` this thread's current one, until `scope` is left. A new thread starts under no tag.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_tag_enter_at(
    tag: Option<&'static Tag>,
    scope: Option<&mut MaybeUninit<TagScope>>,
    file: Text,
    line: c_int,
) -> Status {
    static UNKNOWN: ForeignLine = ForeignLine {
        file: "an unknown line",
        line: 0,
    };
    status_of(|| {
        let scope = required(scope, "scope")?;
        *scope = MaybeUninit::zeroed();
        let site = Origin { file, line }.site().unwrap_or(UNKNOWN.site());
        let guard = MaybeUninit::new(tags::enter(&required(tag, "tag")?.0, site));
        // SAFETY: a scope has the size and the alignment for it.
        unsafe { (scope.as_mut_ptr().cast::<Stay>()).write(Stay { is_open: 1, guard }) };
        Ok(())
    })
}

/// Leaves the tag that this thread entered with `scope`, and any that it has entered since.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_tag_leave(scope: Option<&mut MaybeUninit<TagScope>>) -> Status {
    status_of(|| {
        let scope = NonNull::from(required(scope, "scope")?);
        // SAFETY: by the crate's contract it is all zeros, or as `memplan_tag_enter_at` wrote it.
        let stay = unsafe { scope.cast::<Stay>().as_mut() };
        if mem::take(&mut stay.is_open) == 0 {
            return Err(Status::Stale.because("the scope has been left, or was never entered"));
        }
        // SAFETY: an open stay has a guard, and it is open no longer.
        unsafe { stay.guard.assume_init_drop() };
        Ok(())
    })
}

/// Gives the tag's figures. They count the bytes asked for, without any header.
#[unsafe(no_mangle)]
pub extern "C" fn memplan_tag_get_figures(
    tag: Option<&Tag>,
    figures: Option<&mut MaybeUninit<Figures>>,
) -> Status {
    give(figures, "figures", || {
        Ok(required(tag, "tag")?.0.usage().into())
    })
}
