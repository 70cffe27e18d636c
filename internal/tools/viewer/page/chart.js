// Draws the timeline. What was fetched for one range is drawn in the range that
// is shown, so a zoom answers at once and sharpens when its own data arrives.

import { along, shown, ticks } from "./axis.js";
import { byId, fill, h, svg } from "./dom.js";
import { clock, count, digits } from "./format.js";
import { hue } from "./labels.js";
import { go, place } from "./place.js";
import { hasMessages, session } from "./session.js";

/** @typedef {import("./api.js").Timeline} Timeline */
/** @typedef {import("./api.js").Mark} Mark */

/** The least distance between two labels of the ruler, in pixels. */
const tickSpacing = 110;

const markNames = {
  scene: "Scene",
  players: "Present:",
  speed: "Speed",
  save: "Saved",
  load: "Loaded",
  failure: "Failure:",
  focus: "No focus",
  pause: "Paused",
};

/** @type {Record<string, string>} the kinds of mark that have a row to themselves */
const bandNames = { scene: "Scenes", players: "Players", speed: "Speed" };

/** @type {WeakMap<EventTarget, Mark>} */
const points = new WeakMap();

/**
 * The mark that a click on an element goes to. Shading has none, since it lies over the lanes.
 * @param {EventTarget | null} element
 */
export const markOf = (element) => (element ? points.get(element) : undefined);

/**
 * Puts an element at a point of the axis, or between two.
 * @param {HTMLElement} element
 * @param {number} start
 * @param {number} [end]
 */
export function put(element, start, end) {
  const { from, to } = shown();
  const share = (/** @type {number} */ at) => (100 * (at - from)) / (to - from);
  const left = Math.max(end === undefined ? -10 : 0, Math.min(110, share(start)));
  element.style.left = `${left}%`;
  if (end !== undefined) element.style.width = `${Math.max(0, Math.min(100, share(end)) - left)}%`;
  return element;
}

/** @param {Timeline | null} timeline */
export function drawChart(timeline) {
  const range = shown();
  const lanes = timeline?.lanes ?? [];
  const bands = ["scene", ...(timeline?.bands ?? [])];
  const marks = [...(timeline?.marks ?? []), ...crashMark()].filter((m) => along(m) <= range.to && endOf(m) >= range.from);
  const room = byId("track").clientWidth / tickSpacing;
  const ruler = ticks(range, room).filter(({ at }) => range.to - at > (range.to - range.from) / room / 2);
  fill(byId("ticks"), hasMessages() && ruler.map(({ at, label }) => put(h("span", "", label), at)));
  fill(
    byId("marks"),
    marks.map((mark) => drawMark(mark, bands)),
  );
  if (!timeline)
    return void byId("lanes")
      .querySelectorAll("path")
      .forEach((path) => path.remove());
  byId("chart").style.setProperty("--bands", String(bands.length));
  fill(
    byId("lanes"),
    lanes.map((lane) => drawLane(timeline, lane)),
  );
  nameLanes(lanes, bands);
  put(byId("unread"), along(timeline.read), range.to).hidden = timeline.read.seq >= session.last_seq;
}

/** @param {Mark} mark */
const endOf = (mark) => along({ seq: mark.end_seq, time: mark.end_time });

/** @returns {Mark[]} */
function crashMark() {
  const { crash, last_seq: seq, end: time } = session;
  return crash?.own
    ? [{ kind: "failure", label: `died in ${crash.input.subject}`, seq, time, end_seq: seq, end_time: time }]
    : [];
}

/**
 * @param {Mark} mark
 * @param {string[]} bands
 */
function drawMark(mark, bands) {
  const title = `${markNames[mark.kind]} ${mark.label}\nseq ${digits(mark.seq)} at ${clock(mark.time)}`;
  const element = h("div", { className: `mark ${mark.kind}`, title });
  if (mark.kind === "focus" || mark.kind === "pause") return put(element, along(mark), endOf(mark));
  points.set(element, mark);
  if (!bands.includes(mark.kind)) return put(element, along(mark));
  element.classList.add("band");
  element.style.setProperty("--index", String(bands.indexOf(mark.kind)));
  return put(fill(element, mark.label), along(mark), endOf(mark));
}

/**
 * A bar for each column. Heights go by the square root, so that a burst does
 * not flatten everything else.
 * @param {Timeline} timeline
 * @param {Timeline["lanes"][number]} lane
 */
function drawLane(timeline, { name, counts }) {
  const { from, to } = shown();
  const columns = (to - from) / timeline.width;
  const pixels = byId("track").clientWidth / columns;
  const width = pixels > 6 ? 1 - 1 / pixels : 1;
  const most = Math.max(...counts);
  const bars = counts.map((n, i) => (n > 0 ? `M${i} 1v-${(0.2 + 0.8 * Math.sqrt(n / most)).toFixed(2)}h${width}V1` : ""));
  const viewBox = `${(from - timeline.from) / timeline.width} 0 ${columns} 1`;
  return svg("svg", { class: hue(name), viewBox, preserveAspectRatio: "none" }, svg("path", { d: bars.join("") }));
}

/**
 * Names the lanes. Their buttons are kept while the names stay, so that a
 * redraw does not swallow a click.
 * @param {Timeline["lanes"]} lanes
 * @param {string[]} bands
 */
function nameLanes(lanes, bands) {
  const names = byId("lane-names");
  const key = JSON.stringify([place.lanes, bands, lanes.map((lane) => lane.name)]);
  if (names.dataset.key !== key) {
    names.dataset.key = key;
    fill(
      names,
      bands.map((kind) => h("div", "dim", bandNames[kind])),
      h("div", "dim", "Events"),
      lanes.map(({ name }) => laneButton(name)),
    );
  }
  names.querySelectorAll(".total").forEach((element, i) => {
    const total = lanes[i].counts.reduce((sum, n) => sum + n, 0);
    fill(element, total.toLocaleString("en-US", { notation: "compact" })).setAttribute("title", count(total, "message"));
  });
}

/** @param {string} name */
function laneButton(name) {
  const sources = name === "host" ? "host,clock,task" : name; // as the server counts them
  const [key, value] =
    place.lanes === "domain" ? /** @type {const} */ (["subject", `app.${name}.*`]) : /** @type {const} */ (["source", sources]);
  const onclick = () => go({ [key]: place[key] === value ? "" : value });
  const properties = { className: "lane", title: `List the messages of ${name}`, disabled: name.startsWith("("), onclick };
  return h("button", properties, h("span", `dot ${hue(name)}`), h("span", "clip", name), h("span", "total"));
}
