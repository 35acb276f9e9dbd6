//! Exact leave-one-out cross-validation of ridge regression, for every penalty from one decomposition.
//!
//! Take the SVD of the centred, weighted features, with values s. Let u be a row's coordinates over s, and b the sum of
//! w·u·(y − ȳ). A penalty keeps the share κ = s²/(s² + α) of each direction, and the row's residual in the fit that
//! leaves it out is
//!
//! (y − ȳ − Σ κ·u·b) / (1 − w/W − w·Σ κ·u²).
//!
//! If least squares would fit every row, both are zero at κ = 1, and would cancel for a small α. Then they are summed
//! over what the penalty gives up instead: Σ (1 − κ)·u·b / (w·Σ (1 − κ)·u²).

use ndarray::{Array1, Array2, Array3, Axis, aview1, s};

use super::equations::Equations;
use super::options::LinearRegression;
use crate::array::{MatRef, Matrix, Real, host_array};
use crate::blas::gemm;
use crate::error::Result;
use crate::map::{Expr, Map};
use crate::models::affine::Affine;
use crate::models::pca::{Pca, TruncatedSvd};
use crate::models::placing::{download, upload};
use crate::ops::fold::{Combine, Fold, Term};
use crate::runtime::{Event, Queue};
use crate::stats::{Batch, Moments, Rows, in_wide, rows_in_hand};

/// A leverage within this many ε of 1 is 1.
const LEVERAGE_MARGIN: f64 = 32.0;

