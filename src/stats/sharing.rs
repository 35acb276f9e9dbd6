//! Sharing a pass among the queues of one process. Each has a thread, which takes more of the batch when it is free.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Instant;
use std::{panic, thread};

use super::schedule::Schedule;
use super::task::{add_batch, merge_in};
use super::{Batch, Demeaning, Task};
use crate::array::Real;
use crate::error::Result;
use crate::runtime::{Event, Queue, lock};
use crate::team::Portable;

/// A piece of less than this takes longer to start than to do.
const LEAST_BYTES: usize = 256 << 10;

pub(super) struct Crew<'a, T, K: Task<T>> {
    /// The task on the first queue.
    task: &'a K,
    members: Vec<Member<T, K>>,
    schedule: Mutex<Schedule>,
}

struct Member<T, K: Task<T>> {
    queue: Queue,
    /// Its own copy, if it is not the first.
    task: Option<K>,
    demeaning: Option<Demeaning>,
    sum: Option<K::Sum>,
    rows: usize,
}

impl<'a, T: Real, K: Task<T>> Crew<'a, T, K> {
    pub fn new(first: &Queue, others: &[Queue], task: &'a K, demeaning: Option<&Demeaning>) -> Result<Self> {
        let mut members =
            vec![Member { queue: first.clone(), task: None, demeaning: demeaning.cloned(), sum: None, rows: 0 }];
        for other in others {
            let queue = other.serving(first.site());
            let demeaning = demeaning.map(|it| it.moved(first, &queue)).transpose()?;
            members.push(Member { task: Some(task.moved(first, &queue)?), demeaning, queue, sum: None, rows: 0 });
        }
        Ok(Self { task, schedule: Mutex::new(Schedule::new(members.len())), members })
    }

    /// Adds a batch whose first row is number `first_row`. One that is on a device stays with that device's queue.
    pub fn add(&mut self, first_row: usize, batch: &Batch<'_, T>) -> Result<Event> {
        let (task, schedule) = (self.task, &self.schedule);
        batch.check(self.members[0].queue.site())?;
        if self.members.len() == 1 || batch.is_on_device() {
            let home = self.members.iter().position(|member| batch.admit(&member.queue).is_ok()).unwrap_or(0);
            return self.members[home].add(task, first_row, batch);
        }

        // Wide data needs several rows for each column to outweigh the work that each piece does on a Gram matrix.
        let width = batch.widths().0 + batch.widths().1;
        let first_pieces = lock(schedule).start(batch.len(), (LEAST_BYTES / (width * size_of::<T>())).max(2 * width));
        let work = |index: usize, member: &mut Member<T, K>, mut piece: Range<usize>| {
            while !piece.is_empty() {
                let (start, part) = (Instant::now(), batch.range(piece.clone()));
                let added = part.and_then(|part| member.add(task, first_row + piece.start, &part)?.wait());
                added.inspect_err(|_| lock(schedule).abandon())?;
                piece = lock(schedule).next(index, piece.len(), start.elapsed().as_secs_f64());
            }
            Ok(())
        };
        thread::scope(|scope| {
            let busy =
                self.members.iter_mut().zip(first_pieces).enumerate().filter(|(_, (_, piece))| !piece.is_empty());
            let threads: Vec<_> =
                busy.map(|(index, (member, piece))| scope.spawn(move || work(index, member, piece))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
        })
        .map(|()| Event::default())
    }

    pub fn rows(&self) -> Vec<usize> {
        self.members.iter().map(|member| member.rows).collect()
    }

    /// The members' sums together, on the first queue.
    pub fn into_sum(mut self) -> Result<Option<K::Sum>> {
        let Member { queue, sum, .. } = self.members.remove(0);
        self.members.iter().try_fold(sum, |sum, other| {
            merge_in::<T, K>(&queue, sum, other.sum.as_ref().map(|sum| sum.pack(&other.queue)).transpose()?)
        })
    }
}

impl<T: Real, K: Task<T>> Member<T, K> {
    fn add(&mut self, shared: &K, first_row: usize, batch: &Batch<'_, T>) -> Result<Event> {
        let (queue, task) = (&self.queue, self.task.as_ref().unwrap_or(shared));
        self.rows += batch.len();
        add_batch(queue, (task, self.demeaning.as_ref()), &mut self.sum, first_row, batch)
    }
}
