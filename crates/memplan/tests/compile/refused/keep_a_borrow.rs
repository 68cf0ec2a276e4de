// expect: `local` is borrowed for `'static`

fn main() {
    let arena = memplan::Arena::new("room", &mut []);
    let local = 1;
    arena.keep(&local);
}
