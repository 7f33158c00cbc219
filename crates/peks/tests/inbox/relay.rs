//! A TLS endpoint that keeps every request as it has decrypted it, and passes it on to a server.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use peks::{Place, ServerOptions};
use peks_proto::{Pin, proof};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::world::World;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// All of a request but for the owner's proof, which holds the time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Request {
    /// How many connections came before its own, since the last [`take`](Relay::take).
    pub(crate) connection: usize,
    pub(crate) method: String,
    pub(crate) headers: Vec<String>,
    /// Its messages, each after the five bytes that frame it.
    pub(crate) body: Vec<u8>,
}

#[derive(Default)]
struct Log {
    connections: usize,
    requests: Vec<Request>,
}

/// It has a second server on a world's data.
pub(crate) struct Relay {
    pub(crate) place: Place,
    log: Arc<Mutex<Log>>,
    _runtime: Runtime,
    _server: peks_server::Handle,
}

impl Relay {
    pub(crate) fn before(world: &World) -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let name = listener.local_addr().unwrap().to_string();
        let mut config = peks_server::Config::on_loopback(world.path("store"));
        config.names = vec![name.clone()];
        let server = peks_server::start(&config).unwrap();
        let server_address = server.plain_address().unwrap();

        let (acceptor, pin) = self_signed();
        let log = Arc::<Mutex<Log>>::default();
        let shared_log = log.clone();
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, acceptor.clone(), server_address, shared_log.clone()));
            }
        });
        let options = ServerOptions::default().trusting(Some(pin.to_string()), None);
        let place = Place::Server(format!("https://{name}"), options);
        Self { place, log, _runtime: runtime, _server: server }
    }

    /// The requests since the last call, in the order in which they came.
    pub(crate) fn take(&self) -> Vec<Request> {
        std::mem::take(&mut *self.log.lock().unwrap()).requests
    }
}

fn self_signed() -> (TlsAcceptor, Pin) {
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let certificate = made.cert.der().clone();
    let pin = Pin::of(&certificate);
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let mut config = builder.with_single_cert(vec![certificate], key).unwrap();
    config.alpn_protocols = vec![b"h2".to_vec()];
    (Arc::new(config).into(), pin)
}

/// Serves one connection until either end closes it.
async fn relay(
    client: TcpStream,
    acceptor: TlsAcceptor,
    server: SocketAddr,
    log: Arc<Mutex<Log>>,
) -> Result<(), Failure> {
    let connection = {
        let mut log = log.lock().unwrap();
        log.connections += 1;
        log.connections - 1
    };
    let server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (sender, driver) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(server)).await?;
    tokio::spawn(driver);

    let pass_on = service_fn(move |request: hyper::Request<Incoming>| {
        let mut sender = sender.clone();
        let log = log.clone();
        async move {
            let (head, body) = request.into_parts();
            let body = body.collect().await?.to_bytes();
            let headers = head.headers.iter().filter(|(name, _)| *name != proof::KEY);
            log.lock().unwrap().requests.push(Request {
                connection,
                method: head.uri.path().rsplit('/').next().unwrap().into(),
                headers: headers.map(|(name, value)| format!("{name}: {value:?}")).collect(),
                body: body.to_vec(),
            });
            sender.send_request(hyper::Request::from_parts(head, Full::new(body))).await
        }
    });
    let client = TokioIo::new(acceptor.accept(client).await?);
    let builder = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
    Ok(builder.serve_connection(client, pass_on).await?)
}
