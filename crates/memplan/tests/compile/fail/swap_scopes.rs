fn swap(first: &mut memplan::Arena, second: &mut memplan::Arena) {
    first.scope(|outer| second.scope(|inner| std::mem::swap(outer, inner)));
}

fn main() {}
