//! The game at the keyboard, drawn through memplan-gpu.
//!
//! | GPU region | kind | holds |
//! |---|---|---|
//! | `display` | `TileStore` | the asset slots, which the loader fills |
//! | `quads` | `RingBuffer` | each frame's tiles, letters and bars, as instances |
//! | `pictures` | `Atlas` | the inspector's font, and the error screen while it is up |
//! | `staging` | `Gpu` | whatever is on its way to those |

mod apart;
mod bitmap;
mod brush;
mod events;
mod fault;
mod inspector;
mod keys;
mod quads;
mod renderer;
mod swapchain;

use std::error::Error;
use std::io::Write;
use std::time::Duration;

use dungeon::{Art, GEOMETRY, Game, Input, Point, Regions, autopilot};
use memplan::{Arena, Monitor, Recorder, Region, Reserved};
use memplan_gpu::{TileStore, Wgpu};

use self::apart::Apart;
use self::brush::Brush;
use self::events::{Event, Events};
pub use self::keys::help;
use self::quads::Quads;
use self::renderer::Renderer;
use crate::memory::Memory;
use crate::{Options, Outcome, RULES, SETUP, report, tell_moments};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type GpuArt<'m> = Art<'m, TileStore<Wgpu>>;

/// All is laid out on a page of this size, which is scaled to fit the window.
const PAGE: [i16; 2] = [1280, 720];
const LOADING_PACE: Duration = Duration::from_millis(16);
const AUTOPILOT_PACE: Duration = Duration::from_millis(70);

pub fn run(
    options: &Options,
    memory: &mut Memory,
    recorder: Recorder,
    out: &mut impl Write,
) -> Outcome {
    let monitor = memory.monitor();
    let events = Apart::new(Events::open)?;
    let renderer = Apart::new(|| Renderer::new(events.window()))?;
    let index = &mut memory.tiles.bytes_mut()[..GEOMETRY.index_bytes() as usize];
    let art = Apart::new(|| {
        let tiles = TileStore::new(&renderer.gpu, "display", GEOMETRY)?;
        Ok(Art::with_store(&memory.assets, tiles, index)?)
    })?;
    memory.assets.publish();

    let mut session = Session {
        art,
        renderer,
        events,
        frame: &mut memory.frame,
        video: &mut memory.video,
        monitor,
        is_inspecting: false,
        is_on_autopilot: false,
    };
    let regions = Regions {
        room: &mut memory.room,
        ui: &mut memory.ui,
        actors: &mut memory.actors,
        sprites: &mut memory.sprites,
        music: &mut memory.music,
    };
    session.play(options, regions, out)?;

    // The capture's tiles are read back from the texture.
    session.art.with(|art| {
        let lent: [&dyn Region; 11] = [
            &*session.frame,
            &memory.room,
            &memory.ui,
            &memory.actors,
            &memory.sprites,
            &memory.heap,
            &memory.assets,
            &art.slots(),
            &session.renderer.gpu,
            &session.renderer.ring,
            &session.renderer.pictures,
        ];
        report(recorder, monitor, &lent, out)
    })
}

struct Session<'m> {
    art: Apart<GpuArt<'m>>,
    renderer: Apart<Renderer>,
    events: Apart<Events>,
    frame: &'m mut Arena<'static>,
    video: &'m mut Reserved<'static>,
    monitor: Monitor<'static>,
    is_inspecting: bool,
    is_on_autopilot: bool,
}

