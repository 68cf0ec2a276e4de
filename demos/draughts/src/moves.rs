//! Finds the legal moves.

use std::ops::BitOr;

use crate::board::{Direction, Squares, each};
use crate::memory::MoveList;
use crate::position::{Move, Position};

impl Position {
    /// Fills an empty `list` with the legal moves.
    #[inline(always)]
    pub fn list_moves(&self, list: &mut impl MoveList) {
        self.list_moves_given(self.capturers(), list);
    }

    /// Like `list_moves`, for a caller that has found the `capturers` already.
    #[inline(always)]
    pub(crate) fn list_moves_given(&self, capturers: Squares, list: &mut impl MoveList) {
        match capturers {
            0 => self.list_steps(list),
            _ => self.list_captures(capturers, list),
        }
    }

    /// The pieces that can capture.
    #[inline(always)]
    pub(crate) fn capturers(&self) -> Squares {
        let empty = self.empty();
        let exposed = |direction: Direction| self.enemy & direction.reversed().step(empty);
        let mut found = 0;
        for direction in Direction::OF_MEN {
            found |= self.own & direction.reversed().step(exposed(direction));
        }
        for king in each(self.own & self.kings) {
            let victims = Direction::OF_KINGS.map(|way| way.nearest(king, !empty) & exposed(way));
            if victims.iter().fold(0, BitOr::bitor) != 0 {
                found |= king;
            }
        }
        found
    }

    #[inline(always)]
    fn list_steps(&self, list: &mut impl MoveList) {
        self.list_steps_of_men(Direction::Forward, list);
        self.list_steps_of_men(Direction::Left, list);
        self.list_steps_of_men(Direction::Right, list);
        let empty = self.empty();
        for king in each(self.own & self.kings) {
            let lines = Direction::OF_KINGS.map(|direction| direction.slide(king, empty));
            for to in each(lines.iter().fold(0, BitOr::bitor) & empty) {
                list.push(Move::step(king, to));
            }
        }
    }

    #[inline(always)]
    fn list_steps_of_men(&self, direction: Direction, list: &mut impl MoveList) {
        for to in each(direction.step(self.own & !self.kings) & self.empty()) {
            list.push(Move::step(direction.reversed().step(to), to));
        }
    }

    #[inline(always)]
    fn list_captures(&self, capturers: Squares, list: &mut impl MoveList) {
        let mut hunt = Hunt {
            list,
            most: 1,
            from: 0,
            enemy: self.enemy,
            empty: 0,
        };
        for from in each(capturers) {
            (hunt.from, hunt.empty) = (from, self.empty() | from);
            match from & self.kings {
                0 => hunt.jump_from::<false>(from, Route::default()),
                _ => hunt.jump_from::<true>(from, Route::default()),
            }
        }
    }
}

/// A capture so far.
#[derive(Clone, Copy, Default)]
struct Route {
    /// The direction of the last jump.
    heading: Option<Direction>,
    captured: Squares,
    jumps: u32,
}

/// Keeps in `list` the routes that take the `most` pieces.
struct Hunt<'a, L> {
    list: &'a mut L,
    most: u32,
    /// Where the piece that is capturing began.
    from: Squares,
    /// These two are the board once that piece has been picked up.
    enemy: Squares,
    empty: Squares,
}

impl<L: MoveList> Hunt<'_, L> {
    /// Follows `route` from each square on which its last jump can land.
    #[inline(never)]
    fn land<const IS_KING: bool>(&mut self, landings: Squares, route: Route) {
        if route.jumps > self.most {
            self.most = route.jumps;
            self.list.clear();
        }
        for at in each(landings) {
            if route.jumps == self.most {
                self.list.push(Move {
                    ends: self.from ^ at,
                    captured: route.captured,
                });
            }
            self.jump_from::<IS_KING>(at, route);
        }
    }

    #[inline(always)]
    fn jump_from<const IS_KING: bool>(&mut self, at: Squares, route: Route) {
        self.jump::<IS_KING>(at, route, Direction::Forward);
        self.jump::<IS_KING>(at, route, Direction::Left);
        self.jump::<IS_KING>(at, route, Direction::Right);
        if IS_KING {
            self.jump::<IS_KING>(at, route, Direction::Back);
        }
    }

    #[inline(always)]
    fn jump<const IS_KING: bool>(&mut self, at: Squares, route: Route, direction: Direction) {
        let (enemy, empty) = (self.enemy ^ route.captured, self.empty | route.captured);
        let victim = match IS_KING {
            true => direction.nearest(at, !empty) & enemy,
            false => direction.step(at) & enemy,
        };
        let behind = direction.step(victim) & empty;
        if behind == 0 || route.heading == Some(direction.reversed()) {
            return;
        }
        let landings = match IS_KING {
            true => direction.slide(behind, empty),
            false => behind,
        };
        let longer = Route {
            heading: Some(direction),
            captured: route.captured | victim,
            jumps: route.jumps + 1,
        };
        self.land::<IS_KING>(landings, longer);
    }
}
