//! Fields of JSON and logfmt, and ranges of addresses.

use std::net::Ipv4Addr;

use peks_text::Format;
use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};

use crate::Record;

#[test]
fn lines_of_fields_are_a_log_whatever_their_name() {
    for (text, format) in [
        ("{\"a\":1}\n{\"a\":2}\n", Format::Log),
        ("\u{FEFF}{\"a\":1}\r\n\r\n{\"a\":2}", Format::Log),
        ("level=info msg=up\nlevel=warn msg=down\n", Format::Log),
        ("{\n  \"a\": 1\n}\n", Format::Text),
        ("colour=red\nsize=9\n", Format::Text),
    ] {
        assert_eq!(Record::detected("data", text).description.format, format, "{text}");
    }
}

#[test]
fn a_field_matches_by_its_whole_value() {
    let line =
        r#"{"Level":"Error","tags":["a b","c"],"http":{"status":500},"m":"x\ny","n":1,"n":2}"#;
    Record::new(Format::Log, line).check(
        &[
            "level=error",
            "tags=c",
            "tags=\"a b\"",
            "http.status=500",
            "http.status=5*",
            "m=x-y",
            "n=1 n=2",
        ],
        &["level=err", "tags=a", "tags=\"b c\"", "http.status=50", "level=500"],
    );
}

#[test]
fn in_other_text_a_field_is_a_phrase() {
    Record::new(Format::Text, "Set level=error.").check(&["level=error"], &["level=info"]);
    Record::new(Format::Log, "sshd: uid=0 ok\n").check(&["uid=0"], &["uid=1"]);
}

#[test]
fn an_address_is_found_as_logs_write_it() {
    for line in ["10.1.2.3", "ip:10.1.2.3:22", "(10.1.2.3).", "::ffff:10.1.2.3", "/10.1.2.3:50010"]
    {
        Record::new(Format::Log, line).check(&["10.0.0.0/8", "10.1.2.3/32"], &["10.2.0.0/16"]);
    }
    for line in ["110.1.2.3", "1.10.1.2.3", "10.1.2.300", "v10.1.2.3"] {
        Record::new(Format::Log, line).check(&[], &["10.0.0.0/8"]);
    }
    Record::new(Format::Text, "route 10.0.0.0/8").check(&["10.0.0.0/8"], &[]);
    Record::new(Format::Log, "[2001:0DB8:0::1]:443").check(&["2001:db8::/32"], &["2001:db9::/32"]);
}

#[test]
fn a_range_holds_the_addresses_with_its_first_bits() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for bits in 0..=32 {
        for flipped in 0..32 {
            let start = rng.next_u32();
            let address = Ipv4Addr::from(start ^ (1 << 31 >> flipped));
            let range = format!("{}/{bits}", Ipv4Addr::from(start));
            let hits = Record::new(Format::Log, format!("from {address} port 22")).hits(&range);
            assert_eq!(hits.len(), usize::from(flipped >= bits), "{address} in {range}");
        }
    }
}
