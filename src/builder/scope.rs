//! Turns closures into regions.
//!
//! While a closure runs, ops go to a graph of its own. A region captures nothing, so each value that the closure
//! takes from outside becomes a further parameter, and a further operand of the op that holds the region.

use rustc_hash::FxHashMap;

use super::recorder::Recorder;
use super::{ComputationBuilder, Value};
use crate::error::{Error, Result};
use crate::ir::{Graph, Op, Region, ValueId, Values};
use crate::limits;
use crate::origin::Origin;
use crate::tensor::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopeId {
    depth: usize,
    /// Tells a scope from those that were at its depth before it.
    serial: usize,
}

impl ScopeId {
    pub const OUTERMOST: Self = Self { depth: 0, serial: 0 };
}

#[derive(Debug, Default)]
struct Scope {
    serial: usize,
    graph: Graph,
    /// The values of the enclosing scope that the graph's last parameters stand for, in their order.
    captured: Values,
    /// What stands here for each value taken from the enclosing scope.
    stand_ins: FxHashMap<ValueId, ValueId>,
}

impl Scope {
    fn capture(&mut self, value: ValueId, outer: &Graph) -> Result<ValueId> {
        if let Some(&stand_in) = self.stand_ins.get(&value) {
            return Ok(stand_in);
        }
        let producer = outer.producer(value);
        // A copy of a constant is free, and lets regions that can take no further operands use it too.
        let stand_in = if matches!(producer.op, Op::Constant(_)) {
            self.graph.push_one(producer.op.clone(), &[], &producer.origin)?
        } else {
            self.captured.push(value);
            self.graph.add_parameter(outer.shape(value).clone(), &producer.origin)?
        };
        self.stand_ins.insert(value, stand_in);
        Ok(stand_in)
    }
}

/// The computation's own graph, then that of each closure that is running.
#[derive(Debug)]
pub struct Scopes {
    open: Vec<Scope>,
    opened: usize,
}

impl Scopes {
    pub fn new() -> Self {
        Self { open: vec![Scope::default()], opened: 0 }
    }

    pub fn current(&self) -> ScopeId {
        let depth = self.open.len() - 1;
        ScopeId { depth, serial: self.open[depth].serial }
    }

    pub fn graph_mut(&mut self) -> &mut Graph {
        let depth = self.current().depth;
        &mut self.open[depth].graph
    }

    pub fn outermost(&self) -> Result<&Graph> {
        match &self.open[..] {
            [scope] => Ok(&scope.graph),
            _ => Err(Error::invalid_program("a computation cannot be built inside the closure of one of its ops")),
        }
    }

    pub fn add_parameters(&mut self, scope: ScopeId, shape: &Shape, origin: &Origin) -> Result<Values> {
        let graph = &mut self.open[scope.depth].graph;
        shape.leaves().into_iter().map(|leaf| graph.add_parameter(leaf.clone(), origin)).collect()
    }

    /// Appends to `reached` what stands in the current scope for each of the `values` of `scope`.
    pub fn reach(&mut self, scope: ScopeId, values: &[ValueId], reached: &mut Values) -> Result<()> {
        if self.open.get(scope.depth).is_none_or(|open| open.serial != scope.serial) {
            return Err(Error::invalid_program(
                "a value made inside the closure of an op is used outside that closure",
            ));
        }
        for &(mut value) in values {
            for depth in scope.depth + 1..self.open.len() {
                let (outer, inner) = self.open.split_at_mut(depth);
                value = inner[0].capture(value, &outer[depth - 1].graph)?;
            }
            reached.push(value);
        }
        Ok(())
    }
}

/// What a closure added, before it is made a region.
pub struct Traced {
    scope: Scope,
    pub result: Shape,
}

impl Traced {
    /// The region of an op that has no place for captured values.
    pub fn closed(self, op: &str) -> Result<Graph> {
        match self.scope.captured.first() {
            None => Ok(self.scope.graph),
            Some(outer) => {
                let shape = self.scope.graph.shape(self.scope.stand_ins[outer]);
                Err(Error::invalid_program(format!(
                    "{op}: the closure may use only its arguments and constants, not the {shape} from outside it"
                )))
            }
        }
    }
}

impl ComputationBuilder {
    /// Runs `body` on parameters of these shapes, in a scope of its own.
    pub(super) fn trace<'b, const N: usize>(
        &'b self,
        parameters: [&Shape; N],
        body: impl FnOnce([Value<'b>; N]) -> Value<'b>,
    ) -> Result<Traced> {
        {
            let Recorder { scopes, ops, .. } = &mut *self.recorder.borrow_mut();
            // A closure that adds no op still takes memory.
            ops.add(1)?;
            limits::check_depth("regions and calls", scopes.open.len() + 1)?;
            scopes.opened += 1;
            scopes.open.push(Scope { serial: scopes.opened, ..Scope::default() });
        }
        let outcome = self.run_in_scope(parameters, body);
        let mut scope = self.recorder.borrow_mut().scopes.open.pop().unwrap_or_default();
        let (results, result) = outcome?;
        scope.graph.results = results.into_vec();
        Ok(Traced { scope, result })
    }

    fn run_in_scope<'b, const N: usize>(
        &'b self,
        parameters: [&Shape; N],
        body: impl FnOnce([Value<'b>; N]) -> Value<'b>,
    ) -> Result<(Values, Shape)> {
        let mut arguments = [self.nothing(); N];
        for (argument, shape) in arguments.iter_mut().zip(parameters) {
            let mut recorder = self.recorder.borrow_mut();
            let (scope, origin) = (recorder.scopes.current(), recorder.origin());
            let leaves = recorder.scopes.add_parameters(scope, shape, &origin)?;
            drop(recorder);
            *argument = self.assemble(shape.clone(), leaves);
        }
        // The ops in a user's closure have lines of their own, so the op that holds it steps aside meanwhile.
        let holder = self.recorder.borrow_mut().callers.pop();
        let result = body(arguments);
        self.recorder.borrow_mut().callers.extend(holder);
        Ok((self.leaves(&[result])?, result.shape()?))
    }

    /// The regions of one op, each taking every value that any of them captured; and those values.
    pub(super) fn share_captures(&self, traced: impl IntoIterator<Item = Traced>) -> Result<(Vec<Region>, Values)> {
        let scopes: Vec<Scope> = traced.into_iter().map(|traced| traced.scope).collect();
        let mut captured: Values = scopes.iter().flat_map(|scope| scope.captured.iter().copied()).collect();
        captured.sort_unstable();
        captured.dedup();
        let mut recorder = self.recorder.borrow_mut();
        let outer = recorder.scopes.graph_mut();
        let regions = scopes.into_iter().map(|mut scope| {
            let own = scope.graph.parameters.len() - scope.captured.len();
            let stand_ins: Values = captured.iter().map(|&value| scope.capture(value, outer)).collect::<Result<_>>()?;
            scope.graph.parameters.splice(own.., stand_ins);
            Ok(Region::new(scope.graph))
        });
        Ok((regions.collect::<Result<_>>()?, captured))
    }
}
