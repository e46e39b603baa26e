"use strict";
// Users' text only ever becomes text nodes and attribute values.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Okabe and Ito's colours, which people with colour blindness can tell apart.
const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd2b"];
const coloured = data.systems.filter((system) => !system.copy).map((system) => system.name);
const copies = data.systems.filter((system) => system.copy).map((system) => system.name);

function colourOf(name) {
  if (copies.includes(name)) return "#98a1ad";
  if (!coloured.includes(name)) coloured.push(name);
  const at = coloured.indexOf(name);
  return PALETTE[at] ?? `hsl(${at * 137.5} 45% 45%)`;
}

const swatched = (name, label = name) =>
  html("span", {}, html("i", { class: "swatch", style: `background: ${colourOf(name)}` }), label);

const HEIGHT = 210, LEFT = 36, RIGHT = 14, TOP = 8, BOTTOM = 36;

function ticks(values) {
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const span = values.reduce((a, b) => Math.max(a, b), -Infinity) - low || 1;
  const unit = 10 ** Math.floor(Math.log10(span / 5));
  const step = unit * [1, 2, 5, 10].find((factor) => span / (unit * factor) <= 5);
  const first = Math.floor(low / step), last = Math.ceil((low + span) / step);
  return Array.from({ length: last - first + 1 }, (_, at) => +((first + at) * step).toFixed(6));
}

const scale = (marks, from, to) => (value) =>
  from + ((value - marks[0]) / (marks.at(-1) - marks[0])) * (to - from);

/** A chart with its rules drawn, and the height at which it shows a value. */
function frame(title, width, values) {
  const marks = ticks(values), y = scale(marks, HEIGHT - BOTTOM, TOP);
  const chart = svg("svg", { width, height: HEIGHT, role: "img", "aria-label": title });
  for (const mark of marks) {
    chart.append(
      svg("line", { class: "rule", x1: LEFT, x2: width - RIGHT, y1: y(mark), y2: y(mark) }),
      svg("text", { x: LEFT - 6, y: y(mark) + 4, "text-anchor": "end" }, mark),
    );
  }
  return [chart, y];
}

const below = (x, line, text, attributes = {}) =>
  svg("text", { x, y: HEIGHT - BOTTOM + 15 * line, "text-anchor": "middle", ...attributes }, text);

function barChart({ title, bins }, key, room) {
  const count = data.systems.length;
  const slot = Math.max((room - LEFT - RIGHT) / bins.length, 78, 8 * count);
  const values = bins.flatMap((bin) => bin.scores.flatMap((scores) => scores[key]));
  const heights = [0, ...values.filter((value) => value > 0)];
  const [chart, y] = frame(title, LEFT + RIGHT + slot * bins.length, heights);
  const width = Math.min((0.8 * slot) / count, 36), letters = Math.floor(slot / 6.5);
  bins.forEach((bin, at) => {
    const middle = LEFT + slot * (at + 0.5), name = Array.from(bin.name);
    const label = name.length > letters ? name.slice(0, letters - 1).join("") + "…" : bin.name;
    chart.append(
      svg("g", {}, svg("title", {}, bin.name), below(middle, 1, label, { class: "name" })),
      below(middle, 2, `n = ${bin.count}`),
    );
    bin.scores.forEach((scores, system) => {
      const [value, low, high] = scores[key], { name } = data.systems[system];
      const x = middle + width * (system - count / 2), centre = x + width / 2 - 0.5;
      const bar = { x, y: y(value), width: width - 1, height: y(0) - y(value), fill: colourOf(name) };
      const hint = svg("title", {}, `${name}: ${value.toFixed(2)}`);
      chart.append(svg("rect", { ...bar, class: bin.tiny ? "tiny" : "" }, hint));
      if (low === undefined) return;
      const ends = { y1: y(Math.max(low, 0)), y2: y(high) };
      chart.append(svg("line", { class: "whisker", x1: centre, x2: centre, ...ends }));
    });
  });
  return chart;
}

function curveChart(title, lines, width) {
  const points = lines.flatMap((line) => line.points);
  const [chart, y] = frame(title, width, points.map(([, value]) => value));
  const marks = ticks([0, 5, ...points.map(([update]) => update)]);
  const x = scale(marks, LEFT, width - RIGHT - 6);
  for (const mark of marks) chart.append(below(x(mark), 1, mark.toLocaleString("en")));
  for (const { name, split, points } of lines) {
    const colour = colourOf(name), dashed = split === "train";
    chart.append(svg("polyline", {
      points: points.map(([update, value]) => `${x(update)},${y(value)}`).join(" "),
      fill: "none", stroke: colour, "stroke-width": 1.6, "stroke-dasharray": dashed ? "4 3" : "none",
    }));
    for (const [update, value] of dashed ? [] : points) {
      const hint = svg("title", {}, `${name}, update ${update}: ${value}`);
      chart.append(svg("circle", { cx: x(update), cy: y(value), r: 2.8, fill: colour }, hint));
    }
  }
  return chart;
}

/** Each chart is drawn for the room that the layout gives its figure. */
function drawFigures(id, charts) {
  const figures = charts.map(({ title, grow = 1 }) =>
    html("figure", { style: `flex-grow: ${grow}` }, html("figcaption", {}, title)));
  byId(id).replaceChildren(...figures);
  figures.forEach((figure, at) => figure.append(charts[at].draw(figure.clientWidth - 1)));
}

function drawCharts() {
  if (data.breakdowns.length) {
    byId("bar-legend").replaceChildren(...data.systems.map(({ name }) => swatched(name)));
    drawFigures("bar-charts", data.breakdowns.map((breakdown) => ({
      title: breakdown.title,
      grow: breakdown.bins.length ** 2,
      draw: (room) => barChart(breakdown, byId("metric").value, room),
    })));
  }
  if (data.curves.length) {
    byId("curve-legend").replaceChildren(...data.curves.map(([name]) => swatched(name)));
    drawFigures("curve-charts", data.measures.flatMap(([key, title]) => {
      const lines = data.curves
        .flatMap(([name, curves]) =>
          Object.entries(curves[key]).map(([split, points]) => ({ name, split, points })))
        .filter((line) => line.points.length);
      return lines.length ? [{ title, draw: (room) => curveChart(title, lines, room) }] : [];
    }));
  }
}

drawCharts();
addEventListener("resize", drawCharts);
byId("metric")?.addEventListener("change", drawCharts);
