use std::collections::HashSet;

use burn_geometry::cloud::{self, ChamferOptions, CloudBvh, Clouds, KnnOptions};

use super::{Case, Replay};
use crate::support::{largest, read};

pub fn replay_of(op: &str) -> Option<Replay> {
    Some(match op {
        "knn" => knn,
        "chamfer_grad" => chamfer,
        "farthest" => |case| {
            let chosen =
                cloud::farthest(&clouds(case, "points", "counts"), case.number("count") as usize);
            case.check("index", &read(&chosen), 0.0);
        },
        _ => return None,
    })
}

fn clouds(case: &Case, points: &str, counts: &str) -> Clouds {
    Clouds::new(case.input(points).floats().require_grad()).with_counts(case.input(counts).ints())
}

fn check_closely(case: &Case, name: &str, actual: &[f64]) {
    let expected = &case.expected(name).values;
    case.compare(name, actual, expected, |index| Some(1e-5 * largest(&expected[index..=index])));
}

fn knn(case: &Case) {
    let (clouds, queries, k) = (
        clouds(case, "points", "counts"),
        case.input("queries").floats::<3>(),
        case.number("k") as usize,
    );
    let options = KnnOptions::default().with_max_distance(case.number("max_distance"));
    let found = cloud::knn(&CloudBvh::new(&clouds), queries.clone(), k, &options);
    check_closely(case, "distance", &read(&found.distances));
    case.check_untied("index", &read(&found.indices), 0.0);
    for indices in read(&found.indices).chunks(k) {
        let mut seen = HashSet::new();
        assert!(
            indices.iter().all(|&index| index < 0.0 || seen.insert(index as i64)),
            "{}: {indices:?}",
            case.name
        );
    }
    let offsets = cloud::gather(clouds.points(), found.indices.clone(), &Default::default())
        - queries.unsqueeze_dim(2);
    let lengths = offsets.square().sum_dim(3).sqrt().squeeze_dim::<3>(3);
    check_closely(
        case,
        "distance",
        &read(&lengths.mask_fill(found.mask().bool_not(), f32::INFINITY)),
    );
}

fn chamfer(case: &Case) {
    let (left, right) =
        (clouds(case, "left", "left_counts"), clouds(case, "right", "right_counts"));
    let options = ChamferOptions::default().with_squared(case.flag("squared"));
    let losses = cloud::chamfer(&left, &right, &options);
    check_closely(case, "chamfer", &read(&losses));
    check_closely(case, "all_pairs", &read(&cloud::chamfer_all_pairs(&left, &right, &options)));
    let gradients = losses.sum().backward();
    for (name, side) in [("grad_left", left), ("grad_right", right)] {
        case.check(
            name,
            &read(&side.points().grad(&gradients).unwrap()),
            1e-4 * largest(&case.expected(name).values),
        );
    }
}
