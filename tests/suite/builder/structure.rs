//! Parameters, results, plain scalars, metadata, and the lines that errors point to.

use tensorlift::{Backend, CompileOptions, Computation, ComputationBuilder, Literal, OpMetadata, Shape, Value};

use crate::ops::data::tensor;

fn interpret(computation: &Computation, arguments: impl tensorlift::Argument) -> Literal {
    let options = CompileOptions { backend: Backend::Interpreter, ..CompileOptions::default() };
    computation.compile_with(&options).unwrap().execute(arguments).unwrap()
}

#[test]
fn explicit_parameter_numbers_may_come_in_any_order() {
    let b = ComputationBuilder::new("difference");
    let subtrahend = b.parameter_at(1, "subtrahend", Shape::scalar::<i32>());
    let minuend = b.parameter("minuend", Shape::scalar::<i32>());
    let difference = b.build(minuend - subtrahend).unwrap();
    assert_eq!(difference.signature().parameters[0].name, "minuend");
    assert_eq!(interpret(&difference, (10, 3)), 7.into());
}

#[test]
fn parameter_numbers_have_no_gaps_or_repeats() {
    let b = ComputationBuilder::new("gap");
    let error = b.build(b.parameter_at(1, "x", Shape::scalar::<i32>())).unwrap_err();
    assert_eq!(error.message(), "parameter: `x` has number 1, but none has number 0");
    b.parameter("y", Shape::scalar::<i32>());
    let error = b.build(b.parameter("z", Shape::scalar::<i32>())).unwrap_err();
    assert_eq!(error.message(), "parameter: `z` and `x` both have number 1");
}

#[test]
fn a_parameter_declared_in_a_closure_belongs_to_the_computation() {
    let b = ComputationBuilder::new("count");
    let count = b.while_loop(b.constant(0), |i| i.lt(b.parameter("limit", Shape::scalar::<i32>())), |i| i + 2);
    assert_eq!(interpret(&b.build(count).unwrap(), 5), 6.into());
}

#[test]
fn a_closure_captures_only_the_element_of_a_tuple_that_it_uses() {
    let b = ComputationBuilder::new("weighted");
    let digits = b.parameter("digits", Shape::array::<i32>([3]));
    let both = b.tuple([digits, b.constant(10)]);
    let number = digits.reduce(0, [0], |number, digit| number * both.element(1) + digit);
    assert_eq!(interpret(&b.build(number).unwrap(), tensor([4, 0, 2])), 402.into());
}

#[test]
fn build_last_gives_the_last_op_added() {
    let b = ComputationBuilder::new("last");
    assert_eq!(b.build_last().unwrap_err().message(), "the computation `last` has no ops");
    let x = b.constant([3, 1, 2]);
    x.sum([0]).expect_eq(b.constant(6) + 0);
    x.reduce(1, [0], |a, b| a * b + 1);
    assert_eq!(interpret(&b.build_last().unwrap(), ()), 11.into());
    x.top_k(1);
    assert_eq!(interpret(&b.build_last().unwrap(), ()), ([3], [0]).try_into().unwrap());
}

#[test]
fn plain_scalars_take_the_type_of_the_value_on_either_side() {
    let b = ComputationBuilder::new("scalars");
    let (float, byte) = (b.constant(4.0_f32), b.constant(200_u8));
    let mut total = (1.0 - float).abs() / 2 + 0.25_f32;
    total *= 2;
    let results = (
        total,
        255 - byte,
        byte >> 1,
        b.constant(-8_i8) >> 1,
        byte * 2.0,
        true ^ float.gt(3),
        float.lt(0).select(float, 9),
    );
    let expected = (3.5_f32, 55_u8, 100_u8, -4_i8, 144_u8, false, 9.0_f32);
    assert_eq!(interpret(&b.build(results).unwrap(), ()), expected.try_into().unwrap());
}

#[test]
fn build_reports_the_first_error_at_the_users_line() {
    let b = ComputationBuilder::new("lines");
    let x = b.parameter("x", Shape::array::<f32>([8, 3]));
    let (wrong, line) = (x.dot(x), line!());
    let later = (wrong + 1).sum([7]).element(2);
    let error = b.build(later).unwrap_err();
    let cause = "dot_general: contracting sizes differ: axis 1 of f32[8,3] is 3, axis 0 of f32[8,3] is 8";
    assert_eq!(error.to_string(), format!("{}:{line}:28: {cause}", file!()));
    assert_eq!(later.shape(), Err(error.clone()));
    assert_eq!(b.build(x).unwrap_err(), error);
}

