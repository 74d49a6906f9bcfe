//! Steps that add element-wise ops.

use tensorlift::{ArrayShape, BinaryOp, Direction, ElementKind, ElementType, UnaryOp, Value};

use super::generator::{Generator, elements_of};

type Domain = fn(ElementType) -> bool;

const ANY: Domain = |_| true;
const NUMBERS: Domain = |element| element != ElementType::Pred;
const BITS: Domain = |element| !element.real().is_float();
const INEXACT: Domain = |element| element.real().is_float();

/// The types that an op takes, and whether it is a maths function.
fn unary_domain(op: UnaryOp) -> (Domain, bool) {
    use UnaryOp::*;
    match op {
        Abs | Negate | Sign => (NUMBERS, false),
        Not => (BITS, false),
        PopulationCount | CountLeadingZeros => (ElementType::is_integer, false),
        Floor | Ceil | RoundNearestEven | RoundNearestAway | IsFinite => (ElementType::is_float, false),
        Real | Imag | Sqrt => (INEXACT, false),
        Rsqrt | Cbrt | Exp | Expm1 | Log | Log1p | Logistic | Sin | Cos | Tan | Tanh => (INEXACT, true),
        Asin | Acos | Atan | Sinh | Cosh | Asinh | Acosh | Atanh => (INEXACT, true),
        Erf | Erfc | ErfInv | Lgamma | Digamma | BesselI1e => (ElementType::is_float, true),
        other => panic!("the generator must be told the types of {other:?}"),
    }
}

fn binary_domain(op: BinaryOp, inexact: bool) -> (Domain, bool) {
    use BinaryOp::*;
    match op {
        Add | Multiply | Maximum | Minimum => (ANY, false),
        Power if !inexact => (ElementType::is_integer, false),
        Subtract | Divide | Power => (NUMBERS, false),
        Remainder => (|element| element.is_integer() || element.is_float(), false),
        And | Or | Xor => (BITS, false),
        ShiftLeft | ShiftRightLogical | ShiftRightArithmetic => (ElementType::is_integer, false),
        Complex => (|element| matches!(element, ElementType::F32 | ElementType::F64), false),
        NextAfter => (ElementType::is_float, false),
        Atan2 => (INEXACT, true),
        Polygamma | Zeta => (ElementType::is_float, true),
        other => panic!("the generator must be told the types of {other:?}"),
    }
}

/// One of `ops` that takes `element`.
fn fitting<Op: Copy>(g: &mut Generator, ops: &[Op], element: ElementType, domain: impl Fn(Op) -> (Domain, bool)) -> Op {
    let fits = |&op: &Op| domain(op).0(element) && (g.inexact || !domain(op).1);
    g.choose(&ops.iter().copied().filter(fits).collect::<Vec<_>>())
}

pub fn unary(g: &mut Generator) {
    let (x, shape) = g.array(0);
    let result = if shape.element.is_float() && g.one_in(12) {
        x.reduce_precision(g.random.u32(1..12), g.random.u32(..25))
    } else {
        x.unary(fitting(g, UnaryOp::ALL, shape.element, unary_domain))
    };
    g.add(result);
}

pub fn binary(g: &mut Generator) {
    use BinaryOp::*;
    let ((x, shape), inexact) = (g.array(0), g.inexact);
    let ops = if g.one_in(2) { BinaryOp::ALL } else { &[Add, Subtract, Multiply, Maximum] };
    let op = fitting(g, ops, shape.element, |op| binary_domain(op, inexact));
    let y = g.shaped(&shape);
    let (x, y) = if g.one_in(4) { (y, x) } else { (x, y) };
    g.add(x.binary(op, y, []));
}

pub fn select(g: &mut Generator) {
    let (x, shape) = g.array(0);
    let (y, direction) = (g.shaped(&shape), g.choose(Direction::ALL));
    let total_order = g.one_in(5) && shape.element.is_float();
    let compared = || if total_order { x.compare_total(direction, y) } else { x.compare(direction, y, []) };
    let other = shape.with_element(g.element());
    let result = match g.random.u8(..6) {
        0 => compared(),
        1 => x.clamp(y, g.shaped(&shape)),
        2 => g.shaped(&shape.with_element(ElementType::Pred)).select(x, y),
        3 => compared().select(x, y),
        _ => compared().select(g.shaped(&other), g.shaped(&other)),
    };
    g.add(result);
}

pub fn convert(g: &mut Generator) {
    let (x, ArrayShape { element: from, dimensions }) = g.array(0);
    let to = if g.one_in(2) { g.element() } else { g.choose(&ElementType::ALL) };
    let fits =
        to.bytes() <= from.bytes() && dimensions.len() < 4 || dimensions.last() == Some(&(to.bytes() / from.bytes()));
    let has_bits = ![from, to].contains(&ElementType::Pred);
    let result = match g.random.u8(..6) {
        0 if has_bits && fits => x.bitcast(to),
        1 if has_bits && !from.is_complex() => {
            let kind = g.choose(&[ElementKind::Signed, ElementKind::Unsigned, ElementKind::Float]);
            x.bitcast(ElementType::of(kind, from.bits()).unwrap_or(from))
        }
        2 => x.convert(to).convert(from),
        _ => x.convert(to),
    };
    g.add(result);
}

pub fn map<'b>(g: &mut Generator<'b>) {
    let (x, shape) = g.array(0);
    let (other, element) = (shape.with_element(g.element()), g.element());
    let (b, y) = (g.b, g.shaped(&other));
    let whole: Option<Value<'b>> = g.one_in(3).then(|| g.scalar(element));
    let result = b.map(b.tuple([x, y]), |scalars| {
        let arguments = [elements_of(scalars), Vec::from_iter(whole)].concat();
        g.scalar_function(&arguments, &[element])[0]
    });
    g.add(result);
}
