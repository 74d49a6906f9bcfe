//! Every exact op equals the interpreter's, bit for bit, on edge values of every type and on every unit.

use half::{bf16, f16};

use super::testing::{Case, combinations};
use super::{apply, constant, load};
use crate::codegen::testing::setups;
use crate::ir::{BinaryOp, Direction, Elementwise, UnaryOp};
use crate::kernel::Builder;
use crate::kernel::ir::{Access, Address, Binary, Inst, Target, Unit};
use crate::tensor::ElementType::{self, *};

fn elements(wanted: fn(ElementType) -> bool) -> impl Iterator<Item = ElementType> {
    ElementType::ALL.into_iter().filter(move |&element| !element.is_complex() && wanted(element))
}

fn float_bits(element: ElementType, x: f64) -> u64 {
    match element {
        F16 => f16::from_f64(x).to_bits().into(),
        BF16 => bf16::from_f64(x).to_bits().into(),
        F32 => (x as f32).to_bits().into(),
        _ => x.to_bits(),
    }
}

fn is_nan(element: ElementType, bits: u64) -> bool {
    element.is_float() && bits & !(1 << (element.bits() - 1)) > float_bits(element, f64::INFINITY)
}

/// Values at which something changes, of both signs, and some random ones.
fn edges(element: ElementType) -> Vec<u64> {
    let (width, top) = (u64::from(element.bits()), 1u64 << (element.bits() - 1));
    let values: Vec<u64> = if element.is_float() {
        let [half, infinity] = [0.5, f64::INFINITY].map(|x| float_bits(element, x));
        let numbers = [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 0.1, 255.5, 1e4, f64::INFINITY, f64::NAN];
        let positive = numbers.map(|x| float_bits(element, x)).into_iter().chain([1, 3, half - 1, infinity - 1]);
        positive.flat_map(|bits| [bits, bits | top]).collect()
    } else {
        [0, 1, 2, 3, 7, 10, width - 1, width, width + 1, top - 1, top]
            .into_iter()
            .flat_map(|x| [x, x.wrapping_neg()])
            .collect()
    };
    distinct(element, values.into_iter().chain(random(8)))
}

/// Adds the neighbours of powers of two, and of the ties of each narrower float.
fn dense_edges(element: ElementType) -> Vec<u64> {
    let ties = [8, 11, 24, 53].into_iter().flat_map(|precision| [1u128, 3].map(|odd| (1 << precision) + odd));
    let mut values = edges(element);
    for significand in ties.chain([1]) {
        for exponent in (-30..=64).chain([-150, -140, -134, -126, 127, 128]) {
            let scale = exponent - significand.ilog2() as i32;
            let bits = match element.is_float() {
                true => float_bits(element, significand as f64 * 2f64.powi(scale)),
                false => (significand << scale.clamp(0, 64)) as u64,
            };
            let negated = if element.is_float() { bits ^ (1 << (element.bits() - 1)) } else { bits.wrapping_neg() };
            values.extend([bits, negated].into_iter().flat_map(|x| [x.wrapping_sub(1), x, x.wrapping_add(1)]));
        }
    }
    distinct(element, values.into_iter().chain(random(100)))
}

fn random(count: usize) -> impl Iterator<Item = u64> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| random.u64(..))
}

fn distinct(element: ElementType, values: impl Iterator<Item = u64>) -> Vec<u64> {
    let values: std::collections::BTreeSet<u64> = values.map(|x| x & u64::MAX >> (64 - element.bits())).collect();
    values.into_iter().collect()
}

/// Tries every combination of operands. A list of one value becomes a constant of the kernel.
fn check(op: Elementwise, element: ElementType, lists: &[&[u64]]) {
    let (case, columns) = (Case { op, element }, combinations(lists));
    let columns: Vec<&[u64]> =
        columns.iter().zip(lists).map(|(column, &list)| if list.len() == 1 { list } else { column }).collect();
    let (expected, result) = (case.interpreted(&columns), case.result_element());
    let moves_bits = matches!(op, Elementwise::Select | Elementwise::Bitcast(_));
    for setup in setups() {
        for (row, (&actual, &expected)) in case.generated(&setup, &columns).iter().zip(&expected).enumerate() {
            assert!(
                actual == expected || (!moves_bits && is_nan(result, actual) && is_nan(result, expected)),
                "{case:?} of {:x?} on {setup:?} is {actual:x}, not {expected:x}",
                columns.iter().map(|column| column[row % column.len()]).collect::<Vec<_>>()
            );
        }
    }
}

#[test]
fn unary_ops_are_exact() {
    use UnaryOp::*;
    for element in elements(|_| true) {
        let ops: &[UnaryOp] = match element {
            Pred => &[Not],
            U8 | U16 | U32 | U64 => &[Negate, Not, PopulationCount, CountLeadingZeros],
            I8 | I16 | I32 | I64 => &[Abs, Negate, Sign, Not, PopulationCount, CountLeadingZeros],
            _ => &[Abs, Negate, Sign, Floor, Ceil, RoundNearestEven, RoundNearestAway, IsFinite, Real, Imag, Sqrt],
        };
        let values = dense_edges(element);
        ops.iter().for_each(|&op| check(Elementwise::Unary(op), element, &[&values]));
    }
}

