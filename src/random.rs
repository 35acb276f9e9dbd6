//! Random numbers on the device.
//!
//! A fill numbers its elements row by row, whatever their layout, and gives each a value that depends only on the
//! generator and that number. So [`bits`] and [`uniform`] are the same on every device, and [`normal`] agrees but for
//! the rounding of the device's logarithm and sine.

use crate::array::{AsMatMut, Element, MatMut, Real, Tiles};
use crate::error::Result;
use crate::kernels::random::Program;
use crate::kernels::shared::{Draw, Generator as Place};
use crate::runtime::{Event, Launch, Queue};

/// A place in a stream of Philox4x32-10. It lives on the host, and moves on as soon as a fill is enqueued.
///
/// The seed is Philox's key. The counter's low half is the position, and its high half the stream. Each position gives
/// a block of 128 bits: four 32-bit values, or two `f64`. A fill starts on a new block.
///
/// ```
/// use clflow::random::{self, Generator};
/// use clflow::{Queue, Vector};
///
/// let (queue, mut generator) = (Queue::new()?, Generator::new(42));
/// let mut x = Vector::<f32>::zeros(&queue, 10)?;
/// random::uniform(&queue, &mut generator, 0.0, 1.0, &mut x, &[])?;
/// assert_eq!(generator.position(), 3);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generator(Place);

impl Generator {
    /// The start of stream 0 of `seed`.
    pub fn new(seed: u64) -> Self {
        Self(Place { seed, stream: 0, position: 0 })
    }

    /// The same position in another of the seed's streams. Streams do not overlap, so each thread or rank can take one.
    #[must_use]
    pub fn with_stream(self, stream: u64) -> Self {
        Self(Place { stream, ..self.0 })
    }

    /// Another position in the same stream.
    #[must_use]
    pub fn with_position(self, position: u64) -> Self {
        Self(Place { position, ..self.0 })
    }

    /// The number of the next block.
    pub fn position(&self) -> u64 {
        self.0.position
    }
}

/// Fills `a` with Philox's own words.
///
/// ```
/// # use clflow::{Queue, Vector, random::{self, Generator}};
/// # let queue = Queue::new()?;
/// let mut x = Vector::zeros(&queue, 4)?;
/// let filled = random::bits(&queue, &mut Generator::new(0), &mut x, &[])?;
/// assert_eq!(x.get(&queue, 0, &[&filled])?, 0x6627e8d5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn bits(queue: &Queue, generator: &mut Generator, mut a: impl AsMatMut<u32>, deps: &[&Event]) -> Result<Event> {
    let queue = &queue.call("random::bits");
    let program = Program::<f32>::new(queue, &[])?;
    fill(queue, generator, a.as_mat_mut(), deps, |draw, a| program.fill_bits(draw, a))
}

/// Fills `a` with values spread evenly from `low` up to, but not including, `high`.
///
/// ```
/// # use clflow::{Matrix, Queue, random::{self, Generator}};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::<f32>::zeros(&queue, 20, 5)?;
/// let filled = random::uniform(&queue, &mut Generator::new(1), -1.0, 1.0, &mut a, &[])?;
/// assert!(a.to_ndarray(&queue, &[&filled])?.iter().all(|x| (-1.0..1.0).contains(x)));
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn uniform<T: Real>(
    queue: &Queue,
    generator: &mut Generator,
    low: T,
    high: T,
    mut a: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, width) = (&queue.call("random::uniform"), high - low);
    if !(width.is_finite() && width > T::ZERO) {
        return Err(queue.site().invalid(format!("{low} to {high} is no range; it must be finite and not empty")));
    }
    let top =
        if size_of::<T>() == 4 { (high.into_f64() as f32).next_down().into() } else { high.into_f64().next_down() };
    let program = Program::new(queue, &[])?;
    fill(queue, generator, a.as_mat_mut(), deps, |draw, a| program.fill_uniform(low, width, T::from_f64(top), draw, a))
}

/// Fills `a` with normal values of that `mean` and standard `deviation`.
///
/// ```
/// # use clflow::{Queue, Vector, random::{self, Generator}};
/// # let queue = Queue::new()?;
/// let mut x = Vector::<f32>::zeros(&queue, 10_000)?;
/// let filled = random::normal(&queue, &mut Generator::new(1), 5.0, 2.0, &mut x, &[])?;
/// assert!((x.to_ndarray(&queue, &[&filled])?.std(0.0) - 2.0).abs() < 0.1);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn normal<T: Real>(
    queue: &Queue,
    generator: &mut Generator,
    mean: T,
    deviation: T,
    mut a: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("random::normal");
    if !(mean.is_finite() && deviation.is_finite() && deviation >= T::ZERO) {
        let message =
            format!("the mean {mean} and the deviation {deviation} must be finite, and the deviation not negative");
        return Err(queue.site().invalid(message));
    }
    let program = Program::new(queue, &[])?;
    fill(queue, generator, a.as_mat_mut(), deps, |draw, a| program.fill_normal(mean, deviation, draw, a))
}

/// Launches `kernel` over `a`, and moves the generator on.
fn fill<T: Element>(
    queue: &Queue,
    generator: &mut Generator,
    a: MatMut<'_, T>,
    deps: &[&Event],
    kernel: impl for<'a> FnOnce(Draw, &'a mut MatMut<'_, T>) -> Launch<'a>,
) -> Result<Event> {
    let (ready, per_block) = (queue.admit(&[], &[a.access()], deps)?, 16 / size_of::<T>());
    // One long row wastes no part of any block.
    let as_row = if a.ncols() == 1 { Some(a.layout()) } else { a.layout().t().flattened() };
    let layout = as_row.map_or(a.layout(), |column| column.t());
    let (down, across) = (layout.rows_are_fastest(), (layout.cols + 2 * per_block - 2) / per_block);
    let shape = if down { (layout.rows, across) } else { (across, layout.rows) };
    let (tiles, groups) = Tiles::cover(shape, false, queue.group_size());
    let draw = Draw { tiles, down, across, generator: generator.0 };
    let (Place { seed, stream, position }, blocks) = (generator.0, layout.len().div_ceil(per_block) as u64);
    let mut a = a.with(layout);
    let filled = kernel(draw, &mut a).drawing([seed, stream, position], blocks).run(queue, groups, &[&ready])?;
    generator.0.position = position.wrapping_add(blocks);
    Ok(filled)
}
