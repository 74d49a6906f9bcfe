//! Whatever its methods are given, the builder gives an error at the caller's line or a computation that works.

use std::cell::RefCell;

use fastrand::Rng;
use ndarray::Slice;
use tensorlift::ElementType::{self, *};
use tensorlift::{
    ArrayShape, Backend, BinaryOp, CompileOptions, Computation, ComputationBuilder, ConvolutionAxes,
    ConvolutionOptions, Distribution, DotAxes, ErrorKind, FftKind, GatherAxes, PadAxis, Padding, RandomAlgorithm,
    ReplicaGroups, Shape, TriangularOptions, Value, Window, random_inputs,
};

/// Draws arguments that are mostly plausible, and now and then absurd.
struct Draw<'b> {
    b: &'b ComputationBuilder,
    other: &'b ComputationBuilder,
    shape: ArrayShape,
    random: RefCell<Rng>,
}

impl<'b> Draw<'b> {
    fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.random.borrow_mut().usize(..choices.len())].clone()
    }

    fn seldom(&self) -> bool {
        self.random.borrow_mut().u8(..12) == 0
    }

    fn size(&self) -> usize {
        self.pick(if self.seldom() { &[1 << 31, 1 << 51, 1 << 63, usize::MAX] } else { &[0, 1, 1, 2, 3] })
    }

    fn offset(&self) -> i64 {
        self.pick(if self.seldom() { &[i64::MIN, -1 << 40, 1 << 40, i64::MAX] } else { &[-2, -1, 0, 0, 1, 2] })
    }

    fn list<T>(&self, item: impl Fn(&Self) -> T) -> Vec<T> {
        let length = if self.seldom() { self.pick(&[0, 1, 2, 70]) } else { self.shape.rank() };
        (0..length).map(|_| item(self)).collect()
    }

    fn sizes(&self) -> Vec<usize> {
        self.list(Self::size)
    }

    fn axes(&self) -> Vec<usize> {
        (0..self.pick(&[0, 1, 1, 2])).map(|_| self.size()).collect()
    }

    fn element(&self) -> ElementType {
        self.pick(&ElementType::ALL)
    }

    fn any_shape(&self) -> ArrayShape {
        ArrayShape::new(self.pick(&[self.shape.element, self.element()]), self.axes())
    }

    fn value(&self) -> Value<'b> {
        match self.random.borrow_mut().u8(..24) {
            0 => return self.other.parameter("foreign", self.shape.clone()),
            1 => return self.b.parameter("tuple", Shape::tuple([self.shape.clone().into(), Shape::tuple([])])),
            2 => return self.b.parameter("token", Shape::Token),
            3..20 => return self.b.parameter("usual", self.shape.clone()),
            _ => {}
        }
        self.b.parameter("odd", self.any_shape())
    }

    fn index(&self) -> Value<'b> {
        self.b.parameter("index", ArrayShape::new(self.pick(&[I8, I32, U64]), self.pick(&[vec![], self.axes()])))
    }

    fn padding(&self) -> Padding {
        self.pick(&[Padding::Valid, Padding::Same, Padding::Explicit(self.list(|d| (d.offset(), d.offset())))])
    }

    fn window(&self) -> Window {
        let positive = || self.list(|d| d.size().max(usize::from(!d.seldom())));
        let window = Window::new(positive(), positive(), self.padding());
        self.pick(&[
            window.clone(),
            Window { base_dilations: positive().into(), window_dilations: positive().into(), ..window },
        ])
    }

    fn gather_axes(&self) -> GatherAxes {
        let [window, collapsed, index_map] = [(); 3].map(|()| self.axes().into());
        GatherAxes { window, collapsed, index_map, index_vector: self.size(), ..Default::default() }
    }
}

type Step = for<'b> fn(&Draw<'b>, Value<'b>) -> Value<'b>;

