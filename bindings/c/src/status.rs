//! What a call comes to.

use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use clflow::Error;

/// What a call came to. `clflow_last_message` has the details. Later releases may add codes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub enum Status {
    Success = 0,
    NullPointer = 1,
    InvalidArgument = 2,
    Shape = 3,
    NoDevice = 4,
    Unsupported = 5,
    OutOfMemory = 6,
    Driver = 7,
    Build = 8,
    NotPositiveDefinite = 9,
    Collinear = 10,
    NonFinite = 11,
    NoRows = 12,
    File = 13,
    Internal = 14,
    Singular = 15,
    NotConverged = 16,
    Separated = 17,
}

const MEANINGS: [(Status, &CStr); 18] = [
    (Status::Success, c"success"),
    (Status::NullPointer, c"a required pointer is null"),
    (Status::InvalidArgument, c"an argument cannot be used"),
    (Status::Shape, c"shapes or sizes do not agree"),
    (Status::NoDevice, c"no such OpenCL device was found"),
    (Status::Unsupported, c"the device cannot do this"),
    (Status::OutOfMemory, c"out of memory"),
    (Status::Driver, c"an OpenCL call failed"),
    (Status::Build, c"a kernel did not compile"),
    (Status::NotPositiveDefinite, c"the matrix is not positive definite"),
    (Status::Collinear, c"the features are collinear"),
    (Status::NonFinite, c"NaN or infinity was found"),
    (Status::NoRows, c"the data has no rows"),
    (Status::File, c"a file cannot be read or written"),
    (Status::Internal, c"a fault in clflow"),
    (Status::Singular, c"the matrix is singular"),
    (Status::NotConverged, c"an iteration did not converge"),
    (Status::Separated, c"the rows are separated, so the likelihood has no maximum"),
];

/// What a `clflow_status` means, as a string that lives for ever.
#[unsafe(no_mangle)]
pub extern "C" fn clflow_status_string(status: c_int) -> *const c_char {
    MEANINGS.iter().find(|(code, _)| *code as c_int == status).map_or(c"an unknown status", |(_, text)| text).as_ptr()
}

pub struct Failure {
    pub status: Status,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Status {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { status: self, message: message.into() }
    }
}

/// The failure of an argument that is none of its constants.
pub fn unknown(name: &str, value: u32) -> Failure {
    Status::InvalidArgument.because(format!("{name} is {value}, which none of its constants make"))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NoDevice { .. } | Error::DeviceNotFound { .. } => Status::NoDevice,
            Error::Driver { .. } => Status::Driver,
            Error::Build { .. } => Status::Build,
            Error::OutOfMemory { .. } => Status::OutOfMemory,
            Error::Unsupported { .. } => Status::Unsupported,
            Error::Shape { .. } => Status::Shape,
            Error::InvalidArgument { .. } => Status::InvalidArgument,
            Error::NotPositiveDefinite { .. } => Status::NotPositiveDefinite,
            Error::Singular { .. } => Status::Singular,
            Error::NotConverged { .. } => Status::NotConverged,
            Error::Separated { .. } => Status::Separated,
            Error::Collinear { .. } => Status::Collinear,
            Error::NonFinite { .. } => Status::NonFinite,
            Error::NoRows { .. } => Status::NoRows,
            Error::File { .. } => Status::File,
            _ => Status::Internal,
        };
        status.because(error.message())
    }
}

/// Runs `work`, and turns a panic into a failure.
pub fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Status::Internal.because(format!("clflow panicked: {}", text.unwrap_or("no reason was given"))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_its_message() {
        let Err(failure) = contain::<()>(|| panic!("planted {}", 1 + 1)) else { panic!("it succeeded") };
        assert!(matches!(failure.status, Status::Internal) && failure.message.ends_with("planted 2"));
    }
}
