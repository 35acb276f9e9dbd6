//! What every call with a wait list does around its own work.

use std::ptr;

use clflow::random::Generator;
use clflow::{Event, MatMut, Queue, Scalar, ops};

use crate::cl_event;
use crate::handle::{Handle, with_handle};
use crate::matrix::Typed;
use crate::pointers::{list, null, offer};
use crate::status::{Result, Status};

pub struct Call<'a> {
    pub queue: &'a Queue,
    pub generator: &'a mut Generator,
    /// The wait list.
    pub ready: Event,
}

impl Call<'_> {
    /// Has `work` leave its number in a scalar, and copies that to `out`.
    pub fn into_scalar<T: Typed>(
        self,
        out: MatMut<'_, T>,
        work: impl FnOnce(&Queue, &mut Scalar<T>, &[&Event]) -> clflow::Result<Event>,
    ) -> Result<Event> {
        let mut scalar = Scalar::new(self.queue, T::default())?;
        let found = work(self.queue, &mut scalar, &[&self.ready])?;
        Ok(ops::copy(self.queue, &scalar, out, &[&found])?)
    }
}

/// Adopts the wait list, runs `work`, and gives the caller its event. The pointers must be null or valid.
pub unsafe fn enqueue(
    handle: *mut Handle,
    (wait_count, waits, event): (u32, *const cl_event, *mut cl_event),
    work: impl FnOnce(Call<'_>) -> Result<Event>,
) -> Status {
    // SAFETY: the pointers are null or valid, and so are the events.
    unsafe {
        // The event's place may be within the wait list.
        let waits = list("the wait list", waits, wait_count as usize).map(<[cl_event]>::to_vec);
        with_handle(handle, |resources| {
            let queue = &resources.queue;
            let adopt = |raw: cl_event| match raw.is_null() {
                true => Err(null("an event in the wait list")),
                false => Ok(Event::adopt(queue.context(), raw)?),
            };
            let ready = Event::join(waits?.into_iter().map(adopt).collect::<Result<Vec<_>>>()?)?;
            let done = work(Call { queue, generator: &mut resources.generator, ready })?;
            offer(event, if event.is_null() { ptr::null_mut() } else { done.to_raw(queue)? });
            Ok(())
        })
    }
}

/// The body of an export. `$body` sees `$T` as the first matrix's type of number, and each matrix as an `Operand` of
/// that. A second list has the arrays of integers.
macro_rules! typed_call {
    ($handle:ident, $events:expr, [$first:ident $(, $rest:ident)*] $(, [$($whole:ident),*])?, |$call:ident, $T:ident| $body:expr) => {{
        let work = |$call: $crate::call::Call<'_>| {
            $(
                let mut integers = $crate::matrix::Buffers::<i32>::new($call.queue.context());
                $(
                    #[allow(unused_mut)]
                    // SAFETY: the export's pointers are null or valid.
                    let mut $whole = unsafe { integers.take(stringify!($whole), $whole) }?;
                )*
            )?
            // SAFETY: the export's pointers are null or valid.
            match $crate::matrix::Described::parts(unsafe { $crate::pointers::given(stringify!($first), $first) }?).0.element {
                $crate::matrix::CLFLOW_F32 => typed_call!(@f32, [$first $(, $rest)*], $call, $T, $body),
                $crate::matrix::CLFLOW_F64 => typed_call!(@f64, [$first $(, $rest)*], $call, $T, $body),
                other => Err($crate::status::Status::InvalidArgument
                    .because(format!("{} has the element type {other}, which is no real number", stringify!($first)))),
            }
        };
        // SAFETY: as above.
        unsafe { $crate::call::enqueue($handle, $events, work) }
    }};
    (@$real:ty, [$($matrix:ident),*], $call:ident, $T:ident, $body:expr) => {{
        type $T = $real;
        let mut buffers = $crate::matrix::Buffers::<$T>::new($call.queue.context());
        $(
            #[allow(unused_mut)]
            // SAFETY: the export's pointers are null or valid.
            let mut $matrix = unsafe { buffers.take(stringify!($matrix), $matrix) }?;
        )*
        Ok($body?)
    }};
}
