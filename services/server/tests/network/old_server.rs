//! Answers from a server that knows only version 1 of the record format, in its own words.

use std::net::TcpStream;

use bytes::Bytes;
use http_body_util::Full;
use hyper::server::conn::http2;
use hyper::{Response, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use jiff::Timestamp;
use peks_client::{Client, Options};
use peks_proto::{RECORD_VERSION_KEY, pieces::cut_page};
use peks_server::Error;
use peks_store::testing::{Owner, Sample, put, replace};
use peks_store::{Changes, Cursor, Hit, Page, Search, Store};
use prost::Message;
use tonic::Status;

use crate::proxy::client_of;

type Answer = Response<Full<Bytes>>;

#[tokio::main(flavor = "current_thread")]
async fn serve(stream: TcpStream, answer: Answer) {
    stream.set_nonblocking(true).unwrap();
    let stream = TokioIo::new(tokio::net::TcpStream::from_std(stream).unwrap());
    let service = service_fn(|_| std::future::ready(Ok::<_, Error>(answer.clone())));
    // The client may leave in any way.
    let _ = http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await;
}

/// The owner's client of a server that gives this answer to every call.
fn answering(owner: &Owner, answer: Answer) -> Client {
    let options = Options::default().with_owner(Some(&owner.key));
    client_of(options, move |stream| serve(stream, answer))
}

/// The start of an answer to a search, with one hit.
fn page_of(record: &Sample) -> Answer {
    let hit = Hit::new(record.searchable().envelope, Timestamp::now(), None);
    let message = cut_page(Page::new(vec![hit], Vec::new(), Cursor(vec![1])))[0].encode_to_vec();
    let frame = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    Response::builder().header("content-type", "application/grpc").body(frame.into()).unwrap()
}

fn first_page(client: &Client, search: Search) -> Result<Page, Error> {
    client.search(search)?.next().unwrap()
}

#[track_caller]
fn assert_says_upgrade<T: std::fmt::Debug>(outcome: Result<T, Error>) {
    let says_so = matches!(&outcome, Err(Error::Denied(why)) if why.contains("upgrade the server"));
    assert!(says_so, "{outcome:?}");
}

#[test]
fn what_it_lacks_or_refuses_is_blamed_on_its_age() {
    let owner = Owner::quick();
    let record = owner.record(&[], 9);
    let client = answering(&owner, Status::unimplemented("").into_http());
    assert_says_upgrade(client.text(owner.inbox(), record.id));
    assert_says_upgrade(replace(&client, owner.inbox(), &[(&record, &record)]));
    assert_says_upgrade(client.withdraw(owner.inbox(), &[record.id]));
    let feed = client.changes(Changes::new(owner.inbox(), None)).map(drop);
    assert!(matches!(&feed, Err(error) if error.to_string().contains("--trapdoors")), "{feed:?}");
    assert_says_upgrade(feed);

    for refusal in [
        Status::invalid_argument(
            "a record was refused: it has format version 2, which this release does not know; \
             upgrade peks",
        ),
        Status::permission_denied(
            "senders need a token; get one from the operator, and give --token-file",
        ),
    ] {
        assert_says_upgrade(put(&answering(&owner, refusal.into_http()), [&owner.event()]));
    }
}

#[test]
fn only_the_searches_that_it_gets_right_are_believed() {
    let owner = Owner::quick();
    let client = answering(&owner, page_of(&owner.record(&[], 9)));
    assert_eq!(client.search(Search::notes(owner.inbox())).unwrap().count(), 0);
    assert_says_upgrade(first_page(&client, Search { rules: 2..=2, ..owner.word("heron") }));
    let page = first_page(&client, Search { rules: 1..=2, ..owner.word("heron") });
    assert_eq!(page.unwrap().hits.len(), 1);
}

#[test]
fn no_server_can_pass_a_document_for_a_note_or_the_reverse() {
    let owner = Owner::quick();
    for (record, search) in
        [(owner.record(&[], 9), Search::notes(owner.inbox())), (owner.event(), owner.everything())]
    {
        let mut answer = page_of(&record);
        answer.headers_mut().insert(RECORD_VERSION_KEY, 2.into());
        let refusal = first_page(&answering(&owner, answer), search);
        assert!(matches!(refusal, Err(Error::Broken(why)) if why.contains("wrong kind")));
    }
}
