//! Making one launch of several tiny ones that follow each other in a graph.
//!
//! A driver spends microseconds on a launch, with or without an event, and such a kernel far less. So a kernel may have
//! a second form, `series`, that takes a table of its arguments and goes through that in one work-group.

use std::sync::Arc;

use super::driver::{During, RawBuffer};
use super::graph::{Node, Step, Use};
use super::launch::items_of;
use super::{Allocation, Program, Queue, Region};
use crate::error::Result;

/// The buffers that a series kernel takes.
const SLOTS: usize = 8;
/// So that no launch is long.
const MOST_STEPS: usize = 256;

/// Builds the program with a kernel's series form.
pub(crate) type Series = fn(&Queue) -> Result<Program>;

/// A recorded launch of one group, that takes two buffers and one struct.
pub(super) struct Mergeable {
    pub series: Series,
    /// Tells apart the kernels that launches are of.
    pub kind: usize,
    pub buffers: [Arc<RawBuffer>; 2],
    pub values: Vec<u8>,
}

/// Launches that can be one, and the table of their arguments.
#[derive(Default)]
struct Run<'a> {
    nodes: Vec<&'a Mergeable>,
    slots: Vec<&'a Arc<RawBuffer>>,
    table: Vec<u8>,
}

impl<'a> Run<'a> {
    /// The longest that `nodes` start with.
    fn starting(nodes: &'a [Node]) -> Self {
        let mut run = Self::default();
        for next in nodes.iter().take(MOST_STEPS).map_while(|node| node.mergeable.as_ref()) {
            let known = run.slots.len();
            let slots = next.buffers.each_ref().map(|buffer| run.slot(buffer));
            if run.slots.len() > SLOTS || run.nodes.first().is_some_and(|first| first.kind != next.kind) {
                run.slots.truncate(known);
                break;
            }
            run.table.extend(next.values.iter().chain(bytemuck::bytes_of(&slots)));
            run.nodes.push(next);
        }
        run
    }

    fn slot(&mut self, buffer: &'a Arc<RawBuffer>) -> i32 {
        let known = self.slots.iter().position(|known| Arc::ptr_eq(known, buffer));
        self.slots.extend(known.is_none().then_some(buffer));
        known.unwrap_or(self.slots.len() - 1) as i32
    }

    fn launch(&self, queue: &Queue, uses: &mut Vec<Use>) -> Result<Step> {
        let kernel = (self.nodes[0].series)(queue)?.new_kernel("series", queue.site())?;
        let bytes = self.table.len();
        let table = Allocation::upload(queue, bytes, |first, to| to.copy_from_slice(&self.table[first..][..to.len()]))?;
        let mut slots = self.slots.iter().cycle().take(SLOTS).zip(2..);
        // SAFETY: the kernel is new, and these are the parameters of cl_kernels/series.cl.
        unsafe {
            kernel.set_buffer(0, &table.raw).during(queue.site())?;
            kernel.set_value(1, &(self.nodes.len() as i64).to_ne_bytes()).during(queue.site())?;
            slots.try_for_each(|(buffer, index)| kernel.set_buffer(index, buffer)).during(queue.site())?;
        }
        uses.push(Use { allocation: table, reads: vec![Region::span(0, bytes)], writes: Vec::new(), is_private: true });
        let size = queue.group_size();
        Ok(Step::Launch {
            kernel: Arc::new(kernel),
            global: items_of(queue, 1, size),
            local: [size, 1, 1],
            varying: None,
        })
    }
}

/// `nodes`, with each run of mergeable launches made one. The tables are added to `uses`.
pub(super) fn merged(queue: &Queue, mut nodes: &[Node], uses: &mut Vec<Use>) -> Result<Vec<Node>> {
    let mut merged = Vec::new();
    while let Some(Node { name, site, step, .. }) = nodes.first() {
        let run = Run::starting(nodes);
        let step = if run.nodes.len() > 1 { run.launch(queue, uses)? } else { step.clone() };
        merged.push(Node { name: name.clone(), site: *site, step, mergeable: None });
        nodes = &nodes[run.nodes.len().max(1)..];
    }
    Ok(merged)
}
