//! `OTEL_RESOURCE_ATTRIBUTES`: ours, merged by key with the user's.

use k8s_openapi::api::core::v1::{Container, EnvVar};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{inherited::Inherited, injection::Injection, role};
use crate::{
    api::{Labels, env, keys},
    trace::span::attributes,
};

const VARIABLE: &str = "OTEL_RESOURCE_ATTRIBUTES";
/// Holds the user's attributes when they come by `valueFrom`.
const USERS: &str = "OTEL_RESOURCE_ATTRIBUTES_USER";
/// Includes `$`, so encoded text is safe from the kubelet's expansion too.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');

enum Source<'a> {
    Text(&'a str),
    Field { helper: &'static str, path: &'static str },
}

pub fn names_service(container: &Container) -> bool {
    env::find(container, VARIABLE)
        .and_then(|variable| variable.value.as_deref())
        .is_some_and(|text| has_key(text, "service.name"))
}

/// The user's text goes last and unchanged: it may refer to other variables, and SDKs let the last duplicate win.
pub fn merge(container: &mut Container, injection: &Injection) {
    let variables = container.env.as_deref().unwrap_or_default();
    let position = variables.iter().rposition(|variable| variable.name == VARIABLE).unwrap_or(variables.len());
    let mut inserted = Vec::new();
    let theirs = match variables.get(position) {
        // If the source turned out to be missing, a reference to it would stay behind as text.
        Some(variable) if is_optional(variable) => return,
        Some(variable) if variable.value_from.is_some() => {
            let name = env::free_name(USERS, '_', |name| injection.user_sets(container, name));
            inserted.push(EnvVar { name: name.clone(), ..variable.clone() });
            format!("$({name})")
        }
        Some(variable) => variable.value.clone().unwrap_or_default(),
        None if Inherited::provides(injection.subject.inherited, container, VARIABLE) == Some(false) => String::new(),
        None => format!("$({VARIABLE})"),
    };

    let mut pairs = Vec::new();
    for (key, source) in wanted(injection, &container.name).into_iter().filter(|(key, _)| !has_key(&theirs, key)) {
        pairs.push(match source {
            Source::Text(text) => format!("{key}={}", utf8_percent_encode(text, ENCODED)),
            Source::Field { helper, path } => {
                // A reference sees only the entries before it.
                let comes_later = |name: &str| variables[position..].iter().any(|later| later.name == name);
                let mut name = format!("{VARIABLE}_{helper}");
                // The OpenTelemetry Operator skips a pod that has the usual name.
                if injection.shares_with_operator || comes_later(&name) {
                    name = env::free_name(&format!("TRAINTRACE_{helper}"), '_', comes_later);
                }
                if !injection.user_sets(container, &name) {
                    inserted.push(env::from_field(&name, path));
                }
                format!("{key}=$({name})")
            }
        });
    }
    if pairs.is_empty() {
        return;
    }
    pairs.extend(Some(theirs).filter(|text| !text.trim().is_empty()));
    inserted.push(env::literal(VARIABLE, pairs.join(",")));
    let replaced = position..variables.len().min(position + 1);
    container.env.get_or_insert_default().splice(replaced, inserted);
}

fn wanted<'a>(injection: &'a Injection, container: &'a str) -> Vec<(String, Source<'a>)> {
    let (subject, labels) = (injection.subject, injection.labels);
    let field = |helper, path| Source::Field { helper, path };
    let mut standard = vec![
        (attributes::NAMESPACE, subject.namespace.map_or(field("NAMESPACE", "metadata.namespace"), Source::Text)),
        (attributes::NODE, field("NODE_NAME", "spec.nodeName")),
        (attributes::POD, field("POD_NAME", "metadata.name")),
        (attributes::POD_UID, field("POD_UID", "metadata.uid")),
        (attributes::CONTAINER, Source::Text(container)),
    ];
    let job_name = subject.training.as_ref().and_then(|training| training.job_name);
    standard.extend(
        job_name.or(labels.get(keys::JOB_NAME).map(String::as_str)).map(|name| ("k8s.job.name", Source::Text(name))),
    );
    standard.extend(role::served_name(labels).map(|(key, name)| (key, Source::Text(name))));
    if let Some(training) = &subject.training {
        standard.extend([
            (attributes::JOB_NAME, Source::Text(training.name)),
            (attributes::JOB_UID, Source::Text(training.uid)),
            (attributes::REPLICATED_JOB, Source::Text(training.replicated_job)),
            (attributes::NODE_RANK, field("NODE_RANK", env::COMPLETION_INDEX_PATH)),
        ]);
    }
    let mut all: Vec<_> = standard.into_iter().map(|(key, source)| (key.to_owned(), source)).collect();
    let chosen: Vec<(String, &String)> = match &subject.training {
        Some(training) => training.attributes.iter().map(|(key, value)| (key.clone(), value)).collect(),
        None => from_labels(&injection.settings.label_keys, labels).collect(),
    };
    for (key, value) in
        chosen.into_iter().chain(injection.settings.attributes.iter().map(|(key, value)| (key.clone(), value)))
    {
        if all.iter().all(|(known, _)| *known != key) {
            all.push((key, Source::Text(value)));
        }
    }
    all
}

/// The allow-listed labels, as attributes.
pub fn from_labels<'a>(allowed: &'a [String], labels: &'a Labels) -> impl Iterator<Item = (String, &'a String)> {
    allowed.iter().filter_map(|key| Some((format!("k8s.label.{key}"), labels.get(key)?)))
}

fn has_key(attributes: &str, key: &str) -> bool {
    attributes.split(',').filter_map(|pair| pair.split_once('=')).any(|(known, _)| known.trim() == key)
}

fn is_optional(variable: &EnvVar) -> bool {
    let Some(source) = &variable.value_from else { return false };
    source.config_map_key_ref.as_ref().and_then(|key| key.optional) == Some(true)
        || source.secret_key_ref.as_ref().and_then(|key| key.optional) == Some(true)
}
