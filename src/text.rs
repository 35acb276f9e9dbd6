//! Numbers and tables as text. The command line includes this file too.

use comfy_table::{CellAlignment, Table};

/// `text` with each character that would steer a terminal, or break XML, spelled out.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{fffe}' | '\u{ffff}');
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() }).collect()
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
