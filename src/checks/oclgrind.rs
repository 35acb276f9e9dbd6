//! Every portable GPU kernel under Oclgrind, which finds races, stray accesses and reads of unwritten memory.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

use super::workload::cases;
use crate::runtime::programs;
use crate::{Allocator, Buffer, BufferRequest, Context, Queue, Real, Result, Variant, Vector};

/// Never frees a buffer. Oclgrind would take what it knows of that one to hold for the next.
struct Hoarder;

impl Allocator for Hoarder {
    fn allocate(&self, request: &BufferRequest<'_>) -> Result<Buffer> {
        request.create(request.bytes())
    }

    fn release(&self, buffer: Buffer) {
        std::mem::forget(buffer);
    }
}

/// A queue whose memory is never reused, so that Oclgrind knows what has been written.
fn queue(f64_rate: f64) -> Queue {
    let context = Context::builder().variant(Variant::PortableGpu).allocator(Arc::new(Hoarder)).cache_limit(0);
    let context = context.f64_rate(f64_rate).cache_dir(None).build().unwrap();
    assert!(context.device().platform().contains("Oclgrind"));
    Queue::builder(&context).trace(true).build()
}

fn findings() -> String {
    fs::read_to_string(std::env::var("OCLGRIND_LOG").unwrap()).unwrap()
}

/// The kernels in the programs' text, but for those in files for CPUs and for NVIDIA's matrix units.
fn portable_kernels() -> BTreeSet<String> {
    let (mut file, mut names) = ("", BTreeSet::new());
    let lines = programs::ALL.iter().flat_map(|program| program.text.lines());
    for (line, next) in lines.clone().zip(lines.skip(1)) {
        file = if line.starts_with("#line") { line } else { file };
        if ["KERNEL", "CAPPED_KERNEL"].iter().any(|start| line.starts_with(start))
            && !["cpu.cl", "mma.cl", "/wide/", "/narrow/"].iter().any(|other| file.contains(other))
        {
            let declared = if line.contains(" void ") { line } else { next };
            names.extend(declared.split_once("void ").and_then(|(_, rest)| rest.split('(').next()).map(String::from));
        }
    }
    names
}

fn every_kernel_is_clean<T: Real>() {
    // With slow f64, f32 data is summed in the most ways.
    let queue = &queue(1.0 / 64.0);
    for case in cases::<T>() {
        let outcome = case(queue).and_then(|()| queue.finish());
        assert!(outcome.is_ok() && findings().is_empty(), "{outcome:?}\n{:.4000}", findings());
    }
    let launched: BTreeSet<String> = queue.take_trace().unwrap().spans().iter().map(|span| span.name.clone()).collect();
    let (all, is_narrow) = (portable_kernels(), size_of::<T>() == 4);
    // Only f32 data is ever summed in its own type. A series is launched where no trace sees it.
    let is_due = |name: &&String| *name != "series" && (is_narrow || *name != "measure_drift");
    let missed: Vec<_> = all.difference(&launched).filter(is_due).collect();
    assert!(missed.is_empty() && all.len() > 60, "no case launches {missed:?}");
}

#[test]
#[ignore = "needs Oclgrind; scripts/test-drivers runs it"]
fn every_kernel_is_clean_in_f32() {
    every_kernel_is_clean::<f32>();
}

#[test]
#[ignore = "needs Oclgrind; scripts/test-drivers runs it"]
fn every_kernel_is_clean_in_f64() {
    every_kernel_is_clean::<f64>();
}

#[test]
#[ignore = "needs Oclgrind; scripts/test-drivers runs it"]
fn planted_faults_are_found() {
    let queue = &queue(0.5);
    let planted = [
        ("VALUE(x) = get_local_id(0);", "data race"),
        ("if (get_local_id(0) == 0) ITEM(x, 1 << 20) = 1;", "Invalid write"),
        ("if (get_local_id(0) == 0 && ITEM(x, 1) > 0) VALUE(x) = 1;", "uninitialized"),
    ];
    for (body, finding) in planted {
        assert!(!findings().contains(finding));
        let program = queue.context().program(&format!("__kernel void planted(MATRIX(int, x)) {{ {body} }}")).unwrap();
        let mut x = Vector::<i32>::workspace(queue, 2, &[]).unwrap();
        // SAFETY: Oclgrind interprets the kernel, and drops an access that is out of bounds.
        unsafe { program.kernel("planted").write(&mut x).grid([2], [2]).enqueue(queue, &[]) }.unwrap().wait().unwrap();
        assert!(findings().contains(finding), "{}", findings());
    }
}
