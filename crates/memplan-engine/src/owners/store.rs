//! The backtraces and accounts of a whole program, in a fixed number of bytes.
//!
//! Every field is atomic, any bits are valid and zeroes are an empty store, so it may lie in memory
//! that is shared with another process.

use core::ptr::NonNull;
use core::slice;

use super::account::{Account, Amount, Key, Peak, Reading, Returned, join};
use super::frame::{FOLDED, PlaceId};
use super::sampling::Stamp;
use super::tree::{Node, NodeId, ROOT, Tree};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicUsize, advance};
use crate::threads;

/// The number of a region or a tag. 0 is none.
pub type Row = u16;
/// Every row is below this.
pub const ROWS: usize = 8192;

/// The number of an account. 0 is none.
pub type AccountId = u32;

/// What a block's owner has besides its backtrace, and the frame that the program is in.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Context {
    pub region: Row,
    pub tag: Row,
    pub frame: u32,
}

const NODES_PER_ACCOUNT: usize = 7;
const BYTES_PER_ACCOUNT: usize =
    size_of::<Account>() + size_of::<Returned>() + NODES_PER_ACCOUNT * size_of::<Node>();

/// Keys that are no places. A context is a path of two keys under the first. An account is a leaf
/// under its backtrace, whose key is the second plus its context's node.
const CONTEXTS: u32 = 1 << 30;
const LEAF: u32 = 1 << 31;

#[repr(C)]
struct Head {
    peaks: [Peak; ROWS],
    counts: Counts,
    stretch: AtomicU32,
    /// Not zero once a thread has freed another's block.
    has_returns: AtomicU32,
}

/// Apart from what every call reads.
#[repr(C, align(64))]
struct Counts {
    nodes: AtomicUsize,
    /// The accounts of plain sites, and the others.
    accounts: [AtomicUsize; 2],
}

/// A view of the bytes.
#[derive(Clone, Copy)]
pub struct Store<'a> {
    head: &'a Head,
    accounts: &'a [Account],
    returned: &'a [Returned],
    nodes: &'a [Node],
    /// The accounts below this are for plain sites, whose records have room for only a small number.
    plain_end: usize,
}

const _: () = assert!(size_of::<Head>() + BYTES_PER_ACCOUNT <= Store::LEAST_BYTES);

impl<'a> Store<'a> {
    /// The bytes for about 650,000 accounts, of which three quarters are given out freely.
    pub const USUAL_BYTES: usize = 208 << 20;
    /// The fewest bytes that it can be given.
    pub const LEAST_BYTES: usize = 1 << 20;

    /// The bytes that hold this many accounts.
    pub const fn bytes_for(accounts: usize) -> usize {
        size_of::<Head>() + accounts * BYTES_PER_ACCOUNT
    }

    /// Accounts below `plain_end` are kept for plain sites.
    ///
    /// # Safety
    ///
    /// `bytes` must be aligned to a cache line, initialised, valid for `'a` and used only as this
    /// store. There must be at least `LEAST_BYTES` of them.
    pub unsafe fn over(bytes: NonNull<[u8]>, plain_end: usize) -> Self {
        let count = (bytes.len() - size_of::<Head>()) / BYTES_PER_ACCOUNT;
        let count = count.min(1 << Stamp::ACCOUNT_BITS);
        // SAFETY: the parts lie one after another within the bytes, each is aligned, and any bits
        // are valid for them.
        unsafe {
            let head = bytes.cast::<Head>();
            let accounts = head.add(1).cast::<Account>();
            let returned = accounts.add(count).cast::<Returned>();
            let nodes = returned.add(count).cast::<Node>();
            Self {
                head: head.as_ref(),
                accounts: slice::from_raw_parts(accounts.as_ptr(), count),
                returned: slice::from_raw_parts(returned.as_ptr(), count),
                nodes: slice::from_raw_parts(nodes.as_ptr(), count * NODES_PER_ACCOUNT),
                plain_end: plain_end.clamp(1, count),
            }
        }
    }

