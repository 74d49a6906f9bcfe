//! Computes a nest's expressions at one point, or at one vector of points.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::indices::is_huge;
use super::loads::Square;
use super::stores::Pending;
use crate::ir::{BinaryOp, Elementwise};
use crate::kernel::builder::{Builder, Values};
use crate::kernel::element;
use crate::kernel::ir::{Conversion, Type, Unary, Value};
use crate::plan::expr::{BufferId, Expr};
use crate::plan::index::{Atom, ExprId, Index, Var};
use crate::plan::nest::Nest;
use crate::plan::steps::Buffers;
use crate::tensor::ElementType;

/// Where a function finds its buffers and its variables.
#[derive(Default)]
pub struct Storage {
    /// An address, and a number of bytes after it.
    pub bases: FxHashMap<BufferId, (Value, i64)>,
    pub registers: FxHashMap<BufferId, Values>,
    pub counters: FxHashMap<Var, Value>,
    /// In the program's own function, any memory may change between two nests.
    pub is_kernel: bool,
}

impl Storage {
    /// An element of a buffer, if it is at hand in a register.
    pub fn register(&self, buffers: &Buffers, buffer: BufferId, element: ElementType, position: i64) -> Option<Value> {
        let values = self.registers.get(&buffer).filter(|_| buffers[buffer].shape.element == element)?;
        // A position out of range stands on a side of a choice that is never taken.
        Some(values[position.clamp(0, values.len() as i64 - 1) as usize])
    }
}

/// Writes the code of one nest.
pub struct Emitter<'a> {
    pub b: &'a mut Builder,
    pub nest: &'a Nest,
    pub vector_axis: Option<usize>,
    pub buffers: &'a Buffers,
    pub storage: &'a mut Storage,
    /// The type of an index that differs from lane to lane.
    pub offset_type: Type,
    pub pending: Pending,
    /// Saves working the same shuffles out again for each column of a square.
    pub squares: FxHashMap<Square, Vec<Option<Value>>>,
    /// The expressions that every point needs as data, in order.
    always_needed: Vec<ExprId>,
}

#[derive(Clone)]
pub struct Point {
    /// Where it is along each axis, in terms of loop counters and the lane.
    pub axes: SmallVec<[Index; 4]>,
    /// The lanes that count, lane `i` as bit `i`, as far as that is known now.
    pub active: u32,
    /// The lanes that count, as far as that is known only at run time.
    pub mask: Option<Value>,
    /// Which vector of its pass it is, along the vector axis.
    pub chunk: usize,
    /// Its rank in its pass, along the other axes.
    pub order: usize,
    /// Which of its pass's results its terms go into.
    pub slot: usize,
    /// Whether each lane holds several neighbours along the vector axis.
    pub is_packed: bool,
    /// What has been computed, for each expression.
    pub values: Vec<PackedOption<Value>>,
}

impl Point {
    pub fn index(&self, index: &Index) -> Index {
        index.substitute(&|atom| match *atom {
            Atom::Var(Var::Axis(axis), _) => Some(self.axes[axis as usize].clone()),
            _ => None,
        })
    }
}

/// Where some tests hold.
pub enum Verdict {
    Nowhere,
    Everywhere,
    /// In all lanes or in none.
    Flag(Value),
    /// In the lanes that both of these have.
    Lanes(u32, Option<Value>),
}

impl<'a> Emitter<'a> {
    pub fn new(
        b: &'a mut Builder,
        nest: &'a Nest,
        vector_axis: Option<usize>,
        buffers: &'a Buffers,
        storage: &'a mut Storage,
    ) -> Self {
        let mut is_needed = vec![false; nest.exprs.count()];
        let roots = nest.stores.iter().map(|(_, value)| value).chain(nest.folds.iter().flat_map(|fold| &fold.terms));
        roots.for_each(|root| is_needed[root.index()] = true);
        for (id, expr) in nest.exprs.iter().rev() {
            if is_needed[id.index()] && matches!(expr, Expr::Apply(..) | Expr::MulAdd(_)) {
                expr.operands(|operand| is_needed[operand.index()] = true);
            }
        }
        let always_needed = nest.exprs.iter().map(|(id, _)| id).filter(|id| is_needed[id.index()]).collect();
        let offset_type = if nest.indices().any(is_huge) { Type::I64 } else { Type::I32 };
        Self {
            b,
            nest,
            vector_axis,
            buffers,
            storage,
            offset_type,
            pending: Pending::default(),
            squares: FxHashMap::default(),
            always_needed,
        }
    }

    /// The point at the start of every axis.
    pub fn origin(&self) -> Point {
        Point {
            axes: smallvec::smallvec![Index::default(); self.nest.axes.len()],
            active: 1,
            mask: None,
            chunk: 0,
            order: 0,
            slot: 0,
            is_packed: false,
            values: Vec::new(),
        }
    }

    /// Computes what all of `points` need, one expression at a time, so that their chains overlap.
    pub fn compute_all(&mut self, points: &mut [Point]) {
        for position in 0..self.always_needed.len() {
            for point in points.iter_mut() {
                self.value(point, self.always_needed[position]);
            }
        }
    }

