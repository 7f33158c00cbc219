//! One case for each promise of [`Store`]. Each has an inbox of its own.

mod feed;
mod notes;
mod replacing;
mod text;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;

use peks_record::{Heading, KeyOptions, Month, RecordId, SecretKey, Suite, os_rng};

use super::{Found, Owner, Sample, body, find, ids, put, quick_suite};
use crate::Condition::{All, Any, Keyword};
use crate::Presence::{Absent, Deleted, Stored};
use crate::{Cursor, Error, Hit, IfDeleted, Presence, Search, Store};

/// Gives a store with all the rights of a key's owner. It may be the same store every time.
pub type Connect<'a> = &'a (dyn Fn(&SecretKey) -> Arc<dyn Store> + Sync);

/// Runs every case, printing its name first.
pub fn check_behaviour(connect: Connect<'_>) {
    macro_rules! run {
        ($($case:path,)*) => {$(
            println!("behaviour: {}", stringify!($case));
            $case(connect);
        )*};
    }
    run! {
        a_new_inbox_is_empty,
        a_search_finds_exactly_what_meets_its_condition,
        records_come_back_as_they_were_put,
        no_record_is_overwritten,
        a_bad_record_is_refused_and_those_before_it_kept,
        deletion_is_remembered,
        inboxes_are_apart,
        every_cursor_resumes_where_it_was,
        since_skips_what_arrived_before,
        months_are_tested_with_their_own_trapdoors,
        ids_are_located_by_range,
        a_malformed_search_is_refused,
        a_follow_goes_on_with_new_records,
        racing_writers_store_each_record_once,
        records_of_other_rules_are_hits_untested,
        text::a_text_part_comes_back_without_its_body,
        text::a_hit_carries_its_text_part_and_then_no_body,
        notes::notes_and_documents_are_found_apart,
        notes::a_follow_sees_only_its_own_kind,
        notes::withdrawing_removes_only_state_notes,
        notes::a_withdrawn_id_is_skipped_by_a_put,
        replacing::a_replacement_keeps_its_arrival_and_position,
        replacing::only_the_expected_record_is_replaced,
        replacing::a_follow_sees_no_replacement,
        replacing::a_malformed_replacement_is_refused,
        replacing::of_racing_replacements_one_wins,
        replacing::a_deletion_beside_a_replacement_holds,
        feed::without_changes_there_is_one_empty_page,
        feed::a_record_comes_as_a_search_gives_it,
        feed::a_removal_names_its_record_and_position,
        feed::a_new_reader_gets_each_record_once_and_no_removal,
        feed::a_feed_ends_while_writers_go_on,
        feed::a_listing_has_the_versions_and_cursors_of_a_feed,
        feed::a_cursor_from_elsewhere_is_stale,
        feed::any_cursor_leads_to_the_present_state,
    }
}

/// An owner and their store, where every call is expected to succeed.
struct Inbox {
    owner: Owner,
    store: Arc<dyn Store>,
}

impl Inbox {
    fn new(connect: Connect<'_>, options: impl Into<KeyOptions>) -> Self {
        let owner = Owner::new(options);
        Self { store: connect(&owner.key), owner }
    }

    fn quick(connect: Connect<'_>) -> Self {
        Self::new(connect, quick_suite())
    }

    fn put<'a>(&self, records: impl IntoIterator<Item = &'a Sample>) -> Vec<Presence> {
        put(&*self.store, records).unwrap()
    }

    /// Stores records that hold the keyword `w`.
    fn fill(&self, count: usize, body_len: usize) -> Vec<Sample> {
        let records: Vec<_> = (0..count).map(|_| self.owner.record(&["w"], body_len)).collect();
        assert_eq!(self.put(&records), vec![Absent; count]);
        records
    }

    fn find(&self, search: Search) -> Found {
        let found = find(&*self.store, search).unwrap();
        assert_eq!(found.damaged, []);
        found
    }

    fn all(&self) -> Vec<RecordId> {
        self.find(self.owner.everything()).ids()
    }

    fn after(&self, cursor: &Cursor) -> Search {
        Search { after: Some(cursor.clone()), ..self.owner.word("w") }
    }

    fn body(&self, id: RecordId) -> Result<Vec<u8>, Error> {
        body(&*self.store, self.owner.inbox(), id)
    }

    fn text(&self, id: RecordId) -> Result<Vec<u8>, Error> {
        self.store.text(self.owner.inbox(), id)
    }

    fn presence(&self, ids: &[RecordId]) -> Vec<Presence> {
        self.store.presence(self.owner.inbox(), ids).unwrap()
    }

    fn delete(&self, ids: &[RecordId]) -> Vec<Presence> {
        self.store.delete(self.owner.inbox(), ids).unwrap()
    }

    fn locate(&self, first: RecordId, last: RecordId) -> Vec<RecordId> {
        let envelopes = self.store.locate(self.owner.inbox(), first..=last).unwrap();
        envelopes.iter().map(|envelope| envelope.preamble.id).collect()
    }

    fn summary(&self) -> crate::Summary {
        self.store.summary(self.owner.inbox()).unwrap()
    }
}

