//! Ops that move elements to places known at compile time.

use ndarray::{Axis, Slice, array};
use tensorlift::ElementType::{self, *};
use tensorlift::{ArrayShape, PadAxis};

use super::data::*;
use super::runner::{Body, Runner, on_every_backend};

on_every_backend!(
    constants_of_every_type_come_back,
    iota_counts_along_any_axis,
    broadcast_adds_permutes_and_stretches_axes,
    reshape_keeps_row_major_order,
    transpose_takes_every_permutation,
    reverse_takes_every_set_of_axes,
    slice_takes_strides_and_empty_ranges,
    slice_takes_narrow_elements_from_anywhere_in_a_word,
    concatenate_joins_along_any_axis,
    pad_adds_spreads_and_crops,
    chains_of_movement_compose,
);

fn sample(dimensions: &[usize]) -> Grid {
    drawn(7, dimensions, 0..=120)
}

#[track_caller]
fn check_moved(runner: &Runner, input: &Grid, body: impl Body<1> + Copy, expected: &Grid) {
    for element in STORED {
        runner.check([&typed(element, input)], body, typed(element, expected));
    }
}

fn constants_of_every_type_come_back(runner: &Runner) {
    for element in ElementType::ALL {
        let [scalar, small, large, empty] =
            [&[][..], &[2, 3], &[41, 130], &[0, 2]].map(|dimensions| typed(element, &sample(dimensions)));
        let all = (&scalar, &small, &large, &empty);
        runner.check([], |b, []| b.constant(all), all);
    }
}

fn iota_counts_along_any_axis(runner: &Runner) {
    let unfolded = runner.with(|options| options.fold_constants = false);
    for element in INTEGERS.into_iter().chain(FLOATS) {
        for (dimensions, axis) in [(&[300][..], 0), (&[3, 5, 19], 0), (&[3, 5, 19], 1), (&[3, 5, 19], 2), (&[2, 0], 0)]
        {
            let expected = typed(element, &grid(dimensions, |at| at[axis] as i64));
            unfolded.check([], |b, []| b.iota(ArrayShape::new(element, dimensions.to_vec()), axis), expected);
        }
    }
    unfolded.check([], |b, []| b.iota(ArrayShape::new(C64, [3]), 0), floats(C64, [0.0, 0.0, 1.0, 0.0, 2.0, 0.0]));
}

fn broadcast_adds_permutes_and_stretches_axes(runner: &Runner) {
    let cases: [(&[usize], &[usize], &[usize]); _] = [
        (&[], &[3, 21], &[]),
        (&[21], &[3, 21], &[1]),
        (&[3], &[3, 21], &[0]),
        (&[5, 3], &[3, 2, 5], &[2, 0]),
        (&[1, 17, 1], &[4, 17, 3], &[0, 1, 2]),
        (&[1], &[2, 0], &[1]),
    ];
    for (from, to, axes) in cases {
        let input = sample(from);
        let expected =
            grid(to, |at| input[&axes.iter().zip(from).map(|(&axis, size)| at[axis] % size).collect::<Vec<_>>()[..]]);
        check_moved(runner, &input, |_, [x]| x.broadcast_in_dim(to.to_vec(), axes.to_vec()), &expected);
    }
    runner.check([&tensor([1, 2, 3])], |_, [x]| x.broadcast([2]), array![[1, 2, 3], [1, 2, 3]]);
}

fn reshaped(grid: &Grid, dimensions: &[usize]) -> Grid {
    Grid::from_shape_vec(dimensions, grid.iter().copied().collect()).unwrap()
}

fn reshape_keeps_row_major_order(runner: &Runner) {
    let cases: [(&[usize], &[usize]); _] = [(&[6, 35], &[10, 21]), (&[1, 1], &[]), (&[], &[1]), (&[0, 3], &[5, 0])];
    for (from, to) in cases {
        check_moved(runner, &sample(from), |_, [x]| x.reshape(to.to_vec()), &reshaped(&sample(from), to));
    }
    let input = sample(&[2, 3, 4, 5]);
    check_moved(runner, &input, |_, [x]| x.collapse([1, 2]).collapse([]).collapse([0]), &reshaped(&input, &[2, 12, 5]));
}

