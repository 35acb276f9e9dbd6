//! Matrix products.

use bytemuck::{Pod, Zeroable};

use crate::array::{AsMatMut, AsMatRef, MatMut, MatRef, Matrix, Real, Uplo};
use crate::error::Result;
use crate::runtime::{Event, Profile, Queue, Variant, programs};

/// `C ← α·A·B + β·C`. With `alpha == 0`, `a` and `b` are not read.
///
/// ```
/// # use clflow::{Matrix, Queue, blas, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// let mut c = Matrix::zeros(&queue, 2, 2)?;
/// let multiplied = blas::gemm(&queue, 1.0, &a, a.t(), 0.0, &mut c, &[])?;
/// assert_eq!(c.to_ndarray(&queue, &[&multiplied])?, array![[5.0, 11.0], [11.0, 25.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn gemm<T: Real>(
    queue: &Queue,
    alpha: T,
    a: impl AsMatRef<T>,
    b: impl AsMatRef<T>,
    beta: T,
    mut c: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("gemm");
    let (a, b, c) = (a.as_mat_ref(), b.as_mat_ref(), c.as_mat_mut());
    if a.ncols() != b.nrows() {
        return Err(queue
            .site()
            .shape(format!("A is {} but B is {}; A's columns must equal B's rows", a.layout, b.layout)));
    }
    Product { alpha, a, b, beta, part: None }.store(queue, c, deps)
}

/// `C ← α·A·Aᵀ + β·C` on the triangle `uplo` of `c`. The other is neither read nor written. For `AᵀA`, pass `a.t()`.
///
/// ```
/// # use clflow::{Matrix, Queue, Uplo, blas, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// let mut c = Matrix::zeros(&queue, 2, 2)?;
/// let multiplied = blas::syrk(&queue, Uplo::Lower, 1.0, &a, 0.0, &mut c, &[])?;
/// assert_eq!(c.to_ndarray(&queue, &[&multiplied])?, array![[5.0, 0.0], [11.0, 25.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn syrk<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    alpha: T,
    a: impl AsMatRef<T>,
    beta: T,
    mut c: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let a = a.as_mat_ref();
    Product { alpha, a, b: a.t(), beta, part: Some(uplo) }.store(&queue.call("syrk"), c.as_mat_mut(), deps)
}

/// α·A·B + β·C, on one triangle of C or all of it.
struct Product<'a, T> {
    alpha: T,
    a: MatRef<'a, T>,
    b: MatRef<'a, T>,
    beta: T,
    part: Option<Uplo>,
}

impl<T: Real> Product<'_, T> {
    /// The side of a group's tile in cl_kernels/blas/gemm_portable.cl.
    const GPU_TILE: usize = 64;

    fn store(self, queue: &Queue, c: MatMut<'_, T>, deps: &[&Event]) -> Result<Event> {
        let Self { alpha, a, b, beta, part } = self;
        if c.shape() != (a.nrows(), b.ncols()) {
            let message = format!("C is {} but must be {}×{}, as the product is", c.layout(), a.nrows(), b.ncols());
            return Err(queue.site().shape(message));
        }
        let ready = queue.admit(&[a.access(), b.access()], &[c.access()], deps)?;
        if c.layout().len() == 0 {
            return Ok(ready);
        }
        let terms = if alpha == T::ZERO { 0 } else { a.ncols() };
        let (a, b) = (a.block(.., ..terms)?, b.block(..terms, ..)?);
        // The kernels write down columns.
        let (a, b, mut c, part) =
            if c.layout().rows_are_fastest() { (a, b, c, part) } else { (b.t(), a.t(), c.t(), part.map(Uplo::t)) };

        let (rows, cols) = c.shape();
        let part: i32 = part.map_or(0, |uplo| if uplo == Uplo::Lower { 1 } else { 2 });
        let kernel = queue.kernel::<T>(programs::BLAS, "gemm")?.value(part).value(alpha).value(beta);
        let kernel = kernel.read(&a).read(&b).write(&mut c);
        if queue.variant() != Variant::Cpu {
            return kernel.run(queue, rows.div_ceil(Self::GPU_TILE) * cols.div_ceil(Self::GPU_TILE), &[&ready]);
        }
        let (blocks, workers) = Blocks::choose(queue.profile(), size_of::<T>(), (rows, cols, terms));
        let mut scratch = Matrix::<T>::workspace(queue, blocks.packed_len(), workers, &[&ready])?;
        kernel.bytes(blocks).write(&mut scratch).run(queue, workers, &[&ready])
    }
}

/// As `Blocks` in cl_kernels/blas/gemm_cpu.cl.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Blocks {
    rows: u32,
    cols: u32,
    depth: u32,
}

impl Blocks {
    /// A packed block of A fits a core's L2 cache, and a strip of B its L1.
    const MAX_ROWS: usize = 192;
    const MAX_COLS: usize = 768;
    const MAX_DEPTH: usize = 256;

    /// Blocks that share an m×n×k product evenly among the cores, and the number of work-items to take them.
    fn choose(profile: &Profile, element_bytes: usize, (m, n, k): (usize, usize, usize)) -> (Self, usize) {
        let (tile_rows, tile_cols) = (2 * profile.vector_width(element_bytes), 6);
        let rows = m.div_ceil(m.div_ceil(Self::MAX_ROWS)).next_multiple_of(tile_rows);
        let down = m.div_ceil(rows);
        let across = n.div_ceil(Self::MAX_COLS).max(profile.compute_units.div_ceil(down));
        let cols = n.div_ceil(across).next_multiple_of(tile_cols);
        let blocks = Self { rows: rows as u32, cols: cols as u32, depth: k.clamp(1, Self::MAX_DEPTH) as u32 };
        (blocks, profile.compute_units.min(down * n.div_ceil(cols)))
    }

    /// One work-item's scratch, in whole cache lines.
    fn packed_len(self) -> usize {
        (((self.rows + self.cols) * self.depth) as usize).next_multiple_of(16)
    }
}
