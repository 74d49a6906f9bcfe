//! Keeps a small update small: the ops around it move onto the update, so that the array can change in place.

use super::Simpler;
use crate::ir::{Op, ValueId, Values};
use crate::passes::rewriter::Rewriter;
use crate::tensor::sorting_order;

impl Rewriter {
    /// One predicate that picks an array or its updated self picks the old or the new slice.
    pub(super) fn select_update(&mut self, predicate: ValueId, sides: [ValueId; 2]) -> Simpler {
        let (Op::Broadcast { .. }, flag) = self.source(predicate) else { return Ok(None) };
        let is_one_flag = self.shape(flag).rank() == 0;
        for side in (0..2).filter(|_| is_one_flag) {
            let node = self.graph.producer(sides[side]);
            let (Op::DynamicUpdateSlice, &[array, update, ref starts @ ..]) = (&node.op, &node.operands[..]) else {
                continue;
            };
            if array == sides[1 - side] && self.is_small_part(update, array) {
                let (starts, sizes) = (Values::from_slice(starts), self.dimensions(update));
                let mut slices = [self.dynamic_slice(array, &starts, &sizes)?; 2];
                slices[side] = update;
                let predicate = self.stretch(flag, &sizes)?;
                let chosen = self.select(predicate, slices[0], slices[1])?;
                return self.dynamic_update(array, chosen, &starts).map(Some);
            }
        }
        Ok(None)
    }

    pub(super) fn simplify_update(&mut self, array: ValueId, update: ValueId, starts: &[ValueId]) -> Simpler {
        if self.shape(update) == self.shape(array) {
            return Ok(Some(update));
        }
        let (Op::Transpose(permutation), original) = self.source(array) else { return Ok(None) };
        if !self.is_small_part(update, array) {
            return Ok(None);
        }
        let (permutation, inverse) = (permutation.clone(), sorting_order(permutation));
        let starts: Values = inverse.iter().map(|&axis| starts[axis]).collect();
        let update = self.transpose(update, &inverse)?;
        let updated = self.dynamic_update(original, update, &starts)?;
        self.transpose(updated, &permutation).map(Some)
    }

    pub fn is_small_part(&self, part: ValueId, array: ValueId) -> bool {
        self.shape(part).element_count() <= self.shape(array).element_count() / 8
    }
}
