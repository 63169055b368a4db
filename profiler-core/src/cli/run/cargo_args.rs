//! Reads those of cargo's arguments that the command has to know. cargo itself gets all, unchanged.

use std::ffi::OsString;

/// The options that take a value, other than those that [`SHORT`] spells out.
const WITH_VALUE: &str = "--bench --bin --color --config --example --exclude --features --jobs \
    --manifest-path --message-format --package --profile --target --target-dir --test -Z";

const SHORT: [(char, &str); 6] = [
    ('F', "--features"),
    ('j', "--jobs"),
    ('m', "--manifest-path"),
    ('p', "--package"),
    ('r', "--release"),
    ('Z', "-Z"),
];

/// The options that every cargo command takes.
pub(super) const COMMON: &str = "--config --frozen --locked --manifest-path --offline -Z";
/// The options that choose the packages of a build, and their features.
pub(super) const SELECTING: &str = "--all --all-features --exclude --features --no-default-features --package --target --workspace";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// An option by its long name, with its value.
type Given = (String, Option<String>);

/// The options in one word, such as `--profile=fast` or `-rpgame`.
fn options_in(word: &str) -> Vec<Given> {
    if word.starts_with("--") {
        let (name, value) = word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
        return vec![(name.into(), value.map(str::to_owned))];
    }
    let (letters, mut options) = (word.strip_prefix('-').unwrap_or_default(), Vec::new());
    for (offset, letter) in letters.char_indices() {
        let Some(&(_, name)) = SHORT.iter().find(|short| short.0 == letter) else { continue };
        if is_among(WITH_VALUE, name) {
            let value = Some(letters[offset + 1..].trim_start_matches('='));
            options.push((name.into(), value.filter(|it| !it.is_empty()).map(str::to_owned)));
            break;
        }
        options.push((name.into(), None));
    }
    options
}

fn lacks_value((name, value): &Given) -> bool {
    value.is_none() && is_among(WITH_VALUE, name)
}

/// Whether the word after `word` is the value of an option in it.
pub(super) fn wants_next(word: &str) -> bool {
    options_in(word).last().is_some_and(lacks_value)
}

pub(super) struct CargoArgs {
    action: &'static str,
    options: Vec<Given>,
}

impl CargoArgs {
    /// `action` is `run`, `test` or `bench`.
    pub fn read(action: &'static str, args: &[OsString]) -> Self {
        let mut words = args.iter().map(|arg| arg.to_string_lossy());
        let is_cargos = |word: &str| word != "--" && (action != "run" || word.starts_with('-'));
        let mut options = Vec::new();
        while let Some(word) = words.next().filter(|word| is_cargos(word)) {
            options.extend(options_in(&word));
            if let Some(last) = options.last_mut().filter(|last| lacks_value(last)) {
                last.1 = words.next().map(String::from);
            }
        }
        Self { action, options }
    }

    pub fn has(&self, name: &str) -> bool {
        self.options.iter().any(|option| option.0 == name)
    }

    pub fn values(&self, name: &str) -> Vec<&str> {
        let named = self.options.iter().filter(|option| option.0 == name);
        named.filter_map(|option| option.1.as_deref()).collect()
    }

    /// Those of the options that are among `names`, for another cargo command.
    pub fn only(&self, names: &str) -> Vec<&str> {
        let wanted = self.options.iter().filter(|option| is_among(names, &option.0));
        wanted.flat_map(|(name, value)| [Some(&**name), value.as_deref()]).flatten().collect()
    }

    pub fn profile(&self) -> &str {
        match (self.values("--profile").pop(), self.action) {
            (Some(profile), _) => profile,
            _ if self.has("--release") => "release",
            (None, "run") => "dev",
            (None, action) => action,
        }
    }

    pub fn builds_dev_dependencies(&self) -> bool {
        self.action != "run" || self.has("--example")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(action: &'static str, line: &str) -> CargoArgs {
        CargoArgs::read(action, &line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn options_are_read_in_each_of_cargos_spellings() {
        let args = read("run", "-qrpgame -F a,b --target=x --bin b --locked input -p theirs");
        assert_eq!(args.only(SELECTING).join(" "), "--package game --features a,b --target x");
        assert_eq!((args.only(COMMON), args.profile()), (vec!["--locked"], "release"));
        assert_eq!(read("test", "sorts --profile fast").profile(), "fast");
        assert_eq!(read("bench", "-- --release").profile(), "bench");
        assert_eq!(read("run", "-v").profile(), "dev");
    }
}
