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

#[test]
#[cfg(feature = "maps")]
fn a_narrow_map_gives_a_controllers_file() {
    let grey = |pixel: i32| {
        if (22.0..28.0).contains(&f64::from(pixel % 60 - 30).hypot(f64::from(pixel / 60 - 30))) {
            254
        } else {
            205
        }
    };
    let picture: Vec<u8> = b"P5 60 60 255\n".iter().copied().chain((0..3600).map(grey)).collect();
    let yaml = "\u{feff}image: ring.pgm\r\nresolution: 0.2\r\norigin: [-6, -6, 0]\r\nnegate: 0\r\noccupied_thresh: 0.65\r\nfree_thresh: 0.196\r\n";
    let folder = folder_with(&[("maps/ring.pgm", &picture), ("maps/ring.YAML", yaml.as_bytes())]);
    let outcome = run(
        folder.path(),
        &[&QUICK[..], &["maps/ring.YAML", "--start", "-5,0,1.5", "--format", "f1tenth"]].concat(),
    );
    assert!(outcome.succeeded && outcome.stdout.contains("lap s"), "{}", outcome.stderr);
    assert!(
        outcome.stderr.contains("a quarter of its road's narrowest width"),
        "{}",
        outcome.stderr
    );
    let read =
        |name: &str| std::fs::read_to_string(folder.path().join("racelines").join(name)).unwrap();
    let first: Vec<f64> = read("ring.csv")
        .lines()
        .nth(3)
        .unwrap()
        .split(';')
        .map(|cell| cell.parse().unwrap())
        .collect();
    assert!(first[1] < -4.5 && (first[3] - 1.57).abs() < 0.1 && first[4] < 0.0, "{first:?}");
    assert!(read("ring.svg").contains("speed (m/s)"));

    std::fs::write(folder.path().join("tenth.bpk"), include_bytes!("../stored/race-2/policy.bpk"))
        .unwrap();
    let raced =
        crate::race::race(folder.path(), "eval maps/ring.YAML --policy tenth.bpk --json laps.json");
    assert!(raced.succeeded, "{}", raced.stderr);
    assert!(crate::json(folder.path().join("laps.json"))[0]["baseline_lap_seconds"].is_number());
}

#[test]
fn an_open_road_may_have_other_names_and_a_row_of_units() {
    let rows = "left_width,X,Y,Right width (m)\n[m],m,m,(m)\n2,0,0,4\n2,40,0,4\n2,40,40,4\n";
    let folder = folder_with(&[
        ("hill.csv", rows.as_bytes()),
        ("mm.csv", rows.replace(",m,m", ",mm,mm").as_bytes()),
    ]);
    assert!(run(folder.path(), &["track", "hill.csv"]).stdout.contains("right width: 4.000"));
    assert!(run(folder.path(), &["track", "mm.csv"]).stderr.contains("line 2: x_m is in mm"));
    let outcome = run(folder.path(), &[&QUICK[..], &["hill.csv", "--open"]].concat());
    let length: f64 =
        outcome.stdout.lines().nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(outcome.succeeded && (65.0..85.0).contains(&length), "{}", outcome.stdout);
}
