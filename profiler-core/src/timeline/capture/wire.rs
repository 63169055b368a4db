//! The numbers, strings and lists that a block is made of.

use std::time::Duration;

use crate::timeline::counts::Stage;
use crate::timeline::data::SpanKind;
use crate::timeline::host::HostKind;
use crate::timeline::metric::{Metric, Metrics};
use crate::timeline::reason::Reason;
use crate::timeline::totals::Pool;

/// The version of the layout that is written. Every earlier one is read too.
pub(super) const VERSION: u32 = 3;

/// Merging looks devices and resources up one by one, so their number must stay small.
pub(super) const MAX_SERIES: usize = 4096;

/// A kind is stored as its place in this list.
pub(super) const SPAN_KINDS: [SpanKind; 6] = [
    SpanKind::Function,
    SpanKind::Pass,
    SpanKind::Kernel,
    SpanKind::Copy,
    SpanKind::Group,
    SpanKind::Draw,
];
pub(super) const STAGES: [Stage; 3] = [Stage::Compute, Stage::Vertex, Stage::Fragment];
pub(super) const POOLS: [Pool; 3] = [Pool::None, Pool::Direct, Pool::Nested];

/// What is wrong with a block.
pub(crate) type Result<T> = std::result::Result<T, &'static str>;

const ENDS_EARLY: &str = "a block ends inside an item";
pub(super) const OUT_OF_RANGE: &str = "a number is out of range";

/// The CRC-32 of zlib and PNG.
pub(super) fn crc32(bytes: &[u8]) -> u32 {
    static TABLE: [u32; 256] = {
        let mut table = [0; 256];
        let mut index = 0;
        while index < table.len() {
            let (mut value, mut bit) = (index as u32, 0);
            while bit < 8 {
                value = (value >> 1) ^ (0xedb8_8320 * (value & 1));
                bit += 1;
            }
            table[index] = value;
            index += 1;
        }
        table
    };
    !bytes.iter().fold(!0, |crc: u32, &byte| (crc >> 8) ^ TABLE[usize::from(crc as u8 ^ byte)])
}

#[derive(Default)]
pub(crate) struct Writer {
    pub bytes: Vec<u8>,
    keys: Vec<&'static str>,
}

impl Writer {
    pub fn uint(&mut self, value: impl Into<u128>) {
        let mut value = value.into();
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }

    pub fn int(&mut self, value: impl Into<i128>) {
        let value = value.into();
        self.uint(((value << 1) ^ (value >> 127)) as u128);
    }

    /// Writes the step from `last` to `value`, which becomes `last`.
    pub fn step(&mut self, last: &mut u64, value: u64) {
        self.int(value.wrapping_sub(std::mem::replace(last, value)) as i64);
    }

    /// Writes the place of `value` in `all`.
    pub fn choice<T: PartialEq>(&mut self, all: &[T], value: T) {
        self.uint(all.iter().take_while(|&other| *other != value).count() as u64);
    }

    pub fn duration(&mut self, time: Duration) {
        self.uint(u64::try_from(time.as_nanos()).unwrap_or(u64::MAX));
    }

    pub fn float(&mut self, value: f64) {
        self.bytes.extend(value.to_le_bytes());
    }

    pub fn text(&mut self, text: &str) {
        self.uint(text.len() as u64);
        self.bytes.extend(text.as_bytes());
    }

    /// Writes the key of a reason, metric or kind of call. Its text comes once in a section.
    pub fn key(&mut self, key: &'static str) {
        let known = self.keys.iter().position(|&known| known == key);
        self.uint(known.unwrap_or(self.keys.len()) as u64);
        if known.is_none() {
            self.keys.push(key);
            self.text(key);
        }
    }

    pub fn reason(&mut self, reason: Reason) {
        self.key(reason.key());
    }

    pub fn metrics(&mut self, metrics: &Metrics) {
        self.list(metrics.iter(), |w, (metric, amount)| {
            w.key(metric.key());
            w.uint(u128::from(amount) << 1 | u128::from(metrics.is_partial(metric)));
        });
    }

    /// Writes a section that a reader can skip. A section that holds only zeros, such as an empty
    /// list, is left out.
    pub fn section(&mut self, tag: &str, write: &mut dyn FnMut(&mut Self)) {
        let mut section = Self::default();
        write(&mut section);
        if section.bytes.iter().any(|&byte| byte != 0) {
            self.text(tag);
            self.uint(section.bytes.len() as u64);
            self.bytes.append(&mut section.bytes);
        }
    }

    pub fn option<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.uint(value.is_some());
        if let Some(value) = value {
            write(self, value);
        }
    }

    pub fn list<I>(&mut self, items: I, mut write: impl FnMut(&mut Self, I::Item))
    where
        I: IntoIterator<IntoIter: ExactSizeIterator>,
    {
        let items = items.into_iter();
        self.uint(items.len() as u64);
        items.for_each(|item| write(self, item));
    }
}

/// What a key means to this release. A key from a later one means nothing.
#[derive(Clone, Copy)]
pub(crate) struct Meaning {
    pub reason: Option<Reason>,
    pub metric: Option<Metric>,
    pub host_kind: Option<HostKind>,
}

pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    pub version: u32,
    keys: Vec<Meaning>,
    /// The tag and the bytes of each section of a block of version 3.
    sections: Vec<(&'a [u8], &'a [u8])>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], version: u32) -> Self {
        Self { bytes, version, keys: Vec::new(), sections: Vec::new() }
    }

    /// From version 3 on, splits the rest of the block into its sections.
    pub fn find_sections(&mut self) -> Result<()> {
        while self.version >= 3 && !self.bytes.is_empty() {
            let section = (self.slice()?, self.slice()?);
            self.sections.push(section);
        }
        Ok(())
    }

    /// Reads the section with this `tag`, which the version `since` added. A missing one has its
    /// default. Before version 3 the sections have no tags, and must be read in their order.
    pub fn section<T: Default>(
        &mut self,
        tag: &str,
        since: u32,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let found = self.sections.iter().find(|section| section.0 == tag.as_bytes());
        let mut own = found.map(|section| Self::new(section.1, self.version));
        let untagged = (since..3).contains(&self.version).then_some(self);
        own.as_mut().or(untagged).map_or_else(|| Ok(T::default()), read)
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    fn slice(&mut self) -> Result<&'a [u8]> {
        let length: usize = self.uint()?;
        self.bytes.split_off(..length).ok_or(ENDS_EARLY)
    }

    pub fn uint<T: TryFrom<u128>>(&mut self) -> Result<T> {
        let mut value = 0;
        for shift in (0..128).step_by(7) {
            let byte = *self.bytes.split_off_first().ok_or(ENDS_EARLY)?;
            let bits = u128::from(byte & 0x7f);
            if (bits << shift) >> shift != bits {
                break;
            }
            value |= bits << shift;
            if byte < 0x80 {
                return T::try_from(value).map_err(|_| OUT_OF_RANGE);
            }
        }
        Err(OUT_OF_RANGE)
    }

    /// A number below `count`.
    pub fn index(&mut self, count: usize) -> Result<usize> {
        Some(self.uint()?).filter(|&index| index < count).ok_or(OUT_OF_RANGE)
    }

    pub fn choice<T: Copy>(&mut self, all: &[T]) -> Result<T> {
        Ok(all[self.index(all.len())?])
    }

    pub fn duration(&mut self) -> Result<Duration> {
        self.uint().map(Duration::from_nanos)
    }

    /// Reads a field that `version` added. An earlier file has its default.
    pub fn since<T: Default>(
        &mut self,
        version: u32,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.version >= version { read(self) } else { Ok(T::default()) }
    }

    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.index(2)? == 1)
    }

    pub fn int<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let value: u128 = self.uint()?;
        T::try_from((value >> 1) as i128 ^ -((value & 1) as i128)).map_err(|_| OUT_OF_RANGE)
    }

    pub fn step(&mut self, last: &mut u64) -> Result<u64> {
        *last = last.wrapping_add_signed(self.int()?);
        Ok(*last)
    }

    /// A start, as a step from `last`, and a length. Returns the start and the end.
    pub fn interval(&mut self, last: &mut u64) -> Result<(u64, u64)> {
        let start = self.step(last)?;
        Ok((start, start.checked_add(self.uint()?).ok_or(OUT_OF_RANGE)?))
    }

    pub fn sides(&mut self) -> Result<[u32; 3]> {
        Ok([self.uint()?, self.uint()?, self.uint()?])
    }

    pub fn float(&mut self) -> Result<f64> {
        let (bytes, rest) = self.bytes.split_first_chunk().ok_or(ENDS_EARLY)?;
        self.bytes = rest;
        Ok(f64::from_le_bytes(*bytes))
    }

    pub fn text(&mut self) -> Result<String> {
        str::from_utf8(self.slice()?).map(str::to_owned).map_err(|_| "a name is not UTF-8")
    }

    pub fn key(&mut self) -> Result<Meaning> {
        let index = self.index(self.keys.len() + 1)?;
        if index == self.keys.len() {
            let key = self.text()?;
            self.keys.push(Meaning {
                reason: Reason::from_key(&key),
                metric: Metric::from_key(&key),
                host_kind: HostKind::ALL.into_iter().find(|kind| kind.key() == key),
            });
        }
        Ok(self.keys[index])
    }

    pub fn reason(&mut self) -> Result<Reason> {
        self.key()?.reason.ok_or("a reason is unknown, perhaps from a newer release")
    }

    /// Leaves out the metrics that this release does not know.
    pub fn metrics(&mut self) -> Result<Metrics> {
        let mut metrics = Metrics::default();
        for _ in 0..self.uint::<u64>()? {
            let (metric, bits) = (self.key()?.metric, self.uint::<u128>()?);
            let amount = u64::try_from(bits >> 1).map_err(|_| OUT_OF_RANGE)?;
            if let Some(metric) = metric {
                metrics.add_at_least(metric, amount, bits & 1 == 0);
            }
        }
        Ok(metrics)
    }

    pub fn option<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.flag()?.then(|| read(self)).transpose()
    }

    /// Every item takes at least a byte, so a false count soon fails, and reserves no memory.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..self.uint::<u64>()? {
            items.push(read(self)?);
        }
        Ok(items)
    }
}
