//! Splits WGSL into words and punctuation, which is enough to find the places to rewrite.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}')
}

/// Every token outside comments. WGSL has no strings.
pub(crate) fn tokens(source: &str) -> Vec<Token<'_>> {
    let in_word = |c: char| c == '_' || c.is_ascii_alphanumeric() || !(c.is_ascii() || is_blank(c));
    let ends_line = |c: char| matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut tokens = Vec::new();
    let (mut start, mut comments) = (0, 0);
    while let Some(first) = source[start..].chars().next() {
        let rest = &source[start..];
        start += if rest.starts_with("/*") {
            comments += 1;
            2
        } else if comments > 0 && rest.starts_with("*/") {
            comments -= 1;
            2
        } else if comments > 0 || is_blank(first) {
            first.len_utf8()
        } else if rest.starts_with("//") {
            rest.find(ends_line).unwrap_or(rest.len())
        } else {
            let len = rest.find(|c| !in_word(c)).unwrap_or(rest.len()).max(1);
            tokens.push(Token { text: &rest[..len], start });
            len
        };
    }
    tokens
}

/// The index of the `)` that closes the first `(` at or after `from`.
pub(crate) fn closing(tokens: &[Token<'_>], from: usize) -> Option<usize> {
    let mut depth = 0;
    (from..tokens.len()).find(|&index| {
        let text = tokens[index].text;
        depth += i32::from(text == "(") - i32::from(text == ")");
        text == ")" && depth == 0
    })
}

/// The index of `name` where it follows `keyword` at module scope.
pub(crate) fn declaration(tokens: &[Token<'_>], keyword: &str, name: &str) -> Option<usize> {
    let mut depth = 0;
    (1..tokens.len()).find(|&index| {
        let before = tokens[index - 1].text;
        depth += i32::from(before == "{") - i32::from(before == "}");
        depth == 0 && before == keyword && tokens[index].text == name
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_nest_and_words_may_be_unicode() {
        let found = tokens("a /* b /* c */ d */ größe(1u) // e /*\n;");
        let texts: Vec<_> = found.iter().map(|token| token.text).collect();
        assert_eq!(texts, ["a", "größe", "(", "1u", ")", ";"]);
    }
}
