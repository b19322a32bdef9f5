//! `logs --follow`: prints new lines until the job ends.
//!
//! Each followed log takes a connection, so only so many are followed, and the others are asked in turn.

use std::{
    collections::{BTreeMap, HashSet},
    pin::pin,
    time::Duration,
};

use futures::{
    StreamExt,
    stream::{self, LocalBoxStream, SelectAll},
};
use kube::runtime::watcher::Event;
use tokio::{
    sync::mpsc,
    time::{Instant, MissedTickBehavior, interval, sleep},
};

use super::{
    backlog::{self, Wanted},
    feed::{self, Feed, MAX_FETCHES},
    followed::{ASK_EVERY, Followed, Piece},
    lines::Line,
    pod::{self, LogPod},
    printer::Printer,
};
use crate::{
    api::{kind, seen_train_job::SeenTrainJob},
    cli::plugin::lookup::Lookup,
    cluster::watch::{Pulse, Source, Watches},
};

/// Lines wait this long for earlier ones from other pods.
const HOLD: Duration = Duration::from_millis(250);
const HOLD_BYTES: usize = 1 << 20;
/// How long the pods of a job that has ended get to say their last.
const LINGER: Duration = Duration::from_secs(10);
/// Less than the silence after which the client gives a connection up.
const WATCH_FOR: Duration = Duration::from_secs(20);

/// A pod's UID, and a container's name.
type FeedKey = (String, String);

pub struct Follower<'a> {
    lookup: &'a Lookup,
    printer: Printer,
    max_streams: usize,
    feeds: BTreeMap<FeedKey, Followed>,
    responses: SelectAll<LocalBoxStream<'static, (FeedKey, Piece)>>,
    held: Vec<(String, Line)>,
    held_bytes: usize,
}

impl<'a> Follower<'a> {
    pub fn new(lookup: &'a Lookup, printer: Printer, max_streams: usize) -> Self {
        let (feeds, responses, held) = Default::default();
        Self { lookup, printer, max_streams, feeds, responses, held, held_bytes: 0 }
    }

