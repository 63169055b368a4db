//! The text that says which dispatches to save, such as `blur*, sort@5, -blur_small`.

use crate::text::glob;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pattern {
    pub glob: String,
    /// Which dispatch of each matching kernel is wanted, counted from 1.
    pub dispatch: u64,
}

impl Pattern {
    /// Whether the glob matches `kernel`. For a kernel named `shader::entry`, matching `entry` is
    /// enough.
    pub fn matches(&self, kernel: &str) -> bool {
        let entry = kernel.rsplit_once("::").map(|(_, entry)| entry);
        [kernel].into_iter().chain(entry).any(|name| glob::matches(&self.glob, name))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Patterns {
    pub(super) wanted: Vec<Pattern>,
    pub(super) unwanted: Vec<Pattern>,
}

impl Patterns {
    /// Parses a list of patterns. The error tells the user what to write instead.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut patterns = Self::default();
        // cmd.exe leaves the quotes of `set NAME='blur*'` in the value.
        for item in items(text.trim().trim_matches(['\'', '"'])) {
            let (glob, dispatch) = match item.rsplit_once('@') {
                Some((glob, number)) if number.trim().parse::<i128>().is_ok() => {
                    let number = number.trim().parse().ok().filter(|&number| number > 0);
                    (glob.trim(), number.ok_or("dispatches are counted from 1, as in blur@1")?)
                }
                _ => (item, 1),
            };
            let (list, glob) = match glob.strip_prefix('-') {
                Some(glob) => (&mut patterns.unwanted, glob.trim()),
                None => (&mut patterns.wanted, glob),
            };
            list.push(Pattern { glob: if glob.is_empty() { "*" } else { glob }.into(), dispatch });
        }
        if patterns == Self::default() {
            return Err("name the kernels to save, as in blur* or blur@5".into());
        }
        if patterns.wanted.is_empty() {
            patterns.wanted.push(Pattern { glob: "*".into(), dispatch: 1 });
        }
        Ok(patterns)
    }
}

/// Splits at commas, except inside brackets: kernels have names such as `matmul<f32, 4>`.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_u32;
    let is_separator = move |letter| {
        match letter {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted(text: &str) -> Vec<String> {
        let patterns = Patterns::parse(text).unwrap().wanted;
        patterns.iter().map(|it| format!("{} {}", it.glob, it.dispatch)).collect()
    }

    #[test]
    fn lists_numbers_and_odd_names_are_read_as_people_type_them() {
        assert_eq!(wanted(" blur* , sort @ 5,"), ["blur* 1", "sort 5"]);
        assert_eq!(wanted("'main #2@3'"), ["main #2 3"]);
        assert_eq!(wanted("matmul<f32, 4>,a@b"), ["matmul<f32, 4> 1", "a@b 1"]);
        assert_eq!(wanted("@2"), ["* 2"]);
        assert_eq!(wanted("-clear*"), ["* 1"]);
        for wrong in ["", " , ", "blur@0", "blur@-1", "blur@99999999999999999999"] {
            assert!(Patterns::parse(wrong).is_err(), "{wrong}");
        }
    }
}
