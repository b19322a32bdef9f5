//! Picks one job's spans out of a file or a trace, which may hold many jobs.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use anyhow::bail;
use jiff::Timestamp;
use opentelemetry::{SpanId, TraceId};

use super::{
    document::Spans,
    sent::{self, Job, Sent},
};
use crate::{
    api::{redact, wording::counted},
    trace::span::{Span, attributes},
};

const MAX_LISTED: usize = 20;

/// What a trace has of one job. No span is there twice.
pub struct JobTrace {
    pub id: TraceId,
    pub job: Arc<Job>,
    /// The spans that `explain` would derive from the live job, in order of start.
    pub timeline: Vec<Span>,
    /// Its ranks' spans, and our reconcile passes.
    pub others: Vec<Span>,
    /// Of every span in the trace, the caller's too.
    pub span_ids: HashSet<SpanId>,
    pub unreadable: usize,
}

struct Candidate {
    trace: TraceId,
    job: Arc<Job>,
    start: Timestamp,
}

/// `given` is how the user named the trace or the file.
pub fn choose(spans: Spans, wanted: Option<&str>, given: &str) -> anyhow::Result<JobTrace> {
    let all = candidates(&spans.all);
    let matching = Vec::from_iter(all.iter().filter(|candidate| wanted.is_none_or(|wanted| candidate.is(wanted))));
    match matching[..] {
        [only] => Ok(gather(spans, only)),
        _ if all.is_empty() => bail!(
            "{given} has {}, but none of a TrainJob: it is another product's trace, or the job was not sampled",
            counted(spans.all.len() as u64, "span")
        ),
        [] => bail!("{given} has no such job; give one of these in its place:{}", listing(&all, &all, given)),
        _ => bail!(
            "{given} has {} jobs; give one of these in its place:{}",
            matching.len(),
            listing(matching, &all, given)
        ),
    }
}

/// The latest first.
fn candidates(spans: &[Sent]) -> Vec<Candidate> {
    let mut starts = BTreeMap::new();
    for (job, sent) in spans.iter().filter_map(|sent| Some((sent.job.as_ref()?, sent))) {
        let start = starts.entry((job, sent.trace.to_bytes())).or_insert(sent.span.start);
        *start = sent.span.start.min(*start);
    }
    let candidate =
        |((job, trace), start)| Candidate { trace: TraceId::from_bytes(trace), job: Arc::clone(job), start };
    let mut candidates = Vec::from_iter(starts.into_iter().map(candidate));
    candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.start));
    candidates
}

impl Candidate {
    /// The handiest first.
    fn names(&self) -> [String; 4] {
        let Job { namespace, name, uid } = &*self.job;
        [name.clone(), format!("{namespace}/{name}"), uid.clone(), self.trace.to_string()]
    }

    fn is(&self, wanted: &str) -> bool {
        self.names().iter().any(|name| name == wanted)
    }
}

fn listing<'a>(shown: impl IntoIterator<Item = &'a Candidate>, all: &[Candidate], given: &str) -> String {
    let line = |candidate: &Candidate| {
        let is_unique = |name: &String| all.iter().filter(|other| other.is(name)).count() == 1;
        let name = candidate.names().into_iter().find(is_unique).unwrap_or_else(|| candidate.job.uid.clone());
        let about = format!("{}/{}, from {:.0}", candidate.job.namespace, candidate.job.name, candidate.start);
        format!("\n  {}@{given}  ({})", redact::line(&name, 200), redact::line(&about, 200))
    };
    let mut shown = shown.into_iter();
    let lines: String = shown.by_ref().take(MAX_LISTED).map(line).collect();
    match shown.count() {
        0 => lines,
        more => format!("{lines}\n  … and {more} older"),
    }
}

fn gather(spans: Spans, chosen: &Candidate) -> JobTrace {
    let mut span_ids = HashSet::new();
    // A span that was sent again after a failover is there twice.
    let of_trace = spans.all.into_iter().filter(|sent| sent.trace == chosen.trace && span_ids.insert(sent.span.id));
    let own = of_trace.filter(|sent| sent.job.as_ref() == Some(&chosen.job)).map(|sent| sent.span);
    let (mut timeline, others): (Vec<_>, _) = own.partition(sent::is_of_timeline);
    timeline.sort_by_cached_key(|span| (span.start, span.count(attributes::NODE_RANK), span.end, span.id.to_bytes()));
    JobTrace { id: chosen.trace, job: chosen.job.clone(), timeline, others, span_ids, unreadable: spans.unreadable }
}

impl JobTrace {
    /// The timeline's spans of one kind, such as `pod.stuck`.
    pub fn named(&self, kind: &str) -> impl DoubleEndedIterator<Item = &Span> + Clone {
        self.timeline.iter().filter(move |span| sent::kind(span) == kind)
    }

    pub fn all(&self) -> impl Iterator<Item = &Span> {
        self.timeline.iter().chain(&self.others)
    }

    /// The instants that ranks send as they start.
    pub fn ranks(&self) -> impl Iterator<Item = &Span> {
        self.others.iter().filter(|span| matches!(sent::kind(span), "rank" | "process"))
    }
}
