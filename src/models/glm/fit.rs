//! The ways to start a fit.

use std::marker::PhantomData;

use super::classes::ClusteredClasses;
use super::folds::{Dealing, complements};
use super::likelihood::Data as Rows;
use super::model::GlmModel;
use super::options::Glm;
use super::pass::Pass;
use super::penalty::Penalty;
use super::record::Record;
use super::survey::Survey;
use crate::array::Real;
use crate::error::Result;
use crate::models::inference::Covariance;
use crate::models::{inference, regression};
use crate::runtime::Queue;
use crate::stats::{Batch, BatchSource, Data, Duty, Moments, Reader, State, Task, fit_across, in_wide};
use crate::team::Team;

impl Glm {
    /// Fits `y` on the columns of `x`, and waits for the result.
    #[track_caller]
    pub fn fit<T: Real>(&self, queue: &Queue, x: impl Data<T>, y: impl Data<T>) -> Result<GlmModel<T>> {
        self.fit_batch(queue, Batch::new(&x, &y))
    }

    /// As [`fit`](Self::fit), for data with weights, an offset or clusters. Host data stays on the device between the
    /// steps if there is room for it twice over.
    #[track_caller]
    pub fn fit_batch<T: Real>(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<GlmModel<T>> {
        let queue = &queue.call("fit");
        let fit = |batch: &Batch<'_, T>| {
            self.read_and_fit(queue, (&mut Reader::of_batch(batch.clone()).taking_extras(), Some(batch)))
        };
        let is_read_once = self.is_least_squares() && self.active_penalty().is_some();
        GlmModel::new(if is_read_once { fit(&batch) } else { batch.while_resident(queue, fit) }?, queue.site())
    }

    /// As [`fit`](Self::fit), for data that comes in batches. Only penalised least squares can take a stream.
    #[track_caller]
    pub fn fit_source<T: Real>(&self, queue: &Queue, source: &mut impl BatchSource<T>) -> Result<GlmModel<T>> {
        let queue = &queue.call("fit");
        GlmModel::new(self.read_and_fit(queue, (&mut Reader::of_source(source).taking_extras(), None))?, queue.site())
    }

    /// As [`fit_source`](Self::fit_source), with every pass shared among a team. Each rank deals its own rows to the
    /// folds.
    #[track_caller]
    pub fn fit_across<T: Real>(&self, team: &Team<'_>, source: &mut impl BatchSource<T>) -> Result<GlmModel<T>> {
        let queue = &team.queues()[0].call("fit");
        let duties = in_wide!(queue, W => {
            let mut all = vec![Duty::of::<Pass<W>>(), Duty::of::<Survey<W>>(), Duty::of::<Dealing<W>>()];
            all.push(Duty::of::<ClusteredClasses<W>>());
            all.extend(regression::duties::<T, W>().into_iter().chain(inference::duties::<T, W, Pass<W>>()));
            all
        });
        let lead = |mut data: Reader<'_, T>| self.read_and_fit(queue, (&mut data, None));
        GlmModel::new(
            fit_across((team, queue), self, Reader::of_source(source).taking_extras(), &duties, lead)?,
            queue.site(),
        )
    }

    /// Penalised least squares of the rows that `moments` has seen.
    #[track_caller]
    pub fn finalize<T: Real>(&self, queue: &Queue, moments: &Moments<T>) -> Result<GlmModel<T>> {
        self.fit_splits(queue, moments, &[])
    }

    /// The same for the rows of all of the `folds`, at the α that is best when each is held out in turn.
    #[track_caller]
    pub fn fit_folds<T: Real>(&self, queue: &Queue, folds: &[Moments<T>]) -> Result<GlmModel<T>> {
        let queue = &queue.call("fit_folds");
        let penalty = self.for_moments(queue, folds.iter())?;
        if folds.len() < 2 {
            return Err(queue.site().invalid("cross-validation needs at least 2 folds"));
        }
        in_wide!(queue, W => {
            let states = folds.iter().map(|fold| fold.state::<W>(queue)).collect::<Result<Vec<_>>>()?;
            GlmModel::new(self.lasso_of_folds::<T, W>(queue, &penalty, &states, folds[0].features())?, queue.site())
        })
    }

    /// The same for the rows of `whole`, at the α that is best over any `splits`: each the moments to fit, and then
    /// those to score.
    #[track_caller]
    pub fn fit_splits<T: Real>(
        &self,
        queue: &Queue,
        whole: &Moments<T>,
        splits: &[[Moments<T>; 2]],
    ) -> Result<GlmModel<T>> {
        let queue = &queue.call("fit_splits");
        let penalty = self.for_moments(queue, [whole].into_iter().chain(splits.iter().flatten()))?;
        in_wide!(queue, W => {
            let states = splits.iter().map(|[fitted, held]| Ok([fitted.state::<W>(queue)?, held.state(queue)?]));
            let (whole, splits) = ((whole.state(queue)?, whole.features()), states.collect::<Result<Vec<_>>>()?);
            GlmModel::new(self.lasso::<T, W>(queue, &penalty, whole, &splits)?, queue.site())
        })
    }

    /// The penalty for a fit of `moments`.
    fn for_moments<'a, T: Real>(
        &self,
        queue: &Queue,
        moments: impl Iterator<Item = &'a Moments<T>>,
    ) -> Result<Penalty> {
        let (site, mut widths) = (queue.site(), moments.map(|it| (it.features(), it.targets())));
        self.check(site)?;
        if widths.next().is_some_and(|first| first.1 == 0 || widths.any(|other| other != first)) {
            return Err(
                site.shape("all of the moments must have the same features, and the same targets, at least one")
            );
        }
        match self.penalty.clone().filter(|_| self.is_least_squares() && self.covariance == Covariance::Classical) {
            Some(penalty) if penalty.folds.is_some() => {
                Err(site.invalid("moments cannot be dealt to folds; give each fold's own"))
            }
            Some(penalty) => Ok(penalty),
            None => {
                Err(site.invalid("moments serve only least squares with a penalty; any other model must read the rows"))
            }
        }
    }

    fn lasso_of_folds<T: Real, W: Real>(
        &self,
        queue: &Queue,
        penalty: &Penalty,
        folds: &[&State<W>],
        features: usize,
    ) -> Result<Record> {
        let (whole, others) = complements(queue, folds)?;
        let splits: Vec<_> = others.iter().zip(folds).map(|(fitted, &held)| [fitted, held]).collect();
        self.lasso::<T, W>(queue, penalty, (&whole, features), &splits)
    }

    fn read_and_fit<T: Real>(&self, queue: &Queue, (data, whole): Rows<'_, '_, T>) -> Result<Record> {
        self.check(queue.site())?;
        queue.require::<T>()?;
        in_wide!(queue, W => {
            let Some(penalty) = self.active_penalty().filter(|_| self.is_least_squares()) else {
                return self.maximise::<T, W>(queue, (data, whole), None);
            };
            let (count, site) = (penalty.folds.unwrap_or(1), queue.site());
            let folds = data.sum(queue, &Dealing::<W>(count, PhantomData))?;
            <Dealing<W> as Task<T>>::check(queue, &folds, data.features())?;
            let folds: Vec<_> = folds.0.iter().flatten().collect();
            if folds.len() < count {
                return Err(site.invalid(format!("there are fewer rows than the {count} folds")));
            }
            if data.extras().has_offset {
                return self.maximise::<T, W>(queue, (data, whole), Some(complements(queue, &folds)?.0));
            }
            self.check_labels(queue, data)?;
            self.lasso_of_folds::<T, W>(queue, penalty, &folds, data.features())
        })
    }
}
