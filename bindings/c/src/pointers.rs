//! Reading and writing through the caller's pointers. Each function needs its pointer to be null or valid.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use crate::status::{Failure, Result, Status};

pub fn null(name: &str) -> Failure {
    Status::NullPointer.because(format!("{name} is NULL"))
}

pub unsafe fn given<'a, T>(name: &str, pointer: *const T) -> Result<&'a T> {
    // SAFETY: the pointer is null or valid.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

pub unsafe fn list<'a, T>(name: &str, pointer: *const T, count: usize) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(null(name)),
        // SAFETY: the pointer is valid for `count` elements.
        _ => Ok(unsafe { slice::from_raw_parts(pointer, count) }),
    }
}

pub unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str> {
    // SAFETY: the pointer is null, or to a terminated string.
    let text = unsafe { given(name, pointer).map(|_| CStr::from_ptr(pointer)) }?;
    text.to_str().map_err(|_| Status::InvalidArgument.because(format!("{name} is not UTF-8")))
}

/// Writes to an output that the caller may have left out.
pub unsafe fn offer<T>(pointer: *mut T, value: T) {
    if !pointer.is_null() {
        // SAFETY: the pointer is valid.
        unsafe { pointer.write(value) };
    }
}

/// Gives the caller what `make` makes, to own.
pub unsafe fn hand_over<T>(name: &str, pointer: *mut *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    if pointer.is_null() {
        return Err(null(name));
    }
    // SAFETY: the pointer is valid.
    unsafe { pointer.write(Box::into_raw(Box::new(make()?))) };
    Ok(())
}

/// Drops what was handed over.
pub unsafe fn take_back<T>(pointer: *mut T) {
    if !pointer.is_null() {
        // SAFETY: the pointer came from `hand_over`, and the caller has finished with it.
        drop(unsafe { Box::from_raw(pointer) });
    }
}

/// Answers a question in OpenCL's manner: the count, the values, or both.
pub unsafe fn answer(all: &[f64], capacity: usize, values: *mut f64, count: *mut usize) -> Result<()> {
    // SAFETY: the pointer is null or valid.
    unsafe { offer(count, all.len()) };
    match (values.is_null(), count.is_null()) {
        (true, true) => return Err(null("each of values and count")),
        (true, false) => {}
        _ if capacity < all.len() => {
            return Err(Status::Shape.because(format!("there are {} values, but room for {capacity}", all.len())));
        }
        // SAFETY: the pointer is valid for `capacity` values.
        _ => unsafe { ptr::copy_nonoverlapping(all.as_ptr(), values, all.len()) },
    }
    Ok(())
}
