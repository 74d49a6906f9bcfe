//! Buffers, donation, and results in the caller's memory.

use ndarray::{Array1, Array2, array, s};
use tensorlift::{Buffer, Donation, Literal, Tensor, Value};

use super::*;

fn address(literal: &Literal) -> *const u8 {
    literal.as_tensor().unwrap().bytes().as_ptr()
}

fn floats(literal: Literal) -> Vec<f32> {
    literal.try_into().unwrap()
}

#[test]
fn a_buffer_serves_many_calls_until_it_is_deleted() {
    for backend in BACKENDS {
        let executable = compile(&Client::new(), &increment(2), backend);
        let buffer = Buffer::new([1_f32, 2.]).unwrap();
        let result = Buffer::from(executable.execute(&buffer).unwrap());
        assert_eq!(floats(executable.execute(&result).unwrap()), [3., 4.]);
        assert_eq!(floats(buffer.to_literal().unwrap()), [1., 2.]);
        assert!(!buffer.is_deleted());

        buffer.delete();
        buffer.delete();
        assert!(buffer.is_deleted());
        let message = "parameter 0 (x): the buffer of f32[2] was deleted";
        assert_fails(executable.execute(&buffer), ErrorKind::InvalidArgument, message);
        assert_fails(buffer.to_literal(), ErrorKind::InvalidArgument, "was deleted");
        let scalar = Buffer::new(1_f32).unwrap();
        assert_fails(executable.execute(scalar), ErrorKind::InvalidArgument, "takes f32[2], but the argument is f32[]");
        assert_eq!(floats(executable.execute(&result).unwrap()), [3., 4.]);
    }
}

#[test]
fn donation_overwrites_only_memory_that_nothing_else_can_see() {
    let client = Client::new();
    let executable = compile(&client, &increment(64).donating([0]).unwrap(), Backend::Jit);
    let ones = || Literal::try_from(vec![1_f32; 64]).unwrap();
    let is_reused = |result: Result<Literal>, given: *const u8| {
        let result = result.unwrap();
        assert_eq!(floats(result.clone()), [2.; 64]);
        address(&result) == given
    };

    let owned = ones();
    let place = address(&owned);
    assert!(is_reused(executable.execute((owned,)), place));
    let buffer = Buffer::from(ones());
    let place = address(&buffer.to_literal().unwrap());
    assert!(is_reused(executable.execute(&buffer), place));
    assert_fails(executable.execute(&buffer), ErrorKind::InvalidArgument, "was donated to an earlier run");

    let (kept, array) = (ones(), Array1::<f32>::ones(64));
    assert!(!is_reused(executable.execute(&kept), address(&kept)));
    assert!(!is_reused(executable.execute((&kept,)), address(&kept)));
    assert!(!is_reused(executable.execute(std::slice::from_ref(&kept)), address(&kept)));
    assert!(!is_reused(executable.execute(kept.clone()), address(&kept)));
    assert!(!is_reused(executable.execute(Buffer::from(kept.clone())), address(&kept)));
    assert!(!is_reused(executable.execute(&array), array.as_ptr().cast()));
    assert_eq!((kept, array), (ones(), Array1::ones(64)));
    assert_eq!(
        [client.counters().get("arrays_donated"), client.counters().get("donations_copied")],
        [Some(2), Some(6)]
    );
}

#[test]
fn a_buffer_that_is_also_another_argument_is_copied_and_a_refused_call_consumes_nothing() {
    let b = ComputationBuilder::new("mirror");
    let [x, y] = ["x", "y"].map(|name| b.parameter(name, Shape::array::<f32>([64])));
    let computation = b.build(x + y.reverse([0])).unwrap().donating([0]).unwrap();
    for backend in BACKENDS {
        let executable = compile(&Client::new(), &computation, backend);
        let buffer = Buffer::new(Array1::range(0_f32, 64., 1.)).unwrap();
        assert_fails(executable.execute((&buffer, 1)), ErrorKind::InvalidArgument, "parameter 1");
        assert_eq!(floats(executable.execute((&buffer, &buffer)).unwrap()), [63.; 64]);
        assert!(buffer.is_deleted());
    }
}

