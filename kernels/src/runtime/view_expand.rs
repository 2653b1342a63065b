//! The GPU's side of [`View`]: what CubeCL emits for each primitive.

use std::marker::PhantomData;

use cubecl::ir::{ExpandValue, Scope};
use cubecl::prelude::*;

use super::arguments::Binding;
use super::bounds::check_part;
use super::buffer::Memory;
use super::limits::may_load_padding;
use super::view::View;
use super::words::*;
use crate::math::{Dtype, Element, QuadExpand};

type Words = [Vector<Stored, Lanes>];
pub(super) type Index = NativeExpand<usize>;

/// What is known of a view when its kernel is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub present: bool,
    /// Whether the buffer is absent because it has an axis of size 0.
    empty: bool,
    dtype: Dtype,
    /// The elements that one memory instruction moves.
    lanes: usize,
    width: usize,
    accumulates: bool,
    /// Strides of 0 and 1 are common and save a multiplication.
    constant_strides: [Option<usize>; 3],
}

impl Layout {
    pub fn of(binding: &Binding) -> Self {
        let present = binding.buffer.is_present();
        let [_, item, lane] = binding.strides;
        let dense_items = item == lane * binding.width.max(1) || item == 1 && lane == 0;
        let constant_strides = match present {
            true => [None, (dense_items && item <= 4).then_some(item), (lane <= 1).then_some(lane)],
            false => [Some(0); 3],
        };
        Self {
            present,
            empty: binding.buffer.shape.contains(&0),
            dtype: binding.buffer.dtype,
            lanes: vector_lanes(binding),
            width: binding.width,
            accumulates: binding.accumulates,
            constant_strides,
        }
    }

    /// Passes the buffer and its run-time strides to a launch.
    pub fn register(&self, binding: Binding, launcher: &mut KernelLauncher) {
        for (stride, constant) in binding.strides.into_iter().zip(self.constant_strides) {
            if constant.is_none() {
                <usize as LaunchArg>::register(stride, launcher);
            }
        }
        let length = binding.buffer.span().next_multiple_of(self.lanes);
        if let Memory::Device(handle) = binding.buffer.memory {
            // SAFETY: the handle holds the span, and `vector_lanes` checked its last vector.
            let argument = unsafe { BufferArg::from_raw_parts(handle, length) };
            launcher.register_buffer(argument, self.dtype.size() * self.lanes);
        }
    }

    pub fn expand_strides(&self, builder: &mut KernelBuilder) -> [Index; 3] {
        self.constant_strides.map(|constant| match constant {
            Some(stride) => stride.into_expand(&builder.scope),
            None => <usize as LaunchArg>::expand(&(), builder),
        })
    }

    fn declare(&self, scope: &Scope) {
        scope.register_type::<Stored>(self.dtype.elem_type());
        scope.register_size::<Lanes>(self.lanes);
    }
}

/// The widest vector that the view's accesses are aligned to.
fn vector_lanes(binding: &Binding) -> usize {
    let Memory::Device(handle) = &binding.buffer.memory else {
        return 1;
    };
    let [row, item, lane] = binding.strides;
    let (lanes, aligned) = if binding.paired {
        (4, may_load_padding())
    } else {
        let lanes = binding.width.next_power_of_two();
        let fills = lanes == binding.width || !binding.is_written() && may_load_padding();
        (lanes, fills && row.is_multiple_of(lanes) && item.is_multiple_of(lanes))
    };
    let size = binding.buffer.dtype.size();
    let usable = aligned
        && lane == 1
        && binding.buffer.dtype == binding.element
        && handle.offset_start.unwrap_or(0).is_multiple_of((lanes * size) as u64)
        && handle.size_in_used() as usize >= binding.buffer.span().next_multiple_of(lanes) * size;
    if usable { lanes } else { 1 }
}

#[derive(Clone)]
pub struct ViewExpand<T> {
    words: Option<ExpandValue>,
    strides: [Index; 3],
    layout: Layout,
    shared_len: usize,
    /// Where a part of a shared view starts.
    start: Option<Index>,
    element: PhantomData<T>,
}

