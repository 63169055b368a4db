//! What differs between wgpu's versions, apart from the methods that a watched device forwards.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use crate::wgpu;

pub(crate) use owner::{EncoderPin, has_open_pass, owns_encoder, owns_pass, same_device};

/// wgpu's major version.
pub(crate) const WGPU_VERSION: u32 = match (cfg!(wgpu_29), cfg!(wgpu_30)) {
    (true, _) => 29,
    (_, true) => 30,
    _ => 31,
};

/// Every feature that allows a timestamp somewhere.
pub(crate) const TIMESTAMPS: wgpu::Features = wgpu::Features::TIMESTAMP_QUERY
    .union(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS)
    .union(wgpu::Features::TIMESTAMP_QUERY_INSIDE_PASSES);

/// The usage of a texture that lives only in the GPU's tile memory.
#[cfg(wgpu_29)]
pub(crate) const TRANSIENT: wgpu::TextureUsages = wgpu::TextureUsages::TRANSIENT;
#[cfg(not(wgpu_29))]
pub(crate) const TRANSIENT: wgpu::TextureUsages = wgpu::TextureUsages::TRANSIENT_ATTACHMENT;

/// The size of a vertex or index buffer's binding.
#[cfg(wgpu_31)]
pub(crate) type BindingSize = Option<wgpu::BufferAddress>;
#[cfg(not(wgpu_31))]
pub(crate) type BindingSize = Option<wgpu::BufferSize>;

/// What a submission returns to wgpu's `Queue`.
#[cfg(wgpu_31)]
pub(crate) type Submission = Option<u64>;
#[cfg(not(wgpu_31))]
pub(crate) type Submission = u64;

/// The first `bytes` of a buffer that is mapped for reading.
pub(crate) fn mapped(buffer: &wgpu::Buffer, bytes: u64) -> Option<wgpu::BufferView> {
    #[cfg(wgpu_29)]
    return Some(buffer.get_mapped_range(..bytes));
    #[cfg(not(wgpu_29))]
    return buffer.get_mapped_range(..bytes).ok();
}

/// The number by which wgpu tells this object from others of its kind.
///
/// On wgpu 31 it is an address, which is reused once the object is gone. Before that it is an index
/// and a generation, which repeat between instances and so mean something on one device only.
/// All of our wrappers of one type have the same number, so pass the real object.
#[inline]
pub(crate) fn identity(handle: &impl Hash) -> u64 {
    struct LastWord(u64);

    impl Hasher for LastWord {
        fn finish(&self) -> u64 {
            self.0
        }

        #[inline]
        fn write(&mut self, bytes: &[u8]) {
            let mut word = [0; 8];
            word.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
            self.0 = u64::from_ne_bytes(word);
        }
    }

    let mut word = LastWord(0);
    handle.hash(&mut word);
    word.0
}

/// Like [`identity`], but later objects take over the numbers of those that are gone, so that a
/// table with such keys does not grow without end.
pub(crate) fn reused_identity(handle: &impl Hash) -> u64 {
    if cfg!(wgpu_31) { identity(handle) } else { identity(handle) & u64::from(u32::MAX) }
}

/// A `T` of the wgpu version that this build profiles, or anything that dereferences to one.
///
/// It is there so that another version's `T` gives an error that names the remedy. `Way` is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not of the wgpu version that gpu-profile was built for",
    label = "from another version of wgpu",
    note = "name your version in the application's Cargo.toml: gpu-profile = {{ version = \"0.1\", default-features = false, features = [\"wgpu-30\"] }}",
    note = "the features are `wgpu-29`, `wgpu-30` and `wgpu-31`; libraries should name none"
)]
pub trait SameWgpu<T, Way> {
    #[doc(hidden)]
    fn get(&self) -> &T;
}

/// The receiver of a call named `begin_compute_pass` or `begin_render_pass`.
#[diagnostic::on_unimplemented(
    message = "`#[gpu_profile]` cannot time a pass on `{Self}`",
    label = "not a `CommandEncoder` of the wgpu version that gpu-profile was built for",
    note = "if this is a method of your own that is named like wgpu's, use `#[gpu_profile(no_hooks)]`",
    note = "if it is wgpu's, give gpu-profile the feature for your version: `wgpu-29`, `wgpu-30` or `wgpu-31`, with `default-features = false`"
)]
pub trait Encodes<Way> {
    /// The encoder that it is or leads to.
    fn encoder(&mut self) -> &mut wgpu::CommandEncoder;

