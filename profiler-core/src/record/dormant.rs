//! Remembers the annotated calls that began while nothing was recording.
//!
//! A function may attach the profiler in its own body. That function and its callers then need frames
//! after all. So each dormant call notes its site here, which costs two stores to a thread-local and
//! needs no clock or lock. To *wake* a call is to give it its frame.

use std::cell::Cell;

use super::site::Callsite;

/// Calls nested deeper than this when recording begins go unrecorded.
const MAX_DEPTH: usize = 16;

struct Dormant {
    /// How many calls that began dormant are running on this thread.
    depth: Cell<usize>,
    /// The calls below this depth have been given frames.
    woken: Cell<usize>,
    /// The site at each depth. Calls beyond `MAX_DEPTH` all write to the spare last element, which
    /// saves each annotated function a branch.
    sites: [Cell<Option<&'static Callsite>>; MAX_DEPTH + 1],
}

thread_local! {
    static DORMANT: Dormant = const {
        Dormant { depth: Cell::new(0), woken: Cell::new(0), sites: [const { Cell::new(None) }; MAX_DEPTH + 1] }
    };
}

/// Begins a dormant call. Returns its depth, for [`pop_unwoken`].
#[inline(always)]
pub(crate) fn push(site: &'static Callsite) -> usize {
    DORMANT.with(|dormant| {
        let depth = dormant.depth.get();
        dormant.sites[depth.min(MAX_DEPTH)].set(Some(site));
        dormant.depth.set(depth + 1);
        depth
    })
}

/// Ends the dormant call at `depth`. Does nothing and returns false if the call has been woken, or if
/// `depth` is negative, which means that it never was dormant.
#[inline(always)]
pub(crate) fn pop_unwoken(depth: i64) -> bool {
    DORMANT.with(|dormant| {
        let is_unwoken = depth >= dormant.woken.get() as i64;
        if is_unwoken {
            dormant.depth.set(depth as usize);
        }
        is_unwoken
    })
}

/// Ends the call at `depth`, which began dormant and has been woken.
pub(crate) fn pop_woken(depth: usize) {
    DORMANT.with(|dormant| {
        dormant.depth.set(depth);
        dormant.woken.set(depth);
    });
}

#[inline(always)]
pub(crate) fn any_unwoken() -> bool {
    DORMANT.with(|dormant| dormant.woken.get() < dormant.depth.get())
}

/// Calls `give_frame` with the site and depth of each call that has no frame yet, outermost first.
pub(crate) fn wake(mut give_frame: impl FnMut(&'static Callsite, usize)) {
    DORMANT.with(|dormant| {
        let (from, to) = (dormant.woken.get(), dormant.depth.get());
        if from < to {
            dormant.woken.set(to);
            for (depth, site) in dormant.sites.iter().enumerate().take(to.min(MAX_DEPTH)).skip(from)
            {
                site.get().into_iter().for_each(|site| give_frame(site, depth));
            }
        }
    });
}
