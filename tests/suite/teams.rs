//! One fit on several devices.

use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use clflow::ndarray::{Array1, Array2};
use clflow::{
    Allocator, Batch, Batches, Buffer, BufferRequest, Context, Device, Family, Glm, LinearRegression, Matrix, Pca,
    Penalty, Queue, Real, Rung, Team,
};

use crate::accuracy::conditioned;
use crate::oracle::{error_of, least_squares};
use crate::panel::{assert_each_near, assert_near, errors, tolerance};
use crate::support::*;

/// A queue on another device if there is one, and otherwise on another context.
fn second() -> &'static Queue {
    static SECOND: LazyLock<Queue> = LazyLock::new(|| {
        let own = queue().context().device();
        let is_other = |device: &Device| device.as_raw() != own.as_raw() && device.supports_f64() == own.supports_f64();
        strict(Context::builder().device(Device::all().unwrap().into_iter().find(is_other).unwrap_or(own.clone())))
    });
    &SECOND
}

fn every_rung_is_shared<T: Real>() {
    let team = Team::new(queue()).with_queue(second());
    let (x, y) = conditioned::<T>(40_000, 6, 100.0, 1);
    let (exact, _) = least_squares(x.view(), y.view(), true);
    for (rung, batch_rows) in [(Rung::OnePass, 40_000), (Rung::Refined, 25_000), (Rung::SecondGram, 3000)] {
        let mut source = Batches::split(&Batch::new(&x, &y), batch_rows).unwrap();
        let model = LinearRegression::new().rung(rung).fit_across(&team, &mut source).unwrap();
        assert!(error_of(&model, &exact) <= 10_f64.powf(-model.digits()) && model.rung() == rung);
        assert!(rung == Rung::OnePass || error_of(&model, &exact) <= 2.0 * epsilon::<T>());
        let rows = team.rows_by_queue();
        assert!(rows.iter().all(|&rows| rows > 0) && rows.iter().sum::<usize>() == 40_000, "{rows:?}");
    }
    let [firms, years] = [301, 7].map(|levels| (0..40_000).map(|row| row * row % 1009 % levels).collect::<Vec<u32>>());
    let batch = Batch::new(&x, &y).absorb(&firms).absorb(&years).cluster(&firms);
    let shared = LinearRegression::new().fit_across(&team, &mut Batches::new([batch.clone()])).unwrap();
    let alone = LinearRegression::new().fit_batch(queue(), batch).unwrap();
    assert_each_near(errors(&shared), &errors(&alone), 100.0 * tolerance::<T>());
    let (events, lasso) =
        (y.mapv(|it| real::<T>((it.into_f64() * 1e3).sin().abs())), Penalty::automatic_path(4, 0.1).folds(3));
    let batch = Batch::new(&x, &events);
    for (options, batch) in [
        (Glm::new(Family::Binomial), batch.clone().cluster(&firms)),
        (Glm::new(Family::Gaussian).penalty(lasso), batch),
    ] {
        let shared = options.fit_across(&team, &mut Batches::new([batch.clone()])).unwrap();
        let alone = options.fit_batch(queue(), batch).unwrap().coefficients().mapv(T::into_f64);
        assert_near(shared.coefficients().mapv(T::into_f64), alone.as_slice().unwrap(), 100.0 * tolerance::<T>());
    }
    let shared = Pca::new().fit_across(&team, &mut Batches::new([Batch::unlabelled(&x)])).unwrap();
    let ratios = shared.singular_values() / Pca::new().fit(queue(), &x).unwrap().singular_values();
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 1e4 * epsilon::<T>()));
}

#[test]
fn every_rung_is_shared_in_f32() {
    eprintln!("on devices {:?} and {:?}", queue().context().device().as_raw(), second().context().device().as_raw());
    every_rung_is_shared::<f32>();
}

#[test]
fn every_rung_is_shared_in_f64() {
    every_rung_is_shared::<f64>();
}

#[test]
fn two_pocl_devices_share_a_fit() {
    let has_pocl = Device::all().unwrap().iter().any(|device| device.platform().contains("Portable"));
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", "teams::every_rung_is_shared_in_f32", "--nocapture"]);
    if has_pocl {
        again.env("POCL_DEVICES", "pthread pthread").env("CLFLOW_DEVICE", "Portable");
    }
    let output = again.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    let (first, second) = said.lines().find_map(|line| line.strip_prefix("on devices ")?.split_once(" and ")).unwrap();
    assert!(first != second || !has_pocl, "{said}");
}

#[test]
fn a_slow_device_takes_fewer_rows() {
    struct Slow;
    impl Allocator for Slow {
        fn allocate(&self, request: &BufferRequest<'_>) -> clflow::Result<Buffer> {
            std::thread::sleep(Duration::from_millis(200));
            request.create(request.bytes())
        }

        fn release(&self, _: Buffer) {}
    }
    let (x, slow) = (random::<f32>(200_000, 4, 1), Context::builder().allocator(Arc::new(Slow)).cache_limit(0));
    let team = Team::new(queue()).with_queue(&strict(slow));
    Pca::new().fit(queue(), &x).unwrap();
    assert_eq!(Pca::new().fit_across(&team, &mut Batches::new([Batch::unlabelled(&x)])).unwrap().rows(), 200_000);
    assert!(team.rows_by_queue()[0] > team.rows_by_queue()[1], "{:?}", team.rows_by_queue());
}

#[test]
fn a_batch_stays_on_its_device_and_a_bad_value_keeps_its_place() {
    let (team, mut x) = (Team::new(queue()).with_queue(second()), random::<f32>(60_000, 4, 1));
    let (here, there) =
        (Matrix::from_ndarray(queue(), &Array2::eye(4)).unwrap(), Matrix::from_ndarray(second(), &x).unwrap());
    Pca::new().fit_across(&team, &mut Batches::new([&there, &here].map(Batch::unlabelled))).unwrap();
    assert_eq!(team.rows_by_queue(), [4, 60_000]);

    x[(20_000, 2)] = f32::NAN;
    let y = Array1::ones(60_000);
    let refused = LinearRegression::new().fit_across(&team, &mut Batches::new([Batch::new(&x, &y)]));
    assert!(refused.unwrap_err().to_string().contains("row 20000, column 2"));
}
