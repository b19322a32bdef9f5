//! TrainJobs with their records and Workloads, as `Lookup` reads them, but from watches.

use std::sync::Arc;

use jiff::Timestamp;

use super::mirror::{Feed, Held, Mirror};
use crate::{
    api::{keys, kind, object::Key, seen_train_job::SeenTrainJob, seen_workload::SeenWorkload},
    cli::plugin::{
        lookup::{self, Story},
        row::Row,
    },
    cluster::watch::{Source, Watches},
    render::observed_record::{self, RECORD_LABEL, RecordMap},
};

pub struct Stories {
    pub jobs: Mirror<SeenTrainJob>,
    records: Mirror<RecordMap>,
    workloads: Arc<Mirror<SeenWorkload>>,
}

impl Stories {
    /// All that the watches reach, without what a list does not show.
    pub fn all(watches: &Watches) -> Self {
        let jobs = Mirror::start(watches, Source::all(kind::TRAIN_JOB), true, |job: &mut SeenTrainJob| {
            job.shed();
            (job.key.to_string(), job.uid.clone())
        });
        Self::with(watches, jobs, Source::labelled(kind::CONFIG_MAP, RECORD_LABEL), None)
    }

    /// It shares the Workloads of `fleet` if it can. They are many, and have the job that preempted this one.
    pub fn one(watches: &Watches, name: &str, fleet: Option<&Self>) -> Self {
        let named = |kind, name: &str| Source::with_fields(kind, format!("metadata.name={name}"));
        let place = |job: &mut SeenTrainJob| (job.key.to_string(), job.uid.clone());
        let jobs = Mirror::start(watches, named(kind::TRAIN_JOB, name), true, place);
        let shared = fleet.map(|fleet| fleet.workloads.clone()).filter(|it| it.feed.pulse.refusal().is_none());
        Self::with(watches, jobs, named(kind::CONFIG_MAP, &observed_record::config_map_name(name)), shared)
    }

    fn with(
        watches: &Watches,
        jobs: Mirror<SeenTrainJob>,
        records: Source,
        shared: Option<Arc<Mirror<SeenWorkload>>>,
    ) -> Self {
        let workloads = shared.unwrap_or_else(|| {
            let source = Source::labelled(kind::WORKLOAD, keys::KUEUE_JOB_UID);
            Mirror::start(watches, source, false, |it: &mut SeenWorkload| (it.owner_uid.clone(), it.uid.clone())).into()
        });
        Self {
            jobs,
            records: Mirror::start(watches, records, false, |map| (map.owner.clone(), map.uid.clone())),
            workloads,
        }
    }

    /// Workloads count only while some job waits.
    pub fn feeds(&self) -> Vec<&Feed> {
        let workloads = self.jobs.read().all().any(lookup::is_waiting).then_some(&self.workloads.feed);
        [&self.jobs.feed, &self.records.feed].into_iter().chain(workloads).collect()
    }

    pub fn rows(&self, now: Timestamp) -> Vec<Row> {
        let (records, workloads) = (self.records.read(), self.workloads.read());
        let row = |job: &SeenTrainJob| {
            let wait = workload(job, &workloads).and_then(|workload| workload.wait);
            Row::new(job, lookup::record_of(job, records.under(&job.uid).next()), wait.as_ref(), now)
        };
        self.jobs.read().all().map(row).collect()
    }

    pub fn story(&self, key: &Key) -> Option<Story> {
        let mut job = self.jobs.read().under(&key.to_string()).max_by_key(|job| job.created)?.clone();
        job.workload = workload(&job, &self.workloads.read()).map(Arc::new);
        let records = self.records.read();
        let record_map = records.under(&job.uid).next();
        Some(Story::new(job.into(), record_map))
    }
}

fn workload(job: &SeenTrainJob, all: &Held<SeenWorkload>) -> Option<SeenWorkload> {
    let of = |uid: &str| all.under(uid).max_by_key(|workload| workload.version);
    let mut workload = lookup::is_waiting(job).then(|| of(&job.uid))??.clone();
    if let Some(other) = workload.preemptor_uid.as_deref().and_then(of) {
        workload.name_preemptor(&other.owner_kind, &Key::new(&other.namespace, &other.owner_name));
    }
    Some(workload)
}
