//! The text of the programs. Each `cl_kernels/NAME.cl` is one, with its includes resolved.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use crate::Result;

pub const ROOT: &str = "cl_kernels";

pub struct Source {
    pub name: String,
    text: String,
    /// The path and the text of each file that it includes, once.
    pub files: Vec<(String, String)>,
}

impl Source {
    /// Those in a `folder` of the root, which is empty or ends with a slash.
    pub fn all_in(folder: &str) -> Result<Vec<Self>> {
        let mut sources = Vec::new();
        for entry in fs::read_dir(Path::new(ROOT).join(folder))? {
            let file = entry?.file_name().into_string().map_err(|_| "a program's name is not UTF-8")?;
            if let Some(name) = file.strip_suffix(".cl") {
                let mut source = Self { name: name.into(), text: String::new(), files: Vec::new() };
                source.include(&format!("{folder}{file}"))?;
                sources.push(source);
            }
        }
        sources.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(sources)
    }

    /// Appends `file` with each `#include "path"` replaced by that file, under a guard that includes it once. Paths
    /// start at the kernel root. `#line` marks keep build logs pointing at the real files.
    fn include(&mut self, file: &str) -> Result<()> {
        let text = fs::read_to_string(Path::new(ROOT).join(file)).map_err(|error| format!("{ROOT}/{file}: {error}"))?;
        let guard = format!("CLFLOW_{}", file.replace('/', "__").replace('.', "_"));
        writeln!(self.text, "#ifndef {guard}\n#define {guard}\n#line 1 \"{file}\"")?;
        for (index, line) in text.lines().enumerate() {
            match line.strip_prefix("#include \"").and_then(|rest| rest.strip_suffix('"')) {
                Some(included) => {
                    self.include(included)?;
                    writeln!(self.text, "#line {} \"{file}\"", index + 2)?;
                }
                None => writeln!(self.text, "{line}")?,
            }
        }
        if self.files.iter().all(|(path, _)| path != file) {
            self.files.push((file.into(), text));
        }
        Ok(writeln!(self.text, "#endif")?)
    }

    /// Rust's constant `NAME` for each program, and a list of the `bundles` with the programs that each holds.
    pub fn constants(sources: &[Self], bundles: &[Self]) -> String {
        let (mut constants, mut all, mut bundled) = (String::new(), String::new(), String::new());
        for source in sources {
            let constant = source.name.to_uppercase();
            constants += &format!("pub(crate) const {constant}: Source<'static> = {};\n", source.literal());
            all += &format!("{constant}, ");
        }
        for bundle in bundles {
            let members =
                bundle.files.iter().filter_map(|(path, _)| path.strip_suffix(".cl").filter(|it| !it.contains('/')));
            bundled += &format!("(&{:?}, {}), ", members.collect::<Vec<_>>(), bundle.literal());
        }
        constants += &format!("pub(super) const BUNDLES: &[(&[&str], Source<'static>)] = &[{bundled}];\n");
        format!("{constants}#[cfg(test)]\npub(crate) const ALL: &[Source<'static>] = &[{all}];\n")
    }

    /// With its text hashed for the binary cache.
    fn literal(&self) -> String {
        let (Self { name, text, .. }, hash) = (self, xxhash_rust::xxh3::xxh3_128(self.text.as_bytes()));
        format!("Source {{ name: {name:?}, hash: {hash:#x}, text: {text:?} }}")
    }
}
