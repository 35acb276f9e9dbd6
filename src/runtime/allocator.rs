//! Where the pool gets its buffers: from the driver, or from the caller.

use std::fmt;
use std::sync::Arc;

use super::driver::{RawBuffer, RawContext};
use super::{Device, DeviceKind};
use crate::error::{CallSite, Error, Result};

/// A source of device memory for a [`Context`](crate::Context), in place of the driver.
///
/// Every array and workspace of the context lies in a buffer from here. The context's pool still reuses them, since it
/// alone knows what work is pending on each; a [`cache_limit`](crate::ContextBuilder::cache_limit) of zero turns that
/// off. Both methods may be called on any thread, and must not enqueue work on the context.
///
/// ```
/// use std::sync::Arc;
/// use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
///
/// use clflow::{Allocator, Buffer, BufferRequest, Context, Vector};
///
/// #[derive(Default)]
/// struct Counting(AtomicUsize);
///
/// impl Allocator for Counting {
///     fn allocate(&self, request: &BufferRequest<'_>) -> clflow::Result<Buffer> {
///         let buffer = request.create(request.bytes())?;
///         self.0.fetch_add(buffer.bytes(), Relaxed);
///         Ok(buffer)
///     }
///
///     fn release(&self, buffer: Buffer) {
///         self.0.fetch_sub(buffer.bytes(), Relaxed);
///     }
/// }
///
/// let counting = Arc::new(Counting::default());
/// let queue = Context::builder().allocator(counting.clone()).build()?.queue();
/// let x = Vector::<f32>::zeros(&queue, 1024)?;
/// assert_eq!(counting.0.load(Relaxed), 4096);
/// # Ok::<(), clflow::Error>(())
/// ```
pub trait Allocator: Send + Sync + 'static {
    /// A buffer of at least [`request.bytes()`](BufferRequest::bytes), with any contents. After a failure the pool
    /// releases its cache and asks once more.
    fn allocate(&self, request: &BufferRequest<'_>) -> Result<Buffer>;

    /// Takes back a buffer that it gave. The device has finished with it, so it may be handed out again at once.
    fn release(&self, buffer: Buffer);
}

impl fmt::Debug for dyn Allocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Allocator")
    }
}

/// Device memory in an [`Allocator`]'s hands. Dropping it releases it.
#[derive(Debug)]
pub struct Buffer {
    pub(super) raw: Arc<RawBuffer>,
    pub(super) context: Arc<RawContext>,
    pub(super) bytes: usize,
}

impl Buffer {
    /// Its size.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

/// What an [`Allocator`] is asked for, and its means of answering.
#[derive(Debug)]
pub struct BufferRequest<'a> {
    pub(super) context: &'a Arc<RawContext>,
    pub(super) device: &'a Device,
    pub(super) bytes: usize,
    pub(super) at: CallSite,
}

impl BufferRequest<'_> {
    /// The least size that will do.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The device that the buffer is for.
    pub fn device(&self) -> &Device {
        self.device
    }

    /// A new buffer from the driver.
    pub fn create(&self, bytes: usize) -> Result<Buffer> {
        // PoCL allocates any other buffer at its first use, and aborts the process if it cannot.
        let allocate = if self.device.kind() == DeviceKind::Cpu { RawBuffer::pinned } else { RawBuffer::new };
        match allocate(self.context, bytes) {
            Ok(raw) => Ok(Buffer { raw: Arc::new(raw), context: Arc::clone(self.context), bytes }),
            Err(failure) if failure.is_out_of_memory() => Err(self.refuse(failure.code_name())),
            Err(failure) => Err(failure.at(self.at)),
        }
    }

    /// Whether `buffer` would do: it is large enough, and of the same context.
    pub fn accepts(&self, buffer: &Buffer) -> bool {
        buffer.bytes >= self.bytes && Arc::ptr_eq(&buffer.context, self.context)
    }

    /// The [`Error::OutOfMemory`] with which to turn the request down.
    pub fn refuse(&self, reason: impl Into<String>) -> Error {
        Error::OutOfMemory { requested: self.bytes, reason: reason.into(), at: self.at }
    }

    /// Puts the request to `allocator`, or with none to the driver.
    pub(super) fn lease(&self, allocator: Option<&Arc<dyn Allocator>>) -> Result<Lease> {
        let buffer = allocator.map_or_else(|| self.create(self.bytes), |allocator| allocator.allocate(self))?;
        let (fits, bytes) = (self.accepts(&buffer), buffer.bytes);
        let lease = Lease { raw: Arc::clone(&buffer.raw), buffer: Some(buffer), allocator: allocator.cloned() };
        let misfit = || match bytes < self.bytes {
            true => format!("the allocator gave a buffer of {bytes} bytes, but {} were asked for", self.bytes),
            false => "the allocator gave a buffer of another context".into(),
        };
        if fits { Ok(lease) } else { Err(self.at.invalid(misfit())) }
    }
}

/// A buffer that goes back where it came from when this is dropped.
pub(super) struct Lease {
    pub raw: Arc<RawBuffer>,
    buffer: Option<Buffer>,
    pub allocator: Option<Arc<dyn Allocator>>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let (Some(allocator), Some(buffer)) = (&self.allocator, self.buffer.take()) {
            allocator.release(buffer);
        }
    }
}
