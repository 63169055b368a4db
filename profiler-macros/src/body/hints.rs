//! What names suggest. A wrong guess costs a measurement or a little time, never correctness.

use quote::ToTokens;
use syn::{Block, Expr, ExprMethodCall, FnArg, Ident, Signature, Type};

use crate::signature::return_type;
use crate::syntax::{any_token, any_word, is_punct, peel, peel_type, place_name, type_name};

/// wgpu's commands that take GPU time outside a pass, with their numbers of arguments.
const COMMANDS: &[(&str, usize)] = &[
    ("copy_buffer_to_buffer", 5),
    ("copy_buffer_to_texture", 3),
    ("copy_texture_to_buffer", 3),
    ("copy_texture_to_texture", 3),
    ("clear_buffer", 3),
    ("clear_texture", 2),
    ("build_acceleration_structures", 2),
];

/// wgpu's methods of an encoder that are not the function's GPU work.
const BOOKKEEPING: &[&str] = &[
    "push_debug_group",
    "pop_debug_group",
    "insert_debug_marker",
    "write_timestamp",
    "resolve_query_set",
    "on_submitted_work_done",
    "map_buffer_on_submit",
    "transition_resources",
    "as_core",
    "as_custom",
];

/// Methods that lead from a container to the encoder in it.
const ADAPTERS: &[&str] = &[
    "unwrap",
    "expect",
    "as_mut",
    "as_deref_mut",
    "borrow_mut",
    "get_mut",
    "deref_mut",
    "lock",
    "write",
];

/// Methods whose result has no type until it is used, so that no hook can be chosen for it.
const INFERRED: &[&str] =
    &["into", "try_into", "parse", "collect", "default", "sum", "product", "as_ref", "borrow"];

pub fn opens_pass(name: &Ident) -> bool {
    name == "begin_compute_pass" || name == "begin_render_pass"
}

pub fn is_command(call: &ExprMethodCall) -> bool {
    COMMANDS.iter().any(|&(name, arguments)| call.method == name && call.args.len() == arguments)
}

pub fn is_bookkeeping(method: &Ident) -> bool {
    BOOKKEEPING.iter().any(|name| method == name)
}

/// Whether a method that is not wgpu's could add work to the encoder that it is called on.
pub fn may_encode(method: &str) -> bool {
    let harmless = ["finish", "as_hal", "as_ref", "borrow", "deref", "fmt", "eq", "hash"];
    !ADAPTERS.contains(&method) && !harmless.contains(&method)
}

/// Whether a function is named as if it stored its argument.
pub fn stores(callee: &str) -> bool {
    const STORING: &[&str] = &[
        "push",
        "push_back",
        "push_front",
        "insert",
        "get_or_insert",
        "replace",
        "set",
        "store",
        "send",
        "try_send",
    ];
    STORING.contains(&callee) || (callee.starts_with("set_") && is_encoder_name(callee))
}

pub fn is_pass_type(name: &str) -> bool {
    name == "ComputePass" || name == "RenderPass"
}

pub fn is_target_type(name: &str) -> bool {
    name == "CommandEncoder" || is_pass_type(name)
}

/// Whether a type is surely no encoder or pass, nor an alias of one.
pub fn is_unrelated_type(ty: &Type) -> bool {
    const COMMON: &[&str] = &[
        "Vec",
        "String",
        "str",
        "Option",
        "Formatter",
        "HashMap",
        "bool",
        "u32",
        "u64",
        "usize",
        "f32",
    ];
    match peel_type(ty) {
        Type::Slice(_) | Type::Array(_) | Type::Tuple(_) | Type::TraitObject(_) => true,
        _ => type_name(ty).is_some_and(|name| COMMON.contains(&name.as_str())),
    }
}

pub fn is_encoder_name(name: &str) -> bool {
    name.split(['_', '#']).any(|word| {
        ["encoder", "encoders", "enc"].contains(&word.trim_end_matches(char::is_numeric))
    })
}

/// Whether a field or accessor is named as if it gave an encoder.
pub fn names_encoder(expr: &Expr) -> bool {
    match peel(expr) {
        Expr::MethodCall(call) if ADAPTERS.iter().any(|name| call.method == name) => {
            names_encoder(&call.receiver)
        }
        Expr::MethodCall(call) => is_encoder_name(&call.method.to_string()),
        Expr::Call(call) => is_encoder_name(&callee_name(&call.func)),
        Expr::Try(inner) => names_encoder(&inner.expr),
        Expr::Await(inner) => names_encoder(&inner.base),
        Expr::Reference(inner) => names_encoder(&inner.expr),
        Expr::Unary(inner) => names_encoder(&inner.expr),
        other => place_name(other).is_some_and(|name| is_encoder_name(&name.to_string())),
    }
}

pub fn has_inferred_type(expr: &Expr) -> bool {
    match peel(expr) {
        Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
            has_inferred_type(&call.receiver)
        }
        Expr::MethodCall(call) => INFERRED.iter().any(|name| call.method == name),
        Expr::Call(call) => {
            ["default", "from_str", "from_slice", "from_reader", "transmute", "zeroed"]
                .contains(&callee_name(&call.func).as_str())
        }
        Expr::Try(inner) => has_inferred_type(&inner.expr),
        Expr::Macro(_) => true,
        _ => false,
    }
}

