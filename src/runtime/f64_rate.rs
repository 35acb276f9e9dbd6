//! A device's f64 speed over its f32 speed: measured once for each GPU and driver, and kept beside the program cache.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::driver::{DriverResult, RawBuffer, RawContext, RawProgram, RawQueue};
use super::{Device, DeviceKind, Profile, disk_cache, lock};
use crate::storage::{Contents, Format, refuse};

const FORMAT: Format = Format { letter: b'R', name: "arithmetic rates", version: 1 };
const SOURCE: &str = include_str!("../../cl_kernels/runtime/rate.cl");

/// A CPU's vector holds half as many.
const CPU_RATE: f64 = 0.5;
/// Long beside the cost of starting a kernel, and short enough to fit in a time slice of a shared GPU.
const RUN_SECONDS: f64 = 5e-4;
/// No round of runs starts later than this.
const PATIENCE: Duration = Duration::from_millis(40);
/// A speed is believed once this many full runs have come within `AGREEMENT` of the best.
const WITNESSES: usize = 3;
const AGREEMENT: f64 = 0.85;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Rate(f64);

impl Contents for Rate {
    fn is_consistent(&self) -> bool {
        (0.0..=1.0).contains(&self.0)
    }
}

/// A device that cannot be measured counts as slow, which costs only speed. `unused` is an OpenCL context that nobody
/// else has yet, if there is one.
pub(super) fn of(device: &Device, unused: Option<&RawContext>, folder: Option<&Path>) -> f64 {
    match device.profile() {
        Profile { fp64: false, .. } => 0.0,
        profile @ Profile { kind: DeviceKind::Gpu, .. } => remembered(profile, folder, || {
            // In a context of the caller's, the measurement could wait for the caller's work or gates.
            let apart = || measure(device, &RawContext::new(device.raw)?);
            unused.map_or_else(apart, |context| measure(device, context)).unwrap_or_else(|failure| {
                log::warn!("taking f64 to be slow on {}: timing it failed with {}", profile.name, failure.code_name());
                Measurement { rate: 0.0, is_sure: false }
            })
        }),
        _ => CPU_RATE,
    }
}

#[derive(Clone, Copy, Debug)]
struct Measurement {
    rate: f64,
    /// Otherwise the device was too busy, and the next process measures again.
    is_sure: bool,
}

fn remembered(profile: &Profile, folder: Option<&Path>, measure: impl FnOnce() -> Measurement) -> f64 {
    // So that a process's contexts agree even with no cache, and do not disturb each other's measurements.
    static MEASURED: Mutex<BTreeMap<u128, Measurement>> = Mutex::new(BTreeMap::new());

    let path = folder.map(|folder| path_in(folder, profile));
    if let Some(Rate(rate)) = path.as_deref().and_then(|path| FORMAT.load::<(), _>(path).ok()) {
        return rate;
    }
    let Measurement { rate, is_sure } = *lock(&MEASURED).entry(disk_cache::key("", profile)).or_insert_with(measure);
    if let Some((folder, path)) = folder.zip(path).filter(|_| is_sure) {
        let made = fs::create_dir_all(folder).map_err(|error| refuse(folder, error));
        if let Err(error) = made.and_then(|()| FORMAT.save::<()>(&path, &Rate(rate))) {
            log::info!("not keeping the rate: {error}");
        }
    }
    rate
}

fn path_in(folder: &Path, profile: &Profile) -> PathBuf {
    folder.join(format!("rate-{:032x}.clflow", disk_cache::key("", profile)))
}

fn measure(device: &Device, context: &RawContext) -> DriverResult<Measurement> {
    let profile = device.profile();
    let (queue, never) = (RawQueue::new(context, device.raw, true)?, RawBuffer::new(context, 4)?);
    let (program, group) = (RawProgram::from_source(context, SOURCE)?, profile.max_group_size.min(256));
    program.build(device.raw, "-w")?;
    let kernels = [program.kernel("multiply_add_float")?, program.kernel("multiply_add_double")?];
    let start = Instant::now();
    let run = |which: usize, turns: i32| {
        let (kernel, launched) = (&kernels[which], Instant::now());
        // SAFETY: no other thread has the kernel, these are its parameters, and it touches only the buffer's one word.
        let event = unsafe {
            kernel.set_value(0, &turns.to_ne_bytes())?;
            kernel.set_buffer(1, &never)?;
            queue.launch(kernel, &[8 * profile.cores * group, 1, 1], &[group, 1, 1], &[])
        }?;
        queue.flush().and_then(|()| event.wait())?;
        // The device's own clock leaves out the wait behind other processes, but some drivers have none.
        let timed = event.start_time().and_then(|began| Ok(event.end_time()?.saturating_sub(began)));
        Ok(timed.ok().filter(|&time| time > 0).map_or(launched.elapsed(), Duration::from_nanos).as_secs_f64())
    };
    compare(run, || start.elapsed() < PATIENCE)
}

