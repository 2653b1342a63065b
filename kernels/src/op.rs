//! What every op implements.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::math::Real;
use crate::runtime::{Buffer, Exec};

/// A struct of named tensors that travels as a list.
pub trait Slots<T>: Default {
    const NAMES: &'static [&'static str];

    fn into_list(self) -> Vec<T>;

    /// Takes one tensor from `list` for each name.
    fn from_list(list: &mut impl Iterator<Item = T>) -> Self;
}

/// Declares a [`Slots`] struct.
macro_rules! slots {
    ($(#[$attribute:meta])* $name:ident { $($(#[$field_attribute:meta])* $field:ident),* $(,)? }) => {
        $(#[$attribute])*
        #[derive(Default)]
        pub struct $name<T> {
            $($(#[$field_attribute])* pub $field: T),*
        }

        impl<T: Default> $crate::op::Slots<T> for $name<T> {
            const NAMES: &'static [&'static str] = &[$(stringify!($field)),*];

            fn into_list(self) -> Vec<T> {
                vec![$(self.$field),*]
            }

            fn from_list(list: &mut impl Iterator<Item = T>) -> Self {
                Self { $($field: list.next().expect("a call has a tensor for every slot")),* }
            }
        }
    };
}
pub(crate) use slots;

/// An op's options and launches. The caller has checked the shapes and allocated the outputs,
/// densely. An absent output is not wanted.
pub trait Op: Serialize + DeserializeOwned {
    const NAME: &'static str;
    type Inputs<T: Default>: Slots<T>;
    type Outputs<T: Default>: Slots<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &Self::Inputs<Buffer>,
        outputs: &Self::Outputs<Buffer>,
    );

    /// Overwrites each gradient in `pass.to_inputs` that is present.
    fn backward<R: Real>(&self, _exec: &Exec, _pass: &Backward<Self>) {
        unreachable!("{} has no float input to differentiate by", Self::NAME);
    }
}

/// The tensors of a backward pass, in the order they travel in. Throughout this crate, the gradient
/// "by" `x`, often named `by_x`, is that of the loss with respect to `x`.
pub struct Backward<O: Op> {
    pub inputs: O::Inputs<Buffer>,
    /// The outputs that the caller saved.
    pub outputs: O::Outputs<Buffer>,
    /// The gradients by the outputs. An absent one is zero.
    pub from_outputs: O::Outputs<Buffer>,
    pub to_inputs: O::Inputs<Buffer>,
}
