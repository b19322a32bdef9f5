//! Whether a pod's ranks are watched, as its annotation traintrace.dev/watching says.

use strum::{Display, EnumString};

#[derive(Clone, Copy, Debug, Display, EnumString, Eq, Ord, PartialEq, PartialOrd)]
pub enum Watching {
    On,
    /// On, by way of an interpreter that the image may lack. If that cannot start, the job is launched again without it.
    Stub,
    /// That has happened.
    StubFailed,
    /// `pythonAutoInstrumentation` is false.
    SwitchedOff,
    /// It runs the image's ENTRYPOINT, which we cannot see.
    Entrypoint,
    /// Its command is not one that we know how to get into safely.
    UnknownCommand,
    /// It would take the stub, and observe mode cannot launch a job again.
    ObserveMode,
}

impl Watching {
    pub fn is_on(self) -> bool {
        matches!(self, Self::On | Self::Stub)
    }
}
