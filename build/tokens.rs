//! Cutting OpenCL C into words, numbers and marks.

/// A `///` comment is one token. Other comments and strings are dropped.
pub type Token = String;

/// Ends a preprocessor directive.
pub const END_OF_DIRECTIVE: &str = "\n";

/// The tokens of `text`, each with its line. A macro's name keeps the bracket that opens its parameters.
pub fn tokenize(text: &str) -> Vec<(Token, usize)> {
    let (mut tokens, mut rest, mut line, mut in_directive) = (Vec::<(Token, usize)>::new(), text, 1, false);
    while let Some(first) = rest.chars().next() {
        let up_to = |found: Option<usize>| found.unwrap_or(rest.len());
        let (length, is_kept) = match first {
            '/' if rest.starts_with("//") => (up_to(rest.find('\n')), rest.starts_with("/// ")),
            '/' if rest.starts_with("/*") => (up_to(rest.find("*/").map(|at| at + 2)), false),
            '"' => (up_to(rest[1..].find('"').map(|at| at + 2)), false),
            '\\' if rest[1..].starts_with(['\r', '\n']) => (up_to(rest.find('\n').map(|at| at + 1)), false),
            '\n' => (1, std::mem::take(&mut in_directive)),
            '#' if !in_directive => {
                in_directive = true;
                (up_to(rest[1..].find(|c| !is_in_word(c)).map(|at| at + 1)), true)
            }
            _ if ["##", "<<", ">>"].iter().any(|pair| rest.starts_with(pair)) => (2, true),
            _ if first.is_ascii_digit() => (up_to(rest.find(|c| !is_in_word(c) && c != '.')), true),
            _ if is_in_word(first) => {
                let end = up_to(rest.find(|c| !is_in_word(c)));
                let is_defined = tokens.last().is_some_and(|(last, _)| last == "#define");
                (end + usize::from(is_defined && rest[end..].starts_with('(')), true)
            }
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        let (token, after) = rest.split_at(length);
        if is_kept {
            tokens.push((token.into(), line));
        }
        (rest, line) = (after, line + token.matches('\n').count());
    }
    tokens
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

/// For matching against literals.
pub fn words(tokens: &[Token]) -> Vec<&str> {
    tokens.iter().map(String::as_str).collect()
}

/// The doc comment that `tokens` start with, and the rest.
pub fn split_doc(tokens: &[Token]) -> (String, &[Token]) {
    let (doc, rest) = tokens.split_at(tokens.iter().take_while(|token| token.starts_with("///")).count());
    (doc.iter().map(|line| format!("{}\n", line.trim_end())).collect(), rest)
}

fn nesting(token: &str) -> i32 {
    match token {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// What lies within the bracket that `tokens` start with, and what follows its end.
pub fn bracketed(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += nesting(token);
        depth == 0
    })?;
    (end > 0).then(|| (&tokens[1..end], &tokens[end + 1..]))
}

/// Cuts at each `separator` outside brackets.
pub fn split<'a>(tokens: &'a [Token], separator: &str) -> Vec<&'a [Token]> {
    let mut depth = 0;
    let is_cut = |token: &Token| {
        depth += nesting(token);
        depth == 0 && token == separator
    };
    tokens.split(is_cut).collect()
}

/// A macro's text with its `formal` parameters replaced, and pasted where it says `##`.
pub fn substitute(text: &[Token], formal: &[Token], arguments: &[&[Token]]) -> Vec<Token> {
    let mut result: Vec<Token> = Vec::new();
    for (index, token) in text.iter().enumerate().filter(|(_, token)| *token != "##") {
        let given = formal.iter().position(|name| name == token).map_or(&text[index..=index], |at| arguments[at]);
        match result.last_mut() {
            Some(last) if text[index - 1] == "##" => *last += &given.concat(),
            _ => result.extend_from_slice(given),
        }
    }
    result
}
