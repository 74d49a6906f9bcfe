//! Bounds on the elements of integer and boolean values.

use super::rewriter::Rewriter;
use super::shorthand::elementwise;
use crate::interpreter::Scalar;
use crate::ir::{BinaryOp, Direction, Elementwise, Op, Region, UnaryOp, ValueId};
use crate::tensor::{ArrayShape, ElementKind, ElementType};

/// Larger constants are weights, which compiling never reads.
const MAX_SCANNED_ELEMENTS: usize = 1024;

/// Every element is between `low` and `high`, both included. True is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    /// The range of floats, which no integer type holds.
    const UNBOUNDED: Self = Self { low: i128::MIN, high: i128::MAX };

    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn of(element: ElementType) -> Self {
        match element.kind() {
            ElementKind::Pred | ElementKind::Unsigned | ElementKind::Signed => {
                let (low, high) = element.integers().into_inner();
                Self { low, high }
            }
            ElementKind::Float | ElementKind::Complex => Self::UNBOUNDED,
        }
    }

    /// The value, if only one is possible.
    pub fn only(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    /// Whether `element` is an integer type that holds every value of the range.
    pub fn fits(self, element: ElementType) -> bool {
        element.is_integer() && self.within(Self::of(element))
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The range of a function that is monotonic in each argument.
    fn corners(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let with = |first| Self::point(function(first, other.low)).union(Self::point(function(first, other.high)));
        with(self.low).union(with(self.high))
    }
}

impl Rewriter {
    /// The range of result `number` of an op.
    pub fn infer_range(&self, op: &Op, operands: &[ValueId], number: usize, shape: &ArrayShape) -> Range {
        let any = Range::of(shape.element);
        if any == Range::UNBOUNDED {
            return any;
        }
        let among = |values: &[ValueId]| values.iter().map(|&value| self.range(value)).reduce(Range::union);
        let positions = |size: usize| Some(Range::new(0, size.saturating_sub(1) as i128));
        let range = match op {
            Op::Constant(constant) if constant.0.is_weight() => None,
            Op::Constant(constant) if shape.element_count() <= MAX_SCANNED_ELEMENTS => (0..shape.element_count())
                .map(|position| Range::point(Scalar::at(&constant.0, position).integer()))
                .reduce(Range::union),
            Op::Iota { axis, .. } => positions(shape.dimensions[*axis]),
            Op::Elementwise(op) => self.elementwise_range(*op, operands, shape.element),
            Op::Broadcast { .. }
            | Op::Reshape(_)
            | Op::Transpose(_)
            | Op::Reverse(_)
            | Op::Slice(_)
            | Op::DynamicSlice(_)
            | Op::Gather { .. } => among(&operands[..1]),
            Op::DynamicUpdateSlice => among(&operands[..2]),
            Op::Concatenate { .. } | Op::Pad(_) => among(operands),
            Op::TopK { .. } if number == 0 => among(operands),
            Op::ArgSort | Op::TopK { .. } => self.shape(operands[0]).dimensions.last().copied().and_then(positions),
            Op::Reduce { reducer, .. } | Op::ReduceWindow { reducer, .. } | Op::Scan { reducer, .. }
                if only_chooses(reducer, number) =>
            {
                among(&[operands[number], operands[operands.len() / 2 + number]])
            }
            _ => None,
        };
        // Arithmetic that may leave the type wraps round to anywhere.
        range.filter(|range| range.within(any)).unwrap_or(any)
    }

    /// The positive `n`, if a select of these operands is `if x < 0 { x + n } else { x }`.
    pub fn wrapped_if_negative(&self, operands: &[ValueId]) -> Option<i128> {
        let (test, sum) = (elementwise(&self.graph, operands[0])?, elementwise(&self.graph, operands[1])?);
        let (
            (Elementwise::Compare { direction: Direction::Lt, .. }, &[tested, zero]),
            (Elementwise::Binary(BinaryOp::Add), &[base, length]),
        ) = (test, sum)
        else {
            return None;
        };
        let is_wrap = [tested, base] == [operands[2]; 2] && self.range(zero).only() == Some(0);
        self.range(length).only().filter(|&length| is_wrap && length > 0)
    }

    fn elementwise_range(&self, op: Elementwise, operands: &[ValueId], element: ElementType) -> Option<Range> {
        let range = |number: usize| self.range(operands[number]);
        match op {
            Elementwise::Unary(op) => unary(op, range(0), element),
            Elementwise::Binary(op) => binary(op, range(0), range(1), element),
            Elementwise::Compare { direction, .. } => {
                compare(direction, range(0), range(1)).map(|holds| Range::point(holds.into()))
            }
            Elementwise::Select => Some(match self.wrapped_if_negative(operands) {
                Some(length) => {
                    let Range { low, high } = range(2);
                    Range::new(low.max(0), high).union(Range::new(low + length, high.min(-1) + length))
                }
                None => range(1).union(range(2)),
            }),
            Elementwise::Clamp => Some(range(0).corners(range(1), i128::max).corners(range(2), i128::min)),
            Elementwise::Convert(_) | Elementwise::Bitcast(_) => Some(range(0)),
            Elementwise::ReducePrecision { .. } => None,
        }
    }
}

/// Whether a reducer's result is always its accumulator or its element, as the position in an arg max is.
fn only_chooses(reducer: &Region, number: usize) -> bool {
    let pair = [reducer.parameters[number], reducer.parameters[reducer.results.len() + number]];
    match elementwise(reducer, reducer.results[number]) {
        Some((Elementwise::Select, [_, choices @ ..]))
        | Some((Elementwise::Binary(BinaryOp::Maximum | BinaryOp::Minimum), choices)) => {
            choices.iter().all(|choice| pair.contains(choice))
        }
        _ => false,
    }
}

fn unary(op: UnaryOp, Range { low, high }: Range, element: ElementType) -> Option<Range> {
    let any = Range::of(element);
    Some(match op {
        UnaryOp::Negate => Range::new(-high, -low),
        UnaryOp::Abs => Range::new(low.max(-high).max(0), high.max(-low)),
        UnaryOp::Sign => Range::new(low.signum(), high.signum()),
        UnaryOp::Not => Range::new(any.low + any.high - high, any.low + any.high - low),
        UnaryOp::PopulationCount | UnaryOp::CountLeadingZeros => Range::new(0, element.bits().into()),
        _ => return None,
    })
}

fn binary(op: BinaryOp, lhs: Range, rhs: Range, element: ElementType) -> Option<Range> {
    let natural = lhs.low >= 0 && rhs.low >= 0;
    let short_shift = rhs.within(Range::new(0, i128::from(element.bits()) - 1));
    Some(match op {
        BinaryOp::Add => lhs.corners(rhs, |a, b| a + b),
        BinaryOp::Subtract => lhs.corners(rhs, |a, b| a - b),
        BinaryOp::Multiply => lhs.corners(rhs, i128::saturating_mul),
        BinaryOp::Maximum => lhs.corners(rhs, i128::max),
        BinaryOp::Minimum => lhs.corners(rhs, i128::min),
        BinaryOp::Divide if rhs.low > 0 => lhs.corners(rhs, |a, b| a / b),
        BinaryOp::Remainder if rhs.low > 0 => {
            Range::new(lhs.low.clamp(1 - rhs.high, 0), lhs.high.clamp(0, rhs.high - 1))
        }
        BinaryOp::And => Range::new(0, [lhs, rhs].iter().filter(|side| side.low >= 0).map(|side| side.high).min()?),
        BinaryOp::Or if natural => Range::new(lhs.low.max(rhs.low), ones_through(lhs.high | rhs.high)),
        BinaryOp::Xor if natural => Range::new(0, ones_through(lhs.high | rhs.high)),
        BinaryOp::ShiftLeft if short_shift => lhs.corners(rhs, |a, b| a << b),
        BinaryOp::ShiftRightLogical if natural => lhs.corners(rhs, |a, b| a >> b.min(64)),
        BinaryOp::ShiftRightLogical if short_shift && rhs.low > 0 => {
            Range::new(0, ((1 << element.bits()) - 1) >> rhs.low)
        }
        BinaryOp::ShiftRightArithmetic if short_shift && element.kind() == ElementKind::Signed => {
            lhs.corners(rhs, |a, b| a >> b)
        }
        _ => return None,
    })
}

/// Sets every bit below the highest one.
fn ones_through(value: i128) -> i128 {
    (value as u128 + 1).next_power_of_two() as i128 - 1
}

/// The answer to a comparison, if the ranges decide it.
fn compare(direction: Direction, lhs: Range, rhs: Range) -> Option<bool> {
    let less = |a: Range, b: Range| if a.high < b.low { Some(true) } else { (a.low >= b.high).then_some(false) };
    match direction {
        Direction::Lt => less(lhs, rhs),
        Direction::Gt => less(rhs, lhs),
        Direction::Ge => less(lhs, rhs).map(|holds| !holds),
        Direction::Le => less(rhs, lhs).map(|holds| !holds),
        Direction::Ne if lhs.high < rhs.low || rhs.high < lhs.low => Some(true),
        Direction::Ne => lhs.only().and(rhs.only()).map(|_| false),
        Direction::Eq => compare(Direction::Ne, lhs, rhs).map(|holds| !holds),
    }
}
