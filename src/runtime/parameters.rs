//! Checking a caller's arguments against a kernel's parameters, as far as the driver can tell what those are.

use super::driver::Space;
use super::kernel::Kernel;

/// A parameter, as the kernel declares it.
pub(super) struct Parameter {
    name: String,
    space: Space,
    /// Without qualifiers or a star.
    type_name: String,
}

/// An argument, as the caller gave it.
pub(super) struct Given {
    pub index: usize,
    pub space: Space,
    /// In Rust, such as `f32`.
    pub element: &'static str,
}

impl Parameter {
    /// The Rust types that have its bits, whatever their sign, if it is a plain number or a pointer to one.
    fn elements(&self) -> Option<&'static [&'static str]> {
        Some(match self.type_name.as_str() {
            "float" => &["f32"],
            "double" => &["f64"],
            "int" | "uint" | "unsigned int" | "unsignedint" => &["i32", "u32"],
            "long" | "ulong" | "unsigned long" | "unsignedlong" => &["i64", "u64"],
            // Arrays may well be read as bytes or as vectors.
            "char" | "uchar" | "short" | "ushort" if self.space == Space::Private => &[],
            _ => return None,
        })
    }

    fn takes(&self, given: &Given) -> bool {
        self.space == given.space && self.elements().is_none_or(|elements| elements.contains(&given.element))
    }
}

fn describe(space: Space, element: &str) -> String {
    match space {
        Space::Global => format!("an array of {element}"),
        Space::Local => format!("local memory of {element}"),
        Space::Private => format!("a value of type {element}"),
    }
}

impl Kernel {
    /// What is wrong with the first of `arguments` that does not suit its parameter.
    pub fn mismatch(&self, arguments: &[Given]) -> Option<String> {
        let declared = self.declared.get_or_init(|| {
            let parameter = |(name, space, type_name): (_, _, String)| Parameter {
                name,
                space,
                type_name: type_name.trim_end_matches(['*', ' ']).into(),
            };
            (0..self.parameters()).map(|index| self.raw.parameter(index).map(parameter)).collect()
        });
        arguments.iter().find_map(|given| {
            let Parameter { name, space, type_name } =
                declared.get(given.index)?.as_ref().filter(|it| !it.takes(given))?;
            let (wanted, given) = (describe(*space, type_name), describe(given.space, given.element));
            Some(format!("its parameter `{name}` is {wanted}, but got {given}"))
        })
    }
}
