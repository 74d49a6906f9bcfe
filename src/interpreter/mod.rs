//! Each op as the specification reads: the oracle that generated code is tested against, and the constant folder.
//!
//! Shares no arithmetic with generated code, and knows nothing of passes or kernels. Shapes are trusted, because a
//! graph holds only ops that their shape rule accepted.

mod check;
mod complex;
mod elementwise;
mod fft;
mod function;
mod indexing;
mod linalg;
mod movement;
mod product;
mod random;
mod reduction;
mod scalar;
mod sort;
mod special;
mod sum;
mod view;
mod window;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

pub use self::check::check;
pub use self::scalar::Scalar;
pub use self::view::index_of;
use crate::error::{Error, Result};
use crate::ir::{self, Effect, Graph, Op, ValueId};
use crate::limits;
use crate::tensor::{ArrayShape, Tensor};

/// What a running graph needs from outside it.
pub trait Host {
    /// Carries out an effect, and gives its results.
    fn effect(&mut self, effect: &Effect, operands: &[Tensor]) -> Result<Vec<Tensor>>;

    /// Called on each loop's back edge. An error ends the run.
    fn poll(&mut self) -> Result<()>;
}

/// The host of ops that have no effects.
struct NoHost;

impl Host for NoHost {
    fn effect(&mut self, effect: &Effect, _: &[Tensor]) -> Result<Vec<Tensor>> {
        Err(Error::internal(format!("{} cannot be evaluated outside a run", effect.name())))
    }

