//! Makes a kernel of a group of nests: each nest runs over one tile, and what passes between them is local to it.

use rustc_hash::FxHashMap;

use super::cut::cut;
use super::expr::{BufferId, Expr, Place};
use super::index::{Index, Var};
use super::memory::ALIGNMENT;
use super::nest::{Axis, Combiner, Nest, Rewrite, Role};
use super::rows::Member;
use super::stages::identity;
use super::steps::{Buffers, Home, Kernel, Step, Work, distinct};
use super::{Options, products};
use crate::tensor::ArrayShape;

/// The steps that run one nest by itself.
pub fn steps_for(nest: Nest, buffers: &mut Buffers, options: &Options) -> Vec<Step> {
    let member = Member::new(nest, buffers, options);
    let rows = member.rows.len();
    kernel(vec![member], rows, &|_| false, buffers, options)
}

/// The kernel that runs `members` over their first `rows` rows, then the steps that finish its sums across rows.
pub fn kernel(
    mut members: Vec<Member>,
    rows: usize,
    is_private: &dyn Fn(BufferId) -> bool,
    buffers: &mut Buffers,
    options: &Options,
) -> Vec<Step> {
    drop_unread_stores(&mut members, is_private);
    members.iter_mut().for_each(|member| member.rows.truncate(rows));
    let mut kernel = cut(&members, is_private, buffers, options);
    members.iter_mut().for_each(|member| member.rows.truncate(kernel.rows.len()));

    let mut finishes = Vec::new();
    let mut locals = FxHashMap::default();
    for member in &mut members {
        if member.sums_across_rows() {
            finishes.push(sum_in_parts(&mut member.nest, &kernel, buffers));
        }
        for place in member.nest.writes().filter(|place| is_private(place.buffer)) {
            let strides: Vec<_> = member.rows.iter().map(|&row| place.offset.stride(row)).collect();
            let buffer = &mut buffers[place.buffer];
            let elements =
                buffer.shape.element_count() / kernel.rows.iter().product::<i64>() as usize * kernel.tile as usize;
            buffer.shape = ArrayShape::new(buffer.shape.element, [elements]);
            buffer.home = Some(Home::Local(kernel.local_bytes));
            kernel.local_bytes += buffer.shape.bytes().next_multiple_of(ALIGNMENT);
            locals.insert(place.buffer, strides);
        }
    }
    let nests = members.into_iter().flat_map(|member| {
        let is_whole_sum = !member.sums_across_rows();
        let (nest, tile_axis) = within_tile(member, &kernel, &locals);
        match products::in_blocks(&nest, buffers, options).filter(|_| is_whole_sum) {
            Some((blocks, rest)) => [Some((blocks, tile_axis.map(|axis| axis + 1))), rest.zip(Some(tile_axis))],
            None => [Some((nest, tile_axis)), None],
        }
    });
    kernel.nests = nests.flatten().collect();
    let mut steps = vec![Step::of_nests(Work::Kernel(kernel), |buffer| locals.contains_key(&buffer))];
    steps.extend(finishes.into_iter().flat_map(|nest| steps_for(nest, buffers, options)));
    steps
}

/// A kernel whose tasks each run `tile` points along a nest's one row.
pub fn one_tile_per_task(member: Member, tile: i64) -> Kernel {
    let rows = vec![member.nest.axes[member.rows[0]].extent];
    let mut kernel = Kernel::new(rows, tile, 1);
    kernel.nests.push(within_tile(member, &kernel, &FxHashMap::default()));
    kernel
}

fn drop_unread_stores(members: &mut [Member], is_private: &dyn Fn(BufferId) -> bool) {
    let read = distinct(members.iter().flat_map(|member| member.nest.reads()).map(|place| place.buffer));
    for Member { nest, .. } in members {
        nest.stores.retain(|(place, _)| !is_private(place.buffer) || read.binary_search(&place.buffer).is_ok());
    }
}

