//! Checks what the attribute stands on, and finds the functions in it.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{quote, ToTokens};
use syn::{
    Attribute, Block, Error, Expr, ImplItem, Item, Meta, Result, Signature, Stmt, TraitItem,
};

use crate::cover;
use crate::function::{self, Mode};
use crate::options::Options;
use crate::syntax::any_word;

/// On an error the item is still emitted, so that the user sees one message and not twenty.
pub fn expand(arguments: TokenStream, tokens: TokenStream, mode: Mode) -> TokenStream {
    try_expand(arguments, tokens.clone(), mode).unwrap_or_else(|error| {
        let error = error.to_compile_error();
        quote!(#error #tokens)
    })
}

fn try_expand(arguments: TokenStream, tokens: TokenStream, mode: Mode) -> Result<TokenStream> {
    let options: Options = syn::parse2(arguments)?;
    if options.skip {
        return Ok(tokens);
    }
    let Some(mut item) = with_opaque_body(&tokens).or_else(|| syn::parse2(tokens.clone()).ok())
    else {
        // The compiler reports the syntax error better than we could.
        return Ok(tokens);
    };
    let wrong_item = |message| Err(Error::new(Span::call_site(), message));
    match &mut item {
        Item::Fn(function) => {
            // It cannot encode anything.
            if function.sig.constness.is_some() {
                return Ok(tokens);
            }
            if let Some(again) = function.attrs.iter().find(|attribute| is_ours(attribute)) {
                return Err(Error::new_spanned(
                    again,
                    "`#[gpu_profile]` is given twice; put all options in one",
                ));
            }
            function::expand(&options, &mut function.sig, &mut function.block, mode);
        }
        Item::Mod(module) if module.content.is_none() => {
            return wrong_item("`#[gpu_profile]` needs the module's items in braces");
        }
        Item::Impl(_) | Item::Mod(_) | Item::Trait(_) => {
            if let Some(key) = options.first_for_one_function() {
                return Err(Error::new(
                    key.span(),
                    format!("`{key}` is for a single function; put it on that function"),
                ));
            }
            Cover { options: &options, mode, has_import: true }.item(&mut item);
        }
        _ if syn::parse2::<syn::TraitItemFn>(tokens).is_ok() => {
            return wrong_item(
                "this function has no body to profile; put `#[gpu_profile]` on its implementations",
            );
        }
        _ => {
            return wrong_item(
                "`#[gpu_profile]` goes on a function, an `impl` block, a trait or an inline module",
            )
        }
    }
    Ok(item.into_token_stream())
}

/// A function with its body as tokens, unless that has inner attributes.
fn with_opaque_body(tokens: &TokenStream) -> Option<Item> {
    let mut head: Vec<_> = tokens.clone().into_iter().collect();
    let TokenTree::Group(body) = head.pop()? else { return None };
    let start: Vec<_> = body.stream().into_iter().take(2).collect();
    if body.delimiter() != Delimiter::Brace
        || matches!(&start[..], [TokenTree::Punct(a), TokenTree::Punct(b)] if (a.as_char(), b.as_char()) == ('#', '!'))
    {
        return None;
    }
    let mut empty = Group::new(Delimiter::Brace, TokenStream::new());
    empty.set_span(body.span());
    let mut function: syn::ItemFn = syn::parse2(quote!(#(#head)* #empty)).ok()?;
    function.block.stmts.push(Stmt::Expr(Expr::Verbatim(body.stream()), None));
    Some(Item::Fn(function))
}

fn is_ours(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|segment| segment.ident == "gpu_profile")
}

/// Applies a block's attribute to the functions in it.
struct Cover<'a> {
    options: &'a Options,
    mode: Mode,
    /// Whether the attribute's name can be resolved here.
    has_import: bool,
}

impl Cover<'_> {
    fn item(&self, item: &mut Item) {
        if let Item::Impl(syn::ItemImpl { attrs, .. })
        | Item::Trait(syn::ItemTrait { attrs, .. })
        | Item::Mod(syn::ItemMod { attrs, .. }) = item
        {
            if self.defer_to_own(attrs) {
                return;
            }
        }
        match item {
            Item::Fn(function) => {
                self.function(&mut function.attrs, &mut function.sig, &mut function.block, false)
            }
            Item::Impl(block) => {
                let of_encoder = any_word(&block.self_ty, cover::is_encoder_or_pass);
                for item in &mut block.items {
                    if let ImplItem::Fn(method) = item {
                        self.function(
                            &mut method.attrs,
                            &mut method.sig,
                            &mut method.block,
                            of_encoder,
                        );
                    }
                }
            }
            Item::Trait(block) => {
                for item in &mut block.items {
                    if let TraitItem::Fn(syn::TraitItemFn {
                        attrs, sig, default: Some(body), ..
                    }) = item
                    {
                        self.function(attrs, sig, body, false);
                    }
                }
            }
            Item::Mod(module) => {
                let Some((_, items)) = &mut module.content else { return };
                let imports = |item: &Item| matches!(item, Item::Use(import) if imports_attribute(&import.tree));
                let inner = Self { has_import: items.iter().any(imports), ..*self };
                items.iter_mut().for_each(|item| inner.item(item));
            }
            _ => {}
        }
    }

    fn function(
        &self,
        attributes: &mut [Attribute],
        signature: &mut Signature,
        block: &mut Block,
        of_encoder: bool,
    ) {
        if !self.defer_to_own(attributes)
            && signature.constness.is_none()
            && (of_encoder || cover::touches_gpu(signature, block))
        {
            function::expand(self.options, signature, block, self.mode);
        }
    }

    /// If an item has the attribute itself, gives that the block's options and leaves it the work.
    fn defer_to_own(&self, attributes: &mut [Attribute]) -> bool {
        let Some(own) = attributes.iter_mut().find(|attribute| is_ours(attribute)) else {
            return false;
        };
        let given = match &own.meta {
            Meta::List(list) => list.tokens.clone(),
            _ => TokenStream::new(),
        };
        let inherited =
            syn::parse2::<Options>(given.clone()).map(|own| own.inherited_from(self.options));
        let inherited = inherited.unwrap_or_default();
        let (krate, path) = (self.options.crate_path(), own.path());
        let path = if self.has_import || path.segments.len() > 1 {
            quote!(#path)
        } else {
            quote!(#krate::#path)
        };
        own.meta = syn::parse_quote!(#path(#(#inherited,)* #given));
        true
    }
}

fn imports_attribute(tree: &syn::UseTree) -> bool {
    match tree {
        syn::UseTree::Path(path) => imports_attribute(&path.tree),
        syn::UseTree::Group(group) => group.items.iter().any(imports_attribute),
        syn::UseTree::Name(name) => name.ident == "gpu_profile",
        _ => false,
    }
}
