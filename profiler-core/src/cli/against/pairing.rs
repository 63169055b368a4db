//! Brings the two sides to the same benchmark, alternates their batches, and has their work counted.

use std::collections::HashSet;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::binary::Binary;
use crate::cli::args::Against;
use crate::cli::failure::Failure;
use crate::regression::baseline::{Baseline, Benchmark};
use crate::regression::gate::BenchRuns;
use crate::regression::remote::counter::Counter;
use crate::regression::remote::process::Interrupted;
use crate::regression::remote::protocol::{Order, PAIRED, Reply};
use crate::regression::remote::worker::{Stop, Timeout, Worker};
use crate::text::plain;

const NAMES: [&str; 2] = ["the baseline", "the candidate"];

/// However slow the batches are.
const MIN_WARM_ROUNDS: usize = 2;
const MIN_ROUNDS: usize = 11;

pub(super) struct Pairing<'a> {
    options: &'a Against,
    plan: BenchRuns,
    /// The baseline's benchmarks, and the candidate's.
    pub runs: [Baseline; 2],
    pub failures: Vec<String>,
}

/// One binary's way through its benchmarks.
struct Cursor<'a> {
    binary: Option<&'a Binary>,
    state: SideState,
}

enum SideState {
    /// To be started: at first, and again after a crash in a benchmark.
    Idle,
    /// On its way to a benchmark.
    Running(Worker),
    /// Waiting for orders for the benchmark of this name.
    At(Worker, String),
    Ended,
    /// It failed outside any benchmark, so a restart would only fail again.
    Dead,
}

impl Cursor<'_> {
    fn name(&self) -> Option<String> {
        if let SideState::At(_, name) = &self.state { Some(name.clone()) } else { None }
    }
}

impl<'a> Pairing<'a> {
    pub fn new(options: &'a Against, plan: BenchRuns) -> Self {
        Self { options, plan, runs: Default::default(), failures: Vec::new() }
    }

    /// Says what is being done, in a line that stays in a log.
    pub fn say(&self, message: &str) {
        if !self.options.quiet {
            // `eprintln!` would panic once the terminal has gone, which is when there is cleaning up to do.
            let _ = writeln!(io::stderr(), "{}", plain(message));
        }
    }

    /// Measures every benchmark of one bench target, which one side may lack.
    pub fn run(
        &mut self,
        target: &str,
        old: Option<&Binary>,
        new: Option<&Binary>,
    ) -> Result<(), Failure> {
        let starts = self.runs.each_ref().map(|run| run.benchmarks.len());
        if self.plan != BenchRuns::Count {
            self.time(target, old, new)?;
        }
        for (index, binary) in [old, new].into_iter().enumerate() {
            if let Some(binary) = binary.filter(|_| self.plan != BenchRuns::Time) {
                self.count(target, index, binary, starts[index])?;
            }
        }
        Ok(())
    }

    /// Counts one side's benchmarks. Those that were timed are in its run from `start` on.
    fn count(
        &mut self,
        target: &str,
        index: usize,
        binary: &Binary,
        start: usize,
    ) -> Result<(), Failure> {
        let timed = &self.runs[index].benchmarks[start..];
        if self.plan == BenchRuns::TimeAndCount && !timed.iter().any(Benchmark::is_watched) {
            return Ok(());
        }
        if !binary.can_count()? {
            let why = "is built with a release of gpu-profile that cannot count; judge by time";
            self.failures
                .extend((self.plan == BenchRuns::Count).then(|| format!("{} {why}", NAMES[index])));
            return Ok(());
        }
        self.say(&format!("Counting the work of {}", NAMES[index]));
        let filter = self.options.filter.as_ref().map(|filter| filter.as_str());
        let counter = Counter { command: &|| binary.command(), target: None, filter };
        if self.plan == BenchRuns::TimeAndCount {
            return Ok(counter.add_to(&mut self.runs[index].benchmarks[start..])?);
        }
        match counter.count_all() {
            Ok(mut counted) => {
                counted.iter_mut().for_each(|benchmark| target.clone_into(&mut benchmark.target));
                self.runs[index].benchmarks.append(&mut counted);
            }
            Err(stop) => drop(self.bury(index, stop)?),
        }
        Ok(())
    }

