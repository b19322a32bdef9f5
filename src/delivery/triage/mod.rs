//! Gets one batch to the collector, and finds the spans that it refuses by splitting the batch.
//!
//! It does no I/O: the caller sends what [`Triage::next_request`] names and gives the verdict to [`Triage::record`].
//!
//! A 400 may be about one span, or about a missing header. So a span is dropped only if it was refused on its own, and
//! the collector took other spans both before and after that. Where the batch has none to offer, a test span stands in.

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use opentelemetry::SpanId;

use super::answer::Verdict;

/// How often in a row a request must get an unclear answer for that to count as a refusal.
const UNCLEAR_TRIES: u32 = 3;

/// One job's share of a batch.
#[derive(Debug, Default)]
pub(crate) struct Share {
    /// Each span's ID and its parent's, ancestors first.
    pub spans: Vec<(SpanId, SpanId)>,
    /// The job's spans that were dropped from earlier batches.
    pub dropped: HashSet<SpanId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Waiting,
    Taken,
    Refused,
    /// An ancestor was refused.
    Orphaned,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Request {
    /// By their places in the batch.
    Spans(Vec<usize>),
    TestSpan,
}

struct Node {
    job: usize,
    id: SpanId,
    parent: SpanId,
    fate: Fate,
}

#[derive(Default)]
pub(crate) struct Triage {
    nodes: Vec<Node>,
    /// A stack of parts to send, each made of whole shares.
    shares: Vec<Vec<usize>>,
    /// A stack of parts of refused shares. They wait until every other job has had its turn.
    fragments: Vec<Vec<usize>>,
    current: Option<Request>,
    unclear: u32,
    /// By job and ID.
    dropped: HashSet<(usize, SpanId)>,
    /// The dropped, the suspects, and their descendants.
    withheld: HashSet<(usize, SpanId)>,
    /// Refused on their own, with nothing taken since.
    suspects: Vec<usize>,
    took_any: bool,
    stopped: bool,
    /// The collector refuses, or may refuse, whatever it is sent.
    pub in_doubt: bool,
}

impl Triage {
    /// `in_doubt` carries over from the last batch, so that a collector that refuses everything gets only test spans.
    pub fn new(shares: Vec<Share>, in_doubt: bool) -> Self {
        let mut triage = Self { in_doubt, ..Self::default() };
        for (job, share) in shares.into_iter().enumerate() {
            let node = |(id, parent)| Node { job, id, parent, fate: Fate::Waiting };
            triage.nodes.extend(share.spans.into_iter().map(node));
            triage.dropped.extend(share.dropped.into_iter().map(|id| (job, id)));
        }
        triage.withheld = triage.dropped.clone();
        triage.shares.push((0..triage.nodes.len()).collect());
        triage
    }

    /// `None` once every span has its fate, or the rest must wait for the collector.
    pub fn next_request(&mut self) -> Option<Request> {
        if self.current.is_none() && !self.stopped {
            self.current = if self.in_doubt { None } else { self.next_part().map(Request::Spans) }
                .or((self.in_doubt || !self.suspects.is_empty()).then_some(Request::TestSpan));
            self.unclear = 0;
        }
        self.current.clone()
    }

    pub fn record(&mut self, verdict: Verdict) {
        self.unclear += u32::from(verdict == Verdict::Unclear);
        match (self.current.take(), verdict) {
            (None, _) => {}
            (Some(_), Verdict::Transient { .. } | Verdict::SetUp) => self.stopped = true,
            (Some(Request::TestSpan), Verdict::Accepted { rejected: 0 }) => self.confirm(),
            (Some(Request::TestSpan), _) => (self.stopped, self.in_doubt) = (true, true),
            (Some(Request::Spans(part)), Verdict::Accepted { rejected }) if rejected >= part.len() => {
                part.into_iter().for_each(|at| self.refuse(at));
            }
            // Which spans a partial success rejected is not said, and none may be sent again.
            (Some(Request::Spans(part)), Verdict::Accepted { .. }) => {
                part.into_iter().for_each(|at| self.nodes[at].fate = Fate::Taken);
                self.confirm();
            }
            (again, Verdict::Unclear) if self.unclear < UNCLEAR_TRIES => self.current = again,
            (Some(Request::Spans(part)), Verdict::BadData | Verdict::TooLarge | Verdict::Unclear) => {
                self.in_doubt = !self.took_any && (verdict != Verdict::TooLarge || part.len() == 1);
                self.split(part);
            }
        }
    }

    /// Each span's fate, in the batch's order.
    pub fn fates(mut self) -> Vec<Fate> {
        for node in &mut self.nodes {
            if node.fate == Fate::Waiting && self.dropped.contains(&(node.job, node.parent)) {
                node.fate = Fate::Orphaned;
                self.dropped.insert((node.job, node.id));
            }
        }
        self.nodes.into_iter().map(|node| node.fate).collect()
    }

    fn next_part(&mut self) -> Option<Vec<usize>> {
        while let Some(mut part) = self.shares.pop().or_else(|| self.fragments.pop()) {
            part.retain(|at| {
                let Node { job, id, parent, .. } = self.nodes[*at];
                let is_orphan = self.withheld.contains(&(job, parent));
                self.withheld.extend(is_orphan.then_some((job, id)));
                !is_orphan
            });
            if !part.is_empty() {
                return Some(part);
            }
        }
        None
    }

    /// Between jobs if it can, and so that the earlier half, which holds the ancestors, goes first.
    fn split(&mut self, mut part: Vec<usize>) {
        let job = |at: usize| self.nodes[part[at]].job;
        let borders: Vec<_> = (1..part.len()).filter(|at| job(at - 1) != job(*at)).collect();
        match (borders.get(borders.len() / 2), part.as_slice()) {
            (Some(border), _) => self.shares.extend([part.split_off(*border), part]),
            (None, &[at]) if self.took_any => {
                self.suspects.push(at);
                self.withheld.insert((self.nodes[at].job, self.nodes[at].id));
            }
            (None, _) => self.fragments.extend([part.split_off(part.len() / 2), part]),
        }
    }

    /// The collector works, so what it refused was refused for what it is.
    fn confirm(&mut self) {
        (self.took_any, self.in_doubt) = (true, false);
        std::mem::take(&mut self.suspects).into_iter().for_each(|at| self.refuse(at));
    }

    fn refuse(&mut self, at: usize) {
        let node = &mut self.nodes[at];
        node.fate = Fate::Refused;
        self.dropped.insert((node.job, node.id));
        self.withheld.insert((node.job, node.id));
    }
}
