//! Categories on the command line, and the marks on what the data cannot tell.

use serde_json::{Value, json};

use crate::cli::{assert_close, clflow, run};
use crate::files::{Folder, numbers};
use crate::support::{has_f64, reference};

/// y = 2x + 10, plus 5 in the north, 9 in the south and 3 in the second year, with residuals of ±1.
fn panel() -> String {
    let row = |i: usize| {
        let (x, (side, effect), year) =
            ((i / 2).pow(2) % 7, [("east", 0), ("south", 9), ("north", 5)][i / 2 % 3], i / 12);
        format!("{x},{side},{},{},{}\n", 2019 + year, effect * effect, 2 * x + 9 + effect + 3 * year + 2 * (i % 2))
    };
    "x,side,year,size,y\n".to_owned() + &(0..24).map(row).collect::<String>()
}

fn assert_terms(fit: &Value, features: &[&str], intercept_and_slopes: &[f64]) {
    let target = &fit["targets"][0];
    let found = [&[target["intercept"].clone()], &target["coefficients"].as_array().unwrap()[..]].concat();
    assert_eq!(fit["features"], json!(features));
    assert_close(&json!(found), &json!(intercept_and_slopes), if has_f64() { 1e-14 } else { 1e-6 });
    assert_eq!(target["estimable"], json!(vec![true; features.len()]));
}

#[test]
fn a_factor_is_coded_against_its_reference_level_which_predict_knows() {
    let (folder, data) = (Folder::new(), panel());
    let fit = |options: &str| folder.run(&format!("fit - --target y --features x --save model {options}"), &data);
    let predict =
        || folder.run("predict model -", "year,side,x\n2019,east,0\n2020,south,1\n2019,north,0\n2019,west,0\n");
    for (options, references, features, terms) in [
        (
            "--factor side,year",
            json!({"side": "east", "year": "2019"}),
            &["x", "side=north", "side=south", "year=2020"][..],
            &[10.0, 2.0, 5.0, 9.0, 3.0][..],
        ),
        (
            "--factor SIDE=south,year=2020.0 --batch-rows 5",
            json!({"side": "south", "year": "2020"}),
            &["x", "side=east", "side=north", "year=2019"],
            &[22.0, 2.0, -9.0, -4.0, -3.0],
        ),
        (
            "--factor side,year --no-intercept",
            json!({"year": "2019"}),
            &["x", "side=east", "side=north", "side=south", "year=2020"],
            &[0.0, 2.0, 10.0, 15.0, 19.0, 3.0],
        ),
    ] {
        let report = fit(&format!("{options} --json")).json();
        assert_terms(&report, features, terms);
        assert_eq!(report["reference_levels"], references);
        assert_eq!(numbers(&predict().out), [Some(10.0), Some(24.0), Some(15.0), None], "{options}");
    }
    assert!(fit("--factor side").out.contains("Each level of \"side\" shows its difference from \"east\"."));
    fit("--factor side=west").assert_refused(1, "no level \"west\"; it has \"east\", \"north\", \"south\"");
    fit("--factor side --categorical side").assert_refused(1, "coded twice");
    folder.run("fit - --target y --factor k", "k,x,y\na,1,2\na,2,5\n").assert_refused(1, "only one level");
}

#[test]
fn what_the_data_cannot_tell_is_marked_and_never_starred() {
    let (folder, data) = (Folder::new(), panel());
    let fit = |options: &str| folder.run(&format!("fit - --target y {options}"), &data);
    for (options, expected) in [
        ("--features x,year,size --factor side", &["size", "side=north", "side=south"][..]),
        ("--features x --categorical year", &["(Intercept)", "year=2019", "year=2020"]),
    ] {
        let table = fit(options).out;
        let marked: Vec<_> = table.lines().filter(|line| line.trim_end().ends_with("(?)")).collect();
        assert_eq!(
            marked.iter().flat_map(|line| line.split_whitespace().next()).collect::<Vec<_>>(),
            expected,
            "{table}"
        );
        assert!(table.lines().any(|line| line.trim_start().starts_with("x ") && line.contains('*')), "{table}");
        assert!(table.contains("Not estimable") && table.contains("--factor") == options.contains("--cat"), "{table}");
    }
    let report = fit("--features x --categorical year --json").json();
    let target = &report["targets"][0];
    assert_eq!(json!([target["estimable"], target["intercept_estimable"]]), json!([[true, false, false], false]));
    assert!(target["p_values"][0].is_f64() && target["std_errors"][1].is_f64());
    assert!(target["p_values"][1].is_null() && target["t_values"][1].is_null());
}

#[test]
#[cfg_attr(not(reference_data), ignore = "needs CLFLOW_REFERENCE_DATA")]
fn a_total_fitted_on_its_parts_is_exact_and_has_no_tests() {
    let fit = |options: &str| {
        let file = reference("real/bike-day.csv");
        run(clflow().arg("fit").arg(file).args(["--target", "cnt", "--features"]).args(options.split(' ')), "")
    };
    for options in ["casual,reg,hum", "casual,reg,hum --precision f32"] {
        let table = fit(options).out;
        assert!(table.contains("The fit is exact") && !table.contains('*') && !table.contains("F-stat"), "{table}");
    }
    assert_eq!(fit("casual,reg,hum --json").json()["targets"][0]["t_values"], json!([null, null, null]));
    assert_eq!(fit("casual,hum --json").json()["targets"][0]["exact"], false);
}
