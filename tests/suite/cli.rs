//! The `clflow` command.

use std::io::Write;
use std::process::{Command, Stdio};

use clflow::ndarray::Array1;
use serde_json::{Value, json};

use crate::support::*;

pub struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Outcome {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, Some(0), "{}", self.err);
        serde_json::from_str(&self.out).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, status: i32, message: &str) {
        assert!(self.status == Some(status) && self.err.contains(message), "{:?}: {}", self.status, self.err);
        assert!(self.out.is_empty() && !self.err.contains("(at "), "{}{}", self.out, self.err);
    }
}

pub fn clflow() -> Command {
    // The variable lets the suite run on a machine other than the one that built it.
    with_test_cache(Command::new(
        std::env::var_os("CLFLOW_TEST_COMMAND").unwrap_or(env!("CARGO_BIN_EXE_clflow").into()),
    ))
}

pub fn with_test_cache(mut command: Command) -> Command {
    command.env("CLFLOW_CACHE_DIR", cache_folder().unwrap_or_default());
    command
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Outcome {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that refuses its arguments never reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

fn fit(options: &str, csv: &str) -> Outcome {
    run(clflow().args(["fit", "-"]).args(options.split_whitespace()), csv)
}

fn numbers(list: &Value) -> Array1<f64> {
    let number = |value: &Value| value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap());
    list.as_array().unwrap().iter().map(number).collect()
}

#[track_caller]
pub fn assert_close(actual: &Value, expected: &Value, tolerance: f64) {
    let (gap, expected) = (numbers(actual) - numbers(expected), numbers(expected));
    let error = (gap.dot(&gap) / expected.dot(&expected)).sqrt();
    eprintln!("error {error:.1e}");
    assert!(error <= tolerance, "{actual} is {error:e} from {expected}");
}

/// y = 2a − b + 1 and z = a + 5.
const SMALL: &str = "name,a,b,y,z\nu,1,0,3,6\nv,2,1,4,7\nw,NA,1,0,0\nx,4,1,8,9\ny,0,3,-2,5\n";

#[test]
#[cfg_attr(not(reference_data), ignore = "needs CLFLOW_REFERENCE_DATA")]
fn every_real_file_gets_its_rank_and_coefficients() {
    let expected: serde_json::Map<String, Value> =
        serde_json::from_slice(&std::fs::read(reference("real/expected.json")).unwrap()).unwrap();
    assert_eq!(expected.len(), 8);
    for (file, expected) in expected {
        eprintln!("{file}");
        let mut command = clflow();
        command.arg("fit").arg(reference("real").join(&file)).args([
            "--json",
            "--target",
            expected["target"].as_str().unwrap(),
        ]);
        // Only this file has numeric columns that are not features.
        if file == "bike-day.csv" {
            command.args(
                expected["features"].as_array().unwrap().iter().flat_map(|name| ["--features", name.as_str().unwrap()]),
            );
        }
        let fit = run(&mut command, "").json();
        for (ours, theirs) in [("features", "features"), ("rank", "rank"), ("rows", "rows_used")] {
            assert_eq!(fit[ours], expected[theirs], "{file}");
        }
        let target = &fit["targets"][0];
        assert_close(&target["coefficients"], &expected["coef"], 1e-8);
        assert_close(&json!([target["r_squared"]]), &json!([expected["r2"]]), 1e-8);
        assert_close(&json!([target["intercept"]]), &json!([expected["intercept"]]), 1e-8);
    }
}

#[test]
fn json_has_the_documented_keys_and_notes_go_to_standard_error() {
    for (precision, tolerance) in [("f64", 1e-14), ("f32", 1e-6)] {
        if precision == "f64" && !has_f64() {
            fit("--target y --precision f64", SMALL).assert_refused(1, "no f64 arithmetic; use f32");
            continue;
        }
        let outcome = fit(&format!("--target y,z --json --precision {precision}"), SMALL);
        let fit = outcome.json();
        assert_eq!(
            json!([fit["rows"], fit["rows_dropped"], fit["features"], fit["rank"], fit["solver"]]),
            json!([4, 1, ["a", "b"], 2, "cholesky"])
        );
        assert!(fit["condition"].as_f64().unwrap() >= 1.0);
        for (target, name, expected) in
            [(&fit["targets"][0], "y", [2, -1, 1, 1]), (&fit["targets"][1], "z", [1, 0, 5, 1])]
        {
            assert_eq!(target["name"], name);
            let figures =
                json!([target["coefficients"][0], target["coefficients"][1], target["intercept"], target["r_squared"]]);
            assert_close(&figures, &json!(expected), tolerance);
        }
        assert!(
            outcome.err.contains("left out \"name\"") && outcome.err.contains("dropped 1 row for"),
            "{}",
            outcome.err
        );
    }
}

#[test]
fn options_choose_the_features_the_intercept_and_the_solver() {
    let through_zero = fit("--target y --features b --no-intercept --solver spectral --json", SMALL).json();
    assert_eq!(
        json!([through_zero["rows"], through_zero["solver"], through_zero["targets"][0]["intercept"]]),
        json!([5, "spectral", 0.0])
    );
    assert_close(&through_zero["targets"][0]["coefficients"], &json!([0.5]), for_device(1e-14));
    let constant = fit("--target y --json", "a;y\n1;2\n1;2\n").json();
    assert_eq!(
        json!([constant["rank"], constant["condition"], constant["targets"][0]["r_squared"]]),
        json!([0, null, null])
    );
}

#[test]
fn files_batches_and_streams_give_one_fit_which_predicts_after_saving() {
    let folder = tempfile::tempdir().unwrap();
    let in_folder =
        |arguments: &str, input: &str| run(clflow().current_dir(&folder).args(arguments.split_whitespace()), input);
    std::fs::write(folder.path().join("1.csv"), "a,y,w\n1,4,1\n2,4,1\nNA,0,1\n").unwrap();
    std::fs::write(folder.path().join("2.csv"), "w;y;a\n1;6;3\n1;10;4\n0;99;5\n").unwrap();
    let stream = "a,w,y\n3,1,6\n4,1,10\n";
    for (files, rung) in
        [("1.csv 2.csv", "refined"), ("2.csv 1.csv --batch-rows 1", "refined"), ("1.csv - --batch-rows 1", "one-pass")]
    {
        let fit = in_folder(&format!("fit {files} --target y --weights w --save model --json"), stream).json();
        assert_eq!(json!([fit["rows"], fit["rows_dropped"], fit["features"], fit["rung"]]), json!([4, 1, ["a"], rung]));
        let target = &fit["targets"][0];
        let figures = json!([
            target["coefficients"][0],
            target["intercept"],
            target["std_errors"][0],
            target["intercept_std_error"],
            target["residual_sd"]
        ]);
        assert_close(&figures, &json!([2.0, 1.0, 0.4_f64.sqrt(), 3.0_f64.sqrt(), 2.0_f64.sqrt()]), for_device(1e-14));
    }
    in_folder("fit 1.csv 2.csv --target y --weights w --precision f32 --save model", "");
    assert_eq!(in_folder("predict model -", "note,a\nx,10\ny,\nz,0.25\n").out, "y\n21\n\"\"\n1.5\n");
    in_folder("predict model -", "b\n1\n").assert_refused(1, "no column called \"a\"");
    in_folder("predict 1.csv 1.csv", "").assert_refused(1, "not a file of clflow models");
    in_folder("fit - --target y --weights w", "a,y,w\n1,2,1\n2,3,-1\n").assert_refused(1, "negative");
}

#[test]
fn ridge_reports_its_alpha_and_groups_are_fitted_apart() {
    let ridge = fit("--target y --ridge 1e6,5 --json", "a,y\n1,4\n2,4\n3,6\n4,10\n").json();
    assert_eq!(json!([ridge["alpha"], ridge["targets"][0]["std_errors"]]), json!([5.0, [null]]));
    assert_close(&ridge["targets"][0]["coefficients"], &json!([1.0]), for_device(1e-14));
    fit("--target y --ridge -1", SMALL).assert_refused(2, "not negative");

    let groups = fit("--target y --by g --json", "g,a,y\n7,1,2\nb,1,9\n7,2,4\nb,3,7\nb,,1\n,5,5\nc,NA,1\n").json();
    let summary: Vec<Value> = groups
        .as_array()
        .unwrap()
        .iter()
        .map(|fit| json!([fit["group"], fit["rows"], fit["rows_dropped"], fit["targets"][0]["coefficients"]]))
        .collect();
    assert_eq!(summary, [json!(["7", 2, 0, [2.0]]), json!(["b", 2, 1, [-1.0]])]);
}

#[test]
fn the_table_lists_each_term() {
    let table = fit("--target y --features a,b", SMALL).out;
    let lines: Vec<Vec<&str>> = table.lines().map(|line| line.split_whitespace().take(2).collect()).collect();
    for term in [["(Intercept)", "1.00000"], ["a", "2.00000"], ["b", "-1.00000"]] {
        assert!(lines.contains(&term.to_vec()), "{table}");
    }
    assert!(table.contains("rank 2 of 2, cholesky solver"), "{table}");
}

#[test]
fn bad_input_exits_with_1_and_bad_usage_with_2() {
    fit("--target q", SMALL).assert_refused(1, "no column called \"q\"");
    fit("--target nme", SMALL).assert_refused(1, "the nearest are \"name\", ");
    fit("--target y --features a,y", SMALL).assert_refused(1, "both a feature and a target");
    fit("--target y --solver cholesky", SMALL).assert_refused(1, "collinear");
    fit("--target y --device no-such-device", SMALL).assert_refused(1, "no OpenCL device matches");
    fit("--target y", "").assert_refused(1, "is empty");
    fit("--target y", "a,y\n").assert_refused(1, "no rows");
    fit("--target y", "y,y,a\n1,2,3\n").assert_refused(1, "more than one column");
    fit("--target y", "a,y\n1,2\n3\n").assert_refused(1, "line 3: there are 1 fields");
    fit("--target y", "a,y\n1,2\n2,3\nten,4\n").assert_refused(1, "line 4: \"ten\" in column \"a\" is not a number");
    fit("--target y", "a,y\n1,2\n2,inf\n").assert_refused(1, "is not finite");
    fit("--target y --precision f32", "a,y\n1,2\n2,1e300\n").assert_refused(1, "too large for f32");
    run(clflow().args(["fit", "absent.csv", "--target", "y"]), "").assert_refused(1, "cannot read absent.csv");
    fit("", SMALL).assert_refused(2, "--target");
    fit("--target y --precision f16", SMALL).assert_refused(2, "f16");
}

#[test]
fn devices_lists_the_default_and_says_what_to_install_if_there_are_none() {
    let (listed, name) = (run(clflow().args(["devices", "--json"]), "").json(), queue().context().device().name());
    let defaults: Vec<&Value> = listed.as_array().unwrap().iter().filter(|device| device["default"] == true).collect();
    assert!(matches!(defaults[..], [device] if device["name"] == name), "{listed}");
    assert!(run(clflow().arg("devices"), "").out.contains(name));

    let no_vendors = tempfile::tempdir().unwrap();
    let mut command = clflow();
    command.arg("devices").env("OCL_ICD_VENDORS", no_vendors.path()).env_remove("OCL_ICD_FILENAMES");
    run(&mut command, "").assert_refused(1, "install");
}

#[test]
fn a_fit_writes_its_timeline_or_its_graph() {
    let folder = tempfile::tempdir().unwrap();
    let traced = |name: &str| {
        let path = folder.path().join(name);
        let outcome = run(clflow().args(["fit", "-", "--target", "y", "--json", "--trace"]).arg(&path), SMALL);
        (outcome, std::fs::read_to_string(path))
    };
    let timeline: Value = serde_json::from_str(&traced("fit.json").1.unwrap()).unwrap();
    assert!(timeline["traceEvents"].as_array().unwrap().iter().any(|event| event["name"] == "download"));
    assert!(traced("fit.dot").1.unwrap().contains(" -> "));
    let (outcome, _) = traced("absent/fit.json");
    assert!(outcome.status == Some(1) && outcome.err.contains("cannot write the trace"), "{}", outcome.err);
}

#[test]
fn tune_shows_its_progress_and_its_choices_and_stores_them() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = run(clflow().arg("tune").env("CLFLOW_CACHE_DIR", folder.path()), "");
    assert!(outcome.status == Some(0) && outcome.err.contains("candidate 2 of"), "{}", outcome.err);
    assert!(outcome.out.contains("chosen") && !outcome.out.contains("wrong"), "{}", outcome.out);
    let mut names = std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(names.any(|name| name.to_string_lossy().starts_with("tuning-")));
}

