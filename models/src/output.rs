//! Writing results without losing anything.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::race::is_of_a_run;
use crate::track::Track;

pub(crate) fn write_atomically(path: &Path, contents: &[u8]) -> Result<(), Error> {
    burn_geometry::__replace_file(path, contents).map_err(Error::io(path))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Refuses, before any work is done, a path that cannot be written, or is a track's file or a
/// training run's.
pub(crate) fn check_writable(path: &Path, tracks: &[Track]) -> Result<(), Error> {
    tempfile::tempfile_in(folder_of(path)).map_err(Error::io(folder_of(path)))?;
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let mut inputs = tracks.iter().filter_map(|track| track.path()?.canonicalize().ok());
    let cause = if inputs.any(|input| input == target) {
        "this input would be overwritten by a result; choose another place for the output"
    } else if is_of_a_run(&target) {
        "a training run's file would be overwritten; choose another place for the output"
    } else if path.exists() && !path.is_file() {
        "this is a folder or a device, where a result's file is due"
    } else if Track::read(path).is_ok() {
        "this track would be overwritten by a result; choose another place for the output"
    } else {
        return Ok(());
    };
    Err(Error::input(&path.display().to_string(), None, cause))
}

/// Creates `folder` and gives each track a file in it for each extension. Tracks of one name are
/// numbered, and a path that would replace any track's file is refused.
pub(crate) fn plan_files<const N: usize>(
    folder: &Path,
    tracks: &[Track],
    extensions: [&str; N],
) -> Result<Vec<[PathBuf; N]>, Error> {
    std::fs::create_dir_all(folder).map_err(Error::io(folder))?;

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
        paths.iter().try_for_each(|path| check_writable(path, tracks))?;
        files.push(paths);
    }
    Ok(files)
}
