//! Elementwise expressions.

use clflow::map::{self, Expr, Map};
use clflow::ndarray::{Array2, Zip, array};
use clflow::{Error, Graph, Matrix, Real, Scalar, Vector};

use crate::support::*;

type Function<T> = (&'static str, for<'m> fn(Expr<'m, T>, Expr<'m, T>) -> Expr<'m, T>, fn(f64, f64) -> f64);

#[rustfmt::skip]
fn functions<T: Real>() -> Vec<Function<T>> {
    fn truth(holds: bool) -> f64 { f64::from(u8::from(holds)) }
    vec![
        ("add", |x, y| x + y, |x, y| x + y),
        ("sub", |x, y| x - y, |x, y| x - y),
        ("mul", |x, y| x * y, |x, y| x * y),
        ("div", |x, y| x / y, |x, y| x / y),
        ("neg", |x, _| -x, |x, _| -x),
        ("abs", |x, _| x.abs(), |x, _| x.abs()),
        ("sqrt", |x, _| x.sqrt(), |x, _| x.sqrt()),
        ("exp", |x, _| x.exp(), |x, _| x.exp()),
        ("exp_m1", |x, _| x.exp_m1(), |x, _| x.exp_m1()),
        ("ln", |x, _| x.ln(), |x, _| x.ln()),
        ("ln_1p", |x, _| x.ln_1p(), |x, _| x.ln_1p()),
        ("sin", |x, _| x.sin(), |x, _| x.sin()),
        ("cos", |x, _| x.cos(), |x, _| x.cos()),
        ("tan", |x, _| x.tan(), |x, _| x.tan()),
        ("tanh", |x, _| x.tanh(), |x, _| x.tanh()),
        ("erf", |x, _| (x * T::ZERO + real::<T>(0.5)).erf(), |x, _| x * 0.0 + 0.520_499_877_813_046_5),
        ("floor", |x, _| x.floor(), |x, _| x.floor()),
        ("ceil", |x, _| x.ceil(), |x, _| x.ceil()),
        ("round", |x, _| x.round(), |x, _| x.round()),
        ("sigmoid", |x, _| x.sigmoid(), |x, _| 1.0 / (1.0 + (-x).exp())),
        ("powf", |x, y| x.powf(y), |x, y| x.powf(y)),
        ("atan2", |x, y| x.atan2(y), |x, y| x.atan2(y)),
        ("copysign", |x, y| x.copysign(y), |x, y| x.copysign(y)),
        ("minimum", |x, y| x.minimum(y), |x, y| if x.is_nan() || y.is_nan() { f64::NAN } else { x.min(y) }),
        ("maximum", |x, y| x.maximum(y), |x, y| if x.is_nan() || y.is_nan() { f64::NAN } else { x.max(y) }),
        ("mul_add", |x, y| x.mul_add(y, x), |x, y| x.mul_add(y, x)),
        ("div_or", |x, y| x.div_or(y, T::ONE), |x, y| if y == 0.0 { 1.0 } else { x / y }),
        ("less", |x, y| x.less(y).select(x, y), |x, y| if x < y { x } else { y }),
        ("less_equal", |x, y| x.less_equal(y).to_number(), |x, y| truth(x <= y)),
        ("greater", |x, y| x.greater(y).to_number(), |x, y| truth(x > y)),
        ("greater_equal", |x, y| x.greater_equal(y).to_number(), |x, y| truth(x >= y)),
        ("equal", |x, y| x.equal(y).to_number(), |x, y| truth(x == y)),
        ("not_equal", |x, y| x.not_equal(y).to_number(), |x, y| truth(x != y)),
        ("and", |x, y| (x.is_nan() & !y.is_finite()).to_number(), |x, y| truth(x.is_nan() && !y.is_finite())),
        ("or", |x, y| (x.is_nan() | y.is_finite()).to_number(), |x, y| truth(x.is_nan() || y.is_finite())),
    ]
}

for_each_real! {
    fn each_function_matches_the_hosts_on_every_pair_of_awkward_values<T>(queue) {
        let values = [0.0, 1.0, -1.0, 0.5, -2.5, 1e-9, 1e8, 3.25, f64::INFINITY, f64::NEG_INFINITY, f64::NAN].map(real::<T>);
        let x = Vector::from_ndarray(queue, &values).unwrap();
        let row = x.view().as_row();
        for functions in functions::<T>().chunks(18) {
            let mut outputs: Vec<_> = functions.iter().map(|_| Matrix::zeros(queue, x.len(), x.len()).unwrap()).collect();
            let map = Map::new();
            let (down, across) = (map.read(&x), map.read(&row));
            functions.iter().zip(&mut outputs).for_each(|((_, function, _), out)| map.write(out).set(function(down, across)));
            let done = map.run(queue, &[]).unwrap();
            for ((name, _, host), out) in functions.iter().zip(&outputs) {
                for ((i, j), got) in out.to_ndarray(queue, &[&done]).unwrap().indexed_iter() {
                    let (got, want) = (got.into_f64(), real::<T>(host(values[i].into_f64(), values[j].into_f64())).into_f64());
                    let is_near = want.is_finite() && (got - want).abs() <= 16.0 * epsilon::<T>() * want.abs();
                    assert!(is_near || got == want || (got.is_nan() && want.is_nan()), "{name} at {i}, {j}: {got}, not {want}");
                }
            }
        }
    }
}

for_each_real! {
    fn outputs_and_reductions_are_right_at_every_size_and_order<T>(queue) {
        let shapes = [(0, 3), (1, 1), (1, 70), (17, 1), (3, 300), (128, 128), (131, 127), (20_011, 2)];
        for ((rows, cols), [a_by_rows, b_by_rows]) in shapes.into_iter().flat_map(|shape| orders().map(move |order| (shape, order))) {
            let (a, b, scales) = (random::<T>(rows, cols, 1), random::<T>(rows, cols, 2), random::<T>(1, cols, 3));
            let (a_there, mut b_there) = (Guarded::new(queue, &a, a_by_rows), Guarded::new(queue, &b, b_by_rows));
            let (scales_there, mut places) = (Matrix::from_ndarray(queue, &scales).unwrap(), Matrix::zeros(queue, rows, cols).unwrap());
            let [mut sum, mut least, mut most] = [(); 3].map(|()| nan_scalar::<T>(queue));
            let (map, a_view, mut b_view) = (Map::new(), a_there.view(), b_there.view_mut());
            let (given, out) = (map.read(&a_view), map.write(&mut b_view));
            out.set(given.mul_add(map.read(&scales_there), out.get()));
            map.write(&mut places).set(map.row() * real::<T>(512.0) - map.col());
            map.sum(given, &mut sum);
            map.min(given, &mut least);
            map.max(out.get(), &mut most);
            let done = map.run(queue, &[]).unwrap();

            let got = b_there.read(queue, &done);
            Zip::from(&got).and(&a).and(&b).and_broadcast(&scales).for_each(|&got, &a, &b, &scale| {
                Exact::default().plus(a, scale).plus(b, T::ONE).check(got, 1.0);
            });
            let expected = Array2::from_shape_fn((rows, cols), |(i, j)| real(512.0 * i as f64 - j as f64));
            assert_same(&places.to_ndarray(queue, &[&done]).unwrap(), &expected);
            let [sum, least, most] = [sum, least, most].map(|it| it.get(queue, &[&done]).unwrap());
            a.iter().fold(Exact::default(), |total, &x| total.plus(x, T::ONE)).check(sum, 8.0);
            assert_eq!(least.into_f64(), a.iter().fold(f64::INFINITY, |least, x| least.min(x.into_f64())));
            assert_eq!(most.into_f64(), got.iter().fold(f64::NEG_INFINITY, |most, x| most.max(x.into_f64())));
        }
    }
}

#[test]
fn a_sum_keeps_its_digits_and_reductions_keep_infinity_and_nan() {
    for queue in queues() {
        let reduce = |values: &[f32]| {
            let (x, map) = (Vector::from_ndarray(queue, values).unwrap(), Map::new());
            let [mut sum, mut most] = [(); 2].map(|()| nan_scalar::<f32>(queue));
            map.sum(map.read(&x), &mut sum);
            map.max(map.read(&x), &mut most);
            let done = map.run(queue, &[]).unwrap();
            [sum, most].map(|it| it.get(queue, &[&done]).unwrap())
        };
        for len in [16_384, 3_000_001] {
            let mut values = vec![0.1; len];
            assert!((f64::from(reduce(&values)[0]) / (len as f64 * f64::from(0.1_f32)) - 1.0).abs() < 3e-7);
            values[77] = f32::INFINITY;
            assert_eq!(reduce(&values), [f32::INFINITY; 2]);
            values[len - 1] = f32::NAN;
            assert!(reduce(&values).iter().all(|total| total.is_nan()));
        }
    }
}

#[test]
fn a_map_is_one_launch_with_host_numbers_on_either_side() {
    let queue = queue();
    let mut x = Vector::from_ndarray(queue, &[1.0_f32, 3.0]).unwrap();
    let graph =
        Graph::record(queue, |queue| map::apply_in_place(queue, &mut x, |x| 8.0 / (1.0 + x) - 1.0, &[])).unwrap();
    assert_eq!(graph.launches(), 1);
    assert_eq!(x.to_ndarray(queue, &[&graph.replay(queue, &[]).unwrap()]).unwrap(), array![3.0, 1.0]);
}

#[test]
fn a_map_that_cannot_run_says_why() {
    let queue = queue();
    let vector = |len| Vector::<f32>::zeros(queue, len).unwrap();
    let (x, mut y, mut number) = (vector(3), vector(3), Scalar::new(queue, 0.0).unwrap());
    let says = |error: Error, cause: &str| assert!(error.to_string().contains(cause), "{error}");
    says(map::apply(queue, &x, &mut vector(4), |x| x, &[]).unwrap_err(), "3×1 and the map is 4×1");
    says(map::apply(queue, &x, &mut number, |x| x, &[]).unwrap_err(), "only an input's");
    says(map::apply(queue, &x, &mut x.share(), |x| x, &[]).unwrap_err(), "overlaps");
    says(map::apply(queue, &x, &mut y, |x| (0..300).fold(x, |x, _| x + 1.0), &[]).unwrap_err(), "too many");
    let (map, other) = (Map::new(), Map::new());
    let out = map.write(&mut y);
    says(map.run(queue, &[]).unwrap_err(), "sets nothing");
    out.set(other.read(&x));
    says(map.run(queue, &[]).unwrap_err(), "another map");
    other.sum(other.constant(1.0), &mut number);
    let counted = other.run(queue, &[]).unwrap();
    assert_eq!(number.get(queue, &[&counted]).unwrap(), 3.0);
}
