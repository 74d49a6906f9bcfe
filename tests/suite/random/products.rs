//! Steps that add matrix products, convolutions, Fourier transforms and solves.

use tensorlift::{ArrayShape, ConvolutionOptions, DotAxes, ElementType, FftKind, Transposition, TriangularOptions};

use super::generator::{Generator, shape_of};
use super::reductions::window;
use crate::ops::data::{convolution_options, placed};

/// Now and then, another type to multiply in.
fn product_type(g: &mut Generator, operand: ElementType) -> Option<ElementType> {
    let element = g.element_that(|element| element.is_complex() == operand.is_complex());
    g.one_in(5).then_some(element)
}

pub fn dot(g: &mut Generator) {
    let (x, shape) = g.array(1);
    // The other side starts as its batching axes, its contracting axes and its free axes, and is then shuffled.
    let mut order = g.permutation(shape.rank());
    let contracting = order.split_off(shape.rank().saturating_sub(g.choose(&[0, 1, 1, 1, 1, 1, 2])));
    let batching = &order[..if g.one_in(3) { g.random.usize(..=order.len()) } else { 0 }];
    let sizes = |axes: &[usize]| axes.iter().map(|&axis| shape.dimensions[axis]).collect::<Vec<_>>();
    let paired = [sizes(batching), sizes(&contracting)].concat();
    let room = g.room(&paired).min(g.room(&sizes(&order))).min(100 * g.room(&shape.dimensions));
    let free_rank = g.choose(&[0, 1, 1, 1, 2]).min(5usize.saturating_sub(order.len()));
    let unshuffled = [paired, g.dimensions(free_rank, room).to_vec()].concat();
    let places = g.permutation(unshuffled.len());
    let y = g.shaped(&ArrayShape::new(shape.element, placed(&unshuffled, &places)));
    let (rhs_batching, rest) = places.split_at(batching.len());
    let rhs_contracting = rest[..contracting.len()].to_vec();
    let element = product_type(g, shape.element);
    let product = if g.one_in(4) {
        let axes =
            DotAxes::contracting(rhs_contracting, contracting).batching(rhs_batching.to_vec(), batching.to_vec());
        y.dot_general(x, &axes, element)
    } else {
        let axes =
            DotAxes::contracting(contracting, rhs_contracting).batching(batching.to_vec(), rhs_batching.to_vec());
        x.dot_general(y, &axes, element)
    };
    g.add(product);
}

pub fn convolution(g: &mut Generator) {
    let (mut x, mut shape) = g.array(2);
    if shape.rank() < 3 || g.one_in(2) {
        let rank = g.random.usize(3..5);
        shape.dimensions = g.dimensions(rank, g.budget);
        x = g.shaped(&shape);
    }
    let features_last = [vec![0, shape.rank() - 1], (1..shape.rank() - 1).collect()].concat();
    let [input, kernel, output] =
        [(); 3].map(|()| if g.one_in(2) { features_last.clone() } else { g.permutation(shape.rank()) });
    let sizes: Vec<_> = input.iter().map(|&axis| shape.dimensions[axis]).collect();
    let divisors = |size: usize| (1..=size.max(1)).filter(|&groups| size.is_multiple_of(groups)).collect::<Vec<_>>();
    let (feature_groups, batch_groups) = match g.random.u8(..8) {
        0 => (sizes[1].max(1), 1),
        1 => (g.choose(&divisors(sizes[1])), 1),
        2 => (1, g.choose(&divisors(sizes[0]))),
        _ => (1, 1),
    };
    let is_dilated = g.one_in(3);
    let window = window(g, &sizes[2..], is_dilated);
    let (groups, room) = (feature_groups * batch_groups, g.room(&sizes).max(1));
    let outputs = groups * g.size((room * sizes[1] / feature_groups).min(10 * room).min(g.room(&sizes[1..2])));
    let kernel_sizes = [&[outputs, sizes[1] / feature_groups], &window.sizes[..]].concat();
    let weights = g.shaped(&ArrayShape::new(shape.element, placed(&kernel_sizes, &kernel)));
    let element = product_type(g, shape.element);
    let options = ConvolutionOptions {
        feature_groups,
        batch_groups,
        element,
        ..convolution_options(window, [input, kernel, output])
    };
    g.add(x.conv_general(weights, &options));
}

pub fn fft(g: &mut Generator) {
    let kind = g.choose(&[FftKind::Forward, FftKind::Inverse, FftKind::RealForward, FftKind::RealInverse]);
    let (x, shape) = g.array_of(1, ElementType::is_complex);
    let mut lengths = shape.dimensions[shape.rank() - g.random.usize(1..=shape.rank().min(3))..].to_vec();
    if let (FftKind::RealInverse, Some(last @ 1..)) = (kind, lengths.last_mut()) {
        *last = (2 * *last - g.random.usize(1..3)).max(1);
    }
    g.add(if kind == FftKind::RealForward { x.real() } else { x }.fft(kind, lengths));
}

/// The matrices are close to the identity, because nothing is promised about badly conditioned ones.
pub fn solve(g: &mut Generator) {
    let element = g.element_that(|element| matches!(element.real(), ElementType::F32 | ElementType::F64));
    let (batch_rank, size, count) = (g.random.usize(..2), g.size(20), g.size(20));
    let batch = g.dimensions(batch_rank, 4);
    let mut tame = |rows, columns| {
        let shape = ArrayShape::new(ElementType::I8, [&batch[..], &[rows, columns]].concat());
        g.shaped(&shape).convert(element) / 8192
    };
    let (matrix, left_sides, right_sides) = (tame(size, size), tame(size, count), tame(count, size));
    let [row, column] = [0, 1].map(|axis| g.b.iota(shape_of(matrix).with_element(ElementType::I32), batch_rank + axis));
    let (matrix, lower, left_side) = (matrix + row.eq(column).convert(element), g.one_in(2), g.one_in(2));
    let transpose = g.choose(&[Transposition::None, Transposition::Transpose, Transposition::Adjoint]);
    let options = TriangularOptions { left_side, lower, unit_diagonal: g.one_in(2), transpose };
    let matrix = if g.one_in(2) { matrix.cholesky(lower).0 } else { matrix };
    g.add(matrix.triangular_solve(if left_side { left_sides } else { right_sides }, options));
}
