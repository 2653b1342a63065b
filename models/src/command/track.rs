use std::path::PathBuf;

use burn_geometry_models::Error;
use burn_geometry_models::track::{Track, TrackPoint};

#[derive(clap::Parser)]
pub struct Arguments {
    /// A CSV file of x_m, y_m, w_tr_right_m, w_tr_left_m.
    file: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<String, Error> {
    let track = Track::read(&arguments.file)?;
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
