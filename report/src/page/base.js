// The data, what is selected, and how elements are made. Text from the program only ever becomes text nodes.
"use strict";

const { report, graph, fusions } = JSON.parse(document.getElementById("data").textContent);
const timings = new Map(report.timings.map((timing) => [timing.step, timing]));
const totalSeconds = report.timings.reduce((sum, timing) => sum + timing.seconds, 0);
const $ = (id) => document.getElementById(id);

const selection = { step: null, op: null, buffer: null };
const watchers = [];

function select(step, op = null, buffer = null) {
  Object.assign(selection, { step, op, buffer });
  watchers.forEach((watcher) => watcher());
}

/** Selects a buffer, and the first step that uses it unless the present one does. */
function selectBuffer(buffer) {
  const uses = (step) => step?.outputs.includes(buffer) || step?.inputs.includes(buffer);
  const first = report.steps.findIndex(uses);
  select(uses(report.steps[selection.step]) || first < 0 ? selection.step : first, null, buffer);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name !== "onclick") element.setAttribute(name, value);
    else element.addEventListener("click", (event) => (event.stopPropagation(), value(event)));
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Buttons of which one is pressed. Returns a function that presses one by its number. */
function choices(parent, labels, choose) {
  const press = (chosen) => {
    buttons.forEach((button, number) => button.setAttribute("aria-pressed", number === chosen));
    choose(chosen);
  };
  const buttons = labels.map((label, number) => html("button", { onclick: () => press(number) }, label));
  parent.replaceChildren(...buttons);
  return press;
}

/** Scrolls a pane so that an element in it is in the middle, unless it can be seen. */
function reveal(element, sideways = true) {
  const pane = element?.closest(".scroll");
  if (!pane) return;
  const [inner, outer] = [element, pane].map((it) => it.getBoundingClientRect());
  if (inner.top < outer.top + 20 || inner.bottom > outer.bottom) {
    pane.scrollTop += inner.top - outer.top - Math.max(20, (outer.height - inner.height) / 2);
  }
  if (sideways && (inner.left < outer.left || inner.right > outer.right)) {
    pane.scrollLeft += inner.left - outer.left - Math.max(10, (outer.width - inner.width) / 2);
  }
}

function scaled(value, base, units) {
  const power = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log(value) / Math.log(base))));
  const digits = value / base ** power;
  return `${digits >= 100 ? Math.round(digits) : +digits.toPrecision(3)}${units[power]}`;
}

const bytes = (count) => scaled(Math.round(count), 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const amount = (count) => scaled(Math.round(count), 1000, ["", " k", " M", " G", " T"]);
const duration = (seconds) => scaled(seconds * 1e9, 1000, [" ns", " µs", " ms", " s"]);
const shareOf = (step) => (timings.get(step)?.seconds ?? 0) / (totalSeconds || 1);

const frameOf = (place) => report.places[place]?.frames[0];
const brief = (frame) => (frame ? `${frame.file.split(/[/\\]/).pop()}:${frame.line}` : "");
const describeBuffer = (number) => {
  const buffer = report.buffers[number];
  return `%${number}: ${buffer.shape}, ${bytes(buffer.bytes)}, ${buffer.home}`;
};

/** A table that sorts by a click on a heading. A column is a title, a value to sort by, and how to show that. */
function table(columns, count, attributes) {
  const cell = (number, { value, show = String, style = "" }) =>
    html("td", { class: style }, show(value(number), number));
  const rows = Array.from({ length: count }, (_, number) =>
    html(
      "tr",
      attributes(number),
      columns.map((column) => cell(number, column)),
    ),
  );
  const body = html("tbody", {}, rows);
  const sort = (column) => {
    const sign = column.largestFirst ? -1 : 1;
    const keys = rows.map((_, number) => column.value(number));
    const order = [...keys.keys()].sort((a, b) => sign * ((keys[a] > keys[b]) - (keys[a] < keys[b])));
    order.forEach((number) => body.append(rows[number]));
  };
  const heading = (column) => html("th", { class: column.style ?? "", onclick: () => sort(column) }, column.title);
  return { element: html("table", {}, html("thead", {}, html("tr", {}, columns.map(heading))), body), rows, sort };
}
