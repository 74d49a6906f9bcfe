//! Copies of an array in the order in which a kernel reads it. A copy is made when it is first read, and is shared by
//! all who ask for the same one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Once, Weak};

use serde::{Deserialize, Serialize};
use tensorlift_support::PerProcess;

use super::{ArrayShape, ElementType, Storage};
use crate::error::Result;
use crate::threads::lock;

/// A way through an array: a number of steps, and how many elements each goes forward.
pub(crate) type Walk = (usize, isize);

/// Which element of its source each element of a copy is.
///
/// The copy's axes are the `outer` walks, the panels, the `inner` walks, and the `width` columns of one panel. The last
/// panel is filled up with zeros.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Packing {
    pub element: ElementType,
    pub start: usize,
    pub outer: Vec<Walk>,
    pub inner: Vec<Walk>,
    pub columns: Walk,
    pub width: usize,
}

impl Packing {
    /// Every element, in the order that it has.
    pub fn unchanged(shape: &ArrayShape) -> Self {
        let count = shape.element_count();
        let (outer, inner) = (Vec::new(), Vec::new());
        Self { element: shape.element, start: 0, outer, inner, columns: (count, 1), width: count.max(1) }
    }

    /// The same copy, described in one way however its walks were split.
    pub fn merged(self) -> Self {
        let merge = |mut walks: Vec<Walk>| {
            walks.dedup_by(|&mut (steps, stride), outer| {
                let is_one = outer.1 == steps as isize * stride;
                *outer = if is_one { (outer.0 * steps, stride) } else { *outer };
                is_one
            });
            walks
        };
        Self { outer: merge(self.outer), inner: merge(self.inner), ..self }
    }

    pub fn shape(&self) -> ArrayShape {
        let [outer, inner] = [&self.outer, &self.inner].map(|walks| walks.iter().map(|&(steps, _)| steps));
        let panels = self.columns.0.div_ceil(self.width);
        ArrayShape::new(self.element, outer.chain([panels]).chain(inner).chain([self.width]))
    }

    fn copy(&self, source: &[u8], target: &mut [u8]) {
        match self.element.bytes() {
            1 => self.copy_elements::<1>(source, target),
            2 => self.copy_elements::<2>(source, target),
            4 => self.copy_elements::<4>(source, target),
            8 => self.copy_elements::<8>(source, target),
            _ => self.copy_elements::<16>(source, target),
        }
        if self.element == ElementType::Pred {
            target.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
    }

    /// An element is an array of bytes, so the source need not be aligned.
    fn copy_elements<const BYTES: usize>(&self, source: &[u8], target: &mut [u8]) {
        let (source, target) = (source.as_chunks::<BYTES>().0, target.as_chunks_mut::<BYTES>().0);
        let (rows, (columns, stride)) = (offsets(&self.inner), self.columns);
        let mut lines = target.chunks_exact_mut(self.width);
        for outer in offsets(&self.outer) {
            for column in (0..columns).step_by(self.width) {
                let corner = self.start as isize + outer + column as isize * stride;
                for (row, line) in rows.iter().zip(&mut lines) {
                    let (first, line) = (corner + row, &mut line[..self.width.min(columns - column)]);
                    if stride == 1 {
                        line.copy_from_slice(&source[first as usize..][..line.len()]);
                    } else {
                        (0..).zip(line).for_each(|(at, slot)| *slot = source[(first + at * stride) as usize]);
                    }
                }
            }
        }
    }
}

/// Where each point of some walks is, in row-major order.
fn offsets(walks: &[Walk]) -> Vec<isize> {
    walks.iter().fold(vec![0], |starts, &(steps, stride)| {
        starts.into_iter().flat_map(|start| (0..steps as isize).map(move |step| start + step * stride)).collect()
    })
}

/// What a storage will hold once it is read.
pub(super) struct Deferred {
    pub source: Arc<Storage>,
    pub packing: Packing,
    is_filled: AtomicBool,
    /// A forked child starts again on what its parent had not finished.
    filling: PerProcess<Once>,
}

impl Deferred {
    /// Whether the copy has all the elements of its source, in their order.
    pub fn only_aligns(&self) -> bool {
        let shape = self.packing.shape();
        self.packing == Packing::unchanged(&shape) && shape.bytes() == self.source.len()
    }

    /// Returns when this thread or another has done `fill`.
    pub fn once(&self, fill: impl FnOnce()) {
        if !self.is_filled.load(Ordering::Acquire) {
            self.filling.get_or_init(|_| Once::new()).call_once(|| {
                fill();
                self.is_filled.store(true, Ordering::Release);
            });
        }
    }

    /// `target` holds zeros, or a part of what this writes.
    pub fn fill(&self, target: &mut [u8]) {
        // A copy that only aligns its source need not be made for the sake of another.
        let aligned = self.source.deferred().filter(|deferred| deferred.only_aligns());
        let source = aligned.map_or(&self.source, |aligned| &aligned.source);
        self.packing.copy(source.bytes(), target);
        source.release_pages();
    }
}

/// The copies of one storage that are in use.
#[derive(Default)]
pub(super) struct Copies(PerProcess<Mutex<Vec<Weak<Storage>>>>);

/// The copy of `source` that `packing` describes. Reads nothing.
pub(super) fn packed(source: &Arc<Storage>, packing: Packing) -> Result<Arc<Storage>> {
    let mut copies = lock(source.copies.0.get());
    copies.retain(|copy| copy.strong_count() > 0);
    let is_wanted = |copy: &Arc<Storage>| copy.deferred().is_some_and(|deferred| deferred.packing == packing);
    if let Some(copy) = copies.iter().filter_map(Weak::upgrade).find(is_wanted) {
        return Ok(copy);
    }
    let copy = Arc::new(Storage::deferring(Deferred {
        source: source.clone(),
        packing,
        is_filled: false.into(),
        filling: PerProcess::new(),
    })?);
    copies.push(Arc::downgrade(&copy));
    Ok(copy)
}
