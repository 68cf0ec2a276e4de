//! Plants one fault at a time in a busy region, and expects the right block to be named.

use std::alloc::Layout;
use std::ptr::NonNull;

use memplan::{Corruption, Damage, Heap, Region, Stack};

use crate::harness::{corruption_in, faults_in, flip, mapped};
use crate::subjects::{Made, SUBJECTS, Subject, churn, make_on_some_line};

const SEEDS: u64 = 24;
const CANARY: isize = 8;
const HEADER: isize = 7 * size_of::<usize>() as isize + 8 + size_of::<usize>() as isize + CANARY;

struct Scene {
    subject: &'static dyn Subject,
    victim: Made,
    line: u32,
    rng: fastrand::Rng,
}

/// What should be reported: the damage, and its offset in the victim.
type Planted = (Corruption, Damage, isize);

impl Scene {
    fn flip(&mut self, offset: isize) {
        // SAFETY: the offsets are in the victim's record, and the region is thrown away after.
        unsafe { flip(self.victim.block, offset, self.rng.u8(1..)) };
    }

    /// Half of the time `verify` is to find the damage, and otherwise freeing the victim.
    fn find(&mut self) -> Corruption {
        if self.rng.bool() {
            self.subject.region().verify().unwrap_err()
        } else {
            corruption_in(&self.victim.free)
        }
    }

    fn heap(&self) -> Option<&'static Heap<'static>> {
        self.subject.as_any().downcast_ref()
    }
}

fn overrun(scene: &mut Scene) -> Option<Planted> {
    let past = if scene.rng.bool() {
        0
    } else {
        scene.rng.isize(0..CANARY + 8)
    };
    let at = scene.victim.size as isize + past;
    scene.flip(at);
    Some((scene.find(), Damage::Overrun, at))
}

fn underrun(scene: &mut Scene) -> Option<Planted> {
    let at = -scene.rng.isize(1..=CANARY);
    scene.flip(at);
    Some((scene.find(), Damage::Underrun, at))
}

fn smashed_header(scene: &mut Scene) -> Option<Planted> {
    if scene.rng.bool() {
        let at = -scene.rng.isize(CANARY + 1..=HEADER);
        scene.flip(at);
    } else {
        // SAFETY: these bytes are the victim's header.
        unsafe {
            scene
                .victim
                .block
                .offset(-HEADER)
                .write_bytes(scene.rng.u8(..), HEADER as usize)
        };
    }
    Some((scene.find(), Damage::SmashedHeader, -HEADER))
}

fn write_after_free(scene: &mut Scene) -> Option<Planted> {
    (scene.victim.free)();
    let at = scene.rng.isize(0..scene.victim.size as isize);
    scene.flip(at);
    Some((
        scene.subject.region().verify().unwrap_err(),
        Damage::WriteAfterFree,
        at,
    ))
}

fn double_free(scene: &mut Scene) -> Option<Planted> {
    (scene.victim.free)();
    let usage = scene.subject.region().usage();
    match faults_in(&scene.victim.free)[..] {
        [memplan::Problem::Corruption(corruption)] => Some((corruption, Damage::DoubleFree, 0)),
        // A stale handle is no fault: it removes nothing.
        _ => {
            assert!(usage.slot_size.is_some() && usage == scene.subject.region().usage());
            None
        }
    }
}

fn wrong_size(scene: &mut Scene) -> Option<Planted> {
    let (heap, given) = (scene.heap()?, scene.victim.size + scene.rng.usize(1..50));
    // SAFETY: none, on purpose; the checks refuse before anything is freed.
    let corruption = corruption_in(|| unsafe {
        heap.free(scene.victim.block, Layout::array::<u8>(given).unwrap())
    });
    Some((
        corruption,
        Damage::WrongSize {
            given: given as u64,
        },
        0,
    ))
}

fn interior_pointer(scene: &mut Scene) -> Option<Planted> {
    let heap = scene.heap().filter(|_| scene.victim.size > 1)?;
    let at = scene.rng.isize(1..scene.victim.size as isize);
    // SAFETY: none, on purpose; the checks refuse before anything is freed.
    let corruption =
        corruption_in(|| unsafe { heap.free(scene.victim.block.offset(at), Layout::new::<u8>()) });
    Some((corruption, Damage::ForeignPointer, at))
}

