// The large tables: calls, kernels, rates and the host's calls.

function shareCell(part) {
  if (part === null) return "–";
  return el("span", {}, percent(part), el("span", { className: "meter", style: `--part: ${Math.min(100, part * 100)}%` }));
}

function nameCell(row, fold) {
  const swatch = el("span", { className: `swatch ${row.kind}`, title: row.kind, style: `background: ${swatchColour(row)}` });
  const title = lossFacts(row).map(fact => fact.join(": ")).join("\n");
  const tag = row.partial && known(row.total) ? el("span", { className: "tag", title }, "partial") : null;
  return el("span", { className: "name", title }, fold, swatch, el("span", {}, row.name, tag));
}

function treeCell(row) {
  const owner = state.flat && row.site ? ` in ${row.site.name}` : "";
  const kind = row.kind === "function" ? null : muted((row.name === row.kind ? "" : ` ${row.kind}`) + owner);
  const fold = el(!state.flat && row.children.length ? "button" : "span", { className: "fold" });
  if (fold.tagName === "BUTTON") {
    Object.assign(fold, { textContent: row.folded ? "▸" : "▾", ariaExpanded: String(!row.folded), ariaLabel: "Callees" });
    fold.onclick = event => {
      event.stopPropagation();
      row.folded = !row.folded;
      showTables();
      remember();
      byId("calls").querySelector(`[data-row="${row.id}"]`).focus({ preventScroll: true });
    };
    fold.dataset.row = row.id;
  }
  fold.style.marginLeft = `${state.flat ? 0 : Math.min(row.depth, 10) * 12}px`;
  const cell = nameCell(row, fold);
  if (kind) cell.lastChild.append(kind);
  return cell;
}

const nameColumn = cell => column("name", row => row.name, cell, true);
const timeColumns = (...between) => [
  column("calls", row => row.calls, row => (row.calls ? count(row.calls) : "–")),
  column("total", row => row.total, totalText),
  ...between,
  ...["mean", "median", "p99"].map(field => figureColumn(field, field, time)),
  column("share", row => row.total, row => shareCell(shareOf(row.total, row.device))),
  column("distribution", null, row => (row.bins ? binsChart(row) : "")),
];

const found = list => list.filter(row => matches(row.name));
const byDevice = listOf => sort => data.devices.map(device => [data.devices.length > 1 ? device.name : null, listOf(device, sort)]);

// While searching, the matches with their callers.
function treeRows(device, sort) {
  const wanted = withCallers(found(device.tree));
  const list = [];
  for (const stack = [...sort(device.roots)].reverse(); stack.length; ) {
    const row = stack.pop();
    if (!wanted.has(row)) continue;
    list.push(row);
    if (!row.folded) for (const child of [...sort(row.children)].reverse()) stack.push(child);
  }
  return list;
}

function callsSection() {
  const columns = [nameColumn(treeCell), ...timeColumns(column("self", row => row.self, row => time(row.self || null)))];
  if (rows.some(row => row.host)) columns.splice(-1, 0, figureColumn("host", "host", time));
  const parts = byDevice((device, sort) => (state.flat ? sort(found(device.flat)) : treeRows(device, sort)));
  const buttons = [["Call tree", false], ["Flat", true]].map(([text, flat]) => {
    const button = el("button", {}, text);
    button.dataset.flat = flat;
    button.onclick = () => {
      state.flat = flat;
      showTables();
      remember();
    };
    return button;
  });
  return section("Calls", "GPU time, with gaps left out and overlap counted once", sortableTable("calls", columns, parts, rowChoice), ...buttons);
}

const pipelinesOf = (device, kind) => device.kernels.filter(row => row.kind === kind);
const pipelineTable = (id, kind, columns) => {
  const all = data.devices.flatMap(device => pipelinesOf(device, kind));
  const used = columns.filter(({ key, isOptional }) => !isOptional || all.some(row => known(key(row))));
  return sortableTable(id, used, byDevice((device, sort) => sort(found(pipelinesOf(device, kind)))), rowChoice);
};
const optional = each => ({ ...each, isOptional: true });

function kernelsSection() {
  const columns = [nameColumn(row => nameCell(row)), ...timeColumns()];
  columns.splice(-1, 0, column("workgroups", row => row.workgroups, row => row.grid), optional(figureColumn("of size", "shape", String)));
  return section("Kernels", "by pipeline, whoever dispatched it; a call is one dispatch, and so are its workgroups", pipelineTable("kernels", "kernel", columns));
}

