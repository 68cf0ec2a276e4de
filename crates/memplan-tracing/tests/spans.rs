//! The layer on real spans.

use std::alloc::System;
use std::future::poll_fn;
use std::hint::black_box;
use std::task::{Context, Poll, Waker};
use std::thread;

use memplan::{RuntimeTag, Tag, Tagged};
use memplan_tracing::{SpanTag, TagLayer};
use tracing::dispatcher::{Dispatch, with_default};
use tracing::{Instrument, info_span};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::Identity;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: Tagged<System> = Tagged::new(System);

/// Beside a layer that wants only errors.
fn dispatch(layer: TagLayer) -> Dispatch {
    let log = Identity::new().with_filter(LevelFilter::ERROR);
    Dispatch::new(tracing_subscriber::registry().with(log).with(layer))
}

fn current() -> Option<&'static str> {
    RuntimeTag::current().map(RuntimeTag::name)
}

#[test]
fn the_last_span_that_has_not_been_left_pays_in_every_order() {
    let names = ["spans::a", "spans::b", "spans::c"];
    with_default(&dispatch(TagLayer::default()), || {
        for order in [
            [0, 1, 2],
            [0, 2, 1],
            [1, 0, 2],
            [1, 2, 0],
            [2, 0, 1],
            [2, 1, 0],
        ] {
            let spans = [info_span!("a"), info_span!("b"), info_span!("c")];
            let mut guards = spans.each_ref().map(|span| Some(span.enter()));
            for index in order {
                guards[index] = None;
                let innermost = guards.iter().rposition(Option::is_some);
                assert_eq!(current(), innermost.map(|it| names[it]), "{order:?}");
            }
        }
    });
}

#[test]
fn a_future_is_charged_on_each_thread_that_polls_it() {
    let dispatch = dispatch(TagLayer::default());
    let mut blocks = Vec::with_capacity(3);
    let work = poll_fn(|_| {
        blocks.push(black_box(vec![0u8; 1000]));
        Poll::<()>::Pending
    });
    let span = with_default(&dispatch, || info_span!("download"));
    let mut future = Box::pin(work.instrument(span));
    for _ in 0..3 {
        let poll = || {
            _ = (future.as_mut()).poll(&mut Context::from_waker(Waker::noop()));
            assert_eq!(current(), None);
        };
        thread::scope(|threads| _ = threads.spawn(|| with_default(&dispatch, poll)));
    }
    assert_eq!(RuntimeTag::named("spans::download").usage().used, 3000);
}

#[test]
fn a_span_that_another_thread_leaves_stops_paying_at_the_next_span() {
    with_default(&dispatch(TagLayer::default()), || {
        let span = info_span!("moved");
        let guard = span.enter();
        thread::scope(|threads| _ = threads.spawn(move || drop(guard)));
        assert_eq!(info_span!("next").in_scope(current), Some("spans::next"));
        assert_eq!(current(), None);
    });
}

#[test]
fn spans_nest_with_static_tags_and_one_without_a_tag_changes_nothing() {
    static AUDIO: Tag = Tag::new("audio");
    let layer = TagLayer::new(|span| {
        let name = span.metadata().name();
        let decide = move || (name == "mix").then(|| RuntimeTag::named("mixer"));
        (name != "plain").then(|| SpanTag::on_first_entry(decide))
    });
    with_default(&dispatch(layer), || {
        let (mix, plain, late) = (info_span!("mix"), info_span!("plain"), info_span!("late"));
        let _mix = mix.enter();
        let samples = AUDIO.scope(|| black_box(vec![0u8; 100]));
        assert_eq!(plain.in_scope(current), Some("mixer"));
        assert_eq!(late.in_scope(current), Some("mixer"));
        assert_eq!(AUDIO.usage().used, samples.len() as u64);
        assert_eq!(RuntimeTag::named("mixer").usage().peak, 0);
    });
}
