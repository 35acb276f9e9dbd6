//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

use crate::error::Result;
pub use crate::text::{printable, significant, table};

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

/// The same, but a number stays one.
pub fn inert_cell(text: &str) -> String {
    if text.parse::<f64>().is_ok() { text.into() } else { inert(text) }
}

/// Shows the library's warnings, and as much more as `CLFLOW_LOG` asks for.
pub fn show_log() {
    let mut logger = env_logger::Builder::from_env(env_logger::Env::new().filter_or("CLFLOW_LOG", "warn"));
    logger.format(|out, record| {
        writeln!(out, "{}: {}", if record.level() <= log::Level::Warn { "warning" } else { "note" }, record.args())
    });
    logger.init();
}
