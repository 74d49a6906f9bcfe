//! How derivatives nest, what they leave alone, and what they refuse.

use tensorlift::{
    Computation, ComputationBuilder, ElementType, ErrorKind, FftKind, ReplicaGroups, Shape, Tensor, Value,
};

use super::{elements, run};

fn vector(elements: &[f64]) -> Tensor {
    Tensor::new([elements.len()], elements).unwrap()
}

#[test]
fn a_captured_value_is_a_constant_of_the_inner_derivative_only() {
    let b = ComputationBuilder::new("nested");
    let x = b.parameter("x", Shape::scalar::<f64>());
    let confusable = b.grad(x, |x| x * b.grad(x, |y| x + y));
    let mixed = b.grad(x, |x| b.grad(x, |y| x * x * y));
    let fourth = b.grad(x, |x| b.grad(x, |x| b.grad(x, |x| b.grad(x, |x| x.pow(5)))));
    assert_eq!(run(&b.build((confusable, mixed, fourth)).unwrap(), &[3.0.into()]), [1.0, 6.0, 360.0]);
}

#[test]
fn values_after_the_loss_are_not_differentiated() {
    let b = ComputationBuilder::new("report");
    let x = b.parameter("x", Shape::array::<f64>([2]));
    let ((loss, report), gradient) = b.value_and_grad([x, x], |[x, _]| {
        let halved = b.while_loop(x, |x| x.max(0).gt(1), |x| x / 2);
        (x.square().sum(0), [halved, x.fft(FftKind::RealForward, [2]).abs()])
    });
    let results = run(&b.build((loss, report, gradient)).unwrap(), &[vector(&[1.0, 4.0])]);
    assert_eq!(results, [17.0, 0.25, 1.0, 5.0, 3.0, 2.0, 8.0, 0.0, 0.0]);
}

#[test]
fn effects_happen_once() {
    type Derivative = for<'b> fn(Value<'b>, &dyn Fn(Value<'b>) -> Value<'b>) -> Value<'b>;
    let derivatives: [Derivative; _] = [
        |x, function| x.builder().grad(x, |x| function(x).sum(0)),
        |x, function| x.builder().jvp(x, x, function).1,
        |x, function| x.builder().jacobian(x, function).sum(0),
        |x, function| {
            let (_, pull_back) = x.builder().vjp(x, function);
            x.builder().for_loop(0..20, x, |_, _| pull_back(x)) * 2 - pull_back(x)
        },
    ];
    for derivative in derivatives {
        let b = ComputationBuilder::new("noisy");
        let x = b.parameter("x", Shape::array::<f64>([2]));
        let noisy = |x| {
            b.for_loop(0..3, x, |_, x: Value| {
                x.expect_eq(x);
                x * b.random_uniform(Shape::array::<f64>([2]), 1, 2)
            })
        };
        let executable = b.build(derivative(x, &noisy)).unwrap().compile().unwrap();
        let slopes = elements(&executable.run(&[vector(&[1.0, 1.0])]).unwrap());
        assert!(slopes.iter().all(|slope| (1.0..8.0).contains(slope)), "{slopes:?}");
        assert_eq!(executable.checks_held(), 3);
    }
}

#[test]
fn the_way_back_sees_the_random_numbers_of_the_way_there() {
    let b = ComputationBuilder::new("dropout");
    let x = b.parameter("x", Shape::scalar::<f64>());
    let noisy = |x| b.for_loop(0..30, x, |_, x: Value| x * b.random_uniform(Shape::scalar::<f64>(), 1, 2).round());
    let results = run(&b.build(b.value_and_grad(x, noisy)).unwrap(), &[1.0.into()]);
    assert!(results[0] > 1.0 && results[0] == results[1], "{results:?}");
}

#[test]
fn a_jacobian_has_a_block_for_each_output_and_input() {
    let b = ComputationBuilder::new("blocks");
    let (x, scale) = (b.parameter("x", Shape::array::<f64>([2])), b.parameter("scale", Shape::scalar::<f64>()));
    let arguments = [vector(&[2.0, 3.0]), 5.0.into()];
    let tall = b.jacobian((x, scale), |(x, scale)| (b.stack([x * scale, x.reverse([0]).square()], 0), scale));
    assert_eq!(tall.shape().unwrap().to_string(), "((f64[2,2,2], f64[2,2]), (f64[2], f64[]))");
    let expected = [5.0, 0.0, 0.0, 5.0, 0.0, 6.0, 4.0, 0.0, 2.0, 3.0, 0.0, 0.0, 0.0, 0.0, 1.0];
    assert_eq!(run(&b.build(tall).unwrap(), &arguments), expected);
    let wide = b.jacobian((x, scale), |(x, scale)| [x.square().sum(0) * scale, x.max(0)]);
    assert_eq!(run(&b.build(wide).unwrap(), &arguments), [20.0, 30.0, 13.0, 0.0, 1.0, 0.0]);
    let hessian = b.jacobian(x, |x| b.grad(x, |x| x.pow(3).sum(0) + x.sum(0).square()));
    assert_eq!(run(&b.build(hessian).unwrap(), &arguments), [14.0, 2.0, 2.0, 20.0]);
    let none = x.slice_axis(0, ..0);
    let empty = b.tuple([b.jacobian(none, |none| x + none.sum(0)), b.jacobian(x, |_| none)]);
    assert_eq!(empty.shape().unwrap().to_string(), "(f64[2,0], f64[0,2])");
    assert_eq!(run(&b.build(empty).unwrap(), &arguments), [0.0; 0]);
}

