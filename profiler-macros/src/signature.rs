//! What a function's signature says about borrows.

use quote::ToTokens;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{
    FnArg, GenericArgument, Lifetime, PathArguments, ReceiverKind, ReturnType, Signature, Type,
};

use crate::syntax::{any_token, any_word, is_punct, peel_type};

/// Types that cannot hide a lifetime.
const PLAIN_TYPES: &[&str] = &[
    "Result",
    "Option",
    "Vec",
    "Box",
    "String",
    "Self",
    "bool",
    "u8",
    "u16",
    "u32",
    "u64",
    "usize",
    "i32",
    "i64",
    "f32",
    "f64",
    "Buffer",
    "CommandBuffer",
    "SubmissionIndex",
    "Texture",
    "TextureView",
];

/// `async_trait` names the lifetimes that the user left out.
pub fn is_elided(lifetime: &Lifetime) -> bool {
    let name = lifetime.ident.to_string();
    let generated = name.strip_prefix("life").is_some_and(|number| number.parse::<u32>().is_ok());
    name == "_" || name == "async_trait" || generated
}

pub fn return_type(signature: &Signature) -> Option<&Type> {
    match &signature.output {
        ReturnType::Type(_, ty) => Some(ty),
        ReturnType::Default => None,
    }
}

/// What a returned future gives: `T` in `Future<Output = T>` or `BoxFuture<'_, T>`.
pub fn future_output(signature: &Signature) -> Option<&Type> {
    struct Find<'a>(Option<&'a Type>);

    impl<'a> Visit<'a> for Find<'a> {
        fn visit_path_segment(&mut self, segment: &'a syn::PathSegment) {
            match &segment.arguments {
                PathArguments::AngleBracketed(list)
                    if segment.ident.to_string().ends_with("Future") =>
                {
                    self.0 = self.0.or(match list.args.last() {
                        Some(GenericArgument::AssocType(output)) => Some(&output.ty),
                        Some(GenericArgument::Type(output))
                            if segment.ident.to_string().ends_with("BoxFuture") =>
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
    (!matches!(peel_type(&hint), Type::Never(_) | Type::Infer(_))).then_some(hint)
}

/// Whether a result of this type is known to borrow nothing.
pub fn is_plain(signature: &Signature, output: Option<&Type>) -> bool {
    struct Borrows(bool);

    impl Visit<'_> for Borrows {
        fn visit_type_reference(&mut self, _: &syn::TypeReference) {
            self.0 = true;
        }
    }

    let Some(output) = output else { return true };
    let mut borrows = Borrows(false);
    borrows.visit_type(output);
    let doubtful = any_token(output.to_token_stream(), &mut |before, ident, after| {
        let name = ident.to_string();
        let known = PLAIN_TYPES.contains(&name.as_str())
            || name.ends_with("Error")
            || name == "dyn"
            || signature.generics.type_params().any(|parameter| parameter.ident == *ident);
        is_punct(before.last(), '\'') || !(known || is_punct(after.first(), ':'))
    });
    !borrows.0 && !doubtful
}

/// Whether the result may borrow from a parameter other than `self` whose lifetime is elided.
pub fn result_may_borrow_parameters(signature: &Signature, output: Option<&Type>) -> bool {
    let references = signature.inputs.iter().map(|input| match input {
        // Elision picks `self` where there is one, and allows nothing where there are two others.
        FnArg::Receiver(receiver) => {
            2 * usize::from(matches!(receiver.kind, ReceiverKind::Reference(..)))
        }
        FnArg::Typed(parameter) => {
            usize::from(matches!(peel_type(&parameter.ty), Type::Reference(_)))
        }
    });
    let captures_all = output.is_some_and(|ty| any_word(ty, |word| word == "impl"));
    captures_all || (references.sum::<usize>() < 2 && !is_plain(signature, output))
}

/// Whether one parameter could be made to keep a borrow of another.
pub fn names_lifetimes(signature: &Signature) -> bool {
    struct Named(bool);

    impl Visit<'_> for Named {
        fn visit_lifetime(&mut self, lifetime: &Lifetime) {
            self.0 |= !is_elided(lifetime) && lifetime.ident != "static";
        }
    }

    let mut named = Named(false);
    signature.inputs.iter().for_each(|input| named.visit_fn_arg(input));
    named.0
}
