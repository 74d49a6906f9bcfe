//! Derivatives of closures. Each is traced once, differentiated as a graph, and added as a call.

use super::control::expect_shape;
use super::{Bundle, ComputationBuilder, Value};
use crate::derivatives::{self, Problem, Pullback};
use crate::error::{Error, Result};
use crate::ir::{Elementwise, Op, Region, Values};
use crate::origin::Origin;
use crate::tensor::{ArrayShape, Shape};

/// # Derivatives
///
/// Each differentiates a closure at `point`, which is one float array or a [`Bundle`] of them. The values that the
/// closure takes from outside count as constants. The results are ordinary values, which can be differentiated again.
impl<'b> ComputationBuilder {
    /// The gradient of a function that gives one float scalar, nested as `point` is.
    ///
    /// ```
    /// # use tensorlift::{ComputationBuilder, Shape};
    /// let b = ComputationBuilder::new("slope");
    /// let x = b.parameter("x", Shape::scalar::<f64>());
    /// let slope = b.grad(x, |x| x * x * x);
    /// assert_eq!(f64::try_from(b.build(slope)?.compile()?.execute((2.0,))?)?, 12.0);
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    #[doc(alias = "gradient", alias = "backward")]
    #[track_caller]
    pub fn grad<B: Bundle<'b>>(&'b self, point: B, function: impl FnOnce(B) -> Value<'b>) -> B {
        self.record_bundle(|| {
            let function = self.trace_at("grad", point, function)?;
            match &function.result {
                Shape::Array(loss) if is_float_scalar(loss) => Ok(function.value_and_grad()?[1]),
                other => {
                    Err(Error::invalid_program(format!("grad: the function must give a float scalar, not {other}")))
                }
            }
        })
    }

    /// The function's result and its [gradient](Self::grad), from one evaluation.
    ///
    /// The function may give other values after its scalar, as in `(loss, accuracy)`. They are not differentiated.
    #[track_caller]
    pub fn value_and_grad<B: Bundle<'b>, R: Bundle<'b>>(&'b self, point: B, function: impl FnOnce(B) -> R) -> (R, B) {
        self.record_bundle(|| {
            let function = self.trace_at("value_and_grad", point, function)?;
            if !function.result.leaves().first().is_some_and(|loss| is_float_scalar(loss)) {
                let message = "value_and_grad: the function must give a float scalar, or a tuple that starts with one";
                return Err(Error::invalid_program(format!("{message}, not {}", function.result)));
            }
            Ok(self.tuple(function.value_and_grad()?))
        })
    }

    /// Forward mode: the function's result, and how fast that changes as `point` moves along `tangent`.
    /// A result that is no float has a tangent of zeros.
    #[track_caller]
    pub fn jvp<B: Bundle<'b>, R: Bundle<'b>>(&'b self, point: B, tangent: B, function: impl FnOnce(B) -> R) -> (R, R) {
        self.record_bundle(|| {
            let (function, tangent) = (self.trace_at("jvp", point, function)?, tangent.pack(self));
            expect_shape("jvp: the tangent must be", &function.point, &tangent.shape()?)?;
            let graph = derivatives::jvp(&function.problem(function.result.leaf_count()))?;
            let results = self.push(Op::Call(graph), &self.leaves(&[function.arguments, tangent])?)?;
            Ok(self.assemble(Shape::tuple(vec![function.result; 2]), results))
        })
    }

    /// Reverse mode: the function's result, and a closure that takes a weight for each element of that and gives the
    /// gradient of the weighted sum. It may be called several times, and the function still runs once.
    #[track_caller]
    pub fn vjp<B: Bundle<'b>, R: Bundle<'b>>(
        &'b self,
        point: B,
        function: impl FnOnce(B) -> R,
    ) -> (R, impl Fn(R) -> B) {
        let started = self.attempt(|| {
            let function = self.trace_at("vjp", point, function)?;
            let outputs = function.result.leaf_count();
            function.run(outputs)
        });
        let result = started.as_ref().map_or(self.nothing(), |tape| tape.result);
        let pull_back = move |cotangent: R| {
            self.record_bundle(|| {
                let Some(tape) = &started else { return Ok(self.nothing()) };
                let (cotangent, Function { result, origin, .. }) = (cotangent.pack(self), &tape.function);
                let fits = expect_shape("vjp: the cotangent must be", result, &cotangent.shape()?);
                fits.and_then(|()| tape.pull_back(cotangent)).map_err(|error| error.at(origin))
            })
        };
        (self.record_bundle(|| Ok(result)), pull_back)
    }

    /// The derivative of each element of the function's result by each element of `point`: an array with the
    /// dimensions of the former and then of the latter. Tuples nest in the same order.
    #[doc(alias = "jacfwd", alias = "jacrev", alias = "hessian")]
    #[track_caller]
    pub fn jacobian<B: Bundle<'b>, R: Bundle<'b>>(&'b self, point: B, function: impl FnOnce(B) -> R) -> Value<'b> {
        self.record(|| {
            let function = self.trace_at("jacobian", point, function)?;
            expect_floats("jacobian: the function must give only floats", &function.result)?;
            let graph = derivatives::jacobian(&function.problem(function.result.leaf_count()))?;
            let blocks = self.push(Op::Call(graph), &self.leaves(&[function.arguments])?)?;
            Ok(self.assemble(blocks_of(&function.result, &function.point), blocks))
        })
    }

    fn trace_at<B: Bundle<'b>, R: Bundle<'b>>(
        &'b self,
        name: &str,
        point: B,
        function: impl FnOnce(B) -> R,
    ) -> Result<Function<'b>> {
        let value = point.pack(self);
        let point = value.shape()?;
        expect_floats(&format!("{name}: can differentiate only with respect to real floats"), &point)?;
        let traced = self.trace([&point], |[point]| function(point.unpack()).pack(self))?;
        let (result, origin) = (traced.result.clone(), self.recorder.borrow().origin());
        let (mut graphs, captured) = self.share_captures([traced])?;
        graphs[0].check_limits()?;
        let arguments = self.tuple([value, self.assemble_flat(captured)]);
        Ok(Function { graph: graphs.remove(0), arguments, point, result, origin })
    }
}

