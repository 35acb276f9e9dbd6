//! Every dialect gives the clean file's table, every fault its line, and no input a panic.

use std::io::{Cursor, Read, Write};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

/// The numeric columns' names, and their values by rows with -1 for a missing one; or the error.
fn read_with(
    bytes: &[u8],
    options: Options,
    expected: &[&str],
    chunk_bytes: usize,
) -> Result<(Vec<String>, Vec<f64>), String> {
    let expected: Vec<String> = expected.iter().map(ToString::to_string).collect();
    let opened = bytes::decode(Box::new(Cursor::new(bytes.to_vec()))).map_err(|fault| fault.1)?;
    let mut table = Table::new("file".into(), opened, options, &expected).map_err(|error| error.to_string())?;
    if let Body::Text(chunks, _) = &mut table.body {
        chunks.chunk_bytes = chunk_bytes;
    }
    let is_used = |column: &Column| column.kind == Kind::Numbers && !column.name.is_empty();
    let numbers: Vec<usize> = (0..table.columns.len()).filter(|&index| is_used(&table.columns[index])).collect();
    let names = numbers.iter().map(|&index| table.columns[index].name.clone()).collect();
    let blocks: Result<Vec<Block<f64>>> = table.read(Wanted { numbers, ..Wanted::default() }).collect();
    let values = blocks.map_err(|error| error.to_string())?.into_iter().flat_map(|block| block.numbers);
    Ok((names, values.map(|value| if value.is_nan() { -1.0 } else { value }).collect()))
}

