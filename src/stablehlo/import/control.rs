//! Imports calls, loops, branches and tuples.

use super::{Site, elementwise};
use crate::error::{Error, Result};
use crate::ir::{Op, Region, ValueId, Values};
use crate::tensor::{ArrayShape, ElementType};

pub fn call(site: &mut Site, attribute: &str) -> Result<Values> {
    let function = site.function(attribute)?;
    site.apply_all(Op::Call(function))
}

/// JAX exports a CHLO op as a composite. Ours is more accurate than its decomposition, and smaller.
pub fn composite(site: &mut Site) -> Result<Values> {
    let name = site.attributes.get("name")?.symbol()?;
    let attributes = site.attributes.find("composite_attributes").map(|found| found.dictionary()).transpose()?;
    let op = name.strip_prefix("chlo.").map(|op| elementwise::known_chlo(site, op, &attributes.unwrap_or_default()));
    op.transpose()?.flatten().map_or_else(|| call(site, "decomposition"), Ok)
}

pub fn while_loop(site: &mut Site) -> Result<Values> {
    let ([condition, body], captures) = site.exact_regions()?;
    if body.results.len() != site.operands.len() {
        let message = format!("carries {} arrays, but its body gives {}", site.operands.len(), body.results.len());
        return Err(Error::invalid_program(message));
    }
    site.operands.extend(captures);
    site.apply_all(Op::While { condition, body })
}

pub fn case(site: &mut Site) -> Result<Values> {
    let ([index], (branches, captures)) = (site.operands()?, site.regions()?);
    branch(site, index, branches, captures)
}

pub fn if_else(site: &mut Site) -> Result<Values> {
    let ([predicate], ([on_true, on_false], captures)) = (site.operands()?, site.exact_regions()?);
    if *site.shape(predicate) != ArrayShape::scalar(ElementType::Pred) {
        return Err(Error::invalid_program(format!("the predicate must be pred[], not {}", site.shape(predicate))));
    }
    let index = site.convert(predicate, ElementType::I32)?;
    branch(site, index, vec![on_false, on_true], captures)
}

fn branch(site: &mut Site, index: ValueId, branches: Vec<Region>, mut captures: Values) -> Result<Values> {
    captures.insert(0, index);
    site.push(Op::Case(branches), &captures)
}

pub fn tuple_element(site: &mut Site) -> Result<Values> {
    let index: usize = site.attributes.get("index")?.integer()?;
    let element = || {
        let [tuple] = site.operation.operands[..] else { return None };
        let leaves = site.importer.module.types[tuple].as_tuple()?.leaves_of(index)?;
        Some(site.importer.bindings[tuple][leaves].into())
    };
    element().ok_or_else(|| Error::invalid_program(format!("the operand is not a tuple with an element {index}")))
}

pub fn barrier(site: &mut Site) -> Result<Values> {
    if site.operands.is_empty() { Ok(Values::new()) } else { site.apply_all(Op::Barrier) }
}
