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
    workloads: Mirror<SeenWorkload>,
}

impl Stories {
    /// All that the watches reach, without what a list does not show.
    pub fn all(watches: &Watches) -> Self {
        let jobs = Mirror::start(watches, Source::all(kind::TRAIN_JOB), true, |job: &mut SeenTrainJob| {
            job.shed();
            (job.key.to_string(), job.uid.clone())
        });
        Self::with(watches, jobs, Source::labelled(kind::CONFIG_MAP, RECORD_LABEL))
    }

    pub fn one(watches: &Watches, name: &str) -> Self {
        let named = |kind, name: &str| Source::with_fields(kind, format!("metadata.name={name}"));
        let place = |job: &mut SeenTrainJob| (job.key.to_string(), job.uid.clone());
        let jobs = Mirror::start(watches, named(kind::TRAIN_JOB, name), true, place);
        Self::with(watches, jobs, named(kind::CONFIG_MAP, &observed_record::config_map_name(name)))
    }

    fn with(watches: &Watches, jobs: Mirror<SeenTrainJob>, records: Source) -> Self {
        let workloads = Source::labelled(kind::WORKLOAD, keys::KUEUE_JOB_UID);
        Self {
            jobs,
            records: Mirror::start(watches, records, false, |map| (map.owner.clone(), map.uid.clone())),
            workloads: Mirror::start(watches, workloads, false, |it| (it.owner_uid.clone(), it.uid.clone())),
        }
    }

    pub fn feeds(&self) -> [&Feed; 3] {
        [&self.jobs.feed, &self.records.feed, &self.workloads.feed]
    }

    pub fn rows(&self, now: Timestamp) -> Vec<Row> {
        let (records, workloads) = (self.records.read(), self.workloads.read());
        let row = |job: &SeenTrainJob| {
            let wait = workload(job, &[&workloads]).and_then(|workload| workload.wait);
            Row::new(job, lookup::record_of(job, records.under(&job.uid).next()), wait.as_ref(), now)
        };
        self.jobs.read().all().map(row).collect()
    }

    /// The job that preempted it can be in another namespace, which `fleet` may reach.
    pub fn story(&self, key: &Key, fleet: &Self) -> Option<Story> {
        let mut job = self.jobs.read().under(&key.to_string()).max_by_key(|job| job.created)?.clone();
        job.workload = workload(&job, &[&self.workloads.read(), &fleet.workloads.read()]).map(Arc::new);
        let records = self.records.read();
        let record_map = records.under(&job.uid).next();
        Some(Story::new(job.into(), record_map))
    }
}

fn workload(job: &SeenTrainJob, among: &[&Held<SeenWorkload>]) -> Option<SeenWorkload> {
    let of = |uid: &str| among.iter().find_map(|workloads| workloads.under(uid).max_by_key(|it| it.version));
    let mut workload = lookup::is_waiting(job).then(|| of(&job.uid))??.clone();
    if let Some(other) = workload.preemptor_uid.as_deref().and_then(of) {
        workload.name_preemptor(&other.owner_kind, &Key::new(&other.namespace, &other.owner_name));
    }
    Some(workload)
}
