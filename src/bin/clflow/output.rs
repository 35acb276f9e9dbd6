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

/// `text` with each character that would steer a terminal, or break XML, spelled out.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{fffe}' | '\u{ffff}');
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

pub fn shortened(text: &str, most_chars: usize) -> String {
    text.char_indices().nth(most_chars).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// A name or a cell, for a message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(&shortened(text, 60)))
}

/// A CSV cell that no spreadsheet takes for a formula.
pub fn inert(text: &str) -> String {
    let is_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    if is_formula { format!("'{text}") } else { text.into() }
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
    let (mut table, safe) =
        (Table::new(), |row: Vec<String>| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>());
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows.into_iter().map(safe));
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
