//! Shortening the wait for the compiler, and explaining it.

use std::cell::{Cell, OnceCell};
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, Once};
use std::{env, thread};

use super::driver::RawContext;
use super::{Context, Queue, lock};
use crate::error::Result;

/// Each holds an OpenCL context, which takes some hundreds of megabytes and a tenth of a second on a GPU. On an H100,
/// a first fit was slower with four or six: much of NVIDIA's compiler seems to be serial even across contexts.
const MOST_HELPERS: usize = 3;

/// Work whose point is the programs that it builds.
pub(crate) type Build<'a> = Box<dyn Fn(&Queue) -> Result<()> + Send + Sync + 'a>;

thread_local! {
    static IS_HELPER: Cell<bool> = const { Cell::new(false) };
    static OWN_CONTEXT: Cell<OnceCell<Option<RawContext>>> = const { Cell::new(OnceCell::new()) };
}

/// Once in a process, if standard error is a terminal.
pub(super) fn announce(device: &str) {
    static TOLD: Once = Once::new();

    TOLD.call_once(|| {
        if io::stderr().is_terminal() && env::var_os("CLFLOW_QUIET").is_none_or(|value| value.is_empty()) {
            let note = "They are cached for next time; `clflow precompile` builds them all at once.";
            let _ = writeln!(io::stderr(), "note: compiling kernels for {device}, which takes some seconds. {note}");
        }
    });
}

/// On a helper's thread, has `compile` work in an OpenCL context of that thread's own. NVIDIA's driver compiles only one
/// program at a time in each.
pub(super) fn apart<R>(context: &Context, compile: impl FnOnce(&RawContext) -> Option<R>) -> Option<R> {
    if !IS_HELPER.get() {
        return None;
    }
    let own = OWN_CONTEXT.take();
    let compiled = own.get_or_init(|| RawContext::new(context.device().raw).ok()).as_ref().and_then(compile);
    OWN_CONTEXT.set(own);
    compiled
}

impl Queue {
    /// Runs `work`. The first time that a context hears of this `name`, other threads meanwhile make the `builds` that
    /// it will need, if the driver gains by that.
    pub(crate) fn building_ahead<R>(
        &self,
        name: &'static str,
        builds: impl FnOnce() -> Vec<Build<'static>>,
        work: impl FnOnce() -> R,
    ) -> R {
        let is_new = self.profile().compiles_side_by_side() && lock(&self.context().programs().started).insert(name);
        if !is_new {
            return work();
        }
        let builds = Mutex::new(builds().into_iter());
        let next = || lock(&builds).next();
        // The work meets any failure itself, and reports it.
        self.with_helpers(|| std::iter::from_fn(next).for_each(|build| drop(build(self))), work)
    }

    /// Runs `work` while each helper thread runs `help`. There are none unless the driver gains by them.
    pub(crate) fn with_helpers<R>(&self, help: impl Fn() + Sync, work: impl FnOnce() -> R) -> R {
        let spare = thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
        let helpers = if self.profile().compiles_side_by_side() { spare.min(MOST_HELPERS) } else { 0 };
        thread::scope(|scope| {
            for _ in 0..helpers {
                let _ = thread::Builder::new().spawn_scoped(scope, || {
                    IS_HELPER.set(true);
                    help();
                    // A scope does not wait for its threads' own values to be dropped.
                    drop(OWN_CONTEXT.take());
                });
            }
            work()
        })
    }
}
