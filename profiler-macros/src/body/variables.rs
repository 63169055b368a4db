//! The variables in scope, and the part that each can play.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Block, Expr, FnArg, Ident, Local, Pat, PatIdent, ReceiverKind, Signature, Stmt, Type};

use super::uses::Uses;
use super::{hints, Rewriter};
use crate::emit::local;
use crate::signature::{is_elided, result_may_borrow_parameters};
use crate::syntax::{any_word, base, bindings, peel, peel_type, type_name, variable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Other,
    /// It may be an encoder, so it is bracketed statement by statement.
    Candidate,
    /// A `&mut` parameter that a guard can stand in for, and close its bracket on every way out.
    /// If it is `typed` as an encoder the bracket opens at its first use, and otherwise at once.
    Guarded {
        typed: bool,
    },
    /// An encoder or pass that the function owns. Its bracket is closed when it is given away.
    Owned {
        is_pass: bool,
    },
    /// A pass that is taken by value and never given away, so that a guard can stand in for it.
    KeptPass,
    /// A pass that is opened here, and all of whose dispatches are in sight.
    CountedPass,
    /// An earlier operand of the call has borrowed it, so that it can only be read.
    Reserved,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It is declared `mut`.
    Mutable,
    /// It is a `&mut`.
    Unique,
    /// It is a `&`.
    Shared,
    Unknown,
}

#[derive(Clone)]
pub struct Variable {
    pub name: Ident,
    pub role: Role,
    pub access: Access,
    pub is_parameter: bool,
    /// A guarded parameter needs its guard.
    pub bracketed: bool,
    /// Its bracket has to open when the function begins.
    pub at_once: bool,
}

impl Variable {
    fn new(binding: &PatIdent, role: Role) -> Self {
        let mutable = binding.mutability.is_some() && binding.by_ref.is_none();
        let access = if mutable { Access::Mutable } else { Access::Unknown };
        Self {
            name: binding.ident.clone(),
            role,
            access,
            is_parameter: false,
            bracketed: false,
            at_once: false,
        }
    }
}

fn plain_binding(pattern: &Pat) -> Option<&PatIdent> {
    match pattern {
        Pat::Ident(binding) if binding.by_ref.is_none() && binding.subpat.is_none() => {
            Some(binding)
        }
        Pat::Type(typed) => plain_binding(&typed.pat),
        _ => None,
    }
}

