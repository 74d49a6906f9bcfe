//! Builds a kernel function from structured code.
//!
//! Each pure instruction is made once, and stands outside every counted loop that it does not depend on.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ir::{Block, BlockId, Callee, Function, Inst, Memory, Target, Terminator, Type, Unit, Value};
use super::{expand, fold};

pub type Values = SmallVec<[Value; 4]>;

pub struct Builder {
    pub target: Target,
    function: Function,
    /// The open scopes, outermost first.
    scopes: Vec<Scope>,
    /// The scope that each value was made in.
    depths: SecondaryMap<Value, u32>,
    known: FxHashMap<(Inst, Type), Value>,
    last_call: Option<Value>,
}

struct Scope {
    kind: ScopeKind,
    /// Where the scope's next instruction goes: ahead of any inner scope that is open.
    block: BlockId,
    /// The entries of `known` that end with the scope.
    shared: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum ScopeKind {
    /// Runs at least once, so anything may move out of it.
    CountedLoop,
    /// May not run, so only index arithmetic moves out of it.
    Branch,
    /// Nothing moves out of it.
    Closed,
}

impl Builder {
    /// Starts a function of `parameters` indices, whose widest data has `data_bits` bits.
    pub fn new(target: Target, unit: Unit, data_bits: u32, parameters: usize) -> (Self, Values) {
        let mut builder = Self::blank(target, unit, data_bits);
        let entry = builder.new_block(false);
        builder.open(ScopeKind::Closed, entry);
        let parameters = builder.add_parameters(entry, std::iter::repeat_n(Type::Index, parameters));
        (builder, parameters)
    }

    /// A builder that has no block yet, and owns no memory.
    pub(super) fn blank(target: Target, unit: Unit, data_bits: u32) -> Self {
        let function =
            Function { unit, lanes: unit.lanes(data_bits), values: PrimaryMap::new(), blocks: PrimaryMap::new() };
        Self {
            target,
            function,
            scopes: Vec::new(),
            depths: SecondaryMap::new(),
            known: FxHashMap::default(),
            last_call: None,
        }
    }

    /// Ends the function by returning `result`, and drops the instructions that nothing needs.
    pub fn finish(mut self, result: Value) -> Function {
        self.terminate(Terminator::Return(result));
        let Function { values, blocks, .. } = &mut self.function;
        let mut needed: SecondaryMap<Value, bool> = SecondaryMap::with_capacity(values.len());
        blocks.values().flat_map(|block| block.terminator.operands()).for_each(|&value| needed[value] = true);
        for (value, (inst, _)) in values.iter().rev() {
            if needed[value] || matches!(inst, Inst::Store(..) | Inst::Prefetch(_) | Inst::Call(..)) {
                needed[value] = true;
                inst.operands(|operand| needed[operand] = true);
            }
        }
        blocks.values_mut().for_each(|block| block.insts.retain(|&value| needed[value]));
        self.function
    }

    /// The function so far.
    pub fn function(&self) -> &Function {
        &self.function
    }

