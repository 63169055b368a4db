//! Where the result goes, and in which format.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::failure::Failure;
use crate::platform::files;
use crate::regression::terminal::for_terminal;
use crate::regression::{Error, Format, Report};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct Output {
    /// Write to FILE, whose extension picks the format unless --format does
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// text, markdown, json, html, bencher or github-action-benchmark; for the report of a capture:
    /// text, json, html, trace, csv or folded
    #[arg(short, long)]
    pub format: Option<String>,
}

impl Output {
    /// The format that was asked for, or else the one that the file's extension names.
    pub fn format(&self) -> String {
        let extension = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        let name = self.format.as_deref().or(extension).unwrap_or("text").trim().to_lowercase();
        match name.as_str() {
            "txt" | "log" | "table" => "text".into(),
            "md" => "markdown".into(),
            "htm" => "html".into(),
            _ => name,
        }
    }

    pub fn report_format(&self) -> Result<Format, Failure> {
        Ok(match self.format().as_str() {
            "text" => Format::Text,
            "markdown" => Format::Markdown,
            "json" => Format::Json,
            "html" => Format::Html,
            "bencher" => Format::Bencher,
            "github-action-benchmark" => Format::GithubActionBenchmark,
            other => {
                let known = "text, markdown, json, html, bencher or github-action-benchmark";
                return Err(format!("{other:?} is no format for this; use {known}").into());
            }
        })
    }

    /// Refuses to write over a file that the command reads.
    pub fn must_not_be(&self, input: &Path) -> Result<(), Error> {
        let real = |path: &Path| path.canonicalize().ok().filter(|path| path.is_file());
        match self.output.as_deref().and_then(real) {
            Some(output) if real(input).as_ref() == Some(&output) => Err(Error::BadSetting {
                name: "--output",
                value: output.display().to_string(),
                problem: "that is an input; name another file".into(),
            }),
            _ => Ok(()),
        }
    }

    /// `tables` as text, with long names cut if they go to a terminal that is too narrow.
    pub fn fit(&self, tables: &dyn Display) -> String {
        if self.output.is_none() { for_terminal(tables) } else { tables.to_string() }
    }

    pub fn render(&self, report: &Report, format: Format) -> String {
        if format == Format::Text { self.fit(report) } else { report.render(format) }
    }

    pub fn write(&self, text: &str) -> Result<(), Failure> {
        self.stream(&|out| out.write_all(text.as_bytes()))
    }

    /// Lets `write` fill the output bit by bit, so that a large one is never held in memory.
    pub fn stream(&self, write: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        match &self.output {
            Some(path) => Ok(files::save(path, |mut file| write(&mut file))?),
            None => unless_cut_off(write(&mut io::stdout().lock())),
        }
    }
}

pub(super) fn print(text: &[u8]) -> Result<(), Failure> {
    unless_cut_off(io::stdout().write_all(text))
}

fn unless_cut_off(written: io::Result<()>) -> Result<(), Failure> {
    match written {
        // `head` has seen enough, and the exit code still has to be the gate's.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}
