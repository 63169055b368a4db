//! The snapshot file. Its fixed numbers are little-endian.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 8 | [`MAGIC`] |
//! | 4 | The version |
//! | 4 | The length of the description |
//! | 8 | The checksum of the description |
//! | | The description, in the order of `encode.rs` |
//! | | For each buffer and then each texture, its pages before the dispatch and, if it changed, after |

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use super::data::Snapshot;
use super::error::LoadError;
use super::pages::{self, Checksum};
use super::{decode, encode};
use crate::platform::files;

/// The first byte is not ASCII, so that no tool takes the file for text.
const MAGIC: [u8; 8] = *b"\x89GPUSNAP";
const VERSION: u32 = 1;

/// Shaders are far smaller, and a false length must not use up the memory.
const MAX_DESCRIPTION: u32 = 64 << 20;

const BUFFER_BYTES: usize = 1 << 20;

fn checksum(bytes: &[u8]) -> [u8; 8] {
    let mut sum = Checksum::default();
    sum.add(bytes);
    sum.0.to_le_bytes()
}

fn damaged<T>(problem: &'static str) -> Result<T, LoadError> {
    Err(LoadError::Damaged { problem })
}

impl Snapshot {
    /// Writes it to a file, by custom with the extension `gpusnap`. The file is replaced as a whole
    /// or not at all.
    ///
    /// # Errors
    /// If the file cannot be written, or its fields were changed so that they disagree.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        files::replace(path.as_ref(), |file| {
            self.save_to(BufWriter::with_capacity(BUFFER_BYTES, file))
        })
    }

    /// Writes what [`save`](Self::save) would put in a file.
    ///
    /// # Errors
    /// As for `save`.
    pub fn save_to(&self, mut out: impl Write) -> io::Result<()> {
        self.write(&mut out)
    }

    /// Reads a file, which may come from another machine or another wgpu version.
    ///
    /// # Errors
    /// If the file cannot be read, is no snapshot, is damaged, or is over the limit of
    /// [`MAX_BYTES`](super::MAX_BYTES).
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::load_from(BufReader::with_capacity(BUFFER_BYTES, File::open(path)?))
    }

    /// Reads what [`save_to`](Self::save_to) wrote, up to the end of `input`.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn load_from(mut input: impl Read) -> Result<Self, LoadError> {
        match Self::read(&mut input) {
            Err(LoadError::Io(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                damaged("it is cut short")
            }
            other => other,
        }
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let invalid = |problem: String| io::Error::new(io::ErrorKind::InvalidInput, problem);
        let description = encode::description(self);
        let length = u32::try_from(description.len()).ok().filter(|&it| it <= MAX_DESCRIPTION);
        let length = length.ok_or_else(|| invalid("the shader is larger than 64 MiB".into()))?;
        // The fields are public, and a file that no reader accepts must not replace a good one.
        decode::description(&description, VERSION).map_err(|it| invalid(it.0.to_string()))?;
        let header: [&[u8]; 4] =
            [&MAGIC, &VERSION.to_le_bytes(), &length.to_le_bytes(), &checksum(&description)];
        out.write_all(&header.concat())?;
        out.write_all(&description)?;
        let buffers = self.buffers.iter().map(|buffer| &buffer.contents);
        for contents in buffers.chain(self.textures.iter().map(|texture| &texture.contents)) {
            if contents.after().len() != contents.before.len() {
                return Err(invalid("contents differ in length before and after".into()));
            }
            pages::write(out, &contents.before, None)?;
            if let Some(changed) = &contents.changed {
                pages::write(out, changed, Some(&contents.before))?;
            }
        }
        out.flush()
    }

    fn read(input: &mut dyn Read) -> Result<Self, LoadError> {
        if up_to(input, MAGIC.len() as u32)? != MAGIC {
            return Err(LoadError::NotASnapshot);
        }
        let version = u32::from_le_bytes(array(input)?);
        if version != VERSION {
            return Err(LoadError::UnknownVersion { version });
        }
        let (length, sum) = (u32::from_le_bytes(array(input)?), array(input)?);
        if length > MAX_DESCRIPTION {
            return damaged("the length of its description is out of range");
        }
        let description = up_to(input, length)?;
        if description.len() < length as usize {
            return damaged("it is cut short");
        }
        if checksum(&description) != sum {
            return damaged("its description has the wrong checksum");
        }
        let (mut snapshot, stored) =
            decode::description(&description, version).map_err(|problem| problem.0)?;
        let buffers = snapshot.buffers.iter_mut().map(|buffer| &mut buffer.contents);
        let textures = snapshot.textures.iter_mut().map(|texture| &mut texture.contents);
        for (contents, stored) in buffers.chain(textures).zip(stored) {
            let length = usize::try_from(stored.bytes);
            let length = length.map_err(|_| io::Error::from(io::ErrorKind::OutOfMemory))?;
            let mut read = |base| match pages::read(input, length, base)? {
                Some(bytes) => Ok(bytes),
                None => damaged("a buffer or texture has the wrong checksum"),
            };
            contents.before = read(None)?;
            contents.changed =
                stored.is_changed.then(|| read(Some(&contents.before))).transpose()?;
        }
        if up_to(input, 1)?.is_empty() { Ok(snapshot) } else { damaged("it goes on after its end") }
    }
}

fn array<const N: usize>(input: &mut dyn Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

/// The next `length` bytes, or fewer at the end of the input.
fn up_to(input: &mut dyn Read, length: u32) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(length.into()).read_to_end(&mut bytes).map(|_| bytes)
}
