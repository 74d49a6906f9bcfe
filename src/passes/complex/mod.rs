//! Splits each complex array into its real and its imaginary part, through loops, branches and reducers.
//! Parts are joined again only for the ops that need them side by side, and for the top graph's results.

mod functions;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::functions::Complex;
use super::Options;
use super::context::{Context, RegionKey};
use super::rewriter::{Rewriter, operations};
use crate::error::Result;
use crate::ir::{
    BinaryOp, Convolution, Direction, DotAxes, Elementwise, Graph, Node, ORDERED_TERMS, Op, Region, UnaryOp, ValueId,
    Values, data_movement,
};
use crate::tensor::{ArrayShape, Axes, ElementType, Tensor, pick};

pub fn run(graph: &Region, options: &Options) -> Result<Region> {
    let has_complex = |graph: &Graph| {
        graph.nodes().flat_map(|(_, node)| graph.shapes(&node.results)).any(|shape| shape.element.is_complex())
    };
    if !graph.with_nested().into_iter().any(has_complex) {
        return Ok(graph.clone());
    }
    let mut rewriter = Rewriter::new(Context::new(options));
    let mut arguments = Vec::new();
    for &parameter in &graph.parameters {
        let whole = rewriter.parameter_like(graph, parameter)?;
        arguments.push(rewriter.split(whole)?);
    }
    let results = Splitter::default().inline(&mut rewriter, graph, arguments)?;
    for (parts, &result) in results.iter().zip(&graph.results) {
        rewriter.origin.clone_from(&graph.producer(result).origin);
        let whole = rewriter.join(parts)?;
        rewriter.graph.results.push(whole);
    }
    Ok(rewriter.finish())
}

/// A real value alone, or the real and the imaginary part of a complex one.
type Parts = SmallVec<[ValueId; 2]>;

fn part_count(shape: &ArrayShape) -> usize {
    if shape.element.is_complex() { 2 } else { 1 }
}

fn flat(values: &[Parts]) -> Values {
    values.iter().flatten().copied().collect()
}

/// Deals `parts` out to values of these shapes.
fn regroup<'a>(parts: &[ValueId], shapes: impl Iterator<Item = &'a ArrayShape>) -> Vec<Parts> {
    let mut parts = parts.iter().copied();
    shapes.map(|shape| parts.by_ref().take(part_count(shape)).collect()).collect()
}

#[derive(Default)]
struct Splitter {
    regions: FxHashMap<RegionKey, Region>,
}

impl Splitter {
    /// The region with two parameters, or two results, in the place of each complex one.
    fn region(&mut self, outer: &Rewriter, source: &Region) -> Result<Region> {
        if let Some(known) = self.regions.get(&RegionKey::of(source)) {
            return Ok(known.clone());
        }
        let shapes = source.shapes(&source.parameters);
        let parts = shapes.clone().flat_map(|shape| vec![shape.with_element(shape.element.real()); part_count(shape)]);
        let region = outer
            .region(parts, |inner, parameters| Ok(flat(&self.inline(inner, source, regroup(parameters, shapes))?)))?;
        self.regions.insert(RegionKey::of(source), region.clone());
        Ok(region)
    }

    fn inline(&mut self, rewriter: &mut Rewriter, source: &Graph, arguments: Vec<Parts>) -> Result<Vec<Parts>> {
        let mut parts: FxHashMap<_, _> = source.parameters.iter().copied().zip(arguments).collect();
        for node in operations(source) {
            rewriter.origin.clone_from(&node.origin);
            let operands: Vec<_> = node.operands.iter().map(|operand| parts[operand].clone()).collect();
            let results = self.node(rewriter, source, node, &operands)?;
            parts.extend(node.results.iter().copied().zip(regroup(&results, source.shapes(&node.results))));
        }
        Ok(source.results.iter().map(|result| parts[result].clone()).collect())
    }

