//! Turns one op, and the producers that have no buffer of their own, into a loop nest.

mod movement;
mod reducers;
mod reductions;
mod updates;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

pub use reducers::{commutative_op, identity};
pub use reductions::terms;

use super::expr::{BufferId, Expr, Place, drop_certain_tests};
use super::index::{Atom, ExprId, Index, Negative};
use super::nest::{Nest, Role};
use crate::ir::{Graph, Node, ORDERED_TERMS, Op, ValueId};
use crate::tensor::{ElementKind, ElementType};

/// How an op is computed.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Its result is there from the start, or is another value's bytes.
    Given,
    /// Any one element is an expression, so it can be part of its users' nests.
    Expression,
    /// It needs a nest of its own.
    Nest,
    /// It is no nest at all, and takes its operands in buffers.
    Opaque,
}

pub fn form(graph: &Graph, node: &Node) -> Form {
    match &node.op {
        Op::Parameter(_) | Op::Constant(_) | Op::Barrier | Op::Reinterpret(_) => Form::Given,
        Op::Iota { .. } | Op::Elementwise(_) | Op::Gather { .. } | Op::Concatenate { .. } | Op::Pad(_) => {
            Form::Expression
        }
        Op::Broadcast { .. } | Op::Reshape(_) | Op::Transpose(_) | Op::Reverse(_) => Form::Expression,
        Op::Slice(_) | Op::DynamicSlice(_) => Form::Expression,
        Op::DynamicUpdateSlice if updates::is_better_in_place(graph, node) => Form::Nest,
        Op::DynamicUpdateSlice => Form::Expression,
        // A few terms make an ordinary expression, which takes them in index order.
        Op::Reduce { .. } | Op::ReduceWindow { .. } | Op::Dot { .. } | Op::Convolution(_) => {
            if node.results.len() == 1 && terms(graph, node) <= Some(ORDERED_TERMS) {
                Form::Expression
            } else {
                Form::Nest
            }
        }
        Op::Scan { .. } | Op::Scatter { .. } => Form::Nest,
        Op::ArgSort | Op::TopK { .. } | Op::Fft { .. } | Op::Linalg(_) => Form::Opaque,
        Op::While { .. } | Op::Case(_) | Op::Effect(_) => Form::Opaque,
        Op::Call(_) | Op::Map { .. } | Op::Sort { .. } | Op::SelectAndScatter { .. } | Op::RandomBits { .. } => {
            unreachable!("the passes leave no {}", node.op.name())
        }
    }
}

/// The buffer of each value that has one.
pub type Bindings = SecondaryMap<ValueId, PackedOption<BufferId>>;

/// The nest that writes a node's results to their buffers. `first_is_used` tells whether anything reads the first.
pub fn nest_for(graph: &Graph, bindings: &Bindings, node: &Node, first_is_used: bool) -> Nest {
    let nest = Nest { sources: vec![(node.op.name(), node.origin.clone())], ..Nest::default() };
    let mut builder = NestBuilder { graph, bindings, nest, known: FxHashMap::default() };
    match (&node.op, form(graph, node)) {
        (Op::DynamicUpdateSlice, Form::Nest) => builder.update_slice(node),
        (Op::Scatter { axes, update }, _) => builder.scatter(node, axes, update),
        (Op::Scan { axis, reverse, .. }, _) => builder.scan(node, *axis, *reverse),
        _ if terms(graph, node) > Some(ORDERED_TERMS) => builder.fold(node, first_is_used),
        _ => builder.map(node),
    }
    builder.nest
}

struct NestBuilder<'a> {
    graph: &'a Graph,
    bindings: &'a Bindings,
    nest: Nest,
    known: FxHashMap<(ValueId, Vec<Index>), ExprId>,
}

impl<'a> NestBuilder<'a> {
    fn map(&mut self, node: &Node) {
        let index = self.add_axes(self.dimensions(node.results[0]), Role::Free);
        let values = match node.results.len() {
            1 => smallvec::smallvec![self.compute(node, &index)],
            _ => self.unrolled_fold(node, &index),
        };
        for (&result, value) in node.results.iter().zip(values) {
            self.nest.stores.push((self.place(result, &index), value));
        }
    }

    /// One element of a value.
    fn element(&mut self, value: ValueId, index: &[Index]) -> ExprId {
        let node = self.graph.producer(value);
        if let Op::Constant(constant) = &node.op
            && !constant.0.is_weight()
            && let Some(position) = Index::linear(index, self.dimensions(value)).as_constant()
            && (0..constant.0.shape().element_count() as i64).contains(&position)
        {
            return self
                .nest
                .exprs
                .push(Expr::Constant(constant.0.bits_at(position as usize)), self.element_type(value));
        }
        if self.bindings[value].is_some() {
            return self.nest.exprs.load(self.place(value, index));
        }
        let key = (value, index.to_vec());
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let expr = self.compute(node, index);
        self.known.insert(key, expr);
        expr
    }

    fn compute(&mut self, node: &Node, index: &[Index]) -> ExprId {
        let element = self.element_type(node.results[0]);
        match &node.op {
            Op::Iota { axis, .. } => self.nest.exprs.push(Expr::Position(index[*axis].clone()), element),
            Op::Elementwise(op) => {
                let operands = node.operands.iter().map(|&operand| self.element(operand, index)).collect();
                self.nest.exprs.push(Expr::Apply(*op, operands), element)
            }
            _ if terms(self.graph, node).is_some() => self.unrolled_fold(node, index)[0],
            _ => self.moved(node, index),
        }
    }

    /// `inside` where no test is negative, else `outside`. A side that is never chosen is never built.
    fn choose(
        &mut self,
        mut tests: Vec<Index>,
        inside: impl FnOnce(&mut Self) -> ExprId,
        outside: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprId {
        if !drop_certain_tests(&mut tests) {
            return outside(self);
        }
        let inside = inside(self);
        if tests.is_empty() {
            return inside;
        }
        let outside = outside(self);
        self.nest.exprs.push(Expr::Choose { tests, inside, outside }, self.nest.exprs.element(inside))
    }

    /// An element of an integer value as an index, clamped to `0..=high`.
    fn clamped(&mut self, value: ValueId, index: &[Index], high: i64, negative: Negative) -> Index {
        let (expr, element) = (self.element(value, index), self.element_type(value));
        let unused_bits = 64 - element.bits();
        match (self.nest.exprs.get(expr), element.kind()) {
            (&Expr::Constant(bits), ElementKind::Signed) if (bits as i64) << unused_bits < 0 => {
                if negative == Negative::Low { 0 } else { high }.into()
            }
            (&Expr::Constant(bits), _) => (bits.min(high as u64) as i64).into(),
            (Expr::Position(position), _)
                if position.range().0 >= 0 && position.range().1 <= high.min(i64::MAX >> unused_bits) =>
            {
                position.clone()
            }
            _ => Atom::Value { expr, high, negative }.into(),
        }
    }

    fn add_axes(&mut self, dimensions: &[usize], role: Role) -> Vec<Index> {
        dimensions.iter().map(|&extent| self.nest.add_axis(extent, role)).collect()
    }

    fn place(&self, value: ValueId, index: &[Index]) -> Place {
        let buffer = self.bindings[value].expect("the value has a buffer");
        Place { buffer, element: self.element_type(value), offset: Index::linear(index, self.dimensions(value)) }
    }

    fn dimensions(&self, value: ValueId) -> &'a [usize] {
        &self.graph.shape(value).dimensions
    }

    fn element_type(&self, value: ValueId) -> ElementType {
        self.graph.shape(value).element
    }
}
