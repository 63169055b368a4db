//! The file: an old one opens, a damaged one is refused, and a device that cannot run it says so.

use gpu_profile::snapshot::{LoadError, Resource, Snapshot, Unsupported};
use gpu_profile::wgpu::{self, BufferUsages as Usage, Features};

use super::replay::{assert_buffers_replay, assert_replays};
use super::scene::assert_is_second_dispatch;
use super::{Studio, filled, run_once};
use crate::rig::{adapter, buffer, take_turn};

const VERSION_1: &[u8] = include_bytes!("version-1.gpusnap");
const HEADER: usize = 24;

fn fixture() -> Snapshot {
    Snapshot::load_from(VERSION_1).unwrap()
}

fn description_length(file: &[u8]) -> usize {
    u32::from_le_bytes(file[12..16].try_into().unwrap()) as usize
}

/// The fixture with its description changed, and the header made to fit, so that the reader goes on.
fn with_description(change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let (description, contents) = VERSION_1[HEADER..].split_at(description_length(VERSION_1));
    let mut description = description.to_vec();
    change(&mut description);
    let mut padded = description.clone();
    padded.resize(description.len() / 8 * 8 + 8, 0);
    let sum =
        bytemuck::pod_collect_to_vec::<u8, u64>(&padded).into_iter().fold(0_u64, |sum, word| {
            (sum ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ 1
        });
    let length = description.len() as u32;
    [&VERSION_1[..12], &length.to_le_bytes(), &sum.to_le_bytes(), &description, contents].concat()
}

fn replacing(old: &[u8], new: &[u8]) -> LoadError {
    let file = with_description(|description| {
        let start = description.windows(old.len()).position(|it| it == old).unwrap();
        description.splice(start..start + old.len(), new.iter().copied());
    });
    Snapshot::load_from(&file[..]).unwrap_err()
}

#[test]
fn version_1_opens_whole_and_replays() {
    let snapshot = fixture();
    assert_is_second_dispatch(&snapshot);
    assert_eq!(snapshot.origin.wgpu_version, 31);
    assert!(snapshot.time.is_some());
    let mut saved = Vec::new();
    snapshot.save_to(&mut saved).unwrap();
    assert_eq!(Snapshot::load_from(&saved[..]).unwrap(), snapshot);
    // Drivers may decode sRGB differently in the last bit, so only the buffers are compared.
    assert_buffers_replay(&snapshot);
}

#[test]
fn any_changed_or_missing_byte_is_refused() {
    for index in 0..VERSION_1.len() {
        let mut file = VERSION_1.to_vec();
        file[index] ^= 1 << (index % 8);
        let [changed, cut] =
            [&file[..], &VERSION_1[..index]].map(|it| Snapshot::load_from(it).unwrap_err());
        match index {
            ..8 => assert!(matches!(
                (changed, cut),
                (LoadError::NotASnapshot, LoadError::NotASnapshot)
            )),
            8..12 => assert!(changed.to_string().contains("update gpu-profile"), "{changed}"),
            _ => {
                assert!(matches!(changed, LoadError::Damaged { .. }), "{index}: {changed}");
                assert!(cut.to_string().contains("cut short"), "{index}: {cut}");
            }
        }
    }
    assert!(Snapshot::load_from(&[VERSION_1, b"\n"].concat()[..]).is_err());
}

#[test]
fn no_description_makes_the_reader_panic_or_accept_what_is_inconsistent() {
    let mut random = fastrand::Rng::with_seed(25);
    let shader = fixture().shader.wgsl.len();
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..6000 {
        let file = with_description(|bytes| {
            // Most changes go where the structure is, which is after the shader's text.
            let text = bytes.windows(9).position(|it| it == b"\noverride").unwrap();
            for _ in 0..random.usize(1..4) {
                let start =
                    if random.u8(..8) == 0 { 0 } else { (text + shader).min(bytes.len() - 1) };
                let index = random.usize(start..bytes.len());
                match random.u8(..5) {
                    0 => bytes[index] = random.u8(..),
                    1 => bytes[index] = random.u8(..8),
                    2 => bytes[index] ^= 1 << random.u8(..8),
                    3 => _ = bytes.remove(index),
                    _ => _ = bytes.splice(index..index, vec![0xff; random.usize(1..10)]),
                }
            }
        });
        let Ok(snapshot) = Snapshot::load_from(&file[..]) else {
            refused += 1;
            continue;
        };
        accepted += 1;
        for resource in snapshot.bindings.iter().flat_map(|binding| &binding.resources) {
            match *resource {
                Resource::Buffer { buffer, offset, size } => {
                    assert!(
                        offset + size <= snapshot.buffers[buffer].contents.after().len() as u64
                    );
                }
                Resource::View { texture, .. } => assert!(texture < snapshot.textures.len()),
                _ => {}
            }
        }
        snapshot.save_to(std::io::sink()).unwrap();
    }
    assert!(accepted > 100 && refused > 100, "{accepted} {refused}");
}

#[test]
fn a_size_over_the_limit_and_an_unknown_format_are_named() {
    // The first buffer's label and size, which becomes 32 GiB.
    let error = replacing(b"filled\x80\x06", b"filled\x80\x80\x80\x80\x80\x01").to_string();
    assert!(error.contains("holds 32.0 GiB") && error.contains("limit is 16.0 GiB"), "{error}");
    let error = replacing(b"Rgba8UnormSrgb", b"Rgba7UnormSrgb").to_string();
    assert!(error.contains("uses `Rgba7UnormSrgb`"), "{error}");
}

#[test]
fn a_snapshot_that_no_reader_would_accept_replaces_no_file() {
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let mut snapshot = fixture();
    snapshot.save(&file).unwrap();
    snapshot.buffers.pop();
    assert_eq!(snapshot.save(&file).unwrap_err().kind(), std::io::ErrorKind::InvalidInput);
    assert_eq!(Snapshot::load(&file).unwrap(), fixture());
}

#[test]
fn a_large_buffer_that_is_mostly_zero_gives_a_small_file() {
    let studio = Studio::new("*");
    let wgsl = "@group(0) @binding(0) var<storage, read_write> pool: array<u32>;
        @compute @workgroup_size(1) fn main() { pool[500000] = 1; }";
    run_once(
        &studio.gpu,
        wgsl,
        [buffer(&studio.gpu.device, 4 << 20, Usage::STORAGE).as_entire_binding()],
    );
    let snapshot = studio.only();
    assert_eq!(snapshot.bytes(), 4 << 20);
    assert!(std::fs::metadata(studio.folder.path().join("once.gpusnap")).unwrap().len() < 8192);
    assert_replays(&snapshot);
}

#[test]
fn a_device_is_refused_for_what_the_kernel_needs_and_nothing_else() {
    take_turn();
    let basic = pollster::block_on(adapter(false).request_device(&Default::default())).unwrap().0;
    let snapshot_of = |ty: &str| {
        let studio = Studio::new("*");
        let wgsl = format!(
            "@group(0) @binding(0) var<storage, read_write> value: {ty};
             @compute @workgroup_size(1) fn main() {{ value += 1; }}"
        );
        run_once(
            &studio.gpu,
            &wgsl,
            [filled(&studio.gpu, &[1, 0], Usage::STORAGE).as_entire_binding()],
        );
        studio.only()
    };
    let lacking = |snapshot: &Snapshot| match snapshot.check(&basic) {
        Err(Unsupported::Features { features, .. }) => features,
        other => other.map(|()| Features::empty()).unwrap(),
    };
    let mut plain = snapshot_of("u32");
    assert_eq!(
        [&plain, &snapshot_of("u64"), &fixture()].map(lacking),
        [Features::empty(), Features::SHADER_INT64, Features::IMMEDIATES]
    );
    assert!(fixture().check(&basic).unwrap_err().to_string().contains("needs IMMEDIATES"));

    plain.bindings[0].resources[0] = Resource::Buffer { buffer: 0, offset: 4, size: 4 };
    let error = plain.check(&basic).unwrap_err().to_string();
    assert!(
        error.contains("`min_storage_buffer_offset_alignment` of 4, and this device's is 256"),
        "{error}"
    );
    plain.workgroups[1] = wgpu::Limits::default().max_compute_workgroups_per_dimension + 1;
    assert!(
        plain
            .check(&basic)
            .unwrap_err()
            .to_string()
            .contains("max_compute_workgroups_per_dimension")
    );
}
