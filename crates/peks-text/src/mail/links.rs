//! Where the links in a mail's HTML lead. A reader is shown that, and no query searches it.

use std::io::Read;

use borsh::{BorshDeserialize, BorshSerialize};
use html5gum::{IoReader, Token, Tokenizer};

const MAX_LINKS: usize = 1000;
const MAX_TEXT_LEN: usize = 200;
const MAX_TARGET_LEN: usize = 2 << 10;
/// How much of a page is looked at. The tokenizer holds a whole tag or text at a time.
const MAX_PAGE_LEN: u64 = 4 << 20;

/// A link. Both strings are the sender's, and may hold control characters.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Link {
    /// The text that stands for it, which may be none.
    pub text: String,
    /// Where it leads.
    pub target: String,
}

/// The links in a page of UTF-8, in order.
pub(super) fn find(html: &mut dyn Read) -> Vec<Link> {
    let mut links = Vec::<Link>::new();
    let mut is_within = false;
    for token in Tokenizer::new(IoReader::new(html.take(MAX_PAGE_LEN))).map_while(Result::ok) {
        match token {
            Token::StartTag(tag) if *tag.name == b"a" && links.len() < MAX_LINKS => {
                let target = tag.attributes.get(&b"href"[..]);
                let target =
                    target.map(|target| tidy(&String::from_utf8_lossy(target), MAX_TARGET_LEN));
                // One that begins with `#` leads to the same page.
                let target = target.filter(|target| !target.is_empty() && !target.starts_with('#'));
                is_within = target.is_some();
                links.extend(target.map(|target| Link { text: String::new(), target }));
            }
            Token::EndTag(tag) if *tag.name == b"a" => is_within = false,
            Token::String(text) if is_within => {
                if let Some(link) = links.last_mut().filter(|link| link.text.len() < MAX_TEXT_LEN) {
                    link.text.push_str(&String::from_utf8_lossy(&text));
                }
            }
            _ => {}
        }
    }
    links.iter_mut().for_each(|link| link.text = tidy(&link.text, MAX_TEXT_LEN));
    links
}

fn tidy(text: &str, max_len: usize) -> String {
    let mut text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    text.truncate(text.floor_char_boundary(max_len));
    text
}
