//! What the device can do at most, and what clflow makes of that.

use std::any::type_name;

use ndarray::Order;

use super::Speed;
use crate::LinearRegression;
use crate::array::{Matrix, Real, Scalar, Vector};
use crate::blas::{self, seconds_per_call};
use crate::error::Result;
use crate::kernels::peak::Program;
use crate::kernels::shared::PEAK_CHAINS;
use crate::ops::{self, Reduction};
use crate::random::{self, Generator};
use crate::runtime::{Event, Queue};

/// Beyond any cache.
const MOST_BYTES: usize = 512 << 20;
const FEATURES: usize = 16;
/// How long a product should take at the peak, and a measurement of that at least.
const PRODUCT_SECONDS: f64 = 0.02;

pub(super) fn measure<T: Real>(queue: &Queue, go_on: impl Fn() -> Result<()>) -> Result<Vec<Speed>> {
    let speed = |name: String, unit, achieved: f64, peak: f64| {
        let (precision, share) = (type_name::<T>(), achieved / peak);
        go_on().map(|()| Speed { name, precision, unit, achieved: achieved / 1e9, peak: peak / 1e9, share })
    };
    let device = queue.profile();
    let bytes = 1 << MOST_BYTES.min(device.max_allocation_bytes).min((device.memory_bytes / 8) as usize).ilog2();
    let mut data = Vector::<T>::zeros(queue, bytes / size_of::<T>())?;
    data.fill(queue, T::ONE, &[])?;
    let (read, summed) = (timed(|ready| read_all(queue, &data, ready))?, time_sum(queue, &data)?);
    // The sum is tuned for some processors, and then shows the memory to be faster than plain reading does.
    let bandwidth = bytes as f64 / read.min(summed);
    let sum = speed("sum".into(), "GB/s", bytes as f64 / summed, bandwidth)?;
    let fit = speed(format!("fit, {FEATURES} features"), "GB/s", bytes as f64 / time_fit(queue, data)?, bandwidth)?;
    let flops = peak_flops::<T>(queue)?;
    let n = ((flops * PRODUCT_SECONDS / 2.0).cbrt() as usize).next_multiple_of(256).clamp(256, 4096);
    Ok(vec![
        sum,
        fit,
        speed(format!("gemm of {n}"), "GFLOP/s", 2.0 * n.pow(3) as f64 / time_product::<T>(queue, n)?, flops)?,
    ])
}

/// The time of a call, once its kernels are built.
fn timed(mut call: impl FnMut(&Event) -> Result<Event>) -> Result<f64> {
    call(&Event::default())?.wait()?;
    seconds_per_call(call)
}

/// `data` has a power of two of elements.
pub(crate) fn read_all<T: Real>(queue: &Queue, data: &Vector<T>, ready: &Event) -> Result<Event> {
    let each = if queue.group_size() == 1 { 1 << 20 } else { 2 * 4 * PEAK_CHAINS * queue.group_size() };
    let mut never = Scalar::workspace(queue, &[ready])?;
    Program::new(queue, &[])?.read_all(data, &mut never).run(queue, data.len().div_ceil(each), &[ready])
}

/// The work, and how many operations it makes.
pub(crate) fn multiply_add<T: Real>(queue: &Queue, turns: i32, groups: usize, ready: &Event) -> Result<(Event, f64)> {
    let (lanes, mut never) =
        (if queue.group_size() == 1 { queue.vector_width::<T>() } else { 4 }, Scalar::<T>::workspace(queue, &[ready])?);
    let done = Program::new(queue, &[])?.multiply_add(turns, &mut never).run(queue, groups, &[ready])?;
    Ok((done, f64::from(turns) * (2 * PEAK_CHAINS * lanes * queue.group_size() * groups) as f64))
}

fn peak_flops<T: Real>(queue: &Queue) -> Result<f64> {
    let (mut turns, mut operations, groups) = (256, 0.0, 8 * queue.capabilities().cores);
    loop {
        let seconds = timed(|ready| {
            let done;
            (done, operations) = multiply_add::<T>(queue, turns, groups, ready)?;
            Ok(done)
        })?;
        if seconds > PRODUCT_SECONDS || turns >= 1 << 24 {
            return Ok(operations / seconds);
        }
        turns *= 4;
    }
}

fn require(queue: &Queue, is_right: bool, what: &str) -> Result<()> {
    if is_right { Ok(()) } else { Err(queue.call("check").site().unsupported(format!("{what} is wrong"))) }
}

/// `ones` has a power of two of elements.
fn time_sum<T: Real>(queue: &Queue, ones: &Vector<T>) -> Result<f64> {
    let mut total = Scalar::new(queue, T::ZERO)?;
    let seconds = timed(|ready| ops::reduce(queue, Reduction::Sum, ones, &mut total, &[ready]))?;
    require(queue, total.get(queue, &[])?.into_f64() == ones.len() as f64, "a long sum").map(|()| seconds)
}

fn time_fit<T: Real>(queue: &Queue, data: Vector<T>) -> Result<f64> {
    let (rows, generator) = (data.len() / (FEATURES + 1), &mut Generator::new(1));
    let mut table = Matrix::from_buffer(data, rows, FEATURES + 1, Order::ColumnMajor)?;
    random::uniform(queue, generator, -T::ONE, T::ONE, &mut table, &[])?;
    let (x, mut y) = table.view_mut().split_at_col(FEATURES)?;
    blas::axpy(queue, T::ONE, x.view().col(0)?, &mut y, &[])?;
    timed(|ready| {
        let slope = LinearRegression::new().fit(queue, x.view(), y.view())?.coefficients()[(0, 0)].into_f64();
        require(queue, (slope - 1.0).abs() < 6.0 / (rows as f64).sqrt(), "a long fit").map(|()| ready.clone())
    })
}

fn time_product<T: Real>(queue: &Queue, n: usize) -> Result<f64> {
    let (mut ones, mut c) = (Matrix::zeros(queue, n, n)?, Matrix::zeros(queue, n, n)?);
    ones.fill(queue, T::ONE, &[])?;
    let seconds = timed(|ready| blas::gemm(queue, T::ONE, &ones, &ones, T::ZERO, &mut c, &[ready]))?;
    require(queue, c.to_ndarray(queue, &[])?.iter().all(|c| c.into_f64() == n as f64), "a large product")
        .map(|()| seconds)
}
