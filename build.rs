//! Embeds the OpenCL programs. Each `cl_kernels/NAME.cl` becomes the constant `NAME`, with its includes resolved and
//! its text hashed for the binary cache.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

const ROOT: &str = "cl_kernels";

fn main() -> Result<(), Box<dyn Error>> {
    // Tests that need outside data show as ignored unless this names its folder.
    println!("cargo::rerun-if-env-changed=CLFLOW_REFERENCE_DATA");
    println!("cargo::rustc-check-cfg=cfg(reference_data)");
    if env::var_os("CLFLOW_REFERENCE_DATA").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=reference_data");
    }

    println!("cargo::rerun-if-changed={ROOT}");
    let mut paths = fs::read_dir(ROOT)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<PathBuf>>>()?;
    paths.sort();

    let (mut constants, mut all) = (String::new(), String::new());
    for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "cl")) {
        let name = path.file_stem().and_then(|stem| stem.to_str()).ok_or("a program's name is not UTF-8")?;
        let mut text = String::new();
        expand(&format!("{name}.cl"), &mut text)?;
        let (constant, hash) = (name.to_uppercase(), xxhash_rust::xxh3::xxh3_128(text.as_bytes()));
        let fields = format!("name: {name:?}, hash: {hash:#x}, text: {text:?}");
        writeln!(constants, "pub(crate) const {constant}: Source<'static> = Source {{ {fields} }};")?;
        write!(all, "{constant}, ")?;
    }
    writeln!(
        constants,
        "#[cfg(test)]
pub(crate) const ALL: &[Source<'static>] = &[{all}];"
    )?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("programs.rs"), constants)?;
    Ok(())
}

/// Appends `file` to `text` with each `#include "path"` replaced by that file, under a guard that includes it once.
/// Paths start at the kernel root. `#line` marks keep build logs pointing at the real files.
fn expand(file: &str, text: &mut String) -> Result<(), Box<dyn Error>> {
    let source = fs::read_to_string(Path::new(ROOT).join(file)).map_err(|error| format!("{ROOT}/{file}: {error}"))?;
    let guard = format!("CLFLOW_{}", file.replace(['/', '.'], "_"));
    writeln!(text, "#ifndef {guard}\n#define {guard}\n#line 1 \"{file}\"")?;
    for (index, line) in source.lines().enumerate() {
        match line.strip_prefix("#include \"").and_then(|rest| rest.strip_suffix('"')) {
            Some(included) => {
                expand(included, text)?;
                writeln!(text, "#line {} \"{file}\"", index + 2)?;
            }
            None => writeln!(text, "{line}")?,
        }
    }
    Ok(writeln!(text, "#endif")?)
}
