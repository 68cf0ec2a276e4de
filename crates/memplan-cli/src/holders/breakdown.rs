//! A census, summed by site, by crate or library, and by tag.

use std::cmp::Reverse;
use std::hash::Hash;
use std::ops::AddAssign;

use foldhash::HashMap;
use serde::Serialize;

use super::backtraces::{Backtraces, FrameId};
use super::frame::Frame;
use super::question::Selection;
use super::scope::Scope;
use super::wording::{self, Clock};
use crate::capture::holders::{Held, Owner};
use crate::text::plain;

/// How many of a site's callers tell one way to it from another.
const NEAREST_CALLERS: usize = 3;

/// Each list and `unattributed` add up to the selection's total.
#[derive(Serialize)]
pub struct Breakdown<'a> {
    pub title: String,
    #[serde(flatten)]
    pub selection: Selection<'a>,
    pub blocks: u64,
    pub unattributed: i128,
    pub sites: List<Site<'a>>,
    pub packages: List<Named<'a>>,
    pub tags: List<Named<'a>>,
}

/// The largest of some things, and the sum of the others.
#[derive(Serialize)]
pub struct List<T> {
    pub rows: Vec<Row<T>>,
    pub more: Row<More>,
}

#[derive(Serialize)]
pub struct Row<T> {
    #[serde(flatten)]
    pub subject: T,
    pub bytes: u64,
    pub blocks: u64,
    /// Of the whole, to one decimal.
    pub percent: f64,
}

#[derive(Serialize)]
pub struct More {
    pub count: usize,
}

#[derive(Serialize)]
pub struct Named<'a> {
    pub name: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Site<'a> {
    pub site: Frame<'a>,
    /// The dependency that it called, if all its routes agree.
    pub through: Option<&'a str>,
    /// How many of its bytes have backtraces that lack their outer frames.
    pub cut_bytes: u64,
    pub routes: List<Route<'a>>,
}

/// One way in which a site was reached, and went on to allocate.
#[derive(Serialize)]
pub struct Route<'a> {
    /// Nearest first.
    pub callers: Vec<Frame<'a>>,
    /// The dependency that the site called.
    pub through: Option<&'a str>,
}

#[derive(Clone, Copy, Default)]
struct Amount {
    bytes: u64,
    blocks: u64,
}

/// How long lists may be.
#[derive(Clone, Copy)]
pub struct Limits {
    pub rows: usize,
    pub routes: usize,
}

impl<'a> Breakdown<'a> {
    pub fn of(
        selection: Selection<'a>,
        backtraces: &Backtraces<'a>,
        limits: Limits,
        clock: Clock,
    ) -> Self {
        let (scope, held, total) = (selection.scope, &selection.held, selection.total);
        let by_name = |name: &dyn Fn(&Owner) -> Option<&'a str>| {
            let sums = sum_by(held, |it| name(scope.owner(it.owner)));
            List::of(sums, limits.rows, total, |name| Named { name })
        };
        let site = |it: &Held| backtraces.blame(scope.owner(it.owner)).site;
        let mut by_site = held.clone();
        by_site.sort_by_cached_key(site);
        let sums = (by_site.chunk_by(|a, b| site(a) == site(b))).map(|held| (held, sum(held)));
        Self {
            title: title(&selection, clock),
            blocks: sum(held).blocks,
            unattributed: selection.unattributed(),
            sites: List::of(sums.collect(), limits.rows, total, |held| {
                Site::of(held, scope, backtraces, limits.routes)
            }),
            packages: by_name(&|owner| backtraces.package(backtraces.blame(owner))),
            tags: by_name(&|owner| backtraces.holders.name(owner.tag)),
            selection,
        }
    }
}

