//! Saving does what a path says or names the cause, and leaves nothing else behind.

use std::os::unix::fs::symlink;
use std::path::Path;

use burn_geometry::ndimage::{SplineOptions, Zoom};
use burn_geometry_models::layers::SdfFeaturesConfig;
use burn_geometry_models::plot::Plot;

use super::{File, samples};
use crate::support::*;

type Save = fn(&Path) -> Result<(), String>;

const SAVERS: [Save; 5] = [
    |path| SplineOptions::default().save(path).map_err(|error| error.to_string()),
    |path| samples::volumes().save(path).map_err(|error| error.to_string()),
    |path| samples::padded().save(path).map_err(|error| error.to_string()),
    |path| Plot::map("").save(path).map_err(|error| error.to_string()),
    |path| {
        SdfFeaturesConfig::new(2, 1).init(&device()).save(path).map_err(|error| error.to_string())
    },
];

fn entries(file: &File) -> usize {
    std::fs::read_dir(file.folder.path()).unwrap().count()
}

#[test]
fn saving_creates_the_target_of_dangling_links() {
    for save in SAVERS {
        let file = File::with(b"");
        let longest = "n".repeat(255);
        let [first, second, target] =
            ["a", "b", &longest].map(|name| file.folder.path().join(name));
        symlink("b", &first).and_then(|()| symlink(&target, &second)).unwrap();
        save(&first).unwrap();
        assert!(first.is_symlink() && second.is_symlink() && target.metadata().unwrap().len() > 0);
        assert_eq!(entries(&file), 4);
    }
}

#[test]
fn a_path_that_cannot_be_a_file_is_refused_with_its_cause() {
    let file = File::with(b"older");
    let within = |name: &str| file.folder.path().join(name);
    for (link, target) in [("cycle", "cycle"), ("lost", "nowhere/file"), ("slash", "new/")] {
        symlink(target, within(link)).unwrap();
    }
    for (path, cause) in [
        ("".into(), "the path is empty"),
        (within("new/"), "this names a folder"),
        (within("new/."), "this names a folder"),
        (within("saved.bpk/"), "this names a folder"),
        (within(".."), "this names a folder"),
        (within("slash"), "this names a folder"),
        (file.folder.path().into(), "not a regular file"),
        (within("saved.bpk/file"), "Not a directory"),
        (within("cycle"), "symbolic links"),
        (within("lost"), "/nowhere: No such file"),
    ] {
        for save in SAVERS {
            let error = save(&path).unwrap_err();
            assert!(error.contains(cause), "expected `{cause}` in `{error}`");
        }
    }
    assert_eq!((entries(&file), std::fs::read(&file.path).unwrap()), (4, b"older".into()));
}

#[test]
fn saves_to_one_path_take_turns() {
    let file = File::with(b"");
    let zooms = [1, 2, 3, 4].map(|rank| Zoom::to(vec![rank; rank]));
    std::thread::scope(|scope| {
        for zoom in &zooms {
            scope.spawn(|| {
                for _ in 0..50 {
                    zoom.save(&file.path).unwrap();
                    assert!(zooms.contains(&Zoom::load(&file.path).unwrap()));
                }
            });
        }
    });
    assert_eq!(entries(&file), 1);
}
