//! Derivatives of conditionals. Only the branch that is taken runs, in either direction.

use rustc_hash::FxHashMap;

use super::backward::{Backward, Boundary, WayBack, transpose};
use super::forward::{Duals, Forward, push_forward};
use super::shorthand::at;
use super::split::Pullback;
use crate::error::Result;
use crate::ir::{NodeId, Op, Region, Values};
use crate::tensor::ArrayShape;

impl Forward<'_> {
    pub fn case(&mut self, branches: &[Region]) -> Result<Duals> {
        let Duals { values, tangents } = &self.operands;
        let given: Vec<_> = (1..values.len()).filter(|&position| tangents[position].is_some()).collect();
        let wanted = self.activity.roles(&self.node.results).linear;
        let operands = self.operands.flatten(self.rewriter, given.iter().copied())?;
        let branches = branches.iter().enumerate().map(|(number, branch)| {
            self.rewriter.region(self.rewriter.shapes(&operands[1..]), |inner, parameters| {
                let (arguments, tangents) = parameters.split_at(branch.parameters.len());
                let arguments = Duals::scattered(arguments, given.iter().map(|position| position - 1), tangents);
                let results = push_forward(inner, branch, self.activity.inside(self.id, number), &arguments)?;
                results.flatten(inner, wanted.iter().copied())
            })
        });
        let branches = branches.collect::<Result<_>>()?;
        let results = self.rewriter.emit(Op::Case(branches), &operands)?;
        let (values, tangents) = results.split_at(self.node.results.len());
        Ok(Duals::scattered(values, wanted, tangents))
    }
}

impl<'a> Backward<'_, 'a> {
    pub fn case(&mut self, id: NodeId, branches: &[Region]) -> Result<WayBack<'a>> {
        let node = self.graph.node(id);
        let (index, operands) = (self.known.one(node.operands[0]), &node.operands[1..]);
        let (parameters, results) = (self.activity.roles(operands), self.activity.roles(&node.results));
        let (known, linear) = (self.known.of(&at(operands, &parameters.known)), at(operands, &parameters.linear));
        let (known_results, outputs) = (at(&node.results, &results.known), at(&node.results, &results.linear));
        let boundary =
            Boundary { accumulated: parameters.linear.clone(), parameters, results, changing: 0, is_outermost: false };
        let pullbacks = branches
            .iter()
            .enumerate()
            .map(|(number, branch)| transpose(self.rewriter, branch, self.activity.inside(id, number), &boundary));
        let pullbacks = pullbacks.collect::<Result<Vec<_>>>()?;
        let (slots, places) = share_slots(&pullbacks);

        let forward = pullbacks.iter().zip(&places).map(|(pullback, places)| {
            self.rewriter.region(self.rewriter.shapes(&known), |inner, parameters| {
                let results = inner.inline(&pullback.forward, parameters)?;
                let (results, saved) = results.split_at(known_results.len());
                let mut filled = slots.iter().map(|slot| inner.filled(slot, 0)).collect::<Result<Values>>()?;
                places.iter().zip(saved).for_each(|(&place, &value)| filled[place] = value);
                Ok([results, &filled].concat().into())
            })
        });
        let forward = Op::Case(forward.collect::<Result<_>>()?);
        let results = self.rewriter.emit(forward, &[&[index], &known[..]].concat())?;
        self.known.set(&known_results, &results);

        Ok(Box::new(move |this| {
            let cotangents = this.take_all(&[&outputs[..], &linear].concat())?;
            let operands = [&[index], &known[..], &results[known_results.len()..], &cotangents].concat();
            let backward = pullbacks.iter().zip(&places).map(|(pullback, places)| {
                this.rewriter.region(this.rewriter.shapes(&operands[1..]), |inner, parameters| {
                    let (known, rest) = parameters.split_at(known.len());
                    inner.inline(&pullback.backward, &[known, &at(rest, places), &rest[slots.len()..]].concat())
                })
            });
            let backward = Op::Case(backward.collect::<Result<_>>()?);
            let sums = this.rewriter.emit(backward, &operands)?;
            this.add_all(&linear, &sums)
        }))
    }
}

/// The shapes of results that can hold what any one branch saves, and for each branch the ones that it fills.
fn share_slots(pullbacks: &[Pullback]) -> (Vec<ArrayShape>, Vec<Vec<usize>>) {
    let (mut slots, mut numbers, mut places) = (Vec::new(), FxHashMap::default(), Vec::new());
    for pullback in pullbacks {
        let mut counts = FxHashMap::<_, usize>::default();
        let place = |shape| {
            let count = *counts.entry(shape).and_modify(|count| *count += 1).or_default();
            *numbers.entry((shape, count)).or_insert_with(|| {
                slots.push(ArrayShape::clone(shape));
                slots.len() - 1
            })
        };
        places.push(pullback.saved.iter().map(place).collect());
    }
    (slots, places)
}
