//! The description of a kernel that the tuner and pipelines share.
//!
//! A [`Kernel`] is a shader, its constants, its arguments and its work size. It belongs to no device,
//! and its bindings are read from the shader: a variable that has no argument takes the buffer or
//! texture of the same name from the tuner or pipeline that runs it.
//!
//! ```
//! use gpu_profile::kernel::Kernel;
//!
//! let scale = Kernel::wgsl(
//!     "override WIDTH = 64u;
//!      @group(0) @binding(0) var<storage, read_write> values: array<f32>;
//!      @group(0) @binding(1) var<uniform> factor: f32;
//!      @compute @workgroup_size(WIDTH)
//!      fn main(@builtin(global_invocation_id) id: vec3u) {
//!          if id.x < arrayLength(&values) { values[id.x] *= factor; }
//!      }",
//! )
//! .constant("WIDTH", 128)
//! .arg("values", "samples")
//! .arg("factor", 0.5f32)
//! .work_size([10_000]);
//! ```

// Each tool uses a part of what is here.
#![cfg_attr(not(all(feature = "inspect", feature = "pipeline")), allow(dead_code))]
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod arg;
mod array;
mod bind;
mod data;
mod description;
pub(crate) mod device;
pub(crate) mod dispatch;
pub(crate) mod error;
pub(crate) mod grid;
mod groups;
mod image;
pub(crate) mod job;
mod limits;
pub(crate) mod named;
pub(crate) mod random;
pub(crate) mod recorded;
pub(crate) mod replay;
pub(crate) mod schema;
pub(crate) mod setup;
pub(crate) mod text;
mod texture;

pub use crate::shader::reflect::layout::Layout;
pub use arg::Arg;
pub use array::Array;
pub use data::{Data, Element, ElementType};
pub use description::Kernel;
pub use dispatch::Dispatch;
pub(crate) use error::fail;
pub use error::{Error, ErrorKind};
pub use half::f16;
pub use setup::Setup;
pub use texture::Texture;
