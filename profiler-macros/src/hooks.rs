//! The changes to a body that let a plain device time its passes, and say what it cannot time.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{format_ident, quote, ToTokens};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprClosure, Ident, Stmt, Token};

use crate::syntax::{any_word, local, opens_pass, peel, variable};

/// Macros that show their arguments' text, which must stay the user's, or that only read them.
const UNTOUCHED_MACROS: &str = "assert dbg debug debug_assert ensure eprint eprintln error format \
    format_args info macro_rules matches panic print println quote quote_spanned stringify trace warn \
    write writeln";

/// Methods that give the GPU nothing to do, or whose work is timed anyway.
const HARMLESS_METHODS: &str =
    "begin_compute_pass begin_render_pass borrow_mut bracket finish insert_debug_marker lock \
    map_buffer_on_submit on_submitted_work_done pop_debug_group push_debug_group resolve_query_set \
    transition_resources write_timestamp";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

fn is_untouched(call: &syn::Macro) -> bool {
    call.path
        .segments
        .last()
        .is_some_and(|last| is_among(UNTOUCHED_MACROS, &last.ident.to_string()))
}

pub struct Hooks<'a> {
    pub private: &'a TokenStream,
    /// Whether to hook the calls that open a pass.
    pub passes: bool,
    /// Whether other code's use of an encoder is noted, and the variables that hold one.
    pub notes_uses: bool,
    pub encoders: Vec<Ident>,
    /// The statement that makes a closure's run count as the function's.
    pub enter_closure: TokenStream,
    /// Whether the function starts work on other threads, so that each closure with a call needs that.
    pub spawns: bool,
    /// Inside a macro's arguments, whose form may matter to it, the callees to note before it.
    pub deferred: Option<Vec<String>>,
    pub passes_hooked: usize,
    pub changes: usize,
}

