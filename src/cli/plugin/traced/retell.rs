//! The explanation of a job, from its trace. The verdict comes from the code that gives a live job's.

use std::{collections::HashMap, sync::Arc};

use super::{
    choice::JobTrace,
    lacks,
    rebuild::{self, Basis},
    sent,
};
use crate::{
    api::{
        object::Key,
        record::{Record, Stall, State},
        seen_train_job::SeenTrainJob,
    },
    cli::plugin::{
        excerpt,
        explanation::{Explanation, LOG_LINES},
        text::duration,
        verdict,
    },
    observed::family::Family,
    trace::span::{Span, attributes, names},
};

pub fn retell(trace: &JobTrace) -> Explanation {
    let (summary, basis) = rebuild::rebuild(trace);
    let mut job = SeenTrainJob::default();
    (job.key, job.uid) = (Key::new(&trace.job.namespace, &trace.job.name), trace.job.uid.clone());
    (job.created, job.status.record) = (summary.created, (!summary.observed).then(Record::default));
    let family = Family { train_job: Arc::new(job), ..Family::default() };
    let heard = trace.others.iter().filter(|_| basis == Basis::Open);
    let as_of = trace.timeline.iter().chain(heard).map(|span| span.end).max().unwrap_or(summary.created);

    let mut explanation = Explanation::new(&family, Some(summary.record.clone()), as_of);
    (explanation.from_trace, explanation.sampled, explanation.trace_id) = (true, true, Some(trace.id.to_string()));
    explanation.logs = explanation.culprit.iter().flat_map(|culprit| excerpt::stored(culprit, LOG_LINES)).collect();
    explanation.spans.clone_from(&trace.timeline);
    explanation.pod_spans = trace.timeline.iter().filter(|span| is_of_pod(span)).cloned().collect();
    if basis != Basis::Carried {
        explanation.periods = rebuild::periods(trace, &summary.record);
    }
    if basis == Basis::Open {
        leave_open(&mut explanation, trace);
    }
    explanation.lacks = lacks::of(trace, &summary, basis, &explanation);
    explanation
}

/// Where a live job's verdict would say how it stands now, this says only what was last heard.
fn leave_open(job: &mut Explanation, trace: &JobTrace) {
    job.time.clear();
    job.stuck = stalls(trace, job.attempt);
    if let Some(stall) = job.stuck.first() {
        (job.state, job.reason) = (State::Pending, Some(stall.reason.clone()));
    }
    if !job.findings.first().is_some_and(|finding| finding.is_in_verdict) {
        let standing = verdict::stuck_on(&job.stuck).map_or("had not ended".into(), |it| format!("was stuck on {it}"));
        let age = duration(job.as_of.duration_since(job.created).as_secs_f64());
        job.verdict = format!("When its last span was sent, after {age}, the job {standing}.");
    }
}

/// A pod is taken to be still stuck if neither it nor any rank has sent a span since.
fn stalls(trace: &JobTrace, attempt: u32) -> Vec<Stall> {
    let phases = trace.timeline.iter().filter(|span| is_of_pod(span) && sent::kind(span) != names::STUCK);
    let mut moved = HashMap::new();
    for span in phases {
        let latest = moved.entry(span.text(attributes::POD)).or_insert(span.end);
        *latest = span.end.max(*latest);
    }
    let last_rank = trace.ranks().map(|rank| rank.start).max();
    let last_pod = trace.named(names::POD).map(|pod| pod.start).max();
    let stall = |span: &Span| {
        let (pod, fault) = (span.text(attributes::POD), span.error.clone()?);
        let since = if pod.is_some() { moved.get(&pod).copied().max(last_rank) } else { last_pod };
        let is_current = rebuild::attempt_of(span).is_none_or(|own| own == attempt);
        let replicated_job = span.text(attributes::REPLICATED_JOB).unwrap_or_default();
        (is_current && since <= Some(span.end)).then_some(Stall {
            replicated_job,
            reason: fault.kind,
            message: fault.message,
            pod,
        })
    };
    trace.named(names::STUCK).filter_map(stall).collect()
}

fn is_of_pod(span: &Span) -> bool {
    span.name.starts_with(names::POD) && span.attribute(attributes::POD).is_some()
}
