//! Accepts connections, keeps slow and idle ones within bounds, and lets requests finish on shutdown.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::dispatch::Dispatcher;
use super::stalls::Stalls;

/// At about 20 KB each. Further ones wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 16_000;
/// Kept free of sockets, so that a flood of connections cannot stop the store from opening a file.
const RESERVED_FILES: u64 = 128;
/// Closes an idle connection too. It is above the 60 s for which load balancers keep theirs by default.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
/// The request line and headers. API Gateway allows 10 KB.
const MAX_HEAD_BYTES: usize = 32 << 10;
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

pub async fn serve(listener: TcpListener, dispatcher: Dispatcher, stop: impl Future<Output = ()>) {
    let (dispatcher, graceful) = (Arc::new(dispatcher), GracefulShutdown::new());
    let places = Arc::new(Semaphore::new(connection_limit()));
    let stalls = Stalls::among(places.available_permits());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);

    let accept = async {
        while let Ok(place) = places.clone().acquire_owned().await {
            let (stream, peer) = match listener.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                }
            };
            _ = stream.set_nodelay(true);
            let dispatcher = dispatcher.clone();
            let service = service_fn(move |request| {
                let dispatcher = dispatcher.clone();
                async move { Ok::<_, Infallible>(dispatcher.answer(request, peer.ip()).await) }
            });
            let connection = graceful.watch(http.serve_connection(TokioIo::new(stalls.watch(stream)), service));
            tokio::spawn(async move {
                // An error here is the client's: it hung up, stalled or sent something other than HTTP.
                _ = connection.await;
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    drop(listener);
    if tokio::time::timeout(SHUTDOWN_GRACE, graceful.shutdown()).await.is_err() {
        tracing::warn!("stopping with requests unfinished");
    }
}

/// The usual soft limit of 1,024 files would let a few idle clients shut everyone else out.
fn connection_limit() -> usize {
    let wanted = MAX_CONNECTIONS as u64 + RESERVED_FILES;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < wanted) {
        _ = setrlimit(Resource::Nofile, Rlimit { current: Some(maximum.unwrap_or(wanted).min(wanted)), maximum });
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(wanted).min(wanted);
    files.saturating_sub(RESERVED_FILES).max(1) as usize
}
