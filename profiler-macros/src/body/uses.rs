//! Looks ahead at how a variable is used.

use syn::visit::{self, Visit};
use syn::{Expr, Ident, Stmt};

use super::hints::callee_name;
use crate::syntax::{any_token, variable};

/// It takes a later variable of the same name for the same one, which errs on the safe side.
pub struct Uses<'a> {
    name: &'a Ident,
    /// The methods that are called on it.
    pub methods: Vec<String>,
    pub dropped: bool,
    /// It is named on its own, other than in `drop`.
    pub moved: bool,
    pub borrowed: bool,
    /// It is named in a macro, a closure or an async block, or in an argument of its own method.
    pub hidden: bool,
    nested: usize,
}

impl<'a> Uses<'a> {
    pub fn of(name: &'a Ident, statements: &[Stmt]) -> Self {
        let mut uses = Self {
            name,
            methods: Vec::new(),
            dropped: false,
            moved: false,
            borrowed: false,
            hidden: false,
            nested: 0,
        };
        statements.iter().for_each(|statement| uses.visit_stmt(statement));
        uses
    }

    pub fn calls(&self, method: &str) -> bool {
        self.methods.iter().any(|name| name == method)
    }

    fn is_it(&mut self, expr: &Expr) -> bool {
        let found = variable(expr) == Some(self.name);
        self.hidden |= found && self.nested > 0;
        found
    }
}

impl Visit<'_> for Uses<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            _ if self.is_it(expr) => self.moved = true,
            Expr::Reference(reference) if self.is_it(&reference.expr) => self.borrowed = true,
            Expr::Call(call)
                if callee_name(&call.func) == "drop"
                    && call.args.len() == 1
                    && self.is_it(&call.args[0]) =>
            {
                self.dropped = true;
            }
            Expr::MethodCall(call) if self.is_it(&call.receiver) => {
                self.methods.push(call.method.to_string());
                self.nested += 1;
                call.args.iter().for_each(|argument| self.visit_expr(argument));
                self.nested -= 1;
            }
            Expr::Closure(_) | Expr::Async(_) => {
                self.nested += 1;
                visit::visit_expr(self, expr);
                self.nested -= 1;
            }
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let mut finished = false;
        self.hidden |= any_token(call.tokens.clone(), &mut |_, ident, after| {
            let found = ident == self.name;
            finished |= found && after.get(1).is_some_and(|method| method.to_string() == "finish");
            found
        });
        if finished {
            self.methods.push("finish".into());
        }
    }

    fn visit_item(&mut self, item: &syn::Item) {
        // A macro that is defined here can name the variable; other items cannot.
        if let syn::Item::Macro(definition) = item {
            self.visit_macro(&definition.mac);
        }
    }
}
