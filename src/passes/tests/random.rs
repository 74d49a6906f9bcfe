//! Random graphs of the ops that the rules rewrite, with the awkward sizes and constants that set the rules off.

use fastrand::Rng;
use smallvec::smallvec;

use super::{input, keeps_values};
use crate::ir::*;
use crate::origin::Origin;
use crate::tensor::ElementType::{self, *};
use crate::tensor::{ArrayShape, Axes, Dimensions, Tensor, other_axes};

const ELEMENTS: [ElementType; 10] = [Pred, I8, U8, I32, U32, I64, U64, F16, F32, F64];

#[test]
fn random_graphs_keep_their_values() {
    // `TENSORLIFT_GRAPHS=100000` makes it a long run.
    let count = std::env::var("TENSORLIFT_GRAPHS").map_or(200, |count| count.parse().unwrap());
    for seed in 0..count {
        let mut generator =
            Generator { graph: Graph::default(), values: Vec::new(), random: Rng::with_seed(seed), depth: 0 };
        generator.grow(30);
        generator.graph.results = generator.values.iter().copied().filter(|_| generator.random.u8(..3) == 0).collect();
        let graph = Region::new(generator.graph);
        if let Err(difference) = keeps_values(&graph, None, 2) {
            panic!("graph {seed}: {difference}\n{}", super::text_of(&graph));
        }
    }
}

struct Generator {
    graph: Graph,
    values: Vec<ValueId>,
    random: Rng,
    depth: usize,
}

