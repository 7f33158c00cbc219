//! What the server does in a search, and what it gets to see.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use peks::*;
use peks_store::{Condition, Search, Store};

use crate::world::{World, key, mail, owner_without_index, tree};

/// A second server on a world's data, behind a relay that keeps all that passes through it.
struct Wiretap {
    place: Place,
    _server: peks_server::Handle,
    sent: Arc<Mutex<Vec<u8>>>,
    received: Arc<Mutex<Vec<u8>>>,
}

impl Wiretap {
    fn before(world: &World) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = peks_server::Config::on_loopback(world.path("store"));
        config.names = vec![listener.local_addr().unwrap().to_string()];
        let _server = peks_server::start(&config).unwrap();
        let address = _server.url().trim_start_matches("http://").to_owned();
        let place = Place::server(format!("http://{}", config.names[0]));
        let tap = Self { place, _server, sent: Arc::default(), received: Arc::default() };
        let logs = [tap.sent.clone(), tap.received.clone()];
        thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let server = TcpStream::connect(&address).unwrap();
                for ((from, to), log) in
                    [(&client, &server), (&server, &client)].iter().zip(logs.clone())
                {
                    let mut from = from.try_clone().unwrap();
                    let mut to = to.try_clone().unwrap();
                    thread::spawn(move || {
                        let mut buffer = [0; 1 << 16];
                        while let Ok(len @ 1..) = from.read(&mut buffer) {
                            log.lock().unwrap().extend(&buffer[..len]);
                            let _ = to.write_all(&buffer[..len]);
                        }
                        let _ = to.shutdown(Shutdown::Write);
                    });
                }
            }
        });
        tap
    }
}

fn holds(haystack: &[u8], needle: &[u8]) -> bool {
    haystack.windows(needle.len()).any(|window| window == needle)
}

#[test]
fn the_server_returns_exactly_the_records_with_the_required_words() {
    let world = World::served();
    // Among 3,000 words, two lie in different bundles five times in six.
    let filler: String = (0..3000).map(|n| format!("w{n} ")).collect();
    let words = ["heron egret", "heron", "egret", "stork"];
    for n in 0..16 {
        world.write(&format!("{n:02}.txt"), format!("{filler} {}", words[n % 4]));
    }
    world.put();
    let ids: Vec<_> = world.files().iter().map(File::id).collect();

    let Place::Server(url, _) = &world.place else { panic!("not a server") };
    let options = ServerOptions::default().with_owner(Some(&key()));
    let client = peks_client::Client::new(url, options).unwrap();
    let returned = |condition| {
        let trapdoors = ["heron", "egret"].map(|word| trapdoor(&key(), word, None).unwrap());
        let pages =
            client.search(Search::new(key().inbox(), condition, vec![trapdoors.to_vec()])).unwrap();
        let hits = pages.flat_map(|page| page.unwrap().hits);
        hits.map(|hit| hit.envelope.preamble.id).collect::<Vec<_>>()
    };
    let of_kinds = |kinds| (0..16).filter(|n| n % 4 < kinds).map(|n| ids[n]).collect::<Vec<_>>();
    let both = vec![Condition::Keyword(0), Condition::Keyword(1)];
    assert_eq!(returned(Condition::All(both.clone())), of_kinds(1));
    assert_eq!(returned(Condition::Any(both)), of_kinds(3));
}

#[test]
fn counting_mail_by_words_fetches_no_body() {
    let world = World::served();
    let body = "heron egret ".repeat(5000);
    world.sender.put("a.eml", mail("Birds", &body).as_bytes()).unwrap();
    let downloaded = |query: &str| {
        let tap = Wiretap::before(&world);
        let owner = owner_without_index(&tap.place, key());
        let query = Query::parse(query).unwrap();
        let found = owner.search_with(&query, &SearchOptions::default()).unwrap().all().unwrap();
        assert_eq!(found.hits.len(), 1);
        tap.received.lock().unwrap().len()
    };
    assert!(downloaded("heron (egret OR stork) NOT crane subject:birds") < body.len() / 10);
    assert!(downloaded("\"heron egret\"") > body.len());
}

#[test]
fn nothing_private_reaches_the_wire_or_the_store() {
    let world = World::served();
    let tap = Wiretap::before(&world);
    let public = key().public_key().unwrap();
    let encoded = peks_file::armor::decode(public.to_text().as_bytes()).unwrap().data;
    world.write("quarterly.eml", mail("Xylophone", "kingfisher"));
    let mut options = PutOptions::default();
    options.source = "greenhouse".into();
    options.keywords = vec!["marmalade".into()];
    Sender::new(&tap.place, public)
        .unwrap()
        .put_paths(&[world.input("")], &options, |_| {})
        .unwrap();
    let found = owner_without_index(&tap.place, key()).search("kingfisher marmalade").unwrap();
    assert_eq!(found.hits.len(), 1);

    let words = ["quarterly", "Xylophone", "xylophone", "kingfisher", "greenhouse", "marmalade"];
    // After its first 35 bytes, which hold the inbox id, the public key is keys and the salt.
    let private = words.iter().map(|word| word.as_bytes()).chain(encoded[35..].chunks_exact(16));
    let store: Vec<u8> =
        tree(&world.path("store")).into_iter().flat_map(|(_, bytes)| bytes).collect();
    let sent = tap.sent.lock().unwrap();
    for seen in [&store, &*sent] {
        assert!(holds(seen, found.hits[0].record.id().as_bytes()), "the probe is blind");
        let pieces: std::collections::HashSet<_> = seen.windows(9).collect();
        assert!(private.clone().all(|needle| !pieces.contains(&needle[..9])));
    }
}

#[test]
fn a_query_that_cannot_be_narrowed_states_the_download() {
    for world in World::both() {
        world.sender.put("a.txt", &[b'x'; 5000][..]).unwrap();
        let Err(Error::NeedsScan { records: 1, download_len, .. }) =
            world.owner.search("NOT heron")
        else {
            panic!("the query ran");
        };
        assert!((5000..10_000).contains(&download_len));
        assert_eq!(world.find("NOT heron"), ["a.txt"]);
    }
}

#[test]
fn every_suite_searches_rightly_through_a_server() {
    for &suite in Suite::all() {
        let world = World::new(crate::world::generate(suite), true);
        let mut options = PutOptions::default();
        options.only_keywords = true;
        for (name, keywords) in [("a", "heron egret"), ("b", "heron"), ("c", "stork")] {
            options.keywords = vec![keywords.into()];
            world.sender.put_with(name, &b"crane"[..], &options, |_| {}).unwrap();
        }
        assert_eq!(world.find("heron"), ["a", "b"], "{suite}");
        assert_eq!(world.find("heron egret OR stork OR crane"), ["a", "c"], "{suite}");
        assert_eq!(world.texts(), ["crane"; 3], "{suite}");
    }
}

#[test]
fn a_server_that_is_down_is_worth_retrying() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let place = Place::server(format!("http://{address}"));
    let put = Sender::new(&place, key().public_key().unwrap()).unwrap().put("a", &b"heron"[..]);
    assert!(put.unwrap_err().is_temporary());
    assert!(owner_without_index(&place, key()).search("heron").unwrap_err().is_temporary());
}
