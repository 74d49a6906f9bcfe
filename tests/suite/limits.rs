//! What is within the limits works on a small stack, and what is past them is refused.

use tensorlift::limits::{DEPTH, LIST_ENTRIES, OPS, PROCESSES, RANK};
use tensorlift::{
    Backend, Client, CompileOptions, Computation, ComputationBuilder, ErrorKind, Result, Shape, Tensor, Value,
};

/// The stack that Rust gives a new thread.
fn on_a_small_stack(work: impl FnOnce() + Send) {
    std::thread::scope(|scope| _ = std::thread::Builder::new().stack_size(2 << 20).spawn_scoped(scope, work).unwrap());
}

/// The client's caches hold the program, so it is dropped here too.
fn expect_on_both_backends(computation: &Computation, inputs: &[Tensor], expected: &Tensor) {
    for backend in [Backend::Interpreter, Backend::Jit] {
        let options = CompileOptions { backend, ..CompileOptions::default() };
        let results = Client::new().compile(computation, &options).unwrap().run(inputs).unwrap();
        assert_eq!(results, std::slice::from_ref(expected), "{backend:?}");
    }
}

#[track_caller]
fn expect_refusal(outcome: Result<Computation>, message: &str) {
    let error = outcome.unwrap_err();
    assert!(error.message().contains(message) && error.origin().is_some(), "{error}");
    assert_eq!(error.kind(), ErrorKind::ResourceExhausted, "{error}");
}

#[test]
fn a_chain_of_a_million_ops_overflows_no_stack() {
    const STEPS: usize = 500_000;
    on_a_small_stack(|| {
        // Built on arrays, it becomes kernels. Read as scalars, it becomes straight-line code.
        let b = ComputationBuilder::new("chain");
        let [x, y] = ["x", "y"].map(|name| b.parameter(name, Shape::array::<u32>([8])));
        let built = b.build((0..STEPS).fold(x, |x, _| x * y + y)).unwrap();
        drop(b);
        let values = [1, 3, (0..STEPS).fold(1_u32, |x, _| x.wrapping_mul(3).wrapping_add(3))];
        let [x, y, expected] = values.map(|value| Tensor::new([8], &[value; 8]).unwrap());
        expect_on_both_backends(&built, &[x, y], &expected);

        let read = Computation::from_stablehlo(&built.to_stablehlo().replace("<8x", "<")).unwrap();
        drop(built);
        let [x, y, expected] = values.map(Tensor::scalar);
        expect_on_both_backends(&read, &[x, y], &expected);
    });
}

/// Puts what a closure adds into a region.
type Wrapper = for<'b> fn(Value<'b>, &dyn Fn(Value<'b>) -> Value<'b>) -> Value<'b>;

const WRAPPERS: [Wrapper; 2] = [
    |x, inner| x.builder().if_else(x.lt(5), || inner(x), || -x),
    |x, inner| x.builder().while_loop(x, |x| x.lt(5), inner),
];

