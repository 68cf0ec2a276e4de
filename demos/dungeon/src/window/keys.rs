//! What each key does, and the strip that says so.

use dungeon::{Direction, Input, Point};
use winit::keyboard::{Key, NamedKey};

use super::PAGE;
use super::events::Event;
use super::quads::{GOLD, GREY, LETTER, PANEL, Quads};

/// Of the strip.
pub const TOP: i16 = PAGE[1] - 22;

type Legend = &'static [(&'static str, &'static str)];

pub const ON_THE_TITLE: Legend = &[("Enter", "play"), INSPECT, BLOW, QUIT];
pub const IN_PLAY: Legend = &[
    ("Arrows", "walk, attack"),
    ("Space", "wait"),
    ("Enter", "stairs, choose"),
    ("P", "pack"),
    ("Esc", "back"),
    ("A", "autopilot"),
    INSPECT,
    BLOW,
    QUIT,
];
pub const AT_THE_END: Legend = &[("Enter", "the next dungeon"), INSPECT, BLOW, QUIT];
pub const AFTER_A_FAULT: Legend = &[("Any key", "reset the arena and play on")];

const INSPECT: (&str, &str) = ("I", "inspector");
const BLOW: (&str, &str) = ("B", "blow a budget");
const QUIT: (&str, &str) = ("Q", "quit");

pub fn meaning(key: Key<&str>) -> Event {
    let walk = |direction| Event::Input(Input::Move(direction));
    match key {
        Key::Named(NamedKey::ArrowUp) => walk(Direction::Up),
        Key::Named(NamedKey::ArrowDown) => walk(Direction::Down),
        Key::Named(NamedKey::ArrowLeft) => walk(Direction::Left),
        Key::Named(NamedKey::ArrowRight) => walk(Direction::Right),
        Key::Named(NamedKey::Space) => Event::Input(Input::Wait),
        Key::Named(NamedKey::Enter) => Event::Input(Input::Confirm),
        Key::Named(NamedKey::Escape) => Event::Input(Input::Back),
        Key::Character("p" | "P") => Event::Input(Input::Pack),
        Key::Character("a" | "A") => Event::Autopilot,
        Key::Character("i" | "I") => Event::Inspect,
        Key::Character("b" | "B") => Event::BlowBudget,
        Key::Character("q" | "Q") => Event::Quit,
        _ => Event::OtherKey,
    }
}

/// For `--help`.
pub fn help() -> String {
    let lines = (IN_PLAY.iter()).map(|(key, action)| format!("\n  {key:8}{action}"));
    format!("Keys:{}", lines.collect::<String>())
}

pub fn draw(quads: &mut Quads, legend: Legend) {
    const GAP: usize = 3;
    quads.fill(Point::new(0, TOP), PAGE[0], PAGE[1] - TOP, PANEL);
    let widths = (legend.iter()).map(|(key, action)| key.len() + 1 + action.len() + GAP);
    let width = (widths.sum::<usize>() - GAP) as i16 * LETTER[0];
    let mut at = Point::new((PAGE[0] - width) / 2, TOP + 5);
    for (key, action) in legend {
        at = quads.text(key, at, GOLD);
        at = quads.text(format_args!(" {action}{:GAP$}", ""), at, GREY);
    }
}
