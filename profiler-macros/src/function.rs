//! Gives a function its site and its guard.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, ExprAsync, FnArg, Signature, Stmt, Type};

use crate::body::{self, Rewritten};
use crate::emit::{enclose, local, Emitter};
use crate::item::Mode;
use crate::options::Options;
use crate::signature::{as_hint, future_output, return_type};
use crate::syntax::any_word;

pub fn expand(options: &Options, signature: &mut Signature, block: &mut Block, mode: Mode) {
    let tokens = match mode {
        Mode::Record => record(options, signature, block),
        Mode::Off => match mention_options(options, block) {
            Some(tokens) => tokens,
            None => return,
        },
    };
    block.stmts = vec![Stmt::Expr(Expr::Verbatim(tokens), None)];
}

/// Keeps what only the options use from being reported as unused when they are compiled out.
fn mention_options(options: &Options, block: &Block) -> Option<TokenStream> {
    let values: Vec<_> = options
        .computed_name()
        .into_iter()
        .chain(options.work.iter().map(|(_, amount)| amount))
        .collect();
    let body = enclose(block);
    (!values.is_empty()).then(|| quote!(if false { #(let _ = &(#values);)* } #body))
}

fn record(options: &Options, signature: &mut Signature, block: &mut Block) -> TokenStream {
    let emitter = Emitter::new(&options.crate_path());
    let Emitter { private, site } = &emitter;
    let (details, guard) = (local("details"), local("call"));
    let mut evaluate = evaluate_options(options, private);

    // An `async fn`, or a function that only builds a future, as `async_trait` makes of one.
    let drive = |capture: TokenStream,
                 output: Option<&Type>,
                 setup: TokenStream,
                 rewritten: &Rewritten,
                 body: &Block| {
        let hint = output
            .and_then(as_hint)
            .map(|ty| quote!(if false { return #private::returns::<#ty>(); }));
        let (guards, body) = (&rewritten.guards, enclose(body));
        quote!(#private::Driven::new(#site, #details, ::core::pin::pin!(async #capture { #hint #setup #guards #body })).await)
    };
    let (rewritten, rest) = if signature.asyncness.is_some() {
        let output = return_type(signature).cloned();
        let rewritten = body::rewrite(&emitter, options, signature, output.as_ref(), block);
        let rest =
            drive(quote!(move), output.as_ref(), rebind_parameters(signature), &rewritten, block);
        (rewritten, rest)
    } else if let Some(future) = returned_future(block) {
        let output = future_output(signature).cloned();
        let unknown = return_type(signature).cloned();
        let rewritten = body::rewrite(
            &emitter,
            options,
            signature,
            output.as_ref().or(unknown.as_ref()),
            &mut future.block,
        );
        let capture = future.capture;
        let driven = drive(quote!(#capture), output.as_ref(), quote!(), &rewritten, &future.block);
        future.block.stmts = vec![Stmt::Expr(Expr::Verbatim(driven), None)];
        (rewritten, enclose(block))
    } else {
        let output = return_type(signature).cloned();
        let rewritten = body::rewrite(&emitter, options, signature, output.as_ref(), block);
        let (guards, body) = (&rewritten.guards, enclose(block));
        let enter = if options.are_computed() {
            quote!(enter_with(#site, #details))
        } else {
            evaluate = TokenStream::new();
            quote!(enter(#site))
        };
        let rest = quote!(let #guard = #private::Call::#enter; #guards #body);
        (rewritten, rest)
    };
    let declare = declare_site(options, private, signature, &rewritten);
    quote!(#declare #evaluate #rest)
}

fn declare_site(
    options: &Options,
    private: &TokenStream,
    signature: &Signature,
    body: &Rewritten,
) -> TokenStream {
    let optional = |text: Option<&syn::LitStr>| match text {
        Some(text) => quote!(::core::option::Option::Some(#text)),
        None => quote!(::core::option::Option::None),
    };
    let (name, category) = (optional(options.fixed_name()), optional(options.category.as_ref()));
    let ident = signature.ident.unraw().to_string();
    let line = quote_spanned!(signature.ident.span()=> line!());
    let Rewritten { keeps_passes, returns_pass, spawns, encodes_raw, .. } = body;
    quote! {
        use #private::prelude::*;
        fn __gpu_profile_item() -> &'static ::core::primitive::str {
            ::core::any::type_name_of_val(&__gpu_profile_item)
        }
        static __GPU_PROFILE_SITE: #private::Callsite = #private::Callsite::new(#private::Source {
            ident: #ident,
            name: #name,
            inner_item: __gpu_profile_item,
            category: #category,
            module: ::core::module_path!(),
            file: ::core::file!(),
            line: #line,
            keeps_passes: #keeps_passes,
            returns_pass: #returns_pass,
            spawns: #spawns,
            encodes_raw: #encodes_raw,
        });
        #private::submit! { #private::Registration(&__GPU_PROFILE_SITE) }
    }
}

fn evaluate_options(options: &Options, private: &TokenStream) -> TokenStream {
    let (details, wanted) = (local("details"), local("wanted"));
    let name = options.computed_name().map(|name| {
        let reference = quote_spanned!(name.span()=> &);
        quote!(#wanted.name(#reference (#name));)
    });
    let work = options.work.iter().map(|(key, amount)| quote!(#wanted.#key(#amount);));
    if !options.are_computed() {
        return quote!(let #details = #private::Details::wanted(););
    }
    quote! {
        let mut #details = #private::Details::wanted();
        if let ::core::option::Option::Some(#wanted) = &mut #details { #name #(#work)* }
    }
}

/// The async block that is all of the body, or all of a `Box::pin` that is.
fn returned_future(block: &mut Block) -> Option<&mut ExprAsync> {
    let [Stmt::Expr(only, None)] = &mut block.stmts[..] else { return None };
    match only {
        Expr::Async(future) => Some(future),
        Expr::Call(call) if call.args.len() == 1 && any_word(&call.func, |word| word == "pin") => {
            match &mut call.args[0] {
                Expr::Async(future) => Some(future),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Moves the parameters into the inner future in their order, so that they are dropped in theirs.
fn rebind_parameters(signature: &mut Signature) -> TokenStream {
    struct Rebind<'a> {
        attributes: &'a [syn::Attribute],
        statements: &'a mut TokenStream,
    }

    impl VisitMut for Rebind<'_> {
        fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
            // To name a `_parameter` would be a new use of it, which clippy objects to.
            let name = binding.ident.to_string();
            if binding.by_ref.is_none()
                && !name.starts_with(|first: char| first == '_' || first.is_uppercase())
            {
                let (attributes, mutability, ident) =
                    (self.attributes, binding.mutability.take(), &binding.ident);
                self.statements.extend(quote!(#(#attributes)* let #mutability #ident = #ident;));
            }
        }
    }

    let mut statements = TokenStream::new();
    for input in &mut signature.inputs {
        match input {
            FnArg::Receiver(receiver) => {
                let receiver = receiver.self_token;
                statements.extend(quote!(let _ = &#receiver;));
            }
            FnArg::Typed(parameter) => {
                Rebind { attributes: &parameter.attrs, statements: &mut statements }
                    .visit_pat_mut(&mut parameter.pat);
            }
        }
    }
    statements
}
