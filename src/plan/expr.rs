//! Scalar expressions: what a loop nest computes at one point.

use std::hash::BuildHasher;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::index::{Atom, ExprId, Index, Var};
use crate::ir::{BinaryOp, Elementwise, Graph, Op, UnaryOp};
use crate::tensor::ElementType;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(u32);
entity_impl!(BufferId, "b");

pub type ExprIds = SmallVec<[ExprId; 4]>;

/// One element of a buffer, seen as an array of `element`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub buffer: BufferId,
    pub element: ElementType,
    pub offset: Index,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// The bits as they are in memory.
    Constant(u64),
    /// An index as a number.
    Position(Index),
    Load(Place),
    Apply(Elementwise, ExprIds),
    /// `a * b + c`, which may round once.
    MulAdd([ExprId; 3]),
    /// `inside` where no test is negative, else `outside`. Only the chosen side may touch memory.
    Choose {
        tests: Vec<Index>,
        inside: ExprId,
        outside: ExprId,
    },
}

impl Expr {
    pub fn indices(&self) -> &[Index] {
        match self {
            Self::Position(index) | Self::Load(Place { offset: index, .. }) => std::slice::from_ref(index),
            Self::Choose { tests, .. } => tests,
            Self::Constant(_) | Self::Apply(..) | Self::MulAdd(_) => &[],
        }
    }

    /// Calls `visit` on each expression that this one reads, those inside its indices included.
    pub fn operands(&self, mut visit: impl FnMut(ExprId)) {
        self.indices().iter().for_each(|index| values_in(index, &mut visit));
        match self {
            Self::Apply(_, operands) => operands.iter().copied().for_each(visit),
            Self::MulAdd(operands) => operands.iter().copied().for_each(visit),
            Self::Choose { inside, outside, .. } => [*inside, *outside].into_iter().for_each(visit),
            Self::Constant(_) | Self::Position(_) | Self::Load(_) => {}
        }
    }

    /// Roughly how many instructions it takes.
    pub fn cost(&self) -> f32 {
        match self {
            Self::Constant(_) => 0.0,
            Self::Apply(op, _) => op_cost(*op),
            Self::Position(_) | Self::Load(_) | Self::MulAdd(_) | Self::Choose { .. } => 1.0,
        }
    }
}

/// Calls `visit` on each run-time value in an index.
pub fn values_in(index: &Index, visit: &mut impl FnMut(ExprId)) {
    index.visit(&mut |atom| {
        if let Atom::Value { expr, .. } = atom {
            visit(*expr);
        }
    });
}

/// The cost of an op that is a polynomial or worse.
pub const FUNCTION_COST: f32 = 20.0;

/// Roughly how many instructions an op takes.
pub fn op_cost(op: Elementwise) -> f32 {
    use {BinaryOp as B, UnaryOp as U};
    match op {
        Elementwise::Convert(_) | Elementwise::Bitcast(_) => 0.25,
        Elementwise::Unary(U::Abs | U::Negate | U::Not | U::Floor | U::Ceil | U::RoundNearestEven | U::IsFinite) => 1.0,
        Elementwise::Unary(U::Sign | U::Sqrt | U::Rsqrt | U::RoundNearestAway)
        | Elementwise::Unary(U::PopulationCount | U::CountLeadingZeros)
        | Elementwise::Binary(B::Divide | B::Remainder | B::NextAfter)
        | Elementwise::ReducePrecision { .. } => 6.0,
        Elementwise::Binary(B::Power | B::Atan2 | B::Polygamma | B::Zeta) => 2.0 * FUNCTION_COST,
        Elementwise::Unary(_) => FUNCTION_COST,
        Elementwise::Binary(_) | Elementwise::Compare { .. } | Elementwise::Select | Elementwise::Clamp => 1.0,
    }
}

/// A set of axes of a nest, axis `i` as bit `i`.
pub type AxisSet = u64;

/// The expressions of one nest. Each is there once, after its operands.
#[derive(Clone, Default)]
pub struct Exprs {
    entries: PrimaryMap<ExprId, Entry>,
    by_hash: FxHashMap<u64, ExprId>,
}

#[derive(Clone)]
struct Entry {
    expr: Expr,
    element: ElementType,
    axes: AxisSet,
}

