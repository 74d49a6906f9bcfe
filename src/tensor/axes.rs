//! Arithmetic on lists of axes.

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
