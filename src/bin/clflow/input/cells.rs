//! What one cell holds.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

const MISSING: [&str; 7] = ["", "NA", "N/A", "NaN", "?", "null", "#N/A"];
/// Longer cells are read only if they are plain numbers.
const LONGEST_DRESSED_NUMBER: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell {
    Number(f64),
    /// With no decimal mark chosen: 1,234 or 1.234.
    Ambiguous,
    Missing,
    Word,
}

impl Cell {
    /// With no `decimal`, either mark will do where only one makes sense.
    pub fn parse(bytes: &[u8], decimal: Option<Decimal>) -> Self {
        let bytes = trim(bytes);
        if MISSING.iter().any(|missing| missing.as_bytes().eq_ignore_ascii_case(bytes)) {
            return Self::Missing;
        }
        let read = |mark| number(bytes, mark);
        match decimal.map_or_else(|| [Decimal::Point, Decimal::Comma].map(read), |mark| [read(mark), None]) {
            [Some(value), _] if value.is_nan() => Self::Missing,
            [Some(a), Some(b)] if a != b => Self::Ambiguous,
            [Some(value), _] | [_, Some(value)] => Self::Number(value),
            [None, None] => Self::Word,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number(_) | Self::Ambiguous)
    }
}

/// Whether a word is a number with a currency, a per cent sign or a unit, and so no category.
pub fn is_amount(word: &str) -> bool {
    let is_sign = |c: char| "$£¥¢%‰°".contains(c) || ('\u{20a0}'..='\u{20cf}').contains(&c);
    let is_unit = |unit: &str| unit.len() <= 4 && unit.chars().all(char::is_alphabetic);
    let bare = word.rsplit_once(char::is_whitespace).filter(|(_, unit)| is_unit(unit)).map_or(word, |(bare, _)| bare);
    Cell::parse(bare.replace(is_sign, "").as_bytes(), None).is_number()
}

/// Without spaces or control characters at either end.
pub(super) fn trim(bytes: &[u8]) -> &[u8] {
    let start = bytes.iter().position(|&byte| byte > b' ').unwrap_or(bytes.len());
    &bytes[start..bytes.iter().rposition(|&byte| byte > b' ').map_or(start, |last| last + 1)]
}

/// UTF-8 if it is that, and Windows-1252 if not.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::from)
}

/// A name or a label, with its accents composed.
pub(super) fn text(bytes: &[u8]) -> String {
    decode(trim(bytes)).trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').nfc().collect()
}

/// The value of a trimmed cell, if it is a number with that decimal mark.
pub(super) fn number(bytes: &[u8], decimal: Decimal) -> Option<f64> {
    if (decimal == Decimal::Point || !bytes.contains(&b'.'))
        && let Ok(value) = fast_float2::parse(bytes)
    {
        return Some(value);
    }
    if bytes.len() > LONGEST_DRESSED_NUMBER || bytes.first().is_some_and(u8::is_ascii_alphabetic) {
        return None;
    }
    if bytes.is_ascii() {
        return dressed(bytes, decimal);
    }
    let plain = |c| match c {
        '−' | '–' => '-',
        '’' => '\'',
        '０'..='９' => char::from(b'0' + (c as u32 - '０' as u32) as u8),
        _ if c.is_whitespace() => ' ',
        _ => c,
    };
    dressed(trim(decode(bytes).chars().map(plain).collect::<String>().as_bytes()), decimal)
}

/// A number that may have a decimal comma, separators between its thousands, or an accountant's minus.
fn dressed(bytes: &[u8], decimal: Decimal) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Point { (b'.', b',') } else { (b',', b'.') };
    let (sign, bytes) = match bytes {
        [b'-', rest @ ..] | [b'(', rest @ .., b')'] | [rest @ .., b'-'] => (-1.0, rest),
        [b'+', rest @ ..] | rest => (1.0, rest),
    };
    let (whole, rest) =
        bytes.split_at(bytes.iter().position(|&byte| [mark, b'e', b'E'].contains(&byte)).unwrap_or(bytes.len()));
    let separator = whole.iter().copied().find(|byte| !byte.is_ascii_digit());
    if let Some(separator) = separator {
        // Threes, or in India twos before the last three.
        let lengths: Vec<usize> = whole.split(|&byte| byte == separator).map(<[u8]>::len).collect();
        let [1..=3, middle @ .., 3] = &lengths[..] else { return None };
        let is_even = middle.iter().all(|&n| n == 3) || (separator == b',' && middle.iter().all(|&n| n == 2));
        let has_digits = whole.iter().all(|&byte| byte == separator || byte.is_ascii_digit());
        if ![other, b' ', b'\''].contains(&separator) || !is_even || !has_digits || whole[0] == b'0' {
            return None;
        }
    }
    let digits = whole.iter().filter(|&&byte| Some(byte) != separator);
    let (mut plain, mut length) = ([0; 3 * LONGEST_DRESSED_NUMBER], 0);
    for (to, &byte) in plain.iter_mut().zip(digits.chain(rest)) {
        (*to, length) = (
            if byte == mark {
                b'.'
            } else if byte == other {
                return None;
            } else {
                byte
            },
            length + 1,
        );
    }
    fast_float2::parse::<f64, _>(&plain[..length]).ok().map(|value| sign * value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_in_each_notation_and_nothing_else_is() {
        let cases = [
            ("1,234.5", Some(1234.5), None),
            ("-1.234.567,25", None, Some(-1_234_567.25)),
            ("1\u{a0}234,5", None, Some(1234.5)),
            ("1'234", Some(1234.0), Some(1234.0)),
            ("12,34,567", Some(1_234_567.0), None),
            ("1,234", Some(1234.0), Some(1.234)),
            ("0.125", Some(0.125), None),
            ("−2,5E-1", None, Some(-0.25)),
            ("(7.5)", Some(-7.5), None),
            ("7-", Some(-7.0), Some(-7.0)),
            ("１８", Some(18.0), Some(18.0)),
        ];
        for (cell, point, comma) in cases {
            assert_eq!(
                [Decimal::Point, Decimal::Comma].map(|mark| number(cell.as_bytes(), mark)),
                [point, comma],
                "{cell}"
            );
        }
        for word in
            ["1,2,3", "31.01.2024", "2024-01-31", "12 kg", "5%", "1 2", "--1", "-", "(-1)", "1,e", "10²", "0x10"]
        {
            assert_eq!(Cell::parse(word.as_bytes(), None), Cell::Word, "{word}");
        }
    }
}
