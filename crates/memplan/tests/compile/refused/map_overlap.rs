// expect: region `music` overlaps: it is pinned 512 B before the end of `frame`

memplan::memory_map! {
    struct Memory: 4096 {
        frame: memplan::Arena = 1024,
        #[at(512)]
        music: memplan::Reserved = 1024,
    }
}

fn main() {}
