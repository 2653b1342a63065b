//! The whole job, from tracks to files.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use burn::tensor::Device;

use super::{Progress, Raceline, RacelineOptions, check, optimise};
use crate::Error;
use crate::output::{plan_files, write_atomically};
use crate::picture::CircuitPicture;
use crate::track::Track;

/// [Trains](optimise) a line for each track and writes `NAME.csv` and `NAME.svg` in `folder`. Gives
/// each line with the path of its CSV file.
///
/// Tracks of one name get `NAME-2` and so on. Each file is replaced atomically.
///
/// # Errors
/// As [`optimise`], or if a file cannot be written. A result that would replace any track's file
/// is refused before training.
pub fn optimise_to_files(
    tracks: &[Track],
    options: &RacelineOptions,
    device: &Device,
    folder: impl AsRef<Path>,
    progress: impl FnMut(Progress),
) -> Result<Vec<(Raceline, PathBuf)>, Error> {
    check(tracks, options)?;
    let files = plan_files(folder.as_ref(), tracks, ["csv", "svg"])?;
    let lines = optimise(tracks, options, device, progress)?;
    let save = |((track, line), [csv, svg]): ((&Track, Raceline), [PathBuf; 2])| {
        write_atomically(&csv, line.to_csv().as_bytes())?;
        write_atomically(&svg, line.to_svg(track.name()).as_bytes())?;
        Ok((line, csv))
    };
    tracks.iter().zip(lines).zip(files).map(save).collect()
}

impl Raceline {
    /// The points as CSV, under the header `# x_m,y_m`.
    pub fn to_csv(&self) -> String {
        let mut text = String::from("# x_m,y_m\n");
        for [x, y] in &self.points {
            writeln!(text, "{x:.6},{y:.6}").expect("a string takes any text");
        }
        text
    }

    /// A picture of the walls and of the line, coloured by curvature.
    pub fn to_svg(&self, title: &str) -> String {
        let values: Vec<f64> = self.curvatures.iter().map(|curvature| curvature.abs()).collect();
        CircuitPicture {
            title,
            walls: &self.walls,
            line: &self.points,
            is_closed: true,
            values: &values,
            quantity: "curvature (1/m)",
        }
        .to_svg()
    }
}
