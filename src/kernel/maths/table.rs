//! Evaluates tables of constants: as polynomials, as rows to look up in, and as polynomials in pieces.

use crate::kernel::ir::{Access, Address, Inst, Memory, Special, Type, Unit, Width};
use crate::kernel::term::Term;

/// How many entries a row has. That many of either float type fit two AVX-512 registers.
const ROW: usize = 16;

/// Constants for each float type.
pub struct Table {
    pub single: &'static [f32],
    pub double: &'static [f64],
}

impl Table {
    /// An entry for the type of `like`.
    pub fn get(&self, like: Term, index: usize) -> f64 {
        if like.ty() == Type::F32 { self.single[index].into() } else { self.double[index] }
    }

    fn len(&self, like: Term) -> usize {
        like.by_width(self.single.len(), self.double.len())
    }

    /// The polynomial in `x` that has these coefficients.
    pub fn at<'a>(&self, x: Term<'a>) -> Term<'a> {
        polynomial(x, self.len(x), |power| x.like(self.get(x, power)))
    }

    /// [`Table::at`] with the shortest chain, where the error of the result matters little.
    pub fn quickly_at<'a>(&self, x: Term<'a>) -> Term<'a> {
        estrin(x, 0, self.len(x), &|power| x.like(self.get(x, power)))
    }

    /// The entry of a row that the low four bits of the float `index` name.
    pub fn look_up<'a>(&self, row: usize, index: Term<'a>) -> Term<'a> {
        let (ty, bits, lanes) = (index.ty(), index.bits(), index.lanes());
        let register = |first: usize| {
            let is_single = ty == Type::F32;
            let entry = |i: usize| if is_single { self.single[i].to_bits().into() } else { self.double[i].to_bits() };
            index.build(|b| b.lane_constants(ty, |lane| entry(row * ROW + first + lane))).value
        };
        let permute = |low, high| index.special(Special::Permute { low, high, indices: bits.value });
        match (index.unit(), lanes) {
            (Unit::Avx512, _) => permute(register(0), register(ROW - lanes)),
            (Unit::Avx2, 8) => {
                let [low, high] = [0, lanes].map(register).map(|half| permute(half, half));
                (bits << 28).lt(0).select(high, low)
            }
            _ => {
                let words = index.by_width(bytemuck::cast_slice(self.single), bytemuck::cast_slice(self.double));
                gather(words, row * ROW, bits & (ROW as i64 - 1), ty)
            }
        }
    }
}

/// Element `first + index` of constant memory that holds values of type `ty`.
pub fn gather<'a>(words: &'static [u32], first: usize, index: Term<'a>, ty: Type) -> Term<'a> {
    let width = if ty.bits() == 32 { Width::Bits32 } else { Width::Bits64 };
    index.build(|b| {
        let address = Address::new(b.pure(Inst::Table(words), Type::Index), (first * width.bytes()) as i32);
        let access =
            Access::Indexed { offsets: index.value, scale: width.bytes() as u8, mask: b.constant(Type::Mask, 1) };
        b.pure(Inst::Load(Memory { address, width, access }), ty)
    })
}

/// A function that has a polynomial on each of up to sixteen pieces of `[0, limit]`, and is constant beyond.
///
/// The grid holds a scale and an offset that turn `x` into a float whose bits number the pieces, the position of
/// those bits, and the limit. The first row holds each piece's centre, and the others its coefficients.
pub fn piecewise<'a>([grid, rows]: &[Table; 2], x: Term<'a>) -> Term<'a> {
    let [scale, offset, position, limit] = [0, 1, 2, 3].map(|index| grid.get(x, index));
    let x = x.at_most(limit);
    let piece = (x.mul_add(scale, offset).bits() >> position as i64).as_float();
    polynomial(x - rows.look_up(0, piece), rows.len(x) / ROW - 1, |power| rows.look_up(power + 1, piece))
}

/// Where the last piece of a [`piecewise`] function ends.
pub fn limit([grid, _]: &[Table; 2], like: Term) -> f64 {
    grid.get(like, 3)
}

/// Horner's rule has the fewest operations and the least error. Its chain would be too long a wait in `F64`, so
/// there it takes only the two terms that decide the error, and Estrin's scheme takes the rest.
fn polynomial<'a>(x: Term<'a>, count: usize, coefficient: impl Fn(usize) -> Term<'a>) -> Term<'a> {
    let chained = x.by_width(count - 1, 2);
    (0..chained).rfold(estrin(x, chained, count, &coefficient), |sum, power| sum.mul_add(x, coefficient(power)))
}

pub fn estrin<'a>(x: Term<'a>, first: usize, end: usize, coefficient: &impl Fn(usize) -> Term<'a>) -> Term<'a> {
    if end - first == 1 {
        return coefficient(first);
    }
    let squarings = (end - first - 1).ilog2();
    let (middle, power) = (first + (1 << squarings), (0..squarings).fold(x, |power, _| power * power));
    estrin(x, middle, end, coefficient).mul_add(power, estrin(x, first, middle, coefficient))
}
