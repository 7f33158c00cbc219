use peks_text::mail::{Mail, part};
use peks_text::{Format, Unindexed, Verdict};

use crate::Record;

fn mail(bytes: impl AsRef<[u8]>) -> Record {
    Record::new(Format::Mail, bytes)
}

const PARCEL: &str = "\
From: =?iso-8859-1?Q?B=FCro?= <office@example.org>
To: sales@example.org,
\tstock@example.org
Cc: audit@example.net
Bcc: archive@example.net
Date: Tue, 3 Mar 2026 23:30:00 -0800
Subject: Spring order
X-Mailer: unseen
Content-Type: multipart/mixed; boundary=b

preamble
--b
Content-Type: multipart/alternative; boundary=\"b-2\"

--b-2

plain walnut
--b-2
Content-Type: text/html

<p>rich walnut</p>
--b-2--
--b
Content-Type: application/pdf; name=\"price list.pdf\"
Content-Transfer-Encoding: base64

AAECc2VjcmV0
--b
Content-Type: message/rfc822

From: depot@example.com
Subject: Earlier note

enclosed hazel
--b--
";

#[test]
fn fields_hold_their_headers() {
    for text in [PARCEL.into(), PARCEL.replace('\n', "\r\n"), PARCEL.replace('\n', "\r")] {
        let record = mail(text);
        record.check(
            &["from:büro", "from:office@example.org", "to:stock to:audit to:archive", "spring"],
            &["from:sales", "to:office", "subject:walnut", "unseen", "preamble", "secret"],
        );
        record.check(
            &["plain rich hazel", "name:list.pdf", "price", "depot earlier", "date:2026-03-04"],
            &["from:depot", "subject:earlier", "\"walnut rich\"", "\"order plain\""],
        );
        let facts = &record.index.facts;
        assert_eq!(facts.from.as_deref(), Some("Büro <office@example.org>"));
        assert_eq!(facts.subject.as_deref(), Some("Spring order"));
        assert_eq!(facts.unindexed, [Unindexed::NotText]);
    }
}

#[test]
fn counting_mail_needs_no_body() {
    let record = mail(PARCEL);
    for (query, verdict) in [
        ("walnut NOT almond date:2026-03-03T23:00.. name:price", Verdict::Yes),
        ("from:office@example.org subject:\"spring order\" spr*", Verdict::Yes),
        ("walnut NOT hazel", Verdict::No),
        ("\"walnut almond\" OR label:any*", Verdict::No),
        ("\"walnut plain\"", Verdict::NeedsBody),
    ] {
        assert_eq!(record.verdict(query), verdict, "{query}");
    }
    assert_eq!(mail("Subject: a\n\nb").verdict("name:x* OR name:sample.sample"), Verdict::No);
}

#[test]
fn a_mail_reads_as_text_with_numbered_parts() {
    let record = mail(PARCEL);
    let read = Mail::read(&record.description, &record.bytes);
    let names: Vec<_> = read.headers.iter().map(|(name, _)| *name).collect();
    assert_eq!(names, ["From", "To", "Cc", "Bcc", "Date", "Subject"]);
    assert_eq!(
        read.text,
        "plain walnut\n\nFrom: depot@example.com\nSubject: Earlier note\n\nenclosed hazel\n"
    );
    let types: Vec<_> = read.parts.iter().map(|part| &part.media_type).collect();
    assert_eq!(
        types,
        ["text/plain", "text/html", "application/pdf", "message/rfc822", "text/plain"]
    );
    assert_eq!((read.parts[2].name.as_deref(), read.parts[2].len), (Some("price list.pdf"), 9));
    assert_eq!(part(&record.description, &record.bytes, 3).unwrap(), b"\0\x01\x02secret");
    assert_eq!(part(&record.description, &record.bytes, 0), None);
    assert_eq!(part(&record.description, &record.bytes, 6), None);
}

#[test]
fn a_character_may_be_split_between_encoded_words() {
    for (subject, word) in [
        ("=?utf-8?Q?fj=C3?= =?utf-8?Q?=A4llstuga?=", "fjällstuga"),
        ("=?UTF-8?B?ZmrD?=\r\n =?utf-8*sv?q?=A4ll_stuga?=", "\"fjäll stuga\""),
        ("=?iso-2022-jp?B?GyRCP14bKEI=?= =?iso-2022-jp?B?GyRCPXEbKEI=?=", "図書"),
        ("a =?broken?= =?utf-8?Q?b?= c", "\"a broken b c\""),
    ] {
        let record = mail(format!("Subject: {subject}\r\n\r\n"));
        record.check(&[&format!("subject:{word}")], &["is:unindexed"]);
    }
}

