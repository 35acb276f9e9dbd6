//! Checking the tile engine's result once on a GPU that clflow has not been tested on.

use std::collections::HashMap;
use std::sync::Mutex;

use super::disk_cache::Entry;
use super::{Context, Queue, Source, Variant, lock};
use crate::error::Result;

/// A small case of some work, whose result is known exactly.
pub(crate) struct Proof {
    /// As [`Queue::or_portable`] knows it.
    pub work: &'static str,
    pub source: Source<'static>,
    /// The sizes of the types that it runs in.
    pub bytes: [usize; 2],
    pub is_right: fn(&Queue) -> Result<bool>,
}

/// A context's verdicts so far: whether some kernel does each work rightly in each pair of types.
pub(super) type Verdicts = Mutex<HashMap<(&'static str, [usize; 2]), bool>>;

impl Queue {
    /// Fails if the device gets `proof` wrong. If only the matrix units do, the work gives way to the portable kernel.
    pub(crate) fn require_proof(&self, proof: &Proof) -> Result<()> {
        let context = self.context();
        let Some(verdicts) = context.verdicts() else { return Ok(()) };
        let is_usable = *lock(verdicts).entry((proof.work, proof.bytes)).or_insert_with(|| {
            let gives_way = || {
                log::warn!("the {} kernel for {} gives way, since its result is wrong", self.variant(), proof.work);
                context.note_failure(proof.work);
                verdict(context, Variant::PortableGpu, proof)
            };
            verdict(context, self.variant(), proof) || (self.variant() == Variant::NvidiaMma && gives_way())
        });
        let (work, device) = (proof.work, context.device().name());
        let refusal =
            || format!("{device} computes {work} wrongly; use another device, and report what `clflow check` prints");
        if is_usable { Ok(()) } else { Err(self.site().unsupported(refusal())) }
    }
}

/// The stored verdict, or a new one. The case has a context of its own, so it never meets the caller's work or memory.
fn verdict(context: &Context, variant: Variant, proof: &Proof) -> bool {
    let subject = format!("{variant} {:?}", proof.bytes);
    let source = Source { name: "verdict", ..proof.source };
    let entry =
        context.cache_dir().map(|folder| Entry::new(folder.into(), source, &subject, context.device().profile()));
    if let Some(stored) = entry.as_ref().and_then(Entry::load) {
        return stored == [1];
    }
    match context.twin(variant).and_then(|twin| (proof.is_right)(&twin.queue())) {
        Ok(is_right) => {
            entry.iter().for_each(|entry| entry.store(|| Some(vec![is_right.into()])));
            is_right
        }
        // The call itself will meet the same failure, if it lasts, and report it.
        Err(error) => {
            log::warn!("{} could not be checked: {error}", proof.work);
            true
        }
    }
}
