use burn_geometry::cloud::{self, CloudBvh, Clouds};

use crate::Workload;
use crate::data::{Inputs, output};

pub fn chamfer(inputs: &Inputs) -> Workload {
    let [left, right] = ["left", "right"].map(|name| Clouds::new(inputs.tensor(name)));
    Workload::alone(move || {
        vec![output("loss", cloud::chamfer(&left, &right, &Default::default()))]
    })
}

pub fn knn(inputs: &Inputs) -> Workload {
    let clouds = Clouds::new(inputs.tensor("points"));
    Workload::alone(move || {
        let found = cloud::knn(&CloudBvh::new(&clouds), clouds.points(), 16, &Default::default());
        vec![output("distance", found.distances), output("index", found.indices)]
    })
}
