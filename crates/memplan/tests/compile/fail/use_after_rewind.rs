use memplan::{Arena, ArenaPair, Mark, SharedArena, Stack};

fn text_after_reset(arena: &mut Arena) -> usize {
    let text = arena.alloc_str("gone");
    arena.reset();
    text.len()
}

fn box_dropped_after_reset(arena: &mut SharedArena) {
    let _name = arena.boxed(String::new());
    arena.reset();
}

fn value_after_swap(pair: &mut ArenaPair) -> u8 {
    let value = pair.alloc(1);
    pair.swap();
    *value
}

fn high_value_after_rewind(stack: &mut Stack, mark: Mark) -> u8 {
    let value = stack.high().alloc(1);
    let _ = stack.rewind(mark);
    *value
}

fn main() {}
