//! Steps that reduce, scan and sort.

use tensorlift::{ArrayShape, BinaryOp, Direction, ElementType, Padding, Value, Window};

use super::generator::{Generator, elements_of, shape_of};
use super::movement::{part_of, stretch};

/// An op that the compiler may know to be associative.
fn associative(g: &mut Generator, element: ElementType) -> BinaryOp {
    use BinaryOp::*;
    let ops = [Add, Add, Add, Maximum, Maximum, Minimum, Multiply, And, Or, Xor];
    g.choose(&ops[..if element.real().is_float() { 7 } else { 10 }])
}

/// Combines two tuples of scalars: by `op`, or by anything.
pub fn combine<'b>(g: &mut Generator<'b>, op: Option<BinaryOp>, first: Value<'b>, second: Value<'b>) -> Value<'b> {
    let (b, first, second) = (g.b, elements_of(first), elements_of(second));
    let elements: Vec<_> = first.iter().map(|&scalar| shape_of(scalar).element).collect();
    if op.is_none() && g.one_in(3) {
        // An inexact reducer can feed on its own errors without bound, and then nothing can be said of it.
        let inexact = std::mem::replace(&mut g.inexact, false);
        let results = g.scalar_function(&[first, second].concat(), &elements);
        g.inexact = inexact;
        return b.tuple(results);
    }
    let pair = |number: usize| {
        let op = op.filter(|_| number == 0).unwrap_or_else(|| associative(g, elements[number]));
        let (x, y) = (first[number], second[number]);
        if g.one_in(4) { y.binary(op, x, []) } else { x.binary(op, y, []) }
    };
    b.tuple((0..elements.len()).map(pair).collect::<Vec<_>>())
}

/// What a reduction takes.
struct Reduction<'b> {
    shape: ArrayShape,
    arrays: Value<'b>,
    initial: Value<'b>,
    op: Option<BinaryOp>,
}

fn reduction<'b>(g: &mut Generator<'b>) -> Reduction<'b> {
    let (b, (x, shape)) = (g.b, g.array(1));
    let op = Some(associative(g, shape.element)).filter(|_| !g.one_in(4));
    let first = match op.filter(|_| !g.one_in(4)) {
        Some(BinaryOp::Add | BinaryOp::Or | BinaryOp::Xor) => b.constant(false).convert(shape.element),
        Some(BinaryOp::Multiply) => b.constant(true).convert(shape.element),
        Some(BinaryOp::Maximum) => b.constant(f64::NEG_INFINITY).convert(shape.element),
        Some(BinaryOp::Minimum) => b.constant(f64::INFINITY).convert(shape.element),
        _ => g.scalar(shape.element),
    };
    let (mut arrays, mut initial) = (vec![x], vec![first]);
    if g.one_in(6) {
        let element = g.element();
        arrays.push(g.shaped(&shape.with_element(element)));
        initial.push(g.scalar(element));
    }
    Reduction { shape, arrays: b.tuple(arrays), initial: b.tuple(initial), op }
}

fn add_all<'b>(g: &mut Generator<'b>, tuple: Value<'b>) {
    elements_of(tuple).into_iter().for_each(|result| g.add(result));
}

fn reduced_axes(g: &mut Generator, rank: usize) -> Vec<usize> {
    if g.one_in(2) { vec![g.random.usize(..rank)] } else { g.some_axes(rank) }
}

pub fn reduce(g: &mut Generator) {
    let (b, Reduction { shape, arrays, initial, op }) = (g.b, reduction(g));
    let axes = reduced_axes(g, shape.rank());
    let results = b.reduce(arrays, initial, axes, |first, second| combine(g, op, first, second));
    add_all(g, results);
}

/// A reduction that is broadcast back over its operand, as in a softmax, which fuses into one kernel.
pub fn normalize(g: &mut Generator) {
    let (mut x, shape) = g.array_of(1, |element| element.is_integer() || element.is_float());
    let axes = reduced_axes(g, shape.rank());
    let kept: Vec<_> = (0..shape.rank()).filter(|axis| !axes.contains(axis)).collect();
    for _ in 0..g.random.usize(1..3) {
        let reduced = if g.one_in(2) { x.sum(axes.clone()) } else { x.max(axes.clone()) };
        let op = g.choose(&[BinaryOp::Subtract, BinaryOp::Multiply, BinaryOp::Divide]);
        x = x.binary(op, stretch(reduced, &shape.dimensions, &kept), []);
        if g.one_in(4) {
            g.add(reduced);
        }
    }
    g.add(x);
}

/// JAX's `argmax` and `argmin`, and near misses of them.
pub fn arg_extreme(g: &mut Generator) {
    let (b, (x, shape)) = (g.b, g.array_of(1, |element| !element.is_complex()));
    let (axis, greatest) = (g.random.usize(..shape.rank()), g.one_in(2));
    let index_type = g.choose(&[ElementType::I32, ElementType::I64]);
    let index_shape = shape.with_element(index_type);
    let indices = if g.one_in(8) { g.shaped(&index_shape) } else { b.iota(index_shape, axis) };
    let extreme = b.constant(if greatest { f64::NEG_INFINITY } else { f64::INFINITY }).convert(shape.element);
    let initial = (if g.one_in(8) { g.scalar(shape.element) } else { extreme }, b.constant(0).convert(index_type));
    let (value, index) = b.reduce((x, indices), initial, [axis], |(x, i), (y, j)| {
        let beats = if greatest { x.gt(y) } else { x.lt(y) };
        let wins = if g.one_in(8) { beats } else { beats | x.ne(x) };
        let ties = x.eq(y) & if g.one_in(8) { i.gt(j) } else { i.lt(j) };
        (wins.select(x, y), (wins | ties).select(i, j))
    });
    if g.one_in(2) {
        g.add(value);
    }
    g.add(index);
}

