use allocator_api2_02::vec::Vec;
use memplan::{Arena, Scope};

fn outer_allocates(outer: &mut Scope) {
    outer.scope(|_| *outer.alloc(1));
}

fn outer_collection_grows(outer: &mut Scope) {
    let mut list = Vec::new_in(&*outer);
    outer.scope(|_| list.push(1));
}

fn outer_box_is_freed(arena: &mut Arena) {
    let value = arena.boxed(1);
    arena.scope(|_| drop(value));
}

fn parent_allocates_while_split(arena: &mut Arena) {
    let _worker = arena.split(2).next();
    arena.alloc(1);
}

fn outer_allocates_through_the_trait(outer: &mut Scope) {
    let memory = &*outer;
    outer.scope(|_| *memplan::Alloc::alloc(&memory, 1));
}

fn main() {}
