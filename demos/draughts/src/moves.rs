//! Finds the legal moves.

use std::ops::BitOr;

use crate::board::{Direction, Squares, each};
use crate::memory::MoveList;
use crate::position::{Move, Position};

impl Position {
    /// Fills an empty `list` with the legal moves.
    #[inline(always)]
    pub fn list_moves(&self, list: &mut impl MoveList) {
        match self.capturers() {
            0 => self.list_steps(list),
            capturers => self.list_captures(capturers, list),
        }
    }

    /// The pieces that can capture.
    #[inline(always)]
    pub(crate) fn capturers(&self) -> Squares {
        let (empty, kings) = (self.empty(), self.own & self.kings);
        let mut found = 0;
        for direction in Direction::OF_MEN {
            let back = direction.reversed();
            found |= self.own & back.step(self.enemy & back.step(empty));
        }
        if kings != 0 {
            for direction in Direction::OF_KINGS {
                let back = direction.reversed();
                let exposed = self.enemy & back.step(empty);
                found |= kings & back.step(back.slide(exposed, empty));
            }
        }
        found
    }

    #[inline(always)]
    fn list_steps(&self, list: &mut impl MoveList) {
        let empty = self.empty();
        let mut add = |ends| list.push(Move { ends, captured: 0 });
        for direction in Direction::OF_MEN {
            for to in each(direction.step(self.own & !self.kings) & empty) {
                add(direction.reversed().step(to) | to);
            }
        }
        for king in each(self.own & self.kings) {
            let lines = Direction::OF_KINGS.map(|direction| direction.slide(king, empty));
            for to in each(lines.iter().fold(0, BitOr::bitor) & empty) {
                add(king | to);
            }
        }
    }

    fn list_captures(&self, capturers: Squares, list: &mut impl MoveList) {
        let mut hunt = Hunt { list, most: 1 };
        for from in each(capturers) {
            let route = Route {
                from,
                at: from,
                heading: None,
                captured: 0,
                jumps: 0,
            };
            match from & self.kings {
                0 => hunt.follow::<false>(self, route),
                _ => hunt.follow::<true>(self, route),
            }
        }
    }
}

/// A capture so far.
#[derive(Clone, Copy)]
struct Route {
    from: Squares,
    at: Squares,
    /// The direction of the last jump.
    heading: Option<Direction>,
    captured: Squares,
    jumps: u32,
}

/// Keeps in `list` the routes that take the `most` pieces.
struct Hunt<'a, L> {
    list: &'a mut L,
    most: u32,
}

impl<L: MoveList> Hunt<'_, L> {
    /// Follows every way in which `route` can go on.
    fn follow<const IS_KING: bool>(&mut self, position: &Position, route: Route) {
        if route.jumps > self.most {
            self.most = route.jumps;
            self.list.clear();
        }
        if route.jumps == self.most {
            self.list.push(Move {
                ends: route.from ^ route.at,
                captured: route.captured,
            });
        }
        self.jump::<IS_KING>(position, &route, Direction::Forward);
        self.jump::<IS_KING>(position, &route, Direction::Left);
        self.jump::<IS_KING>(position, &route, Direction::Right);
        if IS_KING {
            self.jump::<IS_KING>(position, &route, Direction::Back);
        }
    }

    #[inline(always)]
    fn jump<const IS_KING: bool>(
        &mut self,
        position: &Position,
        route: &Route,
        direction: Direction,
    ) {
        let enemy = position.enemy ^ route.captured;
        let empty = position.empty() | route.from | route.captured;
        let fly = |square| match IS_KING {
            true => direction.slide(square, empty),
            false => square,
        };
        let victim = direction.step(fly(route.at)) & enemy;
        if victim == 0 || route.heading == Some(direction.reversed()) {
            return;
        }
        for at in each(fly(direction.step(victim) & empty)) {
            let longer = Route {
                at,
                heading: Some(direction),
                captured: route.captured | victim,
                jumps: route.jumps + 1,
                ..*route
            };
            self.follow::<IS_KING>(position, longer);
        }
    }
}
