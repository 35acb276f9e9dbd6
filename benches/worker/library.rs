//! clflow's side of each comparison.

use std::collections::hash_map::{Entry, HashMap};

use clflow::binning::{BinnedMatrix, Binning};
use clflow::map::Map;
use clflow::ndarray::{Array2, Axis, concatenate};
use clflow::ops::{self, Reduction};
use clflow::{Batch, Event, Graph, LinearRegression, Matrix, Pca, Queue, Scalar, Uplo, Vector, blas, lapack};

use crate::job::{Job, Number, Operand, Result, job};

/// As in benches/compare.
const GROUP_ROWS: usize = 100;
const CHECKED_GROUPS: usize = 500;
const CHECKED_ROWS: usize = 100;

pub fn prepare<T: Number>(queue: &Queue, work: &str, operands: &[Operand]) -> Result<Box<dyn Job>> {
    if work == "fit from host" {
        return fit(queue, operands[0].on_host::<T>()?, operands[1].on_host()?);
    }
    let mut inputs = operands.iter().map(|operand| operand.on_device::<T>(queue));
    let mut next = || inputs.next().ok_or("an operand is missing")?;
    let a = next()?;
    let ((rows, cols), zeros) = (a.shape(), |rows, cols| Matrix::<T>::zeros(queue, rows, cols));
    let (mut info, mut total) = (Scalar::new(queue, 0)?, Scalar::new(queue, T::ZERO)?);
    match work {
        "gemm" => {
            let b = next()?;
            chain(queue, [zeros(rows, b.ncols())?], move |q, [c], deps| blas::gemm(q, T::ONE, &a, &b, T::ZERO, c, deps))
        }
        "gemv" => {
            let x = next()?;
            chain(queue, [zeros(rows, 1)?], move |q, [y], deps| {
                blas::gemv(q, T::ONE, &a, x.view().col(0)?, T::ZERO, y.view_mut().col(0)?, deps)
            })
        }
        "axpy" => chain(queue, [zeros(rows, cols)?], move |q, [y], deps| blas::axpy(q, T::ONE, &a, y, deps)),
        "axpy replayed" => replay(queue, a.shape(), move |q, y| blas::axpy(q, T::ONE, &a, y, &[])),
        "map replayed" => replay(queue, a.shape(), move |q, y| {
            let map = Map::new();
            let y = map.write(y);
            y.set(y.get() + map.read(&a));
            map.run(q, &[])
        }),
        "sum" => {
            let read = (queue.clone(), total.share());
            let results = move |_: &_| Ok(vec![Array2::from_elem((1, 1), read.1.get(&read.0, &[])?)]);
            job((), repeat(queue, move |q, (), deps| ops::reduce(q, Reduction::Sum, &a, &mut total, deps)), results)
        }
        "sum rows" => chain(queue, [zeros(rows, 1)?], move |q, [out], deps| {
            ops::reduce_rows(q, Reduction::Sum, &a, out.view_mut().col(0)?, deps)
        }),
        "sum columns" => chain(queue, [zeros(cols, 1)?], move |q, [out], deps| {
            ops::reduce_cols(q, Reduction::Sum, &a, out.view_mut().col(0)?, deps)
        }),
        "subtract rows" | "subtract columns" => broadcast(queue, a, next()?, work == "subtract rows"),
        "predict" => predict(queue, a, next()?),
        // The peers work on a copy too.
        "potrf" => chain(queue, [zeros(rows, cols)?], move |q, [factor], deps| {
            let copied = ops::copy(q, &a, &mut *factor, deps)?;
            lapack::potrf(q, Uplo::Lower, factor, &mut info, &[&copied])
        }),
        "syevd" => chain(queue, [zeros(rows, 1)?, zeros(rows, cols)?], move |q, [values, vectors], deps| {
            let copied = ops::copy(q, &a, &mut *vectors, deps)?;
            lapack::syevd(q, Uplo::Lower, vectors, values.view_mut().col(0)?, &mut info, &[&copied])
        }),
        "fit" => fit(queue, a, next()?),
        "bin" => bin(queue, a),
        "pca" => pca(queue, a),
        "fit groups" => fit_groups(queue, a, next()?),
        _ => Err(format!("clflow has no work called {work:?}").into()),
    }
}

/// A way to run `call` in a chain, each after the last.
fn repeat<S>(
    queue: &Queue,
    mut call: impl FnMut(&Queue, &mut S, &[&Event]) -> clflow::Result<Event> + 'static,
) -> impl FnMut(&mut S, usize) -> Result<()> + 'static {
    let queue = queue.clone();
    move |state, calls| Ok((0..calls).try_fold(Event::default(), |done, _| call(&queue, state, &[&done]))?.wait()?)
}

/// A job whose results are the `outputs` that it writes.
fn chain<T: Number, const N: usize>(
    queue: &Queue,
    outputs: [Matrix<T>; N],
    call: impl FnMut(&Queue, &mut [Matrix<T>; N], &[&Event]) -> clflow::Result<Event> + 'static,
) -> Result<Box<dyn Job>> {
    let reader = queue.clone();
    job(outputs, repeat(queue, call), move |outputs| {
        outputs.iter().map(|output| Ok(output.to_ndarray(&reader, &[])?)).collect()
    })
}

