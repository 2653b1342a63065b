//! Track files, as people and spreadsheets save them.

use std::path::Path;

use super::{Track, TrackPoint};
use crate::Error;

/// Each column's name, then what else it may be called, in lower case and letters only, and with or
/// without an `m` at the end.
const COLUMNS: [(&str, &[&str]); 4] = [
    ("x_m", &["x"]),
    ("y_m", &["y"]),
    (
        "w_tr_right_m",
        &[
            "wtrright",
            "rightwidth",
            "widthright",
            "wright",
            "rightw",
            "right",
            "wr",
            "widthr",
            "trackwidthright",
        ],
    ),
    (
        "w_tr_left_m",
        &[
            "wtrleft",
            "leftwidth",
            "widthleft",
            "wleft",
            "leftw",
            "left",
            "wl",
            "widthl",
            "trackwidthleft",
        ],
    ),
];

struct Row {
    line: u64,
    cells: Vec<String>,
}

impl Row {
    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| number(cell).is_some()).count()
    }

    /// Where each column is, if this row names it.
    fn named_columns(&self) -> [Vec<usize>; 4] {
        let names: Vec<String> = self.cells.iter().map(|cell| letters(cell)).collect();
        let places = |known: &[&str]| -> Vec<usize> {
            let is_known = |name: &str| known.contains(&name.strip_suffix('m').unwrap_or(name));
            (0..names.len()).filter(|&place| is_known(&names[place])).collect()
        };
        // The usual name wins over a looser one, which may then stand for something else.
        COLUMNS.map(|(_, known)| {
            Some(places(&known[..1]))
                .filter(|usual| !usual.is_empty())
                .unwrap_or_else(|| places(known))
        })
    }

    fn is_header(&self) -> bool {
        let named = self.named_columns().iter().filter(|places| !places.is_empty()).count();
        named >= 2 && (self.cells.len() >= 4 || !self.is_comment())
    }

    /// Whether the row could be a header in words that we do not know.
    fn is_other_header(&self) -> bool {
        let is_word = |cell: &String| !cell.trim_start_matches(['#', ' ']).contains(' ');
        self.cells.len() >= 4
            && self.numbers() == 0
            && (!self.is_comment() || self.cells.iter().all(is_word))
    }

    /// Labels such as `#12`, and spreadsheets' errors in any language, also begin with a hash.
    fn is_comment(&self) -> bool {
        let is_tag = |cell: &String| {
            let is_of_a_tag = |character: char| {
                character.is_uppercase() || "#0123456789/!?¡¿_".contains(character)
            };
            cell.starts_with('#') && cell.chars().all(is_of_a_tag)
        };
        let values = self.numbers() + self.cells.iter().filter(|cell| is_tag(cell)).count();
        self.cells[0].starts_with('#') && !(is_tag(&self.cells[0]) && values >= 3)
    }

    /// Whether the row is mostly numbers, under this file's delimiter or any other.
    fn looks_like_data(&self) -> bool {
        let pieces = self
            .cells
            .iter()
            .flat_map(|cell| cell.split([',', ';', '\t', ' ']))
            .filter(|piece| !piece.is_empty());
        let misdelimited =
            pieces.clone().count() >= 4 && pieces.clone().all(|piece| number(piece).is_some());
        !self.is_comment() && (2 * self.numbers() > self.cells.len().min(3) || misdelimited)
    }
}

fn letters(cell: &str) -> String {
    cell.chars().filter(|character| character.is_alphanumeric()).collect::<String>().to_lowercase()
}

fn number(cell: &str) -> Option<f64> {
    cell.replacen(',', ".", 1).replacen('\u{2212}', "-", 1).parse().ok()
}

/// The rows that are not blank, without their trailing empty cells.
fn rows(text: &str, delimiter: u8) -> Vec<Row> {
    // Line by line, so that a stray quote spoils only its own row.
    let row = |(line, text): (u64, &str)| {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .buffer_capacity(text.len() + 1)
            .from_reader(text.as_bytes());
        let mut cells: Vec<String> = reader
            .records()
            .next()?
            .ok()?
            .iter()
            .map(|cell| cell.trim().trim_matches('"').into())
            .collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        Some(Row { line, cells })
    };
    (1..).zip(text.lines()).filter_map(row).collect()
}

