//! Holds the sources to their layers: imports point one way, form no circle, and leave the shims alone.
//!
//! It follows paths, so a method that is called on a value goes unseen. Test code is exempt.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs,
    path::Path,
};

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// Each folder of `src/`, and the others that it may import from.
const LAYERS: [(&str, &str); 13] = [
    ("api", ""),
    ("observed", "api"),
    ("trace", "api observed"),
    ("health", "api observed trace"),
    ("lifecycle", "api observed trace health"),
    ("inject", "api trace"),
    ("render", "api trace inject"),
    ("cluster", "api observed"),
    ("telemetry", "api observed trace health lifecycle inject render cluster"),
    ("delivery", "api observed trace health lifecycle inject render cluster telemetry"),
    ("controller", "api observed trace health lifecycle inject render cluster telemetry delivery"),
    ("server", "api observed trace health lifecycle inject render cluster telemetry delivery controller"),
    ("cli", "api observed trace health lifecycle inject render cluster telemetry delivery controller server"),
];

/// A path, one name at a time.
type Names = Vec<String>;

/// One source file.
#[derive(Default)]
struct Module {
    /// Every path that it spells out.
    paths: Vec<Names>,
    /// What its `use` and `mod` items bring into scope.
    scope: BTreeMap<String, Names>,
    defines: BTreeSet<String>,
    reexports_shims: bool,
}

struct Import {
    from: String,
    to: String,
    /// It names `released`, or an item that only a hidden re-export provides.
    is_shim: bool,
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|token| token.to_string().replace(' ', "") == text)
}

fn braces(token: Option<&TokenTree>) -> Option<&Group> {
    if let Some(TokenTree::Group(group)) = token {
        Some(group).filter(|it| it.delimiter() == Delimiter::Brace)
    } else {
        None
    }
}

/// Takes a path off the front of `tokens`. One that ends in braces stands for several.
fn take_paths(tokens: &mut VecDeque<TokenTree>, mut path: Names) -> Vec<Names> {
    loop {
        match tokens.pop_front() {
            Some(TokenTree::Ident(name)) if name == "self" && !path.is_empty() => {}
            Some(TokenTree::Ident(name)) => path.push(name.to_string()),
            Some(TokenTree::Group(group)) => {
                let tokens = Vec::from_iter(group.stream());
                let branches = tokens.split(|token| is(Some(token), ",")).filter(|branch| !branch.is_empty());
                return branches.flat_map(|branch| take_paths(&mut branch.to_vec().into(), path.clone())).collect();
            }
            _ => return vec![path],
        }
        if !(is(tokens.front(), ":") && is(tokens.get(1), ":")) {
            return vec![path];
        }
        tokens.drain(..2);
    }
}

impl Module {
    fn scan(&mut self, stream: TokenStream, children: &mut Names) {
        let mut tokens = VecDeque::from_iter(stream);
        while let Some(token) = tokens.pop_front() {
            let is_hidden_use = is(Some(&token), "[doc(hidden)]") && is(tokens.get(1), "use");
            if is_hidden_use || is(Some(&token), "[cfg(test)]") {
                self.reexports_shims |= is_hidden_use;
                while tokens.pop_front().is_some_and(|token| !is(Some(&token), ";") && braces(Some(&token)).is_none()) {
                }
                continue;
            }
            let word = match &token {
                TokenTree::Ident(word) => word.to_string(),
                TokenTree::Group(group) => {
                    self.scan(group.stream(), children);
                    continue;
                }
                _ => continue,
            };
            let next = tokens.front().map(ToString::to_string).unwrap_or_default();
            match word.as_str() {
                "use" if next != "<" => {
                    let paths = take_paths(&mut tokens, Names::new());
                    self.scope.extend(paths.iter().filter_map(|path| Some((path.last()?.clone(), path.clone()))));
                    self.paths.extend(paths);
                }
                "mod" if is(tokens.get(1), ";") => {
                    self.scope.insert(next.clone(), vec!["self".into(), next.clone()]);
                    children.push(next);
                }
                "mod" | "fn" | "struct" | "enum" | "const" | "static" | "type" | "trait" => {
                    self.defines.insert(next);
                }
                _ if next == ":" && is(tokens.get(1), ":") => {
                    tokens.push_front(token);
                    self.paths.extend(take_paths(&mut tokens, Names::new()));
                }
                _ => {}
            }
        }
    }

