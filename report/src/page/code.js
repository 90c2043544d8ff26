// Listings, with a little colour.

/** A comment, a type or shape, or a number. */
const TOKENS =
  /(\/\/.*|;\s.*)|(\b(?:pred|bool|bf16|[fsuic]\d+\w*)\b(?:\[[\d,<=]*\]))|((?<![\w.%])-?(?:0x[\da-f]+|\d+(?:\.\d+)?(?:e[-+]?\d+)?)\b)/g;
/** A longer listing is shown this many lines at a time. */
const PAGE_LINES = 1500;

function coloured(line) {
  const parts = [];
  let end = 0;
  for (const match of line.matchAll(TOKENS)) {
    const style = match[1] ? "comment" : match[2] ? "type" : "number";
    parts.push(line.slice(end, match.index), html("span", { class: style }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, line.slice(end)];
}

function plainLine(line) {
  const [, offset, rest] = line.match(/^( {0,3}[\da-f]{1,6}  (?=[a-z]))?(.*)$/s);
  return html("div", { class: "line" }, offset && html("span", { class: "comment" }, offset), coloured(rest));
}

function diffLine(line) {
  return html("div", { class: `line ${{ "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? ""}` }, line);
}

function listing(text, show = plainLine) {
  const [lines, element] = [text.replace(/\n$/, "").split("\n"), html("div", { class: "text" })];
  const add = (start) => {
    const end = start + PAGE_LINES;
    element.append(...lines.slice(start, end).map((line) => show(line)));
    const more = html(
      "div",
      { class: "line link hunk", onclick: () => (more.remove(), add(end)) },
      `Show more of the other ${lines.length - end} lines`,
    );
    if (end < lines.length) element.append(more);
  };
  add(0);
  return element;
}

/** Machine code, with a mark beside each innermost loop: from the target of a jump backwards, to that jump. */
function machineCode(text) {
  const offset = (line) => parseInt(line, 16);
  const jumps = text.split("\n").map((line) => [parseInt(line.match(/^ *\w+  j\w+ 0x(\w+)$/)?.[1], 16), offset(line)]);
  const loops = jumps.filter(([start, end]) => start <= end);
  // They are in the order of their ends, so one that holds another holds the one before it.
  const innermost = loops.filter(([start], position) => position === 0 || loops[position - 1][1] < start);
  const longest = innermost.reduce((best, loop) => (loop[1] - loop[0] > best[1] - best[0] ? loop : best), [-1, -1]);
  return listing(text, (line) => {
    const [element, at] = [plainLine(line), offset(line)];
    element.classList.toggle(
      "inner",
      innermost.some(([start, end]) => start <= at && at <= end),
    );
    element.classList.toggle("start", at === longest[0]);
    return element;
  });
}

const note = (text) => html("p", { class: "empty" }, text);

function column(title, content, style = "") {
  return html(
    "div",
    { class: `column ${style}`, "data-title": title },
    html("h3", {}, title),
    html("div", { class: "scroll" }, content),
  );
}
