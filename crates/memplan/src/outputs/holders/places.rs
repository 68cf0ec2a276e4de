//! The places of a capture, with the modules and the names that they refer to.

use core::cmp::Reverse;
use core::fmt::{self, Write};
use core::hash::Hash;
use std::collections::HashMap;
use std::format;
use std::string::String;
use std::vec;
use std::vec::Vec;

use memplan_engine::owners::{CUT, FIRST_PLACE, FOLDED, PlaceId};

use crate::base::holders::place::{Frame, Module, Place};
use crate::base::report::json::{Members, OrNull, Text, array, object};

/// Numbers things in the order in which they are first met.
struct Numbered<T>(HashMap<T, usize>);

impl<T: Eq + Hash> Numbered<T> {
    fn index_of(&mut self, item: T) -> usize {
        let next = self.0.len();
        *self.0.entry(item).or_insert(next)
    }

    fn in_order(&self) -> Vec<&T> {
        let mut items: Vec<_> = self.0.iter().collect();
        items.sort_unstable_by_key(|&(_, index)| index);
        items.into_iter().map(|(item, _)| item).collect()
    }
}

/// A place whose texts have been numbered.
struct Named {
    id: PlaceId,
    module: Option<(usize, u64)>,
    /// Function, file, line and package, and the role.
    frames: Vec<([Option<usize>; 4], &'static str)>,
    says_nothing: bool,
    uses: usize,
    index: usize,
}

pub(super) struct Places<'a> {
    namer: &'a mut dyn FnMut(PlaceId) -> Place,
    named: Vec<Named>,
    /// By place, one more than its index in `named`, or 0.
    slots: Vec<u32>,
    modules: Numbered<Module>,
    names: Numbered<String>,
}

impl<'a> Places<'a> {
    pub(super) fn new(namer: &'a mut dyn FnMut(PlaceId) -> Place) -> Self {
        Self {
            namer,
            named: Vec::new(),
            slots: vec![0; 1 << 20],
            modules: Numbered(HashMap::new()),
            names: Numbered(HashMap::new()),
        }
    }

    pub(super) fn name_index(&mut self, name: &str) -> usize {
        self.names.index_of(name.into())
    }

    /// Whether it has only memplan's own code, or nothing at all.
    pub(super) fn says_nothing(&mut self, id: PlaceId) -> bool {
        self.get(id).says_nothing
    }

    fn get(&mut self, id: PlaceId) -> &mut Named {
        let slot = id as usize % self.slots.len();
        if self.slots[slot] == 0 {
            let named = self.name(id);
            self.named.push(named);
            self.slots[slot] = self.named.len() as u32;
        }
        &mut self.named[self.slots[slot] as usize - 1]
    }

    fn name(&mut self, id: PlaceId) -> Named {
        let Place { module, mut frames } = if id < FIRST_PLACE {
            Place::default()
        } else {
            (self.namer)(id)
        };
        let ours = frames.iter().take_while(|it| it.is_ours()).count();
        let is_nowhere = id >= FIRST_PLACE && module.is_none() && frames.is_empty();
        let says_nothing = is_nowhere || (ours > 0 && ours == frames.len());
        frames.drain(..if says_nothing { 0 } else { ours });
        let mut number = |Frame {
                              function,
                              file,
                              line,
                              package,
                              role,
                          }| {
            let [function, file, package] =
                [function, file, package].map(|it| Some(self.names.index_of(it?)));
            ([function, file, line.map(|it| it as usize), package], role)
        };
        Named {
            id,
            frames: frames.into_iter().map(&mut number).collect(),
            module: module.map(|(module, offset)| (self.modules.index_of(module), offset)),
            says_nothing,
            uses: 0,
            index: 0,
        }
    }

    /// Writes the places that are `used`. The commonest get the shortest numbers.
    pub(super) fn write(
        &mut self,
        out: &mut dyn Write,
        used: impl Iterator<Item = PlaceId>,
    ) -> fmt::Result {
        used.for_each(|id| self.get(id).uses += 1);
        let mut places: Vec<_> = self.named.iter_mut().filter(|it| it.uses > 0).collect();
        places.sort_unstable_by_key(|it| (Reverse(it.uses), it.module, it.id));
        array(out, |items| {
            (places.into_iter().enumerate()).try_for_each(|(index, place)| {
                place.index = index;
                object(items.line()?, |fields| write_place(fields, place))
            })
        })
    }

    /// The index that `write` gave a place.
    pub(super) fn index_of(&self, id: PlaceId) -> usize {
        let slot = self.slots[id as usize % self.slots.len()].checked_sub(1);
        slot.map_or(0, |slot| self.named[slot as usize].index)
    }

    /// Call it last.
    pub(super) fn write_modules_and_names(&self, fields: &mut Members<'_>) -> fmt::Result {
        array(fields.key("modules")?, |items| {
            self.modules.in_order().into_iter().try_for_each(|module| {
                let id: String = module
                    .build_id
                    .iter()
                    .map(|byte| format!("{byte:02x}"))
                    .collect();
                object(items.line()?, |fields| {
                    fields.field("path", Text(module.path.display()))?;
                    fields.optional("build_id", (!id.is_empty()).then_some(Text(&id)))?;
                    fields.field("program", module.is_program)
                })
            })
        })?;
        array(fields.key("names")?, |items| {
            (self.names.in_order().into_iter())
                .try_for_each(|name| write!(items.line()?, "{}", Text(name)))
        })
    }
}

fn write_place(fields: &mut Members<'_>, place: &Named) -> fmt::Result {
    let mark = [(CUT, "cut"), (FOLDED, "folded")]
        .into_iter()
        .find(|it| it.0 == place.id);
    fields.optional("mark", mark.map(|(_, word)| Text(word)))?;
    fields.optional("module", place.module.map(|(module, _)| module))?;
    fields.optional("offset", place.module.map(|(_, offset)| offset))?;
    array(fields.key("frames")?, |items| {
        place.frames.iter().try_for_each(|(numbers, role)| {
            let [function, file, line, package] = numbers.map(OrNull);
            write!(
                items.item()?,
                "[{function},{file},{line},{package},{}]",
                Text(role)
            )
        })
    })
}
