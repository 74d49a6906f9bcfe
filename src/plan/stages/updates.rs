//! Ops that change part of an array in place. Their nests visit only the update.

use super::NestBuilder;
use crate::ir::{GatherAxes, Graph, Node, Op, Region};
use crate::plan::expr::ExprIds;
use crate::plan::index::{Index, Negative};
use crate::plan::nest::Role;
use crate::plan::steps::is_small;
use crate::tensor::other_axes;

/// A slice update is an ordinary expression if its array is small, or if it rewrites most of it at a known place.
pub fn is_better_in_place(graph: &Graph, node: &Node) -> bool {
    let (array, update) = (graph.shape(node.operands[0]), graph.shape(node.operands[1]));
    let is_fixed = node.operands[2..].iter().all(|&start| matches!(graph.producer(start).op, Op::Constant(_)));
    !(is_small(array) || is_fixed && update.element_count() >= array.element_count() / 2)
}

impl NestBuilder<'_> {
    pub(super) fn update_slice(&mut self, node: &Node) {
        let (update, result) = (node.operands[1], node.results[0]);
        let index = self.add_axes(self.dimensions(update), Role::Free);
        let starts = self.starts(&node.operands[2..], self.dimensions(result), self.dimensions(update));
        let target: Vec<_> = starts.into_iter().zip(&index).map(|(start, at)| start.plus(at, 1)).collect();
        let value = self.element(update, &index);
        self.nest.stores.push((self.place(result, &target), value));
    }

    pub(super) fn scatter(&mut self, node: &Node, axes: &GatherAxes, combine: &Region) {
        let (indices, updates) = (node.operands[node.results.len()], &node.operands[node.results.len() + 1..]);
        let (array, update) = (self.dimensions(node.results[0]), self.dimensions(updates[0]));

        // Updates in different batches never meet, and nor do those within one window.
        let mut index = vec![Index::default(); update.len()];
        let scattered = other_axes(update.len(), &axes.window).into_iter().enumerate();
        let is_batch = |nth: usize| axes.index_batching.contains(&(nth + usize::from(nth >= axes.index_vector)));
        let (batches, sequence): (Vec<_>, Vec<_>) = scattered.partition(|&(nth, _)| is_batch(nth));
        let window: Vec<_> = axes.spanned(array.len()).into_iter().zip(axes.window.iter().copied()).collect();
        // Nor do those in different rows outside every indexed axis, and a row at a time keeps to the cache.
        let (rows, inner): (Vec<_>, Vec<_>) =
            window.iter().copied().partition(|(axis, _)| axes.index_map.iter().all(|indexed| axis < indexed));
        for (group, role) in
            [(batches, Role::Free), (rows, Role::Free), (sequence, Role::Sequential), (inner, Role::Free)]
        {
            group.into_iter().for_each(|(_, axis)| index[axis] = self.nest.add_axis(update[axis], role));
        }

        let mut last_start: Vec<_> = array.iter().map(|&size| size as i64 - 1).collect();
        window.iter().for_each(|&(axis, along)| last_start[axis] -= update[along] as i64 - 1);
        let (target, starts) =
            self.window_position(axes, array.len(), indices, &index, |axis| (last_start[axis] + 1, Negative::High));
        for (start, &axis) in starts.into_iter().zip(&axes.index_map) {
            self.nest.guard.push(start * -1 + last_start[axis]);
        }

        let places: Vec<_> = node.results.iter().map(|&result| self.place(result, &target)).collect();
        let mut arguments: ExprIds = places.iter().map(|place| self.nest.exprs.load(place.clone())).collect();
        updates.iter().for_each(|&update| arguments.push(self.element(update, &index)));
        let values = self.nest.exprs.call(combine, &arguments);
        self.nest.stores.extend(places.into_iter().zip(values));
    }
}
