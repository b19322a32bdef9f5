//! What is wrong with a job, weighed across all of its pods, Jobs and heartbeats.
//!
//! Everything here is a pure function of the record and what was observed. `lifecycle` stores what it finds.
//!
//! ```text
//! pods, last words ─▶ failures ─────────────────────────────┐
//! heartbeats ─▶ picture ─▶ assess: hang, pace, non-finite ──┴─▶ blame ─▶ findings, the root cause first
//! ```

pub mod assess;
pub mod blame;
pub mod failures;
pub mod fixes;
mod hang;
mod log_tail;
mod pace;
pub mod picture;
pub mod reply;
pub mod stacks;
pub mod stalls;
mod waits;

#[cfg(test)]
pub mod examples;
#[cfg(test)]
mod simulation;