#[test]
fn a_training_loop_that_donates_allocates_no_array_memory() {
    const SIDE: usize = 48;
    let b = ComputationBuilder::new("step");
    let matrix = Shape::array::<f32>([SIDE, SIDE]);
    let state = b.parameter("state", Shape::tuple([matrix.clone(), matrix.clone()]));
    let (weights, x) = (state.element(0), b.parameter("x", matrix));
    let momentum = 0.5 * state.element(1) + x.t().dot(x.dot(weights) - x);
    let step = b.build((weights - 0.25 * momentum, momentum)).unwrap();
    let (x, zeros) = (Array2::<f32>::eye(SIDE), Array2::<f32>::zeros([SIDE, SIDE]));

    let train = |step: &Computation| {
        let step = compile(&Client::with_threads(1).unwrap(), step, Backend::Jit);
        let mut state = Buffer::from(step.execute(((&zeros, &zeros), &x)).unwrap());
        let counted = allocations::during(|| (0..60).for_each(|_| state = step.execute((&state, &x)).unwrap().into()));
        (state.to_literal().unwrap(), counted.largest_bytes)
    };
    let ((expected, copying), (trained, donating)) = (train(&step), train(&step.donating([0]).unwrap()));
    assert!(copying >= 4 * SIDE * SIDE && donating < 1024, "{copying} and {donating} bytes");
    assert_eq!(trained, expected);
    let (weights, _): (Array2<f32>, Tensor) = trained.try_into().unwrap();
    assert!((weights - x).iter().all(|error| error.abs() < 1e-5));
}

/// Each result may be a parameter, another result, or something that reads parameters out of place.
#[test]
fn donation_changes_no_result_of_random_programs() {
    let client = Client::new();
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let side = [2, 4, 9, 24][seed as usize % 4];
        let b = ComputationBuilder::new("random");
        let mut values: Vec<Value> = (0..3).map(|_| b.parameter("x", Shape::array::<i32>([side, side]))).collect();
        for _ in 0..random.usize(1..5) {
            let [x, y] = [(); 2].map(|()| values[random.usize(..values.len())]);
            let turn = |(n, x, y): (_, _, _)| (n + 1, Value::t(y), x + y);
            values.push(match random.u8(..8) {
                0 => x + y,
                1 => x.t() - y,
                2 => x.reverse([0]),
                3 => x.dot(y),
                4 => x.dynamic_update_slice(y.slice(ndarray::s![0..1, 0..2]), (b.constant(1), b.constant(0))),
                5 => b.while_loop((b.constant(0), x, y), |(n, ..)| n.lt(3), turn).1,
                6 => b.if_else(x.sum([0, 1]).gt(0), || y, || x * 3),
                _ => x.sort() + y.sum([0, 1]),
            });
        }
        let results = (0..3).map(|_| values[values.len() - 1 - random.usize(..values.len().min(5))]);
        let computation = b.build(b.tuple(results)).unwrap();
        let inputs = [(); 3].map(|()| Array2::from_shape_simple_fn([side, side], || random.i32(-9..9)));
        let expected = compile(&client, &computation, Backend::Interpreter).execute(&inputs).unwrap();

        let donating = computation.donating((0..3).filter(|_| random.u8(..4) > 0)).unwrap();
        let options = CompileOptions { cramped: random.bool(), ..CompileOptions::default() };
        let executable = client.compile(&donating, &options).unwrap();
        let owned = inputs.each_ref().map(|input| Tensor::try_from(input).unwrap());
        assert!(executable.execute(owned).unwrap() == expected, "seed {seed}:\n{}", donating.to_stablehlo());
        assert!(executable.execute(&inputs).unwrap() == expected, "seed {seed}");
    }
}

