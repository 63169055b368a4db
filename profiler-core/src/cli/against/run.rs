//! Gets the two sides' binaries, has them measured, and judges the result.

use signal_hook::consts::signal;

use super::binary::Binary;
use super::build::Project;
use super::checkout::Checkout;
use super::pairing::Pairing;
use super::sources::Shared;
use crate::cli::args::Against;
use crate::cli::failure::{Failure, Interrupted};
use crate::cli::output::Output;
use crate::regression::estimate::Design;
use crate::regression::remote::process::{SIGNALLED, check_signals};
use crate::regression::{Gate, Report, store};

pub(in crate::cli) fn run(
    options: &Against,
    output: &Output,
    gate: &Gate,
) -> Result<Report, Failure> {
    let gate = gate.clone().with_basis_from_env()?;
    catch_signals()?;
    let mut pairing = Pairing::new(options, gate.plan());
    let result = match &options.new {
        Some(new) => {
            [&options.old, new].into_iter().try_for_each(|binary| output.must_not_be(binary))?;
            let [old, new] = [Binary::given(&options.old)?, Binary::given(new)?];
            pairing.run("", Some(&old), Some(&new)).map(|()| Shared::default())
        }
        None => revision(options, &mut pairing),
    };
    // Ctrl-C also reaches git and cargo, whose failure is then no news.
    check_signals().map_err(|_| Interrupted)?;
    let shared = result?;

    let Pairing { runs: [old, new], failures, .. } = pairing;
    let mut report = gate.judge_as(&old, &new, Design::Paired);
    failures.into_iter().chain(shared.obstacle()).for_each(|failure| report.obstruct(failure));
    shared.warning().into_iter().for_each(|warning| report.warn(warning));
    Ok(report)
}

fn catch_signals() -> std::io::Result<()> {
    #[cfg(unix)]
    signal_hook::flag::register(signal::SIGHUP, SIGNALLED.clone())?;
    signal_hook::flag::register(signal::SIGINT, SIGNALLED.clone())?;
    signal_hook::flag::register(signal::SIGTERM, SIGNALLED.clone()).map(drop)
}

fn revision(options: &Against, pairing: &mut Pairing<'_>) -> Result<Shared, Failure> {
    let project = Project::find(&options.building)?;
    let checkout = Checkout::new(&project.root, &options.old.to_string_lossy())?;
    pairing.say("Building the working tree's benches");
    let (new, _) = project.build(options, None)?;
    pairing.say(&format!("Building the benches of {}", options.old.display()));
    let (old, shared) = project.build(options, Some(&checkout))?;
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
    Ok(shared)
}
