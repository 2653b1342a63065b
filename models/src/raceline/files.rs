//! The whole job, from tracks to files.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use burn::tensor::Device;

use super::{Format, Progress, Raceline, RacelineOptions, margins, optimise};
use crate::Error;
use crate::output::{plan_files, write_atomically};
use crate::picture::CircuitPicture;
use crate::track::Track;
use crate::track::edge::distance;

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
    margins(tracks, options)?;
    let files = plan_files(folder.as_ref(), tracks, ["csv", "svg"])?;
    let lines = optimise(tracks, options, device, progress)?;
    let save = |((track, line), [csv, svg]): ((&Track, Raceline), [PathBuf; 2])| {
        write_atomically(&csv, line.to_csv_as(options.format).as_bytes())?;
        let picture =
            if options.shows_speeds() { Raceline::speeds_to_svg } else { Raceline::to_svg };
        write_atomically(&svg, picture(&line, track.name()).as_bytes())?;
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

    /// The line as CSV in a `format`. Those with speeds have three `#` lines, of which the last is the header
    /// `s_m; x_m; y_m; psi_rad; kappa_radpm; vx_mps; ax_mps2`, and a loop ends with its first point again.
    pub fn to_csv_as(&self, format: Format) -> String {
        let (separator, zero, lowest) = match format {
            Format::Points => return self.to_csv(),
            Format::F1tenth => (";", 0.0, 0.0),
            Format::Tum => ("; ", FRAC_PI_2, -PI),
        };
        let header = "s_m; x_m; y_m; psi_rad; kappa_radpm; vx_mps; ax_mps2";
        let mut text =
            format!("# burn-geometry raceline\n# lap time {:.3} s\n# {header}\n", self.lap_seconds);
        let (count, mut along) = (self.points.len(), 0.0);
        for row in 0..count + usize::from(self.is_closed) {
            let [before, own, next] = match self.is_closed {
                true => [row + count - 1, row, row + 1].map(|index| index % count),
                false => [row.saturating_sub(1), row, (row + 1).min(count - 1)],
            };
            let [from, [x, y], to] = [before, own, next].map(|index| self.points[index]);
            let heading =
                ((to[1] - from[1]).atan2(to[0] - from[0]) - zero - lowest).rem_euclid(TAU) + lowest;
            let (speed, step) = (self.speeds[own], distance(&[x, y], &to));
            let acceleration =
                (self.speeds[next].powi(2) - speed * speed) / (2.0 * step).max(f64::MIN_POSITIVE);
            let cells = [along, x, y, heading, self.curvatures[own], speed, acceleration]
                .map(|number| format!("{number:.7}"));
            writeln!(text, "{}", cells.join(separator)).expect("a string takes any text");
            along += step;
        }
        text
    }

    /// A picture of the walls and of the line, coloured by curvature.
    pub fn to_svg(&self, title: &str) -> String {
        let values: Vec<f64> = self.curvatures.iter().map(|curvature| curvature.abs()).collect();
        self.picture(title, &values, "curvature (1/m)")
    }

    /// The same coloured by speed, with the lap time.
    pub fn speeds_to_svg(&self, title: &str) -> String {
        self.picture(&format!("{title}: {:.2} s", self.lap_seconds), &self.speeds, "speed (m/s)")
    }

    fn picture(&self, title: &str, values: &[f64], quantity: &str) -> String {
        let (walls, line, is_closed) = (&self.walls, &self.points[..], self.is_closed);
        CircuitPicture {
            title,
            walls,
            has_closed_walls: is_closed,
            line,
            is_closed,
            values,
            quantity,
        }
        .to_svg()
    }
}
