//! The cached objects that many jobs share: runtimes, TracingPolicies and namespaces.

use std::{
    collections::BTreeMap,
    fmt::Debug,
    sync::{Arc, OnceLock},
};

use crate::{
    api::{
        self, FieldError,
        object::{Key, SeenObject},
        policy::TracingPolicySpec,
        seen_train_job::SeenTrainJob,
        watchdog::{self, Resolved},
    },
    inject::{self, settings::Policies},
};

/// A larger runtime is read afresh for each job, and a larger policy is passed over.
const MAX_SPEC_BYTES: usize = 128 << 10;
/// Every launch reads all of its namespace's.
const MAX_POLICIES: usize = 32;

#[derive(Default)]
pub struct Settings {
    runtimes: Shelf,
    cluster_runtimes: Shelf,
    policies: Shelf,
    namespaces: Shelf,
}

/// The objects of one kind.
#[derive(Default)]
pub struct Shelf(BTreeMap<Key, Item>);

struct Item {
    object: Arc<SeenObject>,
    /// Its spec has been dropped.
    is_too_large: bool,
    /// A policy's spec, read at its first use. Every pass goes by it.
    policy: OnceLock<Box<Result<TracingPolicySpec, PolicyError>>>,
}

#[derive(Debug, thiserror::Error)]
enum PolicyError {
    #[error("only a namespace's first {MAX_POLICIES} policies are read")]
    TooMany,
    #[error("its spec is over {} KiB", MAX_SPEC_BYTES >> 10)]
    TooLarge,
    #[error(transparent)]
    Unreadable(FieldError),
}

impl Settings {
    /// A cluster runtime has the empty namespace.
    pub fn runtime(&self, key: &Key) -> Option<Arc<SeenObject>> {
        let item = self.runtimes.0.get(key).or(self.cluster_runtimes.0.get(key))?;
        (!item.is_too_large).then(|| item.object.clone())
    }

    /// A job's settings for hangs and recovery. Unlike its tracing, they can be changed while it runs.
    pub(crate) fn watchdog(&self, job: &SeenTrainJob) -> Resolved {
        let mut resolved = Resolved::default();
        for (name, policy) in self.policies_of(&job.key.namespace) {
            policy.iter().for_each(|policy| resolved.overlay_policy(name, policy));
        }
        let runtime = match job.runtime.is_cluster_scoped() {
            true => self.cluster_runtimes.0.get(&Key::new("", &job.runtime.name)),
            false => self.runtimes.0.get(&Key::new(&job.key.namespace, &job.runtime.name)),
        };
        runtime.iter().for_each(|item| resolved.overlay_annotations("the runtime", &item.object.metadata.annotations));
        resolved.overlay_annotations("the job", &job.annotations);
        resolved
    }

    /// A namespace's policies, and whether it asks for the OpenTelemetry Operator.
    pub fn of(&self, namespace: &str) -> (Policies, bool) {
        let policies = self.policies_of(namespace);
        let policies = policies.map(|(name, policy)| (name.to_owned(), policy.cloned().map_err(ToString::to_string)));
        let annotations = self.namespaces.0.get(&Key::new("", namespace)).map(|item| &item.object.metadata.annotations);
        (policies.collect(), annotations.is_some_and(inject::asks_for_instrumentation))
    }

    fn policies_of(&self, namespace: &str) -> impl Iterator<Item = (&str, Result<&TracingPolicySpec, &PolicyError>)> {
        let own =
            self.policies.0.range(Key::new(namespace, "")..).take_while(move |(key, _)| *key.namespace == *namespace);
        own.take(MAX_POLICIES + 1).enumerate().map(|(index, (key, item))| {
            let read = || Box::new(api::from_json(item.object.spec()).map_err(PolicyError::Unreadable));
            let policy = match item {
                _ if index == MAX_POLICIES => Err(&PolicyError::TooMany),
                Item { is_too_large: true, .. } => Err(&PolicyError::TooLarge),
                Item { policy, .. } => policy.get_or_init(read).as_ref().as_ref(),
            };
            (&*key.name, policy)
        })
    }
}

impl Shelf {
    pub(super) fn insert(&mut self, key: Key, mut object: Arc<SeenObject>) {
        let (is_too_large, lean) = (object.spec().len() > MAX_SPEC_BYTES, Arc::make_mut(&mut object));
        lean.metadata
            .annotations
            .retain(|name, _| name.contains("opentelemetry.io/") || watchdog::name_of(name).is_some());
        if is_too_large {
            lean.drop_spec();
        }
        self.0.insert(key, Item { object, is_too_large, policy: OnceLock::new() });
    }

    pub(super) fn remove(&mut self, key: &Key) {
        self.0.remove(key);
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Arc<SeenObject>> {
        self.0.values().map(|item| &item.object)
    }
}

/// Says which shelf a kind goes on.
pub trait Shelved: Clone + Debug + Send + 'static {
    /// Whether a change can unblock a job.
    const UNBLOCKS: bool;
    fn shelf(settings: &mut Settings) -> &mut Shelf;
}

macro_rules! shelved {
    ($kind:ident, $shelf:ident, $unblocks:expr) => {
        #[derive(Clone, Debug)]
        pub struct $kind;

        impl Shelved for $kind {
            const UNBLOCKS: bool = $unblocks;

            fn shelf(settings: &mut Settings) -> &mut Shelf {
                &mut settings.$shelf
            }
        }
    };
}

shelved!(Runtime, runtimes, true);
shelved!(ClusterRuntime, cluster_runtimes, true);
shelved!(Policy, policies, false);
shelved!(Namespace, namespaces, false);

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(padding: usize) -> Arc<SeenObject> {
        let object = json!({"metadata": {}, "spec": {"resourceAttributes": {"team": "x".repeat(padding)}}});
        serde_json::from_str(&object.to_string()).unwrap()
    }

    #[test]
    fn what_a_tenant_stores_is_held_only_up_to_the_limits() {
        let mut settings = Settings::default();
        for (name, padding) in [("small", 1), ("large", MAX_SPEC_BYTES)] {
            settings.runtimes.insert(Key::new("a", name), object(padding));
            settings.policies.insert(Key::new("a", name), object(padding));
        }
        (100..200).for_each(|number| settings.policies.insert(Key::new("b", &number.to_string()), object(1)));

        assert_eq!(["small", "large"].map(|name| settings.runtime(&Key::new("a", name)).is_some()), [true, false]);
        assert!(settings.runtimes.objects().chain(settings.policies.objects()).all(|object| object.spec().len() < 99));
        let faults = |namespace| {
            let (policies, _) = settings.of(namespace);
            Vec::from_iter(policies.into_iter().filter_map(|(name, policy)| Some(format!("{name}: {}", policy.err()?))))
        };
        assert_eq!(faults("a"), ["large: its spec is over 128 KiB"]);
        assert_eq!(faults("b"), ["132: only a namespace's first 32 policies are read"]);
    }
}
