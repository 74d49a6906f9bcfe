//! Products with a constant operand, which is packed once.

use ndarray::{Array2, s};
use tensorlift::half::{bf16, f16};
use tensorlift::{Client, CompileOptions, Computation, ComputationBuilder, Isa, Padding, Shape, Stage, Tensor};

use super::{Stored, floats, interpreted, numbers};

/// `x` times a weight, which is stored with its columns along either axis.
fn product(weight: &Tensor, rows: usize, is_transposed: bool) -> (Computation, [Tensor; 1]) {
    let (b, dimensions) = (ComputationBuilder::new("product"), &weight.shape().dimensions);
    let weight = b.constant(weight.clone()).convert(tensorlift::ElementType::F32);
    let depth = dimensions[usize::from(is_transposed)];
    let x = b.parameter("x", Shape::array::<f32>([rows, depth]));
    (b.build(x.dot(if is_transposed { weight.t() } else { weight }) + 1.0).unwrap(), [floats(&[rows, depth])])
}

#[test]
fn packed_weights_give_the_interpreters_bits() {
    let mut random = fastrand::Rng::with_seed(8);
    for case in 0..36 {
        let dimensions = [random.usize(17..150), random.usize(17..150)];
        let (dtype, weight) = match case % 4 {
            0 => ("F16", numbers(&dimensions, f16::from_f32)),
            1 => ("BF16", numbers(&dimensions, bf16::from_f32)),
            _ => ("F32", floats(&dimensions)),
        };
        let weight = Stored::new(&[("w", dtype, &weight)], random.usize(0..2)).open().tensor("w").unwrap();
        let rows = [1, 2, 7, 13, 30][case % 5];
        let (computation, x) = product(&weight, rows, random.bool());
        let isa = [Isa::Native, Isa::Avx2, Isa::Portable][case % 3];
        let isa = if isa == Isa::Avx2 && !cfg!(target_arch = "x86_64") { Isa::Native } else { isa };
        let options = CompileOptions { isa, cramped: random.bool(), verify: true, ..CompileOptions::default() };
        let result = computation.compile_with(&options).unwrap().execute(&x).unwrap();
        assert!(result == interpreted(&computation, &x), "{dtype} {dimensions:?}, {rows} rows, {options:?}");
    }
}

/// The depths are cut into blocks evenly, or cannot be, and the rows are shared out either way.
#[test]
fn a_deep_weight_adds_each_term_once() {
    for (rows, depth, columns) in [(13, 1536, 70), (50, 1100, 130), (9, 1031, 65), (1, 2048, 200)] {
        let weight = floats(&[depth, columns]);
        let (computation, [x]) = product(&weight, rows, false);
        let options = CompileOptions { verify: true, ..CompileOptions::default() };
        let result: Array2<f32> = computation.compile_with(&options).unwrap().execute(&x).unwrap().try_into().unwrap();
        let [x, weight] = [x, weight].map(|tensor| Array2::<f32>::try_from(tensor).unwrap());
        assert!(result == x.dot(&weight) + 1.0, "{rows} x {depth} x {columns}");
    }
}

#[test]
fn stacked_weights_and_convolution_kernels_are_packed_too() {
    let b = ComputationBuilder::new("stacked");
    let inputs = [floats(&[3, 10, 40]), floats(&[1, 12, 6, 6])];
    let [x, image] = inputs.each_ref().map(|input| b.parameter("x", input.shape().clone()));
    let stacked = x.matmul(b.constant(floats(&[3, 90, 44])).slice(s![.., 5..;-1, 2..42]).swap_axes(1, 2));
    let convolved = image.conv(b.constant(floats(&[80, 12, 3, 3])), [1, 1], Padding::Same);
    let computation = b.build((stacked, convolved)).unwrap();
    for cramped in [false, true] {
        let options = CompileOptions { cramped, verify: true, ..CompileOptions::default() };
        let result = computation.compile_with(&options).unwrap().execute(&inputs).unwrap();
        assert!(result == interpreted(&computation, &inputs), "{cramped}");
    }
}

#[test]
fn no_call_repacks_or_widens_a_constant() {
    for (rows, is_transposed) in [(1, true), (12, false), (100, true), (600, true)] {
        let (computation, _) = product(&numbers(&[512, 640], f16::from_f32), rows, is_transposed);
        let fusions = computation.explain(Stage::Fusions, &CompileOptions::default()).unwrap();
        assert!(!fusions.contains("repack") && !fusions.contains("// convert"), "{fusions}");
    }
}

#[test]
fn a_packed_product_has_the_same_bits_at_every_thread_count() {
    let weight = numbers(&[700, 330], |number| number / 3.0);
    for rows in [1, 12, 200] {
        let (computation, x) = product(&weight, rows, true);
        let [one, three] = [1, 3].map(|threads| {
            let client = Client::with_threads(threads).unwrap();
            client.compile(&computation, &CompileOptions::default()).unwrap().execute(&x).unwrap()
        });
        assert!(one == three, "{rows} rows");
    }
}

#[test]
fn a_saved_executable_holds_a_packed_weight_once() {
    let weight = Stored::new(&[("w", "F32", &floats(&[200, 300]))], 0).open().tensor("w").unwrap();
    let (computation, x) = product(&weight, 3, true);
    let options = CompileOptions::default();
    let saved = Client::new().save(&computation, &options).unwrap();
    assert!(saved.bytes().len() < 3 * weight.bytes().len() / 2);
    let client = Client::new();
    assert_eq!(client.load(saved.bytes(), &options).unwrap().execute(&x).unwrap(), interpreted(&computation, &x));
    assert_eq!(client.cache_statistics().saved_hits, 1);
}
