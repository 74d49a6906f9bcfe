//! Checks derivatives against central differences in `f64`, along random directions.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use fastrand::Rng;
use tensorlift::{
    ArrayShape, Backend, Computation, ComputationBuilder, ElementType, IntoLiteral, Shape, Tensor, Value,
};

use super::{assert_near, elements, run_on};
use crate::ops::data::parts;

/// The differences then err by about 1e-10 from rounding, and by less from curvature.
const STEP: f64 = 1e-6;
const TOLERANCE: f64 = 1e-7;

/// Draws the shapes, attributes and arguments of one function.
pub struct Case<'b> {
    pub b: &'b ComputationBuilder,
    pub seed: usize,
    pub element: ElementType,
    random: RefCell<Rng>,
    arguments: RefCell<Vec<Tensor>>,
}

impl<'b> Case<'b> {
    fn new(b: &'b ComputationBuilder, seed: usize, element: ElementType) -> Self {
        Self { b, seed, element, random: Rng::with_seed(seed as u64).into(), arguments: RefCell::default() }
    }

    pub fn size(&self, range: RangeInclusive<usize>) -> usize {
        self.random.borrow_mut().usize(range)
    }

    pub fn offset(&self, range: RangeInclusive<i64>) -> i64 {
        self.random.borrow_mut().i64(range)
    }

    pub fn flip(&self) -> bool {
        self.random.borrow_mut().bool()
    }

    pub fn sizes(&self, count: usize, range: RangeInclusive<usize>) -> Vec<usize> {
        (0..count).map(|_| self.size(range.clone())).collect()
    }

    pub fn dimensions(&self, ranks: RangeInclusive<usize>) -> Vec<usize> {
        self.sizes(self.size(ranks), 1..=4)
    }

    pub fn permutation(&self, count: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..count);
        self.random.borrow_mut().shuffle(&mut order);
        order
    }

    pub fn some_axes(&self, rank: usize) -> Vec<usize> {
        (0..rank).filter(|_| self.flip()).collect()
    }

    /// A parameter whose elements lie between -1 and 1.
    pub fn input(&self, dimensions: &[usize]) -> Value<'b> {
        self.arguments.borrow_mut().push(uniform(dimensions, &mut self.random.borrow_mut()));
        self.b.parameter("input", Shape::array::<f64>(dimensions.to_vec())).convert(self.element)
    }

    pub fn constant(&self, value: impl IntoLiteral) -> Value<'b> {
        self.b.constant(value).convert(self.element)
    }

    /// Integers that are known only at run time.
    pub fn integers(&self, dimensions: &[usize], range: RangeInclusive<i64>) -> Value<'b> {
        let drawn: Vec<_> = (0..dimensions.iter().product()).map(|_| self.offset(range.clone()) as i32).collect();
        self.b.constant(Tensor::new(dimensions.to_vec(), &drawn).unwrap()).barrier()
    }
}

fn uniform(dimensions: &[usize], random: &mut Rng) -> Tensor {
    let drawn: Vec<_> = (0..dimensions.iter().product()).map(|_| 2.0 * random.f64() - 1.0).collect();
    Tensor::new(dimensions.to_vec(), &drawn).unwrap()
}

/// Checks `count` functions, each by some of its parameters: both modes, and both modes of each of those.
#[track_caller]
pub fn check(count: usize, function: impl for<'b> Fn(&Case<'b>) -> Value<'b>) {
    for seed in 0..count {
        let b = ComputationBuilder::new(format!("seed_{seed}"));
        check_half_precision(seed, &function);
        let case = Case::new(&b, seed, ElementType::F64);
        let computation = b.build(function(&case)).unwrap();
        let (mut random, arguments) = (case.random.into_inner(), case.arguments.into_inner());
        let surely = random.usize(..arguments.len());
        let varied: Vec<_> = (0..arguments.len()).filter(|&number| number == surely || random.u8(..4) > 0).collect();
        for (derivative, arguments) in check_both_modes(&computation, &arguments, &varied, &mut random, true) {
            let all = Vec::from_iter(0..derivative.signature().parameters.len());
            check_both_modes(&derivative, &arguments, &all, &mut random, seed == 0);
        }
    }
}

