//! Element-wise ops on booleans, integers and real floats.

use std::cmp::Ordering;

use ndarray::array;
use tensorlift::ElementType::{self, *};
use tensorlift::{BinaryOp, Direction, Literal, Tensor, UnaryOp};

use super::data::*;
use super::runner::{Runner, on_every_backend};

on_every_backend!(
    integer_binary_ops_wrap_and_never_trap,
    integer_unary_ops_keep_their_width,
    boolean_ops_are_logical,
    float_binary_ops_round_once,
    float_unary_ops_are_exact,
    comparisons_follow_ieee,
    total_order_parts_zeros_and_orders_nans,
    select_and_clamp_take_arrays_and_scalars,
    next_after_steps_one_place,
    each_function_is_the_one_that_it_names,
    reduce_precision_rounds_to_even_and_overflows,
    every_length_has_the_right_tail,
    operands_broadcast_along_any_axes,
);

pub fn integer_binary(op: BinaryOp, element: ElementType, a: i128, b: i128) -> i128 {
    let bits = i128::from(element.bits());
    let (unsigned, count) = (a.rem_euclid(1 << bits), if (0..bits).contains(&b) { b } else { bits });
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::Divide => a.checked_div(b).unwrap_or(-1),
        BinaryOp::Remainder => a.checked_rem(b).unwrap_or(a),
        BinaryOp::Maximum => a.max(b),
        BinaryOp::Minimum => a.min(b),
        BinaryOp::Power if b < 0 && a.abs() != 1 => 0,
        BinaryOp::Power => (0..64)
            .rev()
            .fold(1_i128, |power, bit| power.wrapping_mul(power).wrapping_mul(if b >> bit & 1 == 1 { a } else { 1 })),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::ShiftLeft => a << count,
        BinaryOp::ShiftRightLogical => unsigned >> count,
        BinaryOp::ShiftRightArithmetic => (unsigned << (128 - bits)) >> (128 - bits) >> count,
        other => panic!("{other:?} takes no integers"),
    }
}

pub const INTEGER_OPS: [BinaryOp; 14] = {
    use BinaryOp::*;
    [
        Add,
        Subtract,
        Multiply,
        Divide,
        Remainder,
        Maximum,
        Minimum,
        Power,
        And,
        Or,
        Xor,
        ShiftLeft,
        ShiftRightLogical,
        ShiftRightArithmetic,
    ]
};

fn integer_binary_ops_wrap_and_never_trap(runner: &Runner) {
    for element in INTEGERS {
        let (left, right) = pairs(&edge_integers(element));
        let inputs = [&left, &right].map(|values| integers(element, values.iter().copied()));
        for op in INTEGER_OPS {
            let expected = integers(element, left.iter().zip(&right).map(|(&a, &b)| integer_binary(op, element, a, b)));
            runner.check(inputs.each_ref(), |_, [x, y]| x.binary(op, y, []), expected);
        }
    }
}

fn integer_unary_ops_keep_their_width(runner: &Runner) {
    for element in INTEGERS {
        let (values, bits) = (edge_integers(element).repeat(5), element.bits());
        let each = |op: &dyn Fn(i128) -> i128| integers(element, values.iter().map(|&n| op(n)));
        let unsigned = |n: i128| n.rem_euclid(1 << bits);
        let expected = (
            each(&|n| -n),
            each(&|n| !n),
            each(&i128::abs),
            each(&i128::signum),
            each(&|n| unsigned(n).count_ones().into()),
            each(&|n| (unsigned(n).leading_zeros() + bits - 128).into()),
        );
        runner.check(
            [&each(&|n| n)],
            |b, [x]| b.tuple([-x, !x, x.abs(), x.sign(), x.count_ones(), x.leading_zeros()]),
            expected,
        );
    }
}

