//! FETCH.

use std::borrow::Cow;

use imap_codec::imap_types::IntoStatic;
use imap_codec::imap_types::core::{AString, Literal, NString, Vec1};
use imap_codec::imap_types::fetch::{
    MacroOrMessageDataItemNames, MessageDataItem as Item, MessageDataItemName as Name, Part,
    Section,
};
use imap_codec::imap_types::response::Data;
use imap_codec::imap_types::sequence::SequenceSet;
use peks_text::Flag;
use peks_text::mail::{Node, headers};

use super::client::Stop;
use super::listings::Listing;
use super::selected::{Named, flags_item};
use super::session::{Outcome, Session};
use super::structure::structure;
use super::{Change, Message};
use crate::convert::{positive, time_for, with_returns, without_nuls};

/// A client may ask for one part after another, but each can be a whole mail.
const MAX_ITEMS: usize = 64;

/// How much of a mail an item takes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    Listing,
    Content,
}

/// What has been read of one mail.
struct Read<'a> {
    message: &'a Message,
    listing: Option<&'a Listing>,
    content: &'a [u8],
    tree: Option<Node<'a>>,
}

impl Session<'_> {
    pub(super) fn fetch(
        &mut self,
        set: &SequenceSet,
        names: MacroOrMessageDataItemNames<'static>,
        is_uids: bool,
    ) -> Outcome {
        let mut names = match names {
            MacroOrMessageDataItemNames::Macro(short) => short.expand().into_static(),
            MacroOrMessageDataItemNames::MessageDataItemNames(names) => names,
        };
        if !(1..=MAX_ITEMS).contains(&names.len()) {
            return Err(Stop::Bad(format!("Ask for 1 to {MAX_ITEMS} items at once")));
        }
        let needs = names.iter().map(need).collect::<Result<Vec<_>, _>>()?;
        if is_uids && !names.contains(&Name::Uid) {
            names.insert(0, Name::Uid);
        }
        if names.iter().any(marks_as_read)
            && self.mark_as_read(set, is_uids)?
            && !names.contains(&Name::Flags)
        {
            names.insert(usize::from(is_uids), Name::Flags);
        }

        let mut failure = None;
        for named in self.named(set, is_uids)? {
            // One mail that cannot be read must not keep the others from the client.
            match self.fetch_one(&named, &names, &needs) {
                Err(no @ Stop::No(..)) => failure = Some(no),
                outcome => outcome?,
            }
        }
        failure.map_or(Ok(None), Err)
    }

    /// Returns whether that changes any.
    fn mark_as_read(&mut self, set: &SequenceSet, is_uids: bool) -> Result<bool, Stop> {
        let Ok(folder) = self.writable() else { return Ok(false) };
        let named = self.named(set, is_uids)?;
        let unseen = named.iter().filter(|named| !named.message.flags.contains(&Flag::Seen));
        let ids: Vec<_> = unseen.map(|named| named.message.id).collect();
        let changes_any = !ids.is_empty();
        self.change(vec![Change::Flag { folder, flag: Flag::Seen, is_set: true, ids }])?;
        Ok(changes_any)
    }

    fn fetch_one(
        &mut self,
        Named { number, message, .. }: &Named,
        names: &[Name<'static>],
        needs: &[Need],
    ) -> Result<(), Stop> {
        let archive = self.server.archive;
        let erased = || Stop::no("Some of these mails have been erased");
        let mut listing = None;
        if needs.contains(&Need::Listing) {
            listing = Some(self.server.listings.get(archive, message.id)?.ok_or_else(erased)?);
        }
        let mut content = Vec::new();
        if needs.contains(&Need::Content) {
            content = without_nuls(with_returns(&archive.content(message.id)?.ok_or_else(erased)?));
        }
        let mut read = Read { message, listing: listing.as_deref(), content: &content, tree: None };
        let items = names.iter().map(|name| read.item(name)).collect();
        self.client
            .data(Data::Fetch { seq: positive(*number), items: Vec1::unvalidated(items) })?;
        if names.contains(&Name::Flags) {
            self.selected()?.note_told(message);
        }
        Ok(())
    }
}

fn need(name: &Name<'_>) -> Result<Need, Stop> {
    Ok(match name {
        Name::Uid | Name::Flags => Need::Nothing,
        Name::Envelope | Name::InternalDate | Name::Rfc822Size | Name::Rfc822Header => {
            Need::Listing
        }
        Name::BodyExt { section: Some(section), .. } if is_of_own_head(section) => Need::Listing,
        Name::BodyExt { .. }
        | Name::Body
        | Name::BodyStructure
        | Name::Rfc822
        | Name::Rfc822Text => Need::Content,
        _ => return Err(Stop::Bad("Only the items of IMAP4rev1 are known".into())),
    })
}

