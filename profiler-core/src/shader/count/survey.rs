//! Reads an entry point and makes its [`Plan`].

use naga::{AtomicFunction, BinaryOperator, Expression, Handle, Span, Statement, TypeInner};

use super::cost::{Typed, amounts};
use super::plan::{AccessKind, Callee, Case, CostSite, Loop, Memory, Plan, Probe, Step, Test};
use super::pointers::Pointers;
use crate::shader::source::Shader;
use crate::timeline::counts::BindingBytes;
use crate::timeline::{Metric, Metrics};

/// Plans the entry point at `entry` in the module's list.
pub(super) fn survey(shader: &Shader, entry: usize) -> Result<Plan, String> {
    let mut survey = Survey { shader, plan: Plan::default(), polls: Vec::new() };
    let count = shader.module.functions.len() + 1;
    survey.plan.functions.resize_with(count, Default::default);
    survey.polls.resize(count, None);
    let function = &shader.module.entry_points[entry].function;
    survey.function(count - 1, function, shader.info.get_entry_point(entry))?;
    Ok(survey.plan)
}

struct Survey<'a> {
    shader: &'a Shader,
    plan: Plan,
    /// For each function that has been planned, whether it polls.
    polls: Vec<Option<bool>>,
}

/// The function that is being planned.
struct Body<'a> {
    typed: &'a Typed<'a>,
    pointers: Pointers<'a>,
    /// How many of its statements so far poll: they compare and exchange any atomic, or they load
    /// or exchange one in storage. Within a workgroup, shaders wait with barriers instead.
    polls: usize,
}

impl Body<'_> {
    fn is_storage_atomic(&self, pointer: Handle<Expression>) -> bool {
        let TypeInner::Pointer { base, space } = *self.typed.type_of(pointer) else { return false };
        let is_atomic = matches!(self.typed.module.types[base].inner, TypeInner::Atomic(_));
        is_atomic && matches!(space, naga::AddressSpace::Storage { .. })
    }
}

