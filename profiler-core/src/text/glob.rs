//! Name patterns in which `*` stands for any text, and `?` for one character.

pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // `reached[n]`: the pattern so far can match the first `n` characters.
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    for symbol in pattern.chars() {
        if symbol == '*' {
            (1..reached.len()).for_each(|n| reached[n] |= reached[n - 1]);
        } else {
            for n in (1..reached.len()).rev() {
                reached[n] = reached[n - 1] && (symbol == '?' || symbol == text[n - 1]);
            }
            reached[0] = false;
        }
    }
    reached[text.len()]
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn only_the_star_and_the_question_mark_are_special() {
        for (pattern, text) in
            [("a", "a"), ("a?", "aé"), ("*", ""), ("a*", "ab"), ("*b*d", "abcd"), ("a**é", "aé")]
        {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in
            [("a", "ab"), ("a*a", "a"), ("*c*b*", "abc"), ("a?", "a"), ("a.", "ab")]
        {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }
}
