//! A few components of wide data, by subspace iteration from a random start (Halko, Martinsson and Tropp).

use ndarray::{Array1, Array2, Order};

use super::decompose::Options;
use super::digits::{Method, digits_of, noise};
use super::keep::Keep;
use super::model::PcaModel;
use super::projection::{Projection, Wanted};
use super::record::Record;
use crate::array::{Matrix, Real, Scalar, Vector};
use crate::blas::{axpy, gemm};
use crate::error::{Error, Result};
use crate::kernels::Record as _;
use crate::kernels::shared::Placing;
use crate::lapack::{qr, svd};
use crate::ops::{Reduction, multiply_cols, reduce_cols};
use crate::random::{Generator, normal};
use crate::runtime::{Event, Queue};
use crate::stats::Reader;
use crate::stats::Total;

/// The directions beyond those that are wanted, which make the gap that the iteration converges by.
const SPARE_DIRECTIONS: usize = 10;
const MOST_ITERATIONS: usize = 8;
/// It ends early once every wanted residual is this part of its eigenvalue.
const TOLERANCE: f64 = 1e-7;

pub(super) fn sketch<T: Real, W: Real>(
    queue: &Queue,
    options: Options,
    seed: u64,
    data: &mut Reader<'_, T>,
) -> Result<PcaModel<T>> {
    let (site, Keep::Count(count)) = (queue.site(), options.keep) else {
        return Err(queue.site().invalid("the randomised solver needs a count of components"));
    };
    let columns = Columns::survey::<T, W>(queue, options, data)?;
    let (features, rows) = (columns.mean.len(), columns.rows);
    options.keep.at_most(features, site).and(options.keep.count(
        &vec![0.0; rows.min(features)],
        (rows, features),
        site,
    ))?;

    let mut products = Matrix::workspace(queue, features, features.min(count + SPARE_DIRECTIONS), &[])?;
    let mut ready = normal(queue, &mut Generator::new(seed), W::ZERO, W::ONE, &mut products, &[])?;
    let (placings, mut iterations) = (placings::<W>(queue, columns.centre(options), &columns.gains)?, 0);
    let ritz = loop {
        let (mut directions, mut r) =
            (Matrix::workspace(queue, features, products.ncols(), &[&ready])?, square(queue, &products)?);
        let formed = qr(queue, &products, &mut directions, &mut r, &mut Scalar::workspace(queue, &[])?, &[&ready])?;
        let pass = Projection { wanted: Wanted::Products, placings: placings.share(), directions, ready: formed };
        let total = data.sum(queue, &pass)?;
        let ritz = Ritz::new(queue, &pass.directions, &total, &mut products)?;
        (iterations, ready) = (iterations + 1, ritz.ready.clone());
        if iterations == MOST_ITERATIONS || (0..count).all(|c| ritz.error(c) <= TOLERANCE * ritz.values[c]) {
            break ritz;
        }
    };
    let vectors = ritz.vectors.view().block(.., ..count)?.to_ndarray(queue, &[&ritz.ready])?.mapv(W::into_f64);
    Ok(PcaModel::new(columns.record::<T, W>(options, &ritz, &vectors)))
}

fn square<W: Real>(queue: &Queue, like: &Matrix<W>) -> Result<Matrix<W>> {
    Matrix::workspace(queue, like.ncols(), like.ncols(), &[])
}

fn placings<W: Real>(queue: &Queue, centre: Array1<f64>, gains: &Array1<f64>) -> Result<Matrix<W>> {
    let placing = |(&centre, &gain)| [1.0, centre, 0.0, gain].map(W::from_f64);
    let all: Vec<W> = centre.iter().zip(gains).flat_map(placing).collect();
    Matrix::from_buffer(Vector::from_ndarray(queue, &all)?, Placing::<W>::LEN, gains.len(), Order::ColumnMajor)
}

/// The best eigenpairs within a subspace, descending.
struct Ritz<W> {
    values: Array1<f64>,
    /// The lengths of `A·v − λ·v`.
    residuals: Array1<f64>,
    vectors: Matrix<W>,
    ready: Event,
}

impl<W: Real> Ritz<W> {
    /// From orthonormal `directions`, and A times them in `total`. It waits, and leaves A times its vectors in
    /// `products`.
    fn new(queue: &Queue, directions: &Matrix<W>, total: &Total<W>, products: &mut Matrix<W>) -> Result<Self> {
        let ((features, count), summed) = (directions.shape(), &[&total.ready]);
        let (images, matrix) =
            (total.sums.view().block(..features, ..count)?, || Matrix::workspace(queue, features, count, summed));
        let (mut small, mut turn, mut unused) =
            (square(queue, directions)?, square(queue, directions)?, square(queue, directions)?);
        let (mut vectors, mut gaps, mut both) = (matrix()?, matrix()?, Matrix::workspace(queue, count, 2, summed)?);
        let (mut values, squares) = both.view_mut().split_at_col(1)?;

        let mut done = gemm(queue, W::ONE, directions.t(), images, W::ZERO, &mut small, summed)?;
        // It is positive semidefinite, so this gives its eigenpairs, in the order wanted.
        done = svd(
            queue,
            &small,
            &mut turn,
            values.view_mut().col(0)?,
            &mut unused,
            &mut Scalar::workspace(queue, &[])?,
            &[&done],
        )?;
        for (from, to) in [(directions.view(), &mut vectors), (directions.view(), &mut gaps), (images, &mut *products)]
        {
            done = gemm(queue, W::ONE, from, &turn, W::ZERO, to, &[&done])?;
        }
        done = multiply_cols(queue, values.col(0)?, &mut gaps, &[&done])?;
        done = axpy(queue, -W::ONE, &*products, &mut gaps, &[&done])?;
        let ready = reduce_cols(queue, Reduction::SumOfSquares, &gaps, squares.col(0)?, &[&done])?;
        let both = both.to_ndarray(queue, &[&ready])?.mapv(W::into_f64);
        Ok(Self { values: both.column(0).to_owned(), residuals: both.column(1).sqrt(), vectors, ready })
    }

