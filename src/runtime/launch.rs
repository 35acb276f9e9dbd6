//! Launching kernels: the library's and its users' go through the same door.

use std::fmt;
use std::ops::Range;

use bytemuck::Pod;

use super::{Access, Event, Program, Queue};
use crate::error::Result;

enum Argument<'a> {
    Buffer(Access<'a>),
    /// A range of `Launch::values`.
    Value(Range<usize>),
}

/// A kernel with its arguments and geometry, from [`Program::kernel`]. Give the arguments in the order of the kernel's
/// parameters. Arrays are marked as read or written, so the launch takes part in hazard tracking like any primitive.
///
/// ```
/// use clflow::{Queue, Vector, ndarray::array};
///
/// let queue = Queue::new()?;
/// let program = queue.context().program(
///     "__kernel void power(MATRIX(const float, x), float exponent, MATRIX(float, y)) {
///          long i = get_global_id(0);
///          if (i < LENGTH(x)) ITEM(y, i) = pow(ITEM(x, i), exponent);
///      }",
/// )?;
/// let x = Vector::from_ndarray(&queue, &array![1.0_f32, 2.0, 4.0])?;
/// let mut y = Vector::<f32>::zeros(&queue, 3)?;
/// let launch = program.kernel("power").read(&x).value(2.0_f32).write(&mut y).grid([3], [64]);
/// // SAFETY: the arguments match the parameters, and x and y are equally long.
/// let squared = unsafe { launch.enqueue(&queue, &[]) }?;
/// assert!((y.get(&queue, 2, &[&squared])? - 16.0).abs() < 1e-4);
/// # Ok::<(), clflow::Error>(())
/// ```
#[must_use = "a launch does nothing until it is enqueued"]
pub struct Launch<'a> {
    program: Program,
    name: &'a str,
    arguments: Vec<Argument<'a>>,
    values: Vec<u8>,
    /// Work-items in all and in a group, along each dimension.
    geometry: Option<([usize; 3], [usize; 3])>,
}

impl Program {
    /// Starts a launch of the kernel called `name`.
    pub fn kernel<'a>(&self, name: &'a str) -> Launch<'a> {
        Launch { program: self.clone(), name, arguments: Vec::new(), values: Vec::new(), geometry: None }
    }
}

impl<'a> Launch<'a> {
    pub(crate) fn buffer(mut self, access: Access<'a>) -> Self {
        self.arguments.push(Argument::Buffer(access));
        self
    }

    pub(crate) fn bytes(mut self, value: impl Pod) -> Self {
        let start = self.values.len();
        self.values.extend_from_slice(bytemuck::bytes_of(&value));
        self.arguments.push(Argument::Value(start..self.values.len()));
        self
    }

    /// Runs at least `items` work-items along each of one to three dimensions, in groups of `group`. The count is
    /// rounded up to whole groups, so the kernel must check its bounds.
    pub fn grid<const N: usize>(mut self, items: [usize; N], group: [usize; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a grid has one to three dimensions") };
        let pad = |sizes: [usize; N]| std::array::from_fn(|i| sizes.get(i).copied().unwrap_or(1));
        self.geometry = Some((pad(items), pad(group)));
        self
    }

    /// Enqueues the kernel after `deps`, without waiting. A grid with no items only passes `deps` on.
    ///
    /// # Safety
    /// The arguments must match the kernel's parameters in type. The kernel must stay within the arrays that it is given
    /// and write only those marked as written: on a CPU device, a stray access lands in this process's memory.
    #[track_caller]
    pub unsafe fn enqueue(self, queue: &Queue, deps: &[&Event]) -> Result<Event> {
        let queue = &queue.call("kernel launch");
        let (name, site) = (self.name, queue.site());
        let kernel = self.program.find_kernel(queue.context(), name, site)?;
        if kernel.parameters != self.arguments.len() {
            let (wanted, given) = (kernel.parameters, self.arguments.len());
            return Err(site.invalid(format!("{name} has {wanted} parameters but got {given}; an array counts as two")));
        }
        let (items, local) = self.geometry.ok_or_else(|| site.invalid(format!("{name} has no grid; call `grid`")))?;
        let mut global = [0; 3];
        for i in 0..3 {
            let unusable = || site.invalid(format!("{name} cannot run {items:?} items in groups of {local:?}"));
            global[i] = items[i].checked_next_multiple_of(local[i]).ok_or_else(unusable)?;
        }
        if global.contains(&0) {
            return queue.after(deps);
        }

        let buffer =
            |argument: &Argument<'a>| if let Argument::Buffer(access) = argument { Some(*access) } else { None };
        let accesses: Vec<Access<'_>> = self.arguments.iter().filter_map(buffer).collect();
        // SAFETY: the context's submissions run one at a time, so no other thread sets this kernel's arguments. All of
        // them are set here, and the caller vouches for their types and for the kernel.
        let (_, event) = queue.submit(&accesses, deps, |lane, waits| unsafe {
            for (index, argument) in self.arguments.iter().enumerate() {
                match argument {
                    Argument::Buffer(access) => kernel.raw.set_buffer(index, &access.allocation.raw)?,
                    Argument::Value(range) => kernel.raw.set_value(index, &self.values[range.clone()])?,
                }
            }
            lane.launch(&kernel.raw, &global, &local, waits)
        })?;
        Ok(event)
    }

    /// Enqueues one of the library's kernels on `groups` work-groups of the variant's usual size.
    pub(crate) fn run(self, queue: &Queue, groups: usize, deps: &[&Event]) -> Result<Event> {
        self.run_groups(queue, groups, queue.group_size(), deps)
    }

    /// Enqueues one of the library's kernels on `groups` work-groups of `size` work-items.
    pub(crate) fn run_groups(self, queue: &Queue, groups: usize, size: usize, deps: &[&Event]) -> Result<Event> {
        // SAFETY: the kernels in `cl_kernels/` stay within their views once the primitive has checked the shapes.
        unsafe { self.grid([groups * size], [size]).enqueue(queue, deps) }
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch").field("kernel", &self.name).finish_non_exhaustive()
    }
}
