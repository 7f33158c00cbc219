//! Which way a search goes, and what may be downloaded unasked.

use peks::*;

use crate::world::{World, keeping_state, key, mail, mail_with_attachment};

fn owner_of(world: &World, route: Route, download_limit: u64) -> Owner {
    let mut options = keeping_state(&world.path("index"), route);
    options.download_limit = download_limit;
    Owner::with_options(&world.place, key(), options).unwrap()
}

/// Only an index answers a bare negation without leave to scan.
fn uses_index(owner: &Owner) -> bool {
    match owner.search("NOT egret") {
        Err(Error::NeedsScan { .. }) => false,
        found => found.unwrap().hits.len() == 1,
    }
}

fn with_one_file(world: World) -> World {
    world.sender.put("a.txt", &b"heron"[..]).unwrap();
    world
}

#[test]
fn an_index_is_used_wherever_the_inbox_is_unless_trapdoors_are_asked_for() {
    for world in World::both().map(with_one_file) {
        let owner = owner_of(&world, Route::Private, 0);
        owner.update_index().unwrap();
        assert!(uses_index(&owner));
        assert!(!uses_index(&owner.with_route(Route::Trapdoors)));
        // The limit is only for an index that nobody has asked for.
        world.sender.put("b.txt", &b"heron"[..]).unwrap();
        assert_eq!(owner.search("heron").unwrap().hits.len(), 2);
    }
}

#[test]
fn without_an_index_a_local_store_runs_test() {
    let world = with_one_file(World::local());
    let owner = owner_of(&world, Route::Private, 1 << 20);
    assert!(!uses_index(&owner));
    assert_eq!(owner.search("heron").unwrap().hits.len(), 1);
    assert!(!world.path("index").exists());
}

/// The server's lock lies in the user's folder, so this runs again as a user with another home.
#[cfg(unix)]
#[test]
fn without_an_index_the_users_own_server_runs_test() {
    const HAS_OWN_HOME: &str = "PEKS_TEST_HAS_OWN_HOME";
    if std::env::var_os(HAS_OWN_HOME).is_none() {
        let home = tempfile::tempdir().unwrap();
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        again.arg("the_users_own_server_runs_test").env(HAS_OWN_HOME, "1");
        let output = again.env("HOME", home.path()).env_remove("XDG_DATA_HOME").output().unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        assert!(report.contains("ok. 1 passed"), "{report}");
        return;
    }
    let world = with_one_file(World::served());
    let Place::Server(url, _) = &world.place else { panic!("not a server") };
    let lock = peks_proto::AddressLock::take(url.replace("http://", "").parse().unwrap()).unwrap();
    let owner = Owner::new(&world.place, key()).unwrap();
    assert!(!uses_index(&owner));
    // The second is for the notes of enrolments.
    assert_eq!(world.calls("Search", || drop(owner.search("heron").unwrap())), 2);

    // A search that has begun sends no trapdoor to whatever has the address afterwards.
    let query = Query::parse("heron").unwrap();
    let batches = owner.search_with(&query, &SearchOptions::default()).unwrap();
    drop(lock);
    assert_eq!(world.calls("Search", || assert!(batches.all().unwrap_err().is_temporary())), 0);
    assert!(uses_index(&owner));
}

#[test]
fn at_any_other_server_an_index_is_built_within_the_limit() {
    let world = with_one_file(World::served());
    let searches = world.calls("Search", || {
        let limited = owner_of(&world, Route::Private, 100);
        let error = limited.search("heron").unwrap_err();
        assert!(matches!(error, Error::TooLargeToIndex { len: 101.. }));
        let message = error.to_string();
        assert!(message.contains("`peks index`") && message.contains("--trapdoors"), "{message}");
        assert!(!world.path("index").exists());

        assert!(uses_index(&owner_of(&world, Route::Private, 1 << 20)));
        assert!(uses_index(&limited));
    });
    assert_eq!(searches, 0);
}

#[test]
fn a_file_that_is_named_by_its_id_needs_no_index() {
    let world = with_one_file(World::served());
    let id = world.files()[0].id().to_string();
    let owner = owner_of(&world, Route::Private, 1 << 20);
    let mut bytes = Vec::new();
    owner.read(&owner.file(&id).unwrap(), &mut bytes).unwrap();
    assert_eq!(bytes, b"heron");
    owner.delete(&[id]).unwrap();
    assert!(owner.is_empty().unwrap() && !world.path("index").exists());
}

#[test]
fn an_export_that_would_pass_the_limit_stops_before_it_fetches() {
    let query = Query::parse("heron").unwrap();
    let mut options = SearchOptions::default();
    let fill = |world: &World| {
        world.sender.put("a.bin", &[0; 200_000][..]).unwrap();
        let moment = Timestamp::now();
        world.sender.put("heron.bin", &[0; 5000][..]).unwrap();
        (owner_of(world, Route::Private, 100_000), moment)
    };
    // There is nothing to hide from a local store.
    let local = World::local();
    let (owner, _) = fill(&local);
    owner.update_index().unwrap();
    assert_eq!(owner.files_to_export(&query, &options).unwrap().files.len(), 1);

    let world = World::served();
    let (owner, moment) = fill(&world);
    owner.update_index().unwrap();
    let fetches = world.calls("GetBody", || {
        let error = owner.files_to_export(&query, &options).unwrap_err();
        assert!(matches!(error, Error::TooLargeToHide { len: 205_000 }));
        assert!(error.to_string().contains("--trapdoors"));
    });
    assert_eq!(fetches, 0);
    let tested = owner.with_route(Route::Trapdoors);
    assert_eq!(tested.files_to_export(&query, &options).unwrap().files.len(), 1);
    options.since = Some(moment);
    assert_eq!(owner.files_to_export(&query, &options).unwrap().files.len(), 1);
}

#[test]
fn offline_the_index_answers_as_it_is() {
    let world = World::served();
    let offline = owner_of(&world, Route::Offline, 0);
    assert!(matches!(offline.search("heron"), Err(Error::NeedsIndex(_))));

    world.write("a.eml", mail_with_attachment("The grey heron is back."));
    world.write("b.log", "heron\n");
    world.put();
    owner_of(&world, Route::Private, 0).update_index().unwrap();
    world.sender.put("later.eml", mail("Two", "heron").as_bytes()).unwrap();
    world.restart(|| {
        assert_eq!(offline.search("heron").unwrap().hits.len(), 2);
        let files = offline.files().unwrap().files;
        assert_eq!(offline.mail(&files[0]).unwrap().text.trim(), "The grey heron is back.");
        let mut log = Vec::new();
        offline.read(&files[1], &mut log).unwrap();
        assert_eq!(log, b"heron\n");
        assert!(matches!(offline.read(&files[0], Vec::new()), Err(Error::NotInIndex(_))));
        assert!(matches!(offline.delete(&[files[1].id().to_string()]), Err(Error::Offline)));
        // An owner who is online never passes old answers off as current.
        assert!(owner_of(&world, Route::Private, 0).search("heron").unwrap_err().is_temporary());
    });
}
