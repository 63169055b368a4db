//! Names for the benchmarks that criterion wrote no results for.
//!
//! Those are the ones that have no time, and all of them under `cargo criterion`.

use crate::regression::baseline::{Benchmark, number_namesakes};
use crate::regression::remote::counter::Counter;

/// Gives every benchmark a name of its own. Returns how many got only a number.
pub(super) fn complete(benchmarks: &mut [Benchmark], counter: &Counter<'_>) -> usize {
    if benchmarks.iter().any(|benchmark| benchmark.name.is_empty()) {
        // This runs the program's set-up once more.
        fill_in(benchmarks, counter.list().unwrap_or_default());
    }
    let mut unnamed = 0;
    for (benchmark, place) in benchmarks.iter_mut().zip(1..) {
        if benchmark.name.is_empty() {
            benchmark.name = format!("benchmark {place}");
            unnamed += 1;
        }
    }
    number_namesakes(benchmarks);
    unnamed
}

/// Another process may list them in another order, so the known names have to bear the list out.
fn fill_in(benchmarks: &mut [Benchmark], titles: Vec<String>) {
    let agrees = |(benchmark, title): (&Benchmark, &String)| {
        // criterion cuts a long title short, and numbers namesakes.
        let unnumbered = title.rsplit_once(" #").map_or(title.as_str(), |parts| parts.0);
        let name = &benchmark.name;
        name.is_empty() || name == title || name.starts_with(unnumbered.trim_end_matches("..."))
    };
    if titles.len() == benchmarks.len() && benchmarks.iter().zip(&titles).all(agrees) {
        let unnamed = benchmarks.iter_mut().zip(titles).filter(|pair| pair.0.name.is_empty());
        unnamed.for_each(|(benchmark, title)| benchmark.name = title);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_in_another_order_names_nothing() {
        let second = |titles: [&str; 2]| {
            let named = |name: &str| Benchmark { name: name.into(), ..Benchmark::default() };
            let mut benchmarks = ["sort", ""].map(named);
            fill_in(&mut benchmarks, titles.map(String::from).into());
            benchmarks[1].name.clone()
        };
        assert_eq!(second(["sort", "scan"]), "scan");
        assert_eq!(second(["so... #2", "scan"]), "scan");
        assert_eq!(second(["scan", "sort"]), "");
    }
}
