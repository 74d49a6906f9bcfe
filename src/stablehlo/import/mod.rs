//! Turns parsed functions into graphs, starting from the entry.
//!
//! Graphs have no tuples, tokens or captures. So a value of the text is bound to the arrays inside it, and a region
//! takes what it reads from outside as further parameters.

mod composed;
mod control;
mod custom_call;
mod distributed;
mod elementwise;
mod linalg;
mod movement;
mod parallel;
mod products;
mod reductions;
mod site;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::site::Site;
use super::encoding::not_stablehlo;
use super::syntax::{Attribute, Block, Labels, Module, Operation, Place, Slot, is_users_line, plain_name, unescape};
use crate::error::{Error, Result};
use crate::ir::{Distributed, Donation, Graph, Op, Parameter, Program, Region, Signature, ValueId, Values};
use crate::limits::{self, OPS, OpCount, TUPLE_USES};
use crate::origin::Origin;
use crate::tensor::{ArrayShape, Shape};

pub fn program(module: &Module) -> Result<Program> {
    let only = module.functions.iter().next().filter(|_| module.functions.len() == 1);
    let Some((&name, entry)) = module.functions.get_key_value("main").or(only) else {
        let message = match module.functions.len() {
            0 => "the text has no function".to_owned(),
            count => format!("there is no @main among the program's {count} functions"),
        };
        return Err(Error::invalid_program(message).at(&module.origin(Place::default())));
    };
    let mut importer = Importer {
        module,
        labels: Labels::new(&module.locations),
        bindings: vec![Values::new(); module.types.len()],
        functions: FxHashMap::default(),
        caller: None,
        depth: 0,
        ops: OpCount::default(),
        tuple_uses: 0,
        processes: None,
        is_in_process: false,
    };
    let whole = |error: Error| error.at(&module.origin(Place::default()));
    let mut graph = importer.function(name).map_err(whole)?;
    if let Some(processes) = importer.processes {
        graph = processes.around(graph)?;
    }
    let slots = entry.parameters.iter().map(|&(slot, _)| slot).chain(entry.results.iter().copied());
    let elements: usize = slots.map(|slot| 2 + module.types[slot].tuple_elements()).sum();
    importer.ops.growth.add_entries(elements).map_err(whole)?;
    let shape = |slot: Slot| module.types[slot].to_shape();
    let parameters = entry.parameters.iter().enumerate().map(|(number, &(slot, place))| {
        let (attributes, origin) = (entry.parameter_attributes.get(number).copied().flatten(), module.origin(place));
        let donation = attributes.map_or(Ok(None), |attributes| donation(attributes, entry.results.len()));
        let name = place.location.and_then(plain_name).map_or_else(|| format!("arg{number}"), unescape);
        Ok(Parameter { name, shape: shape(slot), donation: donation.map_err(|error| error.at(&origin))?, origin })
    });
    let result = match entry.results[..] {
        [result] => shape(result),
        _ => Shape::tuple(entry.results.iter().copied().map(shape)),
    };
    let signature = Signature { parameters: parameters.collect::<Result<_>>()?, result };
    Program { name: unescape(module.name.unwrap_or(name)), signature, graph }.within_limits().map_err(whole)
}

fn donation(attributes: Attribute, results: usize) -> Result<Option<Donation>> {
    let attributes = attributes.dictionary()?;
    match attributes.find("tf.aliasing_output") {
        Some(alias) if alias.integer::<usize>()? >= results => Err(alias.malformed("the position of a result")),
        Some(alias) => Ok(Some(Donation::Result(alias.integer()?))),
        None => Ok(attributes.flag("jax.buffer_donor")?.then_some(Donation::AnyResult)),
    }
}

