//! Merges a TrainJob onto its runtime. A `Workload` exists only if the result is valid.

use k8s_openapi::{
    DeepMerge,
    api::core::v1::{Container, EnvFromSource, SecretEnvSource},
};

use super::{
    patches, policy, validate,
    workload::{Gang, Group, Resources, Workload, no_effect},
};
use crate::api::{
    env,
    jobset::{Dependency, Milestone, StartupOrder},
    keys,
    problem::{Problem, require},
    runtime::{MlPolicy, RuntimeSpec},
    trainjob::{Initializer, TrainJobSpec, Trainer},
};

impl Workload {
    pub fn new(name: &str, spec: &TrainJobSpec, runtime: RuntimeSpec) -> Result<Self, Problem> {
        Self::read(name, spec, runtime, Resources::Merged)
    }

    pub(crate) fn read(
        name: &str,
        spec: &TrainJobSpec,
        runtime: RuntimeSpec,
        resources: Resources,
    ) -> Result<Self, Problem> {
        let RuntimeSpec { ml_policy, pod_group_policy, template } = runtime;
        let mut set = template.spec;
        let groups = std::mem::take(&mut set.replicated_jobs).into_iter().map(Group::from).collect();
        let (name, metadata) = (name.into(), template.metadata);
        let mut workload = Self { name, metadata, groups, set, gang: None, hostfile: None, without_effect: Vec::new() };
        let no_overrides = Trainer::default();
        let trainer = spec.trainer.as_ref().unwrap_or(&no_overrides);

        patches::apply(&mut workload, spec)?;
        validate::templates(&workload)?;
        workload.size(trainer, ml_policy.as_ref(), resources);
        workload.without_effect.extend(ineffective_fields(&workload, trainer, ml_policy.as_ref()));
        validate::size(&workload)?;
        validate::quantities(&workload)?;
        if let Some(ml_policy) = &ml_policy {
            policy::apply(&mut workload, ml_policy, spec)?;
        }
        workload.override_trainer(trainer, ml_policy.as_ref());
        let initializers = spec.initializer.clone().unwrap_or_default();
        workload.initialize(keys::DATASET_INITIALIZER, initializers.dataset)?;
        workload.initialize(keys::MODEL_INITIALIZER, initializers.model)?;
        workload.order_startup();
        workload.gang = Gang::form(&mut workload, &pod_group_policy)?;
        Ok(workload)
    }

    /// Pod counts and resources are Kubeflow's, oddities included, because Kueue charges quota by those.
    fn size(&mut self, trainer: &Trainer, ml_policy: Option<&MlPolicy>, resources: Resources) {
        let mpi = ml_policy.and_then(|policy| policy.mpi.as_ref());
        let launcher_is_node = mpi.is_some_and(|mpi| mpi.run_launcher_as_node);
        let first_trainer = self.groups.iter().position(Group::is_trainer);
        for (index, group) in self.groups.iter_mut().enumerate() {
            let is_worker = mpi.is_some() && group.name == keys::NODE;
            if let Some(policy) = ml_policy.filter(|_| group.is_trainer()) {
                group.pods = policy.num_nodes.unwrap_or(1).max(1);
            }
            match trainer.num_nodes {
                Some(nodes) if is_worker && launcher_is_node => group.pods = nodes.saturating_sub(1).max(1),
                Some(nodes) if is_worker || mpi.is_none() && Some(index) == first_trainer => group.pods = nodes,
                _ => {}
            }
            let runs_ranks = group.is_trainer() || is_worker && launcher_is_node;
            let asked = trainer.resources_per_node.clone().filter(|_| runs_ranks);
            let Some((container, asked)) = group.container(keys::NODE).zip(asked) else { continue };
            match resources {
                Resources::Merged if ml_policy.is_none() => {}
                Resources::Merged => container.resources.merge_from(Some(asked)),
                Resources::Replaced => {
                    let own = container.resources.get_or_insert_default();
                    (own.requests, own.limits) = (asked.requests, asked.limits);
                }
            }
        }
    }

