//! Connections: accepting them, TLS, HTTP/2, and closing the idle.

mod receipts;

use std::net::{IpAddr, Ipv6Addr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use peks_proto::{NO_PING_TIMEOUT, Socket, Traffic};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;
use tonic::service::Routes;

use self::receipts::Receipts;
use crate::rpc::guard::Guard;
use crate::server::State;

/// How far a TLS handshake may fall behind the floor, and how long a stranger can make one last.
const HANDSHAKE: Duration = Duration::from_secs(10);
const MAX_HANDSHAKE: Duration = Duration::from_mins(1);
/// For how many periods of `limits.idle` what was written may be on its way. A kernel takes up to
/// 4 MiB at once, which is nine minutes at 64 kbit/s.
const TRANSIT_PERIODS: u32 = 10;
/// How long the calls of a closing connection have to finish.
const GRACE: Duration = Duration::from_secs(10);
/// The most that one upload, and one connection, holds unread in memory.
const STREAM_WINDOW: u32 = 1 << 20;
const CONNECTION_WINDOW: u32 = 4 << 20;

/// Serves until the server stops, and then until its connections have closed.
pub(crate) async fn serve(listener: TcpListener, state: Arc<State>, routes: Routes) {
    let tasks = TaskTracker::new();
    while let Some(accepted) = state.stop.run_until_cancelled(listener.accept()).await {
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let Some(permit) = state.connections.take(holder(peer.ip(), state.behind_proxy)) else {
            state.metrics.refused_connections.inc();
            continue;
        };
        let traffic = Traffic::new(state.limits.idle * TRANSIT_PERIODS);
        let guard = Guard::new(state.clone(), routes.clone(), peer, traffic.clone());
        let state = state.clone();
        tasks.spawn(async move {
            let _permit = permit;
            stream.set_nodelay(true).ok()?;
            let socket = Socket::new(stream, traffic.clone());
            let tls = state.tls.borrow().clone();
            match tls {
                None => converse(socket, &state, guard).await,
                Some(tls) => {
                    let handshake = traffic.unless_stalled(HANDSHAKE, tls.accept(socket));
                    let handshake = timeout(MAX_HANDSHAKE, handshake);
                    let stream = state.stop.run_until_cancelled(handshake).await?.ok()??;
                    let failed = |error: &_| tracing::debug!(%peer, %error, "no TLS handshake");
                    converse(stream.inspect_err(failed).ok()?, &state, guard).await;
                }
            }
            Some(())
        });
    }
    drop(listener);
    tasks.close();
    tasks.wait().await;
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, state: &State, guard: Arc<Guard>) {
    let idle = state.limits.idle;
    let traffic = &guard.traffic;
    let service = guard.clone();
    let service = hyper::service::service_fn(move |request| service.clone().call(request));
    let without_calls = Arc::strong_count(&guard);
    let mut connection = pin!(
        http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(idle / 2)
            .keep_alive_timeout(NO_PING_TIMEOUT)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(peks_proto::PIECE_LEN as u32)
            .serve_connection(TokioIo::new(Receipts::new(stream, traffic.clone())), service)
    );
    let unused = async {
        // Each open call holds a reference to the guard, in its pass.
        let mut was_busy = true;
        while was_busy {
            was_busy = Arc::strong_count(&guard) > without_calls;
            let admitted = guard.admitted();
            sleep(idle).await;
            was_busy |= guard.admitted() > admitted;
        }
    };
    tokio::select! {
        _ = &mut connection => return,
        _ = dead(traffic, idle) => return,
        _ = guard.stalled.cancelled() => {}
        _ = state.stop.run_until_cancelled(unused) => {}
    }
    connection.as_mut().graceful_shutdown();
    let is_open = timeout(GRACE, &mut connection).await.is_err();
    // A call ends when its last message is queued, which can be minutes before that arrives. Only
    // a client that has shown credentials is waited for. However it ends is the client's business.
    if is_open && guard.admitted() > 0 {
        state.stop.run_until_cancelled(traffic.unless_stalled(idle, connection)).await;
    }
}

/// Waits for a whole period in which the peer, though it was pinged, has given no sign of life.
async fn dead(traffic: &Traffic, idle: Duration) {
    loop {
        let before = traffic.signs_of_life();
        traffic.stalled(idle).await;
        if traffic.signs_of_life() == before {
            return;
        }
    }
}

/// Whose share a connection comes from: an IPv4 address or an IPv6 network. Through a proxy or
/// from this machine, many clients have one address.
fn holder(address: IpAddr, behind_proxy: bool) -> Option<IpAddr> {
    match address.to_canonical() {
        address if behind_proxy || address.is_loopback() => None,
        IpAddr::V6(address) => Some(Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into()),
        address => Some(address),
    }
}