#[test]
fn operators_composite_ops_and_closures_report_the_users_line() {
    type Case = for<'b> fn(&'b ComputationBuilder, Value<'b>) -> (Value<'b>, u32);
    let cases: [Case; _] = [
        |_, x| (x + x.t(), line!()),
        |_, x| (1 << x, line!()),
        |_, x| (!x, line!()),
        |_, x| (x.max([5]), line!()),
        |_, x| (x.sum([0, 1]).sort(), line!()),
        |_, x| (x.unpack::<[Value<'_>; 2]>()[0], line!()),
        |b, x| (b.random_normal(Shape::array::<f32>([2]), x, 1), line!()),
        |_, x| (x.layer_norm(x.t(), 0, 0.0), line!()),
        |b, x| {
            let mut line = 0;
            let (last, ()) = b.scan(x, x, |carry, _| {
                line = line!() + 1;
                (!carry, ())
            });
            (last, line)
        },
        |_, x| {
            let mut line = 0;
            let reduced = x.reduce(0, [0], |a, b| {
                line = line!() + 1;
                a & b
            });
            (reduced, line)
        },
    ];
    for case in cases {
        let b = ComputationBuilder::new("lines");
        let (result, line) = case(&b, b.parameter("x", Shape::array::<f32>([2, 3])));
        let error = b.build(result).unwrap_err();
        let origin = error.origin().unwrap();
        assert_eq!((origin.file.as_deref(), origin.line), (Some(file!()), line), "{error}");
    }
}

#[test]
fn metadata_applies_to_the_ops_added_while_it_is_set() {
    let b = ComputationBuilder::new("metadata");
    let (op_type, op_name) = (Some("Input".into()), Some("encoder/x".into()));
    b.set_metadata(OpMetadata { op_type, op_name, source: Some(("model.py".into(), 12)) });
    let x = b.parameter("x", Shape::scalar::<f32>());
    b.clear_metadata();
    let computation = b.build(x + b.parameter("y", Shape::scalar::<f32>())).unwrap();
    let [x, y] = [0, 1].map(|number| computation.signature().parameters[number].origin.clone());
    assert_eq!(x.to_string(), "model.py:12 (Input encoder/x)");
    assert_eq!((y.file.as_deref(), y.label), (Some(file!()), None));
}

#[test]
fn a_value_from_another_builder_is_refused() {
    let (first, second) = (ComputationBuilder::new("first"), ComputationBuilder::new("second"));
    let (own, foreign) = (first.constant([1, 2]), second.constant(1));
    let error = first.build(own + foreign).unwrap_err();
    assert_eq!(error.message(), "a value from the builder `second` is used in the builder `first`");
    assert!(second.build(foreign).is_ok());
}

#[test]
fn a_value_cannot_leave_its_closure() {
    let b = ComputationBuilder::new("escape");
    let mut inner = None;
    let result = b.while_loop(b.constant(0), |i| i.lt(3), |i| *inner.insert(i + 1));
    let error = b.build(result + inner.unwrap()).unwrap_err();
    assert_eq!(error.message(), "a value made inside the closure of an op is used outside that closure");
}

#[test]
fn a_computation_read_from_stablehlo_can_be_called() {
    let text = "func.func @main(%x: tensor<i32>) -> tensor<i32> {
        %y = stablehlo.multiply %x, %x : tensor<i32>
        return %y : tensor<i32>
    }";
    let square = Computation::from_stablehlo(text).unwrap();
    let b = ComputationBuilder::new("caller");
    assert_eq!(interpret(&b.build(b.call(&square, [b.constant(7)]) + 1).unwrap(), ()), 50.into());
}

#[test]
fn a_binding_keeps_values_by_number_and_reports_at_its_users_line() {
    let b = ComputationBuilder::new("bound");
    b.set_metadata(OpMetadata { source: Some(("model.py".into(), 7)), ..OpMetadata::default() });
    assert_eq!(b.build_last().unwrap_err().to_string(), "model.py:7: the computation `bound` has no ops");
    let (three, four) = (b.constant(3).number(), b.constant(4).number());
    assert_eq!(interpret(&b.build(b.value(three) - b.value(four)).unwrap(), ()), (-1).into());
    b.value(1000);
    b.fail("a later fault");
    assert_eq!(b.build_last().unwrap_err().to_string(), "model.py:7: `bound` has no value 1000");
}
