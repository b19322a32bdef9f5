//! The user wins at every name and path that we inject.
//!
//! Those are not listed here. They are read off rendered pods, so a new injection is covered as soon as it exists.

use std::collections::BTreeSet;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::Renderer;
use crate::{
    api::{self, jobset::Slot, keys, kind},
    inject::{
        job::{JobTracing, Surroundings},
        settings::Defaults,
    },
    render::{snapshot::Decisions, workload::Workload},
    testing::{CALLER, from, seeded, train_job},
};

const POLICIES: [&str; 4] = ["torch", "jax", "xgboost", "mpi"];
const GROUPS: [&str; 2] = [keys::LAUNCHER, keys::NODE];
const MINE: &str = "mine";

/// The user's side of a job. Both of its replicated jobs have the same pod template.
#[derive(Clone, Debug)]
struct Job {
    policy: &'static str,
    template: Value,
    env: Vec<Value>,
    env_from: Vec<String>,
    claims: Vec<String>,
}

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
enum Place {
    Variable(String),
    Volume(String),
    Path(String),
    Port(u64),
    Hook(String),
    Metadata(&'static str, String),
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn texts<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    items(list).map(|item| item[field].as_str().unwrap()).collect()
}

fn named<'a>(list: &'a Value, name: &Value) -> Option<&'a Value> {
    items(list).find(|item| item["name"] == *name)
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn push(list: &mut Value, item: Value) {
    *list = items(list).cloned().chain([item]).collect();
}

fn container(template: &Value) -> &Value {
    &template["spec"]["containers"][0]
}

fn places(template: &Value) -> BTreeSet<Place> {
    let container = container(template);
    let all = |list, field, place: fn(String) -> Place| texts(list, field).into_iter().map(String::from).map(place);
    let metadata = ["labels", "annotations"]
        .into_iter()
        .flat_map(|map| entries(&template["metadata"][map]).map(move |(key, _)| Place::Metadata(map, key.clone())));
    all(&container["env"], "name", Place::Variable)
        .chain(all(&template["spec"]["volumes"], "name", Place::Volume))
        .chain(all(&container["volumeMounts"], "mountPath", Place::Path))
        .chain(items(&container["ports"]).map(|port| Place::Port(port["containerPort"].as_u64().unwrap())))
        .chain(entries(&container["lifecycle"]).map(|(hook, _)| Place::Hook(hook.clone())))
        .chain(metadata)
        .collect()
}

/// Every kind of injection is on.
fn decisions(job: &Job) -> Decisions {
    let policy = json!({
        "exporterEndpoint": "https://$(HOST_IP):4318",
        "headersSecretRef": {"name": "otlp"},
        "clientCertificateSecretRef": {"name": "client"},
        "samplerArg": "0.5",
    });
    let defaults = Defaults { policy: from(policy), ca_bundle: Some("PEM".into()), ..Defaults::default() };
    let around = Surroundings {
        defaults: defaults.into(),
        span_budget: 2000,
        heartbeats: Some(Default::default()),
        ..Surroundings::default()
    };
    let mut seen = train_job(json!({}));
    seen.annotations = from(json!({
        keys::TRACEPARENT: CALLER,
        keys::TRACESTATE: "a=b",
        keys::BAGGAGE: "c=d",
        "traintrace.dev/python-auto-instrumentation": "true",
    }));
    let mut tracing = JobTracing::decide(&seen, None, &around);
    assert_eq!(tracing.warnings, []);
    tracing.inherited.learn(kind::CONFIG_MAP, MINE, &job.env_from);
    Decisions { tracing, progress_url: Some("https://operator".into()), ..Decisions::default() }
}

impl Job {
    fn clean(policy: &'static str, program: &str) -> Self {
        let container =
            json!({"name": keys::NODE, "command": [program], "envFrom": [{"configMapRef": {"name": MINE}}]});
        let template = json!({"spec": {"containers": [container]}});
        Self { policy, template, env: Vec::new(), env_from: Vec::new(), claims: Vec::new() }
    }

