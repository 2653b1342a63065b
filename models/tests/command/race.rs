//! `race train` and `race eval`.

use std::path::Path;

use crate::{folder_with, json, run};

/// A lap of 200 m by 80 m, with corners of 40 m radius, and 12 m wide.
fn stadium() -> String {
    let row = |step: u32| {
        let (sine, cosine) = (f64::from(step) * 9f64.to_radians() + 0.01).sin_cos();
        format!("{},{},6,6\n", 40.0 * cosine + 60f64.copysign(cosine), 40.0 * sine)
    };
    (0..40).map(row).collect()
}

/// A run that format version 1 saved after two of its three iterations.
pub fn interrupted_run() -> tempfile::TempDir {
    folder_with(&[
        ("run/policy.bpk", include_bytes!("../stored/race-1/policy.bpk")),
        ("run/training.json", include_bytes!("../stored/race-1/training.json")),
        ("t.csv", stadium().as_bytes()),
    ])
}

pub fn race(folder: &Path, arguments: &str) -> crate::Outcome {
    let words = ["race"].into_iter().chain(arguments.split(' ')).chain(["--device", "flex"]);
    run(folder, &words.collect::<Vec<_>>())
}

#[test]
fn the_built_in_policy_laps_a_new_circuit_faster_than_the_baseline() {
    let folder = folder_with(&[("<a&b>.csv", stadium().as_bytes())]);
    let outcome = race(folder.path(), "eval <a&b>.csv --json laps.json --out laps");
    assert!(outcome.succeeded && outcome.stdout.contains("100%"), "{}", outcome.stderr);
    let result = &json(folder.path().join("laps.json"))[0];
    assert_eq!((&result["track"], &result["finished"]), (&"<a&b>".into(), &1.0.into()));
    // 491 m take 22.4 s at the 21.9 m/s that the corners allow. Starting slowly costs 1.5 s, and the
    // straights give back less than 4.
    let [lap, baseline] =
        ["lap_seconds", "baseline_lap_seconds"].map(|key| result[key].as_f64().unwrap());
    assert!(18.0 < lap && lap < baseline && baseline < 25.0, "{result}");
    let picture = std::fs::read_to_string(folder.path().join("laps/<a&b>.svg")).unwrap();
    assert!(picture.contains("&lt;a&amp;b&gt;") && picture.contains("speed (m/s)"));
}

#[test]
fn training_writes_a_run_that_it_will_not_overwrite() {
    let folder = folder_with(&[]);
    let train = "train --out new/run --tracks 1 --cars 4 --iterations 2";
    let outcome = race(folder.path(), train);
    assert!(outcome.succeeded && outcome.stderr.contains("2/2"), "{}", outcome.stderr);
    let read = |name: &str| std::fs::read(folder.path().join("new/run").join(name)).unwrap();
    let (curve, policy) = (String::from_utf8(read("curve.csv")).unwrap(), read("policy.bpk"));
    assert!(curve.lines().nth(2).unwrap().starts_with("2,192,"), "{curve}");
    assert!(read("curve.svg").starts_with(b"<svg"));

    let again = race(folder.path(), train);
    assert!(!again.succeeded && again.stderr.contains("a run is already here"));
    assert_eq!(read("policy.bpk"), policy);
}

#[test]
fn a_stored_run_resumes_where_it_stopped() {
    let folder = interrupted_run();
    let curve =
        || json(folder.path().join("run/training.json"))["curve"].as_array().unwrap().clone();
    let before = curve();
    let changed = race(folder.path(), "train --out run --resume --seed 9");
    assert!(!changed.succeeded && changed.stderr.contains("resuming cannot change"));

    let outcome = race(folder.path(), "train --out run --resume");
    assert!(outcome.succeeded && outcome.stderr.contains("from iteration 2"), "{}", outcome.stderr);
    assert_eq!((curve().len(), &curve()[..2]), (3, &before[..]));
}

