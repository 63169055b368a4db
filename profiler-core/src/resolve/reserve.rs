//! Keeps an encoder at hand, so that our few commands have a small command pool of their own.
//!
//! wgpu gives a new encoder the pool that came back last, and resets all of it when the work is done.
//! After a frame that is the user's, whose reset costs as much for two commands as for their thousands.
//! Just after our own work it is ours.

use std::sync::Mutex;

use crate::compat::{Local, contained};
use crate::host::lock;
use crate::wgpu;

enum State {
    Ready(Local<wgpu::CommandEncoder>),
    Taken,
    Closed,
}

pub(super) struct ReservedEncoder(Mutex<State>);

impl ReservedEncoder {
    pub fn new(device: &wgpu::Device) -> Self {
        // The browser's pools are not wgpu's.
        let reserve = Self(Mutex::new(if cfg!(target_family = "wasm") {
            State::Closed
        } else {
            State::Taken
        }));
        contained(device, || reserve.refill(device));
        reserve
    }

    /// The reserved encoder, or else a new one.
    pub fn take(&self, device: &wgpu::Device) -> wgpu::CommandEncoder {
        let mut state = lock(&self.0);
        let next = if matches!(*state, State::Closed) { State::Closed } else { State::Taken };
        let previous = std::mem::replace(&mut *state, next);
        drop(state);
        if let State::Ready(encoder) = previous { encoder.take() } else { create(device) }
    }

    /// Call it when our work has just completed.
    pub fn refill(&self, device: &wgpu::Device) {
        if matches!(*lock(&self.0), State::Taken) {
            // Outside the lock: a failure can lose the device, which runs the user's handler.
            let encoder = Local::new(create(device));
            let mut state = lock(&self.0);
            if matches!(*state, State::Taken) {
                *state = State::Ready(encoder);
            }
        }
    }

    /// Lets go of the encoder, which holds the device.
    pub fn close(&self) {
        let _encoder = std::mem::replace(&mut *lock(&self.0), State::Closed);
    }
}

fn create(device: &wgpu::Device) -> wgpu::CommandEncoder {
    device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("gpu-profile") })
}