fn id(byte: u8) -> RecordId {
    RecordId::from_bytes([byte; RecordId::LEN])
}

fn a_new_inbox_is_empty(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    assert_eq!(inbox.put([]), []);
    assert_eq!(inbox.all(), []);
    assert_eq!(inbox.delete(&[id(1)]), [Absent]);
    assert_eq!(inbox.presence(&[id(1)]), [Absent]);
    assert_eq!(inbox.presence(&[]), []);
    assert_eq!(inbox.locate(id(0), id(255)), []);
    assert_eq!(inbox.body(id(1)), Err(Error::NotFound(id(1))));
    let summary = inbox.summary();
    assert_eq!((summary.records, summary.download_len, summary.months), (0, 0, vec![]));
    let first = inbox.fill(1, 0);
    assert_eq!(inbox.find(inbox.after(&summary.end)).ids(), ids(&first));
}

fn a_search_finds_exactly_what_meets_its_condition(connect: Connect<'_>) {
    const WORDS: [&str; 4] = ["a", "b", "c", "in no record"];
    let indexed = Suite::all().iter().copied().filter(|suite| suite.index().is_some());
    for suite in indexed.chain([Suite::default(), quick_suite()]) {
        let inbox = Inbox::new(connect, suite);
        // Record `n` holds the words whose bits are set in `n`.
        let record = |n: usize| {
            let held: Vec<_> = (0..3).filter(|bit| n >> bit & 1 == 1).map(|b| WORDS[b]).collect();
            inbox.owner.record(&held, n)
        };
        let records: Vec<_> = (0..16).map(record).collect();
        inbox.put(&records);
        let search = inbox.owner.search(Keyword(0), &WORDS);
        for (condition, hits) in [
            (Keyword(0), &[1, 3, 5, 7][..]),
            (Keyword(3), &[]),
            (All(vec![Keyword(0), Keyword(2)]), &[5, 7]),
            (All(vec![Keyword(0), Keyword(3)]), &[]),
            (Any(vec![Keyword(1), Keyword(2), Keyword(3)]), &[2, 3, 4, 5, 6, 7]),
            (Any(vec![All(vec![Keyword(0), Keyword(1)]), Keyword(2)]), &[3, 4, 5, 6, 7]),
            (All(vec![Any(vec![Keyword(0), Keyword(1)]), Keyword(2)]), &[5, 6, 7]),
            (All(vec![]), &[0, 1, 2, 3, 4, 5, 6, 7]),
            (Any(vec![]), &[]),
        ] {
            let expected = ids((0..16).filter(|n| hits.contains(&(n % 8))).map(|n| &records[n]));
            let found = inbox.find(Search { condition: condition.clone(), ..search.clone() });
            assert_eq!(found.ids(), expected, "{suite}: {condition:?}");
        }
    }
}

fn records_come_back_as_they_were_put(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let lens = [0, 1, 128 << 10, Hit::MAX_BODY_LEN, 3 << 20];
    let records = lens.map(|len| inbox.owner.record(&["w"], len));
    inbox.put(&records);
    let bare = inbox.find(inbox.owner.word("w"));
    assert!(bare.hits.iter().all(|hit| hit.body.is_none()));
    let found = inbox.find(Search { bodies: true, ..inbox.owner.word("w") });
    assert_eq!((bare.ids(), found.ids()), (ids(&records), ids(&records)));
    let mut download_len = 0;
    for (record, hit) in records.iter().zip(found.hits) {
        let sealed = record.sealed_body();
        download_len += (sealed.len() + hit.envelope.to_bytes().len()) as u64;
        assert!(hit.envelope == record.searchable().envelope);
        assert!(inbox.body(record.id).unwrap() == sealed);
        assert!(hit.body == (sealed.len() <= Hit::MAX_BODY_LEN).then_some(sealed));
    }
    let summary = inbox.summary();
    assert_eq!((summary.records, summary.download_len), (5, download_len));
}

fn no_record_is_overwritten(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let [first, rival] = ["w", "x"].map(|word| inbox.owner.record_as(id(1), None, &[word], 9));
    assert_eq!(inbox.put([&first, &rival, &first]), [Absent, Stored, Stored]);
    let large = inbox.owner.record_as(id(1), None, &["x"], 2 << 20);
    assert_eq!(inbox.store.put(&mut &large.bytes[..], IfDeleted::Restore).unwrap(), [Stored]);
    assert_eq!(inbox.all(), [id(1)]);
    assert_eq!(inbox.find(inbox.owner.word("x")).ids(), []);
    assert!(inbox.body(id(1)).unwrap() == first.sealed_body());
}

