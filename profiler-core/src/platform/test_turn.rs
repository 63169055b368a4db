//! Tests that open devices or attach profilers take turns. The integration tests include this file.
//!
//! Profilers are attached to the whole process, and a software driver shares the processor with
//! every test. Also, with wgpu alone, Vulkan's loader and validation layers can crash when one thread
//! destroys a device while another works on a different one.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Waits for the turn, unless this thread has it. It lasts until the thread ends, and so outlives
/// all that the test made.
pub(crate) fn take_turn() {
    static TURN: Mutex<()> = Mutex::new(());
    thread_local! {
        static HELD: MutexGuard<'static, ()> = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    }
    HELD.with(|_| ());
}