/// The runs of one type.
#[derive(Default)]
struct Runs {
    /// Each one's turns, and its turns a second.
    all: Vec<(f64, f64)>,
}

impl Runs {
    /// Other work only ever slows a run, so the fastest is the truest.
    fn best(&self) -> f64 {
        self.all.iter().fold(0.0, |best, &(_, speed)| speed.max(best))
    }

    /// As many as should fill a run. A short run understates the speed, so they grow to that from below.
    fn next_turns(&self) -> i32 {
        (self.best() * RUN_SECONDS).clamp(1.0, 1e5) as i32
    }

    /// Runs that stay short were all delayed, since a GPU takes far less than a quarter of a run for one turn.
    fn is_settled(&self) -> bool {
        let (best, full) = (self.best(), (f64::from(self.next_turns()) / 2.0).max(4.0));
        self.all.iter().filter(|&&(turns, speed)| turns >= full && speed >= AGREEMENT * best).count() >= WITNESSES
    }
}

/// Has `run` time f32 (0) and f64 (1) in turn, so that both see the same clock speeds and the same other work.
fn compare(
    mut run: impl FnMut(usize, i32) -> DriverResult<f64>,
    mut has_time: impl FnMut() -> bool,
) -> DriverResult<Measurement> {
    /// Enough for the runs to reach their length, however long the first launches or other processes take.
    const LEAST_ROUNDS: usize = 4;

    let mut types = [Runs::default(), Runs::default()];
    while types[0].all.len() < LEAST_ROUNDS || (!types.iter().all(Runs::is_settled) && has_time()) {
        for (which, runs) in types.iter_mut().enumerate() {
            let turns = runs.next_turns();
            runs.all.push((turns.into(), f64::from(turns) / run(which, turns)?));
        }
    }
    Ok(Measurement { rate: (types[1].best() / types[0].best()).min(1.0), is_sure: types.iter().all(Runs::is_settled) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A GPU that takes 5 µs to start a kernel and 0.5 µs for a turn in f32, and `delay` more for each launch.
    fn simulated(rate: f64, delay: impl Fn(usize) -> f64) -> Measurement {
        let (mut launches, mut rounds) = (0.., 0..30);
        let run = |which: usize, turns| {
            Ok(5e-6 + 5e-7 * f64::from(turns) / [1.0, rate][which] + delay(launches.next().unwrap()))
        };
        compare(run, || rounds.next().is_some()).unwrap()
    }

    #[test]
    fn the_rate_is_found_on_an_idle_device_and_on_one_that_is_often_interrupted() {
        for rate in [0.5, 1.0 / 8.0, 1.0 / 64.0] {
            for period in [usize::MAX, 3, 4, 5] {
                let found = simulated(rate, |launch| if launch % period == 1 { 2e-3 } else { 0.0 });
                assert!(found.is_sure && (found.rate / rate - 1.0).abs() < 0.1, "{rate}, {period}: {found:?}");
            }
        }
    }

    #[test]
    fn a_device_whose_every_run_is_interrupted_gives_no_sure_rate() {
        for rate in [0.5, 1.0 / 64.0] {
            assert!(!simulated(rate, |_| 2e-3).is_sure);
            assert!(!simulated(rate, |launch| 2e-3 * (launch % 2) as f64).is_sure);
        }
    }

    #[test]
    fn the_kernel_runs_on_the_device_in_hand() {
        let device = Device::preferred().unwrap();
        let context = RawContext::new(device.raw).unwrap();
        assert!(!device.supports_f64() || (1.0 / 256.0..=1.0).contains(&measure(&device, &context).unwrap().rate));
    }

    #[test]
    fn only_a_sure_rate_is_kept_and_a_damaged_file_is_written_again() {
        let folder = tempfile::tempdir().unwrap();
        let profile = |driver: &str| Profile { driver: driver.into(), ..Profile::example(DeviceKind::Gpu, 8) };
        let find =
            |driver, rate, is_sure| remembered(&profile(driver), Some(folder.path()), || Measurement { rate, is_sure });
        let (path, fixture) =
            (|driver| path_in(folder.path(), &profile(driver)), fs::read("tests/fixtures/rate-v1.clflow").unwrap());

        assert_eq!((find("busy", 0.3, false), find("busy", 0.4, true), path("busy").exists()), (0.3, 0.3, false));
        fs::write(path("stored"), &fixture).unwrap();
        assert_eq!(find("stored", 0.9, true), 1.0 / 32.0);
        fs::write(path("damaged"), &fixture[..14]).unwrap();
        assert_eq!(find("damaged", 1.0 / 32.0, true), 1.0 / 32.0);
        assert_eq!(fs::read(path("damaged")).unwrap(), fixture);
    }
}