#[test]
fn a_refusal_names_the_op_and_its_line() {
    type Function = for<'b> fn(Value<'b>) -> Value<'b>;
    #[rustfmt::skip]
    let cases: [(Function, u32, &str); _] = [
        (|x| x.builder().while_loop(x, |x| x.max(..).lt(9), |x| x * x), line!(), "while: reverse mode needs a loop whose"),
        (|x| x.builder().for_loop(x.builder().constant(0)..x.argmax(0).sum(0), x, |_, x| x * x), line!(), "while: reverse"),
        (|x| x.builder().for_loop(0..20, x, |_, x| x.qr().0), line!(), "qr: has no derivative rule; `stop_gradient`"),
        (|x| x.fft(FftKind::RealForward, [2]).abs(), line!(), "fft: has no derivative rule for complex numbers"),
        (|x| x.bitcast(ElementType::C128).real(), line!(), "bitcast_convert: has no derivative"),
        (|x| x.polygamma(1), line!(), "polygamma: has no derivative rule for its first operand"),
        (|x| x.builder().call_host("black_box", [x], x.shape().unwrap()), line!(), "custom_call: has no derivative rule"),
        (|x| x.all_reduce(&ReplicaGroups::all(2), |a, b| a * b), line!(), "all_reduce: has no derivative rule"),
        (|x| (x.builder().send(x, &[(0, 1)]), x.builder().receive(x.shape().unwrap(), &[(0, 1)])).1, line!(), "recv: has no"),
    ];
    for (function, line, message) in cases {
        let b = ComputationBuilder::new("refused");
        let x = b.parameter("x", Shape::array::<f64>([2, 2]));
        let held = b.grad(x, |x| (function(x).stop_gradient() + x).sum(..));
        assert!(b.build(held).is_ok(), "{message}");
        let error = b.build(b.grad(x, |x| function(x).sum(..))).unwrap_err();
        assert!(error.message().starts_with(message), "{error}");
        assert_eq!((error.kind(), error.origin().unwrap().line), (ErrorKind::Unsupported, line), "{error}");
    }
}

#[test]
fn a_refusal_in_text_names_its_line() {
    let text = "func.func @main(%x: tensor<f32>) -> tensor<f32> {
        %y = chlo.zeta %x, %x : tensor<f32>, tensor<f32> -> tensor<f32>
        return %y : tensor<f32>
    }";
    let error = Computation::from_stablehlo(text).unwrap().grad([0]).unwrap_err();
    assert!(error.to_string().starts_with("<program>:2:9: zeta: has no derivative rule for its first"), "{error}");
}

#[test]
fn misuse_is_an_error() {
    type Misuse = for<'b> fn(&'b ComputationBuilder, Value<'b>) -> Value<'b>;
    let cases: [(Misuse, &str); _] = [
        (|b, x| b.grad(x, |x| x), "grad: the function must give a float scalar, not f32[3]"),
        (|b, x| b.grad(x, |x| x.argmax(0)), "grad: the function must give a float scalar, not s32[]"),
        (
            |b, x| b.grad(x.argmax(0), |_| x.sum(0)),
            "grad: can differentiate only with respect to real floats, not s32[]",
        ),
        (
            |b, x| b.value_and_grad(x, |_| ()).1,
            "value_and_grad: the function must give a float scalar, or a tuple that starts with one, not ()",
        ),
        (|b, x| b.jvp(x, x.sum(0), |x| x).1, "jvp: the tangent must be f32[3], not f32[]"),
        (|b, x| b.vjp(x, |x| x.sum(0)).1(x), "vjp: the cotangent must be f32[], not f32[3]"),
        (|b, x| b.vjp(x, |x| x.sum(1)).1(x), "sum: f32[3] has no axis 1"),
        (|b, x| b.jacobian(x, |x| x.gt(0)), "jacobian: the function must give only floats, not pred[3]"),
    ];
    for (misuse, message) in cases {
        let b = ComputationBuilder::new("misuse");
        let error = b.build(misuse(&b, b.parameter("x", Shape::array::<f32>([3])))).unwrap_err();
        assert_eq!((error.message(), error.origin().unwrap().file.as_deref()), (message, Some(file!())));
    }
    let b = ComputationBuilder::new("square");
    let square = b.build(b.parameter("x", Shape::scalar::<f32>()).square()).unwrap();
    let messages = [vec![1], vec![0, 0]].map(|numbers| square.grad(numbers).unwrap_err().to_string());
    assert_eq!(messages[0], "cannot differentiate `square` by parameter 1: they are numbered from 0, and there are 1");
    assert_eq!(messages[1], "cannot differentiate `square` by parameter 0: it is listed twice");
}
