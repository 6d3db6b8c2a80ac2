// Slack's data_visualization block. Only the shapes are SVG, so that words keep their size on a phone.

import { h } from "./dom.js";

const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const colour = (index) => COLOURS[index % COLOURS.length] + (index < COLOURS.length ? "" : "88");
const brief = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 4 });
const said = ({ label, value }) => `${label}: ${value.toLocaleString()}`;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity));
  return element;
}

function legend(names) {
  const key = (index) =>
    svg("svg", { viewBox: "0 0 2 2" }, svg("circle", { cx: 1, cy: 1, r: 1, fill: colour(index) }));
  return h("div.legend", {}, names.map((name, index) => h("span", {}, key(index), name)));
}

function pie({ segments }) {
  const total = segments.reduce((sum, { value }) => sum + value, 0);
  let before = 0;
  const rim = (sum) => {
    const angle = (2 * Math.PI * sum) / total;
    return `${200 * Math.sin(angle)} ${-200 * Math.cos(angle)}`;
  };
  const slices = segments.map(({ value }, index) => {
    // In two arcs, since one cannot make a whole circle.
    const arcs = [value / 2, value].map((part) => `A200 200 0 0 1 ${rim(before + part)}`);
    const d = `M0 0L${rim(before)}${arcs.join("")}`;
    before += value;
    return svg("path", { d, fill: colour(index) });
  });
  return [svg("svg", { class: "pie", viewBox: "-200 -200 400 400" }, slices), legend(segments.map(said))];
}

function axes({ type, series, axis_config: { categories } }) {
  const values = series.flatMap(({ data }) => data.map(({ value }) => value));
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (last - index) * step);
  const y = (value) => (100 * (last - value / step)) / (last - first);

  const grid = ticks.map((tick) => svg("path", { class: "grid", d: `M0 ${y(tick)}H${categories.length}` }));
  const width = 0.7 / series.length;
  const marks = series.map(({ data }, n) => {
    if (type === "bar") {
      return data.map((point, index) => {
        const d = `M${index + 0.15 + n * width} ${y(0)}V${y(point.value)}h${width}V${y(0)}`;
        return svg("path", { d, fill: colour(n) }, svg("title", {}, said(point)));
      });
    }
    const points = data.map(({ value }, index) => `${index + 0.5} ${y(value)}`);
    return svg("path", { class: "line", d: `M${points.join("L")}h0`, stroke: colour(n) });
  });
  const box = { viewBox: `0 0 ${categories.length} 100`, preserveAspectRatio: "none" };
  const isCrowded = categories.length * Math.max(...categories.map(({ length }) => length)) > 30;
  return [
    h(
      "div.plot",
      {},
      h("div.ticks", {}, ticks.map((tick) => h("span", {}, brief.format(tick + 0)))),
      svg("svg", box, grid, marks),
      h(isCrowded ? "div.labels.upright" : "div.labels", {}, categories.map((each) => h("span", {}, each))),
    ),
    legend(series.map(({ name }) => name)),
  ];
}

export function chart({ title, chart }) {
  const points = chart.segments ?? chart.series.flatMap(({ data }) => data);
  return h(
    "figure.chart",
    { role: "img", "aria-label": `${title}. ${points.map(said).join("; ")}` },
    h("strong", {}, title),
    chart.type === "pie" ? pie(chart) : axes(chart),
  );
}