/// Each length of chain is recorded, and checked against the direct calls, when it is first run.
fn replay<T: Number>(
    queue: &Queue,
    (rows, cols): (usize, usize),
    call: impl Fn(&Queue, &mut Matrix<T>) -> clflow::Result<Event> + 'static,
) -> Result<Box<dyn Job>> {
    let (y, reader, queue) = (Matrix::zeros(queue, rows, cols)?, queue.clone(), queue.clone());
    let mut graphs = HashMap::new();
    let run = move |y: &mut Matrix<T>, calls| {
        let chain = |q: &Queue, y: &mut Matrix<T>| (0..calls).try_for_each(|_| call(q, y).map(drop));
        let place = match graphs.entry(calls) {
            Entry::Occupied(known) => return Ok(Graph::replay(known.get(), &queue, &[])?.wait()?),
            Entry::Vacant(place) => place,
        };
        let (mut direct, _) = y.copy(&queue, &[])?;
        chain(&queue, &mut direct)?;
        place.insert(Graph::record(&queue, |q| chain(q, y))?).replay(&queue, &[])?;
        let is_same = y.to_ndarray(&queue, &[])? == direct.to_ndarray(&queue, &[])?;
        if is_same { Ok(()) } else { Err("the replay differs from the direct calls".into()) }
    };
    job(y, run, move |y| Ok(vec![y.to_ndarray(&reader, &[])?]))
}

fn broadcast<T: Number>(queue: &Queue, a: Matrix<T>, x: Matrix<T>, by_row: bool) -> Result<Box<dyn Job>> {
    let run = repeat(queue, move |q, a: &mut Matrix<T>, deps| match by_row {
        true => ops::subtract_rows(q, x.view().col(0)?, a, deps),
        false => ops::subtract_cols(q, x.view().col(0)?, a, deps),
    });
    let queue = queue.clone();
    job(a, run, move |a| {
        let ends = [0, a.nrows() - CHECKED_ROWS].map(|first| a.view().block(first..first + CHECKED_ROWS, ..));
        ends.into_iter().map(|end| Ok(end?.to_ndarray(&queue, &[])?)).collect()
    })
}

/// The model is a fit of the column `y` on as many rows of `x`. It follows the predictions among the results.
fn predict<T: Number>(queue: &Queue, x: Matrix<T>, y: Matrix<T>) -> Result<Box<dyn Job>> {
    let model = LinearRegression::new().fit(queue, x.view().block(..y.nrows(), ..)?, &y)?;
    let weights = concatenate![Axis(0), model.coefficients(), model.intercepts().insert_axis(Axis(0))];
    let (out, reader) = (Matrix::zeros(queue, x.nrows(), 1)?, queue.clone());
    let run = repeat(queue, move |q, out: &mut Matrix<T>, deps| model.predict_into(q, &x, out, deps));
    job(out, run, move |out| Ok(vec![out.to_ndarray(&reader, &[])?, weights.clone()]))
}

fn fit<T: Number, D: 'static>(queue: &Queue, x: D, y: D) -> Result<Box<dyn Job>>
where
    for<'a> &'a D: clflow::Data<T>,
{
    let queue = queue.clone();
    let run = move |coefficients: &mut Array2<T>, calls| {
        for _ in 0..calls {
            *coefficients = LinearRegression::new().fit(&queue, &x, &y)?.coefficients().to_owned();
        }
        Ok(())
    };
    job(Array2::zeros((0, 0)), run, |coefficients| Ok(vec![coefficients.clone()]))
}

fn pca<T: Number>(queue: &Queue, x: Matrix<T>) -> Result<Box<dyn Job>> {
    let run = repeat(queue, move |q, last, _| {
        *last = Some(Pca::new().fit(q, &x)?);
        Ok(Event::default())
    });
    job(None::<clflow::PcaModel<T>>, run, |last| {
        let model = last.as_ref().ok_or("nothing has been fitted")?;
        Ok(vec![model.explained_variance().mapv(T::from_f64).insert_axis(Axis(1)), model.components().to_owned()])
    })
}

fn bin<T: Number>(queue: &Queue, x: Matrix<T>) -> Result<Box<dyn Job>> {
    let run = repeat(queue, move |q, last, _| {
        *last = None;
        *last = Some(Binning::new().bin(q, Batch::unlabelled(&x))?);
        Ok(Event::default())
    });
    job(None::<BinnedMatrix<T>>, run, |last| {
        let cuts = last.as_ref().ok_or("nothing has been binned")?.cuts();
        Ok(vec![Array2::from_shape_vec((cuts.features(), cuts.offsets()[1]), cuts.values().to_vec())?])
    })
}

fn fit_groups<T: Number>(queue: &Queue, x: Matrix<T>, y: Matrix<T>) -> Result<Box<dyn Job>> {
    let offsets: Vec<i64> = (0..=x.nrows() as i64).step_by(GROUP_ROWS).collect();
    let (offsets, reader) = (Vector::from_ndarray(queue, &offsets)?, queue.clone());
    let run = repeat(queue, move |q, last, deps| {
        let (fits, fitted) = LinearRegression::new().fit_groups(q, &x, y.view().col(0)?, &offsets, deps)?;
        *last = Some(fits);
        Ok(fitted)
    });
    job(None::<clflow::GroupFits<T>>, run, move |last| {
        let fits = last.as_ref().ok_or("nothing has been fitted")?;
        Ok(vec![fits.coefficients().block(..CHECKED_GROUPS, ..)?.to_ndarray(&reader, &[])?])
    })
}
