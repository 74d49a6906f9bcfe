//! Element-wise ops, and the broadcasting that gives their operands one shape.

use super::scalar::Input;
use super::{Operand, Value};
use crate::error::{Error, Result};
use crate::ir::{BinaryOp, Direction, Elementwise, Op, UnaryOp};
use crate::tensor::{Axes, Dimensions, ElementKind, ElementType, Shape};

macro_rules! unary_methods {
    ($($method:ident $op:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $method(self) -> Self {
            self.unary(UnaryOp::$op)
        }
    )*};
}

macro_rules! binary_methods {
    ($general:expr => $kind:ident: $($method:ident $op:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $method(self, other: impl Operand<'b>) -> Self {
            self.combine($general($kind::$op), [self.into(), other.into()], None)
        }
    )*};
}

/// # Element-wise ops
///
/// These and the operators broadcast as NumPy does: axes are matched from the last, and one that is missing or has
/// size 1 stretches. [`binary`](Self::binary) and [`compare`](Self::compare) are told which axes match instead.
impl<'b> Value<'b> {
    unary_methods! {
        abs Abs "The absolute value; of a complex number, its modulus.",
        sign Sign "-1, 0 or 1. Zeros and NaN stay as they are.",
        count_ones PopulationCount "The number of set bits.",
        leading_zeros CountLeadingZeros "The number of clear bits above the highest set one.",
        floor Floor "Rounds down.",
        ceil Ceil "Rounds up.",
        round RoundNearestAway "Rounds to the nearest whole number, and halves away from zero.",
        round_ties_even RoundNearestEven "Rounds to the nearest whole number, and halves to the even one.",
        is_finite IsFinite "Whether each element is neither infinite nor NaN.",
        real Real "The real part.",
        imag Imag "The imaginary part.",
        sqrt Sqrt "The square root.",
        rsqrt Rsqrt "One over the square root.",
        cbrt Cbrt "The cube root.",
        exp Exp "`e^x`.",
        expm1 Expm1 "`e^x - 1`, accurate near 0.",
        log Log "The natural logarithm.",
        log1p Log1p "`log(1 + x)`, accurate near 0.",
        sigmoid Logistic "`1 / (1 + e^-x)`, which StableHLO calls `logistic`.",
        sin Sin "The sine.",
        cos Cos "The cosine.",
        tan Tan "The tangent.",
        asin Asin "The inverse sine.",
        acos Acos "The inverse cosine.",
        atan Atan "The inverse tangent.",
        sinh Sinh "The hyperbolic sine.",
        cosh Cosh "The hyperbolic cosine.",
        tanh Tanh "The hyperbolic tangent.",
        asinh Asinh "The inverse hyperbolic sine.",
        acosh Acosh "The inverse hyperbolic cosine.",
        atanh Atanh "The inverse hyperbolic tangent.",
        erf Erf "The error function.",
        erfc Erfc "`1 - erf(x)`, accurate for large `x`.",
        erf_inv ErfInv "The inverse of the error function.",
        lgamma Lgamma "The logarithm of the gamma function's absolute value.",
        digamma Digamma "The derivative of [`lgamma`](Self::lgamma).",
        bessel_i1e BesselI1e "The modified Bessel function of order 1, times `e^-|x|`.",
    }

    binary_methods! { Elementwise::Binary => BinaryOp:
        maximum Maximum "The greater of the two; NaN if either is.",
        minimum Minimum "The lesser of the two; NaN if either is.",
        pow Power "`self` to the power of `other`.",
        atan2 Atan2 "The angle of the point whose y is `self` and whose x is `other`.",
        complex Complex "The complex number `self + other * i`.",
        next_after NextAfter "The next float after `self` in the direction of `other`.",
        polygamma Polygamma "The derivative of order `self` of [`digamma`](Self::digamma), at `other`.",
        zeta Zeta "The Hurwitz zeta function: the sum of `(other + k)^-self` over all `k >= 0`.",
    }

    binary_methods! { comparison => Direction:
        eq Eq "Whether `self == other`.",
        ne Ne "Whether `self != other`. This is the only comparison that holds for NaN.",
        lt Lt "Whether `self < other`.",
        le Le "Whether `self <= other`.",
        gt Gt "Whether `self > other`.",
        ge Ge "Whether `self >= other`.",
    }

