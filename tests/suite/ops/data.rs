//! Test data in plain Rust, and its encoding in each element type.

use half::{bf16, f16};
use ndarray::{ArrayD, Dimension, IxDyn};
use tensorlift::ElementType::{self, *};
use tensorlift::{ArrayShape, ConvolutionAxes, ConvolutionOptions, ElementKind, Tensor, Window};

pub const INTEGERS: [ElementType; 8] = [I8, I16, I32, I64, U8, U16, U32, U64];
pub const FLOATS: [ElementType; 4] = [F16, BF16, F32, F64];
/// One type for each way in which an element can be stored, which is all that moving it depends on.
pub const STORED: [ElementType; 7] = [Pred, I8, BF16, F32, U64, C64, C128];

/// Whole numbers, from which an array of any element type can be made.
pub type Grid = ArrayD<i64>;

pub fn grid(dimensions: &[usize], mut element: impl FnMut(&[usize]) -> i64) -> Grid {
    Grid::from_shape_fn(IxDyn(dimensions), |index| element(index.slice()))
}

/// Seeded numbers in `range`.
pub fn drawn(seed: u64, dimensions: &[usize], range: std::ops::RangeInclusive<i64>) -> Grid {
    let mut random = fastrand::Rng::with_seed(seed);
    grid(dimensions, |_| random.i64(range.clone()))
}

/// Each index of an array of these dimensions, in row-major order.
pub fn indices(dimensions: &[usize]) -> impl Iterator<Item = Vec<usize>> + use<> {
    ndarray::indices(IxDyn(dimensions)).into_iter().map(|index| index.slice().to_vec())
}

/// Integers wrap, floats round, a boolean is the lowest bit, and a complex number `n` is `n + n i`.
pub fn typed(element: ElementType, grid: &Grid) -> Tensor {
    let flat = match element.kind() {
        ElementKind::Float => floats(element, grid.iter().map(|&n| n as f64)),
        ElementKind::Complex => floats(element, grid.iter().flat_map(|&n| [n as f64; 2])),
        _ => integers(element, grid.iter().map(|&n| n.into())),
    };
    flat.reshape(grid.shape().iter().copied()).unwrap()
}

pub fn tensor(value: impl TryInto<Tensor, Error: std::fmt::Debug>) -> Tensor {
    value.try_into().unwrap()
}

fn vector(element: ElementType, bytes: Vec<u8>) -> Tensor {
    Tensor::from_bytes(ArrayShape::new(element, [bytes.len() / element.bytes()]), &bytes).unwrap()
}

/// A vector of the low bits of these numbers.
pub fn integers(element: ElementType, values: impl IntoIterator<Item = i128>) -> Tensor {
    let mask = if element == Pred { 1 } else { -1 };
    vector(
        element,
        values.into_iter().flat_map(|n| (n & mask).to_le_bytes().into_iter().take(element.bytes())).collect(),
    )
}

/// A vector of these numbers, each rounded once. A complex element takes two.
pub fn floats(element: ElementType, values: impl IntoIterator<Item = f64>) -> Tensor {
    let mut bytes = Vec::new();
    for value in values {
        match element.real() {
            F16 => bytes.extend(f16::from_f64(rounded(F16, value)).to_le_bytes()),
            BF16 => bytes.extend(bf16::from_f32(rounded(BF16, value) as f32).to_le_bytes()),
            F32 => bytes.extend((value as f32).to_le_bytes()),
            _ => bytes.extend(value.to_le_bytes()),
        }
    }
    vector(element, bytes)
}

/// The reverse of [`floats`].
pub fn parts(tensor: &Tensor) -> Vec<f64> {
    let element = tensor.shape().element.real();
    let decode = |bytes: &[u8]| match element {
        F16 => bytemuck::from_bytes::<f16>(bytes).to_f64(),
        BF16 => bytemuck::from_bytes::<bf16>(bytes).to_f64(),
        F32 => (*bytemuck::from_bytes::<f32>(bytes)).into(),
        F64 => *bytemuck::from_bytes::<f64>(bytes),
        other => panic!("{other} is not a float"),
    };
    tensor.bytes().chunks(element.bytes()).map(decode).collect()
}

