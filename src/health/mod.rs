//! What is wrong with a job, weighed across all of its pods and Jobs.
//!
//! Everything here is a pure function of the record and what was observed. `lifecycle` stores what it finds.

pub mod blame;
pub mod reply;
pub mod stalls;
