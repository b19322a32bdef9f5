//! A TrainJob and its runtime in; the objects to create out.
//!
//! [`workload`] merges the two, [`policy`] wires the result up for its framework, and [`children`] and [`supporting`] turn
//! it into objects.

pub mod admission;
pub mod child;
pub mod children;
pub mod digest;
mod gang;
pub mod kueue;
pub mod limits;
mod merge;
pub mod observed_record;
mod patches;
mod placement;
pub mod policy;
pub mod progress;
pub mod snapshot;
pub mod supporting;
mod validate;
pub mod workload;

#[cfg(test)]
mod tests;
