//! One job whose page is open: watches on all that `explain` reads, and its explanation as of now.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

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

/// How soon a log that could not be read is asked for again.
const RETRY: Duration = Duration::from_secs(10);

/// The failure whose lines were last asked for, and the best that we have of them.
struct Lines {
    of: Finding,
    asked: Instant,
    text: Vec<String>,
}

pub struct Followed {
    pub key: Key,
    stories: Stories,
    jobs: Mirror<SeenJob>,
    pods: Mirror<SeenPod>,
    events: [Mirror<SeenEvent>; 3],
    lines: Arc<Mutex<Option<Lines>>>,
}

pub struct Sight {
    pub job: Option<Arc<Explanation>>,
    pub notices: Vec<Notice>,
    /// The cluster answers, and has no such job.
    pub is_absent: bool,
    /// It has yet to answer.
    pub is_loading: bool,
}

impl Followed {
    /// `watches` are those of its namespace, and `fleet` is the list's if that has the namespace.
    pub fn start(watches: &Watches, key: Key, fleet: Option<&Stories>) -> Self {
        let own = |kind| Source::labelled(kind, format!("{}={}", keys::JOBSET_NAME, key.name));
        let events = |fields| {
            let place = |event: &mut SeenEvent| (event.subject.clone(), event.uid.clone());
            Mirror::start(watches, Source::with_fields(kind::EVENT, fields), false, place)
        };
        Self {
            stories: Stories::one(watches, &key.name, fleet),
            jobs: Mirror::start(watches, own(kind::JOB), true, |job| (job.name.clone(), job.uid.clone())),
            pods: Mirror::start(watches, own(kind::POD), true, |pod| (pod.name.clone(), pod.uid.clone())),
            events: SeenEvent::SELECTORS.map(events),
            lines: Arc::default(),
            key,
        }
    }

    /// The watches that its explanation rests on.
    pub fn needed(&self) -> impl Iterator<Item = &Feed> {
        let events = self.events.iter().map(|events| &events.feed);
        self.stories.feeds().into_iter().chain([&self.jobs.feed, &self.pods.feed]).chain(events)
    }

    pub fn look(&self, lookup: &Lookup) -> Sight {
        let notices = Notice::select(self.needed().filter_map(Feed::notice).collect());
        let is_broken = notices.iter().any(|notice| notice.is_grave);
        let is_loading = !is_broken && !self.needed().all(Feed::has_answered);
        // A verdict from half of the objects could be wrong.
        let is_whole = !is_broken && !is_loading;
        let job = is_whole.then(|| self.explain(lookup)).flatten().map(Arc::new);
        Sight { is_absent: is_whole && job.is_none(), job, notices, is_loading }
    }

    fn explain(&self, lookup: &Lookup) -> Option<Explanation> {
        let story = self.stories.story(&self.key)?;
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
        let is_current =
            |lines: &&Lines| lines.of == *culprit && (!lines.text.is_empty() || lines.asked.elapsed() < RETRY);
        if let Some(lines) = known.as_ref().filter(is_current) {
            return lines.text.clone();
        }
        let (culprit, lookup, shared) = (culprit.clone(), lookup.within(&self.key.namespace), self.lines.clone());
        let text = excerpt::stored(&culprit, LOG_LINES);
        *known = Some(Lines { of: culprit.clone(), asked: Instant::now(), text: text.clone() });
        tokio::spawn(async move {
            let fetched = excerpt::excerpt(&lookup, &family, &culprit, LOG_LINES).await;
            if let Some(lines) = shared.lock().as_mut().filter(|lines| lines.of == culprit) {
                lines.text = fetched;
            }
        });
        text
    }
}
