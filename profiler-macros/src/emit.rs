//! The tokens of the hooks. Each is a call into `gpu_profile::__private`, where it is explained.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, ToTokens};

/// A variable of ours, which the user's code cannot name or be shadowed by.
pub fn local(name: &str) -> Ident {
    Ident::new(&format!("__gpu_profile_{name}"), Span::mixed_site())
}

#[derive(Clone)]
pub struct Emitter {
    /// The path of the hidden module.
    pub private: TokenStream,
    /// A reference to the function's static site.
    pub site: TokenStream,
}

impl Emitter {
    pub fn new(krate: &TokenStream) -> Self {
        Self { private: quote!(#krate::__private), site: quote!(&__GPU_PROFILE_SITE) }
    }

    pub fn probe(&self, place: &impl ToTokens) -> TokenStream {
        let private = &self.private;
        quote!((&&&&#private::probe(&#place)))
    }

    pub fn call_use(&self, callee: &str) -> TokenStream {
        let private = &self.private;
        quote!(#private::Use::Call(#callee))
    }

    pub fn other_use(&self, variant: &str) -> TokenStream {
        let (private, variant) = (&self.private, Ident::new(variant, Span::call_site()));
        quote!(#private::Use::#variant)
    }

    /// Calls a lending hook on a place, which it reborrows or moves as a call of the user's would.
    pub fn lend_place(&self, hook: &str, place: &impl ToTokens, more: &TokenStream) -> TokenStream {
        let (probe, site, hook) =
            (self.probe(place), &self.site, Ident::new(hook, Span::call_site()));
        quote!(#probe.__gpu_profile_lend().#hook(#place, #site, #more))
    }

    /// Calls a lending hook on a value, which is evaluated once.
    pub fn lend_value(&self, hook: &str, value: &impl ToTokens, more: &TokenStream) -> TokenStream {
        let held = local("value");
        let call = self.lend_place(hook, &held, more);
        quote!((match (#value) { #held => #call }))
    }

    /// Opens a bracket on what `reference` leads to, and gives whether it did.
    pub fn open(&self, reference: &TokenStream, usage: &TokenStream) -> TokenStream {
        self.lend_value("open", reference, usage)
    }

    /// Closes whichever bracket is open on what `reference` leads to.
    pub fn close(&self, reference: &TokenStream) -> TokenStream {
        self.lend_value("close", reference, &quote!(::core::option::Option::None))
    }

    /// Opens a bracket on `place`, which is borrowed as mutable only if it leads to an encoder.
    pub fn open_place(&self, place: &impl ToTokens, usage: &TokenStream) -> TokenStream {
        self.gated(place, &self.open(&quote!(&mut #place), usage))
    }

    /// Closes its bracket in the same way.
    pub fn close_place(&self, place: &impl ToTokens) -> TokenStream {
        self.gated(place, &self.close(&quote!(&mut #place)))
    }

    /// Makes `hook` dead code, which the borrow checker skips, where `place` has an unrelated type.
    /// Behind `&&` it draws no lint, which a crate that forbids that lint could not allow.
    fn gated(&self, place: &impl ToTokens, hook: &TokenStream) -> TokenStream {
        let probe = self.probe(place);
        quote!(if #probe.__gpu_profile_gate().is_open() && #probe.__gpu_profile_gate().enter() { #hook; })
    }

    /// Notes a method call on `place` that cannot be bracketed.
    pub fn note_method(&self, place: &impl ToTokens, usage: &TokenStream) -> TokenStream {
        let (probe, site) = (self.probe(place), &self.site);
        quote!(#probe.__gpu_profile_gate().note(&#place, #site, #usage))
    }

    /// The same for a copy or clear.
    pub fn note_command(&self, place: &impl ToTokens) -> TokenStream {
        self.note_method(place, &self.other_use("Command"))
    }

    /// Notes a use of `place` that cannot be bracketed.
    pub fn note(&self, place: &impl ToTokens, usage: &TokenStream) -> TokenStream {
        let (probe, site) = (self.probe(place), &self.site);
        quote!(#probe.__gpu_profile_lend().note(&#place, #site, #usage))
    }
}

/// `body` as the end of a block of ours.
///
/// A match arm drops the body's temporaries before our guards, and leaves it a block of its own, so
/// that neither its edition's rules nor the lints about it change.
pub fn enclose(body: &impl ToTokens) -> TokenStream {
    quote!(match () { () => #body })
}
