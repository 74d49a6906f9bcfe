//! Ops that apply a closure to single elements: reductions, windows, running reductions, scatters, maps and sorts.
//!
//! The builder's methods take bundles of arrays. The methods of the same name on [`Value`] are for one array, and
//! take a plain scalar as the initial value.

use super::array::index_type;
use super::scope::Traced;
use super::{Bundle, ComputationBuilder, Operand, Value};
use crate::error::Result;
use crate::ir::{Direction, GatherAxes, Op, Region, Window};
use crate::tensor::{ArrayShape, Axes, ElementType, Shape};

/// # Ops on several arrays at once
///
/// Their closures are given one element of each array, and but for [`map`](Self::map)'s may use nothing else from
/// outside than constants.
impl<'b> ComputationBuilder {
    /// Folds `axes` away, in any order, with `reducer(accumulators, elements)`. The other axes keep their order.
    #[track_caller]
    pub fn reduce<B: Bundle<'b>>(
        &'b self,
        arrays: B,
        initial: B,
        axes: impl IntoIterator<Item = usize>,
        reducer: impl FnOnce(B, B) -> B,
    ) -> B {
        let mut axes = Axes::from_iter(axes);
        axes.sort_unstable();
        self.fold("reduce", arrays, initial, reducer, |reducer| Op::Reduce { axes, reducer })
    }

    /// Reduces each place of a window that slides along every axis. Padding counts as `initial`.
    #[track_caller]
    pub fn reduce_window<B: Bundle<'b>>(
        &'b self,
        arrays: B,
        initial: B,
        window: &Window,
        reducer: impl FnOnce(B, B) -> B,
    ) -> B {
        self.fold("reduce_window", arrays, initial, reducer, |reducer| Op::ReduceWindow {
            window: Box::new(window.clone()),
            reducer,
        })
    }

    /// The running reduction along `axis`, each element's own included; from the far end if `reverse`.
    #[track_caller]
    pub fn accumulate<B: Bundle<'b>>(
        &'b self,
        arrays: B,
        initial: B,
        axis: usize,
        reverse: bool,
        reducer: impl FnOnce(B, B) -> B,
    ) -> B {
        self.fold("accumulate", arrays, initial, reducer, |reducer| Op::Scan { axis, reverse, reducer })
    }

    /// StableHLO's `scatter`: copies of `arrays` in which each place that an index names becomes
    /// `update(current, new)`. A window that is partly out of range is dropped.
    #[track_caller]
    pub fn scatter<B: Bundle<'b>>(
        &'b self,
        arrays: B,
        indices: Value<'b>,
        updates: B,
        axes: &GatherAxes,
        update: impl FnOnce(B, B) -> B,
    ) -> B {
        self.record_bundle(|| {
            let (arrays, updates) = (arrays.pack(self), updates.pack(self));
            indices.array("scatter")?;
            let update = Region::new(self.trace_pair(arrays, update)?.closed("scatter")?);
            self.emit_nested(Op::Scatter { axes: Box::new(axes.clone()), update }, &[arrays, indices, updates])
        })
    }

    /// Applies `function` at each index of arrays of equal dimensions. It gives one scalar, of any type.
    /// Values that it takes from outside are static operands: each call sees them whole.
    #[track_caller]
    pub fn map<B: Bundle<'b>>(&'b self, arrays: B, function: impl FnOnce(B) -> Value<'b>) -> Value<'b> {
        self.record(|| {
            let arrays = arrays.pack(self);
            let traced = self.trace([&elements_of(arrays)?], |[elements]| function(elements.unpack()))?;
            let (mut regions, captured) = self.share_captures([traced])?;
            let mut operands = self.leaves(&[arrays])?;
            let op = Op::Map { mapped: operands.len(), function: regions.remove(0) };
            operands.extend(captured);
            self.emit_leaves(op, &operands)
        })
    }

    /// Reorders all the arrays alike along `axis`, stably. `precedes(a, b)` says whether `a` must come before `b`.
    #[track_caller]
    pub fn sort_by<B: Bundle<'b>>(&'b self, arrays: B, axis: usize, precedes: impl FnOnce(B, B) -> Value<'b>) -> B {
        self.record_bundle(|| {
            let arrays = arrays.pack(self);
            let mut graph = self.trace_pair(arrays, precedes)?.closed("sort")?;
            let (first, second) = graph.parameters.split_at(graph.parameters.len() / 2);
            graph.parameters = first.iter().zip(second).flat_map(|(&first, &second)| [first, second]).collect();
            self.emit_nested(Op::Sort { axis, comparator: Region::new(graph) }, &[arrays])
        })
    }

    #[track_caller]
    fn fold<B: Bundle<'b>>(
        &'b self,
        name: &str,
        arrays: B,
        initial: B,
        reducer: impl FnOnce(B, B) -> B,
        op: impl FnOnce(Region) -> Op,
    ) -> B {
        self.record_bundle(|| {
            let (arrays, initial) = (arrays.pack(self), initial.pack(self));
            let reducer = Region::new(self.trace_pair(arrays, reducer)?.closed(name)?);
            self.emit_nested(op(reducer), &[arrays, initial])
        })
    }

    /// Traces a closure that takes one element of each of the arrays, twice over.
    fn trace_pair<B: Bundle<'b>, R: Bundle<'b>>(
        &'b self,
        arrays: Value<'b>,
        function: impl FnOnce(B, B) -> R,
    ) -> Result<Traced> {
        let elements = elements_of(arrays)?;
        self.trace([&elements; 2], |[first, second]| function(first.unpack(), second.unpack()).pack(self))
    }
}

