//! Moments, batch sources, and saved files.

use std::fs;

use clflow::ndarray::{Array2, array, s};
use clflow::{
    Batch, BatchSource, Batches, Error, Gate, LinearModel, LinearRegression, Matrix, Moments, Queue, Real, Result,
    Rung, Vector, ops,
};

use crate::oracle::*;
use crate::support::*;

/// Rows whose first feature trends, so that batches differ in their means and scales.
fn drifting<T: Real>(rows: usize) -> (Array2<T>, Array2<T>) {
    let mut x = random::<T>(rows, 3, 1);
    x.column_mut(0).indexed_iter_mut().for_each(|(i, x)| *x += real::<T>(1e3 + (i * i) as f64 / 100.0));
    let y = x.dot(&random::<T>(3, 1, 2)) + random::<T>(rows, 1, 3);
    (x, y)
}

fn finalize<T: Real>(queue: &Queue, moments: &Moments<T>) -> LinearModel<T> {
    LinearRegression::new().finalize(queue, moments).unwrap()
}

for_each_real! {
    fn any_split_and_any_order_of_merges_gives_the_one_pass_fit<T>(queue) {
        let (x, y) = drifting::<T>(700);
        let exact = least_squares(x.view(), y.column(0), true).0;
        for cuts in [&[0, 700][..], &[0, 0, 1, 2, 2, 350, 699, 700, 700], &[0, 3, 64, 65, 400, 700]] {
            let mut parts = vec![Moments::<T>::new(queue, 3, 1).unwrap(); 3];
            for (turn, cut) in cuts.windows(2).enumerate().rev() {
                let (x, y) = (x.slice(s![cut[0]..cut[1], ..]), y.slice(s![cut[0]..cut[1], ..]));
                parts[turn % 3].partial_fit(queue, Batch::new(&x, &y)).unwrap();
                let so_far = LinearRegression::new().finalize(queue, &parts[turn % 3]);
                assert!(matches!(so_far, Ok(_) | Err(Error::NoRows { .. })));
            }
            let mut all = Moments::new(queue, 3, 1).unwrap();
            [2, 0, 1].into_iter().for_each(|part| drop(all.merge(queue, &parts[part], &[]).unwrap()));
            let model = finalize(queue, &all);
            assert_honest(&model, &exact);
            let wanted = if has_f64() { (-epsilon::<T>().log10()).min(10.0) } else { 3.0 };
            assert!(model.rows() == 700 && model.digits() >= wanted, "{model:?}");
            assert_eq!(finalize(queue, &all).coefficients(), model.coefficients());
        }
    }
}

for_each_real! {
    fn update_and_merge_return_behind_a_closed_gate<T>(queue) {
        let ((x, y), gate) = (drifting::<T>(300), Gate::new(queue.context()).unwrap());
        let (mut late, targets) =
            (Matrix::from_ndarray(queue, &nans::<T>(300, 3)).unwrap(), Matrix::from_ndarray(queue, &y).unwrap());
        let written = ops::copy(queue, Matrix::from_ndarray(queue, &x).unwrap(), &mut late, &[gate.event()]).unwrap();
        let (mut moments, mut total) = (Moments::new(queue, 3, 1).unwrap(), Moments::new(queue, 3, 1).unwrap());
        assert!(matches!(moments.update(queue, Batch::new(&late, &targets), &[]), Err(Error::Hazard { .. })));
        let updated = moments.update(queue, Batch::new(&late, &targets), &[&written]).unwrap();
        let merged = total.merge(queue, &moments, &[&updated]).unwrap();
        assert!(!updated.is_complete().unwrap() && !merged.is_complete().unwrap());
        gate.open();
        assert_honest(&finalize(queue, &total), &least_squares(x.view(), y.column(0), true).0);
    }
}

for_each_real! {
    fn a_rejected_batch_is_reported_and_changes_nothing<T>(queue) {
        let (x, y) = drifting::<T>(50);
        let mut moments = Moments::new(queue, 3, 1).unwrap();
        moments.partial_fit(queue, Batch::new(&x, &y)).unwrap();
        let before = format!("{:?}", finalize(queue, &moments));
        // Long enough that a CPU sums it in two slabs, only one of them bad.
        let (mut long_x, long_y) = (random::<T>(300_000, 3, 1), random::<T>(300_000, 1, 2));
        long_x[(299_000, 1)] = T::nan();

        assert!(matches!(moments.partial_fit(queue, Batch::new(&y, &y)), Err(Error::Shape { .. })));
        assert!(matches!(moments.merge(queue, &Moments::new(queue, 2, 1).unwrap(), &[]), Err(Error::Shape { .. })));
        let refused = moments.partial_fit(queue, Batch::new(&long_x, &long_y)).unwrap_err();
        assert!(refused.to_string().contains("row 299000, column 1"), "{refused}");
        assert_eq!(format!("{:?}", finalize(queue, &moments)), before);

        moments.update(queue, Batch::new(&long_x, &long_y), &[]).unwrap();
        assert!(matches!(LinearRegression::new().finalize(queue, &moments), Err(Error::NonFinite { .. })));
        assert!(moments.check(queue).is_err() && moments.check(queue).is_ok());
        assert_eq!(format!("{:?}", finalize(queue, &moments)), before);
    }
}

