//! Hooks the places where an encoder or pass goes to code that the attribute cannot see.
//!
//! The closing timestamp needs the encoder back, so it can go only where the borrow checker is sure
//! to allow it: where a guarded parameter goes out of scope, before an owned one is given away, and
//! at the end of a statement that cannot have kept the borrow. Other uses are only noted.

use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, ToTokens};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprMethodCall, Stmt, Token};

use super::variables::{Access, Role};
use super::{hints, Position, Rewriter};
use crate::emit::local;
use crate::syntax::{
    any_token, base, conditions, is_punct, is_pure_place, peel, place_name, projected, variable,
};

impl Rewriter<'_> {
    /// Puts `hook` before `expr`, in a block that keeps its value and its temporaries as they were.
    fn precede(&mut self, expr: &mut Expr, hook: &TokenStream) {
        let attributes = match expr {
            Expr::MethodCall(call) => std::mem::take(&mut call.attrs),
            Expr::Path(path) => std::mem::take(&mut path.attrs),
            Expr::Reference(reference) => std::mem::take(&mut reference.attrs),
            _ => Vec::new(),
        };
        *expr = Expr::Verbatim(quote!(#(#attributes)* ({ #hook; #expr })));
        self.hooks += 1;
    }

    /// Notes that a variable is used where no hook can go.
    pub(super) fn mention(&mut self, expr: &Expr) {
        variable(expr).into_iter().for_each(|name| self.mention_name(name));
    }

    fn mention_name(&mut self, name: &syn::Ident) {
        if let Some(known) =
            self.lookup_name(name).filter(|known| matches!(known.role, Role::Guarded { .. }))
        {
            (known.bracketed, known.at_once) = (true, true);
        }
    }

    /// The same for each variable among tokens. With `here`, they run in the current statement.
    pub(super) fn mention_all(&mut self, tokens: TokenStream, here: bool) {
        any_token(tokens, &mut |before, name, _| {
            if !is_punct(before.last(), '.') && !is_punct(before.last(), '&') {
                self.mention_name(name);
                if here
                    && self
                        .lookup_name(name)
                        .is_some_and(|known| known.role == Role::Owned { is_pass: false })
                {
                    self.hidden_uses.push(name.clone());
                }
            }
            false
        });
    }

    /// The statements that open brackets on the local encoders that `statement` hid. One that a
    /// closure captures is left to a statement outside, since a hook would change the capture.
    pub(super) fn open_hidden_uses(&mut self, statement: &Stmt) -> Vec<Stmt> {
        let mut names = std::mem::take(&mut self.hidden_uses);
        names.dedup();
        let (captured, names): (Vec<_>, _) =
            names.into_iter().partition(|name| self.is_captured(name));
        self.hidden_uses = captured;
        let open = |name| {
            let conditions = conditions(statement);
            let open = self.emit.open_place(&name, &self.emit.call_use(""));
            Stmt::Expr(Expr::Verbatim(quote!(#(#conditions)* { #open })), None)
        };
        names.into_iter().map(open).collect()
    }

    /// Hooks a variable, or a `&mut` of one, whose value goes to `callee`.
    pub(super) fn value(&mut self, expr: &mut Expr, callee: &str) {
        let (place, borrowed) = match &mut *expr {
            Expr::Reference(reference) if reference.mutability.is_none() => {
                return self.place(&mut reference.expr)
            }
            Expr::Reference(reference) => (&mut *reference.expr, true),
            other => (other, false),
        };
        let mut whole = &*place;
        while let Expr::Unary(inner) = peel(whole) {
            whole = &inner.expr;
        }
        let whole = whole.clone();
        let in_macro = self.macro_depth > 0;
        let Some(known) = self.lookup(&whole) else { return self.place(place) };
        let name = known.name.clone();
        match known.role {
            // A macro may want a bare name, or only print it.
            Role::Guarded { .. } | Role::Owned { .. } if in_macro && !borrowed => {
                self.mention_all(quote!(#name), true)
            }
            Role::Guarded { typed: true } => {
                known.bracketed = true;
                self.precede(
                    expr,
                    &self.emit.open_place(&quote!(*#name), &self.emit.call_use(callee)),
                );
            }
            Role::Guarded { typed: false } => self.mention(&whole),
            Role::Owned { is_pass: false } if borrowed => {
                self.precede(expr, &self.emit.open_place(&name, &self.emit.call_use(callee)));
            }
            Role::Owned { is_pass } if !borrowed => {
                self.give_away(expr, &name, (is_pass && callee != "drop").then_some(callee))
            }
            // The variable is now a reference to the pass.
            Role::KeptPass if borrowed => *place = Expr::Verbatim(quote!(*#name)),
            _ => {}
        }
    }

    /// Closes the bracket of an owned encoder or pass. A pass may get more work from `callee`.
    fn give_away(&mut self, expr: &mut Expr, name: &syn::Ident, callee: Option<&str>) {
        let close = self.emit.close_place(name);
        let note =
            callee.map(|callee| self.emit.note(&quote!(&mut #name), &self.emit.call_use(callee)));
        self.precede(expr, &quote!(#close; #note));
    }

    pub(super) fn call(&mut self, expr: &mut Expr, position: Position) {
        let Expr::Call(call) = expr else { return };
        if !self.path_pass(call) {
            let callee = hints::callee_name(&call.func);
            // A constructor keeps its arguments, and so may a closure that has captured something.
            let keeps =
                callee.starts_with(char::is_uppercase) || self.could_keep_a_borrow(&call.func);
            self.place(&mut call.func);
            let position = if keeps { Position::Value } else { position };
            self.scoped(|this| this.arguments(&mut call.args, &callee, position));
        }
    }

    pub(super) fn method_call(&mut self, expr: &mut Expr, position: Position) {
        let Expr::MethodCall(call) = expr else { return };
        let method = call.method.unraw().to_string();
        let is_command = self.brackets && hints::is_command(call);
        let receiver = (*call.receiver).clone();
        let whole = match peel(&receiver) {
            Expr::Unary(inner) => &*inner.expr,
            other => other,
        };
        let role = self.role(whole);

        if (method == "unwrap" || method == "expect")
            && projected(&receiver).is_none()
            && variable(&receiver).is_none()
        {
            self.expr(&mut call.receiver, position.unwrapped());
        } else {
            self.place(&mut call.receiver);
        }
        let keeps = self.could_keep_a_borrow(&receiver);
        self.scoped(|this| {
            this.reserve(&receiver);
            this.arguments(&mut call.args, &method, if keeps { Position::Value } else { position });
        });

        let usage =
            if is_command { self.emit.other_use("Command") } else { self.emit.call_use(&method) };
        match (role, variable(whole)) {
            (Role::CountedPass, _) if method.starts_with("dispatch_workgroups") => {
                self.dispatch(expr, position)
            }
            _ if hints::is_bookkeeping(&call.method) => {}
            (Role::Guarded { typed: true }, Some(name)) => {
                self.lookup(whole).into_iter().for_each(|known| known.bracketed = true);
                self.precede(expr, &self.emit.open_place(&quote!(*#name), &usage));
            }
            (Role::Guarded { typed: false }, _) => self.mention(whole),
            (Role::Owned { .. }, Some(name)) if method == "finish" => {
                self.give_away(expr, name, None)
            }
            (Role::Owned { .. }, Some(name)) if method == "forget_lifetime" => {
                self.give_away(expr, name, Some(""))
            }
            // The method may take `&self`, and the closure must then capture no more than that.
            (Role::Owned { is_pass: false }, Some(name))
                if !is_command && self.is_captured(name) =>
            {
                self.hidden_uses.push(name.clone())
            }
            (Role::Owned { is_pass: false }, Some(name)) => {
                self.precede(expr, &self.emit.open_place(name, &usage))
            }
            (Role::Owned { .. } | Role::KeptPass | Role::Reserved, _) => {}
            _ if is_command => self.command(expr, &receiver, position),
            // An extension trait's method may encode anything.
            _ if self.brackets
                && self.macro_depth == 0
                && hints::may_encode(&method)
                && is_pure_place(&receiver)
                && hints::names_encoder(&receiver) =>
            {
                self.precede(expr, &self.emit.note_method(&receiver, &usage))
            }
            _ => {}
        }
    }

    /// Hooks a copy or clear on an encoder that is neither guarded nor owned.
    fn command(&mut self, expr: &mut Expr, written: &Expr, position: Position) {
        let Expr::MethodCall(call) = expr else { return };
        let usage = self.emit.other_use("Command");
        if !is_pure_place(written) {
            return self.command_on_value(call, written, position);
        }
        let access = self.root(written).map_or(Access::Shared, |root| root.access);
        let one_field = projected(written).is_some_and(|base| variable(base).is_some());
        let reference = match access {
            Access::Shared => None,
            Access::Mutable if variable(written).is_some() => Some(quote!(&mut #written)),
            _ if variable(written).is_some() => Some(quote!(#written.__gpu_profile_touch())),
            Access::Mutable | Access::Unique if one_field => Some(quote!(&mut #written)),
            _ => hints::names_encoder(written).then(|| quote!(&mut #written)),
        };
        // A method of the user's may return a borrow of its receiver.
        let Some(reference) =
            reference.filter(|_| matches!(position, Position::Discarded | Position::PlainResult))
        else {
            return self.precede(expr, &self.emit.note_command(written));
        };
        // wgpu's commands keep no borrow, so the encoder is free again right after.
        let (opened, result, attributes) =
            (local("opened"), local("result"), std::mem::take(&mut call.attrs));
        let open = self.emit.open(&reference, &usage);
        let close = self.emit.lend_value(
            "close",
            &reference,
            &quote!(::core::option::Option::Some(#opened)),
        );
        let rest = if position == Position::Discarded {
            quote!(#call; #close;)
        } else {
            quote!(match #call { #result => { #close; #result } })
        };
        *expr = Expr::Verbatim(quote!(#(#attributes)* ({ let #opened = #open; #rest })));
        self.hooks += 1;
    }

    /// The same where an accessor or a lock gives the encoder.
    fn command_on_value(&mut self, call: &mut ExprMethodCall, written: &Expr, position: Position) {
        let receiver = &call.receiver;
        let value = match projected(written) {
            None => quote!(#receiver),
            Some(_) if hints::names_encoder(written) => quote!(&mut #receiver),
            Some(_) => return,
        };
        *call.receiver = Expr::Verbatim(if self.ends_with_statement(written, position) {
            let lent = self.emit.lend_value("receiver", &value, &quote!());
            quote!(#lent.get())
        } else {
            let held = local("value");
            let note = self.emit.note_command(&held);
            quote!((match (#value) { #held => { #note; #held } }))
        });
        self.hooks += 1;
    }

    /// Whether a temporary that borrows `source` is dropped before anything that it borrows.
    fn ends_with_statement(&mut self, source: &Expr, position: Position) -> bool {
        let mut names_local = |_: &[TokenTree], name: &syn::Ident, _: &[TokenTree]| {
            self.lookup_name(name).is_some_and(|known| !known.is_parameter)
        };
        position.is_statement()
            || (position == Position::PlainResult
                && !any_token(source.to_token_stream(), &mut names_local))
    }

    /// Whether a call could store a borrow in this operand, beyond its statement.
    fn could_keep_a_borrow(&mut self, operand: &Expr) -> bool {
        self.root(operand).is_some_and(|root| {
            if root.is_parameter {
                self.names_lifetimes
            } else {
                root.access == Access::Mutable
            }
        })
    }

    /// The same for an argument, which has to be a `&mut` for that.
    fn is_store(&mut self, argument: &Expr) -> bool {
        match peel(argument) {
            Expr::Reference(reference) => {
                reference.mutability.is_some() && self.could_keep_a_borrow(&reference.expr)
            }
            other => {
                self.lookup(other).is_some_and(|known| known.access == Access::Unique)
                    && self.could_keep_a_borrow(other)
            }
        }
    }

    fn arguments(
        &mut self,
        arguments: &mut Punctuated<Expr, Token![,]>,
        callee: &str,
        position: Position,
    ) {
        let written: Vec<Expr> = arguments
            .iter()
            .map(
                |argument| {
                    if is_block_like(argument) {
                        Expr::PLACEHOLDER
                    } else {
                        argument.clone()
                    }
                },
            )
            .collect();
        let candidates: Vec<bool> =
            written.iter().map(|argument| self.is_candidate(argument)).collect();
        for at in 0..arguments.len() {
            let is_guarded = self.role(&written[at]) == Role::Guarded { typed: true };
            let later = (candidates[at] || is_guarded).then(|| {
                arguments
                    .iter()
                    .skip(at + 1)
                    .map(ToTokens::to_token_stream)
                    .collect::<TokenStream>()
            });
            // A bare `&mut` is borrowed only once all arguments are evaluated, which a hook would change.
            let is_place = is_pure_place(&written[at]);
            let read_later = is_place && later.is_some_and(|later| overlaps(&written[at], later));
            let argument = &mut arguments[at];
            match argument {
                _ if is_guarded && read_later => self.mention(argument),
                Expr::Closure(closure) => self.closure(closure, Some(callee)),
                Expr::Path(_) | Expr::Reference(_) => self.value(argument, callee),
                _ => self.expr(argument, Position::Value),
            }
            self.reserve(&written[at]);
            if !candidates[at] || read_later {
                continue;
            }
            let kept = hints::stores(callee)
                || written
                    .iter()
                    .enumerate()
                    .any(|(other, operand)| other != at && self.is_store(operand));
            let usage = self.emit.call_use(callee);
            *argument = Expr::Verbatim(
                match (!kept && self.ends_with_statement(&written[at], position), is_place) {
                    (true, true) => self
                        .emit
                        .lend_place("argument", argument, &usage)
                        .into_iter()
                        .chain(quote!(.get()))
                        .collect(),
                    (true, false) => self
                        .emit
                        .lend_value("argument", argument, &usage)
                        .into_iter()
                        .chain(quote!(.get()))
                        .collect(),
                    (false, true) => {
                        let note = self.emit.note(argument, &usage);
                        quote!({ #note; #argument })
                    }
                    (false, false) => {
                        let held = local("value");
                        let note = self.emit.note(&held, &usage);
                        quote!(match (#argument) { #held => { #note; #held } })
                    }
                },
            );
            self.hooks += 1;
        }
    }

    /// Whether an argument may be an encoder that is neither guarded nor owned.
    fn is_candidate(&mut self, argument: &Expr) -> bool {
        let (place, borrowed) = match peel(argument) {
            Expr::Reference(reference) if reference.mutability.is_some() => {
                (peel(&reference.expr), true)
            }
            Expr::Reference(_) => return false,
            other => (other, false),
        };
        let has_attributes = is_punct(argument.to_token_stream().into_iter().next().as_ref(), '#');
        if !self.brackets || has_attributes {
            return false;
        }
        let mut whole = place;
        while let Expr::Unary(inner) = peel(whole) {
            whole = &inner.expr;
        }
        match self.root(place) {
            Some(root) if variable(whole).is_some() => root.role == Role::Candidate,
            Some(root)
                if borrowed && root.is_parameter && matches!(peel(whole), Expr::Field(_)) =>
            {
                true
            }
            None if matches!(base(place), Expr::Path(_)) => false,
            _ => hints::names_encoder(place),
        }
    }
}

/// Whether it is large and surely no encoder, so that there is no use in copying it.
fn is_block_like(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Closure(_)
            | Expr::Block(_)
            | Expr::Async(_)
            | Expr::Struct(_)
            | Expr::Match(_)
            | Expr::If(_)
    )
}

/// Whether `tokens` may borrow `place`, or something that it is part of.
fn overlaps(place: &Expr, tokens: TokenStream) -> bool {
    let Some(root) = variable(base(place)) else { return true };
    let field = projected(place)
        .filter(|inner| variable(inner).is_some())
        .and_then(|_| place_name(place))
        .filter(|field| *field != root);
    any_token(tokens, &mut |before, name, after| {
        let other_field = matches!((field, after), (Some(field), [TokenTree::Punct(dot), TokenTree::Ident(other), rest @ ..])
            if dot.as_char() == '.' && other != field && !matches!(rest.first(), Some(TokenTree::Group(_))));
        name == root && !is_punct(before.last(), '.') && !other_field
    })
}
