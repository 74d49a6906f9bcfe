//! The queues between the host and each replica's `infeed` and `outfeed` ops.

use tensorlift::{Client, Feed, Literal, Result, Shape};

use crate::client::tl_client;
use crate::context::tl_context;
use crate::handles;
use crate::status::{attempt, invalid};
use crate::tensor::{check_outputs, tensors, tl_tensor};

/// Copies the arrays of one value to a replica's infeed, and waits for room if need be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_infeed_push(
    context: *mut tl_context,
    client: *mut tl_client,
    replica: usize,
    arrays: *const *mut tl_tensor,
    array_count: usize,
) -> bool {
    let work = || {
        let (context, client) = (handles::get("context", context)?, handles::get("client", client)?);
        // SAFETY: the caller's promise.
        let arrays = unsafe { tensors("arrays", arrays, array_count) }?;
        Ok(context.0.run("infeed", |options| {
            let value = arrays.iter().map(|array| array.snapshot().map(Literal::Tensor)).collect::<Result<_>>()?;
            client.client.infeed(replica)?.push_with(Literal::Tuple(value), options)
        })?)
    };
    attempt("tl_infeed_push", work).is_some()
}

/// Waits for the next value of a replica's outfeed, and writes its arrays to borrowed tensors. If they have other
/// shapes, the call fails and the value stays queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_outfeed_pop(
    context: *mut tl_context,
    client: *mut tl_client,
    replica: usize,
    outputs: *const *mut tl_tensor,
    output_count: usize,
) -> bool {
    let work = || {
        let (context, client) = (handles::get("context", context)?, handles::get("client", client)?);
        // SAFETY: the caller's promise.
        let outputs = unsafe { tensors("outputs", outputs, output_count) }?;
        check_outputs(&outputs)?;
        for (position, tl_tensor { array, .. }) in outputs.iter().map(AsRef::as_ref).enumerate() {
            array.check_target(array.shape()).map_err(|error| invalid(format!("outputs[{position}]: {error}")))?;
        }
        let shape = Shape::tuple(outputs.iter().map(|output| output.array.shape().clone().into()));
        Ok(context.0.run("outfeed", |options| {
            let arrays = client.client.outfeed(replica)?.pop_with(&shape, options)?.into_leaves();
            // SAFETY: the caller lent the outputs' memory for writing, and a feed holds none of it.
            outputs.iter().zip(&arrays).try_for_each(|(output, array)| unsafe { output.array.copy_from(array) })
        })?)
    };
    attempt("tl_outfeed_pop", work).is_some()
}

/// Ends the stream. Pushing then fails with `TL_STATUS_FAILED_PRECONDITION`, and so does a run that finds it empty.
#[unsafe(no_mangle)]
pub extern "C" fn tl_infeed_close(client: *mut tl_client, replica: usize) -> bool {
    change("tl_infeed_close", client, |client| client.infeed(replica).map(Feed::close))
}

/// Ends the stream. A run that adds to it then fails, and so does popping once it is empty.
#[unsafe(no_mangle)]
pub extern "C" fn tl_outfeed_close(client: *mut tl_client, replica: usize) -> bool {
    change("tl_outfeed_close", client, |client| client.outfeed(replica).map(Feed::close))
}

/// Empties both of a replica's feeds, and opens them if they were closed.
#[unsafe(no_mangle)]
pub extern "C" fn tl_feeds_reset(client: *mut tl_client, replica: usize) -> bool {
    change("tl_feeds_reset", client, |client| {
        client.infeed(replica)?.reset();
        client.outfeed(replica).map(Feed::reset)
    })
}

fn change(function: &str, client: *const tl_client, work: impl FnOnce(&Client) -> Result<()>) -> bool {
    attempt(function, || Ok(work(&handles::get("client", client)?.client)?)).is_some()
}
