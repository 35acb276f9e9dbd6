//! Finding the kernels, macros, structs and enums of a file. Both sides of every `#if` count.

use super::source::ROOT;
use super::tokens::{END_OF_DIRECTIVE, Token, bracketed, is_name, split_doc, tokenize, words};
use crate::Result;

#[derive(Clone, PartialEq)]
pub enum Kind {
    Kernel,
    /// With its parameters.
    Macro(Vec<Token>),
    Struct,
    /// Its name may be empty.
    Enum,
}

pub struct Declaration {
    pub kind: Kind,
    pub name: String,
    /// A kernel's parameters, a macro's text, or what lies between the braces.
    pub body: Vec<Token>,
    /// The `///` comment above it, which asks for a Rust item.
    pub doc: String,
    pub file: String,
    line: usize,
}

impl Declaration {
    pub fn all_in(file: &str, text: &str) -> Result<Vec<Self>> {
        let (tokens, lines): (Vec<Token>, Vec<usize>) = tokenize(text).into_iter().unzip();
        let (mut found, mut rest) = (Vec::new(), &tokens[..]);
        while !rest.is_empty() {
            let line = lines[tokens.len() - rest.len()];
            let fail = |why| format!("{ROOT}/{file}:{line}: {why}");
            let (doc, start) = split_doc(rest);
            rest = match declared_by(start) {
                Some((kind, name, body, after)) => {
                    found.push(Self { kind, name: name.into(), body: body.into(), doc, file: file.into(), line });
                    after
                }
                None if !doc.is_empty() => {
                    Err(fail("a `///` comment must stand above a kernel, a typedef struct, an enum or a #define"))?
                }
                None if starts_kernel(&start[0]) => Err(fail("expected `KERNEL void name(parameters)`"))?,
                None if start[0].starts_with('#') => split_directive(start).1,
                None => &start[1..],
            };
        }
        Ok(found)
    }

    pub fn place(&self) -> String {
        format!("{ROOT}/{}:{}", self.file, self.line)
    }

    /// Says where an error arose.
    pub fn blame<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| format!("{}: {}: {error}", self.place(), self.name).into())
    }
}

fn starts_kernel(token: &str) -> bool {
    matches!(token, "__kernel" | "KERNEL" | "KERNEL_OF") || token.ends_with("_KERNEL")
}

fn split_directive(tokens: &[Token]) -> (&[Token], &[Token]) {
    tokens.split_at(tokens.iter().position(|token| token == END_OF_DIRECTIVE).unwrap_or(tokens.len()))
}

/// The kind, name and body of what `tokens` start with, and what follows it.
fn declared_by(tokens: &[Token]) -> Option<(Kind, &str, &[Token], &[Token])> {
    match words(&tokens[..tokens.len().min(5)])[..] {
        ["#define", name, ..] => {
            let (text, after) = split_directive(&tokens[2..]);
            let Some(name) = name.strip_suffix('(') else { return Some((Kind::Macro(Vec::new()), name, text, after)) };
            let end = text.iter().position(|token| token == ")")?;
            let parameters = text[..end].iter().filter(|token| is_name(token)).cloned().collect();
            Some((Kind::Macro(parameters), name, &text[end + 1..], after))
        }
        ["typedef", kind @ ("struct" | "enum"), "{", ..] => {
            let (body, after) = bracketed(&tokens[2..])?;
            Some((if kind == "enum" { Kind::Enum } else { Kind::Struct }, after.first()?, body, after))
        }
        ["ENUM", "(", name, ")", "{"] => bracketed(&tokens[4..]).map(|(body, after)| (Kind::Enum, name, body, after)),
        ["enum", "{", ..] => bracketed(&tokens[1..]).map(|(body, after)| (Kind::Enum, "", body, after)),
        [first, ..] if starts_kernel(first) => {
            let void = tokens.iter().take_while(|token| *token != "{").position(|token| token == "void")?;
            let (body, after) = bracketed(tokens.get(void + 2..)?)?;
            Some((Kind::Kernel, &tokens[void + 1], body, after))
        }
        _ => None,
    }
}
