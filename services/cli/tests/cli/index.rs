//! The private index: its command, which way a search goes, and what only it can answer.

use crate::desk::{Desk, eventually, mail};

fn birds(desk: Desk) -> Desk {
    desk.write("in/a.eml", mail("Pond", 1, "A heron, a heron and a heron."));
    desk.write("in/b.eml", mail("Roof", 9, "We received a stork, and far off we saw a heron too."));
    desk.write("in/c.eml", mail("Marsh", 5, "Egrets nest here."));
    desk.ok("peks put in");
    desk
}

fn has_index(desk: &Desk) -> bool {
    desk.run("peks index --status").status == 0
}

#[test]
fn an_index_is_built_described_updated_and_rebuilt() {
    let desk = birds(Desk::served());
    let none = desk.run("peks index --status");
    assert!(none.status == 1 && none.out.contains("no index"), "{none:?}");
    assert!(desk.ok("peks index").err.starts_with("The index is up to date: 3 records in "));

    desk.ok("echo swan | peks put -");
    let status = desk.ok("peks index --status").out;
    assert!(status.contains("for 3 records") && status.contains(" ago)"), "{status}");
    assert!(status.contains("home/.local/share/peks/indexes/"), "{status}");
    for line in ["peks index", "peks index --rebuild", "peks index --state other"] {
        assert!(desk.ok(line).err.starts_with("The index is up to date: 4 records in "), "{line}");
    }
    assert!(desk.ok("PEKS_STATE=other peks index --status").out.contains("other/indexes/"));
    desk.fails("peks index --status --rebuild", 2, "cannot be used with");
}

#[test]
fn an_outage_costs_no_index_and_a_follower_outwaits_it() {
    let mut desk = birds(Desk::served());
    let offline = |desk: &Desk, word| desk.run(&format!("peks search --offline {word}")).status;
    desk.server = None;
    desk.fails("peks index", 75, "cannot reach");
    assert!(!has_index(&desk));

    let _follower = desk.spawn("peks index --follow 2> said");
    eventually(|| desk.read("said").contains("waiting, and missing nothing"));
    desk.start_server();
    eventually(|| desk.read("said").contains("Following."));
    desk.server = None;
    desk.fails("peks index --rebuild", 75, "cannot reach");
    assert_eq!(offline(&desk, "heron"), 0);

    eventually(|| desk.read("said").matches("waiting, and missing nothing").count() == 2);
    desk.start_server();
    desk.ok("echo swan | peks put -");
    eventually(|| offline(&desk, "swan") == 0);
}

#[test]
fn offline_answers_from_the_index_and_says_as_of_when() {
    let mut desk = birds(Desk::served());
    desk.fails("peks search --offline heron", 2, "peks index");
    let id = desk.id("egrets");
    desk.ok("echo heron | peks put -");
    desk.server = None;
    desk.fails("peks search heron", 75, "With --offline, this device's index answers as of 2");
    assert!(!desk.run("peks search --state other heron").err.contains("--offline"));
    for (command, words) in [
        ("search --count heron", "2\n"),
        (&format!("show {id}"), "Egrets nest here."),
        (&format!("get {id}"), "Egrets nest here."),
        ("ls", "in/b.eml"),
        ("sources", "desk"),
    ] {
        let outcome = desk.ok(&format!("PEKS_TRAPDOORS=1 peks {command} --offline"));
        assert!(outcome.out.contains(words), "{command}: {outcome:?}");
        let said = outcome.err;
        assert!(said.starts_with("Offline: this is inbox ") && said.contains(" as of 2"), "{said}");
    }
    for command in [&format!("rm {id}"), "rm --query heron", "watch heron"] {
        desk.fails(&format!("peks {command} --offline"), 2, "--offline");
    }
}

