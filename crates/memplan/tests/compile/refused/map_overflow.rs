// expect: region `room` does not fit: it ends 1,024 B past the end of the map

memplan::memory_map! {
    struct Memory: 4096 {
        frame: memplan::Arena = 1024,
        room: memplan::Arena = 4096,
    }
}

fn main() {}
