//! A kernel's function: one task, which runs each of the kernel's nests on each of its tiles.

use cranelift_entity::SecondaryMap;

use super::indices::{divide_index, is_huge};
use super::point::{Emitter, Storage};
use super::schedule::{Segment, are_worth_splitting_at, breakpoint, segments};
use super::words::reading_words;
use crate::ir::Op;
use crate::kernel::builder::{Builder, Values};
use crate::kernel::element;
use crate::kernel::ir::{Binary, Function, Target, Unit, Value};
use crate::plan::expr::{BufferId, Expr};
use crate::plan::index::{ExprId, Index, Var};
use crate::plan::nest::{Combiner, Nest};
use crate::plan::steps::{Buffers, Home, Kernel};
use crate::plan::vectorize;

/// A kernel with so little to do at each point would spend much of its time on one test.
const CHEAP_COST: f32 = 8.0;

/// A run of tiles that share their code, with each nest arranged for vectors.
struct Variant {
    first_tile: i64,
    nests: Vec<(Nest, Option<usize>)>,
}

/// The function, and the buffers whose addresses it takes.
pub fn lower_kernel(kernel: &Kernel, buffers: &Buffers, target: Target) -> (Function, Vec<BufferId>) {
    let arranged = |bits| variants(kernel, buffers, target.vector.lanes(bits) as i64);
    let mut bits = kernel.nests.iter().map(|(nest, _)| data_bits(nest, None)).fold(32, u32::max);
    let mut variants = arranged(bits);
    let nests = || variants.iter().flat_map(|variant| &variant.nests);
    if bits == 32 && nests().any(|(nest, vector_axis)| data_bits(nest, *vector_axis) == 64) {
        (bits, variants) = (64, arranged(64));
    }
    let has_vectors = variants.iter().flat_map(|variant| &variant.nests).any(|(_, vector_axis)| vector_axis.is_some());
    let (mut b, parameters) = Builder::new(target, if has_vectors { target.vector } else { Unit::Scalar }, bits, 3);
    let (list, local, task) = (parameters[0], parameters[1], parameters[2]);

    let mut task_code = Task {
        buffers,
        storage: Storage { is_kernel: true, ..Storage::default() },
        arguments: Vec::new(),
        list,
        local,
    };
    let mut run_tile = |b: &mut Builder, tile: Value, in_task: Value| {
        let counters = &mut task_code.storage.counters;
        counters.extend([(Var::Task, task), (Var::TileInTask, in_task)]);
        let mut rest = tile;
        let outer_rows =
            kernel.rows.iter().enumerate().rev().skip(1).map(|(row, &extent)| (Var::Row(row as u8), extent));
        let mut bound = kernel.tiles();
        for (var, extent) in [(Var::Tile, kernel.tiles_per_row())].into_iter().chain(outer_rows) {
            let (quotient, remainder) = divide_index(b, rest, bound - 1, extent);
            counters.insert(var, remainder);
            (rest, bound) = (quotient, bound / extent);
        }
        let tile = counters[&Var::Tile];
        task_code.dispatch(b, tile, &variants);
    };
    let zero = b.index(0);
    let first = if kernel.tasks == 1 { zero } else { b.binary_with(Binary::Multiply, task, kernel.tiles_per_task) };
    if kernel.tiles_per_task == 1 {
        run_tile(&mut b, first, zero);
    } else {
        let end = b.binary_with(Binary::Add, first, kernel.tiles_per_task);
        let end = b.binary_with(Binary::Min, end, kernel.tiles());
        b.repeat(first, end, 1, &[], |b, tile, _| {
            let in_task = b.sub(tile, first);
            run_tile(b, tile, in_task);
            Values::new()
        });
    }
    (b.finish(zero), task_code.arguments)
}

struct Task<'a> {
    buffers: &'a Buffers,
    storage: Storage,
    arguments: Vec<BufferId>,
    list: Value,
    local: Value,
}

impl Task<'_> {
    fn dispatch(&mut self, b: &mut Builder, tile: Value, variants: &[Variant]) {
        let (before, after) = variants.split_at(variants.len() / 2);
        if before.is_empty() {
            let within = b.binary_with(Binary::Subtract, tile, after[0].first_tile);
            self.storage.counters.insert(Var::Tile, within);
            return after[0].nests.iter().for_each(|(nest, vector_axis)| self.nest(b, nest, *vector_axis));
        }
        let middle = b.index(after[0].first_tile);
        let is_before = b.lt(tile, middle);
        b.branch(is_before, |b, is_before| {
            self.dispatch(b, tile, if is_before { before } else { after });
            Values::new()
        });
    }

    fn nest(&mut self, b: &mut Builder, nest: &Nest, vector_axis: Option<usize>) {
        // One nest may write what another reads, so no load may move between them.
        b.enclose(|b| {
            for buffer in nest.reads().chain(nest.writes()).map(|place| place.buffer) {
                let base = if let Some(Home::Local(offset)) = self.buffers.home(buffer) {
                    (self.local, offset as i64)
                } else {
                    let known = self.arguments.iter().position(|&argument| argument == buffer);
                    self.arguments.extend(known.is_none().then_some(buffer));
                    (b.pointer(self.list, 8 * known.unwrap_or(self.arguments.len() - 1)), 0)
                };
                self.storage.bases.insert(buffer, base);
            }
            Emitter::new(b, nest, vector_axis, self.buffers, &mut self.storage).looped();
            Values::new()
        });
    }
}

