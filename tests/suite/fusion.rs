//! What fuses and what stays in place, as `explain` shows it.

use tensorlift::{CompileOptions, Computation, ComputationBuilder, DotAxes, Isa, Shape, Stage, Value};

fn computation<const N: usize>(
    shapes: [&[usize]; N],
    body: impl for<'b> Fn([Value<'b>; N]) -> Value<'b>,
) -> Computation {
    let b = ComputationBuilder::new("fused");
    b.build(body(shapes.map(|dimensions| b.parameter("x", Shape::array::<f32>(dimensions.to_vec()))))).unwrap()
}

fn explain(computation: &Computation, stage: Stage) -> String {
    computation.explain(stage, &CompileOptions::default()).unwrap()
}

fn kernels(computation: &Computation) -> usize {
    explain(computation, Stage::Fusions).lines().filter(|line| line.trim_start().starts_with("kernel ")).count()
}

fn softmax<'b>(x: Value<'b>, dimensions: &[usize]) -> Value<'b> {
    let last = dimensions.len() - 1;
    let per_row = [&dimensions[..last], &[1]].concat();
    let weights = (x - x.max([last]).reshape(per_row.clone())).exp();
    weights / weights.sum([last]).reshape(per_row)
}

#[test]
fn a_row_softmax_is_one_kernel_that_keeps_only_a_few_rows() {
    for dimensions in [&[1024, 1024][..], &[997, 301], &[7, 13, 11, 509]] {
        let fused = computation([dimensions], |[x]| softmax(x, dimensions));
        assert_eq!(kernels(&fused), 1, "{}", explain(&fused, Stage::Fusions));
        assert!(explain(&fused, Stage::Buffers).starts_with("arena: 0 bytes"));
    }
}

#[test]
fn attention_never_writes_the_whole_matrix_of_scores() {
    let attention = computation([&[4, 1000, 40]; 3], |[queries, keys, values]| {
        let axes = |rhs: usize| DotAxes {
            lhs_batching: [0].as_slice().into(),
            rhs_batching: [0].as_slice().into(),
            lhs_contracting: [2].as_slice().into(),
            rhs_contracting: [rhs].as_slice().into(),
        };
        softmax(queries.dot_general(keys, &axes(2), None), &[4, 1000, 1000]).dot_general(values, &axes(1), None)
    });
    let buffers = explain(&attention, Stage::Buffers);
    let arena_bytes: usize = buffers.split(' ').nth(1).unwrap().parse().unwrap();
    assert!(arena_bytes < 1000 * 1000 * 4, "{buffers}");
}

#[test]
fn data_movement_folds_into_its_user() {
    let moved = computation([&[300, 200], &[100, 302]], |[x, y]| {
        let joined = x.builder().concatenate([x.t().reverse([1]).pad(0, [(0, 0), (1, 1)]), y], 0);
        joined.slice(ndarray::s![3..203, 0..300]).reshape([600, 100]) + 1
    });
    assert_eq!(kernels(&moved), 1, "{}", explain(&moved, Stage::Fusions));
}

#[test]
fn a_loop_over_a_small_state_is_scalar_code_in_registers() {
    let iterated = computation([&[3, 3]], |[x]| {
        x.builder().while_loop((x.builder().constant(0), x), |(i, _)| i.lt(1000), |(i, y)| (i + 1, y.dot(x) + y.t())).1
    });
    assert_eq!(kernels(&iterated), 0);
    assert!(explain(&iterated, Stage::Buffers).starts_with("arena: 0 bytes"));
}

#[test]
fn a_loop_repacks_its_weights_once() {
    let iterated = computation([&[64, 96], &[96, 96]], |[x, weights]| {
        let step = |(i, y)| (i + 1, Value::dot(y, weights.t()).tanh());
        x.builder().while_loop((x.builder().constant(0), x), |(i, _)| i.lt(1000), step).1
    });
    let plan = explain(&iterated, Stage::Fusions);
    let (before, inside) = plan.split_once("while").unwrap();
    assert!(before.contains("repack") && !inside.contains("repack"), "{plan}");
}

