//! Small questions about syntax, and the names that the output uses.

use proc_macro2::{Spacing, Span, TokenStream, TokenTree};
use quote::{quote, ToTokens};
use syn::{Expr, Ident, ReturnType, Signature, Type, UnOp};

/// A variable of ours, which the user's code cannot name or be shadowed by.
pub fn local(name: &str) -> Ident {
    Ident::new(&format!("__gpu_profile_{name}"), Span::mixed_site())
}

/// `body` as the end of a block of ours.
///
/// A match arm drops the body's temporaries before our guards, and leaves it a block of its own, so
/// that neither its edition's rules nor the lints about it change.
pub fn enclose(body: &impl ToTokens) -> TokenStream {
    quote!(match () { () => #body })
}

/// Without parentheses, and without the invisible ones of a `macro_rules` fragment.
pub fn peel(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => peel(&inner.expr),
        Expr::Group(inner) => peel(&inner.expr),
        _ => expr,
    }
}

/// The variable that `expr` is, borrows or dereferences.
pub fn variable(expr: &Expr) -> Option<&Ident> {
    match peel(expr) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        Expr::Reference(reference) if reference.mutability.is_some() => variable(&reference.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => variable(&unary.expr),
        _ => None,
    }
}

pub fn return_type(signature: &Signature) -> Option<&Type> {
    match &signature.output {
        ReturnType::Type(_, ty) => Some(ty),
        ReturnType::Default => None,
    }
}

/// Whether `test` holds for an identifier anywhere in `tokens`. A macro's name comes with its `!`.
pub fn any_word(tokens: &impl ToTokens, mut test: impl FnMut(&str) -> bool) -> bool {
    fn search(tokens: TokenStream, test: &mut dyn FnMut(&str) -> bool) -> bool {
        let mut word = String::new();
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(ident) => {
                word = ident.to_string();
                test(&word)
            }
            TokenTree::Punct(mark)
                if (mark.as_char(), mark.spacing()) == ('!', Spacing::Alone)
                    && !word.is_empty() =>
            {
                test(&(std::mem::take(&mut word) + "!"))
            }
            other => {
                word.clear();
                matches!(other, TokenTree::Group(group) if search(group.stream(), test))
            }
        })
    }
    search(tokens.to_token_stream(), &mut test)
}

pub fn opens_pass(word: &str) -> bool {
    matches!(word, "begin_compute_pass" | "begin_render_pass")
}
