//! The text of each refusal: it names the op, and the shapes that do not fit.

use tensorlift::ElementType::{self, *};
use tensorlift::{
    ArrayShape, BinaryOp, ComputationBuilder, ConvolutionOptions, Direction, DotAxes, ErrorKind, FftKind, GatherAxes,
    PadAxis, Padding, RandomAlgorithm, Shape, TriangularOptions, Value, Window,
};

use crate::ops::indexing::rows;

/// Adds a faulty op, given an `f32[2,3]`.
type Fault = for<'b> fn(&'b ComputationBuilder, Value<'b>) -> Value<'b>;

fn check(kind: ErrorKind, cases: &[(Fault, &str)]) {
    for (fault, message) in cases {
        let b = ComputationBuilder::new("faulty");
        let error = b.build(fault(&b, array(&b, F32, [2, 3]))).expect_err(message);
        assert_eq!((error.message(), error.kind()), (*message, kind));
        assert_eq!(error.origin().unwrap().file.as_deref(), Some(file!()), "{error}");
    }
}

fn array<const N: usize>(b: &ComputationBuilder, element: ElementType, dimensions: [usize; N]) -> Value<'_> {
    b.parameter("p", ArrayShape::new(element, dimensions))
}

fn valid<const N: usize>(sizes: [usize; N], strides: [usize; N]) -> Window {
    Window::new(sizes, strides, Padding::Valid)
}

#[test]
#[rustfmt::skip]
fn elementwise_ops_refuse_other_types_and_shapes() {
    check(ErrorKind::InvalidProgram, &[
        (|_, x| x + x.convert(F64), "add: element types differ: f32[2,3] and f64[2,3]"),
        (|_, x| x * x.t(), "multiply: cannot combine f32[2,3] and f32[3,2]: axis 0 is 2 in one and 3 in another"),
        (|_, x| x - x.sum(1), "subtract: cannot combine f32[2,3] and f32[2]: axis 1 is 3 in one and 2 in another"),
        (|_, x| x.binary(BinaryOp::Subtract, x.sum(0), []),
            "subtract: cannot combine f32[2,3] and f32[3]: their ranks differ, so broadcast_dimensions must say which axes match"),
        (|_, x| x.binary(BinaryOp::Add, x, [1, 0]),
            "add: cannot combine f32[2,3] and f32[2,3]: broadcast_dimensions must be 2 increasing axes below 2, not [1, 0]"),
        (|_, x| x.binary(BinaryOp::Add, x.sum([0]), [2]),
            "add: cannot combine f32[2,3] and f32[3]: broadcast_dimensions must be 1 increasing axes below 2, not [2]"),
        (|_, x| x & x, "and: takes boolean or integer elements, not f32[2,3]"),
        (|_, x| x.convert(I32).exp(), "exponential: takes float or complex elements, not s32[2,3]"),
        (|_, x| x.convert(I32) * 0.5, "multiply: 0.5 is not a value of type s32"),
        (|_, x| x.convert(U8) + 256, "add: 256 is not a value of type u8"),
        (|_, x| x + true, "add: true is not a value of type f32"),
        (|_, x| x.convert(F16).complex(0), "complex: takes f32 or f64 elements, not f16[2,3]"),
        (|_, x| x.convert(I8).compare_total(Direction::Lt, 0), "compare: total order is for floats, not s8[2,3]"),
        (|_, x| x.select(x, x), "select: the predicate must be boolean, not f32[2,3]"),
        (|b, x| x.gt(0).select(b.tuple([x]), b.tuple([x])), "select: the predicate for (f32[2,3]) must be pred[], not pred[2,3]"),
        (|b, x| b.constant(true).select(b.tuple([x]), x), "select: shapes differ: (f32[2,3]) and f32[2,3]"),
        (|_, x| x.bitcast(F64), "bitcast_convert: the last axis of f32[2,3] must be 2 to make f64"),
        (|_, x| x.bitcast(Pred), "bitcast_convert: cannot read the bytes of f32[2,3] as pred"),
        (|_, x| x.reduce_precision(0, 3), "reduce_precision: f32[2,3] must keep at least one exponent bit"),
        (|b, x| -b.tuple([x]), "negate: takes an array, not (f32[2,3])"),
    ]);
}

