//! Writing results without losing anything.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::race::is_of_a_run;
use crate::track::Track;

pub(crate) fn write_atomically(path: &Path, contents: &[u8]) -> Result<(), Error> {
    burn_geometry::__file::replace(path, contents).map_err(Error::io(path))
}

/// Checks that a file can be written at `path`, and gives its canonical path.
pub(crate) fn prepare(path: &Path) -> Result<PathBuf, Error> {
    burn_geometry::__file::prepare(path).map_err(Error::io(path))
}

/// Refuses an empty path, which `join` would take for the current folder.
pub(crate) fn check_named(folder: &Path) -> Result<(), Error> {
    match folder.as_os_str().is_empty() {
        true => Err(Error::input("folder", None, "the path is empty")),
        false => Ok(()),
    }
}

/// Creates `folder` and those above it, also where a dangling link says they are.
pub(crate) fn create_folder(folder: &Path) -> Result<(), Error> {
    fn create(folder: &Path) -> std::io::Result<()> {
        match folder.metadata() {
            Ok(found) if found.is_dir() => return Ok(()),
            Ok(_) => return Err(ErrorKind::NotADirectory.into()),
            // A cycle of links ends here.
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            Err(_) => {}
        }
        // With a final `/`, the path would stand for the link's target.
        let folder = folder.components().as_path();
        if let Ok(link) = folder.read_link() {
            return create(&folder.with_file_name(link));
        }
        folder.parent().map_or(Ok(()), create)?;
        std::fs::create_dir_all(folder)
    }

    check_named(folder)?;
    create(folder).map_err(Error::io(folder))
}

/// Refuses, before any work is done, any of `paths` that cannot be written, or is a track's file, a
/// training run's or another of them.
pub(crate) fn check_writable<'a>(
    paths: impl IntoIterator<Item = &'a Path>,
    tracks: &[Track],
) -> Result<(), Error> {
    let inputs: HashSet<PathBuf> =
        tracks.iter().filter_map(|track| track.path()?.canonicalize().ok()).collect();
    let mut results = HashSet::new();
    for path in paths {
        let target = prepare(path)?;
        let victim = if inputs.contains(&target) {
            "this input"
        } else if is_of_a_run(&target) {
            "a training run's file"
        } else if Track::read(path).is_ok() {
            "this track"
        } else if !results.insert(target) {
            "another result"
        } else {
            continue;
        };
        let cause = format!("{victim} would be overwritten; choose another place for the output");
        return Err(Error::input(&path.display().to_string(), None, cause));
    }
    Ok(())
}

/// Creates `folder` and gives each track a file in it for each extension. Tracks of one name are
/// numbered, and a path that would replace any track's file is refused.
pub(crate) fn plan_files<const N: usize>(
    folder: &Path,
    tracks: &[Track],
    extensions: [&str; N],
) -> Result<Vec<[PathBuf; N]>, Error> {
    create_folder(folder)?;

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
        files.push(extensions.map(|extension| folder.join(format!("{stem}.{extension}"))));
    }
    check_writable(files.iter().flatten().map(PathBuf::as_path), tracks)?;
    Ok(files)
}
