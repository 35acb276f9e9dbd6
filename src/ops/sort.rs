//! Sorting.

use std::any::TypeId;

use crate::array::{AsVecMut, AsVecRef, Element, MatMut, MatRef, Matrix};
use crate::error::Result;
use crate::kernels::shared::{CPU_DIGIT_BITS, Encoding, GPU_DIGIT_BITS};
use crate::kernels::sorting::Program;
use crate::runtime::{Event, Queue};

/// Writes the elements of `x` to `sorted` in ascending order, with NaN last. There may be up to 2³² − 1.
///
/// ```
/// use clflow::{Queue, Vector, ops};
///
/// let queue = Queue::new()?;
/// let (x, mut sorted) = (Vector::from_ndarray(&queue, &[3.0_f32, -1.0, 2.0])?, Vector::zeros(&queue, 3)?);
/// let done = ops::sort(&queue, &x, &mut sorted, &[])?;
/// assert_eq!(sorted.to_ndarray(&queue, &[&done])?.to_vec(), [-1.0, 2.0, 3.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn sort<E: Element>(
    queue: &Queue,
    x: impl AsVecRef<E>,
    mut sorted: impl AsVecMut<E>,
    deps: &[&Event],
) -> Result<Event> {
    let x = x.as_mat_ref();
    sort_into(&queue.call("sort"), x, x.words(), sorted.as_mat_mut(), deps)
}

/// Writes the indices that would [`sort`] `x`, as [`gather_rows`](super::gather_rows) takes them. Equal elements keep
/// their order.
///
/// ```
/// use clflow::{Queue, Vector, ops};
///
/// let queue = Queue::new()?;
/// let (x, mut indices) = (Vector::from_ndarray(&queue, &[7, -2, 7, 0])?, Vector::zeros(&queue, 4)?);
/// let done = ops::argsort(&queue, &x, &mut indices, &[])?;
/// assert_eq!(indices.to_ndarray(&queue, &[&done])?.to_vec(), [1, 3, 0, 2]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn argsort<E: Element>(
    queue: &Queue,
    x: impl AsVecRef<E>,
    mut indices: impl AsVecMut<i64>,
    deps: &[&Event],
) -> Result<Event> {
    let x = x.as_mat_ref();
    sort_into(&queue.call("argsort"), x, x.nothing(), indices.as_mat_mut(), deps)
}

/// `out` gets the rows of `moved` in the order of `x`, or their indices if it has no columns.
fn sort_into<E: Element, O: Element>(
    queue: &Queue,
    x: MatRef<'_, E>,
    moved: MatRef<'_, u32>,
    out: MatMut<'_, O>,
    deps: &[&Event],
) -> Result<Event> {
    out.view().expect("the output", x.shape(), queue.site())?;
    let (mut ready, program) = (queue.admit(&[x.access()], &[out.access()], deps)?, Program::new(queue, &[])?);
    let is = |types: [TypeId; 2]| types.contains(&TypeId::of::<E>());
    let encoding =
        match (is([TypeId::of::<f32>(), TypeId::of::<f64>()]), is([TypeId::of::<i32>(), TypeId::of::<i64>()])) {
            (true, _) => Encoding::Float,
            (_, true) => Encoding::Signed,
            _ => Encoding::Unsigned,
        };
    let (words, (share, groups)) = (x.words(), shares(queue, x.nrows()));
    let mut sorted = None::<Sorted>;
    for word in 0..words.ncols() {
        let (mut keys, order) =
            (Matrix::workspace(queue, x.nrows(), 1, &[&ready])?, sorted.as_ref().map_or(x.nothing(), Sorted::order));
        let taken =
            program.take_keys(share, encoding, word as i32, &words, &order, &mut keys).run(queue, groups, &[&ready])?;
        let next = Sorted::after(queue, keys.view(), u32::MAX, order, &taken)?;
        ready = sorted.insert(next).ready.clone();
    }
    gather_words(
        queue,
        moved,
        sorted.as_ref().map_or(x.nothing(), Sorted::order),
        out.alias().words().written(),
        &ready,
    )
}

/// The elements in a group's share of a list of `len`, and the number of groups.
pub(crate) fn shares(queue: &Queue, len: usize) -> (usize, usize) {
    let device = queue.capabilities();
    let (least, per_core) = if device.is_serial() { (16384, 4) } else { (2048, 8) };
    // Some drivers cut long loops short.
    let share = len.div_ceil(per_core * device.cores).clamp(least, 1 << 20).next_multiple_of(2048);
    (share, len.div_ceil(share))
}

/// Row i of `out` is row `order[i]` of `words`. An order of no length leaves the rows as they are.
pub(crate) fn gather_words(
    queue: &Queue,
    words: MatRef<'_, u32>,
    order: MatRef<'_, u32>,
    mut out: MatMut<'_, u32>,
    ready: &Event,
) -> Result<Event> {
    let (share, groups) = shares(queue, out.nrows());
    Program::new(queue, &[])?.gather_words(share, &words, &order, &mut out).run(queue, groups, &[ready])
}