#[test]
fn donation_is_read_from_stablehlo_and_written_back() {
    let text = |position: i32| {
        format!(
            "func.func @main(%a: tensor<8xf32> {{mhlo.sharding = \"{{replicated}}\", jax.buffer_donor = true}},
               %b: tensor<8xf32> {{tf.aliasing_output = {position} : i32}}, %c: tensor<8xf32> {{}})
               -> (tensor<8xf32>, tensor<8xf32>) {{
               %0 = stablehlo.add %a, %b : tensor<8xf32>
               %1 = stablehlo.subtract %c, %b : tensor<8xf32>
               return %0, %1 : tensor<8xf32>, tensor<8xf32> }}"
        )
    };
    let donations = |text: &str| -> Vec<_> {
        let computation = Computation::from_stablehlo(text).unwrap();
        computation.signature().parameters.iter().map(|parameter| parameter.donation).collect()
    };
    let computation = Computation::from_stablehlo(&text(0)).unwrap();
    assert_eq!(donations(&computation.to_stablehlo()), [Some(Donation::AnyResult), Some(Donation::Result(0)), None]);
    let generic = r#""func.func"() <{arg_attrs = [{}, {tf.aliasing_output = 0 : i32}], sym_name = "main",
        function_type = (tensor<f32>, tensor<f32>) -> tensor<f32>}> ({
        ^bb0(%a: tensor<f32>, %b: tensor<f32>): "func.return"(%a) : (tensor<f32>) -> () }) : () -> ()"#;
    assert_eq!(donations(generic), [None, Some(Donation::Result(0))]);

    let arguments = [1_f32, 2., 7.].map(|value| Literal::try_from([value; 8]).unwrap());
    let places = arguments.each_ref().map(address);
    let (sum, difference): (Literal, Literal) =
        computation.compile().unwrap().execute(arguments).unwrap().try_into().unwrap();
    assert_eq!([address(&difference), address(&sum)], places[..2]);
    assert_eq!((floats(sum), floats(difference)), (vec![3.; 8], vec![5.; 8]));

    assert_fails(
        Computation::from_stablehlo(&text(2)),
        ErrorKind::InvalidProgram,
        ":2:16: `tf.aliasing_output` must be",
    );
    assert_fails(computation.donating([3]), ErrorKind::InvalidArgument, "main has no parameter 3");
}

#[test]
fn results_go_into_the_callers_memory() {
    let b = ComputationBuilder::new("double_and_sum");
    let x = b.parameter("x", Shape::array::<f32>([2]));
    let computation = b.build((x * 2.0, x.sum([0]))).unwrap();
    let x = array![1_f32, 2.];
    for (computation, backend) in
        [computation.donating([0]).unwrap(), computation].iter().flat_map(|c| BACKENDS.map(|b| (c, b)))
    {
        let executable = compile(&Client::new(), computation, backend);
        let (mut rows, mut sum) = (Array2::<f32>::ones([3, 2]), 0_f32);
        executable.execute_into(&x, (rows.row_mut(1), &mut sum)).unwrap();
        assert_eq!((&rows, sum), (&array![[1., 1.], [2., 4.], [1., 1.]], 3.));

        let original = Tensor::new([2], &[0_f32; 2]).unwrap();
        let mut tensors = vec![original.clone(), Tensor::scalar(0_f32)];
        executable.execute_into(&x, &mut tensors).unwrap();
        assert_eq!([tensors[0].as_slice::<f32>().unwrap(), original.as_slice().unwrap()], [[2., 4.], [0., 0.]]);

        let refused = |outcome, text| assert_fails(outcome, ErrorKind::InvalidArgument, text);
        refused(
            executable.execute_into(&x, (rows.row_mut(0), &mut 0_f64)),
            "result 1 is f32[], but its output is f64[]",
        );
        refused(executable.execute_into(&x, (rows.slice_mut(s![..2, 0]), &mut sum)), "not dense and row-major");
        refused(executable.execute_into(&x, rows.row_mut(0)), "result is 2, but the number of outputs is 1");
        refused(executable.execute_into(&x, (rows.row_mut(0), &mut sum, &mut 0_i32)), "the number of outputs is 3");
        assert_eq!(rows.row(0), array![1., 1.]);
    }
}

#[test]
fn a_failed_run_leaves_zeros_in_its_outputs() {
    let b = ComputationBuilder::new("checked");
    let x = b.parameter("x", Shape::scalar::<i32>());
    x.expect_eq(b.constant(0));
    let (executable, mut output) = (b.build(x + 1).unwrap().compile().unwrap(), 9);
    assert_fails(executable.execute_into(5, &mut output), ErrorKind::CheckFailed, "");
    assert_eq!(output, 0);
}
