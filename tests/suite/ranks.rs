//! Work over many ranks. Each claim is what one rank does; here they are threads, and in mpi.rs processes.

use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};

use clflow::binning::Binning;
use clflow::ndarray::{Array1, Array2, s};
use clflow::{
    Batch, BatchSource, Batches, Communicator, Covariance, Error, LinearRegression, Pca, Rung, Team, TruncatedSvd,
};

use crate::accuracy::conditioned;
use crate::binning::{expected_bins, rank_error, unkind};
use crate::oracle::{error_of, least_squares};
use crate::panel::{Panel, R, assert_each_near, codes, errors, numbers};
use crate::support::*;

struct Channels {
    rank: usize,
    to: Vec<Sender<Vec<u8>>>,
    from: Vec<Receiver<Vec<u8>>>,
    bytes_sent: Cell<usize>,
}

impl Communicator for Channels {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.to.len()
    }

    fn send(&self, to: usize, message: &[u8]) -> io::Result<()> {
        self.bytes_sent.set(self.bytes_sent.get() + message.len());
        self.to[to].send(message.to_vec()).map_err(io::Error::other)
    }

    fn receive(&self, from: usize) -> io::Result<Vec<u8>> {
        self.from[from].recv().map_err(io::Error::other)
    }
}

fn on_threads<R: Send>(size: usize, work: impl Fn(&Channels) -> R + Sync) -> Vec<R> {
    let blank = |rank| Channels { rank, to: Vec::new(), from: Vec::new(), bytes_sent: Cell::new(0) };
    let mut ranks: Vec<Channels> = (0..size).map(blank).collect();
    for (from, to) in (0..size * size).map(|pair| (pair / size, pair % size)) {
        let (sender, receiver) = channel();
        ranks[from].to.push(sender);
        ranks[to].from.push(receiver);
    }
    std::thread::scope(|scope| {
        let threads: Vec<_> = ranks.into_iter().map(|rank| scope.spawn(|| work(&{ rank }))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Ranks take the variants in turn, so that they do not round alike.
fn team_of(ranks: &dyn Communicator) -> Team<'_> {
    Team::new(&queues()[ranks.rank() % queues().len()].context().queue()).with_ranks(ranks)
}

/// This rank's share of `rows`, when the rank `idle` has none.
fn shard(ranks: &dyn Communicator, rows: usize, idle: usize) -> Range<usize> {
    let start = |rank: usize| rows * (rank - usize::from(rank > idle)) / (ranks.size() - 1);
    start(ranks.rank())..start(ranks.rank() + 1)
}

pub fn fits_equal_those_of_one_process_on_every_rung(ranks: &dyn Communicator) {
    let team = team_of(ranks);
    for (condition, idle, rung) in [(10.0, 0, Rung::Refined), (1e9, 1, Rung::SecondGram)] {
        let (x, y) = conditioned::<f64>(900, 7, condition, 1);
        let own = shard(ranks, 900, idle);
        let (own_x, own_y) = (x.slice(s![own.clone(), ..]), y.slice(s![own]));
        let mut source = Batches::split(&Batch::new(&own_x, &own_y), 200).unwrap();
        let model = LinearRegression::new().fit_across(&team, &mut source).unwrap();
        assert_eq!((model.rows(), model.rung()), (900, rung));
        assert!(error_of(&model, &least_squares(x.view(), y.view(), true).0) < 1e-10);
        assert!(ranks.all_gather(Ok(model.to_bytes())).unwrap().iter().all(|other| *other == model.to_bytes()));

        let pca = (Pca::new().components(1), TruncatedSvd::new(1));
        let shared = [pca.0.fit_across(&team, &mut source), pca.1.fit_across(&team, &mut source)];
        for (shared, alone) in shared.into_iter().zip([pca.0.fit(queue(), &x), pca.1.fit(queue(), &x)]) {
            assert!((&shared.unwrap().components() - &alone.unwrap().components()).iter().all(|gap| gap.abs() < 1e-12));
        }
    }
}

pub fn clusters_and_effects_span_the_ranks(ranks: &dyn Communicator) {
    let (panel, own, expected) = (Panel::<f64>::new(), shard(ranks, 400, 1), &R["absorbed"][3]);
    let (x, y, weights) =
        (panel.x.slice(s![own.clone(), ..]), panel.y.slice(s![own.clone()]), panel.weights.slice(s![own.clone()]));
    let [workers, years, firms] = ["worker", "year", "firm"].map(|name| codes(name)[own.clone()].to_vec());
    let fit = |kind, batch| {
        let options = LinearRegression::new().covariance(kind);
        options.fit_across(&team_of(ranks), &mut Batches::split(&batch, 70).unwrap()).unwrap()
    };
    let batch = Batch::new(&x, &y).weights(&weights);
    let variances = numbers(&R["weighted"]["HC3"]);
    assert_each_near(errors(&fit(Covariance::Hc3, batch.clone())), &[5, 10, 15].map(|at| variances[at].sqrt()), 1e-9);
    let model = fit(Covariance::Clustered, batch.absorb(&workers).absorb(&years).cluster(&workers).cluster(&firms));
    assert_each_near(errors(&model), &numbers(&expected["clustered"]), 1e-9);
}

pub fn all_get_the_cuts_of_all_of_the_rows(ranks: &dyn Communicator) {
    let (team, mut x) = (team_of(ranks), unkind::<f32>(60_000));
    x.column_mut(2).assign(&Array1::from_shape_fn(60_000, |i| (i / 6000) as f32));
    let (own, weights) = (shard(ranks, 60_000, 1), Array1::from_shape_fn(60_000, |i| (i % 1000) as f32));
    let (own_x, own_weights) = (x.slice(s![own.clone(), ..]).to_owned(), weights.slice(s![own]));
    let mut source = Batches::split(&Batch::unlabelled(&own_x).weights(&own_weights), 7000).unwrap();
    let binned = Binning::new().bin_across(&team, &mut source).unwrap();
    let cuts = |j| binned.cuts().feature(j).unwrap();
    assert!([0, 1, 3, 4, 5, 6].iter().all(|&j| rank_error(cuts(j), x.column(j), Some(&weights), 256) <= 0.25));
    assert_eq!(cuts(2).len(), 10);
    let reader = queues()[ranks.rank() % queues().len()].context().queue();
    assert_eq!(binned.bins(&reader).unwrap(), expected_bins(binned.cuts(), &own_x));
}

/// Fails, or panics, when it is reset with no passes left.
struct Failing<'a> {
    batches: Batches<'a, f64>,
    passes_left: usize,
    panics: bool,
}

impl BatchSource<f64> for Failing<'_> {
    fn reset(&mut self) -> clflow::Result<bool> {
        assert!(!(self.panics && self.passes_left == 0), "as planned");
        self.passes_left = self.passes_left.checked_sub(1).ok_or(Error::from_source("the disk has gone"))?;
        self.batches.reset()
    }

    fn next(&mut self) -> clflow::Result<Option<Batch<'_, f64>>> {
        self.batches.next()
    }
}