    fn rounding(&self) -> f64 {
        Method::MARGIN * W::epsilon().into_f64() * self.values[0]
    }

    /// Some eigenvalue lies this near value `c`.
    fn error(&self, c: usize) -> f64 {
        self.residuals[c] + self.rounding()
    }
}

/// What two passes tell of each feature.
struct Columns {
    mean: Array1<f64>,
    /// About the mean.
    squares: Array1<f64>,
    /// What brings the features to a length of at most 1.
    gains: Array1<f64>,
    weight: f64,
    rows: usize,
}

impl Columns {
    fn survey<T: Real, W: Real>(queue: &Queue, options: Options, data: &mut Reader<'_, T>) -> Result<Self> {
        let sum = |data: &mut Reader<'_, T>, placings| -> Result<Array2<f64>> {
            let (directions, ready) = (Matrix::<W>::empty(queue)?, Event::default());
            let total = data.sum(queue, &Projection { wanted: Wanted::Products, placings, directions, ready })?;
            Ok(total.sums.to_ndarray(queue, &[&total.ready])?.mapv(W::into_f64))
        };
        let (first, features) = (sum(data, Matrix::empty(queue)?)?, data.features());
        if !first.iter().all(|sum| sum.is_finite()) {
            let message = "X holds NaN, infinity or values too large to square, or a weight is negative or not finite";
            return Err(Error::NonFinite { message: message.into(), at: queue.site() });
        }
        if !data.can_rewind {
            return Err(queue
                .site()
                .invalid("the randomised solver reads the data several times, and a stream cannot go back"));
        }
        let (weight, rows) =
            (first[(features, 0)], options.check_rows(first[(features + 1, 1)] as usize, queue.site())?);
        let column = |sums: &Array2<f64>, j| sums.column(j).slice_move(ndarray::s![..features]).to_owned();
        let rough = column(&first, 0).mapv(|sum| W::from_f64(sum / weight).into_f64());
        let second = sum(data, placings(queue, rough.clone(), &Array1::ones(features))?)?;
        let shift = column(&second, 0) / weight;
        let (mean, squares) = (rough + &shift, (column(&second, 1) - shift.pow2() * weight).mapv(|it| it.max(0.0)));

        let inverse_root = |squares: f64| if squares > 0.0 { squares.sqrt().recip() } else { 0.0 };
        let widest =
            if options.centred { squares.clone() } else { column(&first, 1) }.fold(0.0, |most, it| it.max(most));
        let gains = squares.mapv(|own| inverse_root(if options.scaled { own } else { widest }));
        Ok(Self { mean, squares, gains, weight, rows })
    }

    fn centre(&self, options: Options) -> Array1<f64> {
        if options.centred { self.mean.clone() } else { Array1::zeros(self.mean.len()) }
    }

    fn record<T: Real, W: Real>(&self, options: Options, ritz: &Ritz<W>, vectors: &Array2<f64>) -> Record {
        let ((features, count), Self { mean, squares, gains, weight, rows }) = (vectors.dim(), self);
        let degrees = weight * (rows - usize::from(options.centred)) as f64 / *rows as f64;
        // What takes an eigenvalue back to a sum of squares.
        let unit = if options.scaled {
            degrees
        } else if gains[0] > 0.0 {
            gains[0].powi(-2)
        } else {
            0.0
        };
        let sums = ritz.values.slice(ndarray::s![..count]).mapv(|value| value * unit);
        let offsets = if options.centred { Array1::zeros(count) } else { mean.dot(vectors).pow2() * *weight };
        let variances = (&sums - offsets).mapv(|squares| squares.max(0.0) / degrees);
        let total = (squares * gains.pow2()).sum() * unit / degrees;

        let sizes = ((squares + mean.pow2() * *weight) * gains.pow2()).dot(&vectors.pow2());
        let is_noise = |c: usize| ritz.values[c] <= ritz.rounding().max(noise::<T>(sizes[c]));
        let digits =
            |c| if is_noise(c) { 0.0 } else { digits_of(ritz.values[c], ritz.error(c), T::epsilon().into_f64()) };
        let signed = |vector: ndarray::ArrayView1<'_, f64>| {
            let largest = vector.fold(0.0, |most: f64, &entry| if entry.abs() > most.abs() { entry } else { most });
            vector.mapv(|entry| entry * largest.signum()).to_vec()
        };
        let left_out = (features.min(*rows) - count) as f64;
        let noise_variance = if left_out > 0.0 { (total - variances.sum()).max(0.0) / left_out } else { 0.0 };
        Record {
            components: vectors.columns().into_iter().map(signed).collect(),
            mean: self.centre(options).to_vec(),
            singular_values: sums.sqrt().to_vec(),
            deviations: variances.sqrt().to_vec(),
            shares: (&variances / total).to_vec(),
            noise_variance: if options.centred { noise_variance } else { f64::NAN },
            rows: *rows,
            is_centred: options.centred,
            is_whitened: options.whitened,
            names: None,
            scales: squares
                .iter()
                .map(|&own| if options.scaled && own > 0.0 { (own / degrees).sqrt() } else { 1.0 })
                .collect(),
            digits: (0..count).map(digits).collect(),
            steps: (0..count).map(|c| options.step(variances[c].sqrt(), is_noise(c))).collect(),
        }
    }
}
