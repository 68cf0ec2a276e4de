//! A heap's `malloc` blocks, charged to tags once the program has any.

use memplan::foreign::General;
use memplan_engine::malloc::Block;
use memplan_engine::sync::Link;

use super::backing::Request;
use crate::origin::Origin;
use crate::status::Outcome;

/// The first tag sets it, so that a program with none links none of their code.
pub(crate) static ACCOUNTS: Link<Accounts> = Link::empty();

/// Makes or resizes a block, which is given this as its owner.
type Get<'a> = &'a mut dyn FnMut(u32) -> Outcome<Block>;

/// A block is counted if its owner is not 0.
pub(crate) struct Accounts {
    /// Makes a block of this size, or resizes a counted one to it, if its tag's budget allows.
    pub(crate) charge: fn(Option<Block>, usize, Origin, Get<'_>) -> Outcome<Block>,
    /// A counted block has been freed.
    pub(crate) credit: fn(Block),
}

impl<R: General> Request<'_, R> {
    /// Like `new_block`.
    #[inline(always)]
    pub(super) fn new_counted(self, size: usize, align: usize) -> Outcome<Block> {
        let Some(accounts) = ACCOUNTS.get() else {
            return self.new_block(size, align);
        };
        apart(move || {
            (accounts.charge)(None, size, self.origin, &mut |owner| {
                // SAFETY: the block has just been made.
                Ok(unsafe { self.new_block(size, align)?.given_to(owner) })
            })
        })
    }

    /// # Safety
    ///
    /// As for `resized`.
    #[inline(always)]
    pub(super) unsafe fn resize_counted(self, block: Block, size: usize) -> Outcome<Block> {
        // SAFETY: the caller's promise. Only one of the calls is made, once.
        unsafe {
            match accounts_of(block) {
                None => self.resized(block, size),
                Some(accounts) => apart(move || {
                    let resize = &mut |_| self.resized(block, size);
                    (accounts.charge)(Some(block), size, self.origin, resize)
                }),
            }
        }
    }

    /// # Safety
    ///
    /// As for `free`.
    #[inline(always)]
    pub(super) unsafe fn free_counted(self, block: Block) {
        // SAFETY: the caller's promise.
        unsafe {
            match accounts_of(block) {
                None => self.free(block),
                Some(accounts) => apart(move || {
                    self.free(block);
                    (accounts.credit)(block);
                }),
            }
        }
    }
}

#[inline(always)]
fn accounts_of(block: Block) -> Option<&'static Accounts> {
    (block.owner != 0).then(|| ACCOUNTS.get())?
}

/// Keeps `body` out of the paths that a program without tags takes.
#[cold]
#[inline(never)]
fn apart<R>(body: impl FnOnce() -> R) -> R {
    body()
}
