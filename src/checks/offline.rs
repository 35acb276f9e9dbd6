//! Compiling the kernels for GPUs that are not here: the portable ones for AMD's and Intel's, looking for register
//! spills, and those of the matrix units for NVIDIA's.
//!
//! The programs are those that the library builds when it takes this machine's device for such a GPU.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;

use super::workload::{cases, scattered};
use crate::runtime::{Profile, programs};
use crate::{Batch, Context, Device, DeviceKind, LinearRegression, Matrix, Queue, Real, Result, Rung, Variant, blas};

/// The names and the options of programs.
type Builds = BTreeSet<(String, String)>;

/// The small cases, and then the tiles that only larger ones reach.
fn work<T: Real>(queue: &Queue) -> Result<()> {
    cases::<T>().iter().try_for_each(|case| case(queue))?;
    for (rows, cols) in [(512, 512), (64, 128), (256, 8)] {
        let a = Matrix::from_ndarray(queue, &scattered::<T>(rows, 256, false))?;
        blas::gemm(
            queue,
            T::ONE,
            &a,
            &Matrix::zeros(queue, 256, cols)?,
            T::ZERO,
            &mut Matrix::zeros(queue, rows, cols)?,
            &[],
        )?;
    }
    for (features, by_rows) in [(64, true), (256, true), (256, false)] {
        let x = scattered::<T>(300, features, by_rows);
        let _ = LinearRegression::new().rung(Rung::OnePassF32).fit(queue, &x, x.column(0))?;
    }
    queue.finish()
}

fn text_of(name: &str) -> &'static str {
    programs::ALL.iter().find(|program| program.name == name).unwrap().text
}

fn portable_builds(registers: usize, fp64: bool) -> Builds {
    let device = Device::preferred().unwrap();
    let device =
        device.with_profile(|it| (it.registers, it.fp64, it.cores, it.local_bytes) = (registers, fp64, 2, 64 << 10));
    let device = device.with_profile(|it| it.compute_units = it.cores);
    let queue =
        &Context::builder().device(device).variant(Variant::PortableGpu).cache_dir(None).build().unwrap().queue();
    work::<f32>(queue).and_then(|()| if fp64 { work::<f64>(queue) } else { Ok(()) }).unwrap();
    let built = queue.context().attempted_builds();
    let names = programs::ALL.iter().map(|program| program.name);
    let unbuilt: Vec<_> = names.filter(|name| built.iter().all(|(other, _)| other != name)).collect();
    // The prelude has no kernels, and drift is measured against f64.
    assert_eq!(unbuilt, if fp64 { &["prelude"][..] } else { &["drift", "prelude"] });
    built
}

/// The lines of the compiler's output that tell of a spill. It must succeed.
fn spills(target: &str, text: &str, options: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), text).unwrap();
    let mut command = Command::new(if target.starts_with("gfx") { "clang-15" } else { "ocloc" });
    if target.starts_with("gfx") {
        command.args([
            "-x",
            "cl",
            "-target",
            "amdgcn-amd-amdhsa",
            &format!("-mcpu={target}"),
            "-O3",
            "-S",
            "k.cl",
            "-o",
            "-",
        ]);
        command.arg("--rocm-device-lib-path=/usr/lib/x86_64-linux-gnu/amdgcn/bitcode").args(options.split_whitespace());
    } else {
        command.args(["compile", "-file", "k.cl", "-device", target, "-options", &options.replace("-w ", "")]);
    }
    let output = command.current_dir(&folder).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{target} {options}: {said:.4000}");
    let mut kernel = "";
    let spills = said.lines().map(str::trim).filter_map(|line| {
        kernel = line.strip_prefix(".symbol:").map_or(kernel, str::trim);
        // Scalar registers spill into the lanes of a vector register, and not to memory.
        let spills = line.contains("spilled")
            || line.strip_prefix(".vgpr_spill_count:").is_some_and(|count| count.trim() != "0");
        spills.then(|| format!("{target} {options}: {kernel} {line}"))
    });
    spills.collect()
}

#[test]
#[ignore = "needs clang and ocloc; scripts/test-drivers runs it"]
fn no_default_kernel_spills_on_consumer_gpus() {
    assert_none_spills([("dg2", &portable_builds(64, false)), ("gfx1030", &portable_builds(128, true))]);
}

#[test]
#[ignore = "needs clang and ocloc; scripts/test-drivers --slow runs it"]
fn no_default_kernel_spills_on_data_centre_gpus() {
    assert_none_spills([("pvc", &portable_builds(64, true)), ("gfx90a", &portable_builds(128, true))]);
}

