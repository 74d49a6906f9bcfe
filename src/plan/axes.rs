//! Splits, merges and reorders the axes of a nest. None of this changes what it computes.

use std::ops::Range;

use super::expr::Expr;
use super::index::{Atom, Index, Var, gcd};
use super::nest::{Axis, Combiner, Nest, Role};

/// Splits axes so that quotients and remainders of them become axes themselves.
pub fn split_divided(mut nest: Nest) -> Nest {
    loop {
        let splittable =
            (0..nest.axes.len()).filter(|&axis| nest.axes[axis].role != Role::Reduced || nest.may_reorder_terms());
        let mut splits = splittable.flat_map(|axis| periods(&nest, axis).into_iter().map(move |period| (axis, period)));
        let divides =
            |&(axis, period): &(usize, i64)| period < nest.axes[axis].extent && nest.axes[axis].extent % period == 0;
        let Some((axis, inner)) = splits.find(divides) else { return nest };
        nest = split(&nest, axis, inner);
    }
}

pub fn split(nest: &Nest, axis: usize, inner: i64) -> Nest {
    let Axis { extent, role } = nest.axes[axis];
    let index = (Index::axis(axis, extent / inner) * inner).plus(&Index::axis(axis + 1, inner), 1);
    let halves = [Axis { extent: extent / inner, role }, Axis { extent: inner, role }];
    nest.with_axes_replaced(axis..axis + 1, &halves, &[index], |_| None)
}

/// The part of a nest in a range along one axis.
pub fn sliced(nest: &Nest, axis: usize, range: Range<i64>) -> Nest {
    let part = Axis { extent: range.end - range.start, ..nest.axes[axis] };
    nest.with_axes_replaced(axis..axis + 1, &[part], &[Index::axis(axis, part.extent) + range.start], |_| None)
}

/// For each quotient and remainder that an axis is in, the steps along the axis after which it repeats.
pub fn periods(nest: &Nest, axis: usize) -> Vec<i64> {
    let mut periods = Vec::new();
    for index in nest.indices() {
        index.visit(&mut |atom| {
            if let Atom::Quotient(inner, divisor) | Atom::Remainder(inner, divisor) = atom {
                periods.push(divisor / gcd(inner.stride(axis), *divisor));
            }
        });
    }
    periods.retain(|&period| period > 1);
    periods
}

/// Merges neighbouring axes that every index walks as if they were one.
pub fn merge_contiguous(mut nest: Nest) -> Nest {
    for outer in (0..nest.axes.len().saturating_sub(1)).rev() {
        let is_contiguous = |index: &Index| walks_as_one(&nest, index, outer);
        let tests_allow = nest.tests().all(|test| is_contiguous(test) || stretched(&nest, test, outer).is_some());
        let addresses = nest.reads().chain(nest.writes()).map(|place| &place.offset);
        let positions = nest.exprs.iter().filter(|(_, expr)| matches!(expr, Expr::Position(_)));
        if can_merge(&nest, outer)
            && tests_allow
            && addresses.chain(positions.flat_map(|(_, expr)| expr.indices())).all(is_contiguous)
        {
            nest = merge(&nest, outer);
        }
    }
    nest
}

pub fn can_merge(nest: &Nest, outer: usize) -> bool {
    nest.axes[outer].role == nest.axes[outer + 1].role
}

/// Makes one axis of `outer` and the next. An index that does not walk them as one gains a quotient or a remainder.
pub fn merge(nest: &Nest, outer: usize) -> Nest {
    let (Axis { extent, role }, inner) = (nest.axes[outer], nest.axes[outer + 1].extent);
    let indices: [Index; 2] = Index::axis(outer, extent * inner).divide(inner).into();
    let merged = [Axis { extent: extent * inner, role }];
    nest.with_axes_replaced(outer..outer + 2, &merged, &indices, |test| stretched(nest, test, outer))
}

fn walks_as_one(nest: &Nest, index: &Index, outer: usize) -> bool {
    let in_step = |index: &Index| index.stride(outer) == index.stride(outer + 1) * nest.axes[outer + 1].extent;
    let mut holds = in_step(index);
    index.visit(&mut |atom| {
        if let Atom::Quotient(inner, _) | Atom::Remainder(inner, _) = atom {
            holds &= in_step(inner);
        }
    });
    holds
}

/// An equal test that walks `outer` and the next axis as one, for a test of `outer` alone.
fn stretched(nest: &Nest, test: &Index, outer: usize) -> Option<Index> {
    let (direction, extent) = (test.stride(outer), nest.axes[outer + 1].extent);
    (test.is_affine() && direction.abs() == 1 && test.stride(outer + 1) == 0).then(|| {
        (test.clone() * extent).plus(&nest.index_along(outer + 1), direction)
            + if direction < 0 { extent - 1 } else { 0 }
    })
}

/// Orders the reduced axes of a sum of products so that the innermost takes the shortest steps through memory.
pub fn order_reduced(nest: Nest) -> Nest {
    let reduced: Vec<_> = nest.axes_with(Role::Reduced).collect();
    let mut sorted = reduced.clone();
    sorted.sort_by_key(|&axis| -nest.reads().map(|place| place.offset.stride(axis).abs()).sum::<i64>());
    if sorted == reduced || !nest.folds.iter().all(|fold| fold.combiner == Combiner::Dot) {
        return nest;
    }
    let mut order: Vec<_> = (0..nest.axes.len()).collect();
    reduced.iter().zip(sorted).for_each(|(&position, axis)| order[position] = axis);
    permuted(&nest, &order)
}

/// The nest with these of its axes, outermost first.
pub fn permuted(nest: &Nest, order: &[usize]) -> Nest {
    let moved = |var| {
        let position = order.iter().position(|&axis| Var::Axis(axis as u8) == var)?;
        Some(Index::axis(position, nest.axes[order[position]].extent))
    };
    nest.rewritten(order.iter().map(|&axis| nest.axes[axis]).collect(), &moved)
}
