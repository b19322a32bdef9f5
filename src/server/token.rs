//! Service account tokens that are bound to a pod.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::{HeaderMap, header};
use k8s_openapi::api::authentication::v1::TokenReview;
use serde::Deserialize;
use serde_json::json;

use crate::{
    api::kind,
    cluster::client::{self, Cluster},
};

const POD_UID: &str = "authentication.kubernetes.io/pod-uid";

/// Whose a token is, as the API server says.
pub struct Holder {
    pub namespace: Option<String>,
    /// The UID of the pod that it is bound to.
    pub pod: Option<String>,
}

/// What a token says of itself. Only a review shows that it is true.
#[derive(Debug, PartialEq)]
pub struct Claims {
    pub pod: String,
    /// In seconds since the epoch.
    pub expires: i64,
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ").filter(|token| !token.is_empty())
}

/// `None` if the token is not valid for that audience.
pub async fn review(cluster: &Cluster, token: &str, audience: &str) -> client::Result<Option<Holder>> {
    let request = json!({"spec": {"token": token, "audiences": [audience]}});
    let review: TokenReview = cluster.unfenced().create(kind::TOKEN_REVIEW, "", &request).await?;
    let valid = review.status.filter(|status| {
        status.authenticated == Some(true) && status.audiences.iter().flatten().any(|given| given == audience)
    });
    let namespace = |name: String| Some(name.strip_prefix("system:serviceaccount:")?.split_once(':')?.0.to_owned());
    Ok(valid.and_then(|status| status.user).map(|user| Holder {
        namespace: user.username.and_then(namespace),
        pod: user.extra.and_then(|mut extra| extra.remove(POD_UID)?.into_iter().next()),
    }))
}

impl Claims {
    /// `None` unless it is a JWT that names a pod.
    pub fn of(token: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Payload {
            exp: i64,
            #[serde(rename = "kubernetes.io")]
            bound_to: Objects,
        }
        #[derive(Deserialize)]
        struct Objects {
            pod: Reference,
        }
        #[derive(Deserialize)]
        struct Reference {
            uid: String,
        }
        let payload = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
        let Payload { exp, bound_to } = serde_json::from_slice(&payload).ok()?;
        Some(Self { pod: bound_to.pod.uid, expires: exp })
    }
}
