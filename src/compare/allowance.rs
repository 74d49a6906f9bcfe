//! How far each element of an op's results may be from the interpreter's, on the same operands.
//!
//! An allowance is the promised error of generated code, plus the interpreter's own.

use std::f64::consts::PI;

use num_complex::Complex64;

use super::difference::{Format, distance};
use super::factorisation;
use super::probe::{copy, is_control_flow};
use crate::error::Result;
use crate::interpreter::{self, Scalar};
use crate::ir::{
    BinaryOp, Constant, Elementwise, FftKind, Graph, Linalg, Node, ORDERED_TERMS, Op, Region, UnaryOp, ValueId,
    associative_op, data_movement,
};
use crate::origin::Origin;
use crate::tensor::{ArrayShape, Axes, ElementType, Tensor};

/// A distance for each element of each result. Zero asks for the same bits, and infinity for nothing.
pub type Radii = Vec<Vec<f64>>;

/// However long a blocked or pairwise sum is, it errs by no more than this many roundings of its terms' total size.
const BLOCK_ROUNDINGS: usize = 128;

/// Nothing, if the op is exact.
pub fn allowance(op: &Op, operands: &[Tensor], results: &[Tensor]) -> Result<Option<Radii>> {
    let shapes: Vec<_> = operands.iter().map(Tensor::shape).collect();
    let Some(error) = results.first().and_then(|result| error_of(op, &shapes, result.shape().element)) else {
        return Ok(None);
    };
    let result = &results[0];
    let format = Format::of(result.shape().element);
    let each = |radius: &dyn Fn(f64) -> f64| Scalar::all(result).map(|value| radius(value.float())).collect();
    let is_double = result.shape().element == ElementType::F64;
    Ok(Some(vec![match error {
        // In `f64`, the interpreter has no wider type to compute in.
        Inexact::Ulps(ulps) => each(&|value| (ulps + if is_double { 3.0 } else { 1.0 }) * format.ulp(value)),
        Inexact::Gamma => {
            let relative = if is_double { 2e-13 } else { 1e-5 };
            each(&|value| relative * value.abs().max(1.0).min(format.largest) + format.ulp(value))
        }
        Inexact::Complex(op) => complex(op, operands, result),
        Inexact::Contraction { terms } => sum(op, terms, operands, result, false)?,
        Inexact::Reduction { terms } => return reduction(op, terms, operands, results).map(Some),
        Inexact::Fourier { kind, axes } => fourier(kind, axes, &operands[0], result),
        Inexact::Factorisation(linalg) => return factorisation::radii(linalg, operands, results).map(Some),
        Inexact::Region => return region(op, operands, results).map(Some),
    }]))
}

/// The ways in which an op is inexact.
enum Inexact {
    Ulps(f64),
    /// A relative of the gamma function, whose error is absolute near its zeros.
    Gamma,
    Complex(Elementwise),
    /// A sum of products.
    Contraction {
        terms: usize,
    },
    /// Some of its results are sums or products of floats.
    Reduction {
        terms: usize,
    },
    Fourier {
        kind: FftKind,
        axes: usize,
    },
    Factorisation(Linalg),
    /// It runs inexact ops for each element.
    Region,
}

fn error_of(op: &Op, operands: &[&ArrayShape], element: ElementType) -> Option<Inexact> {
    let is_float = element.real().is_float();
    let size = |axes: &[usize]| axes.iter().map(|&axis| operands[0].dimensions[axis]).product();
    let inside = || op.regions().into_iter().any(is_inexact).then_some(Inexact::Region);
    let reduction = |reducer: &Region, terms: usize| {
        let mut reordered = (0..reducer.results.len()).map(|result| reordered_op(reducer, result, terms).is_some());
        // A complex product is inexact inside too, but what a product is allowed covers that.
        let inside = if reordered.clone().all(|is_reordered| is_reordered) { None } else { inside() };
        inside.or(reordered.any(|is_reordered| is_reordered).then_some(Inexact::Reduction { terms }))
    };
    match op {
        Op::Elementwise(op) => elementwise_error(*op, operands[0].element),
        Op::Reduce { axes, reducer } => reduction(reducer, size(axes)),
        Op::ReduceWindow { window, reducer } => reduction(reducer, window.sizes.iter().product()),
        Op::Scan { axis, reducer, .. } => reduction(reducer, size(&[*axis])),
        Op::Dot { axes, .. } => is_float.then(|| Inexact::Contraction { terms: size(&axes.lhs_contracting) }),
        Op::Convolution(convolution) => {
            let features = operands[1].dimensions[convolution.axes.kernel_input_feature];
            is_float
                .then(|| Inexact::Contraction { terms: features * convolution.window.sizes.iter().product::<usize>() })
        }
        Op::Fft { kind, lengths } => Some(Inexact::Fourier { kind: *kind, axes: lengths.len() }),
        Op::Linalg(op) => Some(Inexact::Factorisation(*op)),
        Op::Scatter { .. } | Op::SelectAndScatter { .. } | Op::Map { .. } | Op::Sort { .. } => inside(),
        // The ops inside these are judged one by one.
        Op::While { .. } | Op::Case(_) | Op::Call(_) => None,
        Op::Parameter(_)
        | Op::Constant(_)
        | Op::Iota { .. }
        | Op::Reinterpret(_)
        | Op::Barrier
        | data_movement!()
        | Op::ArgSort
        | Op::TopK { .. }
        | Op::RandomBits { .. }
        | Op::Effect(_) => None,
    }
}

