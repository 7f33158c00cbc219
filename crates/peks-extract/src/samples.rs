//! Small documents and archives, for tests and benchmarks.

use std::io::{Cursor, Write};

use mail_builder::MessageBuilder;
use peks_text::extract::Kind;
use zip::write::SimpleFileOptions;

const IN_MEMORY: &str = "writing to memory does not fail";

/// A mail with one attachment.
pub fn mail_with(name: &str, media_type: &str, content: &[u8]) -> Vec<u8> {
    let mail = MessageBuilder::new().from("clerk@example.org").subject("Enclosed").date(0_i64);
    let mail = mail.message_id("1@example.org").text_body("It is attached.");
    mail.attachment(media_type, name, content).write_to_vec().expect(IN_MEMORY)
}

/// A zip of files, each with its path.
pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files {
        zip.start_file(*path, SimpleFileOptions::default()).expect(IN_MEMORY);
        zip.write_all(content).expect(IN_MEMORY);
    }
    zip.finish().expect(IN_MEMORY).into_inner()
}

/// A tar of files, each with its path.
pub fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, path, *content).expect(IN_MEMORY);
    }
    tar.into_inner().expect(IN_MEMORY)
}

/// Some bytes in one of the four compressions.
pub fn compressed(kind: Kind, bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    let mut encoder: Box<dyn Write> = match kind {
        Kind::Gzip => Box::new(flate2::write::GzEncoder::new(&mut out, Default::default())),
        Kind::Bzip2 => Box::new(bzip2::write::BzEncoder::new(&mut out, Default::default())),
        Kind::Zstd => Box::new(zstd::Encoder::new(&mut out, 0).expect(IN_MEMORY).auto_finish()),
        Kind::Xz => {
            let options = lzma_rust2::XzOptions::with_preset(1);
            Box::new(lzma_rust2::XzWriter::new(&mut out, options).expect(IN_MEMORY).auto_finish())
        }
        _ => panic!("{kind:?} is no compression"),
    };
    encoder.write_all(bytes).expect(IN_MEMORY);
    drop(encoder);
    out
}

/// A PDF with a page for each list of operators. `/F` is Helvetica in its standard encoding, and
/// `/X0` and so on are the given objects, whose dictionaries lack their brackets.
pub fn pdf(pages: &[&str], objects: &[(&str, &str)]) -> Vec<u8> {
    const FIRST: usize = 4;
    let stream = |keys: &str, data: &str| {
        format!("<< {keys} /Length {} >>\nstream\n{data}\nendstream", data.len())
    };
    let first_page = FIRST + objects.len();
    let kids: String = (0..pages.len()).map(|n| format!("{} 0 R ", first_page + 2 * n)).collect();
    let names: String = (0..objects.len()).map(|n| format!("/X{n} {} 0 R ", FIRST + n)).collect();
    let font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>";
    let mut bodies = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Count {} /Kids [{kids}] >>", pages.len()),
        format!("<< /Font << /F {font} >> /XObject << {names} >> >>"),
    ];
    bodies.extend(objects.iter().map(|(keys, data)| stream(keys, data)));
    for operators in pages {
        let keys = "/Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources 3 0 R";
        bodies.push(format!("<< {keys} /Contents {} 0 R >>", bodies.len() + 2));
        bodies.push(stream("", operators));
    }

    let mut pdf = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {}\n0000000000 65535 f \n", bodies.len() + 1);
    for (number, body) in (1..).zip(&bodies) {
        table += &format!("{:010} 00000 n \n", pdf.len());
        pdf += &format!("{number} 0 obj\n{body}\nendobj\n");
    }
    let trailer = format!("trailer\n<< /Size {} /Root 1 0 R >>", bodies.len() + 1);
    format!("{pdf}{table}{trailer}\nstartxref\n{}\n%%EOF\n", pdf.len()).into_bytes()
}

/// The operators that show some lines, which must be ASCII without parentheses or backslashes.
pub fn page(lines: &[&str]) -> String {
    let shown: String = lines.iter().map(|line| format!("({line}) Tj T* ")).collect();
    format!("BT /F 10 Tf 12 TL 50 800 Td {shown}ET")
}

/// A PDF whose first page has some text. Its second would take centuries, since each of its forms
/// draws the next ten times.
pub fn endless_pdf(text: &str) -> Vec<u8> {
    let form = "/Type /XObject /Subtype /Form /BBox [0 0 9 9] /Resources 3 0 R";
    let mut forms: Vec<_> = (1..16).map(|next| format!("/X{next} Do ").repeat(10)).collect();
    forms.push(String::new());
    let forms: Vec<_> = forms.iter().map(|operators| (form, operators.as_str())).collect();
    pdf(&[&page(&[text]), "/X0 Do"], &forms)
}

/// A zip within a zip, so many deep, around one file.
pub fn nested_zip(depth: usize, content: &[u8]) -> Vec<u8> {
    (1..depth).fold(zip(&[("core.txt", content)]), |inner, _| zip(&[("inner.zip", &inner)]))
}

/// A small zip that holds a terabyte of one word: three layers of a hundred copies.
pub fn zip_bomb() -> Vec<u8> {
    let names: Vec<String> = (0..100).map(|number| number.to_string()).collect();
    let copies = |content: Vec<u8>| {
        zip(&Vec::from_iter(names.iter().map(|name| (name.as_str(), &content[..]))))
    };
    (0..3).fold(zip(&[("a.txt", &b"boom ".repeat(200_000))]), |inner, _| copies(inner))
}

/// An Outlook message with these streams, by their paths.
pub fn msg(streams: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).expect(IN_MEMORY);
    for (path, content) in [("__properties_version1.0", &[0; 32][..])].iter().chain(streams) {
        if let Some((folder, _)) = path.rsplit_once('/') {
            file.create_storage_all(folder).expect(IN_MEMORY);
        }
        file.create_stream(path).expect(IN_MEMORY).write_all(content).expect(IN_MEMORY);
    }
    file.into_inner().into_inner()
}

/// A string as Outlook keeps it.
pub fn wide(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// A `winmail.dat` with these attributes, by their ids. Its checksums are not right.
pub fn tnef(attributes: &[(u32, &[u8])]) -> Vec<u8> {
    let mut bytes = b"\x78\x9F\x3E\x22\x01\x00".to_vec();
    for (id, value) in attributes {
        let len = value.len() as u32;
        bytes.extend([&[1][..], &id.to_le_bytes(), &len.to_le_bytes(), value, &[0, 0]].concat());
    }
    bytes
}

/// Some content as S/MIME signs it, with lengths left open and no signer.
pub fn signed(content: &[u8]) -> Vec<u8> {
    let open = |tag: u8, parts: &[&[u8]]| [&[tag, 0x80], &parts.concat()[..], &[0, 0]].concat();
    let kind = |last: u8| [b"\x06\x09\x2A\x86\x48\x86\xF7\x0D\x01\x07", &[last][..]].concat();
    let pieces = content.chunks(100).flat_map(|piece| [&[4, piece.len() as u8], piece].concat());
    let octets = open(0x24, &[&Vec::from_iter(pieces)]);
    let encapsulated = open(0x30, &[&kind(1), &open(0xA0, &[&octets])]);
    let data = open(0x30, &[&[2, 1, 1], &[0x31, 0], &encapsulated, &[0x31, 0]]);
    open(0x30, &[&kind(2), &open(0xA0, &[&data])])
}
