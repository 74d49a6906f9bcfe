//! Regions that run once for each element: reducers, comparators and mapped functions.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::view::build_arrays;
use super::{Host, Scalar, elementwise};
use crate::error::Result;
use crate::ir::{Graph, Op, is_scalar_formula};
use crate::tensor::{ArrayShape, Tensor};

pub type Scalars = SmallVec<[Scalar; 2]>;

/// A region from scalars to scalars.
pub struct Function<'a> {
    graph: &'a Graph,
    /// Arguments that every call gets, after its scalars.
    whole: &'a [Tensor],
    /// One for each value, if the region is only arithmetic on scalars. A call then allocates nothing.
    registers: Option<Vec<Scalar>>,
}

impl<'a> Function<'a> {
    pub fn new(graph: &'a Graph, whole: &'a [Tensor]) -> Self {
        Self {
            graph,
            whole,
            registers: is_scalar_formula(graph).then(|| vec![Scalar::from_bool(false); graph.value_count()]),
        }
    }

    pub fn call(&mut self, arguments: impl IntoIterator<Item = Scalar>, host: &mut dyn Host) -> Result<Scalars> {
        let Some(registers) = &mut self.registers else {
            let arguments = arguments.into_iter().map(Scalar::to_tensor).chain(self.whole.iter().cloned().map(Ok));
            let results = super::run(self.graph, &arguments.collect::<Result<Vec<_>>>()?, host)?;
            return Ok(results.iter().map(|result| Scalar::at(result, 0)).collect());
        };
        let arguments = arguments.into_iter().chain(self.whole.iter().map(|tensor| Scalar::at(tensor, 0)));
        for (parameter, argument) in self.graph.parameters.iter().zip(arguments) {
            registers[parameter.index()] = argument;
        }
        for (_, node) in self.graph.nodes() {
            registers[node.results[0].index()] = match &node.op {
                Op::Elementwise(op) => elementwise::apply(*op, |operand| registers[node.operands[operand].index()])?,
                Op::Constant(constant) => Scalar::at(&constant.0, 0),
                _ => continue,
            };
        }
        Ok(self.graph.results.iter().map(|result| registers[result.index()]).collect())
    }

    /// Calls a region that gives one boolean.
    pub fn holds(&mut self, arguments: impl IntoIterator<Item = Scalar>, host: &mut dyn Host) -> Result<bool> {
        Ok(self.call(arguments, host)?[0].is_true())
    }
}

pub fn map(
    operands: &[Tensor],
    mapped: usize,
    function: &Graph,
    shapes: &[&ArrayShape],
    host: &mut dyn Host,
) -> Result<Vec<Tensor>> {
    let (mapped, whole) = operands.split_at(mapped);
    let mut function = Function::new(function, whole);
    build_arrays(shapes, |results| {
        for position in 0..shapes[0].element_count() {
            let scalars = function.call(mapped.iter().map(|operand| Scalar::at(operand, position)), host)?;
            scalars.iter().zip(&mut *results).for_each(|(scalar, bytes)| scalar.write(bytes, position));
        }
        Ok(())
    })
}
