//! The command among other processes: racing, killed, and cut off.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use clflow::Device;

use crate::cli::{clflow, run, with_test_cache};

const SAVE: &str = "fit data --target c0 --save model";

fn folder_with_data(rows: usize, columns: usize) -> tempfile::TempDir {
    let (folder, x) = (tempfile::tempdir().unwrap(), crate::support::random::<f32>(rows, columns, 1));
    let line = |cells: Vec<String>| cells.join(",") + "\n";
    let rows = x.rows().into_iter().map(|row| line(row.iter().map(f32::to_string).collect()));
    let header = line((0..columns).map(|j| format!("c{j}")).collect());
    fs::write(folder.path().join("data"), header + &rows.collect::<String>()).unwrap();
    folder
}

fn command_in(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = clflow();
    command.current_dir(folder).args(arguments.split(' '));
    command
}

#[test]
fn two_processes_fill_one_cache_at_once_and_a_third_mends_it() {
    let folder = folder_with_data(9, 2);
    run(&mut command_in(&folder, SAVE), "");
    let predict = || run(command_in(&folder, "predict model data").env("CLFLOW_CACHE_DIR", "cache"), "").out;
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(predict);
        (predict(), other.join().unwrap())
    });
    assert!(first == second && first.lines().count() == 10, "{first}");
    let entries = || crate::programs::binaries_in(&folder.path().join("cache"));
    let written = || entries().map(|path| (fs::metadata(&path).unwrap().modified().unwrap(), path)).collect::<Vec<_>>();
    let before = written();
    assert!(predict() == first && written() == before && !before.is_empty(), "the cache was not whole");

    entries().for_each(|path| fs::write(&path, &fs::read(&path).unwrap()[..10]).unwrap());
    assert!(predict() == first && entries().all(|path| fs::metadata(path).unwrap().len() > 10));
}

/// A folder with a saved model, the model's bytes, and data whose model is 8 MiB long because of a column's name.
fn folder_with_a_model_to_replace() -> (tempfile::TempDir, Vec<u8>) {
    let folder = folder_with_data(9, 2);
    run(&mut command_in(&folder, SAVE), "");
    let (old, data) = (fs::read(folder.path().join("model")).unwrap(), folder.path().join("data"));
    fs::write(&data, fs::read_to_string(&data).unwrap().replacen("c1", &"x".repeat(8 << 20), 1)).unwrap();
    (folder, old)
}

#[test]
fn a_kill_during_a_save_leaves_the_old_model_whole() {
    let (folder, old) = folder_with_a_model_to_replace();
    let (model, is_saving) = (folder.path().join("model"), || fs::read_dir(&folder).unwrap().count() > 2);
    // A kill can come too late. One that came in time leaves the unfinished file behind.
    for _ in 0..20 {
        fs::write(&model, &old).unwrap();
        let mut child = command_in(&folder, SAVE).stdout(Stdio::null()).spawn().unwrap();
        while !is_saving() && child.try_wait().unwrap().is_none() {}
        child.kill().and_then(|()| child.wait()).unwrap();
        if is_saving() {
            return assert!(fs::read(&model).unwrap() == old);
        }
    }
    panic!("no kill came during the save");
}

#[test]
fn a_save_that_runs_out_of_room_leaves_the_old_model_whole() {
    let (folder, old) = folder_with_a_model_to_replace();
    // Drivers write files too, but none as long as this limit.
    let script = format!("trap '' XFSZ; ulimit -f 4096; exec \"$0\" {SAVE}");
    let mut limited = Command::new("bash");
    limited.current_dir(&folder).env("CLFLOW_CACHE_DIR", "").args(["-c", &script]).arg(clflow().get_program());
    let output = limited.output().unwrap();
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("model: File too large")
    );
    assert!(fs::read_dir(&folder).unwrap().count() == 2 && fs::read(folder.path().join("model")).unwrap() == old);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = folder_with_data(60_000, 2);
    for (arguments, wanted) in [(SAVE, 0), ("predict model data", 10), ("devices", 0)] {
        let mut child = command_in(&folder, arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut vec![0; wanted]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
    }
}

#[test]
fn every_kind_of_model_can_come_through_a_pipe() {
    let folder = folder_with_data(9, 2);
    let lasso = format!("{SAVE} --lasso 0.01");
    for (save, apply) in [(SAVE, "predict"), (&lasso, "predict"), ("pca data --components 1 --save model", "transform")]
    {
        run(&mut command_in(&folder, save), "");
        let model = fs::read(folder.path().join("model")).unwrap();
        let with = |path: &str, input: &[u8]| run(&mut command_in(&folder, &format!("{apply} {path} data")), input);
        let piped = with("/dev/stdin", &model);
        assert!(piped.out == with("model", b"").out && piped.out.lines().count() == 10, "{save}: {}", piped.err);
        with("/dev/stdin", &model[..20]).assert_refused(1, "/dev/stdin: the file is truncated or damaged");
    }
}

#[test]
fn a_kill_leaves_no_copy_of_a_stream_behind() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = command_in(&folder, "fit - --target y --categorical k");
    let mut child = command.env("TMPDIR", folder.path()).stdin(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so the copy has begun by the time that it is written.
    child.stdin.as_mut().unwrap().write_all(("k,y\n".to_owned() + &"a,1\n".repeat(1 << 20)).as_bytes()).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn too_many_columns_are_refused_with_the_bytes_that_they_need() {
    // A GPU's driver cannot start within the limit, and has its own.
    let is_cpu = Device::preferred().unwrap().kind() == clflow::DeviceKind::Cpu;
    let (limit, columns) = if is_cpu { ("4000000", 20_000) } else { ("unlimited", 99_999) };
    let folder = folder_with_data(3, columns);
    let within_limit = |arguments: &str| {
        let mut limited = with_test_cache(Command::new("bash"));
        limited.current_dir(&folder).args(["-c", &format!("ulimit -v {limit}; exec \"$0\" {arguments}")]);
        // Each of PoCL's threads takes address space.
        limited.arg(clflow().get_program()).env("POCL_MAX_PTHREAD_COUNT", "2");
        run(&mut limited, "")
    };
    let bytes = 6 * columns * columns * if crate::support::has_f64() { 8 } else { 4 };
    for arguments in [SAVE, &format!("pca data --components {}", columns / 2)] {
        within_limit(arguments).assert_refused(1, &format!("{bytes} bytes"));
    }
    // A few components need no square of the features.
    let few = within_limit("pca data --components 1");
    assert_eq!(few.status, Some(0), "{}", few.err);
}

#[test]
fn a_home_that_cannot_be_written_is_named_if_it_stops_the_driver() {
    let folder = folder_with_data(9, 2);
    let mut command = command_in(&folder, SAVE);
    // Not even root can make a folder inside a file.
    command.env("HOME", folder.path().join("data")).env_remove("CLFLOW_CACHE_DIR");
    let outcome = run(command.env_remove("XDG_CACHE_HOME").env_remove("POCL_CACHE_DIR"), "");
    assert!(outcome.status == Some(0) || outcome.err.contains("set POCL_CACHE_DIR"), "{}", outcome.err);
}
