//! No index, size or sharing of memory traps, strays out of bounds, or lets one value overwrite another.

use ndarray::{Array2, array};
use tensorlift::ElementType::*;
use tensorlift::{Backend, Isa, PadAxis, Padding, Shape, Tensor, Window};

use crate::ops::data::*;
use crate::ops::indexing::rows;
use crate::ops::runner::{Runner, on_every_backend};

on_every_backend!(
    gather_clamps_indices_of_every_type,
    scatter_drops_indices_of_every_type,
    a_window_partly_out_of_range_is_dropped_whole,
    a_narrow_index_reaches_past_its_types_range_of_offsets,
    empty_arrays_pass_through_every_op,
    negative_padding_crops,
    loop_carries_are_all_updated_at_once,
    a_carry_may_read_any_part_of_its_old_self,
    repeated_results_and_returned_parameters_are_all_written,
    high_ranks_work,
);

fn gather_clamps_indices_of_every_type(runner: &Runner) {
    for size in [10, 300] {
        for element in INTEGERS {
            let starts = [edge_integers(element), vec![wrapped(element, 200), wrapped(element, 1 << 32)]].concat();
            let expected = integers(I32, starts.iter().map(|&start| start.clamp(0, size - 1)));
            runner.check(
                [&integers(I32, 0..size), &integers(element, starts)],
                |_, [x, at]| x.gather(at, &rows(1), [1]),
                expected,
            );
        }
    }
}

fn scatter_drops_indices_of_every_type(runner: &Runner) {
    for element in INTEGERS {
        let starts = [edge_integers(element), vec![wrapped(element, 200), wrapped(element, 1 << 32)]].concat();
        let counts = integers(I32, (0..300).map(|at| starts.iter().filter(|&&start| start == at).count() as i128));
        let (zeros, ones) = (tensor([0; 300]), tensor(vec![1; starts.len()]));
        runner.check(
            [&zeros, &integers(element, starts), &ones],
            |b, [x, at, new]| b.scatter(x, at, new, &rows(1), |a, b| a + b),
            counts,
        );
    }
}

fn a_window_partly_out_of_range_is_dropped_whole(runner: &Runner) {
    let axes = tensorlift::GatherAxes { collapsed: Default::default(), ..rows(2) };
    for (start, expected) in [(-1, [0, 0, 0, 0]), (2, [0, 0, 7, 8]), (3, [0, 0, 0, 0])] {
        runner.check(
            [&tensor([0; 4]), &tensor([start]), &tensor(array![[7, 8]])],
            |b, [x, at, new]| b.scatter(x, at, new, &axes, |_, new| new),
            expected,
        );
    }
}

fn a_narrow_index_reaches_past_its_types_range_of_offsets(runner: &Runner) {
    let table = typed(I32, &grid(&[300, 400], |at| (at[0] * 1000 + at[1]) as i64));
    for (element, row) in [(U8, 200), (I8, 127), (I16, 299), (U16, 299)] {
        runner.check(
            [&table, &integers(element, [row])],
            |_, [x, at]| x.gather(at, &rows(2), [1, 400]).slice(ndarray::s![0..1, 399..400]),
            array![[row as i32 * 1000 + 399]],
        );
    }
}

