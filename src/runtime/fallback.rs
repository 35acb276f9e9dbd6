//! Giving way to the portable kernels when a driver will not build or launch faster ones.

use super::{Queue, Variant};
use crate::error::{Error, Result};

impl Queue {
    /// Has `attempt` do `work` with the context's variant and its tuned sizes. If that fails to build or launch, it gets
    /// the portable variant with the default sizes, now and from now on.
    pub(crate) fn or_portable<R>(
        &self,
        work: &'static str,
        mut attempt: impl FnMut(Variant, bool) -> Result<R>,
    ) -> Result<R> {
        let context = self.context();
        if !context.failed_work().contains(&work) {
            match attempt(self.variant(), true) {
                Err(error) if is_refusal(&error) && context.device().variants().contains(&Variant::PortableGpu) => {
                    log::warn!("the {} kernel for {work} gives way to the portable one: {error}", self.variant());
                    context.failed_work().push(work);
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
