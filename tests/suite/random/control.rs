//! Steps that add loops, branches, calls, and ops that reach outside the graph.

use tensorlift::{ArrayShape, ComputationBuilder, ElementType, RandomAlgorithm, Value};

use super::generator::{Generator, elements_of, shape_of};
use super::indexing::updated;

const DEEPEST: usize = 3;

/// A host function that gives its arguments back.
pub const ECHO: &str = "echo";

pub fn while_loop<'b>(g: &mut Generator<'b>) {
    if g.depth >= DEEPEST {
        return;
    }
    let (b, (first, shape)) = (g.b, g.array(0));
    let mut initial = vec![b.constant(0), first];
    for _ in 0..g.random.usize(..3) {
        initial.push(if g.one_in(2) { g.shaped(&shape) } else { g.array(0).0 });
    }
    let limit = if g.one_in(3) { g.scalar(ElementType::I32) & 3 } else { b.constant(g.random.i32(0..5)) };
    let looks_at_carry = g.one_in(5) && shape.element_count() > 0 && !shape.element.is_complex();
    let condition = |carries: Value<'b>| {
        let (more, x) = (carries.element(0).lt(limit), carries.element(1));
        if looks_at_carry { more & x.convert(ElementType::Pred).max(0..shape.rank()) } else { more }
    };
    let results = b.while_loop(b.tuple(initial), condition, |carries| {
        let carries = elements_of(carries);
        g.region(&carries, false, |g| {
            let count = g.random.usize(..5);
            g.steps(count);
            let mut next = carries.clone();
            next[0] = carries[0] + 1;
            for (number, next) in next.iter_mut().enumerate().skip(1) {
                g.step(|g| *next = next_carry(g, &carries, number));
            }
            b.tuple(next)
        })
    });
    elements_of(results).into_iter().skip(usize::from(!g.one_in(4))).for_each(|result| g.add(result));
}

fn next_carry<'b>(g: &mut Generator<'b>, carries: &[Value<'b>], number: usize) -> Value<'b> {
    let (carry, shape) = (carries[number], shape_of(carries[number]));
    match g.random.u8(..7) {
        // Another carry, so that they swap or rotate.
        0 => carries.iter().cycle().skip(number + 1).copied().find(|&other| shape_of(other) == shape).unwrap(),
        1 if shape.rank() > 0 => updated(g, carry),
        // One row for each iteration, as `lax.scan` stacks its results.
        2 if shape.element_count() > 0 && shape.rank() > 0 => {
            let (mut row, mut starts) = (shape.clone(), vec![g.b.constant(0); shape.rank()]);
            let axis = g.random.usize(..shape.rank());
            (row.dimensions[axis], starts[axis]) = (1, carries[0]);
            carry.dynamic_update_slice(g.latest(&row), g.b.tuple(starts))
        }
        3 => carry.reverse(g.some_axes(shape.rank())) + g.latest(&shape),
        4 => carry + g.latest(&shape),
        _ => g.latest(&shape),
    }
}

pub fn case(g: &mut Generator) {
    if g.depth >= DEEPEST {
        return;
    }
    let (b, index) = (g.b, g.scalar(ElementType::I32) % 4);
    let models: Vec<_> = (0..g.random.usize(1..3)).map(|_| g.array(0)).collect();
    let results = b.case(index, g.random.usize(1..4), |_| {
        g.region(&[], false, |g| {
            let count = g.random.usize(..3);
            g.steps(count);
            let mut results = Vec::new();
            for (model, shape) in &models {
                results.push(match g.random.u8(..4) {
                    0 => *model,
                    1 if shape.rank() > 0 => updated(g, *model),
                    _ => g.latest(shape),
                });
            }
            b.tuple(results)
        })
    });
    elements_of(results).into_iter().for_each(|result| g.add(result));
}

/// One function, called twice.
pub fn call(g: &mut Generator) {
    let (x, shape) = g.array(0);
    let inner = ComputationBuilder::new("function");
    let [first, second] = ["first", "second"].map(|name| inner.parameter(name, shape.clone()));
    let function = inner.build((first.reverse(g.some_axes(shape.rank())) + second, first)).unwrap();
    let once = g.b.call(&function, [x, g.shaped(&shape)]);
    g.add(once.element(0));
    g.add(g.b.call(&function, [once.element(1), once.element(0)]).element(0));
}

/// Barriers, random numbers, checks and host calls.
pub fn outside(g: &mut Generator) {
    let (b, (x, shape)) = (g.b, g.array(0));
    let result = match g.random.u8(..5) {
        0 => x.barrier(),
        1 => b.call_host(ECHO, [x], shape),
        2 => b.random_uniform(shape.with_element(ElementType::U32), 0, 100),
        3 => {
            x.expect_within_ulps(x, 0);
            x
        }
        _ => {
            let (algorithm, words) =
                g.choose(&[(RandomAlgorithm::ThreeFry, 2), (RandomAlgorithm::Philox, 2), (RandomAlgorithm::Philox, 3)]);
            let state = g.shaped(&ArrayShape::new(ElementType::U64, [words]));
            let (state, bits) =
                b.random_bits(algorithm, state, shape.with_element(g.element_that(ElementType::is_integer)));
            g.add(state);
            bits
        }
    };
    g.add(result);
}