function pipelinesSection() {
  const drawn = (title, key) =>
    optional(column(title, row => row.drawn[key], row => shown(row.drawn[key], amount => (row.drawn.at_least?.includes(key) ? "≥ " : "") + count(amount)) ?? "–"));
  const columns = [
    nameColumn(row => nameCell(row)),
    ...["draws", "instances", "vertices"].map(key => drawn(key, key)),
    column("total", row => row.total, totalText),
    column("share", row => row.total, row => shareCell(shareOf(row.total, row.device))),
    drawn("vertices shaded", "vertex_invocations"),
    ...["primitives", "fragments"].map(key => drawn(key, key)),
    optional(figureColumn("overdraw", "overdraw", figures)),
  ];
  return section("Render pipelines", "wherever they drew", pipelineTable("pipelines", "draw", columns));
}

function commandsSection() {
  const counted = device => device.flat.filter(row => row.kind === "function" && row.commands);
  const columns = [nameColumn(row => nameCell(row)), column("commands", null, row => row.commands, true)];
  return section("Commands", "by function, with its callees", sortableTable("commands", columns, byDevice((device, sort) => sort(found(counted(device)))), rowChoice));
}

const ratedRows = device => device.flat.filter(row => known(row.invocations) || RATES.some(([, field]) => known(row[field])));

function ratesSection() {
  const rated = data.devices.flatMap(ratedRows);
  const roofCell = ({ roof }) => (roof ? el("span", {}, roofText(roof), shown(roof.note, note => el("div", { className: "muted" }, ...prose(note)))) : "–");
  const columns = [
    nameColumn(row => nameCell(row)),
    ...[...RATES, ["FLOP/B", "intensity", figures], ["invocations", "invocations", count]].map(rate => figureColumn(...rate)),
    column("roofline", row => row.roof?.share, roofCell, true),
  ].filter(({ key }) => rated.some(row => known(key(row))));
  const table = sortableTable("rates", columns, byDevice((device, sort) => sort(found(ratedRows(device)))), rowChoice);
  const plots = data.devices.flatMap(device => {
    const points = device.flat.filter(row => row.roof && row.intensity > 0 && row.flops > 0);
    if (!(device.peaks?.bandwidth > 0 && device.peaks.f32 > 0 && points.length)) return [];
    return el("figure", {}, data.devices.length > 1 ? el("h3", {}, device.name) : null, roofline(device.peaks, points));
  });
  const hint = data.devices.some(device => device.peaks) ? "from the work that was declared or copied" : "for a roofline, measure the device with `gpu_profile::peaks`";
  return section(plots.length ? "Rates and roofline" : "Rates", hint, el("div", { className: "beside" }, table, ...plots));
}

const hostColumns = (...figures) => [
  nameColumn(row => row.name),
  column("called in", row => row.function, row => el("span", {}, row.function ?? "–", " ", muted(row.source ?? "")), true),
  figureColumn("calls", "calls", count),
  ...figures.map(figure => figureColumn(...figure)),
  column("bytes", row => row.bytes, row => hostBytesText(row) ?? "–"),
];
const hostMatches = call => matches(call.name) || matches(call.function ?? "");

function hostSection() {
  // A row is found by the label of any of its calls too.
  const parts = sort => {
    const wanted = new Set(data.hostNames.filter(hostMatches).map(call => call.row));
    return [[null, sort(data.hostByFunction.filter(row => wanted.has(row)))]];
  };
  const table = sortableTable("host", hostColumns(["total", "total", time], ["max", "max", time]), parts, hostRowChoice);
  return section("Host", "the host's time in its calls to wgpu", [table, ...(data.created.length ? [] : hostNotes())]);
}

const hostNotes = () => data.hostNotes.map(note => el("p", { className: "more muted" }, ...prose(note)));

function createdSection() {
  const parts = sort => [[null, sort(data.created.filter(hostMatches))]];
  return section("Buffers and textures", "", [sortableTable("created", hostColumns(["size", "size", bytes]), parts, hostRowChoice), ...hostNotes()]);
}

function addLargeTables() {
  const sections = [
    [rows.length, callsSection],
    [rows.some(row => row.kind === "kernel"), kernelsSection],
    [rows.some(row => row.kind === "draw"), pipelinesSection],
    [hostRows.length, hostSection],
    [rows.some(row => row.kind === "function" && row.commands), commandsSection],
    [data.devices.some(device => ratedRows(device).length), ratesSection],
    [data.created.length, createdSection],
  ];
  byId("tables").prepend(...sections.filter(([wanted]) => wanted).map(([, make]) => make()));
}
