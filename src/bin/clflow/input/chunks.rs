//! Text in pieces of whole records, and working on those in parallel.

use std::io::Read;
use std::sync::{Arc, mpsc};

use memchr::memchr2_iter;

use super::records::{Delimiter, after_line, count_lines};
use super::{Fault, MAX_LINE_BYTES};

/// Small enough to be parsed within a core's cache.
const CHUNK_BYTES: usize = 512 << 10;
const MOST_IN_FLIGHT: usize = 64;

pub(super) struct Chunks {
    source: Box<dyn Read + Send>,
    /// What has been read and not yet used. It starts on `line`.
    pub text: Vec<u8>,
    pub line: usize,
    pub is_at_end: bool,
    pub delimiter: Delimiter,
    pub chunk_bytes: usize,
}

impl Chunks {
    pub fn new(source: Box<dyn Read + Send>) -> Self {
        let delimiter = Delimiter::Comma;
        Self { source, text: Vec::new(), line: 1, is_at_end: false, delimiter, chunk_bytes: CHUNK_BYTES }
    }

    /// Reads until there are `bytes`, or no more.
    pub fn fill(&mut self, bytes: usize) -> Result<(), Fault> {
        let wanted = bytes.saturating_sub(self.text.len());
        if !self.is_at_end {
            self.text.reserve_exact(wanted);
            self.is_at_end = self.source.by_ref().take(wanted as u64).read_to_end(&mut self.text)? < wanted;
        }
        Ok(())
    }

    pub fn discard(&mut self, bytes: usize) {
        self.line += count_lines(&self.text[..bytes]);
        self.text.drain(..bytes);
    }

    /// Reads on until the first line is whole, and gives its length.
    pub fn first_line(&mut self) -> Result<usize, Fault> {
        loop {
            match after_line(&self.text) {
                Some(end) if end > MAX_LINE_BYTES => return Err(self.too_long(false)),
                Some(end) if end < self.text.len() => return Ok(end),
                _ if self.is_at_end => return Ok(self.text.len()),
                _ if self.text.len() > MAX_LINE_BYTES => return Err(self.too_long(false)),
                _ => self.fill((2 * self.text.len()).clamp(4096, MAX_LINE_BYTES + 1))?,
            }
        }
    }

    /// Fails if any line that has been read is over the limit.
    pub fn check_lines(&mut self) -> Result<(), Fault> {
        let ends = memchr2_iter(b'\n', b'\r', &self.text).chain([self.text.len()]);
        let mut lines = ends.scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end));
        let Some(long) = lines.find(|line| line.len() > MAX_LINE_BYTES) else { return Ok(()) };
        self.discard(long.start);
        Err(self.too_long(false))
    }

    fn too_long(&self, is_quoted: bool) -> Fault {
        let cause = if is_quoted { "a quote is not closed within" } else { "it is longer than" };
        Fault::at(self.line, format!("{cause} the limit for a line, {} MiB", MAX_LINE_BYTES >> 20))
    }

    /// The next records, and the line that they start on.
    fn next(&mut self) -> Result<Option<(Vec<u8>, usize)>, Fault> {
        let mut bytes = self.chunk_bytes;
        let whole = loop {
            self.fill(bytes)?;
            let (seen, is_last) = (bytes.min(self.text.len()), self.is_at_end && bytes >= self.text.len());
            self.delimiter.prepare(&mut self.text[..seen]);
            match self.delimiter.whole_records(&self.text[..seen]) {
                (_, false) if is_last => break seen,
                (0, true) if is_last => return Err(Fault::at(self.line, "a quote is never closed")),
                (0, is_quoted) if seen > MAX_LINE_BYTES => return Err(self.too_long(is_quoted)),
                (0, _) => bytes = (2 * bytes).min(MAX_LINE_BYTES + 1),
                (whole, _) => break whole,
            }
        };
        let rest = self.text.split_off(whole);
        let (chunk, line) = (std::mem::replace(&mut self.text, rest), self.line);
        self.line += count_lines(&chunk);
        Ok((whole > 0).then_some((chunk, line)))
    }

    /// What `work(chunk, first_line)` makes of each chunk, in order. One thread reads ahead, and rayon's do the work.
    pub fn in_parallel<V: Send + 'static>(
        mut self,
        work: impl Fn(&[u8], usize) -> Result<V, Fault> + Send + Sync + 'static,
    ) -> impl Iterator<Item = Result<V, Fault>> {
        let (queue, outcomes) = mpsc::sync_channel((8 * rayon::current_num_threads()).min(MOST_IN_FLIGHT));
        let work = Arc::new(work);
        std::thread::spawn(move || {
            loop {
                let ((sender, outcome), next) = (mpsc::sync_channel(1), self.next());
                let (work, goes_on) = (Arc::clone(&work), matches!(next, Ok(Some(_))));
                rayon::spawn(move || {
                    drop(sender.send(next.and_then(|next| next.map(|(text, line)| work(&text, line)).transpose())))
                });
                if queue.send(outcome).is_err() || !goes_on {
                    return;
                }
            }
        });
        // The end is a message too, so that a thread's death cannot pass for it.
        std::iter::from_fn(move || {
            outcomes
                .recv()
                .and_then(|outcome| outcome.recv())
                .unwrap_or_else(|_| Err(Fault::new("its reader has stopped")))
                .transpose()
        })
        .fuse()
    }
}
