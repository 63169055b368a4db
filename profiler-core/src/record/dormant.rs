//! Remembers the annotated calls that began while nothing was recording.
//!
//! A function may attach the profiler in its own body. It and its callers then need frames after
//! all, so they leave their sites here: two stores to a thread-local, and no clock or lock.

use std::cell::Cell;

use super::site::Callsite;

/// Calls nested deeper than this when recording begins go unrecorded.
const MAX_DEPTH: usize = 16;

struct Dormant {
    depth: Cell<usize>,
    /// The calls below this depth have been given frames.
    woken: Cell<usize>,
    sites: [Cell<Option<&'static Callsite>>; MAX_DEPTH],
}

thread_local! {
    static DORMANT: Dormant = const {
        Dormant { depth: Cell::new(0), woken: Cell::new(0), sites: [const { Cell::new(None) }; MAX_DEPTH] }
    };
}

/// Returns the depth, for [`pop`].
#[inline(always)]
pub(crate) fn push(site: &'static Callsite) -> usize {
    DORMANT.with(|dormant| {
        let depth = dormant.depth.get();
        if let Some(place) = dormant.sites.get(depth) {
            place.set(Some(site));
        }
        dormant.depth.set(depth + 1);
        depth
    })
}

/// Returns whether the call was woken meanwhile.
#[inline(always)]
pub(crate) fn pop(depth: usize) -> bool {
    DORMANT.with(|dormant| {
        dormant.depth.set(depth);
        let woken = dormant.woken.get() > depth;
        if woken {
            dormant.woken.set(depth);
        }
        woken
    })
}

#[inline(always)]
pub(crate) fn any_unwoken() -> bool {
    DORMANT.with(|dormant| dormant.woken.get() < dormant.depth.get())
}

/// Hands over each call that has no frame yet, outermost first, with its depth.
pub(crate) fn wake(mut give_frame: impl FnMut(&'static Callsite, usize)) {
    DORMANT.with(|dormant| {
        let (from, to) = (dormant.woken.get(), dormant.depth.get());
        if from < to {
            dormant.woken.set(to);
            for (depth, site) in dormant.sites.iter().enumerate().take(to).skip(from) {
                site.get().into_iter().for_each(|site| give_frame(site, depth));
            }
        }
    });
}
