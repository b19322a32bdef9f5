//! The metrics that name a namespace, a queue or a job. Tenants choose those, so each metric bounds its series.

use std::{cmp::Reverse, collections::HashMap};

use jiff::Timestamp;
use prometheus_client::{
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};

use super::tally::Tally;
use crate::{
    api::{finding::Kind, object::Key, record::State, seen_train_job::SeenTrainJob},
    lifecycle::usage::Usage,
};

const MAX_NAMED_JOBS: usize = 500;
const MAX_NAMED_JOBS_OF_A_NAMESPACE: usize = 25;
const MAX_CAUSE: usize = 63;

pub(crate) struct FleetMetrics {
    gpu_seconds: Tally<3>,
    lost_gpu_seconds: Tally<3>,
    findings: Tally<2>,
    named: Family<[(&'static str, String); 4], Gauge>,
    unnamed: Gauge,
}

/// A job that needs a person.
pub(crate) struct Concern {
    pub job: Key,
    pub state: State,
    pub cause: String,
    pub created: Timestamp,
}

impl FleetMetrics {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let metrics = Self {
            gpu_seconds: Tally::new(["namespace", "queue", "activity"]),
            lost_gpu_seconds: Tally::new(["namespace", "queue", "cause"]),
            findings: Tally::new(["namespace", "kind"]),
            named: Family::default(),
            unnamed: Gauge::default(),
        };
        let Self { gpu_seconds, lost_gpu_seconds, findings, named, unnamed } = &metrics;
        registry.register("gpu_seconds", "GPU time that TrainJobs held, by what it went on", gpu_seconds.clone());
        registry.register("lost_gpu_seconds", "The part of it in steps that were not kept", lost_gpu_seconds.clone());
        registry.register("findings", "Findings that were announced", findings.clone());
        registry.register("job_needs_attention", "1 for each TrainJob that needs a person", named.clone());
        registry.register("jobs_needing_attention_omitted", "Such jobs that have no series", unnamed.clone());
        metrics
    }

    pub fn used(&self, job: &SeenTrainJob, usage: &Usage) {
        let (namespace, queue) = (&*job.key.namespace, job.queue.as_deref().unwrap_or_default());
        usage
            .parts()
            .for_each(|(activity, seconds)| self.gpu_seconds.add([namespace, queue, activity.into()], seconds));
        usage.lost.iter().for_each(|(cause, seconds)| self.lost_gpu_seconds.add([namespace, queue, cause], *seconds));
    }

    pub fn found(&self, namespace: &str, kind: &Kind) {
        let kind = if let Kind::Other(_) = kind { "Other".into() } else { kind.to_string() };
        self.findings.add([namespace, &kind], 1.0);
    }

    /// Replaces the series. If there are too many, those that still hold GPUs go first. The choice is the same at each scrape
    /// and on each replica: the oldest of the unfinished, and the newest of the finished, whose alerts have yet to be seen.
    pub fn set_concerns(&self, mut concerns: Vec<Concern>) {
        concerns.sort_by_cached_key(|it| {
            let newest = it.state.is_final().then_some(Reverse(it.created));
            (newest, it.state != State::Running, it.created, it.job.clone())
        });
        let (mut of_namespace, mut named) = (HashMap::new(), 0);
        self.named.clear();
        for Concern { job, state, cause, .. } in &concerns {
            let count = of_namespace.entry(&job.namespace).or_insert(0);
            if *count < MAX_NAMED_JOBS_OF_A_NAMESPACE && named < MAX_NAMED_JOBS {
                (*count, named) = (*count + 1, named + 1);
                // The encoder escapes nothing, and in observe mode a tenant can edit the record.
                let cause = cause.chars().filter(char::is_ascii_alphanumeric).take(MAX_CAUSE).collect();
                let labels = [
                    ("namespace", job.namespace.to_string()),
                    ("trainjob", job.name.to_string()),
                    ("state", state.to_string()),
                    ("cause", cause),
                ];
                self.named.get_or_create(&labels).set(1);
            }
        }
        self.unnamed.set((concerns.len() - named) as i64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{telemetry::metrics::Metrics, testing::at};

    fn series(concerns: impl IntoIterator<Item = (usize, usize, State)>, cause: &str) -> (Vec<String>, i64) {
        let concern = |(namespace, number, state): (usize, usize, State)| Concern {
            job: Key::new(&format!("team-{namespace}"), &format!("job-{number}")),
            state,
            cause: cause.into(),
            created: at(number as i64),
        };
        let metrics = Metrics::default();
        metrics.fleet.set_concerns(concerns.into_iter().map(concern).collect());
        let text = metrics.encode().unwrap();
        let lines = text.lines().filter_map(|line| line.strip_prefix("traintrace_job_needs_attention"));
        (lines.map(String::from).collect(), metrics.fleet.unnamed.get())
    }

    #[test]
    fn a_flood_of_failed_jobs_hides_neither_a_running_job_nor_a_neighbour() {
        let flood = (0..1000).map(|number| (0, number, State::Failed));
        let (named, omitted) = series(flood.chain([(0, 1000, State::Running), (1, 1001, State::Failed)]), "Exit");
        assert_eq!((named.len(), omitted), (26, 976));
        assert!(["job-999", "job-1000", "job-1001"].iter().all(|name| named.iter().any(|line| line.contains(name))));

        let (named, omitted) = series((0..600).map(|number| (number, number, State::Blocked)), "NameTaken");
        assert_eq!((named.len(), omitted), (500, 100));
    }

    #[test]
    fn a_cause_cannot_break_out_of_its_label() {
        let (named, _) = series([(0, 0, State::Failed)], "A\"} 1\nB\\");
        assert_eq!(named, [r#"{namespace="team-0",trainjob="job-0",state="Failed",cause="A1B"} 1"#]);
    }
}
