//! Derivatives of loops.
//!
//! Forward mode carries the tangents round the same loop. Reverse mode makes two loops of that: the first stacks what
//! each trip saves, and the second visits the trips from the last, which needs their number beforehand.

use super::activity::Roles;
use super::backward::{Backward, Boundary, WayBack, transpose};
use super::forward::{Duals, Forward, push_forward};
use super::shorthand::at;
use super::split::Pullback;
use crate::error::{Error, Result};
use crate::ir::{NodeId, Op, Region, ValueId, Values};

impl Forward<'_> {
    pub fn while_loop(&mut self, condition: &Region, body: &Region) -> Result<Duals> {
        let (activity, carries) = (self.activity.inside(self.id, 0), body.results.len());
        let (mut active, values) = (activity.roles(&body.parameters).linear, &self.operands.values);
        active.retain(|&position| position < carries || self.operands.tangents[position].is_some());
        let active_carries = &active[..active.partition_point(|&position| position < carries)];

        // The order is: the carries, their tangents, the tangents of what the loop only reads, and then that.
        let mut operands = self.operands.flatten(self.rewriter, active.iter().copied())?;
        operands[carries..].rotate_left(values.len() - carries);
        let arguments = |parameters: &[ValueId]| {
            let (tangents, reads) = parameters[carries..].split_at(active.len());
            Duals::scattered(&[&parameters[..carries], reads].concat(), active.iter().copied(), tangents)
        };
        let shapes = self.rewriter.shapes(&operands);
        let condition =
            self.rewriter.region(shapes.clone(), |inner, all| inner.inline(condition, &arguments(all).values))?;
        let body = self.rewriter.region(shapes, |inner, all| {
            push_forward(inner, body, activity, &arguments(all))?.flatten(inner, active_carries.iter().copied())
        })?;
        let results = self.rewriter.emit(Op::While { condition, body }, &operands)?;
        Ok(Duals::scattered(&results[..carries], active_carries.iter().copied(), &results[carries..]))
    }
}

impl<'a> Backward<'_, 'a> {
    pub fn while_loop(&mut self, id: NodeId, condition: &Region, body: &Region) -> Result<WayBack<'a>> {
        let (node, activity) = (self.graph.node(id), self.activity.inside(id, 0));
        let trips = self.trips(&node.operands, condition, body)?;
        let (parameters, results) =
            (activity.roles(&body.parameters), activity.roles(&body.parameters[..body.results.len()]));
        let Roles { known: known_carries, linear: linear_carries } = results.clone();
        let (changing, accumulated) = (known_carries.len(), parameters.linear[linear_carries.len()..].to_vec());
        let known = self.known.of(&at(&node.operands, &parameters.known));
        let (linear, sums) = (at(&node.operands, &parameters.linear), at(&node.operands, &accumulated));
        let boundary = Boundary { parameters, results, accumulated, changing, is_outermost: false };
        let Pullback { forward, backward, saved } = transpose(self.rewriter, body, activity, &boundary)?;

        let (carries, reads) = known.split_at(changing);
        let finals = self.rewriter.repeat_and_stack(trips, carries, reads, &saved, |inner, _, carries, reads| {
            inner.inline(&forward, &[carries, reads].concat())
        })?;
        self.known.set(&at(&node.results, &known_carries), &finals);

        let reads = [reads, &finals[changing..]].concat();
        Ok(Box::new(move |this| {
            let carries = this.take_all(&[at(&node.results, &linear_carries), sums].concat())?;
            let cotangents = this.rewriter.repeat(trips, &carries, &reads, |inner, count, carries, reads| {
                let (reads, stacks) = reads.split_at(reads.len() - saved.len());
                let trip = inner.formula([count], |[count]| count.like(trips as i128 - 1) - count)?;
                let rows = inner.each(stacks, |inner, stack| inner.row(stack, trip))?;
                inner.inline(&backward, &[reads, &rows, carries].concat())
            })?;
            this.add_all(&linear, &cotangents)
        }))
    }

    fn trips(&mut self, operands: &[ValueId], condition: &Region, body: &Region) -> Result<usize> {
        let stand_in = |&operand: &ValueId| match self.activity.is_varied(operand) {
            true => self.rewriter.filled(self.graph.shape(operand), 0),
            false => Ok(self.known.one(operand)),
        };
        let operands = operands.iter().map(stand_in).collect::<Result<Values>>()?;
        self.rewriter.trip_count(condition, body, &operands).ok_or_else(|| {
            let message = "while: reverse mode needs a loop whose number of trips is fixed, such as a `scan` or an \
                           integer counter between constant bounds; `jvp` works through any loop";
            Error::unsupported(message).at(&self.rewriter.origin)
        })
    }
}
