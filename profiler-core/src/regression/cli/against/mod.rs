//! `against`: runs two builds of the benches at once, and alternates their batches.
//!
//! Every child process and temporary folder belongs to a value that removes it when dropped, and a
//! signal becomes the error [`Interrupted`], so all ways out clean up alike.

mod build;
mod checkout;
mod pairing;
mod process;
mod progress;
mod side;

use std::path::Path;

use super::{Failure, Options};
use crate::regression::estimate::Design;
use crate::regression::{Gate, Report, store};
use build::{Binary, Project};
use checkout::Checkout;
use pairing::Pairing;
pub(super) use process::Interrupted;

pub(super) fn run(options: &Options, gate: &Gate) -> Result<Report, Failure> {
    process::catch_signals()?;
    let mut pairing = Pairing::new(options);
    let result = match &options.inputs[..] {
        [old, new] => pairing.run("", Some(&Binary::given(old)?), Some(&Binary::given(new)?)),
        inputs => revision(&inputs[0], options, &mut pairing),
    };
    // Ctrl-C also reaches git and cargo, whose failure is then no news.
    process::check_signals()?;
    result?;

    let Pairing { runs: [old, new], failures, .. } = pairing;
    let mut report = gate.judge_as(&old, &new, Design::Paired);
    failures.into_iter().for_each(|failure| report.obstruct(failure));
    Ok(report)
}

fn revision(revision: &Path, options: &Options, pairing: &mut Pairing<'_>) -> Result<(), Failure> {
    let project = Project::find(options)?;
    let checkout = Checkout::new(&project.root, &revision.to_string_lossy())?;
    pairing.progress.say("Building the working tree's benches");
    let new = project.build(options, None)?;
    pairing.progress.say(&format!("Building the benches of {}", revision.display()));
    let old = project.build(options, Some(&checkout))?;
    if new.is_empty() && old.is_empty() {
        return Err(
            "no bench target uses `gpu_profile::bench_main!`; check `--bench` and `-p`".into()
        );
    }

    let removed = old.keys().filter(|target| !new.contains_key(*target));
    for target in new.keys().chain(removed) {
        pairing.run(target, old.get(target), new.get(target))?;
    }
    let commits = [Some(checkout.commit.clone()), store::commit(&project.root)];
    for (run, commit) in pairing.runs.iter_mut().zip(commits) {
        run.benchmarks.iter_mut().for_each(|benchmark| benchmark.commit.clone_from(&commit));
    }
    Ok(())
}
