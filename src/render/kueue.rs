//! What Kueue assumes of a TrainJob's controller.
//!
//! Kueue renders the job with its own copy of Kubeflow Trainer's code, charges quota for the result, and writes the job
//! back through Trainer's types. That copy can be older than the API that we serve.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::workload::{Resources, Workload};
use crate::api::{
    env,
    object::Meta,
    quantity,
    seen_train_job::SeenTrainJob,
    trainjob::{OLDER_FIELDS, TrainJobSpec},
};

pub(crate) const CHARGED_DIFFERENTLY: &str = "ChargedByKueue";
pub(crate) const UNEXPLAINED_CHARGE: &str =
    "Kueue charges for other pods or requests than the job has. Compare the podSets of its Workload with its Jobs.";

/// The parts of a spec that Kueue's types lack, and that its update on admission would therefore drop.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Kept {
    #[serde(skip_serializing_if = "Map::is_empty")]
    older_fields: Map<String, Value>,
    /// By the patch's manager, then by replicated job.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    grace_periods: BTreeMap<String, BTreeMap<String, i64>>,
    /// An empty list clears the runtime's command or args, but Kueue leaves it out.
    clears_command: bool,
    clears_args: bool,
}

impl Kept {
    pub(crate) fn of(job: &SeenTrainJob, spec: &TrainJobSpec) -> Self {
        let mut older_fields = job.spec_fields();
        older_fields.retain(|name, _| OLDER_FIELDS.contains(&name.as_str()));
        let mut grace_periods = BTreeMap::<_, BTreeMap<_, _>>::new();
        for patch in &spec.runtime_patches {
            for job in &patch.training_runtime_spec.template.spec.replicated_jobs {
                if let Some(seconds) = job.template.spec.template.spec.termination_grace_period_seconds {
                    grace_periods.entry(patch.manager.clone()).or_default().insert(job.name.clone(), seconds);
                }
            }
        }
        let [clears_command, clears_args] = spec.trainer.as_ref().map_or([false; 2], |trainer| {
            [&trainer.command, &trainer.args].map(|list| list.as_ref().is_some_and(Vec::is_empty))
        });
        Self { older_fields, grace_periods, clears_command, clears_args }
    }

    /// Puts back what the spec has lost.
    pub(crate) fn restore(&self, spec: &mut TrainJobSpec) {
        self.refill("labels", spec.labels.is_empty().then_some(&mut spec.labels));
        self.refill("annotations", spec.annotations.is_empty().then_some(&mut spec.annotations));
        self.refill("podSpecOverrides", spec.pod_spec_overrides.is_empty().then_some(&mut spec.pod_spec_overrides));
        let templates = &mut spec.pod_template_overrides;
        self.refill("podTemplateOverrides", templates.is_empty().then_some(templates));
        if let Some(trainer) = &mut spec.trainer {
            trainer.command = trainer.command.take().or(self.clears_command.then(Vec::new));
            trainer.args = trainer.args.take().or(self.clears_args.then(Vec::new));
        }
        for patch in &mut spec.runtime_patches {
            for job in &mut patch.training_runtime_spec.template.spec.replicated_jobs {
                let kept = self.grace_periods.get(&patch.manager).and_then(|jobs| jobs.get(&job.name));
                let seconds = &mut job.template.spec.template.spec.termination_grace_period_seconds;
                *seconds = seconds.or(kept.copied());
            }
        }
    }

    fn refill<T: DeserializeOwned>(&self, name: &str, empty: Option<&mut T>) {
        if let Some((field, Ok(kept))) = empty.zip(self.older_fields.get(name).map(T::deserialize)) {
            *field = kept;
        }
    }
}

/// For each replicated job, how many pods it has and what each container of one asks for, in thousandths.
#[derive(Debug, PartialEq)]
pub(crate) struct Charge(BTreeMap<String, (i32, Amounts)>);

/// By container, then by resource.
type Amounts = BTreeMap<(String, String), Option<i128>>;

/// The part of Kueue's Workload that says what it charges for.
#[derive(Deserialize)]
pub(crate) struct PodSets {
    pub metadata: Meta,
    spec: PodSetsSpec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodSetsSpec {
    pod_sets: Vec<PodSet>,
}

#[derive(Deserialize)]
struct PodSet {
    name: String,
    count: i32,
    template: PodTemplateSpec,
}

impl From<&PodSets> for Charge {
    fn from(workload: &PodSets) -> Self {
        let entry =
            |set: &PodSet| (set.name.clone(), (set.count, set.template.spec.iter().flat_map(amounts).collect()));
        Self(workload.spec.pod_sets.iter().map(entry).collect())
    }
}

impl From<&Workload> for Charge {
    fn from(workload: &Workload) -> Self {
        let groups = workload.groups.iter();
        Self(groups.map(|group| (group.name.clone(), (group.replicas * group.pods, amounts(&group.pod)))).collect())
    }
}

/// A limit stands in for a missing request.
fn amounts(pod: &PodSpec) -> Amounts {
    let mut amounts = Amounts::new();
    for container in env::containers(pod) {
        let lists = container.resources.iter().flat_map(|resources| [&resources.limits, &resources.requests]);
        for (resource, amount) in lists.flatten().flatten() {
            amounts.insert((container.name.clone(), resource.clone()), quantity::millis(amount));
        }
    }
    amounts
}

/// One way to read a job: on which copy of its runtime, and by which release of Trainer's rules.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reading {
    pub live_runtime: bool,
    pub resources: Resources,
}

