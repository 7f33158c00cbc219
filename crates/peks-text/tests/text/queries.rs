use peks_text::{Description, Format, Inexact, Node, Plan, Query};

use crate::{Record, parse, today};

fn plan(query: &str) -> Result<Plan, Inexact> {
    parse(query).plan()
}

fn spell(plan: &Plan, node: &Node) -> String {
    let list = |nodes: &[Node], operator| {
        let parts: Vec<_> = nodes.iter().map(|node| spell(plan, node)).collect();
        format!("({})", parts.join(operator))
    };
    match node {
        Node::Term(index) => plan.terms[*index].to_string(),
        Node::All(nodes) => list(nodes, " "),
        Node::Any(nodes) => list(nodes, " | "),
    }
}

#[test]
fn plans_hold_what_a_server_can_test() {
    use Inexact::{DateRange, Negation, Phrase, Prefix};
    for (query, expected, inexact) in [
        ("a AND B a", "(a b)", None),
        ("a OR b c OR (d OR e)", "(a | (b c) | d | e)", None),
        ("Subject:(a OR from:b) or", "((subject:a | from:b) or)", None),
        ("source:Pi-1 is:unindexed", "(source:pi-1 is:unindexed)", None),
        ("NOT (NOT a OR NOT b)", "(a b)", None),
        ("a NOT b", "a", Some(Negation)),
        ("a (b OR NOT c)", "a", Some(Negation)),
        ("a budg*", "a", Some(Prefix)),
        ("“annual budg*”", "annual", Some(Phrase)),
        ("error:disk", "(error disk)", Some(Phrase)),
        ("\"to be or not to be at noon today\"", "(today noon not at)", Some(Phrase)),
        ("cc:a mid:<B@c> is:mail has:attachment", "(cc:a mid:B@c is:mail has:attachment)", None),
        ("a folder:b label:c", "a", Some(Inexact::State)),
        // Its sender may have been a day ahead, or behind.
        (
            "date:2001-10",
            "(date:2001-09-29 | date:2001-09-30 | date:2001-10 | date:2001-11-01)",
            Some(DateRange),
        ),
    ] {
        let plan = plan(query).unwrap();
        assert_eq!((&*spell(&plan, &plan.root), plan.inexact), (expected, inexact), "{query}");
    }
}

#[test]
fn a_grant_goes_by_what_was_sealed() {
    use Inexact::DateRange;
    for (query, expected, inexact) in [
        ("label:(a OR b)", "(label:a | label:b)", None),
        ("date:2001-10", "date:2001-10", None),
        ("date:2001-12-31..2002-02", "(date:2001-12-31 | date:2002-01 | date:2002-02)", None),
        ("date:..2000", "(date:0000..1999 | date:2000)", None),
        ("date:2029..", "(date:2029 | date:2030..2039 | date:2040..9999)", None),
        ("date:2001-05-03..2001-05-20", "date:2001-05", Some(DateRange)),
        ("date:2026-03-03T12:00..18:00", "date:2026-03-03", Some(DateRange)),
    ] {
        let plan = parse(query).plan_as_sealed().unwrap();
        assert_eq!((&*spell(&plan, &plan.root), plan.inexact), (expected, inexact), "{query}");
    }
}

#[test]
fn some_queries_cannot_be_narrowed() {
    assert_eq!(plan("NOT a"), Err(Inexact::Negation));
    assert_eq!(plan("a OR NOT b"), Err(Inexact::Negation));
    assert_eq!(plan("budg* NOT b"), Err(Inexact::Prefix));
    for (query, is_narrowed) in
        [("label:a", true), ("is:unread OR a", true), ("tag:a OR b*", false), ("-tag:a", false)]
    {
        assert!(plan(query).is_err());
        assert_eq!(parse(query).is_narrowed_by_state(), is_narrowed, "{query}");
    }
}

#[test]
fn a_plan_is_weakened_to_fit_its_limit() {
    let list = |len, pattern: &str, operator| {
        (0..len)
            .map(|n: u32| pattern.replace('#', &n.to_string()))
            .collect::<Vec<_>>()
            .join(operator)
    };
    assert_eq!(plan(&list(64, "w#", " OR ")).unwrap().inexact, None);
    assert_eq!(plan(&list(65, "w#", " OR ")), Err(Inexact::TooManyTerms));
    for (query, terms) in [
        (list(100, "w#", " "), 64),
        (list(50, "a# b#", " OR "), 64),
        (format!("({}) a0", list(65, "w#", " OR ")), 1),
    ] {
        let plan = plan(&query).unwrap();
        assert_eq!((plan.terms.len(), plan.inexact), (terms, Some(Inexact::TooManyTerms)));
        Record::new(Format::Text, list(100, "w#", " ") + " a0 a49 b49").check(&[&query], &[]);
    }
}

