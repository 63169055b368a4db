//! The buffers of a tuning run: their first contents, their red zones, and how both are restored.

use std::collections::BTreeMap;

use super::Overrun;
use crate::kernel::device::{buffer_with, checked};
use crate::kernel::setup::Named;
use crate::kernel::{Array, Data, ElementType, Error};
use crate::wgpu;

/// What red zones and unfilled buffers hold in one run. It takes two runs to see every write, since
/// a kernel may write the very value that is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Poison {
    /// All bits set: a NaN in both float types, which spreads from a stray read to the output.
    Nan,
    /// An ordinary number, about 50 as `f32` and 3 as `f16`, and a different one in each buffer.
    /// Arithmetic and copies leave a NaN's bits as they were, but not these.
    Finite,
}

pub(super) struct Slot {
    pub array: Array,
    pub contents: Option<Data>,
    /// The same on the device, to restore from.
    pristine: Option<wgpu::Buffer>,
    /// Of the array's exact size. Timed runs use this one.
    pub exact: Named,
    /// With a red zone, where there is room for one. Let go once all candidates are checked.
    pub guarded: Option<Named>,
    number: u32,
}

pub(super) type Slots = BTreeMap<String, Slot>;

/// Makes the buffers. They are numbered from `first`, to give each its own poison.
pub(super) async fn allocate(
    device: &wgpu::Device,
    arrays: &[(String, Array)],
    first: usize,
    seed: u64,
    red_zone: u64,
) -> Result<Slots, Error> {
    let limits = device.limits();
    arrays.iter().try_for_each(|(name, array)| array.validate(name, &limits))?;
    let largest = limits.max_buffer_size.min(limits.max_storage_buffer_binding_size);
    let slot = |(number, (name, array)): (usize, &(String, Array))| {
        let contents = array.contents(name, seed);
        let upload =
            |data: &Data| buffer_with(device, data.as_bytes(), wgpu::BufferUsages::COPY_SRC);
        let red_zone = red_zone.saturating_add(3).min(largest.saturating_sub(array.size())) & !3;
        let slot = Slot {
            array: array.clone(),
            pristine: contents.as_ref().map(upload),
            contents,
            exact: Named::new(device, name, array, 0),
            guarded: (red_zone > 0).then(|| Named::new(device, name, array, red_zone)),
            number: number as u32,
        };
        (name.clone(), slot)
    };
    checked(device, || (first..).zip(arrays).map(slot).collect()).await
}

impl Slot {
    fn word(&self, poison: Poison) -> u32 {
        match poison {
            Poison::Nan => u32::MAX,
            Poison::Finite => (0x4249 + self.number % 256) * 0x1_0001,
        }
    }

    /// The bits of one poisoned element. Both halves of a poisoned word are the same.
    pub fn poison_bits(&self, poison: Poison) -> u32 {
        self.word(poison) >> if self.array.element == ElementType::F16 { 16 } else { 0 }
    }

    /// Encodes the copy that gives a filled buffer its first contents again.
    pub fn restore(&self, encoder: &mut wgpu::CommandEncoder, target: &Named) {
        if let Some(pristine) = &self.pristine {
            encoder.copy_buffer_to_buffer(pristine, 0, &target.buffer, 0, target.size);
        }
    }

    /// Poisons all of `target` that [`restore`](Self::restore) leaves alone.
    pub fn poison(&self, queue: &wgpu::Queue, target: &Named, poison: Poison) {
        let start = if self.pristine.is_some() { target.size } else { 0 };
        let words = vec![self.word(poison); ((target.buffer.size() - start) / 4) as usize];
        if !words.is_empty() {
            queue.write_buffer(&target.buffer, start, bytemuck::cast_slice(&words));
        }
    }

    /// Looks for writes in the red zone, which is `words`.
    pub fn overrun(&self, name: &str, words: Vec<u32>, poison: Poison) -> Option<Overrun> {
        let word = self.word(poison);
        words.iter().find(|&&found| found != word)?;
        let size = self.array.element.size();
        let zone = Data::from_words(self.array.element, words.len() * 4 / size, words);
        let mut written = (0..zone.len()).filter(|&i| zone.bits(i) != self.poison_bits(poison));
        let offset = self.exact.size + (written.next()? * size) as u64;
        Some(Overrun {
            buffer: name.to_owned(),
            len: self.exact.len,
            index: offset / size as u64,
            offset,
            count: 1 + written.count() as u64,
        })
    }
}
