//! The numbers, strings and lists that a block is made of.

use std::time::Duration;

use crate::timeline::data::SpanKind;
use crate::timeline::reason::Reason;

/// The version of the layout that is written. Every earlier one is read too.
pub(super) const VERSION: u32 = 2;

/// Merging looks devices and resources up one by one, so their number must stay small.
pub(super) const MAX_SERIES: usize = 4096;

/// A kind is stored as its place in this list.
pub(super) const SPAN_KINDS: [SpanKind; 5] =
    [SpanKind::Function, SpanKind::Pass, SpanKind::Kernel, SpanKind::Copy, SpanKind::Group];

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
    reasons: Vec<Reason>,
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

    /// By key, not by position in the enum, which may change.
    pub fn reason(&mut self, reason: Reason) {
        let known = self.reasons.iter().position(|&known| known == reason);
        self.uint(known.unwrap_or(self.reasons.len()) as u64);
        if known.is_none() {
            self.reasons.push(reason);
            self.text(reason.key());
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

pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    pub version: u32,
    reasons: Vec<Reason>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], version: u32) -> Self {
        Self { bytes, version, reasons: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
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

    pub fn float(&mut self) -> Result<f64> {
        let (bytes, rest) = self.bytes.split_first_chunk().ok_or(ENDS_EARLY)?;
        self.bytes = rest;
        Ok(f64::from_le_bytes(*bytes))
    }

    pub fn text(&mut self) -> Result<String> {
        let length: usize = self.uint()?;
        let bytes = self.bytes.split_off(..length).ok_or(ENDS_EARLY)?;
        str::from_utf8(bytes).map(str::to_owned).map_err(|_| "a name is not UTF-8")
    }

    pub fn reason(&mut self) -> Result<Reason> {
        let index = self.index(self.reasons.len() + 1)?;
        if index == self.reasons.len() {
            let reason = Reason::from_key(&self.text()?);
            self.reasons.push(reason.ok_or("a reason is unknown, perhaps from a newer release")?);
        }
        Ok(self.reasons[index])
    }

    pub fn option<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.flag()?.then(|| read(self)).transpose()
    }

    /// Every item takes at least a byte, so a false count soon fails, and reserves no memory.
    pub fn list<T, C: FromIterator<T>>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        (0..self.uint::<u64>()?).map(|_| read(self)).collect()
    }
}
