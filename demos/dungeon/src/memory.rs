//! Where every byte of the game goes.

use dungeon::{Actor, Sprite};
use memplan::{Arena, Heap, KIB, MIB, Pool, Reserved, Stack, memory_map};

memory_map! {
    pub struct Memory: 2 * MIB {
        frame: Arena = 40 * KIB,    // path-finding, draw lists, labels, the screen
        room: Arena = 12 * KIB,     // tiles, scenery, the way to the stairs
        ui: Stack = KIB,            // the open menus
        actors: Pool<Actor> = 24,   // the hero and the monsters
        sprites: Pool<Sprite> = 40, // actors, loot, bones and sparks
        #[global_allocator]
        heap: Heap = 16 * KIB,      // every Vec and String
        assets: Arena = 56 * KIB,   // the pack's block cache and the tile decoder
        tiles: Reserved = 144 * KIB, // the asset slots and their index; in a window, only the index
        video: Reserved = 195 * KIB, // 320 by 208 pixels; in a window, the frame's quads
        #[at(MIB)]
        music: Reserved = MIB,      // pinned, so that a sound chip could find it
    }
}
