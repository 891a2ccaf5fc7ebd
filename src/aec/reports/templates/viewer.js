"use strict";

const byId = (id) => document.getElementById(id);
const traces = JSON.parse(byId("traces").textContent);
const PAINT = { red: "#ef5350", green: "#43c463", blue: "#4f8dff", purple: "#b06cf0", yellow: "#f7d038", grey: "#b0b4ba" };
const FLOOR = { "#": "#646b78", "+": "#3f5275", ".": "#161a22" };
const NO_EXPLANATION = { abstraction: "", intent: "", recalled: [], graph: { places: {}, links: [], drawing: "" } };
let trace, position, timer;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS(byId("grid").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Each shape fills a unit cell centred on the origin.
function drawPiece([x, y, kind, colour, state], scale = 1) {
  const paint = PAINT[colour] ?? "white";
  const outlines = {
    ball: ["M-.3 0a.3 .3 0 1 0 .6 0a.3 .3 0 1 0-.6 0", paint],
    box: ["M-.32-.32h.64v.64h-.64zM-.32-.05h.64", "none"],
    key: ["M-.15-.2a.15 .15 0 1 0 .3 0a.15 .15 0 1 0-.3 0M0-.05v.43h.17M0 .2h.15", "none"],
    door: {
      open: ["M-.42-.45h.14v.9h-.14z", "none"],
      closed: ["M-.43-.43h.86v.86h-.86zM.15 0h.12", "none"],
      locked: ["M-.43-.43h.86v.86h-.86zM-.1-.12v.24h.2v-.24z", paint],
    }[state],
  };
  const [d, fill] = outlines[kind] ?? outlines.box;
  const style = { fill, stroke: paint, "stroke-width": 0.09, "fill-rule": "evenodd" };
  const name = shape("title", {}, [state, colour, kind].join(" ").trim());
  return shape("path", { d, transform: `translate(${x + 0.5} ${y + 0.5}) scale(${scale})`, ...style }, name);
}

function drawGrid(picture) {
  byId("world").hidden = !picture;
  if (!picture) return;
  const { rows, pieces, agent, facing, carried } = picture;
  const cells = rows.flatMap((row, y) =>
    [...row].map((cell, x) => shape("rect", { x, y, width: 0.97, height: 0.97, fill: FLOOR[cell] })),
  );
  const pose = `translate(${agent[0] + 0.5} ${agent[1] + 0.5}) rotate(${90 * facing})`;
  const arrow = shape("path", { id: "agent", d: "M.42 0L-.36 .36V-.36z", fill: "white", transform: pose });
  const held = carried ? [drawPiece([agent[0] + 0.27, agent[1] - 0.27, ...carried.slice(2)], 0.6)] : [];
  byId("grid").setAttribute("viewBox", `0 0 ${rows[0].length} ${rows.length}`);
  const lines = shape("rect", { width: rows[0].length, height: rows.length, fill: "#2b313c" });
  byId("grid").replaceChildren(lines, ...cells, ...pieces.map((piece) => drawPiece(piece)), arrow, ...held);
}

function drawGraph({ here, places, links, drawing }) {
  byId("drawing").textContent = drawing;
  byId("drawing").hidden = !drawing;
  const listed = Object.entries(places).filter(([place, contents]) => place === here || contents.length);
  byId("places").replaceChildren(
    ...listed.map(([place, contents]) => {
      const item = element("li", "", place === here ? "here" : "");
      item.append(element("strong", place === here ? `${place} (here)` : place), " ", contents.join(", "));
      return item;
    }),
  );
  drawLinks(here, Object.keys(places), links);
}

// A breadth-first tree from the first place, so that the picture only grows. Each place gets [column, row, parent].
function layOut(places, links) {
  const children = new Map(), cells = new Map();
  let rows = 0;
  const put = (place, column, parent) => {
    cells.set(place, [column, children.get(place).length ? rows : rows++, parent]);
    for (const child of children.get(place)) put(child, column + 1, place);
  };
  for (const root of [...places, ...links.map(([from]) => from)]) {
    if (children.has(root)) continue;
    children.set(root, []);
    const queue = [root];
    for (const place of queue) {
      for (const [from, , to] of links) {
        const other = from === place ? to : to === place ? from : place;
        if (children.has(other)) continue;
        children.set(other, []).get(place).push(other);
        queue.push(other);
      }
    }
    put(root, 0);
  }
  return cells;
}

function drawLinks(here, places, links) {
  byId("linked").hidden = links.length === 0;
  const [box, pitch, line] = [104, 262, 34];
  const cells = layOut(places, links);
  const points = new Map([...cells].map(([place, [x, y]]) => [place, [x * pitch + 1, y * line + 20]]));
  const label = (text, x, y, most) =>
    shape("text", { x, y }, shape("title", {}, text), text.length > most ? `${text.slice(0, most - 1)}\u2026` : text);
  const captioned = new Set();
  const edges = links.map(([from, way, to]) => {
    const [near, far] = [from, to].sort((a, b) => points.get(a)[0] - points.get(b)[0]);
    const [[x0, y0], [x1, y1]] = [points.get(near), points.get(far)];
    const tip = shape("title", {}, `${from}, ${way}, ${to}`);
    if (cells.get(far)[2] !== near || captioned.has(far)) {
      return shape("path", { class: "shortcut", d: `M${x0 + box} ${y0}Q${x0 + box + 90} ${y0 + 20} ${x1} ${y1 + 8}` }, tip);
    }
    captioned.add(far);
    const d = `M${x0 + box} ${y0}C${x0 + box + 22} ${y0} ${x1 - 158} ${y1} ${x1 - 136} ${y1}H${x1}`;
    return shape("g", {}, shape("path", { d }, tip), label(way, x1 - 70, y1 - 5, 21));
  });
  const nodes = [...points].map(([place, [x, y]]) => {
    const frame = shape("rect", { x, y: y - 13, width: box, height: 26, rx: 6 });
    return shape("g", { class: place === here ? "place here" : "place" }, frame, label(place, x + box / 2, y + 4, 14));
  });
  byId("links").setAttribute("width", Math.max(0, ...[...points.values()].map(([x]) => x)) + box + 2);
  byId("links").setAttribute("height", Math.max(0, ...[...points.values()].map(([, y]) => y)) + 16);
  byId("links").replaceChildren(...edges, ...nodes);
}

function listRecalled(recalled, chosen) {
  const rows = recalled.map((entry) => {
    const row = element("tr", "", entry.action === chosen ? "chosen" : "");
    const cells = [entry.key, entry.action, entry.value?.toFixed(3), entry.similarity?.toFixed(2), entry.evidence];
    row.append(...cells.map((cell) => element("td", cell)));
    return row;
  });
  byId("recalled").tBodies[0].replaceChildren(...rows);
  byId("recalled").hidden = rows.length === 0;
  byId("no-recall").hidden = rows.length > 0;
}

// Position `steps.length` is the state after the last action.
function show(wanted) {
  const last = trace.steps.length;
  position = Math.max(0, Math.min(last, wanted));
  const step = trace.steps[position];
  const explanation = step?.explanation ?? { ...NO_EXPLANATION, graph: trace.steps[last - 1].explanation.graph };
  const texts = {
    position: step ? `Step ${position + 1} of ${last}` : `After ${last} steps`,
    text: step ? step.text : trace.last_text,
    abstraction: explanation.abstraction,
    action: step ? step.action : trace.success ? "The episode succeeded." : "The episode failed.",
    source: step ? step.source + (step.reward ? `, reward ${step.reward.toFixed(2)}` : "") : "",
    critical: step ? (explanation.critical ? "critical state" : "not critical") : "",
    intent: explanation.intent,
  };
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text;
  byId("critical").classList.toggle("critical", Boolean(explanation.critical));
  byId("step").value = position;
  byId("previous").disabled = position === 0;
  byId("next").disabled = position === last;
  byId("timeline").querySelector(".now")?.classList.remove("now");
  byId("timeline").children[position].classList.add("now");
  drawGrid(step ? step.picture : trace.last_picture);
  drawGraph(explanation.graph);
  listRecalled(explanation.recalled, step?.action);
  if (position === last) pause();
}

function openEpisode(index) {
  pause();
  trace = traces[index];
  byId("mission").textContent = trace.mission;
  byId("step").max = trace.steps.length;
  const kinds = [...trace.steps.map((step) => (step.explanation.critical ? "critical" : "")), "end"];
  const marks = kinds.map((kind, at) => Object.assign(element("i", "", kind), { onclick: () => show(at) }));
  byId("timeline").replaceChildren(...marks);
  show(0);
}

function pause() {
  timer = clearInterval(timer);
  byId("play").textContent = "Play";
}

function play() {
  if (position === trace.steps.length) show(0);
  timer = setInterval(() => show(position + 1), 400);
  byId("play").textContent = "Pause";
}

for (const { title, steps, success } of traces) {
  byId("episode").append(element("option", `${title}: ${success ? "success" : "failure"} in ${steps.length} steps`));
}
byId("episode").onchange = (event) => openEpisode(event.target.selectedIndex);
byId("step").oninput = (event) => show(Number(event.target.value));
byId("previous").onclick = () => show(position - 1);
byId("next").onclick = () => show(position + 1);
byId("play").onclick = () => (timer ? pause() : play());
byId("viewer").onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || event.target.matches("select, input")) return;
  // A button that becomes disabled would take the focus, and so the keys, away from the viewer.
  byId("viewer").focus({ preventScroll: true });
  show(position + move);
};
openEpisode(0);
