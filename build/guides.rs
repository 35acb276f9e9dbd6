//! Turning the README and the pages in `docs/` into the crate's documentation, with links that rustdoc can follow.

use std::fs;
use std::path::Path;

use crate::Result;

pub const README: &str = "README.md";
pub const FOLDER: &str = "docs";

/// Writes `front.md`, and in `guides.rs` a module for each page.
pub fn write(out: &Path) -> Result<()> {
    let mut paths = fs::read_dir(FOLDER)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut modules = String::new();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let name = module_of(&path.file_stem().unwrap_or_default().to_string_lossy());
        modules += &format!("#[doc = {:?}]\npub mod {name} {{}}\n", relinked(&fs::read_to_string(path)?)?);
    }
    fs::write(out.join("guides.rs"), modules)?;
    Ok(fs::write(out.join("front.md"), relinked(&fs::read_to_string(README)?)?)?)
}

fn module_of(page: &str) -> String {
    page.trim_start_matches("docs/").replace('-', "_")
}

/// A link to a page goes to its module, a picture is put in whole, and a link to another file keeps only its text.
fn relinked(mut rest: &str) -> Result<String> {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("](") {
        let ((before, label), (target, after)) =
            before.rsplit_once('[').zip(after.split_once(')')).ok_or("a link is broken")?;
        text += &match target.split_once(".md") {
            _ if target.starts_with('#') || target.contains("://") => format!("{before}[{label}]({target})"),
            Some((page, anchor)) => format!("{before}[{label}](crate::guide::{}{anchor})", module_of(page)),
            None if target.ends_with(".svg") => {
                let picture = fs::read_to_string(Path::new(FOLDER).join(target))?.replace('\n', " ");
                let picture = &picture[picture.find("<svg").ok_or("a picture has no svg element")?..];
                format!("{}<div style=\"overflow: auto\">{picture}</div>", before.trim_end_matches('!'))
            }
            None => format!("{before}{label}"),
        };
        rest = after;
    }
    Ok(text + rest)
}
