//! Arenas, their scopes, pairs and handles.

use allocator_api2_02::vec::Vec as RegionVec;
use memplan::{Alloc, Arena, ArenaPair, KIB, Owned, SharedArena, Stack};

use crate::support::{Census, Fenced, layout, panic_message};

#[test]
fn every_verb_places_what_it_is_given() {
    in_every_bump!(KIB, |bump, region| {
        let value = bump.alloc(0x0102_0304_0506_0708u64);
        let filled = bump.alloc_slice(3, 7u16);
        let indexed = bump.alloc_slice_with(3, |index| index * 2);
        let copied = bump.alloc_copy(&[1.5f32, 2.5]);
        let uninit = bump.alloc_uninit::<u32>(5);
        let collected = bump.alloc_iter((0..10u8).filter(|number| number % 4 == 0));
        let text = bump.alloc_str("größe");
        let formatted = bump.alloc_fmt(format_args!("{text}: {:>4}", filled.len()));
        let raw = bump.alloc_layout(layout(10, 128));

        assert_eq!(
            (*value, &*filled, &*indexed),
            (0x0102_0304_0506_0708, &[7; 3][..], &[0, 2, 4][..])
        );
        assert_eq!(
            (&*copied, uninit.len(), &*collected),
            (&[1.5, 2.5][..], 5, &[0, 4, 8][..])
        );
        assert_eq!((&*text, &*formatted), ("größe", "größe:    3"));
        assert_eq!((raw.addr().get() % 128, region.verify()), (0, Ok(())));
    });
}

#[test]
fn one_function_allocates_from_any_bump() {
    fn fill<'a>(memory: impl Alloc<'a>) -> &'a [u16] {
        let refusal = memory.try_alloc_slice(2 * KIB, 0u8).unwrap_err();
        assert!(refusal.to_string().contains("2,048 B"), "{refusal}");
        memory.alloc_iter(1..4)
    }

    mapped!(arena: Arena = KIB);
    mapped!(pair: ArenaPair = KIB);
    mapped!(jobs: SharedArena = KIB);
    mapped!(stack: Stack = KIB);
    let lists = [
        fill(&arena),
        fill(&pair),
        fill(&jobs),
        fill(&stack),
        fill(stack.high()),
    ];
    assert_eq!(lists, [[1, 2, 3]; 5]);
    assert_eq!(
        [arena.used(), pair.used(), jobs.used(), stack.used()],
        [6, 6, 6, 12]
    );

    let (_, mut high) = stack.ends();
    let outer = fill(&high);
    high.scope(|inner| assert_eq!(fill(&*inner), outer));
    assert_eq!((outer, high.used()), (&[1, 2, 3][..], 18));
}

#[test]
fn zeroed_slices_are_zero_over_used_bytes() {
    mapped!(frame: Arena = KIB);
    frame.alloc_slice(KIB, 0xFFu8);
    frame.reset();
    assert_eq!(frame.alloc_zeroed::<u32>(256), [0; 256]);
}

#[test]
fn used_counts_padding_and_nothing_else() {
    mapped!(frame: Arena = KIB);
    frame.alloc(1u8);
    assert_eq!(frame.used(), 1);
    frame.alloc(2u32);
    assert_eq!(frame.used(), 8);
    frame.alloc_fmt(format_args!("{}-{}", frame.used(), frame.remaining()));
    assert_eq!(frame.used(), 8 + "8-1016".len());
}

#[test]
fn text_and_iterators_of_unknown_length_fill_the_budget_exactly() {
    mapped!(frame: Arena = 100);
    assert_eq!(
        frame
            .alloc_iter((0..200u8).filter(|number| number % 2 == 0))
            .len(),
        100
    );
    frame.reset();
    assert_eq!(
        frame
            .alloc_fmt(format_args!("{:-<100}", frame.used()))
            .len(),
        100
    );
    assert_eq!((frame.peak(), frame.failures()), (100, 0));
}

#[test]
fn reset_frees_everything_and_keeps_the_peak() {
    mapped!(frame: Arena = KIB);
    mapped!(jobs: SharedArena = KIB);
    for len in [100, KIB, 10] {
        frame.alloc_slice(len, 0u8);
        jobs.alloc_slice(len, 0u8);
        frame.reset();
        jobs.reset();
    }
    assert_eq!(
        (frame.used(), frame.peak(), frame.blocks().count()),
        (0, KIB, 0)
    );
    assert_eq!(
        (jobs.used(), jobs.peak(), jobs.blocks().count()),
        (0, KIB, 0)
    );
}

