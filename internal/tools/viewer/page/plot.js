// Plots a number over the range that the timeline shows.

import { along, multiples, onDrag, roundStep, scrub, shown, ticks } from "./axis.js";
import { byId, fill, svg } from "./dom.js";
import { watch } from "./place.js";
import { now, onMove } from "./travel.js";

/** The left one follows the labels. */
const margin = { left: 0, right: 24, top: 14, bottom: 24 };

/** Of one character, in pixels. */
const labelWidth = 6.1;

const pane = byId("plot");
const cursor = svg("line", { class: "now" });

/** @type {import("./api.js").Point[]} */
let points = [];
/** Whether the last value holds to the end. */
let complete = false;

/**
 * @param {import("./api.js").Point[]} fresh none hides the plot
 * @param {boolean} all whether no more are to come
 */
export function showPlot(fresh, all) {
  [points, complete] = [fresh, all];
  pane.hidden = points.every((p) => p.value === null);
  draw();
}

const innerWidth = () => pane.clientWidth - margin.left - margin.right;

/** @param {number} at on the axis */
function toX(at) {
  const { from, to } = shown();
  return margin.left + ((at - from) / (to - from)) * innerWidth();
}

/** The points in the shown range, starting with the value that it opens with. */
function visiblePoints() {
  const { from, to } = shown();
  const all = points.map((p) => ({ ...p, at: along(p) }));
  const first = Math.max(
    0,
    all.findLastIndex((p) => p.at <= from),
  );
  return all.slice(first).flatMap((p) => (p.at <= to ? [{ ...p, at: Math.max(p.at, from) }] : []));
}

/**
 * A range of round values that holds the given ones.
 * @param {number[]} values
 * @param {number} steps about how many it is to have
 */
function scale(values, steps) {
  const [least, most] = values.length > 0 ? [Math.min(...values), Math.max(...values)] : [0, 0];
  const rough = Math.max(most / steps - least / steps, Math.abs(most) * 1e-12) || 1;
  const step = roundStep(values.every(Number.isInteger) ? Math.max(1, rough) : rough);
  const from = Math.floor(least / step) * step;
  return { from, to: Math.max(from + step, Math.ceil(most / step) * step), step };
}

/**
 * Writes a level with enough digits to tell it from the next.
 * @param {number} value
 * @param {{from: number, to: number, step: number}} scale
 */
function label(value, { from, to, step }) {
  const power = (/** @type {number} */ n) => Math.floor(Math.log10(n) + 1e-9);
  const size = Math.max(Math.abs(from), Math.abs(to));
  const needed = Math.min(17, power(size) - power(step) + 1);
  if (size >= 1e15 || size < 1e-3) return value.toExponential(needed - 1);
  return value.toLocaleString("en-US", { notation: step >= 1e4 ? "compact" : "standard", maximumSignificantDigits: needed });
}

/**
 * The line through some points: solid where a value is known to hold, dotted
 * where it is not, and left out where there is no number.
 * @param {{x: number, y: number | null, sure: boolean}[]} through
 * @param {number} right where the last one ends
 */
function trace(through, right) {
  let [solid, dotted] = ["", ""];
  for (const [i, { x, y, sure }] of through.entries()) {
    if (y === null) continue;
    const next = through[i + 1] ?? { x: complete ? right : x, y };
    if (sure) solid += `M${x} ${y}H${next.x}V${next.y ?? y}`;
    else dotted += `M${x} ${y}L${next.x} ${next.y ?? y}`;
  }
  return { solid, dotted };
}

function draw() {
  if (pane.clientWidth === 0) return;
  const seen = visiblePoints();
  const numbers = seen.flatMap((p) => p.value ?? []);
  const values = scale(numbers, pane.clientHeight < 90 ? 1.5 : 4);
  const levels = Number.isFinite(values.to - values.from)
    ? multiples({ from: values.from - values.step / 2, to: values.to + values.step / 2 }, values.step)
    : [];
  const labels = levels.map((value) => label(value + 0, values));
  margin.left = 16 + labelWidth * Math.max(4, ...labels.map((text) => text.length));
  const [right, bottom] = [pane.clientWidth - margin.right, pane.clientHeight - margin.bottom];
  const toY = (/** @type {number} */ value) =>
    bottom - ((value - values.from) / (values.to - values.from)) * (bottom - margin.top);
  const { solid, dotted } = trace(
    seen.map((p) => ({ x: toX(p.at), y: p.value === null ? null : toY(p.value), sure: p.sure })),
    right,
  );
  const grid = levels.flatMap((value, i) => [
    svg("line", { class: "grid", x1: margin.left, x2: right, y1: toY(value), y2: toY(value) }),
    svg("text", { x: margin.left - 6, y: toY(value) + 3, "text-anchor": "end" }, labels[i]),
  ]);
  const ruler = ticks(shown(), innerWidth() / 80).map((tick) =>
    svg("text", { x: toX(tick.at), y: bottom + 15, "text-anchor": "middle" }, tick.label),
  );
  cursor.setAttribute("y1", String(margin.top - 4));
  cursor.setAttribute("y2", String(bottom + 3));
  fill(
    pane,
    svg(
      "svg",
      { role: "img", "aria-label": "Plot of the field" },
      ...grid,
      ...ruler,
      svg("path", { class: "guess", d: dotted }),
      svg("path", { class: "curve", d: solid }),
      cursor,
    ),
  );
  moveCursor();
}

function moveCursor() {
  for (const end of ["x1", "x2"]) cursor.setAttribute(end, String(toX(along(now))));
}

export function startPlot() {
  onDrag(pane, (x) => {
    const { from, to } = shown();
    const share = (x - pane.getBoundingClientRect().left - margin.left) / innerWidth();
    scrub(from + Math.max(0, Math.min(1, share)) * (to - from));
  });
  watch(["axis", "from", "to"], draw);
  onMove(moveCursor);
  new ResizeObserver(draw).observe(pane);
}
