//! What is still to be exported.
//!
//! Derived spans are never queued: a job is only marked, and its timeline is built when its turn comes. So an outage of
//! any length costs one key per job. Only reconcile spans and deleted jobs' last spans are held, up to a fixed number.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use opentelemetry::SpanId;
use opentelemetry_sdk::trace::SpanData;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::triage::{Fate, Share};
use crate::{
    api::{
        object::Key,
        record::{Origin, Record},
        seen_train_job::SeenTrainJob,
    },
    cluster::time::now,
    lifecycle::observe,
    observed::family::Family,
    telemetry::span_data,
    trace::{budget::Quota, ledger::Ledger, span::Span, timeline},
};

const MAX_HELD_SPANS: usize = 10_000;
/// A batch is built without a pause, so this bounds how long other work waits for it.
const MAX_JOBS_PER_BATCH: usize = 256;

/// A job as the cache has it, with its record once that is stored.
pub type View = (Family, Option<Record>);

#[derive(Default)]
pub struct Outbox {
    /// 0 if we do not export.
    span_budget: u32,
    state: Mutex<State>,
    pub filled: Notify,
}

/// The cache's end of the outbox. Each of its calls takes constant time.
#[derive(Default)]
pub struct Sender {
    /// A standby keeps no spans: they are the leader's to send.
    pub leading: bool,
    /// Reconcile spans that found no room, since the metrics were last read.
    pub dropped: usize,
    pub(crate) outbox: Arc<Outbox>,
}

#[derive(Default)]
struct State {
    jobs: HashMap<Key, Box<Delivery>>,
    marked: VecDeque<Key>,
    /// Deleted jobs whose last spans have yet to be built.
    deleted: Vec<(View, Box<Delivery>)>,
    last_spans: VecDeque<Held>,
    last_spans_failed: bool,
    held: usize,
}

/// How far one job's export has got.
#[derive(Default)]
pub struct Delivery {
    /// From the snapshot, for the moments before the record is stored.
    pub origin: Option<Origin>,
    uid: String,
    ledger: Ledger,
    /// Its reconcile spans.
    held: Held,
    marked: bool,
    unsent: usize,
    /// The job has finished, and each of its spans was taken or dropped.
    pub acknowledged: bool,
}

/// A job's spans that cannot be derived again.
#[derive(Default)]
struct Held {
    spans: Vec<SpanData>,
    /// Any of the job's spans that were dropped, so that their descendants are too.
    dropped: HashSet<SpanId>,
}

#[derive(Default)]
pub struct Batch {
    pub spans: Vec<SpanData>,
    /// The same spans, by job.
    pub(crate) shares: Vec<Share>,
    receipts: Vec<Receipt>,
    /// How many spans come from each of the first deleted jobs.
    last_spans: Vec<usize>,
}

struct Receipt {
    job: Arc<SeenTrainJob>,
    derived: Vec<(SpanId, Quota)>,
    reconcile_spans: usize,
    /// Nothing was left out for lack of room.
    whole: bool,
    /// Nothing more will come.
    last: bool,
}

/// The collector has all that there is to say about a job so far.
pub struct CaughtUp {
    pub job: Key,
    /// And there will be no more.
    pub for_good: bool,
}

impl Sender {
    pub fn new(span_budget: u32) -> Self {
        Self { outbox: Arc::new(Outbox { span_budget, ..Outbox::default() }), ..Self::default() }
    }

    pub fn is_exporting(&self) -> bool {
        self.outbox.span_budget > 0
    }

    pub fn has_work(&self) -> bool {
        self.leading && self.outbox.has_work()
    }

    /// The job has changed, so its timeline may have grown.
    pub(crate) fn mark(&self, job: &SeenTrainJob) {
        if self.leading {
            let mut state = self.outbox.state.lock();
            state.delivery(job);
            state.mark(&job.key);
            self.outbox.filled.notify_one();
        }
    }

    pub(crate) fn is_marked(&self, key: &Key) -> bool {
        self.outbox.state.lock().jobs.get(key).is_some_and(|delivery| delivery.marked)
    }

    /// Takes a pass's spans, and learns where the job hangs.
    pub(crate) fn post(&mut self, job: &SeenTrainJob, origin: &Origin, spans: Vec<SpanData>) {
        let mut state = self.outbox.state.lock();
        let fits = state.make_room(spans.len());
        let delivery = state.delivery(job);
        delivery.origin.get_or_insert_with(|| origin.clone());
        if fits {
            delivery.held.spans.extend(spans);
        } else {
            self.dropped += spans.len();
        }
    }

