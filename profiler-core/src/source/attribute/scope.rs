//! Spans for part of a function, without the attribute.

use super::bracket::{Bracket, Target, bracket};
use super::call::Details;
use super::hooks::Receiver;
use crate::record::calls;
use crate::record::site::Callsite;
use crate::wgpu;

/// Opens a span that lasts until the returned [`Scope`] is dropped.
///
/// It takes a name, or a format string and its arguments, which are evaluated only while recording. On
/// a watched device, all work that is encoded while the scope is open belongs to it.
///
/// On a plain device, the scope gets only the annotated functions that are called inside it, and the
/// passes that an enclosing annotated function opens inside it. To time other work on a plain device,
/// use the methods of `Scope`.
///
/// ```
/// # use gpu_profile::wgpu;
/// # fn sort(_: &mut wgpu::CommandEncoder) {}
/// fn frame(encoder: &mut wgpu::CommandEncoder, level: u32) {
///     let scope = gpu_profile::scope!("level {}", level);
///     let pass = scope.begin_compute_pass(encoder, &Default::default());
///     drop(pass);
///     sort(&mut scope.bracket(encoder));
/// }
/// ```
#[macro_export]
macro_rules! scope {
    ($name:literal $(, $($arguments:tt)*)?) => {{
        static SITE: $crate::__private::Callsite = $crate::__private::Callsite {
            ident: "",
            name: $name,
            category: "",
            inner_item: || "",
            module: ::core::module_path!(),
            file: ::core::file!(),
            line: ::core::line!(),
            flags: 0,
        };
        $crate::__register_scope!(SITE);
        let mut details = $crate::__private::scope_details();
        if let ::core::option::Option::Some(details) = &mut details {
            details.name(&::core::format_args!($name $(, $($arguments)*)?));
        }
        $crate::__private::open_scope(&SITE, details)
    }};
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(feature = "off"))]
macro_rules! __register_scope {
    ($site:ident) => {
        $crate::__private::submit! { $crate::__private::Registration(&$site) }
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(feature = "off")]
macro_rules! __register_scope {
    ($site:ident) => {};
}

/// `None` when the scope is not to be recorded.
#[inline]
#[must_use]
pub fn scope_details() -> Option<Details> {
    if cfg!(feature = "off") { None } else { Details::wanted() }
}

/// Opens a scope.
#[inline]
pub fn open_scope(site: &'static Callsite, details: Option<Details>) -> Scope {
    Scope { token: details.and_then(|details| details.begin(site, "")) }
}

/// An open [`scope!`](crate::scope). The span ends when this value is dropped, or at the latest when
/// the enclosing scope or annotated function ends.
///
/// Hold a `Scope` across an `await` only in an annotated `async fn`, which moves the scope to whichever
/// thread resumes the future.
#[derive(Debug)]
#[must_use = "the scope ends when this is dropped"]
pub struct Scope {
    token: Option<u64>,
}

impl Scope {
    /// `encoder.begin_compute_pass(descriptor)`, timed on a plain device too.
    pub fn begin_compute_pass<'e>(
        &self,
        encoder: &'e mut wgpu::CommandEncoder,
        descriptor: &wgpu::ComputePassDescriptor<'_>,
    ) -> wgpu::ComputePass<'e> {
        if self.token.is_none() {
            return encoder.begin_compute_pass(descriptor);
        }
        let (encoder, mut hook) = encoder.__gpu_profile_begin_compute_pass(descriptor);
        let descriptor = hook.before(encoder, true);
        let mut pass = encoder.begin_compute_pass(&descriptor);
        hook.after(&mut pass);
        pass
    }

    /// `encoder.begin_render_pass(descriptor)`, timed on a plain device too.
    pub fn begin_render_pass<'e>(
        &self,
        encoder: &'e mut wgpu::CommandEncoder,
        descriptor: &wgpu::RenderPassDescriptor<'_>,
    ) -> wgpu::RenderPass<'e> {
        if self.token.is_none() {
            return encoder.begin_render_pass(descriptor);
        }
        let (encoder, mut hook) = encoder.__gpu_profile_begin_render_pass(descriptor);
        let descriptor = hook.before(encoder, true);
        let mut pass = encoder.begin_render_pass(&descriptor);
        hook.after(&mut pass);
        pass
    }

    /// On a plain device, times all that is encoded through the returned guard, with a timestamp on
    /// either side. `target` is an encoder or a pass. A watched device needs no bracket, and gets none.
    ///
    /// The encoder must take no raw commands through `as_hal_mut`. Before wgpu 31, the encoder must
    /// have no open pass when the guard is made or dropped.
    pub fn bracket<'a, T: Target>(&'a self, target: &'a mut T) -> Bracket<'a, T> {
        bracket(target, self.token.is_some())
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        self.token.into_iter().for_each(calls::exit);
    }
}