#[test]
fn transfer_encodings_are_undone() {
    for (encoding, body) in [
        ("base64", "bGFudGVybg=="),
        ("BASE64;", "bGFu\r\ndGVybg"),
        ("quoted-printable", "lan=\r\ntern"),
        ("Quoted-Printable", "a == b =zz l=61n= \ntern="),
    ] {
        let record = mail(format!("Content-Transfer-Encoding: {encoding}\r\n\r\n{body}"));
        record.check(&["lantern"], &["tern", "is:unindexed"]);
    }
    mail("Content-Transfer-Encoding: base64\n\nbGFu!dGVybg==")
        .check(&["lantern is:unindexed"], &[]);
    mail("Content-Type: text/plain; format=flowed; delsp=yes\n\na lan \ntern  \nb")
        .check(&["\"a lantern b\""], &["tern"]);
}

#[test]
fn charsets_are_decoded_or_reported() {
    for (charset, body, word, fault) in [
        ("ks_c_5601-1987", &b"\xbb\xe7\xb0\xfa"[..], "사과", None),
        ("\"KOI8-R\"", b"\xcd\xc9\xd2", "мир", None),
        ("utf-7", b"caf+AOk-", "café", None),
        ("cp850", b"caf\x82", "café", None),
        ("us-ascii", "café".as_bytes(), "café", None),
        ("us-ascii", b"caf\xe9", "café", Some(Unindexed::InvalidEncoding)),
        ("utf-8", b"\xff open", "open", Some(Unindexed::InvalidEncoding)),
        ("x-made-up", b"\x99 open", "open", Some(Unindexed::Undecodable)),
        ("iso-2022-kr", b"\x0e;g0z\x0f open", "open", Some(Unindexed::Undecodable)),
    ] {
        let header = format!("Content-Type: text/plain; charset={charset}\n\n");
        let record = mail([header.as_bytes(), body].concat());
        record.check(&[word], &[]);
        assert_eq!(record.index.facts.unindexed, Vec::from_iter(fault), "{charset}");
    }
}

#[test]
fn markup_is_not_text_in_an_html_mail_with_an_attachment() {
    mail(
        "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html\n\n\
         <style>p{color:teal}</style><p>walnut</p>\n--b\nContent-Type: application/pdf\n\n%PDF\n--b--",
    )
    .check(&["walnut", "is:unindexed"], &["teal", "p", "pdf"]);
}

#[test]
fn attachment_names_are_found_in_any_form() {
    for parameter in [
        "filename=\"Mo\u{308}we.pdf\"",
        "filename*=utf-8''M%C3%B6we.pdf",
        "filename*0*=utf-8''M%C3;\n filename*1*=%B6we.pdf",
        "filename*0*=iso-8859-1'de'M%F6; filename*1=\"we.pdf\"",
        "filename=\"=?utf-8?Q?M=C3=B6we.pdf?=\"",
        "filename=\"=?utf-8?Q?M=C3?=\n =?utf-8?Q?=B6we.pdf?=\"",
        "filename=eine Möwe.pdf",
        "size=3; FileName=\n \"a; \\\"b\\\" C:\\Möwe.pdf\"",
        "filename=Mowe.txt; filename*1=e.pdf; filename*0=Möw",
    ] {
        let record = mail(format!("Content-Disposition: attachment; {parameter}\n\n"));
        for query in ["möwe", "mo\u{308}we", "name:möwe.pdf"] {
            assert_eq!(record.hits(query).len(), 1, "{parameter}");
        }
    }
}

#[test]
fn malformed_mail_is_searchable_as_far_as_it_goes() {
    let multipart = "Content-Type: multipart/mixed; boundary=b\n\n";
    for text in [
        "lantern".to_owned(),
        "Subject: lantern".to_owned(),
        "Subject: a\nthe lantern lacks a blank line\n".to_owned(),
        "From a@example.org Tue Mar  3 12:00:00 2026\nSubject: lantern\n\n".to_owned(),
        "Content-Type: nonsense\n\nlantern".to_owned(),
        "Content-Type: multipart/mixed; boundary=\n \"b\"\n\n--b\n\
         Content-Transfer-Encoding: base64\n\nbGFudGVybg==\n--b--"
            .to_owned(),
        format!("{multipart}no boundary, but a lantern"),
        format!("{multipart}--b\nlantern\n--b--"),
        format!("{multipart}--b\n\nsee --b\n--bb\nlantern\n--b--"),
        format!("{multipart}--b\n--b\nContent-Transfer-Encoding: base64\n\nbGFudGVybg=="),
    ] {
        assert_eq!(mail(&text).hits("lantern").len(), 1, "{text}");
    }
    for len in 0..PARCEL.len() {
        mail(&PARCEL[..len]).check(&["name:sample"], &["unseen"]);
    }
}

#[test]
fn the_date_is_the_one_written() {
    for (header, date) in [
        ("Mon, 14 May 2001 19:36:00 -0700 (PDT)", "2001-05-14T19:36:00"),
        ("21 Nov 97 09:55 GMT", "1997-11-21T09:55:00"),
        ("Thu, 4 Jan 2001 10:00:07", "2001-01-04T10:00:07"),
        ("Thu Jan  4 10:00:07 2001", "2001-01-04T10:00:07"),
        ("2001-01-04T10:00:07Z", "2001-01-04T10:00:07"),
        ("31 Feb 2001 10:00:00 +0000", "2026-03-10T09:00:00"),
        ("soon", "2026-03-10T09:00:00"),
    ] {
        assert_eq!(mail(format!("Date: {header}\n\n")).index.facts.first.to_string(), date);
    }
}