    /// `x * x`.
    #[track_caller]
    pub fn square(self) -> Self {
        self * self
    }

    /// `1 / x`.
    #[track_caller]
    pub fn recip(self) -> Self {
        1 / self
    }

    /// The upper half of the full product of two integers.
    #[track_caller]
    pub(crate) fn multiply_high(self, other: Self) -> Self {
        self.builder.record(|| {
            // Products of half words need no wider type.
            let half = self.array("multiply_high")?.element.bits().min(64) / 2;
            let halves = |word: Self| (word >> half, word & ((1_u64 << half) - 1));
            let ((own_high, own_low), (other_high, other_low)) = (halves(self), halves(other));
            let lowest_carry = (own_low * other_low).binary(BinaryOp::ShiftRightLogical, half, []);
            let (carried, kept) = halves(own_high * other_low + lowest_carry);
            Ok(own_high * other_high + carried + ((own_low * other_high + kept) >> half))
        })
    }

    /// Any op of one operand.
    #[track_caller]
    pub fn unary(self, op: UnaryOp) -> Self {
        self.builder.record(|| {
            // The graph's `abs` and `sign`, like StableHLO's, take no unsigned operand.
            Ok(match (op, self.array(op.name())?.element.kind()) {
                (UnaryOp::Abs, ElementKind::Unsigned) => self,
                (UnaryOp::Sign, ElementKind::Unsigned) => self.minimum(1),
                _ => self.apply(Op::Elementwise(Elementwise::Unary(op))),
            })
        })
    }

    /// Any op of two operands. If they are arrays of different ranks, `broadcast_dimensions` lists, in increasing
    /// order, the axis of the higher-rank operand that each axis of the other one matches.
    #[track_caller]
    pub fn binary(
        self,
        op: BinaryOp,
        other: impl Operand<'b>,
        broadcast_dimensions: impl IntoIterator<Item = usize>,
    ) -> Self {
        self.combine(Elementwise::Binary(op), [self.into(), other.into()], Some(&Axes::from_iter(broadcast_dimensions)))
    }

    /// Any comparison, with `broadcast_dimensions` as for [`binary`](Self::binary).
    #[track_caller]
    pub fn compare(
        self,
        direction: Direction,
        other: impl Operand<'b>,
        broadcast_dimensions: impl IntoIterator<Item = usize>,
    ) -> Self {
        self.combine(comparison(direction), [self.into(), other.into()], Some(&Axes::from_iter(broadcast_dimensions)))
    }

    /// Compares floats in the order `-NaN < -inf < -0 < +0 < inf < NaN`.
    #[track_caller]
    pub fn compare_total(self, direction: Direction, other: impl Operand<'b>) -> Self {
        self.combine(Elementwise::Compare { direction, total_order: true }, [self.into(), other.into()], None)
    }

    /// `self.maximum(low).minimum(high)`.
    #[track_caller]
    pub fn clamp(self, low: impl Operand<'b>, high: impl Operand<'b>) -> Self {
        self.combine(Elementwise::Clamp, [low.into(), self.into(), high.into()], None)
    }

    /// `on_true` where this predicate holds, and `on_false` elsewhere. A scalar predicate can also choose between
    /// two tuples of one shape.
    #[doc(alias = "where")]
    #[track_caller]
    pub fn select(self, on_true: impl Operand<'b>, on_false: impl Operand<'b>) -> Self {
        let branches = [on_true.into(), on_false.into()];
        self.builder.record(|| {
            if let [Input::Value(on_true), Input::Value(on_false)] = branches
                && on_true.shape()?.as_array().is_none()
            {
                return self.select_tuple(on_true, on_false);
            }
            let [on_true, on_false] = self.builder.alike("select", branches)?;
            self.builder.emit(
                Op::Elementwise(Elementwise::Select),
                &broadcast_together("select", [self, on_true, on_false], None)?,
            )
        })
    }

    fn select_tuple(self, on_true: Self, on_false: Self) -> Result<Self> {
        let (predicate, shape, other) = (self.array("select")?, on_true.shape()?, on_false.shape()?);
        if shape != other {
            return Err(Error::invalid_program(format!("select: shapes differ: {shape} and {other}")));
        }
        if predicate.rank() != 0 || predicate.element != ElementType::Pred {
            return Err(Error::invalid_program(format!(
                "select: the predicate for {shape} must be pred[], not {predicate}"
            )));
        }
        let Shape::Tuple(elements) = shape else { return Ok(on_true) };
        Ok(self
            .builder
            .tuple((0..elements.len()).map(|index| self.select(on_true.element(index), on_false.element(index)))))
    }

