//! What the options of all ops share.

use serde::{Deserialize, Serialize};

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
        $name:ident { $($(#[$doc:meta])* $field:ident, $builder:ident: $ty:ty = $default:expr;)* }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$doc])* pub $field: $ty,)*
        }

        $crate::file::json::stored_as_json!($name);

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
