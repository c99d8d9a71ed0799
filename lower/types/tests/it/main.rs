//! The checker, run on small packages in memory.

mod constants;
mod errors;
mod robustness;
mod tables;

use ingot_types::testing::MemoryEnv;
use ingot_types::{Env, Header, HeaderKey, HeaderPart, Object};

fn package(body: &str) -> MemoryEnv {
    MemoryEnv::with_package("p", &format!("package p; {body}"))
}

fn valid_package(body: &str) -> MemoryEnv {
    let env = package(body);
    assert_eq!(env.errors("p"), []);
    env
}

fn object(env: &MemoryEnv, name: &str) -> Object {
    Object { decl: env.lookup("p".into(), name.into()).expect("the name is declared"), name: name.into() }
}

fn meaning(env: &MemoryEnv, name: &str) -> Header {
    env.header(HeaderKey { object: object(env, name), part: HeaderPart::Meaning })
}
