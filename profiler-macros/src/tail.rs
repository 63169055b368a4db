//! Finds the futures and closures that a function returns, whose runs are its real calls.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Stmt};

/// Hands `found` each async block, closure and tuple that `body` may return, also in a `Box` or `Ok`.
pub fn for_each_returned(body: &mut Block, found: &mut dyn FnMut(&mut Expr)) {
    struct Returns<'a>(&'a mut dyn FnMut(&mut Expr));

    impl VisitMut for Returns<'_> {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            match expr {
                Expr::Return(syn::ExprReturn { expr: Some(value), .. }) => in_value(value, self.0),
                Expr::Async(_) | Expr::Closure(_) => {}
                _ => visit_mut::visit_expr_mut(self, expr),
            }
        }

        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    }

    Returns(found).visit_block_mut(body);
    in_block(body, found);
}

fn in_block(block: &mut Block, found: &mut dyn FnMut(&mut Expr)) {
    if let Some(Stmt::Expr(last, None)) = block.stmts.last_mut() {
        in_value(last, found);
    }
}

fn in_value(expr: &mut Expr, found: &mut dyn FnMut(&mut Expr)) {
    match expr {
        Expr::Async(_) | Expr::Closure(_) | Expr::Tuple(_) => found(expr),
        Expr::Paren(inner) => in_value(&mut inner.expr, found),
        Expr::Group(inner) => in_value(&mut inner.expr, found),
        Expr::Block(inner) => in_block(&mut inner.block, found),
        Expr::If(branches) => {
            in_block(&mut branches.then_branch, found);
            branches.else_branch.iter_mut().for_each(|(_, other)| in_value(other, found));
        }
        Expr::Match(arms) => arms.arms.iter_mut().for_each(|arm| in_value(&mut arm.body, found)),
        Expr::Call(call) if call.args.len() == 1 && wraps(&call.func) => {
            in_value(&mut call.args[0], found)
        }
        Expr::MethodCall(call) if call.method == "boxed" || call.method == "boxed_local" => {
            in_value(&mut call.receiver, found);
        }
        _ => {}
    }
}

fn wraps(function: &Expr) -> bool {
    let Expr::Path(path) = function else { return false };
    let mut names = path.path.segments.iter().rev().map(|segment| segment.ident.to_string());
    matches!(
        (names.next().as_deref(), names.next().as_deref()),
        (Some("Ok" | "Some"), _) | (Some("new" | "pin"), Some("Box" | "Rc" | "Arc"))
    )
}