#[test]
fn trapdoors_go_to_a_server_only_on_request() {
    let desk = birds(Desk::served());
    for line in ["peks search --trapdoors", "PEKS_TRAPDOORS=1 peks search"] {
        assert_eq!(desk.ok(&format!("{line} --count heron")).out, "2\n");
    }
    desk.fails("PEKS_TRAPDOORS=maybe peks search heron", 2, "PEKS_TRAPDOORS");
    assert!(!has_index(&desk));

    // Trapdoors cannot narrow a prefix, so its refusal shows which way a search has gone.
    for value in ["", "0", "no", "false"] {
        assert_eq!(desk.ok(&format!("PEKS_TRAPDOORS={value} peks search -c 'hero*'")).out, "2\n");
    }
    assert!(has_index(&desk));
    desk.fails("peks search --trapdoors 'hero*'", 2, "No index is used while --trapdoors");
    desk.fails("PEKS_TRAPDOORS=yes peks ls 'hero*'", 2, "--scan");
}

#[test]
fn a_local_store_gets_an_index_only_on_request_and_then_needs_no_scan() {
    let desk = birds(Desk::local());
    let queries = [("NOT heron", 1), ("-egrets", 2), ("egr*", 1), ("recieved~", 1), ("egret~", 1)];
    assert_eq!(desk.count("heron"), 2);
    assert!(!has_index(&desk));
    for (query, count) in queries {
        desk.fails(&format!("peks search -- '{query} '"), 2, "peks index");
        let scanned = desk.ok(&format!("peks search --scan --count -- '{query} '"));
        assert_eq!(scanned.out, format!("{count}\n"), "{query}");
    }
    desk.fails("peks search --sort relevance heron", 2, "peks index");
    desk.ok("peks index");
    for (query, count) in queries {
        assert_eq!(desk.count(query), count, "{query}");
    }
}

#[test]
fn hits_come_by_date_or_relevance_and_the_newest_need_no_query() {
    let desk = birds(Desk::served());
    for (command, subjects) in [
        ("search heron", &["Roof", "Pond"][..]),
        ("search --sort relevance heron", &["Pond", "Roof"]),
        ("search --sort relevance -n 1 heron", &["Pond"]),
        ("search -n 2", &["Roof", "Marsh"]),
        ("search -n 2 --trapdoors", &["Roof", "Marsh"]),
        ("ls -n 2", &["Roof", "Marsh"]),
        ("ls -n 1 heron", &["Roof"]),
    ] {
        assert_eq!(
            desk.fields(&format!("peks {command} --json"), "subject"),
            subjects,
            "{command}"
        );
    }
    let scores = desk.fields("peks search --json --sort relevance heron", "score");
    let scores: Vec<f64> = scores.iter().map(|score| score.parse().unwrap()).collect();
    assert!(scores[0] > scores[1], "{scores:?}");
    desk.fails("peks search", 2, "QUERY");
}

#[test]
fn a_large_mail_is_shown_from_the_index_and_only_its_original_needs_the_server() {
    let mut desk = Desk::served();
    let picture = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYX\n".repeat(20_000);
    desk.write(
        "a.eml",
        format!(
            "From: desk@example.org\nSubject: Map\nContent-Type: multipart/mixed; boundary=b\n\n\
             --b\n\nSee the heron.\n--b\nContent-Type: image/png; name=map.png\n\
             Content-Transfer-Encoding: base64\n\n{picture}--b--\n"
        ),
    );
    desk.ok("peks put a.eml");
    let id = desk.id("heron");
    desk.ok(&format!("peks get {id} | cmp - a.eml; peks export out heron; cmp out/mail/*/* a.eml"));
    desk.server = None;
    let shown = desk.ok(&format!("peks show --offline {id}"));
    for words in ["Subject: Map\n", "See the heron.", "map.png"] {
        assert!(shown.out.contains(words), "{shown:?}");
    }
    assert!(shown.err.contains("`peks get` fetches the original"), "{shown:?}");
    desk.fails(&format!("peks get --offline {id}"), 2, "leave out --offline");
}

#[test]
fn a_put_of_a_folder_that_holds_the_state_stores_none_of_it() {
    let desk = Desk::local();
    desk.write("home/a.txt", "heron");
    desk.ok("peks put home; peks index");
    assert!(desk.ok("peks put home").err.contains("Stored nothing new."));
    assert_eq!(desk.fields("peks ls --json", "name"), ["home/a.txt"]);
}
