//! Writes to standard error on Windows without the standard library's lock.
#![allow(unsafe_code, reason = "a console takes UTF-16 through a call of its own")]

use std::io::{self, IsTerminal, Write};
use std::os::windows::io::{AsHandle, AsRawHandle, RawHandle};

#[link(name = "kernel32")]
unsafe extern "system" {
    fn WriteConsoleW(
        console: RawHandle,
        text: *const u16,
        length: u32,
        written: *mut u32,
        reserved: usize,
    ) -> i32;
}

pub(crate) fn write_unlocked(text: &str) -> io::Result<()> {
    let mut file = std::fs::File::from(io::stderr().as_handle().try_clone_to_owned()?);
    let wide: Vec<u16> = text.encode_utf16().collect();
    // SAFETY: the handle is open, and `wide` has the length that is given.
    let to_console = || unsafe {
        WriteConsoleW(file.as_raw_handle(), wide.as_ptr(), wide.len() as u32, &mut 0, 0)
    };
    if file.is_terminal() && to_console() != 0 { Ok(()) } else { file.write_all(text.as_bytes()) }
}
