use etalon_table::*;

use crate::{dataset, sheet, sheet_as};

fn file(dates: [&str; 3]) -> String {
    format!("when;class\n{};a\n{};b\n{};a\n", dates[0], dates[1], dates[2])
}

#[test]
fn every_spelling_gives_the_days_since_1970() {
    // By `date -u -d DATE +%s`, over 86,400.
    let days = Column::Numeric(vec![19_754.0, 19_782.0, 20_082.0]);
    for dates in [
        ["2024-02-01", "2024-02-29", "2024-12-25"],
        ["01/02/2024", "29/02/2024", "25/12/2024"],
        ["2/1/2024", "2/29/2024", "12/25/24"],
        ["01.02.2024", "29.02.2024", "25.12.2024"],
        ["1 Feb 2024", "February 29, 2024", "25-Dec-24"],
        ["2024-02-01T01:00:00+01:00", "2024-02-29 00:00", "2024-12-25T00:00:00Z"],
    ] {
        assert_eq!(
            dataset(file(dates)).unwrap().features.columns(),
            std::slice::from_ref(&days),
            "{dates:?}"
        );
    }
}

#[test]
fn an_open_order_asks_for_a_setting() {
    let text = file(["01/02/2024", "03/02/2024", "05/02/2024"]);
    assert_eq!(dataset(&*text).unwrap_err().setting, Some(Setting::Dates));
    let format = Format { dates: Some(DateOrder::DayFirst), ..Format::default() };
    let data = sheet_as(text, &format).unwrap().dataset(&Roles::default()).unwrap();
    assert_eq!(data.features.columns()[0], Column::Numeric(vec![19_754.0, 19_756.0, 19_758.0]));
}

#[test]
fn a_later_file_may_spell_its_dates_another_way() {
    let data = dataset(file(["2024-02-01", "2024-02-29", "2024-12-25"])).unwrap();
    let (encoding, _) = Encoding::fit(&data.features, Scale::None).unwrap();
    let later = encoding.read(&sheet(&file(["25/12/2024", "", "1970-01-02 12:00"]))).unwrap();
    let x = encoding.transform(&later).unwrap();
    let values = x.view().values(&mut Vec::new()).to_vec();
    assert_eq!([values[0], values[2]], [20_082.0, 1.5]);
    let fault = encoding.read(&sheet(&file(["2024-02-01", "2024-02-30", ""]))).unwrap_err();
    assert!(fault.to_string().ends_with("\"2024-02-30\" is not a date"), "{fault}");
}
