//! Users' names in a terminal: made harmless, measured and cut.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::platform::collections::Map;

/// A user's text with whatever would steer a terminal, or reorder the line, written out.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let mut plain = String::new();
    for c in text.chars() {
        if steers(c) { plain.extend(c.escape_default()) } else { plain.push(c) }
    }
    plain.into()
}

/// The columns that a terminal gives `text`.
pub(crate) fn width(text: &str) -> usize {
    text.width()
}

/// Each of `names` within its number of columns, cut at the end that says least.
///
/// What stands before the last `::`, `/` or `›` goes first, and then the name's end. Where names
/// would then read the same, as `blur_level_1` and `blur_level_2` might, they lose their middles
/// instead, or else their beginnings.
pub(super) fn shorten<'a>(names: &[(&'a str, usize)]) -> Vec<Cow<'a, str>> {
    let mut cut: Vec<_> = names.iter().map(|&(name, room)| keep_own_name(name, room)).collect();
    for other_way in [keep_both_ends, keep_end] {
        let mut owners = Map::default();
        for (short, &(name, _)) in cut.iter().zip(names) {
            let owner = owners.entry(short).or_insert(Some(name));
            *owner = owner.filter(|&owner| owner == name);
        }
        let distinct = |(short, &(name, room)): (&Cow<'a, str>, _)| match owners[short] {
            Some(_) => short.clone(),
            None => other_way(name, room),
        };
        cut = cut.iter().zip(names).map(distinct).collect();
    }
    cut
}

fn keep_both_ends(name: &str, room: usize) -> Cow<'_, str> {
    /// Enough for the hash with which generated names end.
    const LONGEST_END: usize = 8;
    if width(name) <= room {
        return name.into();
    }
    let end = &name[name.len() - fitting(name.chars().rev(), LONGEST_END.min(room / 2))..];
    let beginning = &name[..fitting(name.chars(), room.saturating_sub(width(end) + 1))];
    format!("{beginning}…{end}").into()
}

fn keep_own_name(name: &str, room: usize) -> Cow<'_, str> {
    // Generic arguments have paths of their own.
    let path = &name[..name.find('<').unwrap_or(name.len())];
    let after = |mark: &str| Some(path.rfind(mark)? + mark.len());
    let own = &name[["::", "/", "› "].into_iter().filter_map(after).max().unwrap_or(0)..];
    if width(name) <= room || width(own) < room {
        return keep_end(name, room);
    }
    let lead = if own.len() < name.len() { "…" } else { "" };
    let kept = fitting(own.chars(), room.saturating_sub(width(lead) + 1));
    format!("{lead}{}…", &own[..kept]).into()
}

fn keep_end(name: &str, room: usize) -> Cow<'_, str> {
    if width(name) <= room {
        return name.into();
    }
    let kept = fitting(name.chars().rev(), room.saturating_sub(1));
    format!("…{}", &name[name.len() - kept..]).into()
}

/// How many bytes of `chars` fit into `room` columns.
fn fitting(chars: impl Iterator<Item = char>, mut room: usize) -> usize {
    let fits =
        |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some();
    chars.take_while(fits).map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use super::{shorten, width};

    #[test]
    fn a_name_loses_the_end_that_says_least() {
        let one = |name, room| shorten(&[(name, room)])[0].to_string();
        let sorter = "GPUSorter::record_histogram_indirect";
        assert_eq!(one(sorter, 36), sorter);
        assert_eq!(one(sorter, 26), "…record_histogram_indirect");
        assert_eq!(one(sorter, 18), "…record_histogram…");
        assert_eq!(one("ops::matmul<half::f16, 64>", 14), "…matmul<half:…");
        assert_eq!(one("測測測測", 6), "測測…");
        let levels = shorten(&[("downsample_level_1", 9), ("downsample_level_2", 9)]);
        assert_eq!(levels, ["down…el_1", "down…el_2"]);
        let hashed = ["matmul_lhs_f32_rhs_f32_5499d899", "matmul_lhs_f32_rhs_f32_50412ed8"];
        assert_eq!(
            shorten(&hashed.map(|name| (name, 19))),
            ["matmul_lhs…5499d899", "matmul_lhs…50412ed8"]
        );
        let stages = shorten(&[("downsample_1_rows", 9), ("downsample_2_rows", 9)]);
        assert_eq!(stages, ["…e_1_rows", "…e_2_rows"]);
        assert_eq!(shorten(&[("downsample_level", 9); 2]), ["downsamp…"; 2]);
    }

    #[test]
    fn symbols_and_accents_have_their_widths() {
        assert_eq!(["✅", "e\u{301}", "測", "µs"].map(width), [2, 1, 2, 2]);
    }
}