/// Waits, and gives the largest of `keys` plus 1. `u32::MAX` does not count.
pub(crate) fn bound_of(queue: &Queue, keys: MatRef<'_, u32>, ready: &Event) -> Result<u32> {
    let (share, groups) = shares(queue, keys.nrows());
    let mut bounds = Matrix::workspace(queue, groups, 1, &[ready])?;
    let found = Program::new(queue, &[])?.bound_keys(share, &keys, &mut bounds).run(queue, groups, &[ready])?;
    Ok(bounds.to_ndarray(queue, &[&found])?.into_iter().max().unwrap_or(0))
}

/// Keys in ascending order, and the rows that they came from.
pub(crate) struct Sorted {
    /// A column for each: the key and its row.
    pairs: Matrix<u32>,
    /// What stands in for the keys, if anything.
    numbers: Option<Matrix<u32>>,
    pub ready: Event,
}

impl Sorted {
    pub fn keys(&self) -> MatRef<'_, u32> {
        self.numbers.as_ref().map_or_else(|| self.field(0), Matrix::view)
    }

    pub fn order(&self) -> MatRef<'_, u32> {
        self.field(1)
    }

    fn field(&self, place: usize) -> MatRef<'_, u32> {
        self.pairs.t().block(.., place..=place).expect("a pair has two")
    }

    /// Keys above `most` sort as that does. The lower it is, the fewer the passes.
    pub fn new(queue: &Queue, keys: MatRef<'_, u32>, most: u32, ready: &Event) -> Result<Self> {
        Self::after(queue, keys, most, keys.nothing(), ready)
    }

    /// For `keys` of rows that are already in some `order`, which settles ties.
    fn after(queue: &Queue, keys: MatRef<'_, u32>, most: u32, order: MatRef<'_, u32>, ready: &Event) -> Result<Self> {
        let len = keys.nrows();
        if len > u32::MAX as usize {
            return Err(queue.site().shape(format!("{len} rows are more than the 2³² − 1 that can be sorted at once")));
        }
        let widest = if queue.capabilities().is_serial() { CPU_DIGIT_BITS } else { GPU_DIGIT_BITS };
        let bits = most.max(1).ilog2() as usize + 1;
        let (width, (share, groups)) = (bits.div_ceil(bits.div_ceil(widest)), shares(queue, len));
        let (program, mut last) = (Program::new(queue, &[])?, None::<Self>);
        for shift in (0..bits as i32).step_by(width) {
            let (keys, order, ready) =
                last.as_ref().map_or((keys, order, ready), |it| (it.keys(), it.order(), &it.ready));
            let matrix = |rows, cols| Matrix::workspace(queue, rows, cols, &[ready]);
            let (mut counts, mut pairs) = (matrix(groups + 1, 1 << width)?, matrix(2, len)?);
            let counted = program.count_digits(share, most, shift, &keys, &mut counts).run(queue, groups, &[ready])?;
            let summed = program.sum_counts(&mut counts).run(queue, 1 << width, &[&counted])?;
            let ready = program.move_keys(share, most, shift, &keys, &order, &counts, &mut pairs).run(
                queue,
                groups,
                &[&summed],
            )?;
            last = Some(Self { pairs, numbers: None, ready });
        }
        Ok(last.expect("a key has at least one bit"))
    }
}

/// The runs of equal rows that some columns of keys sort into.
pub(crate) struct Runs {
    /// Its keys are the runs' numbers.
    pub numbered: Sorted,
    /// A row for each run.
    pub distinct: Matrix<u32>,
}

impl Runs {
    /// Waits. There are one or two `columns`, of at least one row.
    pub fn new(queue: &Queue, columns: &[MatRef<'_, u32>], ready: &Event) -> Result<Self> {
        let (last, len) = (columns[columns.len() - 1], columns[0].nrows());
        let mut sorted = Sorted::new(queue, last, bound_of(queue, last, ready)?, ready)?;
        let mut both = Matrix::workspace(queue, if columns.len() > 1 { len } else { 0 }, 2, &[&sorted.ready])?;
        let mut ready = sorted.ready.clone();
        if let [first, _] = *columns {
            let (mut left, right) = both.view_mut().split_at_col(1)?;
            ready = gather_words(queue, first, sorted.order(), left.view_mut(), &ready)?;
            sorted = Sorted::after(queue, left.view(), bound_of(queue, first, &ready)?, sorted.order(), &ready)?;
            ready = gather_words(queue, sorted.keys(), last.nothing(), left, &sorted.ready)?;
            ready = gather_words(queue, last, sorted.order(), right, &ready)?;
        }
        let keys = if columns.len() > 1 { both.view() } else { sorted.keys() };
        let (program, (share, groups)) = (Program::new(queue, &[])?, shares(queue, len));
        let mut counts = Matrix::workspace(queue, groups + 1, 1, &[&ready])?;
        let counted = program.count_runs(share, &keys, &mut counts).run(queue, groups, &[&ready])?;
        let summed = program.sum_counts(&mut counts).run(queue, 1, &[&counted])?;
        let runs = counts.get(queue, (groups, 0), &[&summed])? as usize;
        let matrix = |rows, cols| Matrix::workspace(queue, rows, cols, &[&summed]);
        let (mut numbers, mut distinct) = (matrix(len, 1)?, matrix(runs, columns.len())?);
        let number = program.number_runs(share, &keys, &counts, &mut numbers, &mut distinct);
        let ready = number.run(queue, groups, &[&summed])?;
        Ok(Self { numbered: Sorted { numbers: Some(numbers), ready, ..sorted }, distinct })
    }
}