fn is_of_own_head(section: &Section<'_>) -> bool {
    matches!(
        section,
        Section::Header(None) | Section::HeaderFields(None, _) | Section::HeaderFieldsNot(None, _)
    )
}

fn marks_as_read(name: &Name<'_>) -> bool {
    matches!(name, Name::BodyExt { peek: false, .. } | Name::Rfc822 | Name::Rfc822Text)
}

impl<'a> Read<'a> {
    fn item(&mut self, name: &Name<'static>) -> Item<'a> {
        match name {
            Name::Flags => flags_item(&self.message.flags),
            Name::Envelope => Item::Envelope(self.listing().envelope().clone()),
            Name::InternalDate => Item::InternalDate(time_for(self.listing().summary.received)),
            Name::Rfc822Size => {
                Item::Rfc822Size(self.listing().summary.len.try_into().unwrap_or(u32::MAX))
            }
            Name::Rfc822Header => Item::Rfc822Header(literal(self.section(&Section::Header(None)))),
            Name::Rfc822Text => Item::Rfc822Text(literal(self.section(&Section::Text(None)))),
            Name::Rfc822 => Item::Rfc822(literal(self.content.into())),
            Name::Body => Item::Body(structure(self.tree(), false)),
            Name::BodyStructure => Item::BodyStructure(structure(self.tree(), true)),
            Name::BodyExt { section, partial, .. } => {
                let mut bytes =
                    section.as_ref().map_or(self.content.into(), |section| self.section(section));
                if let Some((start, len)) = *partial {
                    let rest = bytes.get(start as usize..).unwrap_or_default();
                    bytes = rest[..rest.len().min(len.get() as usize)].to_vec().into();
                }
                Item::BodyExt {
                    section: section.clone(),
                    origin: partial.map(|(start, _)| start),
                    data: literal(bytes),
                }
            }
            // All others have been refused.
            _ => Item::Uid(positive(self.message.uid)),
        }
    }

    /// A part that the mail lacks is empty.
    fn section(&mut self, section: &Section<'_>) -> Cow<'a, [u8]> {
        let found = match section {
            Section::Part(part) => self.part(part).map(|node| node.body),
            Section::Mime(part) => self.part(part).map(|node| node.head),
            Section::Text(part) => self.mail(part).map(|node| node.body),
            Section::Header(part) => self.head(part),
            Section::HeaderFields(part, names) => {
                return chosen(self.head(part), names.as_ref(), true).into();
            }
            Section::HeaderFieldsNot(part, names) => {
                return chosen(self.head(part), names.as_ref(), false).into();
            }
        };
        found.unwrap_or_default().into()
    }

    fn head(&mut self, part: &Option<Part>) -> Option<&'a [u8]> {
        if part.is_none() {
            Some(&self.listing().summary.head)
        } else {
            self.mail(part).map(|node| node.head)
        }
    }

    /// The mail itself, or the one that is attached as a part.
    fn mail(&mut self, part: &Option<Part>) -> Option<&Node<'a>> {
        match part {
            Some(part) => attached_mail(self.part(part)?),
            None => Some(self.tree()),
        }
    }

    fn part(&mut self, part: &Part) -> Option<&Node<'a>> {
        let mut within = Some(self.tree());
        let mut found = None;
        for number in part.0.as_ref() {
            let outer = within?;
            let is_multipart = |node: &Node<'_>| node.media_type.starts_with("multipart/");
            // The body of a mail that has no parts is its part 1.
            let parts =
                if is_multipart(outer) { &outer.children } else { std::slice::from_ref(outer) };
            let node = parts.get(number.get() as usize - 1)?;
            within = attached_mail(node).or(Some(node).filter(|node| is_multipart(node)));
            found = Some(node);
        }
        found
    }

    fn listing(&self) -> &'a Listing {
        self.listing.expect("it is read for each item that needs it")
    }

    fn tree(&mut self) -> &Node<'a> {
        self.tree.get_or_insert_with(|| Node::of(self.content))
    }
}

fn attached_mail<'n, 'a>(node: &'n Node<'a>) -> Option<&'n Node<'a>> {
    node.children.first().filter(|_| node.media_type == "message/rfc822")
}

/// The headers with some names, or all others, and a blank line.
fn chosen(head: Option<&[u8]>, names: &[AString<'_>], is_wanted: bool) -> Vec<u8> {
    let mut lines = Vec::new();
    for header in headers(head.unwrap_or_default()) {
        if names.iter().any(|name| header.is(name.as_ref())) == is_wanted {
            lines.extend_from_slice(header.lines);
        }
    }
    lines.extend_from_slice(b"\r\n");
    lines
}

/// Some clients take nothing else for a part of a mail, however short it is.
fn literal(bytes: Cow<'_, [u8]>) -> NString<'_> {
    let has_nul = memchr::memchr(0, &bytes).is_some();
    Literal::unvalidated(if has_nul { without_nuls(bytes.into_owned()).into() } else { bytes })
        .into()
}
