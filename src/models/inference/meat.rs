//! The passes that sum the products of the rows' scores, singly or over clusters.

use std::marker::PhantomData;

use super::basis::Coordinates;
use super::clusters::{ClusterSums, Pile};
use crate::array::{MatMut, MatRef, Matrix, Real, Scalar, Uplo};
use crate::blas::{Summation, syrk};
use crate::error::Result;
use crate::kernels::inference::Program;
use crate::kernels::shared::Line;
use crate::ops::segments::{TEAM_COLUMNS, walk};
use crate::ops::{copy, multiply_cols};
use crate::runtime::{Event, Queue};
use crate::stats::{Duty, Rows, Task, Total, rows_in_hand};
use crate::team::Portable;

/// A team of work-items that holds fewer columns has too few lanes to find its rows' residuals too.
const LEAST_FUSED_COLUMNS: usize = 13;
/// Bounds the multipliers and the sort of a part, which take 24 bytes a row.
const MOST_ROWS: usize = 1 << 24;

/// A model's scores: each row times a multiplier.
pub(crate) trait Scores<T, W>: Portable {
    /// Of the two passes.
    const NAMES: [&'static str; 2];

    /// As cl_kernels/models/predictor.h describes it.
    fn table(&self) -> MatRef<'_, W>;

    /// If they are those of least squares, the target's column and how the multipliers follow.
    fn line(&self) -> Option<(usize, Line<W>)> {
        None
    }

    /// Writes the multipliers or their squares. The other output has no rows.
    fn find(
        &self,
        queue: &Queue,
        rows: Rows<'_, T>,
        out: (MatMut<'_, W>, MatMut<'_, T>),
        ready: &Event,
    ) -> Result<Event>;

    /// A matrix whose last column is what weighs each row's leverage, if that is not its own weight.
    fn information(&self, _: &Queue, _: Rows<'_, T>, _: &Event) -> Result<Option<(Matrix<T>, Event)>> {
        Ok(None)
    }

    fn multipliers(&self, queue: &Queue, rows: Rows<'_, T>, ready: &Event) -> Result<(Matrix<W>, Event)>
    where
        T: Real,
        W: Real,
    {
        let mut multipliers = Matrix::workspace(queue, rows.len(), 1, &[ready])?;
        self.find(queue, rows, (multipliers.view_mut(), rows.x.nothing().written()), ready)
            .map(|done| (multipliers, done))
    }
}

pub(crate) fn duties<T: Real, W: Real, S: Scores<T, W>>() -> [Duty<T>; 2] {
    [Duty::of::<Unclustered<S, T, W>>(), Duty::of::<Clustered<S, T, W>>()]
}

/// How the products are summed.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) enum Route {
    /// By a Gram kernel, and not whitened.
    Direct,
    Whitened,
    /// Whitened, and each divided by 1 − h or its square. A leverage h within `rounding` of 1 is an error.
    Discounted {
        twice: bool,
        rounding: f64,
    },
}

pub(super) struct Unclustered<S, T, W> {
    pub scores: S,
    pub coordinates: Coordinates<W>,
    pub route: Route,
    pub data: PhantomData<T>,
}

impl<T: Real, W: Real, S: Scores<T, W>> Task<T> for Unclustered<S, T, W> {
    const NAME: &'static str = S::NAMES[0];
    type Sum = Total<W>;

    fn most_rows(&self, queue: &Queue) -> usize {
        let side = self.coordinates.side();
        if let Route::Direct = self.route {
            MOST_ROWS
        } else {
            rows_in_hand(queue, 2 * side * size_of::<W>()).max(side)
        }
    }

    fn add(
        &self,
        queue: &Queue,
        sum: &mut Option<Total<W>>,
        first_row: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let total = Total::so_far(queue, sum, self.coordinates.root.shape(), ready)?;
        if let Route::Direct = self.route {
            let mut squares = Matrix::workspace(queue, rows.len(), 1, &[&total.ready])?;
            total.ready =
                self.scores.find(queue, rows, (rows.x.nothing().written(), squares.view_mut()), &total.ready)?;
            let rows = Rows::new(rows.x, rows.x.without_columns(), Some(squares.view()));
            return self.coordinates.add_products(queue, total, rows, Summation::Wide).map(|()| total.ready.clone());
        }
        let (mut multipliers, found) = self.scores.multipliers(queue, rows, &total.ready)?;
        let (mut whitened, mut done) = self.coordinates.whiten(queue, rows, &found)?;
        if let Route::Discounted { twice, rounding } = self.route {
            let (lengths, measured) = Coordinates::lengths(queue, &whitened, &done)?;
            let (mut fault, information) =
                (Scalar::new(queue, u32::MAX)?, self.scores.information(queue, rows, &measured)?);
            let (weights, measured) = match &information {
                Some((all, found)) => (all.view().block(.., all.ncols() - 1..)?, found.clone()),
                None => (rows.weights_or_none()?, measured),
            };
            done = Program::<W, T>::new(queue, &[])?
                .discount_leverage(!twice, W::from_f64(rounding), &weights, &lengths, &mut multipliers, &mut fault)
                .run_items(queue, rows.len(), &[&measured])?;
            let row = fault.get(queue, &[&done])?;
            if row != u32::MAX {
                return Err(queue.site().invalid(format!(
                    "row {}, counted from 0, has a leverage of 1, so HC2 and HC3 would divide 0 by 0; use HC1, or drop the \
                     row and any feature that only it has",
                    first_row + row as usize
                )));
            }
        }
        done = multiply_cols(queue, multipliers.view().col(0)?, &mut whitened, &[&done])?;
        total.ready = syrk(queue, Uplo::Lower, W::ONE, &whitened, W::ONE, &mut total.sums, &[&done])?;
        Ok(total.ready.clone())
    }

