//! Answers from proxies and web servers. `cargo xtask guides` tries a real nginx.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use hyper::server::conn::http2;
use hyper::{Response, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use peks_client::{Client, Options};
use peks_server::Error;
use peks_store::Store;
use peks_store::testing::{Owner, put};

/// A client of something that serves one connection.
pub(crate) fn client_of(
    options: Options,
    serve: impl FnOnce(TcpStream) + Send + 'static,
) -> Client {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || serve(listener.accept().unwrap().0));
    Client::new(&url, options).unwrap()
}

#[tokio::main(flavor = "current_thread")]
async fn answer_with_a_page(stream: TcpStream, code: u16) {
    stream.set_nonblocking(true).unwrap();
    let stream = TokioIo::new(tokio::net::TcpStream::from_std(stream).unwrap());
    let page = service_fn(|_| async move {
        let response = Response::builder().status(code).header("content-type", "text/html");
        response.body("<html>Sorry</html>".to_owned())
    });
    // The client may leave in any way.
    let _ = http2::Builder::new(TokioExecutor::new()).serve_connection(stream, page).await;
}

#[test]
fn a_page_is_named_and_retried_only_if_that_can_help() {
    let owner = Owner::quick();
    let record = owner.record(&[], 2 << 20);
    for (code, passes, advice) in [
        (200, false, "grpc_pass"),
        (301, false, "redirects"),
        (400, false, "large_client_header_buffers"),
        (401, false, "ask its operator"),
        (403, false, "ask its operator"),
        (404, false, "check the URL"),
        (408, true, "client_body_timeout"),
        (413, false, "client_max_body_size"),
        (429, true, "rate of calls"),
        (502, true, "cannot reach the peks server"),
        (503, true, "cannot reach the peks server"),
        (504, true, "waiting for the peks server"),
    ] {
        let client = client_of(Options::default(), move |stream| answer_with_a_page(stream, code));
        for error in [
            put(&client, [&record]).unwrap_err(),
            client.summary(owner.inbox()).unwrap_err(),
            client.search(owner.everything()).map(drop).unwrap_err(),
        ] {
            let why = match &error {
                Error::Unavailable(why) if passes => why,
                Error::Denied(why) if !passes => why,
                _ => panic!("HTTP {code} gave {error:?}"),
            };
            assert!(why.contains(&format!("HTTP {code}")) && why.contains(advice), "{why}");
        }
    }
}

#[test]
fn a_server_of_http_1_is_named() {
    let client = client_of(Options::default(), |mut stream| {
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        let _ = io::copy(&mut stream, &mut io::sink());
    });
    let error = client.summary(Owner::quick().inbox()).unwrap_err();
    assert!(matches!(&error, Error::Denied(why) if why.contains("HTTP/2")), "{error:?}");
}
