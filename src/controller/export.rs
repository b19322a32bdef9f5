//! The operator as the courier sees it.

use super::{events, operator::Operator};
use crate::{
    api::object::Key,
    delivery::{
        courier::{ExportHealth, Host},
        diagnosis::ExportError,
        outbox::{CaughtUp, Outbox, View},
    },
    telemetry::metrics::Metrics,
};

impl Host for Operator {
    fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    fn health(&self) -> &ExportHealth {
        &self.export
    }

    fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    fn view(&self, job: &Key) -> Option<View> {
        self.read(|cache| cache.view(job))
    }

    fn mark_all(&self) {
        self.update(|cache| cache.touch_all());
    }

    fn note_caught_up(&self, jobs: Vec<CaughtUp>) {
        self.update(|cache| jobs.into_iter().for_each(|job| cache.note_caught_up(job)));
    }

    fn announce_outage(&self, error: &ExportError) {
        events::about_operator(self, "TraceExportFailing", error.to_string());
    }
}
