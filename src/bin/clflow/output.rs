//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{CellAlignment, Table};
use serde::Serialize;

use crate::error::Result;

pub fn print(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout().lock(), "{text}")?)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value).map_err(io::Error::from)?)
}

/// Writes `label: message` to standard error. If that is closed, there is nobody to tell.
pub fn tell(label: &str, message: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{label}: {message}");
}

/// Shows the library's warnings, and as much more as `CLFLOW_LOG` asks for.
pub fn show_log() {
    let mut logger = env_logger::Builder::from_env(env_logger::Env::new().filter_or("CLFLOW_LOG", "warn"));
    logger.format(|out, record| {
        writeln!(out, "{}: {}", if record.level() <= log::Level::Warn { "warning" } else { "note" }, record.args())
    });
    logger.init();
}

/// A table without rules, in which the columns from `first_number` on are aligned right.
pub fn table(header: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>, first_number: usize) -> String {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 1));
        column.set_cell_alignment(if index < first_number { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}

/// `value` to `digits` significant digits, with an exponent if it is very large or small.
pub fn significant(value: f64, digits: i32) -> String {
    if !value.is_finite() || value == 0.0 {
        return if value.is_nan() { "NA".into() } else { (value + 0.0).to_string() };
    }
    // Rounding can carry into the next power of ten, so the exponent is taken afterwards.
    let scientific = format!("{value:.*e}", (digits - 1) as usize);
    match scientific.rsplit('e').next().and_then(|exponent| exponent.parse().ok()) {
        Some(exponent) if (-4..digits).contains(&exponent) => format!("{value:.*}", (digits - 1 - exponent) as usize),
        _ => scientific,
    }
}
