//! A mail's ENVELOPE and BODYSTRUCTURE (RFC 3501, 7.4.2).

use imap_codec::imap_types::body::{
    BasicFields, Body, BodyStructure, Disposition, MultiPartExtensionData, SinglePartExtensionData,
    SpecificFields,
};
use imap_codec::imap_types::core::{IString, NString, Vec1};
use imap_codec::imap_types::envelope::{Address, Envelope};
use mail_parser::parsers::MessageStream;
use mail_parser::{Addr, HeaderValue};
use peks_text::mail::{Node, headers};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::convert::{optional, string};

pub(super) fn envelope(head: &[u8]) -> Envelope<'static> {
    let all: Vec<_> = headers(head).collect();
    let values = |name: &'static str| {
        all.iter().filter(|header| header.is(name.as_bytes())).map(|header| header.value())
    };
    let list = |name| Vec::from_iter(values(name).flat_map(addresses));
    let from = list("from");
    let or_from = |list: Vec<_>| if list.is_empty() { from.clone() } else { list };
    Envelope {
        date: optional(values("date").next()),
        subject: optional(values("subject").next()),
        sender: or_from(list("sender")),
        reply_to: or_from(list("reply-to")),
        from,
        to: list("to"),
        cc: list("cc"),
        bcc: list("bcc"),
        in_reply_to: optional(values("in-reply-to").next()),
        message_id: optional(values("message-id").next()),
    }
}

fn addresses(mut value: Vec<u8>) -> Vec<Address<'static>> {
    // The parser expects a header with its line end.
    value.push(b'\n');
    let HeaderValue::Address(parsed) = MessageStream::new(&value).parse_address() else {
        return Vec::new();
    };
    // An address without a host would begin a group, and one without a mailbox end it.
    let marker = |name: Option<&str>| Address {
        name: NString(None),
        adl: NString(None),
        mailbox: optional(name.map(encoded_word)),
        host: NString(None),
    };
    let mut all = Vec::new();
    for group in parsed.into_group() {
        let name = group.name.as_deref();
        all.extend(name.map(|name| marker(Some(name))));
        all.extend(group.addresses.iter().map(address));
        all.extend(name.map(|_| marker(None)));
    }
    all
}

fn address(parsed: &Addr<'_>) -> Address<'static> {
    let whole = parsed.address().unwrap_or_default();
    let (mailbox, host) = whole.rsplit_once('@').unwrap_or((whole, ""));
    Address {
        name: optional(parsed.name().map(encoded_word)),
        adl: NString(None),
        mailbox: optional(Some(mailbox)),
        host: optional(Some(host)),
    }
}

/// A name as a header has it. The parser has decoded it, and clients expect to do that themselves.
fn encoded_word(name: &str) -> String {
    if name.is_ascii() {
        return name.into();
    }
    format!(
        "=?utf-8?Q?{}?=",
        utf8_percent_encode(name, NON_ALPHANUMERIC).to_string().replace('%', "=")
    )
}

/// With `is_extended` it is a BODYSTRUCTURE, and otherwise a BODY.
pub(super) fn structure(node: &Node<'_>, is_extended: bool) -> BodyStructure<'static> {
    let (kind, subtype) = node.media_type.split_once('/').unwrap_or(("text", "plain"));
    let subtype = string(subtype);
    let mut children: Vec<_> =
        node.children.iter().map(|child| structure(child, is_extended)).collect();
    let disposition =
        node.disposition.as_ref().map(|(kind, list)| (string(&**kind), parameters(list)));
    let tail = Some(Disposition { disposition, tail: None });
    if kind == "multipart" {
        let extension_data = is_extended
            .then(|| MultiPartExtensionData { parameter_list: parameters(&node.parameters), tail });
        return BodyStructure::Multi {
            bodies: Vec1::unvalidated(children),
            subtype,
            extension_data,
        };
    }

    let value = |name: &str| {
        headers(node.head).find(|header| header.is(name.as_bytes())).map(|header| header.value())
    };
    let basic = BasicFields {
        parameter_list: parameters(&node.parameters),
        id: optional(value("content-id")),
        description: optional(value("content-description")),
        content_transfer_encoding: string(
            value("content-transfer-encoding").unwrap_or("7bit".into()),
        ),
        size: node.body.len() as u32,
    };
    let number_of_lines = memchr::memchr_iter(b'\n', node.body).count() as u32;
    let specific = match children.pop() {
        Some(within) => SpecificFields::Message {
            envelope: Box::new(envelope(node.children[0].head)),
            body_structure: Box::new(within),
            number_of_lines,
        },
        None if kind == "text" => SpecificFields::Text { subtype, number_of_lines },
        None => SpecificFields::Basic { r#type: string(kind), subtype },
    };
    let extension_data =
        is_extended.then(|| SinglePartExtensionData { md5: optional(value("content-md5")), tail });
    BodyStructure::Single { body: Body { basic, specific }, extension_data }
}

/// Values outside ASCII are encoded again, as in RFC 2231.
fn parameters(list: &[(String, String)]) -> Vec<(IString<'static>, IString<'static>)> {
    let parameter = |(name, value): &(String, String)| {
        if value.is_ascii() {
            return (string(&**name), string(&**value));
        }
        (
            string(format!("{name}*")),
            string(format!("utf-8''{}", utf8_percent_encode(value, NON_ALPHANUMERIC))),
        )
    };
    list.iter().map(parameter).collect()
}
