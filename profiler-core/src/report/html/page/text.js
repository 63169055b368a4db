// Elements, numbers as text, and the other small tools that the page shares. Times are nanoseconds.

const byId = id => document.getElementById(id);

// Strings become text nodes, never markup, and cannot reorder the line that they stand in.
const plain = text => text.replace(/[\x00-\x1f\u202a-\u202e\u2066-\u2069]/g, c => `\\u{${c.charCodeAt(0).toString(16)}}`);
function el(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    // A handler that is set as a property cancels its event whenever it returns `false`. A listener does not.
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node[name] = value;
  }
  node.append(...children.filter(known).map(child => (typeof child === "string" ? plain(child) : child)));
  return node;
}
function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(known).map(child => (typeof child === "string" ? plain(child) : child)));
  return node;
}
const muted = text => el("span", { className: "muted" }, text);

function figures(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 0.001)) return value.toExponential(2);
  return value.toFixed(size >= 99.95 || size === 0 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return `${unit === 0 && Number.isInteger(value) ? value : figures(value)} ${units[unit]}`;
}
const known = value => value !== null && value !== undefined;
const time = nanos => (known(nanos) ? scaled(nanos, 1000, ["ns", "µs", "ms", "s"]) : "–");
const si = (value, unit) => scaled(value, 1000, ["", "k", "M", "G", "T", "P"]) + unit;
const bytes = value => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const thousands = new Intl.NumberFormat("en-US");
const count = value => thousands.format(value);
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = part => (part > 0 && part < 0.0005 ? "<0.1%" : `${(part * 100).toFixed(1)}%`);
function amount(value, unit) {
  if (unit === "B") return bytes(value);
  const number = Number.isInteger(value) ? count(value) : figures(value);
  return unit ? `${number} ${unit}` : number;
}
// Code spans in our own sentences.
const prose = text => text.split("`").map((part, at) => (at % 2 ? el("code", {}, part) : part));

// The first index in a sorted array whose value is not below `value`.
function lowerBound(array, value, low = 0) {
  for (let high = array.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (array[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

const largest = (items, most, key) => [...items].sort((a, b) => key(b) - key(a)).slice(0, most);
