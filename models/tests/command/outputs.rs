//! Every output flag does what its path says, or names the cause before any work.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::{Outcome, ROWS, folder_with, names, run};

const RACELINE: &str = "raceline t.csv --steps 200 --out";
const TRAIN: &str = "race train --tracks 1 --cars 1 --iterations 1 --out";

fn run_on_cpu(folder: &Path, arguments: &str) -> Outcome {
    run(folder, &arguments.split(' ').chain(["--device", "flex"]).collect::<Vec<_>>())
}

#[test]
fn outputs_go_where_dangling_links_lead() {
    let folder = folder_with(&[("t.csv", ROWS.as_bytes())]);
    for name in ["lines", "run", "laps", "laps.json"] {
        symlink(format!("real/{name}"), folder.path().join(name)).unwrap();
    }
    for (arguments, written) in [
        (&*format!("{RACELINE} lines/"), "real/lines/t.csv"),
        (&format!("{TRAIN} run/first"), "real/run/first/policy.bpk"),
        ("race eval t.csv --out laps --json laps.json", "real/laps.json"),
    ] {
        let outcome = run_on_cpu(folder.path(), arguments);
        assert!(outcome.succeeded && folder.path().join(written).is_file(), "{}", outcome.stderr);
    }
    assert_eq!(names(folder.path().join("real/laps")), ["t.svg"]);
}

#[test]
fn outputs_that_cannot_be_written_are_refused_before_any_work() {
    let folder = folder_with(&[("t.csv", ROWS.as_bytes()), ("taken/t.svg/file", b"")]);
    for (link, target) in [("cycle", "cycle"), ("lost", "nowhere/file"), ("twin", "t.svg")] {
        symlink(target, folder.path().join(link)).unwrap();
    }
    let before = names(folder.path());
    let refused = |arguments: &str, cause: &str| {
        let Outcome { succeeded, stderr, .. } = run_on_cpu(folder.path(), arguments);
        assert!(!succeeded && stderr.contains(cause), "{arguments}: {stderr}");
        assert!(!stderr.contains("/200") && !stderr.contains("1/1"), "{arguments}: {stderr}");
        assert_eq!(names(folder.path()), before, "{arguments}");
    };
    // Driving would write the picture, which the listing would show.
    for (json, cause) in [
        ("", "a value is required"),
        ("new/", "new/: this names a folder"),
        ("taken", "not a regular file"),
        ("lost", "cannot find the folder nowhere"),
        ("twin", "another result would be overwritten"),
    ] {
        refused(&format!("race eval t.csv --out . --json {json}"), cause);
    }
    for command in [RACELINE, TRAIN, "race eval t.csv --out"] {
        refused(&format!("{command} "), "a value is required");
        refused(&format!("{command} t.csv"), "t.csv: not a directory");
        refused(&format!("{command} cycle"), "symbolic links");
    }
    refused(&format!("{RACELINE} taken"), "not a regular file");
}
