//! Parses the attribute's arguments.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, Lit, LitStr, Path, Result, Token};

const KNOWN: &str = "`name`, `category`, `bytes`, `flops`, `elements`, `all_threads`, \
    `passes_only`, `bracket`, `no_hooks`, `skip` or `crate`";

#[derive(Clone, Default)]
pub struct Options {
    pub name: Option<Expr>,
    pub category: Option<LitStr>,
    /// `bytes`, `flops` and `elements`.
    pub work: Vec<(Ident, Expr)>,
    pub all_threads: bool,
    pub passes_only: bool,
    /// The parameter to bracket.
    pub bracket: Option<Ident>,
    pub no_hooks: bool,
    pub skip: bool,
    pub krate: Option<Path>,
    /// The options as they were given.
    keys: Vec<Ident>,
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            let key = Ident::parse_any(input).map_err(|error| {
                Error::new(
                    error.span(),
                    format!("expected an option: {KNOWN}, as in `name = \"blur\"`"),
                )
            })?;
            if options.keys.contains(&key) {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
            options.parse_one(&key, input)?;
            options.keys.push(key);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        match options.keys.iter().find(|key| *key != "skip") {
            Some(other) if options.skip => {
                Err(Error::new(other.span(), format!("`{other}` has no effect beside `skip`")))
            }
            _ => Ok(options),
        }
    }
}

impl Options {
    fn parse_one(&mut self, key: &Ident, input: ParseStream<'_>) -> Result<()> {
        let expect_value = |example: &str| match input.parse::<Option<Token![=]>>()? {
            Some(_) if !input.is_empty() => Ok(()),
            _ => Err(Error::new(
                key.span(),
                format!("`{key}` needs a value, as in `{key} = {example}`"),
            )),
        };
        match key.to_string().as_str() {
            "name" => {
                expect_value("\"blur\"")?;
                let name = input.parse()?;
                if let Some(empty) = literal(&name).filter(|name| name.value().is_empty()) {
                    return Err(Error::new(empty.span(), "the name is empty"));
                }
                self.name = Some(name);
            }
            "category" => {
                expect_value("\"post\"")?;
                let error =
                    |error: Error| Error::new(error.span(), "`category` must be a string literal");
                self.category = Some(input.parse().map_err(error)?);
            }
            "bytes" | "flops" | "elements" => {
                expect_value("4 * n")?;
                self.work.push((key.clone(), input.parse()?));
            }
            "crate" => {
                expect_value("my_crate::gpu_profile")?;
                let quoted = input.parse::<Option<LitStr>>()?;
                self.krate = Some(match quoted {
                    Some(path) => path.parse_with(Path::parse_mod_style)?,
                    None => Path::parse_mod_style(input)?,
                });
            }
            "bracket" => {
                expect_value("encoder")?;
                let wrong = |span| {
                    Error::new(span, "`bracket` takes the name of a parameter; for anything else use `scope!` and its method `bracket`")
                };
                let name = Ident::parse_any(input).map_err(|error| wrong(error.span()))?;
                if name == "self" || !(input.is_empty() || input.peek(Token![,])) {
                    return Err(wrong(name.span()));
                }
                self.bracket = Some(name);
            }
            "all_threads" | "passes_only" | "no_hooks" | "skip" if input.peek(Token![=]) => {
                return Err(Error::new(key.span(), format!("`{key}` takes no value")));
            }
            "passes_only" => self.passes_only = true,
            "all_threads" => self.all_threads = true,
            "no_hooks" => self.no_hooks = true,
            "skip" => self.skip = true,
            _ => {
                return Err(Error::new(
                    key.span(),
                    format!("unknown option `{key}`; expected {KNOWN}"),
                ))
            }
        }
        Ok(())
    }

    /// The name, where it is the same for every call.
    pub fn fixed_name(&self) -> Option<&LitStr> {
        literal(self.name.as_ref()?)
    }

    /// The name, where it is computed for each call.
    pub fn computed_name(&self) -> Option<&Expr> {
        self.name.as_ref().filter(|name| literal(name).is_none())
    }

    /// The options that are evaluated for each call.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.computed_name().into_iter().chain(self.work.iter().map(|(_, amount)| amount))
    }

    pub fn are_computed(&self) -> bool {
        self.expressions().next().is_some()
    }

    pub fn crate_path(&self) -> TokenStream {
        self.krate.as_ref().map_or_else(|| quote!(::gpu_profile), |path| quote!(#path))
    }

    /// The first option that makes sense for one function only.
    pub fn first_for_one_function(&self) -> Option<&Ident> {
        self.keys.iter().find(|key| {
            ["name", "bytes", "flops", "elements", "bracket"].iter().any(|one| key == one)
        })
    }

    /// The arguments that an attribute inside a block with the options `outer` lacks.
    pub fn inherited_from(&self, outer: &Self) -> Vec<TokenStream> {
        if self.skip {
            return Vec::new();
        }
        let category = outer.category.as_ref().filter(|_| self.category.is_none());
        let krate = outer.krate.as_ref().filter(|_| self.krate.is_none());
        let switches = [
            (outer.all_threads && !self.all_threads).then(|| quote!(all_threads)),
            (outer.passes_only && !self.passes_only).then(|| quote!(passes_only)),
            (outer.no_hooks && !self.no_hooks).then(|| quote!(no_hooks)),
        ];
        let values = [
            category.map(|category| quote!(category = #category)),
            krate.map(|path| quote!(crate = #path)),
        ];
        values.into_iter().chain(switches).flatten().collect()
    }
}

fn literal(expr: &Expr) -> Option<&LitStr> {
    match crate::syntax::peel(expr) {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text),
        _ => None,
    }
}
