//! Tells steady growth from loading, caches, noise and levels, in a few dozen samples of one site.
//!
//! Growth must last to the end of the run, apart from a final release, and for at least a
//! quarter of it. Each shape that it may take has a function here.

/// With fewer samples, nothing can be said.
pub const FEWEST_SAMPLES: usize = 4;

/// Fewer samples than this are too often in order by chance.
const FEWEST_INEXACT: usize = 8;

/// How many standard deviations from chance a noisy rise must be. Thousands of sites are tried.
const CONFIDENCE: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Point {
    pub at: u64,
    pub bytes: u64,
}

#[derive(Debug, PartialEq)]
pub struct Trend {
    /// The indices of the first and the last point that show it.
    pub first: usize,
    pub last: usize,
    /// Bytes for each tick of the clock.
    pub rate: f64,
    /// Whether the rate held to the byte.
    pub is_exact: bool,
}

/// The times of `points` must rise.
pub fn find(points: &[Point]) -> Option<Trend> {
    // A program may free everything on its way out.
    let falling = (points.windows(2).rev())
        .take((points.len() / 10).max(1))
        .take_while(|pair| pair[1].bytes <= pair[0].bytes)
        .count();
    (points.len() - falling..=points.len())
        .rev()
        .filter(|&end| (points.get(end)).is_none_or(|next| next.bytes < points[end - 1].bytes))
        .find_map(|end| find_to_the_end(&points[..end]))
}

fn find_to_the_end(points: &[Point]) -> Option<Trend> {
    let last = points.last()?.bytes;
    if points.len() < FEWEST_SAMPLES || points.iter().all(|it| it.bytes >= last) {
        return None;
    }
    let last_fall = (1..points.len()).rfind(|&at| points[at].bytes < points[at - 1].bytes);
    let rises: Vec<_> = (last_fall.unwrap_or(0) + 1..points.len())
        .filter(|&at| points[at].bytes > points[at - 1].bytes)
        .collect();
    let trend = (straight(points))
        .or_else(|| doubling(points, &rises))
        .or_else(|| stairs(points, &rises))
        .or_else(|| noisy(points, last_fall?))?;
    (!is_one_more_level(points, &trend)).then_some(trend)
}

/// The same gain in every tick.
fn straight(points: &[Point]) -> Option<Trend> {
    let &[.., before, end] = points else {
        return None;
    };
    let gain = u128::from(end.bytes.checked_sub(before.bytes).filter(|&it| it > 0)?);
    let ticks = u128::from(end.at - before.at);
    let against_the_line = |point: &Point| {
        let below_the_end = u128::from(end.bytes.saturating_sub(point.bytes));
        (gain * u128::from(end.at - point.at)).cmp(&(below_the_end * ticks))
    };
    // A spike on top of the line does not break it.
    let on_the_line: Vec<_> = (points.iter().map(against_the_line).enumerate().rev())
        .take_while(|(_, side)| side.is_ge())
        .filter_map(|(index, side)| side.is_eq().then_some(index))
        .collect();
    let first = *on_the_line.last()?;
    let fewest = FEWEST_SAMPLES.max(points.len() / 4);
    let is_most = on_the_line.len() * 3 > (points.len() - first) * 2;
    (on_the_line.len() >= fewest && is_most).then(|| Trend {
        is_exact: true,
        ..Trend::from_ends(points, first)
    })
}

/// A collection that grows by a factor, ever more rarely. It counts until its next step is overdue.
fn doubling(points: &[Point], rises: &[usize]) -> Option<Trend> {
    let &[.., first, second, third] = rises else {
        return None;
    };
    let height = |at: usize| (points[at].bytes - points[at - 1].bytes) as f64;
    let steps_grow = height(second) >= 1.4 * height(first) && height(third) >= 1.4 * height(second);
    let (gap, wait) = (third - second, points.len() - 1 - third);
    let is_due = gap > second - first && wait <= 2 * gap + 1;
    let lasts = (points.len() - first) * 4 >= points.len();
    (steps_grow && is_due && lasts).then(|| Trend::from_ends(points, rises[0] - 1))
}

/// Uneven gains, with no loss between them, that do not die away as those of a cache do.
fn stairs(points: &[Point], rises: &[usize]) -> Option<Trend> {
    let all = points.len();
    (0..rises.len().saturating_sub(3)).find_map(|skipped| {
        let rises = &rises[skipped..];
        let (start, middle, end) = (rises[0], rises[rises.len() / 2], rises[rises.len() - 1]);
        let length = all + 1 - start;
        // After faster growth, a short stretch of any curve looks straight.
        let fewest = FEWEST_INEXACT.max(if skipped > 0 { all / 2 } else { all / 4 });
        let longest_gap = rises.windows(2).map(|it| it[1] - it[0]).max()?;
        let goes_on = all - 1 - end <= longest_gap && longest_gap * 3 <= length;
        let height = |&at: &usize| points[at].bytes - points[at - 1].bytes;
        let is_spread =
            rises.iter().map(height).max()? <= rises.iter().map(height).sum::<u64>() / 2;
        let [early, late] =
            [(start, middle), (middle, end)].map(|(a, b)| slope(points[a], points[b]));
        let keeps_pace = late >= early * 0.7f64.powf(length as f64 / all as f64);
        (length >= fewest && goes_on && is_spread && keeps_pace).then(|| Trend {
            rate: slope(points[start], points[end]),
            ..Trend::from_ends(points, start - 1)
        })
    })
}

