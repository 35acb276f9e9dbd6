//! Writing a module for each program, whose `Program` has a method for each kernel.

use super::interface::{Kernel, Program};
use super::types::{Field, Generic, REAL, Type};

pub fn module(Program { name, generics, kernels }: &Program) -> String {
    let each = |spell: &dyn Fn(&Generic) -> String| generics.iter().map(|it| spell(it)).collect::<String>();
    let plain = each(&|it| format!("{}, ", it.rust));
    let bounded = each(&|it| format!("{}: {}, ", it.rust, it.bound));
    // A type that is left out is the first.
    let defaulted =
        each(&|it| if it == generics[0] { it.rust.into() } else { format!(", {} = {}", it.rust, generics[0].rust) });
    let checks =
        each(&|it| if it.bound == "Real" { format!("queue.require::<{}>()?;\n", it.rust) } else { String::new() });
    let mut widths = each(&|it| format!("({:?}, 8 * size_of::<{}>()), ", it.bits, it.rust));
    if generics.contains(&REAL) {
        widths += &format!("(\"VECTOR\", queue.vector_width::<{}>())", REAL.rust);
    }
    let (source, methods) = (name.to_uppercase(), kernels.iter().map(method).collect::<String>());
    format!(
        "pub mod {name} {{
use super::{{shared::*, *}};
#[derive(Clone)]
pub struct Program<{defaulted}>(crate::runtime::Program, PhantomData<({plain})>);
impl<{bounded}> Program<{plain}> {{
/// Builds the program with these macros, unless the context has it.
pub fn new(queue: &Queue, parameters: &[(&str, usize)]) -> Result<Self> {{
{checks}Ok(Self(queue.program(programs::{source}, [&[{widths}], parameters])?, PhantomData))
}}
{methods}}}
}}\n"
    )
}

fn method(Kernel { name, method, doc, parameters, is_packed }: &Kernel) -> String {
    let (mut arguments, mut body) = (String::new(), String::new());
    for field @ Field { of, .. } in parameters {
        let name = field.rust_name();
        let (declared, value) = match of {
            Type::Matrix { element, is_written: false } => {
                (format!("&'a impl AsMatRef<{}>", element.element()), format!("{name}.as_mat_ref()"))
            }
            Type::Matrix { element, is_written: true } => {
                (format!("&'a mut impl AsMatMut<{}>", element.element()), format!("{name}.as_mat_mut()"))
            }
            _ => (of.argument(), name.clone()),
        };
        arguments += &format!(", {name}: {declared}");
        body += &pass(&value, of);
    }
    let ending = if *is_packed { ".packed()" } else { "" };
    format!(
        "{doc}pub fn {method}<'a>(&self{arguments}) -> Launch<'a> {{
let mut started = self.0.kernel({name:?});
let launch = &mut started;
{body}started{ending}
}}\n"
    )
}

/// The statement that adds `value` to the arguments of `launch`.
pub fn pass(value: &str, of: &Type) -> String {
    match (of, of.argument().as_str()) {
        (Type::Matrix { is_written: false, .. }, _) => format!("launch.push_input({value});\n"),
        (Type::Matrix { is_written: true, .. }, _) => format!("launch.push_output({value});\n"),
        (Type::List(..), _) => format!("{value}.pass_to(launch);\n"),
        (_, "bool") => format!("launch.push_value(Flag::from({value}));\n"),
        (_, "usize") => format!("launch.push_value({value} as i64);\n"),
        _ => format!("launch.push_value({value});\n"),
    }
}