    pub fn value(&mut self, point: &mut Point, id: ExprId) -> Value {
        point.values.resize(self.nest.exprs.count(), None.into());
        if let Some(known) = point.values[id.index()].expand() {
            return known;
        }
        let exprs = &self.nest.exprs;
        let element = exprs.element(id);
        let value = match exprs.get(id) {
            Expr::Constant(bits) => element::constant(self.b, element, *bits),
            Expr::Position(index) => {
                let is_wide = element.bits() == 64 || self.offset_type == Type::I64;
                let counted_in = if is_wide { ElementType::I64 } else { ElementType::I32 };
                let position = self.lane_index(point, &point.index(index), element::register_type(counted_in));
                self.convert(position, counted_in, element)
            }
            Expr::Load(place) => self.load(point, place),
            Expr::Apply(op, operands) => {
                let values: Values = operands.iter().map(|&operand| self.value(point, operand)).collect();
                element::apply(self.b, *op, exprs.element(operands[operands.len() - 1]), &values)
            }
            Expr::MulAdd(operands) => {
                let [a, b, c] = operands.map(|operand| self.value(point, operand));
                self.mul_add(element, a, b, c)
            }
            Expr::Choose { tests, inside, outside } => self.choose(point, tests, [*outside, *inside]),
        };
        point.values[id.index()] = value.into();
        value
    }

    fn choose(&mut self, point: &mut Point, tests: &[Index], sides: [ExprId; 2]) -> Value {
        let (lanes, mask) = match self.verdict(point, tests) {
            Verdict::Nowhere => return self.value(point, sides[0]),
            Verdict::Everywhere => return self.value(point, sides[1]),
            Verdict::Flag(flag) if sides.iter().all(|&side| self.is_free(point, side)) => {
                (point.active, Some(self.b.convert(Conversion::Splat, flag, Type::Mask)))
            }
            Verdict::Flag(flag) => {
                return self.branch(flag, |this, holds| {
                    smallvec::smallvec![this.value(&mut point.clone(), sides[usize::from(holds)])]
                })[0];
            }
            Verdict::Lanes(lanes, mask) => (lanes, mask),
        };
        let holds = self.mask_of(lanes, mask);
        let mut inside = self.narrowed(point, lanes, mask);
        let fails = mask.map(|_| self.b.unary(Unary::Not, holds));
        let mut outside = self.narrowed(point, if mask.is_some() { point.active } else { !lanes }, fails);
        let values = [holds, self.value(&mut inside, sides[1]), self.value(&mut outside, sides[0])];
        element::apply(self.b, Elementwise::Select, self.nest.exprs.element(sides[0]), &values)
    }

    /// Whether an expression needs neither memory nor arithmetic.
    fn is_free(&self, point: &Point, id: ExprId) -> bool {
        match self.nest.exprs.get(id) {
            Expr::Constant(_) => true,
            Expr::Load(place) if self.storage.registers.contains_key(&place.buffer) => !place.offset.is_dynamic(),
            _ => point.values[id.index()].is_some(),
        }
    }

    /// The point with only those of its lanes that `lanes` and `mask` have.
    pub fn narrowed(&mut self, point: &Point, lanes: u32, mask: Option<Value>) -> Point {
        let mask = [point.mask, mask].into_iter().flatten().reduce(|a, b| self.b.and(a, b));
        Point { active: point.active & lanes, mask, ..point.clone() }
    }

    pub fn mask_of(&mut self, lanes: u32, mask: Option<Value>) -> Value {
        let fixed = self.b.lane_constants(Type::Mask, |lane| u64::from(lanes >> lane));
        mask.map_or(fixed, |mask| self.b.and(mask, fixed))
    }

    pub fn convert(&mut self, value: Value, from: ElementType, to: ElementType) -> Value {
        if from == to { value } else { element::apply(self.b, Elementwise::Convert(to), from, &[value]) }
    }

    pub fn binary(&mut self, op: BinaryOp, element: ElementType, a: Value, b: Value) -> Value {
        element::apply(self.b, Elementwise::Binary(op), element, &[a, b])
    }

    pub fn mul_add(&mut self, element: ElementType, a: Value, b: Value, c: Value) -> Value {
        if element.is_float() {
            return self.b.mul_add(a, b, c);
        }
        let product = self.binary(BinaryOp::Multiply, element, a, b);
        self.binary(BinaryOp::Add, element, c, product)
    }

    /// [`Builder::branch`] for arms that use the emitter.
    pub fn branch(&mut self, flag: Value, mut arm: impl FnMut(&mut Emitter, bool) -> Values) -> Values {
        self.scoped(|b, enter| b.branch(flag, |b, holds| enter(b, &mut |this| arm(this, holds))))
    }

    /// [`Builder::repeat`] for a body that uses the emitter.
    pub fn repeat(
        &mut self,
        [start, end]: [Value; 2],
        step: i64,
        initial: &[Value],
        mut body: impl FnMut(&mut Emitter, Value, &[Value]) -> Values,
    ) -> Values {
        self.scoped(|b, enter| {
            b.repeat(start, end, step, initial, |b, counter, carried| {
                enter(b, &mut |this| body(this, counter, carried))
            })
        })
    }

    /// Lends the builder to `open`, which can get an emitter back inside each scope that it opens.
    fn scoped(&mut self, open: impl FnOnce(&mut Builder, &mut Enter) -> Values) -> Values {
        let Self { b, nest, vector_axis, buffers, storage, offset_type, always_needed, .. } = self;
        open(b, &mut |b, body| {
            let (vector_axis, offset_type, needed) = (*vector_axis, *offset_type, std::mem::take(always_needed));
            let mut inner = Emitter {
                b,
                nest,
                vector_axis,
                buffers,
                storage,
                offset_type,
                pending: Pending::default(),
                squares: FxHashMap::default(),
                always_needed: needed,
            };
            let values = body(&mut inner);
            inner.flush_stores();
            *always_needed = inner.always_needed;
            values
        })
    }
}

type Enter<'a> = dyn FnMut(&mut Builder, &mut dyn FnMut(&mut Emitter) -> Values) -> Values + 'a;
