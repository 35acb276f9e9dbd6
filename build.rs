//! Embeds the OpenCL programs, generates `crate::kernels` from their declarations, and adapts the guides for rustdoc.

mod build {
    pub mod declarations;
    pub mod guides;
    pub mod interface;
    pub mod launchers;
    pub mod shared;
    pub mod source;
    pub mod tokens;
    pub mod types;
}

use std::path::Path;
use std::{env, fs};

use build::interface::Interface;
use build::source::{ROOT, Source};
use build::{guides, launchers, shared};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() {
    // Tests that need outside data show as ignored unless this names its folder.
    println!("cargo::rerun-if-env-changed=CLFLOW_REFERENCE_DATA");
    println!("cargo::rustc-check-cfg=cfg(reference_data)");
    if env::var_os("CLFLOW_REFERENCE_DATA").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=reference_data");
    }

    for path in [ROOT, guides::README, guides::FOLDER] {
        println!("cargo::rerun-if-changed={path}");
    }
    if let Err(error) = generate() {
        println!("cargo::error={error}");
    }
}

fn generate() -> Result<()> {
    let sources = Source::all_in("")?;
    let interface = Interface::read(&sources)?;
    let mut kernels = shared::module(&interface.shared);
    kernels.extend(interface.programs.iter().map(launchers::module));

    let folder = env::var("OUT_DIR")?;
    guides::write(Path::new(&folder))?;
    fs::write(Path::new(&folder).join("programs.rs"), Source::constants(&sources, &Source::all_in("bundles/")?))?;
    Ok(fs::write(Path::new(&folder).join("kernels.rs"), kernels)?)
}
