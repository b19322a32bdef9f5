//! Python stacks, as pods send them and the record keeps them. They hold no source lines and no values.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::unset;

#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default)]
pub struct Frame {
    pub file: String,
    pub line: u32,
    pub function: String,
    /// It is in the user's own code, and not in a library.
    #[serde(skip_serializing_if = "unset")]
    pub own: bool,
}

impl Frame {
    /// `FILE:LINE`.
    pub fn location(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

/// One stack, and the ranks that have it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Stack {
    /// As in 0-4,6. A long list ends in an ellipsis.
    pub ranks: String,
    pub count: u32,
    /// What they do, such as "waits in all_reduce 2020" or "is stopped".
    #[serde(skip_serializing_if = "unset")]
    pub doing: String,
    /// The innermost first.
    #[serde(skip_serializing_if = "unset")]
    pub frames: Vec<Frame>,
    /// The stack of the DataLoader worker that they wait for.
    #[serde(skip_serializing_if = "unset")]
    pub loader_frames: Vec<Frame>,
}

/// The answer to the annotation traintrace.dev/stacks.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StackDump {
    /// The annotation's value.
    pub request: String,
    pub time: jiff::Timestamp,
    #[serde(skip_serializing_if = "unset")]
    pub stacks: Vec<Stack>,
    /// How many ranks did not answer, or have a stack for which there was no room.
    #[serde(skip_serializing_if = "unset")]
    pub missing: u32,
}