#[test]
fn check_passes_and_gives_errors_and_speeds() {
    let report = run(clflow().args(["check", "--json"]), "").json();
    let (outcomes, speeds) = (report["outcomes"].as_array().unwrap(), report["speeds"].as_array().unwrap());
    assert!(report["passed"] == json!(true) && outcomes.len() > 40 && speeds.len() >= 3, "{report}");
    assert!(outcomes.iter().all(|it| it["error"].as_f64().unwrap() < it["tolerance"].as_f64().unwrap()));
    assert!(speeds.iter().all(|it| it["share"].as_f64().unwrap() > 0.0));
}

/// Points along (3, 4), which spread 25 times as far as across it.
const SLANTED: &str = "name,u,v\np,16,22\nq,-14,-18\nr,1.8,1.4\ns,0.2,2.6\nt,,1\n";

#[test]
fn pca_reports_its_components_and_transform_applies_them_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("model");
    let pca = |options: &str| run(clflow().args(["pca", "-", "--save"]).arg(&model).args(options.split(' ')), SLANTED);
    let report = pca("--components 1 --json --batch-rows 2").json();
    assert_eq!(
        (&report["rows"], &report["rows_dropped"], &report["features"]),
        (&json!(4), &json!(1), &json!(["u", "v"]))
    );
    assert_close(&report["components"][0], &json!([0.6, 0.8]), for_device(1e-14));
    assert_close(&report["mean"], &json!([1, 2]), for_device(1e-14));
    assert_close(&report["explained_variance"], &json!([1250.0 / 3.0]), for_device(1e-14));
    assert_close(&report["explained_variance_ratio"], &json!([1250.0 / 1252.0]), for_device(1e-14));

    let projected = run(clflow().arg("transform").arg(&model).arg("-"), "v,u\n6,4\n1,\n").out;
    let lines: Vec<&str> = projected.lines().collect();
    assert!(
        lines[0] == "PC1" && (lines[1].parse::<f64>().unwrap() - 5.0).abs() < for_device(1e-13) && lines.len() == 3,
        "{projected}"
    );
    run(clflow().arg("predict").arg(&model).arg("-"), SLANTED).assert_refused(1, "not a file of clflow models");

    assert!(pca("--components 2 --precision f32").out.contains("Cumulative"));
    assert_eq!(pca("--components 1 --uncentred --json").json()["mean"], json!([0.0, 0.0]));
    pca("--components 3").assert_refused(1, "2 features give 1 to 2");
    pca("--components 0").assert_refused(2, "--components");
}