/// A window of at most about 30 elements.
pub fn window(g: &mut Generator, dimensions: &[usize], is_dilated: bool) -> Window {
    let mut window = Window::new(vec![1; dimensions.len()], vec![1; dimensions.len()], Padding::Valid);
    let mut amounts = vec![(0, 0); dimensions.len()];
    for _ in 0..2.min(dimensions.len()) {
        let axis = g.random.usize(..dimensions.len());
        window.sizes[axis] = g.choose(&[1, 2, 2, 3, 3, 3, 4, 5]).min(dimensions[axis] + 1);
        window.strides[axis] = g.choose(&[1, 1, 1, 2, 2, 3]);
        amounts[axis] = (g.random.i64(-1..3), g.random.i64(-1..3));
        if is_dilated {
            window.base_dilations[axis] = if g.room(dimensions) > 1 { g.choose(&[1, 1, 2, 3]) } else { 1 };
            window.window_dilations[axis] = g.choose(&[1, 1, 2, 3]);
        }
    }
    window.padding = g.choose(&[Padding::Valid, Padding::Same, Padding::Explicit(amounts)]);
    window
}

pub fn reduce_window(g: &mut Generator) {
    let (b, Reduction { shape, arrays, initial, op }) = (g.b, reduction(g));
    let is_dilated = g.one_in(4);
    let mut window = window(g, &shape.dimensions, is_dilated);
    let axis = g.random.usize(..shape.rank());
    let size = shape.dimensions[axis];
    if g.one_in(3) && (1..100).contains(&size) && shape.element_count() < 5000 {
        // Cumulative, as JAX writes it.
        let mut amounts = vec![(0, 0); shape.rank()];
        amounts[axis] = g.choose(&[(size as i64 - 1, 0), (0, size as i64 - 1)]);
        window = Window::new(vec![1; shape.rank()], vec![1; shape.rank()], Padding::Explicit(amounts));
        window.sizes[axis] = size;
    }
    let results = b.reduce_window(arrays, initial, &window, |first, second| combine(g, op, first, second));
    add_all(g, results);
}

pub fn scan(g: &mut Generator) {
    let (b, Reduction { shape, arrays, initial, op }) = (g.b, reduction(g));
    let (axis, reverse) = (g.random.usize(..shape.rank()), g.one_in(3));
    let results = b.accumulate(arrays, initial, axis, reverse, |first, second| combine(g, op, first, second));
    add_all(g, results);
}

pub fn select_and_scatter(g: &mut Generator) {
    let (x, shape) = g.array(1);
    let window = window(g, &shape.dimensions, false);
    let initial = g.scalar(shape.element);
    let source = g.shaped(&shape_of(x.reduce_window(initial, &window, |first, _| first)));
    let (direction, op) = (g.choose(&[Direction::Ge, Direction::Gt, Direction::Le]), associative(g, shape.element));
    g.add(x.select_and_scatter(
        source,
        initial,
        &window,
        |x, y| x.compare(direction, y, []),
        |x, y| x.binary(op, y, []),
    ));
}

/// Every comparator is an order, because otherwise the result would depend on the algorithm.
pub fn sort(g: &mut Generator) {
    let (b, (x, shape)) = (g.b, g.array_of(1, |element| !element.is_complex()));
    let (axis, direction) = (g.random.usize(..shape.rank()), g.choose(&[Direction::Lt, Direction::Lt, Direction::Gt]));
    let (numbers, payload) = (shape.with_element(ElementType::I32), shape.with_element(g.element()));
    let is_float = shape.element.is_float();
    let results = match g.random.u8(..7) {
        0 => b.tuple([x.sort()]),
        1 => b.tuple([x.convert(g.choose(&[ElementType::U32, ElementType::U64])).argsort()]),
        2 => b.tuple(<[_; 2]>::from(x.top_k(part_of(g, shape.dimensions[shape.rank() - 1])))),
        3 => {
            let keys = if is_float { x.eq(x).select(x, 0) } else { x };
            b.sort_by(b.tuple([keys, b.iota(numbers, axis)]), axis, |x, y| {
                x.element(0).compare(direction, y.element(0), [])
            })
        }
        variant => b.sort_by(b.tuple([x, g.shaped(&numbers), g.shaped(&payload)]), axis, |first, second| {
            let [x, y, i, j] = [first.element(0), second.element(0), first.element(1), second.element(1)];
            let compare =
                |direction| if is_float { x.compare_total(direction, y) } else { x.compare(direction, y, []) };
            match variant {
                4 => compare(direction),
                5 => compare(direction) | compare(Direction::Eq) & i.lt(j),
                _ => (i % 3).lt(j % 3),
            }
        }),
    };
    add_all(g, results);
}