    pub fn lanes(&self) -> usize {
        self.function.lanes
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    /// How many scopes enclose the place where a value is made.
    pub fn depth(&self, value: Value) -> u32 {
        self.depths[value]
    }

    /// Makes a pure instruction. A load is pure when nothing writes its memory while the loops around it run.
    pub fn pure(&mut self, inst: Inst, ty: Type) -> Value {
        let key = (inst, ty);
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        if matches!(key.0, Inst::Constant(_) | Inst::Lanes(_)) {
            let value = self.function.values.push(key.clone());
            self.known.insert(key, value);
            return value;
        }
        if let Some(value) = fold::simplify(self, &key.0, ty).or_else(|| expand::expand(self, &key.0, ty, true)) {
            return value;
        }
        let depth = self.outermost_place(&key.0, ty);
        let value = self.place(key.clone(), depth);
        self.scopes[depth].shared.push(value);
        self.known.insert(key, value);
        value
    }

    /// Makes an instruction that stays where it is: a store, a call, or a load of memory that changes.
    pub fn ordered(&mut self, inst: Inst, ty: Type) -> Value {
        expand::expand(self, &inst, ty, false).unwrap_or_else(|| self.place((inst, ty), self.scopes.len() - 1))
    }

    pub fn load(&mut self, memory: Memory, ty: Type, is_pure: bool) -> Value {
        if is_pure { self.pure(Inst::Load(memory), ty) } else { self.ordered(Inst::Load(memory), ty) }
    }

    pub fn store(&mut self, memory: Memory, value: Value) {
        self.ordered(Inst::Store(memory, value), Type::Index);
    }

    pub fn call(&mut self, callee: Callee, arguments: &[Value]) -> Value {
        let result = self.ordered(Inst::Call(callee, arguments.into()), Type::Index);
        *self.last_call.insert(result)
    }

    pub fn is_older_than_a_call(&self, value: Value) -> bool {
        Some(value) < self.last_call && self.function.constant(value).is_none()
    }

    fn outermost_place(&self, inst: &Inst, ty: Type) -> usize {
        let mut ready = 0;
        inst.operands(|operand| ready = ready.max(self.depths[operand] as usize));
        let is_arithmetic = ty.is_uniform() && fold::is_safe_anywhere(inst);
        let leaves = |scope: &Scope| match scope.kind {
            ScopeKind::CountedLoop => true,
            ScopeKind::Branch => is_arithmetic,
            ScopeKind::Closed => false,
        };
        (ready + 1..self.scopes.len()).rfind(|&depth| !leaves(&self.scopes[depth])).unwrap_or(ready)
    }

    fn place(&mut self, definition: (Inst, Type), depth: usize) -> Value {
        let value = self.function.values.push(definition);
        self.depths[value] = depth as u32;
        self.function.blocks[self.scopes[depth].block].insts.push(value);
        value
    }
}

/// Control flow.
impl Builder {
    /// Runs `body` on `start`, `start + step`, ... while that is below `end`, and at least once.
    /// The body takes the counter and the carried values, and gives the next ones.
    pub fn repeat(
        &mut self,
        start: Value,
        end: Value,
        step: i64,
        initial: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Values,
    ) -> Values {
        let initial: Values = std::iter::once(start).chain(initial.iter().copied()).collect();
        let (head, parameters) = self.enter_loop(ScopeKind::CountedLoop, &initial);
        let next = body(self, parameters[0], &parameters[1..]);
        let step = self.index(step);
        let counter = self.add(parameters[0], step);
        let again = self.lt(counter, end);
        let (latch, exit) = (self.new_block(false), self.new_block(false));
        self.terminate(Terminator::Branch(again, latch, exit));
        let arguments = std::iter::once(counter).chain(next.iter().copied()).collect();
        self.function.blocks[latch].terminator = Terminator::Jump(head, arguments);
        self.leave_loop(exit, &next);
        next
    }

    /// A loop of any shape. `body` takes the carried values and gives the next ones. On its way it calls
    /// [`Builder::break_unless`] once, outside any inner scope; the values kept there are the loop's results.
    pub fn repeat_until_break(
        &mut self,
        initial: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> (Break, Values),
    ) -> Values {
        let (head, parameters) = self.enter_loop(ScopeKind::Closed, initial);
        let (Break { from, flag, onward, kept }, next) = body(self, &parameters);
        self.terminate(Terminator::Jump(head, next));
        let exit = self.new_block(false);
        self.function.blocks[from].terminator = Terminator::Branch(flag, onward, exit);
        self.leave_loop(exit, &kept);
        kept
    }

    pub fn break_unless(&mut self, flag: Value, kept: &[Value]) -> Break {
        let (from, onward) = (self.current_block(), self.new_block(false));
        self.continue_in(onward);
        Break { from, flag, onward, kept: kept.into() }
    }

    /// Runs `arm` with `true` where the flag is set and with `false` where it is not. Both give the same types.
    pub fn branch(&mut self, flag: Value, arm: impl FnMut(&mut Self, bool) -> Values) -> Values {
        self.two_way(flag, false, arm)
    }

    /// [`Builder::branch`] for a flag that is seldom set.
    pub fn branch_rarely(&mut self, flag: Value, arm: impl FnMut(&mut Self, bool) -> Values) -> Values {
        self.two_way(flag, true, arm)
    }