#[test]
fn products_share_a_repacked_operand() {
    let twice = computation([&[64, 96], &[96, 96]], |[x, weights]| x.dot(weights.t()).tanh().dot(weights.t()));
    assert_eq!(explain(&twice, Stage::Fusions).matches("repack").count(), 1);
}

#[test]
fn a_half_precision_factor_is_widened_once_if_it_is_broadcast_often() {
    let widenings = |columns: usize| {
        let b = ComputationBuilder::new("halves");
        let [x, y] = [[200, 64], [64, columns]].map(|sizes| b.parameter("x", Shape::array::<half::f16>(sizes)));
        explain(&b.build(x.dot(y)).unwrap(), Stage::Fusions).matches("widen").count()
    };
    assert_eq!([128, 16].map(widenings), [1, 0]);
}

#[test]
fn a_concatenation_is_stored_before_a_product_reads_it() {
    let product = computation([&[900, 56], &[900, 40], &[96, 13]], |[x, y, weights]| {
        x.builder().concatenate([x, y], 1).dot(weights)
    });
    let fusions = explain(&product, Stage::Fusions);
    assert!(!fusions.split_once("reducing").unwrap().1.contains(" else "), "{fusions}");
}

#[test]
fn padded_rows_that_are_cut_elsewhere_need_no_division() {
    let shifted = computation([&[40, 80]], |[x]| {
        x.pad(0, [(0, 0), (1, 0)]).reshape([81, 40]).slice(ndarray::s![1.., ..]).reshape([40, 80]).exp()
    });
    let fusions = explain(&shifted, Stage::Fusions);
    assert!(!fusions.contains(" % "), "{fusions}");
}

#[test]
fn no_huge_array_is_stored_only_to_be_read_faster() {
    const SIDE: usize = 40_000;
    fn outer<'b>(x: Value<'b>) -> Value<'b> {
        x.reshape([SIDE, 1]) * x
    }
    let recut = computation([&[SIDE]], |[x]| outer(x).reshape([SIDE * SIDE]).slice(ndarray::s![1..]).sum([0]));
    let counted = computation([&[SIDE], &[100]], |[x, bins]| {
        let (b, at) = (x.builder(), outer(x).convert(tensorlift::ElementType::I32).reshape([SIDE * SIDE]));
        b.scatter(bins, at, b.constant(1.0_f32).broadcast([SIDE * SIDE]), &crate::ops::indexing::rows(1), |old, new| {
            old + new
        })
    });
    let walked = computation([&[SIDE, 1]], |[x]| {
        let (b, shape) = (x.builder(), tensorlift::ArrayShape::new(tensorlift::ElementType::F32, [SIDE, SIDE]));
        let grid = b.iota(shape, 0);
        b.for_loop(0..SIDE as i32, x, |i, sum| sum + grid.dynamic_slice([b.constant(0), i], [SIDE, 1]))
    });
    for computation in [recut, counted, walked] {
        let buffers = explain(&computation, Stage::Buffers);
        assert!(buffers.split(' ').nth(1).unwrap().parse::<usize>().unwrap() < 1 << 20, "{buffers}");
    }
}

#[test]
fn a_scatter_of_single_elements_leaves_its_arithmetic_to_vectors() {
    let deposited = computation([&[500], &[9000]], |[bins, x]| {
        let at = (x * x).floor().convert(tensorlift::ElementType::I32);
        x.builder().scatter(bins, at, x.abs() * x, &crate::ops::indexing::rows(1), |old, new| old + new)
    });
    let fusions = explain(&deposited, Stage::Fusions);
    assert!(!fusions.split_once("in order").unwrap().1.contains("multiply"), "{fusions}");
}

