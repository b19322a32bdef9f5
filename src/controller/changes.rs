//! The jobs that have changed, as a stream for the `Controller`.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::api::object::Key;

/// A job is in it once at most.
#[derive(Clone, Default)]
pub struct Changes(Arc<Shared>);

#[derive(Default)]
struct Shared {
    waiting: Mutex<(Vec<Key>, HashSet<Key>)>,
    added: Notify,
}

impl Changes {
    pub fn add(&self, key: Key) {
        let (in_order, known) = &mut *self.0.waiting.lock();
        if known.insert(key.clone()) {
            in_order.push(key);
            self.0.added.notify_one();
        }
    }

    /// Changes that come within `linger` of the first are delivered together.
    pub fn stream(&self, linger: Duration) -> impl Stream<Item = Key> + use<> {
        let batches = stream::unfold(self.0.clone(), move |shared| async move {
            shared.added.notified().await;
            if !linger.is_zero() {
                tokio::time::sleep(linger).await;
            }
            let (batch, _) = std::mem::take(&mut *shared.waiting.lock());
            Some((stream::iter(batch), shared))
        });
        batches.flatten()
    }
}
