//! Derivatives of finished computations, as computations.

use crate::builder::{ComputationBuilder, OpMetadata, Value};
use crate::computation::Computation;
use crate::error::{Error, Result};

/// # Derivatives
///
/// Each is the [builder's method](ComputationBuilder::grad) of the same name, applied to the `parameters` with these
/// numbers. It takes all of this computation's arguments. Where one parameter is listed, its derivative stands alone,
/// and otherwise they make a tuple.
impl Computation {
    /// The gradient of a computation that gives one float scalar.
    #[track_caller]
    pub fn grad(&self, parameters: impl IntoIterator<Item = usize>) -> Result<Self> {
        let b = self.builder_for("grad");
        let call = self.call_at(&b, parameters)?;
        b.build(b.grad(call.point, |point| call.at(point)))
    }

    /// The result and the gradient, as a pair. The result is a float scalar, or a tuple that starts with one.
    #[track_caller]
    pub fn value_and_grad(&self, parameters: impl IntoIterator<Item = usize>) -> Result<Self> {
        let b = self.builder_for("value_and_grad");
        let call = self.call_at(&b, parameters)?;
        b.build(b.value_and_grad(call.point, |point| call.at(point)))
    }

    /// Takes a further argument for each listed parameter, its tangent. Gives the result and its tangent, as a pair.
    #[track_caller]
    pub fn jvp(&self, parameters: impl IntoIterator<Item = usize>) -> Result<Self> {
        let b = self.builder_for("jvp");
        let call = self.call_at(&b, parameters)?;
        let tangents = call.numbers.iter().map(|&number| &self.signature().parameters[number]);
        let tangents = tangents.map(|of| b.parameter(format!("tangent of {}", of.name), of.shape.clone()));
        b.build(b.jvp(call.point, group(&b, tangents.collect()), |point| call.at(point)))
    }

    /// Takes one further argument, of the result's shape, which weighs its elements. Gives the result and the gradient
    /// of the weighted sum, as a pair.
    #[track_caller]
    pub fn vjp(&self, parameters: impl IntoIterator<Item = usize>) -> Result<Self> {
        let b = self.builder_for("vjp");
        let call = self.call_at(&b, parameters)?;
        let (result, pull_back) = b.vjp(call.point, |point| call.at(point));
        b.build((result, pull_back(b.parameter("cotangent", self.signature().result.clone()))))
    }

    /// The derivative of each element of the result by each element of the listed parameters.
    #[track_caller]
    pub fn jacobian(&self, parameters: impl IntoIterator<Item = usize>) -> Result<Self> {
        let b = self.builder_for("jacobian");
        let call = self.call_at(&b, parameters)?;
        b.build(b.jacobian(call.point, |point| call.at(point)))
    }

    #[track_caller]
    fn builder_for(&self, derivative: &str) -> ComputationBuilder {
        let b = ComputationBuilder::new(format!("{derivative}_{}", self.name()));
        b.set_metadata(OpMetadata::of_caller());
        b
    }

    fn call_at<'b>(&'b self, b: &'b ComputationBuilder, numbers: impl IntoIterator<Item = usize>) -> Result<Call<'b>> {
        let (parameters, numbers) = (&self.signature().parameters, Vec::from_iter(numbers));
        let mut is_listed = vec![false; parameters.len()];
        for &number in &numbers {
            let fault = match is_listed.get_mut(number).map(|listed| std::mem::replace(listed, true)) {
                Some(false) => continue,
                Some(true) => "it is listed twice".into(),
                None => format!("they are numbered from 0, and there are {}", parameters.len()),
            };
            let name = self.name();
            return Err(Error::invalid_argument(format!(
                "cannot differentiate `{name}` by parameter {number}: {fault}"
            )));
        }
        let arguments: Vec<_> = parameters.iter().map(|each| b.parameter(&each.name, each.shape.clone())).collect();
        let point = group(b, numbers.iter().map(|&number| arguments[number]).collect());
        Ok(Call { computation: self, arguments, numbers, point })
    }
}

/// A computation as a function of some of its arguments.
struct Call<'b> {
    computation: &'b Computation,
    arguments: Vec<Value<'b>>,
    numbers: Vec<usize>,
    point: Value<'b>,
}

impl<'b> Call<'b> {
    fn at(&self, point: Value<'b>) -> Value<'b> {
        let mut arguments = self.arguments.clone();
        for (position, &number) in self.numbers.iter().enumerate() {
            arguments[number] = if self.numbers.len() == 1 { point } else { point.element(position) };
        }
        point.builder().call(self.computation, arguments)
    }
}

fn group<'b>(b: &'b ComputationBuilder, values: Vec<Value<'b>>) -> Value<'b> {
    if let [only] = values[..] { only } else { b.tuple(values) }
}