impl LinearRegression {
    /// For each α of the [ridge path](Self::ridge_path) and each target, the mean over the rows of the weight times the
    /// squared [leave-one-out residual](Self::leave_one_out_residuals). The least is best.
    ///
    /// ```
    /// use clflow::{Batch, LinearRegression, Queue};
    ///
    /// let (x, y) = ([1.0_f32, 2.0, 3.0, 4.0], [2.1, 3.9, 6.2, 7.8]);
    /// let options = LinearRegression::new().ridge_path([0.01, 10.0]);
    /// let scores = options.leave_one_out_scores(&Queue::new()?, Batch::new(&x, &y))?;
    /// assert!(scores[(0, 0)] < scores[(1, 0)]);
    /// # Ok::<(), clflow::Error>(())
    /// ```
    #[track_caller]
    pub fn leave_one_out_scores<T: Real>(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<Array2<f64>> {
        let queue = &queue.call("leave_one_out_scores");
        let held = HeldOut::new(queue, self, &batch)?;
        let mut scores = Array2::zeros((held.shares.ncols(), batch.widths().1));
        held.for_each(queue, &batch, |_, k, rows, residuals, ready| {
            let map = Map::new();
            let (weight, all) = (weight_in(&map, &rows), map.write(residuals));
            all.set(weight * all.get() * all.get());
            let (squared, mut sums) =
                (map.run(queue, &[ready])?, Matrix::workspace(queue, scores.nrows(), 1, &[ready])?);
            let summed =
                Fold::new(Term::Value, Combine::Sum).columns(queue, residuals.view(), sums.view_mut(), &[&squared])?;
            scores.column_mut(k).scaled_add(1.0 / held.rows as f64, &download(queue, sums.view(), &summed)?.column(0));
            Ok(())
        })?;
        Ok(scores)
    }

    /// By row, α of the [ridge path](Self::ridge_path) and target: y less what the fit of all other rows predicts. It
    /// is 0 for a row of no weight, and infinite for one of leverage 1, which the others cannot predict. It takes three
    /// or four passes, however many penalties there are.
    #[track_caller]
    pub fn leave_one_out_residuals<T: Real>(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<Array3<T>> {
        let queue = &queue.call("leave_one_out_residuals");
        let held = HeldOut::new(queue, self, &batch)?;
        let shape @ (rows, alphas, targets) = (batch.len(), held.shares.ncols(), batch.widths().1);
        let all = host_array(rows, alphas * targets, queue.site())?.into_shape_with_order(shape);
        let mut all = all.expect("the sizes agree");
        held.for_each(queue, &batch, |first, k, rows, residuals, ready| {
            all.slice_mut(s![first..first + rows.len(), .., k]).assign(&residuals.to_ndarray(queue, &[ready])?);
            Ok(())
        })?;
        Ok(all)
    }
}

fn weight_in<'a, 'm, T: Real>(map: &'m Map<'a, T>, rows: &'a Rows<'_, T>) -> Expr<'m, T> {
    rows.weights.as_ref().map_or_else(|| map.constant(T::ONE), |weights| map.read(weights))
}

/// The terms of the formula that all rows share.
struct HeldOut<T> {
    /// From a row to its u.
    coordinates: Affine<T>,
    /// ȳ, as a row.
    means: Matrix<T>,
    /// A column for each α: −κ, or a multiple of 1 − κ if it `is_saturated`.
    shares: Matrix<T>,
    is_saturated: bool,
    /// 1/W, or 0 without an intercept.
    leverage: f64,
    rows: usize,
}

impl<T: Real> HeldOut<T> {
    fn new(queue: &Queue, options: &LinearRegression, batch: &Batch<'_, T>) -> Result<Self> {
        options.check(queue)?;
        let ((features, targets), centred, site) = (batch.widths(), options.intercept, queue.site());
        if options.is_per_target || options.is_non_negative || targets == 0 {
            return Err(site.invalid("leaving a row out needs a target, and penalties with no bounds that all share"));
        }
        let mut moments = Moments::new(queue, features, targets)?;
        moments.partial_fit(queue, batch.clone())?;
        let rows = moments.rows(queue)?;
        if rows < 2 {
            return Err(site.shape(format!("leaving a row out needs at least 2 with weight, but there are {rows}")));
        }
        let svd = match centred {
            true => Pca::new().finalize_with(queue, &moments, batch.clone())?,
            false => TruncatedSvd::new(features.min(rows)).finalize_with(queue, &moments, batch.clone())?,
        }
        .cast::<f64>();
        let (scales, weight) = in_wide!(queue, W => {
            Equations::new::<T>(queue, moments.state::<W>(queue)?, features, centred, 0.0)?.scales(queue)?
        });

        let (values, is_real) = (svd.singular_values(), svd.digits().mapv(|digits| digits > 0.0));
        let rank = is_real.iter().filter(|&&it| it).count();
        let (is_saturated, least) = (rank + usize::from(centred) >= rows, values[rank.max(1) - 1].powi(2));
        let alphas = options.alphas.as_deref().unwrap_or(&[0.0]);
        let shares = Array2::from_shape_fn((values.len(), alphas.len()), |(c, a)| match values[c].powi(2) {
            _ if !is_real[c] => 0.0,
            squared if is_saturated => (least + alphas[a]) / (squared + alphas[a]),
            squared => -squared / (squared + alphas[a]),
        });
        let entry = |(j, c)| if is_real[c] { svd.components()[(c, j)] / values[c] } else { 0.0 };
        let (directions, none) = (Array2::from_shape_fn((features, values.len()), entry), Array1::zeros(values.len()));
        let means: Vec<f64> = scales[features..].iter().map(|scale| if centred { scale.mean() } else { 0.0 }).collect();
        Ok(Self {
            coordinates: Affine::new(queue, "features", &svd.mean().to_vec(), directions.view(), none.view())?,
            means: upload(queue, aview1(&means).insert_axis(Axis(0)))?,
            shares: upload(queue, shares.view())?,
            is_saturated,
            leverage: if centred { 1.0 / weight } else { 0.0 },
            rows,
        })
    }

    /// u and y − ȳ. A row of no weight gets zeros, whatever it holds.
    fn centred(&self, queue: &Queue, rows: Rows<'_, T>, ready: &Event) -> Result<([Matrix<T>; 2], Event)> {
        let matrix = |cols| Matrix::workspace(queue, rows.len(), cols, &[ready]);
        let (mut u, mut y) = (matrix(self.shares.nrows())?, matrix(rows.y.ncols())?);
        let projected = self.coordinates.apply(queue, rows.x, u.view_mut(), ready)?;
        let (of_u, of_y) = (Map::new(), Map::new());
        let coordinates = of_u.write(&mut u);
        coordinates.set(weight_in(&of_u, &rows).greater(T::ZERO).select(coordinates.get(), T::ZERO));
        let centred = of_y.read(&rows.y) - of_y.read(&self.means);
        of_y.write(&mut y).set(weight_in(&of_y, &rows).greater(T::ZERO).select(centred, T::ZERO));
        let done = of_y.run(queue, &[&of_u.run(queue, &[&projected])?])?;
        Ok(([u, y], done))
    }