#[test]
fn nested_scopes_rewind_to_where_each_began() {
    mapped!(game: Arena = KIB);
    game.alloc([0u8; 10]);
    game.scope(|world| {
        let music = world.alloc_slice(100, 1u8);
        for level in 2..5u8 {
            world.scope(|room| {
                room.alloc_slice(300, level);
                room.scope(|fight| fight.alloc_slice(fight.remaining(), level).len());
                assert_eq!(room.used(), 410);
            });
            assert_eq!((world.used(), &*music), (110, &[1; 100][..]));
        }
    });
    assert_eq!((game.used(), game.peak()), (10, KIB));
}

#[test]
fn a_scope_rewinds_when_it_panics() {
    mapped!(game: Arena = KIB);
    panic_message(|| {
        game.scope(|room| room.alloc_slice(600, 0u8).len() + room.alloc([0u8; 600]).len())
    });
    assert_eq!((game.used(), game.peak(), game.failures()), (0, 600, 1));
}

#[test]
fn freeing_an_outer_block_never_passes_an_open_scopes_mark() {
    macro_rules! check {
        ($outer:ident) => {
            let outer_box = $outer.boxed([1u8; 100]);
            $outer.scope(|inner| {
                drop(outer_box);
                assert_eq!(inner.used(), 100);
                let tiles = inner.alloc([2u8; 50]);
                inner.scope(|innermost| innermost.alloc([3u8; 200]).len());
                assert_eq!((inner.used(), *tiles), (150, [2; 50]));
            });
            assert_eq!(($outer.used(), $outer.verify()), (100, Ok(())));
        };
    }
    mapped!(arena: Arena = KIB);
    mapped!(stack: Stack = KIB);
    arena.scope(|outer| {
        check!(outer);
    });
    stack.scope(|low| {
        check!(low);
    });
    let (_, mut high) = stack.ends();
    check!(high);
}

#[test]
fn one_end_grows_while_the_other_is_in_a_scope() {
    mapped!(stack: Stack = KIB);
    let (low, mut high) = stack.ends();
    let mut results = RegionVec::new_in(&low);
    high.scope(|scratch| {
        let file = scratch.alloc([9u8; 512]);
        results.extend(0..=255u8);
        assert!(results.try_reserve_exact(257).is_err());
        assert_eq!(*file, [9; 512]);
    });
    assert!(results.try_reserve_exact(768).is_ok());
    assert!(results.iter().copied().eq(0..=255));
}

#[test]
fn a_box_drops_moves_out_or_leaks() {
    let census = Census::default();
    mapped!(frame: Arena = KIB);
    drop(frame.boxed(census.make()));
    assert_eq!((census.alive(), frame.used()), (0, 0));

    let moved = Owned::into_inner(frame.boxed(census.make()));
    assert_eq!((moved.id, census.alive(), frame.used()), (1, 1, 0));

    assert_eq!(Owned::leak(frame.boxed(census.make())).id, 2);
    frame.reset();
    assert_eq!((census.alive(), frame.used()), (2, 0));
}

#[test]
fn handles_last_until_the_reset() {
    mapped!(room: Arena = KIB);
    let (gold, tiles, doors) = (
        room.keep(5u32),
        room.keep_slice(4, b'.'),
        room.keep_iter(1..3u16),
    );
    let (name, title) = (
        room.keep_str("crypt"),
        room.keep_fmt(format_args!("floor {}", room[gold])),
    );
    room.scope(|scratch| scratch.alloc_slice(500, 0xFFu8).len());
    room[tiles][1] = b'#';
    assert_eq!(
        (room[gold], &room[tiles], &room[doors]),
        (5, &b".#.."[..], &[1, 2][..])
    );
    assert_eq!((&room[name], &room[title]), ("crypt", "floor 5"));

    room.reset();
    let newcomer = room.keep(6u32);
    assert_eq!((room.get(gold), room.get(newcomer)), (None, Some(&6)));
    assert!(room.get_mut(tiles).is_none() && gold != newcomer);
    assert!(panic_message(|| room[gold]).contains("stale, or is not of region `room`"));
}