/// A rise that stands out from the ups and downs around it, and is as steep at both ends.
fn noisy(points: &[Point], last_fall: usize) -> Option<Trend> {
    let starts = (0..last_fall).step_by(points.len().div_ceil(8));
    starts.into_iter().find_map(|first| {
        let window = &points[first..];
        if window.len() < FEWEST_INEXACT || orderliness(window) < CONFIDENCE {
            return None;
        }
        let (start, end) = (window[0], window[window.len() - 1]);
        let (rate, ticks) = (median_slope(window), (end.at - start.at) as f64);
        let levels = (window.iter()).map(|it| it.bytes as f64 - rate * (it.at - start.at) as f64);
        let stands_out = rate * ticks > 5.0 * spread(levels.collect());

        // The error of a slope through a third of the points, judged by the jitter between neighbours.
        let jitter = spread(window.windows(2).map(|it| slope(it[0], it[1])).collect());
        let third = (window.len() / 3).max(4);
        let error = jitter * (12.0 / third.pow(3) as f64).sqrt();
        let [early, late] = [&window[..third], &window[window.len() - third..]].map(median_slope);
        let is_even = [early, late]
            .iter()
            .all(|it| (it - rate).abs() <= 0.4 * rate + 2.0 * error);
        (stands_out && is_even && late >= 0.3 * rate).then(|| Trend {
            rate,
            ..Trend::from_ends(points, first)
        })
    })
}

/// Whether the site climbed like this before, and gave it back.
fn is_one_more_level(points: &[Point], trend: &Trend) -> bool {
    let gain = trend.rate * (points[trend.last].at - points[trend.first].at) as f64;
    let earlier = &points[..=trend.first];
    let is_long_climb = |climb: &[Point]| match climb {
        [foot, _, .., top] => {
            let height = top.bytes - foot.bytes;
            let is_given_back = points[trend.first].bytes < top.bytes - height / 2;
            height as f64 >= gain / 3.0 && is_given_back
        }
        _ => false,
    };
    trend.first * 3 > points.len()
        && (earlier.chunk_by(|a, b| a.bytes < b.bytes)).any(is_long_climb)
}

impl Trend {
    fn from_ends(points: &[Point], first: usize) -> Self {
        let last = points.len() - 1;
        Self {
            first,
            last,
            rate: slope(points[first], points[last]),
            is_exact: false,
        }
    }
}

fn slope(from: Point, to: Point) -> f64 {
    (i128::from(to.bytes) - i128::from(from.bytes)) as f64 / (to.at - from.at) as f64
}

fn pairs(points: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    (points.iter().enumerate())
        .flat_map(|(index, &from)| points[index + 1..].iter().map(move |&to| (from, to)))
}

/// The Mann-Kendall score: by how many standard deviations more pairs rise than chance would have it.
fn orderliness(points: &[Point]) -> f64 {
    let balance: i64 = (pairs(points).map(|(from, to)| to.bytes.cmp(&from.bytes) as i64)).sum();
    let n = points.len() as f64;
    balance as f64 / (n * (n - 1.0) * (2.0 * n + 5.0) / 18.0).sqrt()
}

/// The Theil-Sen estimate, which a few spikes do not move.
fn median_slope(points: &[Point]) -> f64 {
    median(pairs(points).map(|(from, to)| slope(from, to)).collect())
}

