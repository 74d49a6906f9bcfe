//! What one run of a routine is given: its arrays, its working memory and the threads.
#![allow(unsafe_code)]

use std::ops::Range;
use std::{mem, ptr, slice};

use bytemuck::Pod;

use crate::{Kernel, Pool};

/// A routine that is ready to run, with whatever plans and tables it needs.
pub trait Prepared: Send + Sync {
    /// The working memory that [`Prepared::run`] must be given.
    fn scratch_bytes(&self, pool: &Pool) -> usize;

    /// The memory that `faer` packs operands into. It keeps that for each thread, outside the scratch.
    fn packing_bytes(&self, _pool: &Pool) -> usize {
        0
    }

    /// Writes every element of the results. The bits do not depend on the number of threads.
    ///
    /// # Safety
    /// The call's arguments are the arrays that the routine describes, each aligned to its element, and no result
    /// overlaps another array. Its scratch is aligned to 64, and holds [`Prepared::scratch_bytes`] for its pool.
    unsafe fn run(&self, call: &Call<'_>);
}

/// The surroundings of one run of a routine.
pub struct Call<'a> {
    /// The threads that may help.
    pub pool: &'a Pool,
    /// The addresses of the operands, then of the results.
    pub arguments: *const *mut u8,
    /// Working memory, whose content means nothing before or after.
    pub scratch: *mut u8,
}

// SAFETY: the pointers are used only in unsafe code, whose tasks write disjoint parts of what they point to.
unsafe impl Sync for Call<'_> {}

impl Call<'_> {
    /// Runs each task of a generated kernel, with the scratch shared out as the threads' local memory.
    ///
    /// # Safety
    /// The arguments are the kernel's, and the scratch holds `local_bytes` for each of the pool's threads.
    #[inline]
    pub unsafe fn run_kernel(&self, kernel: Kernel, local_bytes: usize, tasks: usize) {
        self.pool.run(tasks, &move |task, thread| {
            // SAFETY: the caller's promise, and no two tasks that run at once have one thread number.
            unsafe { kernel(self.arguments, self.scratch.add(thread * local_bytes), task) };
        });
    }

    /// # Safety
    /// The routine has an argument of this number.
    pub(crate) unsafe fn argument<T>(&self, number: usize) -> *mut T {
        // SAFETY: the caller's promise.
        unsafe { self.arguments.add(number).read().cast() }
    }

    /// The `index`th run of `length` elements of an argument, which may be an operand only if it is not written.
    ///
    /// # Safety
    /// The argument has that run, of type `T`, and no other task uses it unless all only read.
    pub(crate) unsafe fn run_of<T>(&self, number: usize, index: usize, length: usize) -> *mut [T] {
        // SAFETY: the caller's promise.
        let start = unsafe { self.argument::<T>(number).add(index * length) };
        // An empty array may have any address, and a slice may not.
        ptr::slice_from_raw_parts_mut(if length == 0 { ptr::dangling_mut() } else { start }, length)
    }

    /// The scratch of one thread, where each has `bytes` after the first `shared_bytes`. Both are [`padded`].
    ///
    /// # Safety
    /// The scratch is that large, and nothing else uses this part while the result lives.
    pub(crate) unsafe fn local(&self, shared_bytes: usize, thread: usize, bytes: usize) -> Scratch<'_> {
        // SAFETY: the caller's promise.
        Scratch(unsafe { slice::from_raw_parts_mut(self.scratch.add(shared_bytes + thread * bytes), bytes) })
    }
}

/// Working memory that is handed out from the front, in whole cache lines.
pub(crate) struct Scratch<'a>(pub &'a mut [u8]);

impl<'a> Scratch<'a> {
    /// Takes [`padded`] bytes, whose content is arbitrary.
    #[inline]
    pub fn take<T: Pod>(&mut self, length: usize) -> &'a mut [T] {
        let (taken, rest) = mem::take(&mut self.0).split_at_mut(padded::<T>(length));
        self.0 = rest;
        bytemuck::cast_slice_mut(&mut taken[..length * size_of::<T>()])
    }

    /// What is left, lent for a while.
    pub fn rest(&mut self) -> Scratch<'_> {
        Scratch(self.0)
    }
}

/// The bytes of the cache lines that hold `length` elements.
pub(crate) fn padded<T>(length: usize) -> usize {
    (length * size_of::<T>()).next_multiple_of(64)
}

/// How many tasks to make of `items` equal items, each of which takes about `nanoseconds`.
pub(crate) fn tasks_for(items: usize, nanoseconds: usize) -> usize {
    const TASK_NANOSECONDS: usize = 4000;
    (items.saturating_mul(nanoseconds) / TASK_NANOSECONDS).clamp(1, 1024).min(items)
}

/// The `index`th of `parts` nearly equal pieces of `0..length`, which are cut at multiples of `unit`.
pub(crate) fn piece(length: usize, unit: usize, parts: usize, index: usize) -> Range<usize> {
    let units = length.div_ceil(unit);
    let boundary = |index: usize| ((units / parts * index + (units % parts).min(index)) * unit).min(length);
    boundary(index)..boundary(index + 1)
}
