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
    /// Bakes a mesh file into a grid of signed distances.
    Bake(command::bake::Arguments),
    /// Prints what is read from a mesh file.
    Mesh(command::mesh::Arguments),
    /// Trains the line of least bending or time around circuits, from track files or maps.
    Raceline(command::raceline::Arguments),
    /// Trains and tries a racing agent.
    #[command(subcommand)]
    Race(command::race::Command),
    /// Hosts this machine's devices for others, until it is interrupted.
    Serve(command::serve::Arguments),
    /// Writes the surface of a grid as a mesh file.
    Surface(command::surface::Arguments),
    /// Prints what is read from a track file.
    Track(command::track::Arguments),
}

fn run(command: Command) -> command::Outcome<command::Report> {
    Ok(match command {
        Command::Bake(arguments) => command::bake::run(&arguments)?.into(),
        Command::Mesh(arguments) => command::mesh::run(&arguments)?.into(),
        Command::Raceline(arguments) => command::raceline::run(arguments)?,
        Command::Race(command) => command::race::run(command)?,
        Command::Serve(arguments) => command::serve::run(&arguments)?,
        Command::Surface(arguments) => command::surface::run(&arguments)?.into(),
        Command::Track(arguments) => command::track::run(&arguments)?.into(),
    })
}

fn main() -> ExitCode {
    let raceline = || Command::Raceline(Parser::parse_from(["raceline"]));
    match run(Arguments::parse().command.unwrap_or_else(raceline)) {
        Ok(report) => report.print(),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
