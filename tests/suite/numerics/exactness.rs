//! No rewrite, fusion or vector width changes the value of an exact op.

use tensorlift::ElementType::{self, *};
use tensorlift::{BinaryOp, Direction, Literal, Shape, Tensor};

use crate::ops::data::*;
use crate::ops::elementwise::{FLOAT_OPS, INTEGER_OPS, float_binary, integer_binary};
use crate::ops::runner::{Runner, on_every_backend};

on_every_backend!(
    algebra_that_is_false_for_floats_is_not_applied,
    a_constant_float_operand_changes_nothing,
    a_constant_integer_operand_changes_nothing,
    scalar_division_by_a_whole_constant_is_correctly_rounded,
    signed_division_by_a_constant_rounds_toward_zero,
    constants_give_what_parameters_do,
    a_reciprocal_square_root_rounds_twice,
    multiply_and_add_are_not_contracted,
    fused_floats_round_after_each_op,
    fused_integers_wrap_after_each_op,
    vector_bodies_and_tails_convert_alike,
    subnormals_are_not_flushed,
    sort_does_what_its_comparator_says,
);

fn algebra_that_is_false_for_floats_is_not_applied(runner: &Runner) {
    for element in FLOATS {
        let (values, round) = (edge_floats(element), |x| rounded(element, x));
        let each = |op: &dyn Fn(f64) -> f64| floats(element, values.iter().map(|&x| op(x)));
        let (zero, nan_unless_finite) = (|x: f64| x * 0.0 + 0.0, |x: f64| x * 0.0 + 1.0);
        let expected = (
            (each(&|x| round(x * x).sqrt()), each(&|x| round(x.sqrt()).powi(2)), each(&|x| round(x.recip()).recip())),
            (each(&zero), each(&|x| if x == 0.0 { f64::NAN } else { nan_unless_finite(x) }), each(&|x| 0.0 - x)),
            (each(&|x| round(x + 1.0) - 1.0), each(&|x| round(x * 4.0) * 0.25), each(&|x| round(x * 3.0) * 5.0)),
            values.iter().map(|x| !x.is_nan()).collect::<Vec<_>>(),
            values.iter().map(|&x| x >= 1.0 || x.is_nan()).collect::<Vec<_>>(),
            each(&|x| rounded(F16, x)),
        );
        runner.check(
            [&each(&|x| x)],
            |b, [x]| {
                let (same, inverses) = (x, b.tuple([(x * x).sqrt(), x.sqrt().square(), x.recip().recip()]));
                let constants = b.tuple([(x + 1) - 1, x * 4 * 0.25, x * 3 * 5]);
                b.tuple([
                    inverses,
                    x - same,
                    x / same,
                    0 - x,
                    constants,
                    x.eq(x),
                    !x.lt(1),
                    x.convert(F16).convert(element),
                ])
            },
            expected,
        );
        let overflowing = floats(element, [if element == F64 { 710.0 } else { 89.0 }, -1000.0]);
        runner.check([&overflowing], |_, [x]| x.exp().log(), floats(element, [f64::INFINITY, f64::NEG_INFINITY]));
        runner.check([&floats(element, [-1.0])], |_, [x]| x.log().exp(), floats(element, [f64::NAN]));
        runner.check(
            [&floats(element, [-0.0, f64::NEG_INFINITY])],
            |_, [x]| x.pow(0.5),
            floats(element, [0.0, f64::INFINITY]),
        );
    }
}

