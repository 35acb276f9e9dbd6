//! Timing a candidate, and choosing among several.

use std::time::{Duration, Instant};

use ndarray::Array2;

use crate::array::Real;
use crate::error::Result;
use crate::runtime::Event;

/// A candidate must take less than this share of the default's time to replace it. Less of a gain may be noise.
const MARGIN: f64 = 0.98;
/// A layout's time is the best of this many batches of calls, each about this long.
const BATCHES: usize = 3;
const BATCH_TIME: Duration = Duration::from_millis(10);

/// What [`tune`](super::tune) found out about one candidate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// The kind of product or Gram matrix that the candidate is for.
    pub work: &'static str,
    /// Its tile sizes, in words.
    pub sizes: String,
    /// Its floating-point operations a second, over all layouts; or why it cannot be used.
    pub speed: Result<f64, String>,
    /// Whether the device's family uses it without a tuning.
    pub is_default: bool,
    /// Whether it is used from now on.
    pub is_chosen: bool,
}

/// Floating-point operations a second, or why a candidate cannot be used.
pub(super) type Speed = Result<f64, String>;

/// The best time of a `call` that has been made before.
pub(crate) fn seconds_per_call(mut call: impl FnMut(&Event) -> Result<Event>) -> Result<f64> {
    let mut time = |calls: u32| -> Result<Duration> {
        let start = Instant::now();
        (0..calls).try_fold(Event::default(), |done, _| call(&done))?.wait().map(|()| start.elapsed() / calls)
    };
    let mut best = time(1)?;
    for _ in 0..BATCHES {
        best = best.min(time(BATCH_TIME.div_duration_f64(best).clamp(1.0, 1000.0) as u32)?);
    }
    Ok(best.as_secs_f64())
}

/// The index of the winner, with the default first.
pub(super) fn fastest(speeds: &[Speed]) -> Option<usize> {
    let scores = (speeds.iter().enumerate())
        .filter_map(|(index, speed)| Some((index, speed.as_ref().ok()? * if index == 0 { 1.0 } else { MARGIN })));
    scores.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
}

/// A scatter of ±1.
pub(super) fn signs<T: Real>(rows: usize, cols: usize, seed: u64) -> Array2<T> {
    let bit = |at: (usize, usize)| xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::bytes_of(&[at.0, at.1]), seed) & 1;
    Array2::from_shape_fn((rows, cols), |at| if bit(at) == 0 { T::ONE } else { -T::ONE })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_gives_way_only_to_a_clear_and_working_winner() {
        let wrong = || Err("its result is wrong".to_owned());
        assert_eq!(fastest(&[Ok(100.0), Ok(101.0), wrong()]), Some(0));
        assert_eq!(fastest(&[Ok(100.0), Ok(110.0), Ok(105.0)]), Some(1));
        assert_eq!(fastest(&[wrong(), Ok(1.0)]), Some(1));
        assert_eq!(fastest(&[wrong()]), None);
    }
}