#[test]
fn binary_ops_are_exact() {
    use BinaryOp::*;
    for element in elements(|_| true) {
        let own: &[BinaryOp] = match element {
            Pred => &[And, Or, Xor],
            F16 | BF16 | F32 | F64 => &[Subtract, Divide, Remainder, NextAfter],
            _ => {
                &[Subtract, Divide, Remainder, Power, And, Or, Xor, ShiftLeft, ShiftRightLogical, ShiftRightArithmetic]
            }
        };
        let values = edges(element);
        for &op in [Add, Multiply, Maximum, Minimum].iter().chain(own) {
            check(Elementwise::Binary(op), element, &[&values, &values]);
        }
    }
}

#[test]
fn float_remainder_is_exact_at_any_ratio() {
    for element in [F32, F64] {
        let values = distinct(element, random(60).chain(random(12).map(|bits| bits >> (76 - element.bits()))));
        check(Elementwise::Binary(BinaryOp::Remainder), element, &[&values, &values]);
    }
}

#[test]
fn a_constant_operand_changes_no_result() {
    use BinaryOp::*;
    for element in [I8, U16, I32, U32, I64, U64] {
        let (values, top) = (edges(element), 1u64 << (element.bits() - 1));
        let constants = [0, 1, 7, 8, element.bits().into(), top, top + 5, u64::MAX];
        for constant in distinct(element, constants.into_iter()) {
            for op in [Divide, Remainder, ShiftLeft, ShiftRightLogical, ShiftRightArithmetic] {
                check(Elementwise::Binary(op), element, &[&values, &[constant]]);
            }
            if element.bits() < 64 {
                check(Elementwise::Binary(Power), element, &[&values, &[constant]]);
            }
        }
    }
    for element in [F16, F32, F64] {
        for constant in [0.0, -0.0, 1.0, f64::NAN].map(|x| float_bits(element, x)) {
            check(Elementwise::Binary(Maximum), element, &[&edges(element), &[constant]]);
            check(Elementwise::Binary(Minimum), element, &[&[constant], &edges(element)]);
        }
    }
}

#[test]
fn comparisons_and_clamps_are_exact() {
    for element in elements(|_| true) {
        let values = edges(element);
        for &direction in Direction::ALL {
            for &total_order in if element.is_float() { &[false, true][..] } else { &[false] } {
                check(Elementwise::Compare { direction, total_order }, element, &[&values, &values]);
            }
        }
        let bounds: Vec<u64> = values.iter().copied().step_by(1 + values.len() / 6).collect();
        check(Elementwise::Clamp, element, &[&bounds, &values, &bounds]);
    }
}

#[test]
fn conversions_saturate_and_round_once() {
    for from in elements(|_| true) {
        let values = dense_edges(from);
        elements(|_| true).for_each(|to| check(Elementwise::Convert(to), from, &[&values]));
    }
}

#[test]
fn selects_and_bitcasts_keep_every_bit() {
    for from in elements(|_| true) {
        let values = dense_edges(from);
        check(Elementwise::Select, from, &[&[0, 1], &values, &values[..1]]);
        for to in elements(|_| true).filter(|to| to.bits() == from.bits()) {
            check(Elementwise::Bitcast(to), from, &[&values]);
        }
    }
}

#[test]
fn reduced_precision_is_exact() {
    for element in elements(ElementType::is_float) {
        let values = dense_edges(element);
        for (exponent_bits, mantissa_bits) in [(5, 10), (8, 7), (4, 3), (1, 1), (5, 0), (11, 52), (20, 60)] {
            check(Elementwise::ReducePrecision { exponent_bits, mantissa_bits }, element, &[&values]);
        }
    }
}

#[test]
fn opposite_shifts_that_fill_the_width_become_a_rotation() {
    let target = Target::new(Unit::Avx512, true);
    for (element, down, rotates) in [(U32, 19, true), (U64, 51, true), (U32, 18, false), (U16, 3, false)] {
        let (mut b, pointer) = Builder::new(target, Unit::Scalar, 64, 1);
        let x = load(&mut b, element, Address::new(pointer[0], 0), Access::Uniform, true);
        let shifted = [(BinaryOp::ShiftLeft, 13), (BinaryOp::ShiftRightLogical, down)].map(|(op, count)| {
            let count = constant(&mut b, element, count);
            apply(&mut b, Elementwise::Binary(op), element, &[x, count])
        });
        let both = apply(&mut b, Elementwise::Binary(BinaryOp::Or), element, &shifted);
        assert_eq!(matches!(b.function().inst(both), Inst::Binary(Binary::RotateLeft, ..)), rotates, "{element}");
    }
}