fn empty_arrays_pass_through_every_op(runner: &Runner) {
    let (empty, no_indices) = (tensor(Array2::<f32>::zeros([0, 3])), tensor([0_i32; 0]));
    let full = tensor(array![[1.0_f32, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    runner.check(
        [&empty, &full, &no_indices],
        |b, [empty, full, at]| {
            let zero = b.constant(0);
            let still_empty = b.tuple([
                empty.exp() + 1,
                empty.sort(),
                empty.reverse([0]),
                empty.accumulate(0, 0, |a, b| a + b),
                full.gather(at, &rows(2), [1, 3]),
                empty.dot(full.t()).dot(full),
                b.map(empty, |x| -x),
            ]);
            let untouched = b.tuple([
                b.concatenate([empty, full, empty], 0),
                b.scatter(full, at, empty, &rows(2), |a, b| a + b),
                full.dynamic_update_slice(empty, [zero, zero]),
            ]);
            let into_nothing = b.scatter(empty, b.constant([0, 1]), full, &rows(2), |a, b| a + b);
            b.tuple([
                still_empty,
                untouched,
                into_nothing,
                empty.reduce(7, [0], |a, b| a * b),
                empty.max([0, 1]),
                empty.t().dot(empty),
                empty.pad(9, [(1, 0), (0, -2)]),
            ])
        },
        (
            (&empty, &empty, &empty, &empty, &empty, &empty, &empty),
            (&full, &full, &full),
            &empty,
            [7.0_f32; 3],
            f32::NEG_INFINITY,
            Array2::<f32>::zeros([3, 3]),
            array![[9.0_f32]],
        ),
    );
}

fn negative_padding_crops(runner: &Runner) {
    let cropping = || Padding::Explicit(vec![(-1, -2)]);
    runner.check(
        [&tensor([1.0_f32, 2.0, 4.0, 8.0, 16.0, 32.0])],
        |b, [x]| {
            let convolved = x.reshape([1, 1, 6]).conv(b.constant(array![[[1.0_f32, 1.0]]]), [1], cropping());
            b.tuple([
                x.pad(0, [(-1, -2)]),
                x.reduce_window(0, &Window::new([2], [1], cropping()), |a, b| a + b),
                convolved.reshape([2]),
            ])
        },
        ([2.0_f32, 4.0, 8.0], [6.0_f32, 12.0], [6.0_f32, 12.0]),
    );
}

/// The lengths put carries in registers and in memory.
const LENGTHS: [usize; 4] = [1, 3, 40, 1000];

fn loop_carries_are_all_updated_at_once(runner: &Runner) {
    for length in LENGTHS {
        let grids = [1, 2, 3].map(|seed| drawn(seed, &[length], 0..=99));
        let inputs = grids.each_ref().map(|grid| typed(I32, grid));
        for count in [0, 1, 5] {
            for pattern in [[1, 0, 2], [1, 2, 0], [0, 0, 1], [3, 0, 1], [1, 3, 3]] {
                let mut expected = grids.clone();
                for _ in 0..count {
                    expected =
                        pattern.map(|from| expected.get(from).cloned().unwrap_or_else(|| &expected[0] + &expected[2]));
                }
                runner.check(
                    [&inputs[0], &inputs[1], &inputs[2], &tensor(count)],
                    |b, [x, y, z, count]| {
                        let step = |(i, [x, y, z]): (_, [_; 3])| (i + 1, pattern.map(|from| [x, y, z, x + z][from]));
                        b.tuple(b.while_loop((b.constant(0), [x, y, z]), |(i, _)| i.lt(count), step).1)
                    },
                    <(_, _, _)>::from(expected.map(|grid| typed(I32, &grid))),
                );
            }
        }
    }
}

fn a_carry_may_read_any_part_of_its_old_self(runner: &Runner) {
    for size in [2, 5, 40] {
        let input = drawn(1, &[size, size], 0..=3);
        let mut expected = [(); 4].map(|()| input.clone());
        for _ in 0..2 {
            let [transposed, shifted, centred, squared] = &expected;
            expected = [
                grid(&[size, size], |at| transposed[[at[1], at[0]]] * 2 + transposed[at]),
                grid(&[size, size], |at| shifted[[at[0], at[1].saturating_sub(1)]]),
                grid(&[size, size], |at| centred[at] + centred[[0, 0]] + 1),
                grid(&[size, size], |at| (0..size).map(|k| squared[[at[0], k]] * squared[[k, at[1]]]).sum()),
            ];
        }
        runner.check(
            [&typed(F32, &input)],
            |b, [x]| {
                let zero = b.constant(0);
                let (_, results) = b.while_loop(
                    (zero, [x; 4]),
                    |(i, _)| i.lt(2),
                    |(i, [transposed, shifted, centred, squared])| {
                        let shifted =
                            shifted.dynamic_update_slice(shifted.slice_axis(1, 0..size - 1), [zero, zero + 1]);
                        (
                            i + 1,
                            [
                                transposed.t() * 2 + transposed,
                                shifted,
                                centred + centred.slice(ndarray::s![0..1, 0..1]) + 1,
                                squared.dot(squared),
                            ],
                        )
                    },
                );
                b.tuple(results)
            },
            <(_, _, _, _)>::from(expected.map(|grid| typed(F32, &grid))),
        );
    }
}

fn repeated_results_and_returned_parameters_are_all_written(runner: &Runner) {
    for length in LENGTHS {
        let input = drawn(1, &[length], 0..=99);
        let (x, y) = (typed(F32, &input), typed(F32, &(&input + 1)));
        let row = |tensor: &Tensor| tensor.reshape([1, length]).unwrap();
        runner.check(
            [&x],
            |b, [x]| {
                let y = x + 1;
                b.tuple([y, y, x, x, y.reshape([1, length]), x.reshape([1, length])])
            },
            (&y, &y, &x, &x, row(&y), row(&x)),
        );
    }
}

fn high_ranks_work(runner: &Runner) {
    let (input, odd) = (drawn(1, &[2; 10], 0..=9), [1, 3, 5, 7, 9]);
    let expected = crate::ops::reductions::folded(&(&input + &input.t()), &odd, 0, |a, b| a + b);
    runner.check(
        [&typed(F32, &input)],
        |_, [x]| {
            (x + x.transpose((0..10).rev())).pad(0, [(0, 1); 10]).slice_strided([0; 10], [2; 10], [1; 10]).sum(odd)
        },
        typed(F32, &expected),
    );
}

/// The interpreter would take minutes over so many elements.
#[test]
fn arrays_of_more_than_two_to_the_31_elements_use_wide_indices() {
    const START: usize = 1 << 31;
    for isa in [Isa::Native, Isa::Portable] {
        Runner::new(Backend::Jit, isa, 2).check(
            [&tensor([1_i8, 2, 3, 4, 5]), &tensor([START as u64 + 3, 3])],
            |b, [tail, at]| {
                let huge = tail.pad(0, [PadAxis { low: START as i64, high: 0, interior: 0 }]).barrier();
                let last = b.iota(Shape::array::<i64>([START + 5]), 0).gather(at, &rows(1), [1]);
                b.tuple([
                    huge.slice_axis(0, START - 1..START + 2),
                    huge.gather(at, &rows(1), [1]),
                    huge.dynamic_slice(at.slice_axis(0, 0..1), [2]),
                    huge.sum([0]),
                    last,
                ])
            },
            ([0_i8, 1, 2], [4_i8, 0], [4_i8, 5], 15_i8, [START as i64 + 3, 3]),
        );
    }
}