/// The op of a reducer's result, if the promises let it round otherwise than the interpreter does.
fn reordered_op(reducer: &Region, result: usize, terms: usize) -> Option<BinaryOp> {
    let element = reducer.shape(reducer.results[result]).element;
    // The interpreter accumulates in `f32` only a sum that stands alone.
    let may_widen = element.bits() == 16 && reducer.results.len() > 1;
    associative_op(reducer, result).filter(|&op| {
        element.real().is_float()
            && (op == BinaryOp::Multiply || op == BinaryOp::Add && (terms > ORDERED_TERMS || may_widen))
    })
}

fn elementwise_error(op: Elementwise, operand: ElementType) -> Option<Inexact> {
    use BinaryOp::*;
    use UnaryOp::*;
    let real = match op {
        Elementwise::Unary(Exp | Log | Sin | Cos) => Some(Inexact::Ulps(2.0)),
        Elementwise::Unary(Lgamma | Digamma) | Elementwise::Binary(Polygamma | Zeta) => Some(Inexact::Gamma),
        Elementwise::Unary(Rsqrt | Cbrt | Expm1 | Log1p | Logistic | Tan | Tanh | Sinh | Cosh | BesselI1e)
        | Elementwise::Unary(Asin | Acos | Atan | Asinh | Acosh | Atanh | Erf | Erfc | ErfInv)
        | Elementwise::Binary(Power | Atan2) => Some(Inexact::Ulps(4.0)),
        Elementwise::Unary(Abs | Sign | Sqrt) | Elementwise::Binary(Multiply | Divide) => None,
        // These are exact on complex numbers too.
        _ => return None,
    };
    if operand.is_complex() { Some(Inexact::Complex(op)) } else { real.filter(|_| operand.is_float()) }
}

fn node_error(graph: &Graph, node: &Node) -> Option<Inexact> {
    error_of(&node.op, &graph.shapes(&node.operands).collect::<Vec<_>>(), graph.shape(*node.results.first()?).element)
}

fn is_inexact(region: &Region) -> bool {
    region.nodes().any(|(_, node)| {
        node_error(region, node).is_some() || is_control_flow(&node.op) && node.op.regions().into_iter().any(is_inexact)
    })
}

/// The error is relative to the modulus. Infinities and NaNs, for which C and XLA disagree, are not judged.
fn complex(op: Elementwise, operands: &[Tensor], result: &Tensor) -> Vec<f64> {
    let format = Format::of(result.shape().element);
    let radius = |(position, value): (usize, Scalar)| {
        let [z, w] = [0, operands.len() - 1].map(|operand| Scalar::at(&operands[operand], position).complex());
        let modulus = value.complex().norm();
        // What the steps of the usual formula magnify their own rounding errors by.
        let condition = match op {
            Elementwise::Binary(BinaryOp::Power) => 1.0 + w.norm() * (z.norm().ln().abs() + PI),
            Elementwise::Binary(BinaryOp::Atan2) => {
                let squares = z.norm_sqr() + w.norm_sqr();
                let in_range = (format.smallest_normal / format.epsilon..format.largest / 4.0).contains(&squares);
                // Either side of a cut is right when rounding can cross it.
                let near_cut =
                    ((z * z + w * w).arg().abs().max(value.float().abs()) - PI).abs() < 16.0 * format.epsilon;
                if in_range && !near_cut {
                    (1.0 + 1.0 / modulus) * squares / (z * z + w * w).norm()
                } else {
                    f64::INFINITY
                }
            }
            Elementwise::Unary(UnaryOp::Logistic) => 1.0 + modulus,
            _ => 1.0,
        };
        let radius = 16.0 * condition * format.ulp(modulus);
        let is_ordinary = z.is_finite() && w.is_finite() && modulus < format.largest / 4.0;
        if is_ordinary && condition * format.epsilon < 0.01 { radius } else { f64::INFINITY }
    };
    Scalar::all(result).enumerate().map(radius).collect()
}