impl Reading {
    /// The reading nearest to ours whose pods are those that Kueue charges for.
    pub fn charged(charge: &Charge, read: impl Fn(Self) -> Option<Workload>) -> Option<(Self, Workload)> {
        let readings = [false, true].into_iter().flat_map(|live_runtime| {
            [Resources::Merged, Resources::Replaced].map(|resources| Self { live_runtime, resources })
        });
        readings.filter_map(|reading| Some((reading, read(reading)?))).find(|(_, pods)| Charge::from(pods) == *charge)
    }

    /// What the job's owner should know about a reading that is not ours.
    pub fn warnings(self) -> Vec<String> {
        let live = "The runtime has changed since the job was created, and Kueue charges for the new one, so the job runs on that.";
        let replaced = "This Kueue lets spec.trainer.resourcesPerNode replace the runtime's resources, and the pods get what it charges for. List every resource in resourcesPerNode.";
        let all = [(self.live_runtime, live), (self.resources == Resources::Replaced, replaced)];
        all.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.into()).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{from, replicated_job, runtime, train_job};

    fn sized(cpu: u32, policy: Value) -> Value {
        let mut trainer = replicated_job("node", Some("trainer"));
        trainer["template"]["spec"]["template"]["spec"]["containers"][0]["resources"] =
            json!({"limits": {"cpu": cpu, "nvidia.com/gpu": 8}});
        runtime(policy, json!({"replicatedJobs": [trainer]}))
    }

    #[test]
    fn a_job_is_read_as_kueue_charged_it() {
        use Resources::{Merged, Replaced};
        let torch = || json!({"torch": {}});
        let cases = [
            (torch(), 2, json!({"cpu": "1", "memory": "1Gi", "nvidia.com/gpu": "8"}), Some((false, Merged))),
            (torch(), 2, json!({"memory": "1024Mi"}), Some((false, Replaced))),
            (torch(), 2, json!({"cpu": "4", "memory": "1Gi", "nvidia.com/gpu": "8"}), Some((true, Merged))),
            (Value::Null, 2, json!({"cpu": "1", "nvidia.com/gpu": "8"}), Some((false, Merged))),
            (Value::Null, 2, json!({"memory": "1Gi"}), Some((false, Replaced))),
            (torch(), 3, json!({"memory": "1Gi"}), None),
        ];
        let trainer = json!({"numNodes": 2, "resourcesPerNode": {"requests": {"memory": "1Gi"}}});
        let spec = train_job(json!({"runtimeRef": {"name": "r"}, "trainer": trainer})).read_spec().unwrap();
        for (policy, count, requests, expected) in cases {
            let template = json!({"spec": {"containers": [{"name": "node", "resources": {"requests": requests}}]}});
            let sets = json!({"podSets": [{"name": "node", "count": count, "template": template}]});
            let charge = Charge::from(&from::<PodSets>(json!({"metadata": {}, "spec": sets})));
            let read = |reading: Reading| {
                let runtime = sized(if reading.live_runtime { 4 } else { 1 }, policy.clone());
                Workload::read("mnist", &spec, from(runtime), reading.resources).ok()
            };
            let found = Reading::charged(&charge, read).map(|(reading, _)| (reading.live_runtime, reading.resources));
            assert_eq!(found, expected, "{requests}");
        }
    }

    #[test]
    fn what_kueue_drops_is_put_back() {
        let patches = |pod: Value| {
            let jobs = json!([{"name": "node", "template": {"spec": {"template": {"spec": pod}}}}]);
            json!([{"manager": "a.b/c", "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}}}])
        };
        let submitted = train_job(json!({
            "runtimeRef": {"name": "r"},
            "labels": {"team": "vision"},
            "trainer": {"args": []},
            "podTemplateOverrides": [{"targetJobs": [{"name": "node"}], "spec": {"serviceAccountName": "robot"}}],
            "runtimePatches": patches(json!({"terminationGracePeriodSeconds": 600})),
        }));
        let kept = Kept::of(&submitted, &submitted.read_spec().unwrap());
        let mut spec =
            train_job(json!({"runtimeRef": {"name": "r"}, "trainer": {}, "runtimePatches": patches(json!({}))}))
                .read_spec()
                .unwrap();
        from::<Kept>(json!(kept)).restore(&mut spec);

        let workload = Workload::new("mnist", &spec, from(sized(1, Value::Null))).unwrap();
        let pod = &workload.groups[0].pod;
        assert_eq!(pod.service_account_name.as_deref(), Some("robot"));
        assert_eq!((&pod.containers[0].command, &pod.containers[0].args), (&None, &Some(Vec::new())));
        assert_eq!(pod.termination_grace_period_seconds, Some(600));
        assert_eq!(workload.metadata.labels.unwrap()["team"], "vision");
    }
}