    fn time(
        &mut self,
        target: &str,
        old: Option<&Binary>,
        new: Option<&Binary>,
    ) -> Result<(), Failure> {
        let filter = self.filter();
        let mut cursors = [old, new].map(|binary| Cursor { binary, state: SideState::Idle });
        let mut done = HashSet::new();
        loop {
            // Both are started before either is waited for, so that they set up at the same time.
            for (index, cursor) in cursors.iter_mut().enumerate() {
                self.start(index, cursor, &filter)?;
            }
            for (index, cursor) in cursors.iter_mut().enumerate() {
                self.advance(index, cursor, &done)?;
            }
            let [old, new] = &mut cursors;
            let name = match (old.name(), new.name()) {
                (None, None) => return Ok(()),
                // One side lacks the other's benchmark, or has it later. A second process, told to
                // run that benchmark alone, finds out which.
                (Some(was), Some(is)) if was != is => {
                    let mut other = self.seek(1, new, &was)?;
                    if other.name().is_some()
                        && matches!(self.seek(0, old, &is)?.state, SideState::Ended)
                    {
                        self.measure(
                            target,
                            &is,
                            [&mut Cursor { binary: None, state: SideState::Ended }, new],
                        )?;
                        is
                    } else {
                        self.measure(target, &was, [old, &mut other])?;
                        was
                    }
                }
                (Some(name), _) | (_, Some(name)) => {
                    self.measure(target, &name, [old, new])?;
                    name
                }
            };
            done.insert(name);
        }
    }

    fn start(
        &mut self,
        index: usize,
        cursor: &mut Cursor<'_>,
        selection: &[&str],
    ) -> Result<(), Interrupted> {
        if matches!(cursor.state, SideState::Idle) {
            let started = cursor
                .binary
                .map(|binary| Worker::start(binary.command(), PAIRED, selection, self.timeout()));
            cursor.state = match started {
                None => SideState::Ended,
                Some(Ok(side)) => SideState::Running(side),
                Some(Err(stop)) => self.bury(index, stop)?,
            };
        }
        Ok(())
    }

    /// Takes a side to its next benchmark that is not `done`.
    fn advance(
        &mut self,
        index: usize,
        cursor: &mut Cursor<'_>,
        done: &HashSet<String>,
    ) -> Result<(), Interrupted> {
        loop {
            cursor.state = match std::mem::replace(&mut cursor.state, SideState::Dead) {
                SideState::Running(mut side) => match side.next_benchmark() {
                    Ok(Some(name)) => SideState::At(side, name),
                    Ok(None) => {
                        side.await_exit();
                        SideState::Ended
                    }
                    Err(stop) => self.bury(index, stop)?,
                },
                SideState::At(mut side, name) if done.contains(&name) => {
                    match side.ask(Order::Finish) {
                        Ok(_) => SideState::Running(side),
                        Err(Stop::Interrupted) => return Err(Interrupted),
                        // Its own set-up fails, which a side cannot be told to skip.
                        Err(Stop::Failed(_)) => self
                            .start_rest(cursor.binary, done)
                            .or_else(|stop| self.bury(index, stop))?,
                    }
                }
                state => {
                    cursor.state = state;
                    return Ok(());
                }
            };
        }
    }

    fn timeout(&self) -> Timeout {
        Timeout { limit: self.options.timeout, option: Some("--timeout") }
    }

