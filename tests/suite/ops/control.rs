//! Loops, branches, calls, tuples and effects.

use std::sync::{Arc, Mutex};

use ndarray::{Axis, array};
use tensorlift::ElementType::*;
use tensorlift::{ComputationBuilder, ErrorKind, Literal, Shape, Tensor, Value};

use super::data::*;
use super::runner::{Runner, assert_same, on_every_backend};

on_every_backend!(
    a_loop_tests_its_condition_first,
    loops_carry_every_type_and_size,
    nested_loops_read_values_from_any_depth,
    a_loop_reads_and_writes_one_row_at_a_time,
    case_takes_the_last_branch_when_out_of_range,
    branches_give_their_operands_constants_and_new_arrays,
    computations_serve_as_functions_reducers_and_loop_bodies,
    tuples_nest_in_parameters_and_results,
    a_scalar_predicate_selects_between_tuples,
    host_functions_run_in_order_and_only_when_reached,
    checks_fail_the_run_only_when_they_do_not_hold,
);

fn a_loop_tests_its_condition_first(runner: &Runner) {
    for (start, expected) in [(1, 128), (100, 100), (99, 198)] {
        runner.check([&tensor(start)], |b, [x]| b.while_loop(x, |x| x.lt(100), |x| x * 2), expected);
    }
}

fn loops_carry_every_type_and_size(runner: &Runner) {
    for element in STORED {
        for length in [0, 1, 3, 500] {
            let input = drawn(1, &[length], 0..=120);
            let expected = typed(element, &grid(&[length], |at| input[length - 1 - at[0]]));
            runner.check(
                [&typed(element, &input)],
                |b, [x]| b.while_loop([b.constant(0), x], |[i, _]| i.lt(3), |[i, x]| [i + 1, x.reverse([0])])[1],
                expected,
            );
        }
    }
}

fn nested_loops_read_values_from_any_depth(runner: &Runner) {
    for length in [2, 100] {
        let step = drawn(1, &[length], 1..=9);
        runner.check(
            [&typed(I32, &step), &tensor(4)],
            |b, [step, limit]| {
                let zero = b.constant(0);
                b.while_loop(
                    [zero, zero.broadcast([length])],
                    |[i, _]| i.lt(limit),
                    |[i, total]| {
                        [
                            i + 1,
                            b.while_loop([zero, total], |[j, _]| j.lt(i), |[j, total]| [j + 1, total + step * i])[1],
                        ]
                    },
                )[1]
            },
            typed(I32, &(&step * (1 + 4 + 9))),
        );
    }
}

fn a_loop_reads_and_writes_one_row_at_a_time(runner: &Runner) {
    for width in [1, 3, 70] {
        let input = drawn(1, &[20, width], 0..=9);
        let mut expected = input.clone();
        expected.accumulate_axis_inplace(Axis(0), |&above, element| *element += above);
        runner.check(
            [&typed(F32, &input)],
            |b, [x]| {
                let zero = b.constant(0);
                let [_, totals] = b.while_loop(
                    [zero + 1, x],
                    |[i, _]| i.lt(20),
                    |[i, rows]| {
                        let row = |at| rows.dynamic_slice([at, zero], [1, width]);
                        [i + 1, rows.dynamic_update_slice(row(i - 1) + row(i), [i, zero])]
                    },
                );
                b.tuple([totals, x])
            },
            (typed(F32, &expected), typed(F32, &input)),
        );
    }
}

fn case_takes_the_last_branch_when_out_of_range(runner: &Runner) {
    for (index, expected) in [(0, 10), (1, 11), (2, 12), (3, 12), (-1, 12), (i32::MIN, 12)] {
        runner.check([&tensor(index), &tensor(10)], |b, [index, x]| b.case(index, 3, |branch| x + branch), expected);
        runner.check([&tensor(10)], |b, [x]| b.case(b.constant(index), 3, |branch| x + branch), expected);
    }
}

fn branches_give_their_operands_constants_and_new_arrays(runner: &Runner) {
    for length in [2, 300] {
        let [x, y] = [1, 2].map(|seed| drawn(seed, &[length], 0..=50));
        for (predicate, expected) in
            [(true, [x.clone(), x.clone(), x.mapv(|_| 7)]), (false, [&x + &y, y.clone(), x.clone()])]
        {
            runner.check(
                [&tensor(predicate), &typed(F32, &x), &typed(F32, &y)],
                |b, [predicate, x, y]| {
                    b.tuple(b.if_else(predicate, || [x, x, b.full(x.shape().unwrap(), 7)], || [x + y, y, x]))
                },
                <(_, _, _)>::from(expected.map(|grid| typed(F32, &grid))),
            );
        }
    }
}

