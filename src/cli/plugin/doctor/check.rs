//! The outcome of one of `doctor`'s checks.

use serde::Serialize;
use serde_json::{Value, json};

use crate::delivery::diagnosis::ExportError;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Ok,
    Warn,
    Fail,
    Skipped,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub status: Grade,
    pub cause: Value,
    pub message: String,
    pub fix: Option<String>,
}

impl Check {
    pub fn new(status: Grade, message: impl Into<String>) -> Self {
        Self { status, cause: Value::Null, message: message.into(), fix: None }
    }

    pub fn because(self, cause: impl Serialize, fix: &str) -> Self {
        Self { cause: json!(cause), fix: Some(fix.into()), ..self }
    }

    pub fn of_probe(outcome: Result<String, ExportError>, endpoint: &str) -> Self {
        outcome.map_or_else(Self::from, |trace_id| {
            Self::new(Grade::Ok, format!("{endpoint} accepted a span, in trace {trace_id}"))
        })
    }

    pub fn or_unknown(check: anyhow::Result<Self>) -> Self {
        check.unwrap_or_else(|error| {
            Self::new(Grade::Fail, format!("{error:#}")).because("api", "Check your kubeconfig and permissions.")
        })
    }
}

impl From<ExportError> for Check {
    fn from(error: ExportError) -> Self {
        Self::new(Grade::Fail, error.message).because(error.cause, error.cause.fix())
    }
}
