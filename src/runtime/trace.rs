//! A queue's record of its commands, as a timeline and as a graph.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::command::Command;
use super::driver::During;
use crate::error::{CallSite, Result};

/// One command, as it was submitted.
pub(super) struct Record {
    pub name: String,
    /// A host task has none.
    pub lane: Option<usize>,
    pub command: Arc<Command>,
    pub after: Vec<Arc<Command>>,
}

/// What a queue has run: each command, when it ran, and what it waited for. From [`Queue::take_trace`].
///
/// ```
/// use clflow::{Context, Queue, Vector, blas};
///
/// let queue = Queue::builder(&Context::new()?).trace(true).build();
/// let mut x = Vector::from_ndarray(&queue, &[1.0_f32, 2.0])?;
/// blas::scale(&queue, 2.0, &mut x, &[])?;
/// let trace = queue.take_trace()?;
/// assert_eq!(trace.spans()[1].call.operation, "scale");
/// assert_eq!(trace.spans()[1].after, [0]);
/// trace.write_perfetto(std::io::sink())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [`Queue::take_trace`]: crate::Queue::take_trace
#[derive(Clone, Debug)]
pub struct Trace {
    spans: Vec<Span>,
}

/// One command of a [`Trace`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Span {
    /// The kernel's name, or `upload`, `download`, `fill` or `host task`. The library's own kernels may be renamed in
    /// any release.
    pub name: String,
    /// The call that it served.
    pub call: CallSite,
    /// Which of the queue's in-order OpenCL queues ran it. Host tasks have numbers above those, and share one only if
    /// they do not overlap.
    pub lane: usize,
    /// When it ran, on the device's clock, from the start of the trace.
    pub time: Range<Duration>,
    /// The indices of the spans that it directly depended on.
    pub after: Vec<usize>,
}

impl Trace {
    /// Reads the times of `records`, which have all ended. A driver may not say so of each until it is waited for.
    pub(super) fn new(records: &[Record]) -> Result<Self> {
        let times = records
            .iter()
            .map(|Record { command, .. }| command.raw.wait().and_then(|()| command.times()).during(command.site));
        let times = times.collect::<Result<Vec<_>>>()?;
        let origin = times.iter().map(|time| time.start).min().unwrap_or(0);
        let since_origin = |time: u64| Duration::from_nanos(time.saturating_sub(origin));
        let indices: HashMap<_, _> =
            records.iter().zip(0..).map(|(record, i)| (Arc::as_ptr(&record.command), i)).collect();
        let lanes = lanes_of(records, &times);
        let spans = records.iter().zip(times).zip(lanes).map(|((record, Range { start, end }), lane)| Span {
            name: record.name.clone(),
            call: record.command.site,
            lane,
            time: since_origin(start)..since_origin(end.max(start)),
            after: record.after.iter().filter_map(|earlier| indices.get(&Arc::as_ptr(earlier)).copied()).collect(),
        });
        Ok(Self { spans: spans.collect() })
    }

    /// The commands, in the order of their submission.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// Writes a timeline in Chrome's JSON format, for <https://ui.perfetto.dev>. Each lane is a track, and each
    /// dependency between lanes an arrow.
    pub fn write_perfetto(&self, out: impl Write) -> io::Result<()> {
        let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
        let lanes = self.spans.iter().map(|span| span.lane + 1).max().unwrap_or(0);
        let mut events: Vec<_> = (0..lanes)
            .map(|lane| (lane + 1, format!("lane {lane}")))
            .map(|(tid, name)| json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": tid, "args": {"name": name}}))
            .collect();
        for span in &self.spans {
            let (start, length) = (micros(span.time.start), micros(span.time.end - span.time.start));
            events.push(json!({
                "ph": "X", "name": span.name, "cat": span.call.operation, "pid": 1, "tid": span.lane + 1, "ts": start,
                "dur": length, "args": {"call": span.call.operation, "at": span.call.to_string()},
            }));
            for earlier in
                span.after.iter().map(|&index| &self.spans[index]).filter(|earlier| earlier.lane != span.lane)
            {
                // Each end of an arrow binds to the span that encloses its time.
                let id = events.len();
                events.extend([("s", earlier), ("f", span)].map(|(phase, end)| {
                    json!({
                        "ph": phase, "name": "after", "cat": "dependency", "id": id, "bp": "e", "pid": 1,
                        "tid": end.lane + 1, "ts": micros((end.time.start + end.time.end) / 2),
                    })
                }));
            }
        }
        let mut out = io::BufWriter::new(out);
        serde_json::to_writer(&mut out, &json!({"displayTimeUnit": "ns", "traceEvents": events}))?;
        out.flush()
    }

    /// Writes the dependency graph in Graphviz's DOT language.
    pub fn write_dot(&self, out: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::new(out);
        writeln!(out, "digraph clflow {{\n  node [shape=box];")?;
        for (index, Span { name, call, lane, time, after }) in self.spans.iter().enumerate() {
            let label = format!("{name}\n{} at {call}\nlane {lane}, {:.1?}", call.operation, time.end - time.start);
            let label = label.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            writeln!(out, "  n{index} [label=\"{label}\"];")?;
            after.iter().try_for_each(|earlier| writeln!(out, "  n{earlier} -> n{index};"))?;
        }
        writeln!(out, "}}")?;
        out.flush()
    }
}

/// Each record's lane. In the order of their starts, host tasks take the first of the further lanes that is free.
fn lanes_of(records: &[Record], times: &[Range<u64>]) -> Vec<usize> {
    let mut lanes: Vec<usize> = records.iter().map(|record| record.lane.unwrap_or(0)).collect();
    let first = lanes.iter().max().map_or(0, |last| last + 1);
    let mut tasks: Vec<usize> = (0..records.len()).filter(|&i| records[i].lane.is_none()).collect();
    tasks.sort_by_key(|&i| times[i].start);
    let mut ends = vec![0; tasks.len()];
    for i in tasks {
        let free = ends.iter().position(|&end| end <= times[i].start).unwrap_or(0);
        (ends[free], lanes[i]) = (times[i].end, first + free);
    }
    lanes
}
