//! The reconciler, on kube-runtime's `Controller`. Start at [`reconcile`].
//!
//! Watches fill the [`cache`]. A change there wakes the `Controller`, which runs one pass for the job: [`load`], plan,
//! [`commit`], [`act`].

mod act;
pub(crate) mod authority;
pub mod cache;
mod changes;
mod children;
mod commit;
pub(crate) mod config;
mod damper;
mod debounce;
mod error;
pub(crate) mod events;
mod export;
mod identity;
pub(crate) mod kueue;
mod limiter;
mod load;
mod lookup;
pub(crate) mod mounted_code;
mod observe;
pub(crate) mod operator;
pub(crate) mod other_controller;
mod pass;
pub mod public;
pub(crate) mod reconcile;
mod session;
mod snapshot;
mod ssh_key;
pub(crate) mod watches;

#[doc(hidden)]
pub use crate::released::controller::*;
