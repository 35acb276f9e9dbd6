//! Cutting text into records and fields.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};
use memchr::{memchr, memchr_iter, memchr2, memrchr, memrchr2};

use super::MAX_COLUMNS;
use super::cells::trim;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Delimiter {
    #[value(alias = ",")]
    Comma,
    #[value(alias = ";")]
    Semicolon,
    #[value(alias = "\t", alias = "\\t")]
    Tab,
    #[value(alias = "|")]
    Pipe,
    /// Any run of spaces or tabs
    #[value(alias = " ")]
    Spaces,
    /// Two spaces or more, so that a field can have single ones
    Gaps,
}

impl Delimiter {
    /// What separates the fields of prepared text.
    pub fn byte(self) -> u8 {
        match self {
            Self::Comma => b',',
            Self::Semicolon => b';',
            Self::Tab | Self::Gaps => b'\t',
            Self::Pipe => b'|',
            Self::Spaces => b' ',
        }
    }

    pub fn is_aligned(self) -> bool {
        matches!(self, Self::Spaces | Self::Gaps)
    }

    pub fn may_be_in(self, text: &[u8]) -> bool {
        if self.is_aligned() { memchr2(b' ', b'\t', text) } else { memchr(self.byte(), text) }.is_some()
    }

    /// Rewrites the blanks of aligned text, which starts at a line, so that one byte ends each field. It may be done
    /// again.
    pub fn prepare(self, text: &mut [u8]) {
        match self {
            Self::Spaces => text.iter_mut().filter(|byte| **byte == b'\t').for_each(|byte| *byte = b' '),
            Self::Gaps => {
                for i in 2..text.len() {
                    if text[i - 2] > b' ' && text[i - 1..=i] == *b"  " {
                        text[i - 1] = b'\t';
                    }
                }
            }
            _ => {}
        }
    }

    /// The length of the records in prepared `text` that are surely whole, and whether the rest ends within quotes.
    pub fn whole_records(self, text: &[u8]) -> (usize, bool) {
        let (mut whole, mut from) = (0, 0);
        // A last CR may be half of a CR LF.
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        loop {
            let opens = |&at: &usize| {
                let before = text[..at].iter().rfind(|&&byte| byte != b' ' || self == Self::Spaces);
                before.is_none_or(|byte| [self.byte(), b'\n', b'\r'].contains(byte))
            };
            let open = memchr_iter(b'"', &text[from..]).map(|at| from + at).find(opens);
            let plain = &text[from..open.unwrap_or(text.len())];
            whole = memrchr2(b'\n', b'\r', plain).map_or(whole, |end| from + end + 1);
            let Some(mut close) = open else { return (whole, false) };
            // Two quotes together stand for one.
            while text.get(close) == Some(&b'"') {
                let Some(next) = memchr(b'"', &text[close + 1..]) else { return (whole, true) };
                close += next + 2;
            }
            from = close;
        }
    }
}

/// The line ends in `text`.
pub(super) fn count_lines(text: &[u8]) -> usize {
    let lone_returns = memrchr(b'\r', text)
        .map_or(0, |_| memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n')).count());
    memchr_iter(b'\n', text).count() + lone_returns
}

/// Where the line after the first starts, if the first ends.
pub(super) fn after_line(text: &[u8]) -> Option<usize> {
    memchr2(b'\n', b'\r', text).map(|end| end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 })
}

#[derive(Default)]
pub(super) struct Record {
    /// Where it is in the text.
    pub span: Range<usize>,
    /// How many fields it has. Those past the limit are not kept.
    pub len: usize,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Record {
    /// A field, trimmed; empty if there is none.
    pub fn get(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).and_then(|before| self.ends.get(before)).map_or(0, |&end| end);
        self.ends.get(index).map_or(&[], |&end| trim(&self.bytes[start..end]))
    }

    pub fn fields(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        (0..self.ends.len()).map(|index| self.get(index))
    }

    /// The fields up to the last that holds anything.
    pub fn filled(&self) -> usize {
        if self.len > self.ends.len() {
            self.len
        } else {
            self.fields().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
        }
    }

    /// A copy without the room for a longer one.
    pub fn compact(&self) -> Self {
        let bytes = self.bytes[..self.ends.last().map_or(0, |&end| end)].to_vec();
        Self { span: self.span.clone(), len: self.len, bytes, ends: self.ends.clone() }
    }

    pub fn is_comment(&self) -> bool {
        self.get(0).starts_with(b"#") && !self.get(0).starts_with(b"#N/A")
    }
}

pub(super) struct Splitter(Reader);

impl Splitter {
    pub fn new(delimiter: Delimiter) -> Self {
        Self(ReaderBuilder::new().delimiter(delimiter.byte()).terminator(Terminator::CRLF).build())
    }

    /// Reads the next record of prepared `text` from `at`, if there is one. Spaces may come before a field's quotes.
    pub fn read(&mut self, text: &[u8], mut at: usize, record: &mut Record) -> bool {
        at += text[at..].iter().take_while(|byte| b" \r\n".contains(byte)).count();
        if at == text.len() {
            return false;
        }
        // A blank line readies the reader for a record, and stops it from looking for a byte-order mark.
        self.0.reset();
        self.0.read_field(b"\n", &mut [0]);
        let (mut used, mut is_at_start) = (0, true);
        (record.span.start, record.len) = (at, 0);
        record.ends.clear();
        loop {
            at += text[at..].iter().take_while(|&&byte| is_at_start && byte == b' ').count();
            if used == record.bytes.len() {
                record.bytes.resize(2 * used + 256, 0);
            }
            let (result, read, written) = self.0.read_field(&text[at..], &mut record.bytes[used..]);
            (at, used, is_at_start) = (at + read, used + written, matches!(result, ReadFieldResult::Field { .. }));
            record.len += usize::from(is_at_start);
            if is_at_start && record.len <= MAX_COLUMNS + 2 {
                record.ends.push(used);
            }
            if matches!(result, ReadFieldResult::Field { record_end: true } | ReadFieldResult::End) {
                record.span.end = at + usize::from(text[at - 1..].starts_with(b"\r\n"));
                return true;
            }
        }
    }
}
