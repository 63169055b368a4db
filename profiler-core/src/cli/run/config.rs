//! The few things in cargo's configuration that the command must respect. Stable cargo cannot print them.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::cargo_args::CargoArgs;

/// One source of settings.
struct Layer {
    table: Table,
    /// What its relative paths start from.
    base: PathBuf,
}

impl Layer {
    /// `None` for a file that is missing or wrong. cargo reports a wrong one.
    fn read(file: &Path) -> Option<Self> {
        let table = std::fs::read_to_string(file).ok()?.parse().ok()?;
        Some(Self { table, base: std::path::absolute(file).ok()?.parent()?.parent()?.into() })
    }
}

/// The layers, of which the first wins.
pub(super) struct Config(Vec<Layer>);

impl Config {
    /// The workspace's manifest is the last layer, for the sake of its profiles.
    pub fn read(args: &CargoArgs, workspace_root: &Path) -> std::io::Result<Self> {
        let here = env::current_dir()?;
        let inline = |table| Layer { table, base: here.clone() };
        let given = args.values("--config").into_iter().rev();
        let given = given.filter_map(|it| Layer::read(it.as_ref()).or(it.parse().ok().map(inline)));
        let variables =
            [("CARGO_BUILD_RUSTC_WRAPPER", "rustc-wrapper"), ("CARGO_BUILD_TARGET", "target")];
        let build = variables.map(|(name, key)| Some((key.into(), env::var(name).ok()?.into())));
        let build = Value::Table(build.into_iter().flatten().collect());
        let environment = inline([("build".into(), build)].into_iter().collect());
        let home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let folders = here.ancestors().map(|folder| folder.join(".cargo")).chain(home);
        let files = folders.flat_map(|folder| ["config", "config.toml"].map(|it| folder.join(it)));
        let files =
            files.chain([workspace_root.join("Cargo.toml")]).filter_map(|it| Layer::read(&it));
        Ok(Self(given.chain([environment]).chain(files).collect()))
    }

    fn build(&self, key: &str) -> Option<(&Value, &Path)> {
        self.0.iter().find_map(|layer| Some((layer.table.get("build")?.get(key)?, &*layer.base)))
    }

    /// The user's wrapper around rustc, such as sccache.
    pub fn rustc_wrapper(&self) -> Option<OsString> {
        let (wrapper, base) = match env::var_os("RUSTC_WRAPPER") {
            Some(wrapper) => (PathBuf::from(wrapper), env::current_dir().ok()?),
            None => {
                let (wrapper, base) = self.build("rustc-wrapper")?;
                (wrapper.as_str()?.into(), base.into())
            }
        };
        match wrapper.components().count() {
            0 => None,
            1 => Some(wrapper.into()),
            _ => Some(base.join(wrapper).into()),
        }
    }

    /// The targets that cargo builds for where `--target` names none.
    pub fn targets(&self) -> Vec<&str> {
        match self.build("target") {
            Some((Value::Array(targets), _)) => targets.iter().filter_map(Value::as_str).collect(),
            other => other.and_then(|(target, _)| target.as_str()).into_iter().collect(),
        }
    }

    /// The key under which to override a package's settings in `profile`. cargo refuses two keys for
    /// one package, so this is the user's own where there is one.
    pub fn override_key(&self, profile: &str, name: &str, version: &str) -> String {
        let profiles = self.0.iter().filter_map(|layer| layer.table.get("profile")?.as_table());
        let mut profiles: Vec<_> = profiles.flatten().collect();
        profiles.sort_by_key(|(known, _)| *known != profile);
        let overrides = profiles.into_iter().filter_map(|(_, it)| it.get("package")?.as_table());
        let found = overrides.flat_map(Table::keys).find(|key| is_spec_of(key, name, version));
        found.cloned().unwrap_or_else(|| format!("{name}@{version}"))
    }
}

/// Whether a package ID specification, such as `wgpu@30` or `https://host/wgpu#30.0.1`, means this package.
fn is_spec_of(spec: &str, name: &str, version: &str) -> bool {
    let last = spec.rsplit('/').next().unwrap_or_default();
    let last = match last.split_once('#') {
        Some((_, named)) if !named.starts_with(|letter: char| letter.is_ascii_digit()) => named,
        _ => last,
    };
    let (named, numbers) = last.split_once(['@', ':', '#']).unwrap_or((last, version));
    named == name && format!("{version}.").starts_with(&format!("{numbers}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_key_for_a_package_is_taken_over() {
        let key = |theirs: &str| {
            let table = format!("profile.fast.package.{theirs:?}.opt-level = 3").parse().unwrap();
            Config(vec![Layer { table, base: PathBuf::new() }])
                .override_key("dev", "wgpu", "30.0.2")
        };
        for same in
            ["wgpu", "wgpu@30", "wgpu:30.0", "https://a.b/wgpu#30.0.2", "https://a.b/c#wgpu"]
        {
            assert_eq!(key(same), same);
        }
        for other in ["*", "wgpu-core", "wgpu@3", "wgpu@31", "https://a.b/wgpu#naga"] {
            assert_eq!(key(other), "wgpu@30.0.2");
        }
    }
}
