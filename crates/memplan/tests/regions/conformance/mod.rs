//! One suite of random scripts that every region must pass.

mod referee;
mod subjects;

use std::alloc::{Layout, System};

use memplan::parent::{Allocator02, Allocator04, Global, Parent};
use memplan::{Arena, BoxPool, GrowingPool, Heap, Pool, SharedArena, SharedHeap, Stack};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use self::referee::referee;
use self::subjects::{Boxes, Handles, Object};
use crate::support::{Backing, Fenced, Form, for_all, layout, listen};

const CASES: u32 = 40;
const BUDGET: usize = 8192;
const SLOTS: usize = 21;

#[derive(Clone, Debug)]
enum Step {
    Allocate(Layout),
    Free(Index),
    FreeNewest,
    Resize(Index, Layout),
    ResizeNewest(Layout),
    Publish,
}

fn scripts() -> impl Strategy<Value = (Backing, Vec<Step>)> {
    let layouts = || {
        let sizes =
            prop_oneof![1 => Just(0), 10 => 1..64usize, 6 => 64..600usize, 2 => 600..5000usize];
        let align_bits = prop_oneof![4 => 0..5u32, 1 => 5..9u32];
        (sizes, align_bits).prop_map(|(size, bits)| layout(size, 1 << bits))
    };
    let step = prop_oneof![
        12 => layouts().prop_map(Step::Allocate),
        3 => any::<Index>().prop_map(Step::Free),
        3 => Just(Step::FreeNewest),
        2 => (any::<Index>(), layouts()).prop_map(|(which, new)| Step::Resize(which, new)),
        2 => layouts().prop_map(Step::ResizeNewest),
        1 => Just(Step::Publish),
    ];
    let bare = (0..64usize).prop_map(|offset| Backing::Bare { offset });
    (prop_oneof![Just(Backing::Mapped), bare], vec(step, 0..150))
}

fn general(form: Form) {
    for_all(CASES, scripts(), |(backing, steps)| {
        form.with(BUDGET, backing, &|mut subject| {
            let addresses = subject.addresses.clone();
            let is_at_start = backing != Backing::Mapped && form != Form::Worker;
            let first_byte = is_at_start.then_some(addresses.start);
            referee(&mut subject, backing, addresses, first_byte, &steps);
        });
    });
}

macro_rules! general_regions {
    ($($name:ident: $form:ident,)*) => {$(
        #[test]
        fn $name() {
            general(Form::$form);
        }
    )*};
}

general_regions! {
    arena: Arena,
    arena_pair: ArenaPair,
    shared_arena: SharedArena,
    worker_of_a_split: Worker,
    scope_at_the_low_end: LowScope,
    scope_at_the_high_end: HighScope,
    stack: Stack,
    heap: Heap,
    shared_heap: SharedHeap,
}

#[test]
fn pool() {
    for_all(CASES, scripts(), |(backing, steps)| {
        backed!(pool: Pool<Object> = SLOTS, Pool::<Object>::bytes_for(SLOTS), backing => addresses);
        let first_slot = addresses.start.next_multiple_of(align_of::<Object>());
        let first_slot = (backing != Backing::Mapped).then_some(first_slot);
        referee(
            &mut Handles::of(&mut pool),
            backing,
            addresses,
            first_slot,
            &steps,
        );
    });
}

#[test]
fn box_pool() {
    for_all(CASES, scripts(), |(backing, steps)| {
        backed!(pool: BoxPool<Object> = SLOTS, BoxPool::<Object>::bytes_for(SLOTS), backing => addresses);
        let first_slot = addresses.start.next_multiple_of(align_of::<Object>());
        let first_slot = (backing != Backing::Mapped).then_some(first_slot);
        let boxed = |object| pool.try_boxed(object);
        referee(
            &mut Boxes::of(&pool, &boxed),
            backing,
            addresses,
            first_slot,
            &steps,
        );
    });
}

fn grow_from(parent: impl Parent, addresses: std::ops::Range<usize>, steps: &[Step]) {
    listen();
    let pool = GrowingPool::new("subject", parent, SLOTS);
    let boxed = |object| pool.try_boxed(object);
    referee(
        &mut Boxes::of(&pool, &boxed),
        Backing::Mapped,
        addresses,
        None,
        steps,
    );
}

#[test]
fn growing_pool_in_a_region() {
    macro_rules! grow_in {
        ($steps:ident: $($type:ty),*) => {$({
            backed!(parent: $type = 4 * BUDGET, 0, Backing::Mapped => addresses);
            grow_from(&parent, addresses, &$steps);
            assert_eq!(parent.verify(), Ok(()));
        })*};
    }
    for_all(CASES / 4, scripts(), |(_, steps)| {
        grow_in!(steps: Arena, SharedArena, Stack, Heap, SharedHeap);
    });
}

#[test]
fn growing_pool_in_another_allocator() {
    for_all(CASES / 4, scripts(), |(_, steps)| {
        grow_from(System, 0..usize::MAX, &steps);
        grow_from(Global(&System), 0..usize::MAX, &steps);
        grow_from(
            Allocator02(allocator_api2_02::alloc::Global),
            0..usize::MAX,
            &steps,
        );
        grow_from(
            Allocator04(allocator_api2_04::alloc::Global),
            0..usize::MAX,
            &steps,
        );
    });
}
