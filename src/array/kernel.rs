//! Handing typed arrays to kernels.

use std::fmt::Write;

use super::{AsMatMut, AsMatRef, Element, Real};
use crate::error::Result;
use crate::runtime::{Launch, Queue, Source};

impl<'a> Launch<'a> {
    /// Passes an array that the kernel only reads, for a parameter declared `MATRIX(const type, name)`.
    pub fn read<T: Element>(self, array: &'a impl AsMatRef<T>) -> Self {
        let view = array.as_mat_ref();
        self.buffer(view.access()).bytes(view.layout.for_kernel())
    }

    /// Passes an array that the kernel writes, and may read, for a parameter declared `MATRIX(type, name)`.
    pub fn write<T: Element>(self, array: &'a mut impl AsMatMut<T>) -> Self {
        let view = array.as_mat_mut();
        self.buffer(view.access()).bytes(view.layout().for_kernel())
    }

    /// Passes a number.
    pub fn value<T: Element>(self, value: T) -> Self {
        self.bytes(value)
    }

    /// Passes a count or an index, as a `long`.
    pub(crate) fn index(self, value: usize) -> Self {
        self.bytes(value as i64)
    }

    /// Passes a truth value, as an `int`.
    pub(crate) fn flag(self, value: bool) -> Self {
        self.bytes(i32::from(value))
    }

    /// Enqueues one of the library's kernels on at least `items` work-items.
    pub(crate) fn run_items(self, queue: &Queue, items: usize, deps: &[&crate::Event]) -> Result<crate::Event> {
        self.run(queue, items.div_ceil(queue.group_size()), deps)
    }
}

impl Queue {
    /// Starts a launch of one of the library's kernels, computing in `T`.
    pub(crate) fn kernel<T: Real>(&self, program: Source<'_>, name: &'static str) -> Result<Launch<'static>> {
        self.kernel_with::<T>(program, name, &[])
    }

    /// As [`Self::kernel`], for a program with compile-time parameters of its own.
    pub(crate) fn kernel_with<T: Real>(
        &self,
        program: Source<'_>,
        name: &'static str,
        parameters: &[(&str, usize)],
    ) -> Result<Launch<'static>> {
        self.require::<T>()?;
        let common = [("REAL_BITS", 8 * size_of::<T>()), ("VECTOR", self.profile().vector_width(size_of::<T>()))];
        let mut options = String::new();
        for (name, value) in common.iter().chain(parameters) {
            // Writing to a string cannot fail.
            let _ = write!(options, " -D{name}={value}");
        }
        self.untyped_kernel(program, name, &options)
    }

    pub(super) fn untyped_kernel(
        &self,
        program: Source<'_>,
        name: &'static str,
        options: &str,
    ) -> Result<Launch<'static>> {
        // Some compilers print their warnings, such as those about wide vectors, to the user's terminal.
        let options = format!("-w -DGROUP={} {options}", self.group_size());
        Ok(self.context().build_program(program, &options, self.site())?.kernel(name))
    }

    /// Fails unless the device can compute in `T`.
    pub(crate) fn require<T: Real>(&self) -> Result<()> {
        if size_of::<T>() == size_of::<f64>() && !self.profile().fp64 {
            let device = &self.profile().name;
            return Err(self.site().unsupported(format!("{device} has no f64 arithmetic; use f32 or another device")));
        }
        Ok(())
    }
}
