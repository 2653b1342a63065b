use std::path::PathBuf;

use burn_geometry_models::Error;
use burn_geometry_models::device::DeviceChoice;
use burn_geometry_models::raceline::{self, RacelineOptions};

use super::{Meter, Report, tracks_or_generated};

/// The metres beyond a wall that are more than the optimiser's tolerance.
const OFF_ROAD: f64 = 0.1;

#[derive(clap::Parser)]
pub struct Arguments {
    /// CSV files of x_m, y_m, w_tr_right_m, w_tr_left_m. With none, a circuit is generated.
    #[arg(value_name = "TRACK.csv")]
    tracks: Vec<PathBuf>,
    /// auto, cuda[:N], wgpu[:N], flex, ndarray or ws://HOST:PORT[#N].
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// The metres to keep from the walls.
    #[arg(long, default_value_t = RacelineOptions::default().margin, allow_negative_numbers = true)]
    margin: f64,
    /// The optimiser's steps.
    #[arg(long, default_value_t = RacelineOptions::default().steps)]
    steps: usize,
    /// The folder for NAME.csv and NAME.svg.
    #[arg(long, value_name = "DIR", default_value = "racelines")]
    out: PathBuf,
}

pub fn run(arguments: Arguments) -> Result<Report, Error> {
    let tracks = tracks_or_generated(&arguments.tracks)?;
    let selected = arguments.device.select()?;
    eprintln!(
        "Training {} line{} on {}",
        tracks.len(),
        if tracks.len() == 1 { "" } else { "s" },
        selected.description
    );
    let options =
        RacelineOptions::default().with_margin(arguments.margin).with_steps(arguments.steps);
    let mut meter = Meter::new();
    let lines = raceline::optimise_to_files(
        &tracks,
        &options,
        &selected.device,
        &arguments.out,
        |progress| {
            meter.show(progress.step, progress.steps, format!("bending {:.5}", progress.bending));
        },
    )?;

    let mut report = Report::from(String::from("  length m  bending 1/m  clearance m  file\n"));
    for (line, file) in &lines {
        report.text += &format!(
            "{:10.1} {:12.5} {:12.3}  {}\n",
            line.length,
            line.bending,
            line.clearance,
            file.display()
        );
        let ([x, y], file) = (line.tightest, file.display());
        let advice = "check the track's points there, or try more --steps";
        if line.clearance.is_nan() || line.clearance < -OFF_ROAD {
            report.failures.push(format!("{file} leaves the road near ({x:.1}, {y:.1}); {advice}"));
        } else if line.clearance < 0.8 * options.margin - OFF_ROAD {
            eprintln!("warning: {file} misses the margin near ({x:.1}, {y:.1}); {advice}");
        }
    }
    Ok(report)
}
