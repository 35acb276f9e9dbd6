//! Handing typed arrays to kernels.

use std::fmt::{self, Display};
use std::hash::Hash;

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

/// The macros that a program is built with.
#[derive(Hash)]
struct Options<'a, V> {
    group_size: usize,
    for_driver: &'a str,
    lists: [&'a [(&'a str, V)]; 2],
}

impl<V: Display> Display for Options<'_, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Some compilers print their warnings, such as those about wide vectors, to the user's terminal.
        write!(f, "-w -DGROUP={}{}", self.group_size, self.for_driver)?;
        self.lists.iter().copied().flatten().try_for_each(|(name, value)| write!(f, " -D{name}={value}"))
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
        self.untyped_kernel(program, name, [&common, parameters])
    }

    pub(super) fn untyped_kernel<V: Hash + Display>(
        &self,
        program: Source<'_>,
        name: &'static str,
        lists: [&[(&str, V)]; 2],
    ) -> Result<Launch<'static>> {
        let options = Options { group_size: self.group_size(), for_driver: self.context().macros(), lists };
        Ok(self.context().build_program(program, options, self.site())?.kernel(name))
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
