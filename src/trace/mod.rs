//! W3C context, derived IDs, and the timeline: a job's record and what was observed in, spans out. It only reads.

pub mod budget;
pub mod context;
mod finding_spans;
pub mod ids;
pub(crate) mod ledger;
pub mod origin;
pub(crate) mod pod_spans;
pub mod sampler;
pub mod span;
pub(crate) mod summary;
pub mod timeline;

#[doc(hidden)]
pub use crate::released::trace::*;

#[cfg(test)]
mod tests;
