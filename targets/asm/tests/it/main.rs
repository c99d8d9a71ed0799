mod amd64;
mod goroot;
mod hostile;
mod oracle;
mod support;
mod syntax;
