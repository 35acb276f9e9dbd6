//! Finding the tiles that are fastest on the device in hand.

use std::time::{Duration, Instant};

use ndarray::Array2;

use super::Product;
use super::tiles::{Role, Tile};
use crate::array::{MatRef, Matrix, Real};
use crate::blas::gemv;
use crate::error::Result;
use crate::runtime::{Event, Queue, Variant};

/// A candidate must take less than this share of the default's time to replace it. Less of a gain may be noise.
const MARGIN: f64 = 0.98;
/// A layout's time is the best of this many batches of calls, each about this long.
const BATCHES: usize = 3;
const BATCH_TIME: Duration = Duration::from_millis(10);

/// What [`tune`] found out about one candidate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// The kind of product that the candidate is for.
    pub work: &'static str,
    /// Its tile sizes, in words.
    pub sizes: String,
    /// Its floating-point operations a second, over all four layouts; or why it cannot be used.
    pub speed: Result<f64, String>,
    /// Whether the device's family uses it without a tuning.
    pub is_default: bool,
    /// Whether it is used from now on.
    pub is_chosen: bool,
}

/// Tries every candidate tile for matrix products in `T`, checks each result, and keeps the fastest. The context uses
/// them at once, and later ones find them beside the [program cache](crate::ContextBuilder::cache_dir), if there is
/// one.
///
/// It blocks, for a minute or so, and should have the device to itself. `progress` hears how many candidates have been
/// tried, and how many there are. Other tiles sum in another order, so results may differ in their last bits
/// afterwards.
///
/// ```no_run
/// # let queue = clflow::Queue::new()?;
/// let trials = clflow::blas::tune::<f32>(&queue, |tried, all| eprintln!("{tried} of {all}"))?;
/// assert!(trials.iter().any(|trial| trial.is_chosen));
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn tune<T: Real>(queue: &Queue, mut progress: impl FnMut(usize, usize)) -> Result<Vec<Trial>> {
    let queue = &queue.call("tune");
    queue.require::<T>()?;
    let roles = Role::all(queue.variant());
    let candidates = |role| Tile::candidates(queue.capabilities(), queue.variant(), size_of::<T>(), role);
    let count = roles.iter().map(|&role| candidates(role).len()).sum();

    let (mut trials, mut winners) = (Vec::new(), Vec::new());
    for &role in roles {
        let (mut problem, tiles, mut speeds) = (Problem::<T>::new(queue, role)?, candidates(role), Vec::new());
        for &tile in &tiles {
            progress(trials.len() + speeds.len(), count);
            speeds.push(problem.speed(queue, tile).unwrap_or_else(|error| Err(error.to_string())));
        }
        let winner = fastest(&speeds);
        winners.extend(winner.map(|index| (role.name(), tiles[index].sizes())));
        trials.extend(tiles.iter().zip(speeds).enumerate().map(|(index, (tile, speed))| Trial {
            work: role.name(),
            sizes: tile.to_string(),
            speed,
            is_default: index == 0,
            is_chosen: Some(index) == winner,
        }));
    }
    progress(count, count);
    queue.capabilities().store_tuning::<T>(&winners)?;
    Ok(trials)
}

/// The index of the winner, with the default first.
fn fastest(speeds: &[Result<f64, String>]) -> Option<usize> {
    let scores = (speeds.iter().enumerate())
        .filter_map(|(index, speed)| Some((index, speed.as_ref().ok()? * if index == 0 { 1.0 } else { MARGIN })));
    scores.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
}

/// A product that is typical of a role. Its entries are small integers, so that every sum is exact in any order.
struct Problem<T> {
    /// A and B, each stored by rows and by columns.
    a: [Matrix<T>; 2],
    b: [Matrix<T>; 2],
    c: Matrix<T>,
    /// v, and A·(B·v), which C·v must equal.
    probe: Matrix<T>,
    expected: Array2<T>,
}

impl<T: Real> Problem<T> {
    fn new(queue: &Queue, role: Role) -> Result<Self> {
        let units = queue.capabilities().cores;
        // About `rounds` tiles of `side` for each core, with a ragged edge.
        let square = |side: usize, rounds: usize| [side * (rounds * units).isqrt().max(2) - 8; 3];
        let [m, n, k] = match role {
            Role::Large if queue.variant() == Variant::Cpu => square(512, 4),
            Role::Large => square(128, 8),
            Role::Medium => square(64, 2),
            Role::Small => square(32, 1),
            Role::Thin => [4096 * units - 8, 8, 64],
        };
        let both = |rows, cols, seed| -> Result<[Matrix<T>; 2]> {
            let by_rows = Matrix::from_ndarray(queue, &signs::<T>(rows, cols, seed))?;
            let (by_cols, copied) = by_rows.view().packed(queue, &[])?;
            copied.wait().map(|()| [by_rows, by_cols])
        };
        let (a, b, probe) = (both(m, k, 1)?, both(k, n, 2)?, Matrix::from_ndarray(queue, &signs::<T>(n, 1, 3))?);
        let mixed = Matrix::from_ndarray(queue, &times(queue, b[0].view(), &probe)?)?;
        Ok(Self { expected: times(queue, a[0].view(), &mixed)?, a, b, c: Matrix::zeros(queue, m, n)?, probe })
    }

    fn speed(&mut self, queue: &Queue, tile: Tile) -> Result<Result<f64, String>> {
        let mut seconds = 0.0;
        for (a, b) in self.a.iter().flat_map(|a| self.b.iter().map(move |b| (a.view(), b.view()))) {
            let product = Product { alpha: T::ONE, a, b, beta: T::ZERO, part: None };
            let time = |c: &mut Matrix<T>, calls: u32| -> Result<Duration> {
                let (start, mut done) = (Instant::now(), Event::default());
                for _ in 0..calls {
                    done = product.store_with(queue, queue.variant(), tile, c.view_mut(), &done)?;
                }
                done.wait().map(|()| start.elapsed() / calls)
            };
            self.c.fill(queue, T::nan(), &[])?.wait()?;
            time(&mut self.c, 1)?;
            if times(queue, self.c.view(), &self.probe)? != self.expected {
                return Ok(Err("its result is wrong".into()));
            }
            let mut best = time(&mut self.c, 1)?;
            for _ in 0..BATCHES {
                best = best.min(time(&mut self.c, BATCH_TIME.div_duration_f64(best).clamp(1.0, 1000.0) as u32)?);
            }
            seconds += best.as_secs_f64() / 4.0;
        }
        Ok(Ok(2.0 * (self.c.nrows() * self.c.ncols()) as f64 * self.b[0].nrows() as f64 / seconds))
    }
}

/// A scatter of ±1.
fn signs<T: Real>(rows: usize, cols: usize, seed: u64) -> Array2<T> {
    let bit = |at: (usize, usize)| xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::bytes_of(&[at.0, at.1]), seed) & 1;
    Array2::from_shape_fn((rows, cols), |at| if bit(at) == 0 { T::ONE } else { -T::ONE })
}

/// `a` times the column `x`, by a kernel that shares nothing with those on trial.
fn times<T: Real>(queue: &Queue, a: MatRef<'_, T>, x: &Matrix<T>) -> Result<Array2<T>> {
    let mut y = Matrix::zeros(queue, a.nrows(), 1)?;
    let multiplied = gemv(queue, T::ONE, a, x.view().col(0)?, T::ZERO, y.view_mut().col(0)?, &[])?;
    y.to_ndarray(queue, &[&multiplied])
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
