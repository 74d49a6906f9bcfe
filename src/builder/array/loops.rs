//! Loops that count. Each is a `while` whose first carry goes up by one until it reaches its bound, and whose body
//! calls the user's closure: the form that JAX writes, and that passes and differentiation recognise.

use std::ops::Range;

use super::index_type;
use crate::builder::control::expect_shape;
use crate::builder::scalar::Input;
use crate::builder::scope::Traced;
use crate::builder::{Bundle, ComputationBuilder, Operand, Value};
use crate::error::{Error, Result};
use crate::ir::{Op, Values};
use crate::tensor::{ArrayShape, ElementType, Shape};

/// # Counted loops
///
/// As for [`while_loop`](Self::while_loop), the closure is called once, and may use values from outside it.
impl<'b> ComputationBuilder {
    /// Replaces the carry with `body(index, carry)` for each index in `range`, and gives the last one.
    ///
    /// The bounds are plain integers, which make the index an `s32`, or integer scalars of one type.
    ///
    /// ```
    /// # use tensorlift::ComputationBuilder;
    /// let b = ComputationBuilder::new("factorial");
    /// let product = b.for_loop(1..6, b.constant(1), |index, product| product * index);
    /// assert_eq!(i32::try_from(b.build(product)?.compile()?.execute(())?)?, 120);
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    #[doc(alias = "fori_loop")]
    #[track_caller]
    pub fn for_loop<B: Bundle<'b>>(
        &'b self,
        range: Range<impl Operand<'b>>,
        initial: B,
        body: impl FnOnce(Value<'b>, B) -> B,
    ) -> B {
        self.record_bundle(|| {
            let index = match range.start.into() {
                Input::Value(start) => start.array("for_loop")?.element,
                Input::Plain { .. } => ElementType::I32,
            };
            if !index.is_integer() {
                return Err(Error::invalid_program(format!("for_loop: the bounds must be integers, not {index}")));
            }
            let range =
                self.scalar_of("for_loop", range.start, index)?..self.scalar_of("for_loop", range.end, index)?;
            let initial = initial.pack(self);
            let shape = initial.shape()?;
            let body =
                self.trace([&range.start.shape()?, &shape], |[index, carry]| body(index, carry.unpack()).pack(self))?;
            expect_shape("for_loop: the body must give", &shape, &body.result)?;
            let body = self.callable(body)?;
            Ok(self.count(range, initial, |index, carry| body([index, carry])))
        })
    }

    /// Runs `step(carry, input)` for each place along the first axis of `inputs`. It gives the next carry and an
    /// output. The result is the last carry, and the outputs stacked along a new first axis.
    ///
    /// To take a number of steps with no input, scan over [`arange`](Self::arange). For no output, give `()`.
    ///
    /// ```
    /// # use tensorlift::{ComputationBuilder, Shape};
    /// let b = ComputationBuilder::new("smooth");
    /// let samples = b.parameter("samples", Shape::array::<f32>([3]));
    /// let (_, levels) = b.scan(b.constant(0.0_f32), samples, |level, sample| {
    ///     let level = (level + sample) / 2.0;
    ///     (level, level)
    /// });
    /// let levels: Vec<f32> = b.build(levels)?.compile()?.execute(ndarray::array![8.0_f32, 0.0, 4.0])?.try_into()?;
    /// assert_eq!(levels, [4.0, 2.0, 3.0]);
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    #[track_caller]
    pub fn scan<C: Bundle<'b>, I: Bundle<'b>, O: Bundle<'b>>(
        &'b self,
        initial: C,
        inputs: I,
        step: impl FnOnce(C, I) -> (C, O),
    ) -> (C, O) {
        self.record_bundle(|| {
            let (initial, inputs) = (initial.pack(self), inputs.pack(self));
            let (carried, length) = (initial.shape()?, common_length(&inputs.shape()?)?);
            let input = (inputs.shape()?)
                .map_leaves(&mut |array| ArrayShape::new(array.element, array.dimensions[1..].iter().copied()));
            let step =
                self.trace([&carried, &input], |[carry, input]| step(carry.unpack(), input.unpack()).pack(self))?;
            let Shape::Tuple(results) = step.result.clone() else { return Err(Error::internal("a step is no pair")) };
            expect_shape("scan: the step must give the carry", &carried, &results[0])?;

            let zeros =
                |array: &ArrayShape| self.constant(false).convert(array.element).broadcast(array.dimensions.clone());
            let outputs = self.tuple(results[1].leaves().into_iter().map(|array| zeros(array).broadcast([length])));
            let stacked = results[1].map_leaves(&mut |array| {
                ArrayShape::new(array.element, [length].into_iter().chain(array.dimensions.iter().copied()))
            });
            let start = self.tuple([initial, self.assemble(stacked, self.leaves(&[outputs])?)]);
            if length == 0 {
                return Ok(start);
            }

            let step = self.callable(step)?;
            let index = index_type(length);
            let range = self.scalar_of("scan", 0, index)?..self.scalar_of("scan", length, index)?;
            Ok(self.count(range, start, |index, state| {
                let (carry, outputs) = state.unpack();
                let input = self.map_arrays([inputs], |[array]| array.dynamic_slice_axis(0, index, 1).squeeze(0));
                let (carry, output) = step([carry, input]).unpack();
                let store = |[all, one]: [Value<'b>; 2]| all.dynamic_update_slice_axis(0, index, one.expand_dims(0));
                self.tuple([carry, self.map_arrays([outputs, output], store)])
            }))
        })
    }

    fn count(
        &'b self,
        range: Range<Value<'b>>,
        initial: Value<'b>,
        body: impl FnOnce(Value<'b>, Value<'b>) -> Value<'b>,
    ) -> Value<'b> {
        let next = |[index, carry]: [Value<'b>; 2]| [index + 1, body(index, carry)];
        self.while_loop([range.start, initial], |[index, _]| index.lt(range.end), next)[1]
    }

    /// A traced closure as a function that adds a call of it, here or in any scope inside this one.
    fn callable(&'b self, traced: Traced) -> Result<impl FnOnce([Value<'b>; 2]) -> Value<'b>> {
        let result = traced.result.clone();
        let (mut regions, captured) = self.share_captures([traced])?;
        let captured = self.assemble_flat(captured);
        Ok(move |[first, second]: [Value<'b>; 2]| {
            self.record(|| {
                let operands = self.leaves(&[first, second, captured])?;
                Ok(self.assemble(result, self.push(Op::Call(regions.remove(0)), &operands)?))
            })
        })
    }

    /// Applies `function` to the arrays that stand at one place in values that are nested alike.
    fn map_arrays<const N: usize>(
        &'b self,
        values: [Value<'b>; N],
        function: impl Fn([Value<'b>; N]) -> Value<'b>,
    ) -> Value<'b> {
        self.record(|| {
            let leaves = self.leaves(&values)?;
            let count = leaves.len() / N;
            let array =
                |value: usize, place: usize| self.assemble_flat(Values::from_elem(leaves[value * count + place], 1));
            let results: Vec<_> =
                (0..count).map(|place| function(std::array::from_fn(|value| array(value, place)))).collect();
            self.nest_like(values[0], self.leaves(&results)?)
        })
    }
}

/// The size of the first axis, on which all the arrays must agree.
fn common_length(inputs: &Shape) -> Result<usize> {
    let mut lengths = inputs.leaves().into_iter().map(|array| array.dimensions.first());
    let first = lengths.next().flatten();
    first.filter(|_| lengths.all(|length| length == first)).copied().ok_or_else(|| {
        Error::invalid_program(format!("scan: the inputs must be arrays with first axes of one size, not {inputs}"))
    })
}
