//! Dividing work among rayon's threads, without touching the heap.

use std::ops::Range;

use arrayvec::ArrayVec;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// The most threads that a frame can run on.
pub const MAX_THREADS: usize = 64;

pub(crate) type PerWorker<T> = ArrayVec<T, MAX_THREADS>;

/// Starts `count` threads, and waits until each has made what it needs to look for work.
///
/// Run all the frames inside one `install`: the queue that takes work from outside the pool
/// allocates as it goes.
pub fn start_threads(count: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    let threads = ThreadPoolBuilder::new().num_threads(count).build()?;
    threads.broadcast(|_| rayon::yield_now());
    Ok(threads)
}

/// Divides `0..len` into `parts` ranges whose lengths differ by one at most.
pub(crate) fn shares(len: usize, parts: usize) -> impl Iterator<Item = Range<usize>> {
    (0..parts).map(move |part| len * part / parts..len * (part + 1) / parts)
}

/// Gives each job to a thread, and returns the results in the order of the jobs.
pub(crate) fn in_parallel<Job: Send, Done: Send>(
    jobs: impl Iterator<Item = Job>,
    work: impl Fn(Job) -> Done + Sync,
) -> PerWorker<Done> {
    let mut desks: PerWorker<_> = jobs.map(|job| (Some(job), None)).collect();
    (desks.par_iter_mut().with_max_len(1)).for_each(|(job, done)| *done = job.take().map(&work));
    desks.into_iter().filter_map(|(_, done)| done).collect()
}
