//! What a server receives does not depend on what its client searches for.

use std::collections::BTreeSet;
use std::fs;

use peks::*;
use peks_store::{Condition, Search, Store};
use prost::Message;

use crate::follower::wait_until;
use crate::relay::{Relay, Request};
use crate::world::{World, copy_tree, keeping_state, key, mail, mail_with_attachment, tree};

/// Their hits are: a little of everything, nothing, what a negated word leaves, a large mail, a
/// fragment that has been superseded, a binary file, and a file that has only keywords.
const QUERIES: [&str; 7] =
    ["heron", "absent", "heron NOT egret", "\"grey heron\"", "disk", "name:bin", "marmalade"];

/// Something that a user does with a query. It gives what the user sees.
type Command = fn(&World, &Owner, &Query) -> String;

const COMMANDS: [(&str, Command); 5] =
    [("search", search), ("count", count), ("ls", list), ("show", show), ("export", export)];

fn search(_: &World, owner: &Owner, query: &Query) -> String {
    let mut options = SearchOptions::default();
    options.text = true;
    let hits = owner.search_with(query, &options).unwrap().all().unwrap().hits;
    // The command then asks whether the user has the wrong inbox.
    assert!(!hits.is_empty() || !owner.is_empty().unwrap());
    format!("{hits:?}")
}

fn count(_: &World, owner: &Owner, query: &Query) -> String {
    owner.count(query, &SearchOptions::default()).unwrap().hits.to_string()
}

fn list(_: &World, owner: &Owner, query: &Query) -> String {
    format!("{:?}", owner.files_matching(query, &SearchOptions::default()).unwrap())
}

/// Shows the last mail or log that the query finds, and otherwise tries an id that nothing has.
fn show(world: &World, owner: &Owner, query: &Query) -> String {
    let mut files = world.owner.files_matching(query, &SearchOptions::default()).unwrap().files;
    files.retain(|file| file.first().description().has_searched_body());
    let id = files.last().map_or("0".repeat(32), |file| file.id().to_string());
    match owner.file(&id) {
        Ok(file) if file.first().description().format == Format::Mail => {
            owner.mail(&file).unwrap().text
        }
        Ok(file) => {
            let mut bytes = Vec::new();
            owner.read(&file, &mut bytes).unwrap();
            String::from_utf8(bytes).unwrap()
        }
        Err(error) => error.to_string(),
    }
}

fn export(world: &World, owner: &Owner, query: &Query) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut exporter = owner.exporter(folder.path()).unwrap();
    let mut names = Vec::new();
    for file in owner.files_to_export(query, &SearchOptions::default()).unwrap().files {
        let name = world.input("").join(&file.first().description().name);
        assert!(fs::read(exporter.export(&file).unwrap()).unwrap() == fs::read(&name).unwrap());
        names.push(name);
    }
    format!("{names:?}")
}

fn put_first_half(world: &World) {
    world.write("a.eml", mail("One", "heron egret"));
    world.write("b.bin", [0, 1, 2].repeat(100_000));
    world.write("c.log", "heron\ndisk");
    world.put();
}

fn put_second_half(world: &World) {
    world.append("c.log", " failed\nheron again");
    world.write("d.eml", mail_with_attachment("The grey heron is back."));
    world.write("e.bin", [0]);
    world.put();
    world.write("f.txt", "sweet");
    let mut options = PutOptions::default();
    options.keywords = vec!["marmalade".into()];
    options.only_keywords = true;
    world.sender.put_paths(&[world.input("f.txt")], &options, |_| {}).unwrap();
}

fn owner_behind(relay: &Relay, state: &std::path::Path, route: Route) -> Owner {
    Owner::with_options(&relay.place, key(), keeping_state(state, route)).unwrap()
}

