//! The OpenCL side of `benches/compare`, which starts it: clflow, CLBlast, and raw OpenCL for the ceilings.
//!
//! Each line of standard input is a JSON [`Request`], and is answered with a line of JSON.

mod clblast;
mod job;
mod library;
mod raw;

use std::collections::HashMap;
use std::io::{self, BufRead};
use std::path::PathBuf;
use std::time::Instant;

use clflow::{Context, Queue, Variant};
use job::{Job, Number, Operand, Result};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    /// Names the device.
    Describe,
    /// Puts a contender's operands on the device.
    Prepare { name: String, engine: Engine, work: String, is_f64: bool, operands: Vec<Operand> },
    /// Makes `calls` dependent calls, and waits for the last.
    Time { name: String, calls: usize },
    /// Writes the last call's results as `.npy` files in `folder`.
    Save { name: String, folder: PathBuf },
    /// Frees every contender.
    Clear,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Engine {
    Clflow,
    Portable,
    Clblast,
    Raw,
}

struct Worker {
    best: Queue,
    portable: Queue,
    raw: raw::Device,
    jobs: HashMap<String, Box<dyn Job>>,
}

impl Worker {
    fn new() -> Result<Self> {
        let (best, portable) = (Queue::new()?, Context::builder().variant(Variant::PortableGpu).build()?.queue());
        Ok(Self { raw: raw::Device::open(best.context().device())?, best, portable, jobs: HashMap::new() })
    }

    fn answer(&mut self, request: Request) -> Result<Value> {
        Ok(match request {
            Request::Describe => json!(self.best.context().device().name()),
            Request::Prepare { name, engine, work, is_f64, operands } => {
                let prepare = if is_f64 { Self::prepare::<f64> } else { Self::prepare::<f32> };
                self.jobs.insert(name, prepare(self, engine, &work, &operands)?);
                Value::Null
            }
            Request::Time { name, calls } => {
                let (job, start) = (self.job(&name)?, Instant::now());
                job.run(calls)?;
                json!(start.elapsed().as_secs_f64())
            }
            Request::Save { name, folder } => json!(self.job(&name)?.save(&folder)?),
            Request::Clear => {
                self.jobs.clear();
                [&self.best, &self.portable].iter().for_each(|queue| queue.context().free_cached_memory());
                Value::Null
            }
        })
    }

    fn prepare<T: Number>(&self, engine: Engine, work: &str, operands: &[Operand]) -> Result<Box<dyn Job>> {
        match engine {
            Engine::Clflow => library::prepare::<T>(&self.best, work, operands),
            Engine::Portable => library::prepare::<T>(&self.portable, work, operands),
            Engine::Clblast => clblast::prepare::<T>(&self.raw, operands),
            Engine::Raw => raw::prepare::<T>(&self.raw, work, operands),
        }
    }

    fn job(&mut self, name: &str) -> Result<&mut Box<dyn Job>> {
        Ok(self.jobs.get_mut(name).ok_or_else(|| format!("{name} has not been prepared"))?)
    }
}

fn main() -> Result<()> {
    if std::env::args().nth(1).as_deref() != Some("--serve") {
        eprintln!("the worker is started by `python benches/compare`");
        return Ok(());
    }
    let mut worker = Worker::new()?;
    for line in io::stdin().lock().lines() {
        match worker.answer(serde_json::from_str(&line?)?) {
            Ok(value) => println!("{}", json!({ "value": value })),
            Err(error) => println!("{}", json!({ "error": error.to_string() })),
        }
    }
    Ok(())
}
