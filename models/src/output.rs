//! Writing results without losing anything.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::track::Track;

/// Replaces a file in one step, so that a reader or a crash never sees half of it.
pub(crate) fn write_atomically(path: &Path, contents: &[u8]) -> Result<(), Error> {
    let write = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(folder.unwrap_or(Path::new(".")))?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(Error::io(path))
}

/// Creates `folder` and gives each track a file in it for each extension. Tracks of one name are
/// numbered, and a path that would replace any track's own file is refused.
pub(crate) fn plan_files<const N: usize>(
    folder: &Path,
    tracks: &[Track],
    extensions: [&str; N],
) -> Result<Vec<[PathBuf; N]>, Error> {
    std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    tempfile::tempfile_in(folder).map_err(Error::io(folder))?;
    let inputs: HashSet<PathBuf> =
        tracks.iter().filter_map(|track| track.path()?.canonicalize().ok()).collect();
    // Many file systems ignore case.
    let own_names: HashSet<String> =
        tracks.iter().map(|track| track.name().to_lowercase()).collect();
    let mut taken = HashSet::new();
    let mut files = Vec::new();
    for track in tracks {
        let name = track.name().replace(['/', '\\'], "_");
        let numbered = (2..)
            .map(|number| format!("{name}-{number}"))
            .filter(|stem| !own_names.contains(&stem.to_lowercase()));
        let stem = std::iter::once(name.clone())
            .chain(numbered)
            .find(|stem| taken.insert(stem.to_lowercase()));
        let stem = stem.expect("the numbers do not run out");
        let paths = extensions.map(|extension| folder.join(format!("{stem}.{extension}")));
        if let Some(path) =
            paths.iter().find(|path| path.canonicalize().is_ok_and(|path| inputs.contains(&path)))
        {
            let cause = "this input would be overwritten by a result; choose another output folder";
            return Err(Error::input(&path.display().to_string(), None, cause));
        }
        files.push(paths);
    }
    Ok(files)
}