fn boolean_ops_are_logical(runner: &Runner) {
    let table = |rows: [i128; 4]| integers(Pred, rows.repeat(19));
    let (and, or) = (table([0, 0, 0, 1]), table([0, 1, 1, 1]));
    runner.check(
        [&table([0, 0, 1, 1]), &table([0, 1, 0, 1])],
        |b, [x, y]| {
            b.tuple([x & y, x * y, x.minimum(y), x | y, x + y, x.maximum(y), x ^ y, !x, x.lt(y), x.ge(y), x.eq(y)])
        },
        (
            &and,
            &and,
            &and,
            &or,
            &or,
            &or,
            table([0, 1, 1, 0]),
            table([1, 1, 0, 0]),
            table([0, 1, 0, 0]),
            table([1, 0, 1, 1]),
            table([1, 0, 0, 1]),
        ),
    );
}

/// An `f64` has more than twice the digits of the narrower types, so rounding its result again changes nothing.
pub fn float_binary(op: BinaryOp, a: f64, b: f64) -> f64 {
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => a / b,
        BinaryOp::Remainder => a % b,
        BinaryOp::Maximum | BinaryOp::Minimum if a.is_nan() || b.is_nan() => f64::NAN,
        BinaryOp::Maximum => std::cmp::max_by(a, b, f64::total_cmp),
        BinaryOp::Minimum => std::cmp::min_by(a, b, f64::total_cmp),
        other => panic!("{other:?} is not exact on floats"),
    }
}

pub const FLOAT_OPS: [BinaryOp; 7] = {
    use BinaryOp::*;
    [Add, Subtract, Multiply, Divide, Remainder, Maximum, Minimum]
};

fn float_binary_ops_round_once(runner: &Runner) {
    for element in FLOATS {
        let (left, right) = pairs(&edge_floats(element));
        let inputs = [&left, &right].map(|values| floats(element, values.iter().copied()));
        for op in FLOAT_OPS {
            let expected = floats(element, left.iter().zip(&right).map(|(&a, &b)| float_binary(op, a, b)));
            runner.check(inputs.each_ref(), |_, [x, y]| x.binary(op, y, []), expected);
        }
    }
}

fn float_unary_ops_are_exact(runner: &Runner) {
    for element in FLOATS {
        let values = edge_floats(element).repeat(3);
        let each = |op: fn(f64) -> f64| floats(element, values.iter().map(|&x| op(x)));
        let expected = (
            (each(|x| -x), each(f64::abs), each(|x| if x == 0.0 { x } else { x.signum() }), each(f64::sqrt)),
            (each(f64::floor), each(f64::ceil), each(f64::round), each(f64::round_ties_even)),
            (each(|x| x), each(|_| 0.0), each(|x| x * x), each(f64::recip)),
            values.iter().map(|x| x.is_finite()).collect::<Vec<_>>(),
        );
        runner.check(
            [&each(|x| x)],
            |b, [x]| {
                let roundings = b.tuple([x.floor(), x.ceil(), x.round(), x.round_ties_even()]);
                b.tuple([
                    -x,
                    x.abs(),
                    x.sign(),
                    x.sqrt(),
                    roundings,
                    x.real(),
                    x.imag(),
                    x.square(),
                    x.recip(),
                    x.is_finite(),
                ])
            },
            expected,
        );
    }
}

/// What each direction says of pairs that stand in these orders.
fn verdicts(orders: &[Option<Ordering>]) -> Literal {
    let holds = |direction, order: Option<Ordering>| match direction {
        Direction::Eq => order.is_some_and(Ordering::is_eq),
        Direction::Ne => order.is_none_or(Ordering::is_ne),
        Direction::Lt => order.is_some_and(Ordering::is_lt),
        Direction::Le => order.is_some_and(Ordering::is_le),
        Direction::Gt => order.is_some_and(Ordering::is_gt),
        Direction::Ge => order.is_some_and(Ordering::is_ge),
    };
    let each = |&direction| integers(Pred, orders.iter().map(|&order| holds(direction, order).into())).into();
    Literal::Tuple(Direction::ALL.iter().map(each).collect())
}

