//! The buffers and textures of a tuning run: their first contents, their red zones, and how both
//! are restored.

use std::collections::BTreeMap;

use super::rejection::Overrun;
use crate::kernel::device::checked;
use crate::kernel::named::{Named, Resources};
use crate::kernel::schema::Schema;
use crate::kernel::{Array, Data, Error};
use crate::shader::reflect::scalar::Scalar;
use crate::{Profiler, wgpu};

/// What red zones and unfilled buffers hold in one run. It takes two runs to see every write, since
/// a kernel may write the very value that is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Poison {
    /// All bits set: a NaN in every float type, which spreads from a stray read to the output.
    Nan,
    /// An ordinary number, about 50 as `f32` and 3 as `f16`, and a different one in each buffer.
    /// Arithmetic and copies leave a NaN's bits as they were, but not these.
    Finite,
}

#[derive(Clone)]
pub(super) struct Slot {
    pub schema: Schema,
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

/// Makes the buffers and textures that timed runs use, with nothing in them yet.
pub(super) async fn allocate(
    device: &wgpu::Device,
    arrays: &[(String, Array)],
) -> Result<Resources, Error> {
    arrays.iter().try_for_each(|(name, array)| array.validate(name, device))?;
    let named =
        |(name, array): &(String, Array)| (name.clone(), Named::new(device, name, array, 0));
    checked(device, || arrays.iter().map(named).collect()).await
}

/// Gives them contents and red zones. They are numbered from `first`, for a poison each.
pub(super) async fn fill(
    profiler: &Profiler,
    resources: &Resources,
    first: usize,
    red_zone: u64,
    describe: impl Fn(&str, &Array) -> Result<(Schema, Option<Data>), Error>,
) -> Result<Slots, Error> {
    let (device, limits) = (profiler.device(), profiler.device().limits());
    let largest = limits.max_buffer_size.min(limits.max_storage_buffer_binding_size);
    let slot = |(number, (name, exact)): (usize, (&String, &Named))| {
        let (schema, contents) = describe(name, &exact.array)?;
        let room = exact.buffer().map_or(0, |buffer| largest.saturating_sub(buffer.size()));
        let red_zone = red_zone.saturating_add(3).min(room) & !3;
        let slot = Slot {
            schema,
            pristine: contents.as_ref().map(|data| exact.stage(device, profiler.queue(), data)),
            contents,
            exact: exact.clone(),
            guarded: (red_zone > 0).then(|| Named::new(device, name, &exact.array, red_zone)),
            number: number as u32,
        };
        Ok((name.clone(), slot))
    };
    checked(device, || (first..).zip(resources).map(slot).collect()).await?
}

impl Slot {
    /// Both halves are the same, and no byte is the same in the two poisons.
    fn word(&self, poison: Poison) -> u32 {
        match poison {
            Poison::Nan => u32::MAX,
            Poison::Finite => (0x4249 + self.number % 128) * 0x1_0001,
        }
    }

    /// Gives it other first contents.
    pub fn refill(&mut self, profiler: &Profiler, contents: Data) {
        self.pristine = Some(self.exact.stage(profiler.device(), profiler.queue(), &contents));
        self.contents = Some(contents);
    }

    /// Whether the value of this kind at `offset` is still poison.
    pub fn is_poison(&self, poison: Poison, bytes: &[u8], offset: usize, scalar: Scalar) -> bool {
        let word = self.word(poison).to_le_bytes();
        (offset..offset + scalar.size()).all(|at| bytes[at] == word[at % 4])
    }

    /// Encodes the copy that gives a filled buffer its first contents again.
    pub fn restore(&self, encoder: &mut wgpu::CommandEncoder, target: &Named) {
        if let Some(pristine) = &self.pristine {
            target.upload(encoder, pristine);
        }
    }

    /// Poisons all of `target` that [`restore`](Self::restore) leaves alone.
    pub fn poison(&self, queue: &wgpu::Queue, target: &Named, poison: Poison) {
        let size = target.array.size();
        let start = if self.pristine.is_some() { size } else { 0 };
        let words = vec![self.word(poison); ((size + target.red_zone() - start) / 4) as usize];
        if !words.is_empty() {
            target.write(queue, start, &words);
        }
    }

    /// Looks for writes in the red zone, which is `words`.
    pub fn overrun(&self, words: &[u32], poison: Poison) -> Option<Overrun> {
        words.iter().find(|&&found| found != self.word(poison))?;
        let (array, bytes) = (&self.exact.array, bytemuck::cast_slice(words));
        let (scalar, size) = (array.element.scalar(), array.element.size());
        let offsets = (0..4 * words.len()).step_by(size);
        let mut written = offsets.filter(|&at| !self.is_poison(poison, bytes, at, scalar));
        let offset = array.size() + written.next()? as u64;
        Some(Overrun {
            buffer: self.schema.name.clone(),
            len: array.len(),
            index: offset / size as u64,
            place: self.schema.place(offset as usize),
            offset,
            count: 1 + written.count() as u64,
        })
    }
}
