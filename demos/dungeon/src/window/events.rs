//! The window, and what happens to it.
//!
//! The game pumps winit, and not winit the game, so the game runs outside the system allocator.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dungeon::Input;
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::error::OsError;
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::platform::pump_events::{EventLoopExtPumpEvents, PumpStatus};
use winit::window::{Window, WindowId};

use super::{PAGE, Result, keys};

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    Input(Input),
    Autopilot,
    Inspect,
    BlowBudget,
    OtherKey,
    Redraw,
    Timeout,
    Quit,
}

pub struct Events {
    window: Arc<Window>,
    inbox: Inbox,
    event_loop: EventLoop<()>,
}

#[derive(Default)]
struct Inbox {
    opened: Option<std::result::Result<Window, OsError>>,
    events: VecDeque<Event>,
    size: [u32; 2],
    is_closed: bool,
}

impl Events {
    pub fn open() -> Result<Self> {
        let cannot = |cause: &dyn std::fmt::Display| {
            format!("cannot open a window (`--headless` needs none): {cause}")
        };
        let mut event_loop = EventLoop::new().map_err(|error| cannot(&error))?;
        let mut inbox = Inbox::default();
        let window = loop {
            let status = event_loop.pump_app_events(Some(Duration::ZERO), &mut inbox);
            match (inbox.opened.take(), status) {
                (Some(opened), _) => break opened.map_err(|error| cannot(&error))?,
                (None, PumpStatus::Exit(_)) => return Err(cannot(&"the display has gone").into()),
                (None, PumpStatus::Continue) => {}
            }
        };
        inbox.size = window.inner_size().into();
        Ok(Self {
            window: Arc::new(window),
            inbox,
            event_loop,
        })
    }

    pub fn window(&self) -> Arc<Window> {
        self.window.clone()
    }

    /// In pixels.
    pub fn size(&self) -> [u32; 2] {
        self.inbox.size
    }

    /// Waits for an event, for ever if `patience` is `None`.
    pub fn next(&mut self, patience: Option<Duration>) -> Event {
        let started = Instant::now();
        let mut wait = Some(Duration::ZERO);
        loop {
            if let PumpStatus::Exit(_) = self.event_loop.pump_app_events(wait, &mut self.inbox) {
                self.inbox.is_closed = true;
            }
            if self.inbox.is_closed {
                return Event::Quit;
            }
            if let Some(event) = self.inbox.events.pop_front() {
                return event;
            }
            wait = patience.map(|patience| patience.saturating_sub(started.elapsed()));
            if wait == Some(Duration::ZERO) {
                return Event::Timeout;
            }
        }
    }
}

impl Inbox {
    fn press(&mut self, key: &KeyEvent) {
        let event = keys::meaning(key.logical_key.as_ref());
        // A held key walks on, but no faster than the frames are drawn.
        let may_repeat = matches!(event, Event::Input(Input::Move(_) | Input::Wait));
        if !key.repeat || (may_repeat && self.events.is_empty()) {
            self.events.push_back(event);
        }
    }
}

impl ApplicationHandler for Inbox {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let attributes = Window::default_attributes()
            .with_title("memplan dungeon")
            .with_inner_size(LogicalSize::new(PAGE[0], PAGE[1]));
        self.opened = Some(event_loop.create_window(attributes));
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let WindowEvent::Resized(size) = event {
            self.size = size.into();
        }
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.is_closed = true,
            WindowEvent::KeyboardInput {
                event: key,
                is_synthetic: false,
                ..
            } if key.state.is_pressed() => self.press(&key),
            // Any other event is followed by a frame too.
            WindowEvent::RedrawRequested
            | WindowEvent::Resized(_)
            | WindowEvent::Occluded(false)
                if self.events.is_empty() =>
            {
                self.events.push_back(Event::Redraw);
            }
            _ => {}
        }
    }
}
