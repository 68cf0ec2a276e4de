//! A stack's bookmarks, and blocks that are popped in reverse order.

use core::cell::{Cell, UnsafeCell};
use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use memplan::{CHECKED, External, foreign};

use crate::blocks::{allocate, impossible_size};
use crate::cause::Wanted;
use crate::fault::region_at_fault;
use crate::origin::Origin;
use crate::plan::Kind;
use crate::region::{Form, Region};
use crate::status::{self, Outcome, Status, or_null, required, status_of};
use crate::text::Text;

/// A position in a stack, to rewind to any number of times. It goes stale when the stack is rewound
/// to an earlier one, or reset. One of all zeros is never valid.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Bookmark {
    /// For the library alone.
    pub opaque: [u64; 3],
}

pub(crate) struct Stack {
    stack: UnsafeCell<memplan::Stack<'static>>,
    /// Whether `change` has the stack borrowed. Only a checked build can raise a fault meanwhile.
    is_changing: Cell<bool>,
    /// The highest payload from `memplan_malloc` that still has its bytes, if that is known.
    pub(crate) newest: Cell<Option<NonNull<u8>>>,
}

impl Stack {
    pub(crate) fn new(stack: memplan::Stack<'static>) -> Self {
        Self {
            stack: UnsafeCell::new(stack),
            is_changing: Cell::new(false),
            newest: Cell::new(None),
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> &memplan::Stack<'static> {
        // SAFETY: the callers of `change` promise that it never overlaps with this.
        unsafe { &*self.stack.get() }
    }

    /// The stack, for a call that only reads it, and so may come from a fault handler.
    ///
    /// During a `change`, only the reference that the fault was raised with may be used.
    pub(crate) fn described(&self) -> &dyn memplan::Region {
        /// For the one fault of another region that a change can raise: a call stack that is too deep.
        static UNREADABLE: External = External::new("", memplan::Kind::Stack);
        if !CHECKED || !self.is_changing.get() {
            return self.get();
        }
        // SAFETY: the handler is running, and the result does not outlast the call that it made.
        let at_fault = region_at_fault().map(|region| unsafe { region.as_ref() });
        let is_stack = |region: &&dyn memplan::Region| region.usage().kind == memplan::Kind::Stack;
        at_fault.filter(is_stack).unwrap_or(&UNREADABLE)
    }

    /// # Safety
    ///
    /// No other call on the stack may be under way, or start meanwhile except through `described`.
    unsafe fn change<R>(&self, change: impl FnOnce(&mut memplan::Stack<'static>) -> R) -> R {
        self.is_changing.set(CHECKED);
        // SAFETY: the caller's promise.
        let result = change(unsafe { &mut *self.stack.get() });
        self.is_changing.set(false);
        result
    }

    /// Like `change`, for one that may free blocks.
    ///
    /// # Safety
    ///
    /// As for `change`.
    pub(crate) unsafe fn lower<R>(
        &self,
        change: impl FnOnce(&mut memplan::Stack<'static>) -> R,
    ) -> R {
        self.newest.set(None);
        // SAFETY: the caller's promise.
        unsafe { self.change(change) }
    }
}

#[inline(always)]
fn stack_of(region: Option<&Region>) -> Outcome<(&Region, &Stack)> {
    let region = required(region, "stack")?;
    match region.form {
        Form::Stack(stack) => Ok((region, stack)),
        _ => Err(region.is_not(Wanted::Only(Kind::Stack))),
    }
}

/// Bookmarks a stack. Eight bookmarks cost nothing, and each further one takes 32 bytes of the
/// budget until it goes stale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_mark_at(
    stack: Option<&Region>,
    bookmark: Option<&mut MaybeUninit<Bookmark>>,
    file: Text,
    line: c_int,
) -> Status {
    let origin = Origin { file, line };
    status_of(|| {
        let bookmark = required(bookmark, "bookmark")?.write(Bookmark { opaque: [0; 3] });
        let (region, stack) = stack_of(stack)?;
        // SAFETY: by the crate's contract this is the only call on the stack.
        let marked = unsafe { stack.change(|stack| foreign::mark(stack, origin.for_record())) };
        bookmark.opaque = marked.map_err(|unmet| {
            status::full(origin, |site| foreign::refuse(stack.get(), unmet, site))
        })?;
        region.count_cursor();
        Ok(())
    })
}

/// Frees all that the stack has allocated since the bookmark was made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_rewind_at(
    stack: Option<&Region>,
    bookmark: Bookmark,
    file: Text,
    line: c_int,
) -> Status {
    status_of(|| {
        let ((region, stack), site) = (stack_of(stack)?, Origin { file, line }.for_record());
        // SAFETY: by the crate's contract this is the only call on the stack.
        let rewound = unsafe { stack.lower(|stack| foreign::rewind(stack, bookmark.opaque, site)) };
        region.count_cursor();
        rewound.map_err(|bad| {
            Status::Stale.because(format_args!("region `{}`: {bad}", stack.get().name()))
        })
    })
}

/// Like `memplan_alloc` on a stack, for a block that will be popped. If it needs padding it gets at
/// least three words, so that popping it restores the stack exactly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_push_at(
    stack: Option<&Region>,
    size: usize,
    align: usize,
    file: Text,
    line: c_int,
) -> *mut c_void {
    or_null(|| {
        let (region, stack) = stack_of(stack)?;
        allocate(stack.get(), size, align, Origin { file, line })
            .inspect(|_| region.count_block(0, size))
    })
}

/// Frees a block from `memplan_push`, whose size is `size`. It fails, and frees nothing, if a newer
/// block or bookmark lies above it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memplan_pop_at(
    stack: Option<&Region>,
    block: *mut c_void,
    size: usize,
    file: Text,
    line: c_int,
) -> Status {
    status_of(|| {
        let (region, stack) = stack_of(stack)?;
        let (stack, site) = (stack.get(), Origin { file, line }.for_record());
        let block = required(NonNull::new(block.cast()), "block")?;
        match isize::try_from(size) {
            Ok(0) => Ok(()),
            // SAFETY: by the crate's contract the block is live and has this size.
            Ok(_) => unsafe {
                foreign::check_top(stack, block, size, site)
                    .map_err(|misuse| Status::OutOfOrder.because(misuse))?;
                foreign::free(stack, block, size, site);
                region.count_cursor();
                Ok(())
            },
            Err(_) => Err(impossible_size(size)),
        }
    })
}