/// Runs a command for each query, each time from the same files of an index, and gives the requests
/// of each run.
fn requests_of(
    (world, relay): (&World, &Relay),
    route: Route,
    state: &[(String, Vec<u8>)],
    command: Command,
    queries: &[&str],
) -> Vec<Vec<Request>> {
    let mut seen = BTreeSet::new();
    let run = |query: &&str| {
        let folder = tempfile::tempdir().unwrap();
        copy_tree(state, folder.path());
        let owner = owner_behind(relay, folder.path(), route);
        relay.take();
        seen.insert(command(world, &owner, &Query::parse(query).unwrap()));
        relay.take()
    };
    let requests = queries.iter().map(run).collect();
    assert!(seen.len() > 1, "the queries must differ in their answers: {seen:?}");
    requests
}

fn methods(requests: &[Request]) -> Vec<&str> {
    requests.iter().map(|request| request.method.as_str()).collect()
}

#[test]
fn a_server_receives_the_same_for_every_query() {
    let world = World::served();
    let relay = Relay::before(&world);
    let updated_index = || {
        owner_behind(&relay, &world.path("index"), Route::Private).update_index().unwrap();
        tree(&world.path("index"))
    };
    put_first_half(&world);
    let outdated = updated_index();
    put_second_half(&world);
    let current = updated_index();

    let same_for_all = |name: &str, state: &[_], command| {
        let mut runs = requests_of((&world, &relay), Route::Private, state, command, &QUERIES);
        for (query, requests) in QUERIES.iter().zip(&runs) {
            assert_eq!(requests, &runs[0], "{name} {query}");
        }
        runs.remove(0)
    };
    assert_eq!(methods(&same_for_all("first", &[], search)), ["GetSummary", "GetChanges"]);
    assert_eq!(methods(&same_for_all("outdated", &outdated, search)), ["GetChanges"]);
    for (name, command) in COMMANDS {
        // An export fetches both binary files, the large mail, and the file with keywords.
        let fetched = ["Locate", "GetBody"].repeat(if name == "export" { 4 } else { 0 });
        let requests = same_for_all(name, &current, command);
        assert_eq!(methods(&requests), [vec!["GetChanges"], fetched].concat(), "{name}");

        let runs =
            requests_of((&world, &relay), Route::Trapdoors, &current, command, &QUERIES[..2]);
        assert_ne!(runs[0], runs[1], "the relay is blind to {name}");
    }
}

#[test]
fn a_watch_makes_the_same_requests_while_its_caller_is_busy_with_a_hit() {
    let world = World::served();
    let queries = ["heron", "absent"].map(|query| Query::parse(query).unwrap());
    // Each has a relay of its own, since they watch side by side.
    let relays = [Relay::before(&world), Relay::before(&world)];
    let owners = [0, 1].map(|n| owner_behind(&relays[n], &world.path("index"), Route::Private));
    let mut watches = [0, 1].map(|n| {
        let bookmark = Bookmark::open(&world.path("watches"), &[&[n as u8]]).unwrap();
        Watch::inbox(&owners[n], &queries[n], &SearchOptions::default(), bookmark)
    });
    for watch in &mut watches {
        assert!(watch.next().unwrap().unwrap().hits.is_empty());
    }

    let mails = [mail("One", "heron"), mail("Two", "egret"), mail_with_attachment("heron")];
    for (number, mail) in mails.iter().enumerate() {
        world.sender.put(&format!("{number}.eml"), mail.as_bytes()).unwrap();
        for owner in &owners {
            let records = || owner.index_status().unwrap().unwrap().records;
            wait_until("the index to have the mail", || records() == number as u64 + 1);
        }
        // The first caller takes its first hit, and then never asks for more. The second goes on.
        if number == 0 {
            assert_eq!(next_hit(&mut watches[0]), "0.eml");
        }
        assert!(watches[1].next().unwrap().unwrap().hits.is_empty());
    }
    let [busy, idle] = relays.each_ref().map(Relay::take);
    assert_eq!(busy, idle);
    assert_eq!(methods(&busy).iter().filter(|&&method| method == "GetChanges").count(), 4);

    // The hits have waited for it.
    assert_eq!(next_hit(&mut watches[0]), "2.eml");
}

