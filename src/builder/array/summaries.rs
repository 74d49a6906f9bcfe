//! Sums, means and extremes over axes.

use super::{AxisIndex, AxisList, index_type};
use crate::builder::Value;
use crate::error::{Error, Result};
use crate::ir::Direction;
use crate::tensor::{ArrayShape, ElementKind, ElementType, other_axes};

/// # Sums and extremes
///
/// These drop the axes that they reduce: `x.sum(-1)`, `x.mean([0, 2])`, `x.max(..)`.
impl Value<'_> {
    /// The sum over `axes`.
    #[doc(alias = "sum_axis")]
    #[track_caller]
    pub fn sum(self, axes: impl AxisList) -> Self {
        self.builder.record(|| Ok(self.reduce(0, self.summable("sum")?.axes("sum", axes)?, |sum, next| sum + next)))
    }

    /// The mean of floats or complex numbers over `axes`; of none, NaN.
    #[doc(alias = "mean_axis")]
    #[track_caller]
    pub fn mean(self, axes: impl AxisList) -> Self {
        self.builder.record(|| {
            let shape = self.array("mean")?;
            let axes = shape.axes("mean", axes)?;
            let count: f64 = axes.iter().map(|&axis| shape.dimensions[axis] as f64).product();
            let mean = |x: Self| Ok(x.sum(axes) / count);
            if shape.element.is_complex() { mean(self) } else { Ok(self.on_floats("mean", mean)) }
        })
    }

    /// The mean squared distance of floats from their mean, over `axes`.
    #[doc(alias = "variance", alias = "var_axis")]
    #[track_caller]
    pub fn var(self, axes: impl AxisList) -> Self {
        self.on_floats("var", |x| {
            let shape = x.array("var")?;
            let axes = shape.axes("var", axes)?;
            let kept = other_axes(shape.rank(), &axes);
            Ok((x - x.mean(&axes[..]).broadcast_in_dim(shape.dimensions.clone(), kept)).square().mean(axes))
        })
    }

    /// The greatest element over `axes`: NaN if there is one, and of none the type's least value.
    /// For the greater of two arrays, see [`maximum`](Self::maximum).
    #[doc(alias = "reduce_max", alias = "any")]
    #[track_caller]
    pub fn max(self, axes: impl AxisList) -> Self {
        self.builder.record(|| {
            Ok(self.reduce(self.extreme("max", false)?, self.array("max")?.axes("max", axes)?, Self::maximum))
        })
    }

    /// The least element over `axes`: NaN if there is one, and of none the type's greatest value.
    /// For the lesser of two arrays, see [`minimum`](Self::minimum).
    #[doc(alias = "reduce_min", alias = "all")]
    #[track_caller]
    pub fn min(self, axes: impl AxisList) -> Self {
        self.builder.record(|| {
            Ok(self.reduce(self.extreme("min", true)?, self.array("min")?.axes("min", axes)?, Self::minimum))
        })
    }

    /// The position along `axis` of the first NaN, or else of the first greatest element. It is an `s32`, or an
    /// `s64` if the axis is too long for that.
    #[track_caller]
    pub fn argmax(self, axis: impl AxisIndex) -> Self {
        self.builder.record(|| self.position_of_first("argmax", Direction::Gt, axis))
    }

    /// As [`argmax`](Self::argmax), for the least element.
    #[track_caller]
    pub fn argmin(self, axis: impl AxisIndex) -> Self {
        self.builder.record(|| self.position_of_first("argmin", Direction::Lt, axis))
    }

    /// The running sum along `axis`, each element's own included.
    #[track_caller]
    pub fn cumsum(self, axis: impl AxisIndex) -> Self {
        self.builder
            .record(|| Ok(self.accumulate(0, self.summable("cumsum")?.axis("cumsum", axis)?, |sum, next| sum + next)))
    }

    fn summable(self, op: &str) -> Result<ArrayShape> {
        let shape = self.array(op)?;
        if shape.element == ElementType::Pred {
            return Err(Error::invalid_program(format!("{op}: takes numbers, not {shape}; `convert` it first")));
        }
        Ok(shape)
    }

    fn position_of_first(self, op: &str, better: Direction, axis: impl AxisIndex) -> Result<Self> {
        let (builder, shape) = (self.builder, self.array(op)?);
        let axis = shape.axis(op, axis)?;
        if shape.dimensions[axis] == 0 {
            return Err(Error::invalid_program(format!("{op}: axis {axis} of {shape} is empty")));
        }
        let index = index_type(shape.dimensions[axis]);
        let initial = [self.extreme(op, better == Direction::Lt)?, builder.scalar_of(op, 0, index)?];
        let positions = builder.iota(shape.with_element(index), axis);
        let [_, position] = builder.reduce([self, positions], initial, [axis], |[best, best_at], [next, next_at]| {
            let wins = best.compare(better, next, []) | best.ne(best);
            let stays = wins | (best.eq(next) & best_at.lt(next_at));
            [wins.select(best, next), stays.select(best_at, next_at)]
        });
        Ok(position)
    }

    fn extreme(self, op: &str, greatest: bool) -> Result<Self> {
        let (builder, shape) = (self.builder, self.array(op)?);
        let (element, infinity) = (shape.element, if greatest { f64::INFINITY } else { f64::NEG_INFINITY });
        match element.kind() {
            ElementKind::Pred => builder.scalar_of(op, greatest, element),
            ElementKind::Float => builder.scalar_of(op, infinity, element),
            ElementKind::Complex => {
                Err(Error::invalid_program(format!("{op}: the elements of {shape} have no least or greatest")))
            }
            ElementKind::Signed | ElementKind::Unsigned if greatest => {
                builder.scalar_of(op, *element.integers().end() as u64, element)
            }
            ElementKind::Signed | ElementKind::Unsigned => {
                builder.scalar_of(op, *element.integers().start() as i64, element)
            }
        }
    }

    /// Applies a formula of several steps to floats. Half-precision ones go through it as `f32` and are rounded
    /// once, since a sum or a count on the way could overflow them.
    #[track_caller]
    pub(super) fn on_floats(self, op: &str, formula: impl FnOnce(Self) -> Result<Self>) -> Self {
        self.builder.record(|| {
            let shape = self.array(op)?;
            if !shape.element.is_float() {
                return Err(Error::invalid_program(format!("{op}: takes floats, not {shape}; `convert` it first")));
            }
            Ok(formula(self.convert(shape.element.accumulator()))?.convert(shape.element))
        })
    }
}
