//! Getting spans to the collector: the outbox, the courier that empties it, and the OTLP client.
//!
//! Nothing here runs under the cache's lock, and nothing that goes wrong here can hold up a job.

mod answer;
mod client;
pub mod config;
pub mod courier;
pub mod diagnosis;
pub mod exporter;
pub mod outbox;
pub mod probe;
pub mod transport;
pub mod triage;
