//! The subcommands. Each parses its arguments, calls the library and gives a report to print.

pub mod bake;
mod inputs;
pub mod mesh;
pub mod race;
pub mod raceline;
pub mod serve;
pub mod surface;
pub mod track;

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use burn_geometry_models::Error;
use burn_geometry_models::device::{DeviceChoice, SelectedDevice};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use serde::de::DeserializeOwned;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// The CPU if it is compiled in, which has every dtype and no limit on a buffer.
fn host() -> Result<SelectedDevice, Error> {
    let cpu = DeviceChoice::Flex.select().or_else(|_| DeviceChoice::Ndarray.select());
    cpu.or_else(|_| DeviceChoice::Auto.select())
}

/// Parses one of the `names` that an enum has in files. The library's types know nothing of clap.
fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &[&'static str],
) -> impl TypedValueParser<Value = T> + use<T> {
    PossibleValuesParser::new(names.to_vec()).try_map(|name| serde_json::from_value(name.into()))
}

/// Refuses, before any work is done, an output that cannot be written or is not of the right kind.
fn check_output(output: &Path, input: &Path, extensions: &[&str]) -> Outcome<()> {
    let refuse = |cause: String| Err(format!("{}: {cause}", output.display()).into());
    let extension = output.extension().unwrap_or_default();
    if let Err(error) = burn_geometry::__file::prepare(output) {
        refuse(error.to_string())
    } else if same_file::is_same_file(output, input).unwrap_or(false) {
        refuse("this input would be overwritten; choose another place for the output".into())
    } else if !extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
        refuse(format!("the output's name must end in .{}", extensions.join(" or .")))
    } else {
        Ok(())
    }
}

/// The devices, and what to call them.
fn select_all(choices: &[DeviceChoice]) -> Result<(Vec<SelectedDevice>, String), Error> {
    let devices = choices.iter().map(DeviceChoice::select).collect::<Result<Vec<_>, _>>()?;
    let descriptions: Vec<&str> = devices.iter().map(|selected| &*selected.description).collect();
    let description = descriptions.join(" and ");
    Ok((devices, description))
}

pub struct Report {
    pub text: String,
    /// What went wrong, even if there are results.
    pub failures: Vec<String>,
}

impl From<String> for Report {
    fn from(text: String) -> Self {
        Self { text, failures: Vec::new() }
    }
}

impl Report {
    fn failure(message: String) -> Self {
        Self { text: String::new(), failures: vec![message] }
    }

    pub fn print(mut self) -> ExitCode {
        let printed = std::io::stdout().write_all(self.text.as_bytes());
        let unprinted = printed.err().filter(|error| error.kind() != ErrorKind::BrokenPipe);
        self.failures.extend(unprinted.map(|error| format!("cannot print the report: {error}")));
        self.failures.iter().for_each(|failure| eprintln!("error: {failure}"));
        if self.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

/// A bar on a terminal, and a line for each tenth of the way in a log.
pub struct Meter {
    bar: Option<ProgressBar>,
    tenths: usize,
}

impl Meter {
    pub fn new() -> Self {
        Self { bar: None, tenths: 0 }
    }

    pub fn show(&mut self, done: usize, total: usize, status: String) {
        if std::io::stderr().is_terminal() {
            let style = || {
                ProgressStyle::with_template("{bar:30} {pos}/{len} {eta:>4} {msg}")
                    .expect("the template is valid")
            };
            let bar =
                self.bar.get_or_insert_with(|| ProgressBar::new(total as u64).with_style(style()));
            bar.set_position(done as u64);
            bar.set_message(status);
        } else if 10 * done / total > self.tenths {
            self.tenths = 10 * done / total;
            eprintln!("{done}/{total} {status}");
        }
    }
}