impl<'a> Site<'a> {
    /// `held` is not empty, and all of it has the same site.
    pub fn of(held: &[Held], scope: Scope<'a>, backtraces: &Backtraces<'a>, routes: usize) -> Self {
        let blame = |it: &Held| backtraces.blame(scope.owner(it.owner));
        let sums = sum_by(held, |it| {
            let mut callers = backtraces.callers(blame(it));
            let nearest: [Option<FrameId>; NEAREST_CALLERS] =
                std::array::from_fn(|_| callers.next());
            (nearest, backtraces.through(blame(it)))
        });
        let cut = held.iter().filter(|it| blame(it).is_cut);
        let through = backtraces.through(blame(&held[0]));
        Self {
            site: backtraces.frame(blame(&held[0]).site),
            through: through.filter(|_| sums.iter().all(|((_, it), _)| *it == through)),
            cut_bytes: cut.map(|it| it.bytes).sum(),
            routes: List::of(sums, routes, sum(held).bytes, |(nearest, through)| Route {
                callers: (nearest.into_iter().map_while(|id| id))
                    .map(|id| backtraces.frame(id))
                    .collect(),
                through,
            }),
        }
    }

    /// The dependency, if every route goes through the same, and whether backtraces were cut.
    pub fn remarks(&self) -> String {
        let is_cut = self.cut_bytes > 0 && self.site.mark.is_none();
        inside(self.through) + if is_cut { " (outer frames cut)" } else { "" }
    }
}

/// `, in indexmap`, after a site that called it.
pub fn inside(dependency: Option<&str>) -> String {
    dependency.map_or(String::new(), |it| format!(", in {}", plain(it)))
}

impl<T> List<T> {
    /// Only the `limit` largest are described. Equals keep their order.
    fn of<K>(
        mut sums: Vec<(K, Amount)>,
        limit: usize,
        whole: u64,
        mut describe: impl FnMut(K) -> T,
    ) -> Self {
        sums.sort_by_key(|(_, amount)| Reverse((amount.bytes, amount.blocks)));
        let others = sums.split_off(limit.min(sums.len()));
        let mut rest = Amount::default();
        others.iter().for_each(|(_, amount)| rest += *amount);
        let count = others.len();
        Self {
            rows: (sums.into_iter())
                .map(|(key, amount)| Row::new(describe(key), amount, whole))
                .collect(),
            more: Row::new(More { count }, rest, whole),
        }
    }

    /// How many things there are, listed or not.
    pub fn count(&self) -> usize {
        self.rows.len() + self.more.subject.count
    }
}

impl<T> Row<T> {
    fn new(subject: T, Amount { bytes, blocks }: Amount, whole: u64) -> Self {
        Self {
            subject,
            bytes,
            blocks,
            percent: percent(bytes, whole),
        }
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.blocks += other.blocks;
    }
}

impl From<&Held> for Amount {
    fn from(&Held { bytes, blocks, .. }: &Held) -> Self {
        Self { bytes, blocks }
    }
}

/// To one decimal.
pub fn percent(part: u64, whole: u64) -> f64 {
    match whole {
        0 => 0.0,
        _ => (part as f64 * 1000.0 / whole as f64).round() / 10.0,
    }
}

fn sum(held: &[Held]) -> Amount {
    let mut sum = Amount::default();
    held.iter().for_each(|it| sum += it.into());
    sum
}

/// In the order in which the keys first come, so that a report is the same every time.
fn sum_by<K: Copy + Eq + Hash>(held: &[Held], key: impl Fn(&Held) -> K) -> Vec<(K, Amount)> {
    let (mut sums, mut indices) = (Vec::new(), HashMap::default());
    for it in held {
        let index = *indices.entry(key(it)).or_insert_with_key(|&key| {
            sums.push((key, Amount::default()));
            sums.len() - 1
        });
        sums[index].1 += it.into();
    }
    sums
}

fn title(selection: &Selection<'_>, clock: Clock) -> String {
    let [since, until] = [&selection.since, &selection.until].map(|it| it.as_deref().map(plain));
    wording::subject(selection, &plain(selection.scope.id().0), clock)
        + &wording::made(since.as_deref(), until.as_deref())
}
