//! Least squares with clusters or absorbed effects, its intervals and tests, and grouped fits.

use std::ptr;

use clflow::ndarray::ArrayView2;
use clflow::{Interval, Real, WaldTest, ops};

use crate::cl_event;
use crate::handle::{Handle, with_handle};
use crate::matrix::{Buffers, Matrix};
use crate::pointers::{answer, given, hand_over, list, offer};
use crate::regression::{LinearModel, options};
use crate::rows::{Rows, optional};
use crate::status::{Result, Status, unknown};

/// Figures of rows. For each row, each target's prediction, with any absorbed effects. NaN for a level that has none.
pub const CLFLOW_ROW_PREDICTIONS: u32 = 1;
/// For each row and target, the two ends of an interval for the mean.
pub const CLFLOW_ROW_CONFIDENCE_INTERVALS: u32 = 2;
/// The same, for a new value of the row's weight.
pub const CLFLOW_ROW_PREDICTION_INTERVALS: u32 = 3;
/// For each row. This and the next two are of rows that were fitted, with their targets and weights.
pub const CLFLOW_ROW_LEVERAGE: u32 = 4;
/// For each row and target, the residual over its standard deviation as the other rows give it.
pub const CLFLOW_ROW_STUDENTISED_RESIDUALS: u32 = 5;
/// For each row and target.
pub const CLFLOW_ROW_COOKS_DISTANCE: u32 = 6;

/// As `clflow_linear_fit` with no penalty, for rows that may have clusters or factors to absorb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_linear_fit_rows(
    handle: *mut Handle,
    rows: *const Rows,
    flags: u32,
    model: *mut *mut LinearModel,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    // SAFETY: the pointer is null or valid.
    unsafe { offer(model, ptr::null_mut()) };
    rows_call!(handle, (wait_count, waits, event), rows, |call, batch, T| {
        let fit = || LinearModel::new(&options(flags, &[])?.fit_batch(call.queue, batch)?);
        // SAFETY: the pointer is null or valid.
        unsafe { hand_over("the model's place", model, fit) }.map(|()| None)
    })
}

/// Waits for one of the figures of `rows`, and copies it to the host as `clflow_linear_get` does. Only intervals use
/// the `level`, such as 0.95.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_linear_apply(
    handle: *mut Handle,
    model: *const LinearModel,
    rows: *const Rows,
    figure: u32,
    level: f64,
    capacity: usize,
    values: *mut f64,
    count: *mut usize,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    rows_call!(handle, (wait_count, waits, event), rows, |call, batch, T| {
        // SAFETY: the pointer is null or valid.
        let (model, queue) = (unsafe { given("model", model) }?.wide.cast::<T>()?, call.queue);
        let all: Vec<f64> = match figure {
            CLFLOW_ROW_PREDICTIONS => model.predict_batch(queue, batch)?.into_iter().map(T::into_f64).collect(),
            CLFLOW_ROW_CONFIDENCE_INTERVALS => {
                model.predict_interval(queue, batch, Interval::Confidence, level)?.into_iter().collect()
            }
            CLFLOW_ROW_PREDICTION_INTERVALS => {
                model.predict_interval(queue, batch, Interval::Prediction, level)?.into_iter().collect()
            }
            CLFLOW_ROW_LEVERAGE => model.influence(queue, batch)?.leverage().to_vec(),
            CLFLOW_ROW_STUDENTISED_RESIDUALS => {
                model.influence(queue, batch)?.studentised_residuals().iter().copied().collect()
            }
            CLFLOW_ROW_COOKS_DISTANCE => model.influence(queue, batch)?.cooks_distance().iter().copied().collect(),
            _ => return Err(unknown("figure", figure)),
        };
        // SAFETY: the pointers are null or valid.
        unsafe { answer(&all, capacity, values, count) }.map(|()| None)
    })
}

/// Answers with the F and the p-value of each of the `tests` of restrictions of that `shape`. The pointers must be null
/// or valid.
pub unsafe fn answer_tests<I: IntoIterator<Item = WaldTest>>(
    (shape, restrictions, sides): ((usize, usize), *const f64, *const f64),
    (capacity, values, count): (usize, *mut f64, *mut usize),
    tests: impl FnOnce(ArrayView2<'_, f64>, &[f64]) -> clflow::Result<I>,
) -> Result<()> {
    let size = shape.0.checked_mul(shape.1).filter(|&size| size < 1 << 32);
    let size = size.ok_or_else(|| Status::Shape.because(format!("{} restrictions are too many", shape.0)))?;
    // SAFETY: the pointers are null or valid.
    unsafe {
        let rows = ArrayView2::from_shape(shape, list("restrictions", restrictions, size)?).expect("that is its size");
        let tests = tests(rows, list("sides", sides, shape.0)?)?;
        let all: Vec<_> = tests.into_iter().flat_map(|test| [test.f_statistic(), test.p_value()]).collect();
        answer(&all, capacity, values, count)
    }
}

/// Tests that each of the `restrictions` on the host gives its element of `sides`. One has a weight for the intercept
/// and then for each coefficient, and the next follows it. The answer is each target's F and p-value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_linear_wald_test(
    handle: *mut Handle,
    model: *const LinearModel,
    restriction_count: usize,
    restrictions: *const f64,
    sides: *const f64,
    capacity: usize,
    values: *mut f64,
    count: *mut usize,
) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe {
        with_handle(handle, |resources| {
            let model = &given("model", model)?.wide;
            let asked = ((restriction_count, model.coefficients().nrows() + 1), restrictions, sides);
            answer_tests(asked, (capacity, values, count), |rows, sides| model.wald_test(&resources.queue, rows, sides))
        })
    }
}

/// Fits each group of the rows separately, and waits. `groups` has a CLFLOW_U32 code for each row, and the outputs have
/// a row for each code up to the largest. `terms` gets the intercept and then the coefficients, `std_errors` theirs,
/// and the vector `ranks` the rank, or -1 for a group with no fit. The last two may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_linear_fit_groups(
    handle: *mut Handle,
    rows: *const Rows,
    groups: *const Matrix,
    flags: u32,
    terms: *const Matrix,
    std_errors: *const Matrix,
    ranks: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    rows_call!(handle, (wait_count, waits, event), rows, |call, batch, T| {
        let (queue, context) = (call.queue, call.queue.context());
        // SAFETY: the pointers are null or valid.
        let (groups, terms, errors, ranks) = unsafe {
            let (groups, terms) = (
                Buffers::<u32>::new(context).take("groups", groups)?,
                Buffers::<T>::new(context).take("terms", terms)?,
            );
            (groups, terms, optional::<T>(&call, "std_errors", std_errors)?, optional::<i32>(&call, "ranks", ranks)?)
        };
        let fits = options(flags, &[])?.fit_groups_by(queue, batch, groups.vector()?)?;
        let figures = [(fits.intercepts(), fits.coefficients()), (fits.intercept_std_errors(), fits.std_errors())];
        let mut done = call.ready.clone();
        for (mut out, (intercepts, slopes)) in [terms].into_iter().chain(errors).zip(figures) {
            let (first, rest) = out.matrix_mut()?.split_at_col(1)?;
            done = ops::copy(queue, slopes, rest, &[&ops::copy(queue, intercepts, first, &[&done])?])?;
        }
        if let Some(mut ranks) = ranks {
            done = ops::copy(queue, fits.ranks(), ranks.vector_mut()?, &[&done])?;
        }
        Ok(Some(done))
    })
}
