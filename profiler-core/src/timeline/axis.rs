//! Placing a device's times on the host's clock.
//!
//! The offset between two clocks drifts, yet a span must keep its length and stay inside its
//! parent. So spans that overlap or touch move as one block, and the offset changes only in the
//! gaps between blocks.

use super::data::{Bracket, SpanData};
use super::device::{ClockSync, Device};
use super::order::sort_by_number;

/// A stretch of a device's clock that moves by one offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    start: u64,
    end: u64,
    offset: i128,
}

/// How one device's times map to the host's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Axis {
    blocks: Vec<Block>,
    /// How far a placed time may lie from the truth. `None` if the clocks were never compared.
    pub error: Option<u64>,
}

impl Axis {
    /// The axis of each device.
    pub fn all(spans: &[SpanData], brackets: &[Bracket], devices: &[Device]) -> Vec<Self> {
        let blocks = Self::blocks(spans, brackets, devices.len()).into_iter().zip(devices);
        blocks.map(|(blocks, device)| Self::new(blocks, &device.clock, None)).collect()
    }

    /// Each device's blocks, with the least offset that puts no span before it was encoded.
    pub fn blocks(spans: &[SpanData], brackets: &[Bracket], devices: usize) -> Vec<Vec<Block>> {
        let mut devices = vec![Vec::new(); devices];
        for span in spans {
            if let Ok(times) = span.gpu {
                let offset = i128::from(span.host_start) - i128::from(times.start);
                let block = Block { start: times.start, end: times.end, offset };
                devices[usize::from(span.device)].push(block);
            }
        }
        for bracket in brackets {
            let offset = -i128::from(bracket.start);
            let block = Block { start: bracket.start, end: bracket.end, offset };
            devices[usize::from(bracket.device)].push(block);
        }
        for blocks in &mut devices {
            sort_by_number(blocks, &|block: &Block| block.start.into());
            blocks.dedup_by(|next, last| {
                let joined = next.start <= last.end;
                if joined {
                    last.end = last.end.max(next.end);
                    last.offset = last.offset.max(next.offset);
                }
                joined
            });
            blocks.shrink_to_fit();
        }
        devices
    }

    /// Places `blocks` by `clock`. In a stream, `before` is the last block already placed.
    pub fn new(mut blocks: Vec<Block>, clock: &[ClockSync], mut before: Option<Block>) -> Self {
        if clock.is_empty() {
            // Gaps stay exact, at least, if everything moves by the same amount.
            let offset = blocks.iter().chain(&before).map(|block| block.offset).max().unwrap_or(0);
            blocks.iter_mut().for_each(|block| block.offset = offset);
            return Self { blocks, error: None };
        }
        let clock = with_hindsight(clock, &blocks);
        let at = |time| clock.partition_point(|sync| sync.gpu < time).min(clock.len() - 1);
        let mut error = 0;
        for block in &mut blocks {
            let first = at(block.start);
            let syncs = &clock[first..=at(block.end).max(first)];
            block.offset = block.offset.max(syncs[0].offset.into());
            if let Some(before) = before.filter(|before| before.end <= block.start) {
                let gap = i128::from(block.start - before.end);
                block.offset = block.offset.max(before.offset - gap);
            }
            for sync in syncs {
                let moved = block.offset.abs_diff(sync.offset.into());
                error = error.max(moved + u128::from(sync.error));
            }
            before = Some(*block);
        }
        if blocks.is_empty() {
            error = clock[clock.len() - 1].error.into();
        }
        Self { blocks, error: Some(u64::try_from(error).unwrap_or(u64::MAX)) }
    }

    pub fn last(&self) -> Option<Block> {
        self.blocks.last().copied()
    }

    /// The host time of a device time that lies in a span or a bracket.
    pub fn place(&self, time: u64) -> u64 {
        let after = self.blocks.partition_point(|block| block.start <= time);
        let offset = self.blocks.get(after.saturating_sub(1)).map_or(0, |block| block.offset);
        (i128::from(time) + offset).clamp(0, u64::MAX.into()) as u64
    }
}

/// A looser observation than this spans an idle time in which the device's clock may have stood
/// still, or been reset, without that showing.
const LOOSEST_NARROWED: u64 = 100_000_000;

/// Narrows each observation by a later one that knows the offset better, drift allowed for.
///
/// The recorder can only look back, and a run's first work, with its long waits, bounds the offset worst.
fn with_hindsight(clock: &[ClockSync], blocks: &[Block]) -> Vec<ClockSync> {
    let mut clock = clock.to_vec();
    let mut best: Option<ClockSync> = None;
    for index in (0..clock.len()).rev() {
        let own = clock[index];
        let after = index.checked_sub(1).map_or(0, |previous| clock[previous].gpu);
        let first = blocks.get(blocks.partition_point(|block| block.end <= after));
        let start = first.map_or(own.gpu, |block| block.start.max(after).min(own.gpu));
        let narrowed = best
            .filter(|later| own.error <= LOOSEST_NARROWED && later.error_at(own.gpu) < own.error)
            .and_then(|later| own.within(later.offset, later.error_at(start)));
        match narrowed {
            Some(narrowed) => clock[index] = narrowed,
            None => best = Some(own),
        }
    }
    clock
}
