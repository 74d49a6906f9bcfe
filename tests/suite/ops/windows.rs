//! `reduce_window`, `select_and_scatter` and `convolution`.

use ndarray::array;
use tensorlift::ElementType::*;
use tensorlift::{ConvolutionAxes, ConvolutionOptions, Padding, Shape, Window};

use super::data::*;
use super::movement::unpadded;
use super::runner::{Runner, on_every_backend};

on_every_backend!(
    reduce_window_takes_strides_dilations_and_padding,
    same_padding_puts_the_odd_element_high,
    a_window_as_long_as_its_axis_is_a_running_total,
    reduce_window_reduces_several_arrays_together,
    select_and_scatter_routes_each_window_to_its_choice,
    select_decides_ties_and_never_chooses_padding,
    convolution_does_not_flip_its_kernel,
    convolution_takes_strides_dilations_groups_and_any_layout,
    convolution_takes_every_kind_of_number,
);

/// One axis of a window: its size, stride, base dilation, window dilation, and low and high padding.
type Slide = (usize, usize, usize, usize, i64, i64);

fn window(slides: &[Slide]) -> Window {
    Window {
        sizes: slides.iter().map(|slide| slide.0).collect(),
        strides: slides.iter().map(|slide| slide.1).collect(),
        base_dilations: slides.iter().map(|slide| slide.2).collect(),
        window_dilations: slides.iter().map(|slide| slide.3).collect(),
        padding: Padding::Explicit(slides.iter().map(|slide| (slide.4, slide.5)).collect()),
    }
}

/// How many places the window has along each axis, found by trying them.
fn places(slides: &[Slide], sizes: &[usize]) -> Vec<usize> {
    let along = |(&(extent, stride, base, spread, low, high), &size): (&Slide, &usize)| {
        let length = (size * base).saturating_sub(base - 1) as i64 + low + high;
        (0..).take_while(|place| ((place * stride + (extent - 1) * spread) as i64) < length).count()
    };
    slides.iter().zip(sizes).map(along).collect()
}

/// Each offset in the window at `place`, with the input's index there unless that is padding or a hole.
fn covered(slides: &[Slide], sizes: &[usize], place: &[usize]) -> Vec<(Vec<usize>, Option<Vec<usize>>)> {
    let source = |offset: &[usize]| {
        let along = |(axis, &(_, stride, base, spread, low, _)): (usize, &Slide)| {
            unpadded(place[axis] * stride + offset[axis] * spread, low, base, sizes[axis])
        };
        slides.iter().enumerate().map(along).collect()
    };
    indices(&window(slides).sizes).map(|offset| (offset.clone(), source(&offset))).collect()
}

const STILL: Slide = (1, 1, 1, 1, 0, 0);

fn reduce_window_takes_strides_dilations_and_padding(runner: &Runner) {
    let cases: [(&[usize], &[Slide]); _] = [
        (&[70], &[(3, 1, 1, 1, 1, 1)]),
        (&[9, 41], &[(2, 2, 1, 1, 0, 0), (3, 2, 1, 1, 0, 1)]),
        (&[2, 7, 7, 19], &[STILL, (3, 2, 1, 1, 1, 1), (3, 2, 1, 1, 1, 1), STILL]),
        (&[6, 23], &[(2, 1, 2, 3, 2, 0), (3, 2, 3, 2, 0, 4)]),
        (&[8, 30], &[(2, 1, 1, 1, -2, 1), (4, 3, 2, 1, 3, -7)]),
        (&[3, 4], &[(2, 1, 1, 1, 4, 4), STILL]),
        (&[3, 4], &[(5, 1, 1, 1, 0, 0), STILL]),
        (&[0], &[(2, 1, 1, 1, 2, 1)]),
        (&[], &[]),
    ];
    for (sizes, slides) in cases {
        let input = drawn(1, sizes, -9..=9);
        // Padding counts as the initial value, so each 1 that it adds to the sum shows.
        let expected = |initial: i64, reducer: fn(i64, i64) -> i64| {
            grid(&places(slides, sizes), |place| {
                covered(slides, sizes, place)
                    .into_iter()
                    .map(|(_, at)| at.map_or(initial, |at| input[&at[..]]))
                    .fold(initial, reducer)
            })
        };
        for element in [F32, I8, F16] {
            runner.check(
                [&typed(element, &input)],
                |b, [x]| {
                    let window = window(slides);
                    b.tuple([
                        x.reduce_window(0, &window, |a, b| a + b),
                        x.reduce_window(1, &window, |a, b| a + b),
                        x.reduce_window(-5, &window, |a, b| a.maximum(b)),
                    ])
                },
                (
                    typed(element, &expected(0, |a, b| a + b)),
                    typed(element, &expected(1, |a, b| a + b)),
                    typed(element, &expected(-5, i64::max)),
                ),
            );
        }
    }
}

