//! The section `shader counts`, in both directions.

use std::sync::Arc;

use super::tables::{PathNumbers, Tables};
use super::wire::{Reader, Result, STAGES, Writer};
use crate::timeline::counts::{BindingBytes, Counted, Doubt, ShaderCounts, SourceText};

pub(super) fn write(w: &mut Writer, all: &[Counted], paths: &PathNumbers) {
    let (mut sources, mut numbers) = (Vec::new(), PathNumbers::default());
    for Counted { source, .. } in all {
        numbers.entry(Arc::as_ptr(source).addr()).or_insert_with(|| {
            sources.push(source);
            sources.len() as u32 - 1
        });
    }
    w.list(sources, |w, source| {
        w.text(&source.name);
        w.text(&source.text);
        w.uint(source.is_generated);
    });
    w.list(all, |w, Counted { device, path, stage, source, runs, counts }| {
        w.uint(*device);
        w.uint(paths[&path.address()]);
        w.choice(&STAGES, *stage);
        w.uint(numbers[&Arc::as_ptr(source).addr()]);
        w.uint(*runs);
        write_counts(w, counts);
    });
}

fn write_counts(w: &mut Writer, counts: &ShaderCounts) {
    w.metrics(&counts.totals);
    w.list(&counts.lines, |w, (line, metrics)| {
        w.uint(*line);
        w.metrics(metrics);
    });
    w.list(&counts.bindings, |w, bytes| {
        w.uint(bytes.group);
        w.uint(bytes.binding);
        w.text(&bytes.name);
        [bytes.read, bytes.written, bytes.bound].into_iter().for_each(|sum| w.uint(sum));
    });
    w.option(counts.doubt.as_ref(), |w, doubt| match doubt {
        Doubt::NotCounted(why) => {
            w.uint(0_u8);
            w.text(why);
        }
        Doubt::Varies => w.uint(1_u8),
        Doubt::LoopCap => w.uint(2_u8),
    });
}

pub(super) fn read(r: &mut Reader, tables: &Tables) -> Result<Vec<Counted>> {
    let sources: Vec<_> = r.list(|r| {
        Ok(Arc::new(SourceText { name: r.text()?, text: r.text()?, is_generated: r.flag()? }))
    })?;
    r.list(|r| {
        Ok(Counted {
            device: r.uint()?,
            path: tables.path(r)?,
            stage: r.choice(&STAGES)?,
            source: sources[r.index(sources.len())?].clone(),
            runs: r.uint()?,
            counts: read_counts(r)?,
        })
    })
}

fn read_counts(r: &mut Reader) -> Result<ShaderCounts> {
    let counts = ShaderCounts {
        totals: r.metrics()?,
        lines: r.list(|r| Ok((r.uint()?, r.metrics()?)))?,
        bindings: r.list(|r| {
            let (group, binding, name) = (r.uint()?, r.uint()?, r.text()?);
            let (read, written, bound) = (r.uint()?, r.uint()?, r.uint()?);
            Ok(BindingBytes { group, binding, name, read, written, bound })
        })?,
        doubt: r.option(|r| {
            Ok(match r.index(3)? {
                0 => Doubt::NotCounted(r.text()?),
                1 => Doubt::Varies,
                _ => Doubt::LoopCap,
            })
        })?,
    };
    let is_sorted = counts.lines.is_sorted_by_key(|line| line.0);
    if is_sorted { Ok(counts) } else { Err("a shader's lines are out of order") }
}