#[test]
fn a_log_with_an_unknown_field_or_a_bad_size_is_refused() {
    let folder = interrupted_run();
    let path = folder.path().join("run/training.json");
    let log = std::fs::read_to_string(&path).unwrap();
    for (from, to, message) in [
        (r#""seed""#, r#""rate":1,"seed""#, "unknown field `rate`"),
        (r#""curve""#, r#""notes":{},"curve""#, "unknown field `notes`"),
        (r#""speed""#, r#""laps":2,"speed""#, "unknown field `laps`"),
        (r#""cars":4"#, r#""cars":0"#, "tracks times cars must be 1 to"),
    ] {
        std::fs::write(&path, log.replace(from, to)).unwrap();
        let crate::Outcome { succeeded, stderr, .. } =
            race(folder.path(), "train --out run --resume");
        assert!(
            !succeeded && stderr.contains("training.json") && stderr.contains(message),
            "{stderr}"
        );
    }
}

#[test]
fn a_policy_that_finishes_no_lap_has_no_time() {
    let folder = interrupted_run();
    assert!(race(folder.path(), "eval --policy run t.csv --json laps.json").succeeded);
    let result = &json(folder.path().join("laps.json"))[0];
    assert!(result["finished"] == 0.0 && result["lap_seconds"].is_null(), "{result}");
}

#[test]
fn damaged_runs_and_impossible_jobs_are_refused() {
    let folder = interrupted_run();
    let refused = |arguments: &str, message: &str| {
        let outcome = race(folder.path(), arguments);
        assert!(!outcome.succeeded && outcome.stderr.contains(message), "{}", outcome.stderr);
    };
    refused("eval t.csv --json t.csv", "would be overwritten");
    refused("eval t.csv --policy run/policy.bpk --json run/policy.bpk", "would be overwritten");
    std::fs::copy(folder.path().join("run/policy.bpk"), folder.path().join("best.bpk")).unwrap();
    refused("eval t.csv --policy best.bpk --json ./best.bpk", "would be overwritten");
    refused("eval t.csv --json laps/t.svg --out laps", "would be overwritten");
    std::fs::write(folder.path().join("training.json"), "mine").unwrap();
    refused("train --out .", "a run is already here");
    refused("eval --policy nowhere", "policy.bpk");
    refused("train --out other --cars 0", "tracks times cars must be 1 to");
    refused("train --out other --resume", "training.json");
    refused(
        "train --out other --cars 1 --device flex",
        "each device needs a car of each circuit, got 2 devices",
    );
    let policy = folder.path().join("run/policy.bpk");
    let whole = std::fs::read(&policy).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    std::fs::write(&policy, flipped).unwrap();
    refused("eval --policy run", "fail their checksum");
    std::fs::write(&policy, &whole[..whole.len() / 2]).unwrap();
    refused("eval --policy run", "this is not a whole policy");
    refused("train --out run --resume", "this is not a whole policy");
    assert!(!folder.path().join("other").exists());
}

#[test]
fn a_run_records_its_car_and_its_optimiser_and_can_be_extended() {
    let folder = folder_with(&[
        ("run/policy.bpk", include_bytes!("../stored/race-2/policy.bpk")),
        ("run/training.json", include_bytes!("../stored/race-2/training.json")),
        ("other.json", b"{}"),
        ("list.json", b"[0.33]"),
    ]);
    let refused = |arguments: &str| {
        !race(folder.path(), &format!("train --out run --resume {arguments}")).succeeded
    };
    assert!(["--iterations 1", "--config other.json", "--method ppo"].into_iter().all(refused));
    assert!(
        race(folder.path(), "train --out new --config list.json").stderr.contains("expected a map")
    );
    // The last element of Adam's mean counts its steps, of which an iteration has three.
    let steps = || {
        let record = burn_pack::Reader::from_file(folder.path().join("run/policy.bpk")).unwrap();
        let mean =
            f32::from_le_bytes(*record.tensor_data("adam.mean").unwrap().last_chunk().unwrap());
        (1.0 - mean).log(0.9).round()
    };
    assert_eq!(steps(), 6.0);
    assert!(!refused("--iterations 3"));
    let log = json(folder.path().join("run/training.json"));
    assert_eq!((steps(), log["curve"].as_array().unwrap().len()), (9.0, 3));
    assert_eq!(log["options"]["simulation"]["wheelbase"], 0.33);

    let ring: String = (0..40)
        .map(|step| f64::from(step * 9).to_radians())
        .map(|angle| format!("{},{},0.6,0.6\n", 3.0 * angle.cos(), 3.0 * angle.sin()))
        .collect();
    std::fs::write(folder.path().join("ring.csv"), ring).unwrap();
    assert!(race(folder.path(), "eval ring.csv").stderr.contains("is the car of the right size"));
    assert!(
        race(folder.path(), "eval ring.csv --policy run/policy.bpk --json laps.json").succeeded
    );
    assert!(json(folder.path().join("laps.json"))[0]["baseline_lap_seconds"].is_number());
}