#[test]
fn over_a_thousand_faults_each_name_their_block() {
    let plants = [
        overrun,
        underrun,
        smashed_header,
        write_after_free,
        double_free,
        wrong_size,
        interior_pointer,
    ];
    let mut planted = 0;
    for (name, make_subject) in SUBJECTS {
        for (kind, plant) in plants.into_iter().enumerate() {
            for seed in 0..SEEDS {
                let (subject, mut rng) = (
                    make_subject(),
                    fastrand::Rng::with_seed(seed * 8 + kind as u64),
                );
                let mut live = churn(subject, &mut rng);
                assert_eq!(subject.region().verify(), Ok(()));
                let (victim, line) = live.swap_remove(rng.usize(..live.len()));
                let mut scene = Scene {
                    subject,
                    victim,
                    line,
                    rng,
                };
                let Some((corruption, damage, at)) = plant(&mut scene) else {
                    continue;
                };

                let context = format!("{name}, seed {seed}: {corruption}");
                let block = corruption.block.expect(&context);
                let site = block.site.expect(&context);
                assert_eq!(
                    (corruption.region, corruption.damage),
                    ("subject", damage),
                    "{context}"
                );
                assert!(site.file().ends_with("subjects.rs"), "{context}");
                assert_eq!(
                    (site.line(), block.size),
                    (scene.line, scene.victim.size as u64),
                    "{context}"
                );
                assert_eq!(corruption.offset_in_block(), Some(at as i64), "{context}");
                planted += 1;
            }
        }
    }
    assert!(planted > 1000, "only {planted} faults were planted");
}

#[test]
fn no_clean_run_reports_a_fault() {
    for (name, make_subject) in SUBJECTS {
        for seed in 0..4 * SEEDS {
            let (subject, mut rng) = (make_subject(), fastrand::Rng::with_seed(seed));
            let faults = faults_in(|| {
                for _ in 0..3 {
                    let mut live = churn(subject, &mut rng);
                    for (made, _) in &live {
                        // SAFETY: the block is live, and this is its size.
                        unsafe { made.block.write_bytes(rng.u8(..), made.size) };
                    }
                    assert_eq!(subject.region().verify(), Ok(()), "{name}, seed {seed}");
                    rng.shuffle(&mut live);
                    live.iter().for_each(|(made, _)| (made.free)());
                    assert_eq!(subject.region().verify(), Ok(()), "{name}, seed {seed}");
                }
            });
            assert_eq!(faults, [], "{name}, seed {seed}");
        }
    }
}

#[test]
fn a_write_to_freed_memory_is_noticed_when_the_bytes_are_used_again() {
    for (name, make_subject) in SUBJECTS
        .into_iter()
        .filter(|(name, _)| *name != "shared arena")
    {
        for seed in 0..SEEDS {
            let (subject, mut rng) = (make_subject(), fastrand::Rng::with_seed(seed));
            let (victim, line) = make_on_some_line(subject, &mut rng);
            (victim.free)();
            // SAFETY: the byte is in a freed block of a region that is thrown away after.
            unsafe { flip(victim.block, rng.isize(0..victim.size as isize), 1) };

            let corruption = corruption_in(|| (0..200).for_each(|_| (subject.make(300).free)()));
            let site = corruption
                .block
                .and_then(|block| block.site)
                .map(|site| site.line());
            assert_eq!(
                (corruption.damage, site),
                (Damage::WriteAfterFree, Some(line)),
                "{name}, seed {seed}"
            );
        }
    }
}

#[test]
fn a_heap_watches_all_of_a_freed_kibibyte_and_the_ends_of_more() {
    let whole = (1..=70).chain([1024]).map(|size| (size, 0..size));
    for (size, watched) in whole.chain([(5000, 0..64), (5000, 4936..5000)]) {
        let (heap, layout): (Heap, _) = (mapped(8192), Layout::array::<u8>(size).unwrap());
        let block = heap.alloc_layout(layout);
        // SAFETY: the block is live, and this is its layout.
        unsafe { heap.free(block, layout) };
        for at in watched {
            // SAFETY: the byte is in a freed block, and has been filled.
            let toggle = || unsafe { flip(block, at as isize, 1) };
            toggle();
            let corruption = heap.verify().unwrap_err();
            assert_eq!(
                (corruption.damage, corruption.offset_in_block()),
                (Damage::WriteAfterFree, Some(at as i64))
            );
            toggle();
        }
        assert_eq!(heap.verify(), Ok(()));
    }
}

#[test]
fn a_long_overrun_blames_the_writer_and_not_its_neighbour() {
    for (name, make_subject) in SUBJECTS {
        let subject = make_subject();
        let (first, first_line) = (subject.make(40), line!());
        let (second, second_line) = (subject.make(40), line!());
        let (low, high, line) = match first.block < second.block {
            true => (first, second, first_line),
            false => (second, first, second_line),
        };
        // SAFETY: the bytes up to the next payload are the two records', and are thrown away after.
        unsafe {
            low.block
                .write_bytes(b'A', high.block.addr().get() - low.block.addr().get())
        };

        let corruption = subject.region().verify().unwrap_err();
        let site = corruption
            .block
            .and_then(|block| block.site)
            .map(|site| site.line());
        assert_eq!(
            (corruption.damage, site),
            (Damage::Overrun, Some(line)),
            "{name}"
        );
    }
}

