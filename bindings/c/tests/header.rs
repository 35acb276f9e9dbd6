//! The header is what cbindgen makes of the source.

use std::{env, fs};

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let mut made = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate().unwrap().write(&mut made);
    if env::var_os("CLFLOW_WRITE_HEADER").is_some() {
        fs::write("include/clflow.h", &made).unwrap();
    }
    assert!(fs::read("include/clflow.h").unwrap() == made, "run this test with CLFLOW_WRITE_HEADER=1 to rewrite it");
}
