//! Compile time and run time grow as they should, judged by the size and the structure of what is compiled.

use tensorlift::{Backend, CompileOptions, Computation, ComputationBuilder, ErrorKind, Shape, Stage, Tensor, Value};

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

#[test]
fn a_chain_of_reshapes_and_barriers_copies_nothing() {
    let b = ComputationBuilder::new("barriers");
    let x = b.parameter("x", Shape::array::<f32>([20, 30]));
    let computation = b.build(-(0..2000).fold(x, |x, _| x.reshape([600]).barrier().reshape([30, 20]).barrier()));
    let buffers = explain(&computation.unwrap(), Stage::Buffers);
    assert_eq!(buffers.lines().count(), 3, "{buffers}");
}

#[test]
fn reshapes_of_a_high_rank_keep_indices_short() {
    let dimensions: Vec<_> = [2; 18].into_iter().chain([3, 3]).collect();
    let b = ComputationBuilder::new("rank");
    let x = b.parameter("x", Shape::array::<f32>(dimensions.clone()));
    let shuffled = (0..8).fold(x, |x, _| x.transpose((0..20).rev()).reshape(dimensions.clone()));
    let plan = explain(&b.build(shuffled).unwrap(), Stage::Fusions);
    assert!(plan.lines().all(|line| line.len() < 1 << 20));
}

#[test]
fn a_concatenation_of_very_many_ops_is_right_and_makes_no_huge_nest() {
    const PIECES: i32 = 700;
    let b = ComputationBuilder::new("pieces");
    let x = b.parameter("x", Shape::array::<i32>([8]));
    let piece = |number: i32| (0..6).fold(x, |x, round| x * 3 + (6 * number + round));
    let joined = b.concatenate((0..PIECES).map(piece), 0);
    let computation = b.build([joined, joined.slice_axis(0, 2040..2056)]).unwrap();
    assert!(!explain(&computation, Stage::Fusions).contains(" e8192:"));

    let element = |at: i32| (0..6).fold(at % 8, |x, round| x * 3 + at / 8 * 6 + round);
    let results = computation.compile().unwrap().run(&[Tensor::new([8], &[0, 1, 2, 3, 4, 5, 6, 7]).unwrap()]).unwrap();
    for (result, range) in results.iter().zip([0..8 * PIECES, 2040..2056]) {
        assert_eq!(result.as_slice::<i32>().unwrap(), range.map(element).collect::<Vec<_>>());
    }
}

#[test]
fn a_long_chain_of_updates_to_a_small_array_is_not_written_out_for_each_element() {
    let b = ComputationBuilder::new("updates");
    let (x, at) = (b.parameter("x", Shape::array::<i32>([12])), b.parameter("at", Shape::scalar::<i32>()));
    let updated = (0..100).fold(x, |x, step| x.dynamic_update_slice((at + step).reshape([1]), [at + step % 11]));
    let computation = b.build(updated).unwrap();
    let plan = explain(&computation, Stage::Fusions);
    assert!(plan.lines().any(|line| line.starts_with("kernel 0")), "{plan}");
    let results = computation.compile().unwrap().run(&[Tensor::new([12], &[7; 12]).unwrap(), Tensor::scalar(1)]);
    assert_eq!(results.unwrap()[0].as_slice::<i32>().unwrap(), [7, 100, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99]);
}

#[test]
fn the_code_of_a_loop_is_linear_in_the_carries_that_change_places() {
    let [few, many] = [50, 200].map(|count| {
        let b = ComputationBuilder::new("carries");
        let arrays = b.tuple((0..count).map(|number| b.parameter(format!("x{number}"), Shape::array::<f32>([5, 5]))));
        let [_, last] = b.while_loop(
            [b.parameter("start", Shape::scalar::<i32>()), arrays],
            |[i, _]| i.lt(100),
            |[i, arrays]| [i + 1, b.tuple((0..count).map(|number| arrays.element(number).t()))],
        );
        let options = CompileOptions { cramped: true, ..CompileOptions::default() };
        b.build(last).unwrap().explain(Stage::Kernels, &options).unwrap().lines().count()
    });
    assert!(many <= 5 * few, "{few} lines for 50 carries, but {many} for 200");
}

#[test]
fn a_product_with_more_terms_than_can_be_counted_is_refused() {
    let b = ComputationBuilder::new("endless");
    let x = b.parameter("x", Shape::array::<f32>([1 << 22, 1 << 22]));
    let error = b.build(x.dot(x)).unwrap().compile().unwrap_err();
    assert!(error.message().contains("dot_general: has 73786976294838206464 terms"), "{error}");
    assert!(error.kind() == ErrorKind::ResourceExhausted && error.origin().is_some(), "{error}");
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
