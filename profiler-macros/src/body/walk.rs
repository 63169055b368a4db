//! Walks a body in the order of its scopes, and hands each call to the step that hooks it.

use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprClosure, Stmt};

use super::variables::Role;
use super::{hints, Position, Rewriter};
use crate::emit::{enclose, local};
use crate::syntax::{any_word, projected_mut};

impl Rewriter<'_> {
    pub(super) fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = self.variables.len();
        walk(self);
        self.variables.truncate(outer);
    }

    /// Walks a closure or an async block, which captures variables and has a result of its own.
    fn capturing(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = (self.captured, self.returned);
        (self.captured, self.returned) = (self.variables.len(), Position::Value);
        self.scoped(walk);
        (self.captured, self.returned) = outer;
    }

    pub(super) fn block(&mut self, block: &mut Block, result: Position) {
        self.scoped(|this| this.statements(&mut block.stmts, result));
    }

    pub(super) fn statements(&mut self, statements: &mut Vec<Stmt>, result: Position) {
        let mut outer_uses = std::mem::take(&mut self.hidden_uses);
        let mut at = 0;
        while let Some((statement, rest)) = statements[at..].split_first_mut() {
            match statement {
                Stmt::Local(binding) => self.binding(binding, rest),
                Stmt::Expr(expr, Some(_)) => self.expr(expr, Position::Discarded),
                Stmt::Expr(expr, None) => {
                    // Before the end of a block, it can only be of type `()`.
                    self.expr(expr, if rest.is_empty() { result } else { Position::PlainResult })
                }
                Stmt::Macro(call) => self.macro_call(&mut call.mac),
                Stmt::Item(syn::Item::Macro(definition)) => {
                    self.mention_all(definition.mac.tokens.clone(), false)
                }
                Stmt::Item(_) => {}
            }
            let opens = self.open_hidden_uses(statement);
            outer_uses.append(&mut self.hidden_uses);
            let added = opens.len();
            statements.splice(at..at, opens);
            at += added + 1;
        }
        self.hidden_uses = outer_uses;
    }

    fn binding(&mut self, binding: &mut syn::Local, rest: &[Stmt]) {
        let role = self.special_role(binding, rest);
        let source = binding.init.as_ref().map(|init| (*init.expr).clone());
        if let Some(init) = &mut binding.init {
            match role {
                Some(Role::Guarded { .. }) => {}
                Some(Role::CountedPass) => self.pass(&mut init.expr, true),
                // A pattern may match a place without moving it.
                _ if !matches!(binding.pat, syn::Pat::Ident(_) | syn::Pat::Type(_)) => {
                    self.scrutinee(&mut init.expr)
                }
                _ => self.expr(&mut init.expr, Position::Value),
            }
            init.diverge
                .iter_mut()
                .for_each(|(_, otherwise)| self.expr(otherwise, Position::Value));
        }
        match role {
            Some(role) => self.declare_with_role(binding, role),
            None => self.declare(&binding.pat, source.as_ref(), source.is_some()),
        }
    }

    pub(super) fn expr(&mut self, expr: &mut Expr, position: Position) {
        match expr {
            Expr::MethodCall(call) if hints::opens_pass(&call.method) && call.args.len() == 1 => {
                self.pass(expr, false)
            }
            Expr::MethodCall(_) => {
                self.method_call(expr, position);
                self.activity(expr);
            }
            Expr::Call(_) => self.call(expr, position),
            Expr::Path(_) | Expr::Reference(_) => self.value(expr, ""),
            Expr::Try(inner) => self.expr(&mut inner.expr, position.unwrapped()),
            Expr::Await(inner) => self.expr(&mut inner.base, position.unwrapped()),
            Expr::Group(inner) => self.expr(&mut inner.expr, position),
            Expr::Field(_)
            | Expr::Index(_)
            | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), .. }) => self.place(expr),
            Expr::RawAddr(address) => self.scrutinee(&mut address.expr),
            Expr::Assign(assign) => {
                self.expr(&mut assign.right, Position::Value);
                // The left may be a pattern, where no hook can go.
                if !matches!(
                    *assign.left,
                    Expr::Tuple(_) | Expr::Array(_) | Expr::Struct(_) | Expr::Call(_)
                ) {
                    self.place(&mut assign.left);
                }
            }
            Expr::Binary(binary) => {
                [&mut binary.left, &mut binary.right].into_iter().for_each(|side| self.place(side))
            }
            Expr::Let(condition) => {
                let source = (*condition.expr).clone();
                self.scrutinee(&mut condition.expr);
                self.declare(&condition.pat, Some(&source), true);
            }
            Expr::If(branch) => {
                self.scoped(|this| {
                    this.expr(&mut branch.cond, Position::Value);
                    this.block(&mut branch.then_branch, position.branch());
                });
                branch
                    .else_branch
                    .iter_mut()
                    .for_each(|(_, otherwise)| self.expr(otherwise, position.branch()));
            }
            Expr::Block(inner) => self.block(&mut inner.block, position.branch()),
            Expr::Unsafe(inner) => self.block(&mut inner.block, position.branch()),
            Expr::Return(exit) => {
                let returned = if self.macro_depth == 0 { self.returned } else { Position::Value };
                exit.expr.iter_mut().for_each(|result| self.expr(result, returned));
            }
            Expr::Loop(repeat) => self.block(&mut repeat.body, Position::PlainResult),
            Expr::While(repeat) => self.scoped(|this| {
                this.expr(&mut repeat.cond, Position::Value);
                this.block(&mut repeat.body, Position::PlainResult);
            }),
            Expr::ForLoop(each) => self.scoped(|this| {
                this.expr(&mut each.expr, Position::Value);
                this.declare(&each.pat, None, true);
                this.block(&mut each.body, Position::PlainResult);
            }),
            Expr::Match(choice) => {
                let source = (*choice.expr).clone();
                self.scrutinee(&mut choice.expr);
                for arm in &mut choice.arms {
                    self.scoped(|this| {
                        this.declare(&arm.pat, Some(&source), true);
                        this.expr(&mut arm.body, position.branch());
                    });
                }
            }
            Expr::Closure(closure) => self.closure(closure, None),
            Expr::Async(future) => {
                let hooks = self.hooks;
                self.capturing(|this| this.block(&mut future.block, Position::Value));
                self.joins |= self.hooks > hooks;
            }
            Expr::Struct(literal) => {
                for field in &mut literal.fields {
                    let hooks = self.hooks;
                    self.expr(&mut field.expr, Position::Value);
                    if self.hooks > hooks {
                        field.colon_token.get_or_insert_default();
                    }
                }
                literal.rest.iter_mut().for_each(|rest| self.place(rest));
            }
            Expr::Macro(call) => self.macro_call(&mut call.mac),
            Expr::Repeat(repeat) => self.expr(&mut repeat.expr, Position::Value),
            Expr::Const(_) => {}
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    /// Walks an expression whose variable, if it has one at its root, is not being given away.
    pub(super) fn place(&mut self, place: &mut Expr) {
        if let Expr::Index(index) = place {
            self.expr(&mut index.index, Position::Value);
        }
        if let Some(inner) = projected_mut(place) {
            self.place(inner);
        } else if !matches!(place, Expr::Path(_)) {
            self.expr(place, Position::Value);
        }
    }

    /// Walks a place from which a pattern may take anything.
    fn scrutinee(&mut self, place: &mut Expr) {
        self.mention(crate::syntax::base(place));
        self.place(place);
    }

    /// `callee` is the function that the closure is an argument of, which then settles its types.
    pub(super) fn closure(&mut self, closure: &mut ExprClosure, callee: Option<&str>) {
        let hooks = self.hooks;
        // `Some` and `Box::new` take anything.
        let typed =
            callee.is_some_and(|name| name != "new" && !name.starts_with(char::is_uppercase));
        let names_encoder = any_word(closure, hints::is_encoder_name);
        self.capturing(|this| {
            closure.inputs.iter().for_each(|input| this.declare(input, None, typed));
            this.expr(&mut closure.body, Position::Value);
        });
        let may_encode_elsewhere = self.threaded
            && (names_encoder
                || callee.is_some_and(|name| hints::runs_on_threads(name) || name == "join"));
        if (self.hooks > hooks || may_encode_elsewhere) && closure.asyncness.is_none() {
            let (private, site, guard, body) =
                (&self.emit.private, &self.emit.site, local("call"), enclose(&closure.body));
            *closure.body = Expr::Block(syn::ExprBlock {
                attrs: Vec::new(),
                label: None,
                block: Block {
                    brace_token: syn::token::Brace::default(),
                    stmts: vec![Stmt::Expr(
                        Expr::Verbatim(quote!(let #guard = #private::Call::join(#site); #body)),
                        None,
                    )],
                },
            });
            self.hooks += 1;
            self.joins = true;
        }
    }
}

impl VisitMut for Rewriter<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.expr(expr, Position::Value);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.block(block, Position::Value);
    }

    // The expressions in these are constants, which can call no hook.
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
}
