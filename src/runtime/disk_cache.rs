//! Compiled programs on disk. A file is an XXH3-128 checksum followed by the driver's binary, or by nothing if the
//! driver's own cache has the program. Any failure only costs a rebuild.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use xxhash_rust::xxh3::xxh3_128;

use super::{Profile, Source};

/// `CLFLOW_CACHE_DIR`, or the user's cache folder. Setting the variable to nothing turns the cache off.
pub(super) fn default_folder() -> Option<PathBuf> {
    match env::var_os("CLFLOW_CACHE_DIR") {
        Some(folder) => (!folder.is_empty()).then(|| folder.into()),
        None => dirs::cache_dir().map(|folder| folder.join("clflow")),
    }
}

/// Names `subject` on one device and driver.
pub(super) fn key(subject: &str, profile: &Profile) -> u128 {
    xxh3_128(format!("{subject}\0{}\0{}\0{}", profile.name, profile.platform, profile.driver).as_bytes())
}

/// The place of one program's binary.
pub(super) struct Entry {
    folder: PathBuf,
    name: String,
}

impl Entry {
    pub fn new(folder: PathBuf, source: Source<'_>, options: &str, profile: &Profile) -> Self {
        let key = key(&format!("{:x}\0{options}", source.hash), profile);
        Self { folder, name: format!("{}-{key:032x}.bin", source.name) }
    }

    /// The binary, if it is there and whole. Drivers crash on damaged ones.
    pub fn load(&self) -> Option<Vec<u8>> {
        let contents = fs::read(self.folder.join(&self.name)).ok()?;
        let (checksum, binary) = contents.split_first_chunk()?;
        (u128::from_le_bytes(*checksum) == xxh3_128(binary)).then(|| binary.to_vec())
    }

    /// Writes beside the entry and renames, so that another process sees all of the file or none. `binary` is called
    /// only if the folder is writable, since some drivers compile more to produce it.
    pub fn store(&self, binary: impl FnOnce() -> Option<Vec<u8>>) {
        let write = || {
            fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            let binary = binary().ok_or_else(|| io::Error::other("the driver gives no binary"))?;
            file.write_all(&xxh3_128(&binary).to_le_bytes())?;
            file.write_all(&binary)?;
            file.persist(self.folder.join(&self.name)).map_err(io::Error::from)
        };
        if let Err(error) = write() {
            log::info!("not caching {} in {}: {error}", self.name, self.folder.display());
        }
    }
}
