//! Supplies query sets in the browser. A browser reports only later whether it could create a set, and
//! does not free a dropped set until it collects garbage.
//!
//! A failed set would invalidate the user's encoder. So sets are created before they are needed, and
//! join the pool once the browser has accepted them.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::slots::{Kind, PAGE_SLOTS, Pool, Query, SET_SLOTS, Set, Stock};
use crate::platform::errors::ErrorScopes;
use crate::platform::sync::{Local, lock};
use crate::wgpu;

/// The only kind of set used here. Small sets save work only in native wgpu.
const FULL: Kind = Kind::Full(Query::Timestamp);

/// Resolves to the error from creating a set, or to `None` if the browser accepted the set.
type SetOutcome = Local<Pin<Box<dyn Future<Output = Option<wgpu::Error>>>>>;

/// Creates a set, and returns it with the future of the browser's verdict.
fn order(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
) -> (Set, impl Future<Output = Option<wgpu::Error>> + use<>) {
    let scopes = ErrorScopes::open(device);
    (Set::unchecked(device, queue, FULL), scopes.close())
}

/// Creates a set and waits for the verdict. Returns `None` if the browser rejects the set.
pub(crate) async fn accepted_set(device: &wgpu::Device, queue: &wgpu::Queue) -> Option<Set> {
    let (set, verdict) = order(device, queue);
    verdict.await.is_none().then_some(set)
}

/// Destroys the query sets when it is dropped. The recorder and each encoder's `Ticket` share it, so
/// the sets outlive all their users.
#[derive(Default)]
pub(crate) struct Keeper(Mutex<Vec<Local<wgpu::QuerySet>>>);

impl Keeper {
    /// Leaves the sets to the garbage collector, because an encoder that uses them may still be
    /// submitted.
    pub fn leave_to_the_browser(&self) {
        lock(&self.0).clear();
    }
}

// wgpu 29 cannot destroy a query set.
#[cfg(not(wgpu_29))]
impl Drop for Keeper {
    fn drop(&mut self) {
        lock(&self.0).iter().for_each(|set| set.destroy());
    }
}

#[derive(Default)]
pub(crate) struct Supply {
    pub keeper: Arc<Keeper>,
    /// The sets that await their verdicts. The set is `None` if it was added to the pool without
    /// waiting.
    trials: Vec<(Option<Set>, SetOutcome)>,
    /// Roughly how many slots were asked for while the pool was empty.
    shortfall: u32,
    /// Whether a set has failed. No more are created after that.
    exhausted: bool,
}

impl Supply {
    /// Adds the first set, which is the result of [`accepted_set`].
    pub fn begin_with(&mut self, pool: &mut Pool, set: Option<Set>) {
        let Some(set) = set else { return self.exhausted = true };
        lock(&self.keeper.0).push(set.queries.clone());
        pool.add(set);
    }

    /// Adds the accepted sets to the pool. Creates another if the spare and awaited slots are fewer
    /// than three quarters of a set plus the `shortfall`.
    pub fn tend(
        &mut self,
        pool: &mut Pool,
        stock: &mut Option<Stock>,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        most: usize,
    ) {
        self.trials.retain_mut(|(set, verdict)| {
            let polled = verdict.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            let Poll::Ready(error) = polled else { return true };
            (self.exhausted, self.shortfall) = (self.exhausted || error.is_some(), 0);
            match (set.take(), error) {
                (Some(set), None) => pool.add(set),
                (None, Some(_)) => {
                    pool.withdraw_all();
                    *stock = None;
                }
                _ => {}
            }
            false
        });
        let spare = pool.free_pages(FULL) * PAGE_SLOTS + stock.as_ref().map_or(0, Stock::len);
        if spare == 0 {
            self.shortfall = self.shortfall.saturating_add(2);
        }
        let coming = self.trials.iter().filter(|(set, _)| set.is_some()).count();
        let is_enough =
            spare + coming as u32 * SET_SLOTS >= (SET_SLOTS * 3 / 4).saturating_add(self.shortfall);
        if is_enough || self.exhausted || pool.sets() + coming >= most {
            return;
        }
        let (set, verdict) = order(device, queue);
        lock(&self.keeper.0).push(set.queries.clone());
        // The first set is used before its verdict: `attach` cannot wait, and work that follows at once
        // must be timed.
        let waiting = if pool.sets() == 0 {
            pool.add(set);
            None
        } else {
            Some(set)
        };
        self.trials.push((waiting, Local::new(Box::pin(verdict))));
    }
}