/// Adds 7 to its parameter, `depth` regions deep.
fn nested(wrap: Wrapper, depth: usize) -> Result<Computation> {
    fn level(wrap: Wrapper, x: Value<'_>, left: usize) -> Value<'_> {
        if left == 0 { x + 7 } else { wrap(x, &|x| level(wrap, x, left - 1)) }
    }
    let b = ComputationBuilder::new("nested");
    b.build(level(wrap, b.parameter("x", Shape::scalar::<i32>()), depth - 1))
}

/// Applies a computation so many times.
fn calling(callee: &Computation, times: usize) -> Result<Computation> {
    let b = ComputationBuilder::new("caller");
    b.build((0..times).fold(b.parameter("x", Shape::scalar::<i32>()), |x, _| b.call(callee, [x])))
}

#[test]
fn regions_and_calls_nest_as_deeply_as_the_limit_and_no_further() {
    on_a_small_stack(|| {
        let calls = |depth| (1..depth).try_fold(nested(WRAPPERS[0], 1)?, |callee, _| calling(&callee, 1));
        let kinds: [&dyn Fn(usize) -> Result<Computation>; _] =
            [&|depth| nested(WRAPPERS[0], depth), &|depth| nested(WRAPPERS[1], depth), &calls];
        for build in kinds {
            let read = Computation::from_stablehlo(&build(DEPTH).unwrap().to_stablehlo()).unwrap();
            expect_on_both_backends(&read, &[Tensor::scalar(1)], &Tensor::scalar(8));
            for depth in [DEPTH + 1, 1_000_000] {
                expect_refusal(build(depth), "regions and calls nest more than 100 deep");
            }
        }
    });
}

#[test]
fn text_that_nests_too_deeply_is_refused() {
    let calls = |callee: usize| format!("func.call @f{callee}() : () -> ()\n");
    let chain: String = (1..5000).map(|n| format!("func.func @f{n}() {{ {} return }}\n", calls(n - 1))).collect();
    let chain = |entry: String| format!("func.func @f0() {{ return }} {chain} func.func @main() {{ {entry} return }}");
    for text in [
        chain(calls(4999)),
        // Each function is then already known by the time that the next one calls it.
        chain((0..5000).map(calls).collect()),
        format!("func.func @f(%t: {}", "tuple<".repeat(100_000)),
        format!("func.func @f(%i: tensor<i32>) {{ {}", "\"stablehlo.case\"(%i) ({".repeat(100_000)),
        "module {".repeat(100_000),
    ] {
        on_a_small_stack(|| expect_refusal(Computation::from_stablehlo(&text), "nest more than 100 deep"));
    }
}

#[test]
fn calls_that_double_at_each_level_are_refused() {
    let doubled = (0..60).try_fold(nested(WRAPPERS[0], 1).unwrap(), |callee, _| calling(&callee, 2));
    expect_refusal(doubled, &format!("more than {OPS} ops"));
}

#[test]
fn tuples_are_limited_in_depth_and_in_size() {
    let wrapped = |times: usize, copies: usize| {
        let b = ComputationBuilder::new("tuples");
        b.build((0..times).fold(b.parameter("x", Shape::scalar::<i32>()), |inner, _| b.tuple(vec![inner; copies])))
    };
    on_a_small_stack(|| {
        let read = Computation::from_stablehlo(&wrapped(DEPTH, 1).unwrap().to_stablehlo()).unwrap();
        expect_on_both_backends(&read, &[Tensor::scalar(1)], &Tensor::scalar(1));
        expect_refusal(wrapped(DEPTH + 1, 1), "tuples nest more than 100 deep");
        expect_refusal(wrapped(9, 110), "a tuple has more than 1048576 elements");
    });
}

#[test]
fn ranks_and_sizes_are_limited() {
    let taking = |sizes: &str, count: usize| {
        let parameters: Vec<_> = (0..count).map(|number| format!("%{number}: tensor<{sizes}i8>")).collect();
        Computation::from_stablehlo(&format!("func.func @main({}) {{ return }}", parameters.join(", ")))
    };
    taking(&"1x".repeat(RANK), 1).unwrap();
    expect_refusal(taking(&"1x".repeat(RANK + 1), 1), "has more than 64 axes");
    taking("4503599627370496x", 16).unwrap().compile().unwrap();
    expect_refusal(taking("4503599627370497x", 1), "is too large to address");
    expect_refusal(taking("4294967296x4294967296x", 1), "is too large to address");
    expect_refusal(taking("99999999999999999999999x", 1), "is too large to address");
    expect_refusal(taking("4503599627370496x", 17), "the parameters and results take more than");
}

#[test]
fn wide_tuples_have_aliases_so_that_their_text_is_short() {
    let b = ComputationBuilder::new("wide");
    let wide = Shape::tuple(vec![Shape::scalar::<i32>(); 1000]);
    let text = b.build(b.parameter("t", Shape::tuple([wide.clone(), wide]))).unwrap().to_stablehlo();
    assert!(text.starts_with("!tuple0 = tuple<") && text.len() < 1 << 20);
    let inputs: Vec<_> = (0..2000).map(Tensor::scalar).collect();
    assert_eq!(Computation::from_stablehlo(&text).unwrap().compile().unwrap().run(&inputs).unwrap(), inputs);

    let doubling: String = (0..60).map(|level| format!("!t{} = tuple<!t{level}, !t{level}>\n", level + 1)).collect();
    let text = format!("!t0 = tensor<f32>\n{doubling}");
    expect_refusal(Computation::from_stablehlo(&text), "a tuple has more than 1048576 elements");
}

/// Either would take hours or tens of gigabytes if a name cost as much as the tuple that it stands for.
#[test]
fn naming_a_wide_tuple_costs_only_its_name() {
    let b = ComputationBuilder::new("wide");
    let wide = Shape::tuple(vec![Shape::scalar::<i32>(); 100_000]);
    let computation = b.build(b.parameter("t", wide.clone())).unwrap();
    assert_eq!(Computation::from_stablehlo(&computation.to_stablehlo()).unwrap().signature().result, wide);

    let doubling: String = (0..17).map(|level| format!("!t{} = tuple<!t{level}, !t{level}>\n", level + 1)).collect();
    let aliases: String = (0..10_000).map(|number| format!("!x{number} = tuple<!t17, !t17>\n")).collect();
    let wrapping = |times: usize| {
        let ops: String =
            (0..times).map(|number| format!("%{number} = stablehlo.tuple %t, %t : !x{number}\n")).collect();
        let main = format!("func.func @main(%t: !t17) {{\n{ops}return\n}}");
        Computation::from_stablehlo(&format!("!t0 = tensor<f32>\n{doubling}{aliases}{main}"))
    };
    wrapping(2).unwrap();
    expect_refusal(wrapping(10_000), "take and give more than 16777216 tuple elements");
}

#[test]
fn lists_in_attributes_are_limited_above_what_the_most_processes_need() {
    let with = |op: String| {
        let text = format!("func.func @main(%x: T) {{ %y = {op} : (T) -> T return }}").replace('T', "tensor<f32>");
        Computation::from_stablehlo(&text)
    };
    let ring: Vec<_> = (0..PROCESSES).map(|from| [from, (from + 1) % PROCESSES]).collect();
    let pairs = format!("source_target_pairs = dense<{ring:?}> : tensor<{PROCESSES}x2xi64>");
    with(format!("\"stablehlo.collective_permute\"(%x) {{{pairs}}}")).unwrap();
    for op in [
        format!("stablehlo.transpose %x, dims = {:?}", [0; LIST_ENTRIES + 1]),
        format!("stablehlo.slice %x [{}]", "0:1, ".repeat(LIST_ENTRIES + 1)),
        "\"stablehlo.transpose\"(%x) {permutation = dense<0> : tensor<1000000000000xi64>}".to_owned(),
    ] {
        expect_refusal(with(op), "has more than 16384 entries");
    }
}

/// A reduction of three integers, in whose kernel thousands of scalars are in use at once.
pub fn large_frame() -> Computation {
    let b = ComputationBuilder::new("frame");
    let x = b.parameter("x", Shape::array::<i64>([3]));
    let folded = x.reduce(b.constant(0_i64), [0], |sum, next| {
        let terms =
            Vec::from_iter(std::iter::successors(Some(sum - next), |&term| Some(term * term + next)).take(12_000));
        terms.into_iter().rev().reduce(|later, term| term - later).unwrap()
    });
    b.build(folded).unwrap()
}

#[test]
fn a_product_of_too_many_terms_is_refused() {
    let b = ComputationBuilder::new("terms");
    let x = b.parameter("x", Shape::array::<f32>([1 << 21, 1 << 21]));
    let error = b.build(x.dot(x)).unwrap().compile().unwrap_err();
    assert!(error.kind() == ErrorKind::ResourceExhausted && error.to_string().contains("terms in all"), "{error}");
}
