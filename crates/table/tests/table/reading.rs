use std::io::{Read, Write};

use etalon_table::*;

use crate::{dataset, sheet, sheet_as};

const CLEAN: &str = "price,size,sale,class\n1234.5,-2,yes,a\n0.25,3,no,b\n7,4,yes,a\n8,5,no,b\n";

#[test]
fn saved_forms_equal_the_clean_file() {
    let clean = dataset(CLEAN).unwrap();
    assert_eq!(clean.features.columns()[0], Column::Numeric(vec![1234.5, 0.25, 7.0, 8.0]));
    let semicolons = CLEAN.replace(',', ";").replace('.', ",");
    let indexed =
        CLEAN.lines().zip(["", "0", "1", "2", "3"]).map(|(line, i)| format!("{i},{line}\n"));
    let texts = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,,\n"),
        CLEAN.replace("1234.5", "\"$1,234.50\"").replace("-2", "(2)").replace("0.25", "25%"),
        CLEAN.replace(",a", ", \"a\"").replace("7,4,yes", "7,4,yes "),
        CLEAN.replace("\n7", "\nprice,size,sale,class\n7"),
        format!("\u{feff}{CLEAN}"),
        format!("Sales, 2024\nReport,,,\n\n{CLEAN}").replace("Sales, ", "Sales "),
        semicolons.replace("1234", "1.234").replace('-', "−"),
        semicolons,
        indexed.collect(),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let read = dataset(bytes.clone()).unwrap();
        let shown = String::from_utf8_lossy(&bytes);
        assert_eq!((&read.features, &read.labels), (&clean.features, &clean.labels), "{shown}");
    }
}

#[test]
fn gzip_is_unpacked_and_a_cut_one_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv.gz");
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(CLEAN.as_bytes()).unwrap();
    let packed = packer.finish().unwrap();
    let read = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        Reader::open(&path, &Format::default())?.read_all()
    };
    assert_eq!(read(&packed).unwrap().cell(3, 0), "8");
    assert!(read(&packed[..packed.len() - 12]).is_err());
}

#[test]
fn a_first_row_is_data_only_if_it_is_like_the_rest() {
    let rows = "1,2,a\n3,4,b\n5,6,a\n7,8,b\n";
    assert_eq!(sheet(rows).names(), ["column 1", "column 2", "column 3"]);
    assert_eq!(sheet(rows).n_rows(), 4);
    assert_eq!(sheet(&format!("400,402,class\n{rows}")).names(), ["400", "402", "class"]);
    assert_eq!(sheet("0,1,2\n5,6,1\n7,8,0\n").n_rows(), 2);
    assert_eq!(sheet("y,n,a\nn,y,b\ny,n,a\nn,y,b\n").n_rows(), 4);
    assert_eq!(sheet("p,q,class\nn,y,b\ny,n,a\n").n_rows(), 2);
}

#[test]
fn faults_name_their_place() {
    let fault = |text: String| dataset(text).unwrap_err().to_string();
    let size = |problem| format!("t.csv, row 3 (line 4), column \"size\": {problem}");
    assert_eq!(fault(CLEAN.replace(",4,", ",four,")), size("\"four\" is not a number"));
    assert_eq!(fault(CLEAN.replace(",4,", ",1e999,")), size("\"1e999\" is not a finite number"));
    assert_eq!(
        fault(CLEAN.replace("7,4,yes,a", "7")),
        size("1 cells, but the table has 4 columns")
    );
    assert!(
        fault(CLEAN.replace("no,b\n7", "no,\"b\n7"))
            .contains("row 2 (line 3), column \"class\": a quote")
    );
    assert_eq!(fault(CLEAN.replace("size", "price")), "t.csv: two columns are named \"price\"");
    assert_eq!(fault(" \n".into()), "t.csv: the file is empty");
    assert_eq!(fault("a,b\n".into()), "t.csv: there are no rows of data");
    let measured = String::from_iter((0..50).map(|i| format!("{i},{i}.5\n")));
    assert!(fault(format!("x,y\n{measured}")).contains("look continuous"));
}

#[test]
fn lines_are_counted_as_an_editor_counts_them() {
    let faulty = CLEAN.replace(",4,", ",four,");
    for (text, line) in [(faulty.replace('\n', "\r\n"), 4), (faulty.replace('\n', "\n\n"), 7)] {
        assert_eq!(dataset(text).unwrap_err().row, Some((3, line)));
    }
}

