//! Counts a computation's work and memory from its graph as written, before any pass has run.

use std::fmt;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::computation::Computation;
use crate::ir::{BinaryOp, Elementwise, Graph, Linalg, Node, NodeId, Op, Region, UnaryOp, ValueId, data_movement};
use crate::tensor::ArrayShape;

/// What one run of a computation costs if each op runs by itself. Compiling fuses ops, so a real run moves fewer
/// bytes and needs less memory; `Executable::scratch_bytes` says how much.
///
/// A loop counts as one iteration, and a branch as the dearest one. Counts saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Arithmetic operations on elements of any type. A multiply and an add are two. For sorts, Fourier
    /// transforms and linear algebra this is an estimate.
    pub flops: u64,
    /// Evaluations of functions such as `exp` and `sin`, which `flops` leaves out.
    pub transcendentals: u64,
    /// The bytes that ops read and write.
    pub bytes_moved: u64,
    /// The most memory in use at once: arguments, constants, results, and whatever is still to be read.
    pub peak_bytes: u64,
    /// The size of the arguments.
    pub parameter_bytes: u64,
    /// The size of the results.
    pub result_bytes: u64,
    /// Whether there is a loop, which makes the counts of work those of one iteration.
    pub has_loops: bool,
}

impl Computation {
    /// Counts the work and the memory of one run.
    pub fn statistics(&self) -> Statistics {
        Counter::default().region(&self.program().graph)
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { flops, transcendentals, bytes_moved, peak_bytes, has_loops, .. } = self;
        write!(
            f,
            "{flops} flops, {transcendentals} transcendentals, {bytes_moved} bytes moved, {peak_bytes} bytes at the peak"
        )?;
        f.write_str(if *has_loops { " (each loop counted once)" } else { "" })
    }
}

impl Statistics {
    fn of_flops(flops: u64) -> Self {
        Self { flops, ..Self::default() }
    }

    /// The arithmetic of a region that runs `count` times on scalars, which never leave registers.
    fn times(self, count: u64) -> Self {
        let (flops, transcendentals) = (self.flops.saturating_mul(count), self.transcendentals.saturating_mul(count));
        Self { flops, transcendentals, has_loops: self.has_loops, ..Self::default() }
    }

    /// Combines the work of two pieces, which do not hold their memory at the same time.
    fn merge(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            flops: combine(self.flops, other.flops),
            transcendentals: combine(self.transcendentals, other.transcendentals),
            bytes_moved: combine(self.bytes_moved, other.bytes_moved),
            peak_bytes: self.peak_bytes.max(other.peak_bytes),
            has_loops: self.has_loops || other.has_loops,
            ..Self::default()
        }
    }

    fn then(self, other: Self) -> Self {
        self.merge(other, u64::saturating_add)
    }
}

/// Remembers each region's counts, because calls share regions and could otherwise take exponential time.
#[derive(Default)]
struct Counter(FxHashMap<Region, Statistics>);

impl Counter {
    fn region(&mut self, graph: &Region) -> Statistics {
        if let Some(&known) = self.0.get(graph) {
            return known;
        }
        let freed = freed_bytes(graph);
        let (parameter_bytes, result_bytes) = (bytes(graph, &graph.parameters), bytes(graph, &graph.results));
        let (mut total, mut live) =
            (Statistics { peak_bytes: parameter_bytes, ..Statistics::default() }, parameter_bytes);
        for (id, node) in graph.nodes().filter(|(_, node)| !matches!(node.op, Op::Parameter(_))) {
            let (cost, made) = (self.node(graph, node), bytes(graph, &node.results));
            let peak_bytes = live.saturating_add(made.max(cost.peak_bytes));
            total = total.then(Statistics { peak_bytes, ..cost });
            live = live.saturating_add(made).saturating_sub(freed[id]);
        }
        *self.0.entry(graph.clone()).or_insert(Statistics { parameter_bytes, result_bytes, ..total })
    }

    /// The cost of a region that an op calls, whose arguments are in memory already.
    fn called(&mut self, region: &Region) -> Statistics {
        let cost = self.region(region);
        Statistics { peak_bytes: cost.peak_bytes - cost.parameter_bytes, ..cost }
    }

