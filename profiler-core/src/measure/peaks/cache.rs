//! Keeps each device's peak rates in a small text file, so that they are measured once.

use std::fs;
use std::path::{Path, PathBuf};

use crate::platform::files;
use crate::timeline::{DeviceInfo, Peaks};

/// Raise it when the kernels change, so that their rates are measured again.
const FORMAT: u32 = 1;

/// The user's folder for caches. The browser has none.
pub(super) fn directory() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|p| p.is_absolute());
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let caches = variable(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" });
    Some(caches.or_else(|| Some(std::env::home_dir()?.join(in_home)))?.join("gpu-profile/peaks"))
}

/// The first line of a file. Names of files are cut and simplified, so this is what has to match.
fn heading(device: &DeviceInfo) -> String {
    let DeviceInfo { adapter, driver, backend, .. } = device;
    format!("gpu-profile peaks {FORMAT} {adapter:?} {driver:?} {backend:?}")
}

fn path(directory: &Path, device: &DeviceInfo) -> PathBuf {
    let name = format!("{} {} {}", device.backend, device.adapter, device.driver);
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = Vec::from_iter(words).join("-");
    name.truncate(200);
    directory.join(name + ".txt")
}

/// The stored rates, for a device with or without `SHADER_F16`. A file that is missing or damaged,
/// or lacks a rate that the device has, is a miss.
pub(super) fn load(directory: &Path, device: &DeviceInfo, has_f16: bool) -> Option<Peaks> {
    let text = fs::read_to_string(path(directory, device)).ok()?;
    text.lines().next().filter(|first| *first == heading(device))?;
    let rate = |name: &str| {
        let number = text.lines().find_map(|line| line.strip_prefix(name))?;
        number.trim().parse().ok().filter(|rate: &f64| rate.is_finite() && *rate > 0.0)
    };
    let f16_flops = if has_f16 { Some(rate("f16_flops ")?) } else { None };
    Some(Peaks { bandwidth: rate("bandwidth ")?, f32_flops: rate("f32_flops ")?, f16_flops })
}

/// A failure costs no more than measuring again, so it is not reported.
pub(super) fn store(directory: &Path, device: &DeviceInfo, peaks: Peaks) {
    let Peaks { bandwidth, f32_flops, f16_flops } = peaks;
    let halves = f16_flops.map(|rate| format!("f16_flops {rate}\n")).unwrap_or_default();
    let text =
        format!("{}\nbandwidth {bandwidth}\nf32_flops {f32_flops}\n{halves}", heading(device));
    let _ = files::save_text(&path(directory, device), &text);
}

#[cfg(test)]
mod tests {
    use super::*;

    const PEAKS: Peaks = Peaks { bandwidth: 3.1e12, f32_flops: 6.25e13, f16_flops: Some(1.2e14) };

    fn device(adapter: &str, driver: &str) -> DeviceInfo {
        DeviceInfo { adapter: adapter.into(), driver: driver.into(), ..Default::default() }
    }

    #[test]
    fn rates_are_found_only_for_the_same_adapter_and_driver() {
        let folder = tempfile::tempdir().unwrap();
        let adapter = format!("../Ä\n{}", "x".repeat(300));
        store(folder.path(), &device(&adapter, "1.2"), PEAKS);
        assert_eq!(load(folder.path(), &device(&adapter, "1.2"), true), Some(PEAKS));
        assert_eq!(load(folder.path(), &device(&adapter, "1.3"), true), None);
        assert_eq!(load(folder.path(), &device("other", "1.2"), true), None);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn f16_is_given_only_to_a_device_that_has_it() {
        let (folder, device) = (tempfile::tempdir().unwrap(), device("a", "1"));
        let without = Peaks { f16_flops: None, ..PEAKS };
        store(folder.path(), &device, PEAKS);
        assert_eq!(load(folder.path(), &device, false), Some(without));
        store(folder.path(), &device, without);
        assert_eq!(load(folder.path(), &device, true), None);
    }

    #[test]
    fn a_damaged_file_is_a_miss() {
        let (folder, device) = (tempfile::tempdir().unwrap(), device("a", "1"));
        for rates in ["bandwidth 1", "bandwidth 0\nf32_flops 1", "bandwidth 1\nf32_flops inf"] {
            fs::write(path(folder.path(), &device), format!("{}\n{rates}", heading(&device)))
                .unwrap();
            assert_eq!(load(folder.path(), &device, false), None, "{rates}");
        }
    }
}