fn signed_division_by_a_constant_rounds_toward_zero(runner: &Runner) {
    for element in [I8, I16, I32, I64] {
        let (least, greatest) = limits(element);
        for divisor in [3, -3, 4, -4, 10, 127, greatest, greatest / 2, greatest / 2 + 2, least + 1] {
            // A reciprocal errs most beside the largest multiples.
            let multiples = [0, divisor, -divisor, greatest / divisor * divisor, least / divisor * divisor];
            let values = multiples.iter().flat_map(|multiple| [-1, 0, 1].map(|step| wrapped(element, multiple + step)));
            let each = |op: &dyn Fn(i128) -> i128| integers(element, values.clone().map(op));
            runner.check(
                [&each(&|x| x)],
                |b, [x]| {
                    let divisor = b.constant(integers(element, [divisor])).reshape([]);
                    let rest = x % divisor;
                    b.tuple([x / divisor, rest, (rest.lt(0) & rest.ne(0)).select(rest, x)])
                },
                (
                    each(&|x| x / divisor),
                    each(&|x| x % divisor),
                    each(&|x| if x % divisor < 0 { x % divisor } else { x }),
                ),
            );
        }
    }
}

fn scalar_division_by_a_whole_constant_is_correctly_rounded(runner: &Runner) {
    let mut random = fastrand::Rng::with_seed(0);
    for divisor in [3.0, -7.0, 72.0, 255.0, 4095.0] {
        let scalars = [&Tensor::scalar(0f32), &Tensor::scalar(0f64)];
        let executable = runner.compile(scalars, |b, [x, y]| b.tuple([x / divisor, y / divisor]));
        let edges = [0.0, -0.0, f64::INFINITY, f64::MAX, 5e-324, 1e-45].map(|value| (value as f32, value));
        let drawn =
            (0..2000).map(|_| (f32::from_bits(random.u32(..0x7f80_0000)), -f64::from_bits(random.u64(..0x7ff << 52))));
        for (x, y) in edges.into_iter().chain(drawn) {
            let quotients: (f32, f64) = executable.execute((x, y)).unwrap().try_into().unwrap();
            let expected = ((x / divisor as f32).to_bits(), (y / divisor).to_bits());
            assert_eq!((quotients.0.to_bits(), quotients.1.to_bits()), expected, "{x} and {y} over {divisor}");
        }
    }
}

