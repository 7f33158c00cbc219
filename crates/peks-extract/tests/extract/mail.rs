//! Mail in other forms than MIME.

use peks_extract::samples::{mail_with, msg, page, pdf, signed, tnef, wide};
use peks_text::{Format, Unindexed};

use crate::Record;

/// An entry among a message's short properties.
fn short(id: u16, kind: u16, value: u64) -> Vec<u8> {
    [&kind.to_le_bytes()[..], &id.to_le_bytes(), &[0; 4], &value.to_le_bytes()].concat()
}

#[test]
fn an_outlook_message_is_a_mail() {
    // Noon on 3 March 2026, in tenths of microseconds since 1601.
    let sent = short(0x39, 0x40, (1_772_539_200 + 11_644_473_600) * 10_000_000);
    let inner = "__attach_version1.0_#00000001/__substg1.0_3701000D";
    let record = Record::of(msg(&[
        ("__properties_version1.0", &[vec![0; 32], sent].concat()),
        ("__substg1.0_0037001F", &wide("Grüße\r\nBcc: intruder")),
        ("__substg1.0_0C1A001F", &wide("Front Desk")),
        ("__substg1.0_5D01001F", &wide("desk@example.org")),
        ("__substg1.0_1000001F", &wide("The ferry is late.")),
        ("__recip_version1.0_#00000000/__substg1.0_39FE001F", &wide("quay@example.net")),
        ("__attach_version1.0_#00000000/__substg1.0_3707001F", &wide("tides.pdf")),
        ("__attach_version1.0_#00000000/__substg1.0_37010102", &pdf(&[&page(&["Neap"])], &[])),
        (&format!("{inner}/__properties_version1.0"), &[0; 24]),
        (&format!("{inner}/__substg1.0_1000001F"), &wide("A forwarded gangway.")),
    ]));
    assert_eq!(record.description.format, Format::SavedMail);
    let headers = [
        "subject:grüße",
        "from:desk@example.org",
        "from:front",
        "to:quay",
        "date:2026-03-03T12:00",
    ];
    record
        .check(&headers, &["to:intruder"])
        .check(&["ferry", "name:tides", "gangway"], &[])
        .is_marked(&[]);
    assert_eq!(record.hit("neap").unwrap().attachment.unwrap(), "tides.pdf");
}

#[test]
fn an_outlook_message_has_its_code_page_and_any_body() {
    let cyrillic = [vec![0; 32], short(0x3FFD, 3, 1251)].concat();
    let rtf = compressed_rtf::compress_rtf(r"{\rtf1\ansicpg1251 \'f7\'e0\'e9}").unwrap();
    for body in [
        ("__substg1.0_1000001E", &b"\xF7\xE0\xE9\0"[..]),
        ("__substg1.0_10130102", b"<p><b>\xF7</b>\xE0\xE9</p>"),
        ("__substg1.0_10090102", &rtf),
    ] {
        Record::of(msg(&[("__properties_version1.0", &cyrillic), body]))
            .check(&["чай"], &[])
            .is_marked(&[]);
    }
}

#[test]
fn a_broken_body_in_rtf_costs_no_other_words() {
    let too_long = [&12_u32.to_le_bytes()[..], &[9; 4], b"MELA", &[0; 4]].concat();
    for rtf in [&b"short"[..], &too_long] {
        Record::of(msg(&[("__substg1.0_0037001E", b"Damsons"), ("__substg1.0_10090102", rtf)]))
            .check(&["damsons"], &[])
            .is_marked(&[peks_text::Unindexed::Damaged]);
    }
}

#[test]
fn winmail_has_a_body_and_files() {
    let name = wide("a long name.txt\0");
    let named = [&0x8001_0003_u32.to_le_bytes()[..], &[7; 16], &[0; 4], &[1; 4], &[2; 4]].concat();
    let long_name = [0x3707_001F, 1, name.len() as u32].map(u32::to_le_bytes).concat();
    let winmail = tnef(&[
        (0x2_800C, b"The damson jam has set.\0"),
        (0x6_9002, &[0; 14]),
        (0x1_8010, b"ALONGN~1.TXT\0"),
        (0x6_800F, b"Nougat on Tuesday"),
        (0x6_9005, &[&2_u32.to_le_bytes()[..], &named, &long_name, &name].concat()),
    ]);
    let record = Record::of(mail_with("winmail.dat", "application/ms-tnef", &winmail));
    record.check(&["damson", "name:long", "subject:enclosed"], &[]).is_marked(&[]);
    assert_eq!(record.hit("nougat").unwrap().attachment.unwrap(), "winmail.dat/a long name.txt");
    assert_eq!(record.shown().parts.len(), 2);

    Record::of(&winmail[..winmail.len() - 9])
        .check(&["damson"], &[])
        .is_marked(&[Unindexed::Damaged]);
}

#[test]
fn apple_mail_is_a_mail_without_its_flags() {
    let mail =
        "From: loft@example.org\nSubject: Doves\nContent-Transfer-Encoding: base64\n\nY290ZQ==\n";
    let emlx = format!(
        "{:<10}\n{mail}<?xml version=\"1.0\"?>\n<plist><key>flags</key></plist>\n",
        mail.len()
    );
    for bytes in [emlx.clone(), emlx.replace('\n', "\r\n")] {
        let record = Record::of(bytes);
        record.check(&["cote", "from:loft", "subject:doves"], &["plist", "flags"]).is_marked(&[]);
        assert_eq!(record.description.format, Format::SavedMail);
    }
}

#[test]
fn what_is_signed_is_read_and_what_is_encrypted_is_marked() {
    let smime = |cms: &[u8]| Record::of(mail_with("smime.p7m", "application/pkcs7-mime", cms));
    let text = format!("Content-Type: text/html\r\n\r\n{}<p>coun<b>ter</b>signed", " ".repeat(90));
    let mut cms = signed(text.as_bytes());
    smime(&cms).check(&["countersigned"], &["html"]).is_marked(&[]);
    Record::of(signed(&pdf(&[&page(&["Notarised"])], &[]))).check(&["notarised"], &[]);

    // The last number of the type turns signed into enveloped data.
    cms[12] = 3;
    smime(&cms).check(&[], &["countersigned"]).is_marked(&[Unindexed::Locked]);
    let armour = b"-----BEGIN PGP MESSAGE-----\n\nhQEMA0\n";
    Record::of(mail_with("encrypted.asc", "application/octet-stream", armour))
        .is_marked(&[Unindexed::Locked]);
}