fn elements_of(arrays: Value<'_>) -> Result<Shape> {
    Ok(arrays.shape()?.map_leaves(&mut |array| ArrayShape::scalar(array.element)))
}

/// # Reductions, windows and sorting
impl<'b> Value<'b> {
    /// Folds `axes` away, in any order, with `reducer(accumulator, element)`. The other axes keep their order.
    #[track_caller]
    pub fn reduce(
        self,
        initial: impl Operand<'b>,
        axes: impl IntoIterator<Item = usize>,
        reducer: impl FnOnce(Self, Self) -> Self,
    ) -> Self {
        self.builder.reduce(self, self.initial("reduce", initial), axes, reducer)
    }

    /// Reduces each place of a window that slides along every axis. Padding counts as `initial`.
    #[track_caller]
    pub fn reduce_window(
        self,
        initial: impl Operand<'b>,
        window: &Window,
        reducer: impl FnOnce(Self, Self) -> Self,
    ) -> Self {
        self.builder.reduce_window(self, self.initial("reduce_window", initial), window, reducer)
    }

    /// The running reduction along `axis`, each element's own included.
    #[track_caller]
    pub fn accumulate(self, initial: impl Operand<'b>, axis: usize, reducer: impl FnOnce(Self, Self) -> Self) -> Self {
        self.builder.accumulate(self, self.initial("accumulate", initial), axis, false, reducer)
    }

    /// Chooses one element at each place of `window`, and there combines that place's element of `source` into an
    /// array that starts as `initial`, with `scatter(current, new)`. This is the gradient of pooling.
    ///
    /// A window is read in row-major order, and `select(kept, next)` says whether to keep the earlier element.
    /// Padding is never chosen.
    #[track_caller]
    pub fn select_and_scatter(
        self,
        source: Self,
        initial: impl Operand<'b>,
        window: &Window,
        select: impl FnOnce(Self, Self) -> Self,
        scatter: impl FnOnce(Self, Self) -> Self,
    ) -> Self {
        let (builder, name) = (self.builder, "select_and_scatter");
        let initial = self.initial(name, initial);
        builder.record(|| {
            let select = Region::new(builder.trace_pair(self, select)?.closed(name)?);
            let scatter = Region::new(builder.trace_pair(self, scatter)?.closed(name)?);
            builder.emit(
                Op::SelectAndScatter { window: Box::new(window.clone()), select, scatter },
                &[self, source, initial],
            )
        })
    }

    #[track_caller]
    fn initial(self, op: &str, initial: impl Operand<'b>) -> Self {
        self.builder.record(|| Ok(self.builder.alike(op, [self.into(), initial.into()])?[1]))
    }

    /// Sorts each row along the last axis: ascending, stable, and with NaN last.
    #[track_caller]
    pub fn sort(self) -> Self {
        self.builder
            .record(|| Ok(self.builder.sort_by(self, self.array("sort")?.axis("sort", -1)?, Self::sorts_before)))
    }

    /// The positions that [`sort`](Self::sort) each row. They are `s32`, or `s64` if the rows are too long for that.
    #[track_caller]
    pub fn argsort(self) -> Self {
        self.builder.record(|| {
            let shape = self.array("argsort")?;
            let axis = shape.axis("argsort", -1)?;
            let index = index_type(shape.dimensions[axis]);
            if matches!(shape.element, ElementType::U32 | ElementType::U64) && index == ElementType::I32 {
                return Ok(self.apply(Op::ArgSort));
            }
            let arrays = [self, self.builder.iota(shape.with_element(index), axis)];
            Ok(self.builder.sort_by(arrays, axis, |[first, _], [second, _]| first.sorts_before(second))[1])
        })
    }

    fn sorts_before(self, other: Self) -> Self {
        if !self.array("sort").is_ok_and(|key| key.element.is_float()) {
            return self.lt(other);
        }
        // Total order alone would part -0 from +0, and put a NaN whose sign is set first.
        let canonical = |key: Self| key.ne(key).select(f64::NAN, key.eq(0).select(0, key));
        canonical(self).compare_total(Direction::Lt, canonical(other))
    }

    /// The `k` largest of each row along the last axis, largest first, and their `s32` positions.
    #[track_caller]
    pub fn top_k(self, k: usize) -> (Self, Self) {
        self.apply(Op::TopK { k }).unpack()
    }
}
