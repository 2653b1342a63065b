//! A map's YAML file and its picture, by the rules of navigation2's `main`.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::{ImageDecoder, ImageReader, Rgba};
use serde::Deserialize;
use serde_norway::Value;

use super::OccupancyMap;
use crate::Error;

const MOST_CELLS: u64 = 1 << 26;
const UNKNOWN: i8 = -1;
const OCCUPIED: i8 = 100;

#[derive(Deserialize)]
#[serde(expecting = "a map's image, resolution, origin, negate, occupied_thresh and free_thresh")]
struct Description {
    image: PathBuf,
    resolution: f64,
    origin: [f64; 3],
    occupied_thresh: f32,
    free_thresh: f32,
    negate: Value,
    mode: Option<String>,
}

impl Description {
    /// The rule from a pixel to its cell.
    fn rule(&self) -> Result<impl Fn(&Rgba<u8>) -> i8, String> {
        let (free, occupied) = (self.free_thresh, self.occupied_thresh);
        if !(self.resolution > 0.0
            && self.origin.iter().chain([&self.resolution]).all(|x| x.is_finite()))
        {
            return Err(
                "`resolution` must be a positive length, and `origin` three finite numbers".into(),
            );
        }
        if ![free, occupied].iter().all(|threshold| (0.0..=1.0).contains(threshold)) {
            return Err(format!("the thresholds must be from 0 to 1, got {free} and {occupied}"));
        }
        let negates = self.negate.as_bool().or(self.negate.as_i64().map(|number| number != 0));
        let negates = negates.ok_or("`negate` must be 0, 1, true or false")?;
        let (is_scaled, is_raw) = match self.mode.as_deref().map(str::to_lowercase).as_deref() {
            None | Some("trinary") => (false, false),
            Some("scale") => (true, false),
            Some("raw") => (false, true),
            Some(other) => {
                return Err(format!("`mode` must be trinary, scale or raw, got {other:?}"));
            }
        };
        Ok(move |&Rgba([red, green, blue, alpha]): &Rgba<u8>| {
            let grey =
                (0.299 * f32::from(red) + 0.587 * f32::from(green) + 0.114 * f32::from(blue))
                    .round();
            let chance = if negates { grey / 255.0 } else { 1.0 - grey / 255.0 };
            match () {
                () if is_raw && grey <= 100.0 => grey as i8,
                () if is_raw || alpha < u8::MAX => UNKNOWN,
                () if chance <= free => 0,
                () if chance >= occupied => OCCUPIED,
                () if is_scaled => (100.0 * (chance - free) / (occupied - free)).round() as i8,
                () => UNKNOWN,
            }
        })
    }
}

fn picture(bytes: &[u8]) -> Result<image::RgbaImage, Box<dyn std::error::Error>> {
    let decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    let (width, height) = decoder.dimensions();
    if !(1..=MOST_CELLS).contains(&(u64::from(width) * u64::from(height))) {
        return Err(
            format!("it has {width} by {height} pixels, and may have 1 to {MOST_CELLS}").into()
        );
    }
    Ok(image::DynamicImage::from_decoder(decoder)?.into_rgba8())
}

impl OccupancyMap {
    /// Reads a YAML file, and the PGM or PNG picture that it names, of at most 2²⁶ pixels.
    ///
    /// # Errors
    /// If either file cannot be read or is malformed. The error names the file and the cause.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let (name, bytes) =
            (path.display().to_string(), std::fs::read(path).map_err(Error::io(path))?);
        let description: Description = serde_norway::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
            .map_err(|error| Error::input(&name, None, error.to_string()))?;
        let rule = description.rule().map_err(|cause| Error::input(&name, None, cause))?;
        let file = path.with_file_name("").join(&description.image);
        let picture =
            picture(&std::fs::read(&file).map_err(Error::io(&file))?).map_err(|error| {
                Error::input(
                    &file.display().to_string(),
                    None,
                    format!("this is no whole PGM or PNG picture: {error}"),
                )
            })?;
        Ok(Self {
            path: path.into(),
            cells: picture.rows().rev().flatten().map(rule).collect(),
            size: [picture.height(), picture.width()].map(|side| side as usize),
            resolution: description.resolution,
            origin: description.origin,
        })
    }
}
