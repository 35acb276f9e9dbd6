//! Giving way to the portable kernels when a driver will not build or launch faster ones.

use super::{Queue, Variant};
use crate::error::{Error, Result};

impl Queue {
    /// Has `attempt` do `work` with the context's variant and its tuned sizes. If that fails to build or launch, it
    /// gets the portable variant with the default sizes, now and from now on.
    pub(crate) fn or_portable<R>(
        &self,
        work: &'static str,
        mut attempt: impl FnMut(Variant, bool) -> Result<R>,
    ) -> Result<R> {
        let context = self.context();
        if !context.has_failed(work) {
            match attempt(self.variant(), true) {
                Err(error) if is_refusal(&error) && context.device().variants().contains(&Variant::PortableGpu) => {
                    log::warn!("the {} kernel for {work} gives way to the portable one: {error}", self.variant());
                    context.note_failure(work);
                }
                outcome => return outcome,
            }
        }
        attempt(Variant::PortableGpu, false)
    }
}

/// Whether the driver turned a kernel down, as opposed to running out of memory for its arrays.
fn is_refusal(error: &Error) -> bool {
    match error {
        Error::Driver { function: "clCreateKernel" | "clEnqueueNDRangeKernel", code_name, .. } => {
            *code_name != "CL_MEM_OBJECT_ALLOCATION_FAILURE"
        }
        other => matches!(other, Error::Build { .. }),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use ndarray::Array2;

    use super::*;
    use crate::{Context, Device, LinearRegression, Matrix, blas};

    static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

    struct Recorder;

    impl log::Log for Recorder {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }

        fn log(&self, record: &log::Record<'_>) {
            WARNINGS.lock().unwrap().push(record.args().to_string());
        }

        fn flush(&self) {}
    }

    #[test]
    fn kernels_that_do_not_build_give_way_once_with_the_compilers_reason() {
        log::set_logger(&Recorder).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
        // Only NVIDIA's compiler takes the inline PTX.
        let device = Device::preferred().unwrap();
        let is_impostor = !device.variants().contains(&Variant::NvidiaMma);
        let device = device.with_profile(|profile| profile.nvidia_capability = Some((9, 0)));
        let context = Context::builder().device(device).variant(Variant::NvidiaMma).cache_dir(None).build().unwrap();
        let queue = context.queue();

        let host = Array2::from_shape_fn((32, 5), |(i, j)| ((i * j) % 7) as f64);
        let (x, mut gram) = (Matrix::from_ndarray(&queue, &host).unwrap(), Matrix::zeros(&queue, 5, 5).unwrap());
        for _ in 0..2 {
            blas::gemm(&queue, 1.0, x.t(), &x, 0.0, &mut gram, &[]).unwrap();
            assert_eq!(gram.to_ndarray(&queue, &[]).unwrap(), host.t().dot(&host));
            let model = LinearRegression::new().fit(&queue, &x, x.view().col(1).unwrap()).unwrap();
            assert!((model.coefficients()[(1, 0)] - 1.0).abs() < 1e-12);
        }
        let warnings = WARNINGS.lock().unwrap();
        let reasons: Vec<_> = warnings.iter().filter(|warning| warning.contains("gives way")).collect();
        assert_eq!(reasons.len(), if is_impostor { 2 } else { 0 }, "{reasons:?}");
        assert!(reasons.iter().all(|reason| reason.contains("CL_BUILD_PROGRAM_FAILURE")), "{reasons:?}");
    }
}
