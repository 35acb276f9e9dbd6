//! Checking a map, laying its arrays out alike and launching it.

use super::steps::{Lists, Parameter, Step};
use super::{Map, Total};
use crate::array::{MatRef, Matrix, Real};
use crate::error::{CallSite, Result};
use crate::kernels::shared::ClflowLayout;
use crate::runtime::{Event, Queue, programs};

/// One group takes so many elements on a CPU. On a GPU it takes them if that spares a reduction its second launch.
const ONE_GROUP: usize = 16_384;
/// The elements of a GPU's work-item.
const EACH: usize = 4;
/// With reductions there are at most so many groups, whose totals one launch can finish.
const MOST_TOTALS: usize = 2048;
/// The bytes of arguments that every device takes.
const ARGUMENT_BYTES: usize = 1024;

pub(super) fn run<T: Real>(queue: &Queue, map: &Map<'_, T>, deps: &[&Event]) -> Result<Event> {
    let (arrays, results, site) = (map.arrays.borrow(), map.results.borrow(), queue.site());
    let (steps, numbers) = (map.steps.list.borrow(), map.steps.numbers.borrow());
    queue.require::<T>()?;
    check(map, site)?;
    let shape = common_shape(&arrays, site)?;
    let inputs: Vec<_> = arrays.iter().filter(|(_, is_written)| !is_written).map(|(view, _)| view.access()).collect();
    let written = arrays.iter().filter(|(_, is_written)| *is_written).map(|(view, _)| view.written().access());
    let outputs: Vec<_> = written.chain(results.iter().map(|total| total.out.access())).collect();
    let ready = queue.admit(&inputs, &outputs, deps)?;
    if shape.0 * shape.1 == 0 && results.is_empty() {
        return Ok(ready);
    }

    let is_indexed = steps.iter().any(|step| matches!(step, Step::Row | Step::Column));
    let (views, is_transposed) = arrange(&arrays, shape, is_indexed);
    let grid = Grid::new::<T>(queue, views[0].shape(), !results.is_empty());
    // The numbers come first, so that the struct of values ends in no padding.
    let declared =
        |(i, &(_, is_written)): (_, &(_, bool))| if is_written { Parameter::Out(i) } else { Parameter::In(i) };
    let parameters: Vec<_> = ((0..numbers.len()).map(Parameter::Number))
        .chain(arrays.iter().enumerate().map(declared))
        .chain(results.iter().enumerate().map(|(i, total)| Parameter::Result(i, total.function)))
        .collect();
    let lists = Lists { parameters: &parameters, steps: &steps, is_transposed: is_transposed && is_indexed };
    let widths = [("REAL_BITS", 8 * size_of::<T>()), ("VECTOR", queue.vector_width::<T>())];
    let program = queue.program_and(programs::MAP, [&widths, &[]], lists)?;

    let shared = (grid.groups > 1 && !results.is_empty())
        .then(|| Matrix::workspace(queue, grid.groups, results.len(), &[&ready]));
    let partial: Option<Matrix<T>> = shared.transpose()?;
    let mut launch = program.kernel("map");
    [views[0].nrows(), grid.down, grid.pieces, grid.share]
        .into_iter()
        .for_each(|count| launch.push_value(count as i64));
    numbers.iter().for_each(|&number| launch.push_value(number));
    for (&view, &(_, is_written)) in views.iter().zip(arrays.iter()) {
        if is_written { launch.push_output(view.written()) } else { launch.push_input(view) }
    }
    for (i, Total { out, .. }) in results.iter().enumerate() {
        launch.push_output(partial.as_ref().map_or(Ok(out.alias()), |it| it.view().block(.., i..=i))?.written());
    }
    let mapped = launch.packed().run(queue, grid.groups, &[&ready])?;
    let Some(partial) = partial else { return Ok(mapped) };
    let finish = |(i, Total { reduction, out, .. }): (usize, &Total<'_, T>)| {
        reduction.of(grid.groups).all(queue, partial.view().block(.., i..=i)?, out.share(), &[&mapped])
    };
    Event::join(results.iter().enumerate().map(finish).collect::<Result<Vec<_>>>()?)
}

