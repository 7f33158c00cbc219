use peks_text::{Description, Format, Query, Rules, index, words};

use crate::{Record, today};

#[test]
fn variant_spellings_are_one_word() {
    for (one, other) in [
        ("Wrocław Tromsø Đakovo Ħamrun", "wroclaw tromso dakovo hamrun"),
        ("Encyclopædia œuvre Þingvellir", "encyclopaedia oeuvre thingvellir"),
        ("ёлка за́мок ґанок", "елка замок ганок"),
        ("كِتَابٌ كتـــاب أحمد إلى مدرسة", "كتاب كتاب احمد الي مدرسه"),
        ("\u{6A9}تاب فارس\u{6CC}", "\u{643}تاب فارس\u{64A}"),
        ("שָׁלוֹם", "שלום"),
        ("٢٠٢٦ ۲۰۲۶ २०२६ ๒๕๖๙", "2026 2026 2026 2569"),
        ("oʻzbek", "o'zbek"),
    ] {
        assert_eq!(words(one), words(other));
        for (text, query) in [(one, other), (other, one)] {
            Record::new(Format::Text, text).check(&[query, &format!("\"{query}\"")], &[]);
        }
    }
}

#[test]
fn marks_that_make_another_word_stay() {
    for (one, other) in [("कुल", "कल"), ("ป่า", "ปา"), ("がく", "かく"), ("мой", "мои"), ("ѓ", "г")]
    {
        Record::new(Format::Text, one).check(&[one], &[other]);
    }
}

#[test]
fn a_korean_noun_is_found_without_its_particle() {
    let record = Record::new(Format::Text, "새 도서관에서는 학생들이 PDF를 3월에 읽었다");
    let found = ["도서관", "도서관에서는", "학생", "학생들", "pdf", "3월", "\"새 도서관\""];
    record.check(&found, &["도서", "도서관을", "학", "\"새 학생\"", "학생 NOT 도서관"]);
    assert_eq!(Query::parse("도서관").unwrap().plan().unwrap().terms.len(), 1);
}

#[test]
fn a_record_by_the_first_rules_keeps_its_hits_and_gains_none() {
    let text = "Wrocław ёлка 도서관에서 3월 ๒๕";
    let found = ["Wrocław", "wrocł*", "ёлка", "도서관에서", "3월", "๒๕", "\"wrocław ёлка\""];
    Record::by_first_rules(Format::Text, text).check(&found, &["wroclaw", "елка", "도서관", "25"]);
}

#[test]
fn a_trapdoor_by_the_first_rules_still_matches() {
    let text = "Wrocław ёлка 도서관에서 3월 كِتَابٌ";
    let [old, new] = [Record::by_first_rules, Record::new].map(|record| record(Format::Text, text));
    let new: Vec<_> = new.index.terms.iter().collect();
    assert!(old.index.terms.iter().all(|term| new.contains(&term)));
}

/// A change of any of these needs a new version of the rules, and the old one kept beside it.
#[test]
fn the_rules_and_their_unicode_are_pinned() {
    assert_eq!(caseless::UNICODE_VERSION, (16, 0, 0));
    assert_eq!(unicode_normalization::UNICODE_VERSION, (18, 0, 0));
    assert_eq!(unicode_properties::UNICODE_VERSION, (18, 0, 0));

    // The planes beyond these have only ideographs, tags and private use.
    let text: String = ('\u{80}'..'\u{20000}').flat_map(|c| ['a', c, ' ', 'б', c, ' ']).collect();
    let digest = |rules| {
        let mut description = Description::new(Format::Text, "", today());
        description.rules = rules;
        let mut hasher = blake3::Hasher::new();
        for term in index(&description, text.as_bytes()).unwrap().terms.iter() {
            hasher.update(term).update(b"\n");
        }
        hasher.finalize().to_hex()[..16].to_owned()
    };
    assert_eq!([Rules::V1, Rules::V2].map(digest), ["17f27762031180d3", "c59dc725fbf2afc4"]);
}
