//! Fairness between namespaces, which the `Controller` lacks.
//!
//! `concurrency` bounds each namespace's passes, and all of them together, with two exceptions. A namespace that has no pass
//! under way draws on a reserve, so it waits for no flood elsewhere. And a pass that has run for a second no longer counts
//! against the total, so namespaces whose API calls hang cannot fill it between them.
//!
//! A job that has to wait is parked here, and handed back to the `Controller` when its turn comes. It does not wait inside
//! `reconcile`, because the `Controller` polls every unfinished pass whenever any of them wakes.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::timeout};

use super::changes::Changes;
use crate::api::object::Key;

const SLOW_PASS: Duration = Duration::from_secs(1);

pub struct Limiter {
    concurrency: usize,
    total: Semaphore,
    reserve: Semaphore,
    for_finished: Semaphore,
    state: Mutex<State>,
    changes: Changes,
}

/// After an outage, thousands of finished jobs have a write to make. They get a lane of their own, and no launch waits for them.
#[derive(Clone, Eq, Hash, PartialEq)]
struct Lane {
    namespace: Arc<str>,
    finished: bool,
}

#[derive(Default)]
struct State {
    lanes: HashMap<Lane, Line>,
    /// Jobs that have been handed a slot, and are on their way back through the `Controller`.
    called: HashMap<Key, Lane>,
}

#[derive(Default)]
struct Line {
    taken: usize,
    parked: VecDeque<Key>,
    is_parked: HashSet<Key>,
}

/// A namespace's permission for one pass. Dropping it calls the next job in line.
pub struct Slot<'a> {
    limiter: &'a Limiter,
    lane: Lane,
    is_alone: bool,
}

impl Limiter {
    pub fn new(concurrency: usize, changes: Changes) -> Self {
        let [total, reserve, for_finished] = [concurrency, concurrency, concurrency.div_ceil(4)].map(Semaphore::new);
        Self { concurrency, total, reserve, for_finished, state: Mutex::default(), changes }
    }

    /// `None` if the job has been parked.
    pub fn admit(&self, key: &Key, finished: bool) -> Option<Slot<'_>> {
        let mut state = self.state.lock();
        if let Some(lane) = state.called.remove(key) {
            return Some(Slot { limiter: self, lane, is_alone: false });
        }
        let lane = Lane { namespace: key.namespace.clone(), finished };
        let line = state.lanes.entry(lane.clone()).or_default();
        if line.taken < self.concurrency.div_ceil(if finished { 4 } else { 1 }) {
            line.taken += 1;
            return Some(Slot { limiter: self, lane, is_alone: line.taken == 1 });
        }
        if line.is_parked.insert(key.clone()) {
            line.parked.push_back(key.clone());
        }
        None
    }

    /// Passes on the slot of a job that was deleted before it could use it.
    pub fn cancel(&self, key: &Key) {
        let lane = self.state.lock().called.remove(key);
        drop(lane.map(|lane| Slot { limiter: self, lane, is_alone: false }));
    }
}

impl Slot<'_> {
    /// Waits for room among all namespaces' passes, in the order of arrival.
    pub async fn run<T>(self, pass: impl Future<Output = T>) -> T {
        let permits = match (self.lane.finished, self.is_alone) {
            (true, _) => &self.limiter.for_finished,
            (false, true) => &self.limiter.reserve,
            (false, false) => &self.limiter.total,
        };
        let (permit, mut pass) = (permits.acquire().await, pin!(pass));
        if let Ok(result) = timeout(SLOW_PASS, &mut pass).await {
            return result;
        }
        drop(permit);
        pass.await
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let State { lanes, called } = &mut *self.limiter.state.lock();
        let Some(line) = lanes.get_mut(&self.lane) else { return };
        while let Some(next) = line.parked.pop_front() {
            line.is_parked.remove(&next);
            // A job that finished while it was parked may have been called in its other lane.
            if !called.contains_key(&next) {
                called.insert(next.clone(), self.lane.clone());
                return self.limiter.changes.add(next);
            }
        }
        line.taken -= 1;
        if line.taken == 0 {
            lanes.remove(&self.lane);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, StreamExt};

    use super::*;

    fn job(namespace: &str, number: usize) -> Key {
        Key::new(namespace, &number.to_string())
    }

    fn called(limiter: &Limiter) -> Vec<Key> {
        let mut changes = pin!(limiter.changes.stream(Duration::ZERO));
        std::iter::from_fn(|| changes.next().now_or_never()?).collect()
    }

    #[test]
    fn each_namespace_has_its_own_slots_and_finished_jobs_leave_room_for_launches() {
        let limiter = Limiter::new(16, Changes::default());
        let admitted =
            |namespace, finished| Vec::from_iter((0..100).filter_map(|n| limiter.admit(&job(namespace, n), finished)));
        let slots = [admitted("flood", true), admitted("flood", false), admitted("quiet", false)];
        assert_eq!(slots.each_ref().map(Vec::len), [4, 16, 16]);
    }

    #[tokio::test]
    async fn a_quiet_namespace_does_not_wait_for_passes_that_hang_elsewhere() {
        let limiter = Limiter::new(2, Changes::default());
        let hang = |namespace, n| {
            Box::pin(limiter.admit(&job(namespace, n), false).unwrap().run(std::future::pending::<()>()))
        };
        let start = |slot: Option<Slot>| slot.unwrap().run(async {}).now_or_never().is_some();
        let mut hanging = [hang("a", 0), hang("a", 1), hang("b", 0), hang("b", 1)];
        // Only one of the reserve is in use, and the whole total.
        for index in [0, 1, 3] {
            assert!(futures::poll!(&mut hanging[index]).is_pending());
        }
        let [first, second] = [0, 1].map(|n| limiter.admit(&job("quiet", n), false));
        assert_eq!([start(first), start(second)], [true, false]);
    }

    #[test]
    fn parked_jobs_are_called_once_and_in_order_and_keep_their_slot() {
        let limiter = Limiter::new(1, Changes::default());
        let first = limiter.admit(&job("a", 0), false);
        assert!([1, 2, 1, 3].iter().all(|n| limiter.admit(&job("a", *n), false).is_none()));
        drop(first);
        assert_eq!(called(&limiter), [job("a", 1)]);
        assert!(limiter.admit(&job("a", 3), false).is_none());

        drop(limiter.admit(&job("a", 1), false).unwrap());
        limiter.cancel(&job("a", 2));
        assert_eq!(called(&limiter), [job("a", 2), job("a", 3)]);
        drop(limiter.admit(&job("a", 3), false).unwrap());
        assert!(called(&limiter).is_empty() && limiter.state.lock().lanes.is_empty());
    }
}
