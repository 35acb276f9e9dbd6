//! Sharing OpenCL objects with a program that uses the C API.

use std::ptr;
use std::sync::{Arc, Mutex};

use clflow::ndarray::{Order, array};
use clflow::{
    Allocator, Buffer, BufferRequest, Context, Error, Event, Gate, Lending, Matrix, Queue, Vector, blas, cl_sys as cl,
};

use crate::support::*;

fn references(buffer: cl::cl_mem) -> u32 {
    let mut count = 0_u32;
    // SAFETY: the buffer is alive, and the answer is one cl_uint.
    unsafe { cl::clGetMemObjectInfo(buffer, cl::CL_MEM_REFERENCE_COUNT, 4, (&raw mut count).cast(), ptr::null_mut()) };
    count
}

#[test]
fn a_callers_context_queue_buffer_and_event_are_adopted() {
    let device = queue().context().device().as_raw();
    let mut values = [1.0_f32, 2.0, 3.0, 4.0];
    // SAFETY: each handle is made here, and released once after its last use.
    unsafe {
        let raw_context = cl::clCreateContext(ptr::null(), 1, &device, None, ptr::null_mut(), ptr::null_mut());
        let raw_queue = cl::clCreateCommandQueue(raw_context, device, 0, ptr::null_mut());
        let buffer =
            cl::clCreateBuffer(raw_context, cl::CL_MEM_COPY_HOST_PTR, 16, values.as_mut_ptr().cast(), ptr::null_mut());
        let signal = cl::clCreateUserEvent(raw_context, ptr::null_mut());

        let context = Context::builder().cache_dir(None).adopt(raw_context, device).unwrap();
        let adopted = Queue::builder(&context).adopt(raw_queue).unwrap();
        assert_eq!((context.as_raw(), adopted.as_raw(), queue().as_raw()), (raw_context, Some(raw_queue), None));
        let unused = Vector::<f32>::adopt(&context, buffer).unwrap();
        assert_eq!(references(buffer), 2);
        drop(unused);
        assert_eq!(references(buffer), 1);

        assert_eq!(Vector::<f64>::adopt(&context, buffer).unwrap().len(), 2);
        assert!(matches!(Vector::<f32>::adopt(queue().context(), buffer), Err(Error::InvalidArgument { .. })));
        assert!(matches!(Event::adopt(queue().context(), signal), Err(Error::InvalidArgument { .. })));
        assert!(matches!(Queue::builder(queue().context()).adopt(raw_queue), Err(Error::InvalidArgument { .. })));

        let mut a = Matrix::from_buffer(Vector::adopt(&context, buffer).unwrap(), 2, 2, Order::RowMajor).unwrap();
        let scaled =
            blas::scale(&adopted, 10.0_f32, a.view_mut().diagonal(), &[&Event::adopt(&context, signal).unwrap()])
                .unwrap();
        assert!(!scaled.is_complete().unwrap());
        cl::clSetUserEventStatus(signal, cl::CL_COMPLETE);
        // No event: the adopted queue's own order is enough.
        cl::clEnqueueReadBuffer(
            raw_queue,
            buffer,
            cl::CL_TRUE,
            0,
            16,
            values.as_mut_ptr().cast(),
            0,
            ptr::null(),
            ptr::null_mut(),
        );

        let released = [
            cl::clReleaseEvent(signal),
            cl::clReleaseMemObject(buffer),
            cl::clReleaseCommandQueue(raw_queue),
            cl::clReleaseContext(raw_context),
        ];
        assert_eq!(released, [0; 4]);
        assert_eq!(a.get(&adopted, (1, 1), &[]).unwrap(), 40.0);
    }
    assert_eq!(values, [10.0, 2.0, 3.0, 40.0]);
}

