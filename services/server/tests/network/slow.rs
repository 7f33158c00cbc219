//! Links that are slow, that trickle, and that die.

use std::io::{self, Read};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use peks_client::{Client, Options};
use peks_proto::{FLOOR, MAX_IDS};
use peks_record::RecordId;
use peks_server::{Error, Tls};
use peks_store::testing::{Owner, Sample, body, find, put};
use peks_store::{Condition, IfDeleted, Presence, Search, Store};

use crate::Site;
use crate::relay::Relay;

/// 64 kbit/s, in bytes a second.
const SLOWEST: usize = 8000;

/// Each case outlasts a timer of the client's, asleep, so they all run at once.
#[test]
fn a_slow_link_works_and_a_dead_one_is_given_up() {
    macro_rules! at_once {
        ($($case:ident,)*) => {
            thread::scope(|scope| {$(
                let thread = thread::Builder::new().name(stringify!($case).into());
                thread.spawn_scoped(scope, $case).unwrap();
            )*})
        };
    }
    at_once!(
        a_put_outlasts_the_timers,
        a_get_outlasts_the_timers,
        the_most_ids_are_asked_about,
        the_most_trapdoors_find_a_large_hit,
        a_watch_gets_a_large_hit,
        several_bodies_share_a_connection,
        a_client_gives_up_an_upload_on_a_dead_link_and_connects_again,
        both_ends_give_up_a_watch_on_a_dead_link,
        a_client_gives_up_a_handshake_with_no_answer,
        the_server_sheds_requests_that_trickle,
    );
}

/// A server with TLS and little patience, behind a relay.
struct Link {
    site: Site,
    relay: Relay,
    owner: Owner,
    /// The relay's.
    url: String,
}

impl Link {
    fn new(rate: usize) -> Self {
        Self::with(rate, Tls::SelfSigned)
    }

    fn with(rate: usize, tls: Tls) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let name = listener.local_addr().unwrap().to_string();
        let site = Site::new(|config| {
            config.tls = tls;
            config.names = vec![name.clone()];
            config.limits.idle = Duration::from_secs(3);
            // One inbox can have half.
            config.limits.watches = 2;
        });
        let (scheme, address) = site.url().split_once("://").unwrap();
        let url = format!("{scheme}://{name}");
        let relay = Relay::start(listener, address, rate);
        Self { site, relay, owner: Owner::quick(), url }
    }

    fn client(&self, url: &str) -> Client {
        let options = Options::default().trusting(Some(self.site.data().pin().unwrap()), None);
        Client::new(url, options.with_owner(Some(&self.owner.key))).unwrap()
    }

    fn far(&self) -> Client {
        self.client(&self.url)
    }

    fn near(&self) -> Client {
        self.client(self.site.url())
    }

    /// Stores a record without crossing the link.
    fn store(&self, len: usize) -> Sample {
        let record = self.owner.record(&["heron"], len);
        put(&self.near(), [&record]).unwrap();
        record
    }

    fn watch(&self) -> Search {
        let mut search = self.owner.word("heron");
        search.follow = true;
        search.bodies = true;
        search
    }
}

#[track_caller]
fn assert_passing_failure<T>(outcome: Result<T, Error>, cause: &str) {
    let outcome = outcome.map(drop);
    assert!(matches!(&outcome, Err(Error::Unavailable(why)) if why.contains(cause)), "{outcome:?}");
}

fn a_put_outlasts_the_timers() {
    let link = Link::new(SLOWEST);
    let record = link.owner.record(&[], 180_000);
    assert_eq!(put(&link.far(), [&record]), Ok(vec![Presence::Absent]));
    assert!(body(&link.near(), link.owner.inbox(), record.id).unwrap() == record.sealed_body());
}

fn a_get_outlasts_the_timers() {
    let link = Link::new(SLOWEST);
    let record = link.store(170_000);
    assert!(body(&link.far(), link.owner.inbox(), record.id).unwrap() == record.sealed_body());
}

fn the_most_ids_are_asked_about() {
    let link = Link::new(SLOWEST);
    let ids = vec![link.store(10).id; MAX_IDS];
    assert!(link.far().presence(link.owner.inbox(), &ids).unwrap() == [Presence::Stored; MAX_IDS]);
}

fn the_most_trapdoors_find_a_large_hit() {
    let link = Link::new(SLOWEST);
    let record = link.store(100_000);
    let mut search = link.owner.search(Condition::Keyword(63), &["heron"; 64]);
    search.bodies = true;
    assert!(find(&link.far(), search).unwrap().hits[0].body == Some(record.sealed_body()));
}

fn a_watch_gets_a_large_hit() {
    let link = Link::new(SLOWEST);
    let pages = link.far().search(link.watch()).unwrap();
    let record = link.store(150_000);
    let hit = pages.flat_map(|page| page.unwrap().hits).next().unwrap();
    assert!(hit.body == Some(record.sealed_body()));
}

/// Each is larger than a stream's window, so the server waits for the client. The last is not read
/// until the others have come.
fn several_bodies_share_a_connection() {
    let link = Link::new(700_000);
    let record = link.store(4 << 20);
    let client = link.far();
    for mut stream in [(); 3].map(|()| client.body(link.owner.inbox(), record.id).unwrap()) {
        let mut body = Vec::new();
        stream.read_to_end(&mut body).unwrap();
        assert!(body == record.sealed_body());
    }
}

fn a_client_gives_up_an_upload_on_a_dead_link_and_connects_again() {
    let link = Link::new(1 << 20);
    let record = link.owner.record(&[], 3 << 20);
    let client = link.far();
    client.presence(link.owner.inbox(), &[]).unwrap();
    link.relay.cut();
    assert_passing_failure(put(&client, [&record]), "sent nothing for 20 s");
    assert_eq!(client.presence(link.owner.inbox(), &[record.id]), Ok(vec![Presence::Absent]));
}

fn both_ends_give_up_a_watch_on_a_dead_link() {
    let link = Link::new(SLOWEST);
    let end = jiff::Timestamp::now() + Duration::from_hours(1);
    let (_, token) = link.near().grant(&link.owner.word("heron"), end, b"").unwrap();
    let options = Options::default().trusting(Some(link.site.data().pin().unwrap()), None);
    let gateway = Client::new(&link.url, options.with_token(Some(token))).unwrap();
    let pages = gateway.follow_grant(None).unwrap();
    assert_passing_failure(link.near().search(link.watch()), "too many");
    link.relay.cut();
    assert_passing_failure(pages.last().unwrap(), "sent nothing for 20 s");
    assert!(link.near().search(link.watch()).is_ok(), "the dead watch has kept its place");
}

fn a_client_gives_up_a_handshake_with_no_answer() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let options = Options::default().trusting(Some("0".repeat(64)), None);
    let client = Client::new(&url, options).unwrap();
    assert_passing_failure(client.put(&mut io::empty(), IfDeleted::Skip), "sent nothing for 20 s");
}

fn the_server_sheds_requests_that_trickle() {
    let link = Link::with(FLOOR as usize / 4, Tls::None);
    let sender = || Client::new(&link.url, Options::default()).unwrap();
    assert_passing_failure(put(&sender(), [&link.owner.record(&[], 10_000)]), "upload stalled");
    let ids = [RecordId::from_bytes([7; 16]); 1000];
    assert_passing_failure(sender().presence(link.owner.inbox(), &ids), "request stalled");
}
