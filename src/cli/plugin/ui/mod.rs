//! `kubectl traintrace ui`: the list and each job's page, live, on loopback.
//!
//! ```text
//! API server ─ watches ─▶ mirror ─▶ stories, followed ─▶ Row, Explanation ─▶ HTML ─ server-sent events ─▶ live.js
//! ```
//!
//! Every view is drawn here, by the code that draws a saved page. The script only puts each new drawing in place.

mod app;
mod compare_view;
mod followed;
mod guard;
mod job_view;
mod list_view;
mod listing;
mod mirror;
mod notice;
mod routes;
mod shell;
mod stories;

use std::{io::IsTerminal, net::Ipv4Addr};

use anyhow::Context;
use tokio::net::TcpListener;

use self::{
    app::{App, Scope},
    guard::Guard,
};
use super::traced::JaegerAddress;
use crate::{cli::print, cluster::client::Cluster};

/// The same port each time keeps bookmarks good.
const USUAL_PORT: u16 = 7472;

#[derive(Debug, clap::Args)]
pub(super) struct Ui {
    /// List the jobs of every namespace [default: so if you may, and if -n is not given]
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// The port, on 127.0.0.1; 0 takes any free one [default: 7472 if it is free]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the link, and open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    jaeger: JaegerAddress,
}

impl Ui {
    pub async fn execute(
        &self,
        (cluster, namespace): (Cluster, String),
        operator_namespace: Option<String>,
        is_namespace_given: bool,
    ) -> anyhow::Result<()> {
        let listener = self.listen().await?;
        let address = listener.local_addr()?;
        let guard = Guard::new(address.port())?;
        let link = format!("http://{address}/?token={}", guard.token);
        let scope = match (self.all_namespaces, is_namespace_given) {
            (true, _) => Scope::All,
            (false, true) => Scope::Own,
            (false, false) => Scope::AllOrOwn,
        };
        let app = App::start(cluster, namespace, operator_namespace, scope, self.jaeger.clone());
        print(&format!("{link}\n"))?;
        eprintln!("Open that link. The page reads the cluster as you, and changes nothing. Ctrl-C stops it.");
        if !self.no_open && std::io::stdout().is_terminal() {
            // Where there is no browser, the printed link will do.
            open::that_detached(&link).ok();
        }
        Ok(axum::serve(listener, routes::router(app, guard)).await?)
    }

    async fn listen(&self) -> anyhow::Result<TcpListener> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        match (self.port, bind(self.port.unwrap_or(USUAL_PORT)).await) {
            (_, Ok(listener)) => Ok(listener),
            (None, Err(_)) => Ok(bind(0).await?),
            (Some(port), Err(error)) => Err(error).with_context(|| format!("cannot listen on --port {port}")),
        }
    }
}
