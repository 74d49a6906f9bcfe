//! One op while it is imported: what the text says of it, and shorthand for the nodes that it becomes.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Importer;
use crate::error::{Error, Result};
use crate::ir::{Constant, Elementwise, Graph, Op, Region, ValueId, Values};
use crate::limits::short_list;
use crate::origin::Origin;
use crate::stablehlo::syntax::{Attributes, Dense, Integer, Operation, Type, ValueType};
use crate::tensor::{ArrayShape, Axes, Dimensions, ElementType};

pub struct Site<'s, 'a> {
    pub(super) importer: &'s mut Importer<'a>,
    pub graph: &'s mut Graph,
    pub operation: &'a Operation<'a>,
    pub attributes: &'a Attributes<'a>,
    /// The arrays inside the operands. `get_tuple_element` has none, and looks up those that it needs.
    pub operands: Values,
    pub origin: Origin,
}

/// What the text says.
impl<'a> Site<'_, 'a> {
    pub fn operands<const N: usize>(&self) -> Result<[ValueId; N]> {
        let wrong = |_| Error::invalid_program(format!("takes {N} operands, not {}", self.operands.len()));
        self.operands[..].try_into().map_err(wrong)
    }

    pub fn operand_types(&self) -> impl Iterator<Item = &'a ValueType> + use<'a> {
        let types = &self.importer.module.types;
        self.operation.operands.iter().map(|&slot| &*types[slot])
    }

    pub fn result_types(&self) -> &'a [Type] {
        &self.importer.module.types[self.operation.results.clone()]
    }

    /// The arrays inside the declared results.
    pub fn result_leaves(&self) -> SmallVec<[&'a ArrayShape; 2]> {
        self.result_types().iter().flat_map(|result| result.leaves()).collect()
    }

    pub fn result_shapes(&self) -> Vec<ArrayShape> {
        self.result_leaves().into_iter().cloned().collect()
    }

    /// The declared type of a result.
    pub fn declared(&self, number: usize) -> Result<&'a ArrayShape> {
        let result = self.result_types().get(number).and_then(|result| result.as_array());
        result.ok_or_else(|| Error::invalid_program(format!("result {number} must be declared as a tensor")))
    }

    pub fn require_arrays(&self) -> Result<()> {
        let mut types = self.operand_types().chain(self.result_types().iter().map(|result| &**result));
        match types.find(|shape| shape.as_array().is_none()) {
            Some(other) => Err(Error::invalid_program(format!("takes and gives tensors, not {other}"))),
            None => Ok(()),
        }
    }

    /// Whether this is a `dynamic_` op, which has operands where its static sibling has attributes.
    pub fn is_dynamic(&self) -> bool {
        self.operation.name.contains("dynamic_")
    }

    /// The integers of an operand that must be a constant.
    pub fn known_integers<T: Integer>(&self, value: ValueId) -> Result<SmallVec<[T; 4]>> {
        let node = self.graph.producer(value);
        let literal = match (&node.op, node.operands.first().map(|&source| &self.graph.producer(source).op)) {
            (Op::Constant(Constant(tensor)), _) => Dense::Elements(tensor.clone()),
            (Op::Broadcast { .. }, Some(Op::Constant(Constant(tensor)))) if tensor.shape().element_count() == 1 => {
                Dense::Splat(tensor.clone())
            }
            _ => return Err(Error::unsupported("sizes that are not constants are not supported")),
        };
        let wrong = || Error::invalid_program("sizes must be integers in range");
        let integers = literal.integers(self.shape(value).element_count()).ok_or_else(wrong)?;
        short_list("sizes", integers.map(|integer| integer.try_into().map_err(|_| wrong())))
    }

    /// The op's regions, and the further operands that they all take.
    pub fn regions(&mut self) -> Result<(Vec<Region>, Values)> {
        let blocks = &self.operation.regions;
        self.importer.expect_arrays(blocks.iter().flat_map(|block| &block.captures).copied())?;
        let captures = self.importer.captures(blocks, self.graph);
        let regions = blocks.iter().map(|block| self.importer.region(block, self.graph, &captures));
        Ok((regions.collect::<Result<_>>()?, captures))
    }

    pub fn exact_regions<const N: usize>(&mut self) -> Result<([Region; N], Values)> {
        let (regions, captures) = self.regions()?;
        let wrong = |regions: Vec<_>| Error::invalid_program(format!("takes {N} regions, not {}", regions.len()));
        Ok((regions.try_into().map_err(wrong)?, captures))
    }

    /// The regions of an op that runs them on single elements, and can pass them nothing else.
    pub fn scalar_regions<const N: usize>(&mut self) -> Result<[Region; N]> {
        match self.exact_regions()? {
            (regions, captures) if captures.is_empty() => Ok(regions),
            _ => Err(Error::unsupported("its region may read only constants from outside")),
        }
    }

    /// The function that an attribute names.
    pub fn function(&mut self, attribute: &str) -> Result<Region> {
        let (name, line) = (self.attributes.get(attribute)?.symbol()?, self.users_line());
        let outer = std::mem::replace(&mut self.importer.caller, line);
        let function = self.importer.function(name);
        self.importer.caller = outer;
        function
    }

    /// The line of the user's own that the op came from, or else that of the call which it is in.
    pub fn users_line(&self) -> Option<Arc<str>> {
        super::users_line(&self.origin).or_else(|| self.importer.caller.clone())
    }

    /// Gives the op's results their values, if those have the declared types.
    pub(super) fn bind(&mut self, mut results: &[ValueId]) -> Result<()> {
        let (inferred, declared) = (self.graph.shapes(results), self.result_leaves());
        if !inferred.clone().eq(declared.iter().copied()) {
            let [inferred, declared] =
                [Vec::from_iter(inferred), declared.into_vec()].map(|shapes| match shapes.len() {
                    ..=64 => format!("{shapes:?}"),
                    count => format!("{count} arrays"),
                });
            return Err(Error::invalid_program(format!("gives {inferred}, but is declared to give {declared}")));
        }
        for (slot, declared) in self.operation.results.clone().zip(self.result_types()) {
            let (own, rest) = results.split_at(declared.leaf_count());
            (self.importer.bindings[slot], results) = (own.into(), rest);
        }
        Ok(())
    }
}

