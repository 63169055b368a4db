//! Pairs the benchmarks of two runs, and has each pair judged.

use std::collections::{HashMap, HashSet};

use super::baseline::{Baseline, Benchmark};
use super::conclusion::conclude;
use super::estimate::{Design, RISK};
use super::gate::Gate;
use super::judge::Judge;
use super::lineup::line_up;
use super::notices::Messages;
use super::report::Report;
use super::row::Basis;
use crate::text::counted;

const ALTERNATED: &str = "batches alternated";

impl Gate {
    /// Compares `now` with `baseline`.
    #[must_use]
    pub fn judge(&self, baseline: &Baseline, now: &Baseline) -> Report {
        self.judge_as(baseline, now, Design::Separate)
    }

    pub(crate) fn judge_as(&self, baseline: &Baseline, now: &Baseline, design: Design) -> Report {
        let (stale, fresh): (Vec<_>, Vec<_>) =
            now.benchmarks.iter().partition(|is| now.coverage.is_stale(is.commit.as_deref()));
        let stale: HashSet<_> = stale.into_iter().map(Benchmark::key).collect();
        let ran: HashSet<_> = fresh.iter().map(|is| is.key()).collect();
        let (filtered_out, missing): (Vec<_>, Vec<_>) = (baseline.benchmarks.iter())
            .filter(|was| !ran.contains(&was.key()))
            .partition(|was| now.coverage.is_filtered_out(was.key()));

        let before: HashMap<_, _> = baseline.benchmarks.iter().map(|b| (b.key(), b)).collect();
        let present = fresh.iter().map(|&is| (before.get(&is.key()).copied(), Some(is)));
        let tables: Vec<_> = present
            .chain(missing.iter().map(|&was| (Some(was), None)))
            .map(|(was, is)| (was, is, line_up(was, is)))
            .collect();
        let lines = tables.iter().flat_map(|table| &table.2);
        let compared = lines.filter(|line| line.was.is_some() && line.is.is_some()).count();

        // Bonferroni's rule, which holds however the rows depend on each other.
        let mut judge = Judge::new(self, design, RISK / compared.max(1) as f64);
        for (was, is, lines) in tables {
            judge.benchmark([was, is], &lines);
        }
        let mut gone = Messages::default();
        let gated = missing.iter().filter(|was| self.threshold_for(&was.name, &[]).is_some());
        for was in gated.filter(|_| !self.allow_removed) {
            let what = if stale.contains(&was.key()) {
                "only an earlier run, left in the same file, has it"
            } else {
                "it is in the baseline and did not run"
            };
            let remedy = "if it is meant to be gone, add `NAME=off` or `allow-removed` to the gate";
            gone.add(&was.name, format!("{what}; {remedy}"));
        }

        let why_nothing = if fresh.is_empty() {
            "no benchmark ran; check the filter, and name the target with `--bench`"
        } else if baseline.benchmarks.is_empty() {
            "there is no baseline for these benchmarks; save one with `--save-baseline`"
        } else if compared == 0 {
            "the two runs have no benchmark of the same bench target and name"
        } else {
            "no gated row has enough samples in both runs"
        };
        let mut report = conclude(judge, gone.into_lines(), why_nothing);
        report.context = context(baseline, &fresh, design);
        if report.rows.iter().any(|row| row.judged_by == Basis::Work) {
            report.context.retain(|line| line != ALTERNATED);
        }
        if !filtered_out.is_empty() {
            let count = counted(filtered_out.len() as u64, "benchmark");
            report.context.push(format!("{count} filtered out"));
        }
        report
    }
}

fn context(baseline: &Baseline, now: &[&Benchmark], design: Design) -> Vec<String> {
    let devices = now.iter().filter_map(|benchmark| benchmark.conditions.as_ref()).map(|c| {
        let software =
            if c.software { ", a software driver: its times say little about a GPU" } else { "" };
        format!("{} ({}, wgpu {}){software}", c.adapter, c.backend, c.wgpu_version)
    });
    let sides = baseline.benchmarks.iter().map(|was| ("baseline", was));
    let commits = sides.chain(now.iter().map(|&is| ("now", is))).filter_map(|(side, benchmark)| {
        let commit = benchmark.commit.as_ref()?;
        let short: String = commit.chars().take(10).collect();
        let dirty = if commit.ends_with("-dirty") { " with changes" } else { "" };
        Some(format!("{side}: {short}{dirty}"))
    });
    let paired = (design == Design::Paired).then(|| ALTERNATED.into());
    let mut seen = HashSet::new();
    devices.chain(commits).chain(paired).filter(|line| seen.insert(line.clone())).collect()
}
