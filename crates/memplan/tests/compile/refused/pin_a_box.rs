// expect: `PhantomPinned` cannot be unpinned

fn pin(arena: &memplan::Arena) {
    std::pin::Pin::new(arena.boxed(std::marker::PhantomPinned));
}

fn main() {}