/// The bits of a float's exponent, and of its mantissa after the point.
pub fn format(element: ElementType) -> (i32, i32) {
    match element {
        F16 => (5, 10),
        BF16 => (8, 7),
        F32 => (8, 23),
        _ => (11, 52),
    }
}

/// The nearest value of a float type, ties to even.
pub fn rounded(element: ElementType, value: f64) -> f64 {
    let (exponent_bits, mantissa_bits) = format(element);
    if element == F64 || !value.is_finite() {
        return value;
    }
    let bias = (1 << (exponent_bits - 1)) - 1;
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(1 - bias);
    let step = 2_f64.powi(exponent - mantissa_bits);
    let nearest = (value / step).round_ties_even() * step;
    if nearest.abs() >= 2_f64.powi(bias + 1) { f64::INFINITY.copysign(value) } else { nearest }
}

/// The least and the greatest value of an integer type.
pub fn limits(element: ElementType) -> (i128, i128) {
    let count = 1 << element.bits();
    if element.kind() == ElementKind::Signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

pub fn wrapped(element: ElementType, value: i128) -> i128 {
    let least = limits(element).0;
    value.wrapping_sub(least).rem_euclid(1 << element.bits()) + least
}

/// Values of an integer type at which ops change their behaviour. There is an odd number of them.
pub fn edge_integers(element: ElementType) -> Vec<i128> {
    let ((least, greatest), bits) = (limits(element), i128::from(element.bits()));
    let edges = [
        0,
        1,
        -1,
        2,
        -2,
        3,
        7,
        -7,
        33,
        100,
        bits - 1,
        bits,
        bits + 1,
        least,
        least + 1,
        greatest,
        greatest - 1,
        greatest / 2 + 1,
        0x1234_5678_9abc_def1,
    ];
    edges.map(|edge| wrapped(element, edge)).into()
}

/// Values of a float type at which ops change their behaviour. There is an odd number of them.
pub fn edge_floats(element: ElementType) -> Vec<f64> {
    let (exponent_bits, mantissa_bits) = format(element);
    let (bias, epsilon) = ((1 << (exponent_bits - 1)) - 1, 2_f64.powi(-mantissa_bits));
    let (least_normal, greatest) = (2_f64.powi(1 - bias), (2.0 - epsilon) * 2_f64.powi(bias));
    let halves = [0.5 - epsilon / 4.0, 0.5, 1.5, 2.5, 1.0 / epsilon - 0.5, 1.0 / epsilon + 1.0];
    let others =
        [0.0, least_normal * epsilon, least_normal, 0.1, 1.0, 1.0 + epsilon, 3.0, 1000.7, greatest, f64::INFINITY];
    halves
        .into_iter()
        .chain(others)
        .flat_map(|edge| [edge, -edge])
        .chain([f64::NAN])
        .map(|edge| rounded(element, edge))
        .collect()
}

/// Every ordered pair, as two lists.
pub fn pairs<T: Copy>(values: &[T]) -> (Vec<T>, Vec<T>) {
    values.iter().flat_map(|&first| values.iter().map(move |&second| (first, second))).unzip()
}

/// The dimensions that have each size at its place.
pub fn placed(sizes: &[usize], places: &[usize]) -> Vec<usize> {
    let mut dimensions = sizes.to_vec();
    places.iter().zip(sizes).for_each(|(&place, &size)| dimensions[place] = size);
    dimensions
}

/// Each order lists the batch or output feature axis, the feature axis, and then the spatial axes.
pub fn convolution_options(window: Window, [input, kernel, output]: [Vec<usize>; 3]) -> ConvolutionOptions {
    let axes = ConvolutionAxes {
        input_batch: input[0],
        input_feature: input[1],
        input_spatial: input[2..].into(),
        kernel_output_feature: kernel[0],
        kernel_input_feature: kernel[1],
        kernel_spatial: kernel[2..].into(),
        output_batch: output[0],
        output_feature: output[1],
        output_spatial: output[2..].into(),
    };
    ConvolutionOptions {
        strides: window.strides.to_vec(),
        padding: window.padding,
        input_dilations: window.base_dilations.to_vec(),
        kernel_dilations: window.window_dilations.to_vec(),
        axes: Some(axes),
        ..Default::default()
    }
}
