//! Gives a function its site and its guard.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned, ToTokens};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, FnArg, Ident, Pat, Signature, Stmt};

use crate::hooks::{guard_closure, Hooks};
use crate::options::Options;
use crate::syntax::{any_word, enclose, local, opens_pass, return_type};
use crate::{closure, future, tail};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Record,
    Off,
}

// `Callsite` has the same numbers.
const PASSES_ONLY: u8 = 1;
const ALL_THREADS: u8 = 2;
const SPAWNS: u8 = 4;
const QUIET: u8 = 8;
const UNHOOKED: u8 = 16;

pub fn expand(options: &Options, signature: &mut Signature, block: &mut Block, mode: Mode) {
    let tokens = match mode {
        Mode::Record => record(options, signature, block),
        Mode::Off if !options.are_computed() => return,
        // Keeps what only the options use from being reported as unused.
        Mode::Off => {
            let (values, body) = (options.expressions(), enclose_body(signature, block));
            quote!(if false { #(let _ = &(#values);)* } #body)
        }
    };
    block.stmts = vec![Stmt::Expr(Expr::Verbatim(tokens), None)];
}

fn record(options: &Options, signature: &mut Signature, block: &mut Block) -> TokenStream {
    let krate = options.crate_path();
    let private = &quote!(#krate::__private);
    let [call, details] = ["call", "details"].map(local);
    let site = quote!(&__GPU_PROFILE_SITE);
    let is_generic = signature.generics.type_params().next().is_some()
        || signature.generics.const_params().next().is_some()
        || signature.receiver().is_some();
    let generics =
        if is_generic { quote!(::core::any::type_name_of_val(&|| ())) } else { quote!("") };
    let enter_closure = |details: TokenStream| quote!(let #call = #private::Call::closure(#site, #generics, &#details););
    let no_details = || enter_closure(quote!(::core::option::Option::None));

    let mut flags = (u8::from(options.passes_only) * PASSES_ONLY)
        | (u8::from(options.all_threads) * ALL_THREADS)
        | (u8::from(options.no_hooks && !options.passes_only && options.bracket.is_none())
            * UNHOOKED);
    let (mut opens, mut makes_encoder, mut spawns) = (false, false, false);
    if !options.no_hooks {
        any_word(block, |word| {
            opens |= opens_pass(word);
            makes_encoder |= word == "create_command_encoder";
            spawns |= word.starts_with("spawn") || word.contains("par_") || word == "rayon";
            false
        });
    }

    // Before the hooks, which would hide these from view.
    let mut keeps_details = false;
    if signature.asyncness.is_none() && return_type(signature).is_some_and(may_be_code) {
        parse(block);
        let can_capture = options.are_computed()
            && !any_word(&signature.output, |word| matches!(word, "fn" | "Copy"));
        let mut hooks = hooks(options, signature, private, no_details(), spawns);
        tail::for_each_returned(block, &mut |expr| match expr {
            Expr::Async(future) => {
                hooks.visit_block_mut(&mut future.block);
                let (capture, held) = (future.capture, local("suspended"));
                let head = quote!(async #capture);
                let run = future::run(
                    private,
                    &held,
                    &head,
                    future::output_of_returned(signature),
                    &quote!(),
                    &future.block,
                );
                *expr =
                    Expr::Verbatim(quote!(({ let #held = #call.suspend(#site); #head { #run } })));
            }
            Expr::Closure(closure) => {
                flags |= QUIET;
                hooks.visit_expr_mut(&mut closure.body);
                let captures = can_capture && closure.capture.is_some();
                keeps_details |= captures;
                guard_closure(
                    closure,
                    &if captures {
                        enter_closure(local("kept").into_token_stream())
                    } else {
                        no_details()
                    },
                );
            }
            _ => {}
        });
        opens |= hooks.passes_hooked > 0;
    }
    let mut hooks = hooks(options, signature, private, no_details(), spawns);
    let hands_on = || hooks.encoders.iter().any(|name| any_word(block, |word| name == word));
    if opens || spawns || makes_encoder || hands_on() {
        parse(block);
        hooks.visit_block_mut(block);
    }
    flags |= u8::from(spawns) * SPAWNS;

    let import = opens.then(|| quote!(use #private::prelude::*;));
    let value = site_value(options, private, &signature.ident, flags);
    let is_code = signature.asyncness.is_some() || return_type(signature).is_some_and(may_be_code);
    // A static costs the compiler more than all the rest, and to register it twice that again.
    let (declare, site) = if options.no_hooks && !is_code {
        (quote!(), quote!(&#value))
    } else {
        let register = (!options.no_hooks)
            .then(|| quote!(#private::submit! { #private::Registration(#site) }));
        (quote!(static __GPU_PROFILE_SITE: #private::Callsite = #value; #register), site)
    };
    let (evaluate, enter) = if options.are_computed() {
        let kept = keeps_details
            .then(|| local("kept"))
            .map(|kept| quote!(let #kept = ::core::clone::Clone::clone(&#details);));
        let evaluate = evaluate_options(options, private, &details);
        (quote!(#evaluate #kept), quote!(#private::Call::enter_with(#site, #generics, #details)))
    } else {
        (quote!(), quote!(#private::Call::enter(#site, #generics)))
    };
    let bracket = options.bracket.as_ref().map(|name| {
        let guard = local("bracket");
        quote!(let mut #guard = #private::bracket(&mut *#name, true); let #name = &mut *#guard;)
    });
    let rest = if signature.asyncness.is_some() && future::may_await(block) {
        let output = return_type(signature).cloned();
        if let Some(ty) = output.as_ref().filter(|ty| any_word(ty, |word| word == "impl")) {
            parse(block);
            tail::for_each_returned(block, &mut |value| closure::expect(private, value, ty));
        }
        let is_needed =
            |name: &str| options.expressions().any(|value| any_word(value, |word| word == name));
        let rebind = future::rebind_parameters(signature, is_needed);
        let suspended = quote!(#enter.suspend(#site));
        future::run(
            private,
            &suspended,
            &quote!(async move),
            output.as_ref(),
            &quote!(#rebind #bracket),
            block,
        )
    } else {
        let body = enclose_body(signature, block);
        quote!(let #call = #enter; #bracket #body)
    };
    quote!(#import enum __GpuProfile {} #declare #evaluate #rest)
}

/// A match would keep a returned closure from getting its types from `impl Fn(..)`. The label keeps
/// the braces from being called unused.
fn enclose_body(signature: &Signature, body: &Block) -> TokenStream {
    if any_word(&signature.output, |word| word == "impl") {
        quote!('_gpu_profile: #body)
    } else {
        enclose(body)
    }
}

/// Whether a value of this type can be a future or a closure.
fn may_be_code(ty: &syn::Type) -> bool {
    any_word(ty, |word| {
        matches!(word, "fn" | "Fn" | "FnMut" | "FnOnce") || word.ends_with("Future")
    })
}

/// Parses a body that is still tokens. One that does not parse, as while the user types, stays so.
fn parse(block: &mut Block) {
    if let [Stmt::Expr(Expr::Verbatim(tokens), None)] = &block.stmts[..] {
        if let Ok(statements) = Block::parse_within.parse2(tokens.clone()) {
            block.stmts = statements;
        }
    }
}

fn hooks<'a>(
    options: &Options,
    signature: &Signature,
    private: &'a TokenStream,
    enter_closure: TokenStream,
    spawns: bool,
) -> Hooks<'a> {
    let encoder = |input: &FnArg| {
        let FnArg::Typed(parameter) = input else { return None };
        let Pat::Ident(name) = &*parameter.pat else { return None };
        let is_one =
            any_word(&parameter.ty, |word| word == "CommandEncoder") && !may_be_code(&parameter.ty);
        Some(name.ident.clone()).filter(|name| is_one && options.bracket.as_ref() != Some(name))
    };
    let notes_uses = !options.no_hooks && !options.passes_only;
    let encoders = signature.inputs.iter().filter(|_| notes_uses).filter_map(encoder).collect();
    Hooks {
        private,
        passes: !options.no_hooks,
        notes_uses,
        encoders,
        enter_closure,
        spawns,
        deferred: None,
        passes_hooked: 0,
        changes: 0,
    }
}

fn site_value(
    options: &Options,
    private: &TokenStream,
    function: &Ident,
    flags: u8,
) -> TokenStream {
    let text =
        |text: Option<&syn::LitStr>| text.map_or_else(|| quote!(""), ToTokens::to_token_stream);
    let (name, category) = (text(options.fixed_name()), text(options.category.as_ref()));
    let ident = function.unraw().to_string();
    let line = quote_spanned!(function.span()=> ::core::line!());
    quote!(#private::Callsite {
        ident: #ident, name: #name, category: #category,
        inner_item: ::core::any::type_name::<__GpuProfile>,
        module: ::core::module_path!(), file: ::core::file!(), line: #line, flags: #flags,
    })
}

fn evaluate_options(options: &Options, private: &TokenStream, details: &Ident) -> TokenStream {
    let wanted = local("wanted");
    let name = options.computed_name().map(|name| {
        let reference = quote_spanned!(name.span()=> &);
        quote!(#wanted.name(#reference (#name));)
    });
    let work = options.work.iter().map(|(key, amount)| quote!(#wanted.#key(#amount);));
    quote! {
        let mut #details = #private::Details::wanted();
        if let ::core::option::Option::Some(#wanted) = &mut #details { #name #(#work)* }
    }
}
