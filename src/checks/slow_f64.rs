//! What a device with slow f64 does with f32 data.

use ndarray::{Array1, Array2, Axis};

use crate::random::{self, Generator};
use crate::{
    Batch, BatchSource, Batches, Context, LinearModel, LinearRegression, Matrix, Moments, Pca, Queue, Result, Rung,
    Team, Variant,
};

const ROWS: usize = 750_000;

fn queue(f64_rate: f64) -> Queue {
    Context::builder().variant(Variant::PortableGpu).f64_rate(f64_rate).cache_dir(None).build().unwrap().queue()
}

fn slow() -> Queue {
    queue(1.0 / 64.0)
}

/// Whether any kernel that visits every row has been built to compute in f64.
fn has_summed_in_f64(queue: &Queue) -> bool {
    let of_passes = |(name, _): &(String, String)| ["gram", "gradient", "whiten"].contains(&name.as_str());
    let passes: Vec<_> = queue.context().attempted_builds().into_iter().filter(of_passes).collect();
    assert!(!passes.is_empty());
    passes.iter().any(|(_, options)| options.contains("REAL_BITS=64"))
}

/// Twelve features that share all but `own` of their spread, their target, and weights.
fn data(queue: &Queue, rows: usize, own: f32) -> (Array2<f32>, Array1<f32>, Array1<f32>) {
    let mut draws = Matrix::zeros(queue, rows, 15).unwrap();
    random::normal(queue, &mut Generator::new(1), 0.0, 1.0, &mut draws, &[]).unwrap();
    let draws = draws.to_ndarray(queue, &[]).unwrap();
    let x = Array2::from_shape_fn((rows, 12), |(i, j)| own * draws[(i, j)] + (1.0 - own) * draws[(i, 12)] + 1.0);
    let y = x.sum_axis(Axis(1)) + draws.column(13);
    (x, y, draws.column(14).mapv(|z| 1.0 + z.tanh() / 2.0))
}

#[track_caller]
fn assert_as_good(model: &LinearModel<f32>, wide: &LinearModel<f32>) {
    let gap = &model.coefficients() - &wide.coefficients();
    let error = (gap.pow2().sum() / wide.coefficients().pow2().sum()).sqrt();
    assert!(model.digits() >= wide.digits() && error <= 2.0 * f32::EPSILON, "{error:e}: {model:?}");
    assert_eq!((model.rank(), model.is_rank_in_doubt()), (wide.rank(), wide.is_rank_in_doubt()));
}

struct Stream<'a>(Batches<'a, f32>);

impl BatchSource<f32> for Stream<'_> {
    fn reset(&mut self) -> Result<bool> {
        Ok(false)
    }

    fn next(&mut self) -> Result<Option<Batch<'_, f32>>> {
        self.0.next()
    }
}

#[test]
fn data_that_can_be_read_again_keeps_its_digits_without_f64() {
    let (fast, slow, options) = (queue(0.5), slow(), LinearRegression::new());
    let (x, y, weights) = data(&fast, ROWS, 0.1);
    let batch = Batch::new(&x, &y).weights(&weights);
    let (wide, source) =
        (options.fit_batch(&fast, batch.clone()).unwrap(), || Batches::split(&batch, 400_000).unwrap());
    assert!(has_summed_in_f64(&fast));

    let refined = options.fit_batch(&slow, batch.clone()).unwrap();
    let (kept, moments) = options.fit_with_moments(&slow, batch.clone()).unwrap();
    assert_eq!((refined.rung(), kept.rung()), (Rung::Refined, Rung::OnePass));
    let shared = options.fit_across(&Team::new(&slow), &mut source()).unwrap();
    let (again, read) = (options.finalize(&slow, &moments).unwrap(), options.fit_source(&slow, &mut source()).unwrap());
    [refined, kept, again, read, shared].iter().for_each(|model| assert_as_good(model, &wide));

    let [wide, compensated] = [&fast, &slow].map(|queue| Pca::new().fit_batch(queue, batch.clone()).unwrap());
    let ratios = &compensated.singular_values() / &wide.singular_values();
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() <= f64::from(f32::EPSILON)), "{ratios}");
    assert!(!has_summed_in_f64(&slow));
}

#[test]
fn dependencies_and_exact_fits_are_settled_without_f64() {
    let (fast, slow) = (queue(0.5), slow());
    let (mut x, ..) = data(&fast, 20_000, 1.0);
    let twin = x.column(3).to_owned();
    x.column_mut(7).assign(&twin);
    let [wide, model] = [&fast, &slow].map(|queue| LinearRegression::new().fit(queue, &x, &twin).unwrap());
    assert_as_good(&model, &wide);
    assert!(model.rank() == 11 && model.residual_sd()[0] < 1e-10 && !has_summed_in_f64(&slow), "{model:?}");
}

#[test]
fn data_that_needs_f64_gets_it() {
    let (fast, options) = (queue(0.5), LinearRegression::new());
    let (x, y, _) = data(&fast, 20_000, 1e-4);
    let (for_fit, for_pca) = (slow(), slow());
    assert_as_good(&options.fit(&for_fit, &x, &y).unwrap(), &options.fit(&fast, &x, &y).unwrap());
    let [wide, repeated] = [&fast, &for_pca].map(|queue| Pca::new().fit(queue, &x).unwrap());
    assert_eq!(repeated.singular_values(), wide.singular_values());
    assert!(has_summed_in_f64(&for_fit) && has_summed_in_f64(&for_pca));
}

#[test]
fn a_stream_is_summed_in_f64_unless_fewer_digits_will_do() {
    let (x, y, _) = data(&slow(), 20_000, 0.1);
    for digits in [None, Some(6), Some(5)] {
        let (for_source, for_moments) = (slow(), slow());
        let options = digits.into_iter().fold(LinearRegression::new(), LinearRegression::digits);
        let streamed = options.fit_source(&for_source, &mut Stream(Batches::new([Batch::new(&x, &y)]))).unwrap();
        let mut moments = digits.into_iter().fold(Moments::new(&for_moments, 12, 1).unwrap(), Moments::digits);
        moments.partial_fit(&for_moments, Batch::new(&x, &y)).unwrap();
        assert_as_good(&options.finalize(&for_moments, &moments).unwrap(), &streamed);
        assert_eq!([&for_source, &for_moments].map(has_summed_in_f64), [digits != Some(5); 2]);
    }
}
