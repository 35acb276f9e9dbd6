//! Launching kernels: the library's and its users' go through the same door.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::NoUninit;

use super::cancel::BYTE_COST;
use super::driver::{DriverResult, During, Space};
use super::graph::Step;
use super::kernel::Kernel;
use super::lock;
use super::merge::{Mergeable, Series};
use super::parameters::Given;
use super::recorder::{Draw, Recorder, Varying};
use super::{Access, Event, Program, Queue};
use crate::error::Result;

enum Argument {
    /// An index into `Launch::accesses`.
    Buffer(usize),
    /// A range of `Launch::values`.
    Value(Range<usize>),
    /// So many bytes.
    Local(usize),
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
    arguments: Vec<Argument>,
    values: Vec<u8>,
    /// Its arguments' views, and whatever it touches outside them.
    accesses: Vec<Access<'a>>,
    /// Work-items in all and in a group, along each dimension.
    geometry: Option<([usize; 3], [usize; 3])>,
    multiplications: f64,
    /// The types of the arguments, if they are a caller's.
    given: Vec<Given>,
    draw: Option<Draw>,
    series: Option<Series>,
}

impl Program {
    /// Starts a launch of the kernel called `name`.
    pub fn kernel<'a>(&self, name: &'a str) -> Launch<'a> {
        // Each stays under the 1 KiB that allocators serve from a thread's own cache.
        Launch {
            program: self.clone(),
            name,
            arguments: Vec::with_capacity(40),
            values: Vec::with_capacity(1000),
            accesses: Vec::with_capacity(15),
            geometry: None,
            multiplications: 0.0,
            given: Vec::new(),
            draw: None,
            series: None,
        }
    }
}

impl<'a> Launch<'a> {
    pub(crate) fn push_buffer(&mut self, access: Access<'a>) {
        self.arguments.push(Argument::Buffer(self.accesses.len()));
        self.accesses.push(access);
    }

    pub(crate) fn push_value<T: NoUninit>(&mut self, value: T) {
        // As in a struct, for `packed`.
        let start = self.values.len().next_multiple_of(align_of::<T>());
        self.values.resize(start, 0);
        self.values.extend_from_slice(bytemuck::bytes_of(&value));
        self.arguments.push(Argument::Value(start..self.values.len()));
    }

    pub(crate) fn push_local(&mut self, bytes: usize) {
        self.arguments.push(Argument::Local(bytes));
    }

    /// Notes the type of the next argument, to be checked against its parameter.
    pub(crate) fn expect<T>(&mut self, space: Space) {
        self.given.push(Given { index: self.arguments.len(), space, element: std::any::type_name::<T>() });
    }

    /// For a kernel that takes `place`, a seed, a stream and a position, as one argument, and draws so many `blocks`.
    pub(crate) fn drawing(self, place: [u64; 3], blocks: u64) -> Self {
        let is_place =
            |it: &_| matches!(it, Argument::Value(at) if self.values[at.clone()] == *bytemuck::bytes_of(&place));
        Self { draw: self.arguments.iter().position(is_place).map(|index| Draw { index, place, blocks }), ..self }
    }

    /// For a packed kernel of two buffers, that a graph may merge with its like if it runs on one group.
    pub(crate) fn merging(self, series: Series) -> Self {
        Self { series: Some(series), ..self }
    }

    /// For a kernel that computes far more than it reads.
    pub(crate) fn making(self, multiplications: f64) -> Self {
        Self { multiplications, ..self }
    }

    /// For a kernel that reaches beyond the views that it is given, to all of these.
    pub(crate) fn touching(mut self, accesses: impl IntoIterator<Item = Access<'a>>) -> Self {
        self.accesses.extend(accesses);
        self
    }

    /// Its time, in multiplications.
    fn work(&self) -> f64 {
        let bytes: f64 = self.accesses.iter().map(|access| access.region.bytes() as f64).sum();
        self.multiplications.max(BYTE_COST * bytes)
    }

