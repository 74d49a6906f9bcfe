//! Seeded random inputs.

use fastrand::Rng;

use super::difference::Format;
use crate::computation::Computation;
use crate::error::Result;
use crate::interpreter::Scalar;
use crate::tensor::{ArrayShape, ElementKind, ElementType, Tensor};

/// The kind of values that [`random_inputs`] draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Distribution {
    /// Floats between -1 and 1, and integers from 0 to 9. Nothing is slow on these, so they suit timing.
    Plain,
    /// Whole numbers from -4 to 4, whose sums are exact in any order.
    Whole,
    /// Ordinary values mixed with zeros, infinities, NaNs, subnormals, ties, each type's limits and arbitrary bits.
    Edges,
}

/// One tensor for each array among a computation's parameters, depth first. The same seed gives the same tensors.
pub fn random_inputs(computation: &Computation, distribution: Distribution, seed: u64) -> Result<Vec<Tensor>> {
    let mut random = Rng::with_seed(seed);
    let shapes = computation.signature().parameters.iter().flat_map(|parameter| parameter.shape.leaves());
    shapes.map(|shape| distribution.tensor(shape, random.u64(..))).collect()
}

impl Distribution {
    /// Every distribution.
    pub const ALL: [Self; 3] = [Self::Plain, Self::Whole, Self::Edges];

    /// An array of such values. The same seed gives the same array.
    pub fn tensor(self, shape: &ArrayShape, seed: u64) -> Result<Tensor> {
        let mut random = Rng::with_seed(seed);
        // Edge values are rare in some arrays, or every long sum would be NaN.
        let rarity = if self == Self::Edges { [2, 2, 8, 2 + shape.element_count() / 2][random.usize(..4)] } else { 1 };
        let mut part = || {
            let distribution = if random.usize(..rarity) == 0 { self } else { Self::Plain };
            distribution.draw(shape.element.real(), &mut random)
        };
        let element = || if shape.element.is_complex() { Scalar::from_parts(part(), part()) } else { part() };
        Scalar::collect(shape, std::iter::repeat_with(element))
    }

    /// One value of a type that is not complex.
    pub(super) fn draw(self, element: ElementType, random: &mut Rng) -> Scalar {
        match (self, element.kind()) {
            (_, ElementKind::Pred) => Scalar::from_bool(random.bool()),
            (Self::Plain, ElementKind::Float) => Scalar::from_float(element, 2.0 * random.f64() - 1.0),
            (Self::Plain, _) | (Self::Whole, ElementKind::Unsigned) => {
                Scalar::from_integer(element, random.u8(..10).into())
            }
            (Self::Whole, _) => Scalar::from_integer(element, random.i8(-4..=4).into()),
            (Self::Edges, _) if random.u8(..5) == 0 => Scalar::from_bits(element, random.u64(..).into()),
            (Self::Edges, ElementKind::Float) => float_edge(element, random),
            // Next to a power of two are the limits of every narrower type too, and the widths that shifts care about.
            (Self::Edges, _) => {
                let bit = [0, element.bits() - 1, random.u32(..element.bits())][random.usize(..3)];
                let magnitude = (1 << bit) + i128::from(random.i8(-1..=1));
                Scalar::from_integer(element, if random.bool() { magnitude } else { -magnitude })
            }
        }
    }
}

fn float_edge(element: ElementType, random: &mut Rng) -> Scalar {
    let Format { epsilon, smallest_normal, largest } = Format::of(element);
    let magnitude = match random.u8(..12) {
        0 | 1 => 0.0,
        2 => f64::INFINITY,
        3 => f64::NAN,
        4 => largest,
        5 => smallest_normal * [epsilon, random.f64(), 1.0][random.usize(..3)],
        6 => 1.0,
        7 => f64::from(random.u8(..8)) / 2.0,
        // Next to the limits of the integer types, and to where a float has no fraction left.
        8 => {
            let exponent = [0, 7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64][random.usize(..13)];
            libm::scalbn(1.0 + epsilon * f64::from(random.i8(-1..=2)) / 2.0, exponent)
        }
        9 => largest.ln() * (0.9 + random.f64() / 4.0),
        _ => libm::scalbn(1.0 + random.f64(), random.i32(-20..20)),
    };
    Scalar::from_float(element, if random.bool() { magnitude } else { -magnitude })
}