#[test]
fn a_pointer_from_elsewhere_is_refused() {
    let (heap, other): (Heap, Heap) = (mapped(4096), mapped(4096));
    let layout = Layout::new::<u64>();
    let mut local = 0u64;
    for pointer in [other.alloc_layout(layout), NonNull::from(&mut local).cast()] {
        let line = line!() + 2;
        // SAFETY: none, on purpose; the checks refuse before anything is freed.
        let corruption = corruption_in(|| unsafe { heap.free(pointer, layout) });
        assert_eq!(
            (corruption.damage, corruption.offset),
            (Damage::ForeignPointer, None)
        );
        assert_eq!(corruption.found_at.map(|site| site.line()), Some(line));
    }
    assert_eq!((heap.verify(), other.verify()), (Ok(()), Ok(())));
}

#[test]
fn a_block_of_an_earlier_region_over_the_same_bytes_is_foreign() {
    let mut buffer = vec![std::mem::MaybeUninit::new(0); 4096];
    let layout = Layout::new::<u64>();
    let old = Heap::new("old", &mut buffer).alloc_layout(layout);
    let heap = Heap::new("new", &mut buffer);
    assert_eq!(
        // SAFETY: none, on purpose; the checks refuse before anything is freed.
        corruption_in(|| unsafe { heap.free(old, layout) }).damage,
        Damage::ForeignPointer
    );
}

#[test]
fn a_pop_out_of_order_names_the_block_on_top() {
    for seed in 0..SEEDS {
        let (stack, mut rng): (Stack, _) = (mapped(4096), fastrand::Rng::with_seed(seed));
        let (mut below, below_line) = (Vec::new(), line!() + 2);
        for value in 0..rng.u64(1..9) {
            below.push(stack.boxed(value));
        }
        let (top, top_line) = (stack.boxed(99u8), line!());
        let victim = below.swap_remove(rng.usize(..below.len()));

        let corruption = corruption_in(|| _ = stack.pop(victim));
        let Damage::OutOfOrder {
            on_top: Some(on_top),
        } = corruption.damage
        else {
            panic!("{corruption}")
        };
        let site = corruption.block.and_then(|block| block.site).unwrap();
        assert_eq!((site.line(), on_top.line()), (below_line, top_line));
        assert_eq!((stack.pop(top), stack.verify()), (99, Ok(())));
    }
}

#[test]
fn a_smashed_end_guard_is_found_by_verify_and_by_every_allocation_and_free() {
    macro_rules! check {
        ($type:ty, |$region:ident| $make:expr) => {
            for back in 1..=16 {
                let mut buffer = vec![std::mem::MaybeUninit::new(0u8); 4096];
                let base = NonNull::from(&mut buffer[..]).cast::<u8>();
                // SAFETY: the buffer outlives the region, and is reached only through `base`.
                let $region = <$type>::new("subject", unsafe {
                    std::slice::from_raw_parts_mut(base.cast().as_ptr(), 4096)
                });
                let block = $make;
                // SAFETY: the byte is in the guard.
                unsafe { flip(base, 4096 - back, 0x10) };

                let verified = $region.verify().unwrap_err();
                assert_eq!(
                    (verified.damage, verified.offset),
                    (Damage::SmashedGuard, Some(4096 + 16 - back as i64))
                );
                assert_eq!(corruption_in(|| _ = $make).damage, Damage::SmashedGuard);
                assert_eq!(corruption_in(|| drop(block)).damage, Damage::SmashedGuard);
            }
        };
    }
    check!(memplan::Arena, |arena| arena.boxed(1));
    check!(memplan::SharedArena, |arena| arena.boxed(1));
    check!(Stack, |stack| stack.boxed(1));
    check!(Heap, |heap| heap.boxed(1));
    check!(memplan::BoxPool<u32>, |pool| pool.boxed(1));
}

#[test]
fn a_mapped_reserved_region_has_a_guard_right_after_its_bytes() {
    let reserved: memplan::Reserved = mapped(100);
    // SAFETY: the byte is in the guard.
    unsafe { flip(reserved.as_ptr().cast(), 100, 1) };
    let corruption = Region::verify(&reserved).unwrap_err();
    assert_eq!(
        (corruption.damage, corruption.offset),
        (Damage::SmashedGuard, Some(100))
    );
}
