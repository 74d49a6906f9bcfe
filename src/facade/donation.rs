//! Which parameters a computation may overwrite, and which results take their memory.

use rustc_hash::FxHashMap;

use crate::computation::Computation;
use crate::error::{Error, Result};
use crate::ir::{Alias, Donation};
use crate::tensor::{ArrayShape, Shape};

impl Computation {
    /// The same computation, with the parameters at these positions donated too: see [`Donation`].
    pub fn donating(&self, positions: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut program = self.program().clone();
        for position in positions {
            let missing = || Error::invalid_argument(format!("{} has no parameter {position} to donate", self.name()));
            let parameter = program.signature.parameters.get_mut(position).ok_or_else(missing)?;
            parameter.donation.get_or_insert(Donation::AnyResult);
        }
        Ok(Self::from_program(program))
    }

    pub(crate) fn without_donations(&self) -> Self {
        let mut program = self.program().clone();
        program.signature.parameters.iter_mut().for_each(|parameter| parameter.donation = None);
        Self::from_program(program)
    }

    /// Pairs donated arrays with results of their shape: first those that ask for a result, then the rest in order.
    pub(crate) fn aliases(&self) -> Vec<Alias> {
        let signature = self.signature();
        if !signature.has_donations() {
            return Vec::new();
        }
        let results = signature.results();
        let result_starts = starts(results);
        let mut is_taken = vec![false; results.len()];
        let (mut aliases, mut unpaired) = (Vec::new(), FxHashMap::<&ArrayShape, Vec<usize>>::default());
        let parameter_starts = starts(signature.parameters.iter().map(|parameter| &parameter.shape));
        for (parameter, start) in signature.parameters.iter().zip(parameter_starts) {
            let leaves = parameter.shape.leaves().into_iter().enumerate().filter(|(_, array)| array.bytes() > 0);
            match parameter.donation {
                None => {}
                Some(Donation::Result(k)) if results.get(k) == Some(&parameter.shape) && !is_taken[k] => {
                    is_taken[k] = true;
                    aliases
                        .extend(leaves.map(|(at, _)| Alias { parameter: start + at, result: result_starts[k] + at }));
                }
                Some(_) => leaves.for_each(|(at, array)| unpaired.entry(array).or_default().push(start + at)),
            }
        }
        unpaired.values_mut().for_each(|parameters| parameters.reverse());
        for k in (0..results.len()).filter(|&k| !is_taken[k]) {
            for (at, array) in results[k].leaves().into_iter().enumerate() {
                let parameter = unpaired.get_mut(array).and_then(Vec::pop);
                aliases.extend(parameter.map(|parameter| Alias { parameter, result: result_starts[k] + at }));
            }
        }
        aliases
    }
}

/// The number of each shape's first leaf, among the leaves of all.
fn starts<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> Vec<usize> {
    shapes.into_iter().scan(0, |next, shape| Some(std::mem::replace(next, *next + shape.leaf_count()))).collect()
}
