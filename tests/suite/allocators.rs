//! A caller's own allocator.

use std::sync::{Arc, Mutex};

use clflow::{
    Allocator, Buffer, BufferRequest, Context, Error, Gate, LinearRegression, Matrix, Pca, Queue, Real, TruncatedSvd,
    Vector, ops,
};

use crate::support::*;

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    live_bytes: usize,
    peak_bytes: usize,
    allocations: u64,
}

/// Counts, refuses more than `most` bytes in all, and gives `short` too few.
struct Counting {
    counts: Mutex<Counts>,
    most: usize,
    short: usize,
}

impl Counting {
    fn new(most: usize, short: usize) -> Arc<Self> {
        Arc::new(Self { counts: Mutex::default(), most, short })
    }

    fn counts(&self) -> Counts {
        *self.counts.lock().unwrap()
    }
}

impl Allocator for Counting {
    fn allocate(&self, request: &BufferRequest<'_>) -> clflow::Result<Buffer> {
        let (mut counts, bytes) = (self.counts.lock().unwrap(), request.bytes() - self.short);
        if counts.live_bytes + bytes > self.most {
            return Err(request.refuse("over budget"));
        }
        counts.live_bytes += bytes;
        (counts.peak_bytes, counts.allocations) = (counts.peak_bytes.max(counts.live_bytes), counts.allocations + 1);
        request.create(bytes)
    }

    fn release(&self, buffer: Buffer) {
        self.counts.lock().unwrap().live_bytes -= buffer.bytes();
    }
}

/// A plain fit, one that climbs the whole ladder, and a PCA.
fn fit_everything<T: Real>(queue: &Queue, x: &Matrix<T>) {
    let (features, target) = x.view().split_at_col(19).unwrap();
    for options in [
        LinearRegression::new(),
        LinearRegression::new().solver(clflow::Solver::Spectral).rung(clflow::Rung::SecondGram),
    ] {
        assert_eq!(options.fit(queue, features, target).unwrap().rank(), 19);
    }
    for model in [Pca::new().fit(queue, x), TruncatedSvd::new(20).fit(queue, x)] {
        assert_eq!(model.unwrap().transform(queue, x).unwrap().dim(), x.shape());
    }
}

for_each_real! {
    fn the_allocator_serves_everything_once_and_has_it_all_back_at_teardown<T>(other) {
        let counting = Counting::new(usize::MAX, 0);
        let context = Context::builder().variant(other.context().variant()).cache_dir(cache_folder());
        let queue = context.allocator(counting.clone()).build().unwrap().queue();
        let x = Matrix::from_ndarray(&queue, &random::<T>(5000, 20, 1)).unwrap();
        fit_everything(&queue, &x);
        let (counts, usage) = (counting.counts(), queue.context().memory_usage());
        assert_eq!((counts.live_bytes, counts.allocations), (usage.live_bytes + usage.cached_bytes, usage.allocations));
        assert!(counts.peak_bytes >= usage.peak_bytes && usage.peak_bytes > usage.live_bytes);

        (0..5).for_each(|_| fit_everything(&queue, &x));
        assert_eq!(counting.counts().allocations, counts.allocations, "a repeated fit asked for more");
        drop(queue);
        assert!(counting.counts().live_bytes > 0, "an array outlives its context");
        drop(x);
        assert_eq!((counting.counts().live_bytes, Arc::strong_count(&counting)), (0, 1));
    }
}

#[test]
fn a_buffer_is_not_released_while_work_on_it_is_pending() {
    let counting = Counting::new(usize::MAX, 0);
    let queue = strict(Context::builder().allocator(counting.clone()).cache_limit(0));
    let gate = Gate::new(queue.context()).unwrap();
    let filled =
        ops::fill(&queue, Vector::<f32>::zeros(&queue, 256).unwrap().view_mut(), 1.0, &[gate.event()]).unwrap();
    queue.context().free_cached_memory();
    assert_eq!(counting.counts().live_bytes, 1024);
    gate.open();
    filled.wait().unwrap();
    queue.context().free_cached_memory();
    assert_eq!(counting.counts().live_bytes, 0);
}

#[test]
fn a_refusal_is_an_error_once_the_cache_has_made_way_and_so_is_a_short_buffer() {
    let queue = strict(Context::builder().allocator(Counting::new(4096, 0)));
    drop(Vector::<f32>::zeros(&queue, 768).unwrap());
    queue.finish().unwrap();
    let kept = Vector::<f32>::zeros(&queue, 512).unwrap();
    let error = Vector::<f32>::zeros(&queue, 768).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { .. }) && error.to_string().contains("over budget"), "{error}");

    let short = Counting::new(usize::MAX, 4);
    queue.context().set_allocator(Some(short.clone()));
    let error = Vector::<f32>::zeros(&queue, 256).unwrap_err();
    assert!(error.to_string().contains("1020 bytes, but 1024"), "{error}");
    assert_eq!((short.counts().live_bytes, queue.context().memory_usage().live_bytes), (0, 2048));
    assert_eq!(kept.get(&queue, 0, &[]).unwrap(), 0.0);
}

#[test]
fn memory_goes_back_to_the_allocator_that_gave_it() {
    let (old, new) = (Counting::new(usize::MAX, 0), Counting::new(usize::MAX, 0));
    let queue = strict(Context::builder().allocator(old.clone()));
    let first = Vector::<f32>::zeros(&queue, 256).unwrap();
    queue.finish().unwrap();
    queue.context().set_allocator(Some(new.clone()));
    drop(first);
    let _second = Vector::<f32>::zeros(&queue, 256).unwrap();
    assert_eq!((old.counts().live_bytes, new.counts().live_bytes), (0, 1024));
}