fn read(bytes: impl AsRef<[u8]>, expected: &[&str]) -> Result<(Vec<String>, Vec<f64>), String> {
    read_with(bytes.as_ref(), Options::default(), expected, 1 << 20)
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

fn npy(description: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': {description}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [npy::MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), data].concat()
}

const VALUES: [f64; 6] = [1234.5, 2.0, -1.0, 0.25, 7.0, -3000.0];
const DIALECTS: [&str; 24] = [
    "é,y\n1234.5,2\nNA,0.25\n7,-3000\n",
    "é;y\r\n1234,5;2\r\n;0,25\r\n7;-3000",
    "é\ty\r1.234,5\t2\r?\t0,25\r7\t-3.000\r",
    "é|y\n1,234.5|2\r\nnull|.25\n7|-3,000\n",
    "      é      y\n 1234.5      2\n    NaN   0.25\n      7  -3000  \n",
    "é y\n1234,5 2\nNA 0,25\n7 -3000\n",
    "é       car name      y\n1234.5  ford pinto    2\nNA      fiat          0.25\n7       vw type 3 x   -3000\n",
    "\"é\",\"y\"\n\"1,234.5\",\"2\"\n\"#N/A\",\"0.25\"\n\"7\",\"-3,000\"\n",
    "é,y\n\"1234,5\",2\n,\"0,25\"\n7,-3000\n",
    "é;y\n1\u{a0}234,5;2\nna;0,25\n7;−3\u{202f}000\n",
    "\u{feff}e\u{301} , y \n 1234.5 , 2\n\n   \n,\nNA, 2.5e-1\n7, -3E3\n\n\u{1a}",
    "é, name, y\n1234.5, \"a, \"\"b\"\"\nc\", 2\nNA, 5\" pipe, 0.25\n7, \"\", -3000\n",
    "é,y,\n1234.5,2,\nNA,0.25,\n7,-3000,\n,,\n",
    "é,y\n1234.5,2,\nNA,0.25,\n7,-3000,\n",
    "é,y,,\n1234.5,2\nNA,0.25,,\n7,-3000\n",
    "Sales, by region, for 2024\n\né,y\n1234.5,2\nNA,0.25\n7,-3000\n",
    "Title;\nRows;3\n;\né;y\n1234.5;2\nNA;0.25\n7;-3000\n",
    "# one, two\n# 3,4\n#\né,y\n1234.5,2\n# a remark\nNA,0.25\n7,-3000\n",
    "# é,y\n1234.5,2\nnan,0.25\n7,-3000\n",
    "sep=;\né;y\n1234.5;2\nNA;0.25\n7;-3000\n",
    ",é,y\n0,1234.5,2\n1,,0.25\n2,7,-3000\n",
    "\"é\" \"y\"\n\"a b\" 1234.5 2\n\"c\" NA 0.25\n\"d\" 7 -3000\n",
    "é\ty\n1\t1234.5\t2\n2\tNA\t0.25\n3\t7\t-3000\n",
    "Inputs,,Output\né,note,y\n1234.5,a,2\nNA,b,0.25\n7,c,-3000\n",
];

#[test]
fn every_dialect_in_every_encoding_and_chunking_gives_the_same_table() {
    let clean = Ok((vec!["é".to_owned(), "y".to_owned()], VALUES.to_vec()));
    for text in DIALECTS {
        let utf16 = || [0xfeff].into_iter().chain(text.trim_start_matches('\u{feff}').encode_utf16());
        let mut files = vec![text.as_bytes().to_vec(), gzipped(text.as_bytes())];
        files.extend([utf16().flat_map(u16::to_le_bytes).collect(), utf16().flat_map(u16::to_be_bytes).collect()]);
        let (windows, _, is_lossy) = encoding_rs::WINDOWS_1252.encode(text);
        files.extend((!is_lossy).then(|| windows.to_vec()));
        for (file, chunk_bytes) in files.iter().zip([1 << 20, 1, 3, 7, 16]) {
            for expected in [&[][..], &["Y"]] {
                assert_eq!(read_with(file, Options::default(), expected, chunk_bytes), clean, "{text:?} {expected:?}");
            }
        }
    }
}

#[test]
fn columns_with_no_header_are_numbered() {
    let bytes = |order: [usize; 6], encode: fn(f64) -> Vec<u8>| order.map(|i| encode(VALUES[i])).concat();
    let by_rows = npy("'<f8'", false, "(3, 2)", &bytes([0, 1, 2, 3, 4, 5], |x| x.to_le_bytes().into()));
    let by_columns = npy("'>f4'", true, "(3, 2)", &bytes([0, 2, 4, 1, 3, 5], |x| (x as f32).to_be_bytes().into()));
    let texts = [
        "1234.5,2\n,0.25\n7,-3000\n",
        "# made by a tool\n1234.5 2\nnan 0.25\n7 -3000",
        "0;1\n1234,5;2\n;0,25\n7;-3000",
    ];
    for file in
        texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([gzipped(&by_columns), by_rows, by_columns])
    {
        assert_eq!(read(&file, &["1"]), Ok((vec!["0".into(), "1".into()], VALUES.to_vec())), "{file:?}");
    }
    assert_eq!(read(npy("'|i1'", false, "(2,)", &[3, 254]), &[]).unwrap().1, [3.0, -2.0]);
}

#[test]
fn a_header_of_numbers_is_known_by_its_names_or_by_a_flag() {
    let years = "country,2019,2020\nChad,1.5,2\nPeru,3,4\n";
    let table = Ok((vec!["2019".to_owned(), "2020".to_owned()], vec![1.5, 2.0, 3.0, 4.0]));
    assert_eq!(read(years, &["2020"]), table);
    assert_eq!(read_with(years.as_bytes(), Options { header: Some(true), ..Options::default() }, &[], 99), table);
    let forced =
        Options { header: Some(false), skip: 1, decimal: Some(Decimal::Comma), delimiter: Some(Delimiter::Pipe) };
    assert_eq!(read_with(b"junk\n1.234|2\n", forced, &[], 99).unwrap().1, [1234.0, 2.0]);
    assert_eq!(read("x\n1.5\n\"\"\n\n2\n", &["x"]).unwrap().1, [1.5, -1.0, 2.0]);
}

#[test]
fn a_fault_names_its_line_and_what_would_settle_it() {
    let late = format!("a;b\r\n{}1,5;x\r\n", "1;2\r\n".repeat(300_000));
    let late_thousands = format!("a\tb\n{}1.200\t3\n", "12\t2\n".repeat(300_000));
    let review = |row| format!("{row}\t{}Great film\t2\n", if row % 20 == 6 { "\"" } else { "" });
    let stray_quotes = "a\tnote\tb\n".to_owned() + &(1..=40).map(review).collect::<String>();
    let cases: [(&[u8], &str); 22] = [
        (b"a\tb\n12\t1\n85\t2\n1.200\t3\n2.500\t4\n", "line 4: \"1.200\" in column \"a\" could have thousands"),
        (b"a,b\n12,1\n85,2\n1.200,3\n2.500,4\n", "line 4: \"1.200\""),
        (late_thousands.as_bytes(), "line 300002: \"1.200\" in column \"a\" could have thousands"),
        (stray_quotes.as_bytes(), "line 7: a quote opens here and takes in 21 rows"),
        (b"a,n,b\n1,\"5 inch,2\n3,6 inch\",4\n5,x,6\n", "line 2: a quote opens here and takes in 2 rows"),
        (b"a,b\n1,2\n\n3,four\n5,6", "line 4: \"four\" in column \"b\" is not a number"),
        (
            b"a,n,b\r1,\"x\ry\",2\r3,z\r4,z,5\r",
            "line 4: there are 2 fields but there should be 3; it ends before column \"b\"",
        ),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "line 3: there are 3 fields but there should be 2; \"5\" is past"),
        (b"1,2\n3,4,5\n6,7,8\n9,1,2\n", "line 1: there are numbers above the table"),
        (b"1,x,3\n3,4,5\n6,7,8\n", "line 1: this may be a header"),
        (
            b"a;b\n1,234;2\n5,678;3\n",
            "line 2: \"1,234\" in column \"a\" could have thousands or decimals; give --decimal",
        ),
        (b"a\tb\n985\t2\n3.504\t3\n", "line 3: \"3.504\""),
        (b"a;b\n1,5;2\n2,5;3\n3.5;4\n", "line 4: \"3.5\" in column \"a\" has another decimal mark"),
        (b"a,b\n1,2\n3,\"4\n5,6\n", "line 3: a quote is never closed"),
        (late.as_bytes(), "line 300002: \"x\""),
        (b"PK\x03\x04rest", "a spreadsheet"),
        (b"a\0,\0b\0\n\x001\0,\x002\0", "UTF-16"),
        (&gzipped(b"a,b\n1,2\n")[..20], "cannot read"),
        (&npy("'<f8'", false, "(9, 2)", &[0; 24]), "cut short"),
        (&npy("'<c8'", false, "(1, 2)", &[0; 16]), "not real numbers"),
        (&npy("[('a', '<f8')]", false, "(1,)", &[0; 8]), "holds records"),
        (&npy("'<f8'", false, "(1, 1, 1)", &[0; 8]), "3 dimensions"),
    ];
    for (file, words) in cases {
        let outcome = read(file, &[]);
        assert!(outcome.as_ref().is_err_and(|error| error.contains(words)), "{words}: {outcome:?}");
    }
}

