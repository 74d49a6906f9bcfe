//! What the rewriters of a graph and of all its regions have in common, so that a shared region is handled once.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Options;
use super::prune::Mask;
use super::range::Range;
use crate::error::Result;
use crate::ir::{Graph, Region};
use crate::limits::{Growth, OpCount};

#[derive(Default)]
pub struct Context {
    pub fold_constants: bool,
    /// Whether the graph is still to be differentiated, which rules out most rewrites.
    pub keeps_derivatives: bool,
    /// Each region that has been rewritten, and what it became.
    pub rewritten: RefCell<FxHashMap<RegionKey, Region>>,
    /// Regions cut down to some of their parameters and results.
    pub narrowed: RefCell<FxHashMap<(RegionKey, Mask, Mask), Region>>,
    /// The conditions and bodies that have been specialised, and the ranges that their carries had then.
    pub specialised: RefCell<FxHashMap<[RegionKey; 2], Vec<Range>>>,
    copied_nodes: RefCell<OpCount>,
    /// The nodes that have been made, which are many for an op that is decomposed.
    pub growth: RefCell<Growth>,
}

impl Context {
    pub fn new(options: &Options) -> Rc<Self> {
        Rc::new(Self { fold_constants: options.fold_constants, ..Self::default() })
    }

    /// Wraps a graph that needs no more rewriting.
    pub fn finished(&self, graph: Graph) -> Region {
        let region = Region::new(graph);
        self.rewritten.borrow_mut().insert(RegionKey::of(&region), region.clone());
        region
    }

    /// Accounts for one more copy of `graph`.
    pub fn count_copy(&self, graph: &Graph) -> Result<()> {
        self.copied_nodes.borrow_mut().add(graph.nodes().len())
    }
}

/// A region as the key of a table. Equal regions with effects stay apart, so that a failure names its own line.
pub struct RegionKey(Region);

impl RegionKey {
    pub fn of(region: &Region) -> Self {
        Self(region.clone())
    }

    fn identity(&self) -> Result<&Region, *const Graph> {
        if self.0.has_effects() { Err(&raw const *self.0) } else { Ok(&self.0) }
    }
}

impl PartialEq for RegionKey {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for RegionKey {}

impl Hash for RegionKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
