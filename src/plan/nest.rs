//! A loop nest: a box of points, the expressions computed at each, and where they go.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use super::expr::{AxisSet, BufferId, Expr, ExprIds, Exprs, Place, op_cost, values_in};
use super::index::{Atom, ExprId, Index, Var};
use crate::ir::{BinaryOp, Node, Op, Region};
use crate::origin::Origin;

/// The instructions that a branch stands for, with its test.
const BRANCH_SIZE: f32 = 8.0;

#[derive(Clone, Default)]
pub struct Nest {
    /// Outermost first. In an index, axis `i` is `Var::Axis(i)`.
    pub axes: Vec<Axis>,
    pub exprs: Exprs,
    /// Written at every point, after all that the point reads.
    pub stores: Vec<(Place, ExprId)>,
    pub folds: Vec<Fold>,
    /// A point where one of these is negative is skipped. Only a nest without folds has any.
    pub guard: Vec<Index>,
    /// The ops whose results the nest was made for.
    pub sources: Vec<(&'static str, Origin)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub extent: i64,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its points are independent.
    Free,
    /// The nest's folds run along it.
    Reduced,
    /// Its points may write the same place, so they run one after another, outside every later axis.
    Sequential,
}

/// A reduction of one or more values along the nest's reduced axes.
#[derive(Clone)]
pub struct Fold {
    pub combiner: Combiner,
    pub initial: ExprIds,
    pub terms: ExprIds,
    /// Where each result goes, converted to the place's type.
    pub results: Vec<Place>,
    /// Whether the results are written after each term, as in a scan, and not only after the last.
    pub running: bool,
}

#[derive(Clone, PartialEq)]
pub enum Combiner {
    /// An op that may take its terms in any order.
    Commutative(BinaryOp),
    /// A sum of the products of two terms.
    Dot,
    /// A region that picks one of two (value, position) pairs, and may take them in any grouping.
    Pick(Region),
    /// A region that must see the terms in order.
    Ordered(Region),
}

impl Fold {
    /// Roughly how many instructions it takes to combine one term.
    pub fn cost(&self) -> f32 {
        let cost = |node: &Node| if let Op::Elementwise(op) = node.op { op_cost(op).max(1.0) } else { 1.0 };
        match &self.combiner {
            Combiner::Commutative(_) | Combiner::Dot if self.running => 8.0,
            Combiner::Commutative(_) | Combiner::Dot => 1.0,
            Combiner::Pick(region) | Combiner::Ordered(region) => region.nodes().map(|(_, node)| cost(node)).sum(),
        }
    }
}

impl Combiner {
    /// The op that joins two accumulators, if it is one op.
    pub fn op(&self) -> Option<BinaryOp> {
        match self {
            Self::Commutative(op) => Some(*op),
            Self::Dot => Some(BinaryOp::Add),
            Self::Pick(_) | Self::Ordered(_) => None,
        }
    }
}

/// How [`Nest::absorb`] changes what it copies.
pub trait Rewrite {
    /// What a variable becomes.
    fn var(&self, _var: Var) -> Option<Index> {
        None
    }

    /// What a test becomes, before its variables change.
    fn test(&self, _test: &Index) -> Option<Index> {
        None
    }

    /// Changes a place, after its variables have changed.
    fn place(&self, _place: &mut Place) {}

    /// What a load from a changed place becomes.
    fn load(&self, exprs: &mut Exprs, place: Place) -> ExprId {
        exprs.load(place)
    }
}

impl<F: Fn(Var) -> Option<Index>> Rewrite for F {
    fn var(&self, var: Var) -> Option<Index> {
        self(var)
    }
}

impl Nest {
    /// Adds an axis inside the others, unless it has one point, and returns the index along it.
    pub fn add_axis(&mut self, extent: usize, role: Role) -> Index {
        if extent == 1 {
            return 0.into();
        }
        self.axes.push(Axis { extent: extent as i64, role });
        self.index_along(self.axes.len() - 1)
    }

    pub fn index_along(&self, axis: usize) -> Index {
        Index::axis(axis, self.axes[axis].extent)
    }

