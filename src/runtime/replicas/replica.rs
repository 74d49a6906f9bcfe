//! One replica during a run: carries out its feeds and collectives, on arrays that stay where the program has them.
#![allow(unsafe_code)]

use std::sync::Arc;

use smallvec::SmallVec;

use super::Feeds;
use crate::error::{Error, Result};
use crate::ir::{self, Channel, Distributed, Effect, Op};
use crate::runtime::CancelToken;
use crate::runtime::collectives::{self, Place, Route, Transport};
use crate::runtime::queue::Arrays;
use crate::runtime::raw::{bytes_at, copy_of};
use crate::tensor::{ArrayShape, MemoryPool, Storage, Tensor};

pub struct Replica<'a> {
    pub(super) place: Place,
    /// Only a program that brings its own grid can have more processes than the client has feeds.
    pub(super) feeds: Option<&'a Feeds>,
    pub(super) transport: &'a dyn Transport,
    pub(super) memory: &'a Arc<MemoryPool>,
    pub(super) token: &'a CancelToken,
}

impl Replica<'_> {
    pub fn process(&self) -> usize {
        self.place.process
    }

    /// Reads the operands, which have these shapes, and writes every byte of the results.
    pub fn carry_out(
        &self,
        effect: &Distributed,
        shapes: &[ArrayShape],
        operands: &[&[u8]],
        results: &mut [&mut [u8]],
    ) -> Result<()> {
        self.apply(effect, shapes, operands, results).map_err(|error| error.within(effect.name()))
    }

    /// [`Replica::carry_out`], for the interpreter.
    pub fn evaluate(&self, effect: &Arc<Distributed>, operands: &[Tensor]) -> Result<Vec<Tensor>> {
        let (shapes, bytes): (Vec<_>, Vec<_>) =
            operands.iter().map(|array| (array.shape().clone(), array.bytes())).unzip();
        let inferred = ir::infer(&Op::Effect(Effect::Distributed(effect.clone())), &Vec::from_iter(&shapes))?;
        let mut results = inferred.iter().map(|shape| Storage::zeroed(shape.bytes())).collect::<Result<Vec<_>>>()?;
        self.carry_out(effect, &shapes, &bytes, &mut results.iter_mut().map(Storage::bytes_mut).collect::<Vec<_>>())?;
        Ok(inferred.into_iter().zip(results).map(|(shape, storage)| Tensor::from_storage(shape, storage)).collect())
    }

    /// [`Replica::carry_out`], for generated code.
    ///
    /// # Safety
    /// `addresses` lists arrays of the operands' shapes and then of the results'. No result overlaps another array.
    pub unsafe fn carry_out_at(
        &self,
        effect: &Distributed,
        [operands, results]: [&[ArrayShape]; 2],
        addresses: *const *mut u8,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let bytes = |(position, shape)| bytes_at(shape, unsafe { addresses.add(position).read() });
        // SAFETY: likewise.
        let read: SmallVec<[_; 4]> = (0..).zip(operands).map(|array| unsafe { &*bytes(array) }).collect();
        // SAFETY: likewise.
        let written = (operands.len()..).zip(results).map(|array| unsafe { &mut *bytes(array) });
        self.carry_out(effect, operands, &read, &mut written.collect::<SmallVec<[_; 4]>>())
    }

    fn apply(
        &self,
        effect: &Distributed,
        shapes: &[ArrayShape],
        operands: &[&[u8]],
        results: &mut [&mut [u8]],
    ) -> Result<()> {
        let mut give = |number: usize| results[0].copy_from_slice(&(number as u32).to_ne_bytes());
        match effect {
            Distributed::ReplicaId => give(self.place.replica()),
            Distributed::PartitionId => give(self.place.partition()),
            Distributed::Launch(grid) if *grid == self.place.grid => give(self.place.process),
            Distributed::Launch(_) => {
                return Err(Error::unsupported("a program can bring only one grid"));
            }
            Distributed::Infeed(wanted) => {
                // A run that has failed leaves the next value for one that can use it.
                self.token.check()?;
                write(&self.feeds()?.infeed.take(wanted.iter(), Some(self.token), None)?.unwrap_or_default(), results);
            }
            Distributed::Outfeed => {
                _ = self.feeds()?.outfeed.put(self.copy(shapes, operands)?, Some(self.token), None)?
            }
            Distributed::Collective(collective, groups) => {
                collectives::run((*collective, groups), self.place, self.transport, shapes, operands, results)?;
            }
            Distributed::Send(channel) => {
                if let (_, Some(route)) = self.routes(channel)? {
                    self.transport.send(route, self.copy(shapes, operands)?)?;
                }
            }
            Distributed::Receive(channel, wanted) => match self.routes(channel)? {
                (Some(route), _) => write(&self.transport.receive(route, wanted)?, results),
                (None, _) => results.iter_mut().for_each(|result| result.fill(0)),
            },
        }
        Ok(())
    }

    fn feeds(&self) -> Result<&Feeds> {
        self.feeds.ok_or_else(|| Error::invalid_program(format!("the client has no feeds for {}", self.place.name())))
    }

    /// The queues of a channel that this process receives from and sends to.
    fn routes(&self, &Channel { handle, ref pairs }: &Channel) -> Result<(Option<Route>, Option<Route>)> {
        let (own, route) = (self.place.process, |ends| Route { handle, ends });
        let Some(pairs) = pairs else { return Ok((Some(route(None)), Some(route(None)))) };
        let (source, target) = self.place.partners(pairs)?;
        Ok((source.map(|source| route(Some((source, own)))), target.map(|target| route(Some((own, target))))))
    }

    fn copy(&self, shapes: &[ArrayShape], arrays: &[&[u8]]) -> Result<Arrays> {
        let copy = |(shape, bytes): (&ArrayShape, &&[u8])| {
            assert_eq!(bytes.len(), shape.bytes());
            // SAFETY: these are the bytes of an operand of this shape.
            unsafe { copy_of(shape, bytes.as_ptr(), self.memory) }
        };
        shapes.iter().zip(arrays).map(copy).collect()
    }
}

fn write(value: &Arrays, results: &mut [&mut [u8]]) {
    results.iter_mut().zip(value).for_each(|(result, array)| result.copy_from_slice(array.bytes()));
}
