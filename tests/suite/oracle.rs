//! Least squares in double-double arithmetic, by modified Gram-Schmidt.

use clflow::ndarray::{Array1, ArrayView1, ArrayView2};
use clflow::{LinearModel, Real};
use twofloat::TwoFloat;

type Column = Vec<TwoFloat>;

fn dot(a: &[TwoFloat], b: &[TwoFloat]) -> TwoFloat {
    a.iter().zip(b).fold(TwoFloat::default(), |sum, (&a, &b)| sum + a * b)
}

/// One step of long division makes up for the crate's quotient, which is not accurate to the last place.
fn divide(a: TwoFloat, b: TwoFloat) -> TwoFloat {
    let rough = a / b;
    rough + (a - rough * b) / b
}

/// Takes `column`'s part along each of the orthogonal `basis` out of it, and gives the multiples taken.
fn orthogonalise(column: &mut Column, basis: &[Column]) -> Column {
    let take_out = |q: &Column| {
        let multiple = divide(dot(q, column), dot(q, q));
        column.iter_mut().zip(q).for_each(|(x, &q)| *x -= multiple * q);
        multiple
    };
    basis.iter().map(take_out).collect()
}

/// The minimum-norm coefficients and the rank. A feature is dependent if it cancels to twenty digits.
pub fn least_squares<T: Real>(x: ArrayView2<T>, y: ArrayView1<T>, intercept: bool) -> (Array1<f64>, usize) {
    weighted_least_squares(x, y, None, intercept)
}

pub fn weighted_least_squares<T: Real>(
    x: ArrayView2<T>,
    y: ArrayView1<T>,
    weights: Option<ArrayView1<T>>,
    intercept: bool,
) -> (Array1<f64>, usize) {
    let root = |i: usize| weights.map_or(1.0.into(), |weights| TwoFloat::from(weights[i].into_f64()).sqrt());
    let roots: Column = (0..x.nrows()).map(root).collect();
    let ones = vec![roots.clone(); usize::from(intercept)];
    let centred = |column: ArrayView1<T>| {
        let mut column: Column = column.iter().zip(&roots).map(|(x, &root)| root * x.into_f64()).collect();
        let size = dot(&column, &column).hi();
        orthogonalise(&mut column, &ones);
        (column, size)
    };
    // X = Q·R, with R held by rows.
    let (mut q, mut r) = (Vec::new(), Vec::<Column>::new());
    for (j, (mut column, size)) in x.columns().into_iter().map(centred).enumerate() {
        orthogonalise(&mut column, &q).into_iter().zip(&mut r).for_each(|(multiple, row)| row[j] = multiple);
        if dot(&column, &column).hi() > 1e-40 * size {
            q.push(column);
            r.push((0..x.ncols()).map(|i| f64::from(i == j).into()).collect());
        }
    }
    let sides = orthogonalise(&mut centred(y).0, &q);

    // The shortest w with R·w = sides is a combination of R's rows. Orthogonal ones make each multiple a quotient.
    let (mut rows, mut w) = (Vec::new(), vec![TwoFloat::default(); x.ncols()]);
    for (mut row, side) in r.into_iter().zip(sides).rev() {
        let missing = side - dot(&row, &w);
        orthogonalise(&mut row, &rows);
        let multiple = divide(missing, dot(&row, &row));
        w.iter_mut().zip(&row).for_each(|(w, &row)| *w += multiple * row);
        rows.push(row);
    }
    (w.iter().map(TwoFloat::hi).collect(), q.len())
}

/// The relative error, in norm, of the first target's coefficients.
pub fn error_of<T: Real>(model: &LinearModel<T>, exact: &Array1<f64>) -> f64 {
    let gap = model.coefficients().column(0).mapv(T::into_f64) - exact;
    if gap.iter().all(|&gap| gap == 0.0) { 0.0 } else { (gap.dot(&gap) / exact.dot(exact)).sqrt() }
}

/// Asserts that the model has the digits that it claims, and gives its error.
#[track_caller]
pub fn assert_honest<T: Real>(model: &LinearModel<T>, exact: &Array1<f64>) -> f64 {
    let error = error_of(model, exact);
    let (digits, rung, condition) = (model.digits(), model.rung(), model.condition());
    assert!(
        digits == 0.0 || error <= 10.0_f64.powf(-digits),
        "{error:e} but {digits} digits, {rung} at condition {condition:e}"
    );
    error
}
