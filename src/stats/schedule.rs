//! Which rows of a batch each worker takes.
//!
//! A piece is half of the worker's fair share of what is left, going by its speed so far. So pieces shrink towards the
//! end, and all finish together. They also start small, so that a slow worker is found out cheaply.

use std::ops::Range;

/// How many times larger than its largest so far a worker's piece may be.
const GROWTH: usize = 4;
/// A small piece understates a speed, so a lower reading counts for little.
const DECAY: f64 = 0.9;

#[derive(Clone, Copy, Default)]
struct Pace {
    /// 0 until it is known.
    rows_per_second: f64,
    largest_piece: usize,
}

pub(super) struct Schedule {
    paces: Vec<Pace>,
    left: Range<usize>,
    least: usize,
}

impl Schedule {
    pub fn new(workers: usize) -> Self {
        Self { paces: vec![Pace::default(); workers], left: 0..0, least: 1 }
    }

    /// Begins a batch of `rows`, in pieces of at `least` so many, and gives each worker's first. If there are too few
    /// to go round, they go to the untried workers and then to the fastest.
    pub fn start(&mut self, rows: usize, least: usize) -> Vec<Range<usize>> {
        (self.left, self.least) = (0..rows, least);
        let mut order: Vec<usize> = (0..self.paces.len()).collect();
        order.sort_by(|&a, &b| self.paces[b].rows_per_second.total_cmp(&self.paces[a].rows_per_second));
        order.sort_by_key(|&worker| self.paces[worker].largest_piece > 0);
        let mut pieces = vec![0..0; order.len()];
        order.into_iter().for_each(|worker| pieces[worker] = self.take(worker));
        pieces
    }

    /// The next piece for a `worker` that has done `rows` in `seconds`. It is empty at the end.
    pub fn next(&mut self, worker: usize, rows: usize, seconds: f64) -> Range<usize> {
        let pace = &mut self.paces[worker];
        pace.rows_per_second = (rows as f64 / seconds.max(1e-9)).max(DECAY * pace.rows_per_second);
        pace.largest_piece = pace.largest_piece.max(rows);
        self.take(worker)
    }

    pub fn abandon(&mut self) {
        self.left = 0..0;
    }

    fn take(&mut self, worker: usize) -> Range<usize> {
        let (pace, first) = (self.paces[worker], self.left.start);
        let together: f64 = self.paces.iter().map(|pace| pace.rows_per_second).sum();
        let fair = self.left.len() as f64 * pace.rows_per_second / together.max(f64::MIN_POSITIVE);
        let rows = ((fair / 2.0) as usize).min(GROWTH * pace.largest_piece).max(self.least);
        self.left.start = self.left.end.min(first + rows);
        first..self.left.start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn workers_take_rows_in_proportion_to_their_speed_and_finish_together() {
        let (speeds, rows) = ([1e6, 3e6, 40e6], 10_000_000);
        let mut schedule = Schedule::new(speeds.len());
        let mut pieces = schedule.start(rows, 1000);
        let mut taken = [0; 3];
        let end = |taken: &[usize], pieces: &[Range<usize>], w: usize| (taken[w] + pieces[w].len()) as f64 / speeds[w];
        while let Some(worker) = (0..3)
            .filter(|&worker| !pieces[worker].is_empty())
            .min_by(|&a, &b| end(&taken, &pieces, a).total_cmp(&end(&taken, &pieces, b)))
        {
            let done = pieces[worker].len();
            taken[worker] += done;
            pieces[worker] = schedule.next(worker, done, done as f64 / speeds[worker]);
        }
        assert_eq!(taken.iter().sum::<usize>(), rows);
        let ideal = rows as f64 / speeds.iter().sum::<f64>();
        assert!((0..3).all(|worker| (end(&taken, &pieces, worker) / ideal - 1.0).abs() < 0.01), "{taken:?}");
    }
}
