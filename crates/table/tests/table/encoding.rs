use etalon_table::*;

use crate::{dataset, sheet};

fn fit(text: &str, scale: Scale) -> (Encoding, Vec<LeftOut>) {
    Encoding::fit(&dataset(text).unwrap().features, scale).unwrap()
}

fn encode(encoding: &Encoding, text: &str) -> Vec<f64> {
    let samples = encoding.transform(&encoding.read(&sheet(text)).unwrap()).unwrap();
    samples.view().values(&mut Vec::new()).to_vec()
}

const TRAIN: &str = "x,ok,hue,same,class\n1,y,red,5,a\n3,n,green,5,b\n?,y,blue,5,a\n";

#[test]
fn a_later_file_is_read_by_name_and_meaning() {
    let (encoding, left_out) = fit(TRAIN, Scale::Standard);
    assert_eq!(left_out, [LeftOut { column: "same".into(), reason: "it is constant" }]);
    assert_eq!(encoding.sources(), ["x", "ok", "hue", "hue", "hue"]);
    let found = encode(&encoding, "HUE,extra,ok,x\nRed,oops,TRUE,5\npink,,,\n");
    assert_eq!(found, [3.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.5, 0.0, 0.0, 0.0]);
}

#[test]
fn a_later_file_must_have_the_columns_and_their_types() {
    let (encoding, _) = fit(TRAIN, Scale::Standard);
    let fault = |text| encoding.read(&sheet(text)).unwrap_err().to_string();
    assert_eq!(fault("x,ok\n1,y\n"), "t.csv: there is no column \"hue\"");
    assert_eq!(
        fault("x,ok,hue\nbig,y,red\n"),
        "t.csv, row 1 (line 2), column \"x\": \"big\" is not a number"
    );
    let labels = sheet("x,class\n1,B\n2,\n3,c\n").known_labels(1, &["a".into(), "b".into()]);
    assert_eq!(labels.unwrap_err().row, Some((3, 4)));
}

#[test]
fn columns_of_one_range_keep_their_proportions() {
    let row = |first: u8, rest: u8| format!("{first}{},a\n", format!(",{rest}").repeat(7));
    let text = format!("a,b,c,d,e,f,g,h,class\n{}{}", row(0, 0), row(1, 200));
    let (encoding, _) = fit(&text, Scale::Auto);
    assert_eq!(encoding.scale(), Scale::Common);
    let found = encode(&encoding, &text);
    assert!((found[1] / found[0] - 200.0).abs() < 1e-9);
    assert_eq!(fit(TRAIN, Scale::Auto).0.scale(), Scale::Standard);
}

#[test]
fn identifiers_are_left_out_and_nothing_left_is_an_error() {
    let rows = String::from_iter((0..30).map(|i| format!("id{i},{},a\n", i % 2)));
    let (encoding, left_out) = fit(&format!("id,x,class\n{rows}"), Scale::Auto);
    assert_eq!((encoding.columns(), &*left_out[0].column), (&["x".to_string()][..], "id"));
    let rows = String::from_iter((0..60).map(|i| format!("{i},{},{},a\n", i * 7, i * 11)));
    assert_eq!(fit(&format!("n,PatientId,acid,class\n{rows}"), Scale::Auto).0.columns(), ["acid"]);
    assert!(Encoding::fit(&dataset("x,class\n1,a\n1,b\n").unwrap().features, Scale::Auto).is_err());
}