    /// Whether it is the encoder.
    fn is_itself() -> bool {
        false
    }

    /// Whether it is the encoder, or the last step to that is a `&mut`. There no trait can get ahead
    /// of wgpu's methods, and no wrapper is taken to have its own.
    fn is_or_holds_reference() -> bool;
}

/// The `Way` of a type that is wgpu's itself.
#[derive(Debug)]
pub struct Itself;

/// The `Way` of a type that dereferences to one whose way is `Rest`.
#[derive(Debug)]
pub struct Behind<Rest>(Rest);

macro_rules! same_wgpu {
    ($($ty:ty),*) => {$(
        impl SameWgpu<$ty, Itself> for $ty {
            fn get(&self) -> &$ty {
                self
            }
        }
    )*};
}
same_wgpu!(wgpu::Adapter, wgpu::Device, wgpu::Queue);

#[diagnostic::do_not_recommend]
impl<T, Rest, P: Deref<Target: SameWgpu<T, Rest>> + ?Sized> SameWgpu<T, Behind<Rest>> for P {
    fn get(&self) -> &T {
        (**self).get()
    }
}

impl Encodes<Itself> for wgpu::CommandEncoder {
    #[inline]
    fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self
    }

    fn is_itself() -> bool {
        true
    }

    #[inline]
    fn is_or_holds_reference() -> bool {
        true
    }
}

#[diagnostic::do_not_recommend]
impl<Rest, P: DerefMut<Target: Encodes<Rest>> + ?Sized> Encodes<Behind<Rest>> for P {
    #[inline]
    fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        (**self).encoder()
    }

    fn is_or_holds_reference() -> bool {
        if P::Target::is_itself() {
            std::any::type_name::<P>().starts_with('&')
        } else {
            P::Target::is_or_holds_reference()
        }
    }
}

/// wgpu's `InstanceDescriptor`, of the version that this build profiles.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the `InstanceDescriptor` of the wgpu version that gpu-profile was built for",
    label = "from another version of wgpu",
    note = "name your version in the application's Cargo.toml: gpu-profile = {{ version = \"0.1\", default-features = false, features = [\"wgpu-30\"] }}",
    note = "the features are `wgpu-29`, `wgpu-30` and `wgpu-31`; libraries should name none"
)]
pub trait InstanceDescriptor {
    #[doc(hidden)]
    fn get(self) -> wgpu::InstanceDescriptor;
}

impl InstanceDescriptor for wgpu::InstanceDescriptor {
    fn get(self) -> Self {
        self
    }
}

/// Which device an encoder or pass is on. `None` where that cannot be known.
///
/// wgpu 31 lets us see wgpu-core's encoder.
#[cfg(all(wgpu_31, not(target_family = "wasm")))]
mod owner {
    use std::sync::{Arc, Weak};

    use crate::wgpu::{self, wgc, wgc::resource::ParentDevice};

    /// Keeps an encoder's [identity](super::identity) from being given to another.
    pub(crate) struct EncoderPin(Weak<wgc::command::CommandEncoder>);

    impl EncoderPin {
        pub fn new(encoder: &wgpu::CommandEncoder) -> Self {
            Self(encoder.as_core().as_ref().map(Arc::downgrade).unwrap_or_default())
        }

        /// Whether an encoder that has the pinned one's identity is that one.
        pub fn holds(
            &self,
            _: &wgpu::CommandEncoder,
            _: impl FnOnce() -> Option<wgpu::Device>,
        ) -> bool {
            self.0.strong_count() > 0
        }
    }

    pub(crate) fn owns_encoder(
        device: &wgpu::Device,
        encoder: &wgpu::CommandEncoder,
    ) -> Option<bool> {
        Some(Arc::ptr_eq(encoder.as_core()?.device(), &device.as_core()?))
    }

    pub(crate) fn owns_pass(_: &wgpu::Device, _: &dyn std::fmt::Debug) -> Option<bool> {
        None
    }

    /// An open pass holds a reference to its encoder, beside wgpu's handle and ours.
    pub(crate) fn has_open_pass(encoder: &wgpu::CommandEncoder) -> bool {
        encoder.as_core().is_some_and(|core| Arc::strong_count(&core) > 2)
    }

    pub(crate) fn same_device(a: &wgpu::Device, b: &wgpu::Device) -> bool {
        a == b
    }
}

