//! Runs one `#[cube]` function on a GPU, through CubeCL, or on the CPU, as plain Rust.

mod agreement;
mod arguments;
mod bounds;
mod buffer;
mod bundle;
mod compact;
mod copy;
mod exec;
mod fixed_point;
mod gpu;
mod host;
mod host_sums;
mod launch;
mod limits;
mod local;
mod poison;
mod ranges;
mod rows;
mod scan;
mod sort;
mod sum;
mod tally;
mod vectors;
mod view;
mod view_expand;
mod words;

pub use buffer::Buffer;
pub use exec::Exec;
pub use limits::size_refusal;

pub(crate) use agreement::{agreed, is_cube_active};
pub(crate) use arguments::{Binding, Field, Item, Label, Team, arguments, constant_fields};
pub(crate) use bounds::checked;
pub(crate) use bundle::{BUNDLE, Bundle};
pub(crate) use fixed_point::GROUP;
pub(crate) use gpu::{Cube, Gpu};
pub(crate) use host::{Hints, ZONES, Zoning, each_row, inlined};
pub(crate) use local::{Divisor, Local, sequence};
pub(crate) use ranges::Ranges;
pub(crate) use rows::*;
pub(crate) use scan::{TeamShape, team_scan};
pub(crate) use sort::{count_below, team_sort};
pub(crate) use sum::Sum;
pub(crate) use tally::Tally;
pub(crate) use vectors::*;
pub(crate) use view::{In, Out, View};
