//! One job whose page is open: watches on all that `explain` reads, and its explanation as of now.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    mirror::{Feed, Mirror},
    notice::Notice,
    stories::Stories,
};
use crate::{
    api::{finding::Finding, keys, kind, object::Key},
    cli::plugin::{
        excerpt,
        explain::{self, LOG_LINES},
        explanation::Explanation,
        lookup::{self, Lookup},
    },
    cluster::watch::{Source, Watches},
    observed::{event::SeenEvent, family::Family, job::SeenJob, pod::SeenPod},
};

/// The failure whose lines were last asked for, and the best that we have of them.
type Lines = (Finding, Vec<String>);

pub struct Followed {
    pub key: Key,
    stories: Stories,
    jobs: Mirror<SeenJob>,
    pods: Mirror<SeenPod>,
    events: [Mirror<SeenEvent>; 3],
    /// It stays on the page when the job or the cluster has gone.
    last: Mutex<Option<Arc<Explanation>>>,
    lines: Arc<Mutex<Option<Lines>>>,
}

pub struct Sight {
    pub job: Option<Arc<Explanation>>,
    pub notices: Vec<Notice>,
    /// The cluster answers, and has no such job.
    pub is_absent: bool,
}

impl Followed {
    /// `watches` are those of its namespace.
    pub fn start(watches: &Watches, key: Key) -> Self {
        let own = |kind| Source::labelled(kind, format!("{}={}", keys::JOBSET_NAME, key.name));
        let events = |fields| {
            let place = |event: &mut SeenEvent| (event.subject.clone(), event.uid.clone());
            Mirror::start(watches, Source::with_fields(kind::EVENT, fields), false, place)
        };
        Self {
            stories: Stories::one(watches, &key.name),
            jobs: Mirror::start(watches, own(kind::JOB), true, |job| (job.name.clone(), job.uid.clone())),
            pods: Mirror::start(watches, own(kind::POD), true, |pod| (pod.name.clone(), pod.uid.clone())),
            events: SeenEvent::SELECTORS.map(events),
            last: Mutex::default(),
            lines: Arc::default(),
            key,
        }
    }

    pub fn feeds(&self) -> impl Iterator<Item = &Feed> {
        let events = self.events.iter().map(|events| &events.feed);
        self.stories.feeds().into_iter().chain([&self.jobs.feed, &self.pods.feed]).chain(events)
    }

    pub fn look(&self, lookup: &Lookup, fleet: &Stories) -> Sight {
        let notices = Notice::select(self.feeds().filter_map(Feed::notice).collect());
        // A verdict from half of the objects could be wrong.
        let is_whole = self.feeds().all(|feed| feed.pulse.is_settled()) && !notices.iter().any(|it| it.is_grave);
        let job = is_whole.then(|| self.explain(lookup, fleet)).flatten().map(Arc::new);
        let is_absent = is_whole && job.is_none();
        let mut last = self.last.lock();
        *last = job.or(last.take());
        Sight { job: last.clone(), notices, is_absent }
    }

    fn explain(&self, lookup: &Lookup, fleet: &Stories) -> Option<Explanation> {
        let story = self.stories.story(&self.key, fleet)?;
        let (jobs, pods) = (self.jobs.read().all().cloned().collect(), self.pods.read().all().cloned().collect());
        let events = self.events.each_ref().map(Mirror::read);
        let family = lookup::gather(story.job.clone(), jobs, pods, events.iter().flat_map(|events| events.all()));
        let mut explanation = explain::of_story(lookup, story, &family);
        if let Some(culprit) = &explanation.culprit {
            explanation.logs = self.lines_of(culprit, lookup, family);
        }
        Some(explanation)
    }

    /// The page does not wait for a node: it has the stored lines until the pod's own have come.
    fn lines_of(&self, culprit: &Finding, lookup: &Lookup, family: Family) -> Vec<String> {
        let mut known = self.lines.lock();
        if let Some((_, lines)) = known.as_ref().filter(|(asked, _)| asked == culprit) {
            return lines.clone();
        }
        let (culprit, lookup, shared) = (culprit.clone(), lookup.within(&self.key.namespace), self.lines.clone());
        let (_, stored) = known.insert((culprit.clone(), excerpt::stored(&culprit, LOG_LINES)));
        tokio::spawn(async move {
            let fetched = excerpt::excerpt(&lookup, &family, &culprit, LOG_LINES).await;
            if let Some((_, lines)) = shared.lock().as_mut().filter(|(asked, _)| *asked == culprit) {
                *lines = fetched;
            }
        });
        stored.clone()
    }
}
