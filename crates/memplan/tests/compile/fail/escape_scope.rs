use memplan::{Arena, Stack};

fn returned(arena: &mut Arena) {
    arena.scope(|scope| &*scope.alloc_str("gone"));
}

fn stored_outside(stack: &mut Stack) {
    let mut outside = &0;
    stack.scope(|scope| outside = scope.alloc(1));
}

fn stored_in_outer_scope(arena: &mut Arena) {
    arena.scope(|outer| {
        let slot = outer.alloc(&0);
        outer.scope(|inner| *slot = inner.alloc(1));
    });
}

fn box_stored_outside(arena: &mut Arena) {
    let mut outside = None;
    arena.scope(|scope| outside = Some(scope.boxed(1)));
}

fn main() {}
