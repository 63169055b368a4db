//! What the host did with a watched device: submissions, waits, uploads and creations.

use std::sync::Arc;
use std::time::Duration;

use super::data::PathRef;

/// What a [`HostSpan`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum HostKind {
    /// `Queue::submit`.
    Submit,
    /// A `Device::poll` that waits.
    Wait,
    /// A buffer's mapping, from the request until it was ready. The thread is not blocked meanwhile.
    Map,
    /// `Surface::get_current_texture`, or presenting.
    Surface,
    /// `Queue::write_buffer` or `write_buffer_with`.
    WriteBuffer,
    /// `Queue::write_texture`.
    WriteTexture,
    /// The creation of a shader module.
    Shader,
    /// The creation of a pipeline.
    Pipeline,
    /// The creation of a buffer.
    Buffer,
    /// The creation of a texture.
    Texture,
    /// An upload through a mapped buffer: one that was mapped at its creation, or a copy from a
    /// buffer with `MAP_WRITE`.
    WriteMapped,
    /// The creation of a bind group.
    BindGroup,
    /// The creation of a bind group layout or a pipeline layout.
    Layout,
    /// The creation of a sampler.
    Sampler,
    /// `CommandEncoder::finish`, where wgpu validates and translates the commands.
    Finish,
    /// A wait by spinning: polls that do not block, one right after another.
    Spin,
    /// One of the program's own callbacks. It lies inside the poll or submission that ran it.
    Callback,
    /// The creation of a texture view. It is seen only under `cargo gpu-profile run`.
    View,
}

impl HostKind {
    /// Every kind. Captures of version 2 store a kind's place in this list.
    pub(crate) const ALL: [Self; 18] = [
        Self::Submit,
        Self::Wait,
        Self::Map,
        Self::Surface,
        Self::WriteBuffer,
        Self::WriteTexture,
        Self::Shader,
        Self::Pipeline,
        Self::Buffer,
        Self::Texture,
        Self::WriteMapped,
        Self::BindGroup,
        Self::Layout,
        Self::Sampler,
        Self::Finish,
        Self::Spin,
        Self::Callback,
        Self::View,
    ];

    /// A short name that stays the same across releases, such as `submit` or `write_buffer`.
    #[must_use]
    pub fn key(self) -> &'static str {
        match self {
            Self::Submit => "submit",
            Self::Wait => "wait",
            Self::Map => "map",
            Self::Surface => "surface",
            Self::WriteBuffer => "write_buffer",
            Self::WriteTexture => "write_texture",
            Self::Shader => "create_shader",
            Self::Pipeline => "create_pipeline",
            Self::Buffer => "create_buffer",
            Self::Texture => "create_texture",
            Self::WriteMapped => "write_mapped",
            Self::BindGroup => "create_bind_group",
            Self::Layout => "create_layout",
            Self::Sampler => "create_sampler",
            Self::View => "create_view",
            Self::Finish => "finish",
            Self::Spin => "spin",
            Self::Callback => "callback",
        }
    }

    /// Whether such a call has a size, so that 0 bytes mean that the size is unknown.
    pub(crate) fn has_bytes(self) -> bool {
        self.is_upload() || self.is_allocation() || self == Self::Map
    }

    /// Whether 0 bytes mean that the size is unknown. An upload to a buffer may really be empty.
    pub(crate) fn lacks_size(self, bytes: u64) -> bool {
        bytes == 0 && self.has_bytes() && !matches!(self, Self::WriteBuffer | Self::Buffer)
    }

    pub(crate) fn is_upload(self) -> bool {
        matches!(self, Self::WriteBuffer | Self::WriteTexture | Self::WriteMapped)
    }

    pub(crate) fn is_allocation(self) -> bool {
        matches!(self, Self::Buffer | Self::Texture)
    }
}

/// One call of the program's to a watched device, on the host's clock.
#[derive(Clone, Debug)]
pub struct HostSpan {
    pub(crate) kind: HostKind,
    pub(crate) label: Option<Arc<str>>,
    pub(crate) start: u64,
    pub(crate) end: u64,
    /// Written, mapped or allocated. 0 for the other kinds, and where the size is unknown.
    pub(crate) bytes: u64,
    /// Equal for shaders of one source, for pipelines of one shader, entry point and constants, and
    /// for writes to one place. For a submission, the processor time that its thread had used, in
    /// nanoseconds. 0 where that is unknown.
    pub(crate) key: u64,
    /// A key of the timeline's threads.
    pub(crate) thread: u32,
    /// The `id` of the device, not its index.
    pub(crate) device: u64,
    /// The id of the running call's span, or 0.
    pub(crate) span: u64,
    /// The running call's path.
    pub(crate) path: Option<PathRef>,
}

impl HostSpan {
    /// What it was.
    #[must_use]
    pub fn kind(&self) -> HostKind {
        self.kind
    }

    /// The label of the shader, pipeline, buffer or texture, if it has one.
    #[must_use]
    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    /// When it began.
    #[must_use]
    pub fn start(&self) -> Duration {
        Duration::from_nanos(self.start)
    }

    /// How long it took.
    #[must_use]
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.end.saturating_sub(self.start))
    }

    /// The bytes that were written, mapped or allocated. `None` for other kinds, and where the size
    /// is unknown.
    #[must_use]
    pub fn bytes(&self) -> Option<u64> {
        (self.bytes > 0).then_some(self.bytes)
    }

    /// The names from the top-level call down to the one that caused it. Empty outside any.
    #[must_use]
    pub fn path(&self) -> Vec<&str> {
        self.path.as_ref().map_or_else(Vec::new, |path| path.names())
    }
}
