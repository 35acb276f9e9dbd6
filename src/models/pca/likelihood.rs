//! Components as a normal distribution (Tipping and Bishop's probabilistic PCA): their own variances along them, and
//! the noise variance in every other direction.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView1, Axis, aview1, s};

use super::model::PcaModel;
use super::record::Record;
use crate::array::{Matrix, Real, Uplo, host_array};
use crate::blas::gemm;
use crate::error::{CallSite, Result};
use crate::map::Map;
use crate::models::affine::check_columns;
use crate::models::placing::{download, upload};
use crate::ops::fold::{Combine, Fold, Term};
use crate::ops::{copy, divide_cols, mirror, multiply_rows};
use crate::runtime::Queue;
use crate::stats::{Batch, Data, in_wide, rows_in_hand};

impl<T: Real> PcaModel<T> {
    /// The features' covariance as the model has it: exact along the components, and the
    /// [noise variance](Self::noise_variance) in the other directions. A truncated SVD has none.
    #[track_caller]
    pub fn covariance(&self, queue: &Queue) -> Result<Array2<f64>> {
        let queue = &queue.call("covariance");
        let (variances, noise) = self.variances(queue.site())?;
        in_wide!(queue, W => self.spanned::<W>(queue, variances, noise, aview1(&self.record.scales)))
    }

    /// The inverse of the [`covariance`](Self::covariance). It fails if that is singular.
    #[track_caller]
    pub fn precision(&self, queue: &Queue) -> Result<Array2<f64>> {
        let queue = &queue.call("precision");
        let (variances, noise) = self.variances(queue.site())?;
        if self.is_singular() {
            return Err(queue
                .site()
                .invalid("the covariance is singular, so it has no inverse; keep fewer components"));
        }
        let (rest, scales) = (if self.is_complete() { 0.0 } else { noise.recip() }, self.scales().recip());
        in_wide!(queue, W => self.spanned::<W>(queue, variances.recip(), rest, scales.view()))
    }

    /// The logarithm of each row's density under the normal distribution with the model's mean and
    /// [`covariance`](Self::covariance). It is −∞ if that is singular. A row with NaN gets NaN.
    #[track_caller]
    pub fn log_likelihoods(&self, queue: &Queue, x: impl Data<T>) -> Result<Array1<T>> {
        let (queue, batch) = (&queue.call("log_likelihoods"), Batch::unlabelled(&x));
        let (Record { mean, scales, .. }, (variances, noise)) = (&self.record, self.variances(queue.site())?);
        let (count, features) = (variances.len(), mean.len());
        check_columns(queue, ("X", batch.widths().0), (features, "features"))?;
        let (variances, noise, log_volume) = match self.is_singular() {
            true => (Array1::ones(count), 1.0, f64::INFINITY),
            false => {
                let of_noise = if self.is_complete() { 0.0 } else { (features - count) as f64 * noise.ln() };
                let log_volume = variances.ln().sum() + of_noise + 2.0 * aview1(scales).ln().sum();
                (variances, noise, log_volume + features as f64 * TAU.ln())
            }
        };
        let row = |values: ArrayView1<'_, f64>| upload::<T>(queue, values.insert_axis(Axis(0)));
        let (mean, scales, deviations) = (row(mean.into())?, row(scales.into())?, row(variances.sqrt().view())?);
        let components = Matrix::from_ndarray(queue, self.components())?;
        let squares = Fold { beta: T::ONE, ..Fold::new(Term::Square, Combine::Sum) };
        let adding = |precision: f64| Fold { alpha: T::from_f64(-precision / 2.0), ..squares };

        let mut all = host_array(batch.len(), 1, queue.site())?;
        batch.for_each_part(
            queue,
            rows_in_hand(queue, (features + count) * size_of::<T>()),
            |first, rows, ready| {
                let matrix = |cols| Matrix::workspace(queue, rows.len(), cols, &[ready]);
                let (mut centred, mut along, mut out, map) =
                    (matrix(features)?, matrix(count)?, matrix(1)?, Map::new());
                map.write(&mut centred).set((map.read(&rows.x) - map.read(&mean)) / map.read(&scales));
                let mut done = map.run(queue, &[ready])?;
                done = gemm(queue, T::ONE, &centred, components.t(), T::ZERO, &mut along, &[&done])?;
                done = out.fill(queue, T::from_f64(-log_volume / 2.0), &[&done])?;
                if !self.is_complete() {
                    done = gemm(queue, -T::ONE, &along, &components, T::ONE, &mut centred, &[&done])?;
                    done = adding(noise.recip()).columns(queue, centred.t(), out.view_mut(), &[&done])?;
                }
                done = divide_cols(queue, deviations.view().row(0)?, &mut along, &[&done])?;
                done = adding(1.0).columns(queue, along.t(), out.view_mut(), &[&done])?;
                all.slice_mut(s![first..first + rows.len(), ..]).assign(&out.to_ndarray(queue, &[&done])?);
                Ok(done)
            },
        )?;
        Ok(all.remove_axis(Axis(1)))
    }