fn a_bad_record_is_refused_and_those_before_it_kept(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let mut kept = Vec::new();
    for body_len in [100, 1 << 20] {
        let bad = inbox.owner.record(&["w"], body_len);
        let mut altered = bad.bytes.clone();
        altered[bad.bytes.len() / 2] ^= 1;
        for spoiled in [&altered[..], &bad.bytes[..bad.bytes.len() - 1], b"not a record"] {
            let good = inbox.owner.record(&["w"], 1);
            let bytes = [&good.bytes[..], spoiled].concat();
            let refusal = inbox.store.put(&mut &bytes[..], IfDeleted::Skip);
            assert!(matches!(refusal, Err(Error::Invalid(_))), "{refusal:?}");
            kept.push(good.id);
        }
        assert_eq!(inbox.presence(&[bad.id]), [Absent]);
    }
    assert_eq!(inbox.all(), kept);
}

fn deletion_is_remembered(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let [a, b, c] = [5, 1 << 20, 5].map(|len| inbox.owner.record(&["w"], len));
    inbox.put([&a, &b, &c]);
    assert_eq!(inbox.delete(&[a.id, id(1), b.id, a.id]), [Stored, Absent, Stored, Deleted]);
    assert_eq!(inbox.presence(&[a.id, b.id, c.id, id(1)]), [Deleted, Deleted, Stored, Absent]);
    assert_eq!(inbox.put([&a, &b]), [Deleted, Deleted]);
    assert_eq!(inbox.find(inbox.owner.word("w")).ids(), [c.id]);
    assert_eq!(inbox.locate(id(0), id(255)), [c.id]);
    assert_eq!(inbox.body(b.id), Err(Error::NotFound(b.id)));
    assert_eq!(inbox.summary().records, 1);

    assert_eq!(inbox.store.put(&mut &b.bytes[..], IfDeleted::Restore).unwrap(), [Deleted]);
    assert_eq!(inbox.find(inbox.owner.word("w")).ids(), [c.id, b.id]);
    assert!(inbox.body(b.id).unwrap() == b.sealed_body());
    assert_eq!(inbox.delete(&[b.id]), [Stored]);
    assert_eq!(inbox.all(), [c.id]);
}

fn inboxes_are_apart(connect: Connect<'_>) {
    let [one, other] = [(); 2].map(|()| Inbox::quick(connect));
    let records = [&one, &other].map(|inbox| inbox.owner.record_as(id(1), None, &["w"], 7));
    assert_eq!((one.put([&records[0]]), other.put([&records[1]])), (vec![Absent], vec![Absent]));
    assert_eq!(one.delete(&[id(1)]), [Stored]);
    assert_eq!((one.all(), other.all()), (vec![], vec![id(1)]));
    assert!(other.body(id(1)).unwrap() == records[1].sealed_body());
    for foreign in [one.summary().end, Cursor(vec![1, 2, 3])] {
        assert_eq!(find(&*other.store, other.after(&foreign)).err(), Some(Error::StaleCursor));
    }
}

fn every_cursor_resumes_where_it_was(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let records = ids(&inbox.fill(40, 120 << 10));
    let mut seen = 0;
    for page in inbox.store.search(Search { bodies: true, ..inbox.owner.word("w") }).unwrap() {
        let page = page.unwrap();
        assert!(page.hits.len() < records.len(), "a page is not bounded");
        seen += page.hits.len();
        assert_eq!(inbox.find(inbox.after(&page.cursor)).ids(), records[seen..]);
    }
    assert_eq!(seen, records.len());

    let ends = [inbox.summary().end, inbox.find(inbox.owner.word("in no record")).end];
    inbox.delete(&records[38..]);
    let later = ids(&inbox.fill(3, 0));
    for end in ends {
        assert_eq!(inbox.find(inbox.after(&end)).ids(), later);
    }
}

fn since_skips_what_arrived_before(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let start = jiff::Timestamp::now();
    inbox.fill(5, 0);
    let later = ids(&inbox.fill(5, 0));
    let arrivals: Vec<_> =
        inbox.find(inbox.owner.word("w")).hits.iter().map(|h| h.arrived).collect();
    assert!(arrivals.is_sorted() && start <= arrivals[0] && arrivals[9] <= jiff::Timestamp::now());
    let since = |moment| inbox.find(Search { since: Some(moment), ..inbox.owner.word("w") }).ids();
    assert_eq!(since(arrivals[5]), later);
    assert_eq!(since(jiff::Timestamp::now()), []);
}

