//! Handing typed arrays to kernels.

use std::fmt::{self, Display};
use std::hash::Hash;

use super::{AsMatMut, AsMatRef, Element, MatMut, MatRef, Real};
use crate::error::Result;
use crate::runtime::{Launch, Program, Queue, Source, Space};

impl<'a> Launch<'a> {
    /// Passes an array that the kernel only reads, for a parameter declared `MATRIX(const type, name)`.
    pub fn read<T: Element>(mut self, array: &'a impl AsMatRef<T>) -> Self {
        self.expect::<T>(Space::Global);
        self.push_input(array.as_mat_ref());
        self
    }

    /// Passes an array that the kernel writes, and may read, for a parameter declared `MATRIX(type, name)`.
    pub fn write<T: Element>(mut self, array: &'a mut impl AsMatMut<T>) -> Self {
        self.expect::<T>(Space::Global);
        self.push_output(array.as_mat_mut());
        self
    }

    /// Passes a number.
    pub fn value<T: Element>(mut self, value: T) -> Self {
        self.expect::<T>(Space::Private);
        self.push_value(value);
        self
    }

    /// Gives each work-group room for `len` elements, for a parameter declared `__local type *name`.
    pub fn local<T: Element>(mut self, len: usize) -> Self {
        self.expect::<T>(Space::Local);
        self.push_local(len.max(1).saturating_mul(size_of::<T>()));
        self
    }

    pub(crate) fn push_input<T: Element>(&mut self, view: MatRef<'a, T>) {
        self.push_buffer(view.access());
        self.push_value(view.layout.for_kernel());
    }

    pub(crate) fn push_output<T: Element>(&mut self, view: MatMut<'a, T>) {
        self.push_buffer(view.access());
        self.push_value(view.layout().for_kernel());
    }

    /// Enqueues one of the library's kernels on at least `items` work-items.
    pub(crate) fn run_items(self, queue: &Queue, items: usize, deps: &[&crate::Event]) -> Result<crate::Event> {
        self.run(queue, items.div_ceil(queue.group_size()), deps)
    }
}

/// The macros that a program is built with.
#[derive(Hash)]
struct Options<'a, M> {
    group_size: usize,
    for_driver: &'a str,
    lists: [&'a [(&'a str, usize)]; 2],
    more: M,
}

impl<M: Display> Display for Options<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Some compilers print their warnings, such as those about wide vectors, to the user's terminal.
        write!(f, "-w -DGROUP={}{}", self.group_size, self.for_driver)?;
        self.lists.iter().copied().flatten().try_for_each(|&(name, value)| match name {
            "MOST_REGISTERS" => write!(f, " -D{name}={value} -cl-nv-maxrregcount={value}"),
            _ => write!(f, " -D{name}={value}"),
        })?;
        self.more.fmt(f)
    }
}

impl Queue {
    /// One of the library's programs, built with the macros in `lists`.
    pub(crate) fn program(&self, source: Source<'_>, lists: [&[(&str, usize)]; 2]) -> Result<Program> {
        self.program_and(source, lists, "")
    }

    /// As [`Self::program`], with `more` options, each after a space.
    pub(crate) fn program_and(
        &self,
        source: Source<'_>,
        lists: [&[(&str, usize)]; 2],
        more: impl Display + Hash,
    ) -> Result<Program> {
        let options = Options { group_size: self.group_size(), for_driver: self.context().macros(), lists, more };
        self.context().build_program(source, options, self.site())
    }

    /// Elements in one vector of the CPU kernels.
    pub(crate) fn vector_width<T>(&self) -> usize {
        self.capabilities().vector_width(size_of::<T>())
    }

    /// Fails unless the device can compute in `T`.
    pub(crate) fn require<T: Real>(&self) -> Result<()> {
        if size_of::<T>() == size_of::<f64>() && !self.capabilities().fp64 {
            let device = &self.profile().name;
            return Err(self.site().unsupported(format!("{device} has no f64 arithmetic; use f32 or another device")));
        }
        Ok(())
    }
}
