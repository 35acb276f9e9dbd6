//! Compiling the portable GPU kernels for AMD's and Intel's GPUs, with their defaults, and looking for register spills.
//!
//! The programs are those that the library builds when it takes this machine's device for such a GPU.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::Mutex;

use rayon::prelude::*;

use super::workload::{cases, scattered};
use crate::runtime::{Profile, Vendor, programs};
use crate::{Context, Device, DeviceKind, LinearRegression, Matrix, Queue, Real, Result, Rung, Variant, blas};

/// The names and the options of the programs that have been built.
struct Builds(Mutex<BTreeSet<(String, String)>>);
static BUILDS: Builds = Builds(Mutex::new(BTreeSet::new()));

impl log::Log for Builds {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let text = record.args().to_string();
        let build = text.lines().next().and_then(|line| line.strip_prefix("built ")?.split_once(" with "));
        self.0.lock().unwrap().extend(build.map(|(name, options)| (name.into(), options.into())));
    }

    fn flush(&self) {}
}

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

fn programs_for(vendor: Vendor, fp64: bool) -> BTreeSet<(String, String)> {
    let device = Device::preferred().unwrap();
    let device =
        device.with_profile(|it| (it.vendor, it.fp64, it.compute_units, it.local_bytes) = (vendor, fp64, 2, 64 << 10));
    let queue =
        &Context::builder().device(device).variant(Variant::PortableGpu).cache_dir(None).build().unwrap().queue();
    work::<f32>(queue).and_then(|()| if fp64 { work::<f64>(queue) } else { Ok(()) }).unwrap();
    let built = std::mem::take(&mut *BUILDS.0.lock().unwrap());
    let names = programs::ALL.iter().map(|program| program.name);
    let unbuilt: Vec<_> = names.filter(|name| built.iter().all(|(other, _)| other != name)).collect();
    // One has no kernels, and the other is for NVIDIA's matrix units.
    assert_eq!(unbuilt, ["prelude", "wide_gram"]);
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
fn no_default_kernel_spills_on_amd_or_intel() {
    log::set_logger(&BUILDS).map(|()| log::set_max_level(log::LevelFilter::Debug)).unwrap();
    let (amd, intel, narrow) =
        (programs_for(Vendor::Amd, true), programs_for(Vendor::Intel, true), programs_for(Vendor::Intel, false));
    let targets = [("pvc", &intel), ("dg2", &narrow), ("gfx90a", &amd), ("gfx1030", &amd)];
    let jobs = targets.into_iter().flat_map(|(target, built)| built.iter().map(move |build| (target, build)));
    let own_macros = Device::preferred().unwrap().profile().macros();
    let compile = |(target, (name, options)): (&str, &(String, String))| {
        // Swapped here, so that this machine's driver need not compile everything again for them.
        let profile = Profile { sub_groups_start_at_16: target == "pvc", ..Profile::example(DeviceKind::Gpu, 2) };
        let options = options.replace(&own_macros, "") + &profile.macros();
        spills(target, programs::ALL.iter().find(|program| program.name == name).unwrap().text, &options)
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
