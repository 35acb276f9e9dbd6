//! Robust errors, absorbed effects, groups and intervals on the command line.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::cli::{Outcome, clflow, run};
use crate::panel::*;

/// The panel, with words for the workers.
pub fn csv() -> String {
    let names = ["y", "X1", "X2", "X3", "w", "firm", "year", "offset", "count", "event", "half", "third"];
    let (columns, mut text) = (names.map(|name| numbers(&R["data"][name])), format!("{},worker\n", names.join(",")));
    for (i, worker) in codes("worker").into_iter().enumerate() {
        writeln!(text, "{},no. {worker}", columns.each_ref().map(|column| column[i].to_string()).join(",")).unwrap();
    }
    text
}

pub fn command(words: &str, csv: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("d.csv"), csv).unwrap();
    run(clflow().current_dir(&folder).args(words.split_whitespace()), csv)
}

fn fit(options: &str) -> Outcome {
    command(&format!("fit d.csv --target y --features X1,X2,X3 {options}"), &csv())
}

fn assert_errors(fit: &Value, expected: &[f64]) {
    assert_each_near(numbers(&fit["targets"][0]["std_errors"]), expected, 1e4 * crate::support::for_device(1e-13));
}

pub fn printed(outcome: &Outcome) -> Vec<f64> {
    let cells = outcome.out.lines().skip(1).flat_map(|line| line.split(','));
    cells.map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()
}

#[test]
fn errors_and_clusters_reach_the_table_and_the_json() {
    let expected = |name: &str| [5, 10, 15].map(|at| numbers(&R["weighted"][name])[at].sqrt());
    assert_errors(&fit("--weights w --errors hc3 --json").json(), &expected("HC3"));
    let clustered = fit("--weights w --cluster worker,year --batch-rows 70 --json").json();
    assert_errors(&clustered, &expected("worker_year"));
    assert_eq!(
        [&clustered["errors"], &clustered["test_df"], &clustered["clusters"][1]],
        [&json!("clustered"), &json!(7.0), &json!(8)]
    );
    let repaired = fit("--cluster half,third");
    assert!(repaired.err.contains("indefinite") && repaired.out.contains("in 2 and 3 clusters"), "{}", repaired.out);
    command("fit - --target y --features X1 --errors hc1 --batch-rows 50", &csv()).assert_refused(1, "streams cannot");
    fit("--errors hc1 --cluster firm").assert_refused(2, "cannot be used with");
}

#[test]
fn a_saved_model_predicts_with_its_effects_or_with_intervals() {
    let folder = tempfile::tempdir().unwrap();
    let [model, effects, plot] =
        ["model", "effects.csv", "plot.svg"].map(|name| folder.path().join(name).display().to_string());
    let (expected, near) = (&R["absorbed"][3], 1e4 * crate::support::for_device(1e-13));
    let options = format!(
        "--absorb worker,year --cluster worker,firm --weights w --save {model} --effects {effects} --plot {plot} --json"
    );
    let fitted = fit(&options).json();
    assert_errors(&fitted, &numbers(&expected["clustered"]));
    let levels: f64 = numbers(&fitted["absorbed"]["levels"]).iter().sum();
    assert_eq!(std::fs::read_to_string(effects).unwrap().lines().count(), 1 + levels as usize);
    let predicted = command(&format!("predict {model} d.csv"), &csv());
    assert_near(printed(&predicted), &numbers(&expected["fitted"]), near);
    assert!(
        predicted.err.contains(&format!("left {} of the rows empty", fitted["absorbed"]["singletons"])),
        "{}",
        predicted.err
    );

    fit(&format!("--save {model} --json")).json();
    let predicted = command(&format!("predict {model} d.csv --interval prediction --level 0.9"), &csv());
    assert!(predicted.out.starts_with("y,y_lower,y_upper\n"), "{}", predicted.err);
    assert_near(
        printed(&predicted).chunks(3).take(5).flat_map(|row| [row[1], row[2]]),
        &numbers(&R["plain"]["prediction"]),
        near,
    );
}

#[test]
fn groups_take_several_columns_and_can_be_sorted() {
    let fits = fit("--by half,third --sort --cluster worker --json").json();
    let keys: Vec<_> = fits.as_array().unwrap().iter().map(|fit| fit["group"].as_str().unwrap()).collect();
    assert_eq!(keys, ["0, 0", "0, 1", "0, 2", "1, 0", "1, 1", "1, 2"]);
    let all = csv();
    let own: Vec<_> = all.lines().filter(|line| line.starts_with('y') || line.contains(",1,2,no.")).collect();
    let alone = command("fit d.csv --target y --features X1,X2,X3 --cluster worker --json", &own.join("\n")).json();
    assert_errors(&fits[5], &numbers(&alone["targets"][0]["std_errors"]));
    let with_a_comma = command("fit - --target y --by a,b --json", "\"a,b\",x,y\nu,1,2\nu,2,5\nu,4,6\n").json();
    assert_eq!(with_a_comma[0]["group_values"], json!(["u"]));
}