/// Makes a nest's folds accumulate into a buffer for each task, and returns the nest that reduces those.
fn sum_in_parts(nest: &mut Nest, kernel: &Kernel, buffers: &mut Buffers) -> Nest {
    let free: Vec<_> = nest.axes_with(Role::Free).collect();
    let index: Vec<_> = [Index::var(Var::Task, kernel.tasks)]
        .into_iter()
        .chain(free.iter().map(|&axis| nest.index_along(axis)))
        .collect();
    let dimensions: Vec<_> = index.iter().map(|along| along.range().1 as usize + 1).collect();
    let mut finish = Nest { stores: Vec::new(), ..nest.clone() };
    for (fold, last) in nest.folds.iter_mut().zip(&mut finish.folds) {
        last.terms.clear();
        for (initial, result) in fold.initial.iter_mut().zip(&mut fold.results) {
            let element = nest.exprs.element(*initial);
            let buffer = buffers.add(ArrayShape::new(element, dimensions.iter().copied()));
            *result = Place { buffer, element, offset: Index::linear(&index, &dimensions) };
            last.terms.push(finish.exprs.load(result.clone()));
            // A pick gives the same however often it sees its initial value.
            if let Some(op) = fold.combiner.op() {
                last.combiner = Combiner::Commutative(op);
                *initial =
                    nest.exprs.push(Expr::Constant(identity(op, element).expect("the op is commutative")), element);
            }
            let tests = vec![Index::var(Var::TileInTask, kernel.tiles_per_task) - 1];
            let inside = nest.exprs.load(result.clone());
            *initial = nest.exprs.push(Expr::Choose { tests, inside, outside: *initial }, element);
        }
    }
    let mut shape = Nest::default();
    let task = shape.add_axis(kernel.tasks as usize, Role::Reduced);
    let moved: FxHashMap<_, _> = free
        .iter()
        .map(|&axis| (Var::Axis(axis as u8), shape.add_axis(nest.axes[axis].extent as usize, Role::Free)))
        .collect();
    finish.rewritten(shape.axes, &|var| if var == Var::Task { Some(task.clone()) } else { moved.get(&var).cloned() })
}

/// The nest over one tile, and its axis along that tile.
fn within_tile(
    Member { nest, rows, .. }: Member,
    kernel: &Kernel,
    locals: &FxHashMap<BufferId, Vec<i64>>,
) -> (Nest, Option<usize>) {
    let mut tiled = Nest::default();
    let mut tile_axis = None;
    let axes = nest.axes.iter().enumerate().map(|(axis, &Axis { extent, role })| {
        match rows.iter().position(|&row| row == axis) {
            Some(row) if row + 1 < rows.len() => Index::var(Var::Row(row as u8), extent),
            Some(_) => {
                tile_axis = (kernel.tile > 1).then_some(tiled.axes.len());
                tiled
                    .add_axis(kernel.tile as usize, role)
                    .plus(&Index::var(Var::Tile, kernel.tiles_per_row()), kernel.tile)
            }
            None => tiled.add_axis(extent as usize, role),
        }
    });
    let axes = axes.collect();
    let along_tile = tile_axis.map_or(0.into(), |axis| tiled.index_along(axis));
    (nest.rewritten(tiled.axes, &Tiling { axes, rows, along_tile, kernel, locals }), tile_axis)
}

struct Tiling<'a> {
    axes: Vec<Index>,
    rows: Vec<usize>,
    along_tile: Index,
    kernel: &'a Kernel,
    /// The stride of each row in each buffer that only the kernel uses.
    locals: &'a FxHashMap<BufferId, Vec<i64>>,
}

impl Rewrite for Tiling<'_> {
    fn var(&self, var: Var) -> Option<Index> {
        if let Var::Axis(axis) = var { Some(self.axes[axis as usize].clone()) } else { None }
    }

    /// A local buffer holds one tile, so the last row shrinks to that, and the other rows go.
    fn place(&self, place: &mut Place) {
        let Some(strides) = self.locals.get(&place.buffer).filter(|strides| !strides.is_empty()) else { return };
        let last = strides.len() - 1;
        let mut offset = self
            .rows
            .iter()
            .zip(strides)
            .fold(place.offset.clone(), |offset, (&row, stride)| offset.plus(&self.axes[row], -stride));
        let mut rows: Vec<_> = (0..strides.len()).collect();
        rows.sort_by_key(|&row| -strides[row]);
        for row in rows {
            let (outer, inner) = offset.divide(strides[row] * self.kernel.rows[row]);
            offset = match row == last {
                true => inner.plus(&outer, strides[row] * self.kernel.tile).plus(&self.along_tile, strides[row]),
                false => inner.plus(&outer, strides[row]),
            };
        }
        place.offset = offset;
    }
}