impl Generator {
    /// Attributes are drawn loosely, and the shape rules throw out those that do not fit.
    fn grow(&mut self, attempts: usize) {
        for _ in 0..attempts {
            let recent = self.values.len().checked_sub(1 + self.random.usize(..2) * self.random.usize(..8));
            let operand = match recent.filter(|_| self.random.u8(..12) > 0) {
                Some(position) => self.values[position],
                None => {
                    let shape = ArrayShape::new(self.pick(&ELEMENTS), self.dimensions());
                    self.fresh(&shape)
                }
            };
            let (op, operands) = self.op_on(operand);
            let shapes = self.graph.infer(&op, &operands, &Origin::default());
            if shapes.is_ok_and(|shapes| shapes.iter().all(|shape| shape.element_count() <= 100)) {
                self.values.extend(self.graph.push(op, &operands, &Origin::default()).unwrap());
            }
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn sizes(&mut self, count: usize, choices: &[usize]) -> Dimensions {
        (0..count).map(|_| if self.random.u8(..60) == 0 { 0 } else { self.pick(choices) }).collect()
    }

    fn dimensions(&mut self) -> Dimensions {
        let rank = self.random.usize(..4);
        self.sizes(rank, &[1, 2, 2, 3, 4, 6])
    }

    fn shuffled(&mut self, rank: usize) -> Axes {
        let mut axes: Axes = (0..rank).collect();
        self.random.shuffle(&mut axes);
        axes
    }

    fn some_axes(&mut self, rank: usize) -> Axes {
        (0..rank).filter(|_| self.random.bool()).collect()
    }

    fn push(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        self.graph.push_one(op, operands, &Origin::default()).unwrap()
    }

    fn fresh(&mut self, shape: &ArrayShape) -> ValueId {
        match self.random.u8(..5) {
            0 | 1 if self.depth == 0 => self.graph.add_parameter(shape.clone(), &Origin::default()).unwrap(),
            2 if shape.rank() > 0 && shape.element != Pred => {
                let axis = self.random.usize(..shape.rank());
                self.push(Op::Iota { shape: shape.clone(), axis }, &[])
            }
            choice => {
                let own = if choice == 3 { shape.clone() } else { ArrayShape::scalar(shape.element) };
                let tensor = input(&own, self.random.bool(), &mut self.random);
                let constant = self.push(Op::Constant(Constant(tensor)), &[]);
                self.push(
                    Op::Broadcast { dimensions: shape.dimensions.clone(), axes: (0..own.rank()).collect() },
                    &[constant],
                )
            }
        }
    }

    /// An earlier value with these dimensions, converted, or a fresh one.
    fn like(&mut self, shape: &ArrayShape) -> ValueId {
        let fitting = self.values.iter().rev().filter(|&&value| self.graph.shape(value).dimensions == shape.dimensions);
        match fitting.copied().nth(self.random.usize(..5)).filter(|_| self.random.u8(..3) > 0) {
            Some(value) => self.push(Op::Elementwise(Elementwise::Convert(shape.element)), &[value]),
            None => self.fresh(shape),
        }
    }

    /// A region with a few random ops, and results of these shapes.
    fn region(
        &mut self,
        parameters: &[ArrayShape],
        results: impl FnOnce(&mut Self, &[ValueId]) -> Vec<ValueId>,
    ) -> Region {
        let mut graph = Graph::default();
        let values: Vec<_> =
            parameters.iter().map(|shape| graph.add_parameter(shape.clone(), &Origin::default()).unwrap()).collect();
        let mut inner = Self { graph, values: values.clone(), random: self.random.fork(), depth: self.depth + 1 };
        inner.grow(self.random.usize(..2) * 6 / inner.depth);
        inner.graph.results = results(&mut inner, &values);
        Region::new(inner.graph)
    }

    /// Floats are only chosen among, because their sums may be reordered.
    fn combiner(&mut self, element: ElementType) -> Region {
        let scalar = ArrayShape::scalar(element);
        self.region(&[scalar.clone(), scalar.clone()], |inner, pair| {
            let op = if element.is_float() {
                BinaryOp::Maximum
            } else {
                inner.pick(&[BinaryOp::Add, BinaryOp::Minimum, BinaryOp::Xor])
            };
            let second = if inner.random.bool() { pair[1] } else { inner.like(&scalar) };
            vec![inner.push(Op::Elementwise(Elementwise::Binary(op)), &[pair[0], second])]
        })
    }

    fn comparator(&mut self, element: ElementType) -> Region {
        self.region(&vec![ArrayShape::scalar(element); 2], |inner, pair| {
            let op = Elementwise::Compare { direction: inner.pick(Direction::ALL), total_order: false };
            let plain = inner.push(Op::Elementwise(op), pair);
            vec![if inner.random.u8(..4) > 0 { plain } else { inner.like(&ArrayShape::scalar(Pred)) }]
        })
    }

    fn window(&mut self, rank: usize, dilations: &[usize]) -> Window {
        let amounts = (0..rank).map(|_| (self.random.i64(-1..3), self.random.i64(-1..3))).collect();
        Window {
            sizes: self.sizes(rank, &[1, 2, 3]),
            strides: self.sizes(rank, &[1, 1, 2]),
            base_dilations: self.sizes(rank, dilations),
            window_dilations: self.sizes(rank, &dilations[..dilations.len().min(3)]),
            padding: [Padding::Valid, Padding::Same, Padding::Explicit(amounts)][self.random.usize(..3)].clone(),
        }
    }

    fn op_on(&mut self, x: ValueId) -> (Op, Vec<ValueId>) {
        use BinaryOp::*;
        let shape = self.graph.shape(x).clone();
        let (rank, scalar, axis) =
            (shape.rank(), ArrayShape::scalar(shape.element), self.random.usize(..shape.rank().max(1)));
        let part: Dimensions = shape.dimensions.iter().map(|&size| self.random.usize(size.min(1)..=size)).collect();
        let index = ArrayShape::scalar(self.pick(&[I8, U8, I32, U64]));
        let each = Op::Elementwise;
        match self.random.u8(..if self.depth < 2 { 34 } else { 22 }) {
            0..5 => {
                let arithmetic = [Add, Add, Subtract, Multiply, Divide, Remainder, Maximum, Minimum];
                let op = self.pick(
                    &[&arithmetic[..], &[And, Or, Xor, ShiftLeft, ShiftRightLogical, ShiftRightArithmetic]].concat(),
                );
                let mut operands = vec![x, self.like(&shape)];
                self.random.shuffle(&mut operands);
                (each(Elementwise::Binary(op)), operands)
            }
            5 => (each(Elementwise::Unary(self.pick(&UnaryOp::ALL[..6]))), vec![x]),
            6 => (
                each(Elementwise::Compare { direction: self.pick(Direction::ALL), total_order: false }),
                vec![x, self.like(&shape)],
            ),
            7 => (each(Elementwise::Select), vec![self.like(&shape.with_element(Pred)), x, self.like(&shape)]),
            8 => (each(Elementwise::Clamp), vec![self.like(&shape), x, self.like(&shape)]),
            9 | 10 => (each(Elementwise::Convert(self.pick(&ELEMENTS))), vec![x]),
            11 => {
                let (mut dimensions, mut axes) = (self.sizes(rank + 1, &[1, 2, 3]), self.shuffled(rank + 1));
                axes.pop();
                axes.iter()
                    .zip(&shape.dimensions)
                    .filter(|(_, size)| **size != 1)
                    .for_each(|(&axis, &size)| dimensions[axis] = size);
                (Op::Broadcast { dimensions, axes }, vec![x])
            }
            12 | 13 => {
                let mut dimensions = self.dimensions();
                dimensions.insert(
                    self.random.usize(..=dimensions.len()),
                    shape.element_count() / dimensions.iter().product::<usize>().max(1),
                );
                (Op::Reshape(dimensions), vec![x])
            }
            14 => (Op::Transpose(self.shuffled(rank)), vec![x]),
            15 => (Op::Reverse(self.some_axes(rank)), vec![x]),
            16..19 => {
                let range = |(&size, &taken): (&usize, &usize)| {
                    let taken = if self.random.bool() { size } else { taken };
                    let start = self.random.usize(..=size - taken);
                    SliceAxis { start, limit: start + taken, stride: self.pick(&[1, 1, 1, 2, 3]) }
                };
                (Op::Slice(shape.dimensions.iter().zip(&part).map(range).collect()), vec![x])
            }
            19 => (Op::Concatenate { axis }, vec![self.like(&shape), x, self.like(&shape)]),
            20 => {
                let pad = |_| PadAxis {
                    low: self.random.i64(-2..3),
                    high: self.random.i64(-2..3),
                    interior: self.pick(&[0, 0, 1, 2]),
                };
                (Op::Pad((0..rank).map(pad).collect()), vec![x, self.like(&scalar)])
            }
            21 => {
                let starts: Vec<_> = (0..rank).map(|_| self.like(&index)).collect();
                if self.random.bool() {
                    return (Op::DynamicSlice(part), [vec![x], starts].concat());
                }
                (Op::DynamicUpdateSlice, [vec![x, self.like(&ArrayShape::new(shape.element, part))], starts].concat())
            }
            22 | 23 => {
                let (count, mut index_map) = (self.pick(&[1, 1, 3]), self.shuffled(rank));
                index_map.truncate(self.random.usize(..=rank));
                let collapsed: Axes = (0..rank).filter(|&axis| part[axis] == 1 && self.random.bool()).collect();
                let mut updates =
                    ArrayShape::new(shape.element, other_axes(rank, &collapsed).into_iter().map(|axis| part[axis]));
                let batch = self.random.usize(..=updates.rank());
                updates.dimensions.insert(batch, count);
                let indices = self.like(&ArrayShape::new(index.element, [count, index_map.len()]));
                let window = other_axes(updates.rank(), &[batch]);
                let axes =
                    Box::new(GatherAxes { window, collapsed, index_map, index_vector: 1, ..GatherAxes::default() });
                if self.random.bool() {
                    return (Op::Gather { axes, slice_sizes: part }, vec![x, indices]);
                }
                (Op::Scatter { axes, update: self.combiner(shape.element) }, vec![x, indices, self.like(&updates)])
            }
            24 => (
                Op::Reduce { axes: self.some_axes(rank), reducer: self.combiner(shape.element) },
                vec![x, self.like(&scalar)],
            ),
            25 => (
                Op::Scan { axis, reverse: self.random.bool(), reducer: self.combiner(shape.element) },
                vec![x, self.like(&scalar)],
            ),
            26 => {
                let (window, reducer) = (self.window(rank, &[1, 1, 2]).into(), self.combiner(shape.element));
                (Op::ReduceWindow { window, reducer }, vec![x, self.like(&scalar)])
            }
            27 => {
                let (window, scatter, initial) =
                    (Box::new(self.window(rank, &[1])), self.combiner(shape.element), self.like(&scalar));
                let pooled =
                    infer(&Op::ReduceWindow { window: window.clone(), reducer: scatter.clone() }, &[&shape, &scalar]);
                let source = pooled.map_or(x, |shapes| self.like(&shapes[0]));
                (
                    Op::SelectAndScatter { window, select: self.comparator(shape.element), scatter },
                    vec![x, source, initial],
                )
            }
            28 => (Op::Sort { axis, comparator: self.comparator(shape.element) }, vec![x]),
            29 => {
                let order = self.shuffled(rank);
                let (batching, rest) = order.split_at(axis.min(1));
                let (batching, contracting) =
                    (Axes::from(batching), Axes::from(&rest[self.random.usize(..=rest.len())..]));
                let axes = DotAxes {
                    lhs_batching: batching.clone(),
                    rhs_batching: batching,
                    lhs_contracting: contracting.clone(),
                    rhs_contracting: contracting,
                };
                (Op::Dot { axes: axes.into(), element: self.pick(&[shape.element, I32]) }, vec![x, self.like(&shape)])
            }
            30 => {
                let spatial: Axes = (2..self.random.usize(2..5)).collect();
                let window = self.window(spatial.len(), &[1, 1, 2, 2, 3]);
                let input = ArrayShape::new(I32, [2, 2].into_iter().chain(self.sizes(spatial.len(), &[1, 3, 4])));
                let kernel = ArrayShape::new(I32, [2, 2].into_iter().chain(window.sizes.clone()));
                let axes = ConvolutionAxes {
                    input_batch: 0,
                    input_feature: 1,
                    input_spatial: spatial.clone(),
                    kernel_input_feature: 1,
                    kernel_output_feature: 0,
                    kernel_spatial: spatial.clone(),
                    output_batch: 1,
                    output_feature: 0,
                    output_spatial: spatial.into_iter().rev().collect(),
                };
                let convolution =
                    Convolution { axes, window, feature_groups: 1, batch_groups: self.pick(&[1, 2]), element: I32 };
                (Op::Convolution(convolution.into()), vec![self.like(&input), self.like(&kernel)])
            }
            31 => {
                let shapes = [shape.clone(), index.clone()];
                let branch = |_| self.region(&shapes, |inner, _| vec![inner.like(&shape), inner.like(&index)]);
                (
                    Op::Case((0..1 + axis).map(branch).collect()),
                    vec![self.like(&ArrayShape::scalar(I32)), x, self.like(&index)],
                )
            }
            _ => self.counted_loop(x),
        }
    }

    /// A loop of a few trips, with two counters that may run up to the end of their type.
    fn counted_loop(&mut self, x: ValueId) -> (Op, Vec<ValueId>) {
        let (shape, counter) = (self.graph.shape(x).clone(), ArrayShape::scalar(I8));
        let number = |this: &mut Self, value: i8| this.push(Op::Constant(Constant(Tensor::scalar(value))), &[]);
        let (start, step) = (self.pick(&[0i8, 0, -3, 122]), self.pick(&[1i8, 1, 2, -1]));
        let bound = start.saturating_add(step * self.random.i8(0..7)).min(125);
        let direction =
            self.pick(if step > 0 { &[Direction::Lt, Direction::Le] } else { &[Direction::Gt, Direction::Ge] });
        let shapes = [counter.clone(), counter, shape.clone(), shape.clone(), shape.clone()];
        let condition = self.region(&shapes, |inner, parameters| {
            let bound = number(inner, bound);
            let test = inner
                .push(Op::Elementwise(Elementwise::Compare { direction, total_order: false }), &[parameters[0], bound]);
            let other = if inner.random.u8(..4) > 0 { test } else { inner.like(&ArrayShape::scalar(Pred)) };
            vec![inner.push(Op::Elementwise(Elementwise::Binary(BinaryOp::And)), &[test, other])]
        });
        let body = self.region(&shapes, |inner, parameters| {
            let steps: Values = smallvec![number(inner, step), {
                let other = inner.pick(&[step, 3]);
                number(inner, other)
            }];
            let mut next: Vec<_> = (0..2)
                .map(|n| inner.push(Op::Elementwise(Elementwise::Binary(BinaryOp::Add)), &[parameters[n], steps[n]]))
                .collect();
            let spread =
                inner.push(Op::Broadcast { dimensions: shape.dimensions.clone(), axes: Axes::new() }, &[parameters[1]]);
            inner.values.push(spread);
            inner.grow(4);
            next.extend([inner.like(&shape), inner.pick(&parameters[2..])]);
            next
        });
        let start = number(self, start);
        (Op::While { condition, body }, vec![start, start, x, self.like(&shape), self.like(&shape)])
    }
}