#[rustfmt::skip]
const STEPS: &[Step] = &[
    |d, x| x * d.value() + d.offset(),
    |d, x| x.binary(d.pick(BinaryOp::ALL), d.value(), d.axes()),
    |d, x| x.eq(x).select(d.value(), d.value()),
    |d, x| x.clamp(d.value(), d.size()),
    |d, x| x.convert(d.element()).bitcast(d.element()),
    |d, x| x.reduce_precision(d.size() as u32, d.size() as u32),
    |d, x| x.broadcast(d.axes()).collapse(d.axes()),
    |d, x| x.broadcast_in_dim(d.sizes(), d.sizes()),
    |d, x| x.broadcast_to(d.sizes()),
    |d, x| x.reshape(d.sizes()),
    |d, x| x.transpose(d.sizes()),
    |d, x| x.reverse(d.axes()).swap_axes(d.offset(), d.offset()),
    |d, x| x.expand_dims(d.offset()).squeeze(d.offset()),
    |d, x| x.split::<2>(d.offset())[1],
    |d, x| x.slice_strided(d.sizes(), d.sizes(), d.sizes()),
    |d, x| x.slice_axis(d.offset(), Slice { start: d.offset() as isize, end: Some(d.offset() as isize), step: d.offset() as isize }),
    |d, x| x.take(d.index(), d.offset()),
    |d, x| x.dynamic_slice_axis(d.offset(), d.index(), d.size()),
    |d, x| x.dynamic_update_slice(d.value(), d.index()),
    |d, x| x.pad(0, d.list(|d| PadAxis { low: d.offset(), high: d.offset(), interior: d.size() })),
    |d, x| x.gather(d.index(), &d.gather_axes(), d.sizes()),
    |d, x| d.b.scatter(x, d.index(), d.value(), &d.gather_axes(), |_, new| new),
    |d, x| d.b.concatenate([x, d.value()], d.offset()),
    |d, x| d.b.stack([x, d.value()], d.offset()),
    |d, x| x.sum(d.offset()..d.offset()),
    |d, x| x.var(d.axes()),
    |d, x| x.max(d.axes()),
    |d, x| x.argmin(d.offset()),
    |d, x| x.cumsum(d.offset()),
    |d, x| x.softmax(d.offset()).layer_norm(1, 0, 1e-5),
    |d, x| x.reduce(1, d.axes(), |product, next| product * next),
    |d, x| x.accumulate(1, d.size(), |product, next| product * next),
    |d, x| x.reduce_window(0, &d.window(), |sum, next| sum + next),
    |d, x| x.reduce_window(f64::NEG_INFINITY, &d.window(), Value::maximum),
    |d, x| x.select_and_scatter(d.value(), 0, &d.window(), Value::ge, |sum, next| sum + next),
    |d, x| d.b.map([x, d.value()], |[x, y]| x * y),
    |d, x| d.b.tuple([x.sort(), x.argsort()]),
    |d, x| x.top_k(d.size()).0,
    |d, x| x.matmul(d.value()),
    |d, x| d.b.einsum(d.pick(&["ii,ij", "...,...->", "i...,...i->...", "ij,jk->kii", "", "...ij,...kj"]), [x, d.value()]),
    |d, x| x.dot_general(d.value(), &DotAxes::contracting([d.size()], [d.size()]), d.pick(&[None, Some(d.element())])),
    |d, x| {
        let (strides, input_dilations) = (d.pick(&[vec![], d.axes()]), d.pick(&[vec![], d.axes()]));
        let axes = d.pick(&[None, Some(ConvolutionAxes::features_first(d.size())), Some(ConvolutionAxes::features_last(d.size()))]);
        let (padding, feature_groups) = (d.padding(), d.pick(&[1, d.size()]));
        x.conv_general(d.value(), &ConvolutionOptions { strides, input_dilations, axes, padding, feature_groups, ..Default::default() })
    },
    |d, x| x.fft(d.pick(&[FftKind::Forward, FftKind::RealForward, FftKind::RealInverse]), d.axes()),
    |_, x| x.cholesky(true).0,
    |d, x| x.triangular_solve(d.value(), TriangularOptions::default()),
    |d, x| d.b.tuple([x.lu().0, x.qr().0, x.svd(d.seldom()).1]),
    |d, x| d.b.tuple([x.eigen().0, x.schur().0, x.symmetric_eigen(true).1, x.hessenberg().0, x.tridiagonalize(false).1]),
    |d, x| d.b.random_uniform(d.any_shape(), d.offset(), x),
    |d, _| d.b.random_bits(RandomAlgorithm::Philox, d.b.constant([1_u64, 2]), d.any_shape()).1,
    |d, _| d.b.iota(d.any_shape(), d.size()),
    |d, x| x.all_to_all(&ReplicaGroups::all(d.size()), d.size(), d.size()),
    |d, x| x.reduce_scatter(&ReplicaGroups::new([d.axes()]), d.size(), |first, next| first - next),
    |d, x| x.element(d.size()).stop_gradient(),
    |d, x| d.b.scan(d.value(), x, |carry, row| (carry, row)).1,
    |d, x| d.b.for_loop(d.offset()..d.offset(), x, |_, x| x * d.value()),
    |d, x| d.b.case(d.index(), d.pick(&[0, 1, 2]), |_| d.pick(&[x, d.value()])),
];

