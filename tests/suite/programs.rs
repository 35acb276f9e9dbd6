//! Users' own kernels, and the program cache.

use std::fs;
use std::path::{Path, PathBuf};

use clflow::ndarray::array;
use clflow::{Context, Error, Event, Gate, Launch, Matrix, Queue, Result, Scalar, Variant, Vector, blas};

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

const REVERSE: &str = "__kernel void reverse(MATRIX(float, x), float factor, __local float *tile) {
    int i = get_local_id(0);
    tile[i] = ITEM(x, i);
    barrier(CLK_LOCAL_MEM_FENCE);
    ITEM(x, i) = factor * tile[SIDE - 1 - i];
}";

#[test]
fn a_kernel_gets_build_options_and_local_memory_and_can_be_recorded() {
    let (queue, device) = (queue(), queue().context().device());
    assert!(device.max_group_size() >= 4 && device.local_memory_bytes() >= 16 && device.max_allocation_bytes() >= 16);
    let program = queue.context().program_with(REVERSE, "-DSIDE=4").unwrap();
    let mut x = Vector::from_ndarray(queue, &[1.0_f32, 2.0, 3.0, 4.0]).unwrap();
    // SAFETY: the arguments match, and there are four of everything.
    let mut reverse = |queue: &Queue| unsafe {
        program.kernel("reverse").write(&mut x).value(2.0_f32).local::<f32>(4).grid([4], [4]).enqueue(queue, &[])
    };
    let (graph, once) = (clflow::Graph::record(queue, &mut reverse).unwrap(), reverse(queue).unwrap());
    assert_eq!(x.to_ndarray(queue, &[&once]).unwrap().to_vec(), [8.0, 6.0, 4.0, 2.0]);
    assert_eq!(x.get(queue, 0, &[&graph.replay(queue, &[]).unwrap()]).unwrap(), 4.0);
    assert!(matches!(queue.context().program(REVERSE), Err(Error::Build { .. })));
}

#[test]
fn a_mistyped_argument_is_an_error_that_names_the_kernel_and_the_parameter() {
    let queue = &Context::builder().cache_dir(None).build().unwrap().queue();
    let program = queue.context().program_with(REVERSE, "-DSIDE=4").unwrap();
    let (x, words) = (Vector::<f32>::zeros(queue, 4).unwrap(), Vector::<i32>::zeros(queue, 4).unwrap());
    let (start, too_many) = (|| program.kernel("reverse"), queue.context().device().local_memory_bytes());
    let launches = [
        (start().read(&words).value(1.0_f32).local::<f32>(4), "`x_data` is an array of float, but got an array of i32"),
        (
            start().read(&x).value(1.0_f64).local::<f32>(4),
            "`factor` is a value of type float, but got a value of type f64",
        ),
        (start().read(&x).value(1_i32).local::<f32>(4), "`factor`"),
        (start().read(&x).value(1.0_f32).value(0_u64), "`tile` is local memory of float"),
        (start().read(&x).value(1.0_f32).local::<f32>(too_many), "bytes of local memory"),
    ];
    for (launch, cause) in launches {
        // SAFETY: the grid is empty.
        let error = unsafe { launch.grid([0], [4]).enqueue(queue, &[]) }.unwrap_err();
        assert!(error.to_string().contains("reverse") && error.to_string().contains(cause), "{error}");
    }
}