    /// Moves the values so far behind the buffers, as one struct with 8-byte alignment. Drivers spend time on every
    /// argument, which shows in a kernel that often has little to do.
    pub(crate) fn packed(mut self) -> Self {
        self.arguments.retain(|argument| matches!(argument, Argument::Buffer(_)));
        self.values.resize(self.values.len().next_multiple_of(8), 0);
        self.arguments.push(Argument::Value(0..self.values.len()));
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
    /// The arguments must match the kernel's parameters in type. A mismatch is an error wherever the driver can tell,
    /// but it cannot see through a `typedef`, and may forget the types in a cached program. The kernel must stay within
    /// the arrays that it is given and write only those marked as written: on a CPU device, a stray access lands in
    /// this process's memory.
    #[track_caller]
    pub unsafe fn enqueue(self, queue: &Queue, deps: &[&Event]) -> Result<Event> {
        let queue = &queue.call("kernel launch");
        let (name, site) = (self.name, queue.site());
        let kernel = self.find_kernel(queue)?;
        let (items, local) = self.geometry.ok_or_else(|| site.invalid(format!("{name} has no grid; call `grid`")))?;
        let mut global = [0; 3];
        for i in 0..3 {
            let unusable = || site.invalid(format!("{name} cannot run {items:?} items in groups of {local:?}"));
            global[i] = items[i].checked_next_multiple_of(local[i]).ok_or_else(unusable)?;
        }
        if global.contains(&0) {
            return queue.after(deps);
        }
        if let Some(recorder) = &queue.recorder {
            return self.record(queue, recorder, &kernel, [(global, local, self.draw.map(Varying::Draw))], deps);
        }
        let submit = || {
            // SAFETY: this runs within a submission, and the caller vouches for the arguments' types and for the
            // kernel.
            let (_, event) = queue.submit(name, &self.accesses, deps, |lane, waits| unsafe {
                self.set_arguments(&kernel)?;
                lane.launch(&kernel.raw, &global, &local, waits)
            })?;
            Ok(event)
        };
        queue.paced(|| self.work(), submit)
    }

    /// Runs one of the library's kernels for each of `steps` in turn, on `groups(step)` work-groups, with the step as
    /// its first argument. That is one command, since an event for each launch would cost half as much again.
    pub(crate) fn run_steps(
        self,
        queue: &Queue,
        steps: Range<usize>,
        groups: impl Fn(usize) -> usize,
        deps: &[&Event],
    ) -> Result<Event> {
        let (kernel, accesses, size) = (self.find_kernel(queue)?, &self.accesses, queue.group_size());
        let geometry = |step| (items_of(queue, groups(step), size), [size, 1, 1]);
        if let Some(recorder) = &queue.recorder {
            let launches = steps.map(|step| (geometry(step).0, geometry(step).1, Some(Varying::Step(step as i64))));
            return self.record(queue, recorder, &kernel, launches, deps);
        }
        let batch = match queue.cancellation() {
            // A trace needs every launch's times.
            _ if queue.is_tracing() => 1,
            Some(_) => (queue.capabilities().launch_work::<f64>() / self.work()) as usize,
            None => usize::MAX,
        };
        let batch = batch.min(steps.len()).max(1);
        let submit = |ready: Event, first: usize| {
            let count = batch.min(steps.end - first);
            // SAFETY: this runs within a submission, and the library's kernels stay within their views.
            queue.submit_series(self.name, count, accesses, &[&ready], |lane, index, waits, is_last| unsafe {
                if index == 0 {
                    self.set_arguments(&kernel)?;
                }
                kernel.set_value(0, &((first + index) as i64).to_ne_bytes())?;
                let (global, local) = geometry(first + index);
                match is_last {
                    true => lane.launch(&kernel.raw, &global, &local, waits).map(Some),
                    false => lane.launch_unwatched(&kernel.raw, &global, &local, waits).map(|()| None),
                }
            })
        };
        let paced = |ready, first| queue.paced(|| self.work() * batch as f64, || submit(ready, first));
        steps.clone().step_by(batch).try_fold(queue.after(deps)?, paced)
    }

    fn find_kernel(&self, queue: &Queue) -> Result<Arc<Kernel>> {
        let (name, site) = (self.name, queue.site());
        let kernel = self.program.find_kernel(queue.context(), name, site)?;
        if kernel.parameters() != self.arguments.len() {
            let (wanted, given) = (kernel.parameters(), self.arguments.len());
            return Err(site.invalid(format!("{name} has {wanted} parameters but got {given}; an array counts as two")));
        }
        match (!self.given.is_empty()).then(|| kernel.mismatch(&self.given).or_else(|| self.excess(queue))).flatten() {
            Some(fault) => Err(site.invalid(format!("{name} cannot be launched: {fault}"))),
            None => Ok(kernel),
        }
    }

    /// What is wrong with its local memory, which some drivers answer by aborting.
    fn excess(&self, queue: &Queue) -> Option<String> {
        let sizes =
            self.arguments.iter().filter_map(|it| if let Argument::Local(bytes) = it { Some(*bytes) } else { None });
        let (bytes, most) = (sizes.fold(0, usize::saturating_add), queue.profile().local_bytes);
        (bytes > most).then(|| format!("it asks for {bytes} bytes of local memory, and the device has {most}"))
    }

    /// Adds `launches` to a graph, with a kernel object that keeps these arguments.
    fn record(
        &self,
        queue: &Queue,
        recorder: &Recorder,
        shared: &Arc<Kernel>,
        launches: impl IntoIterator<Item = ([usize; 3], [usize; 3], Option<Varying>)>,
        deps: &[&Event],
    ) -> Result<Event> {
        let (site, accesses) = (queue.site(), &self.accesses);
        let event = queue.order(accesses, deps)?.into_event();
        let identity = self.arguments.iter().map(|argument| match argument {
            Argument::Buffer(at) => Arc::as_ptr(&accesses[*at].allocation.raw).addr(),
            Argument::Value(range) => range.len(),
            Argument::Local(bytes) => *bytes,
        });
        let identity: Vec<usize> = identity.chain([Arc::as_ptr(shared).addr()]).collect();
        let mut recording = lock(&recorder.0);
        for (global, local, varying) in launches {
            let key = (identity.clone(), self.values.clone(), varying.is_some());
            let kernel = recording.kernel(key, || {
                let kernel = self.program.new_kernel(self.name, site)?;
                // SAFETY: the kernel is new, and whoever enqueues the launch vouches for the arguments.
                unsafe { self.set_arguments(&kernel) }.during(site).map(|()| kernel)
            })?;
            recording.push(self.name, site, Step::Launch { kernel, global, local, varying }, accesses, self.work())?;
            if let (Some(series), [x, y], Some(node)) = (self.series, &accesses[..], recording.nodes.last_mut())
                && global == local
            {
                let (kind, buffers) = (Arc::as_ptr(shared).addr(), [x, y].map(|it| Arc::clone(&it.allocation.raw)));
                node.mergeable = Some(Mergeable { series, kind, buffers, values: self.values.clone() });
            }
        }
        Ok(event)
    }

    /// # Safety
    /// The caller must be within a submission. A context's run one at a time, so no other thread is using the kernel.
    unsafe fn set_arguments(&self, kernel: &Kernel) -> DriverResult<()> {
        // SAFETY: the caller has the kernel to itself.
        self.arguments.iter().enumerate().try_for_each(|(index, argument)| unsafe {
            match argument {
                Argument::Buffer(at) => kernel.set_buffer(index, &self.accesses[*at].allocation.raw),
                Argument::Value(range) => kernel.set_value(index, &self.values[range.clone()]),
                Argument::Local(bytes) => kernel.set_local(index, *bytes),
            }
        })
    }

    /// Enqueues one of the library's kernels on `groups` work-groups of the variant's usual size.
    pub(crate) fn run(self, queue: &Queue, groups: usize, deps: &[&Event]) -> Result<Event> {
        self.run_groups(queue, groups, queue.group_size(), deps)
    }

    /// Enqueues one of the library's kernels on `groups` work-groups of `size` work-items.
    pub(crate) fn run_groups(self, queue: &Queue, groups: usize, size: usize, deps: &[&Event]) -> Result<Event> {
        // SAFETY: the kernels in `cl_kernels/` stay within their views once the primitive has checked the shapes.
        unsafe { self.grid(items_of(queue, groups, size), [size, 1, 1]).enqueue(queue, deps) }
    }
}

/// The grid of one of the library's kernels.
pub(super) fn items_of(queue: &Queue, groups: usize, size: usize) -> [usize; 3] {
    /// From here PoCL needs to see the true width, as it compiles a narrow grid's indices in 16 bits.
    const MOST_STACKED: usize = 65_534;

    if queue.context().stacks_groups() && groups <= MOST_STACKED { [size, 1, groups] } else { [groups * size, 1, 1] }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch").field("kernel", &self.name).finish_non_exhaustive()
    }
}
