//! The handle: a queue, an allocator, a generator and the last message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use clflow::random::Generator;
use clflow::{Context, Device, Queue};

use crate::allocator::Allocator;
use crate::cl_command_queue;
use crate::pointers::{given, hand_over, null, offer, take_back, text};
use crate::status::{Result, Status, contain};

/// Where clflow runs, how it allocates and how it draws random numbers. Threads that share one take turns.
pub struct Handle {
    resources: Mutex<Resources>,
    message: Mutex<CString>,
}

pub struct Resources {
    pub queue: Queue,
    pub generator: Generator,
    allocator: Option<Arc<dyn clflow::Allocator>>,
}

thread_local! {
    /// The last message of this thread's calls that had no handle.
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Gives the status of `outcome`, and puts its message in `last`.
fn record(outcome: Result<()>, last: &mut CString) -> Status {
    let Err(failure) = outcome else { return Status::Success };
    *last = CString::new(failure.message.replace('\0', " ")).unwrap_or_default();
    failure.status
}

/// Runs a call that has no handle to leave its message in.
pub fn without_handle(work: impl FnOnce() -> Result<()>) -> Status {
    let outcome = contain(work);
    let status = outcome.as_ref().map_or_else(|failure| failure.status, |()| Status::Success);
    // The thread may be ending, as it is when an exit handler makes the call.
    MESSAGE.try_with(|last| record(outcome, &mut last.borrow_mut())).unwrap_or(status)
}

/// Runs a call on `handle`, which must be null or valid.
pub unsafe fn with_handle(handle: *mut Handle, work: impl FnOnce(&mut Resources) -> Result<()>) -> Status {
    // SAFETY: the pointer is null or valid.
    let Some(handle) = (unsafe { handle.as_ref() }) else { return without_handle(|| Err(null("the handle"))) };
    let mut resources = handle.resources.lock().unwrap_or_else(PoisonError::into_inner);
    let outcome = contain(|| work(&mut resources));
    record(outcome, &mut handle.message.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Handle {
    fn on(queue: Queue) -> Self {
        let resources = Resources { queue, generator: Generator::new(0), allocator: None };
        Self { resources: Mutex::new(resources), message: Mutex::default() }
    }
}

/// The caller's queue, on `known` if that is its context and device, and otherwise on a new context over those.
unsafe fn adopt(queue: cl_command_queue, known: Option<&Context>) -> Result<Queue> {
    if queue.is_null() {
        return Err(null("the queue"));
    }
    // SAFETY: the handle is valid.
    unsafe {
        let fresh = Context::builder().adopt_from_queue(queue)?;
        let same = known.filter(|known| known.as_raw() == fresh.as_raw() && known.device() == fresh.device());
        Ok(Queue::builder(same.unwrap_or(&fresh)).adopt(queue)?)
    }
}

/// Makes a handle with a context and a queue of its own, and a seed of 0. `device` is "cpu", "gpu", an index or part of
/// a name; or NULL for CLFLOW_DEVICE or else the best one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_create(device: *const c_char, handle: *mut *mut Handle) -> Status {
    // SAFETY: the pointers are null or valid.
    without_handle(|| unsafe {
        offer(handle, ptr::null_mut());
        hand_over("the handle's place", handle, || {
            let device = if device.is_null() { Device::preferred() } else { Device::select(text("device", device)?) };
            Ok(Handle::on(Queue::builder(&Context::builder().device(device?).build()?).build_in_order()?))
        })
    })
}

/// Makes a handle on the caller's in-order `queue`, which it retains.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_create_on_queue(queue: cl_command_queue, handle: *mut *mut Handle) -> Status {
    // SAFETY: the pointers are null or valid.
    without_handle(|| unsafe {
        offer(handle, ptr::null_mut());
        hand_over("the handle's place", handle, || adopt(queue, None).map(Handle::on))
    })
}

/// Waits for the handle's work, and releases all that it holds. NULL is ignored. Models outlive it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_destroy(handle: *mut Handle) -> Status {
    without_handle(|| {
        // SAFETY: the pointer is null or a handle that nothing else is using.
        unsafe { take_back(handle) };
        Ok(())
    })
}

/// Why the handle's last failed call failed, or "" if none has. The string lasts until its next failure. With NULL, the
/// same for this thread's calls that had no handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_last_message(handle: *const Handle) -> *const c_char {
    // SAFETY: the pointer is null or valid.
    match unsafe { handle.as_ref() } {
        Some(handle) => handle.message.lock().unwrap_or_else(PoisonError::into_inner).as_ptr(),
        None => MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr()),
    }
}

/// Lends the queue that all of the handle's work goes to. Ask it for the context to make buffers in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_get_queue(handle: *mut Handle, queue: *mut cl_command_queue) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe {
        with_handle(handle, |resources| {
            let raw = resources.queue.as_raw().unwrap_or(ptr::null_mut());
            offer(queue, raw);
            if queue.is_null() { Err(null("the queue's place")) } else { Ok(()) }
        })
    }
}

/// Sends later work to the caller's in-order `queue`, which the handle retains. Only events order it after work on the
/// old one. A queue of another context or device first waits for the old work, and keeps the allocator and the
/// generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_set_queue(handle: *mut Handle, queue: cl_command_queue) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe {
        with_handle(handle, |resources| {
            let (old, new) = (resources.queue.context(), adopt(queue, Some(resources.queue.context()))?);
            if (old.as_raw(), old.device()) != (new.context().as_raw(), new.context().device()) {
                new.context().set_allocator(resources.allocator.clone());
            }
            resources.queue = new;
            Ok(())
        })
    }
}

/// Takes all workspace from a copy of `allocator` from now on, or with NULL from the driver. An earlier allocator gets
/// each of its buffers back once the device has finished with it, and at the latest from `clflow_destroy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_set_allocator(handle: *mut Handle, allocator: *const Allocator) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe {
        with_handle(handle, |resources| {
            resources.allocator = given("allocator", allocator).ok().map(Allocator::checked).transpose()?;
            resources.queue.context().set_allocator(resources.allocator.clone());
            Ok(())
        })
    }
}

/// Starts the handle's random numbers again from `seed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_set_seed(handle: *mut Handle, seed: u64) -> Status {
    // SAFETY: the pointer is null or valid.
    unsafe {
        with_handle(handle, |resources| {
            resources.generator = Generator::new(seed);
            Ok(())
        })
    }
}

/// Waits for the work that the handle has put on its queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_synchronize(handle: *mut Handle) -> Status {
    // SAFETY: the pointer is null or valid.
    unsafe { with_handle(handle, |resources| Ok(resources.queue.finish()?)) }
}

/// Compiles the library's kernels for the handle's device, and stores them in the cache folder, so that no later call
/// waits for the compiler. It takes a few minutes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_precompile(handle: *mut Handle) -> Status {
    // SAFETY: the pointer is null or valid.
    unsafe { with_handle(handle, |resources| Ok(clflow::precompile(&resources.queue, |_, _| ())?)) }
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn clflow_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
