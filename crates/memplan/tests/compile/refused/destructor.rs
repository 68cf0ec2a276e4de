// expect: this type has a destructor, which would never run
// expect: Verb<1>
// expect: Verb<2>
// expect: Verb<3>
// expect: Verb<4>
// expect: Verb<5>
// expect: Verb<6>
// expect: Verb<7>

/// Each call has a type of its own, so that each gets an error of its own.
#[derive(Clone)]
struct Verb<const NUMBER: u8>;

impl<const NUMBER: u8> Drop for Verb<NUMBER> {
    fn drop(&mut self) {}
}

fn main() {
    let arena = memplan::Arena::new("frame", &mut []);
    arena.alloc(Verb::<1>);
    arena.alloc_slice(1, Verb::<2>);
    arena.alloc_slice_with(1, |_| Verb::<3>);
    arena.alloc_iter([Verb::<4>]);
    arena.keep(Verb::<5>);
    arena.keep_slice(1, Verb::<6>);
    let _ = arena.try_alloc(Verb::<7>);
}
