//! The command, as a user runs it.

#[cfg(unix)]
mod interruptions;
mod mesh;
#[cfg(unix)]
mod outputs;
mod race;
mod raceline;
#[cfg(feature = "remote")]
mod serve;
mod track;

use std::io::{BufRead, BufReader, Lines};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};

use tempfile::TempDir;

const HEADER: &str = "# x_m,y_m,w_tr_right_m,w_tr_left_m\n";
const ROWS: &str = "0.5,0,5.25,4\n80.5,0,5,4.5\n80.5,60,6,4\n0.5,60,5,3.75\n";

struct Outcome {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

/// A command that runs until it ends or is dropped.
struct Running {
    process: Child,
    log: Lines<BufReader<ChildStderr>>,
}

impl Running {
    fn new(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        Self { log: BufReader::new(process.stderr.take().unwrap()).lines(), process }
    }

    /// The rest of the first line with these words, from them on.
    fn wait_for(&mut self, words: &str) -> String {
        let from_words = |line: String| Some(line[line.find(words)?..].to_owned());
        self.log.by_ref().map(Result::unwrap).find_map(from_words).expect(words)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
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

/// The names in `folder`, hidden ones too, sorted. One that is missing has none.
fn names(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    names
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