fn same_padding_puts_the_odd_element_high(runner: &Runner) {
    let cases: [(_, _, _, &[i32]); _] = [
        (2, 1, Padding::Same, &[11, 110, 1100, 11000, 10000]),
        (3, 2, Padding::Same, &[11, 1110, 11000]),
        (4, 3, Padding::Same, &[111, 11100]),
        (1, 3, Padding::Same, &[1, 1000]),
        (2, 2, Padding::Valid, &[11, 1100]),
    ];
    for (size, stride, padding, expected) in cases {
        let window = Window::new([size], [stride], padding);
        runner.check(
            [&tensor([1, 10, 100, 1000, 10000])],
            |_, [x]| x.reduce_window(0, &window, |a, b| a + b),
            expected,
        );
    }
}

fn a_window_as_long_as_its_axis_is_a_running_total(runner: &Runner) {
    let input = tensor(array![[1, 2, 3], [4, 5, 6]]);
    for (initial, slides, expected) in [
        (0, [STILL, (3, 1, 1, 1, 2, 0)], array![[1, 3, 6], [4, 9, 15]]),
        (0, [STILL, (3, 1, 1, 1, 0, 2)], array![[6, 5, 3], [15, 11, 6]]),
        (0, [(2, 1, 1, 1, 1, 0), STILL], array![[1, 2, 3], [5, 7, 9]]),
        (100, [STILL, (3, 1, 1, 1, 2, 0)], array![[301, 203, 106], [304, 209, 115]]),
    ] {
        runner.check([&input], |_, [x]| x.reduce_window(initial, &window(&slides), |a, b| a + b), expected);
    }
}

fn reduce_window_reduces_several_arrays_together(runner: &Runner) {
    runner.check(
        [&tensor([3.0_f32, 7.0, 7.0, 1.0, 0.0])],
        |b, [x]| {
            let (arrays, initial) =
                ([x, b.iota(Shape::array::<u8>([5]), 0)], [b.constant(-1.0_f32), b.constant(99_u8)]);
            b.tuple(b.reduce_window(
                arrays,
                initial,
                &Window::new([2], [1], Padding::Same),
                |[best, at], [next, next_at]| [best.maximum(next), next.gt(best).select(next_at, at)],
            ))
        },
        ([7.0_f32, 7.0, 7.0, 1.0, 0.0], [1_u8, 1, 2, 3, 4]),
    );
}

fn select_and_scatter_routes_each_window_to_its_choice(runner: &Runner) {
    let cases: [(&[usize], &[Slide]); _] = [
        (&[8, 38], &[(2, 2, 1, 1, 0, 0); 2]),
        (&[2, 7, 6, 17], &[STILL, (3, 2, 1, 1, 1, 1), (3, 1, 1, 1, 0, 2), STILL]),
        (&[20], &[(2, 5, 1, 1, -1, 0)]),
        (&[3], &[(2, 1, 1, 1, 3, 3)]),
        (&[3], &[(4, 1, 1, 1, 0, 0)]),
    ];
    for (sizes, slides) in cases {
        let (input, source) = (drawn(1, sizes, -4..=4), drawn(2, &places(slides, sizes), 1..=9));
        let mut expected = grid(sizes, |_| 1);
        for place in indices(source.shape()) {
            let candidates = covered(slides, sizes, &place).into_iter().filter_map(|(_, at)| at);
            if let Some(chosen) =
                candidates.reduce(|kept, next| if input[&kept[..]] >= input[&next[..]] { kept } else { next })
            {
                expected[&chosen[..]] += source[&place[..]];
            }
        }
        for element in [F32, I16, BF16] {
            runner.check(
                [&typed(element, &input), &typed(element, &source)],
                |_, [x, source]| x.select_and_scatter(source, 1, &window(slides), |a, b| a.ge(b), |a, b| a + b),
                typed(element, &expected),
            );
        }
    }
}

