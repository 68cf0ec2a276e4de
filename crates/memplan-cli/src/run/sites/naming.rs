//! Reads debug information on a thread of its own, so that most names are ready when the program ends.

use std::collections::HashMap;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use memplan_engine::owners::PlaceId;
use memplan_symbols::{Frame, Module, Namer};

struct Names {
    namer: Namer,
    known: HashMap<PlaceId, Arc<[Frame]>>,
}

pub struct Naming {
    names: Arc<Mutex<Names>>,
    /// Made on first use. If the system has no thread to give, nothing is named early.
    queue: Option<Sender<(PlaceId, Module, u64)>>,
}

impl Naming {
    pub fn new() -> Self {
        let (namer, known) = (Namer::new(Vec::new()), HashMap::new());
        Self {
            names: Arc::new(Mutex::new(Names { namer, known })),
            queue: None,
        }
    }

    /// Its name is likely to be wanted.
    pub fn expect(&mut self, id: PlaceId, module: &Module, address: u64) {
        let queue = self.queue.get_or_insert_with(|| {
            let ((queue, wanted), names) = (mpsc::channel(), Arc::clone(&self.names));
            let work = move || {
                wanted
                    .into_iter()
                    .for_each(|(id, module, address)| _ = name(&names, id, &module, address))
            };
            let _ = thread::Builder::new().spawn(work);
            queue
        });
        let _ = queue.send((id, module.clone(), address));
    }

    pub fn frames(&self, id: PlaceId, module: &Module, address: u64) -> Arc<[Frame]> {
        name(&self.names, id, module, address)
    }
}

fn name(names: &Mutex<Names>, id: PlaceId, module: &Module, address: u64) -> Arc<[Frame]> {
    let Names { namer, known } = &mut *names.lock().unwrap_or_else(PoisonError::into_inner);
    Arc::clone(
        known
            .entry(id)
            .or_insert_with(|| namer.name(module, address).into()),
    )
}