fn reduction(op: &Op, terms: usize, operands: &[Tensor], results: &[Tensor]) -> Result<Radii> {
    let radii = |(number, result): (usize, &Tensor)| {
        let operands = [number, results.len() + number].map(|operand| operands[operand].clone());
        match reordered_op(op.regions()[0], number, terms) {
            Some(BinaryOp::Add) => sum(op, terms, &operands, result, results.len() > 1),
            Some(_) => product(op, terms, &operands, result),
            None => Ok(vec![0.0; result.shape().element_count()]),
        }
    };
    results.iter().enumerate().map(radii).collect()
}

/// The error is relative to the total size of the terms. Small whole numbers add exactly in any order.
/// `is_serial` says that the interpreter added one term at a time, in the result's own type.
fn sum(op: &Op, terms: usize, operands: &[Tensor], result: &Tensor, is_serial: bool) -> Result<Vec<f64>> {
    let element = result.shape().element;
    let own = Format::of(element);
    let wide = if is_serial || element.bits() > 16 { own } else { Format::of(ElementType::F32) };
    let parts = |operand| Scalar::all(operand).flat_map(|value| value.convert(element).parts()).map(Scalar::float);
    let whole = operands.iter().flat_map(parts).all(|part| part.fract() == 0.0 || !part.is_finite());
    // An infinite weight times padding is NaN, or nothing. Complex products can be arranged in several ways.
    let is_irregular = |operand| parts(operand).any(|part| !part.is_finite());
    let irregular = matches!(op, Op::Convolution(_)) && is_irregular(&operands[1])
        || element.is_complex() && operands.iter().any(is_irregular);
    let finite = |part: f64| if part.is_finite() { part.abs() } else { 0.0 };
    let sizes = totals(op, operands, element, |value| finite(value.re) + finite(value.im))?;
    let roundings = (terms + 2).min(if is_serial { usize::MAX } else { BLOCK_ROUNDINGS }) as f64;
    let radius = |(size, value): (f64, Scalar)| match size {
        _ if size > wide.largest / 2.0 || size.is_nan() || irregular && !value.complex().is_finite() => f64::INFINITY,
        _ if whole && size * wide.epsilon <= 1.0 => 0.0,
        _ => roundings * wide.epsilon * size + terms as f64 * wide.ulp(0.0) + own.ulp(value.complex().norm()),
    };
    Ok(sizes.into_iter().zip(Scalar::all(result)).map(radius).collect())
}

/// The error is relative to the result, unless some order of the factors leaves the normal range.
fn product(op: &Op, terms: usize, operands: &[Tensor], result: &Tensor) -> Result<Vec<f64>> {
    let element = result.shape().element;
    let format = Format::of(element);
    let spans = totals(op, operands, element, |value| match value.norm() {
        modulus if modulus != 0.0 && modulus.is_finite() => modulus.ln().abs(),
        _ => 0.0,
    })?;
    let radius = |(span, value): (f64, Scalar)| {
        let modulus = value.complex().norm();
        if span > -format.smallest_normal.ln() - 1.0 || element.is_complex() && !modulus.is_finite() {
            return f64::INFINITY;
        }
        (terms + 1) as f64 * if element.is_complex() { 6.0 } else { 2.0 } * format.ulp(modulus)
    };
    Ok(spans.into_iter().zip(Scalar::all(result)).map(radius).collect())
}

/// Runs a reduction as a sum, or a product of arrays as it is, in `f64` and on some measure of each element.
fn totals(op: &Op, operands: &[Tensor], element: ElementType, measure: impl Fn(Complex64) -> f64) -> Result<Vec<f64>> {
    let mut op = op.clone();
    match &mut op {
        Op::Dot { element, .. } => *element = ElementType::F64,
        Op::Convolution(convolution) => convolution.element = ElementType::F64,
        reduction => {
            let (mut sum, origin) = (Graph::default(), Origin::default());
            let mut parameter = || sum.add_parameter(ArrayShape::scalar(ElementType::F64), &origin);
            let parameters = [parameter()?, parameter()?];
            sum.results = sum.push(Op::Elementwise(Elementwise::Binary(BinaryOp::Add)), &parameters, &origin)?.to_vec();
            *reduction.regions_mut()[0] = Region::new(sum);
        }
    }
    let measured = |operand: &Tensor| {
        let measures: Vec<f64> = Scalar::all(operand).map(|value| measure(value.convert(element).complex())).collect();
        Tensor::new(operand.shape().dimensions.iter().copied(), &measures)
    };
    let results = interpreter::evaluate(&op, &operands.iter().map(measured).collect::<Result<Vec<_>>>()?)?;
    Ok(results[0].as_slice()?.to_vec())
}

