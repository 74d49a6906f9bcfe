//! What the parser makes of a text: a module of functions, blocks and operations.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Attribute, Attributes, Type};
use crate::origin::Origin;
use crate::stablehlo::Attachments;

/// A value of the text. They are numbered as they are defined, through the whole module.
pub type Slot = usize;

#[derive(Default)]
pub struct Module<'a> {
    pub name: Option<&'a str>,
    pub file: Option<Arc<str>>,
    /// In the text's order, in which they are faster to free than in a hash table's.
    pub functions: IndexMap<&'a str, Block<'a>, FxBuildHasher>,
    /// The type of each slot.
    pub types: Vec<Type>,
    /// The `loc(...)` that each `#loc` stands for.
    pub locations: FxHashMap<&'a str, &'a str>,
    /// The quoted blob that each `dense_resource<name>` stands for.
    pub resources: FxHashMap<&'a str, &'a str>,
    pub attachments: Option<&'a Attachments>,
}

#[derive(Default)]
pub struct Block<'a> {
    pub parameters: Vec<(Slot, Place<'a>)>,
    /// The dictionary of each of a function's parameters. It may stop early.
    pub parameter_attributes: Vec<Option<Attribute<'a>>>,
    pub operations: Vec<Operation<'a>>,
    pub results: SmallVec<[Slot; 3]>,
    /// The slots of enclosing blocks that this one reads, in increasing order.
    pub captures: Vec<Slot>,
}

/// An op in the generic form, whichever form it was written in.
#[derive(Default)]
pub struct Operation<'a> {
    pub name: &'a str,
    pub operands: SmallVec<[Slot; 3]>,
    pub results: Range<Slot>,
    pub attributes: Attributes<'a>,
    pub regions: Vec<Block<'a>>,
    pub place: Place<'a>,
}

#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    pub line: u32,
    pub column: u32,
    pub location: Option<&'a str>,
}

impl Module<'_> {
    /// A place as errors name it, without its label.
    pub fn origin(&self, place: Place) -> Origin {
        let attached = self.attachments.and_then(|attached| attached.origins.get(place.line.checked_sub(1)? as usize));
        let own = || Origin { file: self.file.clone(), line: place.line, column: place.column, label: None };
        attached.map_or_else(own, Origin::clone)
    }
}
