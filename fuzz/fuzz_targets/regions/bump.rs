//! Arenas, stacks and their scopes.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use memplan::{Arena, BadMark, End, Mark, Scope, Stack, StackBox};

use super::held::{Held, Holding, Holdings, Outer, many, one};
use super::shared::{self, any_box};
use super::values::{Counted, Series, Value, with_shape};
use crate::script::Script;

const DEEPEST_SCOPE: usize = 6;

/// Calls a verb that gives a reference or a box.
macro_rules! any_verb {
    ($script:expr, $region:expr) => {
        match $script.below(5) {
            0 => with_shape!($script, V => {
                let series = $script.single();
                $region.try_alloc(series.nth::<V>(0)).ok().map(|value| one(series, value))
            }),
            1 => with_shape!($script, V => {
                let series = $script.series();
                let values = $region.try_alloc_iter($script.iterator::<V>(series));
                values.ok().map(|values| many(series, values))
            }),
            2 => {
                // The iterator uses the region that is collecting it.
                let (series, every) = ($script.series(), 1 + $script.below(20));
                let mut boxes = Vec::new();
                let values = $script.iterator::<Odd>(series).enumerate().map(|(index, value)| {
                    if index % every == 0 {
                        boxes.truncate(index % 3);
                        boxes.extend($region.try_boxed(Counted::<Odd>::new(index as u8)));
                    }
                    value
                });
                $region.try_alloc_iter(values).ok().map(|values| many(series, values))
            }
            _ => any_box!($script, $region),
        }
    };
}

type Odd = super::values::Plain<u32, 12>;

/// Keeps a series in `$end`, and adds its handle to `$handles`.
macro_rules! keep {
    ($script:expr, $region:expr, $end:expr, $side:expr, $handles:expr) => {
        with_shape!($script, V => {
            let series = $script.series();
            $end.try_keep_iter($script.iterator::<V>(series)).ok().map(|handle| {
                $handles.push(Handle {
                    check: Box::new(move |region| Some(series.check(region.get(handle)?))),
                    side: $side,
                    is_good: true,
                });
                many(series, $region.get(handle).unwrap())
            })
        })
    };
}

/// Checks the value of a handle and gives its addresses, unless the handle is stale.
type Check<R> = Box<dyn Fn(&R) -> Option<Range<usize>>>;

struct Handle<R> {
    check: Check<R>,
    side: usize,
    is_good: bool,
}

fn kept_blocks<R>(region: &R, handles: &[Handle<R>]) -> Vec<Range<usize>> {
    let block = |handle: &Handle<R>| {
        let block = (handle.check)(region);
        assert_eq!(block.is_some(), handle.is_good);
        block
    };
    handles.iter().filter_map(block).collect()
}

pub fn play_arena(script: &mut Script<'_>, buffer: &mut [MaybeUninit<u8>], outer: &mut dyn Outer) {
    let mut arena = Arena::new("arena", buffer);
    let (mut kept, mut handles) = (Holdings::inside(outer), Vec::<Handle<Arena<'_>>>::new());
    while let Some(step) = script.step(5) {
        let before = arena.used();
        match step {
            0 => {
                arena.reset();
                handles.iter_mut().for_each(|handle| handle.is_good = false);
                assert_eq!(arena.used(), 0);
            }
            1 => {
                arena.scope(|scope| play_scope(script, scope, &mut kept, 0));
                assert_eq!(arena.used(), before);
            }
            2 => {
                let parts: Vec<_> = arena.split(script.below(5)).collect();
                play_parts(script, &parts, &mut kept);
            }
            _ => shared::play(
                script,
                &arena,
                &mut kept,
                &mut |script| match script.below(4) {
                    0 => keep!(script, arena, arena, 0, handles),
                    _ => any_verb!(script, arena),
                },
            ),
        }
        kept.unseen = kept_blocks(&arena, &handles);
        kept.check(&arena);
    }
}

fn play_parts(script: &mut Script<'_>, parts: &[Arena<'_>], outer: &mut dyn Outer) {
    let mut holdings = Holdings::inside(outer);
    while let Some(part) = script.step(parts.len()).map(|index| &parts[index]) {
        holdings.held.extend(any_verb!(script, part));
        holdings.check_blocks();
        assert_eq!(part.verify(), Ok(()));
    }
}

