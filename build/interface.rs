//! What the host sees of the programs: their kernels' parameters, and the constants, enums and records that they share.

use std::collections::BTreeMap;

use super::declarations::{Declaration, Kind};
use super::source::Source;
use super::tokens::{Token, bracketed, is_name, split, split_doc, substitute, tokenize, words};
use super::types::{Field, GENERICS, Generic, Type, camel_case};
use crate::Result;

pub struct Interface {
    pub programs: Vec<Program>,
    /// By their names in Rust.
    pub shared: BTreeMap<String, Shared>,
}

pub struct Program {
    pub name: String,
    pub generics: Vec<&'static Generic>,
    pub kernels: Vec<Kernel>,
}

pub struct Kernel {
    pub name: String,
    pub method: String,
    pub doc: String,
    pub parameters: Vec<Field>,
    /// Whether it takes its buffers, and then all else in one struct.
    pub is_packed: bool,
}

pub struct Shared {
    pub item: Item,
    pub doc: String,
    place: String,
}

#[derive(PartialEq)]
pub enum Item {
    /// Its Rust type and value.
    Constant(&'static str, String),
    /// Each enumerator's doc, name and value.
    Enum(Vec<(String, String, i32)>),
    /// A record or a list.
    Struct(Type),
}

impl Interface {
    pub fn read(sources: &[Source]) -> Result<Self> {
        let (mut programs, mut shared) = (Vec::new(), BTreeMap::new());
        for source in sources {
            let mut declarations = Vec::new();
            for (file, text) in &source.files {
                declarations.extend(Declaration::all_in(file, text)?);
            }
            let kernels = Reader { declarations: &declarations, shared: &mut shared }.kernels()?;
            let tokens: Vec<_> = source.files.iter().flat_map(|(_, text)| tokenize(text)).collect();
            let is_needed = |it: &&Generic| tokens.iter().any(|(token, _)| token == it.bits);
            programs.push(Program {
                name: source.name.clone(),
                generics: GENERICS.iter().filter(is_needed).collect(),
                kernels,
            });
        }
        programs.retain(|program| !program.kernels.is_empty());
        Ok(Self { programs, shared })
    }
}

/// Reads one program.
struct Reader<'a> {
    declarations: &'a [Declaration],
    shared: &'a mut BTreeMap<String, Shared>,
}

impl<'a> Reader<'a> {
    fn kernels(mut self) -> Result<Vec<Kernel>> {
        let (kernels, others): (Vec<_>, Vec<_>) = self.declarations.iter().partition(|it| it.kind == Kind::Kernel);
        for marked in others.into_iter().filter(|it| !it.doc.is_empty()) {
            marked.blame(self.export(marked))?;
        }
        // A CPU's kernel may differ from the others of its name, so it comes after them.
        let (on_cpu, elsewhere): (Vec<_>, Vec<_>) = kernels.into_iter().partition(|it| it.file.ends_with("/cpu.cl"));
        let mut found: Vec<Kernel> = Vec::new();
        for declaration in elsewhere.into_iter().chain(on_cpu) {
            let mut kernel = declaration.blame(self.kernel(declaration))?;
            match found.iter().find(|other| other.name == kernel.name) {
                None => {}
                Some(other) if other.parameters == kernel.parameters => continue,
                Some(_) if declaration.file.ends_with("/cpu.cl") => kernel.method += "_on_cpu",
                Some(_) => declaration.blame(Err("another kernel of this name has other parameters".into()))?,
            }
            found.push(kernel);
        }
        Ok(found)
    }

    fn kernel(&mut self, Declaration { name, body, doc, .. }: &Declaration) -> Result<Kernel> {
        let is_packed = body.iter().any(|token| token == "*");
        let parameters = if is_packed { self.packed(body)? } else { self.parameters(body)? };
        Ok(Kernel { name: name.clone(), method: name.clone(), doc: doc.clone(), parameters, is_packed })
    }

    fn parameters(&mut self, list: &[Token]) -> Result<Vec<Field>> {
        split(list, ",").into_iter().map(|tokens| self.parameter(tokens)).collect()
    }

    fn parameter(&mut self, tokens: &[Token]) -> Result<Field> {
        match words(tokens)[..] {
            ["MATRIX", "(", "const", element, ",", name, ")"] => Ok(Field::new(name, self.matrix(element, false)?)),
            ["MATRIX", "(", element, ",", name, ")"] => Ok(Field::new(name, self.matrix(element, true)?)),
            [of, name] | ["const", of, name] if is_name(name) => Ok(Field::new(name, self.named(of)?)),
            [name] => self.list(name, &[]),
            [name, "(", .., ")"] if name != "MATRIX" => self.list(name, &split(&tokens[2..tokens.len() - 1], ",")),
            _ => Err(format!("cannot read the parameter `{}`", tokens.join(" ")).into()),
        }
    }