impl Survey<'_> {
    fn function(
        &mut self,
        index: usize,
        function: &naga::Function,
        info: &naga::valid::FunctionInfo,
    ) -> Result<bool, String> {
        if let Some(polls) = self.polls[index] {
            return Ok(polls);
        }
        let typed = Typed::new(&self.shader.module, function, info);
        let mut body = Body { typed: &typed, pointers: Pointers::new(&typed), polls: 0 };
        self.plan.functions[index].steps = self.block(&mut body, &function.body)?;
        Ok(*self.polls[index].insert(body.polls > 0))
    }

    fn block(&mut self, body: &mut Body<'_>, block: &naga::Block) -> Result<Vec<Step>, String> {
        block.span_iter().map(|(statement, &span)| self.step(body, statement, span)).collect()
    }

    fn step(
        &mut self,
        body: &mut Body<'_>,
        statement: &Statement,
        span: Span,
    ) -> Result<Step, String> {
        Ok(match *statement {
            Statement::Block(ref block) => {
                let steps = self.block(body, block)?;
                if is_free(&steps) { Step::Free } else { Step::Block(steps) }
            }
            Statement::If { condition, ref accept, ref reject } => {
                let arms = [self.block(body, accept)?, self.block(body, reject)?];
                if arms.iter().all(|arm| is_free(arm)) {
                    return Ok(Step::Free);
                }
                let tested = rarer_arm(&arms, &body.typed.function.expressions[condition]);
                Step::If { arms, tested, test: Test::Probe(Probe::default()) }
            }
            Statement::Switch { ref cases, .. } => {
                let case = |case: &naga::SwitchCase| {
                    let is_label = case.fall_through && case.body.is_empty();
                    Ok(Case {
                        probe: (!is_label).then(Probe::default),
                        body: self.block(body, &case.body)?,
                        falls_through: case.fall_through,
                    })
                };
                Step::Switch(cases.iter().map(case).collect::<Result<_, String>>()?)
            }
            Statement::Loop { body: ref inner, ref continuing, break_if } => {
                let polls = body.polls;
                let mut steps = self.block(body, inner)?;
                let continuing = self.block(body, continuing)?;
                self.plan.has_loops = true;
                self.plan.may_spin |= body.polls > polls;
                if break_if.is_none() && exits(&steps, true) + exits(&continuing, true) == 1 {
                    mark_only_exit(&mut steps);
                }
                Step::Loop(Loop { body: steps, continuing, ..Loop::default() })
            }
            Statement::Call { function, .. } => {
                let (callee, info) =
                    (&self.shader.module.functions[function], &self.shader.info[function]);
                body.polls += usize::from(self.function(function.index(), callee, info)?);
                let survivors = info.may_kill.then_some(0);
                Step::Call(Callee { function: function.index(), frame: None, survivors })
            }
            Statement::Break => Step::Break,
            Statement::Continue => Step::Continue,
            Statement::Return { .. } => Step::Return,
            Statement::Kill => Step::Discard,
            _ => {
                let first = self.plan.sites.len();
                self.add_sites(body, statement, span)?;
                let sites = first..self.plan.sites.len();
                if sites.is_empty() { Step::Free } else { Step::Sites(sites) }
            }
        })
    }

    /// Adds the sites of a statement that does not jump.
    fn add_sites(
        &mut self,
        body: &mut Body<'_>,
        statement: &Statement,
        span: Span,
    ) -> Result<(), String> {
        let line = self.shader.line(span).unwrap_or(0);
        match *statement {
            Statement::Emit(ref range) => return self.add_expressions(body, range.clone(), line),
            Statement::Store { pointer, value } => {
                self.add_access(body, line, pointer, value, AccessKind::Write);
            }
            Statement::Atomic { pointer, value, ref fun, .. } => {
                if let AtomicFunction::Exchange { compare } = fun {
                    body.polls += usize::from(compare.is_some() || body.is_storage_atomic(pointer));
                }
                self.add_access(body, line, pointer, value, AccessKind::Update);
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.add_access(body, line, pointer, result, AccessKind::Read);
                self.add_cost(line, amounts([(Metric::Barriers, 2)]));
            }
            Statement::ControlBarrier(_) | Statement::MemoryBarrier(_) => {
                self.add_cost(line, amounts([(Metric::Barriers, 1)]));
            }
            Statement::ImageStore { .. } => self.add_cost(line, amounts([(Metric::Texels, 1)])),
            Statement::ImageAtomic { .. } => {
                self.add_cost(line, amounts([(Metric::Atomics, 1), (Metric::StorageAtomics, 1)]));
            }
            Statement::SubgroupGather { argument, .. } => {
                self.add_cost(line, body.typed.subgroup_cost(argument, false));
            }
            Statement::SubgroupCollectiveOperation { argument, .. } => {
                self.add_cost(line, body.typed.subgroup_cost(argument, true));
            }
            Statement::RayQuery { .. } => {
                return Err("it has a ray query, whose work happens inside the driver".into());
            }
            Statement::CooperativeStore { .. } => return Err(COOPERATIVE.into()),
            #[cfg(wgpu_31)]
            Statement::DebugPrintf { .. } => {}
            // What remains are the ballots of subgroups.
            _ => self.add_cost(line, amounts([(Metric::IntegerOps, 1)])),
        }
        Ok(())
    }

    fn add_expressions(
        &mut self,
        body: &mut Body<'_>,
        range: naga::Range<Expression>,
        statement_line: u32,
    ) -> Result<(), String> {
        let (typed, shader) = (body.typed, self.shader);
        let line_of = |value| shader.line(typed.function.expressions.get_span(value));
        let mut arithmetic = std::collections::BTreeMap::<u32, Metrics>::new();
        for value in range {
            match typed.function.expressions[value] {
                Expression::Load { pointer } => {
                    // GLSL's loads have no span, but their pointers do.
                    let line = line_of(value).or(line_of(pointer)).unwrap_or(statement_line);
                    body.polls += usize::from(body.is_storage_atomic(pointer));
                    self.add_access(body, line, pointer, value, AccessKind::Read);
                }
                Expression::CooperativeLoad { .. } | Expression::CooperativeMultiplyAdd { .. } => {
                    return Err(COOPERATIVE.into());
                }
                _ => {
                    let line = line_of(value).unwrap_or(statement_line);
                    arithmetic.entry(line).or_default().merge(&typed.cost(value));
                }
            }
        }
        arithmetic.into_iter().for_each(|(line, cost)| self.add_cost(line, cost));
        Ok(())
    }

    fn add_cost(&mut self, line: u32, cost: Metrics) {
        // These two count again what another metric has.
        let is_instruction = |metric| !matches!(metric, Metric::SlowOps | Metric::StorageAtomics);
        let instructions = cost.iter().filter(|entry| is_instruction(entry.0)).map(|entry| entry.1);
        let instructions = instructions.sum();
        if instructions > 0 {
            self.plan.sites.push(CostSite { line, cost, instructions, access: None });
        }
    }

    fn add_access(
        &mut self,
        body: &Body<'_>,
        line: u32,
        pointer: Handle<Expression>,
        value: Handle<Expression>,
        kind: AccessKind,
    ) {
        let Some((mut access, variable)) = body.pointers.access(pointer, value, kind) else {
            return;
        };
        access.binding = variable.and_then(|variable| self.binding(variable));
        let read = if kind == AccessKind::Write { 0 } else { access.bytes() };
        let written = if kind == AccessKind::Read { 0 } else { access.bytes() };
        let atomics = u64::from(kind == AccessKind::Update);
        let cost = match access.memory {
            Memory::Uniform => amounts([(Metric::UniformRead, read)]),
            Memory::Storage => amounts([
                (Metric::StorageRead, read),
                (Metric::StorageWritten, written),
                (Metric::Atomics, atomics),
                (Metric::StorageAtomics, atomics),
            ]),
            Memory::Workgroup => amounts([
                (Metric::WorkgroupRead, read),
                (Metric::WorkgroupWritten, written),
                (Metric::Atomics, atomics),
            ]),
        };
        // One instruction moves up to 16 bytes for each lane.
        let instructions = access.bytes().div_ceil(16);
        self.plan.sites.push(CostSite { line, cost, instructions, access: Some(access) });
    }

    fn binding(&mut self, variable: Handle<naga::GlobalVariable>) -> Option<usize> {
        let variable = &self.shader.module.global_variables[variable];
        let naga::ResourceBinding { group, binding } = variable.binding?;
        let bindings = &mut self.plan.bindings;
        let known = bindings.iter().position(|b| (b.group, b.binding) == (group, binding));
        Some(known.unwrap_or_else(|| {
            // A block of GLSL need not have a name of its own, but its type has one.
            let names = [&variable.name, &self.shader.module.types[variable.ty].name];
            let name = names.into_iter().flatten().find(|name| !name.is_empty());
            let name = name.cloned().unwrap_or_default();
            bindings.push(BindingBytes { group, binding, name, ..BindingBytes::default() });
            bindings.len() - 1
        }))
    }
}

