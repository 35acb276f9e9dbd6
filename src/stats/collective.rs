//! A fit over many ranks.
//!
//! Rank 0 leads: it alone solves and decides. For each pass it sends the others a task, and gathers their sums. If each
//! solved for itself, unlike devices could round their way to different decisions, and wait for each other for ever.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::task::merge_in;
use super::{Demeaning, Extras, Reader, Task};
use crate::array::Real;
use crate::error::{CallSite, Result};
use crate::runtime::Queue;
use crate::team::{Portable, Ranks, Team};

/// What the leader sends.
#[derive(Serialize, Deserialize)]
enum Order<M> {
    Sum {
        name: String,
        parcel: Vec<u8>,
    },
    /// To get ready for a pass, and say whether another could follow.
    Rewind,
    Finish(M),
}

/// The sum of some ranks, and what they found of their data.
#[derive(Serialize, Deserialize)]
struct Share<S> {
    widths: Widths,
    extras: Option<Extras>,
    can_rewind: bool,
    sum: Option<S>,
}

/// The first of some ranks to have seen a batch, and its numbers of features and targets.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Widths(Option<(usize, (usize, usize))>);

impl Widths {
    pub fn of<T>(data: &Reader<'_, T>, ranks: Ranks<'_>) -> Self {
        Self(data.widths.map(|widths| (ranks.rank(), widths)))
    }

    pub fn get(self) -> Option<(usize, usize)> {
        self.0.map(|(_, widths)| widths)
    }

    pub fn agreeing_with(self, later: Self, site: CallSite) -> Result<Self> {
        match (self.0, later.0) {
            (Some((first, own)), Some((rank, theirs))) if own != theirs => Err(site.shape(format!(
                "rank {rank} has {} features and {} targets, but rank {first} has {} and {}",
                theirs.0, theirs.1, own.0, own.1
            ))),
            (own, theirs) => Ok(Self(own.or(theirs))),
        }
    }
}

/// A kind of task, and how a follower does its share of one.
pub(crate) struct Duty<T> {
    name: &'static str,
    run: fn(&mut Reader<'_, T>, &Queue, Ranks<'_>, &[u8]) -> Result<()>,
}

impl<T: Real> Duty<T> {
    pub fn of<K: Task<T>>() -> Self {
        Self {
            name: K::NAME,
            run: |data, queue, ranks, parcel| {
                let parcel = postcard::from_bytes(parcel).map_err(|_| queue.site().invalid("the task is damaged"));
                let task = parcel.and_then(|(task, demeaning): (_, Option<_>)| {
                    data.demeaning = demeaning.map(|parcel| Demeaning::unpack(queue, parcel)).transpose()?;
                    K::unpack(queue, task)
                });
                data.gather_shares(queue, ranks, task.as_ref().map_err(Clone::clone)).map(drop)
            },
        }
    }
}

/// Has rank 0 make a model by `lead`, whose passes are among the `duties`, and gives it to every rank. `queue` is the
/// team's first, and `options` must be the same on all.
pub(crate) fn fit_across<'a, T: Real, M: Serialize + DeserializeOwned>(
    (team, queue): (&'a Team<'a>, &Queue),
    options: &dyn fmt::Debug,
    data: Reader<'a, T>,
    duties: &[Duty<T>],
    lead: impl FnOnce(Reader<'_, T>) -> Result<M>,
) -> Result<M> {
    let (ranks, mut data, site) = (team.ranks(queue), data.in_team(team), queue.site());
    let able = match team.queues().iter().all(|other| other.profile().fp64 == queue.profile().fp64) {
        true => queue.require::<T>(),
        false => Err(site.unsupported("some of the team's devices have f64 arithmetic and some do not; use one kind")),
    };
    let sums = if queue.profile().fp64 { "f64" } else { "f32" };
    team.start::<T>(queue, format_args!("{options:?} with {sums} sums"), able)?;

    let mut order = match ranks.rank() {
        0 => return finished(ranks.broadcast(lead(data), |model| Ok(Order::Finish(model)))?, site),
        _ => await_order(ranks, Ok(()))?,
    };
    loop {
        let outcome = match &order {
            Order::Rewind => data.rewind_all(ranks, Ok(())).map(drop),
            Order::Sum { name, parcel } => match duties.iter().find(|duty| duty.name == name) {
                Some(duty) => (duty.run)(&mut data, queue, ranks, parcel),
                None => return finished(order, site),
            },
            Order::Finish(_) => return finished(order, site),
        };
        order = await_order(ranks, outcome)?;
    }
}