/// Before wgpu 31 no call says it. But a device and its encoders share the mutex of their error
/// sink, `Debug` holds that while it writes the sink, and writes `<locked>` where it cannot get it.
#[cfg(not(all(wgpu_31, not(target_family = "wasm"))))]
mod owner {
    use std::fmt::{self, Debug, Write};
    use std::sync::{Mutex, MutexGuard};

    use crate::platform::sync::{lock, try_lock};
    use crate::wgpu;

    /// Another thread that holds a sink for a moment can fake one answer, but hardly all of these.
    const ROUNDS: usize = 2;

    /// Our own checks would disturb each other. One takes less time than to sleep and be woken.
    fn turn() -> MutexGuard<'static, ()> {
        static TURN: Mutex<()> = Mutex::new(());
        let attempt = |_| {
            try_lock(&TURN).or_else(|| {
                (0..16).for_each(|_| std::hint::spin_loop());
                None
            })
        };
        (0..64).find_map(attempt).unwrap_or_else(|| lock(&TURN))
    }

    pub(crate) struct EncoderPin {}

    impl EncoderPin {
        pub fn new(_: &wgpu::CommandEncoder) -> Self {
            Self {}
        }

        /// Whether an encoder that has the pinned one's identity is that one, and not another
        /// instance's.
        pub fn holds(
            &self,
            encoder: &wgpu::CommandEncoder,
            device: impl FnOnce() -> Option<wgpu::Device>,
        ) -> bool {
            cfg!(target_family = "wasm")
                || device().is_some_and(|device| {
                    let _turn = turn();
                    blocks(encoder, &device) == Some(true)
                })
        }
    }

    /// Runs `then` while `object`'s sink is held. `Err(true)` if somebody else holds it, and
    /// `Err(false)` if it has none.
    fn holding<R>(object: &dyn Debug, then: impl FnOnce() -> R) -> Result<R, bool> {
        struct Reader<F, R>(Option<F>, Result<R, bool>);

        impl<F: FnOnce() -> R, R> Write for Reader<F, R> {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.1 = match text {
                    "ErrorSink" => self.0.take().map(|then| then()).ok_or(false),
                    "<locked>" | "\"<locked>\"" => Err(true),
                    _ => return Ok(()),
                };
                Err(fmt::Error)
            }
        }

        let mut reader = Reader(Some(then), Err(false));
        let _ = write!(reader, "{object:?}");
        reader.1
    }

    /// Whether `second`'s sink is taken while we hold `first`'s.
    fn blocks(first: &dyn Debug, second: &dyn Debug) -> Option<bool> {
        for _ in 0..1000 {
            match holding(first, || holding(second, || ())) {
                Ok(Ok(())) => return Some(false),
                Ok(Err(taken)) => return taken.then_some(true),
                Err(true) => std::thread::yield_now(),
                Err(false) => return None,
            }
        }
        None
    }

    pub(crate) fn owns_encoder(
        device: &wgpu::Device,
        encoder: &wgpu::CommandEncoder,
    ) -> Option<bool> {
        owns_pass(device, encoder)
    }

    pub(crate) fn owns_pass(device: &wgpu::Device, pass: &dyn Debug) -> Option<bool> {
        if cfg!(target_family = "wasm") {
            return None;
        }
        let _turn = turn();
        for _ in 0..ROUNDS {
            if !(blocks(pass, device)? && blocks(device, pass)?) {
                return Some(false);
            }
        }
        Some(true)
    }

    pub(crate) fn has_open_pass(_: &wgpu::CommandEncoder) -> bool {
        false
    }

    /// Devices of different instances can compare equal.
    pub(crate) fn same_device(a: &wgpu::Device, b: &wgpu::Device) -> bool {
        a == b && owns_pass(a, b) != Some(false)
    }
}

/// An adapter of the instance that `open` makes, once it is this test's turn.
#[cfg(test)]
pub(crate) fn test_adapter(open: fn(wgpu::InstanceDescriptor) -> wgpu::Instance) -> wgpu::Adapter {
    super::test_turn::take_turn();
    let instance = open(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    pollster::block_on(instance.request_adapter(&Default::default())).unwrap()
}

/// A plain device with every timestamp feature that the adapter has.
#[cfg(test)]
pub(crate) fn test_device() -> (wgpu::Device, wgpu::Queue) {
    let adapter = test_adapter(wgpu::Instance::new);
    let required_features = adapter.features() & TIMESTAMPS;
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}