    fn matrix(&mut self, element: &str, is_written: bool) -> Result<Type> {
        match self.named(element)? {
            of @ (Type::Number(_) | Type::Generic(_) | Type::Enum(_)) => {
                Ok(Type::Matrix { element: of.into(), is_written })
            }
            _ => Err(format!("an array cannot hold `{element}`; declare it of `real`, and use RECORD").into()),
        }
    }

    /// The use of a macro that stands for parameters. An argument is a qualifier, or the name that they start with.
    fn list(&mut self, name: &str, arguments: &[&[Token]]) -> Result<Field> {
        let declaration = self.find(name)?;
        let prefix = arguments.iter().copied().flatten().rfind(|token| *token != "const");
        let mut fields = declaration.blame(self.expand(declaration, arguments))?;
        for field in &mut fields {
            if let Some(short) = prefix.and_then(|prefix| field.name.strip_prefix(&format!("{prefix}_"))) {
                field.name = short.into();
            }
        }
        let rust = camel_case(name) + if arguments.iter().any(|argument| argument.is_empty()) { "Mut" } else { "" };
        let list = Type::List(rust.clone(), fields);
        self.share(declaration, &rust, Item::Struct(list.clone()))?;
        Ok(Field::new(prefix.unwrap_or(&name.to_lowercase()), list))
    }

    /// A macro's parameters. A macro within it is a list of its own, unless it is all that there is.
    fn expand(&mut self, declaration: &Declaration, arguments: &[&[Token]]) -> Result<Vec<Field>> {
        let text = match &declaration.kind {
            Kind::Macro(formal) if formal.len() == arguments.len() => substitute(&declaration.body, formal, arguments),
            _ => Err(format!("expected a macro of {} arguments", arguments.len()))?,
        };
        match text.get(1..).and_then(bracketed) {
            Some((inner, [])) if text[0] != "MATRIX" => self.expand(self.find(&text[0])?, &split(inner, ",")),
            _ => self.parameters(&text),
        }
    }

    /// The fields of a packed kernel's struct, in which a layout stands for the array of its name.
    fn packed(&mut self, list: &[Token]) -> Result<Vec<Field>> {
        const FORM: &str = "a kernel with pointers must take each `a_data`, then one struct with a layout `a` for each";
        let parameters = split(list, ",");
        let [buffers @ .., [of, _]] = &parameters[..] else { Err(FORM)? };
        let (mut fields, mut buffers) = (self.fields(self.find(of)?)?, buffers.iter());
        for field in fields.iter_mut().filter(|field| field.of.argument() == "ClflowLayout") {
            let data = format!("{}_data", field.name);
            field.of = match words(buffers.next().ok_or(FORM)?)[..] {
                ["const", "__global", element, "*", name] if name == data => self.matrix(element, false)?,
                ["__global", element, "*", name] if name == data => self.matrix(element, true)?,
                _ => Err(FORM)?,
            };
        }
        if buffers.next().is_some() { Err(FORM.into()) } else { Ok(fields) }
    }

    fn named(&mut self, name: &str) -> Result<Type> {
        if let Some(built_in) = Type::built_in(name) {
            return Ok(built_in);
        }
        let declaration = self.find(name)?;
        let (of, item) = match declaration.kind {
            Kind::Enum => (Type::Enum(name.into()), Item::Enum(enumerators(&declaration.body)?)),
            Kind::Struct => {
                let record = self.record(declaration)?;
                (record.clone(), Item::Struct(record))
            }
            _ => Err(format!("`{name}` is not a type that the host knows"))?,
        };
        self.share(declaration, name, item).map(|()| of)
    }

    fn record(&mut self, declaration: &Declaration) -> Result<Type> {
        let record = Type::Record(declaration.name.clone(), self.fields(declaration)?);
        let generics = record.generics();
        // Each bit of `wide` chooses one type's width.
        for wide in 0..1 << generics.len() {
            let bytes = |it: &Generic| 4 << (wide >> generics.iter().take_while(|other| **other != it).count() & 1);
            record
                .layout(&bytes)
                .ok_or(format!("`{}` has padding; reorder its fields, or add one", declaration.name))?;
        }
        Ok(record)
    }

