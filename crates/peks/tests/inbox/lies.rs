//! Whatever a stranger's store says, it gets no trapdoor, and no download beyond the limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use peks::*;
use peks_local::LocalStore;
use peks_store::{Change, ChangePage, ChangePages, Changes, Pages, Search, Summary};

use crate::spy::{Conduct, Result, Spy, killed};
use crate::world::{World, generate, keeping_state, key, mail, mail_with_attachment, numbered};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Lie {
    Tiny,
    Huge,
    ManyMonths,
    /// The feed is down.
    Unavailable,
    /// It is a server of the first release, which has no feed.
    NoFeed,
    /// It knows no cursor that it has given.
    Stale,
    /// It does not even take a feed without a cursor.
    AlwaysStale,
    Duplicates,
    OnePosition,
    NoPosition,
    OnlyListed,
    /// The feed has no content, which must be fetched.
    BareHeaders,
    /// That, and it is not given then either.
    Withheld,
    /// The feed never ends.
    Endless,
}

struct Liar {
    lie: Lie,
    trapdoors: AtomicUsize,
    /// The bytes of content that the feed has carried.
    sent: Arc<AtomicUsize>,
}

impl Conduct for Liar {
    fn hook(&self, name: &str) -> Result<()> {
        if self.lie == Lie::Withheld && matches!(name, "body" | "text") {
            return Err(StoreError::NotFound(RecordId::from_bytes([0; 16])));
        }
        Ok(())
    }

    fn summary(&self, store: &LocalStore, inbox: InboxId) -> Result<Summary> {
        let mut summary = store.summary(inbox)?;
        match self.lie {
            Lie::Huge => summary = Summary::new(!0, !0, !0, summary.months, summary.end),
            Lie::ManyMonths => summary.months = (1..900).filter_map(Month::from_number).collect(),
            _ => summary = Summary::new(0, 0, 0, summary.months, summary.end),
        }
        Ok(summary)
    }

    fn search(&self, store: &LocalStore, search: Search) -> Result<Pages> {
        self.trapdoors.fetch_add(search.trapdoors.iter().flatten().count(), Ordering::Relaxed);
        store.search(search)
    }

    fn changes(&self, store: &LocalStore, changes: Changes) -> Result<ChangePages> {
        let lie = self.lie;
        match lie {
            Lie::Unavailable => return Err(killed()),
            Lie::NoFeed => return Err(StoreError::Denied("it has no feed".into())),
            Lie::Stale if changes.after.is_some() => return Err(StoreError::StaleCursor),
            Lie::AlwaysStale => return Err(StoreError::StaleCursor),
            _ => {}
        }
        let mut pages: Vec<_> = store.changes(changes)?.collect::<Result<_>>()?;
        pages.iter_mut().for_each(|page| falsify(page, lie));
        let count = if lie == Lie::Endless { usize::MAX } else { pages.len() };
        let sent = self.sent.clone();
        Ok(Box::new(pages.into_iter().cycle().take(count).map(move |page| {
            sent.fetch_add(page.changes.iter().map(content_len).sum(), Ordering::Relaxed);
            Ok(page)
        })))
    }
}

fn falsify(page: &mut ChangePage, lie: Lie) {
    if lie == Lie::Duplicates {
        page.changes.extend_from_within(..);
    }
    for (number, change) in page.changes.iter_mut().enumerate() {
        let Change::Stored { position, version, record, .. } = change else { continue };
        match lie {
            Lie::Duplicates => *position += 1000 * number as u64,
            Lie::OnePosition => *position = u64::MAX,
            Lie::NoPosition => *position = 0,
            Lie::OnlyListed => *change = Change::Listed { position: *position, version: *version },
            Lie::BareHeaders | Lie::Withheld => {
                record.body = None;
                record.text = None;
            }
            _ => {}
        }
    }
}

fn content_len(change: &Change) -> usize {
    let Change::Stored { record, .. } = change else { return 0 };
    record.body.iter().chain(&record.text).map(Vec::len).sum()
}

