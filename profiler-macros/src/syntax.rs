//! Small questions about syntax.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::Visit;
use syn::{Expr, Ident, Member, Pat, PatIdent, Type, UnOp};

/// Without parentheses, and without the invisible ones of a `macro_rules` fragment.
pub fn peel(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => peel(&inner.expr),
        Expr::Group(inner) => peel(&inner.expr),
        _ => expr,
    }
}

pub fn peel_type(ty: &Type) -> &Type {
    match ty {
        Type::Paren(inner) => peel_type(&inner.elem),
        Type::Group(inner) => peel_type(&inner.elem),
        _ => ty,
    }
}

/// The last name in a type's path.
pub fn type_name(ty: &Type) -> Option<String> {
    let Type::Path(path) = peel_type(ty) else { return None };
    Some(path.path.segments.last()?.ident.to_string())
}

pub fn variable(expr: &Expr) -> Option<&Ident> {
    match peel(expr) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// What a field access, index or dereference is applied to.
pub fn projected(expr: &Expr) -> Option<&Expr> {
    match peel(expr) {
        Expr::Field(field) => Some(&field.base),
        Expr::Index(index) => Some(&index.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => Some(&unary.expr),
        _ => None,
    }
}

pub fn projected_mut(expr: &mut Expr) -> Option<&mut Expr> {
    match expr {
        Expr::Paren(inner) => Some(&mut inner.expr),
        Expr::Group(inner) => Some(&mut inner.expr),
        Expr::Field(field) => Some(&mut field.base),
        Expr::Index(index) => Some(&mut index.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => Some(&mut unary.expr),
        _ => None,
    }
}

/// The expression at the bottom of all projections.
pub fn base(expr: &Expr) -> &Expr {
    projected(expr).map_or_else(|| peel(expr), base)
}

pub fn base_mut(expr: &mut Expr) -> &mut Expr {
    if projected_mut(expr).is_none() {
        return expr;
    }
    base_mut(projected_mut(expr).expect("checked just above"))
}

/// Whether evaluating it twice does no more than evaluating it once.
pub fn is_pure(expr: &Expr) -> bool {
    match peel(expr) {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(field) => is_pure(&field.base),
        Expr::Index(index) => is_pure(&index.expr) && is_pure(&index.index),
        Expr::Unary(unary) => is_pure(&unary.expr),
        Expr::Reference(reference) => is_pure(&reference.expr),
        Expr::Cast(cast) => is_pure(&cast.expr),
        Expr::Binary(binary) => is_pure(&binary.left) && is_pure(&binary.right),
        _ => false,
    }
}

/// Whether every index on the way down to its base is pure.
pub fn has_pure_indices(expr: &Expr) -> bool {
    let here = !matches!(peel(expr), Expr::Index(index) if !is_pure(&index.index));
    here && projected(expr).is_none_or(has_pure_indices)
}

/// A variable or a part of one, which can be named again without running anything again.
pub fn is_pure_place(expr: &Expr) -> bool {
    matches!(base(expr), Expr::Path(_)) && has_pure_indices(expr)
}

/// The name that says most about a place: its last field, or else its variable.
pub fn place_name(expr: &Expr) -> Option<&Ident> {
    match peel(expr) {
        Expr::Field(syn::ExprField { member: Member::Named(name), .. }) => Some(name),
        other => projected(other).map_or_else(|| variable(other), place_name),
    }
}

/// Whether `found` holds for any token, given the tokens before and after it in its group.
pub fn any_token(
    tokens: TokenStream,
    found: &mut impl FnMut(&[TokenTree], &Ident, &[TokenTree]) -> bool,
) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Ident(ident) => found(&tokens[..at], ident, &tokens[at + 1..]),
        TokenTree::Group(group) => any_token(group.stream(), found),
        _ => false,
    })
}

pub fn any_word(syntax: &impl ToTokens, found: impl Fn(&str) -> bool) -> bool {
    any_token(syntax.to_token_stream(), &mut |_, ident, _| found(&ident.to_string()))
}

pub fn is_punct(token: Option<&TokenTree>, character: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == character)
}

/// The `cfg` attributes of a statement.
pub fn conditions(statement: &syn::Stmt) -> Vec<syn::Attribute> {
    let leading = |input: syn::parse::ParseStream| {
        let attributes = input.call(syn::Attribute::parse_outer)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    let mut attributes =
        syn::parse::Parser::parse2(leading, statement.to_token_stream()).unwrap_or_default();
    attributes.retain(|attribute| attribute.path().is_ident("cfg"));
    attributes
}

/// The variables that a pattern binds.
pub fn bindings(pattern: &Pat) -> Vec<&PatIdent> {
    struct Collect<'a>(Vec<&'a PatIdent>);

    impl<'a> Visit<'a> for Collect<'a> {
        fn visit_pat_ident(&mut self, binding: &'a PatIdent) {
            // A capital marks a constant or a variant.
            if !binding.ident.to_string().starts_with(char::is_uppercase) {
                self.0.push(binding);
            }
            syn::visit::visit_pat_ident(self, binding);
        }

        fn visit_expr(&mut self, _: &'a Expr) {}
    }

    let mut collect = Collect(Vec::new());
    collect.visit_pat(pattern);
    collect.0
}