pub fn play_stack(script: &mut Script<'_>, buffer: &mut [MaybeUninit<u8>], outer: &mut dyn Outer) {
    let mut stack = Stack::new("stack", buffer);
    let (mut kept, mut handles) = (Holdings::inside(outer), Vec::<Handle<Stack<'_>>>::new());
    let mut marks: Vec<Marked> = Vec::new();
    while let Some(step) = script.step(12) {
        let before = stack.used();
        match step {
            0 => {
                stack.reset();
                handles.iter_mut().for_each(|handle| handle.is_good = false);
                marks.iter_mut().for_each(|marked| marked.is_good = false);
                assert_eq!(stack.used(), 0);
            }
            1 => {
                stack.scope(|scope| play_scope(script, scope, &mut kept, 0));
                assert_eq!(stack.used(), before);
            }
            2 => play_ends(script, &mut stack, &mut kept),
            3..7 => {
                let side = step % 2;
                // Only a mark above new bytes is a new mark.
                for _ in 0..script.below(4) {
                    _ = [
                        stack.try_alloc(0u8).is_ok(),
                        stack.high().try_alloc(0u8).is_ok(),
                    ];
                    let mark = [Stack::try_mark, Stack::try_mark_high][side](&mut stack);
                    marks.extend(mark.map(|mark| Marked::new(mark, side, &handles)));
                }
                let mark = [Stack::try_mark, Stack::try_mark_high][side](&mut stack);
                marks.extend(mark.map(|mark| Marked::new(mark, side, &handles)));
            }
            7..9 => {
                rewind(script, &mut stack, &mut marks, &mut handles);
                creep(&stack, script.below(100));
            }
            _ => shared::play(
                script,
                &stack,
                &mut kept,
                &mut |script| match script.below(6) {
                    0 => keep!(script, stack, stack, 0, handles),
                    1 => keep!(script, stack, stack.high(), 1, handles),
                    2 => with_shape!(script, V => Pushed::<V>::on(&stack, script.single())),
                    3 => any_verb!(script, stack.high()),
                    _ => any_verb!(script, stack),
                },
            ),
        }
        kept.unseen = kept_blocks(&stack, &handles);
        kept.check(&stack);
    }
}

#[derive(Clone, Copy)]
struct Marked {
    mark: Mark,
    side: usize,
    /// How many handles are older.
    handles: usize,
    is_good: bool,
}

impl Marked {
    fn new<R>(mark: Mark, side: usize, handles: &[Handle<R>]) -> Self {
        Self {
            mark,
            side,
            handles: handles.len(),
            is_good: true,
        }
    }
}

fn rewind<R>(
    script: &mut Script<'_>,
    stack: &mut Stack<'_>,
    marks: &mut [Marked],
    handles: &mut [Handle<R>],
) {
    let Some(index) = script.index(marks) else {
        return;
    };
    let to = marks[index];
    assert_eq!(
        stack.rewind(to.mark),
        to.is_good.then_some(()).ok_or(BadMark::Stale)
    );
    if to.is_good {
        for later in &mut marks[index..] {
            later.is_good &= later.side != to.side || later.mark == to.mark;
        }
        for later in &mut handles[to.handles..] {
            later.is_good &= later.side != to.side;
        }
    }
}

/// Pops at each of the next `bytes` positions, one of which a forgotten record may still name.
fn creep(stack: &Stack<'_>, bytes: usize) {
    let before = stack.used();
    if let Some(_byte) = (bytes > 0).then(|| stack.try_boxed(0u8)) {
        creep(stack, bytes - 1);
    }
    assert_eq!(stack.used(), before);
}

/// One end allocates, and then each opens a scope while the other's blocks stay.
fn play_ends(script: &mut Script<'_>, stack: &mut Stack<'_>, outer: &mut dyn Outer) {
    let (mut low, mut high) = stack.ends();
    let mut holdings = Holdings::inside(outer);
    while let Some(step) = script.step(5) {
        match step {
            0 => holdings.held.extend(any_verb!(script, low)),
            1 => low.scope(|scope| play_scope(script, scope, &mut holdings, 0)),
            2 => high.scope(|scope| play_scope(script, scope, &mut holdings, 0)),
            3 => high.scope(|scratch| {
                let scratch = any_box!(script, scratch);
                holdings.held.extend(any_box!(script, low));
                let mut both = Holdings::inside(&mut holdings);
                both.held.extend(scratch);
                both.check(&low);
            }),
            _ => holdings.disturb(script),
        }
        holdings.check(&low);
    }
}

fn play_scope<E: End>(
    script: &mut Script<'_>,
    scope: &mut Scope<'_, '_, E>,
    outer: &mut dyn Outer,
    depth: usize,
) {
    let mut holdings = Holdings::inside(outer);
    while let Some(step) = script.step(6) {
        match step {
            0 if depth < DEEPEST_SCOPE => {
                scope.scope(|inner| play_scope(script, inner, &mut holdings, depth + 1));
            }
            1 => shared::play(script, &*scope, &mut holdings, &mut |script| {
                any_box!(script, scope)
            }),
            2 => holdings.disturb(script),
            _ => holdings.held.extend(any_verb!(script, scope)),
        }
        holdings.check(scope);
    }
}

/// A box that is held until it can be popped.
struct Pushed<'a, V: Value> {
    stack: &'a Stack<'a>,
    boxed: Option<StackBox<'a, Counted<V>>>,
    series: Series,
}

impl<'a, V: Value> Pushed<'a, V> {
    fn on(stack: &'a Stack<'a>, series: Series) -> Option<Holding<'a>> {
        let before = stack.used();
        stack.pop(stack.try_boxed(series.nth::<Counted<V>>(0)).ok()?);
        assert_eq!(stack.used(), before);
        let boxed = Some(stack.try_boxed(series.nth(0)).ok()?);
        Some(Box::new(Self {
            stack,
            boxed,
            series,
        }))
    }
}

impl<V: Value> Held for Pushed<'_, V> {
    fn check(&self) -> Range<usize> {
        self.series
            .check(slice::from_ref(self.boxed.as_deref().unwrap()))
    }

    fn disturb(&mut self, _: &mut Script<'_>) -> bool {
        match self.stack.try_pop(self.boxed.take().unwrap()) {
            Ok(value) => assert!(value.is(self.series.seed)),
            Err(boxed) => self.boxed = Some(boxed),
        }
        self.boxed.is_some()
    }
}
