//! Imports custom calls and checks. A target that is not known here is a host function of that name.

use super::{Site, distributed, elementwise, linalg, reductions, unsupported_op};
use crate::error::Result;
use crate::ir::{Check, Effect, Op, SliceAxis, Values};
use crate::stablehlo::names;
use crate::stablehlo::syntax::{Attributes, unescape};

pub fn custom_call(site: &mut Site) -> Result<Values> {
    let target = site.attributes.get("call_target_name")?.symbol()?;
    let options = options(site.attributes)?;
    let op = match target {
        // Each says how an array is placed on devices, and there is one device.
        "Sharding"
        | "SPMDFullToShardShape"
        | "SPMDShardToFullShape"
        | "xla.sdy.FuncResultSharding"
        | "annotate_device_placement"
        | "LayoutConstraint" => return Ok(site.operands.clone()),
        // Keeps its operand from being pruned, which changes no result.
        "dce_sink" => return Ok(Values::new()),
        "ApproxTopK" => return approximate_top_k(site, &options),
        "mhlo.topk" => Op::TopK { k: options.get("k")?.integer()? },
        "mhlo.erf" | "mhlo.tan" => return elementwise::chlo(site, &target["mhlo.".len()..]),

        "check.expect_eq" => Op::Effect(Effect::Check(Check::Equal)),
        "check.expect_almost_eq" => Op::Effect(Effect::Check(Check::Absolute { tolerance_bits: 1e-3f64.to_bits() })),
        "check.expect_close" => Op::Effect(Effect::Check(Check::Ulps { min: 0, max: 3 })),

        // What the printer writes for the ops that StableHLO lacks.
        "tensorlift.arg_sort" => Op::ArgSort,
        "tensorlift.reinterpret" => Op::Reinterpret(site.declared(0)?.element),
        "tensorlift.random_state" => Op::Effect(Effect::RandomState),
        "tensorlift.scan" => Op::Scan {
            axis: options.get("dimension")?.integer()?,
            reverse: options.flag("reverse")?,
            reducer: site.function("called_computations")?,
        },
        _ if let Some(name) = target.strip_prefix(names::HOST_CALL) => host_call(site, name, &Attributes::default()),
        _ if let Some(op) = linalg::printed(target, &options)? => Op::Linalg(op),
        _ if let Some(op) = distributed::printed(target, &options)? => op,

        _ if target.starts_with("lapack_") => return linalg::lapack(site, target, &options),
        _ => host_call(site, target, &options),
    };
    site.apply_all(op)
}

/// The target's own attributes, wherever this version of JAX put them.
fn options<'a>(attributes: &Attributes<'a>) -> Result<Attributes<'a>> {
    let places = ["mhlo.backend_config", "mhlo.attributes", "backend_config"].into_iter();
    let found = places.filter_map(|name| attributes.find(name)).find(|options| options.text.starts_with('{'));
    found.map_or_else(|| Ok(Attributes::default()), |options| options.dictionary())
}

/// All of JAX's Python callbacks share a few targets, so the name of each ends with its number in the program.
fn host_call(site: &mut Site, target: &str, options: &Attributes) -> Op {
    // It fails when it runs, by when the calls around it are gone.
    site.origin.label = site.users_line().or(site.origin.label.take());
    let is_callback = target.starts_with("xla_") && target.ends_with("_callback");
    let name = match options.find("index").and_then(|index| index.integer::<u64>().ok()) {
        Some(index) if is_callback => format!("{target}.{index}").into(),
        _ => unescape(target).into(),
    };
    Op::Effect(Effect::HostCall { name, results: site.result_shapes() })
}

/// Exact, as XLA's is on the CPU: a sort, cut to the declared length. The operands end with initial values.
fn approximate_top_k(site: &mut Site, options: &Attributes) -> Result<Values> {
    let axis = reductions::signed_axis(site, options.get("reduction_dim")?.integer()?)?;
    let comparator = site.function("called_computations")?;
    site.operands.truncate(site.operands.len() / 2);
    let ranges: Vec<_> =
        site.declared(0)?.dimensions.iter().map(|&limit| SliceAxis { start: 0, limit, stride: 1 }).collect();
    let sorted = site.apply_all(Op::Sort { axis, comparator })?;
    sorted.into_iter().map(|array| site.push_one(Op::Slice(ranges.clone()), &[array])).collect()
}

/// An op of the `check` dialect.
pub fn check(site: &mut Site, op: &str) -> Result<Values> {
    let check = match op.strip_suffix("_const").unwrap_or(op) {
        "expect_eq" => Check::Equal,
        "expect_almost_eq" => {
            let tolerance = site.attributes.find("tolerance").map_or(Ok(1e-4), |tolerance| tolerance.float())?;
            Check::Absolute { tolerance_bits: tolerance.to_bits() }
        }
        "expect_close" => Check::Ulps {
            min: site.attributes.integer_or("min_ulp_difference", 0)?,
            max: site.attributes.integer_or("max_ulp_difference", 1)?,
        },
        _ => return Err(unsupported_op()),
    };
    if op.ends_with("_const") {
        let [actual] = site.operands()?;
        let shape = site.shape(actual).clone();
        let expected = site.literal(site.attributes.get("value")?.dense(&shape)?, &shape.dimensions)?;
        site.operands.push(expected);
    }
    site.apply_all(Op::Effect(Effect::Check(check)))
}