for_each_real! {
    fn every_layout_of_source_gives_the_refined_fit<T>(queue) {
        let (x, y) = drifting::<T>(500);
        let exact = least_squares(x.view(), y.column(0), true).0;
        let by_cols = x.t().as_standard_layout().reversed_axes().to_owned();
        let (device_rows, device_cols) =
            (Matrix::from_ndarray(queue, &x).unwrap(), Matrix::from_ndarray(queue, &by_cols).unwrap());
        let host_columns: Vec<_> = x.columns().into_iter().map(|column| column.to_owned()).collect();
        let device_columns: Vec<_> =
            host_columns.iter().map(|column| Vector::from_ndarray(queue, column).unwrap()).collect();
        let wholes = [
            Batch::new(&x, &y),
            Batch::new(&by_cols, &y),
            Batch::new(&device_rows, &y),
            Batch::new(&device_cols, &y),
            Batch::from_columns(&host_columns, &y),
            Batch::from_columns(&device_columns, &y),
        ];
        for whole in wholes {
            let model = LinearRegression::new().fit_source(queue, &mut Batches::split(&whole, 123).unwrap()).unwrap();
            assert!(model.rung() >= Rung::Refined && error_of(&model, &exact) <= epsilon::<T>(), "{model:?}");
        }
    }
}

/// A source whose passes are scripted: each is a list of batches, and `None` is a failure.
struct Scripted {
    passes: std::vec::IntoIter<Vec<Option<Array2<f64>>>>,
    batches: std::vec::IntoIter<Option<Array2<f64>>>,
    current: [Array2<f64>; 2],
}

impl BatchSource<f64> for Scripted {
    fn reset(&mut self) -> Result<bool> {
        self.batches = self.passes.next().expect("one pass too many").into_iter();
        Ok(self.passes.len() > 0)
    }

    fn next(&mut self) -> Result<Option<Batch<'_, f64>>> {
        let Some(batch) = self.batches.next() else { return Ok(None) };
        let batch = batch.ok_or_else(|| Error::from_source("the disk is on fire"))?;
        self.current = [batch.slice(s![.., 1..]).to_owned(), batch.slice(s![.., ..1]).to_owned()];
        Ok(Some(Batch::new(&self.current[0], &self.current[1])))
    }
}

#[test]
fn a_stream_gets_one_pass_and_a_faulty_source_an_error() {
    let fit = |passes: Vec<Vec<Option<Array2<f64>>>>| {
        let mut source =
            Scripted { passes: passes.into_iter(), batches: Default::default(), current: Default::default() };
        LinearRegression::new().fit_source(queue(), &mut source)
    };
    let batch = |rows, cols| Some(random::<f64>(rows, cols, 1));
    let streamed = fit(vec![vec![batch(9, 3), batch(0, 3), batch(1, 3)]]).unwrap();
    assert_eq!((streamed.rows(), streamed.rung()), (10, Rung::OnePass));
    let message = |passes| fit(passes).unwrap_err().to_string();
    assert_eq!(message(vec![vec![batch(9, 3), None]]), "the disk is on fire");
    assert!(message(vec![vec![batch(9, 3), batch(9, 4)]]).contains("batch 1 has 3 features"));
    assert!(message(vec![vec![batch(9, 3)], vec![batch(8, 3)]]).contains("9 rows and then, after a reset, 8"));
    assert!(message(vec![vec![]]).contains("no rows"));
}