const COOPERATIVE: &str = "it has cooperative matrices, whose work belongs to no one invocation";

fn is_free(steps: &[Step]) -> bool {
    steps.iter().all(|step| matches!(step, Step::Free))
}

/// Guesses which arm fewer invocations take. Only a counter above 0 costs an atomic operation.
fn rarer_arm(arms: &[Vec<Step>; 2], condition: &Expression) -> usize {
    let leaves = |arm: &Vec<Step>| {
        matches!(arm.last(), Some(Step::Return | Step::Discard | Step::Break | Step::Continue))
    };
    // `if index < length` guards the whole body of many kernels.
    let is_guard = matches!(condition, Expression::Binary { op: BinaryOperator::Less, .. });
    arms.iter().position(leaves).unwrap_or(usize::from(is_guard))
}

/// How many statements of `steps` can leave the loop around them.
fn exits(steps: &[Step], break_leaves: bool) -> usize {
    let of_step = |step: &Step| match step {
        Step::Block(steps) => exits(steps, break_leaves),
        Step::If { arms, .. } => arms.iter().map(|arm| exits(arm, break_leaves)).sum(),
        Step::Switch(cases) => cases.iter().map(|case| exits(&case.body, false)).sum(),
        Step::Loop(inner) => exits(&inner.body, false) + exits(&inner.continuing, false),
        Step::Call(callee) => usize::from(callee.survivors.is_some()),
        Step::Break => usize::from(break_leaves),
        Step::Return | Step::Discard => 1,
        Step::Free | Step::Sites(_) | Step::Continue => 0,
    };
    steps.iter().map(of_step).sum()
}

/// Finds the `if` that ends a `for` or `while` loop, and spares it its probe.
fn mark_only_exit(steps: &mut [Step]) {
    for step in steps {
        match step {
            Step::Block(steps) => mark_only_exit(steps),
            Step::If { arms, tested, test } => {
                if let Some(exit) = arms.iter().position(|arm| matches!(arm[..], [Step::Break])) {
                    (*tested, *test) = (exit, Test::OnlyExit);
                }
            }
            _ => {}
        }
    }
}