/// The traits that CubeCL asks of an expanded type whose contents never change.
macro_rules! handle_traits {
    ($expand:ident<$generic:ident: $bound:ident>) => {
        impl<$generic: $bound> IntoExpand for $expand<$generic> {
            type Expand = Self;

            fn into_expand(self, _: &Scope) -> Self {
                self
            }
        }

        impl<$generic: $bound> ExpandTypeClone for $expand<$generic> {
            fn clone_unchecked(&self) -> Self {
                self.clone()
            }
        }

        impl<$generic: $bound> IntoMut for $expand<$generic> {
            fn into_mut(self, _: &Scope) -> Self {
                self
            }
        }

        impl<$generic: $bound> CubeDebug for $expand<$generic> {}

        impl<$generic: $bound> AsRefExpand for $expand<$generic> {
            fn __expand_ref_method(&self, _: &Scope) -> &Self {
                self
            }
        }

        impl<$generic: $bound> AsMutExpand for $expand<$generic> {
            fn __expand_ref_mut_method(&mut self, _: &Scope) -> &mut Self {
                self
            }
        }
    };
}
pub(super) use handle_traits;
handle_traits!(ViewExpand<T: Element>);

impl<T: Element> CubeType for View<T> {
    type ExpandType = ViewExpand<T>;
}

impl<T: Element> LaunchArg for View<T> {
    type RuntimeArg = Binding;
    type CompilationArg = Layout;

    fn register(binding: Binding, launcher: &mut KernelLauncher) -> Layout {
        let layout = Layout::of(&binding);
        layout.register(binding, launcher);
        layout
    }

    fn expand(layout: &Layout, builder: &mut KernelBuilder) -> ViewExpand<T> {
        let strides = layout.expand_strides(builder);
        let words = layout.present.then(|| {
            layout.declare(&builder.scope);
            <Words as LaunchArg>::expand(&BufferCompilationArg { inplace: None }, builder).expand
        });
        ViewExpand {
            words,
            strides,
            layout: *layout,
            shared_len: 0,
            start: None,
            element: PhantomData,
        }
    }
}

impl<T: Element> View<T> {
    pub fn __expand_shared(scope: &Scope, len: usize, lanes: usize) -> ViewExpand<T> {
        let strides = [0, 1, len];
        let layout = Layout {
            present: true,
            empty: false,
            dtype: T::DTYPE,
            lanes: 1,
            width: lanes,
            accumulates: false,
            constant_strides: strides.map(Some),
        };
        layout.declare(scope);
        ViewExpand {
            words: Some(Shared::<Words>::__expand_new_slice(scope, len * lanes).expand),
            strides: strides.map(|stride| stride.into_expand(scope)),
            layout,
            shared_len: len,
            start: None,
            element: PhantomData,
        }
    }
}

impl<T: Element> ViewExpand<T> {
    fn words(&self, scope: &Scope) -> Option<NativeExpand<Words>> {
        self.layout.declare(scope);
        self.words.map(Into::into)
    }

    /// The zero that an absent view reads as.
    fn nothing(&self, scope: &Scope) -> NativeExpand<T> {
        match self.layout.empty && T::DTYPE.is_float() {
            true => unfolded_zero::expand::<T>(scope),
            false => zero::expand::<T>(scope),
        }
    }

    fn placed(&self, scope: &Scope, offset: Index) -> Index {
        let Some(start) = self.start else { return offset };
        check_part(scope, offset, self.strides[2], self.shared_len);
        start.__expand_add_method(scope, offset)
    }

    pub fn __expand_part_method(&self, scope: &Scope, len: usize, index: Index) -> Self {
        let start = index.__expand_mul_method(scope, len.into_expand(scope));
        Self { shared_len: len, start: Some(self.placed(scope, start)), ..self.clone() }
    }

    pub fn __expand_is_present_method(&self, scope: &Scope) -> NativeExpand<bool> {
        self.layout.present.into_expand(scope)
    }

    pub fn __expand_shared_len_method(&self, _: &Scope) -> usize {
        self.shared_len
    }

    pub fn __expand_width_method(&self, scope: &Scope) -> Index {
        self.layout.width.into_expand(scope)
    }

    pub fn __expand_stride_method(&self, _: &Scope, axis: usize) -> Index {
        self.strides[axis]
    }

