//! From a server's name to a TCP connection, though some of its addresses be silent.

use std::convert::Infallible;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;
use std::{future, io};

use hyper_util::client::legacy::connect::HttpConnector;
use peks_proto::ServerName;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;
use tonic::transport::Uri;
use tower::{BoxError, ServiceExt};

/// A resolver waits 5 s for each name server that is down.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(20);
/// The time for connecting, which the addresses of one family share.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The least that one address gets, in which a lost packet is sent again twice.
const ADDRESS_TIMEOUT: Duration = Duration::from_secs(4);

/// Looks a name up, and connects.
pub(crate) async fn dial(name: &ServerName, has_tls: bool) -> Result<TcpStream, BoxError> {
    let found = timeout(LOOKUP_TIMEOUT, lookup_host((name.host(), name.port()))).await;
    let found = found.map_err(|_| io::Error::other("no name server answers"))??;
    connect(allowed(found.collect(), has_tls)?).await
}

/// Whether a name can be dialled without TLS, and each address that would be tried passes a test.
pub(crate) fn reaches_only(name: &ServerName, passes: impl Fn(SocketAddr) -> bool) -> bool {
    let found = (name.host(), name.port()).to_socket_addrs();
    found.is_ok_and(|found| all_pass(found.collect(), passes))
}

fn all_pass(found: Vec<SocketAddr>, passes: impl Fn(SocketAddr) -> bool) -> bool {
    allowed(found, false).is_ok_and(|addresses| addresses.into_iter().all(passes))
}

/// What is plain stays on loopback, whatever the resolver says of `localhost`.
fn allowed(mut addresses: Vec<SocketAddr>, has_tls: bool) -> Result<Vec<SocketAddr>, &'static str> {
    addresses.retain(|address| has_tls || address.ip().is_loopback());
    if addresses.is_empty() { Err("its name has no address on loopback") } else { Ok(addresses) }
}

/// Happy Eyeballs: IPv6 and IPv4 race, and the addresses of each are tried in turn.
async fn connect(addresses: Vec<SocketAddr>) -> Result<TcpStream, BoxError> {
    let ipv4 = addresses.iter().filter(|address| address.is_ipv4()).count();
    let most_of_a_family = ipv4.max(addresses.len() - ipv4) as u32;
    let resolver = tower::service_fn(move |_| {
        future::ready(Ok::<_, Infallible>(addresses.clone().into_iter()))
    });
    let mut connector = HttpConnector::new_with_resolver(resolver);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT.max(ADDRESS_TIMEOUT * most_of_a_family)));
    connector.set_nodelay(true);
    // Our resolver ignores this host. The URI has no port, so each address keeps its own.
    Ok(connector.oneshot(Uri::from_static("http://resolved")).await?.into_inner())
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use socket2::SockRef;

    use super::*;

    /// A listener whose backlog is full, so that the kernel drops further attempts to connect.
    fn silent(host: &str) -> io::Result<(TcpListener, Vec<TcpStream>)> {
        let listener = TcpListener::bind((host, 0))?;
        SockRef::from(&listener).listen(0)?;
        let address = listener.local_addr()?;
        let attempt = || TcpStream::connect_timeout(&address, Duration::from_millis(300)).ok();
        Ok((listener, std::iter::from_fn(attempt).collect()))
    }

    async fn falls_back_from(first: &TcpListener) {
        let second = TcpListener::bind("127.0.0.1:0").unwrap();
        let addresses = [first, &second].map(|listener| listener.local_addr().unwrap());
        let stream = connect(addresses.into()).await.unwrap();
        assert_eq!(stream.peer_addr().unwrap(), addresses[1]);
    }

    #[tokio::test]
    async fn a_silent_address_gives_way_to_the_next() {
        let (listener, _backlog) = silent("127.0.0.1").unwrap();
        falls_back_from(&listener).await;
    }

    #[tokio::test]
    async fn silent_ipv6_gives_way_to_ipv4() {
        // Some containers have no IPv6.
        if let Ok((listener, _backlog)) = silent("::1") {
            falls_back_from(&listener).await;
        }
    }

    #[test]
    fn every_address_that_would_be_tried_must_pass() {
        let [remote, ipv4, ipv6] =
            ["192.0.2.1:7", "127.0.0.1:7", "[::1]:7"].map(|text| text.parse().unwrap());
        let is_ipv4 = |address| address == ipv4;
        assert!(all_pass(vec![remote, ipv4], is_ipv4));
        assert!(!all_pass(vec![ipv4, ipv6], is_ipv4));
        assert!(!all_pass(vec![remote], |_| true));
    }

    #[test]
    fn only_tls_may_leave_loopback() {
        let [remote, local] = ["192.0.2.1:7", "127.0.0.1:7"].map(|text| text.parse().unwrap());
        assert_eq!(allowed(vec![remote, local], true), Ok(vec![remote, local]));
        assert_eq!(allowed(vec![remote, local], false), Ok(vec![local]));
        assert!(allowed(vec![remote], false).is_err());
    }
}