#[test]
fn what_is_ambiguous_asks_for_a_setting() {
    let setting = |bytes: &[u8]| dataset(bytes).unwrap_err().setting;
    let marks = "x;class\n1,234;a\n5,678;b\n";
    assert_eq!(setting(marks.as_bytes()), Some(Setting::Decimal));
    let format = Format { decimal: Some(Decimal::Comma), ..Format::default() };
    let read = sheet_as(marks, &format).unwrap().dataset(&Roles::default()).unwrap();
    assert_eq!(read.features.columns()[0], Column::Numeric(vec![1.234, 5.678]));
    let by_neighbour = dataset("x;y;class\n1.234;0,5;a\n5.678;1;b\n").unwrap();
    assert_eq!(by_neighbour.features.columns()[0], Column::Numeric(vec![1234.0, 5678.0]));

    let latin = b"x,class\n1,caf\xe9\n2,th\xe9\n";
    assert_eq!(setting(latin), Some(Setting::Encoding));
    let format = Format { encoding: Some("latin1".into()), ..Format::default() };
    assert_eq!(sheet_as(&latin[..], &format).unwrap().cell(0, 1), "café");

    let vowels = "x,class\n1,had\n2,hAd\n3,had\n4,hAd\n";
    assert_eq!(setting(vowels.as_bytes()), Some(Setting::Case));
    let read = |case| sheet_as(vowels, &Format { case, ..Format::default() }).unwrap();
    let classes = |case| read(case).dataset(&Roles::default()).unwrap().classes;
    assert_eq!((classes(Case::Keep).len(), classes(Case::Fold).len()), (2, 1));
}

#[test]
fn labels_join_their_other_spellings() {
    let read = |labels: &[&str]| {
        let rows = labels.iter().zip(1..).map(|(label, i)| format!("{i},{label}\n"));
        dataset(format!("x,class\n{}", String::from_iter(rows))).unwrap()
    };
    let rare = read(&["cat", "cat", "Cat", "dog", "", "NA"]);
    assert_eq!(
        (rare.classes, rare.labels.ids()),
        (vec!["cat".into(), "dog".into()], &[0, 0, 0, 1][..])
    );
    assert_eq!(rare.notes.len(), 2, "{:?}", rare.notes);
    assert_eq!(read(&["+1", "10", "-1", "+1", "1.0", "2"]).classes, ["-1", "+1", "2", "10"]);
    assert_eq!(read(&["yes", "Y", "yes", "no"]).classes, ["no", "yes"]);
    assert_eq!(read(&["thé", "thé", "the\u{301}", "thé.", "ｔｈé", "the"]).classes, ["the", "thé"]);
    assert_eq!(read(&["Y", "N", "T", "F"]).classes.len(), 4);
    assert_eq!(read(&["+", "-", "None"]).classes.len(), 3);
}

#[test]
fn roles_pick_the_columns() {
    let mut sheet = sheet("class,zip,note,who\na,10,x,p\nb,20,y,P\na,10,z,q\n");
    let roles = Roles {
        label: Some("CLASS".into()),
        group: Some("who".into()),
        ignore: vec!["note".into()],
        categorical: vec!["zip".into()],
    };
    let data = sheet.dataset(&roles).unwrap();
    assert!(matches!(data.features.columns(), [Column::Categorical { .. }]));
    assert_eq!(data.groups.unwrap().ids(), [0, 0, 1]);
    let unknown = sheet.dataset(&Roles { ignore: vec!["nope".into()], ..roles });
    assert_eq!(unknown.unwrap_err().to_string(), "t.csv: there is no column \"nope\"");
}

/// Fails the test if the reader asks for more than it has been sent.
struct Silence;

impl Read for Silence {
    fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
        panic!("the reader waited for a row that it did not need")
    }
}

#[test]
fn a_stream_yields_each_row_as_it_arrives() {
    let format = Format { expected: vec!["x".into(), "y".into()], ..Format::default() };
    let mut reader =
        Reader::new(b"X;Y\n1;2\n3;4\n5\n6;7\n\n8;".chain(Silence), "pipe", &format).unwrap();
    let mut next =
        || reader.read_arrived(100).map(|sheet| sheet.cell(sheet.n_rows() - 1, 1).to_string());
    let mut last = next();
    while last.as_deref() == Ok("2") {
        last = next();
    }
    assert_eq!(last.unwrap(), "4");
    assert_eq!(next().unwrap_err().row, Some((3, 4)));
    assert_eq!(next().unwrap(), "7");
}

#[test]
fn a_line_without_end_is_refused() {
    let endless = CLEAN.as_bytes().chain(std::io::repeat(b'7'));
    let read = Reader::new(endless, "t.csv", &Format::default()).and_then(Reader::read_all);
    assert!(read.unwrap_err().problem.contains("longer than 16 MiB"));
}

#[test]
fn written_text_cannot_become_a_formula() {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes);
    writer.row(["=1+1", "@x", "-2+3", "-1", "+1", "-", "a,b"]).unwrap();
    drop(writer);
    assert_eq!(bytes, b"'=1+1,'@x,'-2+3,-1,+1,-,\"a,b\"\n");
}