impl Value<'_> {
    /// The same value, which derivatives treat as a constant. It costs nothing at run time.
    #[doc(alias = "detach")]
    #[track_caller]
    pub fn stop_gradient(self) -> Self {
        let builder = self.builder;
        builder.record(|| {
            // A bit cast has no derivative, so the graph and its text need no op for this alone.
            let cast = |(array, leaf): (&ArrayShape, _)| match array.element {
                element if element.is_complex() => Ok(builder.push(Op::Reinterpret(element), &[leaf])?[0]),
                element if element.is_float() => {
                    Ok(builder.push(Op::Elementwise(Elementwise::Bitcast(element)), &[leaf])?[0])
                }
                _ => Ok(leaf),
            };
            let leaves =
                self.shape()?.leaves().into_iter().zip(builder.leaves(&[self])?).map(cast).collect::<Result<_>>()?;
            builder.nest_like(self, leaves)
        })
    }
}

/// A traced closure.
struct Function<'b> {
    graph: Region,
    /// The point, then what the closure captured.
    arguments: Value<'b>,
    point: Shape,
    result: Shape,
    origin: Origin,
}

/// A function that has run, with what its backward half needs.
struct Tape<'b> {
    function: Function<'b>,
    result: Value<'b>,
    saved: Value<'b>,
    backward: Region,
}

impl<'b> Function<'b> {
    fn problem(&self, outputs: usize) -> Problem<'_> {
        Problem { function: &self.graph, inputs: self.point.leaf_count(), outputs, origin: &self.origin }
    }

    fn run(self, outputs: usize) -> Result<Tape<'b>> {
        let (builder, Pullback { forward, backward, .. }) =
            (self.arguments.builder, derivatives::vjp(&self.problem(outputs))?);
        let mut results = builder.push(Op::Call(forward), &builder.leaves(&[self.arguments])?)?;
        let saved: Values = results.drain(self.result.leaf_count()..).collect();
        let result = builder.assemble(self.result.clone(), results);
        Ok(Tape { function: self, result, saved: builder.assemble_flat(saved), backward })
    }

    fn value_and_grad(self) -> Result<[Value<'b>; 2]> {
        let one = self.arguments.builder.scalar_of("grad", 1, self.result.leaves()[0].element)?;
        let tape = self.run(1)?;
        Ok([tape.result, tape.pull_back(one)?])
    }
}

impl<'b> Tape<'b> {
    fn pull_back(&self, cotangent: Value<'b>) -> Result<Value<'b>> {
        let builder = self.result.builder;
        let operands = builder.leaves(&[self.function.arguments, self.saved, cotangent])?;
        Ok(builder.assemble(self.function.point.clone(), builder.push(Op::Call(self.backward.clone()), &operands)?))
    }
}

fn is_float_scalar(array: &ArrayShape) -> bool {
    array.rank() == 0 && array.element.is_float()
}

fn expect_floats(claim: &str, shape: &Shape) -> Result<()> {
    match shape.leaves().into_iter().find(|array| !array.element.is_float()) {
        Some(other) => Err(Error::invalid_program(format!("{claim}, not {other}"))),
        None => Ok(()),
    }
}

fn blocks_of(outputs: &Shape, inputs: &Shape) -> Shape {
    match outputs {
        Shape::Array(output) => inputs.map_leaves(&mut |input| {
            ArrayShape::new(output.element, output.dimensions.iter().chain(&input.dimensions).copied())
        }),
        Shape::Tuple(elements) => Shape::tuple(elements.iter().map(|element| blocks_of(element, inputs))),
        Shape::Token => Shape::Token,
    }
}
