//! Eigenpairs and singular values of each member.

use super::figures::per_member;
use super::gemm;
use super::route::{Route, code_of, expect_table, rows};
use crate::array::{AsMatMut, AsVecMut, AsVecRef, MatMut, Matrix, Real, StackMut, StackRef, Uplo};
use crate::error::Result;
use crate::lapack::{self, small, vector_counts};
use crate::runtime::{Event, Queue};

/// [`lapack::syevd`] of each member. Small ones take the implicit QL iteration.
#[track_caller]
pub fn syevd<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    a: StackMut<'_, T>,
    mut values: impl AsMatMut<T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    diagonalise(&queue.call("batched::syevd"), uplo, a.alias(), true, values.as_mat_mut(), info.as_mat_mut(), deps)
}

/// [`lapack::syevd_values`] of each member.
#[track_caller]
pub fn syevd_values<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    a: StackRef<'_, T>,
    mut values: impl AsMatMut<T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    diagonalise(&queue.call("batched::syevd_values"), uplo, a, false, values.as_mat_mut(), info.as_mat_mut(), deps)
}

/// `a` takes the eigenvectors if it `is_written`.
fn diagonalise<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    a: StackRef<'_, T>,
    is_written: bool,
    values: MatMut<'_, T>,
    info: MatMut<'_, i32>,
    deps: &[&Event],
) -> Result<Event> {
    let n = a.side("A", queue.site())?;
    expect_table(queue, ("the values", values.view()), a, n).and(expect_table(queue, ("info", info.view()), a, 1))?;
    let ready = match is_written {
        true => queue.admit(&[], &[a.written().access(), values.access(), info.access()], deps)?,
        false => queue.admit(&[a.access()], &[values.access(), info.access()], deps)?,
    };
    // The iteration is serial, so it pays only side by side.
    Route::new(queue, a, (n, n), 8.0).unless(a.len() == 1 && (n > 16 || !queue.capabilities().is_serial())).run(
        ready,
        |members, ready| {
            let (a, values, info) = (a.members(members.clone()), rows(&values, &members)?, rows(&info, &members)?);
            small::syevd(queue, a.with_lower(uplo), values, is_written.then(|| a.written()), (info, None), ready)
        },
        |k, deps| {
            let (a, values) = (a.member(k)?, values.share().row(k)?);
            match is_written {
                true => lapack::syevd(queue, uplo, a.written(), values, &mut code_of(&info, k)?, deps),
                false => lapack::syevd_values(queue, uplo, a, values, &mut code_of(&info, k)?, deps),
            }
        },
    )
}

/// [`lapack::svd`] of each member. Small ones take one-sided Jacobi rotations.
#[track_caller]
pub fn svd<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    u: StackMut<'_, T>,
    mut values: impl AsMatMut<T>,
    vt: StackMut<'_, T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("batched::svd");
    let ((count, m, n), (u_cols, vt_rows)) = (a.shape(), vector_counts(a.sides(), (u.shape().2, vt.shape().1)));
    u.view().expect("U", (count, m, u_cols), queue.site())?;
    vt.view().expect("Vᵀ", (count, vt_rows, n), queue.site())?;
    decompose(queue, a, values.as_mat_mut(), Some([u.alias(), vt.alias().t()]), info.as_mat_mut(), deps)
}

/// [`lapack::svd_values`] of each member.
#[track_caller]
pub fn svd_values<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    mut values: impl AsMatMut<T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    decompose(&queue.call("batched::svd_values"), a, values.as_mat_mut(), None, info.as_mat_mut(), deps)
}

/// `vectors` are U and V, and are written.
fn decompose<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    values: MatMut<'_, T>,
    vectors: Option<[StackRef<'_, T>; 2]>,
    info: MatMut<'_, i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (m, n) = a.sides();
    if m < n {
        return decompose(queue, a.t(), values, vectors.map(|[u, v]| [v, u]), info, deps);
    }
    expect_table(queue, ("the values", values.view()), a, n).and(expect_table(queue, ("info", info.view()), a, 1))?;
    let outputs: Vec<_> =
        vectors.iter().flatten().map(|it| it.written().access()).chain([values.access(), info.access()]).collect();
    let ready = queue.admit(&[a.access()], &outputs, deps)?;
    // A member's sweeps take as long as many bidiagonal forms.
    Route::new(queue, a, (m, vectors.map_or(n, |[u, _]| u.sides().1)), 40.0).unless(n > 32 && 8 * a.len() < n).run(
        ready,
        |members, ready| {
            let vectors = vectors.map(|both| both.map(|it| it.members(members.clone()).written()));
            let (values, info) = (rows(&values, &members)?, rows(&info, &members)?);
            small::svd(queue, a.members(members), values, vectors, info, ready)
        },
        |k, deps| {
            let (a, values) = (a.member(k)?, values.share().row(k)?);
            match vectors {
                Some([u, v]) => lapack::svd(
                    queue,
                    a,
                    u.member(k)?.written(),
                    values,
                    v.member(k)?.t().written(),
                    &mut code_of(&info, k)?,
                    deps,
                ),
                None => lapack::svd_values(queue, a, values, &mut code_of(&info, k)?, deps),
            }
        },
    )
}

/// [`lapack::pseudoinverse`] of each member. `cutoffs` has one for each member, or one for all.
#[track_caller]
pub fn pseudoinverse<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    cutoffs: impl AsVecRef<T>,
    out: StackMut<'_, T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, info, (count, m, n)) = (&queue.call("batched::pseudoinverse"), info.as_mat_mut(), a.shape());
    let cutoffs = per_member(queue, "the cutoffs", cutoffs.as_mat_ref(), count)?;
    out.view().expect("the output", (count, n, m), queue.site())?;
    let ready = queue.admit(&[a.access(), cutoffs.access()], &[out.access(), info.access()], deps)?;
    let table = |rows, cols| Matrix::workspace_in(queue, (rows, cols), true, &[&ready]);
    let (mut ut, mut vt, mut values) =
        (table(count * m.min(n), m)?, table(count * m.min(n), n)?, table(count, m.min(n))?);
    let (mut ut, mut vt) = (ut.view_mut().stack(count)?, vt.view_mut().stack(count)?);
    let decomposed = svd(queue, a, ut.view_mut().t(), &mut values, vt.view_mut(), info.col(0)?, &[&ready])?;
    let divided = small::divide_by_values(queue, values.view(), cutoffs, ut.view_mut(), &decomposed)?;
    gemm(queue, T::ONE, vt.view().t(), ut.view(), T::ZERO, out, &[&divided])
}