pub fn bad_input_on_one_rank_is_an_error_on_all(ranks: &dyn Communicator) {
    let (team, good, y) = (team_of(ranks), random::<f64>(20, 2, 1), random::<f64>(20, 1, 2));
    let refusals = |x: &Array2<f64>, passes_left, panics| {
        let source = || Failing { batches: Batches::new([Batch::new(x, &y)]), passes_left, panics };
        let fit = LinearRegression::new().fit_across(&team, &mut source());
        [fit.unwrap_err(), Binning::new().bin_across(&team, &mut source()).unwrap_err()]
    };
    for culprit in [0, ranks.size() - 1] {
        let is_culprit = ranks.rank() == culprit;
        let (infinite, wide) = (&good / 0.0, random::<f64>(20, 3, 1));
        for error in refusals(if is_culprit { &infinite } else { &good }, 99, false) {
            assert!(error.to_string().contains("inf"), "{error}");
            match error {
                Error::Rank { rank, .. } => assert!(rank == culprit && !is_culprit),
                own => assert!(is_culprit && matches!(own, Error::NonFinite { .. })),
            }
        }
        let cases = [
            (refusals(if is_culprit { &wide } else { &good }, 99, false), "features and 1 targets, but rank"),
            (refusals(&good, if is_culprit { 1 } else { 99 }, false), "the disk has gone"),
            (refusals(&good, if is_culprit { 0 } else { 99 }, true), "panicked"),
        ];
        for (errors, words) in cases {
            assert!(errors.iter().all(|error| error.to_string().contains(words)), "{errors:?}");
        }
        let unlike = LinearRegression::new().intercept(is_culprit).fit_across(&team, &mut Batches::<f64>::new([]));
        assert!(unlike.unwrap_err().to_string().contains("they must be the same"));
    }
    assert!(Pca::new().fit_across(&team, &mut Batches::<f64>::new([])).unwrap_err().to_string().contains("no rows"));
    assert!(Pca::new().fit_across(&team, &mut Batches::new([Batch::unlabelled(&good)])).is_ok());
}

#[test]
fn five_threads_fit_and_bin_together() {
    on_threads(5, |ranks| fits_equal_those_of_one_process_on_every_rung(ranks));
    on_threads(5, |ranks| all_get_the_cuts_of_all_of_the_rows(ranks));
}

#[test]
fn four_threads_share_clusters_and_effects() {
    on_threads(4, |ranks| clusters_and_effects_span_the_ranks(ranks));
}

#[test]
fn four_threads_fail_together() {
    on_threads(4, |ranks| bad_input_on_one_rank_is_an_error_on_all(ranks));
}

#[test]
fn a_rank_that_has_gone_is_an_error_on_the_others() {
    let x = random::<f32>(9, 2, 1);
    let fit = |ranks: &Channels| Pca::new().fit_across(&team_of(ranks), &mut Batches::new([Batch::unlabelled(&x)]));
    for gone in 0..4 {
        let outcomes = on_threads(4, |ranks| (ranks.rank != gone).then(|| fit(ranks)));
        assert!(outcomes.into_iter().flatten().all(|outcome| matches!(outcome, Err(Error::Rank { .. }))));
    }
}

#[test]
fn traffic_does_not_grow_with_the_rows() {
    let traffic = |rows| {
        let x = random::<f32>(rows, 2, 1);
        let sent = on_threads(2, |ranks| {
            let (team, y) = (Team::new(&queue().context().queue()).with_ranks(ranks), x.column(0).mapv(f32::sin));
            let mut source = Batches::split(&Batch::new(&x, &y), 5000).unwrap();
            LinearRegression::new().rung(Rung::OnePass).fit_across(&team, &mut source).unwrap();
            let for_the_fit = ranks.bytes_sent.take();
            Binning::new().max_bin(16).bin_across(&team, &mut source).unwrap();
            (for_the_fit, ranks.bytes_sent.get())
        });
        sent[1]
    };
    let (few, many) = (traffic(10_000), traffic(300_000));
    assert!(many.0 == few.0 && many.1 <= 2 * few.1, "{few:?} and {many:?}");
}