fn transpose_takes_every_permutation(runner: &Runner) {
    let input = sample(&[3, 17, 10]);
    for permutation in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        check_moved(runner, &input, |_, [x]| x.transpose(permutation), &input.clone().permuted_axes(&permutation[..]));
    }
    for dimensions in [[67, 131], [64, 32], [1, 9], [0, 3]] {
        check_moved(runner, &sample(&dimensions), |_, [x]| x.t(), &sample(&dimensions).reversed_axes());
    }
}

fn reverse_takes_every_set_of_axes(runner: &Runner) {
    let input = sample(&[2, 3, 37]);
    for axes in [&[][..], &[0], &[1], &[2], &[2, 0], &[0, 1, 2]] {
        let mut expected = input.clone();
        axes.iter().for_each(|&axis| expected.invert_axis(Axis(axis)));
        check_moved(runner, &input, |_, [x]| x.reverse(axes.to_vec()), &expected);
    }
}

fn slice_takes_strides_and_empty_ranges(runner: &Runner) {
    let input = sample(&[7, 71]);
    for (starts, limits, strides) in [
        ([1, 3], [6, 70], [1, 1]),
        ([0, 1], [7, 71], [3, 2]),
        ([2, 0], [3, 71], [1, 7]),
        ([0, 70], [7, 71], [1, 1000]),
        ([7, 5], [7, 9], [1, 1]),
    ] {
        let expected = input.slice_each_axis(|it| {
            Slice::from(starts[it.axis.0]..limits[it.axis.0]).step_by(strides[it.axis.0] as isize)
        });
        check_moved(runner, &input, |_, [x]| x.slice_strided(starts, limits, strides), &expected.to_owned());
    }
    runner.check([&tensor(array![[1, 2, 3], [4, 5, 6]])], |_, [x]| x.slice_axis(1, 1..3), array![[2, 3], [5, 6]]);
}

fn slice_takes_narrow_elements_from_anywhere_in_a_word(runner: &Runner) {
    for (element, values) in
        [(Pred, 0..=1), (I8, -128..=127), (U8, 0..=255), (I16, -999..=999), (F16, -99..=99), (BF16, -99..=99)]
    {
        for (length, stride) in [(280, 2), (280, 4), (280, 8), (281, 4)] {
            let input = drawn(3, &[length], values.clone());
            let taken = |start: usize| input.slice_axis(Axis(0), Slice::from(start..).step_by(stride as isize));
            runner.check(
                [&typed(element, &input)],
                |b, [x]| b.tuple([0, 1, 2, 7].map(|start| x.slice_strided([start], [length], [stride]).convert(F32))),
                <(_, _, _, _)>::from([0, 1, 2, 7].map(|start| typed(F32, &taken(start).to_owned()))),
            );
        }
    }
}

fn concatenate_joins_along_any_axis(runner: &Runner) {
    for axis in 0..3 {
        let pieces = [(1, 19), (2, 0), (3, 1), (4, 6)].map(|(seed, size)| {
            let mut dimensions = [2, 3, 18];
            dimensions[axis] = size;
            drawn(seed, &dimensions, 0..=120)
        });
        let expected = ndarray::concatenate(Axis(axis), &pieces.each_ref().map(|piece| piece.view())).unwrap();
        for element in STORED {
            let inputs = pieces.each_ref().map(|piece| typed(element, piece));
            runner.check(inputs.each_ref(), |b, pieces| b.concatenate(pieces, axis), typed(element, &expected));
        }
    }
    let input = sample(&[100]);
    let backwards = typed(I32, &grid(&[100], |at| input[99 - at[0]] + 1));
    runner.check(
        [&typed(I32, &input)],
        |b, [x]| b.concatenate((0..100).rev().map(|at| x.slice_axis(0, at..at + 1)), 0) + 1,
        backwards,
    );
}

