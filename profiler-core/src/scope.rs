//! Spans for part of a function, without the attribute.

use std::ops::{Deref, DerefMut};

use crate::hooks::pass::Ours;
use crate::record::bracket::{self, Use};
use crate::record::call::{self, Details};
use crate::record::routing::is_recording;
use crate::record::target::Target;
use crate::registry::Callsite;
use crate::wgpu;

/// Opens a span that lasts until the returned [`Scope`] is dropped.
///
/// It takes a name, or a format string and its arguments, which are evaluated only while recording.
/// The annotated functions called in it are its children. Inside an annotated function so are the
/// passes; elsewhere open them through the scope.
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
        static SITE: $crate::__private::Callsite = $crate::__private::Callsite::new($crate::__private::Source {
            ident: "",
            name: ::core::option::Option::Some($name),
            inner_item: || "",
            category: ::core::option::Option::None,
            module: ::core::module_path!(),
            file: ::core::file!(),
            line: ::core::line!(),
            keeps_passes: false,
            returns_pass: false,
            spawns: false,
            encodes_raw: false,
        });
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
    Scope { site, token: details.and_then(|details| details.begin(site)) }
}

/// An open [`scope!`](crate::scope). It ends when this is dropped, and at the latest when the scope
/// or annotated function around it does.
///
/// Hold it across an `await` only in an annotated `async fn`, which takes it along to whichever
/// thread goes on.
#[derive(Debug)]
#[must_use = "the scope ends when this is dropped"]
pub struct Scope {
    site: &'static Callsite,
    token: Option<u64>,
}

impl Scope {
    #[inline]
    fn recorded_site(&self) -> Option<&'static Callsite> {
        self.token.filter(|_| is_recording()).map(|_| self.site)
    }

    /// `encoder.begin_compute_pass(descriptor)`, timed.
    pub fn begin_compute_pass<'e>(
        &self,
        encoder: &'e mut wgpu::CommandEncoder,
        descriptor: &wgpu::ComputePassDescriptor<'_>,
    ) -> wgpu::ComputePass<'e> {
        Ours::begin_compute_pass(self.recorded_site(), encoder, descriptor)
    }

    /// `encoder.begin_render_pass(descriptor)`, timed.
    pub fn begin_render_pass<'e>(
        &self,
        encoder: &'e mut wgpu::CommandEncoder,
        descriptor: &wgpu::RenderPassDescriptor<'_>,
    ) -> wgpu::RenderPass<'e> {
        Ours::begin_render_pass(self.recorded_site(), encoder, descriptor)
    }

    /// Times all that is encoded through the returned guard, with a timestamp on either side.
    /// `target` is an encoder or a pass.
    ///
    /// On wgpu 30 no pass may be open on the encoder when the guard is made or dropped.
    pub fn bracket<'a, T: Target>(&'a self, target: &'a mut T) -> Bracket<'a, T> {
        let opened =
            self.recorded_site().filter(|site| bracket::open(site, target, Use::Call("?")));
        Bracket { target, opened }
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        self.token.into_iter().for_each(call::exit);
    }
}

/// An encoder or pass between two timestamps. From [`Scope::bracket`].
#[derive(Debug)]
#[must_use = "the closing timestamp is written when this is dropped"]
pub struct Bracket<'a, T: Target> {
    target: &'a mut T,
    opened: Option<&'static Callsite>,
}

impl<T: Target> Deref for Bracket<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.target
    }
}

impl<T: Target> DerefMut for Bracket<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.target
    }
}

impl<T: Target> Drop for Bracket<'_, T> {
    fn drop(&mut self) {
        if let Some(site) = self.opened {
            bracket::close(site, self.target);
        }
    }
}