    fn poll(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The results of one op that has no effects.
pub fn evaluate(op: &Op, operands: &[Tensor]) -> Result<Vec<Tensor>> {
    let shapes = ir::infer(op, &operands.iter().map(Tensor::shape).collect::<SmallVec<[_; 4]>>())?;
    apply(op, operands, &shapes.iter().collect::<SmallVec<[_; 2]>>(), &mut NoHost)
}

/// The results of a graph, given inputs of its parameters' shapes.
pub fn run(graph: &Graph, inputs: &[Tensor], host: &mut dyn Host) -> Result<Vec<Tensor>> {
    // Each value, and how many reads of it are still to come. The last read takes it, which frees its memory.
    let mut slots: Vec<(Option<Tensor>, usize)> = vec![(None, 0); graph.value_count()];
    for value in graph.nodes().flat_map(|(_, node)| &node.operands).chain(&graph.results) {
        slots[value.index()].1 += 1;
    }
    let read = |slots: &mut [(Option<Tensor>, usize)], value: &ValueId| {
        let (tensor, reads) = &mut slots[value.index()];
        *reads -= 1;
        if *reads == 0 { tensor.take() } else { tensor.clone() }.expect("a value is defined before it is read")
    };
    for (parameter, input) in graph.parameters.iter().zip(inputs) {
        slots[parameter.index()].0 = Some(input.clone());
    }
    for (_, node) in graph.nodes().filter(|(_, node)| !matches!(node.op, Op::Parameter(_))) {
        let operands: SmallVec<[Tensor; 3]> = node.operands.iter().map(|value| read(&mut slots, value)).collect();
        let shapes: SmallVec<[_; 2]> = graph.shapes(&node.results).collect();
        let results = apply(&node.op, &operands, &shapes, host).map_err(|error| error.at(&node.origin))?;
        for (value, result) in node.results.iter().zip(results) {
            let (slot, reads) = &mut slots[value.index()];
            *slot = (*reads > 0).then_some(result);
        }
    }
    Ok(graph.results.iter().map(|value| read(&mut slots, value)).collect())
}

fn apply(op: &Op, operands: &[Tensor], shapes: &[&ArrayShape], host: &mut dyn Host) -> Result<Vec<Tensor>> {
    // An empty array's other axes can be too long to walk.
    if !shapes.is_empty() && shapes.iter().all(|shape| shape.element_count() == 0) && !op.has_effects() {
        return shapes.iter().map(|&shape| Tensor::from_bytes(shape.clone(), &[])).collect();
    }
    limits::check_memory(working_bytes(op, operands, shapes), format_args!("interpret {}", op.name()))?;
    let one = |result: Result<Tensor>| Ok(vec![result?]);
    match op {
        Op::Parameter(_) => Err(Error::internal("a parameter has no value outside a run")),
        Op::Constant(constant) => Ok(vec![constant.0.clone()]),
        Op::Iota { shape, axis } => one(movement::iota(shape, *axis)),
        Op::Elementwise(op) => one(elementwise::over_arrays(*op, operands, shapes[0])),
        Op::Reinterpret(_) => one(Tensor::from_bytes(shapes[0].clone(), operands[0].bytes())),
        Op::Barrier => Ok(operands.to_vec()),

        Op::Broadcast { axes, .. } => one(movement::broadcast(&operands[0], axes, shapes[0])),
        Op::Reshape(dimensions) => one(operands[0].reshape(dimensions.iter().copied())),
        Op::Transpose(permutation) => one(movement::transpose(&operands[0], permutation)),
        Op::Reverse(axes) => one(movement::reverse(&operands[0], axes)),
        Op::Slice(axes) => one(movement::slice(&operands[0], axes)),
        Op::DynamicSlice(sizes) => one(indexing::dynamic_slice(&operands[0], &operands[1..], sizes)),
        Op::DynamicUpdateSlice => one(indexing::dynamic_update_slice(&operands[0], &operands[1], &operands[2..])),
        Op::Concatenate { axis } => one(movement::concatenate(operands, *axis, shapes[0])),
        Op::Pad(axes) => one(movement::pad(&operands[0], &operands[1], axes, shapes[0])),
        Op::Gather { axes, slice_sizes } => {
            one(indexing::gather(&operands[0], &operands[1], axes, slice_sizes, shapes[0]))
        }
        Op::Scatter { axes, update } => indexing::scatter(operands, axes, update, host),

        Op::Reduce { axes, reducer } => reduction::reduce(operands, axes, reducer, shapes, host),
        Op::ReduceWindow { window, reducer } => reduction::reduce_window(operands, window, reducer, shapes, host),
        Op::Scan { axis, reverse, reducer } => reduction::scan(operands, *axis, *reverse, reducer, shapes, host),
        Op::SelectAndScatter { window, select, scatter } => {
            one(reduction::select_and_scatter(operands, window, select, scatter, host))
        }
        Op::Map { mapped, function } => function::map(operands, *mapped, function, shapes, host),
        Op::Sort { axis, comparator } => sort::sort(operands, *axis, comparator, host),
        Op::ArgSort => one(sort::arg_sort(&operands[0], shapes[0])),
        Op::TopK { k } => sort::top_k(&operands[0], *k, shapes),

        Op::Dot { axes, .. } => one(product::dot(&operands[0], &operands[1], axes, shapes[0])),
        Op::Convolution(convolution) => one(product::convolve(&operands[0], &operands[1], convolution, shapes[0])),
        Op::Fft { kind, lengths } => one(fft::fft(&operands[0], *kind, lengths, shapes[0])),
        Op::Linalg(op) => linalg::evaluate(op, operands, shapes),
        Op::RandomBits { algorithm, shape } => random::bits(*algorithm, &operands[0], shape),

        Op::While { condition, body } => {
            let mut values = operands.to_vec();
            while Scalar::at(&run(condition, &values, host)?[0], 0).is_true() {
                let carries = run(body, &values, host)?;
                values.splice(..carries.len(), carries);
                host.poll()?;
            }
            values.truncate(shapes.len());
            Ok(values)
        }
        Op::Case(branches) => {
            let index = usize::try_from(Scalar::at(&operands[0], 0).integer()).unwrap_or(usize::MAX);
            run(&branches[index.min(branches.len() - 1)], &operands[1..], host)
        }
        Op::Call(function) => run(function, operands, host),
        Op::Effect(effect) => host.effect(effect, operands),
    }
}

/// The most that an op takes, with its results, if it works in collections of its own.
fn working_bytes(op: &Op, operands: &[Tensor], results: &[&ArrayShape]) -> usize {
    let bytes_per_element = match op {
        Op::Dot { .. } | Op::Convolution(_) | Op::Sort { .. } => 32,
        Op::ArgSort | Op::TopK { .. } | Op::Linalg(_) => 160,
        Op::Fft { .. } => 256,
        _ => return 0,
    };
    let arrays = operands.iter().map(Tensor::shape).chain(results.iter().copied());
    arrays.map(ArrayShape::element_count).fold(0, usize::saturating_add).saturating_mul(bytes_per_element)
}

#[cfg(test)]
mod tests;
