//! Runs one `#[cube]` function on a GPU, through CubeCL, or on the CPU, as plain Rust.

mod arguments;
mod bounds;
mod buffer;
mod copy;
mod exec;
mod gpu;
mod host;
mod launch;
mod limits;
mod local;
mod scan;
mod sum;
mod tally;
mod view;
mod view_expand;

pub use buffer::{Buffer, Dtype};
pub use exec::Exec;
pub use limits::size_refusal;

pub(crate) use arguments::{Binding, Field, Item, Label, Team, arguments, constant_fields};
pub(crate) use buffer::Element;

pub(crate) use gpu::Gpu;
pub(crate) use host::{Hints, ZONES};
pub(crate) use local::{Divisor, Local, sequence};
pub(crate) use scan::{TeamShape, team_scan};
pub(crate) use sum::Sum;
pub(crate) use tally::Tally;
pub(crate) use view::{In, Out, Quad, View};
