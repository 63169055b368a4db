//! Runs a candidate once from the first contents, untimed, and reads back what it left.

use std::collections::{BTreeMap, BTreeSet};

use super::arena::{Poison, Slot};
use super::outputs::Outputs;
use super::rejection::Overrun;
use super::submit::{Method, encode_piece, pieces, submit};
use crate::kernel::Error;
use crate::kernel::device::Checks;
use crate::kernel::job::Job;
use crate::kernel::named::Resources;
use crate::kernel::setup::Uses;
use crate::measure::Meter;

/// The problem's buffers and textures, and a candidate's scratch.
pub(super) type AllSlots<'s> = BTreeMap<&'s String, &'s Slot>;

/// A candidate bound to one set of buffers.
pub(super) struct Runner<'c> {
    pub job: Job<'c>,
    pub uses: Uses,
    pub resources: Resources,
}

/// What one run left behind.
pub(super) struct Aftermath {
    pub poison: Poison,
    pub outputs: Outputs,
    /// The filled buffers that no longer hold their first contents.
    pub changes: BTreeSet<String>,
    pub overrun: Option<Overrun>,
}

impl Runner<'_> {
    pub async fn run(
        &mut self,
        meter: &Meter<'_>,
        slots: &AllSlots<'_>,
        outputs: &[String],
        poison: Poison,
    ) -> Result<Aftermath, Error> {
        let Self { job, uses, resources } = self;
        let (profiler, device) = (meter.profiler(), meter.profiler().device());
        let is_output = |name: &String| outputs.contains(name);
        let involved =
            resources.iter().filter(|(name, _)| is_output(name) || uses.used.contains(*name));
        let mut checks = Checks::default();
        submit(profiler, &mut checks, |encoder| {
            for (name, named) in involved.clone() {
                slots[name].restore(encoder, named);
                slots[name].poison(profiler.queue(), named, poison);
            }
        })?;
        for piece in pieces(job) {
            submit(profiler, &mut checks, |encoder| {
                meter.record(|| encode_piece(job, piece, Method::Passes, "check", encoder));
            })?;
        }
        let reads = submit(profiler, &mut checks, |encoder| {
            let mut reads = Vec::new();
            for (name, named) in involved {
                let written = uses.written.contains(name);
                let whole = is_output(name) || (written && named.array.is_filled());
                if whole || (written && named.red_zone() > 0) {
                    let staged = named.readback(device, if whole { 0 } else { named.array.size() });
                    named.download(encoder, &staged);
                    reads.push((name, named, whole, staged));
                }
            }
            reads
        })?;
        checks.verdict().await?;

        let (outputs, changes) = Default::default();
        let mut run = Aftermath { poison, outputs, changes, overrun: None };
        for (name, named, whole, staged) in reads {
            let mut words = named.unstage(meter.wait().read(device, &staged).await?);
            let red_zone = words.split_off(words.len() - (named.red_zone() / 4) as usize);
            run.overrun = run.overrun.or_else(|| slots[name].overrun(&red_zone, poison));
            if whole {
                words.shrink_to_fit();
                let data = named.array.data_from(words);
                if slots[name].contents.as_ref().is_some_and(|first| *first != data) {
                    run.changes.insert(name.clone());
                }
                run.outputs.0.extend(is_output(name).then(|| (name.clone(), data)));
            }
        }
        Ok(run)
    }
}
