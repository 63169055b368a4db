//! Hooks the calls that open a pass, and the dispatches in it.

use proc_macro2::TokenStream;
use quote::{quote, ToTokens};
use syn::{Expr, ExprCall, ExprMethodCall};

use super::variables::{Access, Role};
use super::{hints, Position, Rewriter};
use crate::emit::local;
use crate::syntax::{any_word, base, base_mut, has_pure_indices, is_pure_place, peel};

/// Whether [`look_at`] has to borrow `receiver` as mutable: an index must not run twice, and a macro
/// may stand for a place, which must not be moved.
pub(super) fn needs_unique(receiver: &Expr) -> bool {
    !has_pure_indices(receiver) || matches!(base(receiver), Expr::Macro(_))
}

/// Makes `receiver` run `look` on its place, without evaluating any of it twice. Returns what has to
/// come before the call for that.
pub(super) fn look_at(
    receiver: &mut Expr,
    look: impl FnOnce(&TokenStream) -> TokenStream,
) -> TokenStream {
    if is_pure_place(receiver) {
        return look(&receiver.to_token_stream());
    }
    if needs_unique(receiver) {
        *receiver = Expr::Verbatim(quote!((#receiver).__gpu_profile_unique()));
    }
    let held = local("value");
    let mut place = receiver.clone();
    *base_mut(&mut place) = Expr::Verbatim(held.to_token_stream());
    let look = look(&place.into_token_stream());
    let value = base_mut(receiver);
    *value = Expr::Verbatim(quote!((match (#value) { mut #held => { #look #held } })));
    TokenStream::new()
}

impl Rewriter<'_> {
    /// Hooks `receiver.begin_compute_pass(descriptor)` or `begin_render_pass`.
    pub(super) fn pass(&mut self, expr: &mut Expr, countable: bool) {
        // A literal or a closure is no descriptor, so the method is the user's own.
        let could_be_wgpu = |call: &ExprMethodCall| {
            call.args.len() == 1
                && call.turbofish.is_none()
                && !matches!(peel(&call.args[0]), Expr::Closure(_) | Expr::Lit(_))
        };
        let call = match expr {
            Expr::MethodCall(call) if could_be_wgpu(call) => call,
            Expr::MethodCall(_) => return self.method_call(expr, Position::Value),
            _ => return self.expr(expr, Position::Value),
        };
        let own_timestamps = self.bracket_for_own_timestamps(&call.receiver, &call.args[0]);
        // A mutable borrow would change how a closure captures the variable, even in dead code.
        let root = self.root(&call.receiver);
        let is_captured = root.as_ref().is_some_and(|root| self.is_captured(&root.name));
        let may_be_wrapper = match &root {
            Some(root) => root.role != Role::Guarded { typed: true } && !is_captured,
            None => !matches!(base(&call.receiver), Expr::Path(_)),
        };
        // An async closure that borrows such a variable itself cannot lend what it points to.
        let reborrow = is_captured
            && self.lookup(&call.receiver).is_some_and(|known| known.access == Access::Unique);
        let argument_is_place = is_pure_place(&call.args[0]);
        self.place(&mut call.receiver);
        if argument_is_place {
            // If the method is the user's own this may be a `&mut`, which must not be moved.
            self.mention(&call.args[0]);
            let (place, probe) = (&call.args[0], self.emit.probe(&call.args[0]));
            call.args[0] = Expr::Verbatim(quote!(#probe.__gpu_profile_pass_on(#place)));
        } else {
            self.scoped(|this| {
                this.reserve(&call.receiver);
                this.expr(&mut call.args[0], Position::Value);
            });
        }

        let (private, site) = (&self.emit.private, &self.emit.site);
        let [pass, rest, wrapper, argument, descriptor, whose] =
            ["pass", "rest", "wrapper", "argument", "descriptor", "whose"].map(local);
        let attributes = std::mem::take(&mut call.attrs);
        let method = syn::Ident::new(&call.method.to_string(), proc_macro2::Span::call_site());
        let before = look_at(&mut call.receiver, |place| {
            let place = &if reborrow { quote!(*#place) } else { place.clone() };
            let (probe, found) =
                (self.emit.probe(place), self.emit.probe(&quote!(#wrapper.#method(#argument))));
            let wake = may_be_wrapper.then(|| quote! {
                if #whose.gate().is_open() && #whose.gate().enter() { #whose.gate().wake((#place).__gpu_profile_unique()); }
            });
            quote! {
                let #whose = #probe.__gpu_profile_receiver()
                    .look_up(|mut #wrapper, #argument| { use #private::Shadow as _; #found.__gpu_profile_verdict() });
                #wake
                (#pass, #rest) = #whose.prepare(&#place, #site, #countable);
            }
        });
        let take = if method == "begin_compute_pass" { quote!(compute) } else { quote!(render) };
        let given = &call.args[0];
        let taken = quote!(#pass.#take(#given));
        let finished = if before.is_empty() {
            call.args[0] = Expr::Verbatim(quote!(#taken.describe().get()));
            quote!(#private::finish(#call, #rest))
        } else {
            // A plain place can be named twice. A pass is large, and the branch that is not
            // recorded then returns it without a copy.
            let mut with = |argument| {
                call.args[0] = Expr::Verbatim(argument);
                call.to_token_stream()
            };
            let (recorded, plain) =
                (with(quote!(#descriptor.describe().get())), with(quote!(#descriptor.get())));
            let open =
                own_timestamps.map(|open| quote!(if #descriptor.has_own_timestamps() { #open; }));
            quote!(match #taken { ref mut #descriptor => {
                if #descriptor.is_recorded() { #open #private::finish(#recorded, #rest) } else { #plain }
            } })
        };
        *expr = Expr::Verbatim(quote!(#(#attributes)* ({ let (#pass, #rest); #before #finished })));
        self.hooks += 1;
    }

    /// The hook that times a pass from outside, should its descriptor set timestamps of its own.
    fn bracket_for_own_timestamps(
        &mut self,
        receiver: &Expr,
        descriptor: &Expr,
    ) -> Option<TokenStream> {
        if hints::sets_no_timestamps(descriptor) {
            return None;
        }
        let known = self.lookup(receiver)?;
        let name = known.name.clone();
        let place = match known.role {
            Role::Guarded { typed: true } => quote!(*#name),
            Role::Owned { is_pass: false } => quote!(#name),
            Role::Guarded { .. } if matches!(peel(descriptor), Expr::Reference(inner) if matches!(peel(&inner.expr), Expr::Struct(_))) =>
            {
                self.mention(receiver);
                return None;
            }
            _ => return None,
        };
        known.bracketed = true;
        Some(self.emit.open_place(&place, &self.emit.other_use("OwnTimestamps")))
    }

    /// Hooks `CommandEncoder::begin_compute_pass(encoder, descriptor)`, if `call` looks like that.
    pub(super) fn path_pass(&mut self, call: &mut ExprCall) -> bool {
        let Expr::Path(path) = peel(&call.func) else { return false };
        let qualified = path.qself.is_some() || path.path.segments.len() > 1;
        if !(qualified
            && call.args.len() == 2
            && path.path.segments.last().is_some_and(|last| hints::opens_pass(&last.ident)))
        {
            return false;
        }
        let names_wgpu = any_word(path, |word| word == "CommandEncoder");
        let function = local("function");
        let (probe, site) = (self.emit.probe(&function), &self.emit.site);
        *call.func = Expr::Verbatim(
            quote!((match #path { #function => #probe.__gpu_profile_callee().wrap(#function, #site) })),
        );
        match &mut call.args[0] {
            encoder if !names_wgpu => self.expr(encoder, Position::Value),
            Expr::Reference(reference) => self.place(&mut reference.expr),
            encoder => self.place(encoder),
        }
        self.expr(&mut call.args[1], Position::Value);
        self.hooks += 1;
        true
    }

    /// Hooks a dispatch on a pass all of whose dispatches are in sight.
    pub(super) fn dispatch(&mut self, expr: &mut Expr, position: Position) {
        let Expr::MethodCall(call) = expr else { return };
        let attributes = std::mem::take(&mut call.attrs);
        let (pass, probe) = (&call.receiver, self.emit.probe(&call.receiver));
        *call.receiver = Expr::Verbatim(quote!(#probe.__gpu_profile_count(&mut #pass).get()));
        // At the end of a block the guard would outlive the pass.
        let call = if position.is_statement() { quote!(#call) } else { crate::emit::enclose(call) };
        *expr = Expr::Verbatim(quote!(#(#attributes)* (#call)));
    }
}
