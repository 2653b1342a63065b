//! The command, as a user runs it.

mod race;
mod raceline;
#[cfg(feature = "remote")]
mod serve;
mod track;

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

const HEADER: &str = "# x_m,y_m,w_tr_right_m,w_tr_left_m\n";
const ROWS: &str = "0.5,0,5.25,4\n80.5,0,5,4.5\n80.5,60,6,4\n0.5,60,5,3.75\n";

struct Outcome {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_burn-geometry"));
    command.args(arguments).current_dir(folder).env_remove("BURN_GEOMETRY_TOKEN");
    command
}

fn json(path: impl AsRef<Path>) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn run(folder: &Path, arguments: &[&str]) -> Outcome {
    finish(&mut command(folder, arguments))
}

fn finish(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!stderr.contains("panicked"), "{stderr}");
    Outcome { succeeded: output.status.success(), stdout, stderr }
}

fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }
    folder
}