#[test]
fn what_is_past_a_limit_is_refused_without_being_read() {
    let refusal = |start: &[u8], byte| {
        let endless = bytes::decode(Box::new(Cursor::new(start.to_vec()).chain(std::io::repeat(byte)))).unwrap();
        let rows = |table: Table| table.read::<f32>(Wanted::default()).try_for_each(|block| block.map(drop));
        Table::new("file".into(), endless, Options::default(), &[]).and_then(rows).unwrap_err().to_string()
    };
    let rows = "a,b\n".to_owned() + &"1,2\n".repeat(20);
    assert!(refusal(b"", b'1').contains("line 1: it is longer than the limit"));
    assert!(refusal(rows.as_bytes(), b',').contains("line 22: it is longer than the limit"));
    assert!(refusal((rows + "3,\"").as_bytes(), b'\n').contains("line 22: a quote is not closed"));
    assert!(refusal(&b"\x93NUMPY\x02\x00"[..], 0xff).contains("the limit is 10000"));
    assert!(refusal(&npy("'<f8'", false, "(1, 999999999999)", &[]), 0).contains("999999999999 columns"));
    assert!(refusal(&npy("'<f8'", false, "(99999999999999, 99999999999)", &[]), 0).contains("shape"));
    assert!(read("1,".repeat(MAX_COLUMNS) + "1\n", &[]).unwrap_err().contains("the limit is 100000"));
}

/// Neither a panic, nor a result that depends on where the chunks end.
fn assert_steady(file: &[u8], expected: &[&str], chunk_bytes: usize) {
    let [whole, cut] = [1 << 20, chunk_bytes].map(|bytes| read_with(file, Options::default(), expected, bytes));
    assert_eq!(whole, cut, "{} in chunks of {chunk_bytes}", file.escape_ascii());
}

/// `CLFLOW_FUZZ_ROUNDS` asks for a longer run.
#[test]
fn mutated_files_are_read_or_refused_alike_in_any_chunks() {
    const SPICE: &[u8] = b",;\t| \"\r\n#.-e019(\xc3\xff\0";
    let mut seeds: Vec<Vec<u8>> = DIALECTS.iter().map(|text| text.as_bytes().to_vec()).collect();
    seeds.extend([false, true].map(|is_fortran| npy("'<i2'", is_fortran, "(3, 2)", &[1; 12])));
    for round in 0..std::env::var("CLFLOW_FUZZ_ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap()) {
        let mut rng = StdRng::seed_from_u64(round);
        let mut file = seeds[rng.random_range(0..seeds.len())].clone();
        for _ in 0..rng.random_range(1..8) {
            let (at, other) = (rng.random_range(0..=file.len()), &seeds[rng.random_range(0..seeds.len())]);
            let (end, from) = (file.len().min(at + rng.random_range(0..3)), rng.random_range(0..other.len()));
            let new = match rng.random_range(0..8) {
                0 => other[from..other.len().min(from + 20)].to_vec(),
                1 => vec![rng.random()],
                2 => Vec::new(),
                _ => vec![SPICE[rng.random_range(0..SPICE.len())]],
            };
            file.splice(at..end, new);
        }
        assert_steady(&file, [&[][..], &["y"], &["1"]][rng.random_range(0..3)], rng.random_range(1..20));
    }
}