#[test]
fn a_transpose_of_few_columns_is_shared_among_threads() {
    let fusions = explain(&computation([&[90_000, 5]], |[x]| x.t()), Stage::Fusions);
    assert!(fusions.contains("rows [90000]"), "{fusions}");
}

#[test]
fn a_batch_of_small_solves_calls_no_library() {
    let solved = computation([&[1000, 3, 3]], |[x]| x.cholesky(true).0);
    assert!(!explain(&solved, Stage::Fusions).contains("library call"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn gelu_uses_the_widest_registers_that_are_allowed() {
    let gelu = computation([&[384, 1024]], |[x]| x * 0.5 * (1.0 + ((x + x * x * x * 0.044715) * 0.7978846).tanh()));
    let uses = |isa, register| {
        let listing = gelu.explain(Stage::Assembly, &CompileOptions { isa, ..CompileOptions::default() });
        listing.is_ok_and(|listing| listing.contains(register))
    };
    assert_eq!(uses(Isa::Native, "zmm"), is_x86_feature_detected!("avx512vl"));
    assert_eq!(uses(Isa::Avx2, "ymm"), is_x86_feature_detected!("avx2"));
    assert!(!uses(Isa::Avx2, "zmm") && !uses(Isa::Portable, "ymm") && uses(Isa::Portable, "xmm"));
}

#[test]
fn a_product_whose_results_lie_across_its_vectors_neither_scatters_nor_spills() {
    for (rows, columns) in [(64, 3072), (512, 16)] {
        let product = computation([&[rows, 768], &[columns, 768]], |[x, y]| x.dot(y.t()));
        let listing = explain(&product, Stage::Assembly);
        assert!(!listing.contains("scatter"), "{listing}");
        let mut sums = listing.lines().filter(|line| line.contains("vfmadd"));
        assert!(!sums.any(|line| line.contains("rsp")), "{listing}");
    }
}

#[test]
fn a_deep_product_takes_its_terms_in_blocks() {
    let product = computation([&[100, 2053], &[2053, 200]], |[x, y]| x.dot(y));
    let fusions = explain(&product, Stage::Fusions);
    assert!(fusions.contains("in order") || fusions.contains("library call"), "{fusions}");
}

#[test]
fn a_product_of_few_terms_and_long_rows_is_cut_along_them() {
    let product = computation([&[32, 6], &[6, 50_001]], |[x, y]| x.dot(y));
    let fusions = explain(&product, Stage::Fusions);
    assert!(fusions.contains("rows [50001]"), "{fusions}");
}

#[test]
fn a_long_chain_of_costly_functions_is_several_kernels() {
    assert!(kernels(&computation([&[1000]], |[x]| (0..600).fold(x, |x, _| x.sin()))) >= 4);
}

#[test]
fn arithmetic_on_bytes_fills_every_byte_of_a_vector() {
    let b = ComputationBuilder::new("bytes");
    let [x, y] = ["x", "y"].map(|name| b.parameter(name, Shape::array::<u8>([37, 1001])));
    let kernels = explain(&b.build(x + y).unwrap(), Stage::Kernels);
    assert!(kernels.contains("add8"), "{kernels}");
}

#[test]
fn a_loop_over_all_columns_transposes_once_but_a_short_one_does_not() {
    let kernels_before_the_loop = |trips: i32| {
        let walked = computation([&[300, 200]], |[x]| {
            let b = x.builder();
            let start = (b.constant(0), x.slice(ndarray::s![.., ..1]).t(), x.t());
            b.while_loop(
                start,
                |(i, ..)| i.lt(trips),
                |(i, sum, x)| (i + 1, sum + x.dynamic_slice([i, b.constant(0)], [1, 300]), x),
            )
            .1
        });
        explain(&walked, Stage::Fusions).split("while").next().unwrap().contains("i1 <")
    };
    assert!(kernels_before_the_loop(200));
    assert!(!kernels_before_the_loop(20));
}