impl Exprs {
    pub fn push(&mut self, mut expr: Expr, element: ElementType) -> ExprId {
        if let Expr::Choose { tests, inside, outside } = &mut expr {
            if inside == outside || !drop_certain_tests(tests) {
                return *outside;
            } else if tests.is_empty() {
                return *inside;
            }
        }
        let hash = FxBuildHasher.hash_one((&expr, element));
        if let Some(&known) = self.by_hash.get(&hash)
            && (&self.entries[known].expr, self.entries[known].element) == (&expr, element)
        {
            return known;
        }
        let mut axes = expr.indices().iter().fold(0, |axes, index| axes | self.axes_in(index));
        expr.operands(|operand| axes |= self.axes(operand));
        let id = self.entries.push(Entry { expr, element, axes });
        self.by_hash.insert(hash, id);
        id
    }

    pub fn load(&mut self, place: Place) -> ExprId {
        let element = place.element;
        self.push(Expr::Load(place), element)
    }

    pub fn binary(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> ExprId {
        self.push(Expr::Apply(Elementwise::Binary(op), ExprIds::from_slice(&[a, b])), self.element(a))
    }

    pub fn convert(&mut self, value: ExprId, element: ElementType) -> ExprId {
        if self.element(value) == element {
            return value;
        }
        self.push(Expr::Apply(Elementwise::Convert(element), ExprIds::from_slice(&[value])), element)
    }

    /// The results of a region of scalar element-wise ops.
    pub fn call(&mut self, region: &Graph, arguments: &[ExprId]) -> ExprIds {
        run_scalar_region(region, arguments, |op, operands, _, element| match op {
            ScalarOp::Constant(bits) => self.push(Expr::Constant(bits), element),
            ScalarOp::Apply(op) => self.push(Expr::Apply(op, operands.into()), element),
        })
    }

    pub fn get(&self, id: ExprId) -> &Expr {
        &self.entries[id].expr
    }

    pub fn element(&self, id: ExprId) -> ElementType {
        self.entries[id].element
    }

    /// The axes along which an expression varies.
    pub fn axes(&self, id: ExprId) -> AxisSet {
        self.entries[id].axes
    }

    pub fn axes_in(&self, index: &Index) -> AxisSet {
        let mut axes = 0;
        index.visit(&mut |atom| match *atom {
            Atom::Var(Var::Axis(axis), _) => axes |= 1 << axis,
            Atom::Value { expr, .. } => axes |= self.axes(expr),
            _ => {}
        });
        axes
    }

    pub fn shrink_to_fit(&mut self) {
        self.entries.shrink_to_fit();
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (ExprId, &Expr)> {
        self.entries.iter().map(|(id, entry)| (id, &entry.expr))
    }
}

/// Drops the tests that always hold. Returns false if one never does.
pub fn drop_certain_tests(tests: &mut Vec<Index>) -> bool {
    tests.retain(|test| test.range().0 < 0);
    tests.iter().all(|test| test.range().1 >= 0)
}

/// A node of a region that the passes left with scalars only.
pub enum ScalarOp {
    Constant(u64),
    Apply(Elementwise),
}

/// Runs a scalar region on any kind of value. `step` takes an op, its operands, and the element types of its last
/// operand and of its result.
pub fn run_scalar_region<T: Copy>(
    region: &Graph,
    arguments: &[T],
    mut step: impl FnMut(ScalarOp, &[T], ElementType, ElementType) -> T,
) -> SmallVec<[T; 4]> {
    let mut values: SecondaryMap<_, Option<T>> = SecondaryMap::with_capacity(region.value_count());
    region.parameters.iter().zip(arguments).for_each(|(&parameter, &argument)| values[parameter] = Some(argument));
    for (_, node) in region.nodes() {
        let op = match &node.op {
            Op::Constant(constant) => ScalarOp::Constant(constant.0.bits_at(0)),
            Op::Elementwise(op) => ScalarOp::Apply(*op),
            _ => continue,
        };
        let operands: SmallVec<[T; 4]> = node.operands.iter().filter_map(|&operand| values[operand]).collect();
        let result = node.results[0];
        let element = |value| region.shape(value).element;
        values[result] = Some(step(op, &operands, element(*node.operands.last().unwrap_or(&result)), element(result)));
    }
    region.results.iter().map(|&result| values[result].expect("the region holds only scalar ops")).collect()
}