#[test]
fn two_handles_lend_at_once_only_if_they_are_two_and_good() {
    struct Token;

    macro_rules! check {
        ($region:ident, $free_all:expr) => {
            let stale = $region.keep(0u32);
            $free_all;
            let (gold, prices) = ($region.keep(9u32), $region.keep_copy(&[2u32, 3]));
            let (left, bought) = $region.get_pair_mut(gold, prices).unwrap();
            *left -= std::mem::take(&mut bought[1]);
            assert_eq!(($region[gold], &$region[prices]), (6, &[2, 0][..]));

            assert!($region.get_pair_mut(gold, gold).is_none());
            assert!($region.get_pair_mut(prices, stale).is_none());
            assert!($region.get_pair_mut(stale, prices).is_none());
            let token = $region.keep(Token);
            assert!($region.get_pair_mut(token, token).is_none());
            let (no_text, no_bytes) = ($region.keep_str(""), $region.keep_slice(0, 0u8));
            assert!($region.get_pair_mut(no_text, no_bytes).is_some());
        };
    }
    mapped!(arena: Arena = KIB);
    mapped!(stack: Stack = KIB);
    mapped!(pair: ArenaPair = KIB);
    check!(arena, arena.reset());
    check!(stack, stack.reset());
    check!(pair, (0..2).for_each(|_| pair.swap()));

    let last_frame = pair.keep(1u8);
    pair.swap();
    let this_frame = pair.keep(2u8);
    assert_eq!(
        pair.get_pair_mut(last_frame, this_frame),
        Some((&mut 1, &mut 2))
    );
}

#[test]
fn handles_to_slices_without_bytes_differ_by_length() {
    let room = Arena::new("room", &mut []);
    let [one, two] = [1, 2].map(|len| room.keep_slice(len, ()));
    assert!(one != two && room[two].len() == 2);
}

#[test]
fn a_pairs_peak_is_a_budget_that_is_enough() {
    mapped!(roomy: ArenaPair = KIB);
    roomy.alloc([0u8; 100]);
    mapped!(fitted: ArenaPair = roomy.peak());
    assert!(fitted.try_alloc([0u8; 100]).is_ok());
}

#[test]
fn reserved_bytes_can_be_read_only_while_they_are_initialised() {
    mapped!(music: memplan::Reserved = 4);
    assert_eq!(music.bytes(), None);
    music.bytes_mut()[1] = 7;
    assert_eq!(music.bytes(), Some(&[0, 7, 0, 0][..]));
    music.uninit_mut()[1] = std::mem::MaybeUninit::uninit();
    assert_eq!(music.bytes(), None);
}

#[test]
fn a_handle_is_foreign_to_every_later_user_of_its_bytes() {
    let mut buffer = Fenced::new(4 * KIB, 0);
    let old = Arena::new("room", buffer.bytes()).keep(1u8);
    let mut arena = Arena::new("room", buffer.bytes());
    let of_a_worker = arena.split(1).next().unwrap().keep(2u8);
    assert_eq!(arena.split(1).next().unwrap().get(of_a_worker), None);
    arena.keep(3u8);
    assert_eq!((arena.get(old), arena.get(of_a_worker)), (None, None));
    drop(arena);
    assert_eq!(Stack::new("room", buffer.bytes()).get(old), None);
    assert_eq!(ArenaPair::new("room", buffer.bytes()).get(old), None);
}

#[test]
fn a_pair_keeps_data_for_one_frame_more() {
    mapped!(frames: ArenaPair = KIB);
    let mut history = Vec::new();
    for frame in 0..6u8 {
        history.push(frames.keep_slice(512, frame));
        assert!(frames.try_alloc(0u8).is_err());
        for (made, &handle) in (0u8..).zip(&history) {
            let expected = (frame - made <= 1).then_some([made; 512]);
            assert_eq!(
                frames.get(handle),
                expected.as_ref().map(|bytes| &bytes[..])
            );
        }
        frames.swap();
    }
    assert_eq!(
        (frames.used(), frames.peak(), frames.failures()),
        (512, KIB, 6)
    );
}

#[test]
fn a_pair_lists_both_halves_and_needs_twice_its_fuller_one() {
    mapped!(frames: ArenaPair = KIB);
    frames.alloc([0u8; 300]);
    frames.swap();
    frames.alloc([0u8; 20]);
    let blocks = Vec::from_iter(frames.blocks().map(|block| (block.offset, block.size)));
    assert_eq!(
        (blocks, frames.used(), frames.peak()),
        (vec![(0, 300), (512, 20)], 320, 608)
    );
}
