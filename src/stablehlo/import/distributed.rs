//! Imports feeds, collectives, and sends and receives. A variadic collective becomes one for each operand.

use super::{Site, parallel, reductions};
use crate::error::{Error, Result};
use crate::ir::{
    Channel, Collective, Collectives, Distributed, Grid, GroupScope, Op, ReplicaGroups, SliceAxis, ValueId, Values,
};
use crate::stablehlo::syntax::Attributes;
use crate::tensor::ArrayShape;

pub fn infeed(site: &mut Site) -> Result<Values> {
    let effect = match site.importer.is_in_process {
        true => Distributed::Receive(parallel::INFEED, site.result_shapes()),
        false => Distributed::Infeed(site.result_shapes()),
    };
    site.apply_all(effect.into())
}

pub fn outfeed(site: &mut Site) -> Result<Values> {
    // `run_parallel` has no way to read what its processes outfeed.
    if site.importer.is_in_process { Ok(Values::new()) } else { site.apply_all(Distributed::Outfeed.into()) }
}

pub fn send(site: &mut Site) -> Result<Values> {
    site.apply_all(Distributed::Send(channel(site.attributes)?).into())
}

pub fn receive(site: &mut Site) -> Result<Values> {
    site.apply_all(Distributed::Receive(channel(site.attributes)?, site.result_shapes()).into())
}

pub fn all_reduce(site: &mut Site) -> Result<Values> {
    let ([reducer], groups) = (site.scalar_regions()?, global_groups(site.attributes)?);
    reductions::promote_all(site, &reducer)?;
    each(site, &groups, |collectives, array, _| collectives.all_reduce(array, &reducer))
}

pub fn reduce(site: &mut Site) -> Result<Values> {
    let ([reducer], groups, roots) = (site.scalar_regions()?, global_groups(site.attributes)?, roots(site)?);
    reductions::promote_all(site, &reducer)?;
    each(site, &groups, |collectives, array, number| collectives.reduce(array, &reducer, roots.get(number).copied()))
}

pub fn reduce_scatter(site: &mut Site) -> Result<Values> {
    let ([reducer], groups) = (site.scalar_regions()?, global_groups(site.attributes)?);
    let (axis, [array]) = (site.attributes.get("scatter_dimension")?.integer()?, site.operands()?);
    let count = ratio(site.shape(array), site.declared(0)?, axis);
    reductions::promote_all(site, &reducer)?;
    each(site, &groups, |collectives, array, _| {
        count.map_or(Ok(array), |count| collectives.reduce_scatter(array, &reducer, axis, count))
    })
}

pub fn all_gather(site: &mut Site) -> Result<Values> {
    let (axis, groups) = (site.attributes.get("all_gather_dim")?.integer()?, global_groups(site.attributes)?);
    let declared = site.result_leaves();
    each(site, &groups, |collectives, array, number| {
        let count = declared.get(number).and_then(|whole| ratio(whole, collectives.graph.shape(array), axis));
        count.map_or(Ok(array), |count| collectives.all_gather(array, axis, count))
    })
}

pub fn all_to_all(site: &mut Site) -> Result<Values> {
    let [split, concat, count] =
        ["split_dimension", "concat_dimension", "split_count"].map(|name| site.attributes.get(name)?.integer());
    let (split, concat, count, groups) = (split?, concat?, count?, local_groups(site.attributes, "replica_groups")?);
    each(site, &groups, |collectives, array, _| collectives.all_to_all(array, split, concat, count))
}

pub fn permute(site: &mut Site) -> Result<Values> {
    let pairs = local_groups(site.attributes, "source_target_pairs")?;
    each(site, &pairs, |collectives, array, _| collectives.collective(Collective::Permute, &[array]))
}

pub fn broadcast(site: &mut Site) -> Result<Values> {
    let (groups, roots) = (local_groups(site.attributes, "replica_groups")?, roots(site)?);
    each(site, &groups, |collectives, array, number| {
        let operands: Values = [array].into_iter().chain(roots.get(number).copied()).collect();
        collectives.collective(Collective::Broadcast, &operands)
    })
}

