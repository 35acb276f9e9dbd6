//! Sharing OpenCL objects with a program that uses the C API.

use std::ptr;

use clflow::ndarray::{Order, array};
use clflow::{Context, Error, Event, Gate, Lending, Matrix, Queue, Vector, blas, cl_sys as cl};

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
        let unused = Vector::<f32>::adopt(&context, buffer, 4).unwrap();
        assert_eq!(references(buffer), 2);
        drop(unused);
        assert_eq!(references(buffer), 1);

        assert!(matches!(Vector::<f32>::adopt(&context, buffer, 5), Err(Error::Shape { .. })));
        assert!(matches!(Vector::<f32>::adopt(queue().context(), buffer, 4), Err(Error::InvalidArgument { .. })));
        assert!(matches!(Event::adopt(queue().context(), signal), Err(Error::InvalidArgument { .. })));
        assert!(matches!(Queue::builder(queue().context()).adopt(raw_queue), Err(Error::InvalidArgument { .. })));

        let mut a = Matrix::from_buffer(Vector::adopt(&context, buffer, 4).unwrap(), 2, 2, Order::RowMajor).unwrap();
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
