//! Wraps the callbacks that the program gives wgpu, so that they are timed and no poll of ours runs them.

use std::sync::Arc;

use super::watch::Watch;

#[cfg(not(target_family = "wasm"))]
impl Watch {
    /// Returns the callback to give wgpu in place of `callback`.
    pub(super) fn wrap_callback<A: Send + 'static>(
        self: &Arc<Self>,
        callback: impl FnOnce(A) + Send + 'static,
    ) -> impl FnOnce(A) + Send + 'static {
        let (held, watch) = ((!self.is_own).then(|| self.callbacks.clone()), Arc::downgrade(self));
        move |argument| {
            let Some(held) = held else { return callback(argument) };
            held.run_or_hold(move || {
                super::waiting::note_callback();
                match watch.upgrade() {
                    Some(watch) => watch.host_call(
                        crate::timeline::HostKind::Callback,
                        Default::default,
                        || callback(argument),
                    ),
                    None => callback(argument),
                }
            });
        }
    }
}

#[cfg(target_family = "wasm")]
impl Watch {
    /// Returns `callback` unchanged. In the browser the event loop runs callbacks, and a poll never
    /// does.
    pub(super) fn wrap_callback<F>(self: &Arc<Self>, callback: F) -> F {
        callback
    }
}