    /// The job needs no more exporting. One that was deleted has its spans closed from the `last` view of it.
    pub(crate) fn forget(&self, key: &Key, last: Option<View>) {
        let mut state = self.outbox.state.lock();
        let Some(delivery) = state.jobs.remove(key) else { return };
        state.held -= delivery.held.spans.len();
        state.deleted.extend(last.map(|view| (view, delivery)));
    }
}

impl Outbox {
    pub fn has_work(&self) -> bool {
        let state = self.state.lock();
        !(state.marked.is_empty() && state.last_spans.is_empty() && state.deleted.is_empty())
    }

    pub fn pending_spans(&self) -> usize {
        let state = self.state.lock();
        state.held + state.jobs.values().map(|delivery| delivery.unsent).sum::<usize>()
    }

    /// Builds the last spans of the jobs that have been deleted, and returns how many found no room.
    pub fn close_deleted(&self) -> usize {
        let (deleted, mut dropped) = (std::mem::take(&mut self.state.lock().deleted), 0);
        for ((mut family, stored), delivery) in deleted {
            let mut record = self.record(&family, stored, delivery.origin.clone());
            observe::close_deleted(&mut record, &family, now());
            family.pods.iter_mut().for_each(|pod| _ = Arc::make_mut(pod).gone.get_or_insert_with(now));
            let Some(origin) = &record.origin else { continue };
            let unsent = delivery.unsent(timeline::spans(&family, &record, None), origin);
            let mut spans = span_data::job_spans(&family.train_job, origin, unsent);
            spans.extend(delivery.held.spans);
            let mut state = self.state.lock();
            if !state.make_room(spans.len()) {
                dropped += spans.len();
            } else if !spans.is_empty() {
                state.last_spans.push_back(Held { spans, dropped: delivery.held.dropped });
                self.filled.notify_one();
            }
        }
        dropped
    }

    /// About `limit` spans, each after its ancestors. No lock is held while a timeline is built.
    pub fn next_batch(&self, limit: usize, view: impl Fn(&Key) -> Option<View>) -> Batch {
        let mut batch = self.state.lock().last_spans_batch(limit.div_ceil(2));
        while batch.spans.len() < limit && batch.receipts.len() < MAX_JOBS_PER_BATCH {
            let Some((key, origin)) = self.state.lock().next_marked() else { break };
            let Some((family, stored)) = view(&key) else { continue };
            let record = self.record(&family, stored, origin);
            let spans = timeline::spans(&family, &record, None);
            if let Some(delivery) = self.state.lock().jobs.get_mut(&key) {
                delivery.fill(&mut batch, limit, &family, &record, spans);
            }
        }
        batch
    }

    /// Notes the fate of each span of the batch, and puts back in line the jobs that have more to send.
    pub fn settle(&self, batch: Batch, mut fates: impl Iterator<Item = Fate>) -> Vec<CaughtUp> {
        let (state, mut caught_up) = (&mut *self.state.lock(), Vec::new());
        state.last_spans_failed = false;
        for (held, count) in state.last_spans.iter_mut().zip(batch.last_spans) {
            let settled = held.settle(&fates.by_ref().take(count).collect::<Vec<_>>());
            state.held -= settled;
            state.last_spans_failed |= settled < count;
        }
        state.last_spans.retain(|held| !held.spans.is_empty());
        for Receipt { job, derived, reconcile_spans, whole, last } in batch.receipts {
            let fates: Vec<_> = fates.by_ref().take(derived.len() + reconcile_spans).collect();
            let Some(delivery) = state.jobs.get_mut(&job.key).filter(|delivery| delivery.uid == job.uid) else {
                continue;
            };
            let (of_derived, of_held) = fates.split_at(derived.len());
            for ((id, quota), fate) in derived.into_iter().zip(of_derived) {
                if delivery.held.note(id, *fate) {
                    delivery.ledger.acknowledge(id, quota);
                    delivery.unsent = delivery.unsent.saturating_sub(1);
                }
            }
            state.held -= delivery.held.settle(of_held);
            if fates.contains(&Fate::Waiting) || !whole {
                state.mark(&job.key);
            } else if !delivery.marked {
                delivery.acknowledged = last;
                caught_up.push(CaughtUp { job: job.key.clone(), for_good: delivery.acknowledged });
            }
        }
        caught_up
    }

