//! Reads a file, uploads it, computes and writes the results, a block at a time, with all four stages overlapping.
//!
//! With a path as its argument, it saves a timeline there for <https://ui.perfetto.dev>.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::sync::{Arc, mpsc};

use clflow::ndarray::{Array2, ArrayView2};
use clflow::{Context, Event, Matrix, Pending, Queue, Trace, blas, host, map};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const BLOCKS: usize = 12;
const ROWS: usize = 4096;
const COLS: usize = 256;
/// Blocks in flight: one for each stage.
const DEPTH: usize = 4;

fn main() -> Result<()> {
    let (mut input, output) = (tempfile::tempfile()?, tempfile::NamedTempFile::new()?);
    let values: Vec<f32> = (0..BLOCKS * ROWS * COLS).map(|i| (i % 1009) as f32 / 504.0 - 1.0).collect();
    input.write_all(bytemuck::cast_slice(&values))?;
    input.rewind()?;
    let weights = Array2::from_shape_fn((COLS, COLS), |(i, j)| ((i * j) as f32).cos() / 16.0);

    let queue = Queue::builder(&Context::new()?).trace(true).build();
    let on_device = Matrix::from_ndarray(&queue, &weights)?;
    // The first run builds the kernels.
    run(&queue, input.try_clone()?, &on_device, tempfile::tempfile()?)?;
    queue.take_trace()?;
    input.rewind()?;
    run(&queue, input, &on_device, output.reopen()?)?;
    let trace = queue.take_trace()?;
    report(&trace);
    if let Some(path) = std::env::args().nth(1) {
        trace.write_perfetto(File::create(path)?)?;
    }

    let written: Vec<f32> = bytemuck::pod_collect_to_vec(&fs::read(output.path())?);
    let [x, y] = [&values, &written].map(|all| ArrayView2::from_shape((BLOCKS * ROWS, COLS), all));
    for (x, y) in x?.rows().into_iter().zip(y?.rows()).step_by(509) {
        assert!(x.dot(&weights).iter().zip(y).all(|(z, y)| (z.tanh() - y).abs() < 1e-4));
    }
    Ok(())
}

/// Writes tanh(X·W) for the rows X of `input`.
fn run(queue: &Queue, input: File, weights: &Matrix<f32>, output: File) -> Result<()> {
    let (input, output) = (Arc::new(input), Arc::new(output));
    let (mut read, mut written) = (Event::default(), Event::default());
    // A buffer goes to a task to be filled, then to an upload, and then round again.
    let mut start_reading = |mut buffer: Array2<f32>| {
        let (input, (send, receive)) = (Arc::clone(&input), mpsc::channel());
        read = host::task(queue, (), &[&read], move |()| {
            let bytes = bytemuck::cast_slice_mut(buffer.as_slice_mut().ok_or("the buffer has gaps")?);
            (&*input).read_exact(bytes)?;
            Ok(send.send(buffer)?)
        })?;
        clflow::Result::Ok((read.clone(), receive))
    };
    let first_reads = (0..DEPTH.min(BLOCKS)).map(|_| start_reading(Array2::zeros((ROWS, COLS))));
    let mut reads = first_reads.collect::<clflow::Result<VecDeque<_>>>()?;
    let blank = || Matrix::from_ndarray(queue, &Array2::zeros((ROWS, COLS)));
    let mut slots = (0..DEPTH).map(|_| Ok((blank()?, blank()?))).collect::<clflow::Result<Vec<_>>>()?;
    let mut last_upload: Option<Pending<Array2<f32>>> = None;

    for block in 0..BLOCKS {
        let (filled, buffer) = reads.pop_front().ok_or("no block is being read")?;
        filled.wait()?;
        // The queue orders each stage after the last use of its slot.
        let (x, y) = &mut slots[block % DEPTH];
        let sent = host::upload(queue, buffer.recv()?, &mut *x, &[])?;
        let multiplied = blas::gemm(queue, 1.0, &*x, weights, 0.0, &mut *y, &[sent.event()])?;
        let mapped = map::apply_in_place(queue, &mut *y, |y| y.tanh(), &[&multiplied])?;
        let output = Arc::clone(&output);
        written = host::task(queue, &*y, &[&mapped, &written], move |y| {
            Ok((&*output).write_all(bytemuck::cast_slice(y.as_slice().ok_or("the block has gaps")?))?)
        })?;
        if let Some(earlier) = last_upload.replace(sent).filter(|_| block + DEPTH <= BLOCKS) {
            reads.push_back(start_reading(earlier.wait()?)?);
        }
    }
    Ok(written.wait()?)
}

fn report(trace: &Trace) {
    let spans = || trace.spans().iter().filter(|span| span.call.operation != "from_ndarray");
    let busy: std::time::Duration = spans().map(|span| span.time.end - span.time.start).sum();
    let (start, end) = (spans().map(|span| span.time.start).min(), spans().map(|span| span.time.end).max());
    let elapsed = end.unwrap_or_default() - start.unwrap_or_default();
    println!("the stages of {BLOCKS} blocks were busy for {busy:.1?} in all, within {elapsed:.1?}");
}
