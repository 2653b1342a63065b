//! `serve`, and `race train` on servers, all on loopback.

use std::path::Path;

use crate::{Running, command, finish, folder_with, json, run};

/// A server, and its URL.
fn serve(token: &str) -> (Running, String) {
    let mut command =
        command(Path::new("."), &["serve", "--device", "flex", "--listen", "127.0.0.1:0"]);
    let mut server = Running::new(command.env("BURN_GEOMETRY_TOKEN", token));
    let url = server.wait_for("ws://");
    (server, url)
}

fn train<'a>(out: &'a str, devices: &'a str, iterations: &'a str) -> Vec<&'a str> {
    vec![
        "race",
        "train",
        "--tracks",
        "1",
        "--cars",
        "5",
        "--out",
        out,
        "--device",
        devices,
        "--iterations",
        iterations,
    ]
}

fn speeds(run: &Path) -> Vec<f64> {
    let log = json(run.join("training.json"));
    log["curve"].as_array().unwrap().iter().map(|point| point["speed"].as_f64().unwrap()).collect()
}

#[test]
fn two_servers_train_as_one_device_does() {
    let (folder, [(_first, a), (_second, b)]) = (folder_with(&[]), [serve(""), serve("")]);
    let [one, two] = [("one", "flex"), ("two", &format!("{a},{b}"))].map(|(out, devices)| {
        let outcome = run(folder.path(), &train(out, devices, "2"));
        assert!(outcome.succeeded, "{}", outcome.stderr);
        speeds(&folder.path().join(out))
    });
    // The second iteration drives with what the first has learned.
    assert!(
        (0..2).all(|iteration| (one[iteration] - two[iteration]).abs() < 1e-3),
        "{one:?} and {two:?}"
    );
}

#[test]
fn a_lost_server_ends_the_run_with_a_checkpoint_that_resumes() {
    let (folder, [(_first, a), (second, b)]) = (folder_with(&[]), [serve(""), serve("")]);
    let mut training =
        Running::new(&mut command(folder.path(), &train("run", &format!("{a},{b}"), "10")));
    training.wait_for("1/10");
    drop(second);
    let log: String = training.log.by_ref().map(Result::unwrap).collect();
    assert!(!training.process.wait().unwrap().success() && !log.contains("panicked"), "{log}");
    let culprit = format!("{b} does not answer");
    assert!(
        log.contains("a server was lost") && log.contains(&culprit) && log.contains("--resume"),
        "{log}"
    );

    let before = speeds(&folder.path().join("run"));
    let outcome =
        run(folder.path(), &["race", "train", "--out", "run", "--resume", "--device", "flex"]);
    let after = speeds(&folder.path().join("run"));
    assert!(outcome.succeeded && !before.is_empty(), "{}", outcome.stderr);
    assert_eq!((after.len(), &after[..before.len()]), (10, &before[..]));
}

#[test]
fn a_server_with_a_token_asks_for_it() {
    let (folder, (server, url)) = (folder_with(&[]), serve("secret"));
    let mut raceline = command(folder.path(), &["raceline", "--steps", "200", "--device", &url]);
    let refused = finish(raceline.env("BURN_GEOMETRY_TOKEN", "guess"));
    assert!(!refused.succeeded && refused.stderr.contains(&format!("cannot use {url}")));
    let served = finish(raceline.env("BURN_GEOMETRY_TOKEN", "secret"));
    assert!(served.succeeded, "{}", served.stderr);
    drop(server);

    // This is refused before any socket is opened.
    let open = run(folder.path(), &["serve", "--listen", "0.0.0.0:0"]);
    assert!(!open.succeeded && open.stderr.contains("set BURN_GEOMETRY_TOKEN"));
}
