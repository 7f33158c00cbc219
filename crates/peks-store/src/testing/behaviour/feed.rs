//! The feed of changes.

use peks_record::RecordId;

use super::{Connect, Inbox, id};
use crate::testing::{Mirror, Sample, check_feed, listing, replace};
use crate::{Change, ChangePage, Changes, Cursor, Error, Hit, Search};

/// Eight bodies of this length fill a page.
const LARGE: usize = 136 << 10;

impl Inbox {
    fn pages(&self, changes: Changes) -> Vec<ChangePage> {
        self.store.changes(changes).unwrap().map(Result::unwrap).collect()
    }

    /// A reader who is up to date.
    fn mirror(&self) -> Mirror {
        let mut mirror = Mirror::new(self.owner.inbox());
        mirror.catch_up(&*self.store).unwrap();
        mirror
    }

    fn replace_anew(&self, old: &Sample) -> Sample {
        let new = self.owner.successor(old, &["w"], 9);
        replace(&*self.store, self.owner.inbox(), &[(old, &new)]).unwrap();
        new
    }
}

fn record_of(change: &Change) -> &Hit {
    let Change::Stored { record, .. } = change else { panic!("{change:?} has no record") };
    record
}

pub(super) fn without_changes_there_is_one_empty_page(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let mut mirror = inbox.mirror();
    let mut assert_is_quiet_after = |count| {
        assert_eq!(mirror.catch_up(&*inbox.store).unwrap().len(), count);
        let [page] = &inbox.pages(mirror.request())[..] else { panic!("not one page") };
        assert!(page.changes.is_empty());
        assert_eq!(Some(&page.cursor), mirror.cursor.as_ref());
        assert_eq!(inbox.mirror().cursor, mirror.cursor);
    };
    assert_is_quiet_after(0);
    let records = inbox.fill(3, 9);
    assert_is_quiet_after(3);
    inbox.replace_anew(&records[0]);
    assert_is_quiet_after(1);
    inbox.delete(&[records[1].id]);
    assert_is_quiet_after(1);

    Inbox::quick(connect).fill(1, 9);
    inbox.put(&records);
    inbox.delete(&[records[1].id, id(1)]);
    inbox.store.withdraw(inbox.owner.inbox(), &[id(2)]).unwrap();
    assert_is_quiet_after(0);
}

pub(super) fn a_record_comes_as_a_search_gives_it(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let owner = &inbox.owner;
    let too_large = Hit::MAX_BODY_LEN + 1;
    let documents = [
        owner.record(&["w"], 9),
        owner.record(&["w"], too_large),
        owner.record_with_text(&["w"], too_large, 9),
        owner.record_with_text(&["w"], 9, too_large),
    ];
    inbox.put(&documents);
    inbox.put([&owner.event(), &owner.state(9)]);
    let changes = Mirror::new(owner.inbox()).catch_up(&*inbox.store).unwrap();

    let hits = inbox.find(Search { bodies: true, ..owner.everything() }).hits;
    let notes = inbox.find(Search::notes(owner.inbox())).hits;
    let parts =
        |hit: &Hit| (hit.envelope.digest(), hit.arrived, hit.body.clone(), hit.text.clone());
    assert!(changes.iter().map(record_of).map(parts).eq(hits.iter().chain(&notes).map(parts)));

    let len = |hit: &Hit| {
        let carried: usize = hit.body.iter().chain(&hit.text).map(Vec::len).sum();
        (hit.envelope.to_bytes().len() + carried) as u64
    };
    assert_eq!(inbox.summary().feed_len, hits.iter().map(len).sum::<u64>());
    inbox.delete(&[documents[0].id, documents[1].id]);
    assert_eq!(inbox.summary().feed_len, hits[2..].iter().map(len).sum::<u64>());
}