/// Making nodes.
impl Site<'_, '_> {
    pub fn shape(&self, value: ValueId) -> &ArrayShape {
        self.graph.shape(value)
    }

    pub fn push(&mut self, op: Op, operands: &[ValueId]) -> Result<Values> {
        self.graph.push(op, operands, &self.origin)
    }

    pub fn push_one(&mut self, op: Op, operands: &[ValueId]) -> Result<ValueId> {
        self.graph.push_one(op, operands, &self.origin)
    }

    /// Applies an op to the operands as they are written.
    pub fn apply_all(&mut self, op: Op) -> Result<Values> {
        self.graph.push(op, &self.operands, &self.origin)
    }

    /// [`Site::apply_all`] for an op with one result.
    pub fn apply(&mut self, op: Op) -> Result<ValueId> {
        self.graph.push_one(op, &self.operands, &self.origin)
    }

    pub fn convert(&mut self, value: ValueId, element: ElementType) -> Result<ValueId> {
        if self.shape(value).element == element {
            return Ok(value);
        }
        self.push_one(Op::Elementwise(Elementwise::Convert(element)), &[value])
    }

    pub fn broadcast(&mut self, value: ValueId, dimensions: &[usize], axes: Axes) -> Result<ValueId> {
        self.push_one(Op::Broadcast { dimensions: dimensions.into(), axes }, &[value])
    }

    /// Broadcasts a scalar, and leaves anything else as it is.
    pub fn spread(&mut self, value: ValueId, dimensions: &[usize]) -> Result<ValueId> {
        if self.shape(value).rank() != 0 || dimensions.is_empty() {
            return Ok(value);
        }
        self.broadcast(value, dimensions, Axes::new())
    }

    pub fn dimensions(&self, value: ValueId) -> Dimensions {
        self.shape(value).dimensions.clone()
    }

    pub fn literal(&mut self, literal: Dense, dimensions: &[usize]) -> Result<ValueId> {
        let (Dense::Splat(tensor) | Dense::Elements(tensor)) = literal;
        let constant = self.push_one(Op::Constant(Constant(tensor)), &[])?;
        self.spread(constant, dimensions)
    }
}
