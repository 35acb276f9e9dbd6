//! What a driver says of its device, its habits, and the kernel variants that it can run.

use std::fmt;

use super::DeviceKind;

/// A family of kernels. A context uses its device's best unless [`ContextBuilder::variant`] or `CLFLOW_VARIANT`
/// forces another.
///
/// [`ContextBuilder::variant`]: crate::ContextBuilder::variant
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Variant {
    /// One work-item a group, explicit vector types and packed panels.
    Cpu,
    /// Local-memory tiles, with no assumption about warp width.
    PortableGpu,
    /// The portable kernels, with NVIDIA's f64 matrix units where they pay. Exact f64 arithmetic, never TF32.
    NvidiaMma,
}

impl Variant {
    pub(super) const ALL: [Self; 3] = [Self::Cpu, Self::PortableGpu, Self::NvidiaMma];

    /// Work-items in a group, for kernels that do not choose their own number.
    pub(crate) fn group_size(self) -> usize {
        match self {
            Self::Cpu => 1,
            Self::PortableGpu | Self::NvidiaMma => 256,
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
            Self::PortableGpu => "portable-gpu",
            Self::NvidiaMma => "nvidia-mma",
        })
    }
}

/// The facts about a device and its driver. A context's `Capabilities` follow from them.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    pub name: String,
    pub platform: String,
    pub driver: String,
    pub kind: DeviceKind,
    /// The version of OpenCL C that its compiler takes, or `None` if it has no compiler.
    pub language: Option<(u32, u32)>,
    pub is_available: bool,
    /// As the driver counts them.
    pub compute_units: usize,
    /// The units that each run whole work-groups, with local memory of their own.
    pub cores: usize,
    /// The 32-bit registers that a work-item can use without spilling, or starving its core of work-items.
    pub registers: usize,
    pub memory_bytes: u64,
    pub max_allocation_bytes: usize,
    pub max_group_size: usize,
    pub local_bytes: usize,
    pub vector_bytes: usize,
    pub fp64: bool,
    pub exact_f32_division: bool,
    pub shares_host_memory: bool,
    /// As on Intel's GPUs since Ponte Vecchio, whose compiler prefers 32 even if registers then spill.
    pub sub_groups_start_at_16: bool,
    /// Compute capability, under NVIDIA's own driver.
    pub nvidia_capability: Option<(u32, u32)>,
}