    /// The pod template of each replicated job, and all warnings; or else the refusal.
    fn render_from(&self, templates: [&Value; 2]) -> Result<([Value; 2], String), String> {
        let mut groups =
            [0, 1].map(|at| json!({"name": GROUPS[at], "template": {"spec": {"template": templates[at]}}}));
        groups[0]["template"]["metadata"] = json!({"labels": {keys::ANCESTOR_STEP: keys::TRAINER}});
        let claims: Vec<_> = self.claims.iter().map(|name| json!({"metadata": {"name": name}})).collect();
        let set = json!({"replicatedJobs": groups, "volumeClaimPolicies": [{"templates": claims}]});
        let settings = if self.policy == "mpi" { json!({"runLauncherAsNode": true}) } else { json!({}) };
        let runtime = from(json!({"mlPolicy": {self.policy: settings}, "template": {"spec": set}}));
        let spec = json!({"runtimeRef": {"name": "runtime"}, "trainer": {"numNodes": 2, "env": self.env}});
        let workload = Workload::new("mnist", &from(spec.clone()), runtime).map_err(|problem| problem.message)?;
        let renderer = Renderer { job: &train_job(spec), workload: &workload, decisions: &decisions(self) };
        let slot = |group| Slot { group, replica: 0, attempt: 0, suspended: false };
        let pods = [0, 1].map(|group| renderer.render(&slot(group), None).body["spec"]["template"].take());
        Ok((pods, [renderer.warnings(), workload.without_effect.clone()].concat().join(" ")))
    }

    fn render(&self) -> Result<([Value; 2], String), String> {
        self.render_from([&self.template; 2])
    }

    /// Puts something of the user's at one of the places that we now inject, if there is a new one, in one of a few ways.
    fn plant(&mut self, which: prop::sample::Index, way: u8) {
        let Ok((pods, _)) = self.render() else { return };
        let mut taken = places(&self.template);
        taken.extend(self.env.iter().map(|variable| Place::Variable(variable["name"].as_str().unwrap().into())));
        taken.extend(self.env_from.iter().cloned().map(Place::Variable));
        taken.extend(self.claims.iter().cloned().map(Place::Volume));
        let free: BTreeSet<_> = pods.iter().flat_map(places).filter(|place| !taken.contains(place)).collect();
        // Variables and labels outnumber the rest, so the kind of place is chosen first.
        let mut kinds: Vec<_> = free.iter().map(std::mem::discriminant).collect();
        kinds.dedup();
        kinds.extend([kinds[0]; 4]);
        let kind = kinds[usize::from(way / 4) % kinds.len()];
        let free: Vec<_> = free.into_iter().filter(|place| std::mem::discriminant(place) == kind).collect();
        match (which.get(&free).clone(), way % 4) {
            (Place::Variable(name), 0) => self.env.push(json!({"name": name, "value": MINE})),
            (Place::Variable(name), 1) => self.env_from.push(name),
            (Place::Variable(name), 2) => push(&mut self.container()["env"], json!({"name": name, "value": MINE})),
            (Place::Variable(name), _) => {
                let source = json!({"secretKeyRef": {"name": MINE, "key": name}});
                push(&mut self.container()["env"], json!({"name": name, "valueFrom": source}));
            }
            (Place::Volume(name), 0) => {
                self.mount(&name, &format!("/{MINE}/{name}"));
                self.claims.push(name);
            }
            (Place::Volume(name), 1) => self.volume(&name),
            (Place::Volume(name), _) => {
                self.volume(&name);
                self.mount(&name, &format!("/{MINE}/{name}"));
            }
            (Place::Path(path), way) => {
                let above = path.rsplit_once('/').map(|(above, _)| above).filter(|above| !above.is_empty());
                let ways = [&path, &format!("{path}/"), above.unwrap_or(&path), &format!("{path}/file")];
                let (name, path) = (format!("{MINE}-{}", taken.len()), ways[usize::from(way)]);
                if !taken.iter().any(|place| matches!(place, Place::Path(other) if same_path(other, path))) {
                    self.volume(&name);
                    self.mount(&name, path);
                }
            }
            (Place::Port(port), _) => {
                push(&mut self.container()["ports"], json!({"name": MINE, "containerPort": port}))
            }
            (Place::Hook(hook), 0) => self.container()["lifecycle"][hook] = json!({"sleep": {"seconds": 1}}),
            (Place::Hook(hook), _) => self.container()["lifecycle"][hook] = json!({"exec": {"command": [MINE]}}),
            (Place::Metadata(map, key), _) => self.template["metadata"][map][key] = MINE.into(),
        }
    }