fn assert_none_spills(targets: [(&str, &Builds); 2]) {
    let jobs = targets.into_iter().flat_map(|(target, built)| built.iter().map(move |build| (target, build)));
    let own_macros = Device::preferred().unwrap().profile().macros();
    let compile = |(target, (name, options)): (&str, &(String, String))| {
        // Swapped here, so that this machine's driver need not compile everything again for them.
        let profile = Profile { sub_groups_start_at_16: target == "pvc", ..Profile::example(DeviceKind::Gpu, 2) };
        let options = options.replace(&own_macros, "") + &profile.macros();
        spills(target, text_of(name), &options)
    };
    let found: Vec<String> = jobs.par_bridge().flat_map(compile).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
#[ignore = "needs clang and ocloc; scripts/test-drivers runs it"]
fn a_planted_spill_is_found() {
    let text = r#"__kernel __attribute__((reqd_work_group_size(1024, 1, 1))) void planted(__global float16 *x, int n) {
        float16 held[24];
        _Pragma("unroll") for (int i = 0; i < 24; i++) held[i] = x[24 * get_global_id(0) + i];
        while (n-- > 0) _Pragma("unroll") for (int i = 0; i < 24; i++) held[i] *= held[(i + 7) % 24].s123456789abcdef0;
        _Pragma("unroll") for (int i = 0; i < 24; i++) x[24 * get_global_id(0) + i] = held[i];
    }"#;
    for target in ["gfx1030", "dg2"] {
        assert!(!spills(target, text, "-cl-std=CL1.2").is_empty(), "{target}");
    }
}

/// The widths and layouts at which the matrix units' Gram kernels differ.
fn default_fits<T: Real>(queue: &Queue) -> Result<()> {
    for (features, by_rows) in [(64, true), (64, false), (330, true), (330, false)] {
        let (x, weights) = (scattered::<T>(400, features, by_rows), ndarray::Array1::from_elem(400, T::ONE + T::ONE));
        let y = x.column(0);
        let batch = || Batch::new(&x, &y);
        let _ = LinearRegression::new().fit_batch(queue, batch())?;
        let _ = LinearRegression::new().fit_batch(queue, batch().weights(&weights))?;
    }
    Ok(())
}

/// This machine's driver refuses each program with PTX in it, and the portable kernels then carry the work on.
fn matrix_unit_builds(generation: u32) -> Builds {
    let device = Device::preferred().unwrap().with_profile(|it| {
        (it.nvidia_capability, it.registers, it.local_bytes) = (Some((generation, 0)), 255, 48 << 10);
        (it.cores, it.compute_units, it.shares_host_memory) = (2, 2, false);
    });
    let context = Context::builder().device(device).variant(Variant::NvidiaMma).retry_failures();
    let queue = &context.cache_dir(None).build().unwrap().queue();
    for work in [work::<f32>, work::<f64>, default_fits::<f32>, default_fits::<f64>] {
        work(queue).unwrap();
    }
    queue.context().attempted_builds()
}

/// Compiles to PTX with clang and libclc's built-in functions, and assembles that with NVIDIA's `ptxas`.
fn assemble(generation: u32, text: &str, options: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &str, arguments: String| {
        let output = Command::new(program).args(arguments.split_whitespace()).current_dir(&folder).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        if output.status.success() { Ok(()) } else { Err(format!("sm_{generation}0 {options}: {said:.2000}")) }
    };
    fs::write(folder.path().join("k.cl"), text).unwrap();
    let library = "-Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/nvptx64--nvidiacl.bc";
    run(
        "clang-15",
        format!("-x cl -target nvptx64--nvidiacl -march=sm_80 -O1 {library} -Dasm=__asm__ {options} -S k.cl"),
    )?;
    retarget(&folder.path().join("k.s"), generation);
    run("ptxas", format!("-O1 -arch=sm_{generation}0 k.s"))
}

/// clang 15 knows no chip after sm_86, but it passes inline PTX through unread.
fn retarget(ptx: &Path, generation: u32) {
    let text = fs::read_to_string(ptx).unwrap();
    let (_, body) = text.split_once(".target sm_80").unwrap();
    fs::write(ptx, format!(".version 8.0\n.target sm_{generation}0{body}")).unwrap();
}

#[test]
#[ignore = "needs clang, libclc and ptxas; scripts/test-drivers runs it"]
fn every_program_of_the_matrix_units_assembles_for_sm_90() {
    assert_all_assemble(9);
}

#[test]
#[ignore = "needs clang, libclc and ptxas; scripts/test-drivers --slow runs it"]
fn every_program_of_the_matrix_units_assembles_for_sm_80() {
    assert_all_assemble(8);
}

fn assert_all_assemble(generation: u32) {
    let own_macros = Device::preferred().unwrap().profile().macros();
    let builds = matrix_unit_builds(generation);
    let with_ptx = programs::ALL.iter().filter(|program| program.text.contains("asm volatile"));
    let missed: Vec<_> = with_ptx.map(|it| it.name).filter(|name| builds.iter().all(|it| it.0 != *name)).collect();
    assert!(missed.is_empty(), "no case builds {missed:?}");
    let refusal = |(name, options): &(String, String)| {
        assemble(generation, text_of(name), &options.replace(&own_macros, "")).err().map(|why| format!("{name} {why}"))
    };
    let refusals: Vec<String> = builds.par_iter().filter_map(refusal).collect();
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
}

#[test]
#[ignore = "needs clang, libclc and ptxas; scripts/test-drivers runs it"]
fn a_planted_bad_instruction_is_found() {
    let program = |instruction| format!(r#"__kernel void planted(void) {{ asm volatile("{instruction};"); }}"#);
    assemble(8, &program("cp.async.commit_group"), "").unwrap();
    assert!(assemble(9, &program("cp.async.commit_troop"), "").unwrap_err().contains("commit_troop"));
    // Only the later chip has this one.
    assemble(9, &program("barrier.cluster.arrive"), "").unwrap();
    assert!(assemble(8, &program("barrier.cluster.arrive"), "").unwrap_err().contains("sm_90"));
}
