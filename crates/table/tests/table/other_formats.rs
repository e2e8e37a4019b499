use std::io::Write;

use etalon_table::*;

use crate::{dataset, sheet_as};

#[test]
fn sparse_rows_equal_the_dense_ones() {
    let sparse = dataset("+1 1:0.5 3:2 # note\n\n-1 2:1e3\n-1\n+1 qid:7 3:4 1:1\n").unwrap();
    let dense = dataset("1,2,3,label\n0.5,0,2,+1\n0,1000,0,-1\n0,0,0,-1\n1,0,4,+1\n");
    let dense = dense.unwrap();
    assert_eq!((sparse.features, sparse.labels), (dense.features, dense.labels));
    assert_eq!(sparse.classes, ["-1", "+1"]);
}

#[test]
fn a_later_sparse_file_takes_base_and_width_from_the_first() {
    let names = dataset("1 0:5 2:7\n").unwrap().features.names().to_vec();
    let later = sheet_as("1 1:3\n", &Format { expected: names, ..Format::default() }).unwrap();
    assert_eq!([0, 1, 2].map(|column| later.cell(0, column)), ["0", "3", "0"]);
}

#[test]
fn a_bad_sparse_line_is_named() {
    for (line, problem) in [
        ("1 5000000000:1", "makes over 100000 columns"),
        ("1 1:2 2:.", "is not index:number"),
        ("1 1:2 1:3", "index 1 is given twice"),
    ] {
        let fault = dataset(format!("0 1:1\n{line}\n")).unwrap_err().to_string();
        assert!(fault.contains("line 2") && fault.ends_with(problem), "{fault}");
    }
}

/// A workbook whose sheets have these names and rows. A cell is text, a number, or after @ a date.
fn workbook(sheets: &[(&str, &str)], wanted: Option<&str>) -> Result<Dataset> {
    let cell = |(text, column): (&str, char), row: usize| match text.parse::<f64>() {
        _ if text.is_empty() => String::new(),
        _ if let Some(day) = text.strip_prefix('@') => {
            format!(r#"<c r="{column}{row}" s="0"><v>{day}</v></c>"#)
        }
        Ok(_) => format!(r#"<c r="{column}{row}"><v>{text}</v></c>"#),
        Err(_) => format!(r#"<c r="{column}{row}" t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let (mut listed, mut links, mut parts) = (String::new(), String::new(), Vec::new());
    for (at, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="{name}" sheetId="{at}" r:id="r{at}"/>"#);
        let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet";
        links +=
            &format!(r#"<Relationship Id="r{at}" Type="{kind}" Target="worksheets/s{at}.xml"/>"#);
        let rows = rows.lines().zip(1..).map(|(line, row)| {
            let cells = line.split('|').zip('B'..).map(|placed| cell(placed, row));
            format!(r#"<row r="{row}">{}</row>"#, String::from_iter(cells))
        });
        let xml =
            format!("<worksheet><sheetData>{}</sheetData></worksheet>", String::from_iter(rows));
        parts.push((format!("xl/worksheets/s{at}.xml"), xml));
    }
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let main =
        format!(r#"<Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>"#);
    parts.extend([
        (
            "xl/styles.xml".into(),
            r#"<styleSheet><cellXfs><xf numFmtId="14"/></cellXfs></styleSheet>"#.into(),
        ),
        ("_rels/.rels".into(), format!("<Relationships>{main}</Relationships>")),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")),
    ]);
    let file = tempfile::Builder::new().suffix(".xlsx").tempfile().unwrap();
    let mut archive = zip::ZipWriter::new(file.as_file());
    for (name, xml) in parts {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    archive.finish().unwrap();
    let format = Format { sheet: wanted.map(String::from), ..Format::default() };
    Reader::open(file.path(), &format)?.read_all()?.dataset(&Roles::default())
}

#[test]
fn a_workbook_equals_the_clean_file() {
    let rows = "Survey of 2024\n\nsize|town|class\n1.234|Ely, Cambs|a\n2.5|Bath|b\n-3|Bath|a";
    let clean =
        dataset("size,town,class\n1.234,\"Ely, Cambs\",a\n2.5,Bath,b\n-3,Bath,a\n").unwrap();
    let read = workbook(&[("Empty", ""), ("Data", rows)], None).unwrap();
    assert_eq!((read.features, read.labels), (clean.features.clone(), clean.labels));

    let two = [("Notes", "by hand"), ("Data", rows)];
    assert_eq!(workbook(&two, None).unwrap_err().setting, Some(Setting::Sheet));
    assert_eq!(workbook(&two, Some("data")).unwrap().features, clean.features);
    let fault = workbook(&[("Data", &rows.replace("2.5", "tall"))], None).unwrap_err();
    assert!(fault.to_string().contains("(line 5), column \"size\""), "{fault}");
}

#[test]
fn a_workbook_has_dates_and_one_beyond_the_calendar_is_a_fault() {
    // A workbook counts 25,569 days up to 1970.
    let rows = "when|class\n@25570|a\n@25571.5|b\n@45000|a";
    let read = workbook(&[("Data", rows)], None).unwrap();
    assert_eq!(read.features.columns()[0], Column::Numeric(vec![1.0, 2.5, 19_431.0]));
    let fault = workbook(&[("Data", &rows.replace("45000", "-1e30"))], None).unwrap_err();
    assert!(fault.to_string().ends_with("is not a date"), "{fault}");
}
