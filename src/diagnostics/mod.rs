//! Finding out whether clflow is right on a device, and how fast.

mod cases;
mod factorisations;
mod reference;
mod report;
pub(crate) mod speed;

pub use report::{Outcome, Report, Speed};

use crate::array::Real;
use crate::error::Result;
use crate::runtime::Queue;

/// An error may be this many units in the last place of the largest element. A sound device stays under a tenth of it.
const TOLERANCE: f64 = 1000.0;

/// Runs every primitive and some fits against references on the host, in each type that the device has, and measures
/// its speed. It takes about a minute, most of it in the compiler, and about 1 GB of the device's memory.
///
/// It makes a context of its own with the device and variant of `queue`, and [stops](Queue::cancel_when) when that is
/// told to. A wrong result or a failed call is no error, but a line of the report.
///
/// ```no_run
/// let report = clflow::diagnostics::check(&clflow::Queue::new()?)?;
/// assert!(report.passed, "{report}");
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn check(queue: &Queue) -> Result<Report> {
    let (call, context) = (queue.call("check"), queue.context());
    call.refuse_recording()?;
    let (own, mut report) = (&context.twin(context.variant())?.queue(), Report::on(context));
    check_in::<f32>(own, &mut report, || call.refuse_cancelled())?;
    if context.device().supports_f64() {
        check_in::<f64>(own, &mut report, || call.refuse_cancelled())?;
    }
    Ok(report)
}

fn check_in<T: Real>(queue: &Queue, report: &mut Report, go_on: impl Fn() -> Result<()>) -> Result<()> {
    check_results::<T>(queue, report, &go_on)?;
    match speed::measure::<T>(queue, &go_on) {
        Ok(speeds) => report.speeds.extend(speeds),
        Err(error @ crate::Error::Cancelled { .. }) => return Err(error),
        Err(error) => report.add::<T>("large arrays", Err(error), 0.0),
    }
    Ok(())
}

/// Makes the check's calls, whatever their results.
pub(crate) fn run_cases<T: Real>(queue: &Queue) -> Result<()> {
    let data = reference::Data::<T>::new(queue);
    cases::all::<T>().into_iter().try_for_each(|(_, case)| case(&data).map(drop))
}

fn check_results<T: Real>(queue: &Queue, report: &mut Report, go_on: impl Fn() -> Result<()>) -> Result<()> {
    let (data, epsilon) =
        (reference::Data::<T>::new(queue), if size_of::<T>() == 4 { f32::EPSILON.into() } else { f64::EPSILON });
    cases::all::<T>()
        .into_iter()
        .try_for_each(|(name, case)| go_on().map(|()| report.add::<T>(name, case(&data), TOLERANCE * epsilon)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Context, Device, DeviceKind, Error, LinearRegression, Matrix, Variant, blas};

    /// Each product is a thousandth too large.
    const IN_PRODUCTS: [&str; 3] =
        ["gemm", "#define JOIN_(", "#undef fma\n#define fma(a, b, c) ((a) * (b) * (real)1.001f + (c))\n#define JOIN_("];

    #[test]
    fn a_planted_fault_fails_the_calls_that_use_its_kernel_and_no_others() {
        let context =
            Context::builder().cache_dir(None).plant(["ops", "return y / x;", "return y / x * (real)1.001f;"]);
        let context = context.build().unwrap();
        let mut report = Report::on(&context);
        check_results::<f32>(&context.queue(), &mut report, || Ok(())).unwrap();
        let failed: Vec<_> = report.outcomes.iter().filter(|it| !it.passed).map(|it| it.name).collect();
        assert_eq!((report.passed, &failed[..]), (false, &["divide", "divide_rows", "divide_cols"][..]));
        assert!(report.to_string().contains("FAILED: divide_rows in f32"), "{report}");
    }

    #[test]
    fn an_untested_gpu_proves_its_tile_engine_once() {
        let gpu =
            Device::preferred().unwrap().with_profile(|it| (it.kind, it.nvidia_capability) = (DeviceKind::Gpu, None));
        let variant = [Variant::PortableGpu, Variant::Cpu].into_iter().find(|it| gpu.variants().contains(it)).unwrap();
        let options = Context::builder().device(gpu).variant(variant).f64_rate(0.5).ask_for_proof();
        let multiply = |context: &Context| {
            let (queue, gate) = (&context.queue(), crate::Gate::new(context).unwrap());
            let (a, mut c) = (Matrix::<f32>::identity(queue, 3).unwrap(), Matrix::zeros(queue, 3, 3).unwrap());
            blas::gemm(queue, 1.0, &a, &a, 0.0, &mut c, &[gate.event()]).map(drop)
        };
        let is_refused = |outcome: Result<()>| matches!(outcome, Err(error @ Error::Unsupported { .. }) if error.to_string().contains("clflow check"));
        let [faulty, sound] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let on = |folder: &tempfile::TempDir| options.clone().cache_dir(Some(folder.path().into()));
        assert!(is_refused(multiply(&on(&faulty).plant(IN_PRODUCTS).build().unwrap())));
        multiply(&on(&sound).build().unwrap()).unwrap();
        // Only the stored verdicts can explain these.
        assert!(is_refused(multiply(&on(&faulty).build().unwrap())));
        multiply(&on(&sound).plant(IN_PRODUCTS).build().unwrap()).unwrap();

        let (x, [_, old, new]) = (ndarray::array![1.0_f32, 2.0, 4.0], IN_PRODUCTS);
        let fit = |context: Context| LinearRegression::new().fit(&context.queue(), &x, &x).map(drop);
        fit(options.clone().cache_dir(None).build().unwrap()).unwrap();
        assert!(is_refused(fit(options.cache_dir(None).plant(["gram", old, new]).build().unwrap())));
    }
}