    fn merge(queue: &Queue, sum: Total<W>, other: &Total<W>) -> Result<Total<W>> {
        sum.plus(queue, other)
    }
}

impl<T: Real, W: Real, S: Scores<T, W>> Portable for Unclustered<S, T, W> {
    type Parcel = (S::Parcel, <Coordinates<W> as Portable>::Parcel, Route);

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        Ok((self.scores.pack(queue)?, self.coordinates.pack(queue)?, self.route))
    }

    fn unpack(queue: &Queue, (scores, coordinates, route): Self::Parcel) -> Result<Self> {
        let (scores, coordinates) = (S::unpack(queue, scores)?, Coordinates::unpack(queue, coordinates)?);
        Ok(Self { scores, coordinates, route, data: PhantomData })
    }
}

/// Its sums are those of cl_kernels/models/inference/scores.cl. With two columns of clusters, they are for each pair.
pub(super) struct Clustered<S, T, W>(pub S, pub PhantomData<(T, W)>);

impl<T: Real, W: Real, S: Scores<T, W>> Clustered<S, T, W> {
    /// Each row is contiguous.
    fn sum(&self, queue: &Queue, rows: Rows<'_, T>, ready: &Event) -> Result<ClusterSums<W>> {
        let (program, table, width) = (Program::<W, T>::new(queue, &[])?, self.0.table(), rows.x.ncols() + 2);
        let is_held = !queue.capabilities().is_serial() && (LEAST_FUSED_COLUMNS..=TEAM_COLUMNS).contains(&width);
        let keys: Vec<_> = rows.clusters.into_iter().flatten().collect();
        ClusterSums::new(queue, &keys, width, ready, |sorted, sums| {
            let (keys, order) = (sorted.keys(), &sorted.order());
            if let Some((target, line)) = self.0.line().filter(|_| is_held) {
                let batch = Rows { y: rows.y.block(.., target..=target)?, ..rows }.for_kernel()?;
                return walk(queue, keys, sums, &sorted.ready, |segments, run| {
                    run(program.sum_residual_scores(segments, order, batch, &table, line))
                });
            }
            let ((multipliers, found), batch) = (self.0.multipliers(queue, rows, &sorted.ready)?, rows.for_kernel()?);
            walk(queue, keys, sums, &found, |segments, run| {
                run(program.sum_scores(segments, order, batch, &table, &multipliers))
            })
        })
    }
}

impl<T: Real, W: Real, S: Scores<T, W>> Task<T> for Clustered<S, T, W> {
    const NAME: &'static str = S::NAMES[1];
    type Sum = Pile<W>;

    fn most_rows(&self, _: &Queue) -> usize {
        MOST_ROWS
    }

    fn add(
        &self,
        queue: &Queue,
        pile: &mut Option<Pile<W>>,
        _: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let (features, mut done) = (rows.x.ncols(), ready.clone());
        let is_scattered = features > 1 && rows.x.layout.col_stride != 1;
        let most = if is_scattered { rows_in_hand(queue, features * size_of::<T>()) } else { MOST_ROWS };
        for part in rows.parts(most) {
            let (_, rows) = part?;
            let mut by_rows = Matrix::workspace(queue, features, if is_scattered { rows.len() } else { 0 }, &[&done])?;
            if is_scattered {
                done = copy(queue, rows.x.t(), &mut by_rows, &[&done])?;
            }
            let sums = self.sum(queue, if is_scattered { Rows { x: by_rows.t(), ..rows } } else { rows }, &done)?;
            done = sums.ready.clone();
            *pile = Some(Pile::add(queue, pile.take(), sums)?);
        }
        Ok(done)
    }

    fn merge(queue: &Queue, pile: Pile<W>, other: &Pile<W>) -> Result<Pile<W>> {
        Pile::add(queue, Some(pile), other.merged(queue)?)
    }
}

impl<T: Real, W: Real, S: Scores<T, W>> Portable for Clustered<S, T, W> {
    type Parcel = S::Parcel;

    fn pack(&self, queue: &Queue) -> Result<S::Parcel> {
        self.0.pack(queue)
    }

    fn unpack(queue: &Queue, scores: S::Parcel) -> Result<Self> {
        Ok(Self(S::unpack(queue, scores)?, PhantomData))
    }
}
