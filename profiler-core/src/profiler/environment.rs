//! The `GPU_PROFILE` variables, which override a profiler's settings.
//!
//! A wrong value is reported and left out, since a typing error must not stop the user's program.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::settings::{SNAPSHOT_FOLDER, Settings};
use crate::live::{Level, LogOutput, Topic};
use crate::platform::variables::{SWITCH_WORDS, Value};
use crate::record::filter::Filter;
use crate::source::device::snapshot::Patterns;
use crate::text::plain;
use crate::text::words;

const LEVELS: &[(&str, Level)] = &[
    ("off", Level::Off),
    ("minimal", Level::Minimal),
    ("basic", Level::Basic),
    ("medium", Level::Medium),
    ("full", Level::Full),
];

const TOPICS: &[(&str, &[Topic])] = &[
    ("shaders", &[Topic::Shaders]),
    ("pipelines", &[Topic::Pipelines]),
    ("memory", &[Topic::Memory]),
    ("submissions", &[Topic::Submissions]),
    ("all", &[Topic::Shaders, Topic::Pipelines, Topic::Memory, Topic::Submissions]),
];

type Apply = fn(&mut Settings, &Value) -> Result<(), String>;

/// What `on` stands for in the variables that take more than a switch.
const TRACE: &str = "gpu-profile.json";
const CAPTURE: &str = "gpu-profile.gpuprof";
const RESOURCE_INTERVAL: Duration = Duration::from_millis(10);

const VARIABLES: &[(&str, Apply)] = &[
    ("GPU_PROFILE", |settings, value| {
        settings.log.level = Some(match on_or_off(value) {
            Ok(true) => Level::Basic,
            Ok(false) => Level::Off,
            Err(_) => choose(LEVELS, &value.word())?,
        });
        Ok(())
    }),
    // The device reads it too, when it is requested.
    ("GPU_PROFILE_COUNTS", |settings, value| {
        settings.counts = viewer(value, "counts", cfg!(feature = "counts"))?;
        // `cargo gpu-profile run` prints the summary itself.
        let prints = settings.counts && settings.log.for_command.is_none();
        settings.log.level = settings.log.level.or(prints.then_some(Level::Basic));
        Ok(())
    }),
    // A summary reads it itself, when it is displayed.
    ("GPU_PROFILE_FULL_SUMMARY", |_, value| on_or_off(value).map(drop)),
    ("GPU_PROFILE_LOG", |settings, value| {
        let names =
            on_or_off(value).map_or_else(|_| value.word(), |on| if on { "all" } else { "" }.into());
        let topics: Result<Vec<_>, _> = names
            .split(',')
            .filter(|name| !name.is_empty())
            .map(|name| choose(TOPICS, name))
            .collect();
        topics.map(|topics| settings.log.topics = topics.concat())
    }),
    ("GPU_PROFILE_LOG_OUTPUT", |settings, value| {
        settings.log.output = match (value.word().as_str(), on_or_off(value)) {
            ("stderr", _) | (_, Ok(true)) => LogOutput::Stderr,
            (_, Ok(false)) => {
                settings.log.topics.clear();
                settings.log.level.take_if(|level| *level != Level::Off);
                return Ok(());
            }
            ("stdout", _) => {
                return Err("standard output is the program's; use stderr or a path".into());
            }
            #[cfg(feature = "tracing")]
            ("tracing", _) => LogOutput::Tracing,
            #[cfg(not(feature = "tracing"))]
            ("tracing", _) => {
                return Err(
                    "this build lacks the cargo feature `tracing`; use stderr or a file's path"
                        .into(),
                );
            }
            _ => LogOutput::File(path(settings, "GPU_PROFILE_LOG_OUTPUT", value.path())),
        };
        Ok(())
    }),
    ("GPU_PROFILE_TRACE", |settings, value| {
        settings.log.trace = file(settings, "GPU_PROFILE_TRACE", value, TRACE);
        Ok(())
    }),
    ("GPU_PROFILE_CAPTURE", |settings, value| {
        settings.log.capture = file(settings, "GPU_PROFILE_CAPTURE", value, CAPTURE);
        Ok(())
    }),
    ("GPU_PROFILE_TRACY", |settings, value| {
        viewer(value, "tracy", cfg!(feature = "tracy")).map(|on| settings.log.tracy = on)
    }),
    ("GPU_PROFILE_PUFFIN", |settings, value| {
        viewer(value, "puffin", cfg!(feature = "puffin")).map(|on| settings.log.puffin = on)
    }),
    ("GPU_PROFILE_FILTER", |settings, value| {
        settings.filter = match on_or_off(value) {
            Ok(true) => return Err("name what to record, as in blur*, or use off".into()),
            Ok(false) => Filter::default(),
            Err(_) => Filter::parse(&value.text()),
        };
        Ok(())
    }),
    ("GPU_PROFILE_SAMPLE_ONE_IN", |settings, value| {
        let calls = if on_or_off(value) == Ok(false) { Some(1) } else { value.word().parse().ok() };
        calls
            .map(|calls: u32| settings.sample_one_in = calls.max(1))
            .ok_or("use off, or a whole number such as 64 for one call in 64".into())
    }),
    ("GPU_PROFILE_KERNELS", |settings, value| on_or_off(value).map(|on| settings.kernels = on)),
    // A watched device reads it too, and asks for the feature.
    ("GPU_PROFILE_INVOCATIONS", |settings, value| {
        on_or_off(value).map(|on| settings.shader_invocations = on)
    }),
    ("GPU_PROFILE_PORTABLE", |settings, value| on_or_off(value).map(|on| settings.portable = on)),
    ("GPU_PROFILE_LIGHT", |settings, value| on_or_off(value).map(|on| settings.light_mode = on)),
    ("GPU_PROFILE_PEAKS", |settings, value| on_or_off(value).map(|on| settings.peaks = on)),
    ("GPU_PROFILE_SNAPSHOT", |settings, value| {
        let patterns = match on_or_off(value) {
            Ok(on) => on.then(|| "*".to_owned()),
            Err(_) => Some(value.text()),
        };
        patterns.as_deref().map(Patterns::parse).transpose()?;
        (settings.snapshots.patterns, settings.snapshots.is_from_environment) = (patterns, true);
        Ok(())
    }),
    ("GPU_PROFILE_SNAPSHOT_DIR", |settings, value| {
        settings.snapshots.folder = match on_or_off(value) {
            Ok(_) => SNAPSHOT_FOLDER.into(),
            Err(_) => value.path(),
        };
        Ok(())
    }),
    ("GPU_PROFILE_RESOURCES", |settings, value| {
        settings.resources = match on_or_off(value) {
            Ok(on) => on.then_some(RESOURCE_INTERVAL),
            Err(_) => Some(
                words::duration(&value.word())
                    .ok_or("use on, off, or an interval such as 10ms or 1s")?,
            ),
        };
        Ok(())
    }),
];

