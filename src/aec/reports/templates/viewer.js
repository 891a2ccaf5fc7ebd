"use strict";

const byId = (id) => document.getElementById(id);
const traces = JSON.parse(byId("traces").textContent);
const PAINT = { red: "#ef5350", green: "#43c463", blue: "#4f8dff", purple: "#b06cf0", yellow: "#f7d038", grey: "#b0b4ba" };
const FLOOR = { "#": "#646b78", "+": "#3f5275", ".": "#161a22" };
const NO_EXPLANATION = { abstraction: "", intent: "", recalled: [] };
const ARROWS = "^>v<";
let trace, layout, position, timer;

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
  const [d, fill] = outlines[kind] ?? ["M-.43-.43h.86v.86h-.86z", paint];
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

// The agent's map has its first heading at the top. This turns it until the agent faces as in the picture.
function turned(drawing, picture) {
  const heading = [...ARROWS].findIndex((arrow) => drawing.includes(arrow));
  if (!picture || heading < 0) return drawing;
  const wanted = (picture.facing + 1) % 4;
  let rows = drawing.split("\n").map((row) => [...row].filter((_, at) => at % 2 === 0));
  for (let turns = (wanted - heading + 4) % 4; turns > 0; turns--) {
    const width = Math.max(...rows.map((row) => row.length));
    rows = Array.from({ length: width }, (_, x) => rows.map((row) => row[x] ?? " ").reverse());
  }
  return rows.map((row) => row.join(" ").trimEnd()).join("\n").replace(ARROWS[heading], ARROWS[wanted]);
}

function counted(things) {
  const counts = new Map();
  for (const thing of things) counts.set(thing, (counts.get(thing) ?? 0) + 1);
  return [...counts].map(([thing, count]) => (count > 1 ? `${thing} \u00d7 ${count}` : thing)).join(", ");
}

function drawGraph({ here, places, links, drawing }, picture) {
  byId("drawing").textContent = turned(drawing, picture);
  byId("drawing").hidden = byId("drawing-key").hidden = !drawing;
  const columns = Math.max(...byId("drawing").textContent.split("\n").map((row) => row.length));
  byId("drawing").style.setProperty("--columns", columns);
  const listed = Object.entries(places).filter(([place, contents]) => place === here || contents.length);
  listed.sort(([one], [other]) => (other === here) - (one === here));
  byId("known").hidden = !drawing && listed.length === 0;
  byId("places").replaceChildren(
    ...listed.map(([place, contents]) => {
      const item = element("li", "", place === here ? "here" : "");
      item.append(element("strong", place === here ? `${place} (here)` : place), " ", counted(contents));
      return item;
    }),
  );
  drawLinks(here, Object.keys(places), links, !drawing);
}

// The agent corrects its map as it goes, so each place is laid out by the latest graph that links it.
function lastingLinks(graphs) {
  const links = [], linked = new Set();
  for (const graph of [...graphs].reverse()) {
    const fresh = graph.links.filter(([from, , to]) => !linked.has(from) || !linked.has(to));
    links.push(...fresh);
    for (const [from, , to] of fresh) linked.add(from).add(to);
  }
  return links;
}

// A breadth-first tree from the first place. Each place gets [column, row, parent].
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

