//! Running one test in a process of its own. The library's unit tests include this file too.

use std::ffi::OsStr;

/// Runs the test `name` in a process of its own, with these environment variables, and asserts that it passes, unless
/// this is that process.
pub fn is_rerun_alone(name: &str, variables: &[(&str, &OsStr)]) -> bool {
    const MARK: &str = "CLFLOW_TEST_IS_ALONE";
    if std::env::var_os(MARK).is_some() {
        return false;
    }
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let output = again.args(["--exact", name]).env(MARK, "1").envs(variables.iter().copied()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    true
}
