//! The options of a decomposition, and the ways to start one.

use super::decompose::{Options, decompose};
use super::keep::Keep;
use super::model::{PcaModel, Record};
use crate::array::Real;
use crate::blas::Summation;
use crate::error::Result;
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
        Self(Options { keep: Keep::All, centred: true, whitened: false })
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

    /// Whether [`transform`](PcaModel::transform) scales each component to a variance of 1.
    pub fn whiten(self, whitened: bool) -> Self {
        Self(Options { whitened, ..self.0 })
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
        Self(Options { keep: Keep::Count(components), centred: false, whitened: false })
    }
}

macro_rules! fits {
    ($($type:ty),*) => {$(
        impl $type {
            /// Decomposes `x` in one pass, and waits for the result. Host data never has to fit on the device whole.
            #[track_caller]
            pub fn fit<T: Real>(&self, queue: &Queue, x: impl Data<T>) -> Result<PcaModel<T>> {
                self.fit_batch(queue, Batch::unlabelled(&x))
            }

            /// As [`fit`](Self::fit), for data with weights, dependencies or separate columns. Targets play no part.
            #[track_caller]
            pub fn fit_batch<T: Real>(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<PcaModel<T>> {
                self.0.read_and_fit(&queue.call("fit"), Reader::of_batch(batch))
            }

            /// As [`fit`](Self::fit), for data that comes in batches. A stream is as good as any other source.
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
                let duties = [in_wide!(queue, W => Duty::of::<Gather<W>>())];
                let lead = |data: Reader<'_, T>| Ok(self.0.read_and_fit(queue, data)?.record);
                fit_across((team, queue), self, data, &duties, lead).map(PcaModel::new)
            }

            /// Decomposes the features that `moments` has seen. They can go on accumulating.
            #[track_caller]
            pub fn finalize<T: Real>(&self, queue: &Queue, moments: &Moments<T>) -> Result<PcaModel<T>> {
                let queue = &queue.call("finalize");
                in_wide!(queue, W => decompose::<T, W>(queue, self.0, moments.state(queue)?, moments.features()))
            }
        }
    )*};
}
fits!(Pca, TruncatedSvd);

impl Options {
    fn read_and_fit<T: Real>(self, queue: &Queue, data: Reader<'_, T>) -> Result<PcaModel<T>> {
        queue.require::<T>()?;
        let mut data = data.allowing_no_targets();
        let summation = data.careful_summation(queue, None)?;
        let mut fit = |summation| in_wide!(queue, W => decompose(queue, self, &data.moments::<W>(queue, summation)?, data.features()));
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