fn check<T>(map: &Map<'_, T>, site: CallSite) -> Result<()> {
    let (arrays, numbers) = (map.arrays.borrow().len() + map.results.borrow().len(), map.steps.numbers.borrow().len());
    let bytes = 4 * 8 + arrays * (8 + size_of::<ClflowLayout>()) + (numbers * size_of::<T>()).next_multiple_of(8);
    let has_effect = map.steps.list.borrow().iter().any(|step| matches!(step, Step::Store { .. } | Step::Fold { .. }));
    match () {
        () if map.steps.is_mixed.get() => Err(site.invalid("an expression belongs to another map")),
        () if !has_effect => Err(site.invalid("the map sets nothing; give it an output or a reduction")),
        () if map.arrays.borrow().is_empty() => Err(site.invalid("the map has no array to take its shape from")),
        () if bytes > ARGUMENT_BYTES => {
            Err(site
                .invalid(format!("{arrays} arrays and {numbers} numbers are too many for one kernel; split the map")))
        }
        () => Ok(()),
    }
}

/// The shape that every array has, or is repeated to.
fn common_shape<T: Real>(arrays: &[(MatRef<'_, T>, bool)], site: CallSite) -> Result<(usize, usize)> {
    let wider = |known: usize, side: usize| if known == 1 { side } else { known };
    let (rows, cols) =
        arrays.iter().fold((1, 1), |(rows, cols), (it, _)| (wider(rows, it.nrows()), wider(cols, it.ncols())));
    let fits = |&&(view, is_written): &&(MatRef<'_, T>, bool)| {
        [(view.nrows(), rows), (view.ncols(), cols)]
            .iter()
            .all(|&(side, all)| side == all || (side == 1 && !is_written))
    };
    match arrays.iter().find(|array| !fits(array)) {
        Some((view, _)) => Err(site.shape(format!(
            "one array is {} and the map is {rows}×{cols}; only an input's single row or column can be repeated",
            view.layout
        ))),
        None if rows.checked_mul(cols).is_none_or(|len| isize::try_from(len).is_err()) => {
            Err(site.shape(format!("a map of {rows}×{cols} has too many elements")))
        }
        None => Ok((rows, cols)),
    }
}

/// The arrays at the full `shape`, turned so that the first output is written in memory order, and if possible as one
/// column. Also says whether they were transposed.
fn arrange<'a, T: Real>(
    arrays: &[(MatRef<'a, T>, bool)],
    shape: (usize, usize),
    is_indexed: bool,
) -> (Vec<MatRef<'a, T>>, bool) {
    let rank = |(view, is_written): &&(MatRef<'_, T>, bool)| (!is_written, view.shape() != shape);
    let leader = arrays.iter().min_by_key(rank).map(|(view, _)| view.layout);
    let is_transposed = leader.is_some_and(|layout| !layout.rows_are_fastest());
    let turned = arrays.iter().map(|(view, _)| view.with(view.layout.broadcast(shape)));
    let views: Vec<_> = turned.map(|view| if is_transposed { view.t() } else { view }).collect();
    let flat: Option<Vec<_>> = views.iter().map(|view| Some(view.with(view.layout.flattened()?))).collect();
    (flat.filter(|_| !is_indexed).unwrap_or(views), is_transposed)
}

/// How the elements are shared out, as the kernel describes it.
struct Grid {
    down: usize,
    pieces: usize,
    share: usize,
    groups: usize,
}

impl Grid {
    fn new<T>(queue: &Queue, (rows, cols): (usize, usize), reduces: bool) -> Self {
        let (size, is_cpu) = (queue.group_size(), queue.group_size() == 1);
        let lanes = if is_cpu { queue.vector_width::<T>() } else { 1 };
        let pieces = rows.div_ceil(lanes) * cols;
        let usual = if is_cpu { ONE_GROUP / lanes } else { EACH * size };
        let share = match reduces {
            true if rows * cols <= ONE_GROUP => pieces.max(1),
            true => usual.max(pieces.div_ceil(MOST_TOTALS).next_multiple_of(size)),
            false => usual,
        };
        Self { down: rows.div_ceil(lanes).max(1), pieces, share, groups: pieces.div_ceil(share).max(1) }
    }
}
