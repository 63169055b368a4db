//! Gives a module that came without text naga's WGSL, and points the module's spans into it.
//!
//! naga's writer tells no positions, and parsing its output again gives another module. So a copy
//! of the module gets a numbered marker before each operation. The markers are then cut out of the
//! text, and each tells the line of its operation.

use std::collections::BTreeMap;

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Block, Expression, Function, Handle, Module, Span, Statement, TypeInner};

const MARKER: &str = "gpu_profile_marker";

/// Returns `None` and leaves `module` as it is where naga cannot write it.
pub(super) fn write(module: &mut Module) -> Option<String> {
    let mut copy = writable_copy(module)?;
    let marker = declare_marker(&mut copy);
    let mut markers = 0;
    for function in functions(&mut copy) {
        let mut body = std::mem::take(&mut function.body);
        mark(function, &mut body, marker, &mut markers);
        function.body = body;
    }
    let info =
        Validator::new(ValidationFlags::empty(), Capabilities::all()).validate(&copy).ok()?;
    let flags = naga::back::wgsl::WriterFlags::empty();
    let marked = naga::back::wgsl::write_string(&copy, &info, flags).ok()?;

    let (mut text, mut spans) = (String::new(), vec![Span::UNDEFINED; markers as usize]);
    for line in marked.split_inclusive('\n') {
        let Some((_, rest)) = line.split_once(MARKER) else {
            text.push_str(line);
            continue;
        };
        let number = rest.trim_matches(|c: char| !c.is_ascii_digit()).parse::<usize>().ok();
        if let Some(span) = number.filter(|_| rest.contains('=')).and_then(|n| spans.get_mut(n)) {
            *span = Span::new(text.len() as u32, text.len() as u32 + 1);
        }
    }
    let mut spans = spans.into_iter();
    for function in functions(module) {
        let mut found = BTreeMap::new();
        place(&function.expressions, &mut function.body, &mut spans, &mut found);
        for (handle, expression, _) in std::mem::take(&mut function.expressions).drain() {
            function.expressions.append(expression, found.remove(&handle).unwrap_or_default());
        }
    }
    Some(text)
}

/// A copy without what makes naga's writer panic, if that can be left out.
pub(crate) fn writable_copy(module: &Module) -> Option<Module> {
    use naga::ShaderStage::{Compute, Fragment, Vertex};
    let mut copy = module.clone();
    copy.entry_points
        .iter()
        .all(|e| matches!(e.stage, Compute | Vertex | Fragment))
        .then_some(())?;
    let is_ray_query = |inner: &TypeInner| matches!(inner, TypeInner::RayQuery { .. });
    copy.types.iter().all(|(_, ty)| !is_ray_query(&ty.inner)).then_some(())?;
    // The writer cannot write arithmetic on overrides outside a function.
    let is_writable = |init: &Handle<Expression>| is_plain(module, *init);
    copy.overrides.iter_mut().for_each(|(_, item)| item.init = item.init.filter(is_writable));
    copy.global_variables
        .iter_mut()
        .for_each(|(_, item)| item.init = item.init.filter(is_writable));
    module.constants.iter().all(|(_, constant)| is_writable(&constant.init)).then_some(copy)
}

fn is_plain(module: &Module, value: Handle<Expression>) -> bool {
    use Expression as E;
    match &module.global_expressions[value] {
        E::Literal(_) | E::Constant(_) | E::Override(_) | E::ZeroValue(_) => true,
        E::Splat { value, .. } => is_plain(module, *value),
        E::Compose { components, .. } => components.iter().all(|&part| is_plain(module, part)),
        _ => false,
    }
}

fn declare_marker(module: &mut Module) -> Handle<naga::GlobalVariable> {
    let word = naga::Type { name: None, inner: TypeInner::Scalar(naga::Scalar::U32) };
    let variable = naga::GlobalVariable {
        name: Some(MARKER.into()),
        space: naga::AddressSpace::Private,
        binding: None,
        ty: module.types.insert(word, Span::UNDEFINED),
        init: None,
        memory_decorations: naga::MemoryDecorations::empty(),
    };
    module.global_variables.append(variable, Span::UNDEFINED)
}

fn functions(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    let entry_points = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    module.functions.iter_mut().map(|(_, function)| function).chain(entry_points)
}

fn nested_blocks(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// Whether the listing gives `expression` a line. The others only pick or gather values.
fn has_line(expression: &Expression) -> bool {
    use Expression as E;
    let picks = matches!(expression, E::Access { .. } | E::AccessIndex { .. } | E::Swizzle { .. });
    !picks && !matches!(expression, E::Splat { .. } | E::Compose { .. })
}

fn mark(
    function: &mut Function,
    block: &mut Block,
    marker: Handle<naga::GlobalVariable>,
    markers: &mut u32,
) {
    let next_marker = |function: &mut Function, markers: &mut u32| {
        let number = Expression::Literal(naga::Literal::U32(*markers));
        *markers += 1;
        let [pointer, value] = [Expression::GlobalVariable(marker), number]
            .map(|expression| function.expressions.append(expression, Span::UNDEFINED));
        Statement::Store { pointer, value }
    };
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        if let Statement::Emit(range) = statement {
            for value in range {
                if has_line(&function.expressions[value]) {
                    function.named_expressions.entry(value).or_insert_with(|| "v".into());
                    block.push(next_marker(function, markers), span);
                }
                block.push(Statement::Emit(naga::Range::new_from_bounds(value, value)), span);
            }
        } else {
            block.push(next_marker(function, markers), span);
            for nested in nested_blocks(&mut statement) {
                mark(function, nested, marker, markers);
            }
            block.push(statement, span);
        }
    }
}

/// Hands out `spans` in the order in which [`mark`] numbered the markers.
fn place(
    expressions: &naga::Arena<Expression>,
    block: &mut Block,
    spans: &mut impl Iterator<Item = Span>,
    found: &mut BTreeMap<Handle<Expression>, Span>,
) {
    for (mut statement, _) in std::mem::take(block).span_into_iter() {
        let mut span = Span::UNDEFINED;
        if let Statement::Emit(range) = &statement {
            let values = range.clone().filter(|&value| has_line(&expressions[value]));
            found.extend(values.zip(&mut *spans));
        } else {
            span = spans.next().unwrap_or_default();
            for nested in nested_blocks(&mut statement) {
                place(expressions, nested, spans, found);
            }
        }
        block.push(statement, span);
    }
}
