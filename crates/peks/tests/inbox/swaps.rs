//! A store shows one sound thing in the place of another.

use std::io::Write;

use jiff::SignedDuration;
use peks::*;
use peks_client::Client;
use peks_local::LocalStore;
use peks_seal::Draft;
use peks_store::{IfDeleted, Pages, Search};

use crate::spy::{Conduct, Result, Spy};
use crate::world::{World, copy_tree, generate, key, stored, tree};

/// It searches one store, and fetches from its own.
struct Lists {
    from: LocalStore,
    times: usize,
}

impl Conduct for Lists {
    fn hook(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn search(&self, _: &LocalStore, search: Search) -> Result<Pages> {
        let pages: Vec<_> = self.from.search(search)?.collect::<Result<_>>()?;
        let count = self.times * pages.len();
        Ok(Box::new(pages.into_iter().cycle().take(count).map(Ok)))
    }
}

fn log_of_two_chunks() -> World {
    let world = World::local();
    for line in ["one heron\n", "two herons\n"] {
        world.append("a.log", line);
        world.put();
    }
    world
}

#[test]
fn a_grants_note_counts_only_beside_its_own_id_and_end() {
    let world = World::served();
    let Place::Server(url, _) = &world.place else { unreachable!() };
    let client = Client::new(url, ServerOptions::default().with_owner(Some(&key()))).unwrap();
    let inbox = key().inbox();
    let until = Timestamp::now() + SignedDuration::from_hours(1);
    let (grant, _) = world.owner.grant("salary", until).unwrap();
    assert_eq!((grant.query.as_deref(), grant.is_confirmed), (Some("salary"), true));

    let listed = |note: &[u8]| {
        let id = client.grant(&Search::everything(inbox), until, note).unwrap().0.id;
        let grant = world.owner.grants().unwrap().into_iter().find(|grant| grant.id == id).unwrap();
        (grant.query, grant.is_confirmed)
    };
    assert_eq!(listed(&client.grants(inbox).unwrap()[0].note), (None, false));

    let sealed = |metadata: &[u8]| {
        let public = key().public_key().unwrap();
        let rng = &mut os_rng();
        let mut note = public.seal(RecordId::random(rng), rng, Vec::new()).unwrap();
        note.write_all(b"urgent").unwrap();
        note.finish(metadata, [""; 0], rng).unwrap()
    };
    assert_eq!(listed(&sealed(&[7; 32])), (None, false));
    // This is a note as the first release made it.
    assert_eq!(listed(&sealed(&[])), (Some("urgent".into()), false));
}

#[test]
fn the_chunk_that_a_merged_one_has_replaced_does_not_pass_for_it() {
    let world = log_of_two_chunks();
    copy_tree(&tree(&world.store_folder()), &world.path("earlier"));
    assert_eq!(world.owner.tidy().unwrap().made, 1);

    let store = Spy::new(&world.path("earlier"), Lists { from: world.store(), times: 1 });
    let owner = Owner::over(store, key(), Route::Trapdoors);
    let outcome = owner.read(&owner.files().unwrap().files[0], &mut Vec::new());
    assert!(matches!(outcome, Err(Error::Replaced(_))), "{outcome:?}");
}

#[test]
fn another_body_of_the_same_length_does_not_pass_for_the_one_that_was_listed() {
    for world in World::both_ways() {
        // An index keeps no body that has no text.
        world.write("a.bin", [0, 1, 2].repeat(50_000));
        world.put();
        let file = world.files().remove(0);
        let inbox = key().inbox();
        let draft = draft_in(&world);
        world.store().delete(inbox, &[file.id()]).unwrap();
        upload(&world, &draft, &[0, 1, 3].repeat(50_000));
        let outcome = world.owner.read(&file, &mut Vec::new());
        assert!(matches!(outcome, Err(Error::Replaced(_))), "{outcome:?}");
    }
}

#[test]
fn a_chunk_that_is_listed_twice_does_not_fork_its_log() {
    let world = log_of_two_chunks();
    let store = Spy::new(&world.store_folder(), Lists { from: world.store(), times: 2 });
    let files = Owner::over(store, key(), Route::Trapdoors).files().unwrap().files;
    assert_eq!(Vec::from_iter(files.iter().map(File::size)), [21]);
}

#[test]
fn a_sound_chunk_that_is_given_up_as_unreadable_takes_nothing_along() {
    let world = log_of_two_chunks();
    let first = world.files()[0].id();
    let unknown = RecordId::from_bytes([7; 16]);
    assert_eq!(world.owner.delete_unreadable(&[first, unknown]).unwrap(), [first]);
    assert_eq!(world.find("herons"), ["a.log:2"]);
    let notes = world.store().search(Search::notes(key().inbox())).unwrap();
    assert_eq!(notes.flat_map(|page| page.unwrap().hits).count(), 0);
}

/// `docs/security.md` describes this, and both ways round it.
#[test]
fn a_co_recipient_can_take_an_id_only_from_a_sender_whose_state_they_share() {
    let rival = World::new(generate(Suite::default()), false);
    rival.write("offer.txt", "ten herons");
    rival.put();
    let inputs = [rival.path("in")];
    let put = |sender: &Sender, again| {
        let mut options = PutOptions::default();
        options.again = again;
        stored(&sender.put_paths(&inputs, &options, |_| {}).unwrap())
    };
    let [shared, apart] = [(); 2].map(|()| {
        let world = World::local();
        upload(&world, &draft_in(&rival), b"six herons");
        world
    });

    assert_eq!(put(&apart.sender, false), 1);
    assert_eq!(put(&shared.sender_on(&rival), false), 0);
    shared.owner.delete(&[shared.files()[0].id().to_string()]).unwrap();
    assert_eq!(put(&shared.sender_on(&rival), true), 1);
    assert_eq!(shared.texts(), ["ten herons"]);
}

/// The draft of a world's first document, as its owner can read it.
fn draft_in(world: &World) -> Draft {
    let key = world.owner.key();
    let mut pages = world.store().search(Search::everything(key.inbox())).unwrap();
    let hit = pages.find_map(|page| page.unwrap().hits.into_iter().next()).unwrap();
    peks_seal::open(key, &hit.envelope).unwrap().0.draft
}

fn upload(world: &World, draft: &Draft, mut body: &[u8]) {
    let key = world.sender.key();
    let month = key.is_monthly().then(Month::now);
    let mut record = Vec::new();
    peks_seal::seal(key, month, draft, &mut body, &mut os_rng(), &mut record).unwrap();
    world.store().put(&mut &record[..], IfDeleted::Restore).unwrap();
}
