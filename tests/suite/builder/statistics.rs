//! A computation's counts of work and memory, against counts made by hand.

use tensorlift::{ComputationBuilder, Padding, Shape};

#[test]
fn a_dense_layer_counts_its_product_and_its_activation() {
    let b = ComputationBuilder::new("dense");
    let (x, w) = (b.parameter("x", Shape::array::<f32>([8, 16])), b.parameter("w", Shape::array::<f32>([16, 4])));
    let counts = b.build(-x.dot(w).tanh()).unwrap().statistics();
    assert_eq!((counts.flops, counts.transcendentals), (2 * 8 * 16 * 4 + 32, 32));
    assert_eq!((counts.parameter_bytes, counts.result_bytes), (768, 128));
    assert_eq!(counts.to_string(), "1056 flops, 32 transcendentals, 1408 bytes moved, 1024 bytes at the peak");
}

#[test]
fn regions_count_for_each_element_and_loops_once() {
    let b = ComputationBuilder::new("regions");
    let x = b.parameter("x", Shape::array::<f32>([1, 2, 10]));
    let convolved = x.conv(b.parameter("kernel", Shape::array::<f32>([5, 2, 3])), [1], Padding::Same);
    let total = convolved.reduce(0, [0, 1, 2], |a, b| a + b.exp());
    let counts = b.build(total).unwrap().statistics();
    assert_eq!((counts.flops, counts.transcendentals, counts.has_loops), (2 * 50 * 6 + 50, 50, false));

    let looped = b.while_loop(total, |x| x.lt(9), |x| b.if_else(x.gt(0), || x * x + x, || -x));
    let counts = b.build(looped).unwrap().statistics();
    assert_eq!((counts.flops, counts.has_loops), (650 + 1 + 2 + 2, true));
}

#[test]
fn shared_functions_are_counted_once_and_counts_saturate() {
    for (elements, flops) in [(3, 3 << 19), (1 << 48, u64::MAX)] {
        let (b, shape) = (ComputationBuilder::new("leaf"), Shape::array::<f32>([elements]));
        let mut function = b.build(-b.parameter("x", shape.clone())).unwrap();
        for _ in 0..19 {
            let b = ComputationBuilder::new("twice");
            function = b.build(b.call(&function, [b.call(&function, [b.parameter("x", shape.clone())])])).unwrap();
        }
        assert_eq!(function.statistics().flops, flops);
    }
}
