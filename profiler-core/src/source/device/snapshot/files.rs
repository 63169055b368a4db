//! Gives each snapshot of a process a file of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::platform::sync::lock;

/// File systems allow 255 bytes, and a number and the extension must fit too.
const MAX_STEM_BYTES: usize = 200;

/// Returns `KERNEL.gpusnap` in `folder`, or `KERNEL-2.gpusnap` and so on if this process has already
/// reserved that path. The files of earlier runs are replaced.
pub(super) fn reserve(folder: &Path, kernel: &str) -> PathBuf {
    /// The paths reserved so far. They are in lower case, since many file systems ignore case.
    static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let (stem, mut given) = (stem(kernel), lock(&GIVEN));
    let mut path = folder.join(format!("{stem}.gpusnap"));
    let mut number = 1;
    while !given.insert(path.to_string_lossy().to_lowercase()) {
        number += 1;
        path.set_file_name(format!("{stem}-{number}.gpusnap"));
    }
    path
}

/// The kernel's name, with `_` in place of the characters that are unsafe in a file name or a shell.
fn stem(kernel: &str) -> String {
    let words = kernel.split(|letter: char| !(letter.is_alphanumeric() || "_-.".contains(letter)));
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    let name = joined.trim_start_matches(['.', '-']);
    let fits = name.char_indices().take_while(|(offset, _)| *offset < MAX_STEM_BYTES);
    let stem: String = fits.map(|(_, letter)| letter).collect();
    // Windows treats these names as devices, whatever the extension.
    let first = stem.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let unnumbered = first.strip_suffix(|letter: char| letter.is_ascii_digit());
    let is_device = ["con", "prn", "aux", "nul"].contains(&&*first)
        || matches!(unnumbered, Some("com" | "lpt"));
    match stem.as_str() {
        "" => "kernel".into(),
        _ if is_device => format!("_{stem}"),
        _ => stem,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_a_plain_file_inside_the_folder() {
        let cases = [
            ("vello.fine_area", "vello.fine_area"),
            ("blur::main #2", "blur_main_2"),
            ("../../etc/passwd", "_.._etc_passwd"),
            ("-größe\n", "größe"),
            ("COM1.x", "_COM1.x"),
            ("<>", "kernel"),
        ];
        for (kernel, expected) in cases {
            assert_eq!(stem(kernel), expected);
        }
        assert_eq!(stem(&"é".repeat(500)).len(), MAX_STEM_BYTES);
    }

    #[test]
    fn namesakes_get_numbers() {
        let folder = Path::new("namesakes_get_numbers");
        let paths = ["blur", "Blur", "blur"].map(|kernel| reserve(folder, kernel));
        let expected = ["blur.gpusnap", "Blur-2.gpusnap", "blur-3.gpusnap"];
        assert_eq!(paths, expected.map(|name| folder.join(name)));
    }
}