#[test]
#[rustfmt::skip]
fn data_movement_refuses_axes_and_ranges_that_are_not_there() {
    check(ErrorKind::InvalidProgram, &[
        (|b, _| b.iota(Shape::array::<i32>([4]), 1), "iota: s32[4] has no axis 1"),
        (|_, x| x.broadcast_in_dim([2, 4], [0, 1]), "broadcast_in_dim: axis 1 of f32[2,3] cannot become axis 1 of f32[2,4]"),
        (|_, x| x.reshape([7]), "reshape: f32[2,3] has 6 elements, but f32[7] has 7"),
        (|_, x| x.collapse([1, 0]), "collapse: [1, 0] is not a run of consecutive axes of f32[2,3]"),
        (|_, x| x.transpose([0, 0]), "transpose: axis 0 of f32[2,3] appears twice among the permuted axes [0, 0]"),
        (|_, x| x.sum([0]).t(), "transpose: f32[3] needs 1 permuted axes, one for each axis, not 2"),
        (|_, x| x.reverse([2]), "reverse: f32[2,3] has no axis 2, which is among the reversed axes [2]"),
        (|_, x| x.slice(ndarray::s![0..2, 1..4]), "slice: 1..4 is not a range within axis 1 of f32[2,3]"),
        (|_, x| x.slice_strided([0, 0], [2], [1, 1]), "slice: the starts [0, 0], limits [2] and strides [1, 1] for f32[2,3] differ in length"),
        (|_, x| x.slice_strided([0, 0], [2, 3], [1, 0]), "slice: the stride on axis 1 of f32[2,3] must be positive"),
        (|b, x| b.concatenate([x, x.t()], 0), "concatenate: f32[2,3] and f32[3,2] may differ only along axis 0"),
        (|b, _| b.concatenate([], 0), "concatenate: takes at least one operand"),
        (|_, x| x.pad(0, [(0, 0), (-2, -2)]), "pad: padding of -2 and -2 crops more than axis 1 of f32[2,3] has"),
        (|_, x| x.pad(x, [(0, 0); 2]), "pad: the padding value for f32[2,3] must be f32[], not f32[2,3]"),
        (|b, x| x.dynamic_slice(b.constant([0, 0]), [3, 1]), "dynamic_slice: the slice f32[3,1] does not fit in f32[2,3]"),
        (|b, x| x.dynamic_slice(b.constant([0]), [1, 1]), "dynamic_slice: f32[2,3] needs 2 starts, one for each axis, not s32[1]"),
        (|b, x| x.dynamic_update_slice(x, b.constant((0, 0_u8))),
            "dynamic_update_slice: the starts in f32[2,3] must be integer scalars of one type, not (s32[], u8[])"),
        (|_, x| x.gather(x, &rows(2), [1, 3]), "gather: the indices into f32[2,3] must be integers, not f32[2,3]"),
        (|b, x| x.gather(array(b, I32, [4, 2]), &rows(2), [1, 3]),
            "gather: each index in s32[4,2] has 2 parts, but starts axes [0] of f32[2,3]"),
        (|b, x| x.gather(array(b, I32, [4]), &rows(2), [2, 3]),
            "gather: the slice f32[2,3] of f32[2,3] cannot drop axis 0, whose size is not 1"),
        (|b, _| array(b, F32, [0]).gather(array(b, I32, [4]), &rows(1), [0]), "gather: the empty slice f32[0] of f32[0] cannot fill f32[4]"),
        (|b, x| x.gather(array(b, I32, [4]), &GatherAxes { window: vec![2].into(), ..rows(2) }, [1, 3]),
            "gather: the window axes [2] for f32[2,3] and s32[4] must increase and stay below 2"),
        (|b, x| b.scatter(x, array(b, I32, [4]), x, &rows(2), |a, _| a),
            "scatter: beside its window axes [1], the update f32[2,3] must have the sizes [4] of the indices s32[4]"),
        (|b, x| b.scatter(x, array(b, I32, [1]), array(b, F32, [1, 4]), &rows(2), |a, _| a),
            "scatter: window axis 1 of the update f32[1,4] does not fit in f32[2,3]"),
    ]);
}

