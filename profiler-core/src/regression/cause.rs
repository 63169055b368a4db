//! What accounts for a regression or an improvement, and the sentence that says so.

use std::fmt;

use serde::Serialize;

use super::row::{Explanation, Row, Verdict};
use super::series::{Location, RowKind};
use super::wording::{number, signed_percent, signed_time, work};

/// A function, pass, pipeline or command count that accounts for a regression or an improvement. It displays as a sentence.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The benchmark's name.
    pub benchmark: String,
    /// The function's name. `None` where the change lies in no annotated function.
    pub function: Option<String>,
    /// Where the function stands.
    pub location: Option<Location>,
    /// The name of the kernel or render pipeline, where one holds the change.
    pub kernel: Option<String>,
    /// The [key](crate::timeline::Metric::key) of the count that accounts for the change, if one does.
    pub metric: Option<&'static str>,
    /// The line of a shader at which that count changed most. Its `file` is the module's label.
    pub line: Option<Location>,
    /// [`Verdict::Regressed`] or [`Verdict::Improved`].
    pub verdict: Verdict,
    /// How much longer it takes in each iteration. NaN, or `null` in JSON, where it is judged by work
    /// or by a count and no times were compared.
    pub added_nanoseconds: f64,
    /// How much longer each iteration of the whole benchmark takes.
    pub benchmark_added_nanoseconds: Option<f64>,
    /// The index of its row in [`Report::rows`](super::Report::rows): that of a pass or kernel, where only that changed.
    pub row: usize,
    /// The parts of its sentence.
    #[serde(skip)]
    clauses: Vec<String>,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}: {}", self.verdict, self.benchmark, self.clauses.join("; "))
    }
}

impl Cause {
    /// `way` runs from the row at `index`, which holds the change, up to its benchmark.
    pub(super) fn new(verdict: Verdict, index: usize, way: &[&Row]) -> Option<Self> {
        let (row, whole) = (*way.first()?, *way.last()?);
        let explanation = row.explanation.as_ref().filter(|_| explains(verdict, row));
        let within = explanation.and_then(|explanation| explanation.within.as_ref());
        let (function, location) = match row.kind {
            RowKind::Count => (within.map(|within| within.1.clone()), row.location.clone()),
            _ => {
                let function = way.iter().find(|row| row.kind.is_call())?;
                let location = function.location.clone();
                (location.as_ref().map(|_| function.name().to_owned()), location)
            }
        };
        let pipeline = within.filter(|within| within.0.is_pipeline()).map(|within| &*within.1);
        let clauses = match row.kind {
            RowKind::Count => vec![on_count(row, explanation?)],
            _ if row.is_timed() => on_time(way, explanation)?,
            _ => on_work(way, explanation)?,
        };
        Some(Self {
            benchmark: row.benchmark.clone(),
            function,
            location,
            kernel: row.kind.is_pipeline().then(|| row.name()).or(pipeline).map(String::from),
            metric: explanation.map(|explanation| explanation.metric.key()),
            line: explanation.and_then(|explanation| explanation.line.clone()),
            verdict,
            added_nanoseconds: row.added_time().unwrap_or(f64::NAN),
            benchmark_added_nanoseconds: whole.added_time(),
            row: index,
            clauses,
        })
    }
}

/// Whether the row's counts moved in the direction of its verdict.
fn explains(verdict: Verdict, row: &Row) -> bool {
    let growth = row.count.or(row.work).map_or(0.0, |amount| amount.growth());
    if verdict == Verdict::Regressed { growth > 0.0 } else { growth < 0.0 }
}

fn on_time(way: &[&Row], explanation: Option<&Explanation>) -> Option<Vec<String>> {
    let (row, places) = (way[0], places(way));
    let own = signed_time(row.added_time()?);
    let mut clauses = match way.last()?.added_time() {
        _ if places.is_empty() => vec![format!("the benchmark as a whole, by {own}")],
        None => vec![format!("{}, by {own}", places.join(" in "))],
        Some(all) => vec![
            format!("{} accounts for {own}", places.join(" in ")),
            format!("the benchmark moved by {}", signed_time(all)),
        ],
    };
    clauses.extend(came_or_went(row).or_else(|| changed_calls(row)));
    if let Some((amount, change)) = row.work.and_then(|work| Some((work, work.change?))) {
        if change.percent != 0.0 {
            clauses.push(format!("work {}", signed_percent(change.percent)));
            clauses.extend(explanation.map(in_words));
        } else if !amount.is_partial && !amount.varies {
            clauses.push("its work is the same".into());
        }
    }
    Some(clauses)
}

fn on_work(way: &[&Row], explanation: Option<&Explanation>) -> Option<Vec<String>> {
    let (row, amount, places) = (way[0], way[0].work?, places(way));
    let size = match amount.change {
        Some(change) => signed_percent(change.percent),
        None => work(amount.now.or(amount.baseline)?),
    };
    let (own, above) = places
        .split_first()
        .map_or(("the benchmark as a whole", &[][..]), |(own, above)| (own.as_str(), above));
    let mut clauses = vec![format!("{own}: work {size}")];
    clauses.extend(came_or_went(row).or_else(|| explanation.map(in_words)));
    clauses.extend(changed_calls(row).filter(|_| row.kind.is_call()));
    clauses.extend((!above.is_empty()).then(|| format!("in {}", above.join(" in "))));
    let all = way.last()?.judged_change().filter(|_| way.len() > 1);
    clauses.extend(all.map(|all| format!("the benchmark's work {}", signed_percent(all.percent))));
    Some(clauses)
}

fn on_count(row: &Row, explanation: &Explanation) -> String {
    match explanation.within.as_ref().zip(row.location.as_ref()) {
        Some(((_, function), at)) => format!("{}, in {function} ({at})", explanation.text),
        None => explanation.text.clone(),
    }
}

fn in_words(explanation: &Explanation) -> String {
    match &explanation.within {
        Some((kind, name)) => format!("{} in {}", explanation.text, kind.title(name)),
        None => explanation.text.clone(),
    }
}

fn came_or_went(row: &Row) -> Option<String> {
    match row.verdict {
        Verdict::New => Some("it is new".into()),
        Verdict::Removed => Some("it was removed".into()),
        _ => None,
    }
}

fn changed_calls(row: &Row) -> Option<String> {
    let (was, is) = row.changed_calls()?;
    Some(format!("its calls went from {} to {}", number(was), number(is)))
}

/// Names the first of `way`, and then the labelled pass and the function that it lies in.
fn places(way: &[&Row]) -> Vec<String> {
    let mut places = Vec::new();
    for row in way {
        if row.kind.is_call() {
            places.extend(row.location.as_ref().map(|at| format!("{} ({at})", row.name())));
            break;
        }
        let is_labelled_pass = row.kind == RowKind::Pass && !row.is_unlabelled_pass();
        if places.is_empty() || (is_labelled_pass && row.name() != way[0].name()) {
            places.push(row.title());
        }
    }
    places
}
