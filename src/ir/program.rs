//! A whole program: a graph, and how its flat parameters and results look to the user.

use serde::{Deserialize, Serialize};

use super::{Effect, Op, Region};
use crate::error::Result;
use crate::limits::{PROGRAM_BYTES, exceeded};
use crate::origin::Origin;
use crate::tensor::{ArrayShape, Shape};

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub signature: Signature,
    /// Takes the leaves of the signature's parameters, and gives the leaves of its result.
    pub graph: Region,
}

/// All that the runtime knows of a program, so that cached code can run without its graph.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interface {
    pub name: String,
    pub signature: Signature,
    /// Every effect as the program was written, even one that can never run.
    pub effects: Vec<(Effect, Origin)>,
}

impl Program {
    /// The program itself, unless it is past a limit that no single op shows.
    pub fn within_limits(self) -> Result<Self> {
        let graph = &self.graph;
        graph.check_limits()?;
        let arrays = graph.shapes(&graph.parameters).chain(graph.shapes(&graph.results));
        if arrays.map(ArrayShape::bytes).fold(0, usize::saturating_add) > PROGRAM_BYTES {
            return Err(exceeded(format!("the parameters and results take more than {PROGRAM_BYTES} bytes")));
        }
        Ok(self)
    }

    pub fn interface(&self) -> Interface {
        let graphs = if self.graph.has_effects() { self.graph.with_nested() } else { Vec::new() };
        let effects = graphs.into_iter().flat_map(|graph| graph.nodes()).filter_map(|(_, node)| {
            if let Op::Effect(effect) = &node.op { Some((effect.clone(), node.origin.clone())) } else { None }
        });
        Interface { name: self.name.clone(), signature: self.signature.clone(), effects: effects.collect() }
    }
}

/// What a computation takes and gives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signature {
    /// The parameters, in the order that arguments are given.
    pub parameters: Vec<Parameter>,
    /// The result. Several results are one tuple.
    pub result: Shape,
}

/// One parameter of a computation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parameter {
    /// The name that errors call it by.
    pub name: String,
    /// The shape that its argument must have.
    pub shape: Shape,
    /// Where it was declared.
    pub origin: Origin,
    /// Whether calls give up its argument.
    pub donation: Option<Donation>,
}

/// Lets results take the memory of a parameter's arrays, each of its own shape.
///
/// A call deletes a [`Buffer`](crate::Buffer) that it is given for such a parameter. Memory is overwritten only if
/// nothing else refers to it, as with such a buffer or a [`Tensor`](crate::Tensor) passed by value. Any other is copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Donation {
    /// The first results that fit, as with `jax.buffer_donor`.
    AnyResult,
    /// The result at this position if it fits, as with `tf.aliasing_output`.
    Result(usize),
}

/// A result that takes the memory of a parameter of its size. The code is called with one address for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Alias {
    pub parameter: usize,
    pub result: usize,
}

impl Signature {
    /// The results as StableHLO lists them.
    pub(crate) fn results(&self) -> &[Shape] {
        match &self.result {
            Shape::Tuple(elements) if elements.len() != 1 => elements,
            single => std::slice::from_ref(single),
        }
    }

    pub(crate) fn parameter_leaves(&self) -> impl Iterator<Item = &ArrayShape> {
        self.parameters.iter().flat_map(|parameter| parameter.shape.leaves())
    }

    pub(crate) fn has_donations(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.donation.is_some())
    }
}
