//! The variables that override what a context would choose. Each case runs in a process of its own.

use std::env;
use std::process::Command;

use clflow::{Context, Device, Error, Variant};

/// Prints what a default context comes to, and one that chooses its own variant.
#[test]
#[ignore = "the other tests here run it"]
fn report() {
    let own = Device::preferred().unwrap().variants()[0];
    for builder in [Context::builder(), Context::builder().variant(own)] {
        match builder.cache_dir(None).build() {
            Ok(context) => println!("outcome: {}", context.variant()),
            Err(error @ Error::InvalidArgument { .. }) => println!("outcome: invalid: {error}"),
            Err(error @ Error::Unsupported { .. }) => println!("outcome: unsupported: {error}"),
            Err(other) => panic!("{other}"),
        }
    }
}

fn outcomes(variable: &str, value: &str) -> [String; 2] {
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", "environment::report", "--ignored", "--nocapture"]);
    let output = again.env("CLFLOW_VARIANT", "").env("CLFLOW_F64_RATE", "0.5").env(variable, value).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    let outcomes: Vec<String> = said.lines().filter_map(|line| Some(line.split_once("outcome: ")?.1.into())).collect();
    outcomes.try_into().expect(&said)
}

#[test]
fn a_variant_is_forced_on_every_context_that_does_not_choose_one() {
    let variants = Device::preferred().unwrap().variants();
    let best = variants[0].to_string();
    for variant in [Variant::Cpu, Variant::PortableGpu, Variant::NvidiaMma] {
        let [forced, own] = outcomes("CLFLOW_VARIANT", &variant.to_string());
        let is_refused =
            forced.starts_with("unsupported") && forced.contains("CLFLOW_VARIANT") && forced.contains(&best);
        assert!(if variants.contains(&variant) { forced == variant.to_string() } else { is_refused }, "{forced}");
        assert_eq!(own, best);
    }
    assert_eq!(outcomes("CLFLOW_VARIANT", "")[0], best);
}

#[test]
fn slow_f64_keeps_a_default_context_off_the_matrix_units() {
    let variants = Device::preferred().unwrap().variants();
    let other = variants.iter().find(|&&variant| variant != Variant::NvidiaMma).unwrap();
    assert_eq!(outcomes("CLFLOW_F64_RATE", "1/64"), [other.to_string(), variants[0].to_string()]);
}

#[test]
fn a_bad_value_is_an_error_that_names_the_variable_and_what_it_takes() {
    for (variable, value, advice) in [("CLFLOW_VARIANT", "gpu", "portable-gpu"), ("CLFLOW_F64_RATE", "64", "1/64")] {
        let [error, _] = outcomes(variable, value);
        assert!(
            error.starts_with("invalid") && [variable, value, advice].iter().all(|it| error.contains(it)),
            "{error}"
        );
    }
}
