//! What is still to be exported.
//!
//! Derived spans are never queued: a job is only marked, and its timeline is built when its turn comes. So an outage of
//! any length costs one key per job. Only reconcile spans and deleted jobs' last spans are held, up to a fixed number.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use opentelemetry::SpanId;
use opentelemetry_sdk::trace::SpanData;

use super::{Cache, Entry};
use crate::{
    api::{
        record::{Origin, Record, State},
        seen::{Family, Key, SeenTrainJob},
    },
    controller::{Mode, now},
    telemetry::{
        exporter,
        triage::{Fate, Share},
    },
    trace::{
        budget::{Ledger, Quota},
        cause,
        span::Span,
        timeline,
    },
};

const MAX_HELD_SPANS: usize = 10_000;
/// Building a batch holds the cache's lock.
const MAX_JOBS_PER_BATCH: usize = 256;

#[derive(Default)]
pub struct Outbox {
    /// 0 if we do not export.
    span_budget: u32,
    /// A standby keeps no spans: they are the leader's to send.
    pub leading: bool,
    marked: VecDeque<Key>,
    farewells: VecDeque<Held>,
    farewells_failed: bool,
    held: usize,
    /// Spans given up since the metrics were last read.
    pub dropped: usize,
}

#[derive(Default)]
pub struct Delivery {
    /// From the snapshot, for the moments before the record is stored.
    pub origin: Option<Origin>,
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
    /// How many spans come from each of the first farewells.
    farewells: Vec<usize>,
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

impl Outbox {
    pub fn new(span_budget: u32) -> Self {
        Self { span_budget, ..Self::default() }
    }

    pub fn is_exporting(&self) -> bool {
        self.span_budget > 0
    }

    pub fn has_work(&self) -> bool {
        self.leading && !(self.marked.is_empty() && self.farewells.is_empty())
    }

    pub(super) fn mark(&mut self, key: &Key, delivery: &mut Delivery) {
        delivery.acknowledged = false;
        if self.leading && !std::mem::replace(&mut delivery.marked, true) {
            self.marked.push_back(key.clone());
        }
    }

    pub(super) fn forget(&mut self, delivery: Option<Box<Delivery>>) {
        self.held -= delivery.map_or(0, |delivery| delivery.held.spans.len());
    }

    fn make_room(&mut self, spans: usize) -> bool {
        let fits = self.held + spans <= MAX_HELD_SPANS;
        *(if fits { &mut self.held } else { &mut self.dropped }) += spans;
        fits
    }
}

impl Cache {
    /// Takes a pass's spans, and tells the outbox where the job hangs.
    pub fn post(&mut self, job: &SeenTrainJob, origin: &Origin, spans: Vec<SpanData>) {
        let Some(entry) = self.entries.get_mut(&job.key).filter(|entry| entry.uid() == Some(&job.uid)) else { return };
        if entry.is_settled(self.mode, self.outbox.is_exporting()) {
            return;
        }
        let delivery = entry.delivery.get_or_insert_default();
        if delivery.origin.is_none() || !spans.is_empty() {
            delivery.origin.get_or_insert_with(|| origin.clone());
            if self.outbox.make_room(spans.len()) {
                delivery.held.spans.extend(spans);
            }
            self.outbox.mark(&job.key, delivery);
        }
    }

    /// About `limit` spans, each after its ancestors.
    pub fn next_batch(&mut self, limit: usize) -> Batch {
        let mut batch = Batch::default();
        // After a failure they sit one batch out, so that one which keeps failing does not hold up every live job.
        for farewell in self.outbox.farewells.iter().take_while(|_| !self.outbox.farewells_failed) {
            let count = farewell.spans.len().min(limit.div_ceil(2) - batch.spans.len());
            if count == 0 {
                break;
            }
            batch.add(farewell.spans[..count].to_vec(), &farewell.dropped);
            batch.farewells.push(count);
        }
        while batch.spans.len() < limit
            && batch.receipts.len() < MAX_JOBS_PER_BATCH
            && let Some(key) = self.outbox.marked.pop_front()
        {
            if let Some(entry) = self.entries.get_mut(&key) {
                let view = entry.view(self.mode, self.outbox.span_budget);
                entry.delivery.iter_mut().for_each(|delivery| delivery.fill(&mut batch, limit, view.as_ref()));
            }
        }
        batch
    }

    /// Notes what the collector took, or puts the jobs back in line.
    pub fn settle(&mut self, batch: Batch, taken: bool) {
        self.settle_each(batch, std::iter::repeat(if taken { Fate::Taken } else { Fate::Waiting }));
    }