fn lied_to(world: &World, lie: Lie, download_limit: u64) -> (Owner, Arc<Spy<Liar>>) {
    let liar = Liar { lie, trapdoors: AtomicUsize::new(0), sent: Arc::default() };
    let store = Spy::new(&world.store_folder(), liar);
    let mut options = keeping_state(&world.path(&format!("{lie:?}")), Route::Private);
    options.download_limit = download_limit;
    let key = SecretKey::from_text(world.owner.key().to_text().as_bytes(), None).unwrap();
    (Owner::over(store.clone(), key, options), store)
}

/// Does all that an owner can do with a log, whatever fails, and tells whether a search worked.
fn try_everything(
    world: &World,
    owner: &Owner,
    log: RecordId,
) -> std::result::Result<Found, Error> {
    let read = || owner.read(&owner.file(&log.to_string())?, std::io::sink());
    let query = Query::parse("heron").unwrap();
    let mut options = SearchOptions::default();
    // First without an index, and then with whatever the search has made of one.
    let _ = read();
    let found = owner.search("heron");
    let _ = read();
    let _ = owner.count(&query, &options);
    let _ = owner.files_to_export(&query, &options);
    let _ = owner.is_empty();

    // This is the search that a watch makes, and a watch would outwait a store that is down.
    options.follow = true;
    options.after = Some(world.owner.end().unwrap());
    world.append("a.log", " again");
    world.put();
    let _ = owner.search_with(&query, &options).map(|mut batches| batches.next());
    let _ = owner.delete(&[log.to_string()]);
    found
}

#[test]
fn no_lie_earns_a_trapdoor() {
    use Lie::*;
    let monthly = generate(KeyOptions::default()).to_text();
    let survived = [Tiny, ManyMonths, BareHeaders];
    let refused = [Huge, Unavailable, NoFeed, AlwaysStale, NoPosition, OnlyListed];
    for lie in [&survived[..], &refused, &[Stale, Duplicates, OnePosition, Withheld]].concat() {
        let world = World::new(SecretKey::from_text(monthly.as_bytes(), None).unwrap(), false);
        world.write("a.eml", mail_with_attachment("heron"));
        for text in ["one\nher", "on\nheron"] {
            world.append("a.log", text);
            world.put();
        }
        let log = world.files()[1].id();
        let (owner, store) = lied_to(&world, lie, 1 << 20);

        let found = try_everything(&world, &owner, log);
        assert_eq!(store.conduct.trapdoors.load(Ordering::Relaxed), 0, "{lie:?}");
        assert_eq!(found.is_err(), refused.contains(&lie), "{lie:?}: {found:?}");
        if survived.contains(&lie) {
            assert_eq!(found.unwrap().hits.len(), 3, "{lie:?}");
            assert_eq!(world.find("heron"), ["a.eml"], "{lie:?}");
        } else if lie == Withheld {
            assert_eq!(found.unwrap().damaged.len(), 5);
        }

        owner.with_route(Route::Trapdoors).search("heron").unwrap();
        assert_ne!(store.conduct.trapdoors.load(Ordering::Relaxed), 0, "the count is blind");
    }
}

#[test]
fn a_lie_about_size_is_stopped_by_the_limit() {
    const LIMIT: usize = 100_000;
    let world = World::new(key(), false);
    world.write("a.eml", mail("One", &numbered(0..300)));
    world.put();
    let (owner, store) = lied_to(&world, Lie::Endless, LIMIT as u64);
    assert!(matches!(owner.search("heron"), Err(Error::TooLargeToIndex { .. })));
    assert!(store.conduct.sent.load(Ordering::Relaxed) < LIMIT + 20_000);

    // The feed does not carry this one, so it is refused before it is fetched.
    world.write("b.txt", "heron ".repeat(LIMIT));
    world.put();
    let (owner, store) = lied_to(&world, Lie::Tiny, LIMIT as u64);
    for _ in 0..2 {
        assert!(matches!(owner.search("heron"), Err(Error::TooLargeToIndex { .. })));
    }
    assert_eq!(store.conduct.trapdoors.load(Ordering::Relaxed), 0);
    owner.update_index().unwrap();
    assert_eq!(owner.search("heron").unwrap().hits.len(), 1);
}
