//! Arithmetic on lists of axes.

use smallvec::{SmallVec, smallvec};

use super::Axes;

/// The axes below `rank` that are not among `axes`.
pub fn other_axes(rank: usize, axes: &[usize]) -> Axes {
    (0..rank).filter(|axis| !axes.contains(axis)).collect()
}

/// The entries of `list` at `positions`.
pub fn pick(list: &[usize], positions: &[usize]) -> Axes {
    positions.iter().map(|&position| list[position]).collect()
}

/// The positions of a list's entries, from that of the least. Of a permutation, this is the inverse.
pub fn sorting_order(list: &[usize]) -> Axes {
    let mut order: Axes = (0..list.len()).collect();
    order.sort_by_key(|&position| list[position]);
    order
}

/// The axes whose size is not 1.
pub fn long_axes(dimensions: &[usize]) -> Axes {
    (0..dimensions.len()).filter(|&axis| dimensions[axis] != 1).collect()
}

/// Whether two shapes differ only by axes of size 1.
pub fn same_long_axes(first: &[usize], second: &[usize]) -> bool {
    first.iter().filter(|&&size| size != 1).eq(second.iter().filter(|&&size| size != 1))
}

/// Splits a reshape into the shortest runs of source axes and result axes that hold the same elements.
/// Axes of size 1 are in no run.
pub fn reshape_runs(from: &[usize], to: &[usize]) -> SmallVec<[(Axes, Axes); 4]> {
    let (mut sources, mut results) = (long_axes(from).into_iter(), long_axes(to).into_iter());
    let mut runs = SmallVec::new();
    while let Some(first) = sources.next() {
        let (mut run, mut read, mut made): ((Axes, Axes), _, _) = ((smallvec![first], smallvec![]), from[first], 1);
        while read != made {
            let (axes, next, sizes, count) = if made < read {
                (&mut run.1, results.next(), to, &mut made)
            } else {
                (&mut run.0, sources.next(), from, &mut read)
            };
            let axis = next.expect("a reshape keeps the number of elements");
            axes.push(axis);
            *count *= sizes[axis];
        }
        runs.push(run);
    }
    runs
}

/// The numbers that `axes` have once only the `kept` axes remain. Those that go are left out.
pub fn renumber(axes: &[usize], kept: &[usize]) -> Axes {
    axes.iter().filter_map(|axis| kept.iter().position(|other| other == axis)).collect()
}