    /// Each element as another type. Floats truncate and saturate to integers, and anything but zero is true.
    #[track_caller]
    pub fn convert(self, element: ElementType) -> Self {
        self.builder.record(|| {
            let unchanged = self.array("convert")?.element == element;
            Ok(if unchanged { self } else { self.apply(Op::Elementwise(Elementwise::Convert(element))) })
        })
    }

    /// The same bits as another type. A narrower type adds a last axis, and a wider one consumes it.
    #[track_caller]
    pub fn bitcast(self, element: ElementType) -> Self {
        self.builder.record(|| {
            let own = self.array("bitcast_convert")?.element;
            let one_for_one = own.bits() == element.bits() && !own.is_complex() && !element.is_complex();
            Ok(self.apply(if one_for_one {
                Op::Elementwise(Elementwise::Bitcast(element))
            } else {
                Op::Reinterpret(element)
            }))
        })
    }

    /// Rounds as if to a float of this format, and keeps the element type.
    #[track_caller]
    pub fn reduce_precision(self, exponent_bits: u32, mantissa_bits: u32) -> Self {
        self.apply(Op::Elementwise(Elementwise::ReducePrecision { exponent_bits, mantissa_bits }))
    }

    /// Adds an op on `inputs`, of which `self` is one.
    #[track_caller]
    pub(super) fn combine<const N: usize>(
        self,
        op: Elementwise,
        inputs: [Input<'b>; N],
        matched: Option<&[usize]>,
    ) -> Self {
        self.builder.record(|| {
            let operands = self.builder.alike(op.name(), inputs)?;
            self.builder.emit(Op::Elementwise(op), &broadcast_together(op.name(), operands, matched)?)
        })
    }
}

fn comparison(direction: Direction) -> Elementwise {
    Elementwise::Compare { direction, total_order: false }
}

/// Stretches the operands to one set of dimensions. The axes of an operand of lower rank become the `matched` ones,
/// or else the last.
fn broadcast_together<'b, const N: usize>(
    op: &str,
    mut operands: [Value<'b>; N],
    matched: Option<&[usize]>,
) -> Result<[Value<'b>; N]> {
    let shapes = operands.iter().map(|operand| operand.array(op)).collect::<Result<Vec<_>>>()?;
    let refuse = |reason: String| {
        let shapes: Vec<_> = shapes.iter().map(ToString::to_string).collect();
        Err(Error::invalid_program(format!("{op}: cannot combine {}: {reason}", shapes.join(" and "))))
    };
    let (lowest, rank) =
        shapes.iter().fold((usize::MAX, 0), |(low, high), shape| (low.min(shape.rank()), high.max(shape.rank())));
    if let Some(matched @ [.., last]) = matched
        && !(matched.len() == lowest && matched.is_sorted_by(|a, b| a < b) && *last < rank)
    {
        return refuse(format!("broadcast_dimensions must be {lowest} increasing axes below {rank}, not {matched:?}"));
    }
    let axes_for = |own: usize| -> Axes {
        matched.filter(|_| own < rank).map_or_else(|| (rank - own..rank).collect(), Axes::from)
    };

    let mut dimensions = Dimensions::from_elem(1, rank);
    for shape in &shapes {
        let axes = axes_for(shape.rank());
        if axes.len() != shape.rank() {
            return refuse("their ranks differ, so broadcast_dimensions must say which axes match".into());
        }
        for (&size, axis) in shape.dimensions.iter().zip(axes).filter(|&(&size, _)| size != 1) {
            if ![1, size].contains(&dimensions[axis]) {
                return refuse(format!("axis {axis} is {} in one and {size} in another", dimensions[axis]));
            }
            dimensions[axis] = size;
        }
    }
    for (operand, shape) in operands.iter_mut().zip(&shapes).filter(|(_, shape)| shape.dimensions != dimensions) {
        *operand = operand.broadcast_in_dim(dimensions.clone(), axes_for(shape.rank()));
    }
    Ok(operands)
}
