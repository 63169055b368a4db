//! The names of rows that stand for labelled work.

/// A generated label without the hash at its end, which changes with any change of the kernel.
pub(super) fn without_hash(label: &str) -> &str {
    let is_hash = |word: &str| {
        // One hash in forty has digits only. Sizes, which have to stay, are round.
        let is_size = word.parse::<u64>().is_ok_and(|n| n % 1000 == 0 || n % 256 == 0);
        word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit()) && !is_size
    };
    let is_mark = |c: char| !c.is_alphanumeric();
    let Some((start, last)) = label.trim_end_matches([')', ']']).rsplit_once(is_mark) else {
        return label;
    };
    let name = start.trim_end_matches(['_', '-', ' ', '#', '@', ':', '.']);
    if is_hash(last.trim_start_matches("0x")) && !name.is_empty() { name } else { label }
}

#[cfg(test)]
mod tests {
    use super::without_hash;

    #[test]
    fn hashes_go_and_sizes_and_types_stay() {
        for (label, name) in [
            ("matmul_entry_f32_9f3a01bc", "matmul_entry_f32"),
            ("reduce_04817263", "reduce"),
            ("fused<f16> (0x00ff3a9c11d2e4b7)", "fused<f16>"),
            ("blur::h1 #A1B2C3D4", "blur::h1"),
        ] {
            assert_eq!(without_hash(label), name);
        }
        for label in ["sort_16777216", "sort 10000000", "add_f32", "a_facade", "_9f3a01bc", "é"] {
            assert_eq!(without_hash(label), label);
        }
    }
}
