//! The table that every engine and geometry is chosen from. It holds what a device can do, and not who made it.

use std::fmt;
use std::path::Path;
use std::sync::Mutex;

use super::tuning::{Sizes, Tuning};
use super::{Profile, Variant, lock};
use crate::error::Result;

/// Chips are built with f64 at 1/8 of their f32 rate or more, or at 1/16 or less. This leaves a measurement some slack.
const FAST_F64_RATE: f64 = 0.09;

/// What one context's device can do, and what tuning has found best on it.
pub(crate) struct Capabilities {
    /// The engine of products and Gram matrices.
    pub variant: Variant,
    /// Work-items in a group, for kernels that do not choose their own number.
    pub group_size: usize,
    /// One vector of the CPU kernels: AVX-512's if the device has it, else AVX2's.
    pub vector_bytes: usize,
    /// The units that each run whole work-groups, with local memory of their own.
    pub cores: usize,
    pub local_bytes: usize,
    /// The 32-bit registers that a work-item can use without spilling.
    pub registers: usize,
    /// Whether its compiler can be held to fewer, by the parameter `MOST_REGISTERS`, so that a core holds more groups.
    pub caps_registers: bool,
    /// The generation of the f64 matrix units, which selects their instruction, or 0 if there are none.
    pub matrix_units: usize,
    pub fp64: bool,
    /// Its f64 arithmetic's speed over its f32's, or 0 if it has none.
    pub f64_rate: f64,
    /// The multiplications in a tenth of a second, on slow cores. A longer launch cannot be cancelled in time, and the
    /// watchdog of a GPU that drives a display kills it.
    pub f32_launch_work: f64,
    /// Whether kernels read host arrays where they lie. A CPU that is made to run GPU kernels uploads as a GPU would.
    pub reads_host_memory: bool,
    pub tuning: Mutex<Tuning>,
}

impl Capabilities {
    /// The device must be able to run a `forced` variant. Tunings are kept in `folder`.
    pub(super) fn new(profile: &Profile, forced: Option<Variant>, f64_rate: f64, folder: Option<&Path>) -> Self {
        let (variants, f64_rate) = (profile.variants(), if profile.fp64 { f64_rate } else { 0.0 });
        let pays = |variant: &Variant| *variant != Variant::NvidiaMma || f64_rate >= FAST_F64_RATE;
        let best = variants.iter().copied().find(pays).unwrap_or(variants[0]);
        let variant = forced.unwrap_or(best);
        let core_work = match variant {
            Variant::Cpu => 3e9,
            Variant::PortableGpu => 4e9,
            Variant::NvidiaMma => 3e10,
        };
        Self {
            variant,
            group_size: variant.group_size(),
            vector_bytes: profile.vector_width(1),
            cores: profile.cores,
            local_bytes: profile.local_bytes,
            registers: profile.registers,
            caps_registers: profile.nvidia_capability.is_some() && profile.platform.starts_with("NVIDIA"),
            matrix_units: if variants.contains(&Variant::NvidiaMma) { profile.nvidia_generation() } else { 0 },
            fp64: profile.fp64,
            f64_rate,
            f32_launch_work: core_work * profile.cores as f64,
            reads_host_memory: profile.shares_host_memory && variant == best,
            tuning: Mutex::new(Tuning::open(folder, profile, variant)),
        }
    }

    /// Whether a group is one work-item, as on a CPU.
    pub fn is_serial(&self) -> bool {
        self.group_size == 1
    }

    /// Whether f64 costs so little that f32 data may be summed in it.
    pub fn has_fast_f64(&self) -> bool {
        self.f64_rate >= FAST_F64_RATE
    }

    /// The most multiplications in `T` that one launch should make.
    pub fn launch_work<T>(&self) -> f64 {
        let rate = if size_of::<T>() == size_of::<f64>() && self.fp64 { self.f64_rate.clamp(1e-2, 1.0) } else { 1.0 };
        self.f32_launch_work * rate
    }

    /// Elements of `element_bytes` in one vector of the CPU kernels.
    pub fn vector_width(&self, element_bytes: usize) -> usize {
        self.vector_bytes / element_bytes
    }

    /// The sizes that tuning found best for `work` in `T`.
    pub fn tuned<T>(&self, work: &str) -> Option<Sizes> {
        lock(&self.tuning).get(work, size_of::<T>() as u8)
    }

    /// Replaces all of `T`'s tunings, here and on disk.
    pub fn store_tuning<T>(&self, winners: &[(&str, Sizes)]) -> Result<()> {
        lock(&self.tuning).store(size_of::<T>() as u8, winners)
    }

    /// A device with fast f64 whose best variant is `variant`.
    #[cfg(test)]
    pub fn example(variant: Variant, cores: usize) -> Self {
        let kind = if variant == Variant::Cpu { super::DeviceKind::Cpu } else { super::DeviceKind::Gpu };
        let nvidia_capability = (variant == Variant::NvidiaMma).then_some((9, 0));
        Self::new(&Profile { nvidia_capability, ..Profile::example(kind, cores) }, None, 0.5, None)
    }
}

impl fmt::Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { variant, cores, f64_rate, .. }, speed) = (self, if self.has_fast_f64() { "fast" } else { "slow" });
        write!(f, "the {variant} kernels on {cores} cores, with {speed} f64, at {f64_rate:.3} of the f32 rate")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::{Context, DeviceKind};

    #[test]
    fn the_matrix_units_are_the_default_only_where_f64_is_fast() {
        let hopper = Profile { nvidia_capability: Some((9, 0)), ..Profile::example(DeviceKind::Gpu, 78) };
        let variant = |forced, rate| Capabilities::new(&hopper, forced, rate, None).variant;
        assert_eq!(variant(None, 0.47), Variant::NvidiaMma);
        assert_eq!(variant(None, 1.0 / 44.0), Variant::PortableGpu);
        assert_eq!(variant(Some(Variant::NvidiaMma), 1.0 / 44.0), Variant::NvidiaMma);
    }

    #[test]
    fn f64_is_fast_from_about_an_eighth_and_never_without_fp64() {
        let is_fast = |fp64, rate| {
            Capabilities::new(&Profile { fp64, ..Profile::example(DeviceKind::Gpu, 8) }, None, rate, None)
                .has_fast_f64()
        };
        assert_eq!([0.5, 0.11, 0.07, 0.0].map(|rate| is_fast(true, rate)), [true, true, false, false]);
        assert!(!is_fast(false, 0.5));
    }

    #[test]
    fn a_forced_rate_reaches_the_queue() {
        for (rate, is_fast) in [(0.5, true), (1.0 / 64.0, false)] {
            let queue = Context::builder().f64_rate(rate).build().unwrap().queue();
            assert_eq!(queue.capabilities().has_fast_f64(), is_fast && queue.capabilities().fp64);
        }
    }
}