/// The last name in a call's path, or nothing.
pub fn callee_name(function: &Expr) -> String {
    use syn::ext::IdentExt;
    let Expr::Path(path) = peel(function) else { return String::new() };
    path.path.segments.last().map(|segment| segment.ident.unraw().to_string()).unwrap_or_default()
}

/// Whether a function in an annotated block has anything to do with an encoder or a pass.
pub fn touches_gpu(signature: &Signature, body: &Block) -> bool {
    let takes_one = |input: &FnArg| {
        matches!(input, FnArg::Typed(_))
            && any_word(input, |word| is_target_type(word) || is_encoder_name(word))
    };
    let mut encodes = |before: &[_], ident: &Ident, after: &[_]| {
        let name = ident.to_string();
        let command = COMMANDS.iter().any(|(command, _)| name == *command);
        // An encoder among the arguments of a call, and not one that is merely returned or stored.
        let handed_on =
            is_encoder_name(&name) && is_punct(before.last(), '.') && !is_punct(after.first(), '=');
        opens_pass(ident)
            || command
            || name.starts_with("dispatch_workgroups")
            || name == "create_command_encoder"
            || handed_on
    };
    let only_gives_it_out = return_type(signature)
        .is_some_and(|ty| any_word(ty, |word| word == "CommandEncoder" || word == "Self"))
        && !any_word(body, |word| {
            word.starts_with("begin_") || word.starts_with("copy_") || word.starts_with("clear_")
        });
    signature.inputs.iter().any(takes_one)
        || (!only_gives_it_out && any_token(body.to_token_stream(), &mut encodes))
}

/// Whether a pass may be open at a point where its encoder is not borrowed. This matters only where
/// wgpu cannot be asked.
pub fn may_keep_passes(signature: &Signature, body: &Block) -> bool {
    let mut keeps = |before: &[_], ident: &Ident, after: &[proc_macro2::TokenTree]| {
        let is_field = is_punct(before.last(), '.')
            && !matches!(after.first(), Some(proc_macro2::TokenTree::Group(_)));
        let is_pass = ["pass", "cpass", "rpass"]
            .iter()
            .any(|name| ident.to_string().rsplit('_').next() == Some(name));
        // `self.blur_pass.run(encoder)` names a stage, not one of wgpu's passes.
        let stored = is_punct(after.first(), '=')
            || matches!(after.get(1), Some(proc_macro2::TokenTree::Ident(method)) if ["take", "insert", "replace", "get_or_insert_with", "is_some", "is_none"].iter().any(|name| method == name));
        ident == "forget_lifetime" || (is_field && is_pass && stored)
    };
    return_type(signature).is_some_and(|ty| holds_pass(ty) && any_word(ty, |word| word == "static"))
        || signature
            .inputs
            .iter()
            .any(|input| matches!(input, FnArg::Typed(parameter) if holds_pass(&parameter.ty)))
        || any_token(body.to_token_stream(), &mut keeps)
}

/// Whether it is up to the caller how long a pass stays open.
pub fn returns_pass(signature: &Signature) -> bool {
    return_type(signature).is_some_and(holds_pass)
}

/// Whether a type has a pass in it, other than one that a callback is only lent.
fn holds_pass(ty: &Type) -> bool {
    let is_callback = any_word(ty, |word| ["Fn", "FnMut", "FnOnce", "fn"].contains(&word));
    any_token(ty.to_token_stream(), &mut |before, ident, _| {
        let mut argument = before.iter().rev().take_while(|token| !is_punct(Some(token), ','));
        let lent = is_callback && argument.any(|token| is_punct(Some(token), '&'));
        is_pass_type(&ident.to_string()) && !lent
    })
}

/// wgpu panics if one encoder gets both its own commands and raw ones.
pub fn encodes_raw(body: &Block) -> bool {
    any_word(body, |word| word == "as_hal_mut")
}

pub fn runs_on_threads(name: &str) -> bool {
    name.starts_with("spawn")
        || name.contains("par_")
        || ["rayon", "execute", "install", "broadcast"].contains(&name)
}

pub fn starts_threads(body: &Block) -> bool {
    any_word(body, runs_on_threads)
}

/// Whether a descriptor is written out so as to show that it sets no timestamps.
pub fn sets_no_timestamps(descriptor: &Expr) -> bool {
    match peel(descriptor) {
        Expr::Reference(inner) => sets_no_timestamps(&inner.expr),
        Expr::Call(call) => callee_name(&call.func) == "default",
        Expr::Struct(literal) => {
            let writes = literal.fields.iter().find(|field| matches!(&field.member, syn::Member::Named(name) if name == "timestamp_writes"));
            match writes {
                Some(field) => callee_name(&field.expr) == "None",
                None => literal.rest.as_deref().is_none_or(sets_no_timestamps),
            }
        }
        _ => false,
    }
}
