//! The options of a binning, and the ways to start one.

use super::cuts::{Bounds, Cuts};
use super::matrix::BinnedMatrix;
use super::sketch::Sketch;
use super::survey::{Census, Rules};
use crate::array::Real;
use crate::error::{Error, Result};
use crate::kernels::shared::CATEGORY_LIMIT;
use crate::runtime::Queue;
use crate::stats::{Batch, BatchSource, Reader, Widths};
use crate::team::{Portable, Team};

/// With more, f32's rounding would be a real part of the ranks' tolerance.
const MOST_BINS: usize = 1 << 16;

/// Options for making a [`BinnedMatrix`], in two passes that never hold the raw data whole.
///
/// A feature with at most [`max_bin`](Self::max_bin) distinct values gets a bin for each. Any other is cut at its
/// weighted quantiles, each within 1/(4·`max_bin`) of its rank, whatever the order and the batching of the rows.
///
/// ```
/// use clflow::binning::Binning;
/// use clflow::{Batch, Queue, ndarray::array};
///
/// let queue = Queue::new()?;
/// let x = array![[0.5_f32, 2.0], [9.0, 0.0], [f32::NAN, 2.0], [0.5, 1.0]];
/// let binned = Binning::new().categorical([1]).bin(&queue, Batch::unlabelled(&x))?;
/// assert_eq!(binned.cuts().feature(0), Some(&[9.0, f32::INFINITY][..]));
/// assert_eq!(binned.bins(&queue)?, array![[0, 2], [1, 0], [-1, 2], [0, 1]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Binning {
    max_bin: usize,
    missing: f64,
    /// Ascending.
    categorical: Vec<usize>,
}

impl Default for Binning {
    fn default() -> Self {
        Self { max_bin: 256, missing: f64::NAN, categorical: Vec::new() }
    }
}

impl Binning {
    /// With at most 256 bins for each feature, none of them categorical, and only NaN missing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most bins for a numeric feature, from 2 to 65,536.
    pub fn max_bin(self, max_bin: usize) -> Self {
        Self { max_bin, ..self }
    }

    /// A value that counts as missing, as NaN always does.
    pub fn missing(self, missing: f64) -> Self {
        Self { missing, ..self }
    }

    /// The features that hold categories: whole numbers from 0 up to 2²⁴. Category c gets bin c, whatever `max_bin` is.
    pub fn categorical(self, features: impl IntoIterator<Item = usize>) -> Self {
        let mut categorical: Vec<usize> = features.into_iter().collect();
        categorical.sort_unstable();
        categorical.dedup();
        Self { categorical, ..self }
    }

    /// Finds the cuts of `batch` and bins it, and waits for the result. Its targets become the labels. Every row is
    /// binned and must be valid, whatever its weight.
    #[track_caller]
    pub fn bin<T: Real>(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<BinnedMatrix<T>> {
        self.read_and_bin(&Team::new(queue), &queue.call("bin"), Reader::of_batch(batch))
    }

    /// As [`bin`](Self::bin), for data that comes in batches. The source must give the same ones twice.
    #[track_caller]
    pub fn bin_source<T: Real>(&self, queue: &Queue, source: &mut impl BatchSource<T>) -> Result<BinnedMatrix<T>> {
        self.bin_across(&Team::new(queue), source)
    }

    /// As [`bin_source`](Self::bin_source), with the cuts of all of the team's ranks together. Each rank gets a matrix
    /// of its own rows, on the team's first queue.
    #[track_caller]
    pub fn bin_across<T: Real>(&self, team: &Team<'_>, source: &mut impl BatchSource<T>) -> Result<BinnedMatrix<T>> {
        self.read_and_bin(team, &team.queues()[0].call("bin"), Reader::of_source(source))
    }

    fn read_and_bin<T: Real>(&self, team: &Team<'_>, queue: &Queue, data: Reader<'_, T>) -> Result<BinnedMatrix<T>> {
        let (ranks, site) = (team.ranks(queue), queue.site());
        team.start::<T>(queue, format_args!("{self:?}"), self.check(queue).and(queue.require::<T>()))?;

        let (mut data, mut census) = (data.allowing_no_targets().refusing_streams(), Census::default());
        let own = ranks.guard(|| {
            let (mut sketch, mut rules) = (Sketch::new(self.max_bin, T::from_f64(self.missing)), None);
            data.for_each_batch(queue, |index, _, batch| {
                let rules = match &mut rules {
                    Some(rules) => rules,
                    none => none.insert(self.rules(queue, batch.widths().0)?),
                };
                let most_rows = sketch.most_rows(batch.widths().0);
                census.add(queue, rules, index, batch, most_rows, |_, rows, ready| sketch.add(queue, rows, ready))
            })?;
            Ok((Widths::of(&data, ranks), sketch))
        });
        let all = ranks.reduce(
            own,
            |(widths, sketch)| Ok((*widths, sketch.pack(queue)?)),
            |(widths, sketch), (their_widths, theirs)| {
                Ok((widths.agreeing_with(their_widths, site)?, sketch.merge(queue, Sketch::unpack(queue, theirs)?)?))
            },
        );
        let (widths, bounds) = ranks.broadcast(all, |(widths, sketch)| match sketch.is_empty() {
            true => Err(Error::NoRows { at: site }),
            false => Ok((widths, Bounds::read(queue, &sketch, &self.categorical)?)),
        })?;

        data.widths = widths.get();
        let cuts = Cuts::new(bounds, self.missing, self.categorical.clone());
        ranks.agree(ranks.guard(|| BinnedMatrix::pack(queue, cuts, &census, data)))
    }

    fn check(&self, queue: &Queue) -> Result<()> {
        match self.max_bin {
            2..=MOST_BINS => Ok(()),
            other => Err(queue.site().invalid(format!("max_bin is {other}, but must be from 2 to {MOST_BINS}"))),
        }
    }

    fn rules<T: Real>(&self, queue: &Queue, features: usize) -> Result<Rules<T>> {
        if let Some(last) = self.categorical.last().filter(|&&last| last >= features) {
            return Err(queue.site().shape(format!("feature {last} is categorical, but there are only {features}")));
        }
        let limit = |j| if self.categorical.binary_search(&j).is_ok() { CATEGORY_LIMIT } else { 0 };
        Rules::new(queue, T::from_f64(self.missing), (0..features).map(limit))
    }
}
