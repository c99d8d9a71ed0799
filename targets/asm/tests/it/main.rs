mod amd64;
mod goroot;
mod hostile;
mod oracle;
mod rare;
mod support;
mod sve;
mod syntax;