    /// A path as seen from the crate's root, unless it leads to another crate.
    fn resolve(&self, own: &[String], path: &[String]) -> Option<Names> {
        let (first, rest) = path.split_first()?;
        match first.as_str() {
            "crate" => Some(rest.to_vec()),
            "self" => Some([own, rest].concat()),
            "super" => {
                let ups = path.iter().take_while(|name| *name == "super").count();
                Some([&own[..own.len() - ups], &path[ups..]].concat())
            }
            _ => {
                let imported = self.scope.get(first).filter(|imported| imported[0] != *first)?;
                Some([&self.resolve(own, imported)?, rest].concat())
            }
        }
    }
}

/// Reads a module and those that it declares.
fn read(name: Names, source: &impl Fn(&str) -> Option<String>, modules: &mut BTreeMap<Names, Module>) {
    let stem = if name.is_empty() { "lib".into() } else { name.join("/") };
    let text = source(&format!("{stem}.rs")).or_else(|| source(&format!("{stem}/mod.rs"))).expect(&stem);
    let (mut module, mut children) = (Module::default(), Names::new());
    if stem != "released" {
        module.scan(text.parse().expect(&stem), &mut children);
    }
    children.into_iter().for_each(|child| read([name.clone(), vec![child]].concat(), source, modules));
    modules.insert(name, module);
}

fn imports(source: impl Fn(&str) -> Option<String>) -> Vec<Import> {
    let mut modules = BTreeMap::new();
    read(Names::new(), &source, &mut modules);
    let mut imports = Vec::new();
    for (own, module) in &modules {
        for path in module.paths.iter().filter_map(|path| module.resolve(own, path)) {
            let depth = (0..=path.len()).rfind(|depth| modules.contains_key(&path[..*depth])).unwrap();
            let (to, target) = (path[..depth].join("::"), &modules[&path[..depth]]);
            let is_borrowed = path.get(depth).is_some_and(|item| !target.defines.contains(item));
            let is_shim = to == "released" || target.reexports_shims && is_borrowed;
            imports.push(Import { from: own.join("::"), to, is_shim });
        }
    }
    imports
}

fn ours() -> Vec<Import> {
    imports(|file| fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(file)).ok())
}

fn listed(imports: &[Import], is_wrong: impl Fn(&Import) -> bool) -> BTreeSet<String> {
    imports.iter().filter(|import| is_wrong(import)).map(|Import { from, to, .. }| format!("{from} → {to}")).collect()
}

fn breaks_the_layers(import: &Import) -> bool {
    let [from, to] = [&import.from, &import.to].map(|module| module.split("::").next().unwrap());
    from != to && !LAYERS.iter().any(|(layer, allowed)| *layer == from && allowed.split(' ').any(|it| it == to))
}

/// The imports from whose target there is a way back.
fn in_circles(imports: &[Import]) -> BTreeSet<String> {
    let mut reach = BTreeMap::<&str, BTreeSet<&str>>::new();
    for import in imports {
        reach.entry(&import.from).or_default().insert(&import.to);
    }
    for (through, _) in reach.clone() {
        let onward = reach[through].clone();
        reach.values_mut().filter(|reached| reached.contains(through)).for_each(|reached| reached.extend(&onward));
    }
    listed(imports, |Import { from, to, .. }| from != to && reach.get(&**to).is_some_and(|back| back.contains(&**from)))
}

#[test]
fn no_import_points_down_the_layers() {
    let wrong = listed(&ours(), breaks_the_layers);
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_modules_import_each_other() {
    let wrong = in_circles(&ours());
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn nothing_uses_the_shims() {
    let wrong = listed(&ours(), |import| import.is_shim);
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_kind_of_fault_is_found() {
    let files = BTreeMap::from([
        ("lib.rs", "mod api; mod trace; mod released; #[cfg(test)] mod testing;"),
        ("api/mod.rs", "mod a; mod b; mod c; #[doc(hidden)] pub use crate::released::api::*; fn new() {}"),
        ("api/a.rs", "use super::{b::{self, B}, new}; #[cfg(test)] mod tests { use crate::trace; }"),
        ("api/b.rs", "use crate::api; fn f() { format!(\"{}\", api::c::NAME); }"),
        ("api/c.rs", "struct C(super::a::A, crate::trace::Span); // crate::released::x"),
        ("trace.rs", "use crate::{api::old, released::Old};"),
        ("released.rs", "use crate::trace;"),
    ]);
    let imports = imports(|file| files.get(file).map(|text| text.to_string()));
    assert_eq!(Vec::from_iter(listed(&imports, breaks_the_layers)), ["api::c → trace", "trace → released"]);
    assert_eq!(Vec::from_iter(in_circles(&imports)), ["api::a → api::b", "api::b → api::c", "api::c → api::a"]);
    assert_eq!(Vec::from_iter(listed(&imports, |import| import.is_shim)), ["trace → api", "trace → released"]);
}
