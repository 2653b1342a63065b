use std::path::PathBuf;
use std::time::{Duration, Instant};

use burn_geometry_models::Error;
use burn_geometry_models::device::DeviceChoice;
use burn_geometry_models::race::{self, Driver, Method, Simulation, TrainOptions, Trainer};

use super::inputs::Tracks;
use super::{Meter, Outcome, Report, select_all};

const SAVE_EVERY: Duration = Duration::from_secs(5);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Trains a driver on generated circuits.
    Train(Train),
    /// Drives laps from 64 starts round each circuit.
    Eval(Eval),
}

#[derive(clap::Args)]
pub struct Train {
    /// The folder for the checkpoint and the learning curve.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// auto, cuda[:N], wgpu[:N], flex, ndarray or ws://HOST:PORT[#N]. Several share out the cars.
    #[arg(long, default_value = "auto", value_delimiter = ',')]
    device: Vec<DeviceChoice>,
    /// Goes on from the checkpoint in the folder, with its settings. More --iterations may be given.
    #[arg(long)]
    resume: bool,
    /// Sets the circuits, the first weights and all noise. [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The circuits to generate. Like the next two, it defaults to suit the device.
    #[arg(long, value_name = "N")]
    tracks: Option<usize>,
    /// The cars on each circuit.
    #[arg(long, value_name = "N")]
    cars: Option<usize>,
    /// The rounds of driving and learning.
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// Whether the driver learns by PPO, or by backpropagation through short rollouts. [default: ppo]
    #[arg(long, value_parser = super::one_of::<Method>(&["ppo", "gradient"]))]
    method: Option<Method>,
    /// A JSON file of the car's limits, the time step and the sensors, such as models/configs/tenth.json.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    tracks: Tracks,
    /// A folder that `race train` wrote. [default: the built-in policy]
    #[arg(long, value_name = "DIR")]
    policy: Option<PathBuf>,
    /// auto, cuda[:N], wgpu[:N], flex, ndarray or ws://HOST:PORT[#N].
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// A file for the results.
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// A folder for NAME.svg, a lap coloured by speed.
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(command: Command) -> Outcome<Report> {
    match command {
        Command::Train(arguments) => train(&arguments),
        Command::Eval(arguments) => eval(&arguments),
    }
}

impl Train {
    /// `options`, with whatever the arguments say instead.
    fn applied(&self, mut options: TrainOptions) -> Result<TrainOptions, Error> {
        options.seed = self.seed.unwrap_or(options.seed);
        options.tracks = self.tracks.unwrap_or(options.tracks);
        options.cars = self.cars.unwrap_or(options.cars);
        options.iterations = self.iterations.unwrap_or(options.iterations);
        options.method = self.method.unwrap_or(options.method);
        options.simulation =
            self.config.as_ref().map_or(Ok(options.simulation), Simulation::read)?;
        Ok(options)
    }
}

fn flags(options: &TrainOptions) -> String {
    let TrainOptions { seed, tracks, cars, iterations, .. } = options;
    format!("--seed {seed} --tracks {tracks} --cars {cars} --iterations {iterations}")
}

fn train(arguments: &Train) -> Outcome<Report> {
    let folder = arguments.out.display();
    let failed = |failure| Ok(Report::failure(failure));
    if arguments.resume {
        let begun = TrainOptions::of_run(&arguments.out)?;
        let asked = arguments.applied(begun.clone())?;
        if asked.iterations < begun.iterations || asked.with_iterations(begun.iterations) != begun {
            return failed(format!(
                "{folder} was begun with {}, and with its method and config, which resuming cannot change except to add iterations",
                flags(&begun)
            ));
        }
    }
    let (selected, description) = select_all(&arguments.device)?;
    let devices: Vec<_> = selected.iter().map(|each| each.device.clone()).collect();
    let mut trainer = if arguments.resume {
        let mut trainer = Trainer::resume(&arguments.out, &devices)?;
        trainer.extend_to(arguments.iterations.unwrap_or(trainer.options().iterations))?;
        trainer
    } else {
        let are_gpus = selected.iter().all(|each| each.is_gpu);
        let sizes = if are_gpus { TrainOptions::for_gpu() } else { TrainOptions::for_cpu() };
        Trainer::start(&arguments.applied(sizes)?, &arguments.out, &devices)?
    };
    let done = trainer.curve().len();
    if done >= trainer.options().iterations {
        return Ok(format!("{folder} has already done its {done} iterations\n").into());
    }

    eprintln!("Training on {description} from iteration {done}, with {}", flags(trainer.options()));
    let outcome = iterate_to_the_end(&mut trainer);
    let saved = trainer.save();
    if let (Err(error), Ok(())) = (&outcome, &saved) {
        let silent = selected.iter().filter(|each| each.device.sync().is_err());
        let silent: String =
            silent.map(|each| format!("{} does not answer. ", each.description)).collect();
        let done = trainer.curve().len();
        return failed(format!(
            "{error}\n{silent}{folder} holds iteration {done}; go on from it with --resume"
        ));
    }
    outcome.and(saved)?;
    let seconds = trainer.curve().last().map_or(0.0, |last| last.seconds);
    Ok(format!("Trained for {seconds:.0} s. The policy and its learning curve are in {folder}\n")
        .into())
}

fn iterate_to_the_end(trainer: &mut Trainer) -> Result<(), Error> {
    let (mut meter, mut saved) = (Meter::new(), Instant::now());
    while let Some(point) = trainer.iterate()? {
        let status = format!("{:.1} m/s, {:.3} crashes per km", point.speed, point.crashes_per_km);
        meter.show(point.number, trainer.options().iterations, status);
        if saved.elapsed() > SAVE_EVERY {
            trainer.save()?;
            saved = Instant::now();
        }
    }
    Ok(())
}

fn eval(arguments: &Eval) -> Outcome<Report> {
    let tracks = arguments.tracks.read(false)?;
    let [policy, json] =
        [&arguments.policy, &arguments.json].map(|path| path.as_ref()?.canonicalize().ok());
    if let Some(file) = policy.filter(|policy| Some(policy) == json.as_ref()) {
        return Ok(Report::failure(format!(
            "{}: this policy would be overwritten by a result; choose another place for the output",
            file.display()
        )));
    }
    let selected = arguments.device.select()?;
    let driver = match &arguments.policy {
        Some(folder) => Driver::load(folder, &selected.device)?,
        None => Driver::pretrained(&selected.device),
    };
    eprintln!("Driving on {}", selected.description);
    let (json, out) = (arguments.json.as_deref(), arguments.out.as_deref());
    let mut text = String::from("finished     lap s  baseline s  track\n");
    for result in race::evaluate_to_files(&driver, &tracks, &selected.device, json, out)? {
        let [lap, baseline] = [result.lap_seconds, result.baseline_lap_seconds]
            .map(|seconds| seconds.map_or("-".into(), |seconds| format!("{seconds:.1}")));
        text += &format!(
            "{:7.0}% {lap:>9} {baseline:>11}  {}\n",
            100.0 * result.finished,
            result.track
        );
    }
    Ok(text.into())
}