/// The table of ops: each name, and what imports it.
fn import_op(site: &mut Site, name: &str) -> Result<Values> {
    let (dialect, op) = name.split_once('.').unwrap_or(("func", name));
    match (dialect, op) {
        ("func", "call") => control::call(site, "callee"),
        ("stablehlo", "composite") => control::composite(site),
        ("stablehlo", "while") => control::while_loop(site),
        ("stablehlo", "case") => control::case(site),
        ("stablehlo", "if") => control::if_else(site),
        ("stablehlo", "tuple" | "after_all" | "create_token") => Ok(site.operands.clone()),
        ("stablehlo", "get_tuple_element") => control::tuple_element(site),
        ("stablehlo", "optimization_barrier") => control::barrier(site),
        ("stablehlo", "custom_call") => custom_call::custom_call(site),
        ("stablehlo", "infeed") => distributed::infeed(site),
        ("stablehlo", "outfeed") => distributed::outfeed(site),
        ("stablehlo", "send") => distributed::send(site),
        ("stablehlo", "recv") => distributed::receive(site),
        ("interpreter", "run_parallel") => parallel::run_parallel(site),
        ("sdy", "sharding_constraint" | "reshard" | "propagation_barrier") => Ok(site.operands.clone()),
        ("sdy", "sharding_group") => Ok(Values::new()),
        ("check", _) => custom_call::check(site, op),
        ("chlo", _) => elementwise::chlo(site, op),
        ("stablehlo", _) => import_array_op(site, op).and_then(|results| site.require_arrays().map(|()| results)),
        ("mhlo" | "vhlo", _) => Err(not_stablehlo("another dialect")),
        _ => Err(unsupported_op()),
    }
}

/// The StableHLO ops that take and give only arrays.
fn import_array_op(site: &mut Site, op: &str) -> Result<Values> {
    let result = match op {
        "reduce" => return reductions::reduce(site),
        "reduce_window" => return reductions::reduce_window(site),
        "scatter" => return reductions::scatter(site),
        "sort" => return reductions::sort(site),
        "rng_bit_generator" => return products::random_bits(site),
        "rng" => return composed::random(site),
        "cholesky" => return linalg::cholesky(site),
        "batch_norm_inference" => return composed::batch_norm_inference(site),
        "batch_norm_training" => return composed::batch_norm_training(site),
        "batch_norm_grad" => return composed::batch_norm_gradient(site),
        "all_reduce" => return distributed::all_reduce(site),
        "collective_reduce" => return distributed::reduce(site),
        "reduce_scatter" => return distributed::reduce_scatter(site),
        "all_gather" => return distributed::all_gather(site),
        "all_to_all" => return distributed::all_to_all(site),
        "collective_broadcast" => return distributed::broadcast(site),
        "collective_permute" => return distributed::permute(site),
        "replica_id" => site.apply(Distributed::ReplicaId.into()),
        "partition_id" => site.apply(Distributed::PartitionId.into()),
        "select_and_scatter" => reductions::select_and_scatter(site),
        "map" => reductions::map(site),

        "constant" => movement::constant(site),
        "iota" | "dynamic_iota" => movement::iota(site),
        "broadcast_in_dim" | "dynamic_broadcast_in_dim" => movement::broadcast_in_dim(site),
        "broadcast" => movement::broadcast(site),
        "reshape" | "dynamic_reshape" => movement::reshape(site),
        "transpose" => site.apply(Op::Transpose(site.attributes.get("permutation")?.integers()?)),
        "reverse" => site.apply(Op::Reverse(site.attributes.get("dimensions")?.integers()?)),
        "concatenate" => site.apply(Op::Concatenate { axis: site.attributes.get("dimension")?.integer()? }),
        "slice" | "real_dynamic_slice" => movement::slice(site),
        "dynamic_slice" => site.apply(Op::DynamicSlice(site.attributes.get("slice_sizes")?.integers()?)),
        "dynamic_update_slice" => site.apply(Op::DynamicUpdateSlice),
        "pad" | "dynamic_pad" => movement::pad(site),
        "gather" | "dynamic_gather" => movement::gather(site),
        "get_dimension_size" => movement::dimension_size(site),

        "dot" => products::dot(site),
        "dot_general" => products::dot_general(site),
        "convolution" | "dynamic_conv" => products::convolution(site),
        "fft" => products::fft(site),
        "triangular_solve" => linalg::triangular_solve(site),

        "compare" => elementwise::compare(site),
        "select" => elementwise::select(site),
        "clamp" => elementwise::clamp(site),
        "convert" => elementwise::convert(site),
        "bitcast_convert" => elementwise::bitcast(site),
        "reduce_precision" => elementwise::reduce_precision(site),
        _ => elementwise::plain(site, op),
    };
    Ok(Values::from_slice(&[result?]))
}