    /// The peak of a region or a tag.
    #[inline(always)]
    pub fn peak(&self, row: Row) -> &'a Peak {
        &self.head.peaks[usize::from(row) % ROWS]
    }

    /// How many moments have divided the owners.
    #[inline(always)]
    pub fn stretch(&self) -> u16 {
        self.head.stretch.load(Relaxed) as u16
    }

    /// Gives later blocks owners of their own, unless room is short. Returns whether it did.
    pub fn begin_stretch(&self) -> bool {
        let [plain, _] = self.account_counts();
        let has_room =
            self.stretch() < u16::MAX && self.fullness() < FULL / 2 && plain <= self.plain_end / 2;
        if has_room {
            self.head.stretch.fetch_add(1, Relaxed);
        }
        has_room
    }

    /// Counts a block that is freed, and returns the site of its account.
    #[inline(always)]
    pub fn freed(&self, stamp: Stamp, size: usize) -> PlaceId {
        self.subtract(stamp.account(), stamp.amount(size))
    }

    /// Takes `amount` off an account, and returns its site.
    #[inline(always)]
    pub fn subtract(&self, id: AccountId, amount: Amount) -> PlaceId {
        let Some(account) = self.account(id) else {
            return 0;
        };
        match usize::from(account.writer()) {
            writer @ ..threads::SLOTS if writer == threads::slot() => {
                account.change(self.peaks_of(account), amount, usize::wrapping_sub);
            }
            _ => self.give_back(id, account, amount),
        }
        account.site()
    }

    #[inline(never)]
    fn give_back(&self, id: AccountId, account: &Account, amount: Amount) {
        if self.head.has_returns.load(Relaxed) == 0 {
            self.head.has_returns.store(1, Relaxed);
        }
        self.returned[id as usize].add(self.peaks_of(account), amount);
    }

    /// Counts a block of a plain site, and returns its account. `site` is kept for the caller.
    /// It fails on a thread that has no slot.
    pub fn made_at(
        &self,
        (place, site): (PlaceId, PlaceId),
        context: Context,
        size: usize,
    ) -> Option<AccountId> {
        let writer = Some(threads::slot()).filter(|&slot| slot < threads::SLOTS)? as u16;
        let path = self.tree().child(ROOT, place, || true)?;
        let leaf = self.leaf_key(context, self.stretch(), writer)?;
        let leaf = self.tree().child(path, leaf, || true)?;
        let id = self.account_at(leaf, true, || (self.key(path, context), writer, site))?;
        self.add(
            id,
            Amount {
                bytes: size,
                blocks: 1,
            },
            context.frame,
        );
        Some(id)
    }

    /// A block that this thread is still building has grown in place. That is no new allocation.
    pub fn grow(&self, id: AccountId, bytes: usize) {
        if let Some(account) = self.account(id) {
            let amount = Amount { bytes, blocks: 0 };
            account.change(self.peaks_of(account), amount, usize::wrapping_add);
        }
    }

    /// The caller must be the account's writer.
    #[inline(always)]
    pub(super) fn add(&self, id: AccountId, amount: Amount, frame: u32) -> PlaceId {
        let Some(account) = self.account(id) else {
            return 0;
        };
        account.change(self.peaks_of(account), amount, usize::wrapping_add);
        account.count_allocations(amount.blocks, frame);
        account.site()
    }

    pub(super) fn key(&self, path: NodeId, Context { region, tag, .. }: Context) -> Key {
        let stretch = self.stretch();
        Key {
            region,
            path,
            tag,
            stretch,
        }
    }

    /// The key of the leaf that a backtrace has for this context, stretch and writer.
    pub(super) fn leaf_key(&self, context: Context, stretch: u16, writer: u16) -> Option<u32> {
        let keys = [
            CONTEXTS,
            join(context.region, context.tag),
            join(stretch, writer),
        ];
        let child = |parent, key| self.tree().child(parent, key, || true);
        Some(LEAF | keys.into_iter().try_fold(ROOT, child)?)
    }

    /// The account of a leaf, which only its writer may ask for.
    pub(super) fn account_at(
        &self,
        leaf: NodeId,
        is_plain: bool,
        describe: impl FnOnce() -> (Key, u16, PlaceId),
    ) -> Option<AccountId> {
        let link = &self.nodes.get(leaf as usize)?.below;
        if link.load(Acquire) == 0 {
            let ids = &self.id_ranges()[usize::from(!is_plain)];
            let next = |count: usize| (count < ids.len()).then(|| count + 1);
            let (index, _) = advance(&self.head.counts.accounts[usize::from(!is_plain)], next)?;
            let (key, writer, site) = describe();
            self.accounts[ids.start + index].open(key, writer, site);
            link.store((ids.start + index) as AccountId, Release);
        }
        Some(link.load(Relaxed))
    }

    pub(super) fn folded_path(&self) -> Option<NodeId> {
        self.tree().child(ROOT, FOLDED, || true)
    }

    /// How many bytes of blocks must be folded before one more gets an owner of its own. It is 0 until
    /// the store is three quarters full, and then doubles with each small part of the rest. The last
    /// part is kept for the accounts that others are folded into.
    pub(super) fn price(&self) -> usize {
        const STEPS: usize = 22;
        match self.fullness().checked_sub(FULL / 4 * 3) {
            None => 0,
            Some(past) => match past * (STEPS + 2) / (FULL / 4) {
                step @ ..STEPS => 64 << step,
                _ => usize::MAX,
            },
        }
    }

    /// Of the nodes or the backtraces' accounts, whichever is fuller, out of `FULL`.
    fn fullness(&self) -> usize {
        let part =
            |count: usize, of: usize| (count as u64 * FULL as u64 / of.max(1) as u64) as usize;
        let accounts = part(self.account_counts()[1], self.id_ranges()[1].len());
        accounts.max(part(self.node_count(), self.nodes.len()))
    }

    #[inline(always)]
    pub(super) fn tree(&self) -> Tree<'a> {
        Tree {
            nodes: self.nodes,
            count: &self.head.counts.nodes,
        }
    }

    #[inline(always)]
    fn account(&self, id: AccountId) -> Option<&'a Account> {
        self.accounts.get(id as usize).filter(|_| id != 0)
    }

    #[inline(always)]
    fn peaks_of(&self, account: &Account) -> [&'a Peak; 2] {
        let Key { region, tag, .. } = account.key();
        [self.peak(region), self.peak(tag)]
    }

    fn id_ranges(&self) -> [core::ops::Range<usize>; 2] {
        [1..self.plain_end, self.plain_end..self.accounts.len()]
    }

    fn account_counts(&self) -> [usize; 2] {
        let count = |index: usize| self.head.counts.accounts[index].load(Relaxed);
        [0, 1].map(|index| count(index).min(self.id_ranges()[index].len()))
    }

    /// Reading a page of shared memory would make it resident.
    fn returned(&self, id: AccountId) -> Option<&'a Returned> {
        (self.returned.get(id as usize)).filter(|_| self.head.has_returns.load(Relaxed) != 0)
    }
}

