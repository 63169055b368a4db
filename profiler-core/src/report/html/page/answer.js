// The top of the page: the verdict, what limits the times, the findings, and the heaviest work.

const [MOST_NOTICES, MOST_HEAVY] = [3, 5];

function showHeading() {
  const names = data.devices.map(device => `${device.name} (${device.details})`);
  byId("subtitle").textContent = plain(joined(...names, counted(spanCount, "span"), known(data.wall) ? wallTime(0) : null));
  const coverage = data.devices.find(device => device.coverage)?.coverage;
  if (coverage) byId("subtitle").append(el("br"), ...prose(coverage));
  const lead = device => (data.devices.length > 1 ? `Verdict for ${device.name}` : "Verdict");
  byId("verdict").append(...data.devices.filter(device => device.verdict).map(device => el("p", {}, `${lead(device)}: ${device.verdict}`)));
  document.title = joined("GPU profile", ...data.devices.map(device => device.name));
}

function showNotices() {
  const loss = ({ counts, cause, remedy, fault }) =>
    el("li", { className: fault ? "fault" : "" }, el("b", {}, counts), ...prose(`: ${cause}. Remedy: ${remedy}.`));
  const unaligned = data.devices.filter(device => device.busy && !known(device.error));
  const warnings = [...data.warnings, ...unaligned.map(device => `${device.name}: ${device.alignment}`)];
  if (!rows.length) warnings.unshift("No GPU work was recorded.");
  const notices = [
    ...data.losses.filter(({ fault }) => fault).map(loss),
    ...warnings.map(text => el("li", {}, ...prose(text))),
    ...data.losses.filter(({ fault }) => !fault).map(loss),
  ];
  // However many there are, the answer stays on the first screen.
  const rest = notices.length > MOST_NOTICES ? notices.splice(MOST_NOTICES - 1) : [];
  const summary = el("summary", {}, `${rest.length} more losses and warnings`);
  byId("notices").append(...notices, ...(rest.length ? [el("li", {}, el("details", {}, summary, el("ul", {}, ...rest)))] : []));
}

// Most rules need the host's calls to wgpu, so without them the lack of findings says little.
function noFindingsSection() {
  const unwatched = data.devices.filter(device => !device.watched).map(device => device.name);
  const why = unwatched.length
    ? `Most rules need a device from \`gpu_profile::instance\`, so they were not applied to ${unwatched.join(" or ")}.`
    : "No rule found a fault that takes a large part of this run.";
  return section("Findings", "", el("p", { className: "more" }, "There are no findings. ", el("span", { className: "muted" }, ...prose(why))));
}

function findingsSection() {
  if (!findings.length) return noFindingsSection();
  const lines = findings.map((finding, index) => choosableLine(finding, () => itemChoice(findings, index), [
    el("td", { className: "left" }, el("b", {}, finding.title), " ", muted(finding.scope === "the run" ? finding.culprit : `${finding.culprit}, in ${finding.scope}`)),
    el("td", {}, time(finding.stake)),
    el("td", {}, shareCell(finding.share)),
  ]));
  return section("Findings", "time at stake, and share of the run; a click gives the remedy", el("table", {}, el("tbody", {}, ...lines)));
}

// By self time, since a caller's total only repeats its callees'.
function heaviestSection(title, listOf, weigh, hint) {
  const heaviest = largest(data.devices.flatMap(listOf).filter(row => weigh(row) > 0), MOST_HEAVY, weigh);
  const lines = heaviest.map(row => {
    const name = nameCell(row);
    const device = data.devices.length > 1 ? `device ${data.devices.indexOf(row.device)}` : null;
    name.lastChild.append(" ", muted(joined(row.site?.source, device) ?? ""));
    return choosableLine(row, () => rowChoice(row), [
      el("td", { className: "left" }, name),
      el("td", {}, time(weigh(row))),
      el("td", {}, shareCell(shareOf(weigh(row), row.device))),
    ]);
  });
  return lines.length ? section(title, hint, el("table", {}, el("tbody", {}, ...lines))) : null;
}

// A counting run has no times, so its tables of work are the answer.
function countsSections() {
  const titles = ["Work by kernel", "Work by function", "Work by line"];
  const notes = data.counts.notes.map(note => el("p", { className: "more muted" }, ...prose(note)));
  return data.counts.tables.flatMap(({ heads, words, rows: lines, all }, at) => {
    const table = el("div", { className: "wide" }, plainTable(heads, words, lines.map(cells => [cells])));
    return at === 0 || lines.length ? section(titles[at], outOf(lines.length, all, "heaviest"), at === 0 ? [table, ...notes] : table) : [];
  });
}

function showAnswer() {
  if (data.counts) byId("verdict").after(...countsSections());
  if (data.counts && !data.devices.some(device => device.busy)) return;
  const flat = kind => device => device.flat.filter(row => row.kind === kind);
  const kernels = data.devices.flatMap(device => device.kernels);
  // Where kernels lack times, those that have one need not be the heaviest.
  const untimed = kernels.filter(row => row.partial).length;
  const functions = heaviestSection("Heaviest functions", flat("function"), row => row.self, "self time, and share of the GPU's");
  const timed = heaviestSection(`Heaviest ${kernels.some(row => row.kind === "draw") ? "pipelines" : "kernels"}`, device => device.kernels, row => row.total, untimed ? `${count(untimed)} not fully measured` : "");
  const passes = functions && timed ? null : heaviestSection("Heaviest passes", flat("pass"), row => row.total, "");
  byId("answer").append(...[findings.length || rows.length ? findingsSection() : null, functions, timed, passes].filter(known));
}
