//! Finding the geometries that are fastest on the device in hand.

use std::fmt::Display;

use super::gemm::{self, Role, Tile};
use super::gram::{self, Width};
use super::trial::{Speed, Trial, fastest};
use crate::array::Real;
use crate::error::Result;
use crate::runtime::Queue;

/// Tries every candidate tile for matrix products and Gram matrices in `T`, checks each result, and keeps the fastest.
/// The context uses them at once, and later ones find them beside the
/// [program cache](crate::ContextBuilder::cache_dir), if there is one.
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
pub fn tune<T: Real>(queue: &Queue, progress: impl FnMut(usize, usize)) -> Result<Vec<Trial>> {
    let queue = &queue.call("tune");
    queue.require::<T>()?;
    if queue.capabilities().fp64 { tune_with::<T, f64>(queue, progress) } else { tune_with::<T, f32>(queue, progress) }
}

/// With the Gram matrices' totals in `W`.
fn tune_with<T: Real, W: Real>(queue: &Queue, progress: impl FnMut(usize, usize)) -> Result<Vec<Trial>> {
    let (device, variant) = (queue.capabilities(), queue.variant());
    let tiles = Role::all(variant).iter().map(|&role| (role, Tile::candidates(device, variant, size_of::<T>(), role)));
    let geometries = Width::all(variant).iter().map(|&width| (width, gram::Problem::<T, W>::candidates(queue, width)));
    let count = tiles.clone().map(|(_, all)| all.len()).chain(geometries.clone().map(|(_, all)| all.len())).sum();

    let (mut contest, mut winners) = (Contest { trials: Vec::new(), count, progress }, Vec::new());
    for (role, tiles) in tiles {
        let mut problem = gemm::Problem::<T>::new(queue, role)?;
        let winner = contest.hold(role.name(), &tiles, |tile| problem.speed(queue, tile));
        winners.extend(winner.map(|index| (role.name(), tiles[index].sizes())));
    }
    for (width, geometries) in geometries {
        let problem = gram::Problem::<T, W>::new(queue, width)?;
        let winner = contest.hold(width.name(), &geometries, |geometry| problem.speed(queue, geometry));
        // The default depends on more than the width, so where it wins it is left free.
        winners.extend(winner.filter(|&index| index > 0).map(|index| (width.name(), geometries[index].sizes())));
    }
    (contest.progress)(count, count);
    device.store_tuning::<T>(&winners)?;
    Ok(contest.trials)
}

struct Contest<P> {
    trials: Vec<Trial>,
    /// The candidates for all kinds of work.
    count: usize,
    progress: P,
}

impl<P: FnMut(usize, usize)> Contest<P> {
    /// Tries the `candidates` for one kind of work, the default first, and gives the winner's index.
    fn hold<C: Copy + Display>(
        &mut self,
        work: &'static str,
        candidates: &[C],
        mut speed: impl FnMut(C) -> Result<Speed>,
    ) -> Option<usize> {
        let mut speeds = Vec::new();
        for &candidate in candidates {
            (self.progress)(self.trials.len() + speeds.len(), self.count);
            speeds.push(speed(candidate).unwrap_or_else(|error| Err(error.to_string())));
        }
        let winner = fastest(&speeds);
        self.trials.extend(candidates.iter().zip(speeds).enumerate().map(|(index, (candidate, speed))| Trial {
            work,
            sizes: candidate.to_string(),
            speed,
            is_default: index == 0,
            is_chosen: Some(index) == winner,
        }));
        winner
    }
}
