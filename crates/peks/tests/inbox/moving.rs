//! Export and copy.

use peks::*;

use crate::world::{World, generate, mail, stored, tree};

fn export(world: &World, files: &[File]) -> Vec<(String, Vec<u8>)> {
    let mut exporter = world.owner.exporter(&world.path("out")).unwrap();
    for file in files {
        exporter.export(file).unwrap();
    }
    tree(&world.path("out"))
}

#[test]
fn export_stays_in_its_folder_and_overwrites_nothing() {
    for world in World::both_ways() {
        for (name, content) in
            [("../../a.txt", "one"), ("a.txt", "two"), ("a.txt/b.txt", "six\nten")]
        {
            world.sender.put(name, content.as_bytes()).unwrap();
        }
        world.sender.put("m.eml", mail("One", "heron").as_bytes()).unwrap();
        std::fs::create_dir_all(world.path("out/files")).unwrap();
        std::fs::write(world.path("out/files/a.txt"), "mine").unwrap();

        let exported = export(&world, &world.files());
        let expected = [
            ("files/a.txt", "mine"),
            ("files/a~2.txt", "one"),
            ("files/a~3.txt", "two"),
            ("files/a~4.txt/b.txt", "six\nten"),
        ];
        assert_eq!(exported[..4], expected.map(|(name, text)| (name.to_owned(), text.into())));
        assert!(exported[4].0.starts_with("mail/cur/") && world.path("out/mail/new").is_dir());
        assert_eq!(exported[4].1, mail("One", "heron").as_bytes());
        assert_eq!(export(&world, &world.files()), exported);
        let mail = world.path("out").join(&exported[4].0);
        std::fs::rename(&mail, format!("{}S", mail.display())).unwrap();
        assert_eq!(export(&world, &world.files()).len(), exported.len());
    }
}

#[test]
fn a_querys_files_hold_whole_logs() {
    for world in World::both_ways() {
        world.write("a.log", "heron\negret\nheron");
        world.write("b.log", "egret\n");
        world.write("c.txt", "heron");
        world.put();
        let query = Query::parse("heron").unwrap();
        let files = world.owner.files_matching(&query, &SearchOptions::default()).unwrap().files;
        let contents: Vec<_> = export(&world, &files).into_iter().map(|(_, bytes)| bytes).collect();
        assert_eq!(contents, [&b"heron"[..], b"heron\negret\nheron"]);
    }
}

#[test]
fn a_copy_resumes_and_its_sender_stores_nothing_twice() {
    for old in World::both_ways() {
        let new = World::new(generate(Suite::default()), true);
        let secret = SenderSecret::generate(&mut os_rng());
        let put = |to: &World| {
            let sender = Sender::new(&to.place, to.owner.key().public_key().unwrap()).unwrap();
            let sender = sender.with_secret(secret.clone());
            stored(&sender.put_paths(&[old.input("")], &PutOptions::default(), |_| {}).unwrap())
        };
        old.write("a.eml", mail("One", "heron"));
        old.write("b.bin", vec![0; 2 << 20]);
        old.write("c.log", "egret\nheron");
        assert_eq!(put(&old), 3);

        let files = old.files();
        let copy = |files| stored(&old.owner.copy(files, &new.sender, |_| {}).unwrap());
        assert_eq!([copy(&files[..1]), copy(&files), put(&new)], [1, 2, 0]);
        assert_eq!(new.find("heron"), ["a.eml", "c.log:2"]);
        assert!(new.contents() == old.contents());
    }
}
