//! Users' own kernels, and the program cache.

use std::fs;
use std::path::{Path, PathBuf};

use clflow::ndarray::array;
use clflow::{Context, Error, Event, Gate, Launch, Matrix, Queue, Result, Scalar, Variant, blas};

use crate::support::*;

const NUMBER_CELLS: &str = "
    __kernel void number(MATRIX(const float, base), float step, MATRIX(float, a)) {
        long i = get_global_id(0), j = get_global_id(1);
        if (i < ROWS(a) && j < COLS(a)) AT(a, i, j) = VALUE(base) + step * i + j;
    }";

fn enqueue(launch: Launch, queue: &Queue, deps: &[&Event]) -> Result<Event> {
    // SAFETY: the kernel checks its bounds, and each launch here either matches its parameters or is refused.
    unsafe { launch.enqueue(queue, deps) }
}

#[test]
fn a_users_kernel_takes_views_and_is_tracked_like_a_primitive() {
    let (queue, gate) = (queue(), Gate::new(queue().context()).unwrap());
    let program = queue.context().program(NUMBER_CELLS).unwrap();
    let (mut a, mut base) = (Matrix::<f32>::zeros(queue, 3, 3).unwrap(), Scalar::new(queue, 0.0_f32).unwrap());
    let set = base.set(queue, 100.0, &[gate.event()]).unwrap();
    let mut number = |deps: &[&Event]| {
        let mut block = a.view_mut().block(1.., ..).unwrap().t();
        enqueue(
            program.kernel("number").read(&base).value(10.0_f32).write(&mut block).grid([3, 2], [4, 4]),
            queue,
            deps,
        )
    };
    assert!(matches!(number(&[]), Err(Error::Hazard { .. })));
    let numbered = number(&[&set]).unwrap();
    assert!(matches!(blas::scale(queue, 2.0, &mut a, &[&set]), Err(Error::Hazard { .. })));
    gate.open();
    assert_eq!(
        a.to_ndarray(queue, &[&numbered]).unwrap(),
        array![[0.0, 0.0, 0.0], [100.0, 110.0, 120.0], [101.0, 111.0, 121.0]]
    );
}

#[test]
fn a_bad_launch_is_an_error_with_the_code_by_name() {
    let (queue, other) = (queue(), strict(Context::builder()));
    let program = queue.context().program(NUMBER_CELLS).unwrap();
    let (mut a, base) = (Matrix::<f32>::zeros(queue, 3, 3).unwrap(), Scalar::new(queue, 0.0_f32).unwrap());
    let message = |launch, queue| enqueue(launch, queue, &[]).unwrap_err().to_string();
    let start = || program.kernel("number").read(&base).value(1.0_f32);
    let missing = message(program.kernel("absent").grid([1], [1]), queue);
    assert!(
        missing.contains("clCreateKernel failed with CL_INVALID_KERNEL_NAME (-46)") && missing.contains(file!()),
        "{missing}"
    );
    assert!(message(start().grid([1], [1]), queue).contains("has 5 parameters but got 3"));
    let (mut b, mut c, mut d) = (a.share(), a.share(), a.share());
    assert!(message(start().write(&mut a), queue).contains("no grid"));
    assert!(message(start().write(&mut b).grid([1], [0]), queue).contains("groups of [0, 1, 1]"));
    assert!(message(start().write(&mut c).grid([1], [1 << 20]), queue).contains("CL_INVALID_WORK_"));
    assert!(message(start().write(&mut d).grid([1], [1]), &other).contains("another context"));
}

#[test]
fn a_failed_build_carries_its_log() {
    match queue().context().program("__kernel void k() {\n undeclared_name = 1; }") {
        Err(Error::Build { code_name, log, at, .. }) => {
            assert_eq!((code_name, at.location.file()), ("CL_BUILD_PROGRAM_FAILURE", file!()));
            assert!(log.contains("undeclared_name") && log.contains(":2:"), "{log}");
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_variant_that_the_device_cannot_run_is_refused() {
    let can_run = queue().context().device().variants().contains(&Variant::NvidiaMma);
    let refused = matches!(Context::builder().variant(Variant::NvidiaMma).build(), Err(Error::Unsupported { .. }));
    assert_eq!(refused, !can_run);
}

/// The programs in a cache folder, which on a GPU also holds its f64 rate.
pub fn binaries_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_none_or(|extension| extension != "clflow"))
}

/// Builds and runs a kernel in a new context that caches in `folder`.
fn run_with_cache(folder: &Path) {
    let queue = Context::builder().cache_dir(Some(folder.into())).build().unwrap().queue();
    let (mut a, base) = (Matrix::<f32>::zeros(&queue, 1, 2).unwrap(), Scalar::new(&queue, 4.0_f32).unwrap());
    let number = queue.context().program(NUMBER_CELLS).unwrap().kernel("number");
    enqueue(number.read(&base).value(0.0_f32).write(&mut a).grid([1, 2], [4, 4]), &queue, &[]).unwrap();
    assert_eq!(a.to_ndarray(&queue, &[]).unwrap(), array![[4.0, 5.0]]);
}

#[test]
fn the_disk_cache_is_reused_and_damage_only_costs_a_rebuild() {
    let folder = tempfile::tempdir().unwrap();
    run_with_cache(folder.path());
    let entries: Vec<PathBuf> = binaries_in(folder.path()).collect();
    let [entry] = &entries[..] else { panic!("{entries:?}") };
    let written_at = || fs::metadata(entry).unwrap().modified().unwrap();
    let (whole, first_written) = (fs::read(entry).unwrap(), written_at());
    run_with_cache(folder.path());
    assert_eq!(written_at(), first_written);

    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() / 2], &[]] {
        fs::write(entry, damaged).unwrap();
        run_with_cache(folder.path());
        assert_ne!(fs::read(entry).unwrap(), damaged);
    }
    run_with_cache(&entry.join("a file is no folder"));
}