const FULL: usize = 1 << 12;

/// For whoever takes a census.
impl Store<'_> {
    /// The accounts that have been opened, in order.
    pub fn ids(&self) -> impl Iterator<Item = AccountId> + Clone + use<> {
        let opened = self.id_ranges().into_iter().zip(self.account_counts());
        opened.flat_map(|(ids, count)| ids.take(count).map(|id| id as AccountId))
    }

    /// Whose an account is, and its site.
    #[inline(always)]
    pub fn owner(&self, id: AccountId) -> Option<(Key, PlaceId)> {
        self.account(id).map(|it| (it.key(), it.site()))
    }

    /// What an account holds.
    pub fn held(&self, id: AccountId) -> Amount {
        (self.account(id)).map_or_else(Amount::default, |it| it.held(self.returned(id)))
    }

    /// All of an account's figures.
    pub fn read(&self, id: AccountId) -> Option<Reading> {
        let account = self.account(id)?;
        Some(account.read(self.returned(id), self.peaks_of(account)))
    }

    /// Every node so far is below this.
    pub fn node_count(&self) -> usize {
        (self.head.counts.nodes.load(Relaxed).saturating_add(1)).min(self.nodes.len())
    }

    /// The backtrace of the caller, and the innermost place. `None` for the empty backtrace.
    pub fn split(&self, path: NodeId) -> Option<(NodeId, PlaceId)> {
        self.tree().link(path)
    }

    /// The places of a backtrace, from the innermost out.
    pub fn places(&self, path: NodeId) -> impl Iterator<Item = PlaceId> + Clone {
        core::iter::successors(self.split(path), |&(outer, _)| self.split(outer)).map(|it| it.1)
    }

    /// The bytes that are in use, and all of them.
    pub fn memory(&self) -> (usize, usize) {
        let each = size_of::<Account>() + self.returned(0).map_or(0, size_of_val);
        let accounts: usize = self.account_counts().iter().sum();
        let used = accounts * each + self.node_count() * size_of::<Node>();
        (used, Self::bytes_for(self.accounts.len()))
    }
}