fn select_decides_ties_and_never_chooses_padding(runner: &Runner) {
    let window = Window::new([2], [2], Padding::Same);
    runner.check(
        [&tensor([-1, -1, -7]), &tensor([10, 20])],
        |b, [x, source]| {
            b.tuple([
                x.select_and_scatter(source, 0, &window, |a, b| a.ge(b), |a, b| a + b),
                x.select_and_scatter(source, 0, &window, |a, b| a.gt(b), |a, b| a + b),
            ])
        },
        ([10, 0, 20], [0, 10, 20]),
    );
}

fn convolution_does_not_flip_its_kernel(runner: &Runner) {
    runner.check(
        [&tensor(array![[[1.0_f32, 2.0, 3.0, 4.0]]]), &tensor(array![[[10.0_f32, 1.0]]])],
        |b, [x, kernel]| {
            b.tuple([
                x.conv(kernel, [1], Padding::Valid),
                x.conv(kernel, [1], Padding::Same),
                x.conv(kernel, [3], Padding::Same),
            ])
        },
        (array![[[12.0_f32, 23.0, 34.0]]], array![[[12.0_f32, 23.0, 34.0, 40.0]]], array![[[12.0_f32, 40.0]]]),
    );
}

/// With features first, in the input, the kernel and the result.
fn convolved(input: &Grid, kernel: &Grid, slides: &[Slide], (feature_groups, batch_groups): (usize, usize)) -> Grid {
    let (batch, outputs, inputs, sizes) =
        (input.shape()[0] / batch_groups, kernel.shape()[0], kernel.shape()[1], &input.shape()[2..]);
    grid(&[&[batch, outputs], &places(slides, sizes)[..]].concat(), |at| {
        let (item, first_feature) =
            (at[1] / (outputs / batch_groups) * batch + at[0], at[1] / (outputs / feature_groups) * inputs);
        let mut sum = 0;
        for (offset, source) in covered(slides, sizes, &at[2..]) {
            let Some(source) = source else { continue };
            let (mut from, mut weight) = ([&[item, 0], &source[..]].concat(), [&[at[1], 0], &offset[..]].concat());
            for feature in 0..inputs {
                (from[1], weight[1]) = (first_feature + feature, feature);
                sum += input[&from[..]] * kernel[&weight[..]];
            }
        }
        sum
    })
}

fn options(slides: &[Slide], (feature_groups, batch_groups): (usize, usize)) -> ConvolutionOptions {
    let Window { strides, base_dilations, window_dilations, padding, .. } = window(slides);
    let (strides, input_dilations, kernel_dilations) =
        (strides.to_vec(), base_dilations.to_vec(), window_dilations.to_vec());
    ConvolutionOptions {
        strides,
        padding,
        input_dilations,
        kernel_dilations,
        feature_groups,
        batch_groups,
        ..Default::default()
    }
}

