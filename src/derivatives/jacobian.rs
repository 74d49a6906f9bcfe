//! Whole Jacobians: a loop that applies the derivative to each basis vector of the inputs, or of the outputs.

use super::{Problem, reverse, with_tangents};
use crate::error::{ErrorKind, Result};
use crate::ir::{Region, ValueId, Values};
use crate::passes::Rewriter;
use crate::passes::shorthand::span;
use crate::tensor::{ArrayShape, ElementType};

/// Takes the function's parameters. Gives, for each output and then for each input, an array with the output's
/// dimensions and then the input's.
pub fn jacobian(problem: &Problem) -> Result<Region> {
    let (outer, function) = (Rewriter::keeping_derivatives(problem.origin), problem.function);
    let inputs: Vec<_> = function.shapes(&function.parameters[..problem.inputs]).cloned().collect();
    let outputs: Vec<_> = function.shapes(&function.results[..problem.outputs]).cloned().collect();
    let forward = with_tangents(&outer, problem)?;
    // Forward mode runs the function again for each input element, which would repeat its effects.
    let pullback = match function.has_effects() || size(&outputs) < size(&inputs) {
        true => match reverse(&outer, problem, &forward) {
            Err(error) if error.kind() == ErrorKind::Unsupported && !function.has_effects() => None,
            pullback => Some(pullback?),
        },
        false => None,
    };
    outer.region(function.shapes(&function.parameters).cloned(), |rewriter, arguments| {
        let blocks = match &pullback {
            Some(pullback) => {
                let results = rewriter.inline(&pullback.forward, arguments)?;
                let known = [arguments, &results[function.results.len()..]].concat();
                rewriter.sweep(&pullback.backward, &known, &outputs, &inputs)?
            }
            None => rewriter.sweep(&forward, arguments, &inputs, &outputs)?,
        };
        let mut results = Values::new();
        for (row, output) in outputs.iter().enumerate() {
            for (column, input) in inputs.iter().enumerate() {
                let block = match pullback {
                    Some(_) => blocks[row][column],
                    None => rewriter.transpose(blocks[column][row], &[1, 0])?,
                };
                let block = rewriter.reshape(block, &[&output.dimensions[..], &input.dimensions].concat())?;
                results.push(rewriter.convert(block, output.element)?);
            }
        }
        Ok(results)
    })
}

fn size(shapes: &[ArrayShape]) -> usize {
    shapes.iter().map(ArrayShape::element_count).fold(0, usize::saturating_add)
}

impl Rewriter {
    /// The matrices of a linear `map`, whose last parameters are `from` and whose last results are `to`. Each has a
    /// row for each element of one of the former, and a column for each element of one of the latter.
    fn sweep(
        &mut self,
        map: &Region,
        known: &[ValueId],
        from: &[ArrayShape],
        to: &[ArrayShape],
    ) -> Result<Vec<Values>> {
        let starts = from.iter().scan(0, |end, shape| Some(std::mem::replace(end, *end + shape.element_count())));
        let ranges: Vec<_> = starts.zip(from).map(|(start, shape)| span(start, shape.element_count())).collect();
        if size(from) == 0 {
            let empty =
                to.iter().map(|shape| self.filled(&ArrayShape::new(shape.element, [0, shape.element_count()]), 0));
            return Ok(vec![empty.collect::<Result<_>>()?; from.len()]);
        }
        let rows: Vec<_> = to.iter().map(|shape| ArrayShape::new(shape.element, [shape.element_count()])).collect();
        let stacks = self.repeat_and_stack(size(from), &[], known, &rows, |inner, number, _, known| {
            let mut arguments = Values::from(known);
            for (shape, range) in from.iter().zip(&ranges) {
                let positions = inner.iota(ElementType::I64, &[shape.element_count()], 0)?;
                let basis = inner.formula([positions, number], |[position, number]| {
                    position.eq(number - range.start as i128).convert(shape.element)
                })?;
                arguments.push(inner.reshape(basis, &shape.dimensions)?);
            }
            let results = inner.inline(map, &arguments)?;
            inner.each(&results[results.len() - to.len()..], Self::flatten)
        })?;
        ranges
            .iter()
            .map(|&range| self.each(&stacks, |rewriter, stack| rewriter.slice_along(stack, 0, range)))
            .collect()
    }
}
