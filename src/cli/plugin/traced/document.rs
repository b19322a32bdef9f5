//! Bytes to spans: one JSON document, or one on each line as a collector's file exporter writes them.

use serde::Deserialize;
use serde_json::error::Category;

use super::{jaeger_json, otlp_json::ResourceSpans, sent::Sent};
use crate::api::redact;

pub const MAX_BYTES: usize = 256 << 20;
pub const TOO_LARGE: &str = "is larger than 256 MiB, which is the most that is read";
const EXPECTED: &str = "expected OTLP JSON, or the JSON that Jaeger's UI downloads";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it is cut short at line {0}; save it again, or if a collector still writes to it, leave out that line")]
    CutShort(usize),
    #[error("it is not JSON ({0}); {EXPECTED}")]
    NotJson(String),
    #[error("it is JSON of another kind ({0}); {EXPECTED}")]
    OtherJson(String),
    #[error("it holds no spans; {EXPECTED}")]
    NoSpans,
    #[error("none of its {0} spans has valid IDs and times")]
    Unreadable(usize),
}

#[derive(Default)]
pub struct Spans {
    pub all: Vec<Sent>,
    /// How many more had no valid IDs or times.
    pub unreadable: usize,
}

/// A line of metrics or logs has none of these.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct Document {
    /// Tempo calls them batches.
    #[serde(alias = "batches")]
    resource_spans: Option<Vec<ResourceSpans>>,
    /// Jaeger's query API wraps them.
    result: Option<Box<Document>>,
    data: Option<Vec<jaeger_json::Trace>>,
}

pub fn read(bytes: &[u8]) -> Result<Spans, Error> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let mut spans = Spans::default();
    for document in serde_json::Deserializer::from_str(&text).into_iter() {
        spans.add(document?);
    }
    match (spans.all.len(), spans.unreadable) {
        (0, 0) => Err(Error::NoSpans),
        (0, unreadable) => Err(Error::Unreadable(unreadable)),
        _ => Ok(spans),
    }
}

impl Spans {
    fn add(&mut self, Document { resource_spans, result, data }: Document) {
        let otlp = resource_spans.into_iter().flatten().flat_map(ResourceSpans::spans);
        for span in otlp.chain(data.into_iter().flatten().flat_map(jaeger_json::Trace::spans)) {
            self.unreadable += usize::from(span.is_none());
            self.all.extend(span);
        }
        result.into_iter().for_each(|wrapped| self.add(*wrapped));
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        // It may quote the file.
        let why = redact::line(&error.to_string(), 200);
        match error.classify() {
            Category::Eof => Self::CutShort(error.line()),
            Category::Syntax | Category::Io => Self::NotJson(why),
            Category::Data => Self::OtherJson(why),
        }
    }
}
