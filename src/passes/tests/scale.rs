//! Programs that are long, deep or far larger than their text, on which a careless pass would hang or overflow.

use super::optimised;
use crate::ir::{Graph, Op, Region};
use crate::origin::Origin;
use crate::passes;
use crate::stablehlo;
use crate::tensor::{ArrayShape, ElementType};

fn parse(text: &str) -> Region {
    stablehlo::parse(text, None).unwrap().graph
}

#[test]
fn a_slice_of_a_long_chain_of_concatenations_needs_no_deep_recursion() {
    let (mut graph, origin) = (Graph::default(), Origin::default());
    let piece = graph.add_parameter(ArrayShape::new(ElementType::F32, [2]), &origin).unwrap();
    let joined = (0..20_000)
        .fold(piece, |joined, _| graph.push_one(Op::Concatenate { axis: 0 }, &[joined, piece], &origin).unwrap());
    graph.results = vec![graph.push_one(Op::Slice(vec![passes::shorthand::span(1, 1)]), &[joined], &origin).unwrap()];
    super::keeps_values(&Region::new(graph), None, 0).unwrap();
}

#[test]
fn nested_loops_are_not_rewritten_exponentially_often() {
    let (depth, mut body) = (24, "%r24 = stablehlo.add %x23, %y : tensor<f32>".to_owned());
    for level in (0..depth).rev() {
        let (outer, inner) = (if level == 0 { "%y".to_owned() } else { format!("%x{}", level - 1) }, level + 1);
        body = format!(
            "%w{level}:3 = stablehlo.while(%i{level} = %zero, %x{level} = {outer}, %dead{level} = %y) : tensor<i32>, tensor<f32>, tensor<f32>
             cond {{ %c = stablehlo.compare LT, %i{level}, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>  stablehlo.return %c : tensor<i1> }}
             do {{ {body}  %j = stablehlo.add %i{level}, %one : tensor<i32>
                  stablehlo.return %j, %r{inner}, %x{level} : tensor<i32>, tensor<f32>, tensor<f32> }}
             %r{level} = stablehlo.negate %w{level}#1 : tensor<f32>"
        );
    }
    let graph = parse(&format!(
        "func.func @main(%y: tensor<f32>, %n: tensor<i32>) -> tensor<f32> {{
           %zero = stablehlo.constant dense<0> : tensor<i32>  %one = stablehlo.constant dense<1> : tensor<i32>
           {body}  return %r0 : tensor<f32> }}"
    ));
    let optimised = optimised(&graph, true);
    let nodes = optimised.with_nested().into_iter().flat_map(Graph::nodes);
    let loops = nodes.filter(|(_, node)| matches!(node.op, Op::While { .. }));
    assert_eq!(loops.map(|(_, node)| node.results.len()).collect::<Vec<_>>(), vec![2; depth]);
}

#[test]
fn what_an_op_becomes_keeps_its_line() {
    let graph = parse(
        "func.func @main(%x: tensor<4xcomplex<f32>>) -> tensor<4xf32> {
           %0 = stablehlo.exponential %x : tensor<4xcomplex<f32>>
           %1 = stablehlo.real %0 : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
           %2 = stablehlo.floor %1 : tensor<4xf32>
           return %2 : tensor<4xf32> }",
    );
    let mut lines: Vec<_> = optimised(&graph, true).nodes().map(|(_, node)| node.origin.line).collect();
    lines.dedup();
    assert_eq!(lines, [1, 2, 4]);
}