impl Profile {
    /// Why the device can run no kernel of ours, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        match self.language {
            _ if !self.is_available => Some("its driver says that it is not available".into()),
            None => Some("its driver has no compiler".into()),
            Some((major, minor)) if (major, minor) < (1, 2) => {
                Some(format!("its driver, {}, has OpenCL C {major}.{minor} and clflow needs 1.2", self.platform))
            }
            Some(_) => None,
        }
    }

    /// The variants that the device can run, best first if its f64 is fast.
    pub fn variants(&self) -> Vec<Variant> {
        // The data-centre chips. The others have slow f64 matrix units or none.
        let mma = matches!(self.nvidia_capability, Some((8..=10, 0)));
        let has_room = self.max_group_size >= Variant::PortableGpu.group_size() && self.local_bytes >= 32 << 10;
        // The optimiser of Intel's CPU runtime breaks two of the GPU kernels.
        let tiles = has_room && !(self.kind == DeviceKind::Cpu && self.platform.starts_with("Intel"));
        let mut variants: Vec<Variant> = [
            (Variant::NvidiaMma, mma),
            (Variant::PortableGpu, tiles),
            (Variant::Cpu, !(tiles && self.cuts_loops_short())),
        ]
        .into_iter()
        .filter_map(|(variant, runs)| runs.then_some(variant))
        .collect();
        if self.kind == DeviceKind::Cpu {
            variants.reverse();
        }
        variants
    }

    /// Whether to lay a launch's groups along its last dimension. PoCL before 6 aborts if a kernel overlaps a launch of
    /// itself whose grid is wider than any before, and it measures only the first two dimensions.
    pub fn stacks_groups(&self) -> bool {
        let major = self.driver.split('.').next().and_then(|major| major.parse::<u32>().ok());
        self.platform == "Portable Computing Language" && major.is_some_and(|major| major < 6)
    }

    /// Whether the driver compiles each kernel when it is first launched, into a cache of its own. To give out a binary,
    /// it would compile all of them once more.
    pub fn compiles_on_launch(&self) -> bool {
        self.platform == "Portable Computing Language"
    }

    /// Whether the driver is known to compile several programs at once. PoCL's compiler has one lock.
    pub fn compiles_side_by_side(&self) -> bool {
        self.platform == "NVIDIA CUDA"
    }

    /// Whether this is an AMD processor with AVX-512, for which cl_kernels/ops/fold/cpu.cl reads memory differently.
    /// Only the name tells the maker, since PoCL gives AMD's processors Intel's vendor number.
    fn is_wide_zen(&self) -> bool {
        self.kind == DeviceKind::Cpu && self.name.contains("AMD") && self.vector_bytes >= 64
    }

    /// The build options that tell the kernels about the habits of the device and its driver.
    pub fn macros(&self) -> String {
        let macros = [
            (" -DSTACKED", self.stacks_groups()),
            (" -DSUB_GROUP=16", self.sub_groups_start_at_16),
            (" -DWIDE_ZEN", self.is_wide_zen()),
        ];
        macros.into_iter().filter_map(|(text, holds)| holds.then_some(text)).collect()
    }

    /// Whether it is a GPU of another kind than the one that the test suite is run on.
    pub fn is_untested(&self) -> bool {
        self.kind == DeviceKind::Gpu && self.nvidia_capability != Some((9, 0))
    }

    /// Whether a work-item's loops silently stop after 65,535 turns in all, as on Mesa's software device.
    pub fn cuts_loops_short(&self) -> bool {
        self.name.starts_with("llvmpipe")
    }

    /// Whether the driver hands each command to the device at once, so that a flush would only cost time.
    pub fn starts_work_unasked(&self) -> bool {
        cfg!(target_os = "linux") && (self.nvidia_capability.is_some() || self.polling_drains())
    }

    /// Whether a flush, or asking after an unfinished command, makes the driver wait for the device before it hands
    /// over the next command. AMD's enqueues a marker for either.
    pub fn polling_drains(&self) -> bool {
        self.platform == "AMD Accelerated Parallel Processing"
    }

    /// What the address and size of host memory must be multiples of for the device to read it in place. Intel's GPU
    /// driver copies other memory whole.
    pub fn host_alignment(&self) -> usize {
        if self.kind == DeviceKind::Cpu { 1 } else { 64 }
    }

    /// Whether to hold each event until its command has ended. NVIDIA's driver otherwise releases it on a thread of its
    /// own, which has been found stuck on the driver's lock when threads that share a context hang.
    pub fn must_keep_pending_events(&self) -> bool {
        self.nvidia_capability.is_some()
    }

    /// The major number of the compute capability, or 0.
    pub fn nvidia_generation(&self) -> usize {
        self.nvidia_capability.map_or(0, |(major, _)| major as usize)
    }

    /// Elements of `element_bytes` in one vector of the CPU kernels: AVX-512's width if the device has it, else AVX2's.
    pub fn vector_width(&self, element_bytes: usize) -> usize {
        self.vector_bytes.clamp(32, 64) / element_bytes
    }

    #[cfg(test)]
    pub fn example(kind: DeviceKind, compute_units: usize) -> Self {
        Self {
            name: "example".into(),
            platform: "example".into(),
            driver: "1".into(),
            kind,
            language: Some((1, 2)),
            is_available: true,
            compute_units,
            cores: compute_units,
            registers: 64,
            memory_bytes: 8 << 30,
            max_allocation_bytes: 2 << 30,
            max_group_size: 1024,
            local_bytes: 48 << 10,
            vector_bytes: 32,
            fp64: true,
            exact_f32_division: true,
            shares_host_memory: kind == DeviceKind::Cpu,
            sub_groups_start_at_16: false,
            nvidia_capability: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_variant_follows_the_kind_of_chip() {
        let gpu = |nvidia_capability| Profile { nvidia_capability, ..Profile::example(DeviceKind::Gpu, 100) };
        assert_eq!(gpu(Some((9, 0))).variants()[0], Variant::NvidiaMma);
        assert_eq!(gpu(Some((8, 6))).variants()[0], Variant::PortableGpu);
        assert_eq!(gpu(None).variants()[0], Variant::PortableGpu);
        assert_eq!(Profile { max_group_size: 128, ..gpu(None) }.variants(), [Variant::Cpu]);
        assert_eq!(Profile::example(DeviceKind::Cpu, 2).variants(), [Variant::Cpu, Variant::PortableGpu]);
    }

    #[test]
    fn amds_driver_is_not_flushed_after_each_command() {
        let on = |platform: &str| Profile { platform: platform.into(), ..Profile::example(DeviceKind::Gpu, 60) };
        assert_eq!(on("AMD Accelerated Parallel Processing").starts_work_unasked(), cfg!(target_os = "linux"));
        assert!(!on("rusticl").starts_work_unasked() && !on("Intel(R) OpenCL Graphics").starts_work_unasked());
    }

    #[test]
    fn only_amd_processors_with_avx_512_are_wide_zens() {
        let macros = |kind, name: &str, vector_bytes| {
            Profile { name: name.into(), vector_bytes, ..Profile::example(kind, 2) }.macros()
        };
        assert_eq!(macros(DeviceKind::Cpu, "pthread-skylake-avx512-AMD EPYC", 64), " -DWIDE_ZEN");
        assert_eq!(macros(DeviceKind::Cpu, "pthread-znver2-AMD EPYC 7B12", 32), "");
        assert_eq!(macros(DeviceKind::Cpu, "pthread-skylake-avx512-Intel(R) Xeon(R)", 64), "");
        assert_eq!(macros(DeviceKind::Gpu, "AMD Instinct MI210", 64), "");
    }
}