#[test]
fn a_callers_command_runs_between_two_calls_on_lent_arrays() {
    let (queue, context) = (queue(), queue().context());
    let (mut x, mut y) = (Vector::<f32>::zeros(queue, 2).unwrap(), Vector::<f32>::zeros(queue, 3).unwrap());
    let gate = Gate::new(context).unwrap();
    let filled = x.fill(queue, 3.0, &[gate.event()]).unwrap();
    assert!(matches!(Lending::new().read(&x).lend(queue, &[]), Err(Error::Hazard { .. })));

    let mut tail = y.view_mut().slice(1..).unwrap();
    let loan = Lending::new().read(&x).write(&mut tail).lend(queue, &[&filled]).unwrap();
    let [(from, from_offset), (to, to_offset)] = loan.buffers()[..] else { panic!("two arrays were lent") };
    // SAFETY: the copy follows the loan's event and stays within the lent views.
    let copied = unsafe {
        let (own_queue, mut done) = (
            cl::clCreateCommandQueue(context.as_raw(), context.device().as_raw(), 0, ptr::null_mut()),
            ptr::null_mut(),
        );
        assert_eq!(
            cl::clEnqueueCopyBuffer(own_queue, from, to, from_offset, to_offset, 8, 1, &loan.ready(), &mut done),
            0
        );
        cl::clFlush(own_queue);
        let copied = loan.give_back(done).unwrap();
        cl::clReleaseEvent(done);
        (copied, own_queue)
    };
    assert!(matches!(blas::scale(queue, 2.0, &mut y, &[&filled]), Err(Error::Hazard { .. })));
    let scaled = blas::scale(queue, 2.0, &mut y, &[&copied.0]).unwrap();
    gate.open();
    assert_eq!(y.to_ndarray(queue, &[&scaled]).unwrap(), array![0.0, 6.0, 6.0]);
    // SAFETY: the queue was made above and is idle.
    unsafe { cl::clReleaseCommandQueue(copied.1) };
}

/// The references to any object, by its `query` function.
macro_rules! count {
    ($query:ident, $name:ident, $object:expr) => {{
        let mut count = 0_u32;
        assert_eq!(cl::$query($object, cl::$name, 4, (&raw mut count).cast(), ptr::null_mut()), 0);
        count
    }};
}

#[test]
fn adopting_and_lending_leave_every_reference_count_as_it_was() {
    let (device, no_code) = (queue().context().device().as_raw(), ptr::null_mut());
    // SAFETY: each handle is made here, and released once after its last use.
    unsafe {
        let raw_context = cl::clCreateContext(ptr::null(), 1, &device, None, ptr::null_mut(), no_code);
        let raw_queue = cl::clCreateCommandQueue(raw_context, device, 0, no_code);
        let signal = cl::clCreateUserEvent(raw_context, no_code);
        cl::clSetUserEventStatus(signal, cl::CL_COMPLETE);
        let counts = || {
            [
                count!(clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT, raw_context),
                count!(clGetCommandQueueInfo, CL_QUEUE_REFERENCE_COUNT, raw_queue),
                count!(clGetEventInfo, CL_EVENT_REFERENCE_COUNT, signal),
            ]
        };
        let before = counts();
        let context = Context::builder().adopt_from_queue(raw_queue).unwrap();
        assert_eq!((context.as_raw(), context.device().as_raw()), (raw_context, device));
        let (adopted, event) =
            (Queue::builder(&context).adopt(raw_queue).unwrap(), Event::adopt(&context, signal).unwrap());
        assert_eq!(counts(), before.map(|count| count + 1));

        assert_eq!(event.to_raw(&adopted).unwrap(), signal);
        assert_eq!(counts()[2], before[2] + 2);
        cl::clReleaseEvent(signal);
        drop((context, adopted, event));
        assert_eq!(counts(), before);
        assert_eq!(
            [cl::clReleaseEvent(signal), cl::clReleaseCommandQueue(raw_queue), cl::clReleaseContext(raw_context)],
            [0; 3]
        );
    }
}

