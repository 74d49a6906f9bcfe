//! Compile time and run time grow as they should, judged by the size and the structure of what is compiled.

use tensorlift::{Backend, CompileOptions, Computation, ComputationBuilder, Shape, Stage, Tensor, Value};

use crate::ops::indexing::rows;

fn explain(computation: &Computation, stage: Stage) -> String {
    computation.explain(stage, &CompileOptions::default()).unwrap()
}

type Step = for<'b> fn(Value<'b>) -> Value<'b>;

/// Each step uses the value before it twice, so fusing without a limit would double the code at every step.
#[test]
fn the_code_of_an_unrolled_recurrence_is_linear_in_its_length() {
    let cases: [(&[usize], Step); _] = [
        (&[], |x| x * x + x),
        (&[1000], |x| x * x + x),
        (&[40, 40], |x| x + x.t()),
        (&[3, 3], |x| x.dot(x)),
        (&[1000], |x| (x.slice_axis(0, 0..998) + x.slice_axis(0, 2..1000)).pad(0, [(1, 1)])),
        (&[1000], |x| x.builder().concatenate([x.slice_axis(0, 1..1000), x.slice_axis(0, 0..1)], 0) + x),
        (&[30, 70], |x| x - x.sum([1]).reshape([30, 1])),
        (&[6, 35], |x| x.t().reshape([6, 35]) + x),
        (&[2; 10], |x| x + x.transpose((1..10).chain([0]))),
    ];
    for (dimensions, step) in cases {
        let [short, long] = [100, 400].map(|length| {
            let b = ComputationBuilder::new("recurrence");
            let start = b.parameter("x", Shape::array::<f32>(dimensions.to_vec()));
            explain(&b.build((0..length).fold(start, |x, _| step(x))).unwrap(), Stage::Kernels).lines().count()
        });
        assert!(long <= 5 * short, "{dimensions:?}: {short} lines for 100 steps, but {long} for 400");
    }
}

/// Writes row `i` of an array of 16 columns.
type Update = for<'b> fn(Value<'b>, Value<'b>) -> Value<'b>;

#[test]
fn a_small_update_in_a_loop_never_walks_the_whole_array() {
    fn row<'b>(array: Value<'b>, i: Value<'b>) -> Value<'b> {
        array.dynamic_slice([i - 1, i.builder().constant(0)], [1, 16]) + 1
    }
    fn write<'b>(array: Value<'b>, i: Value<'b>) -> Value<'b> {
        array.dynamic_update_slice(row(array, i), [i, i.builder().constant(0)])
    }
    let cases: [Update; _] = [
        write,
        |array, i| write(write(array, i), i + 7),
        |array, i| {
            i.builder().scatter(
                array,
                i.broadcast([2]),
                row(array, i).broadcast_in_dim([2, 16], [0, 1]),
                &rows(2),
                |a, b| a + b,
            )
        },
        |array, i| i.gt(5).select(write(array, i), array),
        |array, i| {
            let starts = [i.builder().constant(0), i];
            array.t().dynamic_update_slice(array.t().dynamic_slice(starts, [16, 1]) + 1, starts).t()
        },
        |array, i| i.builder().if_else(i.gt(5), || write(array, i), || array),
        |array, i| i.builder().while_loop([i, array], |[j, _]| j.lt(i + 3), |[j, array]| [j + 1, write(array, j)])[1],
    ];
    for (number, update) in cases.into_iter().enumerate() {
        let b = ComputationBuilder::new("updates");
        let array = b.parameter("array", Shape::array::<f32>([100_000, 16]));
        let [_, updated] =
            b.while_loop([b.constant(1), array], |[i, _]| i.lt(1000), |[i, array]| [i + 1, update(array, i)]);
        let computation = b.build(updated).unwrap();

        let plan = explain(&computation, Stage::Fusions);
        let (before, from_the_loop) = plan.split_once("while").unwrap();
        let walks_the_array = |text: &str| {
            let extents =
                text.split(" < ").skip(1).map(|rest| rest.split(' ').next().unwrap().parse::<usize>().unwrap());
            text.contains(" in tiles of ") || extents.max() > Some(100)
        };
        assert!(walks_the_array(before) && !walks_the_array(from_the_loop), "case {number}:\n{plan}");
        assert!(computation.compile().unwrap().scratch_bytes() < 100_000, "case {number}:\n{plan}");
    }
}

#[test]
fn a_running_log_sum_exp_from_the_far_end_is_one_scan() {
    let text = r#"func.func @main(%x: tensor<100xf32>) -> tensor<100xf32> {
      %lowest = stablehlo.constant dense<0xFF800000> : F
      %r = "stablehlo.reduce_window"(%x, %lowest) ({ ^bb0(%a: F, %b: F):
        %1 = stablehlo.maximum %a, %b : F
        %2 = stablehlo.subtract %a, %b : F
        %3 = stablehlo.compare NE, %2, %2 : (F, F) -> tensor<i1>
        %4 = stablehlo.add %a, %b : F
        %5 = stablehlo.abs %2 : F
        %6 = stablehlo.negate %5 : F
        %7 = stablehlo.exponential %6 : F
        %8 = stablehlo.log_plus_one %7 : F
        %9 = stablehlo.add %1, %8 : F
        %10 = stablehlo.select %3, %4, %9 : tensor<i1>, F
        stablehlo.return %10 : F
      }) {padding = dense<[[0, 99]]> : tensor<1x2xi64>, window_dimensions = array<i64: 100>}
        : (tensor<100xf32>, F) -> tensor<100xf32>
      return %r : tensor<100xf32> }"#;
    let read = |text: &str| {
        Computation::from_stablehlo(&text.replace(" F", " tensor<f32>").replace("(F", "(tensor<f32>")).unwrap()
    };
    let is_scan = |text: &str| explain(&read(text), Stage::Optimized).contains("tensorlift.scan");
    assert!(is_scan(text) && !is_scan(&text.replace("negate", "floor")));

    let zeros = [Tensor::new([100], &[0f32; 100]).unwrap()];
    for backend in [Backend::Jit, Backend::Interpreter] {
        let executable = read(text).compile_with(&CompileOptions { backend, ..CompileOptions::default() }).unwrap();
        let results = executable.run(&zeros).unwrap();
        for (position, total) in results[0].as_slice::<f32>().unwrap().iter().enumerate() {
            assert!((total - (100.0 - position as f32).ln()).abs() < 1e-5, "{total} at {position}");
        }
    }
}
