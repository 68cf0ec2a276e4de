//! Collections, through both versions of allocator-api2.

use memplan::KIB;

use crate::support::{Census, Form, last_refusal};

macro_rules! collection_tests {
    ($api:ident, $allocator:ident) => {
        mod $api {
            use ::$api::boxed::Box;
            use ::$api::vec::Vec;

            use super::*;

            #[test]
            fn vectors_grow_side_by_side_and_shrink() {
                Form::each(64 * KIB, |general| {
                    let mut bytes = Vec::new_in(general.$allocator);
                    let mut words = Vec::new_in(general.$allocator);
                    for number in 0..1000u64 {
                        bytes.push(number as u8);
                        words.push(number);
                    }
                    words.truncate(300);
                    words.shrink_to_fit();
                    assert!(words.iter().copied().eq(0..300));
                    assert!(
                        bytes
                            .iter()
                            .copied()
                            .eq((0..1000).map(|number| number as u8))
                    );
                    assert!(general.addresses.contains(&words.as_ptr().addr()));
                });
            }

            #[test]
            fn a_box_runs_its_destructor_and_frees_its_bytes() {
                Form::each(4 * KIB, |general| {
                    let census = Census::default();
                    let boxed = Box::new_in(census.make(), general.$allocator);
                    assert!(general.region.usage().used > 0);
                    drop(boxed);
                    assert_eq!(census.alive(), 0);
                    assert!(general.region.usage().used == 0 || general.form == Form::SharedArena);
                });
            }

            #[test]
            fn a_full_region_is_an_error_that_the_handler_hears_of() {
                Form::each(4 * KIB, |general| {
                    let mut list = Vec::new_in(general.$allocator);
                    list.extend_from_slice(b"kept");
                    assert!(list.try_reserve_exact(5000).is_err());
                    let full = last_refusal();
                    assert_eq!(
                        (full.requested, full.site, &list[..]),
                        (5004, None, &b"kept"[..])
                    );
                });
            }
        }
    };
}

collection_tests!(allocator_api2_02, allocator);
collection_tests!(allocator_api2_04, allocator_04);

#[test]
fn hash_maps_grow_and_shrink() {
    Form::each(64 * KIB, |general| {
        let mut squares = hashbrown::HashMap::new_in(general.allocator);
        for number in 0..500u32 {
            squares.insert(number, number * number);
        }
        squares.retain(|number, _| number % 10 == 0);
        squares.shrink_to_fit();
        assert_eq!(
            (squares.len(), squares[&490], squares.get(&491)),
            (50, 240_100, None)
        );
        assert!(squares.try_reserve(100_000).is_err());
        assert_eq!(general.region.verify(), Ok(()));
    });
}