    pub fn __expand_load_method(&self, scope: &Scope, offset: Index) -> NativeExpand<T> {
        let Some(words) = self.words(scope) else {
            return self.nothing(scope);
        };
        let wide = matches!(self.layout.dtype, Dtype::I64 | Dtype::U64 | Dtype::U32);
        let saturate = wide && T::DTYPE == Dtype::I32;
        let signed = self.layout.dtype == Dtype::I64;
        load::expand::<T>(
            scope,
            &words,
            self.placed(scope, offset),
            self.layout.lanes,
            saturate,
            signed,
        )
    }

    pub fn __expand_store_method(&self, scope: &Scope, offset: Index, value: NativeExpand<T>) {
        if let Some(mut words) = self.words(scope) {
            assert_eq!(self.layout.lanes, 1, "a view of whole items is written by `set_quad`");
            let (words, offset, float) = (&mut words, self.placed(scope, offset), value.expand);
            match (T::DTYPE, self.layout.dtype.range()) {
                (Dtype::F32, Some(range)) => {
                    store_rounded::expand::<f32>(scope, words, offset, float.into(), range)
                }
                (Dtype::F64, Some(range)) => {
                    store_rounded::expand::<f64>(scope, words, offset, float.into(), range)
                }
                _ => store::expand::<T>(scope, words, offset, value, self.layout.accumulates),
            }
        }
    }

    pub fn __expand_pair_method(
        &self,
        scope: &Scope,
        offset: Index,
        step: Index,
    ) -> (NativeExpand<T>, NativeExpand<T>) {
        match self.words(scope) {
            Some(words) if self.layout.lanes == 4 => load_pair::expand::<T>(scope, &words, offset),
            _ => {
                let next = offset.__expand_add_method(scope, step);
                (self.__expand_load_method(scope, offset), self.__expand_load_method(scope, next))
            }
        }
    }

    pub fn __expand_quad_method(&self, scope: &Scope, row: Index, item: Index) -> QuadExpand<T> {
        let Layout { lanes, width, .. } = self.layout;
        let [x, y, z, w] = [0, 1, 2, 3].map(|lane: usize| match self.words(scope) {
            _ if lane >= width => self.nothing(scope),
            // The compilers merge the loads of one vector.
            Some(words) if lanes > 1 => {
                let first =
                    self.__expand_offset_method(scope, row, item, 0usize.into_expand(scope));
                load_lane::expand::<T>(scope, &words, first, lanes, lane)
            }
            _ => self.__expand_lane_method(scope, row, item, lane.into_expand(scope)),
        });
        QuadExpand { x, y, z, w }
    }

    pub fn __expand_record_method(&self, scope: &Scope, item: Index) -> QuadExpand<T> {
        match self.words(scope) {
            // With four dense lanes, the item's index is its vector's. A compiler cannot derive that from `4 * item`, which may wrap.
            Some(words) if self.layout.lanes == 4 && self.layout.constant_strides[1] == Some(4) => {
                let [x, y, z, w] =
                    [0, 1, 2, 3].map(|lane| load_lane::expand::<T>(scope, &words, item, 1, lane));
                QuadExpand { x, y, z, w }
            }
            _ => self.__expand_quad_method(scope, 0usize.into_expand(scope), item),
        }
    }

    pub fn __expand_set_record_method(&self, scope: &Scope, item: Index, quad: QuadExpand<T>) {
        self.__expand_set_quad_method(scope, 0usize.into_expand(scope), item, quad);
    }

    pub fn __expand_set_quad_method(
        &self,
        scope: &Scope,
        row: Index,
        item: Index,
        quad: QuadExpand<T>,
    ) {
        let Layout { lanes, width, accumulates, .. } = self.layout;
        match self.words(scope) {
            Some(mut words) if lanes > 1 => {
                let first =
                    self.__expand_offset_method(scope, row, item, 0usize.into_expand(scope));
                store_vector::expand::<T>(scope, &mut words, first, quad, lanes, accumulates);
            }
            _ => {
                for (lane, value) in
                    [quad.x, quad.y, quad.z, quad.w].into_iter().enumerate().take(width)
                {
                    self.__expand_set_lane_method(scope, row, item, lane.into_expand(scope), value);
                }
            }
        }
    }
}
