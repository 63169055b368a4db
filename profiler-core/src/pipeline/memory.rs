//! Where a buffer's current contents are, and how the writes of several devices are put together.
//!
//! Nobody has to say which elements a device writes: each device's copy is compared with what all of
//! them began the stage with. That holds for any pattern of writes, scatters and transposes too.

use crate::kernel::{Array, Data, Error, fail};

pub(super) struct Memory {
    pub array: Array,
    /// What each run begins with. `None` for a buffer that keeps its contents between runs.
    pub first: Option<Data>,
    /// The current contents, or while there are `writers` the last that the host has seen.
    pub host: Option<Data>,
    /// For each device, whether its copy is current.
    pub current: Vec<bool>,
    /// The devices that hold changes which the host has not seen, and the stage that made them.
    pub writers: Vec<usize>,
    pub written_in: usize,
    /// Whether the contents may differ from `first`.
    changed: bool,
}

impl Memory {
    pub fn new(array: Array, first: Option<Data>, devices: usize) -> Self {
        // wgpu makes buffers of zeros, which is what an unfilled one begins as.
        let current = vec![first.is_none(); devices];
        let host = first.clone();
        Self { array, first, host, current, writers: Vec::new(), written_in: 0, changed: false }
    }

    pub fn set(&mut self, data: Data) {
        if self.first.is_some() {
            self.first = Some(data.clone());
        }
        self.host = Some(data);
        self.current.fill(false);
        self.writers.clear();
        self.changed = false;
    }

    /// Goes back to the first contents, if there are any and a stage may have changed them.
    pub fn rewind(&mut self) {
        if let Some(first) = self.first.clone().filter(|_| self.changed) {
            self.set(first);
        }
    }

    /// After a run that failed or was cancelled, what was meant to be on a device may not be.
    pub fn distrust_devices(&mut self) {
        self.current.fill(false);
        self.writers.clear();
    }

    pub fn mark_written(&mut self, writers: Vec<usize>, stage: usize) {
        self.current.fill(false);
        if let [only] = writers[..] {
            self.current[only] = true;
        }
        (self.writers, self.written_in, self.changed) = (writers, stage, true);
    }

    /// The host's contents. A buffer that it has never seen holds zeros.
    pub fn on_host(&mut self) -> &Data {
        self.host.get_or_insert_with(|| self.array.data_from(Vec::new()))
    }

    /// Takes in the copies of the `writers`, in their order.
    pub fn gather(&mut self, name: &str, mut copies: Vec<Vec<u32>>) -> Result<(), Error> {
        let words = if copies.len() == 1 {
            copies.remove(0)
        } else {
            let mut words = self.on_host().words().to_vec();
            let base = self.host.as_ref().map_or(&[][..], Data::words);
            let conflict = match self.array.element.size() {
                2 => merge::<u16>(&mut words, base, &copies),
                _ => merge::<u32>(&mut words, base, &copies),
            };
            if let Some(index) = conflict {
                fail!(
                    Split,
                    "two devices wrote different values to element {index} of `{name}`; \
                     let one invocation write each element, or call `on_device`"
                );
            }
            words
        };
        self.host = Some(self.array.data_from(words));
        self.writers.clear();
        Ok(())
    }
}

/// Applies each copy's changes to `merged`, and returns the first element on which two disagree.
fn merge<T: bytemuck::Pod + Eq>(
    merged: &mut [u32],
    base: &[u32],
    copies: &[Vec<u32>],
) -> Option<usize> {
    let (merged, base): (&mut [T], &[T]) =
        (bytemuck::cast_slice_mut(merged), bytemuck::cast_slice(base));
    for copy in copies {
        let elements = merged.iter_mut().zip(base).zip(bytemuck::cast_slice::<u32, T>(copy));
        for (index, ((merged, base), found)) in elements.enumerate() {
            if found != base {
                if merged != base && merged != found {
                    return Some(index);
                }
                *merged = *found;
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::f16;

    #[test]
    fn changes_are_merged_and_disagreements_found() {
        let mut memory = Memory::new(Array::zeros::<u32>([4]), Some(Data::new(&[1u32; 4])), 2);
        memory.gather("x", vec![vec![0, 1, 7, 1], vec![1, 5, 7, 1]]).unwrap();
        assert_eq!(memory.on_host().words(), [0, 5, 7, 1]);
        let error = memory.gather("x", vec![vec![0, 5, 8, 1], vec![0, 5, 9, 1]]).unwrap_err();
        assert!(error.to_string().contains("element 2 of `x`"), "{error}");
    }

    #[test]
    fn two_devices_may_each_write_half_of_a_word() {
        let mut memory = Memory::new(Array::unfilled::<f16>([2]), None, 2);
        memory.gather("x", vec![vec![0x0000_3c00], vec![0x4000_0000]]).unwrap();
        assert_eq!(memory.on_host().words(), [0x4000_3c00]);
    }
}
