use burn::prelude::*;
use burn_geometry::contact::{self, Colliders};

use super::{Case, Replay};
use crate::contact::boxes;
use crate::support::{largest, read};

pub fn replay_of(op: &str) -> Option<Replay> {
    match op.trim_end_matches("_grad") {
        "iou_2d" | "iou_3d" | "separation_2d" | "separation_3d" => Some(pairs_of_boxes),
        "polygons" => Some(polygons),
        _ => None,
    }
}

fn measured(name: &str, [left, right]: &[Colliders; 2]) -> Tensor<2> {
    match name {
        "iou" => contact::iou(left, right, &Default::default()).iou,
        _ => contact::separation(left, right, &Default::default()).distances,
    }
}

fn check(case: &Case, name: &str, values: &[f64], size: f64) {
    assert!(
        name != "iou" || values.iter().all(|iou| (0.0..=1.0).contains(iou)),
        "{}: {values:?}",
        case.name
    );
    case.check(name, values, if name == "iou" { 2e-4 } else { 1e-5 * size });
}

fn pairs_of_boxes(case: &Case) {
    let sides = ["left", "right"].map(|name| case.input(name).floats::<3>().require_grad());
    let (name, _) = case.op.split_once('_').unwrap();
    let values = measured(name, &sides.clone().map(boxes));
    if case.op.ends_with("_grad") {
        let gradients = values.sum().backward();
        for (name, side) in ["grad_left", "grad_right"].into_iter().zip(sides) {
            case.check_untied(name, &read(&side.grad(&gradients).unwrap()), 2e-3);
        }
    } else {
        let dimensions = if sides[0].dims()[2] == 5 { 2 } else { 3 };
        let sizes = sides.map(|side| read(&side.narrow(2, dimensions, dimensions))).concat();
        check(case, name, &read(&values), largest(&sizes));
    }
}

fn polygons(case: &Case) {
    let side = |name: &str| {
        let counts = case.input(&format!("{name}_counts")).ints();
        Colliders::polygons(case.input(name).floats()).with_counts(counts)
    };
    for name in ["iou", "separation"] {
        let values = read(&measured(name, &["left", "right"].map(side)));
        check(case, name, &values, largest(&case.input("left").values));
    }
}
