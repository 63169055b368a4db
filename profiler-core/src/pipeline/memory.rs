//! Where a buffer's current contents are, and how the writes of several devices are put together.
//!
//! Nobody has to say which elements a device writes: each device's copy is compared with what all of
//! them began the stage with. That holds for any pattern of writes, scatters and transposes too.

use crate::kernel::schema::Schema;
use crate::kernel::{Array, Data, Error, fail};

pub(super) struct Memory {
    pub array: Array,
    schema: Schema,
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
    pub fn new(array: Array, schema: Schema, first: Option<Data>, devices: usize) -> Self {
        // wgpu makes buffers of zeros, which is what an unfilled one begins as.
        let current = vec![first.is_none(); devices];
        let host = first.clone();
        Self {
            array,
            schema,
            first,
            host,
            current,
            writers: Vec::new(),
            written_in: 0,
            changed: false,
        }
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
    pub fn gather(&mut self, mut copies: Vec<Vec<u32>>) -> Result<(), Error> {
        let words = if copies.len() == 1 { copies.remove(0) } else { self.merge(copies)? };
        self.host = Some(self.array.data_from(words));
        self.writers.clear();
        Ok(())
    }

    /// Applies the changes of each copy to the host's contents.
    fn merge(&mut self, copies: Vec<Vec<u32>>) -> Result<Vec<u32>, Error> {
        let base = self.on_host().clone();
        // The bits that the copies so far have flipped.
        let mut flipped = vec![0; base.words().len()];
        for mut flips in copies {
            flips.iter_mut().zip(base.words()).for_each(|(word, base)| *word ^= base);
            if let Some(offset) = self.conflict(&flipped, &flips) {
                fail!(
                    Split,
                    "two devices wrote different values to `{}`; \
                     let one invocation write each element, or call `on_device`",
                    self.schema.place(offset)
                );
            }
            flipped.iter_mut().zip(flips).for_each(|(word, flips)| *word |= flips);
        }
        flipped.iter_mut().zip(base.words()).for_each(|(word, base)| *word ^= base);
        Ok(flipped)
    }

    /// The offset of the first value that two sets of flipped bits both change, and differently.
    fn conflict(&self, ours: &[u32], theirs: &[u32]) -> Option<usize> {
        let clash = |ours: u64, theirs: u64| ours != 0 && theirs != 0 && ours != theirs;
        // Words are quicker to go through, but two devices may each write a part of one.
        ours.iter().zip(theirs).find(|&(&ours, &theirs)| clash(ours.into(), theirs.into()))?;
        let [ours, theirs]: [&[u8]; 2] = [ours, theirs].map(bytemuck::cast_slice);
        let mut first = None;
        self.schema.visit(|value| {
            let [ours, theirs] = [ours, theirs].map(|all| value.scalar.bits(&all[value.offset..]));
            first = first.or(clash(ours, theirs).then_some(value.offset));
        });
        first
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::f16;

    fn memory(array: Array, first: Option<Data>) -> Memory {
        Memory::new(array.clone(), array.schema("x", []), first, 2)
    }

    #[test]
    fn changes_are_merged_and_disagreements_found() {
        let mut memory = memory(Array::zeros::<u32>([4]), Some(Data::new(&[1u32; 4])));
        memory.gather(vec![vec![0, 1, 7, 1], vec![1, 5, 7, 1]]).unwrap();
        assert_eq!(memory.on_host().words(), [0, 5, 7, 1]);
        let error = memory.gather(vec![vec![0, 5, 8, 1], vec![0, 5, 0x107, 1]]).unwrap_err();
        assert!(error.to_string().contains("to `x[2]`"), "{error}");
    }

    #[test]
    fn two_devices_may_each_write_half_of_a_word() {
        let mut memory = memory(Array::unfilled::<f16>([2]), None);
        memory.gather(vec![vec![0x0000_3c00], vec![0x4000_0000]]).unwrap();
        assert_eq!(memory.on_host().words(), [0x4000_3c00]);
    }
}
