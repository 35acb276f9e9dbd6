//! Shows uploads overlapping compute, and two independent chains overlapping each other, by the device's own clock.
//!
//! Nothing here asks for overlap: work that shares no dependency goes to separate lanes. Given a folder, it also writes
//! the two timelines there, for <https://ui.perfetto.dev>.

use std::error::Error;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use clflow::ndarray::Array2;
use clflow::{Context, Event, Gate, Matrix, Queue, Result, Scalar, Span, Trace, Uplo, blas, lapack};

/// Sums XᵀX over batches from the host. Each upload runs while the batch before it is multiplied.
fn upload_and_multiply(queue: &Queue) -> Result<Trace> {
    let features = 16 * queue.context().device().compute_units().clamp(8, 128);
    let batch = Array2::from_shape_fn((8192, features), |(i, j)| ((i + j) % 3) as f32);
    let mut gram = Matrix::zeros(queue, features, features)?;
    queue.take_trace()?;
    let mut summed = Event::default();
    for _ in 0..8 {
        let x = Matrix::from_ndarray(queue, &batch)?;
        summed = blas::gemm(queue, 1.0, x.t(), &x, 1.0, &mut gram, &[&summed])?;
    }
    let trace = queue.take_trace()?;
    assert_eq!(gram.get(queue, (0, 0), &[&summed])?, 8.0 * batch.column(0).dot(&batch.column(0)));
    Ok(trace)
}

/// Factors two matrices. Each is a chain of kernels too small to fill a GPU.
fn factor_two(queue: &Queue) -> Result<Trace> {
    let n = 1024;
    let problem = || Ok((Matrix::<f32>::identity(queue, n)?, Scalar::new(queue, 0)?));
    let mut problems = [problem()?, problem()?];
    queue.take_trace()?;
    // The gate keeps the first chain from ending before the second has been enqueued.
    let gate = Gate::new(queue.context())?;
    for (a, info) in &mut problems {
        lapack::potrf(queue, Uplo::Lower, a, info, &[gate.event()])?;
    }
    gate.open();
    let trace = queue.take_trace()?;
    problems.iter().try_for_each(|(_, info)| lapack::check(queue, info, &[]))?;
    Ok(trace)
}

/// The sum of the commands' times, and how much of that ran beside an earlier command.
fn busy_and_shared(trace: &Trace) -> (Duration, Duration) {
    let mut spans: Vec<&Span> = trace.spans().iter().collect();
    spans.sort_by_key(|span| span.time.start);
    let [mut busy, mut shared, mut latest] = [Duration::ZERO; 3];
    for Span { time, .. } in spans {
        busy += time.end - time.start;
        shared += latest.min(time.end).saturating_sub(time.start);
        latest = latest.max(time.end);
    }
    (busy, shared)
}

fn main() -> Result<(), Box<dyn Error>> {
    let queue = Queue::builder(&Context::new()?).trace(true).build();
    println!("On {}:", queue.context().device().name());
    for (name, work) in [("uploads", upload_and_multiply as fn(&Queue) -> Result<Trace>), ("chains", factor_two)] {
        // The first run builds the kernels.
        work(&queue)?;
        let trace = work(&queue)?;
        let (busy, shared) = busy_and_shared(&trace);
        println!("{name}: {} commands took {busy:.2?} in all, of which {shared:.2?} overlapped", trace.spans().len());
        if let Some(folder) = std::env::args_os().nth(1) {
            trace.write_perfetto(File::create(Path::new(&folder).join(name).with_extension("json"))?)?;
        }
    }
    Ok(())
}
