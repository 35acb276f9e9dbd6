//! The processes of one command: this one alone, or with `--mpi` all that mpirun started.

use clflow::{Communicator, Queue, Team};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Failure, Result};
use crate::input::Input;
use crate::output;

pub struct Ranks(Option<World>);

struct World {
    communicator: Box<dyn Communicator>,
    /// Dropping it ends MPI, so it comes last.
    #[cfg(feature = "mpi")]
    _universe: clflow::mpi::environment::Universe,
}

#[cfg(feature = "mpi")]
fn open_world() -> Result<World> {
    // Only this thread calls MPI, but the OpenCL driver has others.
    let (universe, _) = clflow::mpi::initialize_with_threading(clflow::mpi::Threading::Funneled)
        .ok_or_else(|| Failure::Input("MPI did not start".into()))?;
    Ok(World { communicator: Box::new(clflow::MpiCommunicator::new(&universe.world())), _universe: universe })
}

#[cfg(not(feature = "mpi"))]
fn open_world() -> Result<World> {
    Err(Failure::Input("this clflow was built without MPI; install it with `--features mpi`".into()))
}

impl Ranks {
    pub fn join(with_mpi: bool) -> Result<Self> {
        with_mpi.then(open_world).transpose().map(Self)
    }

    pub fn are_many(&self) -> bool {
        self.0.as_ref().is_some_and(|world| world.communicator.size() > 1)
    }

    pub fn is_first(&self) -> bool {
        self.0.as_ref().is_none_or(|world| world.communicator.rank() == 0)
    }

    pub fn team(&self, queue: &Queue) -> Team<'_> {
        self.0.iter().fold(Team::new(queue), |team, world| team.with_ranks(&*world.communicator))
    }

    /// The files that this rank reads: they are dealt out in turn.
    pub fn share_of(&self, paths: &[Input]) -> Result<Vec<Input>> {
        let Some(World { communicator, .. }) = &self.0 else { return Ok(paths.to_vec()) };
        if paths[1..].iter().any(Input::is_stdin) {
            return Err(Failure::Input("only rank 0 has standard input, so with --mpi `-` must come first".into()));
        }
        Ok(paths.iter().skip(communicator.rank()).step_by(communicator.size()).cloned().collect())
    }

    /// Every rank's value, unless any has failed.
    pub fn all_gather<V: Serialize + DeserializeOwned>(&self, own: Result<V>) -> Result<Vec<V>> {
        let Some(world) = &self.0 else { return Ok(vec![own?]) };
        let own = own.map_err(clflow::Error::from_source);
        let all = world
            .communicator
            .all_gather(own.and_then(|own| serde_json::to_vec(&own).map_err(clflow::Error::from_source)))?;
        let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(|error| Failure::Input(error.to_string()));
        all.into_iter().map(parse).collect()
    }

    /// `own`, unless any rank has failed.
    pub fn agree<V>(&self, own: Result<V>) -> Result<V> {
        self.all_gather(own.as_ref().map(drop).map_err(|failure| Failure::Input(failure.to_string()))).and(own)
    }

    /// The outcome that only the first rank brings.
    pub fn as_first_has_it<V: Serialize + DeserializeOwned>(&self, own: Option<Result<V>>) -> Result<V> {
        let first = self.all_gather(own.transpose())?.into_iter().flatten().next();
        first.ok_or_else(|| Failure::Input("rank 0 has no file".into()))
    }

    /// Has the first rank alone tell of a failure, and before MPI ends, when mpirun may stop it.
    pub fn end(&self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(failure) if self.0.is_some() && !matches!(failure, Failure::Output(_)) => {
                if self.is_first() {
                    output::tell("error", failure);
                }
                Err(Failure::Told)
            }
            outcome => outcome,
        }
    }
}
