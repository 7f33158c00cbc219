//! Random queries over random documents, against a search that works on lists of
//! words and shares no code with the crate. [`Record::hits`] checks on the way that
//! the plan admits each hit and that the header's verdict is right.

use peks_text::{Date, Description, Format, Query, index, mail, mbox::Mbox};
use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};

use crate::Record;

/// Spellings of words; the first of each is the normal one.
const WORDS: [&[&str]; 7] = [
    &["ant", "ANT", "a\u{AD}nt"],
    &["antler", "Ａntler"],
    &["cafe", "CAFÉ", "cafe\u{301}"],
    &["strasse", "Straße"],
    &["42"],
    &["図"],
    &["мир", "Мир"],
];
const YEARS: [u16; 8] = [1987, 1999, 2000, 2009, 2024, 2025, 2039, 2040];

struct Dice(ChaCha8Rng);

/// One possible hit.
#[derive(Clone, Default)]
struct Plain {
    /// Each passage's fields, and its words with a space on both sides.
    passages: Vec<(&'static [&'static str], String)>,
    date: String,
    source: &'static str,
}

type Predicate = Box<dyn Fn(&Plain) -> bool>;

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn date(&mut self) -> Date {
        let year = self.pick(&YEARS);
        let month = self.pick(&[1, 2, 7, 12]);
        let day = self.pick(&[1, 2, 15, 28, 31]).min(if month == 2 { 28 } else { 31 });
        Date::new(year, month, day, self.pick(&[0, 12, 23]), self.pick(&[0, 59]), 0).unwrap()
    }

    /// Some words as written, and as normalised.
    fn words(&mut self, most: usize) -> (String, String) {
        let mut written = String::new();
        let mut normal = " ".to_owned();
        for _ in 0..=self.below(most) {
            let spellings = self.pick(&WORDS);
            written.extend([self.pick(&[" ", ", ", "-", "."]), self.pick(spellings)]);
            normal.extend([spellings[0], " "]);
        }
        (written, normal)
    }

    fn passage(&mut self, plain: &mut Plain, fields: &'static [&'static str]) -> String {
        let (written, normal) = self.words(3);
        plain.passages.push((fields, normal));
        written
    }

    fn document(&mut self) -> (Record, Vec<Plain>) {
        let format = self.pick(&[Format::Text, Format::Mail, Format::Log]);
        let date = self.date();
        let source = self.pick(&["pi", "pi-2"]);
        let mut plain = Plain { passages: Vec::new(), date: date.to_string(), source };
        let mut description = Description::new(format, self.passage(&mut plain, &["name:"]), date);
        description.source = source.to_uppercase();
        if self.below(3) == 0 {
            description.labels = vec![self.passage(&mut plain, &["label:"])];
            description.keywords = vec![self.passage(&mut plain, &[""])];
        }
        let (text, plains) = match format {
            Format::Log => (0..=self.below(5)).map(|_| self.line(plain.clone())).unzip(),
            Format::Mail => (self.mail(&mut plain), vec![plain]),
            _ => (self.passage(&mut plain, &[""]), vec![plain]),
        };
        (Record::described(description, text), plains)
    }

    fn line(&mut self, mut plain: Plain) -> (String, Plain) {
        let mut stamp = String::new();
        if self.below(4) > 0 {
            plain.date = self.date().to_string();
            stamp = plain.date.clone();
        }
        (format!("{stamp} {}\r\n", self.passage(&mut plain, &[""])), plain)
    }

    fn mail(&mut self, plain: &mut Plain) -> String {
        let mut mail = format!(
            "From: {}\nCc: {}\nSubject: {}\nContent-Type: multipart/mixed; boundary=b\n\n\
             --b\n\n{}\n--b\nContent-Type: text/html\n\n<p>{}</p>\n",
            self.passage(plain, &["", "from:"]),
            self.passage(plain, &["", "to:"]),
            self.passage(plain, &["", "subject:"]),
            self.passage(plain, &[""]),
            self.passage(plain, &[""]),
        );
        if self.below(2) == 0 {
            let name = self.passage(plain, &["", "name:"]);
            mail += &format!("--b\nContent-Type: image/png; name=\"{name}\"\n\nant\n");
        }
        mail + "--b--\n"
    }

    /// A MIME entity of any kind. Its text may be long enough to be read in several pieces.
    fn entity(&mut self, depth: usize) -> String {
        let mut text = String::new();
        for _ in 0..self.below(4) {
            let filler = self.pick(&[" ", "\n", "x ", "é", "<br>y"]);
            text += &filler.repeat(self.pick(&[0, 1, 30, 1100, 8180, 16_370]));
            text += &self.words(4).0;
        }
        let name = self.words(2).0;
        match self.below(if depth == 0 { 5 } else { 9 }) {
            0 => format!("\n{text}"),
            1 => format!("Content-Type: text/html\n\n<p>{text}<style>ant</style>"),
            2 => format!("Content-Type: text/plain; charset=latin1; name=\"{name}\"\n\n{text}"),
            3 => format!("Content-Type: application/pdf; name=\"{name}\"\n\n{text}"),
            4 => {
                let wrapped = text.replace('t', "=\n=74");
                format!("Content-Transfer-Encoding: quoted-printable\n\n{wrapped}")
            }
            5 => format!("Content-Type: message/rfc822\n\n{}", self.nested_mail(depth - 1)),
            _ => {
                let kind = self.pick(&["mixed", "alternative"]);
                let mut entity = format!("Content-Type: multipart/{kind}; boundary=b{depth}\n");
                for _ in 0..=self.below(3) {
                    entity += &format!("\n--b{depth}\n{}", self.entity(depth - 1));
                }
                entity + &format!("\n--b{depth}--\n")
            }
        }
    }

    fn nested_mail(&mut self, depth: usize) -> String {
        let from = self.words(3).0;
        let to = self.words(3).0;
        let subject = self.words(3).0;
        format!("From: {from}\nTo: {to}\nSubject: {subject}\n{}", self.entity(depth))
    }

    fn query(&mut self, depth: usize) -> (String, Predicate) {
        let kind = if depth == 0 { 0 } else { self.below(6) };
        if kind < 2 {
            return self.term();
        }
        let (left, a) = self.query(depth - 1);
        let (right, b) = self.query(depth - 1);
        match kind {
            2 => {
                // Two minuses in a row are punctuation, and a minus does not apply to an operator.
                let takes_minus = !left.starts_with(['-', 'N']);
                let negation = if takes_minus { self.pick(&["NOT ", "-"]) } else { "NOT " };
                (format!("{negation}{left}"), Box::new(move |plain| !a(plain)))
            }
            3 => (format!("({left} OR {right})"), Box::new(move |plain| a(plain) || b(plain))),
            _ => (format!("({left} {right})"), Box::new(move |plain| a(plain) && b(plain))),
        }
    }

    fn term(&mut self) -> (String, Predicate) {
        match self.below(10) {
            0 => ("source:pi".into(), Box::new(|plain| plain.source == "pi")),
            1 | 2 => {
                let mut ends = [self.date().to_string(), self.date().to_string()];
                ends.sort();
                ends[0].truncate(self.pick(&[0, 4, 7, 10, 16]));
                ends[1].truncate(self.pick(&[usize::from(ends[0].is_empty()) * 4, 4, 7, 10, 13]));
                let [first, last] = ends;
                let text = format!("date:{first}..{last}");
                (text, Box::new(move |p| first <= p.date && p.date[..last.len()] <= *last))
            }
            _ => {
                let field = self.pick(&["", "", "", "subject:", "from:", "to:", "name:", "label:"]);
                let most = self.pick(&[1, 1, 3]);
                let star = self.pick(&["", "", "", "*"]);
                let (written, mut normal) = self.words(most);
                normal.truncate(normal.len() - star.len());
                let holds = move |plain: &Plain| {
                    let mut passages = plain.passages.iter();
                    passages.any(|(fields, text)| fields.contains(&field) && text.contains(&normal))
                };
                (format!("{field}\"{written}\"{star}"), Box::new(holds))
            }
        }
    }
}

