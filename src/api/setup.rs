//! What a job ran with and where. The record keeps it, so that two runs can be compared once their pods have gone.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Labels, unset};

/// How many names of nodes, and of variables, are kept.
pub const MAX_NAMES: usize = 128;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Setup {
    #[serde(skip_serializing_if = "unset")]
    pub runtime: String,
    /// Of the container that trains.
    #[serde(skip_serializing_if = "unset")]
    pub image: String,
    /// That container's, under keys such as limits.memory.
    #[serde(skip_serializing_if = "unset")]
    pub resources: Labels,
    /// The names of its variables, in order, but for those that tracing sets. Never a value.
    #[serde(skip_serializing_if = "unset")]
    pub env: Vec<String>,
    /// How many pods train.
    #[serde(skip_serializing_if = "unset")]
    pub pods: u32,
    /// The nodes that they ran on, in order.
    #[serde(skip_serializing_if = "unset")]
    pub nodes: Vec<String>,
    /// The index of the run period that those nodes are of.
    #[serde(skip_serializing_if = "unset")]
    pub period: u32,
}
