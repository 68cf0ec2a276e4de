//! The names of places, from debug information where there is any.

use memplan::foreign::output;
use memplan_engine::owners::{self, FIRST_PLACE, FOLDED, PlaceId, Rule, Tracer};
use memplan_symbols::{Frame, Role, is_wrapper, role_of_module};

use super::module::Module;
use super::{Place, Sites};

impl Sites {
    pub(super) fn named(&mut self, id: PlaceId) -> Option<(&Place, &Module, &[Frame])> {
        let place = self.places.get_mut(id.checked_sub(FIRST_PLACE)? as usize)?;
        let module = &self.modules[place.module];
        if place.frames.is_none() {
            place.frames = Some(self.naming.frames(id, &module.identity, place.address));
        }
        Some((place, module, place.frames.as_deref()?))
    }

    /// As a capture's `holders` has it.
    pub fn place(&mut self, id: PlaceId) -> output::Place {
        self.named(id)
            .map_or_else(Default::default, |(place, module, frames)| {
                let memplan_symbols::Module {
                    path,
                    build_id,
                    is_program,
                    ..
                } = module.identity.clone();
                let frames = frames.iter().cloned().map(|it| output::Frame {
                    function: it.function,
                    file: it.file,
                    line: it.line,
                    package: it.package,
                    role: it.role.as_str(),
                });
                output::Place {
                    module: Some((
                        output::Module {
                            path,
                            build_id,
                            is_program,
                        },
                        place.address,
                    )),
                    frames: frames.collect(),
                }
            })
    }

    /// For a capture's `sites`, which know nothing of dependencies.
    pub fn label(&mut self, id: PlaceId) -> String {
        self.label_where(id, |it| {
            it.role != Role::System && !it.function.as_deref().is_some_and(is_wrapper)
        })
    }

    /// The innermost of `places` that has code of the user's, or else their call site.
    pub fn users_place(&mut self, places: impl Iterator<Item = PlaceId> + Clone) -> PlaceId {
        let is_users = |&id: &PlaceId| match self.named(id) {
            Some((place, Module { identity, .. }, [])) => {
                place.role == owners::Role::Site
                    && role_of_module(&identity.path, identity.is_program) == Role::User
            }
            named => {
                named.is_some_and(|(.., frames)| frames.iter().any(|it| it.role == Role::User))
            }
        };
        places.clone().find(is_users).unwrap_or_else(|| {
            let role = |id| self.get(id).map_or_else(Default::default, |it| it.role);
            Tracer::site_among(
                &mut places.map(|id| owners::Frame::new(id, Rule::Unknown, role(id), false)),
            )
        })
    }

    /// For a place from `users_place`.
    pub fn users_label(&mut self, id: PlaceId) -> String {
        self.label_where(id, |it| it.role == Role::User)
    }

    /// `load at src/level.c:88`, `load (game+0x1a2b)` or `game+0x1a2b`, by what is known of the
    /// innermost frame that `is_wanted`, or else of the outermost.
    fn label_where(&mut self, id: PlaceId, is_wanted: impl Fn(&Frame) -> bool) -> String {
        let Some((place, module, frames)) = self.named(id) else {
            return if id == FOLDED {
                "(small owners, folded together)"
            } else {
                "(unknown code)"
            }
            .to_owned();
        };
        let offset = format!("{}+{:#x}", module.name, place.address);
        let Some(frame) = frames.iter().find(|it| is_wanted(it)).or(frames.last()) else {
            return offset;
        };
        match (&frame.function, frame.file.as_ref().zip(frame.line)) {
            (function, Some((file, line))) => {
                format!("{} at {file}:{line}", function.as_ref().unwrap_or(&offset))
            }
            (Some(function), None) => format!("{function} ({offset})"),
            (None, None) => offset,
        }
    }
}
