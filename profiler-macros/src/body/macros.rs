//! Looks into the arguments of other macros.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{quote, ToTokens};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Block, Expr, Macro, Token};

use super::{Position, Rewriter};

/// Macros that show their arguments' text, which must stay the user's.
const QUOTING: &[&str] =
    &["stringify", "quote", "quote_spanned", "dbg", "assert", "debug_assert", "ensure", "matches"];

/// Macros that only read the variables that they are given.
const PRINTING: &[&str] = &[
    "format",
    "format_args",
    "print",
    "println",
    "eprint",
    "eprintln",
    "write",
    "writeln",
    "panic",
    "span",
    "trace",
    "debug",
    "info",
    "warn",
    "error",
];

impl Rewriter<'_> {
    pub(super) fn macro_call(&mut self, call: &mut Macro) {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        if QUOTING.contains(&name.as_str()) {
            self.mention_all(
                call.tokens.clone(),
                name != "stringify" && !name.starts_with("quote"),
            );
        } else if !PRINTING.contains(&name.as_str()) {
            self.macro_depth += 1;
            call.tokens = self.tokens(call.tokens.clone(), true);
            self.macro_depth -= 1;
        }
    }

    /// Tokens that get no hook are handed back as they came. `parse` is false where they cannot be
    /// told from a pattern.
    fn tokens(&mut self, tokens: TokenStream, parse: bool) -> TokenStream {
        let hooks = self.hooks;
        let list = || Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens.clone()).ok();
        let rewritten = if let Some(mut list) = parse.then(list).flatten() {
            list.iter_mut().for_each(|expr| self.macro_argument(expr));
            list.into_token_stream()
        } else if let Some(mut statements) =
            parse.then(|| Block::parse_within.parse2(tokens.clone()).ok()).flatten()
        {
            let outer = self.variables.len();
            // To add a statement could break the macro's grammar, so hidden uses go to the one around it.
            for statement in &mut statements {
                match statement {
                    syn::Stmt::Expr(expr, _) => self.macro_argument(expr),
                    other => {
                        let mut alone = vec![other.clone()];
                        self.statements(&mut alone, Position::Value);
                        *other = alone.pop().expect("the statement is still there");
                    }
                }
            }
            self.variables.truncate(outer);
            quote!(#(#statements)*)
        } else {
            return self.unknown_grammar(tokens);
        };
        if self.hooks > hooks {
            rewritten
        } else {
            tokens
        }
    }

    fn macro_argument(&mut self, argument: &mut Expr) {
        match argument {
            // `name = value` is an argument with a name, and `&mut name` may be matched token by token.
            Expr::Assign(named) => self.macro_argument(&mut named.right),
            Expr::Reference(reference) if matches!(*reference.expr, Expr::Path(_)) => {
                self.mention_all(reference.to_token_stream(), true);
            }
            _ => self.expr(argument, Position::Value),
        }
    }

    /// In a grammar of the macro's own, only the blocks can be taken for code.
    fn unknown_grammar(&mut self, tokens: TokenStream) -> TokenStream {
        let loose =
            tokens.clone().into_iter().filter(|token| !matches!(token, TokenTree::Group(_)));
        self.mention_all(loose.collect(), true);
        let descend = |token| match token {
            TokenTree::Group(group) => {
                let hooks = self.hooks;
                let stream = self.tokens(group.stream(), group.delimiter() == Delimiter::Brace);
                let mut changed = Group::new(group.delimiter(), stream);
                changed.set_span(group.span());
                TokenTree::Group(if self.hooks > hooks { changed } else { group })
            }
            other => other,
        };
        tokens.into_iter().map(descend).collect()
    }
}