/// Runs the computation if it is small and needs no other replica.
fn works(computation: &Computation, backend: Backend) {
    let statistics = computation.statistics();
    let text = computation.to_stablehlo();
    Computation::from_stablehlo(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let outcome = computation.compile_with(&CompileOptions { backend, verify: true, ..Default::default() });
    let outcome = outcome.and_then(|executable| match statistics.peak_bytes.max(statistics.flops) < 1 << 16 {
        true => executable.run(&random_inputs(computation, Distribution::Edges, 0)?).map(drop),
        false => Ok(()),
    });
    assert!(outcome.as_ref().err().is_none_or(|error| error.kind() != ErrorKind::Internal), "{outcome:?}\n{text}");
}

#[test]
fn no_argument_makes_a_method_or_its_derivative_panic() {
    let mut accepted = 0;
    for seed in 0..40 * STEPS.len() {
        let mut random = Rng::with_seed(seed as u64);
        let element = [F32, F32, BF16, F64, C64, I8, U64, Pred][random.usize(..8)];
        let shape = ArrayShape::new(element, (0..random.usize(..4)).map(|_| [0, 1, 2, 2, 3][random.usize(..5)]));
        let (b, other) = (&ComputationBuilder::new(format!("seed_{seed}")), &ComputationBuilder::new("other"));
        let draw = Draw { b, other, shape, random: random.into() };
        let backend = if seed % 4 == 0 { Backend::Jit } else { Backend::Interpreter };
        let x = draw.value();
        let step = STEPS[seed % STEPS.len()];
        let computation = match b.build(step(&draw, x)) {
            Ok(computation) => computation,
            Err(error) => {
                let file = error.origin().and_then(|origin| origin.file.as_deref());
                assert!(error.kind() != ErrorKind::Internal && file == Some(file!()), "seed {seed}: {error}");
                continue;
            }
        };
        accepted += 1;
        works(&computation, backend);
        for derivative in [computation.jvp([0]), computation.vjp([0]), computation.jacobian([0])] {
            match derivative {
                Ok(derivative) => works(&derivative, backend),
                // Any other complaint about the program would be about ops that the rules made.
                Err(error) => assert!(
                    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::ResourceExhausted)
                        || ["real floats", "only floats", "by parameter 0"]
                            .iter()
                            .any(|text| error.message().contains(text)),
                    "seed {seed}: {error}"
                ),
            }
        }
    }
    assert!(accepted > 5 * STEPS.len(), "only {accepted} programs were accepted");
}

#[test]
fn a_result_that_nests_too_deeply_is_refused_whichever_op_made_it() {
    let b = ComputationBuilder::new("deep");
    let deep = (0..=tensorlift::limits::DEPTH).fold(Shape::scalar::<f32>(), |inner, _| Shape::tuple([inner]));
    assert_eq!(b.build(b.infeed(deep)).unwrap_err().kind(), ErrorKind::ResourceExhausted);
}

#[test]
fn a_range_too_long_for_s32_does_not_wrap() {
    let b = ComputationBuilder::new("long");
    let last = b.build(b.arange(1 << 32).slice_axis(0, -1..)).unwrap().compile().unwrap().execute(()).unwrap();
    assert_eq!(Vec::<i64>::try_from(last).unwrap(), [(1 << 32) - 1]);
}

#[test]
fn a_derivative_blames_a_wrong_argument_on_the_line_that_asked_for_it() {
    let b = ComputationBuilder::new("square");
    let square = b.build(b.parameter("x", Shape::scalar::<f32>()).square()).unwrap();
    let (slope, line) = (square.grad([0]).unwrap(), line!());
    let error = slope.compile().unwrap().execute(1.0_f64).unwrap_err();
    assert!(error.to_string().starts_with(&format!("{}:{line}: parameter 0 (x)", file!())), "{error}");
}
