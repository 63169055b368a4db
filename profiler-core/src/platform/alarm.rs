//! Wakes a task in the browser when its time is up, should nothing else do so.

pub(crate) use imp::Alarm;

#[cfg(not(target_os = "emscripten"))]
mod imp {
    use std::task::Waker;
    use std::time::Duration;

    use crate::platform::sync::Local;
    use crate::wgpu::web_sys::js_sys::{self, Array, Function, Reflect};
    use crate::wgpu::web_sys::wasm_bindgen::{JsCast, JsValue, closure::Closure};

    /// The timer's id, and what it calls.
    type Timer = (JsValue, Closure<dyn FnMut()>);

    /// It is cancelled when it is dropped.
    #[derive(Default)]
    pub(crate) struct Alarm(Option<Local<Timer>>);

    /// Pages and workers both have the timer functions, under different types.
    fn call(name: &str, arguments: &Array) -> Option<JsValue> {
        let global = js_sys::global();
        let function: Function = Reflect::get(&global, &name.into()).ok()?.dyn_into().ok()?;
        function.apply(&global, arguments).ok()
    }

    impl Alarm {
        pub fn set(&mut self, after: Duration, waker: &Waker) {
            let waker = waker.clone();
            let wake = Closure::<dyn FnMut()>::new(move || waker.wake_by_ref());
            // A delay that overflows 32 bits would mean at once.
            let millis = (after.as_millis() + 1).min(i32::MAX as u128) as i32;
            let id = call("setTimeout", &Array::of2(wake.as_ref(), &millis.into()));
            *self = Self(id.map(|id| Local::new((id, wake))));
        }
    }

    impl Drop for Alarm {
        fn drop(&mut self) {
            if let Some(timer) = &self.0 {
                call("clearTimeout", &Array::of1(&timer.0));
            }
        }
    }
}

/// There wgpu has neither timestamps nor compute shaders, so nothing of ours waits.
#[cfg(target_os = "emscripten")]
mod imp {
    #[derive(Default)]
    pub(crate) struct Alarm;

    impl Alarm {
        pub fn set(&mut self, _: std::time::Duration, _: &std::task::Waker) {}
    }
}