/// Constants are what rewrite rules and cheaper instructions look for.
fn a_constant_float_operand_changes_nothing(runner: &Runner) {
    let constants = [0.0, -0.0, 1.0, -1.0, 2.0, 3.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    for element in FLOATS {
        let values = edge_floats(element);
        for op in FLOAT_OPS {
            let sides = |c| {
                [true, false].map(|right| {
                    floats(
                        element,
                        values.iter().map(|&x| if right { float_binary(op, x, c) } else { float_binary(op, c, x) }),
                    )
                })
            };
            runner.check(
                [&floats(element, values.clone())],
                |b, [x]| {
                    b.tuple(
                        constants
                            .into_iter()
                            .flat_map(|c| [x.binary(op, c, []), b.constant(c).convert(element).binary(op, x, [])]),
                    )
                },
                tuple(constants.into_iter().flat_map(sides)),
            );
        }
    }
}

fn tuple(tensors: impl Iterator<Item = Tensor>) -> Literal {
    Literal::Tuple(tensors.map(Literal::from).collect())
}

fn a_constant_integer_operand_changes_nothing(runner: &Runner) {
    for element in [I8, U16, I32, U32, I64] {
        let values = edge_integers(element);
        let constants = [0, 1, -1, 2, 7, element.bits().into(), 1 << (element.bits() - 1)].map(|c| wrapped(element, c));
        for op in INTEGER_OPS {
            let apply = |a, b| integer_binary(op, element, a, b);
            let sides = |c| {
                [true, false].map(|right| {
                    integers(element, values.iter().map(|&x| if right { apply(x, c) } else { apply(c, x) }))
                })
            };
            runner.check(
                [&integers(element, values.clone())],
                |b, [x]| {
                    let constants = constants.map(|c| b.constant(integers(element, [c])).reshape([]));
                    b.tuple(constants.into_iter().flat_map(|c| [x.binary(op, c, []), c.binary(op, x, [])]))
                },
                tuple(constants.into_iter().flat_map(sides)),
            );
        }
    }
}

fn constants_give_what_parameters_do(runner: &Runner) {
    for fold_constants in [true, false] {
        let runner = runner.with(|options| options.fold_constants = fold_constants);
        // Scalars reach the code generator as immediates, which it may fold by rules of its own.
        for (a, c) in [(i32::MIN, -1), (5, 0), (1, 33), (-8, -1), (-7, 2)] {
            let expected =
                tuple(INTEGER_OPS.into_iter().map(|op| tensor(integer_binary(op, I32, a.into(), c.into()) as i32)));
            runner.check([], |b, []| b.tuple(INTEGER_OPS.map(|op| b.constant(a).binary(op, c, []))), expected);
        }
        for (a, c) in [(0.0, -0.0), (-0.0, 0.0), (f32::NAN, 1.0), (1.0, f32::NAN), (1e-45, 3.0), (1.0, 0.0)] {
            let expected = tuple(FLOAT_OPS.into_iter().map(|op| tensor(float_binary(op, a.into(), c.into()) as f32)));
            runner.check([], |b, []| b.tuple(FLOAT_OPS.map(|op| b.constant(a).binary(op, c, []))), expected);
        }
    }
}

fn a_reciprocal_square_root_rounds_twice(runner: &Runner) {
    for element in FLOATS {
        let expected = floats(element, (1..100).map(|n| rounded(element, f64::from(n).sqrt()).recip()));
        runner.check([&floats(element, (1..100).map(f64::from))], |_, [x]| 1 / x.sqrt(), expected);
    }
    runner.check([&tensor(3.0)], |_, [x]| 1 / x.sqrt(), 0.5773502691896258);
}

fn multiply_and_add_are_not_contracted(runner: &Runner) {
    for element in FLOATS {
        // The product needs more digits than the type has, so a fused multiply-add would leave its rounding error.
        let large = if element == F32 { 2_396_747.0 } else { 2_f64.powi(format(element).1 + 1) - 1.0 };
        for length in [1, 37] {
            let [x, y, zeros] = [large, 7.0, 0.0].map(|value| floats(element, vec![value; length]));
            runner.check(
                [&x, &y, &x, &y],
                |builder, [a, b, c, d]| builder.tuple([a * b - c * d, a * b + -(c * d)]),
                (&zeros, &zeros),
            );
        }
    }
}

/// Each step is an op, and the two earlier values that it takes.
fn random_steps(seed: u64, ops: &[BinaryOp]) -> Vec<(BinaryOp, usize, usize)> {
    let mut random = fastrand::Rng::with_seed(seed);
    (2..10).map(|known| (ops[random.usize(..ops.len())], known - 1, random.usize(..known))).collect()
}

fn follow<T: Copy>(steps: &[(BinaryOp, usize, usize)], inputs: [T; 2], apply: impl Fn(BinaryOp, T, T) -> T) -> T {
    let mut values = inputs.to_vec();
    for &(op, first, second) in steps {
        values.push(apply(op, values[first], values[second]));
    }
    values[values.len() - 1]
}

fn fused_floats_round_after_each_op(runner: &Runner) {
    for (seed, element) in (0..24).zip(FLOATS.into_iter().cycle()) {
        let (steps, mut random) = (random_steps(seed, &FLOAT_OPS[..4]), fastrand::Rng::with_seed(seed));
        let [x, y] = [(); 2].map(|()| floats(element, (0..67).map(|_| random.f64() * 4.0 - 2.0)));
        let expected = parts(&x)
            .into_iter()
            .zip(parts(&y))
            .map(|pair| follow(&steps, pair.into(), |op, a, b| rounded(element, float_binary(op, a, b))));
        runner.check(
            [&x, &y],
            |_, inputs| follow(&steps, inputs, |op, a, b| a.binary(op, b, [])),
            floats(element, expected),
        );
    }
}

fn fused_integers_wrap_after_each_op(runner: &Runner) {
    for (seed, element) in (0..48).zip(INTEGERS.into_iter().cycle()) {
        let (steps, (left, right)) = (random_steps(seed, &INTEGER_OPS), pairs(&edge_integers(element)));
        let expected = left
            .iter()
            .zip(&right)
            .map(|(&a, &b)| follow(&steps, [a, b], |op, a, b| wrapped(element, integer_binary(op, element, a, b))));
        let expected = (integers(element, expected.clone()), floats(F64, expected.map(|n| n as f64)));
        runner.check(
            [&integers(element, left), &integers(element, right)],
            |b, inputs| {
                let result = follow(&steps, inputs, |op, a, b| a.binary(op, b, []));
                b.tuple([result, result.convert(F64)])
            },
            expected,
        );
    }
}

fn vector_bodies_and_tails_convert_alike(runner: &Runner) {
    const TARGETS: [ElementType; 4] = [U8, U16, U32, U64];
    for length in 1..=70 {
        let (source, value) = [(F32, -3.5), (F64, -3e9), (F32, -3e9), (F32, f64::NAN)][length % 4];
        runner.check(
            [&floats(F32, vec![-1.5; length]), &floats(source, vec![value; length])],
            |b, [x, y]| b.tuple([x.convert(U16)].into_iter().chain(TARGETS.map(|target| y.convert(target)))),
            tuple([U16].into_iter().chain(TARGETS).map(|target| integers(target, vec![0; length]))),
        );
    }
}

fn subnormals_are_not_flushed(runner: &Runner) {
    for (element, least) in
        [(F16, 2_f64.powi(-24)), (BF16, 2_f64.powi(-133)), (F32, 2_f64.powi(-149)), (F64, f64::from_bits(1))]
    {
        let times = |factor: f64, length| floats(element, vec![least * factor; length]);
        runner.check(
            [&times(1.0, 35)],
            |b, [x]| b.tuple([x + x, x * 3, x.maximum(0), x.gt(0), x.ceil(), x.convert(F64), x.sum([0]).reshape([1])]),
            (
                times(2.0, 35),
                times(3.0, 35),
                times(1.0, 35),
                [true; 35],
                floats(element, [1.0; 35]),
                [least; 35],
                times(35.0, 1),
            ),
        );
        // Two units in the last place.
        runner.check_near(
            [&times(1.0, 35)],
            |_, [x]| x.log(),
            floats(element, [least.ln(); 35]),
            2_f64.powi(1 - format(element).1),
        );
    }
}

fn sort_does_what_its_comparator_says(runner: &Runner) {
    let keys = [0.0, f64::NAN, -0.0, 1.0, -f64::NAN, 0.0, -1.0, -0.0];
    for element in FLOATS {
        let check = |keys: &[f64], comparator: usize, expected: &[i32]| {
            runner.check(
                [&floats(element, keys.iter().copied())],
                |b, [x]| {
                    let [_, positions] =
                        b.sort_by([x, b.iota(Shape::array::<i32>([keys.len()]), 0)], 0, |[a, _], [b, _]| {
                            match comparator {
                                0 => a.compare_total(Direction::Lt, b),
                                1 => a.compare_total(Direction::Gt, b),
                                2 => a.lt(b) | a.ne(a) & b.eq(b),
                                3 => a.lt(b) | a.eq(a) & b.ne(b),
                                4 => a.lt(b),
                                _ => b.lt(a),
                            }
                        });
                    positions
                },
                expected,
            );
        };
        check(&keys, 0, &[4, 6, 2, 7, 0, 5, 3, 1]);
        check(&keys, 1, &[1, 3, 0, 5, 2, 7, 6, 4]);
        check(&keys, 2, &[1, 4, 6, 0, 2, 5, 7, 3]);
        check(&keys, 3, &[6, 0, 2, 5, 7, 3, 1, 4]);
        check(&[0.0, -0.0, -1.0, 0.0], 4, &[2, 0, 1, 3]);
        check(&[-0.0, 0.0, 1.0, -0.0], 5, &[2, 0, 1, 3]);
    }
}