    fn most_rows(&self, queue: &Queue) -> usize {
        let (rank, alphas) = self.shares.shape();
        rows_in_hand(queue, 2 * (rank + alphas + self.means.ncols()) * size_of::<T>())
    }

    /// b, with a column for each target.
    fn projections(&self, queue: &Queue, batch: &Batch<'_, T>) -> Result<(Matrix<T>, Event)> {
        let mut b = Matrix::zeros(queue, self.shares.nrows(), self.means.ncols())?;
        let summed = batch.for_each_part(queue, self.most_rows(queue), |_, rows, ready| {
            let (([u, mut y], centred), map) = (self.centred(queue, rows, ready)?, Map::new());
            let weighed = map.write(&mut y);
            weighed.set(weighed.get() * weight_in(&map, &rows));
            let ready = map.run(queue, &[&centred])?;
            gemm(queue, T::ONE, u.t(), &y, T::ONE, &mut b, &[&ready])
        })?;
        Ok((b, summed))
    }

    /// Calls `take(first_row, target, rows, residuals, ready)` with a column for each α. It must wait for them.
    fn for_each(
        &self,
        queue: &Queue,
        batch: &Batch<'_, T>,
        mut take: impl FnMut(usize, usize, Rows<'_, T>, &mut Matrix<T>, &Event) -> Result<()>,
    ) -> Result<()> {
        let ((b, summed), (rank, alphas)) = (self.projections(queue, batch)?, self.shares.shape());
        let (plain, leverage) = (T::from_f64(f64::from(!self.is_saturated)), T::from_f64(self.leverage));
        let least = plain * T::from_f64(LEVERAGE_MARGIN) * T::epsilon();
        let part = |first, rows: Rows<'_, T>, ready: &Event| {
            let ([u, y], centred) = self.centred(queue, rows, &Event::join([ready, &summed])?)?;
            let matrix = |rows, cols| Matrix::workspace(queue, rows, cols, &[ready]);
            let (mut squares, mut slopes) = (matrix(rows.len(), rank)?, matrix(rank, alphas)?);
            let (mut spread, mut residuals) = (matrix(rows.len(), alphas)?, matrix(rows.len(), alphas)?);
            let squared = product(queue, [u.view(), u.view()], &mut squares, &centred)?;
            let ready = gemm(queue, T::ONE, &squares, &self.shares, T::ZERO, &mut spread, &[&squared])?;
            for k in 0..y.ncols() {
                let shrunk = product(queue, [self.shares.view(), b.view().block(.., k..=k)?], &mut slopes, &ready)?;
                let fitted = gemm(queue, T::ONE, &u, &slopes, T::ZERO, &mut residuals, &[&shrunk])?;
                let (target, map) = (y.view().col(k)?, Map::new());
                let (weight, out) = (weight_in(&map, &rows), map.write(&mut residuals));
                let unexplained = (map.constant(T::ONE) - weight * leverage) * plain + weight * map.read(&spread);
                let residual = (map.read(&target) * plain + out.get()) / unexplained;
                let residual = unexplained.greater(least).select(residual, T::infinity());
                out.set(weight.greater(T::ZERO).select(residual, T::ZERO));
                let divided = map.run(queue, &[&fitted])?;
                take(first, k, rows, &mut residuals, &divided)?;
            }
            Ok(ready)
        };
        batch.for_each_part(queue, self.most_rows(queue), part)?.wait()
    }
}

/// Element by element. A single column is repeated.
fn product<T: Real>(queue: &Queue, [a, b]: [MatRef<'_, T>; 2], out: &mut Matrix<T>, ready: &Event) -> Result<Event> {
    let map = Map::new();
    map.write(out).set(map.read(&a) * map.read(&b));
    map.run(queue, &[ready])
}
