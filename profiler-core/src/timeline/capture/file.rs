//! Saving and loading: the header, and the framing of blocks.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use super::error::LoadError;
use super::wire::{MAX_SERIES, Reader, VERSION, crc32};
use super::{decode, encode};
use crate::timeline::store::Timeline;

const MAGIC: &[u8; 8] = b"\x89GPUPROF";

/// The largest file that `Timeline::load` reads.
pub(super) const MAX_FILE: u64 = 1 << 30;
pub(super) const MAX_BLOCK: u32 = 1 << 28;
/// The most items of one list in a block, and so the most that a cut can take from before it.
const BLOCK_ITEMS: usize = 4096;

impl Timeline {
    /// Saves it without loss, in a format that later releases will read.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::platform::files::replace(path.as_ref(), |file| self.save_to(file))
    }

    /// As [`save`](Self::save), to any writer. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn save_to(&self, out: impl Write) -> io::Result<()> {
        let mut writer = CaptureWriter::new(out)?;
        writer.write(self)?;
        writer.finish()
    }

    /// Loads a capture of up to 1 GiB. One that a crash [cut short](Self::is_cut_short) loads up to
    /// the cut.
    ///
    /// # Errors
    /// If the file cannot be read, or is no capture, corrupt, too large or from a newer release.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = path.as_ref();
        let named =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        let file = File::open(path).map_err(named)?;
        if file.metadata().map_err(named)?.len() > MAX_FILE {
            return Err(LoadError::TooLarge { limit: MAX_FILE });
        }
        Self::load_from(file, MAX_FILE).map_err(|error| match error {
            LoadError::Io(error) => named(error).into(),
            other => other,
        })
    }

    /// As [`load`](Self::load), from any reader, and refusing more than `max_bytes`.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn load_from(input: impl Read, max_bytes: u64) -> Result<Self, LoadError> {
        Self::load_newest(input, max_bytes, None)
    }

    /// Given `max_spans`, it evicts the oldest spans as it reads, so that it needs bounded memory.
    pub(crate) fn load_newest(
        input: impl Read,
        limit: u64,
        max_spans: Option<usize>,
    ) -> Result<Self, LoadError> {
        let mut source = CaptureInput {
            input: BufReader::new(input),
            offset: 0,
            limit,
            max_spans,
            bytes: Vec::new(),
        };
        let mut timeline = Self::default();
        // Captures may be joined end to end.
        while let Some(version) = source.header()? {
            if !source.blocks(version, &mut timeline)? {
                timeline.cut_short = true;
                break;
            }
        }
        Ok(timeline)
    }

    /// Whether it comes from a capture that lacks its end, as after a crash.
    #[must_use]
    pub fn is_cut_short(&self) -> bool {
        self.cut_short
    }
}

/// Writes one capture from one timeline after another. Loading it gives their merge.
pub(crate) struct CaptureWriter<W: Write> {
    pub(super) out: W,
}

impl<W: Write> CaptureWriter<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        Ok(Self { out })
    }

    /// Appends `chunk` and flushes, so that a crash from here on cannot take it.
    pub fn write(&mut self, chunk: &Timeline) -> io::Result<()> {
        if chunk.devices.len().max(chunk.resources.len()) > MAX_SERIES {
            let why = format!("a capture holds at most {MAX_SERIES} devices and as many resources");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        let lists = [
            chunk.spans.len(),
            chunk.brackets.len(),
            chunk.events.len(),
            chunk.counters.len(),
            chunk.frames.len(),
            chunk.memory.len(),
            chunk.host.len(),
            chunk.pauses.len(),
        ];
        let samples = chunk.resources.iter().map(|resource| resource.samples.len());
        let parts = samples.chain(lists).max().unwrap_or(0).div_ceil(BLOCK_ITEMS).max(1);
        for part in 0..parts {
            self.block(&encode::block(chunk, part, parts))?;
        }
        self.out.flush()
    }

    /// Marks the capture as whole.
    pub fn finish(mut self) -> io::Result<()> {
        self.block(&[])?;
        self.out.flush()
    }

    pub(super) fn block(&mut self, payload: &[u8]) -> io::Result<()> {
        let length = u32::try_from(payload.len()).ok().filter(|&length| length <= MAX_BLOCK);
        let length = length.ok_or_else(|| {
            let why = "a block of the capture exceeds 256 MiB; shorten names and event data";
            io::Error::new(io::ErrorKind::InvalidInput, why)
        })?;
        let fields = [length, crc32(payload)].map(u32::to_le_bytes).concat();
        self.out.write_all(&[&fields, &crc32(&fields).to_le_bytes()[..], payload].concat())
    }
}

