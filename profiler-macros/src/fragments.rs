//! Keeps the meaning of a `macro_rules` fragment, such as `$e` in `$e * 2`.
//!
//! A fragment comes in an invisible group, which the compiler ignores in what a procedural macro
//! returns: `1 + 1` would make that `1 + 1 * 2`. So where a neighbour could bind more tightly, the
//! group becomes parentheses. This works on tokens, to reach the arguments of macros too.

use proc_macro2::{Delimiter, Group, Spacing, Span, TokenStream, TokenTree};
use syn::Expr;

use crate::syntax::peel;

/// `tokens` with parentheses where their fragments need them.
pub fn protect(tokens: TokenStream) -> TokenStream {
    rewritten(tokens.clone()).unwrap_or(tokens)
}

/// `None` where nothing changes, since tokens that are never taken apart keep more of their origin.
fn rewritten(tokens: TokenStream) -> Option<TokenStream> {
    let mut trees: Vec<_> = tokens.into_iter().collect();
    let mut changed = false;
    for at in 0..trees.len() {
        let TokenTree::Group(group) = &trees[at] else { continue };
        let inner = rewritten(group.stream());
        let exposed = group.delimiter() == Delimiter::None
            && is_exposed(group, &trees[..at], trees.get(at + 1));
        if !exposed && inner.is_none() {
            continue;
        }
        // As the attribute's own, the parentheses draw no lint if they turn out not to be needed.
        let (delimiter, span) = if exposed {
            (Delimiter::Parenthesis, Span::call_site().located_at(group.span()))
        } else {
            (group.delimiter(), group.span())
        };
        let mut new = Group::new(delimiter, inner.unwrap_or_else(|| group.stream()));
        new.set_span(span);
        (trees[at], changed) = (new.into(), true);
    }
    changed.then(|| trees.into_iter().collect())
}

fn is_exposed(fragment: &Group, before: &[TokenTree], after: Option<&TokenTree>) -> bool {
    let Ok(expr) = syn::parse2::<Expr>(fragment.stream()) else { return false };
    let suffixed = match after {
        Some(TokenTree::Punct(next)) => matches!(next.as_char(), '.' | '?'),
        Some(TokenTree::Group(next)) => {
            matches!(next.delimiter(), Delimiter::Parenthesis | Delimiter::Bracket)
        }
        _ => false,
    };
    let operator_after = match after {
        Some(TokenTree::Punct(next)) => !matches!(next.as_char(), ',' | ';' | '#'),
        Some(TokenTree::Ident(next)) => next == "as",
        _ => false,
    };
    let operator_before = match before {
        [.., TokenTree::Punct(first), TokenTree::Punct(_)] if first.spacing() == Spacing::Joint => {
            true
        }
        [.., TokenTree::Punct(last)] => !matches!(last.as_char(), ',' | ';' | ':' | '='),
        [.., TokenTree::Ident(last)] => {
            ["mut", "const", "if", "while", "match", "in"].iter().any(|word| last == word)
        }
        _ => false,
    };
    match peel(&expr) {
        Expr::Unary(_) | Expr::Reference(_) | Expr::RawAddr(_) => suffixed,
        Expr::Lit(literal) => suffixed && quote::quote!(#literal).to_string().starts_with('-'),
        // `a.b()` is a method call.
        Expr::Field(_) => {
            matches!(after, Some(TokenTree::Group(next)) if next.delimiter() == Delimiter::Parenthesis)
        }
        // In a condition its braces would be taken for the body.
        Expr::Struct(_) => operator_before,
        Expr::Binary(_)
        | Expr::Assign(_)
        | Expr::Cast(_)
        | Expr::Range(_)
        | Expr::Closure(_)
        | Expr::Return(_)
        | Expr::Break(_) => suffixed || operator_before || operator_after,
        _ => false,
    }
}
