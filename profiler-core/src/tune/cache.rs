//! Stores a run's choice, in one small file for each key, so that processes never share a write.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::timeline::DeviceInfo;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Key {
    format: u32,
    adapter: String,
    driver: String,
    backend: String,
    wgpu_version: u32,
    /// A hash of the candidates, the buffers and the settings.
    problem: String,
}

#[derive(Serialize, Deserialize)]
struct CachedWinner {
    #[serde(flatten)]
    key: Key,
    winner: String,
}

/// FNV-1a, because the standard library's hash may change between releases.
fn hash(text: &str) -> String {
    let step = |hash: u128, byte| (hash ^ u128::from(byte)).wrapping_mul((1 << 88) + 0x13b);
    format!("{:032x}", text.bytes().fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, step))
}

impl Key {
    pub fn new(device: &DeviceInfo, problem: &str) -> Self {
        Self {
            format: FORMAT,
            adapter: device.adapter.clone(),
            driver: device.driver.clone(),
            backend: device.backend.clone(),
            wgpu_version: device.wgpu_version,
            problem: hash(problem),
        }
    }

    fn path(&self, directory: &Path) -> PathBuf {
        let Self { format, adapter, driver, backend, wgpu_version, problem } = self;
        let name =
            hash(&format!("{format} {adapter:?} {driver:?} {backend} {wgpu_version} {problem}"));
        directory.join(name + ".json")
    }

    /// A file that is missing or damaged is a miss, which costs no more than tuning again.
    pub fn load(&self, directory: &Path) -> Option<String> {
        let bytes = fs::read(self.path(directory)).ok()?;
        let entry: CachedWinner =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).ok()?;
        (entry.key == *self).then_some(entry.winner)
    }

    pub fn store(&self, directory: &Path, winner: &str) -> io::Result<()> {
        let entry = CachedWinner { key: self.clone(), winner: winner.to_owned() };
        let text = serde_json::to_string_pretty(&entry)? + "\n";
        crate::platform::files::save_text(&self.path(directory), &text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_is_found_only_for_the_same_device_and_problem() {
        let directory = tempfile::tempdir().unwrap();
        let device = DeviceInfo { adapter: "A".into(), driver: "1".into(), ..Default::default() };
        Key::new(&device, "p").store(directory.path(), "\"odd\"\n").unwrap();
        let load = |device: &DeviceInfo, problem| Key::new(device, problem).load(directory.path());
        assert_eq!(load(&device, "p").as_deref(), Some("\"odd\"\n"));
        assert_eq!(load(&device, "q"), None);
        assert_eq!(load(&DeviceInfo { adapter: "B".into(), ..device.clone() }, "p"), None);
        assert_eq!(load(&DeviceInfo { driver: "2".into(), ..device.clone() }, "p"), None);
        assert_eq!(load(&DeviceInfo { wgpu_version: 99, ..device.clone() }, "p"), None);
    }

    #[test]
    fn a_file_that_an_editor_saved_again_is_still_found() {
        let (directory, key) = (tempfile::tempdir().unwrap(), Key::new(&Default::default(), "p"));
        key.store(directory.path(), "größe").unwrap();
        let path = key.path(directory.path());
        let text = format!("\u{feff}{}", fs::read_to_string(&path).unwrap().replace('\n', "\r\n"));
        let utf_16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [utf_16, text.into_bytes()] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(key.load(directory.path()).as_deref(), Some("größe"));
        }
    }
}