/// Those that benchmarks read. The last is for a benchmark that the command starts.
const OF_BENCHMARKS: [&str; 6] =
    ["GATE", "JUDGE", "ALLOW_MISMATCH", "BASELINE", "EXPORT", "PAIRED"];

/// Applies the process's variables, and returns a message for each that is wrong.
pub(crate) fn apply(settings: &mut Settings) -> Vec<String> {
    settings.log.for_command = std::env::var_os("CARGO_GPU_PROFILE_STREAM").map(PathBuf::from);
    let mut problems = apply_from(settings, |name| std::env::var_os(name));
    // In the browser, to list them panics.
    if cfg!(not(target_family = "wasm")) {
        problems.extend(std::env::vars_os().filter_map(|(name, _)| misspelt(name.to_str()?)));
    }
    problems
}

/// The message for a name that looks like one of ours, and that nothing reads.
fn misspelt(name: &str) -> Option<String> {
    let upper = name.to_ascii_uppercase();
    let rest = upper.strip_prefix("GPU_PROFILE").filter(|rest| !rest.starts_with("R_"))?;
    let of_profiler = VARIABLES.iter().filter_map(|(name, _)| name.strip_prefix("GPU_PROFILE_"));
    let endings: Vec<_> = of_profiler.chain(OF_BENCHMARKS).collect();
    let is_known =
        rest.is_empty() || rest.strip_prefix('_').is_some_and(|it| endings.contains(&it));
    let remedy = match is_known {
        true if name == upper || cfg!(windows) => return None,
        true => format!("write it as {upper}"),
        false => format!(
            "use GPU_PROFILE, or GPU_PROFILE_ and one of {}",
            endings[..endings.len() - 1].join(", ")
        ),
    };
    Some(format!("{} is ignored: {remedy}", plain(name)))
}

fn apply_from(settings: &mut Settings, get: impl Fn(&str) -> Option<OsString>) -> Vec<String> {
    let mut problems = Vec::new();
    for (name, apply) in VARIABLES {
        let Some(value) = get(name).and_then(Value::new) else { continue };
        if let Err(remedy) = apply(settings, &value) {
            problems.push(format!("{name}={} is ignored: {remedy}", plain(&value.text())));
        }
    }
    problems
}

fn on_or_off(value: &Value) -> Result<bool, String> {
    value.switch().ok_or(SWITCH_WORDS.into())
}

fn viewer(value: &Value, feature: &str, is_built: bool) -> Result<bool, String> {
    match on_or_off(value)? {
        true if !is_built => Err(format!("this build lacks the cargo feature `{feature}`")),
        on => Ok(on),
    }
}

/// A path, `default` for on, or `None` for off.
fn file(
    settings: &mut Settings,
    variable: &'static str,
    value: &Value,
    default: &str,
) -> Option<PathBuf> {
    match on_or_off(value) {
        Ok(on) => on.then(|| path(settings, variable, default.into())),
        Err(_) => Some(path(settings, variable, value.path())),
    }
}