/// Where an index into a padded and spread axis falls in the original one.
pub fn unpadded(index: usize, low: i64, dilation: usize, size: usize) -> Option<usize> {
    let spread = usize::try_from(index as i64 - low).ok()?;
    Some(spread / dilation).filter(|&index| spread.is_multiple_of(dilation) && index < size)
}

fn pad_adds_spreads_and_crops(runner: &Runner) {
    for (from, padding, to) in [
        ([3, 19], [(1, 2, 0), (3, 17, 0)], [6, 39]),
        ([3, 19], [(0, 1, 2), (2, 0, 1)], [8, 39]),
        ([3, 19], [(-1, 1, 0), (2, -5, 0)], [3, 16]),
        ([3, 19], [(-1, -1, 1), (-4, -2, 2)], [3, 49]),
        ([3, 19], [(-4, 3, 0), (25, -22, 0)], [2, 22]),
        ([3, 19], [(-2, -1, 0), (0, 0, 0)], [0, 19]),
        ([0, 2], [(1, 1, 3), (0, 1, 0)], [2, 3]),
    ] {
        let (input, fill) = (sample(&from), grid(&[], |_| 123));
        let padding = padding.map(|(low, high, interior)| PadAxis { low, high, interior });
        let source =
            |at: &[usize], axis: usize| unpadded(at[axis], padding[axis].low, padding[axis].interior + 1, from[axis]);
        let expected =
            grid(&to, |at| source(at, 0).zip(source(at, 1)).map_or(123, |(row, column)| input[[row, column]]));
        for element in STORED {
            runner.check(
                [&typed(element, &input), &typed(element, &fill)],
                |_, [x, fill]| x.pad(fill, padding),
                typed(element, &expected),
            );
        }
    }
}

/// Fusion turns a chain into one index calculation, so each link is tried on top of the others.
fn chains_of_movement_compose(runner: &Runner) {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let input = sample(&[random.usize(1..5), random.usize(1..7), random.usize(1..25)]);
        let mut expected = input.clone();
        let actual = runner.run([&typed(I32, &input)], |b, [mut x]| {
            for _ in 0..6 {
                let (axis, mut order, mut sizes) = (random.usize(0..3), [0, 1, 2], expected.shape().to_vec());
                let size = sizes[axis];
                (x, expected) = match random.usize(0..7) {
                    0 => {
                        random.shuffle(&mut order);
                        (x.transpose(order), expected.clone().permuted_axes(&order[..]))
                    }
                    1 => {
                        random.shuffle(&mut sizes);
                        (x.reshape(sizes.clone()), reshaped(&expected, &sizes))
                    }
                    2 => (x.reverse([axis]), expected.slice_axis(Axis(axis), Slice::new(0, None, -1)).to_owned()),
                    3 => {
                        let (start, stride) = (random.usize(0..size.div_ceil(2)), random.usize(1..3));
                        let kept = expected.slice_axis(Axis(axis), Slice::from(start..).step_by(stride as isize));
                        (
                            x.slice_strided(
                                order.map(|a| if a == axis { start } else { 0 }),
                                sizes,
                                order.map(|a| if a == axis { stride } else { 1 }),
                            ),
                            kept.to_owned(),
                        )
                    }
                    4 => (b.concatenate([x, -x], axis), ndarray::concatenate![Axis(axis), expected, -&expected]),
                    5 => {
                        let pad = PadAxis { low: random.i64(-1..3), high: 2, interior: random.usize(0..2) };
                        sizes[axis] = (((size - 1) * (pad.interior + 1) + 3) as i64 + pad.low) as usize;
                        let padded = grid(&sizes, |at| {
                            let source = unpadded(at[axis], pad.low, pad.interior + 1, size);
                            source.map_or(-5, |source| expected[order.map(|a| if a == axis { source } else { at[a] })])
                        });
                        (x.pad(-5, order.map(|a| if a == axis { pad } else { PadAxis::default() })), padded)
                    }
                    _ => (x + b.iota(x.shape().unwrap(), axis), grid(&sizes, |at| expected[at] + at[axis] as i64)),
                };
            }
            x
        });
        assert!(actual == [typed(I32, &expected)], "seed {seed}: {}\nis not\n{expected}", actual[0]);
    }
}
