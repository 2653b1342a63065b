//! Versioned files, replaced atomically. `docs/files.md` has their layouts.

pub(crate) mod arrays;
pub(crate) mod json;
mod replace;

use std::path::{Path, PathBuf};

pub use replace::{prepare, replace};

/// The version that a file is written as, unless its contents need a later one.
pub(crate) const FIRST_VERSION: u32 = 1;

/// Why a file could not be saved or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The file could not be read or written.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// The contents are cut, corrupt, of another type or of a later version.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Contents {
        /// The file.
        path: PathBuf,
        /// What is wrong, and for text on which line.
        cause: String,
    },
    /// The device failed, or cannot hold the contents.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Device {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        cause: String,
    },
}

/// A [`FileError`] that does not yet name its file.
pub enum Fault {
    /// See [`FileError::Contents`].
    Contents(String),
    /// See [`FileError::Device`].
    Device(String),
}

impl Fault {
    pub(crate) fn at(self, path: &Path) -> FileError {
        match self {
            Self::Contents(cause) => FileError::Contents { path: path.into(), cause },
            Self::Device(cause) => FileError::Device { path: path.into(), cause },
        }
    }
}

/// Returns a fault in the contents unless `$holds`.
macro_rules! ensure {
    ($holds:expr, $($cause:tt)*) => {
        if !$holds {
            return Err($crate::file::Fault::Contents(format!($($cause)*)));
        }
    };
}
pub(crate) use ensure;

pub(crate) fn io_error(path: &Path, source: std::io::Error) -> FileError {
    FileError::Io { path: path.into(), source }
}

/// Replaces the file at `path` with `bytes`, or names it in their fault.
pub fn save(path: &Path, bytes: Result<Vec<u8>, Fault>) -> Result<(), FileError> {
    let bytes = bytes.map_err(|fault| fault.at(path))?;
    replace(path, &bytes).map_err(|error| io_error(path, error))
}

/// Reads the file at `path`, and names it in any fault that `parse` finds.
pub fn load<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T, Fault>) -> Result<T, FileError> {
    let bytes = std::fs::read(path).map_err(|error| io_error(path, error))?;
    parse(&bytes).map_err(|fault| fault.at(path))
}

/// Checks the `type` that a file states, and gives its `version`, which may be up to `latest`.
fn check_header(expected: &str, latest: u32, stated: &str, version: &str) -> Result<u32, Fault> {
    ensure!(stated == expected, "expected the type {expected:?}, found {stated:?}");
    (FIRST_VERSION..=latest).find(|known| known.to_string() == version).ok_or_else(|| {
        Fault::Contents(format!(
            "this file has version {version}, and this release of burn-geometry reads up to {latest}"
        ))
    })
}
