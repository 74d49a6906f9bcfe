//! Orders a leaf's blocks so that each turn of a loop takes one branch, and cold code stands apart.

use super::machine::{Block, Exit};

const MOST_LATCH_MOVES: usize = 8;

pub struct Layout {
    /// The blocks that are written out.
    pub order: Vec<usize>,
    /// Where a jump to each block really goes.
    pub targets: Vec<usize>,
    /// Whether each block is the top of an innermost loop.
    pub is_aligned: Vec<bool>,
}

impl Layout {
    pub fn new(blocks: &[Block]) -> Self {
        let (targets, mut is_aligned) = (targets(blocks), innermost_heads(blocks));
        let mut order: Vec<usize> = (0..blocks.len()).filter(|&id| targets[id] == id).collect();
        // A latch that is left with only moves goes just ahead of its loop's head, and falls into it.
        order[1..].sort_by_cached_key(|&id| match (&blocks[id].exit, &blocks[id - 1].exit) {
            (&Exit::Jump(head, _), &Exit::Branch(_, on_true, _))
                if head < id && on_true == id && blocks[id].instructions.len() <= MOST_LATCH_MOVES =>
            {
                is_aligned.swap(head, id);
                (blocks[id].cold, 2 * head)
            }
            _ => (blocks[id].cold, 2 * id + 1),
        });
        Self { order, targets, is_aligned }
    }
}

/// An empty block that only jumps is skipped.
fn targets(blocks: &[Block]) -> Vec<usize> {
    let only_jumps_to = |block: &Block| match block.exit {
        Exit::Jump(to, _) if block.instructions.is_empty() => Some(to),
        _ => None,
    };
    let mut targets: Vec<usize> = (0..blocks.len()).collect();
    for (id, block) in blocks.iter().enumerate().skip(1).rev() {
        // Going backward, the head's own target is not known yet, so the head must be one that stays.
        if let Some(to) = only_jumps_to(block).filter(|&to| to > id || only_jumps_to(&blocks[to]).is_none()) {
            targets[id] = targets[to];
        }
    }
    targets
}

fn innermost_heads(blocks: &[Block]) -> Vec<bool> {
    let (mut is_innermost, mut last_end) = (vec![false; blocks.len()], None);
    for (id, block) in blocks.iter().enumerate() {
        if let Some(head) = block.exit.loop_head(id) {
            is_innermost[head] = last_end < Some(head);
            last_end = Some(id);
        }
    }
    is_innermost
}
