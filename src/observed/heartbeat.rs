//! A reporter's latest heartbeat, as the leader holds it.

use jiff::Timestamp;

use crate::api::heartbeat::Heartbeat;

#[derive(Clone, Debug, Default)]
pub struct Heard {
    pub heartbeat: Heartbeat,
    /// When it arrived, by our clock.
    pub at: Timestamp,
    /// From then on, the next one is overdue.
    pub expires: Timestamp,
}
