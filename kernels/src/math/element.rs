//! The types that numbers are stored and computed in.

use cubecl::ir::{ElemType, FloatKind, IntKind, UIntKind};
use cubecl::prelude::*;
use num_traits::AsPrimitive;

/// How a buffer stores an element. Booleans are unsigned integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dtype {
    F64,
    #[default]
    F32,
    F16,
    BF16,
    I64,
    I32,
    I16,
    I8,
    U64,
    U32,
    U16,
    U8,
}

impl Dtype {
    pub fn size(self) -> usize {
        match self {
            Self::F64 | Self::I64 | Self::U64 => 8,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F16 | Self::BF16 | Self::I16 | Self::U16 => 2,
            Self::I8 | Self::U8 => 1,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F64 | Self::F32 | Self::F16 | Self::BF16)
    }

    /// An integer type's lowest value, and one more than its highest.
    pub(crate) fn range(self) -> Option<(i128, i128)> {
        let count = 1 << (8 * self.size());
        match self {
            Self::I64 | Self::I32 | Self::I16 | Self::I8 => Some((-count / 2, count / 2)),
            Self::U64 | Self::U32 | Self::U16 | Self::U8 => Some((0, count)),
            Self::F64 | Self::F32 | Self::F16 | Self::BF16 => None,
        }
    }

    pub(crate) fn elem_type(self) -> ElemType {
        match self {
            Self::F64 => ElemType::Float(FloatKind::F64),
            Self::F32 => ElemType::Float(FloatKind::F32),
            Self::F16 => ElemType::Float(FloatKind::F16),
            Self::BF16 => ElemType::Float(FloatKind::BF16),
            Self::I64 => ElemType::Int(IntKind::I64),
            Self::I32 => ElemType::Int(IntKind::I32),
            Self::I16 => ElemType::Int(IntKind::I16),
            Self::I8 => ElemType::Int(IntKind::I8),
            Self::U64 => ElemType::UInt(UIntKind::U64),
            Self::U32 => ElemType::UInt(UIntKind::U32),
            Self::U16 => ElemType::UInt(UIntKind::U16),
            Self::U8 => ElemType::UInt(UIntKind::U8),
        }
    }
}

/// A type that kernels compute in, whatever the buffer stores.
pub trait Element: Numeric + Send + Sync + AsPrimitive<f64> + AsPrimitive<i128> {
    const DTYPE: Dtype;
    fn from_float(value: f64) -> Self;
    /// Saturates, so that a huge count or index does not wrap into a plausible one.
    fn from_integer(value: i128) -> Self;
}

macro_rules! elements {
    ($($ty:ty => $dtype:ident),*) => {$(
        impl Element for $ty {
            const DTYPE: Dtype = Dtype::$dtype;

            fn from_float(value: f64) -> Self {
                value as $ty
            }

            fn from_integer(value: i128) -> Self {
                value.clamp(<$ty>::MIN as i128, <$ty>::MAX as i128) as $ty
            }
        }
    )*};
}
elements!(f32 => F32, f64 => F64, i32 => I32, u32 => U32, i64 => I64, u64 => U64);

/// Up to four lanes of one item. Lanes beyond the last axis are zero.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Quad<T: Element> {
    pub x: T,
    pub y: T,
    pub z: T,
    pub w: T,
}

#[cube]
impl<T: Element> Quad<T> {
    #[host_inline]
    pub fn new(x: T, y: T, z: T, w: T) -> Quad<T> {
        Quad::<T> { x, y, z, w }
    }
}
