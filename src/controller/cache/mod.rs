//! What the watches have seen, grouped by TrainJob so that no event needs a scan.
//!
//! kube-runtime's reflectors hold each kind apart, and know nothing of our own writes or of objects that have been deleted.
//! A pass needs all three at once, under one lock.

pub(crate) mod entry;
mod feed;
mod heartbeats;
pub(crate) mod index;
pub(crate) mod meters;
pub(crate) mod reporters;
pub(crate) mod settings;
pub(crate) mod shared;
mod workloads;

#[doc(hidden)]
pub use crate::released::cache::*;
