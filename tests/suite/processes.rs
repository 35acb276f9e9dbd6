//! The command among other processes: racing, killed, and cut off.

use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::cli::{clflow, run};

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
    run(&mut command_in(&folder, "fit data --target c0 --save model"), "");
    let predict = || run(command_in(&folder, "predict model data").env("CLFLOW_CACHE_DIR", "cache"), "").out;
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(predict);
        (predict(), other.join().unwrap())
    });
    assert!(first == second && first.lines().count() == 10, "{first}");
    let entries = || fs::read_dir(folder.path().join("cache")).unwrap().map(|entry| entry.unwrap().path());
    let written = || entries().map(|path| (fs::metadata(&path).unwrap().modified().unwrap(), path)).collect::<Vec<_>>();
    let before = written();
    assert!(predict() == first && written() == before && !before.is_empty(), "the cache was not whole");

    entries().for_each(|path| fs::write(&path, &fs::read(&path).unwrap()[..40]).unwrap());
    assert!(predict() == first && entries().all(|path| fs::metadata(path).unwrap().len() > 40));
}

#[test]
fn a_kill_during_a_save_leaves_the_old_model_whole() {
    const SIGXFSZ: i32 = 25;
    const LIMIT: u64 = 4 << 20;

    // The system kills a process that writes past its limit on a file's size. Drivers write files too, so the model is made
    // larger than any of theirs by a long name.
    let folder = folder_with_data(9, 2);
    let (model, data) = (folder.path().join("model"), folder.path().join("data"));
    run(&mut command_in(&folder, "fit data --target c0 --save model"), "");
    let old = fs::read(&model).unwrap();
    fs::write(&data, fs::read_to_string(&data).unwrap().replacen("c1", &"x".repeat(2 * LIMIT as usize), 1)).unwrap();

    let script = format!("ulimit -c 0 -f {}; exec \"$0\" fit data --target c0 --save model", LIMIT >> 10);
    let mut limited = Command::new("bash");
    limited.current_dir(&folder).env("CLFLOW_CACHE_DIR", "").args(["-c", &script]).arg(clflow().get_program());
    assert_eq!(limited.output().unwrap().status.signal(), Some(SIGXFSZ));
    let is_cut_off = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().metadata().unwrap().len() == LIMIT;
    assert!(fs::read_dir(&folder).unwrap().any(is_cut_off) && fs::read(&model).unwrap() == old);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = folder_with_data(60_000, 2);
    for (arguments, wanted) in [("fit data --target c0 --save model", 0), ("predict model data", 10), ("devices", 0)] {
        let mut child = command_in(&folder, arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut vec![0; wanted]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
    }
}
