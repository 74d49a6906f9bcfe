//! Derivatives through loops, branches, calls and collectives, and what they cost.

use tensorlift::{
    Backend, Client, ClientOptions, CompileOptions, Computation, ComputationBuilder, ElementType, ReplicaGroups,
    RunOptions, Shape, Stage, Tensor, Value,
};

use super::differences::check;
use super::{assert_near, elements, run};

#[test]
fn scans() {
    check(8, |case| {
        let (b, length, width) = (case.b, case.size(1..=12), case.size(1..=3));
        let (weights, inputs) = (case.input(&[width, width]), case.input(&[width, length]).t());
        let initial = (case.input(&[width]), case.constant(1.0), b.constant(0));
        let ((last, scale, _), outputs) = b.scan(initial, (inputs, case.integers(&[length], 0..=2)), |carry, input| {
            let ((state, scale, count), (x, pick)) = (carry, input);
            let state = (weights.t().exp().dot(state) * scale + x).tanh() * count.convert(case.element).cos();
            ((state, scale * 0.9, count + pick), state.take(pick, 0) * x)
        });
        b.tuple([last * scale, outputs])
    });
}

#[test]
fn counted_loops_with_any_start_step_and_direction() {
    check(12, |case| {
        let (start, step, trips) = (case.offset(-3..=3), case.offset(1..=3), case.offset(0..=11));
        let (x, rate, end) = (case.input(&[2]), case.input(&[]), start + step * trips);
        let (sign, initial) =
            (if case.flip() { 1 } else { -1 }, [x, x.cos(), case.constant(ndarray::array![1.0, 2.0])]);
        let (_, carries) = case.b.while_loop(
            (case.b.constant(sign * start), initial),
            |(i, _)| if sign > 0 { i.lt(end) } else { i.gt(-end) },
            // The tangent reaches the last carry only on the second trip.
            |(i, [x, y, z])| (i + sign * step, [(z * rate + i.convert(case.element)).sin(), x, y]),
        );
        case.b.tuple(carries)
    });
}

#[test]
fn loops_and_branches_inside_each_other() {
    check(4, |case| {
        let (b, rows, gain) = (case.b, case.input(&[4, 3]), case.input(&[]));
        let inner = |x| b.for_loop(0..case.size(2..=3), x, |j, x: Value| (x * gain + rows.take(j, 0)).sin());
        b.for_loop(0..4, case.input(&[3]), |i, x| {
            let x = b.if_else(x.sum(0).gt(0), || inner(x), || x.exp() * rows.take(i, 0));
            x.dynamic_update_slice_axis(0, i, inner(x).slice_axis(0, ..1))
        })
    });
}

#[test]
fn branches() {
    check(10, |case| {
        let (b, dimensions) = (case.b, case.dimensions(0..=2));
        let (x, y, index) = (case.input(&dimensions), case.input(&dimensions), case.seed as i32 / 2 - 1);
        let (first, second) = b.case(b.constant(index).barrier(), 3, |branch| match branch {
            0 => (x.exp() * y.exp(), x),
            1 => (y.floor(), (x * y).tanh().sum(..) * x),
            _ => (x, x.sin().sin()),
        });
        b.tuple([first * x, second])
    });
}

#[test]
fn calls_and_derivatives_inside_a_loop() {
    let b = ComputationBuilder::new("energy");
    let [x, stiffness] = ["x", "stiffness"].map(|name| b.parameter(name, Shape::array::<f64>([2])));
    let energy = b.build((x * stiffness).cos().sum(0) * x.square().sum(0)).unwrap();
    check(2, |case| {
        let (b, stiffness) = (case.b, case.input(&[2]));
        let energy_at = |x| b.call(&energy, [x, stiffness].map(|each| each.convert(ElementType::F64)));
        b.for_loop(0..10, case.input(&[2]), |_, x| x - b.grad(x, energy_at) * 0.1)
    });
}

#[test]
fn forward_mode_goes_through_any_loop() {
    let b = ComputationBuilder::new("root");
    let x = b.parameter("x", Shape::array::<f64>([2]));
    let root: fn(Value) -> Value = |x| {
        let (b, square) = (x.builder(), x.sum(0));
        b.while_loop(square, |root| (root * root - square).abs().gt(1e-14), |root| (root + square / root) / 2)
    };
    let computation = b.build((b.jvp(x, x, root), b.jacobian(x, root))).unwrap();
    let results = run(&computation, &[Tensor::new([2], &[1.0, 3.0]).unwrap()]);
    assert_near(&results, &[2.0, 1.0, 0.25, 0.25], 1e-12, "Newton's method");
}

