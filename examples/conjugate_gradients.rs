//! Conjugate gradients as a recorded graph. Every number stays on the device, and the host looks only now and then.

use clflow::map::Map;
use clflow::ndarray::{Array1, Array2};
use clflow::{Event, Graph, Matrix, Queue, Result, Scalar, Vector, blas};

const N: usize = 1000;
const STEPS_BETWEEN_LOOKS: usize = 25;
const TOLERANCE: f32 = 1e-6;

/// What a step reads and writes, for A·x = b.
struct Solver {
    a: Matrix<f32>,
    x: Vector<f32>,
    /// The residual, the direction, and A times that.
    r: Vector<f32>,
    p: Vector<f32>,
    ap: Vector<f32>,
    /// r·r before and after the step, and p·Ap.
    rr: Scalar<f32>,
    next_rr: Scalar<f32>,
    pap: Scalar<f32>,
    /// The r·r below which a step changes nothing.
    enough: f32,
}

impl Solver {
    fn new(queue: &Queue, a: &Array2<f32>, b: &Array1<f32>) -> Result<Self> {
        Ok(Self {
            a: Matrix::from_ndarray(queue, a)?,
            x: Vector::zeros(queue, b.len())?,
            r: Vector::from_ndarray(queue, b)?,
            p: Vector::from_ndarray(queue, b)?,
            ap: Vector::zeros(queue, b.len())?,
            rr: Scalar::new(queue, 0.0)?,
            next_rr: Scalar::new(queue, f32::INFINITY)?,
            pap: Scalar::new(queue, 0.0)?,
            enough: TOLERANCE * TOLERANCE * b.dot(b),
        })
    }

    fn step(&mut self, queue: &Queue) -> Result<Event> {
        blas::gemv(queue, 1.0, &self.a, &self.p, 0.0, &mut self.ap, &[])?;

        let measure = Map::new();
        let r = measure.read(&self.r);
        measure.sum(r * r, &mut self.rr);
        measure.sum(measure.read(&self.p) * measure.read(&self.ap), &mut self.pap);
        measure.run(queue, &[])?;

        let advance = Map::new();
        let (x, r, rr) = (advance.write(&mut self.x), advance.write(&mut self.r), advance.read(&self.rr));
        let alpha = rr.greater(self.enough).select(rr / advance.read(&self.pap), 0.0);
        x.set(x.get() + alpha * advance.read(&self.p));
        let next_r = r.get() - alpha * advance.read(&self.ap);
        r.set(next_r);
        advance.sum(next_r * next_r, &mut self.next_rr);
        advance.run(queue, &[])?;

        let turn = Map::new();
        let (p, beta) = (turn.write(&mut self.p), turn.read(&self.next_rr).div_or(turn.read(&self.rr), 0.0));
        p.set(turn.read(&self.r) + beta * p.get());
        turn.run(queue, &[])
    }
}

fn main() -> Result<()> {
    // The covariances of a first-order autoregression.
    let a = Array2::from_shape_fn((N, N), |(i, j)| 0.8_f32.powi(i.abs_diff(j).min(200) as i32));
    let truth = Array1::from_shape_fn(N, |i| ((i * i) as f32).sin());

    let queue = Queue::new()?;
    let mut solver = Solver::new(&queue, &a, &a.dot(&truth))?;
    let step = Graph::record(&queue, |queue| solver.step(queue))?;
    let take_steps = || (0..STEPS_BETWEEN_LOOKS).try_for_each(|_| step.replay(&queue, &[]).map(drop));

    let mut steps = 0;
    while solver.next_rr.get(&queue, &[])? > solver.enough && steps < N {
        take_steps()?;
        steps += STEPS_BETWEEN_LOOKS;
    }
    let x = solver.x.to_ndarray(&queue, &[])?;
    let error = (&x - &truth).fold(0.0_f32, |most, it| most.max(it.abs()));
    println!("{steps} steps of {} launches each; the largest error is {error:.1e}", step.launches());
    assert!(step.launches() <= 5 && x.iter().all(|it| it.is_finite()) && error < 1e-3);

    take_steps()?;
    assert_eq!(solver.x.to_ndarray(&queue, &[])?, x, "steps past convergence change nothing");
    Ok(())
}
