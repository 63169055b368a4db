//! The `GPU_PROFILE` variables, which override a profiler's settings.
//!
//! A wrong value is reported and left out, since a typing error must not stop the user's program.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Settings;
use crate::live::{Level, LogOutput, Topic};
use crate::platform::switch;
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

type Apply = fn(&mut Settings, &OsString) -> Result<(), String>;

const VARIABLES: &[(&str, Apply)] = &[
    ("GPU_PROFILE", |settings, value| {
        choose(LEVELS, &word(value)).map(|level| settings.log.level = Some(level))
    }),
    ("GPU_PROFILE_LOG", |settings, value| {
        let names = word(value);
        let topics: Result<Vec<_>, _> = names
            .split(',')
            .filter(|name| !name.is_empty())
            .map(|name| choose(TOPICS, name))
            .collect();
        topics.map(|topics| settings.log.topics = topics.concat())
    }),
    ("GPU_PROFILE_LOG_OUTPUT", |settings, value| {
        settings.log.output = match word(value).as_str() {
            "stderr" => LogOutput::Stderr,
            "stdout" => return Err("standard output is the program's; use stderr or a path".into()),
            #[cfg(feature = "tracing")]
            "tracing" => LogOutput::Tracing,
            #[cfg(not(feature = "tracing"))]
            "tracing" => {
                return Err(
                    "this build lacks the cargo feature `tracing`; use stderr or a file's path"
                        .into(),
                );
            }
            _ => LogOutput::File(path(settings, "GPU_PROFILE_LOG_OUTPUT", value)),
        };
        Ok(())
    }),
    ("GPU_PROFILE_TRACE", |settings, value| {
        settings.log.trace = Some(path(settings, "GPU_PROFILE_TRACE", value));
        Ok(())
    }),
    ("GPU_PROFILE_CAPTURE", |settings, value| {
        settings.log.capture = Some(path(settings, "GPU_PROFILE_CAPTURE", value));
        Ok(())
    }),
    ("GPU_PROFILE_FILTER", |settings, value| {
        *settings = std::mem::take(settings).filter(&value.to_string_lossy());
        Ok(())
    }),
    ("GPU_PROFILE_SAMPLE_ONE_IN", |settings, value| {
        let calls = word(value).parse().ok().filter(|&calls| calls > 0);
        calls
            .map(|calls| settings.sample_one_in = calls)
            .ok_or("use a whole number from 1 up, such as 64 for one call in 64".into())
    }),
    ("GPU_PROFILE_LIGHT", |settings, value| {
        settings.light_mode = switch::parse(&word(value)).ok_or(switch::WORDS)?;
        Ok(())
    }),
    ("GPU_PROFILE_RESOURCES", |settings, value| {
        settings.resources = match word(value).as_str() {
            "off" => None,
            text => {
                Some(words::duration(text).ok_or("use off, or an interval such as 10ms or 1s")?)
            }
        };
        Ok(())
    }),
];

/// Applies the variables that `get` finds, and returns a message for each that is wrong.
pub(crate) fn apply(
    settings: &mut Settings,
    get: impl Fn(&str) -> Option<OsString>,
) -> Vec<String> {
    let mut problems = Vec::new();
    for (name, apply) in VARIABLES {
        let Some(value) = get(name).filter(|value| !word(value).is_empty()) else { continue };
        if let Err(remedy) = apply(settings, &value) {
            problems
                .push(format!("{name}={} is ignored: {remedy}", plain(&value.to_string_lossy())));
        }
    }
    problems
}

/// In lower case and without spaces.
fn word(value: &OsString) -> String {
    value.to_string_lossy().split_whitespace().collect::<String>().to_lowercase()
}

fn choose<T: Copy>(choices: &[(&str, T)], word: &str) -> Result<T, String> {
    choices.iter().find(|(name, _)| *name == word).map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        format!("use one of {}", names.join(", "))
    })
}

/// A path keeps its case and inner spaces. That it cannot be written will be no error of `attach`.
fn path(settings: &mut Settings, variable: &'static str, value: &OsString) -> PathBuf {
    settings.log.from_environment.push(variable);
    value.to_str().map_or_else(|| value.into(), |text| PathBuf::from(text.trim()))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        let mut settings = Settings::new().level(Level::Basic);
        let get = |name: &str| {
            variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into())
        };
        let problems = apply(&mut settings, get);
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
    fn a_wrong_value_is_left_out_with_the_right_ones_listed() {
        let (settings, problems) = read(&[
            ("GPU_PROFILE", "verbose"),
            ("GPU_PROFILE_LOG", "shaders,shader"),
            ("GPU_PROFILE_LIGHT", "dim"),
            ("GPU_PROFILE_SAMPLE_ONE_IN", "0"),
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
