//! Builds computations from Rust. Knows nothing of back ends.
//!
//! `recorder` keeps the graph, the first error and the user's line; `scope` turns closures into regions. The other
//! files add one family of ops each to [`ComputationBuilder`] and [`Value`], and `array` composes those as NumPy does.

mod array;
mod bindings;
mod bundle;
mod control;
mod distributed;
mod elementwise;
mod gradients;
mod linalg;
mod movement;
mod operators;
mod products;
mod random;
mod recorder;
mod reductions;
mod scalar;
mod scope;
mod value;
mod weights;

use std::cell::RefCell;

pub use self::array::{AxisIndex, AxisList};
pub use self::bundle::Bundle;
pub use self::linalg::TriangularOptions;
pub use self::products::ConvolutionOptions;
use self::recorder::{Declared, Recorder};
pub use self::scalar::Operand;
pub use self::value::Value;
use crate::computation::Computation;
use crate::error::{Error, Result};
use crate::ir::{Constant, Op, Parameter, Program, Region, Signature};
use crate::tensor::{IntoLiteral, Shape};

/// Records ops, inferring their shapes, and makes a [`Computation`] of them.
///
/// Ops return plain [`Value`]s. The first one that fails is remembered with the line that added it, and
/// [`build`](Self::build) reports it.
///
/// ```
/// use ndarray::{Array1, array};
/// use tensorlift::{ComputationBuilder, Shape};
///
/// let b = ComputationBuilder::new("affine");
/// let w = b.parameter("w", Shape::array::<f32>([2, 2]));
/// let x = b.parameter("x", Shape::array::<f32>([2]));
/// let affine = b.build(w.dot(x) * 0.5 + 1.0)?.compile()?;
///
/// let (w, x) = (array![[1.0_f32, 2.0], [3.0, 4.0]], array![2.0_f32, 2.0]);
/// let y: Array1<f32> = affine.execute((&w, &x))?.try_into()?;
/// assert_eq!(y, array![4.0, 8.0]);
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Debug)]
pub struct ComputationBuilder {
    name: String,
    recorder: RefCell<Recorder>,
}

/// What errors and listings say about an op, for a program that builds graphs on behalf of its own users.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OpMetadata {
    /// The kind of the higher-level op that this one is part of, such as `Dense`.
    pub op_type: Option<String>,
    /// That op's own name, such as `encoder/layer1`.
    pub op_name: Option<String>,
    /// The file and line to report in place of the Rust line that adds the op.
    pub source: Option<(String, u32)>,
}

impl OpMetadata {
    /// Gives the ops that the library adds on its own the line of the user who called it.
    #[track_caller]
    pub(crate) fn of_caller() -> Self {
        let caller = std::panic::Location::caller();
        Self { source: Some((caller.file().to_owned(), caller.line())), ..Self::default() }
    }
}

impl ComputationBuilder {
    /// A builder with no ops.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), recorder: RefCell::new(Recorder::new()) }
    }

    /// Declares the next parameter. The count starts at 0 and ignores [`parameter_at`](Self::parameter_at).
    #[track_caller]
    pub fn parameter(&self, name: impl Into<String>, shape: impl Into<Shape>) -> Value<'_> {
        let number = self.recorder.borrow_mut().next_parameter_number();
        self.parameter_at(number, name, shape)
    }

    /// Declares the parameter that takes argument `number`. Numbers may come in any order, but with no gap or repeat.
    #[track_caller]
    pub fn parameter_at(&self, number: usize, name: impl Into<String>, shape: impl Into<Shape>) -> Value<'_> {
        let (name, shape) = (name.into(), shape.into());
        self.record(|| Ok(self.handle(self.recorder.borrow_mut().declare(number, name, shape)?)))
    }

    /// A constant: a scalar, a vector, an `ndarray` array, a [`Tensor`](crate::Tensor), or a tuple of these.
    #[track_caller]
    pub fn constant(&self, value: impl IntoLiteral) -> Value<'_> {
        self.record(|| {
            let literal = value.into_literal()?;
            let shape = literal.shape();
            let leaves =
                literal.into_leaves().into_iter().map(|leaf| Ok(self.push(Op::Constant(Constant(leaf)), &[])?[0]));
            Ok(self.assemble(shape, leaves.collect::<Result<_>>()?))
        })
    }

    /// A tuple of these values, which may be tuples themselves.
    #[track_caller]
    pub fn tuple<'b>(&'b self, elements: impl IntoIterator<Item = Value<'b>>) -> Value<'b> {
        let elements: Vec<_> = elements.into_iter().collect();
        self.record(|| {
            let shape = Shape::Tuple(elements.iter().map(|element| element.shape()).collect::<Result<_>>()?);
            shape.check_limits()?;
            Ok(self.assemble(shape, self.leaves(&elements)?))
        })
    }

    /// Attaches `metadata` to the ops that are added from now on.
    pub fn set_metadata(&self, metadata: OpMetadata) {
        self.recorder.borrow_mut().set_metadata(metadata);
    }

    /// Goes back to describing each op by its Rust line alone.
    pub fn clear_metadata(&self) {
        self.set_metadata(OpMetadata::default());
    }

    /// The computation that gives `result`, or the first error of any op added so far.
    ///
    /// Several results, as in `b.build((y, z))`, make a tuple. The builder stays usable.
    #[track_caller]
    pub fn build<'b>(&'b self, result: impl Bundle<'b>) -> Result<Computation> {
        let (result, place) = (result.pack(self), self.place());
        self.finish(result).map_err(|error| error.at(&place))
    }

    /// The computation that gives the result of the last op added.
    #[track_caller]
    pub fn build_last(&self) -> Result<Computation> {
        let last = self.recorder.borrow().last()?;
        match last {
            Some(entry) => self.build(self.handle(entry)),
            None => {
                Err(Error::invalid_program(format!("the computation `{}` has no ops", self.name)).at(&self.place()))
            }
        }
    }

    fn finish(&self, result: Value<'_>) -> Result<Computation> {
        let (results, shape) = (self.leaves(&[result])?, result.shape()?);
        shape.check_limits()?;
        let recorder = self.recorder.borrow();
        let mut graph = recorder.scopes.outermost()?.clone();
        graph.results = results.into_vec();
        graph.parameters.clear();
        let mut parameters: Vec<Parameter> = Vec::new();
        for (&number, Declared { parameter, leaves }) in &recorder.parameters {
            if number != parameters.len() {
                let (name, missing) = (&parameter.name, parameters.len());
                let message = format!("parameter: `{name}` has number {number}, but none has number {missing}");
                return Err(Error::invalid_program(message).at(&parameter.origin));
            }
            parameters.push(parameter.clone());
            graph.parameters.extend(leaves);
        }
        let signature = Signature { parameters, result: shape };
        let program = Program { name: self.name.clone(), signature, graph: Region::new(graph) };
        program.within_limits().map(Computation::from_program)
    }
}
