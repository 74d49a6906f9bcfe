//! Prints feeds and collectives, with the tokens, reducers and channels that StableHLO wants them to have.

use super::ops::Statement;
use super::spelling::{array_type, list};
use crate::ir::{
    Channel, Collective, Combiner, Distributed, Elementwise, Graph, GroupScope, Op, Region, ReplicaGroups,
};
use crate::tensor::ArrayShape;
use crate::text::joined;

const TOKEN: &str = "!stablehlo.token";

impl Statement<'_> {
    pub(super) fn distributed(&mut self, effect: &Distributed) {
        match effect {
            Distributed::ReplicaId | Distributed::PartitionId => self.plain(&format!("stablehlo.{}", effect.name())),
            Distributed::Launch(grid) => {
                self.own_op(&format!("replicas = {} : i64, partitions = {} : i64", grid.replicas, grid.partitions));
            }
            Distributed::Infeed(_) | Distributed::Outfeed => self.with_token(""),
            Distributed::Collective(collective, groups) => self.collective(*collective, groups),
            Distributed::Send(sent) => self.with_token(&channel(sent, 2)),
            Distributed::Receive(received, _) => self.with_token(&channel(received, 3)),
        }
    }

    fn collective(&mut self, collective: Collective, groups: &ReplicaGroups) {
        let name = if collective == Collective::Permute { "source_target_pairs" } else { "replica_groups" };
        let channel = ", channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>";
        let scope = match groups.scope {
            GroupScope::Replicas => String::new(),
            GroupScope::Partitions | GroupScope::ReplicasAndPartitions => channel.to_owned(),
            GroupScope::Processes => format!("{channel}, use_global_device_ids"),
        };
        let common = format!("{name} = {}{scope}", table(groups));
        let is_local = matches!(groups.scope, GroupScope::Replicas | GroupScope::Partitions);
        let (own, combiner) = match collective {
            Collective::AllReduce(combiner) => (String::new(), Some(combiner)),
            Collective::ReduceScatter { combiner, .. } => (", scatter_dimension = 0 : i64".to_owned(), Some(combiner)),
            Collective::AllGather { .. } => (", all_gather_dim = 0 : i64".to_owned(), None),
            Collective::AllToAll { count } => {
                (format!(", split_dimension = 0 : i64, concat_dimension = 0 : i64, split_count = {count} : i64"), None)
            }
            Collective::Broadcast if !is_local => return self.own_op(&common),
            Collective::Broadcast if self.operands.len() == 2 => (", has_dynamic_root".to_owned(), None),
            Collective::Broadcast | Collective::Permute => (String::new(), None),
            Collective::Position => return self.own_op(&common),
        };
        let reducer = combiner.map(|combiner| self.reducer(combiner));
        self.generic(&(common + &own), &Vec::from_iter(&reducer), 0);
    }

    fn reducer(&self, combiner: Combiner) -> Region {
        let (mut graph, origin) = (Graph::default(), &self.node.origin);
        let element = ArrayShape::scalar(self.graph.shape(self.node.operands[0]).element);
        let pair = [(); 2].map(|()| graph.add_parameter(element.clone(), origin).expect("a scalar is addressable"));
        let combined = graph.push_one(Op::Elementwise(Elementwise::Binary(combiner.op())), &pair, origin);
        graph.results.push(combined.expect("the collective's rule checked the element type"));
        Region::new(graph)
    }

    fn own_op(&mut self, options: &str) {
        let attributes = format!(" {{has_side_effect = true, mhlo.backend_config = {{{options}}}}}");
        self.custom_call(&format!("tensorlift.{}", self.node.op.name()), &attributes);
    }

    /// The op takes the token that the last such op of its block gave, which keeps their order for other readers.
    fn with_token(&mut self, properties: &str) {
        let token = self.printer.token.take();
        let token = token.unwrap_or_else(|| self.printer.define(&format!("stablehlo.after_all : {TOKEN}")));
        let (next, results) = (self.printer.result_name(), self.assignment.replace(" = ", ", "));
        let [from, to] = [&self.node.operands, &self.node.results]
            .map(|values| joined(self.graph.shapes(values).map(array_type).chain([TOKEN.to_owned()])));
        let (name, operands) = (self.node.op.name(), joined(self.operands.iter().chain([&token])));
        self.printer
            .line(&format!("{results}{next} = \"stablehlo.{name}\"({operands}){properties} : ({from}) -> ({to})"));
        self.printer.token = Some(next);
    }
}

/// `host_type` is StableHLO's number for this direction of a transfer that names no pairs.
fn channel(Channel { handle, pairs }: &Channel, host_type: u8) -> String {
    let (kind, rest) = match pairs {
        Some(pairs) => (1, format!("source_target_pairs = {}", table(pairs))),
        None => (host_type, "is_host_transfer = true".to_owned()),
    };
    format!(" <{{channel_handle = #stablehlo.channel_handle<handle = {handle}, type = {kind}>, {rest}}}>")
}

fn table(ReplicaGroups { lists, .. }: &ReplicaGroups) -> String {
    let width = lists.iter().map(Vec::len).max().unwrap_or(0);
    let row = |members: &Vec<usize>| list((0..width).map(|rank| members.get(rank).map_or(-1, |&member| member as i64)));
    let rows = if lists.is_empty() { String::new() } else { list(lists.iter().map(row)) };
    format!("dense<{rows}> : tensor<{}x{width}xi64>", lists.len())
}