/// Reverse mode, which works in `f32`, must be the transpose of forward mode, which rounds after each op.
#[track_caller]
fn check_half_precision(seed: usize, function: impl for<'b> Fn(&Case<'b>) -> Value<'b>) {
    let b = ComputationBuilder::new(format!("half_seed_{seed}"));
    let case = Case::new(&b, seed, ElementType::F16);
    let function = b.build(in_f64(function(&case))).unwrap();
    let (mut random, arrays) = (case.random.into_inner(), case.arguments.into_inner());
    let mut draw = |shape: &ArrayShape| uniform(&shape.dimensions, &mut random);
    let tangents: Vec<_> = arrays.iter().map(Tensor::shape).map(&mut draw).collect();
    let cotangents: Vec<_> = function.signature().result.leaves().into_iter().map(draw).collect();
    let [forward, reverse] =
        [(function.jvp(0..arrays.len()), &tangents[..]), (function.vjp(0..arrays.len()), &cotangents)].map(
            |(derivative, more)| {
                elements(
                    &run_on(Backend::Interpreter, &derivative.unwrap(), &[&arrays, more].concat())[cotangents.len()..],
                )
            },
        );
    let (weighed, along) = (products(&forward, &cotangents), products(&reverse, &tangents));
    let size = weighed.iter().chain(&along).fold(1.0, |size, term| size + term.abs());
    let [along, weighed] = [along, weighed].map(|terms| [terms.iter().sum::<f64>() / size]);
    // A few roundings to 11 bits.
    assert_near(&along, &weighed, 4e-3, function.name());
}

fn in_f64(value: Value<'_>) -> Value<'_> {
    match value.shape() {
        Ok(Shape::Tuple(parts)) => value.builder().tuple((0..parts.len()).map(|index| in_f64(value.element(index)))),
        _ => value.convert(ElementType::F64),
    }
}

/// Returns the two derivatives, each with the arrays that it was run on.
#[track_caller]
fn check_both_modes(
    function: &Computation,
    arrays: &[Tensor],
    varied: &[usize],
    random: &mut Rng,
    compiled: bool,
) -> [(Computation, Vec<Tensor>); 2] {
    let signature = function.signature();
    let owners =
        signature.parameters.iter().enumerate().flat_map(|(number, each)| vec![number; each.shape.leaves().len()]);
    let places: Vec<_> =
        owners.enumerate().filter(|(_, owner)| varied.contains(owner)).map(|(place, _)| place).collect();
    let tangents: Vec<_> = places.iter().map(|&place| uniform(&arrays[place].shape().dimensions, random)).collect();
    let cotangents: Vec<_> = signature.result.leaves().iter().map(|array| uniform(&array.dimensions, random)).collect();

    let [below, value, above] = [-STEP, 0.0, STEP].map(|step| {
        let mut moved = arrays.to_vec();
        for (&place, tangent) in places.iter().zip(&tangents) {
            let sums: Vec<_> = parts(&moved[place]).iter().zip(parts(tangent)).map(|(x, dx)| x + step * dx).collect();
            moved[place] = Tensor::new(tangent.shape().dimensions.clone(), &sums).unwrap();
        }
        elements(&run_on(Backend::Interpreter, function, &moved))
    });
    let slopes: Vec<_> = above.iter().zip(below).map(|(above, below)| (above - below) / (2.0 * STEP)).collect();

    let derivatives = [
        (function.jvp(varied.to_vec()).unwrap(), [arrays, &tangents].concat()),
        (function.vjp(varied.to_vec()).unwrap(), [arrays, &cotangents].concat()),
    ];
    for backend in [Backend::Interpreter].into_iter().chain(compiled.then_some(Backend::Jit)) {
        let what =
            |mode| format!("{mode} of {} by {varied:?}, {backend:?}\n{}", function.name(), function.to_stablehlo());
        let [forward, reverse] = derivatives.each_ref().map(|(each, arrays)| elements(&run_on(backend, each, arrays)));
        assert_near(&forward, &[&value[..], &slopes].concat(), TOLERANCE, &what("jvp"));
        let (same, gradient) = reverse.split_at(value.len());
        assert_near(same, &value, 1e-12, &what("the value of vjp"));
        // Forward mode has just been checked, and is far more exact than the differences.
        let weighed = products(&forward[value.len()..], &cotangents);
        let along: f64 = products(gradient, &tangents).iter().sum();
        let size = weighed.iter().fold(1.0, |size, term| size + term.abs());
        assert_near(&[along / size], &[weighed.iter().sum::<f64>() / size], 1e-11, &what("vjp"));
    }
    derivatives
}

fn products(factors: &[f64], arrays: &[Tensor]) -> Vec<f64> {
    factors.iter().zip(elements(arrays)).map(|(a, b)| a * b).collect()
}
