//! Removes what no result and no effect needs: nodes, the carries and operands of loops and branches, the
//! members of variadic reductions, and the vectors of decompositions. The graph's own parameters stay.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::{SmallVec, smallvec};

use super::context::{Context, RegionKey};
use super::rewriter::{Copies, operations};
use crate::ir::{Graph, Linalg, Node, Op, Region, ValueId, Values};

/// Which members of a list stay.
pub type Mask = SmallVec<[bool; 16]>;

/// The regions in `graph` must be pruned already.
pub fn prune(context: &Context, graph: Graph) -> Graph {
    let survivors = survivors(context, &graph, &graph.results);
    let starts_with_parameters = graph.parameters.iter().enumerate().all(|(number, value)| value.index() == number);
    let is_whole = graph.parameters.len() + survivors.len() == graph.nodes().len();
    if starts_with_parameters && is_whole && survivors.iter().all(|(_, narrowed)| narrowed.is_none()) {
        return graph;
    }
    copy(&graph, &graph.parameters, &survivors, &graph.results)
}

fn kept(values: &[ValueId], mask: &[bool]) -> Values {
    values.iter().zip(mask).filter(|&(_, &keep)| keep).map(|(&value, _)| value).collect()
}

/// A copy of `source` with these results. `parameters` must hold every one that they and the effects need.
fn rebuild(context: &Context, source: &Graph, parameters: &[ValueId], results: &[ValueId]) -> Graph {
    copy(source, parameters, &survivors(context, source, results), results)
}

/// A node that stays, and what it becomes if that is less.
type Survivor<'a> = (&'a Node, Option<Box<Node>>);

/// The operations that these results and the effects need, last first.
fn survivors<'a>(context: &Context, source: &'a Graph, results: &[ValueId]) -> Vec<Survivor<'a>> {
    let mut live = vec![false; source.value_count()];
    results.iter().for_each(|result| live[result.index()] = true);
    let mut survivors = Vec::with_capacity(source.nodes().len());
    for node in operations(source).rev() {
        let used: Mask = node.results.iter().map(|result| live[result.index()]).collect();
        if used.contains(&true) || must_run(&node.op) {
            let narrowed = narrow(context, node, &used);
            narrowed.as_deref().unwrap_or(node).operands.iter().for_each(|operand| live[operand.index()] = true);
            survivors.push((node, narrowed));
        }
    }
    survivors
}

fn copy(source: &Graph, parameters: &[ValueId], survivors: &[Survivor], results: &[ValueId]) -> Graph {
    let (mut graph, mut copies) = (Graph::default(), Copies::for_graph(source));
    graph.reserve(parameters.len() + survivors.len());
    let operations = survivors.iter().rev().map(|(node, narrowed)| narrowed.as_deref().unwrap_or(node));
    for node in parameters.iter().map(|&parameter| source.producer(parameter)).chain(operations) {
        let shapes = source.shapes(&node.results).cloned();
        let results = graph.push_inferred(node.op.clone(), &copies.of(&node.operands), shapes, &node.origin);
        copies.set(&node.results, &results);
    }
    graph.parameters = copies.of(parameters).into_vec();
    graph.results = copies.of(results).into_vec();
    graph
}

