//! Grows boosted regression trees from a `BinnedMatrix`. The device sums the histograms, and the host picks the splits.

use clflow::binning::{BinnedMatrix, Binning, histogram};
use clflow::ndarray::{Array1, Array2, s};
use clflow::random::{self, Generator};
use clflow::{Batch, Batches, Matrix, Queue, Result, Vector};

const ROWS: usize = 20_000;
const ROUNDS: usize = 30;
const DEPTH: usize = 4;
const LEARNING_RATE: f32 = 0.3;
/// The ridge penalty on a leaf's value.
const LAMBDA: f32 = 1.0;

enum Tree {
    Leaf(f32),
    /// Rows whose bin of `feature` is at most `bin` go to the first side.
    Split {
        feature: usize,
        bin: i32,
        sides: Box<[Tree; 2]>,
    },
}

impl Tree {
    fn predict(&self, bins: &Array2<i32>, row: usize) -> f32 {
        match self {
            Self::Leaf(value) => *value,
            Self::Split { feature, bin, sides } => sides[usize::from(bins[(row, *feature)] > *bin)].predict(bins, row),
        }
    }
}

struct Grower<'a> {
    queue: &'a Queue,
    data: &'a BinnedMatrix<f32>,
    bins: &'a Array2<i32>,
    gradients: Vector<f32>,
    hessians: Vector<f32>,
}

impl Grower<'_> {
    fn grow(&self, rows: Vec<u32>, depth: usize) -> Result<Tree> {
        let (queue, offsets) = (self.queue, self.data.cuts().offsets());
        let (listed, mut sums) =
            (Vector::from_ndarray(queue, &rows)?, Matrix::zeros(queue, offsets[offsets.len() - 1], 2)?);
        let summed = histogram(queue, self.data, &self.gradients, &self.hessians, Some(listed.view()), &mut sums, &[])?;
        let sums = sums.to_ndarray(queue, &[&summed])?;

        // No value is missing, so each feature's bins hold all of the rows.
        let [gradient, hessian] = [0, 1].map(|k| sums.slice(s![..offsets[1], k]).sum());
        let score = |gradient: f32, hessian: f32| gradient * gradient / (hessian + LAMBDA);
        let (mut best, mut best_score) = (None, score(gradient, hessian));
        for (feature, ends) in offsets.windows(2).enumerate().filter(|_| depth > 0) {
            let (mut g, mut h) = (0.0, 0.0);
            for (bin, sum) in (0..).zip(sums.slice(s![ends[0]..ends[1] - 1, ..]).rows()) {
                (g, h) = (g + sum[0], h + sum[1]);
                if score(g, h) + score(gradient - g, hessian - h) > best_score {
                    (best, best_score) = (Some((feature, bin)), score(g, h) + score(gradient - g, hessian - h));
                }
            }
        }
        let Some((feature, bin)) = best else { return Ok(Tree::Leaf(-LEARNING_RATE * gradient / (hessian + LAMBDA))) };
        let (left, right) = rows.into_iter().partition(|&row| self.bins[(row as usize, feature)] <= bin);
        Ok(Tree::Split { feature, bin, sides: Box::new([self.grow(left, depth - 1)?, self.grow(right, depth - 1)?]) })
    }
}

/// Five uniform features, and a target that no straight line fits.
fn sample(queue: &Queue, seed: u64) -> Result<(Array2<f32>, Array1<f32>)> {
    let mut x = Matrix::<f32>::zeros(queue, ROWS, 5)?;
    let drawn = random::uniform(queue, &mut Generator::new(seed), -2.0, 2.0, &mut x, &[])?;
    let x = x.to_ndarray(queue, &[&drawn])?;
    let y =
        x.rows().into_iter().map(|x| (2.0 * x[0]).sin() + x[1] * x[1] + if x[2] > 0.5 { x[3] } else { 0.0 }).collect();
    Ok((x, y))
}

fn main() -> Result<()> {
    let queue = &Queue::new()?;
    let ((x, y), (test_x, test_y)) = (sample(queue, 1)?, sample(queue, 2)?);
    let data = &Binning::new().bin_source(queue, &mut Batches::split(&Batch::new(&x, &y), 5000)?)?;
    let (bins, test_bins) = (&data.bins(queue)?, &data.cuts().bin(queue, Batch::unlabelled(&test_x))?.bins(queue)?);

    // The gradient of half the squared error is the prediction less the target, and its hessian is 1.
    let (mut errors, mut test_errors) = (-&y, -&test_y);
    for _ in 0..ROUNDS {
        let (gradients, hessians) = (Vector::from_ndarray(queue, &errors)?, Vector::from_ndarray(queue, &[1.0; ROWS])?);
        let tree = Grower { queue, data, bins, gradients, hessians }.grow((0..ROWS as u32).collect(), DEPTH)?;
        errors += &Array1::from_shape_fn(ROWS, |row| tree.predict(bins, row));
        test_errors += &Array1::from_shape_fn(ROWS, |row| tree.predict(test_bins, row));
    }
    let r_squared = 1.0 - test_errors.dot(&test_errors) / ROWS as f32 / test_y.var(0.0);
    println!("{data:?}\n{ROUNDS} trees of depth {DEPTH} get R² = {r_squared:.4} on new data");
    assert!(r_squared > 0.98);
    Ok(())
}
