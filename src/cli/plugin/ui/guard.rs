//! Who may read the page: the browser that opened the printed link, and no other site or local user.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{HeaderMap, HeaderValue, StatusCode, Uri, header, uri::Authority};
use ring::digest::{SHA256, digest};

use super::{notice::Notice, shell};
use crate::cli::plugin::page;

const HEADERS: [(&str, &str); 4] = [
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub struct Guard {
    pub token: String,
    /// Cookies know no ports, so two of us need two names.
    cookie: String,
}

#[derive(Debug, PartialEq)]
enum Decision {
    Serve,
    /// The link was right. It is swapped for a cookie, so that the token stays out of the address bar.
    Remember {
        then: String,
    },
    Refuse(&'static str),
}

impl Guard {
    pub fn new(port: u16) -> anyhow::Result<Self> {
        let random = ring::rand::generate::<[u8; 24]>(&ring::rand::SystemRandom::new());
        let random = random.map_err(|_| anyhow::anyhow!("the system gave no random bytes"))?;
        Ok(Self { token: BASE64_URL_SAFE_NO_PAD.encode(random.expose()), cookie: format!("traintrace-{port}") })
    }

    fn decide(&self, uri: &Uri, headers: &HeaderMap) -> Decision {
        let said = |name| headers.get(name).and_then(|value| value.to_str().ok());
        // A site that points its own name at 127.0.0.1 still sends that name. The port can be a tunnel's.
        let host = said("host").and_then(|host| host.parse::<Authority>().ok());
        if !host.is_some_and(|host| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]")) {
            return Decision::Refuse("This page answers only at 127.0.0.1 or localhost.");
        }
        let is_foreign = matches!(said("sec-fetch-site"), Some("cross-site" | "same-site"));
        if is_foreign && said("sec-fetch-dest") != Some("document") {
            return Decision::Refuse("Another site may link to this page, but may not load it.");
        }
        let parameters = uri.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
        let (tokens, others): (Vec<_>, Vec<_>) = parameters.partition(|pair| pair.starts_with("token="));
        if tokens.iter().any(|pair| self.is_token(pair, "token")) {
            let query = if others.is_empty() { String::new() } else { format!("?{}", others.join("&")) };
            return Decision::Remember { then: format!("/{}{query}", uri.path().trim_start_matches(['/', '\\'])) };
        }
        let cookies = headers.get_all(header::COOKIE).iter().flat_map(|all| all.as_bytes().split(|byte| *byte == b';'));
        let mut cookies = cookies.filter_map(|pair| str::from_utf8(pair).ok());
        if cookies.any(|pair| self.is_token(pair.trim(), &self.cookie)) {
            return Decision::Serve;
        }
        Decision::Refuse("Open the link that kubectl traintrace ui printed when it started, and then this one again.")
    }

    /// Digests are compared, so that the time it takes says nothing of the token.
    fn is_token(&self, pair: &str, name: &str) -> bool {
        let [given, right] = [pair, &format!("{name}={}", self.token)].map(|text| digest(&SHA256, text.as_bytes()));
        given.as_ref() == right.as_ref()
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.decide(request.uri(), request.headers()) {
        Decision::Serve => next.run(request).await,
        Decision::Remember { then } => {
            let cookie = format!("{}={}; Path=/; HttpOnly; SameSite=Lax", guard.cookie, guard.token);
            ([(header::SET_COOKIE, cookie)], Redirect::to(&then)).into_response()
        }
        Decision::Refuse(why) => shell::bare(StatusCode::FORBIDDEN, &Notice::grave("Not allowed", why)),
    };
    let policy =
        format!("{}; script-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'", page::POLICY);
    response.headers_mut().extend(HeaderValue::from_str(&policy).map(|it| (header::CONTENT_SECURITY_POLICY, it)));
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_browser_that_had_the_link_is_served_and_only_for_our_own_pages() {
        let guard = Guard { token: "secret".into(), cookie: "traintrace-1".into() };
        let (ours, cookie) = (("host", "127.0.0.1:1"), ("cookie", "other=é; traintrace-1=secret"));
        let from = |site| ("sec-fetch-site", site);
        let cases: [(&str, &[_], &str); 12] = [
            ("/", &[ours, cookie], "Serve"),
            ("/", &[("host", "localhost:9000"), cookie, from("same-origin")], "Serve"),
            ("/", &[ours, cookie, from("cross-site"), ("sec-fetch-dest", "document")], "Serve"),
            ("/jobs/a/b?token=secret&q=x", &[ours], r#"then: "/jobs/a/b?q=x""#),
            ("//example.com?token=secret", &[ours], r#"then: "/example.com""#),
            ("/", &[ours], "Open the link"),
            ("/?token=secre", &[ours, ("cookie", "traintrace-2=secret; traintrace-1=")], "Open the link"),
            ("/?token=secret", &[("host", "example.com:1"), cookie], "only at"),
            ("/", &[("host", "localhost.example.com"), cookie], "only at"),
            ("/", &[cookie], "only at"),
            ("/", &[ours, cookie, from("same-site"), ("sec-fetch-dest", "empty")], "Another site"),
            ("/", &[ours, cookie, from("cross-site"), ("sec-fetch-dest", "iframe")], "Another site"),
        ];
        for (uri, headers, expected) in cases {
            let value = |text: &str| HeaderValue::from_bytes(text.as_bytes()).unwrap();
            let map = headers.iter().map(|(name, text)| (name.parse().unwrap(), value(text))).collect();
            let decision = format!("{:?}", guard.decide(&uri.parse().unwrap(), &map));
            assert!(decision.contains(expected), "{uri} {headers:?}: {decision}");
        }
    }
}
