//! The arithmetic of a dispatch: how many workgroups, and which of them fall to one device.

use std::ops::Range;

use super::error::{Error, fail};
use crate::shader::reflect::rewrite::Extent;

#[derive(Clone, Copy, Debug)]
pub(crate) enum WorkSize {
    Invocations([u32; 3]),
    Workgroups([u32; 3]),
}

/// One device's claim on work that several divide.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Share<'a> {
    /// Finite, not negative, and not all zero.
    pub weights: &'a [f64],
    pub device: usize,
}

impl Share<'_> {
    /// This device's part of `0..count`.
    ///
    /// Neighbours compute the border between them from the same sum, so however it rounds the parts
    /// meet, and the last border is `count` because a sum divided by itself is 1.
    pub fn of(self, count: u32) -> Range<u32> {
        // Scaled, so that huge weights cannot add up to infinity.
        let largest = self.weights.iter().copied().fold(0.0, f64::max);
        let sum = |devices: usize| self.weights[..devices].iter().map(|w| w / largest).sum::<f64>();
        let total = sum(self.weights.len());
        let border = |devices| (sum(devices) / total * f64::from(count)).round() as u32;
        border(self.device)..border(self.device + 1)
    }
}

/// The part of a kernel's work that one dispatch covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Grid {
    /// The workgroups of the whole kernel, on all devices.
    pub all_groups: [u32; 3],
    pub first_group: [u32; 3],
    pub groups: [u32; 3],
    /// In invocations, with the kernel's offset.
    pub start: [u32; 3],
    pub end: [u32; 3],
    /// Whether the last workgroups have invocations past `end`.
    pub ragged: bool,
    /// The dimension along which devices divide the work.
    pub axis: usize,
}

impl Grid {
    /// Devices get whole workgroups, so that each workgroup is what it would be on one device.
    pub fn new(
        size: Option<WorkSize>,
        offset: [u32; 3],
        workgroup: [u32; 3],
        share: Option<Share<'_>>,
    ) -> Result<Self, Error> {
        if workgroup.contains(&0) {
            fail!(Size, "the workgroup size {workgroup:?} has a side of 0");
        }
        let side = |axis: usize| u64::from(workgroup[axis]);
        let size: [u64; 3] = match size {
            Some(WorkSize::Invocations(size)) => size.map(u64::from),
            Some(WorkSize::Workgroups(groups)) => [0, 1, 2].map(|i| u64::from(groups[i]) * side(i)),
            None => fail!(Size, "the kernel has no work size; call `work_size` or `workgroups`"),
        };
        let reach = |i: usize| u64::from(offset[i]) + size[i].next_multiple_of(side(i));
        if (0..3).any(|axis| reach(axis) > u32::MAX.into()) {
            fail!(Size, "the work size {size:?} at offset {offset:?} does not fit 32-bit ids");
        }
        let size = size.map(|side| side as u32);
        let all_groups = [0, 1, 2].map(|i| size[i].div_ceil(workgroup[i]));

        let axis = match all_groups {
            [0 | 1, 1, 1] => 0,
            _ => (0..3).max_by_key(|&axis| all_groups[axis]).unwrap_or(0),
        };
        let (mut first_group, mut groups) = ([0; 3], all_groups);
        if let Some(share) = share {
            let part = share.of(all_groups[axis]);
            (first_group[axis], groups[axis]) = (part.start, part.end - part.start);
        }
        let at = |i: usize, group: u32| offset[i] + (group * workgroup[i]).min(size[i]);
        let start = [0, 1, 2].map(|i| at(i, first_group[i]));
        let end = [0, 1, 2].map(|i| at(i, first_group[i] + groups[i]));
        let ragged = (0..3).any(|i| end[i] - start[i] != groups[i] * workgroup[i]);
        Ok(Self { all_groups, first_group, groups, start, end, ragged, axis })
    }

    /// What a shader needs to know of it.
    pub fn extent(&self) -> Extent {
        let Self { all_groups, first_group, groups, start, end, .. } = *self;
        Extent { all_groups, first_group, groups, start, end }
    }

    pub fn is_empty(&self) -> bool {
        self.groups.contains(&0)
    }

    pub fn range(&self) -> Range<u32> {
        self.start[self.axis]..self.end[self.axis]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_every_size_once() {
        let all: [&[f64]; 7] = [
            &[1.0],
            &[1.0, 1.0],
            &[0.1, 0.2, 0.7],
            &[0.0, 3.0, 0.0],
            &[1e-300, 1.0, 1e-9],
            &[f64::MAX, f64::MAX, 1.0],
            &[1.0; 7],
        ];
        for weights in all {
            for size in (0..300).chain([65_537, u32::MAX - 200]) {
                let mut next = 5;
                for device in 0..weights.len() {
                    let work = Some(WorkSize::Invocations([size, 1, 1]));
                    let share = Some(Share { weights, device });
                    let grid = Grid::new(work, [5, 0, 0], [48, 1, 1], share).unwrap();
                    assert_eq!(grid.range().start, next, "{weights:?} of {size}");
                    assert_eq!(grid.groups[0], (grid.range().len() as u32).div_ceil(48));
                    assert!(weights[device] > 0.0 || grid.is_empty());
                    next = grid.range().end;
                }
                assert_eq!(next, 5 + size, "{weights:?}");
            }
        }
    }

    #[test]
    fn parts_follow_the_weights_along_the_longest_axis() {
        let share = Some(Share { weights: &[3.0, 1.0], device: 1 });
        let work = Some(WorkSize::Invocations([20, 64, 1]));
        let grid = Grid::new(work, [0; 3], [8, 8, 1], share).unwrap();
        assert_eq!((grid.axis, grid.range(), grid.groups), (1, 48..64, [3, 2, 1]));
        assert!(grid.ragged);
    }

    #[test]
    fn ids_that_would_wrap_are_refused() {
        let work = Some(WorkSize::Invocations([10, 1, 1]));
        assert!(Grid::new(work, [u32::MAX - 20, 0, 0], [64, 1, 1], None).is_err());
        let work = Some(WorkSize::Workgroups([u32::MAX, 1, 1]));
        assert!(Grid::new(work, [0; 3], [u32::MAX, 1, 1], None).is_err());
    }
}
