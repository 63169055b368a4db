//! Hooks the creation of shaders and pipelines, and `submit`, which the live log can show.

use quote::quote;
use syn::Expr;

use super::passes::{look_at, needs_unique};
use super::Rewriter;
use crate::emit::local;
use crate::syntax::peel;

const METHODS: &[&str] =
    &["create_shader_module", "create_compute_pipeline", "create_render_pipeline", "submit"];

impl Rewriter<'_> {
    pub(super) fn activity(&mut self, expr: &mut Expr) {
        let Expr::MethodCall(call) = expr else { return };
        let could_be_wgpu = METHODS.iter().any(|method| call.method == method)
            && call.args.len() == 1
            && !matches!(peel(&call.args[0]), Expr::Closure(_) | Expr::Async(_) | Expr::Lit(_));
        // These methods take `&self`, so their receivers may not be mutable.
        if !could_be_wgpu || needs_unique(&call.receiver) {
            return;
        }
        let (private, site, watch) = (&self.emit.private, &self.emit.site, local("watch"));
        let attributes = std::mem::take(&mut call.attrs);
        let before = look_at(&mut call.receiver, |place| {
            let probe = self.emit.probe(place);
            quote!(#watch = #probe.__gpu_profile_watch(&#place, #site);)
        });
        let (method, argument) = (&call.method, &call.args[0]);
        call.args[0] = Expr::Verbatim(quote!(#watch.#method(#argument)));
        *expr = Expr::Verbatim(
            quote!(#(#attributes)* ({ let mut #watch; #before #private::finish(#call, #watch) })),
        );
        self.hooks += 1;
    }
}
