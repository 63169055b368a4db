//! Gives a closure that an async function returns the signature which `impl Fn(..)` gave it, and
//! which does not reach into the inner future.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprClosure, Pat, PathArguments, TraitBound, Type, TypeParamBound};

use crate::future::as_hint;
use crate::syntax::local;

/// The compiler looks for such a closure in the returned value and in its tuples, and so does this.
pub fn expect(private: &TokenStream, value: &mut Expr, ty: &Type) {
    match (&mut *value, ty) {
        (_, Type::Group(fragment)) => expect(private, value, &fragment.elem),
        (Expr::Tuple(values), Type::Tuple(types)) => {
            values.elems.iter_mut().zip(&types.elems).for_each(|(v, ty)| expect(private, v, ty));
        }
        (Expr::Closure(closure), Type::ImplTrait(ty)) => {
            let Some((name, bound, inputs)) = ty.bounds.iter().find_map(signature) else { return };
            if name.starts_with("AsyncFn") {
                // These traits have no `dyn`.
                if bound.lifetimes.is_none() {
                    annotate(closure, inputs);
                }
            } else if name.starts_with("Fn") && closure.asyncness.is_none() {
                let hint = as_hint(&syn::parse_quote!(*const dyn #bound));
                let [slot, typed] = ["slot", "typed"].map(local);
                let option = quote!(::core::option::Option);
                *value = Expr::Verbatim(quote!(({
                    let mut #slot = #option::None;
                    let _: #hint = #private::typed(#closure, |#typed| #slot = #option::Some(#typed));
                    #slot.unwrap_or_else(#private::returns)
                })));
            }
        }
        _ => {}
    }
}

/// The name and the parameters of a bound like `Fn(A, B)`.
fn signature(bound: &TypeParamBound) -> Option<(String, &TraitBound, Vec<&Type>)> {
    let TypeParamBound::Trait(bound) = bound else { return None };
    let last = bound.path.segments.last()?;
    let PathArguments::Parenthesized(list) = &last.arguments else { return None };
    Some((last.ident.to_string(), bound, list.inputs.iter().map(|input| &input.ty).collect()))
}

fn annotate(closure: &mut ExprClosure, types: Vec<&Type>) {
    for (parameter, ty) in closure.inputs.iter_mut().zip(types) {
        if !matches!(parameter, Pat::Type(_)) {
            *parameter = Pat::Verbatim(quote!(#parameter: #ty));
        }
    }
}
