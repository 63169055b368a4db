//! Query sets in the browser, which says only later whether one could be made, and keeps each until
//! it collects garbage.
//!
//! A set that failed would invalidate the user's encoder. So sets are made ahead of the need, and
//! lent from once the browser has accepted them.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::slots::{Kind, PAGE_SLOTS, Pool, Query, SET_SLOTS, Set, Stock};
use crate::platform::errors::ErrorScopes;
use crate::platform::sync::{Local, lock};
use crate::wgpu;

/// Small sets spare only native wgpu some work.
const FULL: Kind = Kind::Full(Query::Timestamp);

type Verdict = Local<Pin<Box<dyn Future<Output = Option<wgpu::Error>>>>>;

fn order(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
) -> (Set, impl Future<Output = Option<wgpu::Error>> + use<>) {
    let scopes = ErrorScopes::open(device);
    (Set::unchecked(device, queue, FULL), scopes.close())
}

/// A set that the browser has accepted.
pub(crate) async fn accepted_set(device: &wgpu::Device, queue: &wgpu::Queue) -> Option<Set> {
    let (set, verdict) = order(device, queue);
    verdict.await.is_none().then_some(set)
}

/// Destroys the sets when the last who may use them lets go of it: the profiler, or an encoder.
#[derive(Default)]
pub(crate) struct Keeper(Mutex<Vec<Local<wgpu::QuerySet>>>);

impl Keeper {
    /// For when an encoder that uses them may still be submitted.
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
    /// Each set that waits for its verdict. `None` stands for one that is in the pool already.
    trials: Vec<(Option<Set>, Verdict)>,
    /// About how many slots were wanted while there were none.
    shortfall: u32,
    /// A set failed, so no more are asked for.
    exhausted: bool,
}

impl Supply {
    /// Takes the outcome of [`accepted_set`].
    pub fn begin_with(&mut self, pool: &mut Pool, set: Option<Set>) {
        let Some(set) = set else { return self.exhausted = true };
        lock(&self.keeper.0).push(set.queries.clone());
        pool.add(set);
    }

    /// Adds the sets that were accepted, and asks for more until a whole one is spare.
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
        // `attach` cannot wait, and work that follows it at once has to be timed.
        let waiting = if pool.sets() == 0 {
            pool.add(set);
            None
        } else {
            Some(set)
        };
        self.trials.push((waiting, Local::new(Box::pin(verdict))));
    }
}
