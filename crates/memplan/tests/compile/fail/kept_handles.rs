use memplan::{Arena, Kept, Scope};

fn is_invariant<'a>(handle: Kept<&'static u8>) -> Kept<&'a u8> {
    handle
}

fn changes_exclusively(arena: &Arena, handle: Kept<u8>) {
    arena.get_mut(handle);
}

fn is_not_made_in_a_scope(scope: &mut Scope) {
    scope.keep(1);
}

fn main() {}
