//! Replacing a file in one step, so that a reader or a crash never sees half of it.

use std::fs::{self, File};
use std::io::{Error, ErrorKind, Result, Write};
use std::path::{Path, PathBuf};

#[cfg(not(target_family = "wasm"))]
use atomicwrites::replace_atomic;
#[cfg(target_family = "wasm")]
use fs::rename as replace_atomic;
use same_file::Handle;

/// Writes through a link, even a dangling one, and keeps the permissions of the file that is replaced.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let target = resolve(path)?;
    let draft = Draft::beside(&target)?;
    let mut file = draft.handle.as_file();
    target.metadata().map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
    file.write_all(contents)?;
    file.sync_all()?;
    replace_atomic(&draft.path, &target)
}

/// Checks that [`replace`] can write `path`, and clears away what a killed process left of a save
/// to it. Gives the canonical path of the file that would be written.
pub fn prepare(path: &Path) -> Result<PathBuf> {
    let target = resolve(path)?;
    Draft::beside(&target).map(|_| target)
}

/// `canonicalize`, for a regular file that need not exist yet.
fn resolve(path: &Path) -> Result<PathBuf> {
    let text = path.as_os_str().as_encoded_bytes();
    if text.is_empty() {
        return Err(Error::new(ErrorKind::InvalidInput, "the path is empty"));
    }
    // `file_name` overlooks a final `/` or `/.`.
    let name = path.file_name().filter(|name| text.ends_with(name.as_encoded_bytes()));
    let Some(name) = name else {
        return Err(Error::new(
            ErrorKind::IsADirectory,
            "this names a folder, where a file is due",
        ));
    };
    match path.metadata() {
        Ok(found) if found.is_file() => return path.canonicalize(),
        Ok(_) => return Err(Error::other("this is a folder or a device, not a regular file")),
        // A cycle of links ends here.
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        Err(_) => {}
    }
    if let Ok(link) = path.read_link() {
        return resolve(&path.with_file_name(link));
    }
    let folder = path.with_file_name(".");
    let missing = |error: Error| {
        let folder = folder.components().as_path().display();
        Error::new(error.kind(), format!("cannot find the folder {folder}: {error}"))
    };
    Ok(folder.canonicalize().map_err(missing)?.join(name))
}

/// The hidden file that new contents are written to. Its name follows from its target's, so that the
/// next save finds one that a killed process left. Its lock tells that from one in use.
struct Draft {
    path: PathBuf,
    handle: Handle,
}

impl Draft {
    /// A new, empty draft. Waits for any other save to the same `target`.
    fn beside(target: &Path) -> Result<Self> {
        // The name itself may be too long to add to.
        let hash = crc32fast::hash(target.file_name().unwrap_or_default().as_encoded_bytes());
        let path = target.with_file_name(format!(".{hash:08x}.draft"));
        loop {
            match File::create_new(&path) {
                Ok(file) => {
                    let draft = Self::locked(file, &path)?;
                    if draft.is_in_place() {
                        return Ok(draft);
                    }
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Self::clear(&path)?,
                Err(error) => return Err(error),
            }
        }
    }

    /// Waits for the writer of the draft at `path`, and removes it if that writer died.
    fn clear(path: &Path) -> Result<()> {
        let clear = || {
            if !path.symlink_metadata()?.is_file() {
                return Err(Error::other(format!("{} is in the way", path.display())));
            }
            let draft = Self::locked(File::open(path)?, path)?;
            if draft.is_in_place() { fs::remove_file(path) } else { Ok(()) }
        };
        clear()
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }

    fn locked(file: File, path: &Path) -> Result<Self> {
        // A file system without locks must still take saves, one at a time.
        drop(file.lock());
        Ok(Self { path: path.into(), handle: Handle::from_file(file)? })
    }

    /// Whether it has been neither renamed nor removed.
    fn is_in_place(&self) -> bool {
        Handle::from_path(&self.path).is_ok_and(|found| found == self.handle)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.is_in_place() {
            drop(fs::remove_file(&self.path));
        }
    }
}
