//! Every way to a link section is an error, and the map without one is not.
#![forbid(unsafe_code)]

use memplan::{__memory_map, Arena, Heap, memory_map};

memory_map! {
    /// Has no section.
    #[origin(4096)]
    #[must_use]
    struct Plain: 2 << 20 {
        #[global_allocator]
        heap: Heap = 1 << 20,
    }
}

memory_map! {
    /// Has one.
    #[unsafe(link_section = "declared")]
    #[origin(4096)]
    struct Declared: 4096 {
        frame: Arena = 64,
    }
}

macro_rules! forward {
    ($(#[$($attribute:tt)*])*) => {
        memory_map! { $(#[$($attribute)*])* struct Forwarded: 4096 { frame: Arena = 64 } }
    };
}
forward!(#[unsafe(link_section = "forwarded")]);

// The rules behind the macro are hidden, but anyone can invoke them.
__memory_map! { @attributes [] [] [] [] #[unsafe(link_section = "attributes")] struct A: 4096 { frame: Arena = 64 } }
__memory_map! { @sort #[unsafe()] [#[unsafe(link_section = "sort")]] [] [] [] [] struct B: 4096 { frame: Arena = 64 } }
__memory_map! { @total {[] [] [#[unsafe(link_section = "total")]] [] {C}} [] 4096 { frame: Arena = 64 } }
__memory_map! { @write {[] [] [#[unsafe(link_section = "write")]] [] {D}} (4096) {frame (Arena<'static>) (64) [] ("")} }
const _: () = {
    __memory_map! { @backing Plain [] [#[unsafe(link_section = "backing")]] }
};
const _: () = {
    __memory_map! { @static Plain (Plain::PLAN) #[unsafe(link_section = "static")] }
};

fn main() {}
