//! Standard coordinates for the rows and the coefficients.
//!
//! A row is its features in standard units and then a 1. So the last coefficient is the prediction at the features'
//! means, and not the intercept.

use ndarray::{Array2, ArrayView2, ShapeBuilder};
use serde::{Deserialize, Serialize};

use crate::array::{MatRef, Matrix, Real, Tiles, Uplo};
use crate::blas::{Summation, gemm};
use crate::error::Result;
use crate::kernels::inference::Program;
use crate::models::placing::{Scale, Weighing, place, upload};
use crate::ops::fold::{Combine, Fold, Term};
use crate::ops::mirror;
use crate::runtime::{Event, Queue};
use crate::stats::{Rows, State, Total};
use crate::team::{Packed, Portable};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub scales: Vec<Scale>,
    /// By columns, a matrix R whose RᵀR is the inverse, or pseudo-inverse, of the rows' weighted cross-products. So it
    /// whitens them. It is empty if it was not kept.
    pub root: Vec<f64>,
}

impl Basis {
    /// The coordinates of a row.
    pub fn side(&self) -> usize {
        self.scales.len() + 1
    }

    pub fn has_root(&self) -> bool {
        self.root.len() == self.side().saturating_mul(self.side())
    }

    pub fn root(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.side(), self.side()).f(), &self.root).expect("the root was kept")
    }

    /// The row whose features are all zero, and whose prediction is the intercept.
    pub fn origin(&self) -> Vec<f64> {
        self.scales.iter().map(|scale| scale.origin()).chain([1.0]).collect()
    }

    /// The table of cl_kernels/models/predictor.h for these `coefficients`, and the constant to add to its predictors.
    pub fn predictor<W: Real>(&self, queue: &Queue, coefficients: &[f64]) -> Result<(Matrix<W>, f64)> {
        let slope = |j: usize| coefficients[j] * self.scales[j].gain;
        let entry = |(j, place): (usize, usize)| [self.scales[j].factor, self.scales[j].centre, slope(j)][place];
        let tails: f64 = self.scales.iter().enumerate().map(|(j, scale)| scale.tail * slope(j)).sum();
        let table = upload(queue, Array2::from_shape_fn((self.scales.len(), 3), entry).view())?;
        Ok((table, coefficients.get(self.scales.len()).unwrap_or(&0.0) - tails))
    }

    /// The root for rows that have had only each `Scale`'s factor and centre applied.
    pub fn root_of_centred(&self) -> Array2<f64> {
        let mut root = self.root().to_owned();
        for mut row in root.rows_mut() {
            for (j, scale) in self.scales.iter().enumerate() {
                row[j] *= scale.gain;
                row[self.scales.len()] -= row[j] * scale.tail;
            }
        }
        root
    }
}

/// A [`Basis`] on the device.
pub(crate) struct Coordinates<W> {
    pub placings: Matrix<W>,
    pub root: Matrix<W>,
}

impl<W: Real> Coordinates<W> {
    pub fn new(queue: &Queue, basis: &Basis) -> Result<Self> {
        let plain = Self::of_scales(queue, &basis.scales)?;
        Ok(if basis.has_root() { Self { root: upload(queue, basis.root())?, ..plain } } else { plain })
    }

    /// With no root, so that whitening changes nothing.
    pub fn of_scales(queue: &Queue, scales: &[Scale]) -> Result<Self> {
        Ok(Self { placings: Scale::upload(queue, scales)?, root: Matrix::empty(queue)? })
    }

    pub fn share(&self) -> Self {
        Self { placings: self.placings.share(), root: self.root.share() }
    }

    /// Whether cross-products of data of type `T` lose digits that matter unless the rows are whitened first.
    pub fn must_whiten<T: Real>(condition: f64) -> bool {
        condition.powi(2) * W::epsilon().into_f64() > (4.0 * T::epsilon().into_f64()).max(1e-10)
    }

    pub fn side(&self) -> usize {
        self.placings.ncols() + 1
    }

