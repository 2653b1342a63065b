//! Replacing a file in one step, so that a reader or a crash never sees half of it.

use std::io::{Error, Result, Write};
use std::path::Path;

use atomicwrites::{AllowOverwrite, AtomicFile};

/// Writes through a link, and keeps the permissions of the file that is replaced.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let old = path.metadata().ok();
    let target = match &old {
        Some(old) if !old.is_file() => return Err(Error::other("this is not a regular file")),
        Some(_) => path.canonicalize()?,
        None => path.into(),
    };
    let written = AtomicFile::new(target, AllowOverwrite).write(|file| {
        old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        file.write_all(contents)
    });
    written.map_err(|error| match error {
        // Its text would name a temporary folder.
        atomicwrites::Error::Internal(error) => error.kind().into(),
        atomicwrites::Error::User(error) => error,
    })
}
