//! Draws a circuit with a coloured line on it, as SVG.

use svg::Document;
use svg::node::element::{Group, Line, Polygon, Polyline, Rectangle, Text, Title};

use crate::track::Point;

/// The longer side of the map, and the room around it, in pixels.
const SIZE: f64 = 1400.0;
const BORDER: f64 = 30.0;
const HEADER: f64 = 80.0;
const LEGEND_STEPS: u32 = 60;

pub(crate) struct CircuitPicture<'a> {
    pub title: &'a str,
    pub walls: &'a [Vec<Point>; 2],
    pub has_closed_walls: bool,
    pub line: &'a [Point],
    pub is_closed: bool,
    /// For each point of the line, at least 0.
    pub values: &'a [f64],
    /// What the colours stand for, with its unit.
    pub quantity: &'a str,
}

fn colour(share: f64) -> String {
    format!("#{:x}", colorous::PLASMA.eval_continuous(0.9 * share))
}

pub(crate) fn label(text: &str, x: f64, y: f64, size: u32) -> Text {
    // XML has no way to write most control characters.
    let printable =
        |character: char| !character.is_control() && !matches!(character, '\u{fffe}' | '\u{ffff}');
    let text: String = text.chars().filter(|&character| printable(character)).collect();
    Text::new(text).set("x", x).set("y", y).set("font-size", size).set("font-family", "sans-serif")
}

impl CircuitPicture<'_> {
    pub fn to_svg(&self) -> String {
        let extreme = |pick: fn(f64, f64) -> f64| {
            [0, 1].map(|axis| {
                self.walls.iter().flatten().map(|point| point[axis]).reduce(pick).unwrap_or(0.0)
            })
        };
        let (low, high) = (extreme(f64::min), extreme(f64::max));
        let scale = SIZE / (high[0] - low[0]).max(high[1] - low[1]);
        let pixel = |[x, y]: Point| {
            [BORDER + (x - low[0]) * scale, HEADER + BORDER + (high[1] - y) * scale]
                .map(|x| (x * 100.0).round() / 100.0)
        };
        let [width, height] = pixel([high[0], low[1]]).map(|edge| (edge + BORDER).ceil());
        let width = width.max(700.0);

        let mut walls =
            Group::new().set("fill", "none").set("stroke", "#444").set("stroke-width", 0.8);
        for wall in self.walls {
            let points: Vec<String> =
                wall.iter().map(|&point| pixel(point)).map(|[x, y]| format!("{x},{y}")).collect();
            walls = match self.has_closed_walls {
                true => walls.add(Polygon::new().set("points", points.join(" "))),
                false => walls.add(Polyline::new().set("points", points.join(" "))),
            };
        }
        let largest = self.values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let mut line = Group::new().set("stroke-width", 2.5).set("stroke-linecap", "round");
        let segments = self.line.len().saturating_sub((!self.is_closed).into());
        for (index, value) in self.values.iter().enumerate().take(segments) {
            let [[x1, y1], [x2, y2]] =
                [index, (index + 1) % self.line.len()].map(|index| pixel(self.line[index]));
            let stroke = colour((value / largest).sqrt());
            line = line.add(
                Line::new()
                    .set("x1", x1)
                    .set("y1", y1)
                    .set("x2", x2)
                    .set("y2", y2)
                    .set("stroke", stroke),
            );
        }
        Document::new()
            .set("viewBox", (0.0, 0.0, width, height))
            .add(Title::new(self.quantity))
            .add(Rectangle::new().set("width", "100%").set("height", "100%").set("fill", "white"))
            .add(label(self.title, BORDER, 40.0, 26))
            .add(self.legend(largest))
            .add(walls)
            .add(line)
            .to_string()
    }

    fn legend(&self, largest: f64) -> Group {
        let left = BORDER + 20.0;
        let swatches = (0..LEGEND_STEPS).map(|step| {
            let fill = colour((f64::from(step) / f64::from(LEGEND_STEPS - 1)).sqrt());
            Rectangle::new()
                .set("x", left + f64::from(3 * step))
                .set("y", 58)
                .set("width", 3.5)
                .set("height", 14)
                .set("fill", fill)
        });
        let end = label(
            &format!("{largest:.3}  {}", self.quantity),
            left + f64::from(3 * LEGEND_STEPS) + 8.0,
            71.0,
            16,
        );
        swatches.fold(Group::new(), Group::add).add(label("0", BORDER, 71.0, 16)).add(end)
    }
}