#[test]
#[rustfmt::skip]
fn reductions_and_products_refuse_operands_that_do_not_fit() {
    check(ErrorKind::InvalidProgram, &[
        (|_, x| x.sum([1, 1]), "reduce: axis 1 of f32[2,3] appears twice among the reduced axes [1, 1]"),
        (|b, x| x.reduce(b.constant(0), [0], |a, b| a + b), "reduce: the initial value for f32[2,3] must be f32[], not s32[]"),
        (|_, x| x.reduce(0, [0], |a, b| a.lt(b)), "reduce: the reducer must give (f32[]), not (pred[])"),
        (|_, x| x.reduce(0, [0], |a, _| a + x.sum([0, 1])),
            "reduce: the closure may use only its arguments and constants, not the f32[2,3] from outside it"),
        (|_, x| x.reduce_window(0, &valid([2], [1]), |a, _| a), "reduce_window: a window over f32[2,3] needs 2 window sizes, not [2]"),
        (|_, x| x.reduce_window(0, &valid([1, 1], [1, 0]), |a, _| a), "reduce_window: the strides [1, 0] over f32[2,3] must be positive"),
        (|_, x| x.select_and_scatter(x, 0, &valid([2, 2], [1, 1]), |a, b| a.ge(b), |a, _| a),
            "select_and_scatter: the windows over f32[2,3] need a source of f32[1,2], not f32[2,3]"),
        (|b, x| b.map([x, x.t()], |[a, _]| a), "map: dimensions differ: f32[2,3] and f32[3,2]"),
        (|b, x| b.map(x, |_| x), "map: the function must give one scalar, not (f32[2,3])"),
        (|b, x| b.sort_by(x, 0, |a, b| a - b), "sort: the comparator must give (pred[]), not (f32[])"),
        (|_, x| x.sum(..).argsort(), "argsort: f32[] has no axis -1"),
        (|_, x| x.top_k(4).0, "top_k: cannot take 4 elements from each row of f32[2,3]"),
        (|_, x| x.dot(x.sum([0, 1])), "dot: takes vectors and matrices, not f32[2,3] and f32[]; `dot_general` takes any rank"),
        (|_, x| x.dot_general(x.t(), &DotAxes::default().batching([0], [0]), None),
            "dot_general: batching sizes differ: axis 0 of f32[2,3] is 2, axis 0 of f32[3,2] is 3"),
        (|_, x| x.dot_general(x, &DotAxes::contracting([0], []), None),
            "dot_general: the contracting axes [0] of f32[2,3] and [] of f32[2,3] do not pair up"),
        (|b, x| x.conv(array(b, F32, [4, 3, 2]), [], Padding::Same), "convolution: the input f32[2,3] and the kernel f32[4,3,2] differ in rank"),
        (|_, x| x.conv(x.t(), [], Padding::Same), "convolution: the input f32[2,3] has 3 features, but the kernel f32[3,2] takes 1 x 2"),
        (|_, x| x.conv_general(x, &ConvolutionOptions { batch_groups: 3, ..Default::default() }),
            "convolution: the batch of f32[2,3] does not split into 3 groups"),
        (|_, x| x.conv_general(x, &ConvolutionOptions { feature_groups: 0, ..Default::default() }),
            "convolution: one group count must be 1 and the other positive, not 0 for features and 1 for the batch"),
        (|_, x| x.fft(FftKind::Forward, [3]), "fft: takes complex elements, not f32[2,3]"),
        (|_, x| x.fft(FftKind::RealForward, [4]), "fft: the lengths [4] do not match the last axes of f32[2,3]"),
        (|_, x| x.cholesky(true).0, "cholesky: takes square matrices, not f32[2,3]"),
        (|b, x| array(b, F32, [3, 3]).triangular_solve(x, TriangularOptions::default()),
            "triangular_solve: matrix sizes differ: axis 0 of f32[3,3] is 3, axis 0 of f32[2,3] is 2"),
    ]);
}

