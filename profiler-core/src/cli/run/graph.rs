//! Finds out from cargo's tree of packages whether a build can be profiled, and what must be rebuilt.

use std::collections::BTreeSet;

use super::setup::{OTHER_WAY, SUPPORTED, supported_major};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Package<'a> {
    pub name: &'a str,
    pub version: &'a str,
    features: Vec<&'a str>,
}

impl<'a> Package<'a> {
    /// How `cargo tree` is to print each package.
    pub const FORMAT: &'static str = "{p}|{f}";

    fn parse(line: &'a str) -> Option<Self> {
        let (package, features) = line.trim_end_matches(" (*)").rsplit_once('|')?;
        let mut words = package.split(' ');
        let (name, version) = (words.next()?, words.next()?.strip_prefix('v')?);
        Some(Self { name, version, features: features.split(',').collect() })
    }

    fn has(&self, feature: &str) -> bool {
        self.features.contains(&feature)
    }
}

#[derive(Debug)]
pub(super) struct Changes<'a> {
    /// The packages that the wrapper compiles in its own way.
    pub packages: Vec<Package<'a>>,
    pub warnings: Vec<String>,
}

/// `tree` is the output of `cargo tree`. The error says why nothing can be profiled.
pub(super) fn changes(tree: &str) -> Result<Changes<'_>, String> {
    let all: BTreeSet<_> = tree.lines().filter_map(Package::parse).collect();
    let (usable, others): (Vec<_>, Vec<_>) = all
        .iter()
        .filter(|it| it.name == "wgpu")
        .partition(|it| supported_major(it.version).is_some());
    let versions = SUPPORTED.map(|major| major.to_string()).join(", ");
    let unsupported = |wgpu: &&Package<'_>| {
        format!(
            "wgpu {} cannot be profiled, since gpu-profile knows only wgpu {versions}",
            wgpu.version
        )
    };
    let warnings: Vec<_> = others.iter().map(unsupported).collect();
    if usable.is_empty() {
        return Err(match warnings.first() {
            Some(problem) => format!("{problem}; `gpu_profile::instance` needs one of those too"),
            None => "this build has no wgpu; check `--package` and `--features`".into(),
        });
    }
    if let Some(wgpu) = usable.iter().find(|wgpu| !wgpu.has("wgsl")) {
        return Err(format!(
            "wgpu {} is built without its feature `wgsl`, which the profiler's own shaders need; add \
             `--features wgpu/wgsl`, or {OTHER_WAY}",
            wgpu.version
        ));
    }
    // Shaders in other languages are shown and saved as WGSL, which their naga must be able to write.
    let translating: Vec<_> = (usable.iter())
        .filter(|wgpu| ["spirv", "glsl", "naga-ir"].iter().any(|language| wgpu.has(language)))
        .map(|wgpu| supported_major(wgpu.version))
        .collect();
    let is_changed = |package: &Package<'_>| match package.name {
        "wgpu" => supported_major(package.version).is_some(),
        "naga" => {
            !package.has("wgsl-out") && translating.contains(&supported_major(package.version))
        }
        "gpu-profile" => !package.features.iter().any(|feature| feature.starts_with("wgpu-")),
        _ => false,
    };
    Ok(Changes { packages: all.into_iter().filter(is_changed).collect(), warnings })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(tree: &str) -> Vec<String> {
        let packages = changes(tree).unwrap().packages;
        packages.iter().map(|it| format!("{} {}", it.name, it.version)).collect()
    }

    #[test]
    fn only_what_must_change_is_rebuilt() {
        let naga = "naga v30.0.1|wgsl-in\nnaga v27.0.0|\n";
        let plain = format!("{naga}wgpu v30.0.2 (/a|b)|std,wgsl\nwgpu v30.0.2 (/a|b)|std,wgsl (*)");
        assert_eq!(changed(&plain), ["wgpu 30.0.2"]);
        let spirv = format!("{naga}wgpu v30.0.2|spirv,wgsl");
        assert_eq!(changed(&spirv), ["naga 30.0.1", "wgpu 30.0.2"]);
        assert_eq!(
            changed("gpu-profile v0.1.0|\nwgpu v29.0.0|wgsl"),
            ["gpu-profile 0.1.0", "wgpu 29.0.0"]
        );
        assert_eq!(changed("gpu-profile v0.1.0|wgpu-29\nwgpu v29.0.0|wgsl"), ["wgpu 29.0.0"]);
    }

    #[test]
    fn what_cannot_be_profiled_is_named() {
        assert!(changes("demo v0.1.0|").unwrap_err().contains("has no wgpu"));
        assert!(changes("wgpu v27.0.1|wgsl").unwrap_err().starts_with("wgpu 27.0.1 cannot"));
        assert!(changes("wgpu v31.0.0|spirv").unwrap_err().contains("wgpu/wgsl"));
        let warnings = changes("wgpu v0.19.4|wgsl\nwgpu v31.0.0|wgsl").unwrap().warnings;
        assert!(matches!(&warnings[..], [only] if only.starts_with("wgpu 0.19.4 cannot")));
    }
}
