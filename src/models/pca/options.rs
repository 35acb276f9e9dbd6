//! The options of a decomposition, and the ways to start one.

use super::decompose::{Options, decompose};
use super::keep::Keep;
use super::model::PcaModel;
use super::projection::Projection;
use super::record::Record;
use super::sketch::sketch;
use crate::array::Real;
use crate::blas::Summation;
use crate::error::{Error, Result};
use crate::runtime::Queue;
use crate::stats::{Batch, BatchSource, Data, Duty, Gather, Moments, Reader, fit_across, in_wide};
use crate::team::Team;

/// Options for a principal component analysis. The results are scikit-learn's, signs included.
///
/// ```
/// use clflow::{Pca, Queue, ndarray::array};
///
/// let queue = Queue::new()?;
/// let x = array![[0.0_f32, 0.0], [3.0, 4.0], [6.0, 8.0]];
/// let model = Pca::new().components(1).fit(&queue, &x)?;
/// assert!((model.components()[(0, 1)] - 0.8).abs() < 1e-6);
/// assert!((model.transform(&queue, &x)?[(2, 0)] - 5.0).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Pca(Options);

impl Default for Pca {
    fn default() -> Self {
        Self(Options::new(Keep::All, true))
    }
}

impl Pca {
    /// Keeps as many components as there are rows or features, whichever is fewer, and does not whiten.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps `count` components.
    pub fn components(self, count: usize) -> Self {
        Self(Options { keep: Keep::Count(count), ..self.0 })
    }

    /// Keeps the fewest components that explain more than `share` of the variance, which is between 0 and 1.
    pub fn explaining(self, share: f64) -> Self {
        Self(Options { keep: Keep::Share(share), ..self.0 })
    }

    /// Keeps the number of components that the data supports best, by Minka's approximation to the marginal likelihood
    /// of probabilistic PCA. It needs at least as many rows as features.
    #[doc(alias = "mle")]
    pub fn by_likelihood(self) -> Self {
        Self(Options { keep: Keep::Likeliest, ..self.0 })
    }

    /// Whether [`transform`](PcaModel::transform) scales each component to a variance of 1. One that is only rounding
    /// gives 0.
    pub fn whiten(self, whitened: bool) -> Self {
        Self(Options { whitened, ..self.0 })
    }

    /// Whether each feature is divided by its standard deviation first, which decomposes the correlations.
    pub fn scale(self, scaled: bool) -> Self {
        Self(Options { scaled, ..self.0 })
    }
}

/// Options for the leading singular values and right singular vectors of data that is not centred.
///
/// ```
/// use clflow::{Queue, TruncatedSvd, ndarray::array};
///
/// let model = TruncatedSvd::new(1).fit(&Queue::new()?, &array![[3.0_f32, 0.0], [4.0, 0.0], [0.0, 1.0]])?;
/// assert!((model.singular_values()[0] - 5.0).abs() < 1e-6);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct TruncatedSvd(Options);

impl TruncatedSvd {
    /// Keeps that many `components`.
    pub fn new(components: usize) -> Self {
        Self(Options::new(Keep::Count(components), false))
    }
}