#[test]
#[rustfmt::skip]
fn control_flow_refuses_regions_of_other_shapes() {
    check(ErrorKind::InvalidProgram, &[
        (|b, x| b.while_loop(x, |x| x.gt(0), |x| x), "while: the condition must give (pred[]), not (pred[2,3])"),
        (|b, x| b.while_loop(x, |_| b.constant(false), |x| x.t()), "while: the body must give f32[2,3], not f32[3,2]"),
        (|b, x| b.if_else(x, || x, || x), "if: expected pred[], not f32[2,3]"),
        (|b, x| b.case(b.constant(0), 2, |branch| x.sum([branch])), "case: each branch must give f32[3], not f32[2]"),
        (|b, x| b.case(b.constant(0_u8), 1, |_| x), "case: the index must be s32[], not (u8[])"),
        (|b, x| b.case(b.constant(0), 0, |_| x), "case: needs at least one branch"),
        (|b, x| b.call(&b.build(x).unwrap(), [x.t()]), "call: `faulty` takes (f32[2,3]), not (f32[3,2])"),
        (|b, x| b.tuple([x]).element(1), "get_tuple_element: (f32[2,3]) has no element 1"),
        (|_, x| { x.expect_eq(x.t()); x }, "check: shapes differ: f32[2,3] and f32[3,2]"),
        (|b, _| b.random_normal(Shape::scalar::<i32>(), 0, 1), "random_normal: cannot draw s32[]"),
        (|b, x| b.random_bits(RandomAlgorithm::ThreeFry, x, Shape::scalar::<u32>()).1,
            "rng_bit_generator: the state of ThreeFry must be u64[2], not f32[2,3]"),
    ]);
    check(ErrorKind::Unsupported, &[
        (|b, x| b.map(x, |x| b.random_normal(Shape::scalar::<f32>(), x, 1)), "map: the function cannot hold checks, host calls or random draws"),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_array_api_refuses_axes_ranges_and_subscripts_that_do_not_fit() {
    check(ErrorKind::InvalidProgram, &[
        (|_, x| x.sum(-3), "sum: f32[2,3] has no axis -3"),
        (|_, x| x.max(0..usize::MAX), "max: f32[2,3] has no axis 2"),
        (|_, x| x.softmax(2), "softmax: f32[2,3] has no axis 2"),
        (|_, x| x.sum(..).layer_norm(1, 0, 0.0), "layer_norm: f32[] has no axis -1"),
        (|_, x| x.convert(I32).mean(0), "mean: takes floats, not s32[2,3]; `convert` it first"),
        (|_, x| x.slice_axis(0, ..0).argmax(0), "argmax: axis 0 of f32[0,3] is empty"),
        (|_, x| x.reshape(x.dimensions::<3>()), "dimensions: f32[2,3] does not have rank 3"),
        (|_, x| x / (6 / x.size(2)), "size: f32[2,3] has no axis 2"),
        (|_, x| x.expand_dims(3), "expand_dims: a new axis of f32[2,3] cannot be axis 3"),
        (|_, x| x.squeeze(-1), "squeeze: axis 1 of f32[2,3] does not have size 1"),
        (|_, x| x.broadcast_to([3]), "broadcast_to: f32[2,3] has more axes than [3]"),
        (|_, x| x.split::<2>(1)[0], "split: axis 1 of f32[2,3] has no 2 equal parts"),
        (|_, x| x.slice(ndarray::s![-3]), "slice: axis 0 of f32[2,3] has no index -3"),
        (|_, x| x.slice(ndarray::s![.., -4..]), "slice: -4.. is not a range within axis 1 of f32[2,3]"),
        (|_, x| x.slice(ndarray::s![0, 0, 0]), "slice: f32[2,3] has no axis 2"),
        (|_, x| x.slice_axis(1, ndarray::Slice { start: 0, end: None, step: 0 }), "slice: the step on axis 1 of f32[2,3] is 0"),
        (|_, x| x.take(x, 0), "gather: the indices into f32[2,3] must be integers, not f32[2,3]"),
        (|_, x| x.matmul(x), "matmul: cannot multiply f32[2,3] by f32[2,3]: 3 columns meet 2 rows"),
        (|_, x| x.matmul(x.slice_axis(0, ..1)), "matmul: cannot multiply f32[2,3] by f32[1,3]: 3 columns meet 1 rows"),
        (|_, x| x.matmul(x.sum(..)), "matmul: cannot multiply f32[2,3] by f32[]: a scalar takes `*`"),
        (|_, x| x.broadcast([4]).matmul(x.t().broadcast([5])),
            "matmul: cannot multiply f32[4,2,3] by f32[5,3,2]: a batch axis is 4 in one operand and 5 in another"),
        (|b, x| b.einsum("ij,jk", [x]), "einsum: `ij,jk`: describes 2 operands, not 1"),
        (|b, x| b.einsum("ijk", [x]), "einsum: `ijk`: `ijk` does not name each axis of f32[2,3]"),
        (|b, x| b.einsum("i.", [x]), "einsum: `i.`: '.' is not a letter"),
        (|b, x| b.einsum("ij->k", [x]), "einsum: `ij->k`: the result's `k` is repeated, or is in no operand"),
        (|b, x| b.einsum("ii", [x]), "einsum: `ii`: `i` names axes of f32[2,3] that differ in size"),
        (|b, x| b.einsum("ij,jk", [x, x]), "einsum: `ij,jk`: `j` is 3 in one operand and 2 in another"),
        (|b, x| b.for_loop(0..3, x, |_, x| x.t()), "for_loop: the body must give f32[2,3], not f32[3,2]"),
        (|b, x| b.for_loop(x..x, x, |_, x| x), "for_loop: the bounds must be integers, not f32"),
        (|b, x| b.scan(x, x, |_, row| (row, ())).0, "scan: the step must give the carry f32[2,3], not f32[3]"),
        (|b, x| b.scan(x, [x, x.t()], |x, _| (x, ())).0,
            "scan: the inputs must be arrays with first axes of one size, not (f32[2,3], f32[3,2])"),
    ]);
}

#[test]
#[rustfmt::skip]
fn sizes_and_attributes_that_would_overflow_are_refused() {
    const HUGE: usize = usize::MAX;
    check(ErrorKind::ResourceExhausted, &[
        (|_, x| x.broadcast([1 << 32, 1 << 32]), "broadcast_in_dim: f32[4294967296,4294967296,2,3] is too large to address: the limit is 4503599627370496 bytes"),
        (|b, _| array(b, I8, [0, 1 << 32, 1 << 32]), "parameter: s8[0,4294967296,4294967296] is too large to address: the limit is 4503599627370496 bytes"),
        (|_, x| x.broadcast([1; 63]), "broadcast_in_dim: an array has 65 axes, but the limit is 64"),
        (|_, x| x.slice_strided([0, 0], [2, 3], [HUGE, 1]), "slice: the stride on axis 0 of f32[2,3] is too large"),
        (|_, x| x.pad(0, [(i64::MIN, i64::MAX); 2]), "pad: the padding on axis 0 of f32[2,3] is too large"),
        (|_, x| x.pad(0, [PadAxis { low: 0, high: 0, interior: HUGE }; 2]), "pad: the spacing on axis 0 of f32[2,3] is too large"),
        (|_, x| x.reduce_window(0, &Window::new([HUGE, 2], [1, 1], Padding::Same), |a, _| a),
            "reduce_window: the window [18446744073709551615, 2] over f32[2,3] is too large"),
        (|_, x| x.reduce_window(0, &Window { base_dilations: vec![HUGE, 1].into(), ..Window::new([1, 1], [2, 1], Padding::Same) }, |a, _| a),
            "reduce_window: the spacing on axis 0 of f32[2,3] is too large"),
    ]);
}
