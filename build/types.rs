//! The types that cross between host and kernel, and their names in Rust.

/// A type that is chosen when a program is built, and so is a type parameter in Rust.
#[derive(PartialEq)]
pub struct Generic {
    pub c: &'static str,
    pub rust: &'static str,
    pub bound: &'static str,
    /// The macro that tells the program its width.
    pub bits: &'static str,
}

pub const REAL: &Generic = &GENERICS[0];

pub const GENERICS: &[Generic] = &[
    Generic { c: "real", rust: "R", bound: "Real", bits: "REAL_BITS" },
    Generic { c: "datum", rust: "D", bound: "Real", bits: "DATA_BITS" },
    Generic { c: "wide", rust: "W", bound: "Real", bits: "WIDE_BITS" },
    Generic { c: "FROM", rust: "S", bound: "Element", bits: "FROM_BITS" },
    Generic { c: "TO", rust: "T", bound: "Element", bits: "TO_BITS" },
];

#[derive(PartialEq)]
pub struct Number {
    c: &'static str,
    /// Its Rust type as an argument, in a record, and in an array.
    argument: &'static str,
    field: &'static str,
    element: &'static str,
    bytes: usize,
}

const NUMBERS: &[Number] = &[
    Number { c: "flag", argument: "bool", field: "Flag", element: "i32", bytes: 4 },
    Number { c: "int", argument: "i32", field: "i32", element: "i32", bytes: 4 },
    Number { c: "uint", argument: "u32", field: "u32", element: "u32", bytes: 4 },
    Number { c: "long", argument: "usize", field: "i64", element: "i64", bytes: 8 },
    Number { c: "slong", argument: "i64", field: "i64", element: "i64", bytes: 8 },
    Number { c: "ulong", argument: "u64", field: "u64", element: "u64", bytes: 8 },
    Number { c: "float", argument: "f32", field: "f32", element: "f32", bytes: 4 },
    Number { c: "double", argument: "f64", field: "f64", element: "f64", bytes: 8 },
];

#[derive(Clone, PartialEq)]
pub enum Type {
    Number(&'static Number),
    Generic(&'static Generic),
    /// Two reals, aligned as a vector.
    Pair,
    Enum(String),
    Record(String, Vec<Field>),
    Array(Box<Type>, usize),
    Matrix {
        element: Box<Type>,
        is_written: bool,
    },
    /// The parameters that a macro stands for.
    List(String, Vec<Field>),
}

/// A member of a record, or a parameter.
#[derive(Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub of: Type,
    pub doc: String,
}

impl Field {
    pub fn new(name: &str, of: Type) -> Self {
        Self { name: name.into(), of, doc: String::new() }
    }

    pub fn rust_name(&self) -> String {
        const KEYWORDS: &str = "as async await box dyn final fn gen impl in let loop macro match mod move mut override \
                                priv pub ref trait try type use virtual where yield";
        let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword == self.name);
        format!("{}{}", if is_keyword { "r#" } else { "" }, self.name)
    }
}

impl Type {
    pub fn built_in(name: &str) -> Option<Self> {
        let number = NUMBERS.iter().find(|number| number.c == name).map(Self::Number);
        let generic = GENERICS.iter().find(|generic| generic.c == name).map(Self::Generic);
        number.or(generic).or(matches!(name, "pair" | "real2").then_some(Self::Pair))
    }

    /// Whether this or any type within it passes `test`.
    pub fn has(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Record(_, fields) | Self::List(_, fields) => fields.iter().any(|field| field.of.has(test)),
                Self::Array(element, _) | Self::Matrix { element, .. } => element.has(test),
                Self::Pair => test(&Self::Generic(REAL)),
                _ => false,
            }
    }

    pub fn writes(&self) -> bool {
        self.has(&|of| matches!(of, Self::Matrix { is_written: true, .. }))
    }

    /// The type of all of a record's numbers, if they have one.
    pub fn sole_number(&self) -> Option<String> {
        match self {
            Self::Number(_) | Self::Generic(_) => Some(self.element()),
            Self::Pair => Some(REAL.rust.into()),
            Self::Array(element, _) => element.sole_number(),
            Self::Record(_, fields) => {
                fields.iter().map(|field| field.of.sole_number()).reduce(|a, b| if a == b { a } else { None })?
            }
            _ => None,
        }
    }

    pub fn generics(&self) -> Vec<&'static Generic> {
        GENERICS.iter().filter(|&generic| self.has(&|of| *of == Self::Generic(generic))).collect()
    }

    /// The lifetime and the type parameters of a record or a list, as `<'a, R>`, or with `bounds` as `<'a, R: Real>`.
    pub fn parameters(&self, bounds: bool) -> String {
        let lifetime = self.has(&|of| matches!(of, Self::Matrix { .. })).then(|| "'a".to_owned());
        let spell = |it: &Generic| if bounds { format!("{}: {}", it.rust, it.bound) } else { it.rust.into() };
        let all: Vec<String> = lifetime.into_iter().chain(self.generics().into_iter().map(spell)).collect();
        if all.is_empty() { String::new() } else { format!("<{}>", all.join(", ")) }
    }

    /// The Rust type of a parameter's value.
    pub fn argument(&self) -> String {
        match self {
            Self::Number(number) => number.argument.into(),
            Self::Generic(generic) => generic.rust.into(),
            Self::Pair => format!("[{}; 2]", REAL.rust),
            Self::Enum(name) => name.clone(),
            Self::Record(name, _) | Self::List(name, _) => format!("{name}{}", self.parameters(false)),
            Self::Array(element, length) => format!("[{}; {length}]", element.field()),
            Self::Matrix { element, is_written: false } => format!("MatRef<'a, {}>", element.element()),
            Self::Matrix { element, is_written: true } => format!("MatMut<'a, {}>", element.element()),
        }
    }

    /// The Rust type in a record.
    pub fn field(&self) -> String {
        if let Self::Number(number) = self { number.field.into() } else { self.argument() }
    }

    /// The Rust type in a device array.
    pub fn element(&self) -> String {
        match self {
            Self::Number(number) => number.element.into(),
            Self::Enum(_) => "i32".into(),
            _ => self.argument(),
        }
    }

    /// The size and alignment in OpenCL C, given the bytes of each generic type. None if there is padding.
    pub fn layout(&self, bytes: &impl Fn(&Generic) -> usize) -> Option<(usize, usize)> {
        let whole = |size| Some((size, size));
        match self {
            Self::Number(number) => whole(number.bytes),
            Self::Generic(generic) => whole(bytes(generic)),
            Self::Pair => whole(2 * bytes(REAL)),
            Self::Enum(_) => whole(4),
            Self::Array(element, length) => element.layout(bytes).map(|(size, alignment)| (size * length, alignment)),
            Self::Record(_, fields) => {
                let (size, alignment) = fields.iter().try_fold((0_usize, 1), |(offset, strictest), field| {
                    let (size, alignment) = field.of.layout(bytes)?;
                    offset.is_multiple_of(alignment).then_some((offset + size, alignment.max(strictest)))
                })?;
                size.is_multiple_of(alignment).then_some((size, alignment))
            }
            Self::Matrix { .. } | Self::List(..) => None,
        }
    }
}

/// `NEW_MOMENTS` as `NewMoments`.
pub fn camel_case(name: &str) -> String {
    name.split('_')
        .filter(|word| !word.is_empty())
        .map(|word| word[..1].to_owned() + &word[1..].to_lowercase())
        .collect()
}
