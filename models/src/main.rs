//! The `burn-geometry` command.

mod command;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Batched, differentiable geometry for Burn. With no arguments, runs `raceline`.
#[derive(Parser)]
#[command(name = "burn-geometry", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Trains the line of least bending around circuits.
    Raceline(command::raceline::Arguments),
    /// Trains and tries a racing agent.
    #[command(subcommand)]
    Race(command::race::Command),
    /// Hosts this machine's devices for others, until it is interrupted.
    Serve(command::serve::Arguments),
    /// Prints what is read from a track file.
    Track(command::track::Arguments),
}

fn main() -> ExitCode {
    let raceline = || Command::Raceline(Parser::parse_from(["raceline"]));
    let outcome = match Arguments::parse().command.unwrap_or_else(raceline) {
        Command::Raceline(arguments) => command::raceline::run(arguments),
        Command::Race(command) => command::race::run(command),
        Command::Serve(arguments) => command::serve::run(&arguments),
        Command::Track(arguments) => command::track::run(&arguments).map(Into::into),
    };
    match outcome {
        Ok(report) => report.print(),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
