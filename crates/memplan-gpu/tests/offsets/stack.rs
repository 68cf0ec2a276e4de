use memplan::BadMark;
use memplan_gpu::OffsetStack;

#[test]
fn a_mark_stays_stale_when_the_stack_grows_back_to_it() {
    let mut stack = OffsetStack::new("stack", 100);
    let bottom = stack.mark();
    stack.alloc(10, 1);
    let old = stack.mark();
    stack.rewind(bottom).unwrap();
    stack.alloc(10, 1);
    let new = stack.mark();
    stack.alloc(5, 1);
    assert_eq!((stack.rewind(old), stack.used()), (Err(BadMark::Stale), 15));
    assert_eq!((stack.rewind(new), stack.used()), (Ok(()), 10));
}

#[test]
fn a_mark_of_another_stack_is_refused() {
    let mut stacks = [(); 2].map(|()| OffsetStack::new("stack", 100));
    let marks = stacks.each_mut().map(OffsetStack::mark);
    assert_eq!(stacks[0].rewind(marks[1]), Err(BadMark::Foreign));
}

#[test]
fn a_scene_that_is_loaded_again_lies_where_it_did() {
    let mut stack = OffsetStack::new("stack", 10_000);
    stack.alloc(7, 1);
    let after_ui = stack.mark();
    let [first, _, again] = [(1000, 12), (3333, 20), (1000, 12)].map(|(size, align)| {
        stack.rewind(after_ui).unwrap();
        (stack.alloc(size, align), stack.remaining())
    });
    assert_eq!(first, again);
}
