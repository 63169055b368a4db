//! The attribute on the code that people write. Each function must compile without a new warning,
//! do the same work, raise no wgpu error, and be timed or say why not.

#![forbid(unsafe_code)]
#![deny(warnings, clippy::pedantic)]
#![allow(clippy::default_trait_access)]

mod blocks;
mod encoders;
mod functions;
mod futures;
mod handed_on;
mod look_alikes;
mod other_encoders;
mod passes;
mod scopes;