    /// The stored record, plus the launches that so far are stored only on the Jobs.
    fn record(&self, family: &Family, stored: Option<Record>, origin: Option<Origin>) -> Record {
        let mut record = stored.unwrap_or_else(|| Record::open(family, origin));
        record.origin = record.origin.map(|origin| origin.bounded(self.span_budget));
        if !record.state.is_final() {
            record.note_launches(family);
        }
        record
    }
}

impl State {
    fn delivery(&mut self, job: &SeenTrainJob) -> &mut Delivery {
        self.jobs
            .entry(job.key.clone())
            .or_insert_with(|| Box::new(Delivery { uid: job.uid.clone(), ..Default::default() }))
    }

    fn mark(&mut self, key: &Key) {
        if let Some(delivery) = self.jobs.get_mut(key).filter(|delivery| !delivery.marked) {
            (delivery.marked, delivery.acknowledged) = (true, false);
            self.marked.push_back(key.clone());
        }
    }

    fn next_marked(&mut self) -> Option<(Key, Option<Origin>)> {
        std::iter::from_fn(|| self.marked.pop_front()).find_map(|key| {
            let delivery = self.jobs.get_mut(&key).filter(|delivery| delivery.marked)?;
            delivery.marked = false;
            Some((key, delivery.origin.clone()))
        })
    }

    fn last_spans_batch(&self, limit: usize) -> Batch {
        let mut batch = Batch::default();
        // After a failure they sit one batch out, so that one which keeps failing does not hold up every live job.
        for held in self.last_spans.iter().take_while(|_| !self.last_spans_failed) {
            let count = held.spans.len().min(limit - batch.spans.len());
            if count == 0 {
                break;
            }
            batch.add(held.spans[..count].to_vec(), &held.dropped);
            batch.last_spans.push(count);
        }
        batch
    }

    fn make_room(&mut self, spans: usize) -> bool {
        let fits = self.held + spans <= MAX_HELD_SPANS;
        self.held += if fits { spans } else { 0 };
        fits
    }
}

impl Batch {
    fn add(&mut self, spans: Vec<SpanData>, dropped: &HashSet<SpanId>) {
        let ids = spans.iter().map(|span| (span.span_context.span_id(), span.parent_span_id)).collect();
        self.shares.push(Share { spans: ids, dropped: dropped.clone() });
        self.spans.extend(spans);
    }
}

impl Held {
    /// Lets go of the first spans, as far as their fates are settled, and returns how many that was.
    fn settle(&mut self, fates: &[Fate]) -> usize {
        let mut spans = std::mem::take(&mut self.spans);
        let (before, mut fates) = (spans.len(), fates.iter());
        spans.retain(|span| !fates.next().is_some_and(|fate| self.note(span.span_context.span_id(), *fate)));
        spans.shrink_to_fit();
        self.spans = spans;
        before - self.spans.len()
    }

    /// Remembers a dropped span, and returns whether the span is settled.
    fn note(&mut self, id: SpanId, fate: Fate) -> bool {
        if matches!(fate, Fate::Refused | Fate::Orphaned) {
            self.dropped.insert(id);
        }
        fate != Fate::Waiting
    }
}

impl Delivery {
    fn fill(&mut self, batch: &mut Batch, limit: usize, family: &Family, record: &Record, timeline: Vec<Span>) {
        let Some(origin) = &record.origin else { return };
        let mut derived = self.unsent(timeline, origin);
        self.unsent = derived.len();
        derived.truncate(limit - batch.spans.len());
        let quiet = family.pods.iter().all(|pod| pod.has_ended()) && family.jobs.iter().all(|job| job.is_over());
        batch.receipts.push(Receipt {
            job: family.train_job.clone(),
            derived: derived.iter().map(|span| (span.id, span.quota)).collect(),
            reconcile_spans: self.held.spans.len(),
            whole: derived.len() == self.unsent,
            last: record.state.is_final() && quiet,
        });
        let mut spans = span_data::job_spans(&family.train_job, origin, derived);
        spans.extend(self.held.spans.iter().cloned());
        batch.add(spans, &self.held.dropped);
    }

    fn unsent(&self, timeline: Vec<Span>, origin: &Origin) -> Vec<Span> {
        origin.parent().map(|parent| self.ledger.unsent(timeline, parent.span_id, origin.budget)).unwrap_or_default()
    }
}
