use std::path::PathBuf;

use burn_geometry_models::device::DeviceChoice;
use burn_geometry_models::raceline::{self, Format, Limits, Objective, RacelineOptions};
use burn_geometry_models::track::Track;

use super::inputs::Tracks;
use super::{Meter, Outcome, Report, one_of};

/// The share of the road's width beyond a wall that is more than the optimiser's tolerance.
const OFF_ROAD: f64 = 0.01;

#[derive(clap::Parser)]
pub struct Arguments {
    #[command(flatten)]
    tracks: Tracks,
    /// auto, cuda[:N], wgpu[:N], flex, ndarray or ws://HOST:PORT[#N].
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// The metres to keep from the walls. [default: 0.75, or a quarter of the narrowest width if that is 1.5 or less]
    #[arg(long, allow_negative_numbers = true)]
    margin: Option<f64>,
    /// The optimiser's steps, for each objective that it descends.
    #[arg(long, default_value_t = RacelineOptions::default().steps)]
    steps: usize,
    /// The folder for NAME.csv and NAME.svg.
    #[arg(long, value_name = "DIR", default_value = "racelines")]
    out: PathBuf,
    /// Takes each track as a road with two ends.
    #[arg(long)]
    open: bool,
    /// What the line has the least of: curvature squared over its length, or lap time.
    #[arg(long, default_value = "bending", value_parser = one_of::<Objective>(&["bending", "time"]))]
    objective: Objective,
    /// The columns of NAME.csv: x and y alone, or with speeds as in f1tenth_racetracks or TUM's optimiser.
    #[arg(long, default_value = "points", value_parser = one_of::<Format>(&["points", "f1tenth", "tum"]))]
    format: Format,
    /// The most that the tyres give, along and across together, in m/s².
    #[arg(long, default_value_t = Limits::default().grip)]
    grip: f64,
    /// The most that the engine gives, in m/s².
    #[arg(long, default_value_t = Limits::default().acceleration)]
    acceleration: f64,
    /// The most that the brakes give, in m/s².
    #[arg(long, default_value_t = Limits::default().braking)]
    braking: f64,
    /// In m/s.
    #[arg(long, default_value_t = Limits::default().top_speed)]
    top_speed: f64,
}

impl Arguments {
    fn options(&self) -> RacelineOptions {
        let mut options = RacelineOptions::default()
            .with_steps(self.steps)
            .with_objective(self.objective)
            .with_format(self.format);
        (options.margin, options.fits_margin) =
            (self.margin.unwrap_or(options.margin), self.margin.is_none());
        let limits = &mut options.limits;
        (limits.grip, limits.top_speed) = (self.grip, self.top_speed);
        (limits.acceleration, limits.braking) = (self.acceleration, self.braking);
        options
    }
}

/// Whether a circuit's closing step is much longer than its others.
fn seems_open(track: &Track) -> bool {
    let points = track.points();
    let step = |to: usize| {
        let ([x, y], [east, north]) = (points[to - 1].position, points[to % points.len()].position);
        (east - x).hypot(north - y)
    };
    track.is_closed() && (1..points.len()).all(|to| 5.0 * step(to) < step(points.len()))
}

pub fn run(arguments: Arguments) -> Outcome<Report> {
    let (tracks, options) = (arguments.tracks.read(arguments.open)?, arguments.options());
    for track in tracks.iter().filter(|track| seems_open(track)) {
        eprintln!("note: {} ends far from its start; add --open if it is no circuit", track.name());
    }
    let selected = arguments.device.select()?;
    eprintln!(
        "Training {} line{} on {}",
        tracks.len(),
        if tracks.len() == 1 { "" } else { "s" },
        selected.description
    );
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

    let has_time = arguments.objective != Objective::Bending || arguments.format != Format::Points;
    let time_cell = |text: String| if has_time { format!("{text:>10}") } else { String::new() };
    let mut report = Report::from(format!(
        "  length m  bending 1/m  clearance m{}  file\n",
        time_cell("lap s".into())
    ));
    for ((line, file), track) in lines.iter().zip(&tracks) {
        let ([x, y], file, time) =
            (line.tightest, file.display(), time_cell(format!("{:.3}", line.lap_seconds)));
        report.text += &format!(
            "{:10.1} {:12.5} {:12.3}{time}  {file}\n",
            line.length, line.bending, line.clearance
        );
        if line.margin != options.margin {
            eprintln!(
                "note: {file} has a margin of {:.3} m, a quarter of its road's narrowest width",
                line.margin
            );
        }
        let (advice, tolerance) = (
            "check the track's points there, and that the road does not overlap itself, or try more --steps",
            OFF_ROAD * track.mean_width(),
        );
        if line.clearance.is_nan() || line.clearance < -tolerance {
            report.failures.push(format!("{file} leaves the road near ({x:.1}, {y:.1}); {advice}"));
        } else if line.clearance < 0.8 * line.margin - tolerance {
            eprintln!("warning: {file} misses the margin near ({x:.1}, {y:.1}); {advice}");
        }
    }
    Ok(report)
}
