//! Which functions the attribute covers when it stands on an `impl` block, a trait or a module.

use syn::{Block, FnArg, Signature};

use crate::syntax::{any_word, opens_pass, return_type};

pub fn is_encoder_or_pass(word: &str) -> bool {
    matches!(word, "CommandEncoder" | "ComputePass" | "RenderPass")
}

fn is_named_like_encoder(word: &str) -> bool {
    word.split('_').any(|part| matches!(part, "enc" | "encoder" | "encoders"))
}

fn is_command(word: &str) -> bool {
    opens_pass(word)
        || word.starts_with("dispatch_workgroups")
        || matches!(
            word,
            "copy_buffer_to_buffer"
                | "copy_buffer_to_texture"
                | "copy_texture_to_buffer"
                | "copy_texture_to_texture"
                | "clear_buffer"
                | "clear_texture"
        )
}

/// Whether a function has anything to do with an encoder or a pass, beyond giving one out.
pub fn touches_gpu(signature: &Signature, body: &Block) -> bool {
    let takes_one = |input: &FnArg| {
        matches!(input, FnArg::Typed(_))
            && any_word(input, |word| is_encoder_or_pass(word) || is_named_like_encoder(word))
    };
    let gives_one_out = return_type(signature)
        .is_some_and(|ty| any_word(ty, |word| matches!(word, "CommandEncoder" | "Self")));
    signature.inputs.iter().any(takes_one)
        || any_word(body, |word| {
            is_command(word) || (!gives_one_out && is_named_like_encoder(word))
        })
}
