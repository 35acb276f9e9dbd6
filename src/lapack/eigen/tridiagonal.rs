//! Householder reduction to tridiagonal form, and the way back.

use crate::array::{MatMut, Matrix, Real, Uplo, Vector};
use crate::blas::{Diag, LEAF, gemm, syrk, trsm};
use crate::error::Result;
use crate::runtime::{Event, Queue, programs};

/// Columns reduced between updates of the trailing matrix.
const PANEL: usize = 32;

/// `A = Q·T·Qᵀ`.
pub(super) struct Tridiagonal<T> {
    pub diagonal: Vector<T>,
    /// Element i joins rows i and i + 1. The last is zero.
    pub couplings: Vector<T>,
    /// Q is the product of `I − v·vᵀ` over these columns v, from left to right.
    reflectors: Matrix<T>,
}

impl<T: Real> Tridiagonal<T> {
    /// Reduces the column-major `a`, which holds both triangles.
    pub fn reduce(queue: &Queue, mut a: Matrix<T>, mut done: Event) -> Result<(Self, Event)> {
        let n = a.nrows();
        let vector = |len| Vector::<T>::workspace(queue, len, &[&done]);
        let (mut diagonal, mut couplings, mut products) = (vector(n)?, vector(n)?, vector(n + 2 * PANEL)?);
        let mut panel = Matrix::<T>::workspace(queue, n, 3 * PANEL, &[&done])?;

        for j in 0..n {
            let k = j % PANEL;
            let kernel = |name| Ok(queue.kernel::<T>(programs::EIGEN, name)?.index(j).index(k));
            let reflect = kernel("make_reflector")?.write(&mut a).write(&mut panel);
            done = reflect.write(&mut diagonal).write(&mut couplings).run(queue, 1, &[&done])?;
            if j + 1 == n {
                break;
            }
            let multiply = kernel("multiply_reflector")?.read(&a).read(&panel).write(&mut products);
            done = multiply.run(queue, 2 * k + n - j - 1, &[&done])?;
            done = kernel("make_update")?.read(&products).write(&mut panel).run(queue, 1, &[&done])?;
            if k + 1 == PANEL {
                let (vw, wv) = (panel.view().block(j + 1.., ..2 * PANEL)?, panel.view().block(j + 1.., PANEL..)?);
                done = gemm(queue, -T::ONE, vw, wv.t(), T::ONE, a.view_mut().block(j + 1.., j + 1..)?, &[&done])?;
            }
        }
        Ok((Self { diagonal, couplings, reflectors: a }, done))
    }

    /// `Z ← Q·Z`. The reflectors of a block V multiply to `I − V·S⁻¹·Vᵀ`, where S is the upper triangle of VᵀV with ones
    /// on its diagonal.
    pub fn transform_back(&self, queue: &Queue, mut z: MatMut<'_, T>, ready: &Event) -> Result<Event> {
        let n = z.nrows();
        let (mut s, mut y) =
            (Matrix::workspace(queue, LEAF, LEAF, &[ready])?, Matrix::workspace(queue, LEAF, n, &[ready])?);
        let mut applied = ready.clone();
        for first in (0..n).step_by(LEAF).rev() {
            let width = LEAF.min(n - first);
            let v = self.reflectors.view().block(first.., first..first + width)?;
            let (mut s, mut y) = (s.view_mut().block(..width, ..width)?, y.view_mut().block(..width, ..)?);
            let z = z.view_mut().block(first.., ..)?;

            let overlaps = syrk(queue, Uplo::Upper, T::ONE, v.t(), T::ZERO, &mut s, &[&applied])?;
            let projected = gemm(queue, T::ONE, v.t(), &z, T::ZERO, &mut y, &[&applied])?;
            let solved = trsm(queue, Uplo::Upper, Diag::Unit, T::ONE, s, &mut y, &[&overlaps, &projected])?;
            applied = gemm(queue, -T::ONE, v, y, T::ONE, z, &[&solved])?;
        }
        Ok(applied)
    }
}