    fn node(&mut self, graph: &Graph, node: &Node) -> Statistics {
        let operand = |number: usize| graph.shape(node.operands[number]);
        let results = node.results.first().map_or(0, |&result| count(graph.shape(result)));
        let comparisons = |axis: usize| count(operand(0)).saturating_mul(log2(operand(0).dimensions[axis] as u64));
        let arithmetic = match &node.op {
            Op::Parameter(_) | Op::Constant(_) | Op::Barrier => return Statistics::default(),
            Op::Call(function) => return self.called(function),
            Op::Case(branches) => {
                return branches
                    .iter()
                    .fold(Statistics::default(), |dearest, branch| dearest.merge(self.called(branch), u64::max));
            }
            Op::While { condition, body } => {
                return Statistics { has_loops: true, ..self.called(condition).then(self.called(body)) };
            }
            Op::Elementwise(op) if is_transcendental(*op) => {
                Statistics { transcendentals: results, ..Statistics::default() }
            }
            Op::Elementwise(_) => Statistics::of_flops(results),
            Op::Reduce { reducer, .. } | Op::Scan { reducer, .. } => self.region(reducer).times(count(operand(0))),
            Op::ReduceWindow { window, reducer } => self.region(reducer).times(results).times(product(&window.sizes)),
            Op::SelectAndScatter { window, select, scatter } => {
                let choosing = self.region(select).times(product(&window.sizes) - 1);
                choosing.then(self.region(scatter)).times(count(operand(1)))
            }
            Op::Scatter { update, .. } => self.region(update).times(count(operand(node.operands.len() - 1))),
            Op::Map { function, .. } => self.region(function).times(results),
            Op::Sort { axis, comparator } => self.region(comparator).times(comparisons(*axis)),
            Op::ArgSort | Op::TopK { .. } => Statistics::of_flops(comparisons(operand(0).rank() - 1)),
            Op::Dot { axes, .. } => {
                let terms = axes.lhs_contracting.iter().map(|&axis| operand(0).dimensions[axis] as u64).product();
                Statistics::of_flops(2).times(results).times(terms)
            }
            Op::Convolution(convolution) => {
                let outputs = operand(1).dimensions[convolution.axes.kernel_output_feature] as u64;
                Statistics::of_flops(2).times(results).times(count(operand(1)) / outputs.max(1))
            }
            // The customary figure for a complex transform of length n is 5 n log2(n).
            Op::Fft { lengths, .. } => {
                Statistics::of_flops(5).times(results.min(count(operand(0)))).times(log2(product(lengths)))
            }
            // Only the order of growth: the constant factors, from 1/3 to tens, are left out.
            Op::Linalg(Linalg::TridiagonalSolve) => Statistics::of_flops(count(operand(3))),
            Op::Linalg(op) => {
                let order = operand(0).dimensions.iter().rev().take(2).min().map_or(1, |&order| order as u64);
                Statistics::of_flops(count(operand(op.main_operand()))).times(order)
            }
            Op::Iota { .. } | Op::Reinterpret(_) | data_movement!() | Op::RandomBits { .. } | Op::Effect(_) => {
                Statistics::default()
            }
        };
        Statistics { bytes_moved: bytes_moved(graph, node), ..arithmetic }
    }
}

/// An op reads its operands and writes its results, but one that picks out a part touches only that part.
fn bytes_moved(graph: &Graph, node: &Node) -> u64 {
    let (operands, results) = (&node.operands[..], bytes(graph, &node.results));
    if matches!(node.op, Op::Slice(_) | Op::DynamicSlice(_) | Op::Gather { .. }) {
        bytes(graph, &operands[1..]).saturating_add(results).saturating_add(results)
    } else {
        bytes(graph, operands).saturating_add(results)
    }
}

/// For each node, the size of the temporary values that nothing reads after it.
fn freed_bytes(graph: &Graph) -> SecondaryMap<NodeId, u64> {
    let mut needed = SecondaryMap::<ValueId, bool>::new();
    graph.results.iter().for_each(|&result| needed[result] = true);
    let mut freed = SecondaryMap::<NodeId, u64>::new();
    for (id, node) in graph.nodes().rev() {
        for &value in node.results.iter().chain(&node.operands) {
            let lasting = matches!(graph.producer(value).op, Op::Parameter(_) | Op::Constant(_));
            if !std::mem::replace(&mut needed[value], true) && !lasting {
                freed[id] = freed[id].saturating_add(bytes(graph, &[value]));
            }
        }
    }
    freed
}

fn is_transcendental(op: Elementwise) -> bool {
    use UnaryOp::*;
    match op {
        Elementwise::Unary(op) => match op {
            Abs | Negate | Sign | Not | PopulationCount | CountLeadingZeros | IsFinite | Real | Imag => false,
            Floor | Ceil | RoundNearestEven | RoundNearestAway => false,
            Sqrt | Rsqrt | Cbrt | Exp | Expm1 | Log | Log1p | Logistic | Sin | Cos | Tan | Asin | Acos | Atan => true,
            Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Erf | Erfc | ErfInv | Lgamma | Digamma | BesselI1e => true,
        },
        other => matches!(
            other,
            Elementwise::Binary(BinaryOp::Power | BinaryOp::Atan2 | BinaryOp::Polygamma | BinaryOp::Zeta)
        ),
    }
}

fn bytes(graph: &Graph, values: &[ValueId]) -> u64 {
    graph.shapes(values).fold(0, |total, shape| total.saturating_add(shape.bytes() as u64))
}

fn count(shape: &ArrayShape) -> u64 {
    shape.element_count() as u64
}

fn product(sizes: &[usize]) -> u64 {
    sizes.iter().map(|&size| size as u64).product()
}

/// Rounded up.
fn log2(count: u64) -> u64 {
    count.next_power_of_two().ilog2().into()
}