/// Reverse mode gives each replica the gradient of the sum of all the replicas' results.
#[test]
fn collectives() {
    let (b, groups) = (ComputationBuilder::new("shared"), ReplicaGroups::all(3));
    let x = b.parameter("x", Shape::array::<f64>([2, 3]));
    let y = (x.sin().cross_replica_sum() * x).collective_permute(&[(0, 1), (1, 2)]) + x;
    let y = b.for_loop(0..2, y, |_, y| y.all_gather(&groups, 1).sin().reduce_scatter(&groups, 1, |a, b| a + b) * x);
    let function = b.build(y.all_to_all(&groups, 1, 0).square().sum(..)).unwrap();
    let client = Client::with_options(&ClientOptions { replicas: 3, ..ClientOptions::default() }).unwrap();
    let mut random = fastrand::Rng::with_seed(0);
    let [point, direction] = [(); 2].map(|()| Vec::from_iter((0..18).map(|_| random.f64())));
    for backend in [Backend::Jit, Backend::Interpreter] {
        let at = |computation: &Computation, step: f64| {
            let moved: Vec<_> = point.iter().zip(&direction).map(|(x, dx)| x + step * dx).collect();
            let arguments = moved.chunks(6).map(|own| Tensor::new([2, 3], own).unwrap());
            let executable = client.compile(computation, &CompileOptions { backend, ..Default::default() }).unwrap();
            let results = executable.execute_replicas(arguments, &RunOptions::default()).unwrap();
            results.into_iter().flat_map(|result| elements(&result.into_leaves())).collect::<Vec<_>>()
        };
        let [below, above] = [-1e-6, 1e-6].map(|step| at(&function, step).iter().sum::<f64>());
        let slope = at(&function.grad([0]).unwrap(), 0.0).iter().zip(&direction).map(|(a, b)| a * b).sum();
        assert_near(&[slope], &[(above - below) / 2e-6], 1e-7, "the total");
    }
}

fn optimised(computation: &Computation) -> String {
    computation.explain(Stage::Optimized, &CompileOptions::default()).unwrap()
}

/// If a trip back touched the whole of the inputs' gradient, this would take 10^11 steps.
#[test]
fn a_trip_back_through_a_scan_costs_one_row() {
    const LENGTH: usize = 300_000;
    let b = ComputationBuilder::new("long");
    let inputs = b.parameter("inputs", Shape::array::<f64>([2, LENGTH]));
    let gradient = b.grad(inputs, |inputs| {
        let (total, outputs) = b.scan(b.constant(0.0), (inputs.t(), b.arange(LENGTH)), |total, (pair, i)| {
            let other = b.if_else(i.lt(5), || pair.sum(0), || inputs.take(i, 1).sum(0));
            (total + other, pair.square())
        });
        total + outputs.sum(..)
    });
    let executable = b.build(gradient).unwrap().compile().unwrap();
    let gradient = executable.run(&[Tensor::new([2, LENGTH], &vec![1.5; 2 * LENGTH]).unwrap()]).unwrap();
    assert_eq!(elements(&gradient), vec![4.0; 2 * LENGTH]);
}

#[test]
fn the_derivative_is_linear_in_the_graph() {
    type Family = for<'b> fn(Value<'b>, usize) -> Value<'b>;
    let families: [Family; _] = [
        |x, size| (0..size * 100).fold(x, |x, _| (x * x + x).sin()),
        |x, size| (0..size * 20).fold(x, |x, _| x.builder().for_loop(0..20, x, |_, x| x.dot(x) * x)),
        // The tangent takes a trip for each carry to reach the last.
        |x, size| {
            let b = x.builder();
            let carries = b.tuple((0..size * 50).map(|number| if number == 0 { x } else { x.floor() }));
            b.for_loop(0..1000, carries, |_, all| b.tuple((0..size * 50).map(|to| all.element(to.max(1) - 1).sin())))
                .element(size * 50 - 1)
        },
        |x, size| x.builder().case(x.sum(0).convert(ElementType::I32), size * 10, |branch| (x * branch).exp().exp()),
    ];
    for (number, family) in families.into_iter().enumerate() {
        let [short, long] = [1, 4].map(|size| {
            let b = ComputationBuilder::new("chain");
            let x = b.parameter("x", Shape::array::<f32>([100]));
            optimised(&b.build(b.grad(x, |x| family(x, size).sum(0))).unwrap()).lines().count()
        });
        assert!(long <= 5 * short, "family {number}: {short} lines, and {long} at four times the size");
    }
}

#[test]
fn deep_nests_are_not_differentiated_exponentially_often() {
    fn nest(x: Value<'_>, depth: usize) -> Value<'_> {
        let b = x.builder();
        match depth {
            0 => x * 2,
            _ if depth.is_multiple_of(4) => b.for_loop(0..2, x, |_, x| nest(x, depth - 1)),
            _ => b.if_else(x.gt(0), || nest(x, depth - 1), || x.sqrt()),
        }
    }
    let b = ComputationBuilder::new("nest");
    let gradient = b.grad(b.parameter("x", Shape::scalar::<f64>()), |x| nest(x, 24));
    assert_eq!(run(&b.build(gradient).unwrap(), &[1.0.into()]), [2_f64.powi(64)]);
}

#[test]
fn the_gradient_of_a_split_is_one_concatenation() {
    let b = ComputationBuilder::new("split");
    let gradient = b.grad(b.parameter("x", Shape::array::<f32>([10, 30])), |x| {
        let [first, second, third] = x.split(1);
        (first * second * third).sum(..)
    });
    let text = optimised(&b.build(gradient).unwrap());
    assert_eq!(["concatenate", ".pad"].map(|op| text.matches(op).count()), [1, 0], "{text}");
}