impl Session<'_> {
    /// Shows the title, and then one dungeon after another until the player leaves.
    fn play(&mut self, options: &Options, mut regions: Regions, out: &mut impl Write) -> Outcome {
        let mut seed = options.seed;
        let mut goes_on = self.wait_for_enter(None)?;
        while goes_on {
            writeln!(out, "The dungeon of seed {seed}\n")?;
            let regions = regions.reborrow();
            let mut game = SETUP.scope(|| Game::new(seed, options.rooms, regions, self.frame));
            tell_moments(&mut game, out)?;
            while !game.is_over() {
                let Some(input) = self.next_input(Some(&game))? else {
                    return Ok(());
                };
                RULES.scope(|| game.update(input, self.frame));
                tell_moments(&mut game, out)?;
            }
            goes_on = self.wait_for_enter(Some(&game))?;
            seed = seed.wrapping_add(1);
        }
        Ok(())
    }

    /// Gives `false` if the player leaves instead.
    fn wait_for_enter(&mut self, game: Option<&Game>) -> Result<bool> {
        while let Some(input) = self.next_input(game)? {
            if input == Input::Confirm {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Shows the game until there is an input for it, or gives `None` if the player leaves.
    fn next_input(&mut self, game: Option<&Game>) -> Result<Option<Input>> {
        loop {
            if let Some(game) = game {
                self.art.with(|art| art.update(game))?;
            }
            self.show(game)?;

            // The hero waits on the threshold until the room's art is in.
            let is_loading = self.art.percent_loaded().is_some();
            let piloted = game.filter(|game| self.is_on_autopilot && !game.is_over());
            // The game takes turns, so nothing is drawn while it waits for a key.
            let patience = match is_loading {
                true => Some(LOADING_PACE),
                false => piloted.map(|_| AUTOPILOT_PACE),
            };
            match (self.events.with(|events| events.next(patience)), piloted) {
                (Event::Quit, _) => return Ok(None),
                (Event::Inspect, _) => self.is_inspecting ^= true,
                (Event::Autopilot, _) => self.is_on_autopilot ^= true,
                (Event::BlowBudget, _) => match self.blow_budget()? {
                    Event::Quit => return Ok(None),
                    _ => continue,
                },
                _ if is_loading => {}
                (Event::Input(input), _) => return Ok(Some(input)),
                (Event::Timeout, Some(game)) => {
                    return Ok(Some(autopilot::choose(game, self.frame)));
                }
                _ => {}
            }
        }
    }

    /// Draws one frame, and ends it.
    fn show(&mut self, game: Option<&Game>) -> Outcome {
        let mut quads = Quads::new(self.video, self.renderer.font);
        let (corner, zoom) = match self.is_inspecting {
            true => (Point::new(0, 0), 2),
            false => (Point::new(160, 36), 3),
        };
        let percent_loaded = self.art.percent_loaded();
        let mut brush = Brush::new(&mut quads, &mut self.art, corner, zoom);
        dungeon::paint(&mut brush, game, percent_loaded, self.frame)?;

        game.inspect(|game| game.publish());
        if self.is_inspecting {
            self.frame.publish();
            inspector::draw(&mut quads, self.monitor, &self.art);
        }
        match game {
            None => keys::draw(&mut quads, keys::ON_THE_TITLE),
            Some(game) if game.is_over() => keys::draw(&mut quads, keys::AT_THE_END),
            Some(_) => keys::draw(&mut quads, keys::IN_PLAY),
        }
        let (tiles, size) = (self.art.device().store(), self.events.size());
        (self.renderer).with(|renderer| renderer.draw(&quads, tiles, size))?;
        self.frame.reset();
        memplan::end_frame();
        Ok(())
    }

    /// Fills the frame arena, and shows the error screen until a key is pressed. Gives that key.
    fn blow_budget(&mut self) -> Result<Event> {
        let screen = fault::provoke(self.frame);
        self.frame.reset();
        let Some(screen) = screen else {
            return Ok(Event::Redraw);
        };
        let (mark, screen) = self.renderer.with(|renderer| {
            let mark = renderer.pictures.mark();
            (mark, screen.upload(&mut renderer.pictures))
        });

        let mut quads = Quads::new(self.video, self.renderer.font);
        quads.picture(screen?, Point::new(0, 0), fault::ZOOM);
        keys::draw(&mut quads, keys::AFTER_A_FAULT);
        let mut event = Event::Redraw;
        while event == Event::Redraw {
            let (tiles, size) = (self.art.device().store(), self.events.size());
            (self.renderer).with(|renderer| renderer.draw(&quads, tiles, size))?;
            event = self.events.with(|events| events.next(None));
        }
        (self.renderer).with(|renderer| renderer.pictures.rewind(mark))?;
        Ok(event)
    }
}