    fn filter(&self) -> Vec<&'a str> {
        self.options.filter.iter().flat_map(|filter| ["--", filter.as_str()]).collect()
    }

    /// Starts a side that has only the benchmarks that are not `done`.
    fn start_rest(
        &self,
        binary: Option<&Binary>,
        done: &HashSet<String>,
    ) -> Result<SideState, Stop> {
        let (Some(binary), timeout) = (binary, self.timeout()) else {
            return Ok(SideState::Ended);
        };
        let names = Worker::list(binary.command(), &self.filter(), timeout)?;
        let rest: Vec<_> = names
            .iter()
            .filter(|name| !done.contains(*name))
            .map(|name| regex::escape(name))
            .collect();
        if rest.is_empty() {
            return Ok(SideState::Ended);
        }
        Worker::start(binary.command(), PAIRED, &[&format!("^(?:{})$", rest.join("|"))], timeout)
            .map(SideState::Running)
    }

    fn seek<'b>(
        &mut self,
        index: usize,
        like: &Cursor<'b>,
        name: &str,
    ) -> Result<Cursor<'b>, Interrupted> {
        let mut cursor = Cursor { binary: like.binary, state: SideState::Idle };
        self.start(index, &mut cursor, &["--exact", "--", name])?;
        self.advance(index, &mut cursor, &HashSet::new())?;
        Ok(cursor)
    }

    fn bury(&mut self, index: usize, stop: Stop) -> Result<SideState, Interrupted> {
        let Stop::Failed(what) = stop else { return Err(Interrupted) };
        let failure = format!("outside any benchmark, {} {what}", NAMES[index]);
        if !self.failures.contains(&failure) {
            self.failures.push(failure);
        }
        Ok(SideState::Dead)
    }

    fn measure(
        &mut self,
        target: &str,
        name: &str,
        mut cursors: [&mut Cursor<'_>; 2],
    ) -> Result<(), Interrupted> {
        let mut results = [None, None];
        let mut sides = [None, None];
        for (index, cursor) in cursors.iter_mut().enumerate() {
            match std::mem::replace(&mut cursor.state, SideState::Idle) {
                SideState::At(side, _) => sides[index] = Some(side),
                SideState::Dead => {
                    let why = format!("{} failed before it reached this benchmark", NAMES[index]);
                    results[index] = Some(Benchmark::not_measured(name, why));
                    cursor.state = SideState::Dead;
                }
                state => cursor.state = state,
            }
        }
        let alone = match &sides {
            [Some(_), None] => " (baseline only)",
            [None, Some(_)] => " (candidate only)",
            _ => "",
        };
        self.say(&format!("Measuring {name}{alone}"));

        // Gives an order to each side in turn. Returns whether any is still there.
        let failures = &mut self.failures;
        let mut round = |order: Order| {
            for (index, slot) in sides.iter_mut().enumerate() {
                let what = match slot.as_mut().map(|side| side.ask(order)) {
                    None | Some(Ok(Reply::Ran)) => continue,
                    Some(Ok(Reply::Finished(benchmark))) if benchmark.validate().is_ok() => {
                        results[index] = Some(*benchmark);
                        continue;
                    }
                    Some(Ok(_)) => "answered out of turn".to_owned(),
                    Some(Err(Stop::Failed(what))) => what,
                    Some(Err(Stop::Interrupted)) => return Err(Interrupted),
                };
                failures.push(format!("{name}: {} {what}", NAMES[index]));
                let why = format!("{} did not finish it", NAMES[index]);
                results[index] = Some(Benchmark::not_measured(name, why));
                *slot = None;
            }
            Ok(sides.iter().any(Option::is_some))
        };

        // The first batch compiles pipelines, and comes after the benchmark's own set-up.
        round(Order::Warm)?;
        let time = self.options.time;
        let warm_up = time.mul_f64(0.4).min(Duration::from_secs(1));
        let bar = if self.options.quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(time.as_millis() as u64)
        };
        let style = ProgressStyle::with_template("[{bar:30}]").expect("the template is valid");
        let bar = bar.with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
        let start = Instant::now();
        for (order, until, least) in
            [(Order::Warm, warm_up, MIN_WARM_ROUNDS), (Order::Sample, time, MIN_ROUNDS)]
        {
            let mut rounds = 0;
            while (rounds < least || start.elapsed() < until) && round(order)? {
                rounds += 1;
                bar.set_position(start.elapsed().as_millis() as u64);
            }
        }
        round(Order::Finish)?;

        for (index, (side, result)) in sides.into_iter().zip(results).enumerate() {
            if let Some(side) = side {
                cursors[index].state = SideState::Running(side);
            }
            let named = |b| Benchmark { target: target.to_owned(), name: name.to_owned(), ..b };
            self.runs[index].benchmarks.extend(result.map(named));
        }
        Ok(())
    }
}
