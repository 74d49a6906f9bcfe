//! Reductions over axes, windows and prefixes.
//!
//! A reducer runs in index order, accumulator first. Only a plain sum of floats is treated apart, for accuracy.

use num_complex::Complex64;

use super::function::{Function, Scalars};
use super::sum::Sum;
use super::view::{View, build_arrays, index_of};
use super::window::Windows;
use super::{Host, Scalar};
use crate::error::Result;
use crate::ir::{BinaryOp, Graph, ORDERED_TERMS, Window, associative_op, is_log_add_exp};
use crate::tensor::{ArrayShape, Tensor};

pub fn reduce(
    operands: &[Tensor],
    axes: &[usize],
    reducer: &Graph,
    shapes: &[&ArrayShape],
    host: &mut dyn Host,
) -> Result<Vec<Tensor>> {
    let input = View::of(operands[0].shape());
    let (kept, reduced) = (input.without(axes), input.along(axes));
    let mut accumulator = Accumulator::new(operands, reducer, reduced.count());
    build_arrays(shapes, |results| {
        for (result, offset) in kept.positions().enumerate() {
            accumulator.restart();
            reduced.positions_from(offset).try_for_each(|position| accumulator.add(Some(position), host))?;
            accumulator.write(results, result);
        }
        Ok(())
    })
}

pub fn scan(
    operands: &[Tensor],
    axis: usize,
    reverse: bool,
    reducer: &Graph,
    shapes: &[&ArrayShape],
    host: &mut dyn Host,
) -> Result<Vec<Tensor>> {
    let input = View::of(operands[0].shape());
    let mut row = input.along(&[axis]);
    if reverse {
        row.reverse(0);
    }
    let mut accumulator = Accumulator::new(operands, reducer, row.count());
    build_arrays(shapes, |results| {
        for offset in input.without(&[axis]).positions() {
            accumulator.restart();
            for position in row.positions_from(offset) {
                accumulator.add(Some(position), host)?;
                accumulator.write(results, position);
            }
        }
        Ok(())
    })
}

pub fn reduce_window(
    operands: &[Tensor],
    window: &Window,
    reducer: &Graph,
    shapes: &[&ArrayShape],
    host: &mut dyn Host,
) -> Result<Vec<Tensor>> {
    let windows = Windows::new(window, View::of(operands[0].shape()));
    let mut accumulator = Accumulator::new(operands, reducer, windows.size());
    // JAX writes a cumulative op as windows, which one by one would take quadratic time. A scan is the same if
    // padding changes nothing and, from the far end, if order does not matter.
    if let Some((axis, reverse)) = cumulative_axis(window, operands[0].shape())
        && (!reverse
            || is_log_add_exp(reducer)
            || (0..shapes.len()).all(|result| associative_op(reducer, result).is_some()))
        && accumulator.ignores_padding(host)?
    {
        return scan(operands, axis, reverse, reducer, shapes, host);
    }
    build_arrays(shapes, |results| {
        for result in 0..shapes[0].element_count() {
            accumulator.restart();
            windows.visit(&index_of(result, &shapes[0].dimensions), &mut |position| accumulator.add(position, host))?;
            accumulator.write(results, result);
        }
        Ok(())
    })
}

/// The long axis whose prefixes the windows are, and whether they run from its far end.
fn cumulative_axis(window: &Window, input: &ArrayShape) -> Option<(usize, bool)> {
    let axis = window.sizes.iter().position(|&size| size > ORDERED_TERMS)?;
    let padding = |axis| window.padding_amounts(axis, input.dimensions[axis]);
    let mut steps = window.strides.iter().chain(&window.base_dilations).chain(&window.window_dilations);
    let alone = (0..input.rank()).all(|other| other == axis || window.sizes[other] == 1 && padding(other) == (0, 0));
    let rest = input.dimensions[axis] as i64 - 1;
    let whole = window.sizes[axis] == input.dimensions[axis] && [(rest, 0), (0, rest)].contains(&padding(axis));
    (alone && whole && steps.all(|&step| step == 1)).then(|| (axis, padding(axis).0 == 0))
}

