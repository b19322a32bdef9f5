//! Lean views of Jobs, pods and Events, parsed straight from the wire, and the facts that can be read off one of them.

pub mod abridge;
pub mod cause;
pub mod event;
pub mod family;
pub mod heartbeat;
pub mod job;
pub mod pod;
pub mod report;
pub mod service;
pub mod template;
