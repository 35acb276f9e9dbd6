//! From a path to its contents: standard input, gzip, UTF-16, and a progress bar.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::Fault;
use super::npy::{self, Source};
use super::parquet;
use crate::error::Result;
use crate::output::printable;

type Stream = Box<dyn Read + Send>;

const OTHER_FORMATS: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a zip archive, a spreadsheet or an .npz file"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"BZh91AY", "compressed with bzip2"),
    (b"CLFLOW", "a saved model"),
];

/// A file on the command line.
#[derive(Clone)]
pub struct Input {
    pub path: PathBuf,
    copy: Option<Replay>,
}

/// What a stream held, and a place in it. The file has no name, so nothing is left of it however the process ends.
#[derive(Clone)]
struct Replay(Arc<Mutex<File>>, u64);

impl Read for Replay {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.1))?;
        file.read(to).inspect(|&count| self.1 += count as u64)
    }
}

pub(super) enum Opened {
    /// UTF-8, or a single-byte encoding.
    Text(Stream),
    Npy(Source),
    Parquet(File),
}

impl From<std::ffi::OsString> for Input {
    fn from(path: std::ffi::OsString) -> Self {
        Self { path: path.into(), copy: None }
    }
}

impl Input {
    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    pub fn name(&self) -> String {
        if self.is_stdin() { "standard input".into() } else { self.path.display().to_string() }
    }

    pub fn can_reopen(&self) -> bool {
        self.copy.is_some() || (!self.is_stdin() && self.path.is_file())
    }

    /// Copies a stream into a temporary file.
    pub fn reopenable(self) -> Result<Self> {
        if self.can_reopen() {
            return Ok(self);
        }
        let keep = || {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut self.raw()?, &mut copy).map(|_| Replay(Arc::new(Mutex::new(copy)), 0))
        };
        Ok(Self { copy: Some(keep().map_err(|error| Fault::new(error).in_file(&self.name()))?), ..self })
    }

    fn raw(&self) -> io::Result<Stream> {
        Ok(match &self.copy {
            Some(copy) => Box::new(copy.clone()),
            None if self.is_stdin() => Box::new(io::stdin()),
            None => Box::new(File::open(&self.path)?),
        })
    }

    pub(super) fn open(&self) -> Result<(Opened, Watched)> {
        let open = || {
            let length = self.path.metadata().ok().filter(|it| it.is_file() && !self.is_stdin()).map(|it| it.len());
            let bar = ProgressBar::with_draw_target(length, ProgressDrawTarget::hidden());
            let (start, raw) = peek(Box::new(bar.wrap_read(self.raw()?)))?;
            let opened = match length {
                Some(_) if start.starts_with(npy::MAGIC) => Opened::Npy(Source::File(File::open(&self.path)?)),
                Some(_) if start.starts_with(parquet::MAGIC) => Opened::Parquet(File::open(&self.path)?),
                _ => decode(raw)?,
            };
            Ok((opened, Watched(Some(bar.with_message(printable(&self.name()))))))
        };
        open().map_err(|fault: Fault| fault.in_file(&self.name()))
    }
}

/// The first few bytes, and the stream with them put back.
fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    stream.by_ref().take(8).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

pub(super) fn decode(stream: Stream) -> Result<Opened, Fault> {
    let (start, mut stream) = match peek(stream)? {
        (start, stream) if start.starts_with(b"\x1f\x8b") => peek(Box::new(MultiGzDecoder::new(stream)))?,
        plain => plain,
    };
    if let Some((_, format)) = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(Fault::new(format!("it is {format}; give CSV, Parquet or .npy, plain or gzipped")));
    }
    if start.starts_with(npy::MAGIC) {
        return Ok(Opened::Npy(Source::Stream(stream)));
    }
    if start.starts_with(parquet::MAGIC) {
        // Its index comes last.
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut stream, &mut copy)?;
        return Ok(Opened::Parquet(copy));
    }
    Ok(Opened::Text(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream))))
}

/// How far a file has been read. The bar goes when this does.
#[derive(Default)]
pub(super) struct Watched(Option<ProgressBar>);

impl Watched {
    /// Draws the bar from now on, if standard error is a terminal.
    pub fn shown(self) -> Self {
        if let Some(bar) = &self.0 {
            let template = match bar.length() {
                Some(_) => "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left",
                None => "{msg} {spinner} {bytes}",
            };
            bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self
    }

    pub fn bar(&self) -> ProgressBar {
        self.0.clone().unwrap_or_else(ProgressBar::hidden)
    }

    /// Clears the bar for the sake of a message.
    pub fn ending<V>(&self, message: V) -> V {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
        message
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.ending(());
    }
}
