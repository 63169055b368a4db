//! A snapshot as plain data.

use std::time::Duration;

use super::names;
use super::resources::{Binding, Buffer, Texture};
use crate::wgpu;

/// The most bytes of buffers and textures that a snapshot holds: 16 GiB. What the dispatch wrote
/// to them does not count a second time.
pub const MAX_BYTES: u64 = 16 << 30;

/// One dispatch of a kernel, with all that it read and wrote.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The kernel's name, as reports show it.
    pub kernel: String,
    /// Which of the kernel's dispatches this was, counted from 1 since the snapshot was asked for.
    pub dispatch: u64,
    /// The device that it ran on.
    pub origin: Origin,
    /// The shader, and how it was compiled.
    pub shader: Shader,
    /// The pipeline's layout. `None` if wgpu derived it from the shader.
    pub layout: Option<Layout>,
    /// All that was bound, sorted by group and binding. An explicit layout may have bindings that
    /// the shader does not use.
    pub bindings: Vec<Binding>,
    /// The bound parts of buffers, to which the bindings refer by index.
    pub buffers: Vec<Buffer>,
    /// The bound textures, to which the bindings refer by index.
    pub textures: Vec<Texture>,
    /// The immediates, from offset 0.
    pub immediates: Vec<u8>,
    /// The number of workgroups. For an indirect dispatch it is what the GPU read from the buffer.
    pub workgroups: [u32; 3],
    /// Whether the dispatch was indirect.
    pub is_indirect: bool,
    /// The GPU time of this one dispatch in the program. It ran in a pass of its own, just after
    /// its inputs were copied. `None` if the device gave no valid timestamps.
    pub time: Option<Duration>,
    /// A hash of the kernel's shader, entry point and constants, which tells it from its namesakes.
    pub(crate) pipeline: u64,
}

/// The device on which a snapshot was taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The adapter's name.
    pub adapter: String,
    /// The driver's name and version.
    pub driver: String,
    /// wgpu's backend, in lower case.
    pub backend: String,
    /// wgpu's major version.
    pub wgpu_version: u32,
    /// Whether the driver runs on the CPU.
    pub software: bool,
    /// The names of all features of the device, such as `SHADER_F16`. The kernel may need few of them.
    pub features: Vec<String>,
}

/// A snapshot's shader, and the options of its module and pipeline.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Shader {
    /// The source.
    pub wgsl: String,
    /// Whether naga wrote [`wgsl`](Self::wgsl), because the program gave wgpu SPIR-V, GLSL or naga's
    /// IR. The constants are then part of the text.
    pub is_translated: bool,
    /// The entry point. `None` stands for the only one for computing.
    pub entry: Option<String>,
    /// The values of overrides, each under its name or its `@id`.
    pub constants: Vec<(String, f64)>,
    /// The pipeline's `zero_initialize_workgroup_memory`.
    pub zeroes_workgroup_memory: bool,
    /// The fields of `wgpu::ShaderRuntimeChecks` that the program turned off, such as `bounds_checks`.
    pub disabled_checks: Vec<String>,
}

/// An explicit pipeline layout.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The entries of each bind group that a compute shader can see, sorted by binding. None has a
    /// dynamic offset, since the offsets are added to the snapshot's bindings.
    pub groups: Vec<Vec<wgpu::BindGroupLayoutEntry>>,
    /// The size of the immediates in bytes.
    pub immediate_size: u32,
}

impl Snapshot {
    /// The size of its buffers and textures.
    #[must_use]
    pub fn bytes(&self) -> u64 {
        let buffers = self.buffers.iter().map(|buffer| &buffer.contents);
        let textures = self.textures.iter().map(|texture| &texture.contents);
        buffers.chain(textures).map(|contents| contents.before.len() as u64).sum()
    }
}

impl Shader {
    /// The runtime checks with which the program compiled it.
    ///
    /// A file can say anything, so run a stranger's snapshot with all checks on.
    #[must_use]
    pub fn checks(&self) -> wgpu::ShaderRuntimeChecks {
        let mut checks = wgpu::ShaderRuntimeChecks::checked();
        for (name, is_on) in names::checks(&mut checks) {
            *is_on = !self.disabled_checks.iter().any(|disabled| disabled == name);
        }
        checks
    }
}
