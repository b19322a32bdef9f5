//! Observe mode's pass: keep the record in a ConfigMap, and touch nothing else.

use serde::de::IgnoredAny;
use serde_json::json;

use super::{
    cache::RecordMap,
    now,
    pass::{Error, Pass},
};
use crate::{
    api::kind,
    inject::job::JobTracing,
    plan::{
        haste::Haste,
        observe::{self, Notebook},
        supporting::Child,
    },
};

impl Pass<'_> {
    pub async fn observe(&mut self) -> Result<(), Error> {
        let job = self.job();
        let (stored, acknowledged) = self
            .operator
            .read(|cache| cache.entry(&job.key).map(|entry| (entry.record_map().cloned(), entry.is_acknowledged())))
            .unwrap_or_default();
        let before = stored.as_ref().and_then(|stored| stored.notebook.clone());
        let mut notebook = match &before {
            Some(notebook) => Notebook::clone(notebook),
            None if job.status.outcome().is_some() => return Ok(()),
            None => Notebook::open(
                &self.family,
                JobTracing::decide(&job, job.spec().ok().as_ref(), &self.operator.surroundings(&job.key.namespace)),
            ),
        };
        self.set_origin(notebook.record.origin.clone());
        notebook.record = observe::follow(&notebook.record, &self.family, acknowledged, now());
        let before = before.as_ref().map(|before| &before.record);
        if before.is_some_and(|before| {
            !notebook.record.is_turn_from(before) && !self.is_due(notebook.record != *before, Haste::Routine)
        }) {
            return Ok(());
        }

        self.add_tallies(&mut notebook.record);
        let mut child = Child::config_map(&job, observe::config_map_name(&job.key.name), notebook.to_data())
            .without_blocking_deletion();
        child.body["metadata"]["labels"][observe::RECORD_LABEL] = "true".into();
        let written: RecordMap = match stored {
            Some(stored) => {
                child.body["metadata"]["resourceVersion"] = json!(stored.version.to_string());
                let cluster = if notebook.record.delivered { self.operator.cluster.clone() } else { self.traced() };
                cluster.replace(kind::CONFIG_MAP, &job.key.namespace, &child.name, &child.body).await?
            }
            None => {
                let children = self.children(&job);
                if notebook.tracing.needs_python_bootstrap()
                    && let Err(error) =
                        children.create::<IgnoredAny>(Child::python_bootstrap(&job).without_blocking_deletion()).await
                {
                    self.log(&format!("Python will not be traced automatically: {error}"));
                }
                children.create(child).await?.ok_or(Error::Unsettled)?
            }
        };
        self.operator.update(|cache| cache.write_through(written));
        self.announce(before, &notebook.record).await;
        Ok(())
    }
}
