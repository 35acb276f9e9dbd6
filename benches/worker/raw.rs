//! Raw OpenCL, for what the device and its driver can do at best: reading, copying and launching.

use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use clflow::ndarray::{Array2, ShapeBuilder};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{self, CL_DEVICE_TYPE_ALL};
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use crate::job::{Job, Number, Operand, Result, job};

/// Each work-item of `read_all` reads this many runs of 16 bytes.
const RUNS: usize = 16;

const KERNELS: &str = "
    #pragma OPENCL EXTENSION cl_khr_fp64 : enable
    __kernel void axpy(const __global REAL *x, __global REAL *y) { y[get_global_id(0)] += x[get_global_id(0)]; }
    __kernel void copy_all(const __global uint4 *x, __global uint4 *y) { y[get_global_id(0)] = x[get_global_id(0)]; }
    __kernel void read_all(const __global RUN *x, __global REAL *y) {
        __local REAL sums[256];
        RUN sum = 0;
        for (int i = 0; i < RUNS; i++) sum += x[(get_group_id(0) * RUNS + i) * 256 + get_local_id(0)];
        sums[get_local_id(0)] = dot(sum, (RUN)1);
        for (int gap = 128; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) < gap) sums[get_local_id(0)] += sums[get_local_id(0) + gap];
        }
        if (get_local_id(0) == 0) y[get_group_id(0)] = sums[0];
    }";

/// A context and an in-order queue of its own.
#[derive(Clone)]
pub struct Device {
    context: Rc<Context>,
    pub queue: Rc<CommandQueue>,
}

impl Device {
    /// Opens the same device as clflow has.
    pub fn open(like: &clflow::Device) -> Result<Self> {
        let all = device::get_all_devices(CL_DEVICE_TYPE_ALL)?.into_iter().map(device::Device::new);
        let mut same = all.filter(|device| device.name().is_ok_and(|name| name.trim() == like.name()));
        let context = Context::from_device(&same.next().ok_or("clflow's device is not among the loader's")?)?;
        Ok(Self { queue: Rc::new(CommandQueue::create_default(&context, 0)?), context: Rc::new(context) })
    }

    /// A buffer with the contiguous `matrix` as it lies.
    pub fn upload<T: Number>(&self, matrix: &Array2<T>) -> Result<Buffer<T>> {
        self.repeat(matrix.as_slice_memory_order().ok_or("the matrix is not contiguous")?, matrix.len())
    }

    /// A buffer of `len` elements that repeats `period`.
    fn repeat<T: Number>(&self, period: &[T], len: usize) -> Result<Buffer<T>> {
        // SAFETY: no host pointer is given.
        let mut buffer = unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, len, ptr::null_mut()) }?;
        for first in (0..len).step_by(period.len()) {
            let part = &period[..period.len().min(len - first)];
            // SAFETY: the write blocks, and ends within the buffer.
            unsafe { self.queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, first * size_of::<T>(), part, &[]) }?;
        }
        Ok(buffer)
    }

    /// The column-major matrix that starts at element `offset`.
    pub fn download<T: Number>(&self, buffer: &Buffer<T>, offset: usize, shape: (usize, usize)) -> Result<Array2<T>> {
        let mut values = vec![T::ZERO; shape.0 * shape.1];
        // SAFETY: the read blocks, and the driver checks its range.
        unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, offset * size_of::<T>(), &mut values, &[]) }?;
        Ok(Array2::from_shape_vec(shape.f(), values)?)
    }
}

/// `work` is the name of a kernel. The result is the end of its output.
pub fn prepare<T: Number>(device: &Device, work: &str, operands: &[Operand]) -> Result<Box<dyn Job>> {
    /// As in benches/compare/streams.py.
    const CHECKED_LEN: usize = 1 << 20;

    let (real, per_run) = if size_of::<T>() == 8 { ("double", 2) } else { ("float", 4) };
    let options = format!("-DREAL={real} -DRUN={real}{per_run} -DRUNS={RUNS}");
    let kernel = Kernel::create(&Program::create_and_build_from_source(&device.context, KERNELS, &options)?, work)?;
    let len = operands[0].rows * operands[0].cols;
    let (items, group, out_len) = match work {
        "axpy" => (len, len, len),
        "copy_all" => (len / per_run, 256, len),
        _ => (len / per_run / RUNS, 256, len / per_run / RUNS / 256),
    };
    let x = device.repeat(&operands[0].period::<T>()?.to_vec(), len)?;
    let checked = out_len.min(CHECKED_LEN);
    let y = device.repeat(&vec![T::ZERO; checked], out_len)?;

    let (queue, reader) = (Rc::clone(&device.queue), device.clone());
    let run = move |y: &mut Buffer<T>, calls| {
        let mut last: Option<Event> = None;
        for _ in 0..calls {
            let wait: Option<*mut c_void> = last.as_ref().map(Event::get);
            // SAFETY: the arguments are the kernel's, and the grid was sized to the buffers.
            last = Some(unsafe {
                kernel.set_arg(0, &x.get())?;
                kernel.set_arg(1, &y.get())?;
                queue.enqueue_nd_range_kernel(kernel.get(), 1, ptr::null(), &items, &group, wait.as_slice())?
            });
        }
        Ok(last.map_or(Ok(()), |event| event.wait())?)
    };
    job(y, run, move |y| Ok(vec![reader.download(y, out_len - checked, (checked, 1))?]))
}