fn months_are_tested_with_their_own_trapdoors(connect: Connect<'_>) {
    let inbox = Inbox::new(connect, KeyOptions::from(quick_suite()).monthly(true));
    let months = ["2026-03", "2026-01", "2026-02"].map(|month| month.parse::<Month>().unwrap());
    for (n, month) in (0..).zip(months) {
        let record = |n, word| inbox.owner.record_as(id(n), Some(month), &[word], 0);
        inbox.put(&[record(2 * n, "w"), record(2 * n + 1, "x")]);
    }
    assert_eq!(inbox.summary().months, [months[1], months[2], months[0]]);
    let list = |month| vec![inbox.owner.key.trapdoor(b"w", Some(month), &mut os_rng()).unwrap()];
    let lists = vec![list(months[0]), list(months[2])];
    let search = Search::new(inbox.owner.inbox(), Keyword(0), lists);
    assert_eq!(inbox.find(search.clone()).ids(), [0, 4].map(id));
    assert_eq!(inbox.find(Search { untested: true, ..search }).ids(), [0, 2, 3, 4].map(id));
    inbox.delete(&[id(2), id(3)]);
    assert_eq!(inbox.summary().months, [months[2], months[0]]);
}

fn records_of_other_rules_are_hits_untested(connect: Connect<'_>) {
    let indexed = Suite::all().iter().copied().filter(|suite| suite.index().is_some());
    for suite in indexed.chain([quick_suite()]) {
        let inbox = Inbox::new(connect, suite);
        // The records with odd ids hold the keyword.
        let record = |n: u8| {
            let heading =
                Heading { id: id(n), month: None, rules: [1, 2, 255][usize::from(n / 2)] };
            inbox.owner.seal(heading, &[if n % 2 == 1 { "w" } else { "x" }], 0, None)
        };
        inbox.put(&Vec::from_iter((0..6).map(record)));
        for (rules, hits) in [
            (Search::ALL_RULES, &[1, 3, 5][..]),
            (1..=1, &[1, 2, 3, 4, 5]),
            (1..=2, &[1, 3, 4, 5]),
            (2..=255, &[0, 1, 3, 5]),
            (3..=3, &[0, 1, 2, 3, 4, 5]),
        ] {
            let found = inbox.find(Search { rules: rules.clone(), ..inbox.owner.word("w") });
            let expected = Vec::from_iter(hits.iter().copied().map(id));
            assert_eq!(found.ids(), expected, "{suite}: {rules:?}");
        }
    }
}

fn ids_are_located_by_range(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let record = |n| inbox.owner.record_as(id(n), None, &[], 0);
    inbox.put(&Vec::from_iter((1..=20).rev().map(record)));
    assert_eq!(inbox.locate(id(3), id(5)), [3, 4, 5].map(id));
    assert_eq!(inbox.locate(id(20), id(99)), [id(20)]);
    assert_eq!(inbox.locate(id(0), id(255)), Vec::from_iter((1..=16).map(id)));
}

fn a_malformed_search_is_refused(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    inbox.fill(1, 0);
    let good = inbox.owner.word("w");
    let list = &good.trapdoors[0];
    for search in [
        Search { condition: Keyword(1), ..good.clone() },
        Search { condition: Any(vec![Keyword(0); 5000]), ..good.clone() },
        Search { trapdoors: vec![list.clone(); 2], ..good.clone() },
        Search { trapdoors: vec![vec![list[0].clone(); 65]], ..good.clone() },
        Search { trapdoors: Owner::quick().word("w").trapdoors, ..good.clone() },
    ] {
        let refusal = find(&*inbox.store, search);
        assert!(matches!(refusal, Err(Error::Invalid(_))), "{refusal:?}");
    }
}

fn a_follow_goes_on_with_new_records(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let mut pages = inbox.store.search(Search { follow: true, ..inbox.owner.word("w") }).unwrap();
    assert!(pages.next().unwrap().unwrap().hits.is_empty());
    for count in [1, 6] {
        inbox.put([&inbox.owner.record(&["x"], 0)]);
        let expected = BTreeSet::from_iter(ids(&inbox.fill(count, 0)));
        let hits = pages.by_ref().take(20).flat_map(|page| page.unwrap().hits).take(count);
        assert_eq!(BTreeSet::from_iter(hits.map(|hit| hit.envelope.preamble.id)), expected);
    }
}

fn racing_writers_store_each_record_once(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let records: Vec<_> = (0..24).map(|_| inbox.owner.record(&["w"], 50)).collect();
    let search = inbox.owner.word("w");
    let write = || {
        let is_first = |record: &&Sample| inbox.put([*record]) == [Absent];
        let first = ids(records.iter().filter(is_first));
        assert_eq!(inbox.find(search.clone()).hits.len(), records.len());
        first
    };
    let mut firsts: Vec<_> = thread::scope(|scope| {
        let writers = [(); 6].map(|()| scope.spawn(write));
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    let mut expected = ids(&records);
    firsts.sort();
    expected.sort();
    assert_eq!(firsts, expected);
}
