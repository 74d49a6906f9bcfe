//! Imports `interpreter.run_parallel`, with which StableHLO's own tests run a function on each process of a grid.
//!
//! The whole program is launched on that grid, and branches on its process. The first runs the entry, in which the op
//! sends the others their arguments, calls its own function and receives their results. So both back ends run it as
//! they run any replicas.

use super::Site;
use crate::error::{Error, Result};
use crate::ir::{Channel, Distributed, Graph, Grid, Op, Region, Values};
use crate::origin::Origin;
use crate::stablehlo::syntax::Attribute;
use crate::tensor::ArrayShape;

/// The one infeed that the processes share. StableHLO's own channels are not negative.
pub const INFEED: Channel = Channel { handle: -1, pairs: None };

/// The channels of a process's arguments and of its results.
fn channels(process: usize) -> [Channel; 2] {
    [2, 3].map(|offset| Channel { handle: -(2 * process as i64 + offset), pairs: None })
}

/// What the op asks of the processes.
pub struct Processes {
    grid: Grid,
    functions: Vec<Region>,
    origin: Origin,
}

pub fn run_parallel(site: &mut Site) -> Result<Values> {
    if site.importer.depth != 1 || site.importer.processes.is_some() {
        return Err(Error::unsupported("is supported only once, and directly in the entry function"));
    }
    let programs = site.attributes.get("programs")?;
    let rows = programs.inside().bracketed()?;
    let partitions = rows.first().map_or(Ok(0), |row| row.items().map(|names| names.len()))?;
    let grid = Grid { replicas: rows.len(), partitions };
    grid.check()?;
    let mut names = Vec::new();
    for row in rows {
        let row = row.items()?;
        if row.len() != partitions {
            return Err(programs.malformed("a table whose rows have one length"));
        }
        names.extend(row);
    }

    for queued in site.attributes.find("infeed").map(Attribute::items).transpose()?.unwrap_or_default() {
        let function = site.importer.function(queued.symbol()?)?;
        let value = site.push(Op::Call(function), &[])?;
        site.push(Distributed::Send(INFEED).into(), &value)?;
    }

    // Feeds mean something else inside, so no function is shared with the outside.
    let outside = std::mem::take(&mut site.importer.functions);
    site.importer.is_in_process = true;
    let functions = names.into_iter().map(|name| site.importer.function(name.symbol()?));
    let functions = functions.collect::<Result<Vec<_>>>()?;
    (site.importer.functions, site.importer.is_in_process) = (outside, false);

    let operands = site.operands.clone();
    let taken: Vec<_> = functions.iter().flat_map(|function| function.shapes(&function.parameters)).collect();
    let given: Vec<_> = site.graph.shapes(&operands).collect();
    if given != taken {
        return Err(Error::invalid_program(format!("the programs take {taken:?}, but are given {given:?}")));
    }
    let (own, mut rest) = operands.split_at(functions[0].parameters.len());
    for (process, function) in functions.iter().enumerate().skip(1) {
        let ([channel, _], (arguments, later)) = (channels(process), rest.split_at(function.parameters.len()));
        rest = later;
        site.push(Distributed::Send(channel).into(), arguments)?;
    }
    let mut results = site.push(Op::Call(functions[0].clone()), own)?;
    for (process, function) in functions.iter().enumerate().skip(1) {
        let [_, channel] = channels(process);
        results.extend(site.push(receive(channel, function.shapes(&function.results)), &[])?);
    }
    site.importer.processes = Some(Processes { grid, functions, origin: site.origin.clone() });
    Ok(results)
}

fn receive<'a>(channel: Channel, shapes: impl Iterator<Item = &'a ArrayShape>) -> Op {
    Distributed::Receive(channel, shapes.cloned().collect()).into()
}

impl Processes {
    /// The graph that every process runs.
    pub fn around(self, entry: Region) -> Result<Region> {
        let origin = &self.origin;
        let mut like_entry = Graph::default();
        for &parameter in &entry.parameters {
            like_entry.add_parameter(entry.shape(parameter).clone(), &entry.producer(parameter).origin)?;
        }
        let mut branches = vec![entry.clone()];
        for (process, function) in self.functions.iter().enumerate().skip(1) {
            let (mut graph, [arguments, results]) = (like_entry.clone(), channels(process));
            let arguments = graph.push(receive(arguments, function.shapes(&function.parameters)), &[], origin)?;
            let values = graph.push(Op::Call(function.clone()), &arguments, origin)?;
            graph.push(Distributed::Send(results).into(), &values, origin)?;
            graph.results =
                entry.shapes(&entry.results).map(|shape| graph.zeros(shape, origin)).collect::<Result<_>>()?;
            branches.push(Region::new(graph));
        }
        let mut graph = like_entry;
        let mut operands = graph.push(Distributed::Launch(self.grid).into(), &[], origin)?;
        operands.extend_from_slice(&graph.parameters);
        graph.results = graph.push(Op::Case(branches), &operands, origin)?.into_vec();
        Ok(Region::new(graph))
    }
}
