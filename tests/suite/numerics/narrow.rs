//! Elements narrower than a lane are right when several share one, and when they are gathered as words.

use tensorlift::ElementType::{self, *};
use tensorlift::{BinaryOp, GatherAxes, Literal, Tensor, Value};

use crate::ops::data::*;
use crate::ops::elementwise::{INTEGER_OPS, integer_binary};
use crate::ops::runner::{Runner, on_every_backend};

on_every_backend!(
    no_op_carries_into_the_next_element,
    every_element_divides_by_a_constant_and_wraps_beside_wider_data,
    shifts_keep_to_their_own_element,
    comparisons_follow_the_sign_of_the_type,
    rows_of_any_length_keep_their_borders,
    an_update_in_place_changes_each_element_once,
    gathers_reach_both_ends_of_any_table,
);

const NARROW: [ElementType; 4] = [I8, U8, I16, U16];

/// Checks a formula of two operands on every pair of edge values.
fn check_pairs(
    runner: &Runner,
    element: ElementType,
    body: impl for<'b> Fn(Value<'b>, Value<'b>) -> Value<'b>,
    expected: impl Fn(i128, i128) -> i128,
) {
    let (left, right) = pairs(&edge_integers(element));
    assert!(left.len() > 64);
    let expected = integers(element, left.iter().zip(&right).map(|(&a, &b)| wrapped(element, expected(a, b))));
    runner.check([&integers(element, left), &integers(element, right)], |_, [a, b]| body(a, b), expected);
}

fn no_op_carries_into_the_next_element(runner: &Runner) {
    for element in NARROW {
        for op in INTEGER_OPS {
            check_pairs(runner, element, |a, b| a.binary(op, b, []), |a, b| integer_binary(op, element, a, b));
        }
        let absolute = |a: i128| wrapped(element, a.abs());
        check_pairs(runner, element, |a, b| (-a ^ !b) * 77 + a.abs(), |a, b| (-a ^ !b) * 77 + absolute(a));
    }
}

fn every_element_divides_by_a_constant_and_wraps_beside_wider_data(runner: &Runner) {
    for element in NARROW {
        let (least, greatest) = limits(element);
        let each = |result, op: &dyn Fn(i128) -> i128| integers(result, (least..=greatest).map(op));
        let divisors = [3, 7, 10, 127, greatest / 2 + 2, greatest];
        let quotients = divisors.map(|divisor| each(element, &|x| x / divisor));
        runner.check(
            [&each(element, &|x| x)],
            |b, [x]| b.tuple(divisors.map(|divisor| x / b.constant(integers(element, [divisor])).reshape([]))),
            Literal::Tuple(quotients.map(Literal::from).into()),
        );
        let expected = each(I32, &|x| wrapped(element, (x * x + 77) * 5 - x) * 3);
        runner.check([&each(element, &|x| x)], |_, [x]| ((x * x + 77) * 5 - x).convert(I32) * 3, expected);
    }
}

fn shifts_keep_to_their_own_element(runner: &Runner) {
    for element in NARROW {
        for op in [BinaryOp::ShiftLeft, BinaryOp::ShiftRightLogical, BinaryOp::ShiftRightArithmetic] {
            for count in [0, 1, 7, 8, 15, 16, 100] {
                let expected = |a, _| integer_binary(op, element, a, count.into());
                check_pairs(runner, element, |a, _| a.binary(op, count, []), expected);
            }
        }
    }
}

fn comparisons_follow_the_sign_of_the_type(runner: &Runner) {
    for element in NARROW {
        let verdicts = |a, b| [a == b, a != b, a < b, a <= b, a > b, a >= b, a != 0 && a >= b];
        check_pairs(
            runner,
            element,
            |a, b| {
                let verdicts = [a.eq(b), a.ne(b), a.lt(b), a.le(b), a.gt(b), a.ge(b), a.convert(Pred) & !a.lt(b)];
                let bits = verdicts
                    .into_iter()
                    .map(|holds| holds.convert(element))
                    .reduce(|bits, bit| bits + bits + bit)
                    .unwrap();
                a.lt(b).select(bits, bits + b)
            },
            |a, b| {
                verdicts(a, b).into_iter().fold(0, |bits, holds| 2 * bits + i128::from(holds))
                    + if a < b { 0 } else { b }
            },
        );
    }
}

fn rows_of_any_length_keep_their_borders(runner: &Runner) {
    for (element, length) in [U8, I16, BF16].into_iter().cycle().zip([15, 16, 17, 33, 63, 64, 65, 67, 130, 200, 257]) {
        let x = drawn(length as u64, &[5, length], 0..=100);
        let padded = |at: &[usize]| x.get([at[0].wrapping_sub(1), at[1].wrapping_sub(2)]).copied().unwrap_or(7);
        let expected = typed(element, &grid(&[7, length + 72], padded));
        runner.check([&typed(element, &x)], |_, [x]| x.pad(7, [(1, 1), (2, 70)]), expected);
    }
}

fn an_update_in_place_changes_each_element_once(runner: &Runner) {
    let x = drawn(1, &[203], 0..=100);
    runner.check(
        [&typed(U8, &x)],
        |b, [x]| b.while_loop((b.constant(0), x), |(i, _)| i.lt(20), |(i, x)| (i + 1, x + 3)).1,
        typed(U8, &(&x + 60)),
    );
}

fn gathers_reach_both_ends_of_any_table(runner: &Runner) {
    let axes = GatherAxes {
        window: [1].as_slice().into(),
        collapsed: [0].as_slice().into(),
        index_map: [0].as_slice().into(),
        index_vector: 1,
        ..GatherAxes::default()
    };
    for element in [Pred, I8, U8, I16, F16, BF16] {
        for (rows, width) in [(3, 1), (5, 1), (2, 2), (7, 3), (33, 5)] {
            let table = drawn(
                2,
                &[rows, width],
                if element == Pred {
                    0..=1
                } else if element == U8 {
                    0..=255
                } else {
                    -128..=127
                },
            );
            let picks = drawn(3, &[101], -1..=rows as i64);
            let picked = |at: &[usize]| table[[picks[[at[0]]].clamp(0, rows as i64 - 1) as usize, at[1]]];
            let expected: Tensor = typed(element, &grid(&[101, width], picked));
            runner.check(
                [&typed(element, &table), &typed(I32, &picks)],
                |_, [t, i]| t.gather(i, &axes, [1, width]),
                expected,
            );
        }
    }
}
