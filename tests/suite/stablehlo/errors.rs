//! Bad text is an error that says what and where, and never a panic.

use tensorlift::ErrorKind::{self, InvalidProgram, Unsupported};
use tensorlift::{Computation, Error};

use super::expand;
use super::reading::FROM_JAX;

#[track_caller]
fn refusal(text: &str) -> Error {
    Computation::from_stablehlo(&expand(text)).expect_err(text)
}

#[test]
fn a_bad_op_is_named_with_its_line() {
    #[rustfmt::skip]
    let cases: &[(&str, ErrorKind, &str)] = &[
        ("%0 = stablehlo.add %x, %y : ([2xf32], [3xf32]) -> [2xf32]", InvalidProgram, "f32[2] and f32[3]"),
        ("%0 = stablehlo.add %x, %x : [3xf32]", InvalidProgram, "stablehlo.add: gives [f32[2]], but is declared to give [f32[3]]"),
        ("%0 = stablehlo.convert %x : ([3xf32]) -> [2xi32]", InvalidProgram, "operand 0 is f32[2], but is declared as f32[3]"),
        ("%0 = stablehlo.abs %z : [2xf32]", InvalidProgram, "%z is not defined"),
        ("%0 = stablehlo.abs %x#1 : [2xf32]", InvalidProgram, "%x#1 is not defined"),
        ("%x = stablehlo.abs %y : [3xf32]", InvalidProgram, "%x is defined twice"),
        ("%0:2 = stablehlo.abs %x : ([2xf32]) -> [2xf32]", InvalidProgram, "2 results are named, but 1 have types"),
        ("%0 = stablehlo.transpose %x : ([2xf32]) -> [2xf32]", InvalidProgram, "the attribute `permutation` is missing"),
        ("%0 = stablehlo.reverse %x, dims = [-1] : [2xf32]", InvalidProgram, "`dimensions` must be made of integers in range"),
        ("%0 = stablehlo.compare LT, %x, %x, SIGNED : ([2xf32], [2xf32]) -> [2xi1]", InvalidProgram, "cannot compare f32[2] as SIGNED"),
        ("%0 = stablehlo.constant dense<[[1], [2, 3], []]> : [3x1xi8]", InvalidProgram, "does not have the shape s8[3,1]"),
        ("%0 = stablehlo.constant dense<[1]> : [1000000000000xi8]", InvalidProgram, "does not have the shape"),
        ("%0 = stablehlo.constant dense<\"0x0102\"> : [3xi8]", InvalidProgram, "does not have the shape"),
        ("%0 = stablehlo.constant dense<\"0x0g\"> : [1xi8]", InvalidProgram, "bad hexadecimal literal"),
        ("%0 = stablehlo.constant dense<256> : [i8]", InvalidProgram, "`256` is not a valid s8"),
        ("%0 = stablehlo.constant dense<-1> : [ui8]", InvalidProgram, "`-1` is not a valid u8"),
        ("%0 = stablehlo.constant dense_resource<weights> : [2xf32]", InvalidProgram, "no data for dense_resource<weights>"),
        ("%0 = stablehlo.get_tuple_element %x[0] : ([2xf32]) -> [2xf32]", InvalidProgram, "not a tuple"),
        ("%t = stablehlo.tuple %x : tuple<[2xf32]> %0 = stablehlo.abs %t : (tuple<[2xf32]>) -> [2xf32]", InvalidProgram, "not (f32[2])"),
        ("%0 = stablehlo.convert %x : ([2xf32]) -> tensor<?xf32>", Unsupported, "a dynamic shape is not supported, in tensor<?xf32>"),
        ("%0 = stablehlo.convert %x : ([2xf32]) -> tensor<2xf8E4M3FN>", Unsupported, "the element type f8E4M3FN"),
        ("%0 = stablehlo.uniform_quantize %x : ([2xf32]) -> tensor<2x!quant.uniform<i8:f32, 1.0>>", Unsupported, "!quant.uniform"),
        ("%0 = stablehlo.async_done : [ui32]", Unsupported, "stablehlo.async_done: this op is not supported"),
        ("%0 = stablehlo.real_dynamic_slice %x, %n, %n, %n : ([2xf32], [1xi64], [1xi64], [1xi64]) -> [1xf32]", Unsupported, "not constants"),
        ("func.call @nowhere() : () -> ()", InvalidProgram, "@nowhere is not defined"),
        ("func.call @main(%x, %y, %n) : ([2xf32], [3xf32], [1xi64]) -> ()", Unsupported, "@main is recursive"),
    ];
    for &(op, kind, message) in cases {
        let error = refusal(&format!("func.func @main(%x: [2xf32], %y: [3xf32], %n: [1xi64]) {{\n{op}\nreturn }}"));
        assert!(error.message().contains(message), "{op}: {error}");
        assert_eq!((error.kind(), error.origin().unwrap().line), (kind, 2), "{op}: {error}");
    }
}

#[test]
fn a_bad_module_is_refused() {
    for (text, message) in [
        ("", "the text has no function"),
        ("func.func @f() { return } func.func @g() { return }", "there is no @main among the program's 2 functions"),
        ("func.func @f() { return } func.func @f() { return }", "@f is defined twice"),
        ("func.func @f(%x: [f32]) -> [i32] { return %x : [f32] }", "@f: result 0 is f32[], but is declared as s32[]"),
        ("func.func @f() { }", "expected an op, but found `}`"),
        ("module { func.func @f() { return }", "expected a module or a function, but the text ends"),
        ("def f(x):", "expected a module or a function, but found `def`"),
    ] {
        assert_eq!(refusal(text).message(), message);
    }
}

#[test]
fn damaged_text_never_panics() {
    let mut random = fastrand::Rng::with_seed(3);
    let samples: Vec<_> = super::ops::programs().chain([FROM_JAX.to_owned()]).collect();
    let oddities = ["é", "\"", "-1", "0", "99999999999999999999", "9223372036854775807", "dense<>", "[]", "loc(", "%x"];
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..10_000 {
        let sample = &samples[random.usize(..samples.len())];
        let mut pieces: Vec<_> = sample.split_inclusive(|character: char| !character.is_alphanumeric()).collect();
        let (place, other) = (random.usize(..pieces.len()), pieces[random.usize(..pieces.len())]);
        let odd = oddities[random.usize(..oddities.len())].to_owned()
            + pieces[place].trim_start_matches(char::is_alphanumeric);
        match random.u8(..8) {
            0 => pieces.truncate(place),
            1 | 2 => pieces[place] = "",
            3 | 4 => pieces[place] = other,
            _ => pieces[place] = &odd,
        }
        match Computation::from_stablehlo(&pieces.concat()) {
            Ok(computation) => {
                accepted += usize::from(Computation::from_stablehlo(&computation.to_stablehlo()).is_ok())
            }
            Err(error) => refused += usize::from(error.origin().is_some()),
        }
    }
    assert!(accepted > 100 && accepted + refused == 10_000, "{accepted} were accepted, and {refused} refused");
}