#[test]
fn a_date_keeps_the_offset_that_was_written() {
    for (header, minutes) in [
        ("Tue, 3 Mar 2026 23:30:00 -0800 (PST)", Some(-480)),
        ("3 Mar 2026 23:30 +0545", Some(345)),
        ("3 Mar 2026 23:30:00\n -0000", Some(0)),
        ("3 Mar 2026 23:30:00 edt", Some(-240)),
        ("3 Mar 2026 23:30:00 GMT+0100", Some(60)),
        ("2026-03-03T23:30:00.25-03:30", Some(-210)),
        ("2026-03-03T23:30:00Z", Some(0)),
        ("Tue Mar  3 23:30:00 +0100 2026", Some(60)),
        ("Tue Mar  3 23:30:00 2026", None),
        ("3 Mar 2026 23:30:00", None),
        ("3 Mar 2026 23:30:00 IST", None),
        ("3 Mar 2026 23:30:00 +2500", None),
        ("3 Mar 2026 23:30:00 +01000", None),
    ] {
        let facts = mail(format!("Date: {header}\n\n")).index.facts;
        assert_eq!(facts.first.to_string(), "2026-03-03T23:30:00", "{header}");
        assert_eq!(facts.offset, minutes.map(|minutes| minutes * 60), "{header}");
    }
    assert_eq!(mail("Date: 31 Feb 2026 23:30:00 +0100\n\n").index.facts.offset, None);
}

#[test]
fn the_borsh_form_of_facts_has_no_offset() {
    let facts = mail("Date: 3 Mar 2026 23:30:09 +0100\n\n").index.facts;
    let date = [0xEA, 0x07, 3, 3, 23, 30, 9];
    assert_eq!(borsh::to_vec(&facts).unwrap(), [&date[..], &date, &[0; 10]].concat());
}

#[test]
fn a_wrapped_word_is_whole_within_a_quote() {
    let body = ">> The thresh \r\n>> ing floor \r\n> swept\r\nto \r\n day";
    let mail = format!("Content-Type: text/plain; format=flowed; delsp=yes\n\n{body}");
    Record::new(Format::Mail, &mail).check(&["\"threshing floor swept today\""], &["ing"]);
    Record::by_first_rules(Format::Mail, &mail).check(&["thresh", "ing"], &["threshing"]);
}

#[test]
fn utf7_is_read_under_each_of_its_names() {
    for charset in ["utf-7", "UNICODE-1-1-UTF-7"] {
        let mail =
            format!("Content-Type: text/plain; charset={charset}\n\nCaf+AOk au lait, th+AOk");
        Record::new(Format::Mail, mail).check(&["\"café au lait thé\""], &["is:unindexed"]);
    }
}

#[test]
fn utf16_that_names_no_byte_order_is_marked() {
    let mail = |charset, body: &[u8]| {
        let header = format!("Content-Type: text/plain; charset={charset}\n\n");
        Record::new(Format::Mail, [header.as_bytes(), body].concat())
    };
    mail("utf-16", b"\0o\0a\0k").check(&["is:unindexed"], &[]);
    mail("utf-16", b"o\0a\0k\0").check(&["oak", "is:unindexed"], &[]);
    mail("utf-16", b"\xFE\xFF\0o\0a\0k").check(&["oak"], &["is:unindexed"]);
    mail("utf-16be", b"\0o\0a\0k").check(&["oak"], &["is:unindexed"]);
}

#[test]
fn odd_dates_are_read() {
    for date in ["Mon, 5 Feb 101 10:00:00 +0100", "Mon,\u{A0}5\u{A0}Feb 2001\u{202F}10:00:00 +0100"]
    {
        Record::new(Format::Mail, format!("Date: {date}\n\n"))
            .check(&["date:2001-02-05T10:00"], &[]);
    }
    let line = "2001-02-05\u{A0}10:00:00 up";
    Record::by_first_rules(Format::Log, line).check(&["date:2026"], &[]);
}

#[test]
fn a_signature_or_a_logo_is_not_missed() {
    let mail = |part: &str, len: usize| {
        let header = "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b\n";
        Record::new(Format::Mail, format!("{header}{part}\n\n{}\n--b--\n", "\0".repeat(len)))
    };
    let logo = "Content-Type: image/png\nContent-ID: <logo>";
    for part in [
        logo,
        "Content-Type: image/gif\nContent-Disposition: inline; filename=a.gif",
        "Content-Type: application/pgp-signature",
        "Content-Type: application/x-pkcs7-signature; name=smime.p7s",
    ] {
        mail(part, 9).check(&["hello"], &["is:unindexed"]);
    }
    mail(logo, 200_000).check(&["is:unindexed"], &[]);
    mail(&format!("{logo}\nContent-Disposition: attachment"), 9).check(&["is:unindexed"], &[]);
}
