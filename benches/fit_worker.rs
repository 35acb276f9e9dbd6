//! clflow's side of `benches/compare_fit.py`, which starts it.
//!
//! Its arguments are the precision, `host`, `device` or `groups`, and the numbers of rows, features and base rows. Standard input
//! carries the base rows of `[X | y]` as little-endian f64, which repeat to make the data, and then a line for each fit to
//! time. Each is answered with a line of JSON.

use std::error::Error;
use std::io::{self, BufRead, Read};
use std::time::Instant;

use clflow::ndarray::{Array2, ArrayView2, Axis, s};
use clflow::{LinearRegression, Matrix, Queue, Real, Vector};

/// As in compare_fit.py.
const GROUP_ROWS: usize = 100;
const CHECKED_GROUPS: usize = 500;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [precision, place, rows, features, base_rows] = &arguments[..] else {
        eprintln!("fit_worker is started by benches/compare_fit.py");
        return Ok(());
    };
    let (rows, shape) = (rows.parse()?, (base_rows.parse()?, features.parse::<usize>()? + 1));
    let mut bytes = vec![0; shape.0 * shape.1 * size_of::<f64>()];
    io::stdin().read_exact(&mut bytes)?;
    let base =
        Array2::from_shape_vec(shape, bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect())?;
    if precision == "f32" { serve::<f32>(&base, rows, place) } else { serve::<f64>(&base, rows, place) }
}

fn serve<T: Real>(base: &Array2<f64>, rows: usize, place: &str) -> Result<(), Box<dyn Error>> {
    let (queue, base) = (Queue::new()?, base.mapv(T::from_f64));
    let (x, y) = (repeat(base.slice(s![.., ..-1]), rows), repeat(base.slice(s![.., -1..]), rows));
    let uploaded = if place != "host" {
        Some((Matrix::from_ndarray(&queue, &x)?, Matrix::from_ndarray(&queue, &y)?))
    } else {
        None
    };
    let offsets: Vec<i64> = (0..=rows as i64).step_by(GROUP_ROWS).collect();
    let offsets = Vector::from_ndarray(&queue, &offsets)?;
    queue.finish()?;
    let context = queue.context();
    let data_bytes = context.memory_usage().live_bytes;
    for request in io::stdin().lock().lines() {
        request?;
        let start = Instant::now();
        let (seconds, coefficients) = match &uploaded {
            Some((x, y)) if place == "groups" => {
                let (fits, fitted) = LinearRegression::new().fit_groups(&queue, x, y.view().col(0)?, &offsets, &[])?;
                fitted.wait()?;
                (start.elapsed(), fits.coefficients().block(..CHECKED_GROUPS, ..)?.to_ndarray(&queue, &[])?)
            }
            on_device => {
                let model = match on_device {
                    Some((x, y)) => LinearRegression::new().fit(&queue, x, y)?,
                    None => LinearRegression::new().fit(&queue, &x, &y)?,
                };
                (start.elapsed(), model.coefficients().to_owned())
            }
        };
        let usage = context.memory_usage();
        let answer = serde_json::json!({
            "seconds": seconds.as_secs_f64(),
            "coefficients": coefficients.iter().map(|w| w.into_f64()).collect::<Vec<_>>(),
            // Nothing has been released, so this is no less than the peak.
            "workspace_bytes": usage.live_bytes + usage.cached_bytes - data_bytes,
            "device": context.device().name(),
        });
        println!("{answer}");
    }
    Ok(())
}

fn repeat<T: Real>(base: ArrayView2<'_, T>, rows: usize) -> Array2<T> {
    let mut whole = Array2::zeros((rows, base.ncols()));
    for mut part in whole.axis_chunks_iter_mut(Axis(0), base.nrows()) {
        let from = base.slice(s![..part.nrows(), ..]);
        part.assign(&from);
    }
    whole
}