/// The last tile may be short, and a tile in which a test of the row changes may get code of its own.
fn variants(kernel: &Kernel, buffers: &Buffers, lanes: i64) -> Vec<Variant> {
    let cost: f32 = kernel.nests.iter().map(|(nest, _)| nest.cost()).sum();
    let along_row = |(nest, tile_axis): &(Nest, Option<usize>)| {
        let tile_start = Index::var(Var::Tile, kernel.tiles_per_row()) * kernel.tile;
        let row = tile_axis.map_or(Index::default(), |axis| nest.index_along(axis)).plus(&tile_start, 1);
        let tests = nest.tests().filter_map(|test| {
            let slope = test.terms().first()?.1 / row.terms().first()?.1;
            breakpoint(slope, test.clone().plus(&row, -slope).as_constant()?)
        });
        let breakpoints: Vec<_> = tests.collect();
        let is_last = tile_axis.is_some_and(|axis| axis + 1 == nest.axes.len());
        let is_cheap = cost <= CHEAP_COST && breakpoints.len() <= 2;
        if is_last || (is_cheap || are_worth_splitting_at(&breakpoints)) && kernel.tiles_per_row() >= 8 {
            breakpoints
        } else {
            Vec::new()
        }
    };
    let extent = kernel.rows.last().copied().unwrap_or(1);
    let runs = segments(extent, kernel.tile, kernel.nests.iter().flat_map(along_row));
    let is_only = runs.len() == 1;
    let variant = |Segment { start, steps, length, .. }| {
        let first_tile = start / kernel.tile;
        let nests = kernel.nests.iter().map(|(nest, tile_axis)| {
            let mut axes = nest.axes.clone();
            tile_axis.iter().for_each(|&axis| axes[axis].extent = length);
            let narrowed = |var| match var {
                Var::Tile => Some(Index::var(Var::Tile, steps) + first_tile),
                Var::Axis(axis) if Some(axis.into()) == *tile_axis => Some(Index::var(var, length)),
                _ => None,
            };
            let nest = if is_only { nest.clone() } else { nest.rewritten(axes, &narrowed) };
            vectorize::arrange(reading_words(&nest, buffers).unwrap_or(nest), lanes)
        });
        Variant { first_tile, nests: nests.collect() }
    };
    runs.into_iter().map(variant).collect()
}

/// The width of the widest data that a nest holds in lanes.
fn data_bits(nest: &Nest, vector_axis: Option<usize>) -> u32 {
    // A load that only an index uses goes straight to an index, unless it differs from lane to lane.
    let mut is_data = SecondaryMap::<ExprId, bool>::with_capacity(nest.exprs.count());
    nest.stores.iter().for_each(|&(_, value)| is_data[value] = true);
    nest.folds.iter().flat_map(|fold| fold.initial.iter().chain(&fold.terms)).for_each(|&value| is_data[value] = true);
    let mut bits = if nest.indices().any(is_huge) { 64 } else { 32 };
    for (id, expr) in nest.exprs.iter().rev() {
        match expr {
            Expr::Apply(op, operands) => {
                bits = bits.max(element::data_bits(*op, nest.exprs.element(operands[operands.len() - 1])));
                operands.iter().for_each(|&operand| is_data[operand] = true);
            }
            Expr::MulAdd(operands) => operands.iter().for_each(|&operand| is_data[operand] = true),
            Expr::Choose { inside, outside, .. } => (is_data[*inside], is_data[*outside]) = (true, true),
            Expr::Load(_) if !is_data[id] && vector_axis.is_none_or(|axis| nest.exprs.axes(id) >> axis & 1 == 0) => {
                continue;
            }
            Expr::Load(_) | Expr::Constant(_) | Expr::Position(_) => {}
        }
        bits = bits.max(nest.exprs.element(id).bits());
    }
    for fold in &nest.folds {
        let (Combiner::Pick(region) | Combiner::Ordered(region)) = &fold.combiner else { continue };
        for (_, node) in region.nodes() {
            bits = bits.max(region.shape(node.results[0]).element.bits());
            if let (Op::Elementwise(op), Some(&operand)) = (&node.op, node.operands.last()) {
                bits = bits.max(element::data_bits(*op, region.shape(operand).element));
            }
        }
    }
    bits
}