    fn override_trainer(&mut self, trainer: &Trainer, ml_policy: Option<&MlPolicy>) {
        for container in self.step_containers(keys::TRAINER, keys::NODE) {
            container.image = trainer.image.clone().or(container.image.take());
            if !policy::writes_command(ml_policy, trainer) {
                container.command = trainer.command.clone().or(container.command.take());
            }
            container.args = trainer.args.clone().or(container.args.take());
            env::set(container, trainer.env.iter().cloned());
        }
    }

    fn initialize(&mut self, step: &str, initializer: Option<Initializer>) -> Result<(), Problem> {
        let Some(Initializer { storage_uri, env: variables, secret_ref }) = initializer else { return Ok(()) };
        let field = step.trim_end_matches("-initializer");
        if self.groups.iter().all(|group| group.step != Some(step)) {
            // Kubeflow Trainer looks for the name when it validates, and for the label when it builds.
            let is_named = self.group(step).is_some_and(|group| group.container(step).is_some());
            require!(is_named, "spec.initializer.{field} needs a runtime with a {step} replicated job and container");
            self.without_effect.push(no_effect(&format!("spec.initializer.{field}"), &needs_label(step)));
        }
        for container in self.step_containers(step, step) {
            let uri = storage_uri.iter().map(|uri| env::literal("STORAGE_URI", uri));
            env::set(container, uri.chain(variables.iter().cloned()));
            if let Some(secret) = &secret_ref {
                let secret_ref = Some(SecretEnvSource { name: secret.name.clone(), optional: None });
                container.env_from.get_or_insert_default().push(EnvFromSource { secret_ref, ..Default::default() });
            }
        }
        Ok(())
    }

    /// The container of that name in every replicated job that is labelled as that step.
    fn step_containers(&mut self, step: &str, name: &str) -> impl Iterator<Item = &mut Container> {
        self.groups
            .iter_mut()
            .filter(move |group| group.step == Some(step))
            .filter_map(move |group| group.container(name))
    }

    /// Starting in order is the same as waiting for every earlier replicated job to be ready.
    fn order_startup(&mut self) {
        if self.set.startup_policy.as_ref().is_some_and(|policy| policy.startup_policy_order == StartupOrder::InOrder) {
            let mut earlier = Vec::new();
            for group in &mut self.groups {
                group.depends_on.clone_from(&earlier);
                earlier.push(Dependency { name: group.name.clone(), status: Milestone::Ready });
            }
        }
    }
}

/// The fields of `spec.trainer` that Kubeflow Trainer accepts on this runtime, and then does nothing with.
fn ineffective_fields(workload: &Workload, trainer: &Trainer, ml_policy: Option<&MlPolicy>) -> Option<String> {
    let sizes = trainer.resources_per_node.is_some();
    if workload.trainer().is_some_and(|trainer| trainer.pods == 0) {
        return Some(
            "spec.trainer.numNodes is 0, so the job will complete without training, as in Kubeflow Trainer.".into(),
        );
    }
    if workload.trainer().is_some() {
        let is_unsized = sizes && ml_policy.is_none();
        return is_unsized.then(|| no_effect("spec.trainer.resourcesPerNode", "the runtime needs an mlPolicy"));
    }
    // The MPI policy finds its workers by name.
    let has_workers = workload.groups.iter().any(|group| group.name == keys::NODE);
    let mpi = ml_policy.and_then(|policy| policy.mpi.as_ref()).filter(|_| has_workers);
    let reaches_workers = mpi.is_some_and(|mpi| mpi.run_launcher_as_node);
    let fields = [
        ("image", trainer.image.is_some()),
        ("command", trainer.command.is_some()),
        ("args", trainer.args.is_some()),
        ("env", !trainer.env.is_empty() && mpi.is_none()),
        ("numNodes", trainer.num_nodes.is_some() && mpi.is_none()),
        ("numProcPerNode", trainer.num_proc_per_node.is_some() && mpi.is_none()),
        ("resourcesPerNode", sizes && !reaches_workers),
    ];
    let fields: Vec<_> =
        fields.iter().filter(|(_, lost)| *lost).map(|(name, _)| format!("spec.trainer.{name}")).collect();
    (!fields.is_empty()).then(|| no_effect(&fields.join(", "), &needs_label(keys::TRAINER)))
}