// Places stand where the whole episode puts them, so none moves. A grid's doors lead both ways, and have no arrows.
function drawLinks(here, places, links, directed) {
  byId("linked").hidden = ![...layout.values()].some(([, , parent]) => parent !== undefined);
  const [box, pitch, line] = [104, 262, 44];
  const points = new Map([...layout].map(([place, [x, y]]) => [place, [x * pitch + 8, y * line + 24]]));
  const label = (text, most, where, [before, after] = ["", ""]) => {
    const short = text.length > most ? `${text.slice(0, most - 1)}\u2026` : text;
    return shape("text", where, shape("title", {}, text), before + short + after);
  };
  const captioned = new Set();
  const edges = links.map(([from, way, to]) => {
    const onward = points.get(from)[0] <= points.get(to)[0];
    const [near, far] = onward ? [from, to] : [to, from];
    const [[x0, y0], [x1, y1]] = [points.get(near), points.get(far)];
    const tip = shape("title", {}, `${from}, ${way}, ${to}`);
    const head = directed ? { [onward ? "marker-end" : "marker-start"]: "url(#arrowhead)" } : {};
    if (layout.get(far)[2] !== near || captioned.has(`${onward} ${far}`)) {
      const end = x0 === x1 ? x1 + box : x1;
      const d = `M${x0 + box} ${y0 + 8}Q${x0 + box + 70} ${y0 + 28} ${end} ${y1 + 10}`;
      return shape("path", { class: "shortcut", d, ...head }, tip);
    }
    captioned.add(`${onward} ${far}`);
    const d = `M${x0 + box} ${y0}h10C${x0 + box + 26} ${y0} ${x1 - 148} ${y1} ${x1 - 130} ${y1}H${x1}`;
    const arrows = !directed ? undefined : onward ? ["", " \u2192"] : ["\u2190 ", ""];
    const caption = label(way, 19, { class: "way", x: x1 - 68, y: y1 + (onward ? -6 : 14) }, arrows);
    return shape("g", {}, shape("path", { d, ...head }, tip), caption);
  });
  const known = new Set([...places, ...links.flatMap(([from, , to]) => [from, to])]);
  const nodes = [...known].map((place) => {
    const [x, y] = points.get(place);
    const frame = shape("rect", { x, y: y - 13, width: box, height: 26, rx: 6 });
    const name = label(place, 14, { x: x + box / 2, y: y + 4 });
    return shape("g", { class: place === here ? "place here" : "place" }, frame, name);
  });
  const size = { viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto-start-reverse" };
  const arrowhead = shape("marker", { id: "arrowhead", ...size }, shape("path", { d: "M0 0L8 4L0 8z" }));
  byId("links").setAttribute("width", Math.max(0, ...[...points.values()].map(([x]) => x)) + box + 44);
  byId("links").setAttribute("height", Math.max(0, ...[...points.values()].map(([, y]) => y)) + 24);
  byId("links").replaceChildren(arrowhead, ...edges, ...nodes);
  const [pane, [x, y]] = [byId("links").parentElement, points.get(here) ?? []];
  if (x < pane.scrollLeft || x + box > pane.scrollLeft + pane.clientWidth) pane.scrollLeft = x + box + 40 - pane.clientWidth;
  if (y - 13 < pane.scrollTop || y + 13 > pane.scrollTop + pane.clientHeight) pane.scrollTop = y - pane.clientHeight / 2;
}

function listRecalled(recalled, chosen) {
  const rows = recalled.map((entry) => {
    const row = element("tr", "", entry.action === chosen ? "chosen" : "");
    const cells = [entry.key, entry.action, entry.value?.toFixed(3), entry.similarity?.toFixed(2), entry.evidence];
    row.append(...cells.map((cell) => element("td", cell)));
    for (const cell of row.cells) cell.dataset.heading = byId("recalled").rows[0].cells[cell.cellIndex].textContent;
    return row;
  });
  byId("recalled").tBodies[0].replaceChildren(...rows);
  byId("recalled").hidden = rows.length === 0;
  byId("no-recall").hidden = rows.length > 0;
}

// A tool call is stored as JSON, and its intent has it as people write it.
function spelt({ action, explanation }) {
  return (action.startsWith('{"arguments": ') && explanation.intent) || action;
}

// Position `steps.length` is the state after the last action.
function show(wanted) {
  const last = trace.steps.length;
  position = Math.max(0, Math.min(last, wanted));
  const step = trace.steps[position];
  const explanation = step?.explanation ?? { ...NO_EXPLANATION, graph: trace.last_graph };
  const texts = {
    position: step ? `Step ${position + 1} of ${last}` : `After ${last} steps`,
    text: step ? step.text : trace.last_text,
    abstraction: explanation.abstraction,
    action: step ? spelt(step) : trace.success ? "The episode succeeded." : "The episode failed.",
    source: step ? step.source + (step.reward ? `, reward ${step.reward.toFixed(2)}` : "") : "",
    critical: step ? (explanation.critical ? "critical state" : "not critical") : "",
    intent: explanation.intent,
  };
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text;
  byId("action").title = texts.action;
  byId("intent").textContent ||= texts.action;
  // An action that is too long for its line is shown whole as the intent.
  const cut = byId("action").scrollWidth > byId("action").clientWidth;
  byId("aim").hidden = !step || (byId("intent").textContent === texts.action && !cut);
  byId("critical").classList.toggle("critical", Boolean(explanation.critical));
  byId("step").value = position;
  // A button that becomes disabled would take the focus, and so the keys, away from the viewer.
  const ending = position === 0 ? "previous" : position === last ? "next" : "";
  if (document.activeElement === byId(ending)) byId("viewer").focus({ preventScroll: true });
  byId("previous").disabled = position === 0;
  byId("next").disabled = position === last;
  byId("timeline").querySelector(".now")?.classList.remove("now");
  byId("timeline").children[position].classList.add("now");
  const picture = step ? step.picture : trace.last_picture;
  drawGrid(picture);
  drawGraph(explanation.graph, picture);
  listRecalled(explanation.recalled, step?.action);
  if (position === last) pause();
}

function openEpisode(index) {
  pause();
  trace = traces[index];
  const graphs = [...trace.steps.map((step) => step.explanation.graph), trace.last_graph];
  layout = layOut([...new Set(graphs.flatMap((graph) => Object.keys(graph.places)))], lastingLinks(graphs));
  byId("mission").textContent = trace.mission;
  byId("step").max = trace.steps.length;
  byId("step").style.setProperty("--marks", trace.steps.length + 1);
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

for (const [index, { title, steps, success }] of traces.entries()) {
  const outcome = `${success ? "success" : "failure"} in ${steps.length} steps`;
  byId("episode").append(element("option", `${index + 1}. ${title}: ${outcome}`));
}
byId("episode").onchange = (event) => openEpisode(event.target.selectedIndex);
byId("step").oninput = (event) => show(Number(event.target.value));
byId("previous").onclick = () => show(position - 1);
byId("next").onclick = () => show(position + 1);
byId("play").onclick = () => (timer ? pause() : play());
document.onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const meant = event.target === document.body || byId("viewer").contains(event.target);
  if (move && meant && !event.altKey && !event.target.matches("select, input")) show(position + move);
};
openEpisode(0);
