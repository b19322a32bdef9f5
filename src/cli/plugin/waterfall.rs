//! Draws a job's launches and pods against time.

use std::collections::HashMap;

use jiff::Timestamp;
use opentelemetry::SpanId;

use super::text::{BAD, DIM, GOOD, WARY, duration, inert};
use crate::trace::span::{Span, attributes, names};

const BAR_WIDTH: usize = 36;
const MAX_PODS: usize = 6;
const MAX_LAUNCHES: usize = 6;

pub(super) fn draw(spans: &[Span]) -> Vec<String> {
    Waterfall::new(spans).map(|waterfall| waterfall.rows()).unwrap_or_default()
}

struct Waterfall<'a> {
    spans: &'a [Span],
    by_parent: HashMap<SpanId, Vec<&'a Span>>,
    start: Timestamp,
    seconds: f64,
}

impl<'a> Waterfall<'a> {
    fn new(spans: &'a [Span]) -> Option<Self> {
        let (start, end) = (spans.iter().map(|span| span.start).min()?, spans.iter().map(|span| span.end).max()?);
        let mut by_parent = HashMap::<_, Vec<_>>::new();
        spans.iter().for_each(|span| by_parent.entry(span.parent).or_default().push(span));
        Some(Self { spans, by_parent, start, seconds: end.duration_since(start).as_secs_f64() })
    }

    /// Late launches, and the pods that went wrong or ran longest, are what fits on the screen.
    fn rows(&self) -> Vec<String> {
        let mut top: Vec<_> =
            self.spans.iter().filter(|span| matches!(&*span.name, names::QUEUED | names::LAUNCH)).collect();
        top.sort_by_key(|span| span.start);
        let hidden = top.len().saturating_sub(MAX_LAUNCHES);
        let mut pods: Vec<_> = top[hidden..].iter().flat_map(|launch| self.children(launch.id)).collect();
        let more = pods.len().saturating_sub(MAX_PODS);
        pods.sort_by_cached_key(|pod| {
            self.children(pod.id)
                .filter(|phase| phase.error.is_some())
                .map(|phase| phase.end)
                .min()
                .unwrap_or(Timestamp::MAX)
        });
        pods.truncate(MAX_PODS);

        let mut rows =
            Vec::from_iter((hidden > 0).then(|| format!("{DIM}… {hidden} earlier launches and suspensions{DIM:#}")));
        for span in &top[hidden..] {
            rows.push(self.row(span, 0));
            for pod in self.children(span.id).filter(|pod| pods.contains(pod)) {
                rows.push(self.row(pod, 1));
                rows.extend(self.children(pod.id).map(|phase| self.row(phase, 2)));
            }
        }
        rows.extend((more > 0).then(|| format!("{DIM}  … {more} more pods{DIM:#}")));
        rows
    }

    fn children(&self, parent: SpanId) -> impl Iterator<Item = &'a Span> {
        self.by_parent.get(&parent).into_iter().flatten().copied()
    }

    fn row(&self, span: &Span, depth: usize) -> String {
        let text = |key| span.text(key).unwrap_or_default();
        let (label, note) = match (&*span.name, depth) {
            (names::LAUNCH, _) => (
                format!("launch {}", text(attributes::REPLICATED_JOB)),
                format!("attempt {}", text(attributes::ATTEMPT)),
            ),
            (names::QUEUED, _) => ("queued".into(), String::new()),
            (names::SCHEDULE, _) => ("schedule".into(), text(attributes::NODE)),
            (name, 1) if name.starts_with(names::FINDING) => ("finding".into(), text("traintrace.finding.kind")),
            (name, 1) => (name.into(), text(attributes::POD)),
            (name, _) => {
                (name.trim_start_matches("pod.").split(' ').next().unwrap_or(name).into(), text(attributes::CONTAINER))
            }
        };
        let (style, note) = match &span.error {
            Some(fault) if fault.message.starts_with(&fault.kind) => (BAD, fault.message.clone()),
            Some(fault) => (BAD, fault.kind.clone()),
            None if span.open => (WARY, "in progress".into()),
            None => (if depth == 2 { GOOD } else { DIM }, note),
        };
        let column = |time: Timestamp| {
            ((time.duration_since(self.start).as_secs_f64() / self.seconds * BAR_WIDTH as f64) as usize)
                .min(BAR_WIDTH - 1)
        };
        let (from, seconds) = (column(span.start), span.end.duration_since(span.start).as_secs_f64());
        let is_marker = depth < 2 && span.name != names::QUEUED || span.name.starts_with(names::STUCK);
        let (bar, took) = if is_marker {
            ("▏".into(), String::new())
        } else {
            ("█".repeat(column(span.end).saturating_sub(from) + 1), duration(seconds))
        };
        let (label, bar) =
            (format!("{:indent$}{}", "", inert(&label), indent = 2 * depth), format!("{:from$}{bar}", ""));
        format!("{label:<26.26} {style}{bar:<BAR_WIDTH$}{style:#} {took:>7}  {}", inert(&note)).trim_end().into()
    }
}
