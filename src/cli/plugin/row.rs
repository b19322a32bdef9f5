//! A job in one line, as `list` and the page's list show it.

use jiff::Timestamp;
use serde::Serialize;

use super::{lookup::Story, text::inert, told::ToldProgress, verdict};
use crate::{
    api::{
        finding::Kind,
        record::{Record, State, Wait},
        seen_train_job::SeenTrainJob,
    },
    cluster::time::now,
};

/// Kueue puts what matters at the end of a long sentence.
const MAX_CAUSE: usize = 300;

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row {
    pub namespace: String,
    pub name: String,
    pub queue: Option<String>,
    pub state: State,
    pub since: Timestamp,
    pub cause: Option<String>,
    pub needs_attention: bool,
    pub trace_id: Option<String>,
    pub progress: Option<ToldProgress>,
}

impl Row {
    /// `wait` is why Kueue holds it.
    pub fn new(job: &SeenTrainJob, record: Option<&Record>, wait: Option<&Wait>, now: Timestamp) -> Self {
        let (state, outcome) = (job.status.state(record), job.status.outcome());
        let unrecorded =
            outcome.filter(|_| state == State::Failed).map(|failed| format!("{}: {}", failed.reason, failed.message));
        let parent = record.and_then(|record| record.origin.as_ref()?.parent());
        Self {
            namespace: job.key.namespace.to_string(),
            name: job.key.name.to_string(),
            queue: job.queue.as_deref().map(Into::into),
            state,
            since: record
                .and_then(|record| record.since)
                .or(outcome.map(|outcome| outcome.last_transition_time.0))
                .unwrap_or(job.created),
            cause: record.and_then(|record| cause(record, now)).or(unrecorded).or(wait.map(ToString::to_string)),
            needs_attention: record.is_some_and(|record| record.concern(now).is_some()),
            trace_id: parent.map(|parent| parent.trace_id.to_string()),
            progress: record.and_then(ToldProgress::of),
        }
    }

    /// Safe to print, and cut between words if it is long.
    pub fn short_cause(&self) -> String {
        let cause = inert(self.cause.as_deref().unwrap_or_default());
        let start = &cause[..cause.floor_char_boundary(MAX_CAUSE)];
        if start.len() == cause.len() {
            cause
        } else {
            format!("{} …", start.rsplit_once(' ').map_or("", |(words, _)| words))
        }
    }
}

impl From<&Story> for Row {
    fn from(story: &Story) -> Self {
        let wait = story.job.workload.as_ref().and_then(|workload| workload.wait.as_ref());
        let trace_id = story.parent().map(|parent| parent.trace_id.to_string());
        Self { trace_id, ..Self::new(&story.job, story.record.as_ref(), wait, now()) }
    }
}

fn cause(record: &Record, now: Timestamp) -> Option<String> {
    let is_stalled = record.stalls.iter().any(|stall| record.reason.as_ref() == Some(&stall.reason));
    if let Some(finding) = verdict::headline(record, is_stalled) {
        let sentence = verdict::sentence(record, finding, now);
        // That one's sentence begins with its kind.
        return Some(if finding.kind() == Kind::NoProgress {
            sentence
        } else {
            format!("{}: {sentence}", finding.kind)
        });
    }
    let cause = record.cause()?;
    // The first release recorded a failure, and no findings.
    Some(match record.first_failure().filter(|failure| failure.reason == cause && record.findings.is_empty()) {
        Some(failure) => format!("{cause} in pod {} (node rank {})", failure.pod, failure.rank),
        None => {
            format!("{cause}: {}", record.message.as_deref().unwrap_or_default().lines().next().unwrap_or_default())
        }
    })
}
