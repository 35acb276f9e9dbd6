//! Parquet files, kept columns, and what the command shows of scores, components and coefficients.

use std::fs;

use crate::cli::{Outcome, clflow, run};

const CSV: &[u8] = include_bytes!("../fixtures/table.csv");
const PARQUET: [&[u8]; 2] =
    [include_bytes!("../fixtures/table.parquet"), include_bytes!("../fixtures/table-plain.parquet")];
const FIT: &str = "fit data --target y --features a,quarter,count,price --factor town,when --json";

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// `data` is both a file of that name and the standard input.
    fn run(&self, arguments: &str, data: &[u8]) -> Outcome {
        fs::write(self.0.path().join("data"), data).unwrap();
        run(clflow().current_dir(&self.0).args(arguments.split(' ')), data)
    }

    fn plot(&self, arguments: &str, data: &[u8]) -> String {
        assert_eq!(self.run(&format!("{arguments} --plot plot.svg"), data).status, Some(0));
        fs::read_to_string(self.0.path().join("plot.svg")).unwrap()
    }
}

#[test]
fn parquet_gives_what_the_same_table_does_as_csv() {
    let folder = Folder::new();
    let expected = folder.run(&format!("{FIT} --save model"), CSV).json();
    let predict = |data| folder.run("predict model data --keep id,code,town,when,y", data).out;
    assert!(expected["rows_dropped"] == 1 && expected["features"][5] == "when=2024-02-01 12:30:00", "{expected}");
    for data in PARQUET {
        assert_eq!(folder.run(FIT, data).json()["targets"], expected["targets"]);
        assert_eq!(predict(data), predict(CSV));
    }
    assert_eq!(folder.run(&FIT.replace("data", "-"), PARQUET[0]).json()["targets"], expected["targets"]);

    let by_default = folder.run("pca data --components 1 --json", PARQUET[0]);
    assert_eq!(by_default.json()["features"], serde_json::json!(["id", "a", "quarter", "count", "price", "y"]));
    assert!(["holds text", "dates or times", "lists", "an index"].iter().all(|note| by_default.err.contains(note)));
}

#[test]
fn a_bad_parquet_file_is_refused_by_its_cause_unless_the_fault_is_in_an_unused_column() {
    let (folder, whole) = (Folder::new(), PARQUET[1]);
    folder.run("fit data --target y --features tags", whole).assert_refused(1, "\"tags\" holds lists or records");
    folder.run("fit data --target town", whole).assert_refused(1, "\"town\", at row 0 counted from 0, is not a number");
    folder.run(&format!("{FIT} --missing error"), whole).assert_refused(1, "at row 4 counted from 0, is missing");
    folder.run(FIT, &whole[..whole.len() - 9]).assert_refused(1, "damaged or cut short");

    // The first column's pages come first.
    let mut damaged = whole.to_vec();
    damaged[5..200].fill(0xff);
    assert_eq!(folder.run(FIT, &damaged).json()["rows"], 29);
    folder.run("fit data --target y --features id", &damaged).assert_refused(1, "damaged");
}

#[test]
fn kept_columns_come_through_as_they_were_written() {
    let folder = Folder::new();
    folder.run("fit data --target y --save model --json", b"x,y\n0,0\n1,0\n2,0\n").json();
    let kept = folder.run("predict model - --keep Y,id", b"id,x,y\n007,1,3.0\nNA,,-4\n,,\n\"a,b\",2,=1\n");
    assert_eq!(kept.out.replace("-0", "0"), "y,id,y_predicted\n3.0,007,0\n-4,NA,\n,,\n'=1,\"a,b\",0\n");
    folder.run("predict model - --keep key", b"id,x\n1,1\n").assert_refused(1, "no column called \"key\"");
}

#[test]
fn several_ridge_penalties_show_their_scores() {
    let (folder, fit) = (Folder::new(), "fit data --target y --features a,price --ridge 0.5,1000");
    let report = folder.run(&format!("{fit} --json"), CSV).json();
    let scores = [0, 1].map(|place| report["ridge_path"]["scores"][place].as_f64().unwrap());
    assert_eq!(report["alpha"], report["ridge_path"]["alphas"][usize::from(scores[1] < scores[0])]);
    let table = folder.run(fit, CSV).out;
    assert!(table.contains("alpha 0.5: ") && table.matches("(chosen)").count() == 1, "{table}");
}

#[test]
fn pca_takes_a_share_and_draws_its_components() {
    let (folder, pca) = (Folder::new(), "pca data --features a,quarter,price,y --scale --components");
    let shares = folder.run(&format!("{pca} 0.7 --json"), CSV).json()["explained_variance_ratio"].take();
    let shares: Vec<f64> = serde_json::from_value(shares).unwrap();
    assert!(shares.iter().sum::<f64>() > 0.7 && shares[..shares.len() - 1].iter().sum::<f64>() <= 0.7);
    for (count, label) in [("1", "Order"), ("0.7", "Component 2")] {
        let plot = folder.plot(&format!("{pca} {count}"), CSV);
        assert!(
            roxmltree::Document::parse(&plot).is_ok() && plot.contains(label) && plot.matches("<circle").count() > 30
        );
    }
    folder.run(&format!("{pca} 1.5"), CSV).assert_refused(2, "a share between 0 and 1");
    folder.run(&format!("{pca} 0.5 --randomised"), CSV).assert_refused(1, "a number of components");
}

#[test]
fn a_change_of_units_does_not_move_a_coefficients_mark() {
    let marks = |unit: f64| {
        let rows =
            (0..20).map(|i| format!("{},{},{}\n", i % 3, f64::from(i * i % 7) * unit, i % 3 + i * i % 7 + i % 2));
        let plot = Folder::new().plot("fit data --target y", format!("a,b,y\n{}", rows.collect::<String>()).as_bytes());
        plot.lines().filter(|line| line.contains("r=\"4\"")).map(String::from).collect::<Vec<_>>()
    };
    let first = marks(1.0);
    assert!(first.len() == 2 && first == marks(1024.0), "{first:?}");
}

#[test]
fn an_axis_that_crosses_zero_says_so_plainly() {
    let plot = Folder::new().plot("fit data --target y --features a,quarter,price --factor town", CSV);
    assert!(plot.contains("Per unit") && !plot.contains("e-1"));
}

#[test]
fn precompiling_needs_a_folder_that_it_can_write_to() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let precompile = |folder: &std::path::Path| run(clflow().arg("precompile").env("CLFLOW_CACHE_DIR", folder), "");
    precompile("".as_ref()).assert_refused(1, "set CLFLOW_CACHE_DIR");
    precompile(&file.path().join("within")).assert_refused(1, "cannot write to the cache folder");
}