#[test]
fn every_step_agrees_with_a_naive_search() {
    let mut dice = Dice(ChaCha8Rng::seed_from_u64(1));
    let documents: Vec<_> = (0..40).map(|_| dice.document()).collect();
    let mut hits = 0;
    let mut misses = 0;
    for _ in 0..500 {
        let (query, holds) = dice.query(3);
        for (record, plains) in &documents {
            let expected: Vec<_> = (0..plains.len()).filter(|&n| holds(&plains[n])).collect();
            let found = record.hits(&query);
            let lines: Vec<_> = found.iter().map(|hit| hit.line.unwrap_or(0) as usize).collect();
            assert_eq!(lines, expected, "{query} in {}", String::from_utf8_lossy(&record.bytes));
            assert!(
                found.iter().all(|h| h.highlights.iter().all(|r| h.text.get(r.clone()).is_some()))
            );
            hits += expected.len();
            misses += plains.len() - expected.len();
        }
    }
    assert!(hits > 5000 && misses > 5000, "the queries are lopsided: {hits}, {misses}");
}

#[test]
fn a_text_part_gives_the_hits_of_its_mail() {
    let mut dice = Dice(ChaCha8Rng::seed_from_u64(3));
    let mut hits = 0;
    for _ in 0..60 {
        let record = Record::new(Format::Mail, dice.nested_mail(3));
        assert!(record.text_part.is_some());
        let plain = index(&record.description, &record.bytes[..]).unwrap();
        assert!(plain.terms.iter().eq(record.index.terms.iter()));
        assert_eq!(plain.facts, record.index.facts);
        for _ in 0..15 {
            // This compares the body's hits, snippets and highlights with the text part's.
            hits += record.hits(&dice.query(2).0).len();
        }
    }
    assert!((150..750).contains(&hits), "the queries are lopsided: {hits}");
}