fn choose<T: Copy>(choices: &[(&str, T)], word: &str) -> Result<T, String> {
    choices.iter().find(|(name, _)| *name == word).map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        format!("use one of {}", names.join(", "))
    })
}

/// Notes that a variable gave this path, so that `attach` does not fail if it cannot be written.
fn path(settings: &mut Settings, variable: &'static str, path: PathBuf) -> PathBuf {
    settings.log.from_environment.push(variable);
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        let mut settings = Settings::new().level(Level::Basic);
        let get = |name: &str| {
            variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into())
        };
        let problems = apply_from(&mut settings, get);
        (settings, problems)
    }

    #[test]
    fn values_ignore_case_and_spaces_and_override_the_code() {
        let (settings, problems) = read(&[
            ("GPU_PROFILE", " FuLL\r\n"),
            ("GPU_PROFILE_LOG", "Shaders, memory,"),
            ("GPU_PROFILE_LOG_OUTPUT", " StdErr"),
            ("GPU_PROFILE_SAMPLE_ONE_IN", " 64 "),
            ("GPU_PROFILE_LIGHT", "On"),
            ("GPU_PROFILE_RESOURCES", "2.5 MS"),
            ("GPU_PROFILE_TRACE", "  "),
        ]);
        assert_eq!(problems, [""; 0]);
        assert_eq!(
            (settings.log.level, settings.log.topics),
            (Some(Level::Full), vec![Topic::Shaders, Topic::Memory])
        );
        assert_eq!((settings.log.output, settings.log.trace), (LogOutput::Stderr, None));
        assert_eq!((settings.sample_one_in, settings.light_mode), (64, true));
        assert_eq!(settings.resources, Some(Duration::from_micros(2500)));
    }

    #[test]
    fn every_variable_takes_the_words_for_on_and_off() {
        let all = |word| VARIABLES.iter().map(|(name, _)| (*name, word)).collect::<Vec<_>>();
        for word in ["0", "OFF", " false", "no"] {
            let (settings, problems) = read(&all(word));
            assert_eq!(problems, [""; 0]);
            assert_eq!(
                (settings.log.level, settings.log.trace, settings.log.capture),
                (Some(Level::Off), None, None)
            );
            assert!(
                settings.filter.is_empty() && !settings.kernels && settings.resources.is_none()
            );
        }
        for word in ["on", "True", "yes "] {
            let (settings, problems) = read(&all(word));
            // To switch a filter or sampling on says too little.
            let viewers = [cfg!(feature = "tracy"), cfg!(feature = "puffin")];
            let lacking = viewers.iter().filter(|&&is_built| !is_built).count();
            let lacking = lacking + usize::from(cfg!(not(feature = "counts")));
            assert_eq!(problems.len(), 2 + lacking, "{problems:?}");
            assert_eq!([settings.log.tracy, settings.log.puffin], viewers);
            assert_eq!(
                (settings.log.level, settings.log.output),
                (Some(Level::Basic), LogOutput::Stderr)
            );
            assert_eq!(
                (settings.log.trace, settings.log.capture),
                (Some(TRACE.into()), Some(CAPTURE.into()))
            );
            assert!(settings.kernels && settings.peaks && settings.log.topics.len() == 4);
        }
    }

    #[test]
    fn a_misspelt_name_is_pointed_out() {
        for name in ["GPU_PROFILE_KERNEL", "GPU_PROFILER", "GPU_PROFILE_GAET", "GPU_PROFILETRACE"] {
            let message = misspelt(name).unwrap();
            assert!(message.starts_with(&format!("{name} is ignored")), "{message}");
            assert!(message.contains(" KERNELS, ") && message.ends_with(" EXPORT"), "{message}");
        }
        let lower = "gpu_profile_trace is ignored: write it as GPU_PROFILE_TRACE";
        assert_eq!(misspelt("gpu_profile_trace").as_deref(), (!cfg!(windows)).then_some(lower));
        let others = ["GPU_PROFILE_GATE", "PATH", "GPU_PROFILER_PORT", "MY_GPU_PROFILE"];
        for name in VARIABLES.iter().map(|(name, _)| *name).chain(others) {
            assert_eq!(misspelt(name), None);
        }
    }

    #[test]
    fn a_wrong_value_is_left_out_with_the_right_ones_listed() {
        let (settings, problems) = read(&[
            ("GPU_PROFILE", "verbose"),
            ("GPU_PROFILE_LOG", "shaders,shader"),
            ("GPU_PROFILE_LIGHT", "dim"),
            ("GPU_PROFILE_SAMPLE_ONE_IN", "-2"),
            ("GPU_PROFILE_RESOURCES", "-1s"),
        ]);
        assert_eq!(problems.len(), 5);
        assert_eq!(
            problems[0],
            "GPU_PROFILE=verbose is ignored: use one of off, minimal, basic, medium, full"
        );
        assert!(problems[1].ends_with("shaders, pipelines, memory, submissions, all"));
        assert_eq!(
            (settings.log.level, settings.log.topics, settings.log.trace),
            (Some(Level::Basic), vec![], None)
        );
    }
}