/// The delimiter that makes the most cells numbers, and the rows under it.
fn split(text: &str) -> (u8, Vec<Row>) {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let opening: String = text.split_inclusive('\n').take(200).collect();
    let numbers =
        |&delimiter: &u8| rows(&opening, delimiter).iter().map(Row::numbers).sum::<usize>();
    let delimiter = [b'|', b',', b'\t', b';'].into_iter().max_by_key(numbers);
    let delimiter = delimiter.expect("there are delimiters");
    (delimiter, rows(&text, delimiter))
}

/// Whether a number's mark is where a thousands separator would be.
fn may_be_thousands(cell: &str, mark: char) -> bool {
    let digits = cell.trim_start_matches(['-', '\u{2212}']).split_once(mark);
    digits.is_some_and(|(high, low)| {
        (1..=3).contains(&high.len()) && !high.starts_with('0') && low.len() == 3
    })
}

struct Reader<'a> {
    file: &'a str,
    /// The cell that holds each column.
    places: [usize; 4],
    /// The cells that a row may have.
    width: usize,
    /// The first decimal mark, and its line.
    mark: Option<(char, u64)>,
}

impl<'a> Reader<'a> {
    /// Takes the rows above the data, which are titles, comments and perhaps a header.
    fn new(file: &'a str, above: &[Row]) -> Result<Self, Error> {
        let mut reader = Self { file, places: [0, 1, 2, 3], width: 4, mark: None };
        let expected = COLUMNS.map(|(name, _)| name).join(", ");
        let last_text = above.iter().rposition(|row| !row.is_comment()).unwrap_or(0);
        let unnamed = || above[last_text..].iter().rfind(|row| row.is_other_header());
        if let Some(header) = above.iter().rfind(|row| row.is_header()).or_else(unnamed) {
            reader.width = header.cells.len();
            for (column, places) in header.named_columns().iter().enumerate() {
                let &[place] = &places[..] else {
                    let (name, count) = (COLUMNS[column].0, places.len());
                    return Err(Error::input(
                        file,
                        header.line,
                        format!("the header has {count} columns named {name}; expected {expected}"),
                    ));
                };
                reader.places[column] = place;
            }
        }
        Ok(reader)
    }

    /// Whether a row under the header gives units, which must then be metres.
    fn is_units(&self, row: &Row) -> Result<bool, Error> {
        const METRES: [&str; 6] = ["m", "metre", "metres", "meter", "meters", "inm"];
        const OTHERS: [&str; 8] = ["mm", "cm", "km", "ft", "feet", "in", "px", "deg"];
        let units = self
            .places
            .map(|place| row.cells.get(place).map_or_else(String::new, |cell| letters(cell)));
        if let Some(column) = units.iter().position(|unit| OTHERS.contains(&&**unit)) {
            let cause =
                format!("{} is in {}, and must be in metres", COLUMNS[column].0, units[column]);
            return Err(Error::input(self.file, row.line, cause));
        }
        let given = || units.iter().filter(|unit| !unit.is_empty());
        Ok(given().count() > 0 && given().all(|unit| METRES.contains(&&**unit)))
    }

    fn point(&mut self, row: &Row) -> Result<TrackPoint, Error> {
        if row.cells.len() > self.width {
            let cause = format!("expected {} values, found {}", self.width, row.cells.len());
            return Err(Error::input(self.file, row.line, cause));
        }
        let mut numbers = [0.0; 4];
        for (column, value) in numbers.iter_mut().enumerate() {
            *value =
                self.cell(row, column).map_err(|cause| Error::input(self.file, row.line, cause))?;
        }
        Ok(TrackPoint::new([numbers[0], numbers[1]], numbers[2], numbers[3]))
    }