impl Hooks<'_> {
    /// Hooks `receiver.method(descriptor)`, or `function(receiver, descriptor)` if that is given.
    fn hook(
        &mut self,
        function: Option<&Expr>,
        method: &Ident,
        receiver: &impl ToTokens,
        descriptor: &Expr,
    ) -> TokenStream {
        let private = self.private;
        let [hook, target, timed, pass] = ["hook", "target", "descriptor", "pass"].map(local);
        let take = format_ident!("__gpu_profile_{}", method.unraw(), span = method.span());
        let (is_shadowed, open) = match function {
            Some(function) => (quote!(true), quote!(#function(#target, &#timed))),
            None => (
                quote!(#private::is_shadowed(if false {
                    use #private::Shadow as _;
                    [#target.#method(#private::returns()); 0]
                } else {
                    []
                })),
                quote!(#target.#method(&#timed)),
            ),
        };
        (self.passes_hooked, self.changes) = (self.passes_hooked + 1, self.changes + 1);
        quote!((match #receiver.#take(#descriptor) {
            (#target, mut #hook) => {
                let #timed = #is_shadowed;
                let mut #pass = match #hook.before(#target, #timed) { #timed => #open };
                #hook.after(&mut #pass);
                #pass
            }
        }))
    }

    fn is_encoder(&self, expr: &Expr) -> bool {
        variable(expr).is_some_and(|name| self.encoders.contains(name))
    }

    /// Whether an encoder is one of a macro's arguments.
    fn is_given_encoder(&self, call: &syn::Macro) -> bool {
        let tokens: Vec<_> = call.tokens.clone().into_iter().collect();
        let is_comma =
            |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ',');
        let is_encoder = |argument: &[TokenTree]| {
            syn::parse2(argument.iter().cloned().collect()).is_ok_and(|expr| self.is_encoder(&expr))
        };
        tokens.split(is_comma).any(is_encoder)
    }

    /// Whether a call named like wgpu's can be wgpu's, with this as its last argument.
    fn may_be_descriptor(&self, argument: &Expr) -> bool {
        let is_other = matches!(
            peel(argument),
            Expr::Lit(_) | Expr::Reference(syn::ExprReference { mutability: Some(_), .. })
        );
        self.passes && !is_other && !self.is_encoder(argument)
    }

    /// Hooks the passes in a macro's arguments, and returns the notes that must come before it.
    fn change_macro(&mut self, call: &mut syn::Macro) -> Option<TokenStream> {
        if is_untouched(call) {
            return None;
        }
        let is_outermost = self.deferred.is_none();
        let unknown = self.is_given_encoder(call).then(String::new);
        self.deferred.get_or_insert_default().extend(unknown);
        call.tokens = self.in_macro(call.tokens.clone(), true);
        let callees = self.deferred.take_if(|_| is_outermost).filter(|all| !all.is_empty())?;
        let private = self.private;
        self.changes += 1;
        Some(quote!(#(#private::hands_encoder_to(#callees);)*))
    }

    fn changed(&mut self, expr: &Expr) -> Option<TokenStream> {
        let callee = match expr {
            Expr::MethodCall(call) => {
                let (method, name) = (&call.method, call.method.unraw().to_string());
                if opens_pass(&name)
                    && call.args.len() == 1
                    && self.may_be_descriptor(&call.args[0])
                {
                    let attributes = &call.attrs;
                    let hooked = self.hook(None, method, &call.receiver, &call.args[0]);
                    return Some(quote!(#(#attributes)* #hooked));
                }
                let uses_encoder =
                    call.args.iter().chain([&*call.receiver]).any(|part| self.is_encoder(part));
                Some(name).filter(|name| uses_encoder && !is_among(HARMLESS_METHODS, name))?
            }
            Expr::Call(call) => {
                let path = if let Expr::Path(path) = peel(&call.func) { Some(path) } else { None };
                let method =
                    path.and_then(|path| path.path.segments.last()).map(|last| &last.ident);
                let name = method.map(|method| method.unraw().to_string()).unwrap_or_default();
                let of_encoder =
                    opens_pass(&name) && any_word(&call.func, |word| word == "CommandEncoder");
                if of_encoder && call.args.len() == 2 && self.may_be_descriptor(&call.args[1]) {
                    let (attributes, receiver) = (&call.attrs, &call.args[0]);
                    let receiver = quote!((#receiver));
                    let hooked = self.hook(Some(&call.func), method?, &receiver, &call.args[1]);
                    return Some(quote!(#(#attributes)* #hooked));
                }
                Some(name).filter(|name| {
                    name != "drop" && call.args.iter().any(|argument| self.is_encoder(argument))
                })?
            }
            // No function has this name, so whoever gets the encoder from here counts as unseen.
            Expr::Struct(literal)
                if literal.fields.iter().any(|field| self.is_encoder(&field.expr)) =>
            {
                String::new()
            }
            _ => return None,
        };
        if let Some(deferred) = &mut self.deferred {
            deferred.push(callee);
            return None;
        }
        self.changes += 1;
        let (private, mut bare) = (self.private, expr.clone());
        let attributes = match &mut bare {
            Expr::Call(syn::ExprCall { attrs, .. })
            | Expr::MethodCall(syn::ExprMethodCall { attrs, .. }) => std::mem::take(attrs),
            _ => Vec::new(),
        };
        Some(quote!(#(#attributes)* ({ #private::hands_encoder_to(#callee); #bare })))
    }

    /// Tokens that get no hook are handed back as they came.
    fn in_macro(&mut self, tokens: TokenStream, may_be_code: bool) -> TokenStream {
        let before = self.changes;
        let list = || Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens.clone()).ok();
        let statements = || Block::parse_within.parse2(tokens.clone()).ok();
        let changed = if let Some(mut list) = may_be_code.then(list).flatten() {
            list.iter_mut().for_each(|expr| self.visit_expr_mut(expr));
            list.into_token_stream()
        } else if let Some(mut statements) = may_be_code.then(statements).flatten() {
            statements.iter_mut().for_each(|statement| self.visit_stmt_mut(statement));
            quote!(#(#statements)*)
        } else {
            // In a grammar of the macro's own, only the blocks can be taken for code.
            let descend = |token| {
                let TokenTree::Group(group) = token else { return token };
                let is_block = group.delimiter() == Delimiter::Brace;
                let mut changed =
                    Group::new(group.delimiter(), self.in_macro(group.stream(), is_block));
                changed.set_span(group.span());
                changed.into()
            };
            tokens.clone().into_iter().map(descend).collect()
        };
        if self.changes > before {
            changed
        } else {
            tokens
        }
    }
}

/// Puts `enter` before the closure's body.
pub fn guard_closure(closure: &mut ExprClosure, enter: &TokenStream) {
    // A guard must not be held across an await.
    if closure.asyncness.is_none() && !matches!(*closure.body, Expr::Async(_)) {
        let body = &closure.body;
        *closure.body = Expr::Verbatim(quote!({ #enter match () { () => #body } }));
    }
}

impl VisitMut for Hooks<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let (passes, changes) = (self.passes_hooked, self.changes);
        match expr {
            Expr::Const(_) => {}
            // What looks like a call on its left is a pattern.
            Expr::Assign(assign)
                if matches!(
                    *assign.left,
                    Expr::Call(_) | Expr::Struct(_) | Expr::Tuple(_) | Expr::Array(_)
                ) =>
            {
                self.visit_expr_mut(&mut assign.right);
            }
            Expr::Macro(call) => {
                if let Some(notes) = self.change_macro(&mut call.mac) {
                    let attributes = std::mem::take(&mut call.attrs);
                    *expr = Expr::Verbatim(quote!(#(#attributes)* ({ #notes (#call) })));
                }
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        if let Expr::Closure(closure) = expr {
            let calls = || {
                changes < self.changes || closure.body.to_token_stream().to_string().contains('(')
            };
            if passes < self.passes_hooked || (self.spawns && calls()) {
                guard_closure(closure, &self.enter_closure);
                self.changes += 1;
            }
        } else if let Some(changed) = self.changed(expr) {
            *expr = Expr::Verbatim(changed);
        }
    }

    fn visit_local_mut(&mut self, statement: &mut syn::Local) {
        let value = statement.init.as_ref().map(|init| peel(&init.expr));
        let is_new = matches!(value, Some(Expr::MethodCall(call)) if call.method == "create_command_encoder");
        let is_encoder =
            self.notes_uses && (is_new || value.is_some_and(|value| self.is_encoder(value)));
        visit_mut::visit_local_mut(self, statement);
        let pattern =
            if let syn::Pat::Type(typed) = &statement.pat { &*typed.pat } else { &statement.pat };
        if let (true, syn::Pat::Ident(name)) = (is_encoder, pattern) {
            self.encoders.push(name.ident.clone());
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        let Stmt::Macro(call) = statement else {
            return visit_mut::visit_stmt_mut(self, statement);
        };
        if let Some(notes) = self.change_macro(&mut call.mac) {
            *statement = Stmt::Expr(Expr::Verbatim(quote!(#notes #call)), None);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}