/// The median distance from the median.
fn spread(values: Vec<f64>) -> f64 {
    let centre = median(values.clone());
    median(values.iter().map(|it| (it - centre).abs()).collect())
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A recorder keeps between half of its room for samples and all of it.
    const LENGTHS: [u64; 4] = [17, 21, 26, 32];
    const FRAMES: u64 = 3200;

    /// The bytes that a site holds, given a seed and a frame.
    type Shape = fn(u64, u64) -> u64;

    fn trend(samples: u64, mut bytes: impl FnMut(u64) -> u64) -> Option<Trend> {
        let times = (1..=samples).map(|index| index * (FRAMES / samples));
        let points: Vec<_> = (times.map(|at| Point {
            at,
            bytes: bytes(at),
        }))
        .collect();
        find(&points)
    }

    /// From 0 to just under `limit`, and the same for the same arguments.
    fn noise(seed: u64, frame: u64, limit: u64) -> u64 {
        let mix = |it: u64| (it ^ it >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mix(mix(mix(seed + 1) ^ frame)) >> 20) % limit
    }

    /// Of 1,000 runs, how many show a trend that `counts`.
    fn found(bytes: impl Fn(u64, u64) -> u64, counts: impl Fn(&Trend) -> bool) -> usize {
        let runs = (0..250).flat_map(|seed| LENGTHS.map(|samples| (seed, samples)));
        runs.filter_map(|(seed, samples)| trend(samples, |frame| bytes(seed, frame)))
            .filter(counts)
            .count()
    }

    #[test]
    fn a_constant_leak_is_exact_whatever_else_its_site_did() {
        let shapes: [(&str, Shape); 6] = [
            ("alone", |_, _| 0),
            ("after loading", |_, frame| frame.min(500) * 9000),
            ("under an early spike", |_, frame| match frame {
                100..700 => frame << 20,
                _ => 0,
            }),
            ("under a late spike", |_, frame| match frame {
                2000..2500 => frame << 20,
                _ => 0,
            }),
            ("after a level", |_, frame| frame * u64::from(frame < 900)),
            ("on a large base", |_, _| 1 << 60),
        ];
        for (samples, (name, shape)) in LENGTHS.iter().flat_map(|&it| shapes.map(|s| (it, s))) {
            let trend = trend(samples, |frame| shape(0, frame) + 24 * frame).expect(name);
            assert_eq!((trend.rate, trend.is_exact), (24.0, true), "{name}");
        }
    }

    #[test]
    fn a_leak_may_start_late_and_be_freed_on_the_way_out() {
        for samples in LENGTHS {
            let late = trend(samples, |frame| 500 + frame.saturating_sub(2000) * 64).unwrap();
            assert_eq!(late.rate, 64.0);
            assert!(late.first as u64 > samples / 2);
            let freed = trend(samples, |frame| frame * 64 * u64::from(frame < 3150)).unwrap();
            assert_eq!((freed.rate, freed.last as u64), (64.0, samples - 2));
        }
    }

    #[test]
    fn a_vector_that_doubles_is_found_wherever_the_run_ends() {
        let vector = |seed: u64, frame: u64| (frame * (250 + seed)).next_power_of_two();
        assert_eq!(found(vector, |it| !it.is_exact), 1000);
    }

    #[test]
    fn a_leak_in_rare_steps_is_found() {
        let steps = |seed, frame| frame / (50 + 2 * seed) * 64;
        assert_eq!(found(steps, |_| true), 1000);
    }

    #[test]
    fn a_leak_inside_noise_is_nearly_always_found() {
        let is_close = |it: &Trend| (it.rate - 100.0).abs() < 35.0;
        let noisy = |seed, frame| 100 * frame + noise(seed, frame, 100_000);
        let hits = found(noisy, is_close);
        assert!(hits >= 950, "{hits}");
        let late = |seed, frame: u64| 100 * frame.saturating_sub(1500) + noise(seed, frame, 20_000);
        let hits = found(late, is_close);
        assert!(hits >= 950, "{hits}");
    }

    #[test]
    fn what_is_bounded_is_not_growth() {
        let shapes: [(&str, Shape); 9] = [
            ("loading", |seed, frame| frame.min(200 + seed * 10) * 512),
            ("loading a vector", |seed, frame| {
                (frame.min(200 + seed * 3) * 40).next_power_of_two()
            }),
            ("three phases", |seed, frame| (frame + seed) / 1100 * 50_000),
            ("a cache that misses less and less", |seed, frame| {
                (1e6 * (1.0 - (-(frame as f64) / (200 + 8 * seed) as f64).exp())) as u64
            }),
            ("a cache that evicts", |seed, frame| {
                frame.min(200 + seed * 7) * 512 + noise(seed, frame, 20_000)
            }),
            ("noise", |seed, frame| noise(seed, frame, 100_000)),
            ("a step in noise", |seed, frame| {
                u64::from(frame > seed * 12) * 90_000 + noise(seed, frame, 10_000)
            }),
            ("levels", |seed, frame| frame % (400 + seed * 5) * 512),
            ("noisy levels", |seed, frame| {
                frame % (400 + seed * 5) * 512 + noise(seed, frame, 20_000)
            }),
        ];
        let alarms = shapes.map(|(name, shape)| (name, found(shape, |_| true)));
        assert!(alarms.iter().all(|(_, count)| *count == 0), "{alarms:?}");
    }

    /// One that happens to rise all through a run cannot be told from a leak.
    #[test]
    fn a_random_walk_is_seldom_growth() {
        let walk = |seed, frame: u64| {
            (0..frame / 50).fold(1 << 20, |sum, step| sum + noise(seed, step, 2001) - 1000)
        };
        let alarms = found(walk, |_| true);
        assert!(alarms <= 120, "{alarms}");
    }
}
