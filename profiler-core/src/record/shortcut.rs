//! Remembers which first passes a lane has recorded, so that the next such call can stay a leaf.
//!
//! It only skips decisions: the general way made them, and nothing that they rest on can change.

use crate::registry::Callsite;
use crate::timeline::data::{Path, PathRef};

const KNOWN: usize = 128;

/// The addresses of a function's site and of its caller's path, which lasts. 0 for no caller.
type Key = [usize; 2];

/// Each with the path of the function's first pass.
pub(crate) struct Shortcuts([Option<(Key, &'static Path)>; KNOWN]);

impl Default for Shortcuts {
    fn default() -> Self {
        Self([None; KNOWN])
    }
}

impl Shortcuts {
    /// Notes the path of a call's first pass. The call has no computed name.
    pub fn learn(&mut self, site: &'static Callsite, pass: &PathRef) {
        if let &PathRef::Lasting(pass) = pass
            && let Some(call) = &pass.parent
        {
            let key = key(site, call.parent.as_ref());
            self.0[place(key, &pass.name)] = Some((key, pass));
        }
    }

    #[inline(always)]
    pub fn get(
        &self,
        site: &'static Callsite,
        caller: Option<&PathRef>,
        label: &str,
    ) -> Option<&'static Path> {
        let key = key(site, caller);
        let (known, pass) = self.0[place(key, label)]?;
        (known == key && *pass.name == *label).then_some(pass)
    }
}

#[inline(always)]
fn key(site: &'static Callsite, caller: Option<&PathRef>) -> Key {
    [std::ptr::from_ref(site).addr(), caller.map_or(0, PathRef::address)]
}

#[inline(always)]
fn place([site, caller]: Key, label: &str) -> usize {
    let word = (site ^ caller.rotate_left(7) ^ label.len()) as u64;
    (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - KNOWN.ilog2())) as usize
}