#[test]
fn mistakes_are_pointed_at() {
    for (query, culprit, message) in [
        (" ", "", "empty"),
        ("a AND", "AND", "must follow"),
        ("a NOT", "NOT", "must follow"),
        ("OR a", "OR", "must come before"),
        ("a ()", ")", "must come before"),
        ("é (a b", "(", "never closed"),
        ("a) b", ")", "closes nothing"),
        ("a \"b c", "\"", "never closed"),
        ("subject: a", "subject:", "without a space"),
        ("a ... b", "...", "no letters"),
        ("a - b", "-", "without a space"),
        ("a -", "-", "without a space"),
        ("*", "*", "peks ls"),
        ("date:-2024-03", "date:-2024-03", "write a date"),
        ("*ing", "*ing", "only end a word"),
        ("is:important", "is:important", "write label:important"),
        ("has:pdf", "has:pdf", "only has:attachment"),
        ("thread:main", "thread:main", "write \"thread:main\""),
        ("date:7d", "date:7d", "write 7d.."),
        ("date:3m..", "date:3m..", "write min or mo"),
        ("date:03/04/2026", "date:03/04/2026", "write a date"),
        ("date:..", "date:..", "write a date"),
        ("date:2026-03-03T12:00CET", "date:2026-03-03T12:00CET", "write a date"),
        ("date:2026-02-29", "date:2026-02-29", "no such date"),
        ("date:2002..2001", "date:2002..2001", "ends before"),
    ] {
        let error = Query::parse(query).unwrap_err();
        assert_eq!(&query[error.span()], culprit, "{query}");
        assert!(error.message().contains(message), "{query}: {error}");
    }
    let error = Query::parse("é\x1b AND").unwrap_err();
    assert_eq!(error.to_string(), "a word must follow this\n  é  AND\n     ^^^");
}

#[test]
fn a_minus_excludes() {
    for (habit, plain) in [
        ("contract -gas", "contract NOT gas"),
        ("-gas contract", "NOT gas contract"),
        ("a -\"b c\" -d*", "a NOT \"b c\" NOT d*"),
        ("a -(b OR c) (-d)", "a NOT (b OR c) (NOT d)"),
        ("a -from:x -To:(y z)", "a NOT from:x NOT to:(y z)"),
        ("subject:-x subject:-(y z)", "NOT subject:x NOT subject:(y z)"),
        ("subject:(a -b)", "subject:a NOT subject:b"),
        ("-is:unindexed -date:2001 source:-pi", "NOT is:unindexed NOT date:2001 NOT source:pi"),
        ("a AND -b OR NOT -c", "a AND NOT b OR NOT NOT c"),
        ("a -10.0.0.1 -3com -inf -\"5\"", "a NOT 10.0.0.1 NOT 3com NOT inf NOT 5"),
        ("a –b −c ‐d －e", "a NOT b NOT c NOT d NOT e"),
        ("a -é -@b -OR", "a NOT é NOT b NOT \"or\""),
        ("+a +from:b +(c OR d)", "a from:b (c OR d)"),
        ("a AND NOT b", "a NOT b"),
        ("«a b» „c d“ ＂e f＂", "\"a b\" \"c d\" \"e f\""),
    ] {
        assert_eq!(Query::parse(habit).unwrap(), Query::parse(plain).unwrap(), "{habit}");
    }
    let nested = "-(".repeat(4000) + "a";
    assert!(Query::parse(&nested).unwrap_err().message().contains("nests"));
}

#[test]
fn text_from_a_log_finds_its_line() {
    let terms = r#"-5 -0.5 -.5 -1,000 -1e-3 -5% −7 e-mail --verbose —verbose ->next +0100 error:disk
        12:30 http://example.org/a?b|c file:///etc/hosts C:\Windows c:\temp d:/data E:Unable
        cc:1f:00:aa:bb:02 list::iter thread::spawn /var/log/ /index.php?id=3 why? ~/.ssh R&D don't 'admin' 'tis
        'root'@'localhost' {4d36e972} "-rf" "cc:x" "a|b" XOR NEAR"#;
    for term in terms.split_whitespace() {
        let log = Record::new(Format::Log, format!("seen {term} here\nseen here\n"));
        assert_eq!(log.lines(&format!("seen {term}")), [1], "{term}");
    }
}

