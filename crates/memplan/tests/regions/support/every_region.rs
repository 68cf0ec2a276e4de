//! Runs one test in every region that can serve it.

use std::ops::Range;

use allocator_api2_02::alloc::Allocator;
use allocator_api2_04::alloc::Allocator as Allocator04;
use memplan::{Arena, ArenaPair, Heap, Region, SharedArena, SharedHeap, Stack};

use super::{Backing, Fenced};

/// The regions that serve any layout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Arena,
    ArenaPair,
    SharedArena,
    Worker,
    LowScope,
    HighScope,
    Stack,
    Heap,
    SharedHeap,
}

/// One of them, without its type.
pub struct General<'a> {
    pub form: Form,
    pub region: &'a dyn Region,
    pub allocator: &'a dyn Allocator,
    pub allocator_04: &'a dyn Allocator04,
    pub addresses: Range<usize>,
}

impl Form {
    pub const ALL: [Self; 9] = [
        Self::Arena,
        Self::ArenaPair,
        Self::SharedArena,
        Self::Worker,
        Self::LowScope,
        Self::HighScope,
        Self::Stack,
        Self::Heap,
        Self::SharedHeap,
    ];

    pub fn is_heap(self) -> bool {
        matches!(self, Self::Heap | Self::SharedHeap)
    }

    /// Runs `test` on a mapped region of each form.
    pub fn each(budget: usize, test: impl Fn(General<'_>)) {
        for form in Self::ALL {
            println!("in {form:?}");
            form.with(budget, Backing::Mapped, &test);
        }
    }

    /// Runs `test` on a region in which `budget` bytes can be allocated.
    pub fn with(self, budget: usize, backing: Backing, test: &dyn Fn(General<'_>)) {
        let run = |region: &dyn Region,
                   allocator: &dyn Allocator,
                   allocator_04: &dyn Allocator04,
                   addresses| {
            test(General {
                form: self,
                region,
                allocator,
                allocator_04,
                addresses,
            });
        };
        macro_rules! run_on {
            ($type:ty) => {{
                backed!(region: $type = budget, budget, backing => addresses);
                run(&region, &&region, &&region, addresses);
            }};
        }
        match self {
            Self::Arena => run_on!(Arena),
            Self::SharedArena => run_on!(SharedArena),
            Self::Stack => run_on!(Stack),
            Self::Heap => run_on!(Heap),
            Self::SharedHeap => run_on!(SharedHeap),
            Self::ArenaPair => {
                backed!(pair: ArenaPair = 2 * budget, 2 * budget, backing => addresses);
                run(&*pair, &&pair, &&pair, addresses);
            }
            Self::Worker => {
                backed!(arena: Arena = 2 * budget, 2 * budget, backing => addresses);
                let worker = arena.split(2).last().unwrap();
                run(&worker, &&worker, &&worker, addresses);
            }
            Self::LowScope => {
                backed!(arena: Arena = budget, budget, backing => addresses);
                arena.scope(|scope| run(scope, &&*scope, &&*scope, addresses));
                assert_eq!(arena.used(), 0);
            }
            Self::HighScope => {
                backed!(stack: Stack = budget, budget, backing => addresses);
                stack
                    .ends()
                    .1
                    .scope(|scope| run(scope, &&*scope, &&*scope, addresses));
                assert_eq!(stack.used(), 0);
            }
        }
    }
}

/// Runs `$test` on everything that has the `alloc` verbs. `$region` has the figures.
macro_rules! in_every_bump {
    ($budget:expr, |$bump:ident, $region:ident| $test:block) => {{
        macro_rules! run {
            ($verbs:expr, $figures:expr) => {{
                println!("in {}", stringify!($verbs));
                let ($bump, $region) = (&$verbs, &$figures);
                $test
            }};
        }
        mapped!(arena: memplan::Arena = $budget);
        run!(arena, arena);
        mapped!(pair: memplan::ArenaPair = 2 * $budget);
        run!(pair, *pair);
        mapped!(shared: memplan::SharedArena = $budget);
        run!(shared, shared);
        mapped!(stack: memplan::Stack = $budget);
        run!(stack, stack);
        mapped!(ends: memplan::Stack = $budget);
        run!(ends.high(), ends);
        mapped!(scoped: memplan::Arena = $budget);
        scoped.scope(|scope| run!(*scope, *scope));
    }};
}

/// Runs `$test` on everything that boxes an iterator. `$collect` calls its `try_` verb for that.
macro_rules! in_every_boxing_region {
    ($budget:expr, |$collect:ident, $region:ident| $test:block) => {{
        macro_rules! run {
            ($verbs:expr, $verb:ident, $figures:expr) => {{
                println!("in {}", stringify!($verbs));
                let ($collect, $region) = (|items| $verbs.$verb(items), &$figures);
                $test
            }};
        }
        mapped!(arena: memplan::Arena = $budget);
        run!(arena, try_boxed_iter, arena);
        mapped!(shared: memplan::SharedArena = $budget);
        run!(shared, try_boxed_iter, shared);
        mapped!(stack: memplan::Stack = $budget);
        run!(stack, try_boxed_iter, stack);
        mapped!(ends: memplan::Stack = $budget);
        run!(ends.high(), try_boxed_iter, ends);
        mapped!(scoped: memplan::Arena = $budget);
        scoped.scope(|scope| run!(scope, try_boxed_iter, *scope));
        mapped!(heap: memplan::Heap = $budget);
        run!(heap, try_boxed_iter, heap);
        mapped!(shared_heap: memplan::SharedHeap = $budget);
        run!(shared_heap, try_boxed_iter, shared_heap);
    }};
}