    /// The parts of a node's results.
    fn node(&mut self, rewriter: &mut Rewriter, source: &Graph, node: &Node, operands: &[Parts]) -> Result<Values> {
        let mut op = node.op.clone();
        for region in op.regions_mut() {
            *region = self.region(rewriter, region)?;
        }
        let mut shapes = source.shapes(&node.operands).chain(source.shapes(&node.results));
        if !shapes.any(|shape| shape.element.is_complex()) {
            return rewriter.emit(op, &flat(operands));
        }
        match op {
            Op::Constant(constant) if constant.0.is_weight() => {
                let whole = rewriter.constant(constant.0)?;
                Ok(rewriter.split(whole)?[..].into())
            }
            Op::Constant(constant) => {
                [0, 1].into_iter().map(|part| rewriter.constant(part_of(&constant.0, part)?)).collect()
            }
            Op::Iota { shape, axis } => {
                let real = rewriter.iota(shape.element.real(), &shape.dimensions, axis)?;
                Ok(rewriter.convert_parts(&[real], shape.element)?[..].into())
            }
            Op::Elementwise(op) => rewriter.complex_elementwise(op, operands),
            Op::Dot { axes, element } => rewriter.complex_dot(axes, operands, element),
            Op::Convolution(convolution) => {
                let element = convolution.element;
                let real = Convolution { element: element.real(), ..*convolution };
                rewriter.complex_product(Op::Convolution(real.into()), operands, element)
            }

            // These move each part alike.
            data_movement!() => rewriter.on_each_part(&op, operands),

            // These take any number of arrays, so a part is just one more.
            Op::Barrier
            | Op::Scatter { .. }
            | Op::Reduce { .. }
            | Op::ReduceWindow { .. }
            | Op::Scan { .. }
            | Op::While { .. }
            | Op::Case(_)
            | Op::Call(_) => rewriter.emit(op, &flat(operands)),
            Op::SelectAndScatter { window, select, scatter } => {
                rewriter.select_and_scatter(&window, &select, &scatter, &flat(operands))
            }
            Op::Sort { axis, comparator } => {
                // The split comparator takes both parts of one element and then both of the other, not a pair of each.
                let pairs =
                    flat(operands).into_iter().flat_map(|part| vec![ArrayShape::scalar(rewriter.element(part)); 2]);
                let comparator = rewriter.region(pairs, |inner, mut parameters| {
                    let mut arguments = Values::new();
                    for operand in operands {
                        let own;
                        (own, parameters) = parameters.split_at(2 * operand.len());
                        arguments.extend(own.iter().step_by(2).chain(own[1..].iter().step_by(2)).copied());
                    }
                    inner.inline(&comparator, &arguments)
                })?;
                rewriter.emit(Op::Sort { axis, comparator }, &flat(operands))
            }
            Op::Map { mapped, function } => (0..function.results.len())
                .map(|part| {
                    let shapes = function.shapes(&function.parameters).cloned();
                    let function = rewriter.region(shapes, |inner, parameters| {
                        Ok(smallvec![inner.inline(&function, parameters)?[part]])
                    })?;
                    rewriter.emit_one(Op::Map { mapped: flat(&operands[..mapped]).len(), function }, &flat(operands))
                })
                .collect(),

            // These need whole numbers, or have no complex form.
            Op::Fft { .. }
            | Op::Linalg(_)
            | Op::Effect(_)
            | Op::Reinterpret(_)
            | Op::Parameter(_)
            | Op::ArgSort
            | Op::TopK { .. }
            | Op::RandomBits { .. } => {
                let operands = operands.iter().map(|parts| rewriter.join(parts)).collect::<Result<Values>>()?;
                let results = rewriter.emit(op, &operands)?;
                Ok(flat(&results.into_iter().map(|result| rewriter.split(result)).collect::<Result<Vec<_>>>()?))
            }
        }
    }
}

fn part_of(tensor: &Tensor, part: usize) -> Result<Tensor> {
    let shape = tensor.shape().with_element(tensor.shape().element.real());
    let size = shape.element.bytes();
    Tensor::build(shape, |bytes| {
        let parts = tensor.bytes().chunks(size).skip(part).step_by(2);
        bytes.chunks_mut(size).zip(parts).for_each(|(target, part)| target.copy_from_slice(part));
    })
}

impl Rewriter {
    fn split(&mut self, whole: ValueId) -> Result<Parts> {
        let (element, rank) = (self.element(whole), self.shape(whole).rank());
        if !element.is_complex() {
            return Ok(smallvec![whole]);
        }
        let pairs = self.emit_one(Op::Reinterpret(element.real()), &[whole])?;
        (0..2).map(|part| self.index_along(pairs, rank, part)).collect()
    }

    fn join(&mut self, parts: &[ValueId]) -> Result<ValueId> {
        if let [real] = *parts {
            return Ok(real);
        }
        let element = if self.element(parts[0]) == ElementType::F32 { ElementType::C64 } else { ElementType::C128 };
        let pairs = self.stack(parts, self.shape(parts[0]).rank())?;
        self.emit_one(Op::Reinterpret(element), &[pairs])
    }

    /// Emits `op` for the real parts and for the imaginary parts. Real operands go to both.
    fn on_each_part(&mut self, op: &Op, operands: &[Parts]) -> Result<Values> {
        let part = |part: usize| operands.iter().map(|parts| parts[part.min(parts.len() - 1)]).collect::<Values>();
        (0..2).map(|number| self.emit_one(op.clone(), &part(number))).collect()
    }

