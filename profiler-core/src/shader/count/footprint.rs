//! What one access by a group of lanes costs the memory system.

use std::ops::Range;

use super::plan::{Access, AccessKind, Memory};
use super::pointers::merge;

const SECTOR_BYTES: u32 = 32;
const BANKS: u32 = 32;
const BANK_BYTES: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Footprint {
    /// The sectors of a buffer, or the passes over the banks of workgroup memory.
    pub turns: u32,
    /// The turns if the same bytes were adjacent and aligned.
    pub ideal_turns: u32,
    /// The lanes of an atomic operation whose address an earlier lane has too.
    pub collisions: u32,
}

/// `addresses` has each active lane's sum over the indices of `access`.
pub(super) fn footprint(access: &Access, addresses: &[u32]) -> Footprint {
    let mut ranges = Vec::with_capacity(addresses.len() * access.pieces.len());
    for piece in &access.pieces {
        for address in addresses {
            let start = address.wrapping_add(access.offset).wrapping_add(piece.start);
            ranges.push(start..start.saturating_add(piece.end - piece.start));
        }
    }
    merge(&mut ranges);
    let bytes = length(&ranges);
    let collisions = match access.kind {
        AccessKind::Update => addresses.len() as u32 - bytes / (access.bytes() as u32).max(1),
        AccessKind::Read | AccessKind::Write => 0,
    };
    if access.memory == Memory::Workgroup {
        let mut banks = [0; BANKS as usize];
        for word in units(ranges, BANK_BYTES).into_iter().flatten() {
            banks[(word % BANKS) as usize] += 1;
        }
        let turns = banks.into_iter().max().unwrap_or(0);
        Footprint { turns, ideal_turns: bytes.div_ceil(BANKS * BANK_BYTES), collisions }
    } else {
        let turns = length(&units(ranges, SECTOR_BYTES));
        Footprint { turns, ideal_turns: bytes.div_ceil(SECTOR_BYTES), collisions }
    }
}

/// The units of `size` bytes that `ranges` touch.
fn units(mut ranges: Vec<Range<u32>>, size: u32) -> Vec<Range<u32>> {
    ranges.iter_mut().for_each(|range| *range = range.start / size..range.end.div_ceil(size));
    merge(&mut ranges);
    ranges
}

fn length(ranges: &[Range<u32>]) -> u32 {
    ranges.iter().map(|range| range.end - range.start).sum()
}
