//! A Kubernetes operator that runs Kubeflow TrainJobs inside one OpenTelemetry trace.
//!
//! ```text
//! API server ─▶ cluster ─▶ controller's cache ─▶ load ─▶ lifecycle::plan ─▶ commit ─▶ act ─▶ render ─▶ API server
//!                                  └─▶ delivery ─▶ trace::timeline ─▶ collector
//! ```
//!
//! A module imports only from those above it here. Those down to `render` are synchronous, and see no client and no
//! clock. docs/architecture.md has the longer story.

// Blank lines keep rustfmt from sorting them.
pub mod api;

mod observed;

pub mod trace;

mod health;

mod lifecycle;

pub mod inject;
mod render;

mod cluster;

mod delivery;
pub mod telemetry;

pub mod controller;

mod server;

pub mod cli;

mod released;
#[doc(hidden)]
pub use released::{plan, webhook};

#[cfg(feature = "fuzz")]
#[doc(hidden)]
pub use observed::report::check as check_heartbeat;

#[cfg(test)]
mod testing;