fn computations_serve_as_functions_reducers_and_loop_bodies(runner: &Runner) {
    let inner = ComputationBuilder::new("add");
    let add = inner
        .build(inner.parameter("a", Shape::scalar::<i32>()) + inner.parameter("b", Shape::scalar::<i32>()))
        .unwrap();
    let inner = ComputationBuilder::new("seven");
    let seven = inner.build(inner.constant(7)).unwrap();
    runner.check(
        [&tensor([1, 2, 3])],
        |b, [x]| {
            let seven = b.call(&seven, []);
            let doubled = b.while_loop(seven, |n| n.lt(50), |n| b.call(&add, [n, n]));
            b.tuple([
                x.reduce(seven, [0], |a, c| b.call(&add, [a, c])),
                b.map(x, |n| b.call(&add, [n, seven])),
                doubled,
            ])
        },
        (13, [8, 9, 10], 56),
    );
}

fn tuples_nest_in_parameters_and_results(runner: &Runner) {
    let argument = Literal::try_from((1.5_f32, ([1, 2], (), true))).unwrap();
    let b = ComputationBuilder::new("tuples");
    let [scale, rest]: [Value<'_>; 2] = b.parameter("nested", argument.shape()).unpack();
    let [counts, nothing, flag]: [Value<'_>; 3] = rest.barrier().unpack();
    let result = (!flag, (nothing, counts.convert(F32) * scale), rest.element(0));
    let executable = runner.client.compile(&b.build(result).unwrap(), &runner.options).unwrap();
    assert_eq!(executable.execute((argument,)).unwrap(), (false, ((), [1.5_f32, 3.0]), [1, 2]).try_into().unwrap());
}

fn a_scalar_predicate_selects_between_tuples(runner: &Runner) {
    for (predicate, expected) in [(true, (1.0, ([1, 2],))), (false, (2.0, ([3, 4],)))] {
        runner.check(
            [&tensor(predicate)],
            |b, [p]| p.select(b.constant((1.0, ([1, 2],))), b.constant((2.0, ([3, 4],)))),
            expected,
        );
    }
}

fn host_functions_run_in_order_and_only_when_reached(runner: &Runner) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let seen = log.clone();
    let runner = runner.with(|options| {
        options.host_functions.register("note", move |arguments| {
            let value = i32::try_from(&arguments[0])?;
            seen.lock().unwrap().push(value);
            Ok(vec![Tensor::try_from([value, -value])?])
        });
    });
    let count = tensor(3);
    let executable = runner.compile([&count], |b, [count]| {
        let note = |value| b.call_host("note", [value], Shape::array::<i32>([2]));
        let nine = b.constant(9);
        let _unused = [note(nine), note(nine)];
        b.while_loop(
            b.constant(0),
            |i| i.lt(count),
            |i| {
                b.if_else(i.ne(1), || _ = note(i), || ());
                i + 1
            },
        );
        note(count * 2) + 1
    });
    assert_same(&[&count], &executable.execute(&count).unwrap().into_leaves(), [7, -5]);
    assert_eq!(*log.lock().unwrap(), [9, 9, 0, 2, 6]);
}

fn checks_fail_the_run_only_when_they_do_not_hold(runner: &Runner) {
    let expected = tensor(array![1.0_f32, 2.0]);
    for (kind, passing, failing) in
        [(0, 2.0, 2.0_f32.next_up()), (1, 2.05, 2.2), (2, 2.0_f32.next_up(), 2.0_f32.next_up().next_up())]
    {
        let executable = runner.compile([&expected, &expected], |b, [actual, expected]| {
            match kind {
                0 => actual.expect_eq(expected),
                1 => actual.expect_near(expected, 0.1),
                _ => actual.expect_within_ulps(expected, 1),
            }
            b.tuple([])
        });
        executable.execute((array![1.0, passing], &expected)).unwrap();
        let error = executable.execute((array![1.0, failing], &expected)).unwrap_err();
        assert_eq!((error.kind(), error.origin().unwrap().file.as_deref()), (ErrorKind::CheckFailed, Some(file!())));
    }
}
