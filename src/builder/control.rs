//! Loops, branches, calls, and the ops that reach outside the computation.

use super::scope::Traced;
use super::{Bundle, ComputationBuilder, Value};
use crate::computation::Computation;
use crate::error::{Error, Result};
use crate::ir::{Check, Effect, Op};
use crate::tensor::{ElementType, Shape};

/// # Control flow
///
/// Each closure is called once, while building, and the ops that it adds run when the computation does. It may use
/// values from outside it, but the values that it makes leave it only as its result.
impl<'b> ComputationBuilder {
    /// Replaces the carry with `body(carry)` for as long as the boolean scalar `condition(carry)` holds, and gives
    /// the last one.
    ///
    /// ```
    /// # use tensorlift::{ComputationBuilder, Shape};
    /// let b = ComputationBuilder::new("halvings");
    /// let x = b.parameter("x", Shape::scalar::<f32>());
    /// let (count, _) = b.while_loop((b.constant(0), x), |(_, x)| x.gt(1.0), |(count, x)| (count + 1, x / 2.0));
    /// assert_eq!(i32::try_from(b.build(count)?.compile()?.execute((100.0_f32,))?)?, 7);
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    #[track_caller]
    pub fn while_loop<B: Bundle<'b>>(
        &'b self,
        initial: B,
        condition: impl FnOnce(B) -> Value<'b>,
        body: impl FnOnce(B) -> B,
    ) -> B {
        self.record_bundle(|| {
            let initial = initial.pack(self);
            let shape = initial.shape()?;
            let condition = self.trace([&shape], |[carry]| condition(carry.unpack()))?;
            let body = self.trace([&shape], |[carry]| body(carry.unpack()).pack(self))?;
            expect_shape("while: the body must give", &shape, &body.result)?;
            let mut operands = self.leaves(&[initial])?;
            let (regions, captured) = self.share_captures([condition, body])?;
            operands.extend(captured);
            let results =
                self.push(Op::While { condition: regions[0].clone(), body: regions[1].clone() }, &operands)?;
            Ok(self.assemble(shape, results))
        })
    }

    /// Runs one of two branches, as the boolean scalar `predicate` says. They must give the same shapes.
    #[track_caller]
    pub fn if_else<B: Bundle<'b>>(
        &'b self,
        predicate: Value<'b>,
        on_true: impl FnOnce() -> B,
        on_false: impl FnOnce() -> B,
    ) -> B {
        self.record_bundle(|| {
            let index = self.scalar_of("if", predicate, ElementType::Pred)?.convert(ElementType::I32);
            let on_true = self.trace([], |[]| on_true().pack(self))?;
            let on_false = self.trace([], |[]| on_false().pack(self))?;
            self.choose(index, vec![on_false, on_true])
        })
    }

    /// Runs the one of `count` branches that the `s32` scalar `index` names, or the last if it names none.
    /// `branch(i)` adds the ops of branch `i`.
    #[track_caller]
    pub fn case<B: Bundle<'b>>(&'b self, index: Value<'b>, count: usize, mut branch: impl FnMut(usize) -> B) -> B {
        self.record_bundle(|| {
            index.array("case")?;
            let branches = (0..count).map(|number| self.trace([], |[]| branch(number).pack(self)));
            self.choose(index, branches.collect::<Result<_>>()?)
        })
    }

    fn choose(&'b self, index: Value<'b>, branches: Vec<Traced>) -> Result<Value<'b>> {
        let shape = branches.first().map_or(Shape::tuple([]), |first| first.result.clone());
        branches.iter().try_for_each(|branch| expect_shape("case: each branch must give", &shape, &branch.result))?;
        let mut operands = self.leaves(&[index])?;
        let (regions, captured) = self.share_captures(branches)?;
        operands.extend(captured);
        Ok(self.assemble(shape, self.push(Op::Case(regions), &operands)?))
    }

    /// Calls a finished computation, built or read from StableHLO. Inside a closure, this is how a computation
    /// becomes a reducer, a comparator or a loop body.
    #[track_caller]
    pub fn call(&'b self, computation: &Computation, arguments: impl IntoIterator<Item = Value<'b>>) -> Value<'b> {
        let (program, arguments) = (computation.program(), self.tuple(arguments));
        self.record(|| {
            let parameters = Shape::tuple(program.signature.parameters.iter().map(|parameter| parameter.shape.clone()));
            expect_shape(&format!("call: `{}` takes", program.name), &parameters, &arguments.shape()?)?;
            let results = self.push(Op::Call(program.graph.clone()), &self.leaves(&[arguments])?)?;
            Ok(self.assemble(program.signature.result.clone(), results))
        })
    }

    /// Calls the host function that is registered under `name` when the computation is compiled. It is given the
    /// arrays in `arguments`, and must give the arrays in `result`.
    ///
    /// Such calls run in the order that they were added, even if their results are unused.
    #[track_caller]
    pub fn call_host(
        &'b self,
        name: &str,
        arguments: impl IntoIterator<Item = Value<'b>>,
        result: impl Into<Shape>,
    ) -> Value<'b> {
        let (arguments, shape) = (self.tuple(arguments), result.into());
        self.record(|| {
            let effect = Effect::HostCall { name: name.into(), results: shape.leaves().into_iter().cloned().collect() };
            Ok(self.assemble(shape, self.push(Op::Effect(effect), &self.leaves(&[arguments])?)?))
        })
    }
}

pub fn expect_shape(claim: &str, expected: &Shape, actual: &Shape) -> Result<()> {
    if expected != actual {
        return Err(Error::invalid_program(format!("{claim} {expected}, not {actual}")));
    }
    Ok(())
}

/// # Checks
///
/// A check that does not hold makes the run fail. It takes two arrays of one shape.
impl Value<'_> {
    /// Checks that each element equals `expected`'s. NaN equals nothing.
    #[track_caller]
    pub fn expect_eq(self, expected: Self) {
        self.check(Check::Equal, expected);
    }

    /// Checks that each element is within `tolerance` of `expected`'s, or that both are NaN.
    #[track_caller]
    pub fn expect_near(self, expected: Self, tolerance: f64) {
        self.check(Check::Absolute { tolerance_bits: tolerance.to_bits() }, expected);
    }

    /// Checks that each element is within `ulps` units in the last place of `expected`'s, or that both are NaN.
    #[track_caller]
    pub fn expect_within_ulps(self, expected: Self, ulps: u64) {
        self.check(Check::Ulps { min: 0, max: ulps }, expected);
    }

    #[track_caller]
    fn check(self, check: Check, expected: Self) {
        self.builder.attempt(|| self.builder.emit(Op::Effect(Effect::Check(check)), &[self, expected]));
    }
}