    /// A model whose distribution has other `variances` along the components, and another `noise` variance. It
    /// transforms as before.
    #[track_caller]
    pub fn with_variances(&self, variances: ArrayView1<'_, f64>, noise: f64) -> Result<Self> {
        let (site, count) = (CallSite::here("with_variances"), self.record.deviations.len());
        if variances.len() != count {
            return Err(site.shape(format!("there are {} variances for {count} components", variances.len())));
        }
        if !variances.iter().chain([&noise]).all(|variance| (0.0..f64::INFINITY).contains(variance)) {
            return Err(site.invalid("a variance must be finite and not negative"));
        }
        Ok(Self::new(Record { deviations: variances.sqrt().to_vec(), noise_variance: noise, ..self.record.clone() }))
    }

    /// Along each component, and elsewhere.
    fn variances(&self, site: CallSite) -> Result<(Array1<f64>, f64)> {
        let noise = self.noise_variance();
        match self.is_centred() {
            true => Ok((self.explained_variance().mapv(|variance| variance.max(noise)), noise)),
            false => Err(site.invalid("a truncated SVD is no distribution; use PCA")),
        }
    }

    fn is_complete(&self) -> bool {
        self.record.components.len() == self.record.mean.len()
    }

    fn is_singular(&self) -> bool {
        self.record.digits.contains(&0.0) || (!self.is_complete() && self.noise_variance() == 0.0)
    }

    /// The symmetric matrix with these eigenvalues `along` the components and in the `rest`, with its rows and columns
    /// times `scales`.
    fn spanned<W: Real>(
        &self,
        queue: &Queue,
        along: Array1<f64>,
        rest: f64,
        scales: ArrayView1<'_, f64>,
    ) -> Result<Array2<f64>> {
        let (features, column) = (scales.len(), |it: Array1<f64>| upload::<W>(queue, it.insert_axis(Axis(1)).view()));
        let entry = |(c, j): (usize, usize)| self.record.components[c][j] * scales[j];
        let components = upload::<W>(queue, Array2::from_shape_fn((along.len(), features), entry).view())?;
        let (mut weighed, mut done) = components.copy(queue, &[])?;
        let mut whole = Matrix::zeros(queue, features, features)?;
        done = multiply_rows(queue, column(along - rest)?.into_buffer(), &mut weighed, &[&done])?;
        done = copy(queue, column(scales.pow2() * rest)?.into_buffer(), whole.view_mut().diagonal(), &[&done])?;
        done = gemm(queue, W::ONE, components.t(), &weighed, W::ONE, &mut whole, &[&done])?;
        done = mirror(queue, Uplo::Lower, &mut whole, &[&done])?;
        download(queue, whole.view(), &done)
    }
}
