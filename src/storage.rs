//! The files that models and moments are saved in.
//!
//! A file is `CLFLOW`, a letter for its kind, the width of its numbers in bytes, a little-endian u32 version, the
//! contents in postcard's encoding, and a little-endian XXH3-64 of all that.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{CallSite, Error, Result};

const MAGIC: &[u8] = b"CLFLOW";

/// One kind of file.
pub(crate) struct Format {
    pub letter: u8,
    pub name: &'static str,
    pub version: u32,
}

/// What a file holds.
pub(crate) trait Contents: Serialize + DeserializeOwned {
    /// From a file for data of type `T`, and of that `version`, which is no later than today's.
    fn decode<T>(_version: u32, bytes: &[u8]) -> postcard::Result<Self> {
        postcard::from_bytes(bytes)
    }

    /// Whether its sizes agree with each other, which a checksum does not prove.
    fn is_consistent(&self) -> bool;
}

pub(crate) fn refuse(path: &Path, message: impl ToString) -> Error {
    Error::File { path: path.into(), message: message.to_string() }
}

/// Writes beside the file that `path` leads to, and renames, so that a failure or a kill leaves any old file whole. The
/// new one has the old one's permissions. Anything but a file, such as a pipe, is written to as it is.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = match fs::metadata(path) {
        Ok(old) if !old.is_file() => return fs::write(path, bytes),
        Ok(old) => Some(old.permissions()),
        // There is nothing to keep whole behind a link that leads to no file.
        Err(_) if path.is_symlink() => return fs::write(path, bytes),
        Err(_) => None,
    };
    let path = if old.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    // Unlike a plain temporary file, this one gets the usual permissions.
    let mut file =
        tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |name| fs::File::create_new(name))?;
    old.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file.persist(&path).map(drop)?)
}

impl Format {
    /// `T` is the data's type.
    pub fn encode<T>(&self, contents: &impl Contents) -> Vec<u8> {
        let header = [MAGIC, &[self.letter, size_of::<T>() as u8], &self.version.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(contents, header).expect("numbers, text and lists always encode");
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes
    }

    pub fn save<T>(&self, path: &Path, contents: &impl Contents) -> Result<()> {
        replace(path, &self.encode::<T>(contents)).map_err(|error| refuse(path, error))
    }

    pub fn load<T, C: Contents>(&self, path: &Path) -> Result<C> {
        let bytes = fs::read(path).map_err(|error| refuse(path, error))?;
        self.decode::<T, C>(&bytes).map_err(|message| refuse(path, message))
    }

    #[track_caller]
    pub fn parse<T, C: Contents>(&self, bytes: &[u8]) -> Result<C> {
        let site = CallSite::here("from_bytes");
        self.decode::<T, C>(bytes).map_err(|message| site.invalid(message))
    }

    fn decode<T, C: Contents>(&self, bytes: &[u8]) -> Result<C, String> {
        let damaged = || "the file is truncated or damaged".to_owned();
        let signature = [MAGIC, &[self.letter]].concat();
        if bytes.iter().zip(&signature).any(|(found, wanted)| found != wanted) {
            return Err(format!("this is not a file of clflow {}", self.name));
        }
        let (&[width, a, b, c, d], rest) =
            bytes.get(signature.len()..).and_then(<[u8]>::split_first_chunk).ok_or_else(damaged)?;
        let version = u32::from_le_bytes([a, b, c, d]);
        if version > self.version {
            return Err(format!(
                "the file has format {version}, but this clflow reads up to {}; upgrade clflow",
                self.version
            ));
        }
        let (contents, checksum) = rest.split_last_chunk().ok_or_else(damaged)?;
        if u64::from_le_bytes(*checksum) != xxh3_64(&bytes[..bytes.len() - checksum.len()]) {
            return Err(damaged());
        }
        if usize::from(width) != size_of::<T>() {
            return Err(format!("the file is for f{} data, not f{}", 8 * usize::from(width), 8 * size_of::<T>()));
        }
        let contents = C::decode::<T>(version, contents).map_err(|_| damaged())?;
        Some(contents).filter(C::is_consistent).ok_or_else(|| "the sizes in the file do not agree".into())
    }
}
