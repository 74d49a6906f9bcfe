//! Derivatives of the collectives that are linear maps of all the replicas' arrays together. No other effect has one.

use super::backward::{Backward, not_linear};
use super::forward::{Duals, Forward};
use crate::error::Result;
use crate::ir::{Collective, Combiner, Distributed, Effect, ValueId};

impl Forward<'_> {
    pub fn effect(&mut self, effect: &Effect) -> Result<Duals> {
        match transposed(effect) {
            Some(_) => self.linear(),
            None => Err(self.refusal("has no derivative rule")),
        }
    }
}

impl Backward<'_, '_> {
    pub fn collective(&mut self, effect: &Effect, operand: ValueId, cotangent: ValueId) -> Result<()> {
        let transposed = transposed(effect).ok_or_else(|| not_linear(effect.name()))?;
        self.give(operand, |rewriter| rewriter.emit_one(transposed.into(), &[cotangent]))
    }
}

fn transposed(effect: &Effect) -> Option<Distributed> {
    let Effect::Distributed(effect) = effect else { return None };
    let Distributed::Collective(collective, mut groups) = Distributed::clone(effect) else { return None };
    let transposed = match collective {
        Collective::AllReduce(Combiner::Add) | Collective::AllToAll { .. } => collective,
        Collective::AllGather { count } => Collective::ReduceScatter { combiner: Combiner::Add, count },
        Collective::ReduceScatter { combiner: Combiner::Add, count } => Collective::AllGather { count },
        Collective::Permute => {
            groups.lists.iter_mut().for_each(|pair| pair.reverse());
            collective
        }
        Collective::AllReduce(_) | Collective::ReduceScatter { .. } | Collective::Broadcast | Collective::Position => {
            return None;
        }
    };
    Some(Distributed::Collective(transposed, groups))
}