pub fn select_and_scatter(
    operands: &[Tensor],
    window: &Window,
    select: &Graph,
    scatter: &Graph,
    host: &mut dyn Host,
) -> Result<Tensor> {
    let (operand, source, initial) = (&operands[0], &operands[1], Scalar::at(&operands[2], 0));
    let windows = Windows::new(window, View::of(operand.shape()));
    let (mut select, mut scatter) = (Function::new(select, &[]), Function::new(scatter, &[]));
    let mut results = build_arrays(&[operand.shape()], |results| {
        let bytes = &mut *results[0];
        (0..operand.shape().element_count()).for_each(|position| initial.write(bytes, position));
        for (position, value) in Scalar::all(source).enumerate() {
            let mut chosen = None;
            windows.visit(&index_of(position, &source.shape().dimensions), &mut |next| {
                chosen = match (chosen, next) {
                    (Some(kept), Some(next)) => {
                        let keeps = select.holds([kept, next].map(|position| Scalar::at(operand, position)), host)?;
                        Some(if keeps { kept } else { next })
                    }
                    _ => chosen.or(next),
                };
                Ok(())
            })?;
            if let Some(chosen) = chosen {
                scatter.call([Scalar::read(initial.element, bytes, chosen), value], host)?[0].write(bytes, chosen);
            }
        }
        Ok(())
    })?;
    Ok(results.remove(0))
}

/// One reduction in progress, over the elements of some arrays.
struct Accumulator<'a> {
    arrays: &'a [Tensor],
    initial: Scalars,
    terms: usize,
    state: State<'a>,
}

enum State<'a> {
    /// The real and the imaginary part of a sum of floats.
    Sum([Sum; 2]),
    General(Function<'a>, Scalars),
}

impl<'a> Accumulator<'a> {
    /// `operands` are the arrays, then their initial values. Each reduction will take `terms` elements.
    fn new(operands: &'a [Tensor], reducer: &'a Graph, terms: usize) -> Self {
        let (arrays, initial) = operands.split_at(operands.len() / 2);
        let initial: Scalars = initial.iter().map(|value| Scalar::at(value, 0)).collect();
        let is_one_float = matches!(initial[..], [value] if value.element.real().is_float());
        let state = if is_one_float && associative_op(reducer, 0) == Some(BinaryOp::Add) {
            State::Sum([Sum::wide(0.0); 2])
        } else {
            State::General(Function::new(reducer, &[]), Scalars::new())
        };
        Self { arrays, initial, terms, state }
    }

    fn restart(&mut self) {
        match &mut self.state {
            State::Sum(sums) => {
                *sums = self.initial[0].parts().map(|part| Sum::new(part.element, self.terms, part.float()));
            }
            State::General(_, values) => values.clone_from(&self.initial),
        }
    }

    /// Takes in the elements at a position, or the initial values for padding.
    fn add(&mut self, position: Option<usize>, host: &mut dyn Host) -> Result<()> {
        let element = |array: usize| position.map_or(self.initial[array], |at| Scalar::at(&self.arrays[array], at));
        match &mut self.state {
            State::Sum(sums) => sums.iter_mut().zip(element(0).parts()).for_each(|(sum, part)| sum.add(part.float())),
            State::General(reducer, values) => {
                *values = reducer.call(values.iter().copied().chain((0..values.len()).map(element)), host)?;
            }
        }
        Ok(())
    }

    fn values(&self) -> Scalars {
        match &self.state {
            State::Sum([real, imaginary]) => {
                let total = Complex64::new(real.total(), imaginary.total());
                Scalars::from_slice(&[Scalar::from_complex(self.initial[0].element, total)])
            }
            State::General(_, values) => values.clone(),
        }
    }

    fn write(&self, results: &mut [&mut [u8]], position: usize) {
        self.values().iter().zip(results).for_each(|(value, bytes)| value.write(bytes, position));
    }

    /// Whether reducing the initial values with themselves leaves them as they are.
    fn ignores_padding(&mut self, host: &mut dyn Host) -> Result<bool> {
        self.restart();
        self.add(None, host)?;
        Ok(self.values() == self.initial)
    }
}