fn comparisons_follow_ieee(runner: &Runner) {
    let check = |inputs: [Tensor; 2], orders: Vec<Option<Ordering>>| {
        runner.check(
            inputs.each_ref(),
            |b, [x, y]| b.tuple(Direction::ALL.iter().map(|&direction| x.compare(direction, y, []))),
            verdicts(&orders),
        );
    };
    for element in INTEGERS {
        let (left, right) = pairs(&edge_integers(element));
        let orders = left.iter().zip(&right).map(|(a, b)| a.partial_cmp(b)).collect();
        check([left, right].map(|values| integers(element, values)), orders);
    }
    for element in FLOATS {
        let (left, right) = pairs(&edge_floats(element));
        let orders = left.iter().zip(&right).map(|(a, b)| a.partial_cmp(b)).collect();
        check([left, right].map(|values| floats(element, values)), orders);
    }
}

fn total_order_parts_zeros_and_orders_nans(runner: &Runner) {
    let (left, right) = pairs(&[-f64::NAN, f64::NEG_INFINITY, -1.0, -0.0, 0.0, 0.5, 1.0, f64::INFINITY, f64::NAN]);
    let orders: Vec<_> = left.iter().zip(&right).map(|(a, b)| Some(a.total_cmp(b))).collect();
    for element in FLOATS {
        let inputs = [&left, &right].map(|values| floats(element, values.iter().copied()));
        runner.check(
            inputs.each_ref(),
            |b, [x, y]| b.tuple(Direction::ALL.iter().map(|&direction| x.compare_total(direction, y))),
            verdicts(&orders),
        );
    }
}

fn select_and_clamp_take_arrays_and_scalars(runner: &Runner) {
    let [choice, x, y] = [1, 2, 3].map(|seed| drawn(seed, &[3, 23], 0..=99));
    let chosen = grid(x.shape(), |at| if choice[at] % 2 == 1 { x[at] } else { y[at] });
    for element in ElementType::ALL {
        let [x, y, chosen] = [&x, &y, &chosen].map(|grid| typed(element, grid));
        runner.check(
            [&typed(Pred, &choice), &tensor(false), &x, &y],
            |b, [each, all, x, y]| b.tuple([each.select(x, y), all.select(x, y)]),
            (chosen, &y),
        );
    }
    for element in INTEGERS.into_iter().chain(FLOATS) {
        let expected = (
            typed(element, &x.mapv(|n| n.clamp(20, 70))),
            typed(element, &grid(x.shape(), |at| x[at].max(choice[at]).min(y[at]))),
        );
        let inputs = [&choice, &x, &y].map(|grid| typed(element, grid));
        runner.check(inputs.each_ref(), |b, [low, x, high]| b.tuple([x.clamp(20, 70), x.clamp(low, high)]), expected);
    }
    runner.check([&tensor([f32::NAN, -0.0, 9.0])], |_, [x]| x.clamp(0.0, 1.0), [f32::NAN, 0.0, 1.0]);
}

fn next_after_steps_one_place(runner: &Runner) {
    for element in FLOATS {
        let (exponent_bits, mantissa_bits) = format(element);
        let epsilon = 2_f64.powi(-mantissa_bits);
        let least = 2_f64.powi(2 - (1 << (exponent_bits - 1))) * epsilon;
        let from = floats(element, [1.0, 1.0, -1.0, 0.0, 0.0, least, 0.0, 1.0, f64::NAN]);
        let towards = floats(element, [2.0, 0.0, 0.0, 1.0, -1.0, -1.0, -0.0, f64::NAN, 1.0]);
        let expected =
            [1.0 + epsilon, 1.0 - epsilon / 2.0, epsilon / 2.0 - 1.0, least, -least, 0.0, -0.0, f64::NAN, f64::NAN];
        runner.check([&from, &towards], |_, [x, y]| x.next_after(y), floats(element, expected));
    }
}