#[test]
fn another_programs_field_is_answered_with_ours() {
    for (query, ours) in [
        ("c:ann", "cc:ann"),
        ("BCC:\"ann lee\"", "to:\"ann lee\""),
        ("deliveredto:ann", "to:ann"),
        ("contact:ann", "(from:ann OR to:ann)"),
        ("f:ann", "from:ann"),
        ("s:late", "subject:late"),
        ("body:late", "late"),
        ("filename:pdf", "name:pdf"),
        ("in:spam", "folder:spam"),
        ("tags:todo", "tag:todo"),
        ("category:social", "label:social"),
        ("m:/archive", "folder:/archive"),
        ("flag:seen", "is:seen"),
        ("id:a@b", "mid:a@b"),
        ("newer_than:2m", "date:2mo.."),
        ("before:2024/03/01", "date:..2024-02-29"),
        ("before:2024-1-1", "date:..2023-12-31"),
        ("older:2024/3/15", "date:..2024-03-14"),
        ("after:2024/3/1", "date:2024-03-01.."),
        ("d:20240301..20240305", "date:2024-03-01..2024-03-05"),
        ("date:2024/03/01..", "date:2024-03-01.."),
        ("from: ann", "from:ann"),
    ] {
        let error = Query::parse(query).unwrap_err();
        let advice = error.message().split("; to search for the text").next().unwrap();
        assert!(advice.contains(&format!(" {ours}")), "{query}: {error}");
        Query::parse(ours).unwrap();
    }
}

#[test]
fn a_refused_term_is_shown_in_quotes_that_find_it() {
    let gmail = "bcc has in is before after older newer older_than newer_than filename list \
                 category deliveredto size larger smaller rfc822msgid header";
    let notmuch = "body attachment mimetype id thread path lastmod query property sexp";
    let mu = "changed embed file flag flags lang language maildir message-id msgid mime mime-type \
              prio priority ref references tags recip contact a b c d e f g h i j k l m p r s t v \
              w x y z";
    let fields = [gmail, notmuch, mu].into_iter().flat_map(str::split_whitespace);
    let patterns = ["!gas", "gas|oil", "gas&&oil", "gas~2", "/gas/", "*ing", "wild?card"];
    for term in fields.map(|field| format!("{field}:tern")).chain(patterns.map(String::from)) {
        let error = Query::parse(&format!("seen {term}")).unwrap_err();
        let quoted = format!("\"{term}\"");
        assert!(error.message().ends_with(&format!("write {quoted}")), "{error}");
        let log = Record::new(Format::Log, format!("seen {term}\nseen\n"));
        assert_eq!(log.lines(&quoted), [1], "{term}");
    }
}

#[test]
fn another_programs_syntax_is_answered_with_ours() {
    for (query, culprit, advice) in [
        ("a && b", "&&", "write AND"),
        ("a || b", "||", "write OR"),
        ("a | b", "|", "write OR"),
        ("a !(b c)", "!", "write NOT"),
        ("a !b", "!b", "write -b or NOT b"),
        ("a|b||c", "a|b||c", "write (a OR b OR c)"),
        ("subject:a\\|b", "subject:a\\|b", "write (a OR b)"),
        ("{from:a \"b c\"}", "{from:a", "write (from:a OR \"b c\")"),
        ("a XOR b", "XOR", "(a OR b) NOT (a b)"),
        ("a NEAR/3 b", "NEAR/3", "\"a b\" for words in a row"),
        ("a ADJ b", "ADJ", "nearness"),
        ("a AROUND 5 b", "AROUND", "nearness"),
        ("\"a b\"~3", "\"a b\"~3", "takes no distance"),
        ("from:\"/ann.*/\"", "from:\"/ann.*/\"", "no regular expressions"),
        ("'stock price'", "'stock", "write \"stock price\""),
        ("subject:‘ann’s list’", "subject:‘ann’s", "write \"ann’s list\""),
        ("'from:ann'", "'from:ann'", "write from:ann"),
        ("a -in:spam", "-in:spam", "write -\"in:spam\""),
        ("bcc:(a OR b)", "bcc:", "write to:"),
        ("has: attachment", "has:", "has:attachment"),
        ("in:anywhere", "in:anywhere", "leave it out"),
        ("before:03/04/2024", "before:03/04/2024", "date:..YYYY-MM-DD"),
        ("before:0000", "before:0000", "date:..YYYY-MM-DD"),
    ] {
        let error = Query::parse(query).unwrap_err();
        assert_eq!(&query[error.span()], culprit, "{query}");
        assert!(error.message().contains(advice), "{query}: {error}");
    }
}

#[test]
fn what_may_not_be_meant_gets_one_note() {
    for (query, note) in [
        ("a or b or c", "`or` is searched as a word; the operator is OR."),
        ("(a) And (b)", "the operator is AND."),
        ("not paid", "the operator is NOT."),
        ("form:ann", "you may mean from:ann."),
        ("-Subjet:late", "you may mean subject:late."),
        ("sender:ann", "you may mean from:ann."),
        ("from:me", "give your address."),
        ("status -404", "write NOT 404."),
        ("a --verbose", "one minus would exclude it."),
        ("budge?", "write budge*."),
    ] {
        let query = Query::parse(query).unwrap();
        assert!(matches!(query.notes(), [only] if only.ends_with(note)), "{:?}", query.notes());
    }
    for query in ["or", "a or", "a \"or\" b", "a OR or b", "why not", "error:disk", "\"from:x\""] {
        assert!(Query::parse(query).unwrap().notes().is_empty(), "{query}");
    }
    Record::new(Format::Text, "gas and oil").check(&["gas and oil"], &["gas or oil"]);
}

