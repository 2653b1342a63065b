use std::path::PathBuf;

use burn_geometry_models::track::TrackPoint;

use super::{Outcome, inputs};

#[derive(clap::Parser)]
pub struct Arguments {
    /// A CSV file of x_m, y_m, w_tr_right_m, w_tr_left_m, or the YAML file of a ROS map.
    file: PathBuf,
    /// Takes the track as a road with two ends.
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    start: inputs::Start,
}

pub fn run(arguments: &Arguments) -> Outcome<String> {
    let start = arguments.start.for_files(std::slice::from_ref(&arguments.file))?;
    let track = inputs::read(&arguments.file, start, arguments.open)?;
    let range = |width: fn(&TrackPoint) -> f64| {
        let widths = || track.points().iter().map(width);
        format!(
            "{:.3} to {:.3} m",
            widths().fold(f64::INFINITY, f64::min),
            widths().fold(0.0, f64::max)
        )
    };
    Ok(format!(
        "points: {}\nlength: {:.3} m\nright width: {}\nleft width: {}\n",
        track.points().len(),
        track.length(),
        range(|point| point.right),
        range(|point| point.left),
    ))
}
