//! Runs a test's computation on one back end, and compares what it gives.

use tensorlift::{
    Backend, Client, CompileOptions, Computation, ComputationBuilder, Edge, Executable, IntoLiteral, Isa, Tensor, Value,
};

use super::data::parts;

/// Makes a test of each of these functions for each back end. They take a [`Runner`].
macro_rules! on_every_backend {
    ($($test:ident),* $(,)?) => {
        on_every_backend!(@on interpreter, new(Backend::Interpreter, Isa::Portable, 1), $($test)*);
        on_every_backend!(@on native, new(Backend::Jit, Isa::Native, 4), $($test)*);
        on_every_backend!(@on avx2, new(Backend::Jit, Isa::Avx2, 1), $($test)*);
        on_every_backend!(@on portable, new(Backend::Jit, Isa::Portable, 1), $($test)*);
        on_every_backend!(@on cramped, cramped(Backend::Jit, Isa::Native, 3), $($test)*);
    };
    (@on $module:ident, $make:ident $arguments:tt, $($test:ident)*) => {
        mod $module {
            use tensorlift::{Backend, Isa};
            $(
                #[test]
                fn $test() {
                    super::$test(&super::Runner::$make $arguments);
                }
            )*
        }
    };
}
pub(crate) use on_every_backend;

pub struct Runner {
    pub options: CompileOptions,
    pub client: Client,
}

/// Adds a test's ops to a builder, given one parameter for each input.
pub trait Body<const N: usize>: for<'b> FnOnce(&'b ComputationBuilder, [Value<'b>; N]) -> Value<'b> {}

impl<const N: usize, F: for<'b> FnOnce(&'b ComputationBuilder, [Value<'b>; N]) -> Value<'b>> Body<N> for F {}

impl Runner {
    pub fn new(backend: Backend, isa: Isa, threads: usize) -> Self {
        let options = CompileOptions { backend, isa, verify: true, ..CompileOptions::default() };
        Self { options, client: Client::with_threads(threads).unwrap() }
    }

    /// Tiles and threads even the smallest work, so that small tests reach the code that large programs run.
    pub fn cramped(backend: Backend, isa: Isa, threads: usize) -> Self {
        Self::new(backend, isa, threads).with(|options| options.cramped = true)
    }

    /// The same back end under other options.
    pub fn with(&self, change: impl FnOnce(&mut CompileOptions)) -> Self {
        let mut options = self.options.clone();
        change(&mut options);
        Self { options, client: self.client.clone() }
    }

    #[track_caller]
    pub fn compile<const N: usize>(&self, inputs: [&Tensor; N], body: impl Body<N>) -> Executable {
        self.client.compile(&build(inputs, body), &self.options).unwrap()
    }

    /// The arrays in the result, which generated code must also give with its arrays against guard pages.
    #[track_caller]
    pub fn run<const N: usize>(&self, inputs: [&Tensor; N], body: impl Body<N>) -> Vec<Tensor> {
        let computation = build(inputs, body);
        let results = self.client.compile(&computation, &self.options).unwrap().execute(inputs).unwrap().into_leaves();
        if self.options.backend == Backend::Jit {
            let edge = if self.options.cramped { Edge::Start } else { Edge::End };
            let guarded = computation.run_guarded(&inputs.map(Tensor::clone), &self.options, edge).unwrap();
            assert!(guarded == results, "the results change with the {edge:?} of each array against a guard page");
        }
        results
    }

    #[track_caller]
    pub fn check<const N: usize>(&self, inputs: [&Tensor; N], body: impl Body<N>, expected: impl IntoLiteral) {
        assert_same(&inputs, &self.run(inputs, body), expected);
    }

    /// Each part of each element must be within `tolerance` of the expected one, relative to it if that is above 1.
    #[track_caller]
    pub fn check_near<const N: usize>(
        &self,
        inputs: [&Tensor; N],
        body: impl Body<N>,
        expected: impl IntoLiteral,
        tolerance: f64,
    ) {
        compare(&inputs, &self.run(inputs, body), expected, Some(tolerance));
    }
}

#[track_caller]
fn build<const N: usize>(inputs: [&Tensor; N], body: impl Body<N>) -> Computation {
    let b = ComputationBuilder::new("test");
    let parameters = inputs.map(|input| b.parameter("input", input.shape().clone()));
    b.build(body(&b, parameters)).unwrap()
}

#[track_caller]
pub fn assert_same(inputs: &[&Tensor], actual: &[Tensor], expected: impl IntoLiteral) {
    compare(inputs, actual, expected, None);
}

#[track_caller]
fn compare(inputs: &[&Tensor], actual: &[Tensor], expected: impl IntoLiteral, tolerance: Option<f64>) {
    let expected = expected.into_literal().unwrap().into_leaves();
    let shapes = |tensors: &[Tensor]| tensors.iter().map(|tensor| tensor.shape().clone()).collect::<Vec<_>>();
    assert_eq!(shapes(actual), shapes(&expected), "for {inputs:?}");
    for (number, (actual, expected)) in actual.iter().zip(&expected).enumerate().filter(|(_, (a, b))| a != b) {
        let element = actual.shape().element;
        let agree = |(a, b): (&f64, f64)| {
            a.to_bits() == b.to_bits()
                || a.is_nan() && b.is_nan()
                || tolerance.is_some_and(|t| (a - b).abs() <= t * b.abs().clamp(1.0, f64::MAX))
        };
        let first_difference = if element.real().is_float() {
            parts(actual)
                .iter()
                .zip(parts(expected))
                .position(|pair| !agree(pair))
                .map(|part| part * element.real().bytes())
        } else {
            actual.bytes().iter().zip(expected.bytes()).position(|(a, b)| a != b)
        };
        if let Some(position) = first_difference.map(|byte| byte / element.bytes()) {
            let at = |tensor: &Tensor| {
                let (element, size) = (tensor.shape().element, tensor.shape().element.bytes());
                Tensor::from_bytes(tensorlift::ArrayShape::scalar(element), &tensor.bytes()[position * size..][..size])
                    .unwrap()
                    .to_string()
            };
            let alongside: Vec<_> = inputs
                .iter()
                .filter(|input| input.shape().dimensions == actual.shape().dimensions)
                .map(|input| at(input))
                .collect();
            panic!(
                "result {number}, {actual:?}, of {inputs:?} has {} at {position}, not {}; the inputs have {alongside:?} there",
                at(actual),
                at(expected)
            );
        }
    }
}
