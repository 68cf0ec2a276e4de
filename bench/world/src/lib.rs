//! Two threads each save and load a small world as JSON, over and over. Each binary runs this on another
//! allocator.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::thread;

use serde_json::{Value, json};

const ROUNDS: usize = 2000;
const ACTORS: usize = 200;

/// Calls `end_frame` after each round of the first thread.
pub fn play(end_frame: fn()) {
    let rounds = |end_frame: fn()| {
        for round in 0..ROUNDS {
            let saved = spawn_all(round).to_string();
            let loaded: Value = serde_json::from_str(&saved).expect("it has just been written");
            black_box(by_room(&loaded));
            end_frame();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| rounds(|| ()));
        rounds(end_frame);
    });
}

fn spawn_all(round: usize) -> Value {
    let spawn = |id: usize| {
        let bag: Vec<_> = (0..id % 5)
            .map(|slot| json!({ "item": format!("potion {slot}"), "count": id }))
            .collect();
        json!({ "name": format!("rat {id}"), "room": format!("room {}", (id + round) % 16), "at": [id, round], "bag": bag })
    };
    (0..ACTORS).map(spawn).collect()
}

fn by_room(world: &Value) -> BTreeMap<String, Vec<Value>> {
    let mut rooms = BTreeMap::<_, Vec<_>>::new();
    for actor in world.as_array().into_iter().flatten() {
        rooms
            .entry(actor["room"].to_string())
            .or_default()
            .push(actor.clone());
    }
    rooms
}