pub(super) fn a_removal_names_its_record_and_position(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let records = inbox.fill(2, 9);
    let note = inbox.owner.state(9);
    inbox.put([&note]);
    let mut mirror = inbox.mirror();
    let positions = mirror.versions().into_iter().map(|(position, _)| position);
    let expected = Vec::from_iter(positions.zip([records[0].id, records[1].id, note.id]));

    inbox.replace_anew(&records[1]);
    inbox.delete(&[records[0].id, records[1].id]);
    inbox.store.withdraw(inbox.owner.inbox(), &[note.id]).unwrap();
    let removal = |change| match change {
        Change::Removed { position, id, has_expired: false } => (position, id),
        _ => panic!("{change:?} is no deletion"),
    };
    let changes = mirror.catch_up(&*inbox.store).unwrap();
    let removals: Vec<(u64, RecordId)> = changes.into_iter().map(removal).collect();
    assert!(removals.len() == 3 && expected.iter().all(|one| removals.contains(one)));
}

pub(super) fn a_new_reader_gets_each_record_once_and_no_removal(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let mut records = inbox.fill(20, LARGE);
    for n in [0, 19, 0] {
        records[n] = inbox.replace_anew(&records[n]);
    }
    inbox.delete(&[records.remove(1).id]);
    // Each page comes from a call of its own.
    let mut mirror = Mirror::new(inbox.owner.inbox());
    let mut counts = Vec::new();
    while counts.last() != Some(&0) {
        let page = inbox.store.changes(mirror.request()).unwrap().next().unwrap().unwrap();
        mirror.apply(&page);
        counts.push(page.changes.len());
    }
    assert!(mirror.has(&records));
    assert_eq!(counts.iter().sum::<usize>(), records.len());
    assert!(counts.iter().all(|&count| count < 10), "{counts:?}");
}

pub(super) fn a_feed_ends_while_writers_go_on(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let mut records = inbox.fill(16, LARGE);
    let mut mirror = Mirror::new(inbox.owner.inbox());
    for (n, page) in inbox.store.changes(mirror.request()).unwrap().enumerate() {
        assert!(n < 8, "the feed follows the writer");
        mirror.apply(&page.unwrap());
        records[15] = inbox.replace_anew(&records[15]);
        records.extend(inbox.fill(8, LARGE));
    }
    assert_eq!(mirror.versions().len(), 16);
    mirror.catch_up(&*inbox.store).unwrap();
    assert!(mirror.has(&records));
}

pub(super) fn a_listing_has_the_versions_and_cursors_of_a_feed(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let mut records = inbox.fill(3, 9);
    let mut mirror = inbox.mirror();
    assert_eq!(listing(&*inbox.store, inbox.owner.inbox()), Ok(mirror.versions()));
    mirror.cursor =
        inbox.pages(Changes::listing(inbox.owner.inbox())).pop().map(|page| page.cursor);

    records[1] = inbox.replace_anew(&records[1]);
    let mut request = mirror.request();
    request.list_only = true;
    assert_eq!(mirror.catch_up(&*inbox.store).unwrap().len(), 1);
    assert!(mirror.has(&records));
    assert!(matches!(
        inbox.pages(request)[0].changes[..],
        [Change::Listed { position, version }] if (position, version) == mirror.versions()[1]
    ));
}

pub(super) fn a_cursor_from_elsewhere_is_stale(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    inbox.fill(2, 9);
    let own = inbox.mirror().cursor.unwrap();
    let of_another_inbox = Inbox::quick(connect).mirror().cursor.unwrap();
    let cut_short = Cursor(own.0[..own.0.len() - 1].to_vec());
    let too_far = Cursor([&cut_short.0[..], &[!own.0[own.0.len() - 1]]].concat());
    for cursor in [of_another_inbox, inbox.summary().end, cut_short, too_far, Cursor(Vec::new())] {
        let feed = inbox.store.changes(Changes::new(inbox.owner.inbox(), Some(cursor)));
        assert_eq!(feed.err(), Some(Error::StaleCursor));
    }
    assert_eq!(inbox.store.search(inbox.after(&own)).err(), Some(Error::StaleCursor));
}

pub(super) fn any_cursor_leads_to_the_present_state(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    check_feed(&*inbox.store, &inbox.owner, 1, &|| {});
}
