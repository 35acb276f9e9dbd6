//! The C interface. The doc comments on its exports become those of include/clflow.h.
//!
//! Every export is unsafe on the same terms: each pointer is null, or valid for what the header says of it. Null
//! pointers and inconsistent values get a status.

#![allow(clippy::missing_safety_doc, reason = "the terms are the same for all, and stand above")]
#![allow(clippy::too_many_arguments, reason = "every primitive has four for its handle and events")]
#![allow(non_camel_case_types, reason = "OpenCL's names")]

#[macro_use]
mod call;
#[macro_use]
mod rows;

mod allocator;
mod batched;
mod blas;
mod glm;
mod handle;
mod inference;
mod lapack;
mod lu;
mod matrix;
mod ops;
mod orthogonal;
mod pca;
mod pointers;
mod regression;
mod sorting;
mod status;

use std::ffi::c_void;

type cl_command_queue = *mut c_void;
type cl_context = *mut c_void;
type cl_event = *mut c_void;
type cl_mem = *mut c_void;