    /// Notes the fate of each span of the batch, and puts back in line the jobs that have more to send.
    pub(crate) fn settle_each(&mut self, batch: Batch, mut fates: impl Iterator<Item = Fate>) {
        self.outbox.farewells_failed = false;
        for (farewell, count) in self.outbox.farewells.iter_mut().zip(batch.farewells) {
            let settled = farewell.settle(&fates.by_ref().take(count).collect::<Vec<_>>());
            self.outbox.held -= settled;
            self.outbox.farewells_failed |= settled < count;
        }
        self.outbox.farewells.retain(|farewell| !farewell.spans.is_empty());
        for receipt in batch.receipts {
            let fates: Vec<_> = fates.by_ref().take(receipt.derived.len() + receipt.reconcile_spans).collect();
            let key = &receipt.job.key;
            let Some(entry) = self.entries.get_mut(key).filter(|entry| entry.uid() == Some(&receipt.job.uid)) else {
                continue;
            };
            let Some(delivery) = &mut entry.delivery else { continue };
            let (derived, held) = fates.split_at(receipt.derived.len());
            for ((id, quota), fate) in receipt.derived.into_iter().zip(derived) {
                if delivery.held.note(id, *fate) {
                    delivery.ledger.acknowledge(id, quota);
                    delivery.unsent = delivery.unsent.saturating_sub(1);
                }
            }
            self.outbox.held -= delivery.held.settle(held);
            if fates.contains(&Fate::Waiting) || !receipt.whole {
                self.outbox.mark(key, delivery);
            } else if !delivery.marked && receipt.last {
                delivery.acknowledged = true;
                self.touched.push((key.clone(), Duration::ZERO));
            } else if !delivery.marked {
                entry.drop_spent_tombstones(self.mode);
            }
        }
    }

    pub fn pending_spans(&self) -> usize {
        self.outbox.held
            + self.entries().filter_map(|entry| entry.delivery.as_ref()).map(|delivery| delivery.unsent).sum::<usize>()
    }

    /// Closes a deleted job's spans from its last known state.
    pub(super) fn bid_farewell(&mut self, key: &Key) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        let view = entry.view(self.mode, self.outbox.span_budget).filter(|_| self.outbox.leading);
        let Some(delivery) = entry.delivery.take() else { return };
        self.outbox.held -= delivery.held.spans.len();
        let Some((mut family, mut record)) = view else { return };
        if !record.state.is_final() {
            record.finish(&family, State::Failed, cause::DELETED, "The TrainJob was deleted before it finished", now());
        }
        family.pods.iter_mut().for_each(|pod| _ = Arc::make_mut(pod).gone.get_or_insert_with(now));
        let Some(origin) = &record.origin else { return };
        let mut spans = exporter::job_spans(&family.train_job, origin, delivery.unsent(&family, &record));
        spans.extend(delivery.held.spans);
        if !spans.is_empty() && self.outbox.make_room(spans.len()) {
            self.outbox.farewells.push_back(Held { spans, dropped: delivery.held.dropped });
        }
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

impl Entry {
    /// The stored record, plus the launches that so far are stored only on the Jobs.
    fn view(&self, mode: Mode, span_budget: u32) -> Option<(Family, Record)> {
        let (family, delivery) = (self.family(mode)?, self.delivery.as_ref()?);
        let mut record = self.record(mode).cloned().unwrap_or_else(|| Record::open(&family, delivery.origin.clone()));
        record.origin = record.origin.map(|origin| origin.bounded(span_budget));
        if !record.state.is_final() {
            record.note_launches(&family);
        }
        Some((family, record))
    }
}

impl Delivery {
    fn fill(&mut self, batch: &mut Batch, limit: usize, view: Option<&(Family, Record)>) {
        self.marked = false;
        let Some((family, record @ Record { origin: Some(origin), .. })) = view else { return };
        let mut derived = self.unsent(family, record);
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
        let mut spans = exporter::job_spans(&family.train_job, origin, derived);
        spans.extend(self.held.spans.iter().cloned());
        batch.add(spans, &self.held.dropped);
    }

    fn unsent(&self, family: &Family, record: &Record) -> Vec<Span> {
        let Some((origin, parent)) = record.origin.as_ref().and_then(|origin| Some((origin, origin.parent()?))) else {
            return Vec::new();
        };
        self.ledger.unsent(timeline::spans(family, record, None), parent.span_id, origin.budget)
    }
}
