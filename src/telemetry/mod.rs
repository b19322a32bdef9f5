//! The operator's own signals: its span exporter, logs and metrics.

pub(crate) mod answer;
mod client;
pub mod config;
pub mod diagnosis;
pub mod exporter;
pub mod logs;
pub mod metrics;
pub mod passes;
pub mod transport;
pub(crate) mod triage;
