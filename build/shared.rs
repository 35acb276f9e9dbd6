//! Writing `kernels::shared`: the constants, enums, records and parameter lists of all programs.

use std::collections::BTreeMap;

use super::interface::{Item, Shared};
use super::launchers::pass;
use super::types::{Field, Type, camel_case};

pub fn module(shared: &BTreeMap<String, Shared>) -> String {
    let write = |(name, Shared { item, doc, .. }): (&String, &Shared)| match item {
        Item::Constant(of, value) => format!("{doc}pub const {name}: {of} = {value};\n"),
        Item::Enum(all) => format!("{doc}{}", enumeration(name, all)),
        Item::Struct(of @ Type::Record(_, fields)) => format!("{doc}{}", record(name, of, fields)),
        Item::Struct(of @ Type::List(_, fields)) => format!("{doc}{}", list(name, of, fields)),
        Item::Struct(_) => unreachable!("only records and lists are structs"),
    };
    format!("pub mod shared {{\nuse super::*;\n{}}}\n", shared.iter().map(write).collect::<String>())
}

/// The variants drop the enum's name from their own: `PART_LOWER` is `Part::Lower`.
fn enumeration(name: &str, all: &[(String, String, i32)]) -> String {
    let (mut variants, mut arms) = (String::new(), String::new());
    for (doc, enumerator, value) in all {
        let whole = camel_case(enumerator);
        let variant = whole.strip_prefix(name).filter(|rest| rest.starts_with(char::is_uppercase)).unwrap_or(&whole);
        variants += &format!("{doc}{variant} = {value},\n");
        arms += &format!("{value} => Some(Self::{variant}),\n");
    }
    format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(i32)]
pub enum {name} {{\n{variants}}}
impl {name} {{
pub fn from_code(code: i32) -> Option<Self> {{ match code {{\n{arms}_ => None }} }}
}}\n"
    )
}

fn members(fields: &[Field], spell: fn(&Type) -> String) -> String {
    fields.iter().map(|field| format!("{}pub {}: {},\n", field.doc, field.rust_name(), spell(&field.of))).collect()
}

fn record(name: &str, of: &Type, fields: &[Field]) -> String {
    let (plain, bounded, members) = (of.parameters(false), of.parameters(true), members(fields, Type::field));
    // Not every number is a value of an enum, so such a record only goes to the device.
    let has_enum = of.has(&|of| matches!(of, Type::Enum(_)));
    let is_exact = !of.has(&|of| matches!(of.element().as_str(), "f32" | "f64")) && of.generics().is_empty();
    let equality = if is_exact { "PartialEq, Eq" } else { "PartialEq" };
    let mut text =
        format!("#[derive(Clone, Copy, Debug, {equality})]\n#[repr(C)]\npub struct {name}{plain} {{\n{members}}}\n");
    for marker in if has_enum { &["NoUninit"][..] } else { &["Zeroable", "Pod"] } {
        text += "// SAFETY: its fields are such, and the build script has found no padding for any of their types.\n";
        text += &format!("unsafe impl{bounded} {marker} for {name}{plain} {{}}\n");
    }
    if let Some(number) = of.sole_number() {
        text += &format!("impl{bounded} Record<{number}> for {name}{plain} {{}}\n");
    }
    text
}

fn list(name: &str, of: &Type, fields: &[Field]) -> String {
    let (plain, bounded, members) = (of.parameters(false), of.parameters(true), members(fields, Type::argument));
    let derive = if of.writes() { "" } else { "#[derive(Clone, Copy)]\n" };
    let lifetime = if plain.contains("'a") { "" } else { "<'a>" };
    let body: String = fields.iter().map(|field| pass(&format!("self.{}", field.rust_name()), &field.of)).collect();
    format!(
        "{derive}pub struct {name}{plain} {{\n{members}}}
impl{bounded} {name}{plain} {{
pub(super) fn pass_to{lifetime}(self, launch: &mut Launch<'a>) {{\n{body}}}
}}\n"
    )
}
