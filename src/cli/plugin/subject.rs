//! What a word on the command line stands for: a job, a trace or a trace file. Only the word decides, never what happens to
//! be in the working directory.

use std::{path::PathBuf, str::FromStr};

use opentelemetry::TraceId;

use crate::api::{keys, kind, redact};

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Job { namespace: Option<String>, name: String },
    Trace(Trace),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub source: Source,
    /// Which of several: a name, NAMESPACE/NAME, a UID or a trace ID.
    pub job: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Id(TraceId),
    /// A link into Jaeger's UI, which gives its address too.
    Link {
        address: String,
        id: TraceId,
    },
    /// `-` is standard input.
    File(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is empty")]
    Empty,
    #[error("a link must be Jaeger's, as in https://jaeger.example.com/trace/ID")]
    Link,
    #[error("{0:?} is neither a TrainJob, as NAME or NAMESPACE/NAME, nor a trace ID of 32 hex digits")]
    Neither(String),
}

impl Subject {
    /// A web page must not choose a file to read, or an address to connect to.
    pub fn from_browser(text: &str) -> Result<Self, Error> {
        // The page's own links are NAMESPACE/NAME, also in a namespace that is called trainjobs.
        if let Some((namespace, name)) = text.split_once('/').filter(|(a, b)| is_name(a) && is_name(b)) {
            return Ok(Self::Job { namespace: Some(namespace.into()), name: name.into() });
        }
        let is_allowed = |it: &Self| matches!(it, Self::Job { .. } | Self::Trace(Trace { source: Source::Id(_), .. }));
        text.trim().parse().ok().filter(is_allowed).ok_or_else(|| Error::Neither(redact::line(text, 100)))
    }
}

impl FromStr for Subject {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // kubectl prints trainjob.trainer.kubeflow.org/NAME, and takes trainjob/NAME.
        let is_kind = |word: &str| ["trainjob", kind::TRAIN_JOB.plural].contains(&word);
        let (namespace, name) = match text.split_once('/') {
            Some((kind, name)) if is_kind(kind.trim_end_matches(keys::TRAINER_GROUP).trim_end_matches('.')) => {
                (None, name)
            }
            Some((namespace, name)) => (Some(namespace), name),
            None => (None, text),
        };
        if trace_id(text).is_none() && namespace.into_iter().chain([name]).all(is_name) {
            return Ok(Self::Job { namespace: namespace.map(Into::into), name: name.into() });
        }
        text.parse().map(Self::Trace)
    }
}

impl FromStr for Trace {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let chosen = text.split_once('@').filter(|(job, _)| job.splitn(2, '/').all(is_name));
        let (job, text) = chosen.map_or((None, text), |(job, rest)| (Some(job.into()), rest));
        let source = match trace_id(text) {
            Some(id) => Source::Id(id),
            None if text.is_empty() => return Err(Error::Empty),
            None if text.starts_with("http://") || text.starts_with("https://") => {
                let (address, rest) = text.rsplit_once("/trace/").ok_or(Error::Link)?;
                let id = rest.split(['?', '#', '/']).next().and_then(trace_id).ok_or(Error::Link)?;
                Source::Link { address: address.into(), id }
            }
            None => Source::File(text.into()),
        };
        Ok(Self { source, job })
    }
}

pub(super) fn trace_id(text: &str) -> Option<TraceId> {
    let is_hex = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    TraceId::from_hex(text).ok().filter(|_| is_hex)
}

fn is_name(text: &str) -> bool {
    !text.contains('.') && keys::is_dns_subdomain(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

    #[test]
    fn a_word_is_a_job_a_trace_or_a_file_by_its_looks_and_a_browser_gets_only_the_first_two() {
        let id = TraceId::from_hex(ID).unwrap();
        let job = |namespace: Option<&str>| Subject::Job { namespace: namespace.map(Into::into), name: "train".into() };
        let trace = |job: Option<&str>, source| Subject::Trace(Trace { source, job: job.map(Into::into) });
        let file = |path: &str| Source::File(path.into());
        let link = Source::Link { address: "https://me@host/jaeger".into(), id };
        let cases = [
            ("train".to_owned(), job(None), true),
            ("team/train".into(), job(Some("team")), true),
            ("trainjob/train".into(), job(None), true),
            ("trainjob.trainer.kubeflow.org/train".into(), job(None), true),
            (ID.into(), trace(None, Source::Id(id)), true),
            (ID.to_uppercase(), trace(None, Source::Id(id)), true),
            (format!("team/train@{ID}"), trace(Some("team/train"), Source::Id(id)), true),
            (format!("https://me@host/jaeger/trace/{ID}?uiFind=1"), trace(None, link), false),
            ("run.json".into(), trace(None, file("run.json")), false),
            ("/var/run".into(), trace(None, file("/var/run")), false),
            ("-".into(), trace(None, file("-")), false),
            ("train@runs/all.jsonl".into(), trace(Some("train"), file("runs/all.jsonl")), false),
            ("./a@b.json".into(), trace(None, file("./a@b.json")), false),
        ];
        for (text, expected, is_for_browsers) in cases {
            assert_eq!(text.parse::<Subject>().unwrap(), expected, "{text}");
            assert_eq!(Subject::from_browser(&text).is_ok(), is_for_browsers, "{text}");
        }
        assert_eq!(Subject::from_browser("trainjobs/train").unwrap(), job(Some("trainjobs")));
    }
}
