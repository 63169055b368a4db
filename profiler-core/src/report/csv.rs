//! Spans and the kernel table as CSV.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::kernels::Kernels;
use super::warnings::caveats;
use super::warnings::coverage;
use crate::timeline::{Metric, Metrics};
use crate::{Reason, Span, SpanKind, Timeline};

const HEADER: &str = "kind,name,id,parent,device,thread,host_start_ns,host_end_ns,\
    gpu_start_ns,gpu_end_ns,busy_ns,self_ns,delay_ns,not_measured,partial,\
    bytes,flops,elements,invocations,category,module,file,line,\
    generics,dispatches,indirect,workgroups,workgroups_x,workgroups_y,workgroups_z,\
    target_width,target_height,target_samples,vertex_invocations,primitives,fragments";

/// The metrics of the last columns of [`HEADER`].
const OF_DRAWING: [Metric; 6] = [
    Metric::TargetWidth,
    Metric::TargetHeight,
    Metric::TargetSamples,
    Metric::VertexInvocations,
    Metric::Primitives,
    Metric::Fragments,
];

const KERNEL_HEADER: &str = "kind,name,device,calls,timed_calls,total_ns,mean_ns,median_ns,p99_ns,\
    share,indirect,workgroups,workgroups_x,workgroups_y,workgroups_z";

pub(super) fn write(run: &Timeline, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let header = with_commands(HEADER);
    write!(out, "{header}\r\n")?;
    let devices: Vec<_> = (0..run.devices.len()).map(|at| run.device_name(at)).collect();
    for span in run.spans() {
        row(&mut out, span, &devices[usize::from(span.data().device)])?;
    }
    for pause in &run.pauses {
        let device = run.device_index(pause.device).map_or("", |device| &devices[device]);
        let rest = ",".repeat(header.matches(',').count() - 7);
        write!(out, "paused,,,,{},,{},{}{rest}\r\n", Text(device), pause.start, pause.end)?;
    }
    notes(out, &header, caveats(run))
}

impl Kernels {
    /// Writes a row for each kernel, a row of kind `draw` for each render pipeline, and then a row of kind `note` for each loss and warning.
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
        let header = with_commands(KERNEL_HEADER);
        write!(out, "{header}\r\n")?;
        for device in &summary.devices {
            for row in summary.kernels_of(device).iter().chain(&device.pipelines) {
                let (name, device) = (Text(row.display_name()), Text(&device.name));
                write!(
                    out,
                    "{},{name},{device},{},{}",
                    row.kind().key(),
                    row.calls(),
                    row.stats.timed
                )?;
                for time in [row.total(), row.mean(), row.median(), row.p99()] {
                    write!(out, ",{}", Maybe(time.map(|time| time.as_nanos())))?;
                }
                let (share, workgroups) = (Maybe(row.share()), Maybe(row.workgroups()));
                write!(
                    out,
                    ",{share},{},{workgroups},{}",
                    row.indirect(),
                    Sides(row.dispatch_size())
                )?;
                commands(&mut out, row.commands())?;
            }
        }
        let losses = summary.losses.iter().map(|loss| format!("{loss}."));
        let coverage = summary.devices.iter().find_map(|device| coverage(&device.info));
        notes(out, &header, losses.chain(summary.warnings.clone()).chain(coverage.map(Into::into)))
    }
}

fn command_metrics() -> impl Iterator<Item = Metric> {
    Metric::ALL.iter().copied().filter(|metric| metric.is_command())
}

fn with_commands(header: &str) -> String {
    command_metrics().fold(header.to_owned(), |header, metric| header + ",all_" + metric.key())
        + ",at_least"
}

/// Writes the cells that [`with_commands`] names, and ends the row.
fn commands(out: &mut dyn Write, commands: &Metrics) -> io::Result<()> {
    command_metrics().try_for_each(|metric| write!(out, ",{}", Maybe(commands.get(metric))))?;
    let partial: Vec<_> =
        command_metrics().filter(|&metric| commands.is_partial(metric)).map(Metric::key).collect();
    write!(out, ",{}\r\n", partial.join(" "))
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
    OF_DRAWING
        .iter()
        .try_for_each(|&metric| write!(out, ",{}", Maybe(data.metrics.get(metric))))?;
    commands(out, span.commands())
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
