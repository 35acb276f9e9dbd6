//! Generalised linear models and the lasso on the command line.

use crate::cli_inference::{command, csv, printed};
use crate::panel::*;
use crate::support::for_device;

#[test]
fn a_poisson_model_is_fitted_saved_and_applied_with_its_offset() {
    let folder = tempfile::tempdir().unwrap();
    let [model, plot] = ["model", "plot.svg"].map(|name| folder.path().join(name).display().to_string());
    let fit = "fit d.csv --target count --features X1,X2,X3 --family poisson --offset offset --weights w";
    let (expected, near) = (&R["generalised"][0], 1e4 * for_device(1e-12));
    let fitted =
        command(&format!("{fit} --cluster worker --batch-rows 90 --save {model} --plot {plot} --json"), &csv()).json();
    let target = &fitted["targets"][0];
    assert_each_near(numbers(&target["std_errors"]), &numbers(&expected["worker"])[1..], near);
    assert_each_near(numbers(&target["null_deviance"]), &numbers(&expected["null_deviance"]), near);
    assert!(target["converged"] == true && std::fs::read_to_string(plot).unwrap().contains("linear predictor"));
    // The weighted means add up to the weighted counts.
    let [means, counts] = [printed(&command(&format!("predict {model} d.csv"), &csv())), numbers(&R["data"]["count"])];
    let [found, total] =
        [means, counts].map(|all| column::<f64>("w").iter().zip(all).map(|(w, it)| w * it).sum::<f64>());
    assert_each_near([found], &[total], near);
    command(&format!("predict {model} d.csv"), "X1,X2,X3\n1,2,3\n").assert_refused(1, "offset");
    assert_eq!(command(&format!("{fit} --by half"), &csv()).out.matches("Family: poisson").count(), 2);
    command(&format!("{fit} --max-iterations 1"), &csv()).assert_refused(1, "not converged");
    command(&format!("{fit} --ridge 1"), &csv()).assert_refused(2, "cannot be used with");
}

#[test]
fn separation_and_impossible_targets_are_named() {
    let text = "y,dose,male\n0,1,0\n1,2,0\n0,3,0\n1,4,0\n0,2,1\n0,3,1\n";
    command("fit d.csv --target y --family binomial", text).assert_refused(1, "separated by \"male\",");
    command("fit d.csv --target dose --family binomial", text).assert_refused(1, "row 1");
    command("fit d.csv --target y --family normal", text).assert_refused(2, "gaussian");
}

#[test]
fn the_lasso_chooses_its_penalty_from_a_stream_and_draws_its_path() {
    let folder = tempfile::tempdir().unwrap();
    let (plot, fit) =
        (folder.path().join("plot.svg"), "fit - --target y --features X1,X2,X3,year --batch-rows 70 --json");
    let chosen = command(&format!("{fit} --lasso auto --plot {}", plot.display()), &csv()).json();
    assert_eq!(numbers(&chosen["path"]["scores"]).len(), 500);
    let svg = std::fs::read_to_string(plot).unwrap();
    assert!(svg.contains("Cross-validation") && svg.contains("year"));
    let [again, harsh] =
        [&chosen["alpha"], &1.5.into()].map(|alpha| command(&format!("{fit} --lasso {alpha}"), &csv()).json());
    let [chosen, again, harsh] = [chosen, again, harsh].map(|fit| numbers(&fit["targets"][0]["coefficients"]));
    assert_near(chosen, &again, 1e4 * for_device(1e-13));
    assert!(harsh[1] == 0.0 && harsh[2] != 0.0, "{harsh:?}");
}
