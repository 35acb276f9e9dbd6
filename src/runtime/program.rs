//! Building programs, once for each source and set of options.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::Xxh3Default;

use super::disk_cache::Entry;
use super::driver::{During, RawContext, RawProgram};
use super::kernel::Kernel;
use super::{Context, Profile, compiling, lock};
use crate::error::{CallSite, Error, Result};

/// OpenCL C with its includes resolved.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub hash: u128,
}

/// The programs in `cl_kernels/`.
pub(crate) mod programs {
    use super::Source;

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

/// The bundle that holds a program, or else itself. A driver that compiles each kernel only when it is launched pays by
/// the program, so there those that a fit needs with the same options are built as one.
fn bundled(source: Source<'_>) -> Source<'_> {
    programs::BUNDLES.iter().find(|(members, _)| members.contains(&source.name)).map_or(source, |&(_, bundle)| bundle)
}

/// Compiled OpenCL C, from [`Context::program`]. [`Program::kernel`] starts a launch.
#[derive(Clone)]
pub struct Program(Arc<Built>);

struct Built {
    raw: RawProgram,
    /// Its place in the disk cache, if that only notes that the driver has it.
    unstored: Option<Entry>,
    context: Arc<RawContext>,
    kernels: Mutex<HashMap<String, Arc<Kernel>>>,
}

impl Program {
    pub(super) fn find_kernel(&self, context: &Context, name: &str, site: CallSite) -> Result<Arc<Kernel>> {
        if !Arc::ptr_eq(&self.0.context, context.raw()) {
            return Err(site.invalid("the program belongs to another context"));
        }
        let mut kernels = lock(&self.0.kernels);
        if let Some(kernel) = kernels.get(name) {
            return Ok(Arc::clone(kernel));
        }
        let kernel = Arc::new(self.new_kernel(name, site)?);
        kernels.insert(name.to_owned(), Arc::clone(&kernel));
        Ok(kernel)
    }

    /// A kernel object that no other launch shares.
    pub(super) fn new_kernel(&self, name: &str, site: CallSite) -> Result<Kernel> {
        self.0.raw.kernel(name).and_then(Kernel::new).during(site)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").finish_non_exhaustive()
    }
}

/// Each program has a lock of its own, so that one thread builds it while others use the rest.
type Cell = Arc<Mutex<Option<Program>>>;

/// A context's programs, by a hash of their source and options.
#[derive(Default)]
pub(super) struct Programs {
    pub folder: Option<PathBuf>,
    bundles: bool,
    built: Mutex<HashMap<u128, Cell>>,
    /// Whether the driver's own cache has turned out to lack what it should have.
    driver_forgets: AtomicBool,
    /// The work whose programs have been started side by side.
    pub started: Mutex<HashSet<&'static str>>,
    #[cfg(test)]
    pub attempted: Mutex<std::collections::BTreeSet<(String, String)>>,
    #[cfg(test)]
    pub planted: Option<Planted>,
}

/// A program's name, some of its text, and what stands in for that.
#[cfg(test)]
pub(crate) type Planted = [&'static str; 3];

impl Programs {
    pub fn new(folder: Option<PathBuf>, profile: &Profile) -> Self {
        // The library's own checks follow each program by its name.
        Self { folder, bundles: profile.compiles_on_launch() && cfg!(not(test)), ..Self::default() }
    }

    #[cfg(test)]
    pub fn with_planted(self, planted: Option<Planted>) -> Self {
        Self { planted, ..self }
    }

    /// `options` are written out only if the program must be built.
    pub fn get(
        &self,
        context: &Context,
        source: Source<'_>,
        options: impl Hash + fmt::Display,
        site: CallSite,
    ) -> Result<Program> {
        let source = if self.bundles { bundled(source) } else { source };
        let mut key = Xxh3Default::new();
        (source.hash, &options).hash(&mut key);
        let cell = Arc::clone(lock(&self.built).entry(key.digest128()).or_default());
        let mut cell = lock(&cell);
        if let Some(program) = &*cell {
            return Ok(program.clone());
        }
        let (raw, unstored) = self.build(context, source, &options.to_string(), site)?;
        let built = Built { raw, unstored, context: Arc::clone(context.raw()), kernels: Mutex::default() };
        Ok(cell.insert(Program(Arc::new(built))).clone())
    }

    /// Stores the binaries that were left to the driver's own cache, with all that it has compiled for them since.
    pub fn store_binaries(&self) {
        let cells: Vec<Cell> = lock(&self.built).values().cloned().collect();
        for Program(built) in cells.iter().filter_map(|cell| lock(cell).clone()) {
            built.unstored.iter().for_each(|entry| entry.store(|| built.raw.binary()));
        }
    }

    fn build(
        &self,
        context: &Context,
        source: Source<'_>,
        options: &str,
        at: CallSite,
    ) -> Result<(RawProgram, Option<Entry>)> {
        /// A program that the driver has cached takes a small part of this.
        const CACHED_BUILD: Duration = Duration::from_millis(500);

        let (device, profile) = (context.device().raw, context.device().profile());
        // OpenCL lets an f32 division be 2.5 ulp off unless asked.
        let division = if profile.exact_f32_division { "-cl-fp32-correctly-rounded-divide-sqrt" } else { "" };
        let options = format!("-cl-std=CL1.2 {division} {options}");
        // The offline checks retry programs that have failed, and a compiler takes long to refuse each.
        #[cfg(test)]
        if !lock(&self.attempted).insert((source.name.into(), options.clone())) && source.name != "user" {
            let (program, log) = (format!("the {} program", source.name), "it has failed before".into());
            return Err(Error::Build { program, code: -11, code_name: "CL_BUILD_PROGRAM_FAILURE", log, at });
        }
        #[cfg(test)]
        let changed =
            self.planted.filter(|[name, ..]| *name == source.name).map(|[_, old, new]| source.text.replace(old, new));
        #[cfg(test)]
        let source = changed.as_deref().map_or(source, |text| Source { text, hash: !source.hash, ..source });
        let entry = self.folder.clone().map(|folder| Entry::new(folder, source, &options, profile));

        let load = |binary: &[u8]| {
            let program = RawProgram::from_binary(context.raw(), device, binary).ok()?;
            program.build(device, &options).is_ok().then_some(program)
        };
        // An empty binary says that the driver has compiled the program before.
        let stored = entry.as_ref().and_then(Entry::load);
        let is_known = stored.as_ref().is_some_and(Vec::is_empty);
        if let Some(program) = stored.filter(|_| !is_known).and_then(|binary| load(&binary)) {
            return Ok((program, None));
        }
        (!is_known).then(|| compiling::announce(&profile.name));

        let compile = |within: &RawContext| {
            let program = RawProgram::from_source(within, source.text).during(at)?;
            program.build(device, &options).map_err(|failure| Error::Build {
                program: format!("the {} program", source.name),
                code: failure.code,
                code_name: failure.code_name(),
                log: program.log(device),
                at,
            })?;
            log::debug!("built {} with {options}\n{}", source.name, program.log(device));
            Ok(program)
        };
        let began = Instant::now();
        let apart = compiling::apart(context, |within| compile(within).ok()?.binary()).and_then(|binary| load(&binary));
        let program = apart.map_or_else(|| compile(context.raw()), Result::Ok)?;
        if is_known && began.elapsed() > CACHED_BUILD {
            compiling::announce(&profile.name);
            self.driver_forgets.store(true, Ordering::Relaxed);
        }
        if profile.compiles_on_launch() && !self.driver_forgets.load(Ordering::Relaxed) {
            entry.iter().filter(|_| !is_known).for_each(|entry| entry.store(|| Some(Vec::new())));
            return Ok((program, entry));
        }
        entry.iter().for_each(|entry| entry.store(|| program.binary()));
        Ok((program, None))
    }
}
