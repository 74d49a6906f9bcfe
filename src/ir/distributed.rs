//! The effects through which a replica reaches its feeds and the other replicas.
//!
//! A run has one process for each replica and partition. Processes are numbered replica by replica.

use serde::{Deserialize, Serialize};

use super::{BinaryOp, Effect, Op};
use crate::error::{Error, Result};
use crate::tensor::{ArrayShape, ElementKind, ElementType};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Distributed {
    /// Gives a `u32[]`.
    ReplicaId,
    /// Gives a `u32[]`.
    PartitionId,
    /// Makes the whole program run on this grid, whatever the client's. Gives the process's `s32[]` number.
    Launch(Grid),
    /// Gives the next value of the infeed, which must hold these arrays.
    Infeed(Vec<ArrayShape>),
    /// Queues its operands as one value.
    Outfeed,
    Collective(Collective, ReplicaGroups),
    /// Queues its operands as one value, and does not wait for the receiver.
    Send(Channel),
    /// Gives the next value of the channel, or zeros if the channel has pairs and this process is no target.
    Receive(Channel, Vec<ArrayShape>),
}

impl Distributed {
    pub fn name(&self) -> &'static str {
        match self {
            Self::ReplicaId => "replica_id",
            Self::PartitionId => "partition_id",
            Self::Launch(_) => "launch",
            Self::Infeed(_) => "infeed",
            Self::Outfeed => "outfeed",
            Self::Collective(collective, _) => collective.name(),
            Self::Send(_) => "send",
            Self::Receive(..) => "recv",
        }
    }
}

impl From<Distributed> for Op {
    fn from(effect: Distributed) -> Self {
        Self::Effect(Effect::Distributed(effect.into()))
    }
}

/// What the members of a group do with one array each. Arrays are cut and joined along their first axis only, so that
/// every part is contiguous; `count` is the size of each group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Collective {
    AllReduce(Combiner),
    ReduceScatter {
        combiner: Combiner,
        count: usize,
    },
    AllGather {
        count: usize,
    },
    AllToAll {
        count: usize,
    },
    /// From the first member, or the one at the position in a second, `s32[1]` operand. Other processes get zeros.
    Broadcast,
    /// The groups are pairs of a source and a target. Processes that are no target get zeros.
    Permute,
    /// Takes no array and waits for nobody. Gives two `s32[]`: this member's position, and the size of its group.
    Position,
}

impl Collective {
    pub fn name(self) -> &'static str {
        match self {
            Self::AllReduce(_) => "all_reduce",
            Self::ReduceScatter { .. } => "reduce_scatter",
            Self::AllGather { .. } => "all_gather",
            Self::AllToAll { .. } => "all_to_all",
            Self::Broadcast => "collective_broadcast",
            Self::Permute => "collective_permute",
            Self::Position => "group_position",
        }
    }

    /// The size that each group must have, if the shapes depend on it.
    pub fn count(self) -> Option<usize> {
        match self {
            Self::ReduceScatter { count, .. } | Self::AllGather { count } | Self::AllToAll { count } => Some(count),
            Self::AllReduce(_) | Self::Broadcast | Self::Permute | Self::Position => None,
        }
    }
}

/// The reducers that the runtime applies itself. Any other becomes a loop in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Combiner {
    Add,
    Multiply,
    Minimum,
    Maximum,
    And,
    Or,
    Xor,
}

impl Combiner {
    pub const ALL: [Self; 7] =
        [Self::Add, Self::Multiply, Self::Minimum, Self::Maximum, Self::And, Self::Or, Self::Xor];

    pub fn op(self) -> BinaryOp {
        match self {
            Self::Add => BinaryOp::Add,
            Self::Multiply => BinaryOp::Multiply,
            Self::Minimum => BinaryOp::Minimum,
            Self::Maximum => BinaryOp::Maximum,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
        }
    }

    pub fn takes(self, element: ElementType) -> bool {
        match element.kind() {
            ElementKind::Pred | ElementKind::Signed | ElementKind::Unsigned => true,
            ElementKind::Float => !matches!(self, Self::And | Self::Or | Self::Xor),
            ElementKind::Complex => self == Self::Add,
        }
    }
}

/// Which replicas take part in a collective together. A replica's rank is its position in its group.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ReplicaGroups {
    pub(crate) scope: GroupScope,
    /// With no lists, everything in the scope is one group.
    pub(crate) lists: Vec<Vec<usize>>,
}

impl ReplicaGroups {
    /// One group, of the replicas from 0 up to `count`.
    pub fn all(count: usize) -> Self {
        // One past the limit is enough for the shape rule to refuse it.
        Self::new(std::iter::once(0..count.min(Grid::MAX_PROCESSES + 1)))
    }

    /// These groups, as in `ReplicaGroups::new([[0, 1], [2, 3]])`. No replica may be listed twice.
    pub fn new(groups: impl IntoIterator<Item: IntoIterator<Item = usize>>) -> Self {
        Self { scope: GroupScope::Replicas, lists: groups.into_iter().map(Vec::from_iter).collect() }
    }
}

/// What the numbers in groups stand for: StableHLO's four ways to split the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum GroupScope {
    /// Replicas, within each partition.
    Replicas,
    /// Partitions, within each replica.
    Partitions,
    /// Replicas, with all their partitions.
    ReplicasAndPartitions,
    Processes,
}

/// A queue between processes that lasts for one run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Channel {
    pub handle: i64,
    /// Each source and its target have a queue of their own. Without pairs, all processes share one.
    pub pairs: Option<ReplicaGroups>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Grid {
    pub replicas: usize,
    pub partitions: usize,
}

impl Grid {
    pub const MAX_PROCESSES: usize = crate::limits::PROCESSES;
    pub const SINGLE: Self = Self { replicas: 1, partitions: 1 };

    pub fn processes(self) -> usize {
        self.replicas.saturating_mul(self.partitions)
    }

    pub fn check(self) -> Result<()> {
        if (1..=Self::MAX_PROCESSES).contains(&self.processes()) {
            return Ok(());
        }
        let (Self { replicas, partitions }, limit) = (self, Self::MAX_PROCESSES);
        let given =
            if partitions == 1 { replicas.to_string() } else { format!("{replicas} x {partitions} partitions") };
        Err(Error::invalid_argument(format!("the number of replicas must be from 1 to {limit}, but is {given}")))
    }

    /// What messages call a process.
    pub fn name(self, process: usize) -> String {
        match self.partitions {
            1 => format!("replica {process}"),
            partitions => format!("partition {} of replica {}", process % partitions, process / partitions),
        }
    }
}