fn convolution_takes_strides_dilations_groups_and_any_layout(runner: &Runner) {
    let same = (3, 1, 1, 1, 1, 1);
    let cases: [(&[usize], usize, &[Slide], _); _] = [
        (&[2, 3, 6, 19], 17, &[same, same], (1, 1)),
        (&[1, 18, 5, 5], 35, &[STILL, STILL], (1, 1)),
        (&[1, 2, 9, 11], 4, &[(3, 2, 1, 1, 0, 1), (2, 3, 1, 2, 2, 0)], (1, 1)),
        (&[2, 2, 4, 5], 3, &[(3, 1, 2, 1, 2, 2), (2, 2, 3, 1, 1, 0)], (1, 1)),
        (&[1, 2, 8, 9], 2, &[(2, 1, 1, 1, -2, 1), (3, 1, 2, 1, 1, -3)], (1, 1)),
        (&[2, 19, 5, 6], 19, &[same, same], (19, 1)),
        (&[1, 3, 5, 6], 6, &[same, (2, 2, 1, 1, 0, 0)], (3, 1)),
        (&[2, 6, 40], 4, &[(5, 1, 1, 1, 2, 2)], (2, 1)),
        (&[6, 2, 7], 9, &[(2, 1, 1, 1, 0, 0)], (1, 3)),
        (&[1, 2, 3, 4, 5], 2, &[same, (2, 1, 1, 1, 0, 0), same], (1, 1)),
        (&[3, 5], 4, &[], (1, 1)),
        (&[1, 0, 4], 2, &[same], (1, 1)),
        (&[1, 2, 2], 2, &[(3, 1, 1, 1, 0, 0)], (1, 1)),
    ];
    for (sizes, outputs, slides, groups) in cases {
        let (input, rank) = (drawn(1, sizes, -3..=3), sizes.len());
        let kernel = drawn(2, &[&[outputs, sizes[1] / groups.0], &window(slides).sizes[..]].concat(), 1..=4);
        let expected = convolved(&input, &kernel, slides, groups);
        let spatial: Vec<_> = (2..rank).collect();
        let (plain, last) = ([&[0, 1], &spatial[..]].concat(), [&[0], &spatial[..], &[1]].concat());
        let backwards: Vec<_> = (0..rank).rev().collect();
        let scrambled = ConvolutionAxes {
            input_batch: rank - 1,
            input_feature: rank - 2,
            input_spatial: (0..rank - 2).rev().collect(),
            output_batch: 1,
            output_feature: 0,
            ..ConvolutionAxes::features_first(rank - 2)
        };
        for (axes, orders) in [
            (None, [plain.clone(), plain.clone(), plain.clone()]),
            (Some(ConvolutionAxes::features_last(rank - 2)), [last.clone(), [&spatial[..], &[1, 0]].concat(), last]),
            (Some(scrambled), [backwards, plain, [&[1, 0], &spatial[..]].concat()]),
        ] {
            let [input, kernel, expected] = [(&input, 0), (&kernel, 1), (&expected, 2)]
                .map(|(grid, role)| typed(F32, &grid.clone().permuted_axes(&orders[role][..])));
            let options = ConvolutionOptions { axes, ..options(slides, groups) };
            // The sign of a sum that is zero depends on the order of its terms, and adding 0 clears it.
            runner.check([&input, &kernel], |_, [x, kernel]| x.conv_general(kernel, &options) + 0, expected);
        }
    }
}

fn convolution_takes_every_kind_of_number(runner: &Runner) {
    let slides = [(3, 1, 1, 1, 1, 1)];
    let (input, kernel) = (drawn(1, &[2, 5, 21], 1..=20), drawn(2, &[3, 5, 3], 1..=20));
    let expected = convolved(&input, &kernel, &slides, (1, 1));
    for (from, to) in [(I8, I8), (I8, I32), (U64, U64), (F16, F16), (BF16, BF16), (BF16, F32), (F64, F64)] {
        let options = ConvolutionOptions { element: Some(to), ..options(&slides, (1, 1)) };
        runner.check(
            [&typed(from, &input), &typed(from, &kernel)],
            |_, [x, kernel]| x.conv_general(kernel, &options),
            typed(to, &expected),
        );
    }
    // (a + a i)(b + b i) is 2 a b i.
    let inputs = [&typed(C64, &input), &typed(C64, &kernel)];
    runner.check(inputs, |_, [x, kernel]| x.conv(kernel, [], Padding::Same).imag(), typed(F32, &(expected * 2)));
}