#[test]
fn jumbled_input_is_read_consistently() {
    let scraps: Vec<&[u8]> = b"\n|\n\n|\r\n| |\t|ant|\xC3|\xA9|\xFF\xFE|\0|\x1b[|=|=?|?=|=?utf-8?q?|\
        =?utf-7?b?|\"|;|*|'|%|%C3|\\|(|)|<|>|&#|<style>|</|--b\n|--b--|From - \n|>From |Subject:|\
        Date: 1 Jan |99999|Mar  3 12:00:00|Content-Length: 4\n|Content-Type: |text/html|; name|*0*|\
        message/rfc822\n\n|multipart/mixed; boundary=b\n\n|; charset=|utf-16|NOT | OR |date:|2026|..|\
        -|+|!|{|}|~|/|?|cc:|before:|is:|T|:|to:|Content-Transfer-Encoding: base64\n|Content-Transfer-Encoding: quoted-printable\n"
        .split(|&byte| byte == b'|')
        .collect();
    let mut dice = Dice(ChaCha8Rng::seed_from_u64(2));
    for _ in 0..3000 {
        let bytes: Vec<u8> =
            (0..dice.below(30)).flat_map(|_| dice.pick(&scraps)).copied().collect();
        let text = String::from_utf8_lossy(&bytes);
        let query = match Query::parse(&text) {
            Ok(_) => &text,
            Err(error) => text.get(error.span()).map(|_| "ant OR is:unindexed").unwrap(),
        };
        Record::detected("sample", &bytes).hits(query);
        for format in [Format::Html, Format::Log, Format::Mail] {
            Record::new(format, &bytes).hits(query);
        }
        let description = Description::new(Format::Mail, "", Date::MIN);
        for part in mail::Mail::read(&description, &bytes).parts {
            assert_eq!(mail::part(&description, &bytes, part.number).unwrap().len(), part.len);
        }
        let mut mbox = Mbox::new(&bytes[..]);
        let mut offsets = Vec::new();
        while let Some(message) = mbox.next_message().unwrap() {
            assert!(offsets.last() < Some(&message.offset()));
            offsets.push(message.offset());
        }
    }
}
