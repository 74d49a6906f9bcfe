//! Runs a program with every array against a guard page, so that code which steps outside one ends the process.
//!
//! The plan is the usual one, but each buffer of the arena, and of a thread's own memory, is moved to pages of its own.
#![allow(unsafe_code)]

use std::{io, slice};

use cranelift_entity::SecondaryMap;
use memmap2::{MmapOptions, MmapRaw};
use tensorlift_support::{Call, Pool, Prepared};

use super::compile::CompileOptions;
use crate::codegen::{self, Machine};
use crate::computation::Computation;
use crate::error::{Error, ErrorKind, Result};
use crate::kernel;
use crate::plan::steps::{Buffers, Home};
use crate::runtime::{Effects, Native};
use crate::tensor::{ArrayShape, Tensor};

/// How much on either side of an array's pages may not be touched: a multiple of every page size.
const GUARD_BYTES: usize = 64 << 10;

/// The end of each array that touches a guard page.
#[derive(Clone, Copy, Debug)]
pub enum Edge {
    /// Its first byte.
    Start,
    /// Its last byte.
    End,
}

impl Computation {
    /// Compiles and runs on one thread, as [`Executable::run`](crate::Executable::run) does. Arguments and constants
    /// are read-only, and all other memory starts dirty.
    #[doc(hidden)]
    pub fn run_guarded(&self, arguments: &[Tensor], options: &CompileOptions, edge: Edge) -> Result<Vec<Tensor>> {
        if !arguments.iter().map(Tensor::shape).eq(self.signature().parameter_leaves()) {
            return Err(Error::invalid_argument(format!("{arguments:?} are not the parameters' shapes")));
        }
        let machine = Machine::host(options.isa)?;
        let mut plan = self.clone().plan(options, &machine)?;
        // With an arena of no size, a thread's own memory is counted from the same address.
        let working = spread(&mut plan.buffers, edge)?;
        plan.arena_bytes = 0;
        let pool = Pool::alone();
        let artifact = codegen::compile(&machine, pool, |emit| kernel::lower(&plan, machine.target(), false, emit))?;
        let mut native = Native::link(&artifact)?;

        let shapes = self.signature().result.leaves();
        let results = Windows::new(shapes.iter().copied().map(extent), edge)?;
        let (inputs, constants) = (Windows::holding(arguments, edge)?, Windows::holding(&plan.constants, edge)?);
        let mut input_addresses: Vec<_> = inputs.addresses().map(<*mut u8>::cast_const).collect();
        let result_addresses: Vec<_> = results.addresses().collect();
        for alias in self.aliases() {
            let (bytes, address) = (arguments[alias.parameter].bytes(), result_addresses[alias.result]);
            // SAFETY: the result has the shape of the argument whose memory it takes.
            unsafe { address.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            input_addresses[alias.parameter] = address;
        }
        native.constants = constants.addresses().map(<*mut u8>::cast_const).collect();
        let guard = |routine: Box<dyn Prepared>| -> Result<Box<dyn Prepared>> {
            let scratch = Windows::new([(routine.scratch_bytes(pool), 64)], edge)?;
            Ok(Box::new(GuardedRoutine { routine, scratch }))
        };
        native.routines = native.routines.drain(..).map(guard).collect::<Result<_>>()?;
        let effects = Effects::new(options.host_functions.clone(), options.seed);
        // SAFETY: each array has the shape that the code expects, and each buffer's offset is that of its window.
        unsafe { native.run_alone(&effects, working.mapping.as_mut_ptr(), &input_addresses, &result_addresses) }?;
        let read = |(shape, address): (&ArrayShape, *mut u8)| {
            // SAFETY: the window has this many bytes, and nothing writes to them any more.
            Tensor::from_bytes(shape.clone(), unsafe { slice::from_raw_parts(address, shape.bytes()) })
        };
        shapes.into_iter().zip(result_addresses).map(read).collect()
    }
}

/// Gives each buffer in working memory a window, which it shares only with those that take its memory over.
fn spread(buffers: &mut Buffers, edge: Edge) -> Result<Windows> {
    let mut alignments = SecondaryMap::<_, usize>::new();
    for (id, buffer) in &buffers.0 {
        let alignment = &mut alignments[buffers.owner(id)];
        *alignment = extent(&buffer.shape).1.max(*alignment);
    }
    let is_working = |&id: &_| matches!(buffers[id].home, Some(Home::Arena(_) | Home::Local(_)));
    let owners: Vec<_> = buffers.0.keys().filter(is_working).collect();
    let windows = Windows::new(owners.iter().map(|&id| (buffers.bytes(id), alignments[id])), edge)?;
    for (id, &place) in owners.into_iter().zip(&windows.offsets) {
        if let Some(Home::Arena(offset) | Home::Local(offset)) = &mut buffers[id].home {
            *offset = place;
        }
    }
    Ok(windows)
}

/// The size and the alignment of an array.
fn extent(shape: &ArrayShape) -> (usize, usize) {
    (shape.bytes(), shape.element.real().bytes())
}

/// A mapping of which only the pages around some ranges of bytes may be touched.
struct Windows {
    mapping: MmapRaw,
    offsets: Vec<usize>,
}

impl Windows {
    /// Takes the size and the alignment of each range.
    fn new(extents: impl IntoIterator<Item = (usize, usize)>, edge: Edge) -> Result<Self> {
        let sizes: Vec<_> = extents.into_iter().map(|(bytes, alignment)| bytes.next_multiple_of(alignment)).collect();
        let (mut offsets, mut length) = (Vec::new(), GUARD_BYTES);
        for &bytes in &sizes {
            let room = bytes.next_multiple_of(GUARD_BYTES);
            offsets.push(if let Edge::End = edge { length + room - bytes } else { length });
            length =
                length.checked_add(room + GUARD_BYTES).ok_or_else(|| refused(io::ErrorKind::OutOfMemory.into()))?;
        }
        let windows = Self { mapping: MmapOptions::new().len(length).map_anon().map_err(refused)?.into(), offsets };
        protect(windows.mapping.as_mut_ptr(), length, libc::PROT_NONE)?;
        for (address, bytes) in windows.addresses().zip(sizes) {
            protect(address, bytes, libc::PROT_READ | libc::PROT_WRITE)?;
            // SAFETY: these bytes have just been made writable.
            unsafe { address.write_bytes(0xa5, bytes) };
        }
        Ok(windows)
    }