    fn without_volumes(&self) -> Self {
        let mut job = Self { claims: Vec::new(), ..self.clone() };
        (job.template["spec"]["volumes"], job.container()["volumeMounts"]) = (Value::Null, Value::Null);
        job
    }

    fn container(&mut self) -> &mut Value {
        &mut self.template["spec"]["containers"][0]
    }

    fn volume(&mut self, name: &str) {
        push(&mut self.template["spec"]["volumes"], json!({"name": name, "emptyDir": {"medium": "Memory"}}));
    }

    fn mount(&mut self, name: &str, path: &str) {
        push(&mut self.container()["volumeMounts"], json!({"name": name, "mountPath": path}));
    }
}

fn same_path(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

fn describes_the_job(name: &str) -> bool {
    ["PET_", "JAX_", "DMLC_", "OMPI_MCA_", "jobset.sigs.k8s.io/"].iter().any(|prefix| name.starts_with(prefix))
}

/// Nothing else may be overruled, and only with a warning that names it.
fn is_overruled(name: &str, warnings: &str) -> bool {
    describes_the_job(name) && warnings.contains(name)
}

fn check_variables(job: &Job, pod: &Value, has_job_env: bool, warnings: &str) {
    let env = &container(pod)["env"];
    for theirs in items(&container(&job.template)["env"]).chain(job.env.iter().filter(|_| has_job_env)) {
        let (name, now) = (theirs["name"].as_str().unwrap(), named(env, &theirs["name"]).unwrap());
        // A list may have ours added to it. Their part is then in it, as text or by reference.
        let moved =
            items(env).find(|other| other["valueFrom"].is_object() && other["valueFrom"] == theirs["valueFrom"]);
        let part = moved.map_or(MINE.into(), |moved| format!("$({})", moved["name"].as_str().unwrap()));
        let is_extended = now["value"].as_str().is_some_and(|list| list.split([',', ':', ' ']).any(|one| one == part));
        assert!(now == theirs || is_extended || is_overruled(name, warnings), "{theirs} became {now}");
    }
    for name in &job.env_from {
        let Some(entry) = named(env, &json!(name)).filter(|entry| !entry.to_string().contains(MINE)) else { continue };
        assert!(
            entry.to_string().contains(&format!("$({name})")) || is_overruled(name, warnings),
            "{entry} masks theirs"
        );
    }
    // A reference resolves only if its variable comes earlier, or by envFrom.
    for (at, entry) in items(env).enumerate() {
        for reference in entry["value"].as_str().unwrap_or_default().split("$(").skip(1) {
            let name = reference.split(')').next().unwrap();
            assert!(texts(env, "name")[..at].contains(&name) || job.env_from.contains(&name.into()), "{entry}");
        }
    }
}

fn check_volumes(job: &Job, pod: &Value, clean: &Value, warnings: &str) {
    let (volumes, mounts) = (&pod["spec"]["volumes"], &container(pod)["volumeMounts"]);
    let (their_volumes, their_mounts) = (&job.template["spec"]["volumes"], &container(&job.template)["volumeMounts"]);
    assert!(items(their_volumes).all(|theirs| items(volumes).any(|volume| volume == theirs)), "{volumes}");
    assert!(items(their_mounts).all(|theirs| items(mounts).any(|mount| mount == theirs)), "{mounts}");
    let ours: Vec<_> = items(mounts).filter(|mount| items(their_mounts).all(|theirs| theirs != *mount)).collect();
    for mount in &ours {
        let (name, path) = (mount["name"].as_str().unwrap(), mount["mountPath"].as_str().unwrap());
        assert!(named(their_volumes, &mount["name"]).is_none() && !job.claims.contains(&name.into()), "{mount}");
        // MPI's keys and hostfile have to be where programs look for them, be that within a home directory.
        let may_nest = name.starts_with("mpi-");
        for theirs in texts(their_mounts, "mountPath") {
            let nests = path.starts_with(&format!("{theirs}/")) || theirs.starts_with(&format!("{path}/"));
            assert!(!same_path(path, theirs) && (may_nest || !nests), "{mount} is in the way of {theirs}");
        }
    }
    // Each volume of ours is still mounted, and what named its path follows it; or else a warning names the path.
    for usual in items(&container(clean)["volumeMounts"]) {
        let mut source = named(&clean["spec"]["volumes"], &usual["name"]).unwrap().clone();
        source.as_object_mut().unwrap().remove("name");
        let path = usual["mountPath"].as_str().unwrap();
        match ours.iter().find(|mount| api::contains(named(volumes, &mount["name"]).unwrap(), &source)) {
            Some(mount) if mount["mountPath"] == path => {}
            Some(_) => {
                let users = ["env", "command", "lifecycle"].map(|field| container(pod)[field].to_string());
                assert!(users.iter().all(|text| !text.contains(path)), "{path} is still named in {users:?}");
            }
            None => assert!(warnings.contains(path), "{usual} is lost in silence"),
        }
    }
}

fn check_the_rest(job: &Job, pod: &Value, warnings: &str) {
    let (theirs, now) = (container(&job.template), container(pod));
    assert!(items(&theirs["ports"]).all(|port| items(&now["ports"]).any(|kept| kept == port)));
    assert!(entries(&theirs["lifecycle"]).all(|(hook, action)| now["lifecycle"][hook] == *action));
    assert_eq!(items(&now["command"]).last(), items(&theirs["command"]).last());
    for map in ["labels", "annotations"] {
        for (key, value) in entries(&job.template["metadata"][map]) {
            assert!(pod["metadata"][map][key] == *value || is_overruled(key, warnings), "{key}");
        }
    }
    let lists = [(&pod["spec"]["volumes"], "name"), (&now["volumeMounts"], "mountPath"), (&now["env"], "name")];
    for (list, key) in lists.into_iter().chain([(&now["ports"], "containerPort")]) {
        let distinct: BTreeSet<_> = items(list).map(|item| item[key].to_string()).collect();
        assert_eq!(distinct.len(), items(list).count(), "{list}");
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn the_user_wins_at_every_name_and_path(
        policy in prop::sample::select([&POLICIES[..], &["mpi"]].concat()),
        program in prop::sample::select(vec!["python", "bash", "torchrun", "train"]),
        plantings in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..24),
    ) {
        let mut job = Job::clean(policy, program);
        assert_eq!(job.render().unwrap().1, "");
        // Each planting sees where we moved to after the last, so the names that we fall back on get taken too.
        for (which, way) in plantings {
            job.plant(which, way);
            if let Err(refusal) = job.render() {
                let name = job.env.pop().unwrap()["name"].take();
                assert!(is_overruled(name.as_str().unwrap(), &refusal) && policy != "jax", "{refusal}");
            }
        }
        let (pods, warnings) = job.render().unwrap();
        let (clean, _) = job.without_volumes().render().unwrap();
        for (at, pod) in pods.iter().enumerate() {
            check_variables(&job, pod, at == 0 || policy == "mpi", &warnings);
            check_volumes(&job, pod, &clean[at], &warnings);
            check_the_rest(&job, pod, &warnings);
        }
        // The rendered pods go in as the templates. They hold the job's claims and env already, but for what beats a policy.
        job.claims.clear();
        job.env.retain(|variable| describes_the_job(variable["name"].as_str().unwrap()));
        assert_eq!(job.render_from([&pods[0], &pods[1]]).unwrap().0, pods);
    }
}
