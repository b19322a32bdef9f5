//! One container's log, and the requests that read it.

use std::{io, time::Duration};

use futures::{AsyncReadExt, Stream, TryFutureExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::{
    lines::Reader,
    pod::{LogContainer, LogPod},
};
use crate::{
    api::kind,
    cli::plugin::{lookup::Lookup, text::inert},
    cluster::errors::chain,
};

/// How many logs are fetched at once.
pub const MAX_FETCHES: usize = 16;
pub const CHUNK_BYTES: usize = 8 << 10;
const ANSWER_WITHIN: Duration = Duration::from_secs(20);

#[derive(Debug)]
pub struct Feed {
    pub pod: String,
    pub container: String,
    pub reader: Reader,
    /// The restart count of the run that is being read.
    pub restarts: i32,
    /// That run has ended, and has been read to its end.
    pub is_drained: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Query {
    pub previous: bool,
    pub follow: bool,
    pub since: Option<Timestamp>,
    pub tail: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    /// The container has not started, or its pod has gone.
    #[error("there is no log")]
    Absent,
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Failed(String),
    /// The response broke off, as a followed one does after a silence.
    #[error("{0}")]
    Broken(String),
}

impl Feed {
    pub fn new(pod: &LogPod, container: &LogContainer) -> Self {
        let (pod, restarts) = (pod.name.clone(), container.restarts);
        Self { pod, container: container.name.clone(), reader: Reader::default(), restarts, is_drained: false }
    }

    pub fn source(&self) -> String {
        format!("{}/{}", self.pod, self.container)
    }
}

/// The bytes of a log, each line with its time in front.
pub fn fetch(
    lookup: &Lookup,
    pod: &str,
    container: &str,
    Query { previous, follow, since, tail }: Query,
) -> impl Stream<Item = Result<Vec<u8>, LogError>> + use<> {
    let (client, pod) = (lookup.cluster.client.clone(), kind::POD.object(&lookup.namespace, pod));
    let mut path =
        format!("{pod}/log?container={}&timestamps=true&previous={previous}&follow={follow}", kind::segment(container));
    // The API takes whole seconds, and `Reader` passes over what that repeats.
    path.extend(since.map(|time| format!("&sinceTime={}", time.strftime("%Y-%m-%dT%H:%M:%SZ"))));
    path.extend(tail.map(|lines| format!("&tailLines={lines}")));
    let open = async move {
        let request = http::Request::get(path).body(Vec::new()).map_err(|error| LogError::Failed(chain(&error)))?;
        let answer = tokio::time::timeout(ANSWER_WITHIN, client.request_stream(request)).await;
        let body = Box::pin(answer.map_err(|_| LogError::Failed("its node does not answer".into()))??);
        let chunks = stream::try_unfold(body, async |mut body| {
            let mut chunk = vec![0; CHUNK_BYTES];
            let length = body.read(&mut chunk).await?;
            chunk.truncate(length);
            io::Result::Ok((length > 0).then_some((chunk, body)))
        });
        Ok(chunks.map_err(|error| LogError::Broken(chain(&error))))
    };
    open.try_flatten_stream()
}

impl From<kube::Error> for LogError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => match status.code {
                400 | 404 => Self::Absent,
                401 | 403 => Self::Forbidden(inert(&status.message)),
                _ => Self::Failed(inert(&status.message)),
            },
            other => Self::Failed(chain(&other)),
        }
    }
}
