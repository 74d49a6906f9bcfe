//! Puts each constant behind a barrier when folding is off, so that generated code computes everything.
//! Regions that run for each element keep their constants, which are part of the op's definition.

use rustc_hash::FxHashMap;

use super::Options;
use super::context::RegionKey;
use super::rewriter::Copies;
use crate::error::Result;
use crate::ir::{Graph, Op, Region};

pub fn run(graph: &Region, options: &Options) -> Result<Region> {
    if options.fold_constants { Ok(graph.clone()) } else { hide_constants(graph, &mut FxHashMap::default()) }
}

#[expect(clippy::mutable_key_type, reason = "the packed copies of a weight are no part of its hash")]
fn hide_constants(source: &Region, done: &mut FxHashMap<RegionKey, Region>) -> Result<Region> {
    if let Some(known) = done.get(&RegionKey::of(source)) {
        return Ok(known.clone());
    }
    let (mut graph, mut copies) = (Graph::default(), Copies::for_graph(source));
    graph.reserve(source.nodes().map(|(_, node)| 1 + usize::from(matches!(node.op, Op::Constant(_)))).sum());
    for (_, node) in source.nodes() {
        let mut op = node.op.clone();
        if matches!(op, Op::Call(_) | Op::While { .. } | Op::Case(_)) {
            for region in op.regions_mut() {
                *region = hide_constants(region, done)?;
            }
        }
        let mut results = graph.push(op, &copies.of(&node.operands), &node.origin)?;
        if matches!(node.op, Op::Constant(_)) {
            results = graph.push(Op::Barrier, &results, &node.origin)?;
        }
        copies.set(&node.results, &results);
    }
    graph.parameters = copies.of(&source.parameters).into_vec();
    graph.results = copies.of(&source.results).into_vec();
    let region = Region::new(graph);
    done.insert(RegionKey::of(source), region.clone());
    Ok(region)
}
