//! What every output but the log has in common.

use std::io::{self, Write};

use crate::timeline::Timeline;
use crate::timeline::capture::CaptureWriter;

/// Takes one run's results, a piece at a time. After an error it is not used again.
pub(super) trait Sink: Send {
    fn write(&mut self, results: &Timeline) -> io::Result<()>;

    fn finish(self: Box<Self>) -> io::Result<()>;
}

impl<W: Write + Send> Sink for CaptureWriter<W> {
    fn write(&mut self, results: &Timeline) -> io::Result<()> {
        CaptureWriter::write(self, results)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        CaptureWriter::finish(*self)
    }
}