    fn cell(&mut self, row: &Row, column: usize) -> Result<f64, String> {
        let name = COLUMNS[column].0;
        let cell = row.cells.get(self.places[column]).filter(|cell| !cell.is_empty());
        let cell = cell.ok_or_else(|| format!("{name} is missing"))?;
        let shown: String = cell.chars().take(40).collect();
        let value = number(cell).filter(|value| value.is_finite());
        let value =
            value.ok_or_else(|| format!("{name} is {shown:?}, which is not a finite number"))?;
        if let Some(mark) = cell.chars().find(|character| matches!(character, '.' | ',')) {
            let (first, line) = *self.mark.get_or_insert((mark, row.line));
            if mark != first {
                return Err(format!(
                    "{name} is {shown:?}, but line {line} marks decimals with `{first}`; use one mark and no thousands separators"
                ));
            }
        }
        Ok(value)
    }

    /// Refuses whole coordinates beside others whose marks may all separate thousands.
    fn check_marks(&self, data: &[&Row], delimiter: u8) -> Result<(), Error> {
        let is_doubtful = |&(mark, _): &(char, u64)| mark == ',' || delimiter == b';';
        let Some((mark, line)) = self.mark.filter(is_doubtful) else { return Ok(()) };
        let cells = |columns: usize| {
            data.iter()
                .flat_map(move |row| self.places[..columns].iter().map(|&place| &row.cells[place]))
        };
        if cells(2).any(|cell| !cell.contains(mark))
            && cells(4).all(|cell| !cell.contains(mark) || may_be_thousands(cell, mark))
        {
            let cause = format!(
                "`{mark}` may mark decimals or thousands; remove thousands separators, or give every coordinate decimals"
            );
            return Err(Error::input(self.file, line, cause));
        }
        Ok(())
    }
}

impl Track {
    /// Reads a CSV file with the columns `x_m, y_m, w_tr_right_m, w_tr_left_m`.
    ///
    /// A header may give them in any order and case, among others, or as `x, y, right_width, left_width`
    /// and the like, with a row of units under it. Titles, `#` comments, blank
    /// rows, quotes, semicolons, tabs, decimal commas and byte-order marks are all understood.
    ///
    /// # Errors
    /// If the file cannot be read or is malformed. The error names the file, line and cause.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::parse(path.as_ref(), true)
    }

    /// The same for a road with two ends.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn read_open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::parse(path.as_ref(), false)
    }

    fn parse(path: &Path, is_closed: bool) -> Result<Self, Error> {
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        let (delimiter, rows) = split(&encoding_rs::UTF_8.decode(&bytes).0);
        let file = path.display().to_string();

        // Data begins under a header, or else at the first row that is mostly numbers.
        let first_numbers =
            rows.iter().position(|row| row.looks_like_data() && row.cells.len() >= 4);
        let header = rows[..first_numbers.unwrap_or(rows.len())].iter().rposition(Row::is_header);
        let Some(first) =
            header.map(|header| header + 1).or_else(|| rows.iter().position(Row::looks_like_data))
        else {
            let line = rows.iter().find(|row| !row.is_comment()).map(|row| row.line);
            return Err(Error::input(
                &file,
                line,
                "found no rows of x_m, y_m, w_tr_right_m, w_tr_left_m, separated by commas, semicolons or tabs",
            ));
        };
        let mut reader = Reader::new(&file, &rows[..first])?;
        let mut data: Vec<_> = rows[first..].iter().filter(|row| !row.is_comment()).collect();
        if let Some(comment) =
            rows.get(first).filter(|row| row.is_comment() && row.cells.len() >= 4)
        {
            reader.is_units(comment)?;
        }
        if data.first().map(|row| reader.is_units(row)).transpose()? == Some(true) {
            data.remove(0);
        }
        if header.is_none() && rows[first].cells == ["0", "1", "2", "3"] {
            let cause = "this row may be a point or number the columns; put x_m, y_m, w_tr_right_m, w_tr_left_m above it or in its place";
            return Err(Error::input(&file, rows[first].line, cause));
        }
        let points = data
            .iter()
            .map(|row| Ok((reader.point(row)?, Some(row.line))))
            .collect::<Result<_, Error>>()?;
        reader.check_marks(&data, delimiter)?;
        Self::checked(
            &path.file_stem().unwrap_or_default().to_string_lossy(),
            Some(path),
            points,
            is_closed,
        )
    }
}
