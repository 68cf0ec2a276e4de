//! What every offset allocator must do.

macro_rules! every_region {
    ($($module:ident: $type:ident . $plain:ident / $verb:ident),*) => {$(
        mod $module {
            use memplan::{CHECKED, Shortage};
            use memplan_gpu::$type;

            #[test]
            fn requests_that_just_fit_succeed() {
                for (budget, sizes) in [(513, &[513][..]), (699_050, &[664_908]), (324, &[255, 67]), (324, &[255, 69])] {
                    let mut region = $type::new("exact", budget);
                    assert!(sizes.iter().all(|&size| region.$verb(size, 1).is_ok()), "{sizes:?} in {budget}");
                    let rest = budget - sizes.iter().sum::<u64>();
                    assert!(region.$verb(rest + 1, 1).is_err());
                    assert!(region.$verb(rest, 1).is_ok());
                    assert_eq!((region.used(), region.peak(), region.failures()), (budget, budget, 1));
                }
            }

            #[test]
            fn any_alignment_is_honoured() {
                for align in [12, 20, 36, 65_536] {
                    let mut region = $type::new("aligned", 200_000);
                    let spans = [region.$plain(7, 1), region.$plain(16, align)];
                    assert!(spans[1].offset() > 0 && spans[1].offset() % align == 0, "{spans:?}");
                }
            }

            #[test]
            fn offsets_pass_32_bits() {
                let mut region = $type::new("large", 12 << 30);
                let spans = [region.$plain(6 << 30, 4), region.$plain(6 << 30, 4)];
                assert_eq!(spans[0].offset() + spans[1].offset(), 6 << 30);
            }

            #[test]
            fn huge_requests_fail_cleanly() {
                let mut region = $type::new("small", 1000);
                region.$plain(1, 1);
                for (size, align) in [(u64::MAX, 1), (u64::MAX, 4), (u64::MAX - 2, 12), (1000, u64::MAX), (1000, 1 << 63)] {
                    assert_eq!(region.$verb(size, align).unwrap_err().requested, size);
                }
                assert_eq!((region.used(), region.verify()), (1, Ok(())));
            }

            #[test]
            fn an_empty_request_succeeds_even_with_no_budget() {
                let mut region = $type::new("nothing", 0);
                assert_eq!(region.$plain(0, 256).range(), 0..0);
                assert!(region.$verb(1, 1).is_err());
                assert_eq!((region.used(), region.blocks().count()), (0, 0));
            }

            #[test]
            fn the_error_names_the_region_the_line_and_the_numbers() {
                let mut region = $type::new("meshes", 4096);
                region.$plain(3000, 1);
                let (full, line) = (region.$verb(2000, 4).unwrap_err(), line!());
                let text = full.to_string();
                let expected = format!("region `meshes` is full: {}:{line} asked for 2,000 B, and 1,096 of 4,096 B are free", file!());
                assert_eq!(text.lines().next(), Some(&*expected));
                assert_eq!(text.contains("3,000 B in 1 block "), CHECKED);
            }

            #[test]
            #[should_panic = "region `tight` is full"]
            fn the_plain_verb_raises_a_fault() {
                $type::new("tight", 10).$plain(11, 1);
            }

            #[test]
            fn a_planned_failure_comes_once() {
                let mut region = $type::new("planned", 100);
                assert_eq!(region.fail_allocation(2).is_ok(), CHECKED);
                let outcomes = [(); 3].map(|()| region.$verb(1, 1).err().map(|full| full.shortage));
                assert_eq!(outcomes, [None, CHECKED.then_some(Shortage::Planned), None]);
            }

            #[test]
            fn it_can_be_shared_between_threads() {
                let region = std::sync::Arc::new($type::new("shared", 100));
                assert_eq!(std::thread::spawn(move || region.budget()).join().unwrap(), 100);
            }
        }
    )*};
}

every_region! {
    heap: OffsetHeap.alloc / try_alloc,
    ring: OffsetRing.alloc / try_alloc,
    low_end: OffsetStack.alloc / try_alloc,
    high_end: OffsetStack.alloc_high / try_alloc_high
}