macro_rules! fits {
    ($($type:ty),*) => {$(
        impl $type {
            /// Finds a few components of wide data by subspace iteration from a random start, in up to ten passes and
            /// with no square matrix of the features. It needs a count of components, and data that can be read again.
            /// A fit on one queue turns to it, with seed 0, if that square does not fit in memory.
            pub fn randomised(self, seed: u64) -> Self {
                Self(Options { seed: Some(seed), ..self.0 })
            }

            /// Decomposes `x`, and waits for the result. It takes a second pass only if nearly collinear features leave
            /// a wanted component short of digits. Host data never has to fit on the device whole.
            #[track_caller]
            pub fn fit<T: Real>(&self, queue: &Queue, x: impl Data<T>) -> Result<PcaModel<T>> {
                self.fit_batch(queue, Batch::unlabelled(&x))
            }

            /// As [`fit`](Self::fit), for data with weights, dependencies or separate columns. Targets play no part.
            #[track_caller]
            pub fn fit_batch<T: Real>(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<PcaModel<T>> {
                self.0.read_and_fit(&queue.call("fit"), Reader::of_batch(batch))
            }

            /// As [`fit`](Self::fit), for data that comes in batches. A stream gets no second pass.
            #[track_caller]
            pub fn fit_source<T: Real>(&self, queue: &Queue, source: &mut impl BatchSource<T>) -> Result<PcaModel<T>> {
                self.0.read_and_fit(&queue.call("fit"), Reader::of_source(source))
            }

            /// As [`fit_source`](Self::fit_source), with the pass shared among a team. Each rank gives a source of its
            /// own rows, which may have none, and all get the same model or all an error.
            #[track_caller]
            pub fn fit_across<T: Real>(
                &self,
                team: &Team<'_>,
                source: &mut impl BatchSource<T>,
            ) -> Result<PcaModel<T>> {
                let (queue, data) = (&team.queues()[0].call("fit"), Reader::of_source(source).allowing_no_targets());
                let duties = in_wide!(queue, W => [Duty::of::<Gather<W>>(), Duty::of::<Projection<W>>()]);
                let lead = |data: Reader<'_, T>| Ok(self.0.read_and_fit(queue, data)?.record);
                fit_across((team, queue), self, data, &duties, lead).map(PcaModel::new)
            }

            /// Decomposes the features that `moments` has seen. They can go on accumulating.
            #[track_caller]
            pub fn finalize<T: Real>(&self, queue: &Queue, moments: &Moments<T>) -> Result<PcaModel<T>> {
                self.0.finalize(&queue.call("finalize"), moments, None)
            }

            /// As [`finalize`](Self::finalize), with a second pass over `batch` if that is needed. It must be the rows
            /// that `moments` has seen.
            #[track_caller]
            pub fn finalize_with<T: Real>(&self, queue: &Queue, moments: &Moments<T>, batch: Batch<'_, T>) -> Result<PcaModel<T>> {
                let queue = &queue.call("finalize_with");
                if batch.widths().0 != moments.features() {
                    let (given, seen) = (batch.widths().0, moments.features());
                    return Err(queue.site().shape(format!("the batch has {given} features, but the moments have {seen}")));
                }
                self.0.finalize(queue, moments, Some(&mut Reader::of_batch(batch).allowing_no_targets()))
            }
        }
    )*};
}
fits!(Pca, TruncatedSvd);

impl Options {
    fn new(keep: Keep, centred: bool) -> Self {
        Self { keep, centred, whitened: false, scaled: false, seed: None }
    }

    fn finalize<T: Real>(
        self,
        queue: &Queue,
        moments: &Moments<T>,
        data: Option<&mut Reader<'_, T>>,
    ) -> Result<PcaModel<T>> {
        in_wide!(queue, W => decompose::<T, W>(queue, self, moments.state(queue)?, moments.features(), data))
    }

    fn read_and_fit<T: Real>(self, queue: &Queue, data: Reader<'_, T>) -> Result<PcaModel<T>> {
        queue.require::<T>()?;
        let mut data = data.allowing_no_targets();
        if let Some(seed) = self.seed {
            return in_wide!(queue, W => sketch::<T, W>(queue, self, seed, &mut data));
        }
        match self.fit_exactly(queue, &mut data) {
            Err(Error::OutOfMemory { .. })
                if data.is_alone() && data.can_rewind && self.keep.is_few_of(data.features()) =>
            {
                in_wide!(queue, W => sketch::<T, W>(queue, self, 0, &mut data))
            }
            outcome => outcome,
        }
    }

    fn fit_exactly<T: Real>(self, queue: &Queue, data: &mut Reader<'_, T>) -> Result<PcaModel<T>> {
        let summation = data.careful_summation(queue, None)?;
        let mut fit = |summation| {
            in_wide!(queue, W => {
                let (moments, features) = (data.moments::<W>(queue, summation)?, data.features());
                let again = (data.can_rewind && summation == Summation::Wide).then_some(&mut *data);
                decompose(queue, self, &moments, features, again)
            })
        };
        match fit(summation)? {
            model if summation == Summation::Compensated && !suits_compensated_sums(&model) => fit(Summation::Wide),
            model => Ok(model),
        }
    }
}

/// Whether every variance that the model gives is large enough, beside the first, to have all of f32's digits.
fn suits_compensated_sums<T>(model: &PcaModel<T>) -> bool {
    /// Such sums are good to about 10⁻¹² of the largest variance.
    const LEAST_SHARE: f64 = 1e-5;

    let Record { deviations, noise_variance, singular_values, mean, .. } = &model.record;
    let holds = |all: &[f64]| all.iter().all(|value| value.powi(2) >= LEAST_SHARE * all[0].powi(2));
    let is_noise_lost = deviations.len() < mean.len() && *noise_variance < LEAST_SHARE * deviations[0].powi(2);
    holds(singular_values) && holds(deviations) && !is_noise_lost
}
