//! Chooses the spans that are still to be sent, within the job's budget.

use std::collections::{HashMap, HashSet};

use opentelemetry::SpanId;

use super::{budget::Quota, span::Span};

/// What the collector has acknowledged for one job.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    acknowledged: HashSet<SpanId>,
    spent: HashMap<Quota, u32>,
}

impl Ledger {
    /// The spans still to send, given ancestors first. None is an orphan, and all fit the budget.
    pub fn unsent(&self, timeline: Vec<Span>, job_parent: SpanId, budget: u32) -> Vec<Span> {
        // Reconcile spans are counted where they are made; the closing span must always fit.
        let ceiling = budget.saturating_sub(Quota::Reconcile.spans(budget) + 1) as usize;
        let (mut chosen, mut spent) = (HashSet::new(), self.spent.clone());
        let admit = |span: &Span| {
            let known = |id| self.acknowledged.contains(id) || chosen.contains(id);
            let spent = spent.entry(span.quota).or_default();
            let fits = *spent < span.quota.spans(budget) && self.acknowledged.len() + chosen.len() < ceiling;
            // A finding hangs from a span that its rank has sent.
            let attached = span.parent == job_parent || span.quota == Quota::FINDINGS || known(&span.parent);
            let admitted = !known(&span.id) && (span.quota == Quota::Essential || fits && attached);
            if admitted {
                *spent += 1;
                chosen.insert(span.id);
            }
            admitted
        };
        timeline.into_iter().filter(admit).collect()
    }

    pub fn acknowledge(&mut self, id: SpanId, quota: Quota) {
        if self.acknowledged.insert(id) {
            *self.spent.entry(quota).or_default() += 1;
        }
    }
}
