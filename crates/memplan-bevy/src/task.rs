//! Tasks, of which Bevy does not say who spawned them.

use std::future::poll_fn;
use std::pin::pin;

use memplan::RuntimeTag;

/// Charges what `task` allocates to the system that calls this, whichever thread polls it.
///
/// ```
/// use bevy_tasks::AsyncComputeTaskPool;
///
/// fn build_terrain() {
///     let task = memplan_bevy::charged(async { vec![0u8; 65_536] });
///     AsyncComputeTaskPool::get().spawn(task).detach();
/// }
/// ```
pub fn charged<F: Future>(task: F) -> impl Future<Output = F::Output> {
    let tag = RuntimeTag::current();
    async move {
        let mut task = pin!(task);
        let poll = poll_fn(|context| {
            let _tag = tag.map(RuntimeTag::enter);
            task.as_mut().poll(context)
        });
        poll.await
    }
}