for_each_real! {
    fn moments_and_models_come_back_bit_for_bit<T>(queue) {
        let ((x, y), folder) = (drifting::<T>(80), tempfile::tempdir().unwrap());
        let (path, mut moments) = (folder.path().join("saved"), Moments::new(queue, 3, 1).unwrap());
        for _ in 0..2 {
            moments.save(queue, &path).unwrap();
            let mut loaded = Moments::<T>::load(queue, &path).unwrap();
            [&mut moments, &mut loaded]
                .into_iter()
                .for_each(|moments| moments.partial_fit(queue, Batch::new(&x, &y)).unwrap());
            assert_eq!(format!("{:?}", finalize(queue, &loaded)), format!("{:?}", finalize(queue, &moments)));
        }
        let model = LinearRegression::new().ridge_path([0.1, 1.0]).fit(queue, &x, &y).unwrap();
        model.save(&path).unwrap();
        assert_eq!(format!("{:?}", LinearModel::<T>::load(&path).unwrap()), format!("{model:?}"));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

const MODEL_V1: &[u8] = include_bytes!("../fixtures/model-v1.clflow");
const MOMENTS_V1: &[u8] = include_bytes!("../fixtures/moments-v1.clflow");

/// Both fixtures come from x = [k, k], y = 2k + 1 + (1, −1, −1, 1) for k = 1 to 4. The model is a ridge path over 0 and
/// 50.
#[test]
fn files_of_format_1_still_open() {
    let folder = tempfile::tempdir().unwrap();
    let (model_path, moments_path) = (folder.path().join("model"), folder.path().join("moments"));
    fs::write(&model_path, MODEL_V1).unwrap();
    fs::write(&moments_path, MOMENTS_V1).unwrap();
    let loaded = LinearModel::<f64>::load(model_path).unwrap();
    assert_eq!(
        (loaded.feature_names().unwrap(), loaded.target_names().unwrap()),
        (&["a", "b"].map(String::from)[..], &["y".to_owned()][..])
    );
    assert_eq!((loaded.alpha(), loaded.ridge_path().unwrap().alphas().to_vec()), (Some(0.0), vec![0.0, 50.0]));
    for model in [loaded, finalize(queue(), &Moments::load(queue(), moments_path).unwrap())] {
        assert_eq!((model.rows(), model.rank(), model.dependencies()), (4, 1, &[vec![0, 1]][..]));
        approx::assert_relative_eq!(
            model.predict(queue(), array![[10.0, 0.0]]).unwrap()[(0, 0)],
            11.0,
            max_relative = 1e-13
        );
        approx::assert_relative_eq!(model.residual_sd()[0], 2.0_f64.sqrt(), max_relative = 1e-13);
    }
}

#[test]
fn a_truncated_damaged_newer_or_foreign_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let message = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        LinearModel::<f64>::load(&path).unwrap_err().to_string()
    };
    let changed = |at: usize| [&MODEL_V1[..at], &[MODEL_V1[at] ^ 8], &MODEL_V1[at + 1..]].concat();
    assert!((0..MODEL_V1.len()).all(|len| message(&MODEL_V1[..len]).contains("truncated or damaged")));
    assert!(message(&changed(40)).contains("truncated or damaged"));
    assert!(message(&changed(8)).contains("format 9, but this clflow reads up to 3"));
    assert!(message(MOMENTS_V1).contains("not a file of clflow models"));
    fs::write(&path, MODEL_V1).unwrap();
    assert!(LinearModel::<f32>::load(&path).unwrap_err().to_string().contains("for f64 data, not f32"));
    assert!(matches!(LinearModel::<f64>::load(&path).unwrap().save(path.join("no folder")), Err(Error::File { .. })));
}

#[test]
fn a_source_can_lend_blocks_of_device_arrays() {
    struct Blocks(Matrix<f32>, usize);
    impl BatchSource<f32> for Blocks {
        fn reset(&mut self) -> clflow::Result<bool> {
            self.1 = 0;
            Ok(true)
        }

        fn next(&mut self) -> clflow::Result<Option<Batch<'_, f32>>> {
            let rows = self.1..self.0.nrows().min(self.1 + 40);
            self.1 = rows.end;
            let (x, y) = self.0.view().block(rows.clone(), ..)?.split_at_col(2)?;
            Ok((!rows.is_empty()).then(|| Batch::from_device_views(x, y, None)))
        }
    }
    let mut table = random::<f32>(100, 3, 1);
    table.rows_mut().into_iter().for_each(|mut row| row[2] = 2.0 * row[0] - row[1]);
    let mut source = Blocks(Matrix::from_ndarray(queue(), &table).unwrap(), 0);
    let model = LinearRegression::new().fit_source(queue(), &mut source).unwrap();
    assert!(
        model.rows() == 100
            && model.coefficients().iter().zip([2.0, -1.0]).all(|(got, want)| (got - want).abs() < 1e-5)
    );
}