    pub fn axes_with(&self, role: Role) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.axes.len()).filter(move |&axis| self.axes[axis].role == role)
    }

    /// The number of points in the box that some axes span.
    pub fn points_along(&self, axes: AxisSet) -> f32 {
        let chosen = self.axes.iter().enumerate().filter(|(axis, _)| axes >> axis & 1 == 1);
        chosen.map(|(_, axis)| axis.extent as f32).product()
    }

    pub fn points(&self) -> f32 {
        self.points_along(AxisSet::MAX)
    }

    /// How many terms each fold has.
    pub fn terms(&self) -> f32 {
        self.axes_with(Role::Reduced).map(|axis| self.axes[axis].extent as f32).product()
    }

    /// Roughly how many instructions one point takes.
    pub fn cost(&self) -> f32 {
        let shares = self.shares();
        let computing = self.exprs.iter().map(|(id, expr)| expr.cost() * shares[id]);
        computing.chain(self.folds.iter().map(Fold::cost)).sum::<f32>() + self.stores.len() as f32
    }

    /// Roughly how many instructions a nest without folds has as straight-line code for all its points.
    pub fn unrolled_size(&self) -> f32 {
        // A choice that is made at run time is a branch, with the code of both its sides.
        let is_branch = |expr: &Expr| matches!(expr, Expr::Choose { tests, .. } if tests.iter().any(Index::is_dynamic));
        let shares = self.shares_halved_by(|choice| !is_branch(choice));
        let sizes =
            self.exprs.iter().map(|(id, expr)| shares[id] * if is_branch(expr) { BRANCH_SIZE } else { expr.cost() });
        self.points() * (sizes.sum::<f32>() + self.stores.len() as f32)
    }

    /// Roughly at which share of the points each expression is computed: a choice halves it for either side, and
    /// one of a fold's initial value counts once for all its terms.
    pub fn shares(&self) -> SecondaryMap<ExprId, f32> {
        self.shares_halved_by(|_| true)
    }

    fn shares_halved_by(&self, halves: impl Fn(&Expr) -> bool) -> SecondaryMap<ExprId, f32> {
        if self.tests().next().is_none() {
            return SecondaryMap::with_default(1.0);
        }
        let mut shares = SecondaryMap::<_, f32>::with_capacity(self.exprs.count());
        self.roots().into_iter().for_each(|root| shares[root] = 1.0);
        for fold in &self.folds {
            let once = fold.initial.iter().filter(|initial| !fold.terms.contains(initial));
            once.for_each(|&initial| shares[initial] = 1.0 / self.terms());
        }
        for (id, expr) in self.exprs.iter().rev() {
            let share = shares[id] * if matches!(expr, Expr::Choose { .. }) && halves(expr) { 0.5 } else { 1.0 };
            expr.operands(|operand| shares[operand] = (shares[operand] + share).min(1.0));
        }
        shares
    }

    /// Whether the loops over the reduced axes may visit the terms in any order.
    pub fn may_reorder_terms(&self) -> bool {
        self.folds.iter().all(|fold| !fold.running && fold.combiner.op().is_some())
    }

    /// Whether it sums products.
    pub fn is_contraction(&self) -> bool {
        self.folds.iter().any(|fold| fold.combiner == Combiner::Dot)
    }

    pub fn reads(&self) -> impl DoubleEndedIterator<Item = &Place> {
        self.exprs.iter().filter_map(|(_, expr)| if let Expr::Load(place) = expr { Some(place) } else { None })
    }

    pub fn writes(&self) -> impl Iterator<Item = &Place> {
        self.stores.iter().map(|(place, _)| place).chain(self.folds.iter().flat_map(|fold| &fold.results))
    }

    /// Whether a place changes from one point to the next along an axis.
    pub fn moves_along(&self, place: &Place, axis: usize) -> bool {
        self.exprs.axes_in(&place.offset) >> axis & 1 == 1
    }

    pub fn writes_to(&self, buffer: BufferId) -> bool {
        self.writes().any(|place| place.buffer == buffer)
    }

    /// The tests of its guard and of its choices.
    pub fn tests(&self) -> impl Iterator<Item = &Index> {
        let choices = self.exprs.iter().filter(|(_, expr)| matches!(expr, Expr::Choose { .. }));
        choices.flat_map(|(_, expr)| expr.indices()).chain(&self.guard)
    }

    pub fn indices(&self) -> impl Iterator<Item = &Index> {
        let in_exprs = self.exprs.iter().flat_map(|(_, expr)| expr.indices());
        in_exprs.chain(self.writes().map(|place| &place.offset)).chain(&self.guard)
    }

    /// The expressions that its outputs use directly.
    pub fn roots(&self) -> SmallVec<[ExprId; 8]> {
        let folded = self.folds.iter().flat_map(|fold| fold.initial.iter().chain(&fold.terms));
        let mut roots: SmallVec<_> = self.stores.iter().map(|(_, value)| value).chain(folded).copied().collect();
        let indices = self.writes().map(|place| &place.offset).chain(&self.guard);
        indices.for_each(|index| values_in(index, &mut |value| roots.push(value)));
        roots
    }

    /// A changed copy over other axes, without the expressions that nothing uses.
    pub fn rewritten(&self, axes: Vec<Axis>, rewrite: &impl Rewrite) -> Self {
        let mut nest = Self { axes, ..Self::default() };
        nest.absorb(self, rewrite);
        // A choice that has become certain leaves its other side behind.
        if nest.tests().count() < self.tests().count() { nest.pruned() } else { nest }
    }

    /// Gives back spare memory, since a long program holds a great many small nests.
    pub fn shrink_to_fit(&mut self) {
        self.exprs.shrink_to_fit();
        self.stores.shrink_to_fit();
    }

    pub fn pruned(&self) -> Self {
        self.rewritten(self.axes.clone(), &|_| None)
    }

    /// Adds a changed copy of another nest's work to this one's.
    pub fn absorb(&mut self, other: &Self, rewrite: &impl Rewrite) {
        let mut live = SecondaryMap::<ExprId, bool>::with_capacity(other.exprs.count());
        other.roots().into_iter().for_each(|root| live[root] = true);
        for (id, expr) in other.exprs.iter().rev() {
            if live[id] {
                expr.operands(|operand| live[operand] = true);
            }
        }
        let mut copier = Copier { rewrite, copies: SecondaryMap::with_capacity(other.exprs.count()) };
        for (id, expr) in other.exprs.iter().filter(|&(id, _)| live[id]) {
            let element = other.exprs.element(id);
            let copy = match expr {
                Expr::Load(place) => rewrite.load(&mut self.exprs, copier.place(place)),
                Expr::Constant(_) => self.exprs.push(expr.clone(), element),
                Expr::Position(index) => self.exprs.push(Expr::Position(copier.index(index)), element),
                Expr::Apply(op, operands) => self.exprs.push(Expr::Apply(*op, copier.all(operands)), element),
                Expr::MulAdd(operands) => self.exprs.push(Expr::MulAdd(operands.map(|id| copier.expr(id))), element),
                Expr::Choose { tests, inside, outside } => {
                    let tests = tests.iter().map(|test| copier.test(test)).collect();
                    let (inside, outside) = (copier.expr(*inside), copier.expr(*outside));
                    self.exprs.push(Expr::Choose { tests, inside, outside }, element)
                }
            };
            copier.copies[id] = copy.into();
        }
        self.stores.extend(other.stores.iter().map(|(place, value)| (copier.place(place), copier.expr(*value))));
        self.folds.extend(other.folds.iter().map(|fold| Fold {
            combiner: fold.combiner.clone(),
            initial: copier.all(&fold.initial),
            terms: copier.all(&fold.terms),
            results: fold.results.iter().map(|place| copier.place(place)).collect(),
            running: fold.running,
        }));
        self.guard.extend(other.guard.iter().map(|test| copier.test(test)));
        self.sources.extend_from_slice(&other.sources);
    }

    /// Puts `new` axes where the `old` ones stood. `indices` gives each old axis in terms of the new ones.
    pub fn with_axes_replaced(
        &self,
        old: std::ops::Range<usize>,
        new: &[Axis],
        indices: &[Index],
        test: impl Fn(&Index) -> Option<Index>,
    ) -> Self {
        struct Replace<T>(Vec<Index>, T);
        impl<T: Fn(&Index) -> Option<Index>> Rewrite for Replace<T> {
            fn var(&self, var: Var) -> Option<Index> {
                if let Var::Axis(axis) = var { Some(self.0[axis as usize].clone()) } else { None }
            }

            fn test(&self, test: &Index) -> Option<Index> {
                self.1(test)
            }
        }
        let axes = [&self.axes[..old.start], new, &self.axes[old.end..]].concat();
        let along = |axis: usize| Index::axis(axis, axes[axis].extent);
        let after = (old.start + new.len()..axes.len()).map(along);
        let replacements = (0..old.start).map(along).chain(indices.iter().cloned()).chain(after).collect();
        self.rewritten(axes, &Replace(replacements, test))
    }
}

struct Copier<'a, R> {
    rewrite: &'a R,
    copies: SecondaryMap<ExprId, PackedOption<ExprId>>,
}

impl<R: Rewrite> Copier<'_, R> {
    fn expr(&self, id: ExprId) -> ExprId {
        self.copies[id].expect("operands are copied first")
    }

    fn all(&self, ids: &[ExprId]) -> ExprIds {
        ids.iter().map(|&id| self.expr(id)).collect()
    }

    fn index(&self, index: &Index) -> Index {
        index.substitute(&|atom| match *atom {
            Atom::Var(var, _) => self.rewrite.var(var),
            Atom::Value { expr, high, negative } => Some(Atom::Value { expr: self.expr(expr), high, negative }.into()),
            Atom::Quotient(..) | Atom::Remainder(..) => None,
        })
    }

    fn test(&self, test: &Index) -> Index {
        self.index(self.rewrite.test(test).as_ref().unwrap_or(test))
    }

    fn place(&self, place: &Place) -> Place {
        let mut place = Place { offset: self.index(&place.offset), ..*place };
        self.rewrite.place(&mut place);
        place
    }
}