fn await_order<M: Serialize + DeserializeOwned>(ranks: Ranks<'_>, last: Result<()>) -> Result<Order<M>> {
    ranks.broadcast(last, |()| unreachable!("only rank 0 gives orders"))
}

fn finished<M>(order: Order<M>, site: CallSite) -> Result<M> {
    match order {
        Order::Finish(model) => Ok(model),
        Order::Rewind => unreachable!("every rank obeys that order"),
        Order::Sum { name, .. } => Err(site.invalid(format!("rank 0 asked for {name}, which is no part of this fit"))),
    }
}

impl<T: Real> Reader<'_, T> {
    /// Whether every rank's rows can be read more than once.
    pub(super) fn rewind_with_followers(&mut self, ranks: Ranks<'_>) -> Result<bool> {
        self.rewind_all(ranks, ranks.broadcast(Ok(()), |()| Ok(Order::<()>::Rewind)).map(drop))
    }

    fn rewind_all(&mut self, ranks: Ranks<'_>, ordered: Result<()>) -> Result<bool> {
        let own = ranks.guard(|| ordered.and_then(|()| self.rewind()));
        ranks.reduce(own, |&own| Ok(own), |own, theirs| Ok(own && theirs))
    }

    /// The leader's side of a pass.
    pub(super) fn sum_with_followers<K: Task<T>>(
        &mut self,
        queue: &Queue,
        ranks: Ranks<'_>,
        task: &K,
    ) -> Result<Option<K::Sum>> {
        let demeaning = self.demeaning.as_ref().map(|it| it.pack(queue)).transpose()?;
        let parcel =
            postcard::to_allocvec(&(task.pack(queue)?, demeaning)).expect("numbers, text and lists always encode");
        // Even if some rank has missed the order, the others will answer it.
        let ordered = ranks.broadcast(Ok(parcel), |parcel| Ok(Order::<()>::Sum { name: K::NAME.into(), parcel }));
        let all = self.gather_shares(queue, ranks, ordered.map(|_| task))?;
        (self.widths, self.extras, self.can_rewind) = (all.widths.get(), all.extras, all.can_rewind);
        Ok(all.sum)
    }

    fn gather_shares<K: Task<T>>(
        &mut self,
        queue: &Queue,
        ranks: Ranks<'_>,
        task: Result<&K>,
    ) -> Result<Share<K::Sum>> {
        let own = ranks.guard(|| {
            let sum = self.own_sum(queue, task?)?;
            sum.iter().try_for_each(|sum| K::check(queue, sum, self.features()))?;
            Ok(Share { widths: Widths::of(self, ranks), extras: self.extras, can_rewind: self.can_rewind, sum })
        });
        let pack = |Share { widths, extras, can_rewind, sum }: &Share<K::Sum>| {
            let sum = sum.as_ref().map(|sum| sum.pack(queue)).transpose()?;
            Ok(Share { widths: *widths, extras: *extras, can_rewind: *can_rewind, sum })
        };
        ranks.reduce(own, pack, |own, theirs| {
            if let Some((own, theirs)) = own.extras.zip(theirs.extras).filter(|(own, theirs)| own != theirs) {
                return Err(queue.site().shape(format!(
                    "one rank has {}, but another {}",
                    own.describe(),
                    theirs.describe()
                )));
            }
            Ok(Share {
                extras: own.extras.or(theirs.extras),
                widths: own.widths.agreeing_with(theirs.widths, queue.site())?,
                can_rewind: own.can_rewind && theirs.can_rewind,
                sum: merge_in::<T, K>(queue, own.sum, theirs.sum)?,
            })
        })
    }
}
