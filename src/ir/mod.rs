//! The graph IR: ops, one shape rule for each, and a verifier. Knows no back end.
//!
//! Every value is an array. The two ways in flatten tuples and drop tokens, and a [`Signature`] remembers them.
//! Nodes stand in an order in which they can run, and ops with effects run in that order.

mod attributes;
mod collectives;
mod distributed;
mod effect;
mod elementwise;
mod formulas;
mod graph;
mod linalg;
mod op;
mod program;
mod shape_rules;
mod verify;

pub use attributes::*;
pub use collectives::Collectives;
pub use distributed::*;
pub use effect::*;
pub use elementwise::*;
pub use formulas::*;
pub use graph::*;
pub use linalg::*;
pub use op::*;
pub use program::*;
pub use shape_rules::infer;
pub use verify::verify;
