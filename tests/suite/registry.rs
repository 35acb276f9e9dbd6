//! Binding threads to devices.

use std::collections::HashSet;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use clflow::{Allocator, Buffer, BufferRequest, Context, Device, Devices, Error, Vector};
use rand::RngExt;

#[derive(Default)]
struct Live(AtomicIsize);

impl Allocator for Live {
    fn allocate(&self, request: &BufferRequest<'_>) -> clflow::Result<Buffer> {
        self.0.fetch_add(1, SeqCst);
        request.create(request.bytes())
    }

    fn release(&self, _: Buffer) {
        self.0.fetch_sub(1, SeqCst);
    }
}

#[test]
fn many_threads_each_get_their_device_their_queue_and_their_own_numbers() {
    const THREADS: usize = 96;
    let (live, all_bound) = (Arc::new(Live::default()), Barrier::new(THREADS));
    let builder = Devices::builder().devices(vec![Device::preferred().unwrap(); 80]);
    let devices = builder.context(Context::builder().allocator(live.clone())).build().unwrap();
    // Each context holds the allocator, as do this test and the registry's options.
    assert_eq!(Arc::strong_count(&live), 2, "a context was made before its first use");

    let work = |number: usize| {
        let index = [0, 64, 79][number % 3];
        assert_eq!(devices.bound(), None);
        devices.bind(index).unwrap();
        all_bound.wait();
        let queue = devices.queue().unwrap();
        assert_eq!(
            (devices.bound(), queue.context().as_raw()),
            (Some(index), devices.context(index).unwrap().as_raw())
        );
        assert_eq!(Vector::from_ndarray(&queue, &[number as u32]).unwrap().get(&queue, 0, &[]).unwrap(), number as u32);
        (queue.context().as_raw() as usize, devices.generator().random::<u64>())
    };
    let (contexts, numbers): (HashSet<_>, HashSet<_>) = thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|number| scope.spawn(move || work(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).unzip()
    });
    assert_eq!((contexts.len(), numbers.len()), (3, THREADS));
    assert!(devices.queue().is_none() && live.0.load(SeqCst) > 0);
    drop(devices);
    assert_eq!((live.0.load(SeqCst), Arc::strong_count(&live)), (0, 1));
}

#[test]
fn a_binding_belongs_to_one_registry_and_survives_a_bad_index() {
    let [first, second] = [0, 1].map(|_| Devices::builder().devices([Device::preferred().unwrap()]).build().unwrap());
    first.bind(0).unwrap();
    assert!(matches!(first.bind(1), Err(Error::InvalidArgument { .. })));
    assert_eq!((first.bound(), second.bound()), (Some(0), None));
    first.unbind();
    assert!(first.queue().is_none());
}

#[test]
fn host_generators_repeat_for_a_seed_and_move_on_between_calls() {
    let registry = |seed| Devices::builder().devices([]).seed(seed).build().unwrap();
    let draw = |devices: &Devices| [0, 1].map(|_| devices.generator().random::<u64>());
    let (devices, expected) = (registry(2), draw(&registry(1)));
    assert!(expected[0] != expected[1] && draw(&registry(1)) == expected && draw(&devices) != expected);
    devices.generator().reseed(1, 0);
    assert_eq!(draw(&devices), expected);
}
