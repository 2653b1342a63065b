//! The tracks that a subcommand is given, as CSV files or as maps.

use std::path::{Path, PathBuf};

use burn_geometry_models::track::Track;

use super::Outcome;

#[derive(clap::Args)]
pub struct Tracks {
    /// CSV files of x_m, y_m, w_tr_right_m, w_tr_left_m, or the YAML files of ROS maps. With none, a circuit
    /// is generated.
    #[arg(value_name = "TRACK.csv")]
    tracks: Vec<PathBuf>,
    #[command(flatten)]
    start: Start,
}

#[derive(clap::Args)]
pub struct Start {
    /// Where a map's lap starts, in metres, and roughly which way, in radians. [default: the world's origin, or
    /// else the map's only loop; anticlockwise]
    #[arg(long, value_name = "X,Y[,HEADING]", allow_hyphen_values = true)]
    start: Option<String>,
}

fn is_map(file: &Path) -> bool {
    file.extension().is_some_and(|extension| {
        ["yaml", "yml"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}

impl Start {
    pub fn for_files(&self, files: &[PathBuf]) -> Outcome<Option<&str>> {
        if self.start.is_some() && !files.iter().any(|file| is_map(file)) {
            return Err(
                "--start is for maps, and no file is one; a track starts at its first point".into(),
            );
        }
        Ok(self.start.as_deref())
    }
}

impl Tracks {
    pub fn read(&self, are_open: bool) -> Outcome<Vec<Track>> {
        let start = self.start.for_files(&self.tracks)?;
        match &self.tracks[..] {
            [] if are_open => Err("--open needs a track file".into()),
            [] => Ok(vec![Track::generate(0)]),
            files => files.iter().map(|file| read(file, start, are_open)).collect(),
        }
    }
}

pub fn read(file: &Path, start: Option<&str>, is_open: bool) -> Outcome<Track> {
    match (is_map(file), is_open) {
        (false, false) => Ok(Track::read(file)?),
        (false, true) => Ok(Track::read_open(file)?),
        (true, false) => circuit_in_map(file, start),
        (true, true) => {
            Err(format!("{}: a map gives a circuit, so --open is not for it", file.display())
                .into())
        }
    }
}

#[cfg(feature = "maps")]
fn circuit_in_map(file: &Path, start: Option<&str>) -> Outcome<Track> {
    let start = start.map(str::parse).transpose()?;
    Ok(burn_geometry_models::map::OccupancyMap::read(file)?
        .circuit(start, &super::host()?.device)?)
}

#[cfg(not(feature = "maps"))]
fn circuit_in_map(file: &Path, _: Option<&str>) -> Outcome<Track> {
    Err(format!("{}: reading a map needs a build with `--features maps`", file.display()).into())
}