fn unsupported_op() -> Error {
    Error::unsupported("this op is not supported")
}

struct Importer<'a> {
    module: &'a Module<'a>,
    labels: Labels<'a>,
    /// The arrays inside each slot, in the graph that is being built.
    bindings: Vec<Values>,
    /// Each function, or `None` while it is being imported. One with effects is imported for each `caller`, which they name.
    functions: FxHashMap<(&'a str, Option<Arc<str>>), Option<Region>>,
    /// The user's line of the innermost call that has one. The ops of a library's function know nothing of its callers.
    caller: Option<Arc<str>>,
    depth: usize,
    ops: OpCount,
    /// The elements of the tuples that have been taken or given so far.
    tuple_uses: usize,
    /// What the program's `run_parallel` asks for, and whether one of its functions is being imported.
    processes: Option<parallel::Processes>,
    is_in_process: bool,
}

impl<'a> Importer<'a> {
    fn origin(&mut self, place: Place<'a>) -> Origin {
        let origin = self.module.origin(place);
        Origin { label: origin.label.or_else(|| self.labels.label(place.location?)), ..origin }
    }

    fn function(&mut self, name: &'a str) -> Result<Region> {
        let (for_all, for_caller) = ((name, None), (name, self.caller.clone()));
        match self.functions.get(&for_all).or_else(|| self.functions.get(&for_caller)) {
            Some(None) => return Err(Error::unsupported(format!("@{name} is recursive"))),
            Some(Some(function)) => return Ok(function.clone()),
            None => {}
        }
        let body = self.module.functions.get(name);
        let body = body.ok_or_else(|| Error::invalid_program(format!("@{name} is not defined")))?;
        self.functions.insert(for_all.clone(), None);
        let function = self.region(body, &Graph::default(), &[])?;
        self.functions.remove(&for_all);
        self.functions.insert(if function.has_effects() { for_caller } else { for_all }, Some(function.clone()));
        Ok(function)
    }

    /// What some blocks read from outside, in increasing order. Constants are left out, and made again inside.
    fn captures(&self, blocks: &[Block], outer: &Graph) -> Values {
        let values = blocks.iter().flat_map(|block| &block.captures).flat_map(|&slot| &self.bindings[slot]).copied();
        let mut operands: Values = values.filter(|&value| !is_literal(outer, value)).collect();
        operands.sort_unstable();
        operands.dedup();
        operands
    }

    /// A block as a graph that takes the block's parameters, and then `captures`.
    fn region(&mut self, block: &'a Block<'a>, outer: &Graph, captures: &[ValueId]) -> Result<Region> {
        self.depth += 1;
        limits::check_depth("regions and calls", self.depth)?;
        // Most regions have an op or two, and a table starts with room for four.
        self.ops.growth.add_ops(4)?;
        let mut graph = Graph::default();
        for &(slot, place) in &block.parameters {
            let origin = self.origin(place);
            let counted = self.expect_arrays([slot]).and_then(|()| self.ops.add(self.module.types[slot].leaf_count()));
            counted.map_err(|error| error.at(&origin))?;
            let parameters = self.module.types[slot].leaves().into_iter();
            self.bindings[slot] =
                parameters.map(|shape| graph.add_parameter(shape.clone(), &origin)).collect::<Result<_>>()?;
        }
        self.ops.add(captures.len())?;
        let first_captured = graph.parameters.len();
        for &value in captures {
            graph.add_parameter(outer.shape(value).clone(), &outer.producer(value).origin)?;
        }
        let mut outside = Vec::with_capacity(block.captures.len());
        for &slot in &block.captures {
            let inside = self.bindings[slot].iter().map(|&value| match captures.binary_search(&value) {
                Ok(number) => Ok(graph.parameters[first_captured + number]),
                Err(_) => copy_literal(outer, value, &mut graph),
            });
            let inside = inside.collect::<Result<_>>()?;
            outside.push((slot, std::mem::replace(&mut self.bindings[slot], inside)));
        }

        for operation in &block.operations {
            self.operation(operation, &mut graph)?;
        }
        self.expect_arrays(block.results.iter().copied())?;
        graph.results = self.values(&block.results).into_vec();
        outside.into_iter().for_each(|(slot, values)| self.bindings[slot] = values);
        self.depth -= 1;
        let region = Region::new(graph);
        region.check_limits().map(|()| region)
    }