#[test]
fn a_date_includes_all_of_its_last_unit() {
    Record::new(Format::Mail, "Date: 29 Feb 2024 18:30:45 +0100\n\n").check(
        &[
            "date:2024",
            "date:..2024-02",
            "date:2024-2-29..",
            "date:2024-02-29T18",
            "date:\"2024-02-29 12:00..18:30\"",
            "date:2024-02-29T9..18",
            "date:2023-01-01T00:00..2024",
        ],
        &["date:2024-03..", "date:..2024-02-29T18:30:44", "date:2024-02-29T18:31.."],
    );
}

#[test]
fn a_span_counts_back_from_now() {
    Record::new(Format::Mail, "Date: 9 Mar 2026 10:30 +0000\n\n").check(
        &["date:yesterday", "date:25h..", "date:..1d", "date:1w..now", "date:1MO..yesterday"],
        &["date:today", "date:1d..", "date:..1471min", "date:today.."],
    );
}

#[test]
fn labels_are_searched_only_by_their_field() {
    let mut description = Description::new(Format::Mail, "a", today());
    description.labels = vec!["Work/Tax returns".into(), "Inbox".into()];
    Record::described(description, "Subject: a\n\n").check(
        &["label:inbox", "label:work/tax", "label:\"tax returns\""],
        &["inbox", "label:\"returns inbox\""],
    );
}

#[test]
fn a_hit_shows_its_match() {
    let marked = |record: &Record, query| {
        let hit = record.hits(query).remove(0);
        let mut text = hit.text;
        for range in hit.highlights.iter().rev() {
            text.insert(range.end, ']');
            text.insert(range.start, '[');
        }
        text
    };
    let mail = Record::new(Format::Mail, "To: desk\nSubject: kite\n\n\nThe CAFÉ\n  sells kites.\n");
    assert_eq!(marked(&mail, "\"cafe sells\" kite* NOT (the b)"), "The [CAFÉ sells] [kites].");
    assert_eq!(marked(&mail, "kite"), "The CAFÉ sells kites.");
    assert_eq!(marked(&mail, "to:desk"), "[desk]");
    assert_eq!(marked(&Record::new(Format::Log, "明日は図書館"), "図書 書館"), "明日は[図書館]");

    for before in (16_300..16_400).step_by(9) {
        let text = format!("{} far red kite {}", "é".repeat(before / 2), "and on ".repeat(9000));
        let snippet = marked(&Record::new(Format::Text, text), "\"red kite\"");
        assert!(snippet.starts_with("far [red kite] and on") && snippet.len() < 250, "{snippet}");
    }
}

#[test]
fn a_tilde_finds_other_endings_and_typos() {
    for (asked, similar, different) in [
        ("negotiate", "negotiations negotiating negociate negotiate", "negate negotiationsxy"),
        ("negotiations", "negotiate negotiation", "nego negotiable0x"),
        ("recieve", "receive recieved", "deceive relieves"),
        ("Kathy", "cathy kath kathryn", "cath katie"),
        ("Häuser", "hauser häusern", "haut"),
        ("run", "running runs", "ran ru runabouts"),
        ("go", "go", "going do"),
    ] {
        let query = format!("{asked}~");
        for word in similar.split(' ') {
            Record::new(Format::Text, word).check(&[&query], &[&format!("NOT {query}")]);
        }
        Record::new(Format::Text, different).check(&[], &[&query]);
    }
    let mail = Record::new(Format::Mail, "Subject: invoices\n\nreceipts\n");
    mail.check(&["subject:invoice~", "receipt~"], &["subject:receipt~", "\"receipt~\""]);
    let hit = &mail.hits("reciepts~")[0];
    assert_eq!(&hit.text[hit.highlights[0].clone()], "receipts");
    for query in ["a.b~", "\"a b\"~", "source:pi~", "a*~", &format!("{}~", "x".repeat(65))] {
        assert!(Query::parse(query).is_err(), "{query}");
    }
}

#[test]
fn no_character_makes_a_phrase_longer_than_its_limit() {
    let growth = Query::MAX_PHRASE_LEN / Query::MAX_LEN;
    // Every character that decomposes is among these.
    for c in '\0'..'\u{30000}' {
        let words = peks_text::words(c.encode_utf8(&mut [0; 4]));
        assert!(
            words.iter().map(|word| word.len() + 1).sum::<usize>() <= growth * c.len_utf8(),
            "{c}"
        );
    }
}
