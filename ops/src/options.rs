//! What the options of all ops share.

use std::fmt::{Debug, Display};

use serde::{Deserialize, Deserializer, Serialize};

/// What fills the slots of a result that hold nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Padding {
    /// NaN, or -1 for integers, so that a forgotten mask is loud.
    #[default]
    Nan,
    /// Zero, which is safe to feed to a layer. Indices are still -1, since 0 is a real one.
    Zero,
}

impl Padding {
    pub(crate) fn is_zero(self) -> bool {
        self == Self::Zero
    }
}

/// Declares an options struct with defaults, builders and serde.
macro_rules! options {
    (
        $(#[$attribute:meta])*
        $name:ident $(in $module:ident)? { $($(#[$doc:meta])* $field:ident, $builder:ident: $ty:ty = $default:expr;)* }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$doc])* pub $field: $ty,)*
        }

        $crate::file::json::stored_as_json!($name $(in $module)?);

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $name {
            $(
                #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
                #[must_use]
                pub fn $builder(mut self, $field: impl Into<$ty>) -> Self {
                    self.$field = $field.into();
                    self
                }
            )*
        }
    };
}
pub(crate) use options;

/// Deserializes a value of which `holds` is true, so that a bad one is refused on loading and does not
/// panic in an op. `rule` says what it must be.
pub(crate) fn checked<'de, D: Deserializer<'de>, T: Deserialize<'de> + Debug>(
    deserializer: D,
    rule: impl Display,
    holds: impl FnOnce(&T) -> bool,
) -> Result<T, D::Error> {
    let value = T::deserialize(deserializer)?;
    match holds(&value) {
        true => Ok(value),
        false => Err(serde::de::Error::custom(format_args!("{rule}, got {value:?}"))),
    }
}

/// Declares a module that stores the field of its name: an optional distance, which is at least 0.
macro_rules! limit {
    ($field:ident) => {
        pub(crate) mod $field {
            use serde::ser::Error;
            use serde::{Deserializer, Serialize, Serializer};

            const RULE: &str = concat!("`", stringify!($field), "` must be at least 0");

            fn holds(limit: &Option<f64>) -> bool {
                limit.is_none_or(|limit| limit >= 0.0)
            }

            /// The limit as a number.
            #[track_caller]
            pub fn checked(op: &str, limit: Option<f64>) -> f64 {
                let (argument, limit) =
                    (concat!("options.", stringify!($field)), limit.unwrap_or(f64::INFINITY));
                crate::check::require!(op, argument, limit >= 0.0, "be at least 0", limit);
                limit
            }

            /// JSON would turn NaN into `null`, which loads as no limit.
            pub fn serialize<S: Serializer>(limit: &Option<f64>, to: S) -> Result<S::Ok, S::Error> {
                match holds(limit) {
                    true => limit.serialize(to),
                    false => Err(S::Error::custom(format_args!("{RULE}, got {limit:?}"))),
                }
            }

            pub fn deserialize<'de, D: Deserializer<'de>>(
                from: D,
            ) -> Result<Option<f64>, D::Error> {
                super::checked(from, RULE, holds)
            }
        }
    };
}
limit!(range);
limit!(max_distance);

/// Stores a non-finite float as text in formats such as JSON, which have no number for it.
pub(crate) mod any_float {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        if value.is_finite() || !serializer.is_human_readable() {
            serializer.serialize_f64(*value)
        } else {
            serializer.collect_str(value)
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a number, or \"NaN\", \"inf\" or \"-inf\"")]
        enum Stored {
            Number(f64),
            Text(String),
        }
        if !deserializer.is_human_readable() {
            return f64::deserialize(deserializer);
        }
        match Stored::deserialize(deserializer)? {
            Stored::Number(value) => Ok(value),
            Stored::Text(text) => text.parse().map_err(D::Error::custom),
        }
    }
}