    pub async fn run(mut self, job: &SeenTrainJob, pods: &[LogPod]) -> anyhow::Result<()> {
        pods.iter().for_each(|pod| self.see(pod));
        self.catch_up(false).await?;

        let (lookup, (sender, mut changes)) = (self.lookup, mpsc::unbounded_channel());
        let source = Source::labelled(kind::POD, pod::selector(job));
        let watches = Watches::new(lookup.cluster.clone(), lookup.namespace.clone(), WATCH_FOR);
        let mut watch = pin!(watches.watch(source, Pulse::default(), move |change| drop(sender.send(change))));
        let (mut ending, mut ended) = (pin!(end_of(lookup, job)), None);
        let (mut ticks, mut listed) = (interval(HOLD), HashSet::new());
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                           () = &mut watch => {}
                           () = &mut ending, if ended.is_none() => ended = Some(Instant::now()),
                           Some(change) = changes.recv() => {
            self.change(job, change, &mut listed);
            self.ask();
            }
                           Some((key, piece)) = self.responses.next() => self.receive(&key, piece)?,
                           _ = ticks.tick() => {
                               self.release()?;
                               let is_quiet = self.feeds.values().all(|it| !it.request.is_some_and(|it| it.query.follow));
                               if ended.is_some_and(|at| is_quiet || at.elapsed() > LINGER) {
                                   break;
                               }
                               self.ask();
                           }
                       }
        }
        self.responses.clear();
        let pods = pod::list(lookup, job).await?;
        pods.iter().for_each(|pod| self.see(pod));
        self.catch_up(true).await
    }

    /// Reads every log as far as it goes now.
    async fn catch_up(&mut self, is_final: bool) -> anyhow::Result<()> {
        for previous in [true, false] {
            let behind = self.feeds.values_mut().filter_map(|it| {
                let request = it.next_request(false).filter(|request| request.query.previous == previous)?;
                Some(Wanted { feed: &mut it.feed, previous, is_last: request.is_last || is_final })
            });
            backlog::print(self.lookup, behind.collect(), &mut self.printer).await?;
            self.feeds.values_mut().for_each(Followed::move_on);
        }
        Ok(())
    }

    fn see(&mut self, pod: &LogPod) {
        for container in pod.containers.iter().filter(|it| it.has_log && self.printer.shows(pod, &it.name)) {
            let new = || Followed::new(Feed::new(pod, container));
            let followed = self.feeds.entry((pod.uid.clone(), container.name.clone())).or_insert_with(new);
            followed.container = container.clone();
        }
    }

    fn change(&mut self, job: &SeenTrainJob, change: Event<LogPod>, listed: &mut HashSet<String>) {
        match change {
            Event::Init => listed.clear(),
            Event::InitApply(pod) | Event::Apply(pod) if pod.belongs_to(job) => {
                self.see(&pod);
                listed.insert(pod.uid);
            }
            Event::Delete(pod) => {
                listed.remove(&pod.uid);
                self.forget(listed);
            }
            Event::InitDone => self.forget(listed),
            Event::InitApply(_) | Event::Apply(_) => {}
        }
    }

    fn forget(&mut self, listed: &HashSet<String>) {
        self.feeds.iter_mut().for_each(|((uid, _), followed)| followed.is_gone = !listed.contains(uid));
    }

    /// Starts the requests that there is room for, those that have waited longest first.
    fn ask(&mut self) {
        let open = || self.feeds.values().filter_map(|followed| followed.request);
        let (mut streams, now) = (open().filter(|request| request.query.follow).count(), Instant::now());
        let mut fetches = open().count() - streams;
        let mut idle: Vec<_> = self.feeds.iter_mut().filter(|(_, it)| it.request.is_none() && it.due <= now).collect();
        idle.sort_by_key(|(_, followed)| followed.due);
        for (key, followed) in idle {
            let Some(request) = followed.next_request(streams < self.max_streams) else { continue };
            match request.query.follow {
                true => streams += 1,
                false if fetches < MAX_FETCHES => fetches += 1,
                false => continue,
            }
            followed.start(request);
            let (key, Feed { pod, container, .. }) = (key.clone(), &followed.feed);
            let chunks = feed::fetch(self.lookup, pod, container, request.query);
            let pieces = chunks.map(|chunk| chunk.map_or_else(Piece::Failed, Piece::Bytes));
            self.responses
                .push(pieces.chain(stream::iter([Piece::End])).map(move |it| (key.clone(), it)).boxed_local());
        }
    }

    fn receive(&mut self, key: &FeedKey, piece: Piece) -> anyhow::Result<()> {
        let Some(followed) = self.feeds.get_mut(key) else { return Ok(()) };
        let is_end = matches!(piece, Piece::End);
        for line in followed.receive(piece, &mut self.printer)? {
            self.held_bytes += line.text.len() + size_of::<(String, Line)>();
            self.held.push((followed.feed.source(), line));
        }
        if is_end {
            self.ask();
        }
        if self.held_bytes > HOLD_BYTES { self.release() } else { Ok(()) }
    }

    /// Prints the lines that were held, and lets go of the pods that are no more.
    fn release(&mut self) -> anyhow::Result<()> {
        for (_, mut gone) in self.feeds.extract_if(.., |_, it| it.is_gone && it.request.is_none()) {
            self.held.extend(gone.feed.reader.finish().map(|line| (gone.feed.source(), line)));
        }
        self.held.sort_by_key(|(_, line)| line.time);
        self.held_bytes = 0;
        self.held.drain(..).try_for_each(|(source, line)| self.printer.line(&source, &line))?;
        Ok(self.printer.flush()?)
    }
}

/// Returns once the job has finished, or has been deleted.
async fn end_of(lookup: &Lookup, job: &SeenTrainJob) {
    loop {
        let current = lookup.cluster.get::<SeenTrainJob>(kind::TRAIN_JOB, &lookup.namespace, &job.key.name).await;
        if current.is_ok_and(|now| now.is_none_or(|now| now.uid != job.uid || now.status.outcome().is_some())) {
            return;
        }
        sleep(ASK_EVERY).await;
    }
}
