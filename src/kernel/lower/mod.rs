//! Lowers a plan to kernel IR: one scalar function for the program, and one vector function for each kernel.

mod access;
mod entry;
mod folds;
mod indices;
mod loops;
mod packed;
mod point;
mod schedule;
mod tiles;

use super::Module;
use super::ir::Target;
use crate::plan::Plan;

/// If it is `timed`, the code reports the start and the end of each step.
pub fn lower(plan: &Plan, target: Target, timed: bool) -> Module {
    entry::lower_program(plan, target, timed)
}
