//! Configurations that refuse bad values as they are loaded. `burn-geometry-models` shares this
//! module, which is not public API.

/// Implements `Deserialize` for a struct with a method `check(&self) -> Result<(), String>`. Unknown
/// fields are refused, and so is whatever fails that check.
#[doc(hidden)]
#[macro_export]
macro_rules! __deserialize_checked {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $ty:ty),* }) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                #[serde(deny_unknown_fields)]
                struct $name {
                    $($(#[$attribute])* $field: $ty,)*
                }

                let $name { $($field),* } = $name::deserialize(deserializer)?;
                let loaded = Self { $($field),* };
                loaded.check().map(|()| loaded).map_err(serde::de::Error::custom)
            }
        }
    };
}
pub use __deserialize_checked as deserialize_checked;

/// Declares what `#[derive(Config)]` would, but with [`deserialize_checked`], for which Burn's
/// derive leaves no room. `new` takes the fields of the first block, and those with defaults get
/// builders.
#[doc(hidden)]
#[macro_export]
macro_rules! __config {
    (
        $(#[$attribute:meta])*
        $name:ident { $($(#[$doc:meta])* $field:ident: $ty:ty;)* }
        defaults {
            $($(#[$extra_doc:meta])* $extra:ident, $builder:ident: $extra_ty:ty = $default:expr;)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, serde::Serialize)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$doc])* pub $field: $ty,)*
            $($(#[$extra_doc])* pub $extra: $extra_ty,)*
        }

        impl $name {
            /// These values, with the defaults of the other fields:
            $(#[doc = concat!("- `", stringify!($extra), "` is `", stringify!($default), "`.")])*
            pub fn new($($field: $ty),*) -> Self {
                Self { $($field,)* $($extra: $default,)* }
            }

            $(
                #[doc = concat!("Sets [`", stringify!($extra), "`](Self::", stringify!($extra), ").")]
                pub fn $builder(mut self, $extra: $extra_ty) -> Self {
                    self.$extra = $extra;
                    self
                }
            )*
        }

        $crate::__deserialize_checked!($name { $($field: $ty,)* $($(#[$extra_doc])* $extra: $extra_ty),* });

        impl burn::config::Config for $name {}

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(&burn::config::config_to_json(self))
            }
        }
    };
}
pub use __config as config;

/// The ops' limits on the points or nodes along an axis, and on a tensor's elements.
pub(crate) const MOST_POSITIONS: usize = 1 << 24;
const MOST_ELEMENTS: u64 = 1 << 40;

/// Whether a tensor of this shape is within the ops' size limits.
pub fn is_within_limits(shape: &[usize]) -> bool {
    let elements = shape.iter().fold(1u64, |count, &size| count.saturating_mul(size as u64));
    elements <= MOST_ELEMENTS && shape.iter().all(|&size| size < 1 << 31)
}

/// An error that says what `config` must have, unless that `holds`.
pub fn ensure(holds: bool, config: &impl std::fmt::Debug, needs: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("must have {needs}, got {config:?}")) }
}
