//! Three processes under `mpirun`, on loopback.

use std::ffi::OsStr;
use std::process::Command;

use clflow::{Communicator, MpiCommunicator};

use crate::ranks;

fn mpirun(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("mpirun");
    command.args(["-n", "3", "--oversubscribe", "--allow-run-as-root", "--bind-to", "none", "--timeout", "600"]);
    command.args([
        "--mca",
        "btl",
        "self,tcp",
        "--mca",
        "btl_tcp_if_include",
        "lo",
        "--mca",
        "oob_tcp_if_include",
        "lo",
    ]);
    command.arg(program);
    command
}

#[test]
fn three_processes_fit_bin_and_fail_together() {
    if std::env::var_os("OMPI_COMM_WORLD_SIZE").is_none() {
        let mut again = mpirun(std::env::current_exe().unwrap());
        let output = again.args(["--exact", "mpi::three_processes_fit_bin_and_fail_together"]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        return assert!(output.status.success() && said.matches("1 passed").count() == 3, "{said}");
    }
    // A failed assertion must end the process, and not wait for the others in MPI's shutdown.
    let universe = std::mem::ManuallyDrop::new(clflow::mpi::initialize().unwrap());
    let world = MpiCommunicator::new(&universe.world());
    for length in [0, 1 << 20, 2_500_000] {
        let all = world.all_gather(Ok(vec![world.rank() as u8; length])).unwrap();
        assert!(all == [0, 1, 2].map(|rank| vec![rank; length]));
    }
    ranks::fits_equal_those_of_one_process_on_every_rung(&world);
    ranks::clusters_and_effects_span_the_ranks(&world);
    ranks::all_get_the_cuts_of_all_of_the_rows(&world);
    ranks::bad_input_on_one_rank_is_an_error_on_all(&world);
    drop((world, std::mem::ManuallyDrop::into_inner(universe)));
}

#[cfg(feature = "cli")]
#[test]
fn the_command_shares_its_files_among_the_ranks() {
    use crate::cli::{clflow, run, with_test_cache};

    let folder = tempfile::tempdir().unwrap();
    for (file, rows) in crate::support::random::<f64>(120, 3, 1).exact_chunks((30, 3)).into_iter().enumerate() {
        let lines = rows.rows().into_iter().map(|row| format!("{},{},{}\n", row[0], row[1], row[2]));
        let header = if file == 1 { "b,y,a\n,1,2\n" } else { "a,b,y\nNA,1,2\n" };
        std::fs::write(folder.path().join(file.to_string()), header.to_owned() + &lines.collect::<String>()).unwrap();
    }
    std::fs::write(folder.path().join("bad"), "a,b,y\n1,2,3\n4,five,6\n").unwrap();
    let fit = |mut command: Command, arguments: &str| {
        let arguments = format!("fit --target y --json {arguments}");
        run(command.current_dir(folder.path()).args(arguments.split(' ')), "")
    };
    let shared = |files: &str| fit(with_test_cache(mpirun(clflow().get_program())), &format!("--mpi {files}"));

    for files in ["0 1 2 3", "1 2"] {
        let (shared, alone) = (shared(files).json(), fit(clflow(), files).json());
        assert!(["rows", "rows_dropped", "features", "rung"].iter().all(|key| shared[key] == alone[key]), "{shared}");
        for k in 0..2 {
            let [ours, theirs] = [&shared, &alone].map(|fit| fit["targets"][0]["coefficients"][k].as_f64().unwrap());
            assert!((ours / theirs - 1.0).abs() < 1e-14);
        }
    }
    let panel = crate::cli_inference::csv();
    for (name, half) in [("even", 0), ("odd", 1)] {
        let lines = panel.lines().take(1).chain(panel.lines().skip(1 + half).step_by(2));
        std::fs::write(folder.path().join(name), lines.collect::<Vec<_>>().join("\n")).unwrap();
    }
    let options = "even odd --features X1,X2 --absorb worker,year --cluster firm";
    let [across, alone] =
        [shared(options), fit(clflow(), options)].map(|fit| fit.json()["targets"][0]["std_errors"].clone());
    crate::cli::assert_close(&across, &alone, 1e-10);
    for (files, words) in [("0 1 bad", "five"), ("0 absent", "absent")] {
        let refused = shared(files);
        refused.assert_refused(1, words);
        assert_eq!(refused.err.matches("error: ").count(), 1, "{}", refused.err);
    }
}