fn next_hit(watch: &mut Watch<'_, Found>) -> String {
    let hit = watch.find_map(|found| found.unwrap().hits.pop()).unwrap();
    hit.record.description().name.clone()
}

/// Mail number b holds the words whose numbers have bit b set. The first word has the number 1.
const BITS: usize = 14;
const LIST_LEN: usize = 10_000;

/// The words that a server can name from the requests for one search, given the ids of its mails.
fn named_words(world: &World, mails: &[RecordId], requests: &[Request]) -> BTreeSet<usize> {
    let number = |has: &dyn Fn(RecordId) -> bool| {
        (0..BITS).filter(|&bit| has(mails[bit])).map(|bit| 1 << bit).sum::<usize>()
    };
    // The mails that the client has asked for spell a word,
    let is_asked_for = |id: RecordId| {
        let mut pieces = requests.iter().flat_map(|request| request.body.windows(RecordId::LEN));
        pieces.any(|piece| piece == id.as_bytes())
    };
    let mut numbers = BTreeSet::from([number(&is_asked_for)]);

    // and so do those that a trapdoor matches.
    for request in requests.iter().filter(|request| request.method == "Search") {
        let message = peks_proto::v1::SearchRequest::decode(&request.body[5..]).unwrap();
        let search = Search::try_from(message).unwrap();
        for trapdoor in search.trapdoors.into_iter().flatten() {
            let test = Search::new(search.inbox, Condition::Keyword(0), vec![vec![trapdoor]]);
            let hits = world.store().search(test).unwrap().flat_map(|page| page.unwrap().hits);
            let matched: Vec<_> = hits.map(|hit| hit.envelope.preamble.id).collect();
            numbers.insert(number(&|id| matched.contains(&id)));
        }
    }
    numbers.retain(|number| (1..=LIST_LEN).contains(number));
    numbers
}

#[test]
fn fourteen_mails_name_the_words_of_trapdoors_and_none_by_default() {
    let world = World::served();
    for bit in 0..BITS {
        let numbers = (1..=LIST_LEN).filter(|number| number >> bit & 1 == 1);
        let words: String = numbers.map(|number| format!("w{number}\n")).collect();
        world.write(&format!("{bit:02}.eml"), mail("Offer", &words));
    }
    world.put();
    let mails: Vec<_> = world.files().iter().map(File::id).collect();

    let relay = Relay::before(&world);
    for route in [Route::Trapdoors, Route::Private] {
        let owner = owner_behind(&relay, &world.path("index"), route);
        for words in [&[1][..], &[4711], &[10_000], &[365, 8191]] {
            let query = Vec::from_iter(words.iter().map(|number| format!("w{number}")));
            assert!(!owner.search(&query.join(" OR ")).unwrap().hits.is_empty());
            let named = Vec::from_iter(named_words(&world, &mails, &relay.take()));
            assert_eq!(named, if route == Route::Trapdoors { words } else { &[] });
        }
    }
}

#[test]
fn only_the_records_of_one_call_share_an_encapsulation() {
    let world = World::served();
    for round in ["first", "second"] {
        for number in 0..3 {
            world.write(&format!("{round}-{number}.txt"), "heron");
        }
        assert_eq!(world.calls("Put", || drop(world.put())), 1);
    }
    let pages = world.store().search(Search::everything(key().inbox())).unwrap();
    let hits = pages.flat_map(|page| page.unwrap().hits);
    let encapsulations =
        Vec::from_iter(hits.map(|hit| hit.envelope.to_bytes()[60..][..1120].to_vec()));
    assert_eq!(Vec::from_iter(encapsulations.chunk_by(|a, b| a == b).map(<[_]>::len)), [3, 3]);
}
