//! Stores the contents of a buffer or texture as the pages in which they differ from a base.
//!
//! The base of the bytes before the dispatch is zero, and that of the bytes after it is those
//! before. Libraries bind large pools of which they use little, and their files stay small that way.

use std::io::{self, Read, Write};

pub(super) const PAGE: usize = 4096;

static ZEROS: [u8; PAGE] = [0; PAGE];

/// A checksum that takes eight bytes at a time. A CRC by table would take seconds for a large
/// snapshot, and most of a minute in the debug build of the user's program.
///
/// Each step can be undone, so a change within one word always changes the sum.
#[derive(Clone, Copy, Default)]
pub(super) struct Checksum(pub u64);

impl Checksum {
    /// A last word that is short is filled up with zeros.
    pub fn add(&mut self, bytes: &[u8]) {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let (words, rest) = bytes.as_chunks();
        let mut last = [0; 8];
        last[..rest.len()].copy_from_slice(rest);
        for words in [words, &[last]] {
            for word in words {
                self.0 = (self.0 ^ u64::from_le_bytes(*word)).wrapping_mul(ODD).rotate_left(29) ^ 1;
            }
        }
    }
}

/// Writes a bit for each page, then the pages whose bit is set, then a checksum of both.
/// `base` is as long as `bytes`.
pub(super) fn write(out: &mut dyn Write, bytes: &[u8], base: Option<&[u8]>) -> io::Result<()> {
    let mut map = vec![0_u8; bytes.len().div_ceil(PAGE * 8)];
    let mut stored = Vec::new();
    for (index, page) in bytes.chunks(PAGE).enumerate() {
        let base = base.map_or(&ZEROS[..], |base| &base[index * PAGE..]);
        if *page != base[..page.len()] {
            map[index / 8] |= 1 << (index % 8);
            stored.push(page);
        }
    }
    let mut sum = Checksum::default();
    for part in [&map[..]].into_iter().chain(stored) {
        sum.add(part);
        out.write_all(part)?;
    }
    out.write_all(&sum.0.to_le_bytes())
}

/// Reads what [`write`] wrote. `None` if the checksum is wrong.
pub(super) fn read(
    input: &mut dyn Read,
    length: usize,
    base: Option<&[u8]>,
) -> io::Result<Option<Vec<u8>>> {
    let mut map = vec![0_u8; length.div_ceil(PAGE * 8)];
    input.read_exact(&mut map)?;
    let mut sum = Checksum::default();
    sum.add(&map);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length)?;
    let mut page = [0; PAGE];
    for index in 0..length.div_ceil(PAGE) {
        let page = &mut page[..PAGE.min(length - index * PAGE)];
        if map[index / 8] & (1 << (index % 8)) == 0 {
            let base = base.map_or(&ZEROS[..], |base| &base[index * PAGE..]);
            bytes.extend_from_slice(&base[..page.len()]);
        } else {
            input.read_exact(page)?;
            sum.add(page);
            bytes.extend_from_slice(page);
        }
    }
    let mut expected = [0; 8];
    input.read_exact(&mut expected)?;
    Ok((sum.0.to_le_bytes() == expected).then_some(bytes))
}