    fn fields(&mut self, declaration: &Declaration) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        for statement in split(&declaration.body, ";").into_iter().filter(|tokens| !tokens.is_empty()) {
            let unreadable = || format!("cannot read `{}` in {}", statement.join(" "), declaration.name);
            let (doc, [of, names @ ..]) = split_doc(statement) else { Err(unreadable())? };
            for declarator in split(names, ",") {
                let (name, length) = match words(declarator)[..] {
                    // The second form pads a packed struct's last value.
                    [name] | [name, "[", "8", "/", "sizeof", "(", _, ")", "]"] => (name, None),
                    [name, "[", length, "]"] => (name, Some(self.length(length).ok_or_else(unreadable)?)),
                    _ => Err(unreadable())?,
                };
                let of = self.named(of)?;
                let of = if let Some(length) = length { Type::Array(of.into(), length) } else { of };
                fields.push(Field { name: name.into(), of, doc: doc.clone() });
            }
        }
        Ok(fields)
    }

    fn length(&self, token: &str) -> Option<usize> {
        token.parse().ok().or_else(|| self.find(token).ok()?.body.concat().parse().ok())
    }

    fn export(&mut self, marked: &Declaration) -> Result<()> {
        match &marked.kind {
            Kind::Enum if marked.name.is_empty() => {
                let all = enumerators(&marked.body)?;
                let of = if all.iter().any(|(_, _, value)| *value < 0) { "i32" } else { "usize" };
                all.iter()
                    .try_for_each(|(_, name, value)| self.share(marked, name, Item::Constant(of, value.to_string())))
            }
            // A list is shared where a kernel uses it.
            Kind::Macro(_) if marked.body.iter().any(|token| token == ",") => Ok(()),
            Kind::Macro(_) => self.share(marked, &marked.name, self.constant(&marked.body)?),
            _ => self.named(&marked.name).map(drop),
        }
    }

    /// A number, or arithmetic on whole numbers and shared constants.
    fn constant(&self, text: &[Token]) -> Result<Item> {
        let text = if let Some((inner, [])) = bracketed(text) { inner } else { text };
        let is_whole = |token: &Token| {
            token.parse::<usize>().is_ok()
                || ["+", "-", "*", "/", "<<", ">>", "(", ")"].contains(&token.as_str())
                || self.shared.get(token).is_some_and(|it| matches!(it.item, Item::Constant("usize", _)))
        };
        match text.concat().trim_end_matches('f').parse::<f64>() {
            _ if text.iter().all(is_whole) && !text.is_empty() => {
                Ok(Item::Constant(if text[0] == "-" { "i32" } else { "usize" }, text.join(" ")))
            }
            Ok(value) => Ok(Item::Constant("f64", format!("{value:?}"))),
            Err(_) => Err(format!("`{}` is not a decimal number, or arithmetic on shared ones", text.join(" ")).into()),
        }
    }

    fn find(&self, name: &str) -> Result<&'a Declaration> {
        let mut all = self.declarations.iter().filter(|it| it.name == name && it.kind != Kind::Kernel);
        match (all.next(), all.next()) {
            (Some(only), None) => Ok(only),
            (Some(first), Some(second)) => Err(defined_twice(name, &first.place(), &second.place())),
            _ => Err(format!("`{name}` is not a type that the host knows, or a macro of parameters").into()),
        }
    }

    fn share(&mut self, declaration: &Declaration, name: &str, item: Item) -> Result<()> {
        let place = declaration.place();
        match self.shared.get(name) {
            Some(other) if other.place != place => return Err(defined_twice(name, &other.place, &place)),
            Some(other) if other.item != item => Err(format!("`{name}` has other fields elsewhere"))?,
            _ => self.shared.insert(name.into(), Shared { item, doc: declaration.doc.clone(), place }),
        };
        Ok(())
    }
}

fn defined_twice(name: &str, first: &str, second: &str) -> Box<dyn std::error::Error> {
    format!("the host needs `{name}`, which is defined both at {first} and at {second}").into()
}

fn enumerators(body: &[Token]) -> Result<Vec<(String, String, i32)>> {
    let mut all: Vec<(String, String, i32)> = Vec::new();
    for entry in split(body, ",").into_iter().filter(|tokens| !tokens.is_empty()) {
        let (doc, entry) = split_doc(entry);
        let value = match words(entry)[..] {
            [_] => Some(all.last().map_or(0, |(_, _, last)| last + 1)),
            [_, "=", ..] => entry[2..].concat().parse().ok(),
            _ => None,
        };
        let value = value.ok_or_else(|| format!("cannot read the enumerator `{}`", entry.join(" ")))?;
        all.push((doc, entry[0].clone(), value));
    }
    Ok(all)
}