    /// Returns `result` from the function where the flag is set, which is seldom.
    pub fn return_if(&mut self, flag: Value, result: Value) {
        let (leave, onward) = (self.new_block(true), self.new_block(false));
        self.terminate(Terminator::Branch(flag, leave, onward));
        self.function.blocks[leave].terminator = Terminator::Return(result);
        self.continue_in(onward);
    }

    /// Runs `body` so that nothing in it moves out, or is shared with what follows.
    pub fn enclose(&mut self, body: impl FnOnce(&mut Self) -> Values) -> Values {
        self.open(ScopeKind::Closed, self.current_block());
        let results = body(self);
        self.leave_loop(self.current_block(), &results);
        results
    }

    fn two_way(&mut self, flag: Value, rarely: bool, mut arm: impl FnMut(&mut Self, bool) -> Values) -> Values {
        if let Some(set) = self.function.constant(flag) {
            return arm(self, set != 0);
        }
        let from = self.current_block();
        let [(on_true, true_end, true_values), (on_false, false_end, false_values)] = [true, false].map(|side| {
            let start = self.new_block(rarely && side);
            // What moved out of a rare arm would slow the usual path.
            self.open(if rarely && side { ScopeKind::Closed } else { ScopeKind::Branch }, start);
            let values = arm(self, side);
            (start, self.close(), values)
        });
        self.function.blocks[from].terminator = Terminator::Branch(flag, on_true, on_false);
        let join = self.new_block(false);
        let types: SmallVec<[Type; 4]> = true_values.iter().map(|&value| self.type_of(value)).collect();
        self.function.blocks[true_end].terminator = Terminator::Jump(join, true_values);
        self.function.blocks[false_end].terminator = Terminator::Jump(join, false_values);
        self.continue_in(join);
        self.add_parameters(join, types)
    }

    fn enter_loop(&mut self, kind: ScopeKind, initial: &[Value]) -> (BlockId, Values) {
        let head = self.new_block(false);
        self.terminate(Terminator::Jump(head, initial.into()));
        self.open(kind, head);
        let types: SmallVec<[Type; 4]> = initial.iter().map(|&value| self.type_of(value)).collect();
        (head, self.add_parameters(head, types))
    }

    /// Closes a scope whose `results` dominate `exit`, and so now belong to the scope around it.
    fn leave_loop(&mut self, exit: BlockId, results: &[Value]) {
        self.close();
        self.continue_in(exit);
        let depth = self.scopes.len() as u32 - 1;
        results.iter().for_each(|&value| self.depths[value] = self.depths[value].min(depth));
    }

    fn open(&mut self, kind: ScopeKind, block: BlockId) {
        self.scopes.push(Scope { kind, block, shared: Vec::new() });
    }

    fn close(&mut self) -> BlockId {
        let scope = self.scopes.pop().expect("a scope is open");
        for value in scope.shared {
            self.known.remove(&self.function.values[value]);
        }
        scope.block
    }

    fn current_block(&self) -> BlockId {
        self.scopes.last().expect("a scope is open").block
    }

    fn continue_in(&mut self, block: BlockId) {
        self.scopes.last_mut().expect("a scope is open").block = block;
    }

    fn terminate(&mut self, terminator: Terminator) {
        let block = self.current_block();
        self.function.blocks[block].terminator = terminator;
    }

    fn new_block(&mut self, cold: bool) -> BlockId {
        let cold = cold || self.scopes.last().is_some_and(|scope| self.function.blocks[scope.block].cold);
        let terminator = Terminator::Jump(self.function.blocks.next_key(), Values::new());
        self.function.blocks.push(Block { parameters: Vec::new(), insts: Vec::new(), terminator, cold })
    }

    fn add_parameters(&mut self, block: BlockId, types: impl IntoIterator<Item = Type>) -> Values {
        let values: Values = types.into_iter().map(|ty| self.function.values.push((Inst::Parameter, ty))).collect();
        values.iter().for_each(|&value| self.depths[value] = self.scopes.len() as u32 - 1);
        self.function.blocks[block].parameters = values.to_vec();
        values
    }
}

/// The way out of a loop that [`Builder::repeat_until_break`] is building.
pub struct Break {
    from: BlockId,
    flag: Value,
    onward: BlockId,
    kept: Values,
}
