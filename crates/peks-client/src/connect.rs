//! From a URL to a channel, and what to say when that channel fails.

use std::error::Error as _;
use std::sync::Arc;
use std::{io, iter, time::Duration};

use hyper_util::rt::TokioIo;
use peks_proto::{NO_PING_TIMEOUT, ServerName};
use peks_store::Error;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{Request, Response};
use tonic::transport::Endpoint;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use crate::dial::dial;
use crate::tls::{self, Trust};
use crate::watchdog::Watchdog;
use crate::{Options, proxy};

/// During a call, a quiet server is pinged this often, so that the watchdog hears from it.
const PING_INTERVAL: Duration = Duration::from_secs(3);
/// The most that a stream holds for a caller who is slow to read it.
const STREAM_WINDOW: u32 = 2 << 20;
/// So wide that streams left unread never block the others.
const CONNECTION_WINDOW: u32 = 1 << 30;

pub(crate) type Channel = BoxCloneSyncService<Request<Body>, Response<Body>, Status>;

/// The server that the user named.
pub(crate) struct Target {
    pub(crate) url: String,
    pub(crate) name: ServerName,
    pub(crate) tls: bool,
}

impl Target {
    /// Reads a URL. `trusts` says whether the user gave a pin or an authority.
    pub(crate) fn parse(url: &str, trusts: bool) -> Result<Self, Error> {
        let url = url.trim().trim_end_matches('/').to_ascii_lowercase();
        let (scheme, rest) = url.split_once("://").unwrap_or(("", &url));
        let name = ServerName::parse(rest, if scheme == "http" { 80 } else { 443 })?;
        let refuse = |why: &str| Err(Error::Invalid(format!("{why}; use https://{name}")));
        let tls = match scheme {
            "https" => true,
            "" => trusts || !name.is_loopback(),
            "http" if !name.is_loopback() => {
                return refuse("http:// would show tokens and trapdoors to the network");
            }
            "http" if trusts => return refuse("http:// has no certificate to check"),
            "http" => false,
            _ => return refuse("the URL has an unknown scheme"),
        };
        Ok(Self { url: format!("{}://{name}", if tls { "https" } else { "http" }), name, tls })
    }
}

/// A channel that connects when it is first used.
pub(crate) fn channel(
    target: &Target,
    options: &Options,
    watchdog: Arc<Watchdog>,
) -> Result<Channel, Error> {
    let invalid = || Error::Invalid(format!("{} is not a URL", target.url));
    // The endpoint is plain, so that tonic leaves TLS to us whichever features it has.
    let endpoint = Endpoint::from_shared(format!("http://{}", target.name))
        .map_err(|_| invalid())?
        .origin(target.url.parse().map_err(|_| invalid())?)
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(NO_PING_TIMEOUT)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_frame_size(peks_proto::PIECE_LEN as u32);
    let name = target.name.clone();
    let has_tls = target.tls;
    let open_socket = move || {
        let name = name.clone();
        let watchdog = watchdog.clone();
        async move { dial(&name, has_tls).await.map(|stream| watchdog.watch(stream)) }
    };
    let channel = if has_tls {
        let trust = Trust::of(options)?;
        let host = rustls::pki_types::ServerName::try_from(target.name.host().to_owned());
        let host = host.map_err(|_| invalid())?;
        endpoint.connect_with_connector_lazy(tower::service_fn(move |_| {
            let connector = trust.connector();
            let host = host.clone();
            let socket = open_socket();
            async move {
                let stream = connector?.connect(host, socket.await?).await?;
                Ok::<_, BoxError>(TokioIo::new(stream))
            }
        }))
    } else {
        endpoint.connect_with_connector_lazy(tower::service_fn(move |_| {
            let socket = open_socket();
            async move { socket.await.map(TokioIo::new) }
        }))
    };
    let channel = channel.map_err(|error| Status::from_error(error.into()));
    Ok(Channel::new(channel.map_result(|response| proxy::screen(response?))))
}

/// The error for a status that comes from the connection. `None` if the server itself sent it.
pub(crate) fn failure(status: &Status, target: &Target) -> Option<Error> {
    let url = &target.url;
    let cause = iter::successors(status.source(), |&error| error.source()).last()?;
    if let Some(error) = cause.downcast_ref::<Error>() {
        return Some(error.clone());
    }
    let http2 = cause.downcast_ref::<h2::Error>();
    let io = cause.downcast_ref::<io::Error>().or_else(|| http2?.get_io());
    let tls = io.and_then(|error| error.get_ref()?.downcast_ref());
    if let Some(why) = tls.and_then(tls::refusal) {
        return Some(Error::Denied(format!("{url} {why}")));
    }
    // Read as a frame, the `HTT` that starts an answer in HTTP/1 is a length of 4.7 MB.
    if http2.and_then(h2::Error::reason) == Some(h2::Reason::FRAME_SIZE_ERROR) {
        return Some(Error::Denied(format!("{url} {}", proxy::NO_HTTP2)));
    }
    // The libraries word these for programmers.
    let cause = match io.map(io::Error::kind) {
        Some(io::ErrorKind::UnexpectedEof) => "it closed the connection".into(),
        Some(io::ErrorKind::TimedOut) => "it does not answer".into(),
        _ => cause.to_string(),
    };
    Some(Error::Unavailable(format!(
        "cannot reach {url}: {cause}; check that the server is running, {} TLS, and try again",
        if target.tls { "with" } else { "without" }
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_goes_without_tls() {
        let url = |text, trusts| Target::parse(text, trusts).map(|target| target.url).ok();
        for (text, trusts, expected) in [
            ("HTTP://LocalHost:7/\n", false, Some("http://localhost:7")),
            ("[::1]:7", false, Some("http://[::1]:7")),
            ("127.0.0.1:7", true, Some("https://127.0.0.1:7")),
            ("peks.example.org", false, Some("https://peks.example.org:443")),
            ("http://127.0.0.1:7", true, None),
            ("http://192.0.2.1:7", false, None),
            ("http://localhost.example.org", false, None),
            ("http://localhost@example.org", false, None),
            ("https://example.org/path", false, None),
            ("ftp://localhost", false, None),
        ] {
            assert_eq!(url(text, trusts).as_deref(), expected, "{text}");
        }
    }
}
