//! Talking to the API server: calls, watches and the lease. The operator and the plugin share it.

pub mod client;
pub mod errors;
pub mod fence;
pub mod lease;
mod paging;
pub mod time;
pub mod watch;