/// The node with only the operands and results that the `used` results need, if that is fewer than it has.
fn narrow(context: &Context, node: &Node, used: &[bool]) -> Option<Box<Node>> {
    let count = used.len();
    let (parameters, results): (Mask, Mask) = match &node.op {
        Op::While { condition, body } => {
            let tested = needed_parameters(condition, condition.results.iter().copied().collect(), |_| None);
            let mut roots = kept(&body.results, used);
            roots.extend(kept(&body.results, &tested));
            let needed = needed_parameters(body, roots, |number| body.results.get(number).copied());
            let parameters = either(&either(&needed, &tested), used);
            let carries = parameters[..count].into();
            (parameters, carries)
        }
        Op::Case(branches) => {
            let needs = branches.iter().map(|branch| needed_parameters(branch, kept(&branch.results, used), |_| None));
            (needs.reduce(|first, second| either(&first, &second))?, used.into())
        }
        Op::Reduce { reducer: region, .. }
        | Op::ReduceWindow { reducer: region, .. }
        | Op::Scan { reducer: region, .. }
        | Op::Scatter { update: region, .. }
            if used.contains(&false) =>
        {
            let roots = kept(&region.results, used);
            let needed = needed_parameters(region, roots, |number| Some(region.results[number % count]));
            let members = either(&either(&needed[..count], &needed[count..]), used);
            (members.repeat(2).into(), members)
        }
        Op::Linalg(op) if used.contains(&false) => return without_unused_vectors(node, *op, used),
        _ => return None,
    };
    if !parameters.contains(&false) && !results.contains(&false) {
        return None;
    }

    let (mut op, mut operands) = (node.op.clone(), parameters.clone());
    for (number, region) in op.regions_mut().into_iter().enumerate() {
        let is_condition = number == 0 && matches!(node.op, Op::While { .. });
        *region =
            narrow_region(context, region, &parameters, &if is_condition { smallvec![true] } else { results.clone() });
    }
    // The indices are the only operands that no region takes.
    match node.op {
        Op::Case(_) => operands.insert(0, true),
        Op::Scatter { .. } => operands.insert(count, true),
        _ => {}
    }
    let (operands, results) = (kept(&node.operands, &operands), kept(&node.results, &results));
    Some(Box::new(Node { op, operands, results, origin: node.origin.clone() }))
}

fn without_unused_vectors(node: &Node, op: Linalg, used: &[bool]) -> Option<Box<Node>> {
    let (op, results): (_, Mask) = match op {
        Linalg::SymmetricEigen { lower, vectors: true } if !used[0] => {
            (Linalg::SymmetricEigen { lower, vectors: false }, smallvec![false, true, true])
        }
        Linalg::Svd { vectors: true, .. } if !used[1] && !used[2] => {
            (Linalg::Svd { vectors: false, full: false }, smallvec![true, false, false, true])
        }
        Linalg::Eigen { left, right } => {
            let mut results = Mask::from(used);
            (results[0], results[used.len() - 1]) = (true, true);
            (Linalg::Eigen { left: left && used[1], right: right && used[1 + usize::from(left)] }, results)
        }
        _ => return None,
    };
    let (operands, results) = (node.operands.clone(), kept(&node.results, &results));
    Some(Box::new(Node { op: Op::Linalg(op), operands, results, origin: node.origin.clone() }))
}

fn narrow_region(context: &Context, region: &Region, parameters: &Mask, results: &Mask) -> Region {
    let key = (RegionKey::of(region), parameters.clone(), results.clone());
    if let Some(known) = context.narrowed.borrow().get(&key) {
        return known.clone();
    }
    let graph = rebuild(context, region, &kept(&region.parameters, parameters), &kept(&region.results, results));
    let narrowed = context.finished(graph);
    context.narrowed.borrow_mut().insert(key, narrowed.clone());
    narrowed
}

/// `second` may be the shorter.
fn either(first: &[bool], second: &[bool]) -> Mask {
    first.iter().enumerate().map(|(number, &keep)| keep || second.get(number) == Some(&true)).collect()
}

/// The parameters that `roots` and the effects depend on. A needed parameter makes its `feedback` needed too.
fn needed_parameters(graph: &Graph, roots: Values, feedback: impl Fn(usize) -> Option<ValueId>) -> Mask {
    let mut fed_by = SecondaryMap::<ValueId, Option<ValueId>>::new();
    graph.parameters.iter().enumerate().for_each(|(number, &parameter)| fed_by[parameter] = feedback(number));
    let effects = operations(graph).filter(|node| must_run(&node.op));
    let mut pending: Vec<_> = effects.flat_map(|node| node.operands.iter().copied()).chain(roots).collect();
    let mut needed = vec![false; graph.nodes().len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut needed[graph.producer_id(value).index()], true) {
            pending.extend(graph.producer(value).operands.iter().copied().chain(fed_by[value]));
        }
    }
    graph.parameters.iter().map(|&parameter| needed[graph.producer_id(parameter).index()]).collect()
}

/// A loop whose condition reads no carry never ends once it starts, and dropping it would hide that.
fn must_run(op: &Op) -> bool {
    let Op::While { condition, body } = op else { return op.has_effects() };
    let mut reads = operations(condition).flat_map(|node| &node.operands).chain(&condition.results);
    // A pruned region starts with its parameters.
    let is_carry = |value: &ValueId| value.index() < body.results.len();
    op.has_effects() || !reads.any(is_carry)
}
