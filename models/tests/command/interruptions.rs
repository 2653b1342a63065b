//! `race train` beside another, and after being killed.

use std::path::Path;
use std::time::Instant;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::race::{interrupted_run, race};
use crate::{Running, command, folder_with, json, names};

const TRAIN: &str = "train --out run --tracks 1 --cars 1 --iterations 1";
const RESUME: &str = "train --out run --resume";

fn start(folder: &Path, arguments: &str) -> Running {
    let words = format!("race {arguments} --device flex");
    Running::new(&mut command(folder, &words.split(' ').collect::<Vec<_>>()))
}

#[track_caller]
fn assert_is_finished(run: &Path, iterations: usize) {
    assert_eq!(names(run), ["curve.csv", "curve.svg", "policy.bpk", "training.json"]);
    assert_eq!(json(run.join("training.json"))["curve"].as_array().unwrap().len(), iterations);
    let table = std::fs::read_to_string(run.join("curve.csv")).unwrap();
    assert_eq!(table.lines().count(), 1 + iterations);
}

#[test]
fn a_second_run_is_refused_until_the_first_is_dead() {
    let folder = folder_with(&[]);
    let endless = "train --out run --tracks 1 --cars 1 --iterations 1000000";
    let mut first = start(folder.path(), endless);
    first.wait_for("Training on");
    std::os::unix::fs::symlink("run", folder.path().join("alias")).unwrap();
    for second in [TRAIN, RESUME, "train --out alias --resume"] {
        let outcome = race(folder.path(), second);
        assert!(!outcome.succeeded && outcome.stderr.contains("another process is training here"));
    }
    drop(first);
    start(folder.path(), RESUME).wait_for("Training on");
}

#[test]
fn a_run_goes_on_wherever_it_was_killed() {
    let (mut random, began) = (StdRng::seed_from_u64(13), Instant::now());
    assert!(race(folder_with(&[]).path(), TRAIN).succeeded);
    let duration = began.elapsed();
    for trial in 0..50 {
        let folder = folder_with(&[]);
        let (run, mut victim) = (folder.path().join("run"), start(folder.path(), TRAIN));
        if trial % 3 == 0 {
            std::thread::sleep(duration.mul_f64(random.random()));
        } else {
            // Saving is too brief for a clock to hit, so these count the changes to the folder.
            for _ in 0..random.random_range(1..=20) {
                let before = names(&run);
                while names(&run) == before && victim.process.try_wait().unwrap().is_none() {}
            }
        }
        drop(victim);

        let left = names(&run);
        let has = |name: &str| left.iter().any(|left| left == name);
        // Between the first log and the first policy, both ways work.
        let resumes = has("policy.bpk") || has("training.json") && trial % 2 == 0;
        let outcome = race(folder.path(), if resumes { RESUME } else { TRAIN });
        assert!(outcome.succeeded, "after {left:?}: {}", outcome.stderr);
        assert_is_finished(&run, 1);
        assert_eq!(names(folder.path()), ["run"]);
    }
}

#[test]
fn a_run_killed_before_its_first_policy_starts_again_or_resumes() {
    let log =
        br#"{"version":1,"options":{"seed":0,"tracks":1,"cars":1,"iterations":1},"curve":[]}"#;
    for arguments in [TRAIN, RESUME] {
        let folder = folder_with(&[
            ("run/training.json", log),
            ("run/.atomicwriteA1b2C3/tmpfile.tmp", b"half"),
        ]);
        let outcome = race(folder.path(), arguments);
        assert!(outcome.succeeded, "{}", outcome.stderr);
        assert_is_finished(&folder.path().join("run"), 1);
    }
}

#[test]
fn a_run_killed_in_its_last_save_is_completed() {
    let folder = interrupted_run();
    let run = folder.path().join("run");
    assert!(race(folder.path(), RESUME).succeeded);
    let draft = format!(".{:08x}.draft", crc32fast::hash(b"curve.csv"));
    std::fs::rename(run.join("curve.csv"), run.join(draft)).unwrap();
    assert!(race(folder.path(), RESUME).stdout.contains("has already done its 3 iterations"));
    assert_is_finished(&run, 3);
}