    /// Checks that there is time and memory for the arrays in these slots, since one short name can stand for a million.
    fn expect_arrays(&mut self, slots: impl IntoIterator<Item = Slot>) -> Result<()> {
        let (mut arrays, earlier_uses) = (0, self.tuple_uses);
        for slot in slots {
            self.tuple_uses += self.module.types[slot].tuple_elements();
            arrays += self.module.types[slot].leaf_count();
            if arrays > OPS {
                return Err(limits::exceeded(format!("an op takes and gives more than {OPS} arrays")));
            }
        }
        if self.tuple_uses > TUPLE_USES {
            return Err(limits::exceeded(format!(
                "the program's ops take and give more than {TUPLE_USES} tuple elements"
            )));
        }
        self.ops.growth.add_bytes((self.tuple_uses - earlier_uses) * size_of::<ValueId>())?;
        limits::check_memory(arrays * 4 * size_of::<ArrayShape>(), "hold the arrays of an op")
    }

    fn values(&self, slots: &[Slot]) -> Values {
        slots.iter().flat_map(|&slot| &self.bindings[slot]).copied().collect()
    }

    fn operation(&mut self, operation: &'a Operation<'a>, graph: &mut Graph) -> Result<()> {
        let origin = self.origin(operation.place);
        // Taking a tuple apart would be quadratic if each step took all of it.
        let taken = if operation.name == "stablehlo.get_tuple_element" { &[] } else { &operation.operands[..] };
        let slots = taken.iter().copied().chain(operation.results.clone());
        self.expect_arrays(slots).map_err(|error| error.at(&origin))?;
        let (operands, nodes, values) = (self.values(taken), graph.nodes().len(), graph.value_count());
        let mut site = Site { importer: self, graph, operation, attributes: &operation.attributes, operands, origin };
        let imported = import_op(&mut site, operation.name).and_then(|results| site.bind(&results));
        let (nodes, values) = (site.graph.nodes().len() - nodes, site.graph.value_count() - values);
        let ops = &mut site.importer.ops;
        let counted =
            imported.and_then(|()| ops.add(nodes)).and_then(|()| ops.growth.add_entries(values.saturating_sub(nodes)));
        counted.map_err(|error| {
            let error = error.within(operation.name).at(&site.origin);
            let label = error.origin().and_then(users_line).or_else(|| site.users_line());
            error.with_label(label)
        })
    }
}

fn users_line(origin: &Origin) -> Option<Arc<str>> {
    origin.label.clone().filter(|label| is_users_line(label))
}

/// Whether a value is a constant or a splat.
fn is_literal(graph: &Graph, value: ValueId) -> bool {
    let node = graph.producer(value);
    let source = if matches!(node.op, Op::Broadcast { .. }) { graph.producer(node.operands[0]) } else { node };
    matches!(source.op, Op::Constant(_))
}

fn copy_literal(from: &Graph, value: ValueId, to: &mut Graph) -> Result<ValueId> {
    let node = from.producer(value);
    let operands = node.operands.iter().map(|&operand| copy_literal(from, operand, to)).collect::<Result<Values>>()?;
    to.push_one(node.op.clone(), &operands, &node.origin)
}