#[test]
fn a_callers_kernel_on_its_own_queue_runs_between_two_calls_by_events_alone() {
    let (queue, context, no_code) = (queue(), queue().context(), ptr::null_mut());
    let source = c"__kernel void squares(__global float *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";
    // SAFETY: each handle is made here and released once, and the kernel stays within the buffer.
    unsafe {
        let own_queue = cl::clCreateCommandQueue(context.as_raw(), context.device().as_raw(), 0, no_code);
        let program = cl::clCreateProgramWithSource(context.as_raw(), 1, &source.as_ptr(), ptr::null(), no_code);
        assert_eq!(cl::clBuildProgram(program, 0, ptr::null(), c"".as_ptr(), None, ptr::null_mut()), 0);
        let kernel = cl::clCreateKernel(program, c"squares".as_ptr(), no_code);
        let buffer = cl::clCreateBuffer(context.as_raw(), cl::CL_MEM_READ_WRITE, 256, ptr::null_mut(), no_code);
        cl::clSetKernelArg(kernel, 0, size_of_val(&buffer), (&raw const buffer).cast());

        let (gate, mut x) = (Gate::new(context).unwrap(), Vector::<f32>::adopt(context, buffer).unwrap());
        let filled = x.fill(queue, 3.0, &[gate.event()]).unwrap();
        let (before, mut after) = (filled.to_raw(queue).unwrap(), ptr::null_mut());
        assert_eq!(cl::clEnqueueNDRangeKernel(own_queue, kernel, 1, ptr::null(), &64, &8, 1, &before, &mut after), 0);
        cl::clFlush(own_queue);
        let scaled = blas::scale(queue, 2.0, &mut x, &[&filled, &Event::adopt(context, after).unwrap()]).unwrap();
        assert!(!scaled.is_complete().unwrap());
        gate.open();
        assert_eq!(x.to_ndarray(queue, &[&scaled]).unwrap().to_vec(), [18.0; 64]);

        let events = [before, after].map(|event| cl::clReleaseEvent(event));
        let rest = [cl::clReleaseKernel(kernel), cl::clReleaseProgram(program), cl::clReleaseMemObject(buffer)];
        assert_eq!((events, rest, cl::clReleaseCommandQueue(own_queue)), ([0; 2], [0; 3], 0));
    }
}

/// Answers with buffers that it makes through the C API.
#[derive(Default)]
struct Foreign(Mutex<Vec<usize>>);

impl Allocator for Foreign {
    fn allocate(&self, request: &BufferRequest<'_>) -> clflow::Result<Buffer> {
        // SAFETY: the buffer is new, and `release` releases it.
        unsafe {
            let raw = cl::clCreateBuffer(
                request.raw_context(),
                cl::CL_MEM_READ_WRITE,
                request.bytes(),
                ptr::null_mut(),
                ptr::null_mut(),
            );
            self.0.lock().unwrap().push(raw as usize);
            request.adopt(raw)
        }
    }

    fn release(&self, buffer: Buffer) {
        self.0.lock().unwrap().retain(|&raw| raw != buffer.as_raw() as usize);
        // SAFETY: this is the reference from its creation.
        unsafe { cl::clReleaseMemObject(buffer.as_raw()) };
    }
}

#[test]
fn an_array_lies_in_the_very_buffer_that_the_allocator_made() {
    let foreign = Arc::new(Foreign::default());
    let queue = Context::builder().allocator(foreign.clone()).build().unwrap().queue();
    let x = Vector::<f32>::zeros(&queue, 10).unwrap();
    let lent = Lending::new().read(&x).lend(&queue, &[]).unwrap().buffers()[0].0;
    assert_eq!(*foreign.0.lock().unwrap(), [lent as usize]);
    queue.finish().unwrap();
    drop((x, queue));
    assert!(foreign.0.lock().unwrap().is_empty());
}
