//! The operator's own signals: its logs, its metrics, and the spans of its reconcile passes.

pub(crate) mod fleet;
pub mod logs;
pub mod metrics;
pub mod passes;
pub(crate) mod span_data;
mod tally;

#[doc(hidden)]
pub use crate::released::telemetry::*;
