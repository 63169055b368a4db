//! Spans and the kernel table as CSV.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::kernels::Kernels;
use super::warnings::coverage;
use crate::{Reason, Span, SpanKind, Timeline};

const HEADER: &str = "kind,name,id,parent,device,thread,host_start_ns,host_end_ns,\
    gpu_start_ns,gpu_end_ns,busy_ns,self_ns,delay_ns,not_measured,partial,\
    bytes,flops,elements,invocations,category,module,file,line,\
    generics,dispatches,indirect,workgroups,workgroups_x,workgroups_y,workgroups_z";

const KERNEL_HEADER: &str = "kind,name,device,calls,timed_calls,total_ns,mean_ns,median_ns,p99_ns,\
    share,indirect,workgroups,workgroups_x,workgroups_y,workgroups_z";

impl Timeline {
    /// Writes a row for each span, then a row of kind `note` for each loss and warning.
    ///
    /// What was not measured is an empty cell. Text that a spreadsheet would run as a formula gets
    /// a `'` before it.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_csv(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::platform::files::replace(path.as_ref(), |file| self.write_csv_to(file))
    }

    /// As [`write_csv`](Self::write_csv), to any writer. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_csv_to(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        write!(out, "{HEADER}\r\n")?;
        let devices: Vec<_> = (0..self.devices.len()).map(|at| self.device_name(at)).collect();
        for span in self.spans() {
            row(&mut out, span, &devices[usize::from(span.data().device)])?;
        }
        notes(out, HEADER, self.caveats())
    }
}

impl Kernels {
    /// Writes a row for each kernel, then a row of kind `note` for each loss and warning.
    ///
    /// `total_ns` covers only the `timed_calls`. Cells are as in [`Timeline::write_csv`].
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_csv(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::platform::files::replace(path.as_ref(), |file| self.write_csv_to(file))
    }

    /// As [`write_csv`](Self::write_csv), to any writer. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_csv_to(&self, out: impl Write) -> io::Result<()> {
        let Self(summary) = self;
        let mut out = BufWriter::new(out);
        write!(out, "{KERNEL_HEADER}\r\n")?;
        for device in &summary.devices {
            for row in summary.kernels_of(device) {
                let (name, device) = (Text(row.display_name()), Text(&device.name));
                write!(out, "kernel,{name},{device},{},{}", row.calls(), row.stats.timed)?;
                for time in [row.total(), row.mean(), row.median(), row.p99()] {
                    write!(out, ",{}", Maybe(time.map(|time| time.as_nanos())))?;
                }
                let (share, workgroups) = (Maybe(row.share()), Maybe(row.workgroups()));
                write!(
                    out,
                    ",{share},{},{workgroups},{}\r\n",
                    row.indirect(),
                    Sides(row.dispatch_size())
                )?;
            }
        }
        let losses = summary.losses.iter().map(|loss| format!("{loss}."));
        let coverage = summary.devices.iter().find_map(|device| coverage(&device.info));
        notes(
            out,
            KERNEL_HEADER,
            losses.chain(summary.warnings.clone()).chain(coverage.map(Into::into)),
        )
    }
}

fn notes(
    mut out: impl Write,
    header: &str,
    notes: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    let rest = ",".repeat(header.matches(',').count() - 1);
    for note in notes {
        write!(out, "note,{}{rest}\r\n", Text(&note))?;
    }
    out.flush()
}

fn row(out: &mut impl Write, span: Span<'_>, device: &str) -> io::Result<()> {
    let (data, site) = (span.data(), span.site());
    let function = span.kind() == SpanKind::Function;
    let (gpu, dispatches) = (data.gpu.ok(), span.dispatches());
    let cells: [&dyn Display; 27] = [
        &Text(span.display_name()),
        &data.id,
        &Maybe(Some(data.parent).filter(|&parent| parent != 0)),
        &Text(device),
        &Text(&span.timeline.thread_name(data.thread)),
        &Maybe(function.then_some(data.host_start)),
        &Maybe(function.then_some(data.host_end)),
        &Maybe(gpu.map(|times| times.start)),
        &Maybe(gpu.map(|times| times.end)),
        &Maybe(gpu.map(|times| times.busy)),
        &Maybe(gpu.map(|times| times.own)),
        &Maybe(span.delay().map(|delay| delay.as_nanos())),
        &Maybe(span.not_measured().map(Reason::key)),
        &Maybe(data.partial.map(Reason::key)),
        &Maybe(data.work().bytes()),
        &Maybe(data.work().flops()),
        &Maybe(data.work().elements()),
        &Maybe(data.invocations()),
        &Maybe(site.category().map(Text)),
        &Text(site.module()),
        &Text(site.file()),
        &Maybe(Some(site.line()).filter(|&line| line > 0)),
        &Text(&data.path.generics),
        &Maybe(dispatches.map(|all| all.count())),
        &Maybe(dispatches.map(|all| all.indirect())),
        &Maybe(dispatches.and_then(|all| all.workgroups())),
        &Sides(dispatches.and_then(|all| all.size())),
    ];
    out.write_all(span.kind().key().as_bytes())?;
    cells.iter().try_for_each(|cell| write!(out, ",{cell}"))?;
    out.write_all(b"\r\n")
}

struct Maybe<T>(Option<T>);

impl<T: Display> Display for Maybe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |value| value.fmt(f))
    }
}

/// A dispatch's size as three cells.
struct Sides(Option<[u32; 3]>);

impl Display for Sides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some([x, y, z]) => write!(f, "{x},{y},{z}"),
            None => f.write_str(",,"),
        }
    }
}

/// A user's text as a cell.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = crate::text::plain(self.0);
        f.write_str("\"")?;
        // In some locales a spreadsheet splits at semicolons, and then minds no quotes of ours.
        for part in text.split_inclusive(';') {
            let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
            if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
                f.write_str("'")?;
            }
            for piece in part.split_inclusive('"') {
                f.write_str(piece)?;
                if piece.ends_with('"') {
                    f.write_str("\"")?;
                }
            }
        }
        f.write_str("\"")
    }
}