fn needs_label(step: &str) -> String {
    format!("no Job template of the runtime has the label {}: {step}", keys::ANCESTOR_STEP)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{from, replicated_job, runtime, train_job};

    fn merged(policy: Value, jobs: &[(&str, Option<&str>)], mut spec: Value) -> Result<Workload, Problem> {
        spec["runtimeRef"] = json!({"name": "r"});
        let jobs: Vec<_> = jobs.iter().map(|(name, step)| replicated_job(name, *step)).collect();
        Workload::new(
            "mnist",
            &train_job(spec).read_spec().unwrap(),
            from(runtime(policy, json!({"replicatedJobs": jobs}))),
        )
    }

    #[test]
    fn every_layout_of_labels_is_sized_and_overridden_as_in_kubeflow() {
        let (torch, mpi, trainer) = (json!({"torch": {}}), json!({"mpi": {}}), Some("trainer"));
        let cases: [(_, &[_], &[(i32, bool)], _); 6] = [
            (&torch, &[("node", trainer)], &[(4, true)], ""),
            (&torch, &[("node", None)], &[(1, false)], "spec.trainer.image, spec.trainer.numNodes have no effect"),
            (&torch, &[("node", Some("other"))], &[(1, false)], "spec.trainer.image, spec.trainer.numNodes have"),
            (&torch, &[("a", trainer), ("b", trainer)], &[(4, true), (1, true)], ""),
            (&Value::Null, &[("a", None), ("b", trainer)], &[(1, false), (4, true)], ""),
            (
                &mpi,
                &[("launcher", None), ("node", None)],
                &[(1, false), (4, false)],
                "spec.trainer.image has no effect",
            ),
        ];
        for (policy, jobs, expected, warning) in cases {
            let workload = merged(policy.clone(), jobs, json!({"trainer": {"numNodes": 4, "image": "mine"}})).unwrap();
            let has_image = |group: &Group| group.pod.containers[0].image.as_deref() == Some("mine");
            let groups: Vec<_> = workload.groups.iter().map(|group| (group.pods, has_image(group))).collect();
            assert_eq!(groups, expected, "{jobs:?}");
            let said = workload.without_effect.join(" ");
            assert!(said.starts_with(warning) && said.is_empty() == warning.is_empty(), "{jobs:?}: {said}");
        }
    }

    #[test]
    fn an_initializer_needs_the_label_to_take_effect_and_the_name_to_be_accepted() {
        let step = keys::MODEL_INITIALIZER;
        let uri = |jobs: &[(&str, Option<&str>)]| {
            let workload =
                merged(Value::Null, jobs, json!({"initializer": {"model": {"storageUri": "s3://m"}}})).ok()?;
            let container = &workload.groups[0].pod.containers[0];
            Some((env::find(container, "STORAGE_URI").is_some(), workload.without_effect.len()))
        };
        assert_eq!(uri(&[("fetch", Some(step))]), Some((true, 0)));
        assert_eq!(uri(&[(step, None)]), Some((false, 1)));
        assert_eq!(uri(&[("fetch", None)]), None);
    }

    #[test]
    fn kueues_tolerations_join_the_runtimes_and_anyone_elses_replace_them() {
        for (manager, expected) in [(keys::KUEUE_MANAGER, &["own", "added"][..]), ("a.b/c", &["added"])] {
            let patch = |manager: &str, key: &str| {
                let pod = json!({"spec": {"template": {"spec": {"tolerations": [{"key": key}]}}}});
                let jobs = json!({"replicatedJobs": [{"name": "node", "template": pod}]});
                json!({"manager": manager, "trainingRuntimeSpec": {"template": {"spec": jobs}}})
            };
            let spec = json!({"runtimePatches": [patch("x.y/z", "own"), patch(manager, "added")]});
            let pod = merged(Value::Null, &[("node", None)], spec).unwrap().groups.remove(0).pod;
            assert_eq!(Vec::from_iter(pod.tolerations.into_iter().flatten().filter_map(|it| it.key)), expected);
        }
    }
}