/// The error is relative to the total size of one transform's inputs, and grows with the logarithm of its length.
fn fourier(kind: FftKind, axes: usize, operand: &Tensor, result: &Tensor) -> Vec<f64> {
    let format = Format::of(result.shape().element);
    let count = |array: &Tensor| array.shape().dimensions.iter().rev().take(axes).product::<usize>();
    let length = count(operand).max(count(result)) as f64;
    let scale = if matches!(kind, FftKind::Inverse | FftKind::RealInverse) { 2.0 / length } else { 1.0 };
    let sizes: Vec<f64> = Scalar::all(operand).map(|value| value.complex().l1_norm()).collect();
    let radii = sizes.chunks(count(operand).max(1)).map(|sizes| match sizes.iter().sum::<f64>() {
        size if size * length < format.largest / 16.0 => {
            4.0 * (length.log2() + 2.0) * (format.epsilon * size * scale + length * format.ulp(0.0))
        }
        _ => f64::INFINITY,
    });
    let radii = radii.flat_map(|radius| std::iter::repeat_n(radius, count(result)));
    radii.chain(std::iter::repeat(0.0)).take(result.shape().element_count()).collect()
}

/// The values inside a reducer or a comparator cannot be exposed. The error is a multiple of how far the results
/// move when those values are nudged: all up, all down, and by turns.
fn region(op: &Op, operands: &[Tensor], results: &[Tensor]) -> Result<Radii> {
    let mut radii: Radii = results.iter().map(|result| vec![0.0; result.shape().element_count()]).collect();
    for signs in [[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]] {
        let nudged = interpreter::evaluate(&nudge(op, &mut signs.into_iter().cycle())?, operands)?;
        for ((radii, result), nudged) in radii.iter_mut().zip(results).zip(&nudged) {
            for (radius, (x, y)) in radii.iter_mut().zip(Scalar::all(result).zip(Scalar::all(nudged))) {
                let rounding =
                    if x.element.real().is_float() { Format::of(x.element).ulp(x.complex().norm()) } else { 0.0 };
                *radius = radius.max(4.0 * (distance(x, y) + rounding));
            }
        }
    }
    Ok(radii)
}

/// The op, with each inexact value in its regions scaled by a few ULP.
fn nudge(op: &Op, signs: &mut dyn Iterator<Item = f64>) -> Result<Op> {
    let mut op = op.clone();
    for region in op.regions_mut().into_iter().filter(|region| is_inexact(region)) {
        let graph = copy(region, |_, node, graph, operands| {
            let origin = &node.origin;
            let error = node_error(region, node);
            let mut operands = operands.to_vec();
            // A complex power magnifies the rounding of its exponent's product with a logarithm.
            if let Some(Inexact::Complex(Elementwise::Binary(BinaryOp::Power))) = error {
                operands[1] = scale(graph, operands[1], signs, origin)?;
            }
            let mut results = graph.push(nudge(&node.op, signs)?, &operands, origin)?;
            for result in results.iter_mut().filter(|_| error.is_some()) {
                *result = scale(graph, *result, signs, origin)?;
            }
            Ok(Some(results))
        })?;
        *region = Region::new(graph);
    }
    Ok(op)
}

/// The value, a few ULP larger or smaller if it is a float.
fn scale(graph: &mut Graph, value: ValueId, signs: &mut dyn Iterator<Item = f64>, origin: &Origin) -> Result<ValueId> {
    let ArrayShape { element, dimensions } = graph.shape(value).clone();
    if !element.real().is_float() {
        return Ok(value);
    }
    let factor = 1.0 + 8.0 * Format::of(element).epsilon * signs.next().unwrap_or(1.0);
    let factor = Op::Constant(Constant(Scalar::from_float(element, factor).to_tensor()?));
    let factor = graph.push_one(factor, &[], origin)?;
    let factor = graph.push_one(Op::Broadcast { dimensions, axes: Axes::new() }, &[factor], origin)?;
    graph.push_one(Op::Elementwise(Elementwise::Binary(BinaryOp::Multiply)), &[value, factor], origin)
}
