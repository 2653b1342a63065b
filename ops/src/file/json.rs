//! Options as JSON, under their type and a version.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::{FIRST_VERSION, Fault, check_header};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<T> {
    r#type: String,
    version: u32,
    options: T,
}

fn parse<T: DeserializeOwned>(text: &[u8]) -> Result<Stored<T>, Fault> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    serde_json::from_slice(text).map_err(|error| Fault::Contents(error.to_string()))
}

pub fn to_bytes<T: Serialize + DeserializeOwned>(
    name: &str,
    options: &T,
) -> Result<Vec<u8>, Fault> {
    let stored = Stored { r#type: name.into(), version: FIRST_VERSION, options };
    let text = serde_json::to_string_pretty(&stored);
    let text = text.map_err(|error| Fault::Contents(error.to_string()))? + "\n";
    // JSON's `null` is what becomes of a number that is not finite.
    let unreadable = |fault| match text.contains("null") {
        true => Fault::Contents("JSON cannot hold a number that is not finite".into()),
        false => fault,
    };
    parse::<T>(text.as_bytes()).map_err(unreadable)?;
    Ok(text.into_bytes())
}

pub fn from_bytes<T: DeserializeOwned>(name: &str, text: &[u8]) -> Result<T, Fault> {
    let header = parse::<IgnoredAny>(text)?;
    check_header(name, FIRST_VERSION, &header.r#type, &header.version.to_string())?;
    Ok(parse(text)?.options)
}

/// Gives a type of options `save` and `load`. A module tells apart types of one name.
macro_rules! stored_as_json {
    ($name:ident $(in $module:ident)?) => {
        impl $name {
            /// Replaces the file at `path`, atomically, with these options as versioned JSON.
            ///
            /// # Errors
            /// If the file cannot be written, or the options could not be read back.
            pub fn save(&self, path: impl AsRef<std::path::Path>) -> Result<(), $crate::FileError> {
                $crate::file::save(
                    path.as_ref(),
                    $crate::file::json::to_bytes(concat!($(stringify!($module), "::",)? stringify!($name)), self),
                )
            }

            /// The options that [`save`](Self::save) wrote.
            ///
            /// # Errors
            /// If the file cannot be read, is malformed, is of another type or a later version, or
            /// holds a value that the ops would refuse.
            pub fn load(path: impl AsRef<std::path::Path>) -> Result<Self, $crate::FileError> {
                $crate::file::load(path.as_ref(), |text| {
                    $crate::file::json::from_bytes(concat!($(stringify!($module), "::",)? stringify!($name)), text)
                })
            }
        }
    };
}
pub(crate) use stored_as_json;