/// Accuracy has tests of its own. The tolerances here only tell one function from another.
fn each_function_is_the_one_that_it_names(runner: &Runner) {
    use UnaryOp::*;
    use std::f64::consts::PI;
    let x = 0.5_f64;
    #[rustfmt::skip]
    let table = [
        (Rsqrt, x.sqrt().recip()), (Cbrt, x.cbrt()), (Exp, x.exp()), (Expm1, x.exp_m1()), (Log, x.ln()),
        (Log1p, x.ln_1p()), (Logistic, 1.0 / (1.0 + (-x).exp())), (Sin, x.sin()), (Cos, x.cos()), (Tan, x.tan()),
        (Asin, x.asin()), (Acos, x.acos()), (Atan, x.atan()), (Sinh, x.sinh()), (Cosh, x.cosh()), (Tanh, x.tanh()),
        (Asinh, x.asinh()), (Acosh, f64::NAN), (Atanh, x.atanh()), (Erf, 0.5204998778130465),
        (Erfc, 0.4795001221869535), (ErfInv, 0.4769362762044699), (Lgamma, PI.sqrt().ln()),
        (Digamma, -1.9635100260214235), (BesselI1e, 0.1564208031848717),
    ];
    for (element, tolerance) in [(F16, 2e-3), (BF16, 1e-2), (F32, 1e-5), (F64, 1e-13)] {
        let all = |value: f64| floats(element, [value; 19]);
        for (op, expected) in table {
            runner.check_near([&all(x)], |_, [x]| x.unary(op), all(expected), tolerance);
        }
        runner.check_near(
            [&all(x), &all(1.0), &all(2.0)],
            |b, [half, one, two]| {
                b.tuple([two.acosh(), two.pow(half), half.atan2(-two), one.polygamma(half), two.zeta(one)])
            },
            (all(2_f64.acosh()), all(2_f64.sqrt()), all(x.atan2(-2.0)), all(PI * PI / 2.0), all(PI * PI / 6.0)),
            tolerance,
        );
    }
}

fn reduce_precision_rounds_to_even_and_overflows(runner: &Runner) {
    let values = [1.125, 1.375, 1.13, -1.9, 14.9, 15.0, -100.0, 0.25, 0.1, -0.1, f64::NAN, f64::INFINITY];
    let infinity = f64::INFINITY;
    let expected = [1.0, 1.5, 1.25, -2.0, 14.0, infinity, -infinity, 0.25, 0.0, -0.0, f64::NAN, infinity];
    for element in FLOATS {
        let input = floats(element, values);
        runner.check(
            [&input],
            |b, [x]| b.tuple([x.reduce_precision(3, 2), x.reduce_precision(11, 52)]),
            (floats(element, expected), &input),
        );
    }
}

fn every_length_has_the_right_tail(runner: &Runner) {
    for element in [I8, F16, F32, I64] {
        for length in (0..=18).chain([31, 32, 33, 63, 64, 65, 127, 129, 257]) {
            let [x, y] = [1, 2].map(|seed| drawn(seed, &[length], 1..=9));
            runner.check(
                [&typed(element, &x), &typed(element, &y)],
                |_, [x, y]| x * y - x,
                typed(element, &(&x * &y - &x)),
            );
        }
    }
}

fn operands_broadcast_along_any_axes(runner: &Runner) {
    let cube = drawn(1, &[3, 5, 19], 0..=50);
    for axes in [&[0][..], &[1], &[2], &[0, 1], &[0, 2], &[1, 2], &[0, 1, 2]] {
        let pick = |all: &[usize]| axes.iter().map(|&axis| all[axis]).collect::<Vec<_>>();
        let part = drawn(2, &pick(cube.shape()), 0..=50);
        let expected = typed(F32, &grid(cube.shape(), |at| part[&pick(at)[..]] - cube[at]));
        runner.check(
            [&typed(F32, &part), &typed(F32, &cube)],
            |_, [part, cube]| part.binary(BinaryOp::Subtract, cube, axes.iter().copied()),
            expected,
        );
    }
    let (column, row) = (tensor(array![[10], [20], [30]]), tensor(array![[1, 2]]));
    runner.check([&column, &row], |_, [x, y]| x + y, array![[11, 12], [21, 22], [31, 32]]);
    runner.check(
        [&tensor([10, 20, 30]), &row],
        |_, [x, y]| x.binary(BinaryOp::Add, y, [0]),
        array![[11, 12], [21, 22], [31, 32]],
    );
    runner.check(
        [&column, &tensor([10, 25])],
        |_, [x, y]| x.compare(Direction::Gt, y, [1]),
        array![[false, false], [true, false], [true, true]],
    );
}
