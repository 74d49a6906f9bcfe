//! What programs mean, however they are spelled.

use tensorlift::{Computation, ComputationBuilder, ErrorKind, Padding, Shape, Tensor, Window};

use super::{expand, interpreter, read, run};

/// The results of some ops, the last of which gives `%r`.
#[track_caller]
fn evaluate(ops: &str, result: &str) -> String {
    run(&format!("func.func @main() -> {result} {{ {ops}\n return %r : {result} }}"), &[]).join(" ")
}

#[track_caller]
fn constant(literal: &str, result: &str) -> String {
    evaluate(&format!("%r = stablehlo.constant dense<{literal}> : {result}"), result)
}

fn floats(elements: &[f32]) -> Tensor {
    Tensor::new([elements.len()], elements).unwrap()
}

/// Every part of a module that JAX prints with debugging information.
pub const FROM_JAX: &str = r#"#loc1 = loc("x")
module @jit_f attributes {mhlo.num_partitions = 1 : i32, jax.odd = "}> \" //"} {
  sdy.mesh @mesh = <["x"=1]> {stablehlo.mesh = {axes = [{name = "x", size = 1 : i64}]}} loc(#loc)
  func.func public @main(%arg0: tensor<2xf32> {mhlo.layout_mode = "default"} loc("x")) -> (tensor<f32> {jax.result_info = "result"}) {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"x"}]> : tensor<2xf32> loc(#loc5)
    %1:2 = call @"<lambda>"(%0) : (tensor<2xf32>) -> (tensor<2xf32>, tensor<f32>) loc(#loc5)
    %2 = stablehlo.reduce(%1#0 init: %1#1) across dimensions = [0] : (tensor<2xf32>, tensor<f32>) -> tensor<f32>
     reducer(%a: tensor<f32> loc(unknown), %b: tensor<f32> loc(unknown))  {
      %3 = stablehlo.subtract %a, %b : tensor<f32> loc(#loc5)
      stablehlo.return %3 : tensor<f32> loc(#loc5)
    } loc(#loc5)
    return %2 : tensor<f32> loc(#loc)
  } loc(#loc)
  func.func private @"<lambda>"(%arg0: tensor<2xf32> loc(#loc1)) -> (tensor<2xf32>, tensor<f32>) {
    %cst = stablehlo.constant dense<1.000000e+02> : tensor<f32> loc(#loc)
    %0 = chlo.square %arg0 : tensor<2xf32> -> tensor<2xf32> loc(#loc5)
    return %0, %cst : tensor<2xf32>, tensor<f32> loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc = loc(unknown)
#loc2 = loc("model.py":7:6 to :64)
#loc3 = loc("f"(#loc2))
#loc4 = loc(callsite(#loc3 at "<module>"("main.py":1:1)))
#loc5 = loc("jit(f)/mul"(#loc4))
"#;

#[test]
fn reads_what_jax_prints_with_any_line_endings() {
    for text in [FROM_JAX.to_owned(), format!("\u{feff}{}", FROM_JAX.replace('\n', "\r\n"))] {
        assert_eq!(run(&text, &[floats(&[3.0, 4.0])]), ["75.0"]);
        assert_eq!((read(&text).name(), &*read(&text).signature().parameters[0].name), ("jit_f", "x"));
    }
}

#[test]
fn an_error_names_the_innermost_python_line() {
    let error = Computation::from_stablehlo(&FROM_JAX.replace("chlo.square", "chlo.cube")).unwrap_err();
    assert_eq!(error.to_string(), "<program>:16:5 (model.py:7): chlo.cube: this op is not supported");
}

#[test]
fn reads_a_module_that_is_wholly_generic() {
    let text = r#""builtin.module"() <{sym_name = "m"}> ({
      "func.func"() <{function_type = ([3xf32]) -> [2xi1], sym_name = "main"}> ({
      ^bb0(%x: [3xf32]):
        %0 = "stablehlo.constant"() <{value = dense<2.5> : [2xf32]}> : () -> [2xf32]
        %1 = "stablehlo.slice"(%x) <{limit_indices = dense<3> : [1xi64], start_indices = array<i64: 1>, strides = array<i64: 1>}> : ([3xf32]) -> [2xf32]
        %2 = "stablehlo.compare"(%1, %0) {comparison_direction = #stablehlo<comparison_direction GT>} : ([2xf32], [2xf32]) -> [2xi1]
        "func.return"(%2) : ([2xi1]) -> ()
      }) : () -> ()
    }) {mhlo.num_replicas = 1 : i32} : () -> ()"#;
    assert_eq!(run(text, &[floats(&[1.0, 2.0, 3.0])]), ["[false,true]"]);
}

#[test]
fn literals_have_many_spellings() {
    assert_eq!(constant("[[1, -2], // a > b\n [255, 0x7F]]", "[2x2xi8]"), "[[1,-2],[-1,127]]");
    assert_eq!(constant("\"0x0100FFFF\"", "[2xi16]"), "[1,-1]");
    assert_eq!(constant("\"0x0700\"", "[3xi16]"), "[7,7,7]");
    assert_eq!(constant("\"0x000100\"", "[3xi1]"), "[false,true,false]");
    assert_eq!(constant("\"0x0201\"", "[9xi1]"), "[false,true,false,false,false,false,false,false,true]");
    assert_eq!(constant("18446744073709551615", "[ui64]"), "18446744073709551615");
    assert_eq!(constant("[0xFF80, -0.0, 1.5E+1]", "[3xbf16]"), "[-inf,-0.0,15.0]");
    assert_eq!(constant("[[], []]", "[2x0xf32]"), "[]");
    assert_eq!(constant("(1.0,-2.0)", "[1xcomplex<f64>]"), "[1.0-2.0i]");
}

#[test]
fn printing_keeps_every_bit_of_a_constant() {
    let mut random = fastrand::Rng::with_seed(1);
    for element in tensorlift::ElementType::ALL {
        for count in [1, 100, 101] {
            let shape = tensorlift::ArrayShape::new(element, [1, count]);
            let bytes: Vec<_> = (0..shape.bytes()).map(|_| [0, 0xff, random.u8(..)][random.usize(..3)]).collect();
            let (tensor, builder) = (Tensor::from_bytes(shape, &bytes).unwrap(), ComputationBuilder::new("a \"b\""));
            let printed = builder.build(builder.constant(&tensor)).unwrap().to_stablehlo();
            assert_eq!(read(&printed).name(), "a \"b\"");
            assert_eq!(read(&printed).compile_with(&interpreter()).unwrap().run(&[]).unwrap(), [tensor]);
        }
    }
}

#[test]
fn a_huge_splat_takes_no_memory() {
    read(
        "func.func @f() -> [1000000x1000000xf32] {
            %0 = stablehlo.constant dense<1.0> : [1000000x1000000xf32]
            return %0 : [1000000x1000000xf32] }",
    );
}

#[test]
fn regions_read_values_from_any_enclosing_block() {
    let text = r#"func.func @main(%step: [f32], %limit: [f32]) -> [f32] {
      %zero = stablehlo.constant dense<0.0> : [f32]
      %yes = stablehlo.constant dense<true> : [i1]
      %sum = stablehlo.while(%total = %zero) : [f32] cond {
        %more = stablehlo.compare LT, %total, %limit : ([f32], [f32]) -> [i1]
        stablehlo.return %more : [i1]
      } do {
        %next = "stablehlo.if"(%yes) ({
          %more = stablehlo.add %total, %step : [f32]
          stablehlo.return %more : [f32]
        }, { stablehlo.return %limit : [f32] }) : ([i1]) -> [f32]
        stablehlo.return %next : [f32]
      }
      %result = "stablehlo.map"(%sum) ({
      ^bb0(%a: [f32]):
        %product = stablehlo.multiply %a, %step : [f32]
        stablehlo.return %product : [f32]
      }) {dimensions = array<i64>} : ([f32]) -> [f32]
      return %result : [f32]
    }"#;
    assert_eq!(run(text, &[Tensor::scalar(3.0_f32), Tensor::scalar(10.0_f32)]), ["36.0"]);
}

#[test]
fn a_reducer_may_be_wider_than_its_array_and_read_outer_constants() {
    let ops = r#"
      %x = stablehlo.constant dense<100> : [3xi8]
      %zero = stablehlo.constant dense<0> : [i8]
      %one = stablehlo.constant dense<1> : [i32]
      %r = "stablehlo.reduce"(%x, %zero) ({
      ^bb0(%a: [i32], %b: [i32]):
        %0 = stablehlo.add %a, %b : [i32]
        %1 = stablehlo.add %0, %one : [i32]
        stablehlo.return %1 : [i32]
      }) {dimensions = array<i64: 0>} : ([3xi8], [i8]) -> [i32]"#;
    assert_eq!(evaluate(ops, "[i32]"), "303");
}

#[test]
fn the_signature_keeps_tuples_and_tokens() {
    let text = "func.func @main(%token: !stablehlo.token, %t: tuple<[f32], tuple<tuple<>, [i32]>>)
                    -> (!stablehlo.token, tuple<[i32]>) {
      %inner = stablehlo.get_tuple_element %t[1] : (tuple<[f32], tuple<tuple<>, [i32]>>) -> tuple<tuple<>, [i32]>
      %leaf = stablehlo.get_tuple_element %inner[1] : (tuple<tuple<>, [i32]>) -> [i32]
      %wrapped = stablehlo.tuple %leaf : tuple<[i32]>
      return %token, %wrapped : !stablehlo.token, tuple<[i32]>
    }";
    assert_eq!(run(text, &[Tensor::scalar(1.0_f32), Tensor::scalar(7)]), ["7"]);
    assert_eq!(read(text).signature().result.to_string(), "(token, (s32[]))");
    assert_eq!(read(text).signature().parameters[1].shape.to_string(), "(f32[], ((), s32[]))");
}

#[test]
fn a_chlo_composite_is_the_op_and_any_other_is_its_decomposition() {
    let text = r#"func.func @main(%x: [1xf32]) -> [1xf32] {
      %0 = stablehlo.composite "NAME" %x {decomposition = @other, version = 1 : i32} : ([1xf32]) -> [1xf32]
      return %0 : [1xf32]
    }
    func.func private @other(%x: [1xf32]) -> [1xf32] { return %x : [1xf32] }"#;
    assert_eq!(run(&text.replace("NAME", "chlo.cosh"), &[floats(&[0.0])]), ["[1.0]"]);
    assert_eq!(run(&text.replace("NAME", "chlo.novel"), &[floats(&[0.0])]), ["[0.0]"]);
    assert_eq!(run(&text.replace("NAME", "mine.cosh"), &[floats(&[0.0])]), ["[0.0]"]);
}

#[test]
fn callbacks_are_told_apart_and_need_no_function_until_they_are_reached() {
    let computation = read(
        "func.func @main(%x: [f32]) -> [f32] {
          %0 = stablehlo.custom_call @xla_ffi_python_cpu_callback(%x) {mhlo.backend_config = {index = 0 : ui64}} : ([f32]) -> [f32]
          %1 = stablehlo.custom_call @xla_ffi_python_cpu_callback(%0) {mhlo.backend_config = {index = 1 : ui64}} : ([f32]) -> [f32]
          return %1 : [f32] }",
    );
    let mut options = interpreter();
    options.host_functions.register("xla_ffi_python_cpu_callback.0", |operands| Ok(operands.to_vec()));
    let error = computation.compile_with(&options).unwrap().execute(1.0_f32).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::HostFunction);
    assert!(error.message().contains("xla_ffi_python_cpu_callback.1"), "{error}");
}

#[test]
fn an_unknown_custom_call_is_refused_when_compiling() {
    let text = expand("func.func @main() {\n stablehlo.custom_call @mystery() : () -> ()\n return }");
    let error = Computation::from_stablehlo(&text).unwrap().compile_with(&interpreter()).unwrap_err();
    assert_eq!((error.kind(), error.origin().unwrap().line), (ErrorKind::Unsupported, 2));
    assert!(error.message().contains("mystery"), "{error}");
}

#[test]
fn mulhi_is_the_upper_half_of_the_product() {
    let text = |element: &str| {
        "func.func @f(%x: [64xT], %y: [64xT]) -> [64xT] {
           %0 = chlo.mulhi %x, %y : [64xT], [64xT] -> [64xT]
           return %0 : [64xT] }"
            .replace('T', element)
    };
    let mut random = fastrand::Rng::with_seed(2);
    let [x, y] =
        [(); 2].map(|()| (0..64).map(|_| [i64::MIN, -1, random.i64(..)][random.usize(..3)]).collect::<Vec<_>>());
    let signed: Vec<_> = x.iter().zip(&y).map(|(&x, &y)| ((i128::from(x) * i128::from(y)) >> 64) as i64).collect();
    let [x, y, signed] = [x, y, signed].map(|elements| Tensor::new([64], &elements).unwrap());
    assert_eq!(read(&text("i64")).compile_with(&interpreter()).unwrap().run(&[x, y]).unwrap(), [signed]);
    let largest = Tensor::new([64], &[255_u8; 64]).unwrap();
    assert!(run(&text("ui8"), &[largest.clone(), largest])[0].starts_with("[254,254,"));
}

#[test]
fn booleans_are_the_bits_of_a_bitcast_lowest_first() {
    let unpack = "%x = stablehlo.constant dense<0x83> : [ui8]\n%r = stablehlo.bitcast_convert %x : ([ui8]) -> [8xi1]";
    assert_eq!(evaluate(unpack, "[8xi1]"), "[true,true,false,false,false,false,false,true]");
    let pack = unpack.replace("%r", "%bits") + "\n%r = stablehlo.bitcast_convert %bits : ([8xi1]) -> [i8]";
    assert_eq!(evaluate(&pack, "[i8]"), "-125");
}

#[test]
fn cholesky_gives_nans_for_only_the_matrix_that_fails() {
    let ops = "%x = stablehlo.constant dense<[[[4.0]], [[-1.0]]]> : [2x1x1xf32]
               %r = stablehlo.cholesky %x, lower = true : [2x1x1xf32]";
    assert_eq!(evaluate(ops, "[2x1x1xf32]"), "[[[2.0]],[[NaN]]]");
}

/// The examples of the StableHLO specification.
#[test]
fn batch_normalisation_follows_the_specification() {
    let text = r#"func.func @main() {
      %x = stablehlo.constant dense<[[[1.0, 2.0], [3.0, 4.0]], [[3.0, 4.0], [1.0, 2.0]]]> : [2x2x2xf64]
      %ones = stablehlo.constant dense<1.0> : [2xf64]
      %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %ones, %ones) {epsilon = 0.0 : f32, feature_index = 2 : i64}
        : ([2x2x2xf64], [2xf64], [2xf64]) -> ([2x2x2xf64], [2xf64], [2xf64])
      check.expect_eq_const %y, dense<[[[0.0, 0.0], [2.0, 2.0]], [[2.0, 2.0], [0.0, 0.0]]]> : [2x2x2xf64]
      check.expect_eq_const %mean, dense<[2.0, 3.0]> : [2xf64]
      check.expect_eq %variance, %ones : [2xf64]
      %z = "stablehlo.batch_norm_inference"(%x, %ones, %ones, %mean, %variance) {epsilon = 3.0 : f32, feature_index = 2 : i64}
        : ([2x2x2xf64], [2xf64], [2xf64], [2xf64], [2xf64]) -> [2x2x2xf64]
      check.expect_eq_const %z, dense<[[[0.5, 0.5], [1.5, 1.5]], [[1.5, 1.5], [0.5, 0.5]]]> : [2x2x2xf64]
      %in = stablehlo.constant dense<[[[4.0, 0.0], [0.0, 0.0]], [[0.0, 0.0], [0.0, 0.0]]]> : [2x2x2xf64]
      %g:3 = "stablehlo.batch_norm_grad"(%x, %ones, %mean, %variance, %in) {epsilon = 0.0 : f32, feature_index = 2 : i64}
        : ([2x2x2xf64], [2xf64], [2xf64], [2xf64], [2x2x2xf64]) -> ([2x2x2xf64], [2xf64], [2xf64])
      check.expect_eq_const %g#0, dense<[[[2.0, 0.0], [0.0, 0.0]], [[0.0, 0.0], [-2.0, 0.0]]]> : [2x2x2xf64]
      check.expect_eq_const %g#1, dense<[-4.0, 0.0]> : [2xf64]
      check.expect_eq_const %g#2, dense<[4.0, 0.0]> : [2xf64]
      return
    }"#;
    run(text, &[]);
}

#[test]
fn rng_draws_afresh_from_its_range() {
    let executable = read(
        "func.func @main(%low: [i32], %high: [i32]) -> [200xi32] {
          %sizes = stablehlo.constant dense<200> : [1xi64]
          %0 = stablehlo.rng %low, %high, %sizes, distribution = UNIFORM : ([i32], [i32], [1xi64]) -> [200xi32]
          return %0 : [200xi32] }",
    );
    let executable = executable.compile_with(&interpreter()).unwrap();
    let [first, second] = [(); 2].map(|()| executable.run(&[Tensor::scalar(-1), Tensor::scalar(2)]).unwrap());
    assert_ne!(first, second);
    let drawn: std::collections::BTreeSet<i32> = first[0].as_slice().unwrap().iter().copied().collect();
    assert_eq!(Vec::from_iter(drawn), [-1, 0, 1]);
}

#[test]
fn ops_that_stablehlo_lacks_print_and_read_back() {
    let b = ComputationBuilder::new("lacking");
    let x = b.parameter("x", Shape::array::<f32>([4]));
    let scanned = x.accumulate(0.0, 0, |sum, element| sum - element);
    let pooled = x.reduce_window(0.0, &Window::new([3], [1], Padding::Same), |sum, element| sum + element);
    let parts = x.complex(x).bitcast(tensorlift::ElementType::F32);
    let (factor, status) = x.reshape([4, 1, 1]).cholesky(true);
    let built =
        b.build((scanned, pooled, x.bitcast(tensorlift::ElementType::U32).argsort(), parts, factor, status)).unwrap();
    let inputs = [floats(&[4.0, -1.0, 9.0, 1.0])];
    let results = |computation: &Computation| computation.compile_with(&interpreter()).unwrap().run(&inputs).unwrap();
    assert_eq!(results(&read(&built.to_stablehlo())), results(&built));
}

#[test]
fn cholesky_reads_and_writes_only_its_own_triangle() {
    let ops =
        "%x = stablehlo.constant dense<[[(4.0, 0.0), (2.0, 4.0)], [(2.0, -8.0), (21.0, 0.0)]]> : [2x2xcomplex<f32>]
               %r = stablehlo.cholesky %x, lower = LOWER : [2x2xcomplex<f32>]";
    let factor = |lower| evaluate(&ops.replace("LOWER", lower), "[2x2xcomplex<f32>]").replace(".0", "");
    assert_eq!(factor("true"), "[[2+0i,0+0i],[1-4i,2+0i]]");
    assert_eq!(factor("false"), "[[2+0i,1+2i],[0+0i,4+0i]]");
}

#[test]
fn a_product_that_is_narrower_than_its_factors_rounds_only_the_sum() {
    for (from, lhs, rhs, to) in [
        ("f32", "[257.0, -255.0]", "1.0", "bf16"),
        ("f32", "[2049.0, -2047.0]", "1.0", "f16"),
        ("bf16", "[131072.0, 0.0]", "1.52587890625e-5", "f16"),
        ("f64", "[1.0e60, 1.0e60]", "1.0e-60", "f32"),
        ("f32", "[0.5, 1.5]", "1.0", "i32"),
        ("complex<f32>", "(0.0, 1.0)", "(0.0, -1.0)", "f32"),
    ] {
        for product in [
            "dot %x, %y",
            "dot_general %x, %y, contracting_dims = [1] x [0]",
            "convolution(%x, %y) dim_numbers = [b, f]x[i, o]->[b, f], window = {}",
        ] {
            let ops = format!(
                "%v = stablehlo.constant dense<{lhs}> : [2x{from}]
                 %x = stablehlo.reshape %v : ([2x{from}]) -> [1x2x{from}]
                 %y = stablehlo.constant dense<{rhs}> : [2x1x{from}]
                 %r = stablehlo.{product} : ([1x2x{from}], [2x1x{from}]) -> [1x1x{to}]"
            );
            assert_eq!(evaluate(&ops, &format!("[1x1x{to}]")).replace(".0", ""), "[[2]]", "{ops}");
        }
    }
}

#[test]
fn select_and_scatter_may_add_in_a_wider_type() {
    let ops = r#"%x = stablehlo.constant dense<[1, 9, 2]> : [3xi8]
        %source = stablehlo.constant dense<100> : [2xi8]
        %zero = stablehlo.constant dense<0> : [i8]
        %r = "stablehlo.select_and_scatter"(%x, %source, %zero) ({ ^bb0(%a: [i8], %b: [i8]):
          %c = stablehlo.compare GE, %a, %b : ([i8], [i8]) -> [i1]
          stablehlo.return %c : [i1] }, { ^bb0(%a: [i32], %b: [i32]):
          %c = stablehlo.add %a, %b : [i32]
          stablehlo.return %c : [i32] }) {window_dimensions = array<i64: 2>} : ([3xi8], [2xi8], [i8]) -> [3xi32]"#;
    assert_eq!(evaluate(ops, "[3xi32]"), "[0,200,0]");
}

#[test]
fn a_constant_may_be_a_resource_after_the_module() {
    let text = r#"func.func @main() -> [2xi16] {
          %r = stablehlo.constant dense_resource<layer.weight> : [2xi16]
          return %r : [2xi16] }
        {-# dialect_resources: { builtin: { other: "0x0100000007", layer.weight: "0x020000000100FEFF" } } #-}"#;
    assert_eq!(run(text, &[]), ["[1,-2]"]);
    let short = Computation::from_stablehlo(&super::expand(&text.replace("FEFF", "")));
    assert!(short.unwrap_err().message().contains("does not have the shape s16[2]"));
}

#[test]
fn a_short_form_may_end_without_types_or_with_a_tolerance() {
    let ops = "stablehlo.optimization_barrier()
        %r = stablehlo.constant dense<1.5> : [f32]
        check.expect_almost_eq_const %r, dense<1.25> : [f32], tolerance = 0.5";
    assert_eq!(evaluate(ops, "[f32]"), "1.5");
}
