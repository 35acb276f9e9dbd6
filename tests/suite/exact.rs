//! Weighted ridge regression in 1536-bit arithmetic, for data whose range is beyond the double-double oracle's.

use clflow::ndarray::{Array1, ArrayView1, ArrayView2};
use dashu_float::FBig;
use dashu_float::ops::{Abs, SquareRoot};

type Big = FBig;
type Column = Vec<Big>;

fn big(value: f64) -> Big {
    Big::try_from(value).unwrap().with_precision(1536).value()
}

fn dot(a: &[Big], b: &[Big]) -> Big {
    a.iter().zip(b).fold(big(0.0), |sum, (a, b)| sum + a * b)
}

/// By Gauss-Jordan elimination with row pivoting.
fn solve(mut rows: Vec<Column>, side: &[Big]) -> Column {
    rows.iter_mut().zip(side).for_each(|(row, side)| row.push(side.clone()));
    for j in 0..rows.len() {
        let best = (j..rows.len()).max_by_key(|&i| rows[i][j].clone().abs()).unwrap();
        rows.swap(j, best);
        let pivot: Column = rows[j].iter().map(|entry| entry / &rows[j][j]).collect();
        for row in &mut rows {
            let multiple = row[j].clone();
            row.iter_mut().zip(&pivot).skip(j).for_each(|(entry, pivot)| *entry -= &multiple * pivot);
        }
        rows[j] = pivot;
    }
    rows.into_iter().map(|mut row| row.pop().unwrap()).collect()
}

/// The solution of A·z = `side` with no part along the `dropped` vectors.
fn solve_without(mut a: Vec<Column>, side: &[Big], dropped: &[Column]) -> Column {
    let zeros = vec![big(0.0); dropped.len()];
    a.iter_mut().enumerate().for_each(|(j, row)| row.extend(dropped.iter().map(|vector| vector[j].clone())));
    a.extend(dropped.iter().map(|vector| [&vector[..], &zeros].concat()));
    solve(a, &[side, &zeros].concat())[..side.len()].to_vec()
}

fn plus_diagonal(a: &[Column], entry: impl Fn(usize) -> Big) -> Vec<Column> {
    let mut a = a.to_vec();
    a.iter_mut().enumerate().for_each(|(j, row)| row[j] += entry(j));
    a
}

/// The normal equations, with the features scaled to unit length.
pub struct Equations {
    a: Vec<Column>,
    side: Column,
    units: Column,
    /// The target's squares, and the rows with weight.
    squares: Big,
    rows: usize,
    intercept: bool,
}

impl Equations {
    pub fn new(x: ArrayView2<f64>, y: ArrayView1<f64>, weights: ArrayView1<f64>, intercept: bool) -> Self {
        let (rows, weights) = (weights.iter().filter(|&&it| it > 0.0).count(), weights.mapv(big).to_vec());
        let total = dot(&weights, &vec![big(1.0); weights.len()]);
        let centred = |column: ArrayView1<f64>| {
            let column = column.mapv(big).to_vec();
            let mean = if intercept { dot(&column, &weights) / &total } else { big(0.0) };
            column.into_iter().map(|value| value - &mean).collect::<Column>()
        };
        let weighted = |column: &Column| column.iter().zip(&weights).map(|(a, b)| a * b).collect::<Column>();
        let (x, y): (Vec<_>, _) = (x.columns().into_iter().map(centred).collect(), centred(y));
        let weighted_x: Vec<_> = x.iter().map(weighted).collect();
        let unit = |squares: Big| if squares > big(0.0) { big(1.0) / squares.sqrt() } else { big(1.0) };
        let units: Column = x.iter().zip(&weighted_x).map(|(a, b)| unit(dot(a, b))).collect();
        let products = |other: &Column, scale: &Big| {
            weighted_x.iter().zip(&units).map(|(column, unit)| dot(column, other) * unit * scale).collect::<Column>()
        };
        let a = x.iter().zip(&units).map(|(column, unit)| products(column, unit)).collect();
        Self { a, side: products(&y, &big(1.0)), squares: dot(&weighted(&y), &y), units, rows, intercept }
    }

    fn penalised(&self, alpha: f64) -> Vec<Column> {
        plus_diagonal(&self.a, |j| big(alpha) * self.units[j].sqr())
    }

    /// The shortest coefficients, after dropping the weakest direction among the features of each of the
    /// `dependencies`.
    pub fn coefficients(&self, alpha: f64, dependencies: &[Vec<usize>]) -> Array1<f64> {
        let (features, lifted) = (self.a.len(), plus_diagonal(&self.a, |_| big(1e-100)));
        let within = |set: &[usize], vector: &[Big]| {
            (0..features).map(|j| if set.contains(&j) { vector[j].clone() } else { big(0.0) }).collect::<Column>()
        };
        // Inverse iteration: among the set's features, and then among all.
        let weakest = |set: &Vec<usize>| {
            let own = plus_diagonal(&lifted, |j| big(if set.contains(&j) { 0.0 } else { 1e150 }));
            let mut vector = within(set, &(0..features).map(|j| big((j as f64 + 1.0).sqrt())).collect::<Column>());
            for a in [&own, &own, &own, &lifted, &lifted, &lifted] {
                vector = solve(a.clone(), &vector);
                let length = dot(&vector, &vector).sqrt();
                vector.iter_mut().for_each(|entry| *entry /= &length);
            }
            vector
        };
        let dropped: Vec<_> = dependencies.iter().map(weakest).collect();
        let in_own_units = |z: Column| z.iter().zip(&self.units).map(|(z, unit)| z * unit).collect::<Column>();
        let solution = in_own_units(solve_without(self.penalised(alpha), &self.side, &dropped));
        let null: Vec<_> = dependencies.iter().zip(&dropped).map(|(set, it)| in_own_units(within(set, it))).collect();
        let identity = plus_diagonal(&vec![vec![big(0.0); features]; features], |_| big(1.0));
        solve_without(identity, &solution, &null).iter().map(|value| value.to_f64().value()).collect()
    }

    /// The generalised cross-validation score of a penalty above zero.
    pub fn score(&self, alpha: f64) -> f64 {
        let (penalised, rows) = (self.penalised(alpha), big(self.rows as f64));
        let z = solve(penalised.clone(), &self.side);
        let fitted: Column = self.a.iter().map(|row| dot(row, &z)).collect();
        let squares = &self.squares - big(2.0) * dot(&z, &self.side) + dot(&z, &fitted);
        let used = |sum: Big, (j, column): (usize, &Column)| sum + &solve(penalised.clone(), column)[j];
        let df = self.a.iter().enumerate().fold(big(self.intercept.into()), used);
        (&rows * squares / (&rows - df).sqr()).to_f64().value()
    }
}

/// The relative error in norm, at any scale.
pub fn relative_error(found: ArrayView1<f64>, exact: ArrayView1<f64>) -> f64 {
    let norm = |values: ArrayView1<f64>| values.fold(0.0, |norm: f64, &value| norm.hypot(value));
    if found == exact { 0.0 } else { norm((&found - &exact).view()) / norm(exact) }
}
