//! Menus that nest. Opening one marks the stack, and closing it rewinds to that mark, which frees
//! the menu and leaves those beneath it as they were.

use std::{fmt, iter};

use memplan::{Kept, Mark, Stack};

use crate::item::{Item, Pocket};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Open(Pocket),
    Inspect(Item),
    Use(Item),
    Discard(Item),
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open(pocket) => write!(f, "{pocket:?}"),
            Self::Inspect(item) => write!(f, "{item}"),
            Self::Use(Item::Potion) => f.write_str("Drink"),
            Self::Use(Item::Scroll) => f.write_str("Read"),
            Self::Use(Item::Weapon(_) | Item::Armour(_)) => f.write_str("Equip"),
            Self::Discard(_) => f.write_str("Throw away"),
        }
    }
}

pub struct Menu {
    pub title: Kept<str>,
    pub choices: Kept<[Choice]>,
    pub cursor: usize,
    parent: Option<Kept<Menu>>,
    /// Where the stack stood before this menu.
    start: Mark,
}

/// The open menus. They link to one another inside the stack, so one handle reaches them all.
pub struct Menus<'m> {
    pub stack: &'m mut Stack<'static>,
    top: Option<Kept<Menu>>,
}

impl<'m> Menus<'m> {
    pub fn new(stack: &'m mut Stack<'static>) -> Self {
        // The last hero may have died with the pack open.
        stack.reset();
        Self { stack, top: None }
    }

    pub fn open(&mut self, title: impl fmt::Display, choices: impl IntoIterator<Item = Choice>) {
        let start = self.stack.mark();
        let menu = Menu {
            title: self.stack.keep_fmt(format_args!("{title}")),
            choices: self.stack.keep_iter(choices),
            cursor: 0,
            parent: self.top,
            start,
        };
        self.top = Some(self.stack.keep(menu));
    }

    /// Closes the innermost menu.
    pub fn close(&mut self) {
        if let Some(&Menu { parent, start, .. }) = self.top() {
            self.stack
                .rewind(start)
                .expect("menus close in reverse order");
            self.top = parent;
        }
    }

    pub fn top(&self) -> Option<&Menu> {
        self.top.map(|menu| &self.stack[menu])
    }

    /// The open menus, innermost first.
    pub fn iter(&self) -> impl Iterator<Item = &Menu> {
        iter::successors(self.top(), |menu| Some(&self.stack[menu.parent?]))
    }

    /// Moves the cursor, which stops at either end.
    pub fn move_cursor(&mut self, lines: isize) {
        if let Some(menu) = self.top {
            let last = self.stack[self.stack[menu].choices].len().saturating_sub(1);
            let cursor = &mut self.stack[menu].cursor;
            *cursor = cursor.saturating_add_signed(lines).min(last);
        }
    }

    pub fn selected(&self) -> Option<Choice> {
        let menu = self.top()?;
        self.stack[menu.choices].get(menu.cursor).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::bytes;

    #[test]
    fn closing_a_menu_frees_it_and_keeps_its_parent() {
        let mut stack = Stack::new("ui", bytes());
        let mut menus = Menus::new(&mut stack);
        menus.open("Pack", [Pocket::Potions, Pocket::Gear].map(Choice::Open));
        menus.move_cursor(5);
        let one_menu = menus.stack.used();

        menus.open("Gear", [Choice::Inspect(Item::Weapon(1))]);
        assert!(menus.stack.used() > one_menu);
        menus.close();
        assert_eq!(menus.stack.used(), one_menu);
        assert_eq!(menus.selected(), Some(Choice::Open(Pocket::Gear)));

        menus.close();
        assert_eq!((menus.stack.used(), menus.selected()), (0, None));
    }
}
