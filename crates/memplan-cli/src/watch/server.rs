//! Serves the live inspector and its data to this machine, and nothing else to anyone.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use oxhttp::model::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, ETAG, HOST, IF_NONE_MATCH};
use oxhttp::model::uri::Authority;
use oxhttp::model::{Body, Method, Request, Response, StatusCode};

use crate::inspector;

/// Tried first, so that a bookmark or an open tab works again next time.
const USUAL_PORT: u16 = 7341;
/// A web page that has pointed a name of its own at this machine sends that name.
const OWN_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

pub struct Server {
    port: u16,
    latest: Arc<Latest>,
}

type Latest = Mutex<Option<Arc<Data>>>;

struct Data {
    etag: String,
    /// Made only if a page asks.
    json: LazyLock<String, Box<dyn FnOnce() -> String + Send>>,
}

impl Server {
    pub fn start(port: Option<u16>) -> Result<Self> {
        let free = |port| {
            Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, port))?
                .local_addr()?
                .port())
        };
        let port: std::io::Result<_> =
            port.map_or_else(|| free(USUAL_PORT).or_else(|_| free(0)), free);
        let (port, latest) = (port.context("cannot listen on that port")?, Arc::default());
        let served = Arc::clone(&latest);
        oxhttp::Server::new(move |request| answer(request, &served))
            .bind((Ipv4Addr::LOCALHOST, port))
            .with_global_timeout(Duration::from_secs(120))
            .with_max_concurrent_connections(64)
            .spawn()
            .with_context(|| format!("cannot listen on port {port}"))?;
        Ok(Self { port, latest })
    }

    pub fn address(&self) -> String {
        format!("http://{}:{}/", Ipv4Addr::LOCALHOST, self.port)
    }

    pub fn show(&self, json: impl FnOnce() -> String + Send + 'static) {
        // A count could repeat one that a page had from an earlier watcher.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let data = Data {
            etag: format!("\"{}\"", now.as_nanos()),
            json: LazyLock::new(Box::new(json)),
        };
        *self.latest.lock().expect("no holder panics") = Some(Arc::new(data));
    }
}

fn answer(request: &Request<Body>, latest: &Latest) -> Response<Body> {
    let header = |name| request.headers().get(name).map(|it| it.as_bytes());
    let host = header(HOST).and_then(|it| Authority::try_from(it).ok());
    let is_own = |host: &str| OWN_NAMES.iter().any(|it| it.eq_ignore_ascii_case(host));
    let response = Response::builder()
        .header(CACHE_CONTROL, "no-store")
        .header("x-content-type-options", "nosniff")
        .header("x-frame-options", "DENY")
        .header("cross-origin-resource-policy", "same-origin");
    let (response, body) = match request.uri().path() {
        _ if !host.is_some_and(|it| is_own(it.host())) => {
            (response.status(StatusCode::FORBIDDEN), None)
        }
        _ if request.method() != Method::GET => (
            response
                .status(StatusCode::METHOD_NOT_ALLOWED)
                .header(ALLOW, "GET"),
            None,
        ),
        "/" => (
            response.header(CONTENT_TYPE, "text/html; charset=utf-8"),
            Some(inspector::live_page()),
        ),
        "/data" => {
            let data = latest.lock().expect("no holder panics").clone();
            match data {
                None => (response.status(StatusCode::NO_CONTENT), None),
                Some(data) if header(IF_NONE_MATCH) == Some(data.etag.as_bytes()) => {
                    (response.status(StatusCode::NOT_MODIFIED), None)
                }
                Some(data) => {
                    let response = response.header(CONTENT_TYPE, "application/json");
                    (response.header(ETAG, &data.etag), Some(data.json.clone()))
                }
            }
        }
        _ => (response.status(StatusCode::NOT_FOUND), None),
    };
    (response.body(body.map_or_else(Body::empty, Body::from))).expect("the headers are valid")
}
