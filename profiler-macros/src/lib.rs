//! The `#[gpu_profile]` attribute. Use it through the crate `gpu-profile`, which documents it.
//!
//! It works in steps: `options` parses the arguments, `item` validates the item and finds its
//! functions, `function` gives each its guard, and `hooks` and `tail` change what little must be
//! changed in a body. A body that needs no change is never parsed.

mod closure;
mod cover;
mod fragments;
mod function;
mod future;
mod hooks;
mod item;
mod options;
mod syntax;
mod tail;

use proc_macro::TokenStream;

/// Gives the GPU work that is encoded during a call of this function the function's name.
#[proc_macro_attribute]
pub fn gpu_profile(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, function::Mode::Record)
}

/// Checks the options and leaves the item as it is: profiling is compiled out of this build.
#[proc_macro_attribute]
pub fn gpu_profile_off(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, function::Mode::Off)
}

fn expand(arguments: TokenStream, item: TokenStream, mode: function::Mode) -> TokenStream {
    let [arguments, item] = [arguments, item].map(|tokens| fragments::protect(tokens.into()));
    item::expand(arguments, item, mode).into()
}
