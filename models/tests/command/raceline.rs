//! `raceline`.

use crate::{ROWS, folder_with, run};

const QUICK: [&str; 5] = ["raceline", "--device", "flex", "--steps", "200"];

#[test]
fn results_are_written_under_distinct_names_with_text_kept_as_text() {
    let folder = folder_with(&[("a/<R&D>.csv", ROWS.as_bytes()), ("b/<R&D>.csv", ROWS.as_bytes())]);
    let outcome = run(
        folder.path(),
        &[&QUICK[..], &["a/<R&D>.csv", "b/<R&D>.csv", "--out", "new/out"]].concat(),
    );
    assert!(
        outcome.succeeded
            && outcome.stderr.contains("flex (CPU)")
            && outcome.stderr.contains("200/200"),
        "{}",
        outcome.stderr
    );
    for stem in ["<R&D>", "<R&D>-2"] {
        let read = |extension| {
            std::fs::read_to_string(folder.path().join(format!("new/out/{stem}.{extension}")))
                .unwrap()
        };
        assert!(read("svg").contains("&lt;R&amp;D&gt;"));
        let csv = read("csv");
        let xs: Vec<f64> = csv
            .strip_prefix("# x_m,y_m\n")
            .unwrap()
            .lines()
            .map(|row| row.split_once(',').unwrap().0.parse().unwrap())
            .collect();
        assert!(xs.iter().all(|x| (-6.0..87.0).contains(x)) && xs.iter().any(|&x| x > 70.0));
    }
}

#[test]
fn a_generated_circuit_stands_in_for_missing_files() {
    let folder = folder_with(&[]);
    assert!(run(folder.path(), &QUICK).succeeded);
    assert!(folder.path().join("racelines/generated.svg").is_file());
}

#[test]
fn impossible_jobs_are_refused_and_lose_nothing() {
    let folder = folder_with(&[("t.csv", ROWS.as_bytes())]);
    let refused = |arguments: &[&str], message: &str| {
        let outcome = run(folder.path(), &[&["raceline", "t.csv"], arguments].concat());
        assert!(
            !outcome.succeeded && outcome.stderr.contains(message),
            "expected `{message}`, got `{}`",
            outcome.stderr
        );
    };
    refused(&["--out", "."], "would be overwritten");
    refused(&["--margin", "4.5"], "t.csv, line 4: the road is 8.750 m wide");
    refused(&["--margin", "-1"], "margin: must be a length of at least 0");
    refused(&["missing.csv"], "missing.csv: ");
    refused(&["--device", "tpu"], "the devices are auto, cuda");
    refused(&["--device", "cuda:x"], "the devices are auto, cuda");
    if !cfg!(feature = "cuda") {
        refused(&["--device", "cuda"], "--features cuda");
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("t.csv")).unwrap(), ROWS);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);

    let others = folder_with(&[("t.csv", ROWS.as_bytes())]);
    refused(&["--out", others.path().to_str().unwrap()], "this track would be overwritten");
    assert_eq!(std::fs::read_to_string(others.path().join("t.csv")).unwrap(), ROWS);
}
