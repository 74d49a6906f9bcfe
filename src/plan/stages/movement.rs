//! Ops that only move data, as arithmetic on the index that their user asks for.

use super::NestBuilder;
use crate::ir::{GatherAxes, Node, Op, PadAxis, ValueId};
use crate::plan::index::{ExprId, Index, Negative};
use crate::tensor::{other_axes, pick, reshape_runs};

impl NestBuilder<'_> {
    pub(super) fn moved(&mut self, node: &Node, index: &[Index]) -> ExprId {
        let operand = node.operands[0];
        let (from, to) = (self.dimensions(operand), self.dimensions(node.results[0]));
        let mut source = index.to_vec();
        match &node.op {
            Op::Broadcast { axes, .. } => {
                source = axes
                    .iter()
                    .zip(from)
                    .map(|(&axis, &size)| if size == 1 { 0.into() } else { index[axis].clone() })
                    .collect();
            }
            Op::Reshape(_) => source = reshaped(index, to, from),
            Op::Transpose(permutation) => {
                permutation.iter().zip(index).for_each(|(&axis, at)| source[axis] = at.clone())
            }
            Op::Reverse(axes) => {
                axes.iter().for_each(|&axis| source[axis] = index[axis].clone() * -1 + (from[axis] as i64 - 1))
            }
            Op::Slice(slices) => {
                for ((at, slice), &size) in source.iter_mut().zip(slices).zip(to) {
                    *at = at.clone() * if size == 1 { 0 } else { slice.stride as i64 } + slice.start as i64;
                }
            }
            Op::DynamicSlice(_) => {
                let starts = self.starts(&node.operands[1..], from, to);
                source = starts.into_iter().zip(index).map(|(start, at)| start.plus(at, 1)).collect();
            }
            Op::Gather { axes, slice_sizes } => {
                let limit = |axis: usize| ((from[axis] - slice_sizes[axis]) as i64, Negative::Low);
                source = self.window_position(axes, from.len(), node.operands[1], index, limit).0;
            }
            Op::Concatenate { axis } => {
                let starts = node.operands.iter().scan(0, |end, &piece| {
                    let start = *end;
                    *end += self.dimensions(piece)[*axis] as i64;
                    Some((start, piece))
                });
                return self.concatenated(&starts.collect::<Vec<_>>(), *axis, index);
            }
            Op::Pad(padding) => {
                return self.overlaid(operand, padding, index, |this| this.element(node.operands[1], &[]));
            }
            Op::DynamicUpdateSlice => {
                let update = node.operands[1];
                let starts = self.starts(&node.operands[2..], from, self.dimensions(update));
                let inner: Vec<_> = index.iter().zip(&starts).map(|(at, start)| at.clone().plus(start, -1)).collect();
                return self.within(update, inner, Vec::new(), |this| this.element(operand, index));
            }
            op => unreachable!("{} does not only move data", op.name()),
        }
        self.element(operand, &source)
    }

    /// Where a window of `sizes` starts, so that it fits in `dimensions`.
    pub(super) fn starts(&mut self, starts: &[ValueId], dimensions: &[usize], sizes: &[usize]) -> Vec<Index> {
        (0..starts.len())
            .map(|axis| self.clamped(starts[axis], &[], (dimensions[axis] - sizes[axis]) as i64, Negative::Low))
            .collect()
    }

    /// The place in a gather's or a scatter's operand that `index`, in its result or its updates, stands for; and
    /// where the window starts along each axis of `axes.index_map`, clamped to what `limit` says for that axis.
    pub(super) fn window_position(
        &mut self,
        axes: &GatherAxes,
        rank: usize,
        indices: ValueId,
        index: &[Index],
        limit: impl Fn(usize) -> (i64, Negative),
    ) -> (Vec<Index>, Vec<Index>) {
        let mut position = vec![Index::default(); rank];
        let spanned = axes.spanned(rank).into_iter();
        spanned.zip(&axes.window).for_each(|(axis, &along)| position[axis] = index[along].clone());

        let outside_window = other_axes(index.len(), &axes.window).into_iter();
        let mut which: Vec<_> = outside_window.map(|axis| index[axis].clone()).collect();
        let has_parts = axes.index_vector < self.dimensions(indices).len();
        if has_parts {
            which.insert(axes.index_vector, 0.into());
        }
        axes.operand_batching
            .iter()
            .zip(&axes.index_batching)
            .for_each(|(&axis, &along)| position[axis] = which[along].clone());

        let mut starts = Vec::new();
        for (part, &axis) in axes.index_map.iter().enumerate() {
            if has_parts {
                which[axes.index_vector] = (part as i64).into();
            }
            let (high, negative) = limit(axis);
            starts.push(self.clamped(indices, &which, high, negative));
            position[axis] = starts[part].clone().plus(&position[axis], 1);
        }
        (position, starts)
    }

    /// Finds the piece by halving, given where each one starts.
    fn concatenated(&mut self, pieces: &[(i64, ValueId)], axis: usize, index: &[Index]) -> ExprId {
        if let [(start, piece)] = *pieces {
            let mut source = index.to_vec();
            source[axis] = if self.dimensions(piece)[axis] == 1 { 0.into() } else { index[axis].clone() - start };
            return self.element(piece, &source);
        }
        let (before, after) = pieces.split_at(pieces.len() / 2);
        self.choose(
            vec![index[axis].clone() - after[0].0],
            |this| this.concatenated(after, axis, index),
            |this| this.concatenated(before, axis, index),
        )
    }

    fn overlaid(
        &mut self,
        value: ValueId,
        padding: &[PadAxis],
        index: &[Index],
        outside: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprId {
        let spread = index.iter().zip(padding).map(|(at, pad)| (at.clone() - pad.low).divide(pad.interior as i64 + 1));
        let (inner, between): (Vec<_>, Vec<_>) = spread.unzip();
        self.within(value, inner, between.into_iter().map(|remainder| remainder * -1).collect(), outside)
    }

    /// An element of `value` where `index` lies inside it and `tests` hold, else `outside`.
    fn within(
        &mut self,
        value: ValueId,
        mut index: Vec<Index>,
        mut tests: Vec<Index>,
        outside: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprId {
        for (at, &size) in index.iter_mut().zip(self.dimensions(value)) {
            tests.extend([at.clone(), at.clone() * -1 + (size as i64 - 1)]);
            if size == 1 {
                *at = 0.into();
            }
        }
        self.choose(tests, |this| this.element(value, &index), outside)
    }
}

/// The index in an array of dimensions `from` of the element that `index` names after a reshape to `to`.
/// Axes that the reshape leaves alone keep their indices.
fn reshaped(index: &[Index], to: &[usize], from: &[usize]) -> Vec<Index> {
    let mut source = vec![Index::default(); from.len()];
    for (sources, results) in reshape_runs(from, to) {
        let run: Vec<_> = results.iter().map(|&axis| index[axis].clone()).collect();
        let coordinates = Index::linear(&run, &pick(to, &results)).coordinates(&pick(from, &sources));
        sources.into_iter().zip(coordinates).for_each(|(axis, coordinate)| source[axis] = coordinate);
    }
    source
}