    fn convert_parts(&mut self, parts: &[ValueId], element: ElementType) -> Result<Parts> {
        let real = self.convert(parts[0], element.real())?;
        Ok(match *parts {
            _ if !element.is_complex() => smallvec![real],
            [_, imaginary] => smallvec![real, self.convert(imaginary, element.real())?],
            _ => smallvec![real, self.filled(&self.shape(real).clone(), 0)?],
        })
    }

    /// Four real products, unless the sum is so short that its complex terms must add in index order.
    fn complex_dot(&mut self, mut axes: Box<DotAxes>, operands: &[Parts], element: ElementType) -> Result<Values> {
        let sizes = pick(&self.shape(operands[0][0]).dimensions, &axes.lhs_contracting);
        if sizes.iter().fold(1, |terms: usize, &size| terms.saturating_mul(size)) > ORDERED_TERMS {
            return self.complex_product(Op::Dot { axes, element: element.real() }, operands, element);
        }
        // With its contracting axes as further batching axes, the product gives the terms.
        let summed: Axes = (axes.lhs_batching.len()..).take(sizes.len()).collect();
        axes.lhs_batching.append(&mut axes.lhs_contracting);
        axes.rhs_batching.append(&mut axes.rhs_contracting);
        let terms = self.complex_product(Op::Dot { axes, element: element.real() }, operands, element)?;
        let (scalar, zero) = (ArrayShape::scalar(element.real()), self.float(element.real(), 0.0)?);
        let reducer = self.region([scalar.clone(), scalar], |inner, pair| {
            Ok(smallvec![inner.binary(BinaryOp::Add, pair[0], pair[1])?])
        })?;
        let sum = Op::Reduce { axes: summed, reducer };
        terms.into_iter().map(|part| self.emit_one(sum.clone(), &[part, zero])).collect()
    }

    /// `product` is the real form of an op that is linear in both operands.
    fn complex_product(&mut self, product: Op, operands: &[Parts], element: ElementType) -> Result<Values> {
        let (lhs, rhs) = (self.convert_parts(&operands[0], element)?, self.convert_parts(&operands[1], element)?);
        let pairs = lhs.iter().flat_map(|&left| rhs.iter().map(move |&right| [left, right]));
        let products = pairs.map(|pair| self.emit_one(product.clone(), &pair)).collect::<Result<Values>>()?;
        let Ok(four) = products[..].try_into() else { return Ok(products) };
        Ok(self.formulas(four, |[ac, ad, bc, bd]| [ac - bd, ad + bc])?[..].into())
    }

    fn complex_elementwise(&mut self, op: Elementwise, operands: &[Parts]) -> Result<Values> {
        let parts = flat(operands);
        let results: &[ValueId] = match (op, &parts[..]) {
            (Elementwise::Unary(UnaryOp::Real), _) => &parts[..1],
            (Elementwise::Unary(UnaryOp::Imag), _) => &parts[1..],
            (Elementwise::Binary(BinaryOp::Complex), _) => &parts,
            (Elementwise::Convert(element), _) => &self.convert_parts(&parts, element)?,
            (Elementwise::Unary(UnaryOp::Abs), &[a, b]) => {
                &[self.formula([a, b], |[a, b]| Complex::new(a, b).widen().abs().convert(a.element()))?]
            }
            (Elementwise::Unary(op), &[a, b]) => {
                &self.formulas([a, b], |[a, b]| Complex::new(a, b).unary(op).parts())?
            }
            (Elementwise::Binary(op), &[a, b, c, d]) => &self
                .formulas([a, b, c, d], |[a, b, c, d]| Complex::new(a, b).binary(op, Complex::new(c, d)).parts())?,
            // Complex numbers are ordered by their real parts, then by their imaginary parts.
            (Elementwise::Compare { direction, .. }, &[a, b, c, d]) => {
                &[self.formula([a, b, c, d], |[a, b, c, d]| match direction {
                    Direction::Eq => a.eq(c) & b.eq(d),
                    Direction::Ne => a.ne(c) | b.ne(d),
                    _ => Complex::new(a, b).is_ordered(direction, Complex::new(c, d)),
                })?]
            }
            (Elementwise::Clamp, &[a, b, c, d, e, f]) => &self.formulas([a, b, c, d, e, f], |[a, b, c, d, e, f]| {
                let raised = Complex::new(c, d).binary(BinaryOp::Maximum, Complex::new(a, b));
                raised.binary(BinaryOp::Minimum, Complex::new(e, f)).parts()
            })?,
            _ => &self.on_each_part(&Op::Elementwise(op), operands)?,
        };
        Ok(results.into())
    }
}