/// The op that the printer wrote as a custom call of this target.
pub fn printed(target: &str, options: &Attributes) -> Result<Option<Op>> {
    let effect = match target {
        "tensorlift.collective_broadcast" => Distributed::Collective(Collective::Broadcast, global_groups(options)?),
        "tensorlift.group_position" => Distributed::Collective(Collective::Position, global_groups(options)?),
        "tensorlift.launch" => Distributed::Launch(Grid {
            replicas: options.get("replicas")?.integer()?,
            partitions: options.get("partitions")?.integer()?,
        }),
        _ => return Ok(None),
    };
    Ok(Some(effect.into()))
}

fn each(
    site: &mut Site,
    groups: &ReplicaGroups,
    mut apply: impl FnMut(&mut Collectives, ValueId, usize) -> Result<ValueId>,
) -> Result<Values> {
    let mut collectives = Collectives { graph: site.graph, groups, origin: &site.origin };
    site.operands.iter().enumerate().map(|(number, &array)| apply(&mut collectives, array, number)).collect()
}

/// How many parts make the whole along `axis`. A part with nothing along it does not say, and needs no collective.
fn ratio(whole: &ArrayShape, part: &ArrayShape, axis: usize) -> Option<usize> {
    let [whole, part] = [whole, part].map(|shape| shape.dimensions.get(axis).copied().unwrap_or(1));
    whole.checked_div(part)
}

/// Takes the list of roots off the operands, if the op has one, and gives an `s32[1]` for each array.
fn roots(site: &mut Site) -> Result<Values> {
    let is_dynamic = site.attributes.flag("has_dynamic_root")?;
    let Some(roots) = is_dynamic.then(|| site.operands.pop()).flatten() else { return Ok(Values::new()) };
    let count = site.operands.len();
    if site.shape(roots).dimensions[..] != [count] {
        return Err(Error::invalid_program(format!("the roots must be s32[{count}], not {}", site.shape(roots))));
    }
    if count == 1 {
        return Ok(Values::from_slice(&[roots]));
    }
    let one = |start| Op::Slice(vec![SliceAxis { start, limit: start + 1, stride: 1 }]);
    (0..count).map(|number| site.push_one(one(number), &[roots])).collect()
}

fn handle(attributes: &Attributes) -> Result<i64> {
    attributes.find("channel_handle").map_or(Ok(0), |channel| channel.dictionary()?.get("handle")?.integer())
}

fn channel(attributes: &Attributes) -> Result<Channel> {
    let pairs = attributes.find("source_target_pairs").map(|pairs| local_groups(attributes, pairs.name)).transpose()?;
    Ok(Channel { handle: handle(attributes)?, pairs: pairs.filter(|pairs| !pairs.lists.is_empty()) })
}

/// The groups of an op that stays within a partition, or with a channel within a replica.
fn local_groups(attributes: &Attributes, name: &str) -> Result<ReplicaGroups> {
    let scope = if handle(attributes)? > 0 { GroupScope::Partitions } else { GroupScope::Replicas };
    Ok(ReplicaGroups { scope, lists: lists(attributes, name)? })
}

/// The groups of an op that may span replicas and partitions at once.
fn global_groups(attributes: &Attributes) -> Result<ReplicaGroups> {
    let scope = match (handle(attributes)? > 0, attributes.flag("use_global_device_ids")?) {
        (false, false) => GroupScope::Replicas,
        (true, false) => GroupScope::ReplicasAndPartitions,
        (true, true) => GroupScope::Processes,
        (false, true) => return Err(Error::invalid_program("`use_global_device_ids` needs a channel")),
    };
    Ok(ReplicaGroups { scope, lists: lists(attributes, "replica_groups")? })
}

/// The rows of a table, without the -1 that pads the short ones.
fn lists(attributes: &Attributes, name: &str) -> Result<Vec<Vec<usize>>> {
    let table = attributes.get(name)?;
    let malformed = || table.malformed("a table of replica numbers");
    let Some(&[_, width]) = table.dense_type()?.as_ref().map(|shape| &shape.dimensions[..]) else {
        return Err(malformed());
    };
    let number = |&number: &i64| (number != -1).then(|| usize::try_from(number).map_err(|_| malformed()));
    table.integers()?.chunks(width.max(1)).map(|row| row.iter().filter_map(number).collect()).collect()
}
