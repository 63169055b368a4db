//! Runs an async body as the call, so that the call follows its task.

use proc_macro2::{Span, TokenStream};
use quote::{quote, ToTokens};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Block, FnArg, GenericArgument, Ident, Pat, PathArguments, Signature, Type};

use crate::syntax::{any_word, enclose, return_type};

/// Macros that hide no `.await`.
const PLAIN_MACROS: &str =
    "assert assert_eq assert_ne bail dbg debug debug_assert debug_assert_eq \
    debug_assert_ne ensure eprint eprintln error format format_args if in info match matches panic \
    print println return scope todo trace unimplemented unreachable vec warn while write writeln";

/// A body that cannot await is left as that of an ordinary function, and draws the same lints.
pub fn may_await(body: &Block) -> bool {
    any_word(body, |word| match word.strip_suffix('!') {
        Some(name) => !PLAIN_MACROS.split(' ').any(|plain| plain == name),
        None => word == "await",
    })
}

/// Awaits `body` as the suspended `call`. `head` is `async` or `async move`.
pub fn run(
    private: &TokenStream,
    call: &impl ToTokens,
    head: &TokenStream,
    output: Option<&Type>,
    setup: &TokenStream,
    body: &Block,
) -> TokenStream {
    let hint =
        output.and_then(as_hint).map(|ty| quote!(if false { return #private::returns::<#ty>(); }));
    let body = enclose(body);
    quote!(#call.run(::core::pin::pin!(#head { #hint #setup #body })).await)
}

/// What a returned future gives: `T` in `Future<Output = T>` or `BoxFuture<'_, T>`.
pub fn output_of_returned(signature: &Signature) -> Option<&Type> {
    struct Find<'a>(Option<&'a Type>);

    impl<'a> Visit<'a> for Find<'a> {
        fn visit_path_segment(&mut self, segment: &'a syn::PathSegment) {
            let name = segment.ident.to_string();
            match &segment.arguments {
                PathArguments::AngleBracketed(list) if name.ends_with("Future") => {
                    self.0 = self.0.or(match list.args.last() {
                        Some(GenericArgument::AssocType(output)) => Some(&output.ty),
                        Some(GenericArgument::Type(output))
                            if name.ends_with("BoxFuture")
                                && list.args.len() == 2
                                && matches!(list.args[0], GenericArgument::Lifetime(_)) =>
                        {
                            Some(output)
                        }
                        _ => None,
                    });
                }
                _ => syn::visit::visit_path_segment(self, segment),
            }
        }
    }

    let mut find = Find(None);
    find.visit_type(return_type(signature)?);
    find.0
}

/// `ty` as it can be written in an expression, or `None` where it cannot.
pub fn as_hint(ty: &Type) -> Option<Type> {
    struct Erase;

    impl VisitMut for Erase {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = syn::parse_quote!(_),
                _ => syn::visit_mut::visit_type_mut(self, ty),
            }
        }
    }

    let mut hint = ty.clone();
    Erase.visit_type_mut(&mut hint);
    (!matches!(hint, Type::Never(_) | Type::Infer(_))).then_some(hint)
}

/// Moves the parameters into the inner future as the compiler does, so that they are dropped in
/// their order. `is_needed` says whether the options use a name, which must then stay in the signature.
pub fn rebind_parameters(
    signature: &mut Signature,
    is_needed: impl Fn(&str) -> bool,
) -> TokenStream {
    let mut statements = TokenStream::new();
    for (index, input) in signature.inputs.iter_mut().enumerate() {
        let parameter = match input {
            FnArg::Receiver(receiver) => {
                let receiver = receiver.self_token;
                statements.extend(quote!(let _ = &#receiver;));
                continue;
            }
            FnArg::Typed(parameter) => parameter,
        };
        // A lint now fires on the parameter or on its binding, and cannot be expected of both.
        for attribute in &mut parameter.attrs {
            if let (true, syn::Meta::List(list)) =
                (attribute.path().is_ident("expect"), &mut attribute.meta)
            {
                list.path = syn::parse_quote!(allow);
            }
        }
        let attributes = &parameter.attrs;
        let needed = any_word(&parameter.pat, &is_needed);
        match &mut *parameter.pat {
            // To name a `_parameter` would be a new use of it, which clippy objects to.
            Pat::Ident(name)
                if name.by_ref.is_none()
                    && name.subpat.is_none()
                    && (needed || !name.ident.to_string().starts_with('_')) =>
            {
                let (mutability, name) = (name.mutability.take(), &name.ident);
                statements.extend(quote!(#(#attributes)* let #mutability #name = #name;));
            }
            _ if needed => {}
            pattern => {
                let whole = Ident::new(&format!("argument{index}"), Span::mixed_site());
                let pattern = std::mem::replace(pattern, Pat::Verbatim(quote!(#whole)));
                statements.extend(quote!(#(#attributes)* let mut #whole = #whole; #(#attributes)* let #pattern = #whole;));
            }
        }
    }
    statements
}