struct CaptureInput<R> {
    input: R,
    offset: u64,
    limit: u64,
    max_spans: Option<usize>,
    bytes: Vec<u8>,
}

impl<R: Read> CaptureInput<R> {
    /// Reads the next `count` bytes into `bytes`, and says whether there were so many.
    fn fill(&mut self, count: u32) -> Result<bool, LoadError> {
        self.bytes.clear();
        // The buffer grows with what arrives, not with what a header promises.
        let wanted = u64::from(count).min((self.limit - self.offset).saturating_add(1));
        self.offset += self.input.by_ref().take(wanted).read_to_end(&mut self.bytes)? as u64;
        if self.offset > self.limit {
            return Err(LoadError::TooLarge { limit: self.limit });
        }
        Ok(self.bytes.len() == count as usize)
    }

    fn word(&self, at: usize) -> u32 {
        u32::from_le_bytes(std::array::from_fn(|index| self.bytes[at + index]))
    }

    /// Reads a header, if there is one, and returns its version.
    fn header(&mut self) -> Result<Option<u32>, LoadError> {
        let offset = self.offset;
        if !self.fill(12)? || !self.bytes.starts_with(MAGIC) {
            return match offset {
                0 => Err(LoadError::NotACapture),
                _ if self.bytes.is_empty() => Ok(None),
                _ => Err(LoadError::Corrupt { offset, problem: "there is data after the end" }),
            };
        }
        match self.word(8) {
            version @ 1..=VERSION => Ok(Some(version)),
            version => Err(LoadError::UnknownVersion { version: version.into() }),
        }
    }

    /// Merges blocks into `timeline`, and says whether the end mark came.
    fn blocks(&mut self, version: u32, timeline: &mut Timeline) -> Result<bool, LoadError> {
        loop {
            let offset = self.offset;
            let corrupt = |problem| LoadError::Corrupt { offset, problem };
            if !self.fill(12)? {
                return Ok(false);
            }
            if self.word(8) != crc32(&self.bytes[..8]) {
                return if self.only_zeros_remain()? {
                    Ok(false)
                } else {
                    Err(corrupt("a block's header fails its checksum"))
                };
            }
            let (length, checksum) = (self.word(0), self.word(4));
            if length == 0 {
                return Ok(true);
            }
            if length > MAX_BLOCK {
                return Err(corrupt("a block is larger than 256 MiB"));
            }
            if !self.fill(length)? {
                return Ok(false);
            }
            if checksum != crc32(&self.bytes) {
                return Err(corrupt("a block fails its checksum"));
            }
            let block = decode::block(&mut Reader::new(&self.bytes, version));
            timeline.merge(block.map_err(corrupt)?);
            if timeline.devices.len().max(timeline.resources.len()) > MAX_SERIES {
                return Err(corrupt(decode::TOO_MANY));
            }
            self.max_spans.into_iter().for_each(|limit| timeline.retain_newest(limit));
        }
    }

    /// After a power cut, a file system may fill the unwritten end of a file with zeros.
    fn only_zeros_remain(&mut self) -> Result<bool, LoadError> {
        while !self.bytes.is_empty() {
            if self.bytes.iter().any(|&byte| byte != 0) {
                return Ok(false);
            }
            self.fill(1 << 16)?;
        }
        Ok(true)
    }
}
