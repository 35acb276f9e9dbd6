//! The command on files as people save them. The reader's own tests, in src/bin/clflow/input, cover every dialect.

use std::fs;

use serde_json::json;

use crate::cli::{Outcome, clflow, run};

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn run(&self, arguments: &str, input: impl AsRef<[u8]>) -> Outcome {
        run(clflow().current_dir(&self.0).args(arguments.split(' ')), input)
    }
}

pub fn numbers(out: &str) -> Vec<Option<f32>> {
    out.lines().skip(1).map(|line| line.parse::<f32>().ok().map(|value| (value * 1e3).round() / 1e3)).collect()
}

#[test]
fn a_spreadsheets_export_fits_and_predicts_as_a_clean_file_does() {
    let (folder, clean) = (Folder::new(), "Größe,y\n1000.5,3\n2000,4.25\nNA,1\n4000,9\n");
    let export = "Messung;;\r\n\r\nGröße;y;\r\n1.000,5;3;\r\n2.000;4,25;\r\n#N/A;1;\r\n4.000;9;\r\n;;\r\n";
    let utf16: Vec<u8> = [0xfeff].into_iter().chain(export.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let fit = |file: &[u8]| folder.run("fit - --target Y --json --save model", file);
    assert_eq!(fit(&utf16).json(), fit(clean.as_bytes()).json());
    assert!(fit(&utf16).err.contains("dropped 1 row"));
    let predicted = folder.run("predict model -", clean).out;
    assert_eq!(folder.run("predict model -", export.replace("Größe", "GRÖßE")).out, predicted);
    assert_eq!(numbers(&predicted).iter().map(Option::is_some).collect::<Vec<_>>(), [true, true, false, true]);
    folder
        .run("fit - --target y --missing error", clean)
        .assert_refused(1, "line 4: \"NA\" in column \"Größe\" is missing");
    folder.run("pca - --components 1", "a\tb\n1,234\t2\n").assert_refused(1, "--decimal");
}

#[test]
fn a_row_of_totals_an_empty_target_and_possible_row_names_are_pointed_out() {
    let (folder, data) = (Folder::new(), "day,x,y\nMo,1,2\nDi,n/a,3\nMi,4,5\nDo,2,7\nFr,3,1\nSa,9,2\n");
    let plain = folder.run("fit - --target y", data);
    assert!(plain.err.contains("dropped 1 row") && !plain.err.contains("totals"), "{}", plain.err);
    let totalled = folder.run("fit - --target y", format!("{data}Summe,19,20\n"));
    assert_eq!(totalled.err.matches("looks like totals").count(), 1, "{}", totalled.err);
    folder.run("fit - --target y", "x,y\n1,\n2,\n").assert_refused(1, "\"y\" has no value in");
    folder.run("fit - --target y --factor g", "x,g,y\n1,,2\n2,,3\n").assert_refused(1, "\"g\" has no value in");
    assert!(folder.run("fit - --target y", "x,y\n1,5,\n2,7,\n").err.contains("R's row names"));
    assert!(!folder.run("fit - --target y", "x,y,\n1,5,\n2,7,\n").err.contains("R's row names"));
}

#[test]
fn categories_are_one_hot_in_a_stream_and_in_predictions() {
    // y = 2x, plus 10 in the north and 20 in the south.
    let (folder, data) = (Folder::new(), "x,side,y\n1,south,22\n2,north,14\n3,south,26\n5,north,20\n4,,0\n,east,1\n");
    let outcome = folder.run("fit - --target y --categorical side --batch-rows 2 --save model --json", data);
    let fit = outcome.json();
    assert_eq!(json!([fit["features"], fit["rows"], fit["rank"]]), json!([["x", "side=north", "side=south"], 4, 2]));
    let predicted = folder.run("predict model -", "side,x\nsouth,0\nnorth,1\nwest,1\nNA,1\n");
    assert_eq!(numbers(&predicted.out), [Some(20.0), Some(12.0), None, None]);
    assert!(predicted.err.contains("left 1 of the rows empty"), "{}", predicted.err);
    assert!(folder.run("fit - --target y", data).err.contains("left out \"side\", which holds text such as \"south\""));
    let twins = folder.run("pca - --components 1 --categorical side", data.replacen("south", "South", 1));
    assert!(twins.status == Some(0) && twins.err.contains("both \"South\" and \"south\""), "{}", twins.err);
}

#[test]
fn a_hostile_name_stays_text_in_every_output() {
    let (folder, data) = (Folder::new(), "\"<b>&\"\"\u{1b}[31m\",=SUM(A1)\n1,3\n2,5.5\n3,7\n4,9\n");
    let table = folder.run("fit - --target =SUM(A1) --save model --plot plot.svg", data);
    assert!(table.status == Some(0) && !table.out.contains('\u{1b}'), "{}{}", table.out, table.err);
    assert_eq!(folder.run("fit - --target =SUM(A1) --json", data).json()["features"], json!(["<b>&\"\u{1b}[31m"]));
    assert!(folder.run("predict model -", data).out.starts_with("'=SUM(A1)\n"));

    let svg = fs::read_to_string(folder.0.path().join("plot.svg")).unwrap();
    let plot = roxmltree::Document::parse(&svg).unwrap();
    assert!(plot.descendants().any(|node| node.text().is_some_and(|text| text.trim() == "<b>&\"\\u{1b}[31m")));
    // A point for each row, and one for the coefficient.
    assert_eq!(plot.descendants().filter(|node| node.has_tag_name("circle")).count(), 5);
}

#[test]
fn a_plot_copes_with_a_perfect_or_constant_fit_and_samples_a_long_one() {
    let folder = Folder::new();
    let long: String = (0..20_000).map(|i| format!("{i},{}\n", i % 7)).collect();
    for (rows, most_points) in [("1,2\n1,2\n", 3), ("1,1e30\n2,2e30\n", 3), (&long, 4001)] {
        let outcome =
            folder.run("fit - --target y --ridge 0 --batch-rows 7000 --plot plot.svg", format!("x,y\n{rows}"));
        assert_eq!(outcome.status, Some(0), "{}", outcome.err);
        let points = fs::read_to_string(folder.0.path().join("plot.svg")).unwrap().matches("<circle").count();
        assert!((most_points / 2..=most_points).contains(&points), "{points}");
    }
}

#[test]
fn predict_writes_a_row_for_each_row_that_it_reads() {
    let folder = Folder::new();
    folder.run("fit - --target y --save two", "x,z,y\n1,1,2\n2,0,2\n3,5,8\n4,1,5\n");
    folder.run("fit - --target y --save one", "x,y\n1,2\n2,3\n4,5\n");
    for (model, file) in [
        ("two", "x,z\n1,1\n,\n3,1\n4,1\n"),
        ("two", "x;z\r\n1;1\r\n ; \r\n\r\n3;1\r\n4;1\r\n;\r\n"),
        ("two", "id,x,z\na,1,1\n\"\",\"\",\"\"\nc,3,1\nd,4,1"),
        ("one", "x\n1\n\n3\n4\n\n"),
        ("one", "x\r\n1\r\n\r\n3\r\n4\r\n"),
        ("one", "x\n1\n\"\"\n3\n4\n"),
    ] {
        let predicted = folder.run(&format!("predict {model} -"), file);
        assert_eq!(numbers(&predicted.out), [Some(2.0), None, Some(4.0), Some(5.0)], "{file:?}: {}", predicted.err);
    }
    assert_eq!(numbers(&folder.run("predict one -", "x\n\n1\n").out), [None, Some(2.0)]);
    assert!(folder.run("predict two -", "x,z\n1,1\n,\n,\n").err.contains("at the end of the file, 2 in all"));
    folder.run("predict one -", "x\tz\n12\t1\n1.200\t1\n").assert_refused(1, "--decimal");
    assert_eq!(numbers(&folder.run("predict one - --decimal comma", "x\tz\n1.200\t1\n").out), [Some(1201.0)]);
}

#[test]
fn advice_names_the_true_cause() {
    let folder = Folder::new();
    for cell in ["\"$1,200\"", "5%", "12 kg", "€3"] {
        let data = format!("x,price,y\n1,{cell},2\n2,{cell},3\n4,{cell},7\n");
        let note = folder.run("fit - --target y", &data).err;
        assert!(note.contains("no sign or unit") && !note.contains("--categorical"), "{note}");
        folder.run("fit - --target price", &data).assert_refused(1, "has a sign or a unit");
    }
    let times = "x,y\n1,1700000002\n2,1700000004\n4,1700000008\n";
    folder
        .run("fit - --target y --precision f32", times)
        .assert_refused(1, "f32 cannot tell the values of \"y\" apart");
}

#[test]
#[cfg(unix)]
fn no_output_overwrites_the_data_and_a_save_follows_a_link_and_keeps_the_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, data) = (Folder::new(), "x,y\n1,2\n2,3\n4,7\n");
    let at = |name: &str| folder.0.path().join(name);
    fs::write(at("d.csv"), data).and(fs::hard_link(at("d.csv"), at("hard"))).and(symlink("d.csv", at("soft"))).unwrap();
    for command in
        ["fit --target y --save", "fit --target y --plot", "fit --target y --trace", "pca --components 1 --save"]
    {
        for name in ["d.csv", "./d.csv", "hard", "soft"] {
            folder.run(&format!("{command} {name} d.csv"), "").assert_refused(1, "would overwrite the data in d.csv");
        }
    }
    let (mut piped, mut appended) = (clflow(), clflow());
    piped.args(["fit", "-", "--target", "y", "--save"]).arg(at("d.csv")).stdin(fs::File::open(at("d.csv")).unwrap());
    appended.args(["fit", "--target", "y"]).arg(at("d.csv"));
    appended.stdout(fs::File::options().append(true).open(at("d.csv")).unwrap());
    assert_eq!([piped, appended].map(|mut command| command.output().unwrap().status.code()), [Some(1); 2]);
    assert_eq!(fs::read_to_string(at("d.csv")).unwrap(), data);
    folder.run("fit d.csv --target y --save out --plot ./out", "").assert_refused(1, "--save and --plot both name");

    fs::write(at("model"), "old").and(symlink("model", at("link"))).unwrap();
    fs::set_permissions(at("model"), fs::Permissions::from_mode(0o640)).unwrap();
    folder.run("fit d.csv --target y --save link --json", "").json();
    assert!(at("link").is_symlink() && fs::metadata(at("model")).unwrap().permissions().mode() & 0o777 == 0o640);
    assert_eq!(numbers(&folder.run("predict model d.csv", "").out).len(), 3);
}
