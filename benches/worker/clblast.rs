//! CLBlast's gemm, loaded at run time so that nothing else needs the library.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::rc::Rc;

use clflow::ndarray::Array2;
use libloading::{Library, library_filename};
use opencl3::memory::{Buffer, ClMem};

use crate::job::{Job, Number, Operand, Result, job};
use crate::raw::Device;

type Handle = *mut c_void;

/// `CLBlastSgemm` and `CLBlastDgemm`, as clblast_c.h declares them.
#[rustfmt::skip]
type Gemm<T> = unsafe extern "C" fn(
    layout: c_int, a_transpose: c_int, b_transpose: c_int, m: usize, n: usize, k: usize,
    alpha: T, a: Handle, a_offset: usize, a_pitch: usize, b: Handle, b_offset: usize, b_pitch: usize,
    beta: T, c: Handle, c_offset: usize, c_pitch: usize, queue: *mut Handle, event: *mut Handle,
) -> c_int;

const COLUMN_MAJOR: c_int = 102;
const AS_IT_IS: c_int = 111;
const TRANSPOSED: c_int = 112;

pub fn prepare<T: Number>(device: &Device, operands: &[Operand]) -> Result<Box<dyn Job>> {
    let [left, right] = operands else { return Err("gemm takes two operands".into()) };
    // SAFETY: CLBlast's initialisers are harmless, the symbol has this type, and the library is never unloaded.
    let gemm = unsafe {
        let library = Library::new(library_filename("clblast")).map_err(|error| format!("{error}; install CLBlast"))?;
        *Box::leak(Box::new(library)).get::<Gemm<T>>(if size_of::<T>() == 8 {
            "CLBlastDgemm"
        } else {
            "CLBlastSgemm"
        })?
    };
    let (m, n, k) = (left.rows, right.cols, left.cols);
    let form = |operand: &Operand| if operand.by_rows { (TRANSPOSED, operand.cols) } else { (AS_IT_IS, operand.rows) };
    let ((a_form, a_pitch), (b_form, b_pitch)) = (form(left), form(right));
    let (a, b) = (device.upload(&left.on_host::<T>()?)?, device.upload(&right.on_host::<T>()?)?);

    let (queue, reader) = (Rc::clone(&device.queue), device.clone());
    let run = move |c: &mut Buffer<T>, calls| {
        for _ in 0..calls {
            // SAFETY: the handles are alive, and CLBlast checks the sizes against the buffers.
            #[rustfmt::skip]
            let status = unsafe {
                gemm(
                    COLUMN_MAJOR, a_form, b_form, m, n, k, T::ONE, a.get(), 0, a_pitch, b.get(), 0, b_pitch,
                    T::ZERO, c.get(), 0, m, &mut queue.get(), ptr::null_mut(),
                )
            };
            if status != 0 {
                return Err(format!("CLBlast's gemm failed with {status}").into());
            }
        }
        Ok(queue.finish()?)
    };
    job(device.upload(&Array2::<T>::zeros((m, n)))?, run, move |c| Ok(vec![reader.download(c, 0, (m, n))?]))
}