    /// A column for each row.
    pub fn place<T: Real>(&self, queue: &Queue, rows: Rows<'_, T>, ready: &Event) -> Result<(Matrix<W>, Event)> {
        let mut placed = Matrix::workspace(queue, self.side(), rows.len(), &[ready])?;
        place(queue, rows, self.placings.view(), Weighing::None, placed.view_mut(), ready).map(|done| (placed, done))
    }

    /// A column for each row, whitened.
    pub fn whiten<T: Real>(&self, queue: &Queue, rows: Rows<'_, T>, ready: &Event) -> Result<(Matrix<W>, Event)> {
        let (placed, ready) = self.place(queue, rows, ready)?;
        if self.root.nrows() == 0 {
            Ok((placed, ready))
        } else {
            product(queue, self.root.view(), placed.view(), &ready)
        }
    }

    /// The squared length of each whitened row, which is its leverage at a weight of 1.
    pub fn lengths(queue: &Queue, whitened: &Matrix<W>, ready: &Event) -> Result<(Matrix<W>, Event)> {
        let mut lengths = Matrix::workspace(queue, whitened.ncols(), 1, &[ready])?;
        let done =
            Fold::new(Term::Square, Combine::Sum).columns(queue, whitened.view(), lengths.view_mut(), &[ready])?;
        Ok((lengths, done))
    }

    /// Adds the weighted products of the rows with themselves and with their targets, from one pass of a Gram kernel.
    pub fn add_products<T: Real>(
        &self,
        queue: &Queue,
        total: &mut Total<W>,
        rows: Rows<'_, T>,
        summation: Summation,
    ) -> Result<()> {
        let mut moments = None::<State<W>>;
        State::accumulate(queue, &mut moments, rows, 0, summation, &total.ready)?;
        moments.map_or(Ok(()), |moments| self.add_moments::<T>(queue, total, &moments))
    }

    /// The same for the rows that some `moments` are of.
    pub fn add_moments<T: Real>(&self, queue: &Queue, total: &mut Total<W>, moments: &State<W>) -> Result<()> {
        let (tiles, groups) = Tiles::one_each(total.sums.shape(), queue.group_size());
        let add =
            Program::<W, T>::new(queue, &[])?.add_products(tiles, moments.view(), &self.placings, &mut total.sums);
        add.run(queue, groups, &[&moments.ready, &total.ready]).map(|done| total.ready = done)
    }

    /// R·A·Rᵀ, for the lower triangle of `a`.
    pub fn whiten_products(&self, queue: &Queue, a: Total<W>) -> Result<Total<W>> {
        congruent(queue, self.root.view(), a)
    }
}

impl<W: Real> Portable for Coordinates<W> {
    type Parcel = [Packed; 2];

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        let pack = |matrix| Packed::new(queue, matrix, &Event::default());
        Ok([pack(&self.placings)?, pack(&self.root)?])
    }

    fn unpack(queue: &Queue, [placings, root]: Self::Parcel) -> Result<Self> {
        Ok(Self { placings: placings.matrix(queue)?, root: root.matrix(queue)? })
    }
}

pub(crate) fn product<W: Real>(
    queue: &Queue,
    a: MatRef<'_, W>,
    b: MatRef<'_, W>,
    ready: &Event,
) -> Result<(Matrix<W>, Event)> {
    let mut c = Matrix::workspace(queue, a.nrows(), b.ncols(), &[ready])?;
    gemm(queue, W::ONE, a, b, W::ZERO, &mut c, &[ready]).map(|done| (c, done))
}

/// L·A·Lᵀ, for the lower triangle of `a`.
pub(crate) fn congruent<W: Real>(queue: &Queue, l: MatRef<'_, W>, mut a: Total<W>) -> Result<Total<W>> {
    let mirrored = mirror(queue, Uplo::Lower, &mut a.sums, &[&a.ready])?;
    let (half, ready) = product(queue, l, a.sums.view(), &mirrored)?;
    product(queue, half.view(), l.t(), &ready).map(|(sums, ready)| Total { sums, ready })
}