    /// Read-only copies.
    fn holding(arrays: &[Tensor], edge: Edge) -> Result<Self> {
        let windows = Self::new(arrays.iter().map(|array| extent(array.shape())), edge)?;
        for (address, bytes) in windows.addresses().zip(arrays.iter().map(Tensor::bytes)) {
            // SAFETY: the window is new, and was made for this array.
            unsafe { address.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            protect(address, bytes.len(), libc::PROT_READ)?;
        }
        Ok(windows)
    }

    fn addresses(&self) -> impl Iterator<Item = *mut u8> {
        self.offsets.iter().map(|&offset| self.mapping.as_mut_ptr().wrapping_add(offset))
    }
}

/// Sets the protection of the pages that hold a range of a [`Windows`].
fn protect(address: *mut u8, bytes: usize, protection: i32) -> Result<()> {
    // SAFETY: asking for the page size has no conditions.
    let before = address.addr() % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    // SAFETY: the pages are those of a mapping that nothing holds a reference into.
    let status = unsafe { libc::mprotect(address.wrapping_sub(before).cast(), before + bytes, protection) };
    if status == 0 { Ok(()) } else { Err(refused(io::Error::last_os_error())) }
}

fn refused(error: io::Error) -> Error {
    Error::new(ErrorKind::ResourceExhausted, format!("cannot set up guard pages: {error}"))
}

/// A routine that brings its own scratch, for one call at a time on one thread.
struct GuardedRoutine {
    routine: Box<dyn Prepared>,
    scratch: Windows,
}

impl Prepared for GuardedRoutine {
    fn scratch_bytes(&self, _pool: &Pool) -> usize {
        0
    }

    unsafe fn run(&self, call: &Call<'_>) {
        let scratch = self.scratch.addresses().next().expect("the scratch is one window");
        // SAFETY: the caller's promise, and the scratch is as large as the routine asked for.
        unsafe { self.routine.run(&Call { scratch, ..*call }) }
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn the_byte_beyond_the_chosen_edge_cannot_be_read() {
        let (_reader, writer) = io::pipe().unwrap();
        // SAFETY: the system reads the byte, and reports a bad address where a load would trap.
        let is_readable = |address: *mut u8| unsafe { libc::write(writer.as_raw_fd(), address.cast(), 1) } == 1;
        let sizes = [1, 4096, 100_003];
        for (edge, expected) in [(Edge::Start, 0), (Edge::End, 3)] {
            let windows = Windows::new(sizes.map(|bytes| (bytes, 1)), edge).unwrap();
            for (start, bytes) in windows.addresses().zip(sizes.map(|bytes| bytes as isize)) {
                let readable = [-1, 0, bytes - 1, bytes].map(|offset| is_readable(start.wrapping_offset(offset)));
                assert!(readable[1] && readable[2] && !readable[expected], "{bytes} at {edge:?}: {readable:?}");
            }
        }
    }
}
