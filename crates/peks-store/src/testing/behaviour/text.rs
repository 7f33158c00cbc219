//! Text parts.

use super::{Connect, Inbox, id};
use crate::testing::ids;
use crate::{Error, Hit, Search};

pub(super) fn a_text_part_comes_back_without_its_body(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let lens = [(9, 0), (9, 100), (1 << 20, 100), (9, 5 << 20)];
    let records = lens.map(|(body, text)| inbox.owner.record_with_text(&["w"], body, text));
    let plain = inbox.owner.record(&["w"], 9);
    let note = inbox.owner.event();
    inbox.put(records.iter().chain([&plain, &note]));
    for record in &records {
        let text = inbox.text(record.id).unwrap();
        assert!(!text.is_empty() && text == record.searchable().text);
        assert!(inbox.body(record.id).unwrap() == record.sealed_body());
    }
    assert_eq!(inbox.text(plain.id), Ok(Vec::new()));
    assert_eq!(inbox.text(note.id), Ok(Vec::new()));

    inbox.delete(&[records[1].id]);
    for missing in [id(1), records[1].id] {
        assert_eq!(inbox.text(missing), Err(Error::NotFound(missing)));
    }
}

pub(super) fn a_hit_carries_its_text_part_and_then_no_body(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let lens = [(9, 100), (1 << 20, 128 << 10), (9, Hit::MAX_BODY_LEN)];
    let records = lens.map(|(body, text)| inbox.owner.record_with_text(&["w"], body, text));
    let plain = inbox.owner.record(&["w"], 9);
    inbox.put(records.iter().chain([&plain]));

    let bare = inbox.find(inbox.owner.word("w"));
    assert!(bare.hits.iter().all(|hit| hit.body.is_none() && hit.text.is_none()));
    let found = inbox.find(Search { bodies: true, ..inbox.owner.word("w") });
    assert_eq!(found.ids(), ids(records.iter().chain([&plain])));
    for (record, hit) in records.iter().zip(&found.hits) {
        let sealed = record.searchable().text;
        assert!(hit.text == (sealed.len() <= Hit::MAX_BODY_LEN).then_some(sealed));
        assert!(hit.body.is_none());
    }
    assert!(found.hits[3].text.is_none() && found.hits[3].body == Some(plain.sealed_body()));
}
