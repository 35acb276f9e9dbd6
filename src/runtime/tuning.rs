//! The sizes that were found fastest on a device, and their file beside the program cache.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Profile, Variant, disk_cache};
use crate::error::Result;
use crate::storage::{Contents, Format, refuse};

const FORMAT: Format = Format { letter: b'T', name: "tile sizes", version: 1 };

/// Whoever reads sizes takes them only if they are among its candidates, so no file can make a kernel stray.
pub(crate) type Sizes = [u32; 5];

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Choice {
    work: String,
    element_bytes: u8,
    sizes: Sizes,
}

impl Contents for Vec<Choice> {
    fn is_consistent(&self) -> bool {
        self.iter().all(|choice| matches!(choice.element_bytes, 4 | 8))
    }
}

/// The choices for one device, driver and variant.
pub(crate) struct Tuning {
    path: Option<PathBuf>,
    choices: Vec<Choice>,
}

impl Tuning {
    pub fn open(folder: Option<&Path>, profile: &Profile, variant: Variant) -> Self {
        let name = format!("tuning-{variant}-{:032x}.clflow", disk_cache::key("", profile));
        let path = folder.map(|folder| folder.join(name));
        Self { choices: path.as_deref().map(read).unwrap_or_default(), path }
    }

    pub fn get(&self, work: &str, element_bytes: u8) -> Option<Sizes> {
        let choice = self.choices.iter().find(|choice| choice.element_bytes == element_bytes && choice.work == work);
        choice.map(|choice| choice.sizes)
    }

    /// Replaces one type's choices, here and on disk.
    pub fn store(&mut self, element_bytes: u8, winners: &[(&str, Sizes)]) -> Result<()> {
        self.choices.retain(|choice| choice.element_bytes != element_bytes);
        self.choices.extend(winners.iter().map(|&(work, sizes)| Choice { work: work.into(), element_bytes, sizes }));
        let Some(path) = &self.path else { return Ok(()) };
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(|error| refuse(path, error))?;
        FORMAT.save::<()>(path, &self.choices)
    }
}

/// A file that cannot be read only costs speed.
fn read(path: &Path) -> Vec<Choice> {
    if !path.exists() {
        return Vec::new();
    }
    FORMAT
        .load::<(), _>(path)
        .inspect_err(|error| log::warn!("using the default tile sizes: {error}"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::DeviceKind;

    #[test]
    fn choices_come_back_for_their_own_device_and_type_and_damage_leaves_the_defaults() {
        let (folder, profile) = (tempfile::tempdir().unwrap(), Profile::example(DeviceKind::Gpu, 8));
        let open = |profile: &Profile| Tuning::open(Some(folder.path()), profile, Variant::PortableGpu);
        open(&profile).store(4, &[("large products", [64, 64, 16, 4, 4])]).unwrap();
        open(&profile).store(8, &[("thin products", [64, 16, 8, 4, 4])]).unwrap();

        let tuning = open(&profile);
        assert_eq!(
            (tuning.get("large products", 4), tuning.get("large products", 8)),
            (Some([64, 64, 16, 4, 4]), None)
        );
        assert!(open(&Profile { driver: "2".into(), ..profile.clone() }).choices.is_empty());
        assert_eq!(read(Path::new("tests/fixtures/tuning-v1.clflow")), tuning.choices);

        fs::write(tuning.path.unwrap(), b"CLFLOWT").unwrap();
        assert!(open(&profile).choices.is_empty());
    }
}