impl Rewriter<'_> {
    pub(super) fn lookup(&mut self, expr: &Expr) -> Option<&mut Variable> {
        let name = variable(expr)?;
        self.lookup_name(name)
    }

    pub(super) fn lookup_name(&mut self, name: &Ident) -> Option<&mut Variable> {
        self.variables.iter_mut().rev().find(|known| known.name == *name)
    }

    /// Whether a variable is declared outside the closure or async block that the walk is in.
    pub(super) fn is_captured(&self, name: &Ident) -> bool {
        self.variables
            .iter()
            .rposition(|known| known.name == *name)
            .is_some_and(|at| at < self.captured)
    }

    pub(super) fn role(&mut self, expr: &Expr) -> Role {
        self.lookup(expr).map_or(Role::Other, |known| known.role)
    }

    /// Keeps hooks off the variable in `operand` until the scope ends. An operand holds its borrow
    /// while the later ones are evaluated, so those can only read it.
    pub(super) fn reserve(&mut self, operand: &Expr) {
        let place = match peel(operand) {
            Expr::Reference(reference) => &reference.expr,
            other => other,
        };
        let hooked = |known: &Variable| {
            matches!(known.role, Role::Guarded { typed: true } | Role::Owned { .. })
        };
        let known = self.root(place).filter(hooked);
        self.variables.extend(known.map(|known| Variable { role: Role::Reserved, ..known }));
    }

    /// The variable that a place is part of.
    pub(super) fn root(&mut self, place: &Expr) -> Option<Variable> {
        self.lookup(base(place)).cloned()
    }

    pub(super) fn declare_parameters(
        &mut self,
        signature: &Signature,
        output: Option<&Type>,
        body: &Block,
    ) {
        let can_guard = self.brackets && !result_may_borrow_parameters(signature, output);
        for input in &signature.inputs {
            match input {
                FnArg::Receiver(receiver) => self.variables.push(Variable {
                    name: Ident::new("self", receiver.self_token.span),
                    // In an extension trait it is the encoder.
                    role: match receiver.kind {
                        ReceiverKind::Reference(_, _, Some(_)) if self.brackets => Role::Candidate,
                        _ => Role::Other,
                    },
                    access: match (&receiver.kind, receiver.mutability) {
                        (ReceiverKind::Reference(_, _, Some(_)), _) => Access::Unique,
                        (ReceiverKind::Reference(..), _) => Access::Shared,
                        (_, Some(_)) => Access::Mutable,
                        _ => Access::Unknown,
                    },
                    is_parameter: true,
                    bracketed: false,
                    at_once: false,
                }),
                FnArg::Typed(parameter) => {
                    self.declare_parameter(&parameter.pat, &parameter.ty, can_guard, true, body)
                }
            }
        }
    }

    fn declare_parameter(
        &mut self,
        pattern: &Pat,
        ty: &Type,
        can_guard: bool,
        whole: bool,
        body: &Block,
    ) {
        let ty = peel_type(ty);
        if let (Pat::Tuple(patterns), Type::Tuple(types)) = (pattern, ty) {
            if patterns.elems.len() == types.elems.len() {
                for (pattern, ty) in patterns.elems.iter().zip(&types.elems) {
                    self.declare_parameter(pattern, ty, can_guard, false, body);
                }
                return;
            }
        }
        let Some(binding) = plain_binding(pattern) else {
            let role = if self.brackets { Role::Candidate } else { Role::Other };
            let bound = bindings(pattern)
                .into_iter()
                .map(|binding| Variable { is_parameter: true, ..Variable::new(binding, role) });
            return self.variables.extend(bound);
        };
        let mut known = Variable { is_parameter: true, ..Variable::new(binding, Role::Other) };
        let name = type_name(ty).unwrap_or_default();
        match ty {
            Type::Reference(reference) if reference.mutability.is_none() => {
                known.access = Access::Shared
            }
            Type::Reference(reference) => {
                known.access = Access::Unique;
                let typed = type_name(&reference.elem).is_some_and(|name| name == "CommandEncoder");
                // A guard replaces the variable, which would leave its `mut` unused.
                let replaceable = whole || binding.mutability.is_none();
                if can_guard
                    && replaceable
                    && reference.lifetime.as_ref().is_none_or(is_elided)
                    && !hints::is_unrelated_type(&reference.elem)
                {
                    known.role = Role::Guarded { typed };
                } else if any_word(ty, hints::is_target_type)
                    || hints::is_encoder_name(&known.name.to_string())
                {
                    known.role = Role::Candidate;
                }
            }
            _ if name == "CommandEncoder" && known.access == Access::Mutable => {
                known.role = Role::Owned { is_pass: false }
            }
            _ if hints::is_pass_type(&name) && known.access == Access::Mutable => {
                let uses = Uses::of(&known.name, &body.stmts);
                let kept =
                    !(uses.moved || uses.dropped || uses.hidden || uses.calls("forget_lifetime"));
                known.role = if kept { Role::KeptPass } else { Role::Owned { is_pass: true } };
            }
            // An alias of a reference, or a guard.
            Type::Path(_)
                if quote!(#ty).to_string().contains('\'')
                    || hints::is_encoder_name(&known.name.to_string()) =>
            {
                known.role = Role::Candidate;
            }
            _ => {}
        }
        if !self.brackets {
            known.role = Role::Other;
        }
        self.variables.push(known);
    }

    /// Declares the variables of a pattern. `typed` says that their types are known by now.
    pub(super) fn declare(&mut self, pattern: &Pat, source: Option<&Expr>, typed: bool) {
        let annotated = matches!(pattern, Pat::Type(_));
        let suggestive = matches!(pattern, Pat::Type(typed) if any_word(&typed.ty, hints::is_target_type))
            || source.is_some_and(hints::names_encoder);
        let typed = annotated || (typed && !source.is_some_and(hints::has_inferred_type));
        for binding in bindings(pattern) {
            let candidate = self.brackets
                && typed
                && (suggestive || hints::is_encoder_name(&binding.ident.to_string()));
            self.variables.push(Variable::new(
                binding,
                if candidate { Role::Candidate } else { Role::Other },
            ));
        }
    }

    /// The part that a `let` gives its variable, where that depends on the statements after it.
    pub(super) fn special_role(&mut self, statement: &Local, rest: &[Stmt]) -> Option<Role> {
        let binding = plain_binding(&statement.pat)?;
        let source = peel(&statement.init.as_ref()?.expr);
        // `async_trait` binds each parameter again, and the guard stands in for that binding too.
        if variable(source) == Some(&binding.ident) {
            return Some(self.role(source)).filter(|role| matches!(role, Role::Guarded { .. }));
        }
        binding.mutability?;
        let method = if let Expr::MethodCall(call) = source {
            call.method.to_string()
        } else {
            String::new()
        };
        if method == "begin_compute_pass" {
            let uses = Uses::of(&binding.ident, rest);
            let known = |method: &String| {
                ["set_", "dispatch_workgroups"].iter().any(|start| method.starts_with(start))
                    || method.contains("_debug_")
            };
            return (!(uses.moved || uses.borrowed || uses.hidden)
                && uses.methods.iter().all(known))
            .then_some(Role::CountedPass);
        }
        let finished = || {
            let suggestive =
                hints::names_encoder(source) || hints::is_encoder_name(&binding.ident.to_string());
            suggestive
                && !hints::has_inferred_type(source)
                && Uses::of(&binding.ident, rest).calls("finish")
        };
        (self.brackets && (method == "create_command_encoder" || finished()))
            .then_some(Role::Owned { is_pass: false })
    }

    pub(super) fn declare_with_role(&mut self, statement: &Local, role: Role) {
        if let (Some(binding), false) =
            (plain_binding(&statement.pat), matches!(role, Role::Guarded { .. }))
        {
            self.variables.push(Variable::new(binding, role));
        }
    }

    /// The statements that put guards in the place of parameters, once the body has been seen.
    pub(super) fn guard_parameters(&self, signature: &mut Signature) -> TokenStream {
        let mut statements = TokenStream::new();
        let guard = local("guard");
        for input in &mut signature.inputs {
            let FnArg::Typed(parameter) = input else { continue };
            let attributes = &parameter.attrs;
            let names: Vec<_> =
                bindings(&parameter.pat).into_iter().map(|binding| binding.ident.clone()).collect();
            for known in self.variables.iter().filter(|known| names.contains(&known.name)) {
                let name = &known.name;
                let (held, mutability) = match (known.role, &mut *parameter.pat) {
                    (Role::Guarded { .. }, pattern) if known.bracketed => {
                        let at_once = known.at_once;
                        let mutability = if let Pat::Ident(binding) = pattern {
                            binding.mutability.take()
                        } else {
                            None
                        };
                        (self.emit.lend_place("parameter", name, &quote!(#at_once)), mutability)
                    }
                    (Role::KeptPass, _) => (
                        self.emit.lend_value("parameter", &quote!(&mut #name), &quote!(true)),
                        None,
                    ),
                    (Role::Owned { is_pass: true }, _) => {
                        let open = self.emit.open(&quote!(&mut #name), &self.emit.call_use(""));
                        statements.extend(quote!(#(#attributes)* let _ = #open;));
                        continue;
                    }
                    _ => continue,
                };
                statements.extend(quote! {
                    #(#attributes)* let mut #guard = #held;
                    #(#attributes)* let #mutability #name = #guard.get();
                });
            }
        }
        statements
    }
}
