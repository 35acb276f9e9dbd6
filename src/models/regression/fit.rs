//! The ways to start a fit.

use super::factor::build_factor;
use super::gradient::{Gradient, build_gradient};
use super::ladder::Ladder;
use super::model::LinearModel;
use super::options::LinearRegression;
use super::residuals::Residuals;
use super::saved::Saved;
use super::whiten::Along;
use super::{absorb, first_pass};
use crate::array::Real;
use crate::blas::Summation;
use crate::error::Result;
use crate::kernels::{diagnosis, refine, regression};
use crate::models::inference::{self, Covariance};
use crate::runtime::{Build, Queue};
use crate::stats::{Batch, BatchSource, Data, Duty, Gather, Moments, Reader, fit_across, in_wide};
use crate::team::Team;

/// The passes of a plain fit.
pub(crate) fn duties<T: Real, W: Real>() -> [Duty<T>; 3] {
    [Duty::of::<Gather<W>>(), Duty::of::<Along<W>>(), Duty::of::<Gradient<W>>()]
}

/// The programs that a plain fit goes on to need after its first pass, the slowest to compile first.
fn programs<T: Real, W: Real>(features: Option<usize>) -> Vec<Build<'static>> {
    vec![
        Box::new(|queue| regression::Program::<W>::new(queue, &[]).map(drop)),
        Box::new(|queue| diagnosis::Program::<W>::new(queue, &[]).map(drop)),
        Box::new(move |queue| build_factor::<W>(queue, features.unwrap_or(1))),
        Box::new(build_gradient::<T, W>),
        Box::new(|queue| refine::Program::<W>::new(queue, &[]).map(drop)),
    ]
}

impl LinearRegression {
    /// Fits the columns of `y` on those of `x`, and waits for the result. Neither is changed, and host data never has
    /// to fit on the device whole.
    #[track_caller]
    pub fn fit<T: Real>(&self, queue: &Queue, x: impl Data<T>, y: impl Data<T>) -> Result<LinearModel<T>> {
        self.fit_batch(queue, Batch::new(&x, &y))
    }

    /// As [`fit`](Self::fit), for data with weights, clusters, absorbed factors, dependencies or separate columns.
    #[track_caller]
    pub fn fit_batch<T: Real>(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<LinearModel<T>> {
        Ok(self.read_and_fit(&queue.call("fit"), (Reader::of_batch(batch.clone()), Some(&batch)), false)?.0)
    }

    /// As [`fit_batch`](Self::fit_batch), and also gives the moments of the first pass, to which more rows can be
    /// added. They know nothing of clusters or absorbed factors.
    #[track_caller]
    pub fn fit_with_moments<T: Real>(
        &self,
        queue: &Queue,
        batch: Batch<'_, T>,
    ) -> Result<(LinearModel<T>, Moments<T>)> {
        self.read_and_fit(&queue.call("fit"), (Reader::of_batch(batch.clone()), Some(&batch)), true)
    }

    /// As [`fit`](Self::fit), for data that comes in batches. A source that cannot rewind gets one pass, and the model
    /// says how many [digits](LinearModel::digits) that gave and whether its [rank is in
    /// doubt](LinearModel::is_rank_in_doubt).
    #[track_caller]
    pub fn fit_source<T: Real>(&self, queue: &Queue, source: &mut impl BatchSource<T>) -> Result<LinearModel<T>> {
        Ok(self.read_and_fit(&queue.call("fit"), (Reader::of_source(source), None), false)?.0)
    }

    /// As [`fit_source`](Self::fit_source), with every pass shared among a team. Each rank gives a source of its own
    /// rows, which may have none, and all get the same model or all an error.
    #[track_caller]
    pub fn fit_across<T: Real>(&self, team: &Team<'_>, source: &mut impl BatchSource<T>) -> Result<LinearModel<T>> {
        let queue = &team.queues()[0].call("fit");
        let duties = in_wide!(queue, W => {
            let robust = inference::duties::<T, W, Residuals<W>>();
            duties::<T, W>().into_iter().chain(robust).chain(absorb::duties::<T, W>()).collect::<Vec<_>>()
        });
        let lead = |data: Reader<'_, T>| Ok(Saved::from(&self.read_and_fit(queue, (data, None), false)?.0));
        fit_across((team, queue), self, Reader::of_source(source).taking_extras(), &duties, lead).map(LinearModel::from)
    }

    /// The one-pass fit of the rows that `moments` has seen. They can go on accumulating.
    #[track_caller]
    pub fn finalize<T: Real>(&self, queue: &Queue, moments: &Moments<T>) -> Result<LinearModel<T>> {
        let queue = &queue.call("finalize");
        self.check(queue)?;
        if moments.targets() == 0 {
            return Err(queue.site().shape("the moments have no targets; at least one is needed"));
        }
        if let Some(kind) = self.covariance.filter(|&kind| kind != Covariance::Classical) {
            return Err(queue.site().invalid(kind.needs_rows()));
        }
        let (features, summation, keeps_root) =
            (moments.features(), Summation::Wide, self.keeps_root(moments.features()));
        let ladder =
            Ladder { queue, options: self, features, summation, keeps_moments: true, keeps_root, absorption: None };
        let model = in_wide!(queue, W => ladder.solve::<T, W>(moments.state(queue)?, None))?;
        Ok(model.expect("without data, nothing is summed again"))
    }

    fn read_and_fit<T: Real>(
        &self,
        queue: &Queue,
        (data, whole): (Reader<'_, T>, Option<&Batch<'_, T>>),
        keeps_moments: bool,
    ) -> Result<(LinearModel<T>, Moments<T>)> {
        self.check(queue)?;
        queue.require::<T>()?;
        in_wide!(queue, W => {
            let builds = || programs::<T, W>(whole.map(|batch| batch.widths().0));
            let fit = || first_pass::fit::<T, W>(queue, self, (&mut data.taking_extras(), whole), keeps_moments);
            let (model, moments) = queue.building_ahead(std::any::type_name::<T>(), builds, fit)?;
            let features = model.coefficients().nrows();
            Ok((model, Moments::of(features, moments)))
        })
    }
}
