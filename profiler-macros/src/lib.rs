//! The `#[gpu_profile]` attribute. Use it through the crate `gpu-profile`, which documents it.
//!
//! It works in steps: `options` parses the arguments, `item` validates the item and finds its
//! functions, `function` gives each its guard, and `body` puts hooks around the calls in it.

mod body;
mod emit;
mod fragments;
mod function;
mod item;
mod options;
mod signature;
mod syntax;

use proc_macro::TokenStream;

/// Times a function, and each pass that it opens, on the GPU's clock.
#[proc_macro_attribute]
pub fn gpu_profile(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, item::Mode::Record)
}

/// Checks the options and leaves the item as it is: profiling is compiled out of this build.
#[proc_macro_attribute]
pub fn gpu_profile_off(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, item::Mode::Off)
}

fn expand(arguments: TokenStream, item: TokenStream, mode: item::Mode) -> TokenStream {
    let [arguments, item] = [arguments, item].map(|tokens| fragments::protect(tokens.into()));
    item::expand(arguments, item, mode).into()
}
